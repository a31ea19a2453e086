"""The engine of component-wise boosting."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from distboost._arrays import Floats
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.fit.engine import AdditiveEngine
from distboost.fit.holdout import Holdout
from distboost.fit.problem import Problem
from distboost.fit.start import fit_constants, fit_notes
from distboost.fit.steps.cross_validation import furthest_stop, trace, tune
from distboost.fit.steps.run import Run, advance, begin, check_progress, seconds_in_threads
from distboost.fit.steps.stage import FirstStage
from distboost.fit.training import TrainingData
from distboost.formula import Candidates, ModelFrame
from distboost.records import Mstop, Pair, Settings, StepRecord, Stop, Training


@dataclass(frozen=True)
class SmallSteps(AdditiveEngine[StepRecord]):
    record_class = StepRecord

    settings: Settings
    mstop: Mstop = 0

    @classmethod
    def of(cls, record: StepRecord) -> SmallSteps:
        return cls(record.settings, record.planned)

    def fit(
        self, data: TrainingData, candidates: Candidates, mstop: Any, holdout: Holdout, job: Job
    ) -> StepRecord:
        settings = self.settings
        mstop = None if mstop is None else settings.checked_mstop(mstop, data.spec.parameters)
        problem, stop = self.problem(data, candidates), Stop()
        if (is_tuned := mstop is None) or holdout.is_asked_for:
            shared, folds, source = self.folds(data, problem, holdout)
            with Resampler(shared, "Choosing the stop", "fold", job) as resampler:
                if mstop is None:
                    mstop, stop = tune(resampler, settings, folds, source)
                else:
                    stop = trace(resampler, settings, folds, mstop)
        # The folds may have ended their first stage sooner than all rows do.
        extends = is_tuned and holdout.validation is None
        return SmallSteps(settings, mstop).boost(data, problem, stop, job, extends)

    def refit(self, data: TrainingData, candidates: Candidates, job: Job) -> StepRecord:
        return self.boost(data, self.problem(data, candidates), Stop("that of the first fit"), job)

    def at(self, data: TrainingData, record: StepRecord, mstop: Any, job: Job) -> StepRecord:
        mstop = self.settings.checked_mstop(mstop, data.spec.parameters)
        if (earlier := record.until(mstop)) is None:
            problem = self.problem(data, record.candidates)
            return SmallSteps(self.settings, mstop).boost(data, problem, Stop(), job)
        if (rows := data.held) is None:
            return earlier
        return _with_notes(earlier, rows, earlier.linear_predictors(rows.frame))

    def boost(
        self, data: TrainingData, problem: Problem, stop: Stop, job: Job, extends: bool = False
    ) -> StepRecord:
        """One fit on all training rows. With ``extends`` it does not stop in its first stage."""
        with job.bar(
            "Boosting", self.settings.count_turns(self.mstop, data.spec.parameters), "update"
        ) as bar:
            start = begin(problem, self.settings, job.threads)
            run = self._run(problem, start, job.threads, bar.update)
        if extends and run.stage.held:
            return self._past_first_stage(problem, start, job).boost(data, problem, stop, job)
        constant_fit = None
        if start.stage.held or self.settings.start:
            constant_fit = fit_constants(data.family, data.rows, job.threads)
        record = StepRecord(
            family=data.family,
            spec=data.spec,
            training=Training.of(data.rows),
            candidates=problem.candidates,
            stop=stop,
            settings=self.settings,
            planned=self.mstop,
            constant_fit=constant_fit,
            **run.record_fields(),
        )
        return _with_notes(record, data.rows, run.eta)

    def estimate(
        self, problem: Problem, threads: int, tick: Tick, earlier: Run | None = None, count: int = 0
    ) -> Run:
        """With a ``count``, the run also ends once it has chosen so many pairs."""
        settings = self.settings
        if earlier and not (earlier.start.neutral or FirstStage.of(problem, settings).held):
            return self._run(problem, Run.at(earlier.start, problem), threads, tick, count)
        return self._run(problem, begin(problem, settings, threads, tick), threads, tick, count)

    def _run(self, problem: Problem, run: Run, threads: int, tick: Tick, count: int = 0) -> Run:
        settings = self.settings
        turns = settings.turns(self.mstop, problem.family.parameters)
        run = advance(problem, settings, run, turns, threads, tick, distinct_terms=count)
        check_progress(problem, settings, run)
        return run

    def _past_first_stage(self, problem: Problem, start: Run, job: Job) -> SmallSteps:
        """With each stop raised to where the first stage ends."""
        settings, parameters = self.settings, problem.family.parameters
        turns = settings.turns(furthest_stop(settings), parameters)
        run = advance(problem, settings, start, turns, job.threads, first_stage_only=True)
        least = math.ceil(run.turns_taken / settings.count_turns(1, parameters))
        if isinstance(self.mstop, dict):
            return replace(self, mstop={name: max(own, least) for name, own in self.mstop.items()})
        return replace(self, mstop=least)

    def first_terms(self, problem: Problem, count: int, threads: int, tick: Tick) -> list[Pair]:
        endless = SmallSteps(self.settings, furthest_stop(self.settings))
        run = endless.estimate(problem, threads, tick, count=count)
        return [pair for pair in run.contributions() if pair[1] >= 0]

    def seconds(self, problem: Problem, count: int | None = None) -> float:
        turns = self.settings.count_turns(self.mstop, problem.family.parameters)
        return seconds_in_threads(problem, round(10 * count / self.settings.nu) if count else turns)


def _with_notes(record: StepRecord, rows: ModelFrame, eta: Floats) -> StepRecord:
    outliers = rows.outliers
    notes = fit_notes(
        record.family, record.bounds, eta, rows, *outliers.response_notes, *outliers.covariate_notes
    )
    if waiting := record.waiting_parameters():
        notes.append(
            f"{', '.join(waiting)} had not yet moved from a neutral start, as the location and "
            "scale were still being fitted. Use a larger mstop."
        )
    return replace(record, notes=tuple(notes))
