"""Gets a large object to each worker process once, however many tasks use it."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from joblib import wrap_non_picklable_objects
from joblib.parallel import LokyBackend, MultiprocessingBackend

#: Gives the object in a worker.
Fetch = Callable[[], Any]

#: joblib runs tasks in the caller's process while the cluster is down to one thread.
_in_caller: dict[str, Any] = {}


@contextmanager
def share(value: Any, backend: Any) -> Iterator[Fetch]:
    if type(backend).__name__ == "DaskDistributedBackend":
        with _share_on_cluster(value, backend.client) as fetch:
            yield fetch
    elif isinstance(backend, LokyBackend | MultiprocessingBackend):
        with TemporaryDirectory(prefix="distboost-") as folder:
            path = Path(folder, "shared.pickle")
            # The wrapper lets a family that was defined in a notebook travel too.
            path.write_bytes(pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False)))
            yield partial(_read, path)
    else:
        # Workers of an unknown backend may not see this machine's files.
        yield lambda: value


@lru_cache(maxsize=1)
def _read(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


@contextmanager
def _share_on_cluster(value: Any, client: Any) -> Iterator[Fetch]:
    """The scheduler keeps a plugin, and gives it also to workers that join later.

    Scattered data would not do: Dask drops its copies between rounds, and cannot restore the last
    one if its worker is lost.
    """
    from distributed import WorkerPlugin

    name, holder = f"distboost-{uuid4().hex}", WorkerPlugin()
    vars(holder)["value"] = _in_caller[name] = value
    try:
        client.register_plugin(holder, name=name)
        yield partial(_fetch_on_cluster, name)
    finally:
        del _in_caller[name]
        client.unregister_worker_plugin(name)


def _fetch_on_cluster(name: str) -> Any:
    from distributed import get_worker

    if name in _in_caller:
        return _in_caller[name]
    holder = get_worker().plugins.get(name)
    if holder is None:
        raise CancelledError("The job that this task belongs to has ended.")
    return vars(holder)["value"]
