"""The joint fit of all variants in a file: fits of a batch, until no other variant would enter."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import fields, replace
from typing import Any, NamedTuple, cast

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.checkpoint import Checkpoint, Journal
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

_DONE = "last batch of fold "


def fit_genome(
    engine: JointFit, data: TrainingData, holdout: Holdout, job: Job
) -> tuple[JointRecord, TrainingData]:
    """The fit, and its data, which have a term for each variant of the last batch."""
    has_folds = holdout.is_asked_for and holdout.validation is None
    folds = model_folds(data.rows, holdout.cv, holdout.seed) if has_folds else []
    with _journal_of(engine, data, folds, job.checkpoint) as journal:
        job = copy(job)
        job.checkpoint = journal
        return _fit_all(_Search(engine, data, folds, job), engine, data, holdout)


def _fit_all(
    search: _Search, engine: JointFit, data: TrainingData, holdout: Holdout
) -> tuple[JointRecord, TrainingData]:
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


def _journal_of(
    engine: JointFit, data: TrainingData, folds: list[Fold], path: Any
) -> AbstractContextManager[Journal | None]:
    """Not of the file's time, as one that was damaged may have been restored."""
    if path is None:
        return nullcontext()
    rows = data.rows
    assert rows.genome is not None
    column = rows.genome.column
    numbers = rows.response, rows.weights, np.asarray(rows.offsets), column.people
    columns = [rows.frame[name] for name in sorted(data.spec.column_summaries)]
    values = [own.codes if isinstance(own, Labels) else own.values for own in columns]
    family, weights = family_identity(data.family, rows), [fold.weights for fold in folds]
    model = data.spec.formula, family, repr(engine.settings), weights
    return Journal(Checkpoint(path, (numbers, values, "\n".join(column.variants.names)), model))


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
    def __init__(self, engine: JointFit, data: TrainingData, folds: list[Fold], job: Job) -> None:
        rows, spec = data.rows, data.spec
        assert rows.genome is not None
        self._engine, self._data, self.folds, self.job = engine, data, folds, job
        self._journal: Journal | None = job.checkpoint
        self.column, self.parameters = rows.genome.column, rows.genome.parameters
        self.variants, self._genotypes = self.column.variants, self.column.genotypes
        self._ridges = {j for j, term in enumerate(spec.terms) if GENOME in term.columns}
        self._covariates = covariate_problem(data, self._without_ridges(spec.candidates))

    def in_fold(self, number: int) -> Bools:
        """The last batch of a search on the fold's training rows."""
        key = f"{_DONE}{number}"
        if self._journal is None or (is_loaded := self._journal.get(key)) is None:
            is_loaded = self.run(f"fold {number}", self.folds[number]).batch.is_loaded
            self._save({key: is_loaded})
        return is_loaded

    def run(self, key: str, fold: Fold | None) -> _Outcome:
        adjustment = Adjustment.of(self._covariates, self.parameters, fold, self.job)
        batch = self._restored(key)
        while True:
            if batch is None:
                ((spread, z),) = first_pass(self._genotypes, [adjustment], self.job)
                batch = self._saved(key, Batch.first(spread, z, self._genotypes.n_rows))
            fit = self._fit(batch, adjustment, fold)
            fitted, eta = fit.fitted, fit.fitted.out["eta"]
            sets = adjustment.at(eta, fitted.problem), adjustment.each_alone(eta, fitted.problem)
            found = later_pass(self._genotypes, adjustment.weights, sets, batch.spread, self.job)
            # Where MN's first class has a predictor, it is the core's last.
            prices = fitted.out["prices"][list(adjustment.parameters)]
            if found is None:
                batch = None  # The checkpoint is of other calls.
            elif (following := self._next(batch, found[0], prices, fit)) is not None:
                batch = self._saved(key, following)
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

    def _restored(self, key: str) -> Batch | None:
        if self._journal is None or self._journal.get(f"{key}.means") is None:
            return None
        saved: Any = {own.name: self._journal.get(f"{key}.{own.name}") for own in fields(Batch)}
        return Batch(**{name: own if own.ndim else own.item() for name, own in saved.items()})

    def _saved(self, key: str, batch: Batch) -> Batch:
        self._save({f"{key}.{own.name}": getattr(batch, own.name) for own in fields(batch)})
        return batch

    def _save(self, arrays: dict[str, Any]) -> None:
        """They outdate all but the folds that are done."""
        if self._journal is not None:
            self._journal.replace(arrays, keeping=_DONE)


def _holding(data: TrainingData, rows: ModelFrame) -> TrainingData:
    return replace(data, spec=rows.spec, held=rows)
