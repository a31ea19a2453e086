"""Keeps an object on every Dask worker for the length of a job.

Scattered data would not do: Dask drops its copies between rounds, and cannot restore the last one
if its worker is lost. The scheduler keeps a plugin, and gives it also to workers that join later.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import Client, WorkerPlugin, get_worker

#: joblib runs tasks in the caller's process while the cluster is down to one thread.
_in_caller: dict[str, Any] = {}


class _Holder(WorkerPlugin):
    def __init__(self, value: Any) -> None:
        self.value = value


@contextmanager
def share_on_cluster(value: Any, client: Client) -> Iterator[Callable[[], Any]]:
    name = f"distboost-{uuid4().hex}"
    _in_caller[name] = value
    try:
        client.register_plugin(_Holder(value), name=name)
        yield partial(_fetch, name)
    finally:
        del _in_caller[name]
        client.unregister_worker_plugin(name)


def _fetch(name: str) -> Any:
    if name in _in_caller:
        return _in_caller[name]
    holder = get_worker().plugins.get(name)
    if not isinstance(holder, _Holder):
        raise CancelledError("The job that this task belongs to has ended.")
    return holder.value
