"""The engine of the joint fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.arguments import whole_number
from distboost._util.runtime import Job, Tick
from distboost.data import Rows
from distboost.fit.engine import AdditiveEngine
from distboost.fit.holdout import Holdout
from distboost.fit.joint import trials
from distboost.fit.joint.confounders import Confounders, find_confounders, suspects
from distboost.fit.joint.covariance import covariance_of
from distboost.fit.joint.held_out import STRICTNESSES, best_strictness
from distboost.fit.joint.notes import joint_notes
from distboost.fit.joint.opening import in_parts, journal_of
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.run import Run, run
from distboost.fit.joint.tree_terms import run_with_trees
from distboost.fit.steps.engine import SmallSteps
from distboost.fit.stream.data import Stream
from distboost.fit.training import TrainingData
from distboost.formula import Candidates
from distboost.records import Pair, Stop
from distboost.records.base import filtered
from distboost.records.joint import JointRecord, JointSettings
from distboost.records.linear_maps import places
from distboost.records.settings import DEFAULT_NU, Settings

_CHOSEN, _GIVEN = "chosen by the marginal likelihood", "the terms were given"


@dataclass(frozen=True)
class JointFit(AdditiveEngine[JointRecord]):
    record_class = JointRecord

    settings: JointSettings

    @classmethod
    def of(cls, record: JointRecord) -> JointFit:
        return cls(record.settings)

    def problem(
        self, data: TrainingData, candidates: Candidates, rows: Rows | None = None
    ) -> JointProblem:
        rows = data.rows if rows is None else rows
        data = data.for_joint_fit()
        problem = JointProblem.of(data, rows, candidates, self.settings.select)
        return replace(problem, suspects=suspects(data.spec, problem))

    def fit(
        self, data: TrainingData, candidates: Candidates, mstop: Any, holdout: Holdout, job: Job
    ) -> JointRecord:
        if self.settings.forced and any(data.spec.kept):
            # Whatever chose these terms did not look for the kept ones' confounders.
            with self._opened(data, data.sample.candidates(), job) as whole:
                freed = find_confounders(whole, job.threads, None).freed_in(whole)
            candidates = freed.restrict(candidates).candidates
        if holdout.is_asked_for and holdout.validation is None and isinstance(data, Stream):
            holdout = replace(holdout, cv=trials.fold_count(data, holdout.cv))
        how = _CHOSEN if self.settings.select else "all terms are kept"
        how = _GIVEN if self.settings.forced else how
        with self._opened(data, candidates, job) as problem:
            fitted, confounders = self._run(problem, job)
            if not holdout.is_asked_for:
                return self._record(data, fitted, confounders, how)
            with self._trial(data, problem, fitted, holdout, job) as trial:
                # As with small steps, a unit of log-likelihood over all rows is no difference.
                margin = trial.weights.sum() / trial.n_rows
                tried = STRICTNESSES if self.settings.select else STRICTNESSES[:1]
                strictness, risks = best_strictness(trial.risks_at, tried, margin)
            engine = self if strictness == tried[0] else self._at(strictness)
            fitted = fitted if engine is self else engine._run(problem, job)[0]
            how = f"chosen {trial.source}" if how is _CHOSEN else how
            shares = trial.weights / trial.weights.sum()
            folds = np.column_stack([risks / trial.weights[:, None], shares])
            return engine._record(data, fitted, confounders, how, folds)

    def _trial(
        self, data: TrainingData, problem: JointProblem, fitted: Run, holdout: Holdout, job: Job
    ) -> AbstractContextManager[trials.Trial]:
        """The gross outliers of the fit to all rows are not scored."""
        if isinstance(data, Stream) and holdout.validation is None:
            trial = trials.in_parts(self._tried, data, problem, fitted.left_out, holdout, job)
            return nullcontext(trial)
        if isinstance(data, Stream):

            def record_at(strictness: float) -> tuple[JointRecord, float]:
                is_done = strictness == self.settings.strictness
                own = fitted if is_done else self._tried(problem, strictness, job.threads, None)
                return self._bare(data, own, Confounders(), Stop()), own.start.floor

            return nullcontext(trials.on_validation(record_at, data, holdout.validation))
        shared: Any
        shared, folds, source = self.folds(data, problem, holdout)
        extra = shared.n_rows - problem.n_rows
        is_scored = np.pad(~fitted.outliers, (0, extra), constant_values=True)
        folds = [replace(fold, held_out=fold.held_out * is_scored) for fold in folds]
        folds = [fold for fold in folds if fold.held_out.any()]
        shared = replace(shared, journal=problem.journal)
        return trials.in_memory(self._tried, shared, folds, source, self.seconds(shared), job)

    def _at(self, strictness: float) -> JointFit:
        return JointFit(replace(self.settings, strictness=strictness))

    def _tried(self, problem: JointProblem, strictness: float, threads: int, tick: Tick) -> Run:
        return _adjusted_run(problem, self._at(strictness).settings, threads, tick)[0]

    def attempt(self, problem: Any, job: Job) -> tuple[Run, Callable[[TrainingData], JointRecord]]:
        """A fit that may not be the last, and what makes its record and gives its warnings."""
        fitted, confounders = self._run(replace(problem, journal=job.checkpoint), job)
        return fitted, lambda data: self._record(data, fitted, confounders, _CHOSEN)

    def refit(self, data: TrainingData, candidates: Candidates, job: Job) -> JointRecord:
        return self._forced()._given(data, candidates, job)

    def _given(self, data: TrainingData, candidates: Candidates, job: Job) -> JointRecord:
        with self._opened(data, candidates, job) as problem:
            return self._record(data, *self._run(problem, job), _GIVEN)

    @contextmanager
    def _opened(
        self, data: TrainingData, candidates: Candidates, job: Job
    ) -> Iterator[JointProblem]:
        with (
            journal_of(data, self.settings, job) as journal,
            in_parts(data, self.problem(data, candidates, data.sample), job) as problem,
        ):
            yield replace(problem, journal=journal)

    def quiet_fit(
        self, data: TrainingData, unit_weight: float | None, threads: int, tick: Tick
    ) -> JointRecord:
        """A resample's fit and covariance, with the whole sample's unit. It never warns."""
        problem = replace(self.problem(data, data.spec.candidates), unit_weight=unit_weight)
        fitted, confounders = _adjusted_run(problem, self.settings, threads, tick, infers=True)
        return self._inferred(data, fitted, confounders, Stop())[0]

    def with_covariance(self, data: TrainingData, record: JointRecord, job: Job) -> JointRecord:
        """The same fit with this engine's kind of covariance, for which it is repeated."""
        again = self._given(data, record.candidates, job)
        return replace(
            record, settings=self.settings, covariance=again.covariance, notes=again.notes
        )

    def for_given_terms(self, mstop: Any = None) -> AdditiveEngine[Any]:
        if mstop is None:
            return self._forced()
        return SmallSteps(Settings(DEFAULT_NU["optimal"], start=self.settings.start))

    def _forced(self) -> JointFit:
        return JointFit(replace(self.settings, forced=True))

    def at(self, data: TrainingData, record: JointRecord, mstop: Any, job: Job) -> JointRecord:
        if (count := whole_number("mstop", mstop, least=0)) >= record.mstop:
            return record
        return self.refit(data, filtered(record.candidates, set(record.updates()[:count])), job)

    def estimate(self, problem: Any, threads: int, tick: Tick, earlier: Any = None) -> Run:
        if earlier is None:
            return _adjusted_run(problem, self.settings, threads, tick)[0]
        # Deselection leaves the earlier fit's confounders in.
        problem = replace(
            problem, candidates=earlier.problem.restrict(problem.candidates).candidates
        )
        return _adjusted_run(problem, self._forced().settings, threads, tick)[0]

    def first_terms(self, problem: Any, count: int, threads: int, tick: Tick) -> list[Pair]:
        # A term is not to count as stable just because it predicts a kept one.
        ranking = run(problem, self.settings, threads, tick).ranking()
        is_kept = [j in problem.kept[k] for k, j in ranking]
        return [ranking[i] for i in np.argsort(np.logical_not(is_kept), kind="stable")[:count]]

    def seconds(self, problem: Any, count: int | None = None) -> float:
        work = problem.n_rows * sum(map(len, problem.candidates))
        return 0.0 if problem.family.calls_back else 5e-7 * work

    def _run(self, problem: JointProblem, job: Job) -> tuple[Run, Confounders]:
        with job.bar("Fitting", None, "step") as bar:
            return _adjusted_run(problem, self.settings, job.threads, bar.update, infers=True)

    def _record(
        self,
        data: TrainingData,
        fitted: Run,
        confounders: Confounders,
        how: str,
        folds: Floats | None = None,
    ) -> JointRecord:
        record, aliased = self._inferred(data, fitted, confounders, _stop(fitted, how, folds))
        notes = *joint_notes(record, fitted, data, aliased), *record.notes
        return replace(record, notes=notes, n_left_out=len(fitted.left_out) * self.settings.select)

    def _inferred(
        self, data: TrainingData, fitted: Run, confounders: Confounders, stop: Stop
    ) -> tuple[JointRecord, list[str]]:
        """The record with only the notes on its inference, and its aliased coefficients."""
        record = self._bare(data, fitted, confounders, stop)
        covariance, doubts = covariance_of(record, fitted, data)
        references, aliased = _unestimated(record, covariance.variances)
        notes = (*confounders.notes, *doubts)
        return replace(
            record, covariance=covariance, references=tuple(references), notes=notes
        ), aliased

    def _bare(
        self, data: TrainingData, fitted: Run, confounders: Confounders, stop: Stop
    ) -> JointRecord:
        """Without covariance and notes."""
        problem = fitted.problem
        is_whole = problem.candidates == data.spec.candidates and data.sample.screen is None
        freed = filtered(problem.kept, confounders.directions)
        return JointRecord(
            family=data.family,
            spec=data.for_joint_fit().spec,
            training=data.training,
            candidates=problem.candidates,
            stop=stop,
            settings=self.settings,
            covariance=None,
            adaptations=problem.adaptations,
            kept=tuple(
                own[: len(own) - len(more)] for own, more in zip(problem.kept, freed, strict=True)
            ),
            confounders=freed,
            prespecified=problem.kept if is_whole and not self.settings.select else data.spec.kept,
            lower_terms=problem.lower_terms(),
            **fitted.replicate_fields(),
        )


