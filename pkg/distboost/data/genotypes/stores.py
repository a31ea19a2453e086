"""Where calls are kept: a .bed file, a .pgen file or memory. Each has a line for each variant."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost import _core
from distboost._arrays import Ints
from distboost.data.calls import MISSING_CALL

Calls = NDArray[np.int8]
#: The calls that are held at a byte each on their way to two bits.
_UNPACKED = 2**22


class Store(ABC):
    n_people: int
    n_lines: int

    @property
    def most_lines(self) -> int:
        """That `codes` should be asked for at once."""
        return self.n_lines

    @abstractmethod
    def codes(self, lines: Ints) -> tuple[Any, Ints]:
        """A source of two-bit codes for the core, and these lines' places in it."""

    def reading(self) -> AbstractContextManager[None]:
        return nullcontext()


class PackedCalls(Store):
    def __init__(self, columns: Sequence[Calls]) -> None:
        self.n_people, self.n_lines = len(columns[0]), len(columns)
        self._codes = _packed(lambda own: np.array(columns[own]).T, self.n_people, self.n_lines)

    def codes(self, lines: Ints) -> tuple[Any, Ints]:
        return self._codes, lines


class CallFile(Store):
    """It must stay as it was when it was opened."""

    def __init__(self, path: Path, n_people: int, n_lines: int) -> None:
        self.path, self.n_people, self.n_lines = path, n_people, n_lines
        self._stamp = self._present_stamp()

    @property
    def size(self) -> int:
        return self._stamp[0]

    @property
    def identity(self) -> object:
        return self.path, self._stamp

    @abstractmethod
    def calls(self, people: Ints, lines: Ints) -> Calls:
        """A column for each line, which counts its first allele."""

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Nothing that was read is used unless the file was the same before and after."""
        self._check()
        try:
            yield
        except (OSError, ValueError, RuntimeError) as error:
            self._check()
            raise OSError(f"{self.path} cannot be read: {error}") from None
        self._check()

    def _present_stamp(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ino

    def _check(self) -> None:
        if (stamp := self._present_stamp()) == self._stamp:
            return
        how = "has changed"
        if stamp[0] < self.size:
            how = f"was truncated from {self.size:,} to {stamp[0]:,} bytes"
        raise OSError(f"{self.path} {how} since it was opened. Once it is whole, open it again.")


class BedFile(CallFile):
    def codes(self, lines: Ints) -> tuple[Any, Ints]:
        return os.fsencode(self.path), lines

    def calls(self, people: Ints, lines: Ints) -> Calls:
        from bed_reader import open_bed

        with self.reading():
            reader = open_bed(self.path, self.n_people, self.n_lines)
            return reader.read(np.s_[people, lines], dtype="int8")


class PgenFile(CallFile):
    """Its hard calls of the first alternative allele."""

    def __init__(self, path: Path, n_people: int, n_alleles: Ints) -> None:
        super().__init__(path, n_people, len(n_alleles))
        self._offsets = np.append(0, np.cumsum(n_alleles)).astype(np.uintp)
        # A file that was cut short has a sound header, so only its last line shows it.
        self.calls(np.zeros(1, np.intp), np.array([self.n_lines - 1]))

    @property
    def most_lines(self) -> int:
        return max(2**28 // self.n_people, 1)

    def codes(self, lines: Ints) -> tuple[Any, Ints]:
        with self._open() as reader:
            codes = _packed(lambda own: self._read(reader, lines[own]), self.n_people, len(lines))
        return codes, np.arange(len(lines))

    def calls(self, people: Ints, lines: Ints) -> Calls:
        calls = np.empty((len(people), len(lines)), np.int8, order="F")
        with self.reading(), self._open() as reader:
            for own in _slices(self.n_people, len(lines)):
                part = self._read(reader, lines[own]).T.take(people, axis=1).T
                calls[:, own] = np.where(part < 0, np.int8(MISSING_CALL), part)
        return calls

    def _open(self) -> Any:
        from pgenlib import PgenReader

        path = os.fsencode(self.path)
        return PgenReader(path, self.n_people, self.n_lines, allele_idx_offsets=self._offsets)

    def _read(self, reader: Any, lines: Ints) -> Calls:
        calls = np.empty((len(lines), self.n_people), np.int8)
        reader.read_list(lines.astype(np.uint32), calls)
        return calls.T


def _slices(n_people: int, n_lines: int) -> Iterator[slice]:
    width = max(_UNPACKED // n_people, 1)
    return (slice(first, first + width) for first in range(0, n_lines, width))


def _packed(read: Any, n_people: int, n_lines: int) -> NDArray[np.uint8]:
    codes = np.empty((-(-n_people // 4), n_lines), np.uint8, order="F")
    for own in _slices(n_people, n_lines):
        codes[:, own] = _core.pack_calls(read(own))
    return codes
