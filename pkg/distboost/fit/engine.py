"""The few methods through which results and resampling reach any fitting."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from distboost._arrays import Floats
from distboost._util.runtime import Job, Tick
from distboost.data import Rows
from distboost.data.folds import Fold
from distboost.fit.holdout import Holdout
from distboost.fit.problem import Problem
from distboost.fit.training import TrainingData
from distboost.formula import Candidates
from distboost.records import AdditiveRecord, FitRecord, Pair
from distboost.records.deselection import HasGains

Record = TypeVar("Record", bound=FitRecord)
Additive = TypeVar("Additive", bound=AdditiveRecord)


class Engine(ABC, Generic[Record]):
    """The choices behind a fit, its stop among them. It holds no data, so workers can have it."""

    record_class: ClassVar[type[FitRecord]]

    @classmethod
    @abstractmethod
    def of(cls, record: Record) -> Engine[Record]:
        """The engine that would repeat this fit."""

    @abstractmethod
    def refit(self, data: TrainingData, candidates: Candidates, job: Job) -> Record:
        """The same fit with other terms."""

    @abstractmethod
    def at(self, data: TrainingData, record: Record, mstop: Any, job: Job) -> Record:
        """The same fit with another stop, which is as the user gave it."""


class Estimate(HasGains, Protocol):
    """The fit to a fold or a resample, which is too short-lived to need a record."""

    @property
    def held_out_risk(self) -> Floats:
        """Summed over `Problem.held_out`; the last entry is that of the finished fit."""

    def replicate_fields(self) -> dict[str, Any]:
        """The arguments of `AdditiveRecord.replicate`, as small as they can be made."""


class AdditiveEngine(Engine[Additive]):
    """One whose terms can also be resampled, for the bootstrap and for selection."""

    @abstractmethod
    def fit(
        self, data: TrainingData, candidates: Candidates, mstop: Any, holdout: Holdout, job: Job
    ) -> Additive:
        """A new fit. Unless the user gave ``mstop``, it chooses its own stop."""

    @abstractmethod
    def estimate(self, problem: Problem, threads: int, tick: Tick, earlier: Any = None) -> Estimate:
        """Fit the problem's candidates on its weights, to this engine's stop.

        An ``earlier`` estimate on the same weights may lend its start.
        """

    @abstractmethod
    def first_terms(self, problem: Problem, count: int, threads: int, tick: Tick) -> list[Pair]:
        """The first ``count`` pairs to be chosen, or fewer if the fit ends before."""

    @abstractmethod
    def seconds(self, problem: Problem, count: int | None = None) -> float:
        """About how much of `estimate`, or of `first_terms`, another thread could take over."""

    def for_given_terms(self, mstop: Any = None) -> AdditiveEngine[Any]:
        """The engine for terms that were chosen in another way, perhaps with a user's stop."""
        return self

    def problem(
        self, data: TrainingData, candidates: Candidates, rows: Rows | None = None
    ) -> Problem:
        """The design on these rows, by default the training rows."""
        rows = data.rows if rows is None else rows
        return Problem.build(data, rows, data.spec.terms).restrict(candidates)

    def folds(
        self, data: TrainingData, problem: Problem, holdout: Holdout
    ) -> tuple[Problem, list[Fold], str]:
        """As `Holdout.split`, with the design that the folds share in place of the rows."""
        rows, folds, source = holdout.split(data)
        # A fold must be free to choose variants that passed its own screening alone.
        offered = data.spec.candidates if folds[0].candidates else problem.candidates
        is_same = rows is data.rows and offered == problem.candidates
        return problem if is_same else self.problem(data, offered, rows), folds, source
