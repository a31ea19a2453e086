"""The joint fit of all variants in a file: fits of a batch, until no other variant would enter."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import fields, replace
from typing import Any, NamedTuple, cast

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.checkpoint import Checkpoint
from distboost._util.messages import count_of
from distboost._util.runtime import Job
from distboost.data import Labels
from distboost.data.folds import Fold
from distboost.data.genotypes.genome import GENOME
from distboost.data.screened import Screen, VariantScores
from distboost.fit.genome.adjustment import Adjustment, covariate_problem
from distboost.fit.genome.batches import Batch
from distboost.fit.genome.outside import OutsideScores
from distboost.fit.genome.passes import Statistics, first_pass, later_pass
from distboost.fit.holdout import Holdout, fold_rows, model_folds
from distboost.fit.joint.engine import JointFit
from distboost.fit.joint.opening import family_identity
from distboost.fit.joint.run import Run
from distboost.fit.training import TrainingData
from distboost.formula import Candidates, ModelFrame
from distboost.formula.genome import with_lines
from distboost.records.joint import JointRecord


def fit_genome(
    engine: JointFit, data: TrainingData, holdout: Holdout, job: Job
) -> tuple[JointRecord, TrainingData]:
    """The fit, and its data, which have a term for each variant of the last batch."""
    search = _Search(engine, data, holdout, job)
    in_folds = [search.in_fold(number) for number in range(len(search.folds))]
    batch, fit, z, n_left_out = search.run("all", None)
    names, passed = search.variants.names, batch.is_loaded
    is_loaded = np.logical_or.reduce([passed, *in_folds])
    scores = VariantScores.of(search.variants, search.parameters, data.spec.parameters, z)
    screen = replace(
        cast(Screen, fit.data.rows.screen),
        screened=tuple(names[is_loaded]),
        passed_in_fold=tuple(tuple(names[own]) for own in in_folds),
        folds=fold_rows(search.folds, data.rows),
        scores=scores,
    )
    rest = f"{n_left_out:,} more have weak effects, which ridge(.) would take up"
    note = (
        f"All {len(names):,} variants were scored, for {count_of(batch.n_fits, 'fit')}. The last "
        f"chose among {len(screen.passed):,}; {rest if n_left_out else 'no other pays the price'}."
    )
    rows = with_lines(data.rows, search.column.select(is_loaded)) if in_folds else fit.data.rows
    data = _holding(data, replace(rows, screen=screen, notes=[*rows.notes, note]))
    if not holdout.is_asked_for:
        return fit.finish(data), data
    holdout = replace(holdout, cv=None)
    return engine.fit(data, data.rows.candidates(), None, holdout, search.job), data


class _Fit(NamedTuple):
    data: TrainingData
    fitted: Run
    finish: Callable[[TrainingData], JointRecord]


class _Outcome(NamedTuple):
    batch: Batch
    fit: _Fit
    #: See `Adjustment.each_alone`.
    z: Statistics
    #: The weak variants for which there was no room.
    n_left_out: int


class _Search:
    def __init__(self, engine: JointFit, data: TrainingData, holdout: Holdout, job: Job) -> None:
        rows, spec = data.rows, data.spec
        assert rows.genome is not None
        self._engine, self._data, self.job = engine, data, copy(job)
        self.column, self.parameters = rows.genome.column, rows.genome.parameters
        self.variants, self._genotypes = self.column.variants, self.column.genotypes
        self._ridges = {j for j, term in enumerate(spec.terms) if GENOME in term.columns}
        self._covariates = covariate_problem(data, self._without_ridges(spec.candidates))
        has_folds = holdout.is_asked_for and holdout.validation is None
        self.folds = model_folds(rows, holdout.cv, holdout.seed) if has_folds else []
        self._saved: dict[str, Any] = {}
        self._checkpoint = None
        if job.checkpoint is not None:
            self.job.checkpoint, self._checkpoint = None, self._opened(job.checkpoint)
            self._saved = self._checkpoint.load() or {}
            self._checkpoint.save(self._saved)

    def in_fold(self, number: int) -> Bools:
        """The last batch of a search on the fold's training rows."""
        if (key := f"fold {number}") not in self._saved:
            is_loaded = self.run(key, self.folds[number]).batch.is_loaded
            self._saved = {n: own for n, own in self._saved.items() if not n.startswith(f"{key}.")}
            self._save({key: is_loaded})
        return self._saved[key]

    def run(self, key: str, fold: Fold | None) -> _Outcome:
        adjustment = Adjustment.of(self._covariates, self.parameters, fold, self.job)
        batch = self._restored(key)
        while True:
            if batch is None:
                ((spread, z),) = first_pass(self._genotypes, [adjustment], self.job)
                batch = Batch.first(spread, z, self._genotypes.n_rows)
            self._save({f"{key}.{own.name}": getattr(batch, own.name) for own in fields(batch)})
            fit = self._fit(batch, adjustment, fold)
            fitted, eta = fit.fitted, fit.fitted.out["eta"]
            sets = adjustment.at(eta, fitted.problem), adjustment.each_alone(eta, fitted.problem)
            found = later_pass(self._genotypes, adjustment.weights, sets, batch.spread, self.job)
            # Where MN's first class has a predictor, it is the core's last.
            prices = fitted.out["prices"][list(adjustment.parameters)]
            if found is None:
                batch = None  # The checkpoint is of other calls.
            elif (following := self._next(batch, found[0], prices, fit)) is not None:
                batch = following
            else:
                return _Outcome(batch, fit, found[1], int(batch.due(found[0], prices).sum()))
            # Or two batches would be in memory at once.
            del fit, fitted

    def _fit(self, batch: Batch, adjustment: Adjustment, fold: Fold | None) -> _Fit:
        rows = with_lines(self._data.rows, self.column.select(batch.is_loaded))
        passed = tuple(self.variants.names[batch.is_loaded])
        count = int((~np.isnan(batch.variances).all(axis=1)).sum())
        outside = OutsideScores(self.column, adjustment, batch.spread, self.job)
        screen = Screen(
            None, count, passed, passed, (), (), outside if count > len(passed) else None
        )
        data = _holding(self._data, replace(rows, screen=screen))
        problem: Any = self._engine.problem(data, data.spec.candidates)
        problem = problem if fold is None else problem.in_fold(fold)
        return _Fit(data, *self._engine.attempt(problem, self.job))

    def _next(self, batch: Batch, z: Statistics, prices: Floats, fit: _Fit) -> Batch | None:
        used = fit.data.spec.columns_used(j for _, j in fit.fitted.order)
        is_used = batch.is_loaded.copy()
        is_used[is_used] = [name in used for name in self.variants.names[is_used]]
        return batch.after(z, prices, is_used)

    def _without_ridges(self, candidates: Candidates) -> Candidates:
        return tuple(tuple(j for j in own if j not in self._ridges) for own in candidates)

    def _opened(self, path: Any) -> Checkpoint:
        """Not of the file's time, as one that was damaged may have been restored."""
        data, rows = self._data, self._data.rows
        numbers = rows.response, rows.weights, np.asarray(rows.offsets), self.column.people
        columns = [rows.frame[name] for name in sorted(data.spec.column_summaries)]
        values = [own.codes if isinstance(own, Labels) else own.values for own in columns]
        folds = [fold.weights for fold in self.folds]
        family = family_identity(data.family, rows)
        model = data.spec.formula, family, repr(self._engine.settings), folds
        return Checkpoint(path, (numbers, values, "\n".join(self.variants.names)), model)

    def _restored(self, key: str) -> Batch | None:
        if f"{key}.means" not in self._saved:
            return None
        saved = {own.name: self._saved[f"{key}.{own.name}"] for own in fields(Batch)}
        return Batch(**{name: own if own.ndim else own.item() for name, own in saved.items()})

    def _save(self, arrays: dict[str, Any]) -> None:
        self._saved |= arrays
        if self._checkpoint is not None:
            self._checkpoint.save(self._saved)


def _holding(data: TrainingData, rows: ModelFrame) -> TrainingData:
    return replace(data, spec=rows.spec, held=rows)