def _adjusted_run(
    problem: JointProblem, settings: JointSettings, threads: int, tick: Tick, infers: bool = False
) -> tuple[Run, Confounders]:
    confounders = find_confounders(problem, threads, tick)
    fit = partial(run, settings=settings, threads=threads, tick=tick, infers=infers)
    return run_with_trees(problem, confounders, fit, threads, tick), confounders


def _stop(fitted: Run, how: str, folds: Floats | None) -> Stop:
    """The held-out risk is measured at both ends. Between them, its excess follows the edf."""
    total = fitted.problem.total_weight
    training = fitted.risk / total
    edf = np.append(0.0, np.cumsum(fitted.solution.edf))
    shares = edf / edf[-1] if edf[-1] > 0 else np.ones_like(edf)

    def curve(first: float, last: float) -> Floats:
        if not np.isfinite([first, last]).all():
            return np.full(len(training), np.inf)
        return training + (1 - shares) * (first - training[0]) + shares * (last - training[-1])

    if folds is None:
        first = training[0] + fitted.unit * len(fitted.start.constants) / total
        return Stop(how, curve(first, fitted.unit * fitted.out["leave_one_out_risk"] / total))
    curves = np.array([curve(first, last) for first, last, _ in folds])
    return Stop(how, folds[:, 2] @ curves, curves)


def _unestimated(record: JointRecord, variances: Floats) -> tuple[list[str], list[str]]:
    """The names of the kept coefficients that have no estimate: reference levels, and the rest."""
    references: list[str] = []
    aliased: list[str] = []
    spreads = {pair: variances[own] for pair, own in places(record).items()}
    for k, parameter in enumerate(record.family.parameters):
        for j in set(record.kept[k]).intersection(record.candidates[k]):
            term = record.term(k, j)
            if (k, j) not in spreads:
                aliased.append(f"{parameter}-{term.label}")
            elif term.kind in ("factor", "linear"):
                names = term.coefficient_names()
                zeros = np.flatnonzero(spreads[k, j][-len(names) :] == 0)
                own = references if term.kind == "factor" else aliased
                own += [f"{parameter}-{names[i]}" for i in zeros]
    return sorted(references), sorted(aliased)
