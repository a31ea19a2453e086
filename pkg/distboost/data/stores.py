"""Where parts of the rows wait between the passes of a fit: in memory, or in a temporary file."""

from __future__ import annotations

import errno
import mmap
import os
import pickle
import shutil
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import chain
from typing import IO, Any, Protocol

import numpy as np

from distboost._arrays import Floats
from distboost._util.sums import add
from distboost._util.temporary import temporary_space

_LINE = 64
#: Parts that take no more stay in memory, where a pass is a third faster.
_MOST_HELD_BYTES = 1 << 29
#: A file system that copies on writing needs about this much room to change a part in place.
_SPARE_BYTES = 1 << 26


class Piece(ABC):
    """One part: named items that never change, and tables in which a fit keeps its work."""

    def __init__(self) -> None:
        #: The fit's own word for what the tables hold. They may be lost, and this with them.
        self.mark: Any = None
        self.lock = threading.RLock()
        self._tables: dict[str, Any] = {}

    @abstractmethod
    def __getitem__(self, name: str) -> Any: ...

    @abstractmethod
    def table(self, name: str, size: int) -> Floats:
        """Zeros at first, and then what was last written to it."""

    @abstractmethod
    def clear(self) -> None:
        """Make all tables zeros again."""


#: From the first part, about the bytes of all with their tables.
Size = Callable[[Piece], int]


class Store(Protocol):
    #: Whether the work is done in this process.
    is_here: bool

    def total(self, work: Callable[[Piece], Any]) -> Any:
        """The sum, as `add` has it, of what ``work`` makes of each part."""


class HeldPiece(Piece):
    """In memory. It is also the store of itself alone."""

    is_here = True

    def __init__(self, items: Mapping[str, Any]) -> None:
        super().__init__()
        self._items = items

    def __getitem__(self, name: str) -> Any:
        return self._items[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return HeldPiece, (self._items,)

    def __sizeof__(self) -> int:
        """By this Dask knows to bring the work to the part, and when to move the part to disk."""
        text, buffers = _pickled(self._items)
        return len(text) + sum(own.nbytes for own in buffers)

    def table(self, name: str, size: int) -> Floats:
        if len(self._tables.get(name, ())) != size:
            # On a cache line, as the order of a vectorised sum follows the address.
            room = np.zeros(size + _LINE // 8)
            self._tables[name] = room[-room.ctypes.data % _LINE // 8 :][:size]
        return self._tables[name]

    def clear(self) -> None:
        self._tables.clear()

    def total(self, work: Callable[[Piece], Any]) -> Any:
        return work(self)


class _SpilledPiece(Piece):
    """What is asked for is mapped from the file, and takes memory only while it is in use."""

    def __init__(self, file: IO[bytes], items: Mapping[str, Any]) -> None:
        super().__init__()
        self._file, self._stale = file, set[str]()
        self._items = {name: self._write(item) for name, item in items.items()}

    def __getitem__(self, name: str) -> Any:
        start, end, spans = self._items[name]
        view = self._map(start, end - start, mmap.ACCESS_READ)
        text, *buffers = (view[first : first + size] for first, size in spans)
        return pickle.loads(text, buffers=buffers)

    def table(self, name: str, size: int) -> Floats:
        start, room = self._tables.get(name, (0, 0))
        if room < size:
            start = self._end()
            # A write to a mapped page that the disk has no room for would end the process.
            self._file.write(bytes(8 * size))
            self._file.flush()
            self._tables[name] = start, size
        values = np.frombuffer(self._map(start, 8 * size, mmap.ACCESS_WRITE))
        if name in self._stale:
            values[:] = 0.0
            self._stale.remove(name)
        return values

    def clear(self) -> None:
        self._stale = set(self._tables)

    def _write(self, item: Any) -> tuple[int, int, list[tuple[int, int]]]:
        text, buffers = _pickled(item)
        start, spans = self._end(), []
        for own in (memoryview(text), *buffers):
            self._file.write(bytes(-self._file.tell() % _LINE))
            spans.append((self._file.tell() - start, own.nbytes))
            self._file.write(own)
        self._file.flush()
        return start, self._file.tell(), spans

    def _end(self) -> int:
        """Go to the first place after all that is written at which a map may start."""
        end = self._file.seek(0, os.SEEK_END)
        return self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)

    def _map(self, start: int, size: int, access: int) -> memoryview:
        return memoryview(mmap.mmap(self._file.fileno(), size, access=access, offset=start))


class _Local:
    is_here = True

    def __init__(self, pieces: Sequence[Piece], *checks: Callable[[], object]) -> None:
        self._pieces, self._checks = pieces, checks

    def total(self, work: Callable[[Piece], Any]) -> Any:
        for check in self._checks:
            check()
        return reduce(add, map(work, self._pieces))


@contextmanager
def local_store(
    parts: Iterable[Mapping[str, Any]], check: Callable[[], object], size: Size
) -> Iterator[Store]:
    """Each pass ``check``s their source.

    The file has no name, so no copy of the rows outlives the process.
    """
    first = next(parts := iter(parts))
    parts, is_small = chain([first], parts), size(HeldPiece(first)) <= _MOST_HELD_BYTES
    del first
    if is_small:
        yield _Local(list(map(HeldPiece, parts)), check)
        return
    with temporary_space(), tempfile.TemporaryFile() as file:
        yield _Local([_SpilledPiece(file, items) for items in parts], check, _check_room)


def _check_room() -> None:
    if shutil.disk_usage(tempfile.gettempdir()).free < _SPARE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _pickled(item: Any) -> tuple[bytes, list[memoryview]]:
    """With the arrays apart, and not copied."""
    buffers: list[pickle.PickleBuffer] = []
    text = pickle.dumps(item, 5, buffer_callback=buffers.append)
    return text, [own.raw() for own in buffers]
