"""The file from which a long fit goes on after it was stopped."""

from __future__ import annotations

import io
import os
import time
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

from distboost import _core
from distboost._util import VERSION
from distboost._util.files import write_bytes

#: The entry that marks a file as a checkpoint, with the digests of its build, data and model.
_MARK = "distboost-checkpoint-1"
#: A journal is saved after so many seconds, and after so many times as long as saving last took.
_LEAST_SECONDS, _WORK_PER_SAVE = 5.0, 20.0


def digest(*values: Any) -> str:
    """The same text for equal arrays, numbers, texts, and containers of those."""
    return joblib.hash(values, hash_name="sha1")


@cache
def _build() -> str:
    """Another core may mean other sums by the same message."""
    return digest(VERSION, Path(_core.FILE).read_bytes())


class Checkpoint:
    """Named arrays in a zip file, which holds no pickle and is replaced whole or not at all.

    ``data`` and ``model`` are whatever tells these from others; only their `digest` is kept.
    """

    def __init__(self, path: str | os.PathLike[str], data: Any, model: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be the path of a file, not {path!r}")
        self.path = os.path.abspath(os.path.expanduser(path))
        self._digests = [_build(), digest(data), digest(model)]

    def load(self) -> dict[str, NDArray[Any]] | None:
        """None if there is no file yet. Any other file is refused, so that it is not replaced."""
        if not os.path.exists(self.path):
            return None
        with open(self.path, "rb") as file:
            try:
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                    build, data, model = archive[_MARK].tolist()
                    arrays = {name: archive[name] for name in archive.files if name != _MARK}
            except (zipfile.BadZipFile, KeyError, ValueError, EOFError, OSError, RuntimeError):
                raise self._refusal("is no checkpoint, or is damaged") from None
        if build != self._digests[0]:
            raise self._refusal("is the checkpoint of another version or build of distboost")
        if data != self._digests[1]:
            raise self._refusal("is the checkpoint of a fit to other data")
        if model != self._digests[2]:
            raise self._refusal("is the checkpoint of another model, or of other settings")
        return arrays

    def save(self, arrays: Mapping[str, Any]) -> None:
        """An ``OSError`` names the file, and leaves the last checkpoint as it was."""
        entries: dict[str, Any] = {name: np.asarray(own) for name, own in arrays.items()}
        if objects := [name for name, own in entries.items() if own.dtype.hasobject]:
            raise TypeError(f"A checkpoint holds no Python objects, as {objects[0]!r} does.")
        content = io.BytesIO()
        entries[_MARK] = np.array(self._digests)
        np.savez(content, **entries)
        write_bytes(self.path, content.getvalue())

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(f"{self.path} {cause}. Delete it, or give another path.")


class Journal:
    """Results by the digests of what they follow from. A fit that is repeated recalls them.

    As a context manager it saves them now and then, and however the work ends.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._results = checkpoint, checkpoint.load() or {}
        self._is_saved, self._due = True, 0.0

    def __enter__(self) -> Journal:
        # A path that cannot be written must fail before the work, and not after.
        self._save()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_saved:
            self._save()

    def get(self, key: str) -> NDArray[Any] | None:
        return self._results.get(key)

    def recall(self, key: str, work: Callable[[], Any]) -> NDArray[Any]:
        if key not in self._results:
            self._put(key, work())
        return self._results[key]

    def overwriter(self, key: str) -> Callable[[Any], None]:
        """Keeps the latest state of some work, once that has taken too long to simply repeat."""
        due = time.monotonic() + _LEAST_SECONDS
        return lambda state: self._put(key, state) if time.monotonic() >= due else None

    def replace(self, results: Mapping[str, Any], *, keeping: str) -> None:
        """Saves these at once. Of the others, only those whose keys start with ``keeping`` stay."""
        kept = {key: own for key, own in self._results.items() if key.startswith(keeping)}
        self._results = kept | {key: np.asarray(own) for key, own in results.items()}
        self._save()

    def _put(self, key: str, result: Any) -> None:
        self._results[key], self._is_saved = np.asarray(result), False
        if time.monotonic() >= self._due:
            self._save()

    def _save(self) -> None:
        start, self._is_saved = time.monotonic(), True
        self._checkpoint.save(self._results)
        end = time.monotonic()
        self._due = end + max(_LEAST_SECONDS, _WORK_PER_SAVE * (end - start))
