"""A Dask DataFrame, whose partitions stay on their workers.

Each pass is a task for each partition, so Dask places the work, and repeats what a lost worker had.
"""

from __future__ import annotations

import sys
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.messages import listing, quoted
from distboost._util.runtime import Job
from distboost._util.sums import add_present
from distboost.data.batches import Batches, Build, Outcome, batch_rows, same
from distboost.data.columns import Labels, is_empty, tidy
from distboost.data.dask_files import describe_partition
from distboost.data.frame import Frame
from distboost.data.hashes import row_hashes
from distboost.data.sources import as_frame
from distboost.data.stores import HeldPiece, Piece, Size, Store

#: So many sums are added by one task.
_FAN_IN = 8


def is_dask_frame(data: Any) -> bool:
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


class DaskData(Batches):
    """Without a client, the partitions are computed here, one after another."""

    name = "the Dask frame"

    def __init__(self, frame: Any) -> None:
        self._frame, self._opened = frame, time.time()
        self.names = [tidy(str(name)) for name in frame.columns]
        #: Each partition's rows and the sum of their hashes, in the columns that were counted.
        self._marks: dict[frozenset[str], list[tuple[int, int]]] = {}

    @property
    def is_here(self) -> bool:  # type: ignore[override]
        return _client() is None

    def count(self, columns: Collection[str]) -> int:
        """From now on, a partition whose values in these columns have changed is refused."""
        found = list(self._gather(partial(_first_look, columns), columns))
        for name in columns:
            holders = {kinds[name]: i for i, (_, kinds) in enumerate(found) if name in kinds}
            if len(holders) > 1:
                places = (f"{kind} in {self._describe(i, columns)}" for kind, i in holders.items())
                raise ValueError(f"Column {quoted(name)} holds {' and '.join(places)}.")
        self._marks[frozenset(columns)] = marks = [mark for mark, _ in found]
        if not (count := sum(rows for rows, _ in marks)):
            raise ValueError("The Dask frame has no rows.")
        return count

    def each(self, work: Callable[[Frame], Outcome], columns: Collection[str]) -> Iterator[Outcome]:
        for outcomes in self._gather(partial(_each, work), columns):
            yield from outcomes

    def total(
        self,
        work: Callable[[Frame], Any],
        columns: Collection[str],
        finish: Callable[[Any], Any] = same,
    ) -> Any:
        if (client := _client()) is None:
            return super().total(work, columns, finish)
        with self._computed(client, partial(_added, work), columns) as futures:
            return _sum(client, futures, finish)

    @contextmanager
    def stored(
        self, build: Build, columns: Collection[str], job: Job, size: Size
    ) -> Iterator[Store]:
        if (client := _client()) is None:
            with super().stored(build, columns, job, size) as store:
                yield store
            return
        with self._computed(client, partial(_pieces, build), columns, "part") as futures:
            yield _Cluster(client, futures, partial(self._raise_first_error, futures, columns))

    def lazily(self, work: Callable[[Frame], Any], columns: Collection[str]) -> Any:
        """A Dask Series or DataFrame of what ``work`` makes of each partition."""
        frame = self._with(columns)
        return frame.map_partitions(_on_frame, work, meta=work(as_frame(frame._meta)))

    def _with(self, columns: Collection[str]) -> Any:
        return self._frame[[name for name in self._frame.columns if tidy(str(name)) in columns]]

    def _tasks(
        self, work: Callable[[Frame], Any], columns: Collection[str], noun: str = "batch"
    ) -> list[Any]:
        import dask

        frame, marks = self._with(columns), self._marks.get(frozenset(columns))
        run = dask.delayed(partial(_checked, work, list(frame.columns), columns), pure=False)
        name = f"distboost-{noun}-{uuid.uuid4().hex}"
        return [
            run(own, marks and marks[i], dask_key_name=(name, i))
            for i, own in enumerate(frame.to_delayed())
        ]

    def _gather(self, work: Callable[[Frame], Any], columns: Collection[str]) -> Iterator[Any]:
        if (client := _client()) is not None:
            with self._computed(client, work, columns) as futures:
                yield from (future.result() for future in futures)
            return
        for number, task in enumerate(self._tasks(work, columns)):
            with self._blaming(number, columns):
                outcome = task.compute()
            yield outcome

    @contextmanager
    def _computed(
        self,
        client: Any,
        work: Callable[[Frame], Any],
        columns: Collection[str],
        noun: str = "batch",
    ) -> Iterator[list[Any]]:
        """The futures, once they are done. Leaving frees them, and ends all that needs them."""
        from distributed import wait

        futures = client.compute(self._tasks(work, columns, noun))
        try:
            wait(futures)
            self._raise_first_error(futures, columns)
            yield futures
        finally:
            if client.status == "running":
                client.cancel(futures)

    def _raise_first_error(self, futures: Sequence[Any], columns: Collection[str]) -> None:
        for number, future in enumerate(futures):
            if future.status == "error":
                with self._blaming(number, columns):
                    future.result()

    @contextmanager
    def _blaming(self, number: int, columns: Collection[str]) -> Iterator[None]:
        try:
            yield
        except KeyError as error:
            place = self._describe(number, columns)
            raise ValueError(f"In {place}: It lacks a column. {error}") from error
        except (ValueError, OSError) as error:
            raise ValueError(f"In {self._describe(number, columns)}: {error}") from error

    def _describe(self, number: int, columns: Collection[str]) -> str:
        return describe_partition(self._with(columns).to_delayed(), number, columns, self._opened)


