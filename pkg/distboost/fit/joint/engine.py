"""The engine of the joint fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.arguments import whole_number
from distboost._util.checkpoint import Journal, digest
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.data import Rows
from distboost.data.folds import Fold
from distboost.fit.engine import AdditiveEngine
from distboost.fit.holdout import Holdout
from distboost.fit.joint.confounders import Confounders, find_confounders, suspects
from distboost.fit.joint.covariance import covariance_of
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

#: Held-out rows choose among these, for as long as the next does better.
_STRICTNESSES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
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
        if holdout.is_asked_for and isinstance(data, Stream):
            data.refuse("cv or validation", "A joint fit needs neither; evaluate() scores it.")
        how = _CHOSEN if self.settings.select else "all terms are kept"
        how = _GIVEN if self.settings.forced else how
        with self._opened(data, candidates, job) as problem:
            fitted, confounders = self._run(problem, job)
            if not holdout.is_asked_for:
                return self._record(data, fitted, confounders, how)
            return self._cross_validated(data, problem, fitted, confounders, how, holdout, job)

    def _cross_validated(
        self,
        data: TrainingData,
        problem: JointProblem,
        fitted: Run,
        confounders: Confounders,
        how: str,
        holdout: Holdout,
        job: Job,
    ) -> JointRecord:
        shared, folds, source = self.folds(data, replace(problem, journal=None), holdout)
        is_scored = np.pad(
            ~fitted.outliers, (0, shared.n_rows - problem.n_rows), constant_values=True
        )
        folds = [replace(fold, held_out=fold.held_out * is_scored) for fold in folds]
        folds = [fold for fold in folds if fold.held_out.any()]
        engine, risks = self._tuned(shared, folds, job, problem.journal)
        fitted = fitted if engine is self else engine._run(problem, job)[0]
        how = f"chosen {source}" if self.settings.select and not self.settings.forced else how
        return engine._record(data, fitted, confounders, how, risks)

    def attempt(self, problem: Any, job: Job) -> tuple[Run, Callable[[TrainingData], JointRecord]]:
        """A fit that may not be the last, and what makes its record and gives its warnings."""
        fitted, confounders = self._run(problem, job)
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

    def _tuned(
        self, shared: Any, folds: list[Fold], job: Job, journal: Journal | None
    ) -> tuple[JointFit, Floats]:
        """The engine that does best on the folds, and each one's mean risks: start and end."""
        weights = np.array([fold.held_out.sum() for fold in folds])
        # As with small steps, one unit of log-likelihood over all held-out rows is no difference.
        margin = weights.sum() / np.count_nonzero(sum(fold.held_out for fold in folds))
        best, least, last = self, None, np.inf
        name = journal and digest(shared.part, shared.priors, folds)
        with Resampler(shared, "Cross-validating", "fold", job) as resampler:
            for strictness in _STRICTNESSES if self.settings.select else _STRICTNESSES[:1]:
                settings = replace(self.settings, strictness=strictness)
                task = partial(_held_out_risk, settings)
                work = partial(resampler.map, task, folds, self.seconds(shared))
                risks = np.array(
                    journal.recall(f"{name}-{strictness}", work) if journal else work()
                )
                if least is None or _is_better(risks[:, 1], least[:, 1], margin):
                    best, least = self if least is None else JointFit(settings), risks
                elif not risks[:, 1].sum() < last - margin:
                    break
                last = risks[:, 1].sum()
        assert least is not None
        return best, np.column_stack([least / weights[:, None], weights / weights.sum()])

    def _record(
        self,
        data: TrainingData,
        fitted: Run,
        confounders: Confounders,
        how: str,
        folds: Floats | None = None,
    ) -> JointRecord:
        record, aliased = self._inferred(data, fitted, confounders, _stop(fitted, how, folds))
        return replace(record, notes=(*joint_notes(record, fitted, data, aliased), *record.notes))

    def _inferred(
        self, data: TrainingData, fitted: Run, confounders: Confounders, stop: Stop
    ) -> tuple[JointRecord, list[str]]:
        """The record with only the notes on its inference, and its aliased coefficients."""
        problem = fitted.problem
        is_whole = problem.candidates == data.spec.candidates and data.sample.screen is None
        freed = filtered(problem.kept, confounders.directions)
        record = JointRecord(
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
        covariance, doubts = covariance_of(record, fitted, data)
        references, aliased = _unestimated(record, covariance.variances)
        notes = (*confounders.notes, *doubts)
        return replace(
            record, covariance=covariance, references=tuple(references), notes=notes
        ), aliased


def _adjusted_run(
    problem: JointProblem, settings: JointSettings, threads: int, tick: Tick, infers: bool = False
) -> tuple[Run, Confounders]:
    confounders = find_confounders(problem, threads, tick)
    fit = partial(run, settings=settings, threads=threads, tick=tick, infers=infers)
    return run_with_trees(problem, confounders, fit, threads, tick), confounders


def _held_out_risk(
    settings: JointSettings, shared: Any, fold: Fold, threads: int, tick: Tick
) -> Floats:
    return _adjusted_run(shared.in_fold(fold), settings, threads, tick)[0].held_out_risk


def _is_better(risks: Floats, rival: Floats, margin: float) -> bool:
    """By more than the margin, and than the standard error of the folds' differences."""
    if not np.isfinite(rival).all():
        return True
    gains = rival - risks
    error = np.sqrt(len(gains)) * gains.std(ddof=1) if len(gains) > 1 else 0.0
    return bool(np.isfinite(gains).all() and gains.sum() > max(margin, error))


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
