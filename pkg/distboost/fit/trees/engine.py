"""The engine of batchwise boosted soft trees."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distboost._util.arguments import whole_number
from distboost._util.runtime import Job
from distboost.data import Rows
from distboost.data.folds import Fold, describe_folds
from distboost.families.classes import symmetric_form
from distboost.fit.engine import Engine
from distboost.fit.holdout import model_folds
from distboost.fit.stream.data import Stream
from distboost.fit.training import TrainingData
from distboost.fit.trees.assessment import assess, assessed
from distboost.fit.trees.booster import Booster, Round, Task, Validation
from distboost.fit.trees.codes import code_notes, codes_left_out, fitted_weights
from distboost.fit.trees.cross_fit import cross_fit
from distboost.fit.trees.resampling import FoldFits
from distboost.fit.trees.schedule import HeldOutRisk
from distboost.fit.trees.start import feature_rows, robust_start
from distboost.fit.trees.stream import random_parts
from distboost.fit.trees.widening import widened
from distboost.formula import Candidates
from distboost.records import Stop, Training
from distboost.records.boosted_trees import MOST_ROUNDS, BoostedTreesRecord, Scheme
from distboost.records.forest import Forest
from distboost.terms.kinds.feature import ranges_of


@dataclass(frozen=True)
class BoostedTrees(Engine[BoostedTreesRecord]):
    record_class = BoostedTreesRecord

    scheme: Scheme
    #: None for as many rounds as are best for the validation or the held-out rows.
    mstop: int | None
    #: The user's folds, or what an earlier fit's added to the predictors.
    cv: Any = None
    shifts: tuple[float, ...] = ()

    @classmethod
    def of(cls, record: BoostedTreesRecord) -> BoostedTrees:
        return cls(record.scheme, record.mstop, shifts=record.shifts)

    def fit(
        self, data: TrainingData, candidates: Candidates, job: Job, validation: Rows | None = None
    ) -> BoostedTreesRecord:
        with (
            job.bar("Boosting", self.mstop, "round") as bar,
            self._parts(data) as (parts, training),
        ):
            ranges = ranges_of(data.spec.terms)
            start = robust_start(data.family, parts[0], ranges, candidates, job.threads, cross_fit)
            family, usable = symmetric_form(data.family, candidates)
            wide = start.widened(len(usable))
            task = Task(family, parts, ranges, usable, wide, self.scheme, job.threads)
            if self.cv is None:
                forest, rounds, stop = self._boost(task, validation, bar.update)
                shifts = self.shifts
            else:
                mstop, stop, shifts = self._cross_validate(task, data, bar.update)
                forest, rounds, _ = replace(self, mstop=mstop)._boost(task, None, bar.update)
            record = BoostedTreesRecord(
                family=data.family,
                spec=data.spec,
                training=training,
                start=start.constants,
                bounds=start.bounds,
                risk=np.zeros(1),
                stop=stop,
                candidates=candidates,
                scheme=self.scheme,
                forest=forest,
                batch_sizes=np.array([each.batch_size for each in rounds], dtype=np.int64),
                batch_loglik=-np.ravel([each.batch_risks for each in rounds]),
                shifts=shifts if any(shifts) else (),
            )
            gains = np.ravel([each.gains for each in rounds])
            # Widening reads the features' shares of the gains.
            record = replace(record, risk=-np.append(0, gains).cumsum())
            record = widened(record, parts, start, job.threads)
            record = assessed(record, parts, start, gains, job.threads)
            return replace(record, notes=(*record.notes, *code_notes(data)))

    def refit(self, data: TrainingData, candidates: Candidates, job: Job) -> BoostedTreesRecord:
        record = self.fit(data, candidates, job)
        return replace(record, stop=replace(record.stop, how="that of the first fit"))

    def at(
        self, data: TrainingData, record: BoostedTreesRecord, mstop: Any, job: Job
    ) -> BoostedTreesRecord:
        """An earlier stop gets its own log-likelihood if the rows are at hand."""
        mstop = whole_number("mstop", mstop, least=0, most=MOST_ROUNDS)
        if mstop > record.mstop:
            return replace(self, mstop=mstop).fit(data, record.candidates, job)
        record, threads = record.until(mstop), job.threads
        if data.held is None and not isinstance(data, Stream):
            return record
        with self._parts(data) as (parts, _training):
            start = robust_start(
                data.family, parts[0], record.ranges, record.candidates, threads, cross_fit
            )
            record = widened(record, parts, start, threads)
            (_, _, nll), notes = assess(record, parts, start, threads)
        return replace(
            record, excess=nll - float(record.risk[-1]), notes=(*notes, *code_notes(data))
        )

    def _parts(self, data: TrainingData) -> AbstractContextManager[tuple[Sequence[Rows], Training]]:
        if isinstance(data, Stream):
            return random_parts(data, self.scheme)
        rows = feature_rows(data.spec, data.rows, codes_left_out(data))
        return nullcontext(([rows], Training.of(data.rows)))

    def _goes_on(self, risk: HeldOutRisk) -> bool:
        if self.mstop is not None:
            return risk.rounds < self.mstop
        return risk.rounds < min(200 / self.scheme.nu, 20_000) and not risk.has_turned

    def _cross_validate(
        self, task: Task, data: TrainingData, progress: Callable[[int], object]
    ) -> tuple[int, Stop, tuple[float, ...]]:
        folds = model_folds(data.rows, self.cv, self.scheme.seed)
        used = fitted_weights(data.rows, codes_left_out(data)) > 0
        fits = FoldFits(task, [Fold(each.weights[used], each.held_out[used]) for each in folds])
        while self._goes_on(fits.risk):
            fits.advance()
            progress(0)
        mstop, curves = self.mstop, (np.array(fits.risk.values), fits.fold_curves)
        stop = Stop("given", *curves)
        if mstop is None:
            source = describe_folds(self.cv, len(folds), data.rows.groups)
            stop = Stop.chosen(
                f"by cross-validation on {source}", not fits.risk.has_turned, *curves
            )
            mstop = fits.risk.best_round
        return mstop, stop, tuple(fits.shifts[mstop].tolist())

    def _boost(
        self, task: Task, validation: Rows | None, progress: Callable[[int], object]
    ) -> tuple[Forest, list[Round], Stop]:
        booster, mstop, scheme = Booster(task), self.mstop, self.scheme
        judge = None if validation is None else Validation(task, validation)
        risk = booster.schedule.held_out if judge is None else judge.risk
        while self._goes_on(risk):
            settled = booster.schedule.is_settled
            last = booster.advance()
            if judge is not None:
                judge.observe(last, settled)
            progress(1)
        stop = Stop(
            "given", None if judge is None and scheme.kind == "plain" else np.array(risk.values)
        )
        if mstop is None:
            source = "on held-out rows"
            if validation is not None:
                source = f"on {len(validation):,} validation rows"
            elif scheme.kind == "folds":
                source = f"by cross-validation on {scheme.members} folds"
            mstop, stop = risk.best_round, Stop.chosen(source, not risk.has_turned, stop.curve)
        return booster.forest(mstop), booster.rounds[:mstop], stop
