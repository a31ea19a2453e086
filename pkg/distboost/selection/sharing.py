"""Gets a large object to each worker process once, however many tasks use it."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import wrap_non_picklable_objects
from joblib.parallel import LokyBackend, MultiprocessingBackend

#: Gives the object in a worker.
Fetch = Callable[[], Any]


@contextmanager
def share(value: Any, backend: Any) -> Iterator[Fetch]:
    if type(backend).__name__ == "DaskDistributedBackend":
        from distboost.selection.cluster import share_on_cluster

        with share_on_cluster(value, backend.client) as fetch:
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
