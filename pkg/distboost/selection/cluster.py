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


class _Holder(WorkerPlugin):
    def __init__(self, value: Any) -> None:
        self.value = value


@contextmanager
def share_on_cluster(value: Any, client: Client) -> Iterator[Callable[[], Any]]:
    name = f"distboost-{uuid4().hex}"
    try:
        client.register_plugin(_Holder(value), name=name)
        yield partial(_fetch, name)
    finally:
        client.unregister_worker_plugin(name)


def _fetch(name: str) -> Any:
    holder = get_worker().plugins.get(name)
    if not isinstance(holder, _Holder):
        raise CancelledError("The job that this task belongs to has ended.")
    return holder.value