def _checked(
    work: Callable[[Frame], Any],
    names: list[Any],
    columns: Collection[str],
    partition: pd.DataFrame,
    mark: Any,
) -> Any:
    """Dask knows a frame's columns from one partition, and computes a lost one anew."""
    if lacks := [name for name in names if name not in partition.columns]:
        raise ValueError(f"It lacks {listing(lacks)}.")
    frame = as_frame(partition)
    if mark and _marked(columns, frame) != tuple(mark):
        raise ValueError("It has changed since it was first read. Make the model again.")
    return work(frame)


class _Cluster:
    is_here = False

    def __init__(self, client: Any, partitions: Sequence[Any], blame: Callable[[], None]) -> None:
        self._client, self._partitions, self._blame = client, partitions, blame

    def total(self, work: Callable[[Piece], Any]) -> Any:
        # As a task it goes to each worker once, and unlike scattered data it outlives any of them.
        client, name = self._client, f"distboost-pass-{uuid.uuid4().hex}"
        shared = client.submit(same, work, pure=False)
        keys = [(name, i) for i in range(len(self._partitions))]
        try:
            return _sum(client, client.map(_over, self._partitions, key=keys, work=shared))
        except Exception:
            self._blame()
            raise


def _client() -> Any:
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


def _sum(client: Any, futures: Sequence[Any], finish: Callable[[Any], Any] = same) -> Any:
    """On the workers, and in a fixed order, so that no bit depends on which of them is first."""
    while len(futures) > _FAN_IN:
        groups = (futures[i : i + _FAN_IN] for i in range(0, len(futures), _FAN_IN))
        futures = [client.submit(add_present, *group, pure=False) for group in groups]
    return client.submit(_finished, finish, *futures, pure=False).result()


def _finished(finish: Callable[[Any], Any], *sums: Any) -> Any:
    return finish(add_present(*sums))


def _batches(frame: Frame) -> Iterator[Frame]:
    size = batch_rows(len(frame.columns))
    for first in range(0, len(frame), size):
        yield frame.take(np.arange(first, min(first + size, len(frame))))


def _marked(columns: Collection[str], frame: Frame) -> tuple[int, int]:
    return len(frame), int(row_hashes(frame, [name for name in columns if name in frame]).sum())


def _first_look(columns: Collection[str], frame: Frame) -> tuple[tuple[int, int], dict[str, str]]:
    """With what each column holds, unless it is empty."""
    present = (name for name in columns if name in frame and not is_empty(frame[name]))
    kinds = {name: "text" if isinstance(frame[name], Labels) else "numbers" for name in present}
    return _marked(columns, frame), kinds


def _each(work: Callable[[Frame], Outcome], frame: Frame) -> list[Outcome]:
    return list(map(work, _batches(frame)))


def _added(work: Callable[[Frame], Any], frame: Frame) -> Any:
    return add_present(*_each(work, frame))


def _pieces(build: Callable[[Frame], Mapping[str, Any] | None], frame: Frame) -> list[Piece]:
    return [HeldPiece(items) for items in _each(build, frame) if items is not None]


def _over(pieces: list[Piece], work: Callable[[Piece], Any]) -> Any:
    return add_present(*map(work, pieces))


def _on_frame(partition: pd.DataFrame, work: Callable[[Frame], Any]) -> Any:
    return work(as_frame(partition))
