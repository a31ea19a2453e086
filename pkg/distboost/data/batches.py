"""Rows that are read a batch at a time, whatever holds them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from typing import Any, TypeVar

from distboost._util.runtime import Job
from distboost._util.sums import add_present
from distboost.data.frame import Frame
from distboost.data.stores import Size, Store, local_store

Outcome = TypeVar("Outcome")
#: Makes the items of a part from a batch; None if no row is left.
Build = Callable[[Frame], Mapping[str, Any] | None]

_BATCH_VALUES, _LEAST_BATCH_ROWS, _MOST_BATCH_ROWS = 1_500_000, 1024, 65_536


def same(value: Any) -> Any:
    return value


def batch_rows(n_columns: int) -> int:
    return min(max(_BATCH_VALUES // max(n_columns, 1), _LEAST_BATCH_ROWS), _MOST_BATCH_ROWS)


class Batches(ABC):
    #: For messages.
    name: str
    #: The columns, as formulas spell them.
    names: list[str]
    #: Whether the rows are read in this process.
    is_here = True

    @abstractmethod
    def count(self, columns: Collection[str]) -> int:
        """The number of rows, of which a model is to read these columns."""

    @abstractmethod
    def each(self, work: Callable[[Frame], Outcome], columns: Collection[str]) -> Iterator[Outcome]:
        """What ``work`` makes of each batch, with those of ``columns`` that exist."""

    def total(
        self,
        work: Callable[[Frame], Any],
        columns: Collection[str],
        finish: Callable[[Any], Any] = same,
    ) -> Any:
        """What ``finish`` makes of the sum of that, as `add` has it. Only this leaves a cluster."""
        sums = None
        with Job(1, "auto").bar("Reading", None, "batch") as bar:
            for own in self.each(work, columns):
                sums = add_present(sums, own)
                bar.update()
        return finish(sums)

    @contextmanager
    def stored(
        self, build: Build, columns: Collection[str], job: Job, size: Size
    ) -> Iterator[Store]:
        """The parts that ``build`` makes, ready for many passes."""

        def parts() -> Iterator[Mapping[str, Any] | None]:
            with job.bar("Reading", None, "row") as bar:
                for batch in _joined(self.each(copy, columns), batch_rows(len(columns)) // 2):
                    yield build(batch)
                    bar.update(len(batch))

        with local_store(filter(None, parts()), self.check, size) as store:
            yield store

    def blaming(self) -> AbstractContextManager[None]:
        """Names the source, if it has a name of its own, in any error about its content."""
        return nullcontext()

    def check(self) -> None:  # noqa: B027
        """Refuse rows that are known to have changed since they were first read."""

    def read(self, columns: Collection[str]) -> Frame:
        """All the rows at once."""
        return self.named(Frame.concat(list(self.each(same, columns))))

    def named(self, frame: Frame) -> Frame:
        """Columns that were not read are there by name, since a formula may take them away."""
        return Frame(self.names, frame.__getitem__, frame.index, frame.given)


def _joined(batches: Iterable[Frame], least: int) -> Iterator[Frame]:
    """Each part costs a call in each pass, so small files are put together."""
    waiting: list[Frame] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= least:
            yield waiting[0] if len(waiting) == 1 else Frame.concat(waiting)
            waiting = []
    if waiting:
        yield Frame.concat(waiting)
