"""The engine of adaptive soft trees: one set of trees on all rows, or several on subsamples."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distboost._arrays import Floats, Ints
from distboost._util.arguments import whole_number
from distboost._util.limits import MAX_DESIGN_BYTES, check_limit
from distboost._util.runtime import Job
from distboost.data import Rows
from distboost.families import Family
from distboost.families.classes import symmetric_form
from distboost.fit.adaptive.growth import Growth, Stage
from distboost.fit.engine import Engine
from distboost.fit.training import TrainingData
from distboost.fit.trees.assessment import assessed
from distboost.fit.trees.codes import code_notes, codes_left_out
from distboost.fit.trees.cross_fit import cross_fit
from distboost.fit.trees.start import RobustStart, feature_rows, relative_weights, robust_start
from distboost.formula import Candidates
from distboost.records import Stop, Training
from distboost.records.codings import Coding, FactorCoding, NumberCoding, encode, feature_of_inputs
from distboost.records.soft_tree import MOST_SPLITS, SoftTreeRecord, Tree
from distboost.terms.kinds.feature import ranges_of

MOST_INPUTS = 5000
_SUBSAMPLE_SHARE = 0.7
_EFFECT_FOLDS = 10


@dataclass(frozen=True)
class AdaptiveTrees(Engine[SoftTreeRecord]):
    record_class = SoftTreeRecord

    #: The most splits that the user allowed.
    limit: int | None
    n_trees: int
    seed: int

    @classmethod
    def of(cls, record: SoftTreeRecord) -> AdaptiveTrees:
        return cls(record.limit, record.n_trees, record.seed)

    def refit(self, data: TrainingData, candidates: Candidates, job: Job) -> SoftTreeRecord:
        """BIC stops every fit, so a refit is no different from the first."""
        family, ranges = data.family, ranges_of(data.spec.terms)
        rows = feature_rows(data.spec, data.rows, codes_left_out(data))
        grown, usable = symmetric_form(family, candidates)
        most = MOST_SPLITS * len(usable) * self.n_trees if self.limit is None else self.limit
        start = robust_start(family, rows, ranges, candidates, job.threads, cross_fit)
        wide = start.widened(len(usable))
        random, members = np.random.default_rng(self.seed), []
        units = math.ceil(rows.units.count * (_SUBSAMPLE_SHARE if self.n_trees > 1 else 1))
        with job.bar("Growing", None, "split") as bar:
            codings, inputs = _training_inputs(grown, rows, ranges, wide, random)
            allowed = [_allowed_inputs(codings, own, k) for k, own in enumerate(usable)]
            growth = Growth(grown, wide, rows, inputs, allowed)
            for _ in range(self.n_trees):
                order, (end,) = rows.units.deal([units], random)
                members.append(growth.stages(order[:end], most, job.threads, bar.update))
            trees, owners, gains = _interleaved(members, most)
            record = SoftTreeRecord(
                family=family,
                spec=data.spec,
                training=Training.of(data.rows),
                candidates=candidates,
                start=start.constants,
                bounds=start.bounds,
                risk=np.zeros(len(owners) + 1),
                stop=Stop("given" if len(owners) == self.limit else "chosen by BIC"),
                codings=codings,
                trees=trees,
                owners=owners,
                seed=self.seed,
                limit=self.limit,
            )
            record = assessed(record, [rows], start, gains, job.threads)
            return replace(record, notes=(*record.notes, *code_notes(data)))

    def at(
        self, data: TrainingData, record: SoftTreeRecord, mstop: Any, job: Job
    ) -> SoftTreeRecord:
        """Always grows again, as each split moves those before it."""
        limited = replace(self, limit=whole_number("mstop", mstop, least=0))
        return limited.refit(data, record.candidates, job)


def _training_inputs(
    family: Family, rows: Rows, ranges: Floats, start: RobustStart, random: np.random.Generator
) -> tuple[tuple[Coding, ...], Floats]:
    """A large factor's effects are taken from other folds, or splits would trust them too much."""
    likelihood, eta = family.likelihood(start.bounds), start.predictors(rows)
    weights = relative_weights(rows)
    _, scores, curvatures = start.derivatives(likelihood, rows.response, eta, weights)

    def learn(j: int, known: Ints | slice) -> Coding:
        values, levels = rows.features[j][known], int(ranges[j, 2])
        if not levels:
            return NumberCoding.learn(values)
        return FactorCoding.learn(values, levels, weights[known], scores[known], curvatures[known])

    codings = tuple(learn(j, slice(None)) for j in range(len(ranges)))
    feature, advice = feature_of_inputs(codings), "BoostedSoftTrees takes more."
    check_limit(len(feature) - 1, MOST_INPUTS, "The model", "numbers and levels", advice)
    check_limit(len(feature) * len(rows), MAX_DESIGN_BYTES // 16, "The design", "values", advice)
    inputs = encode(codings, rows.features, len(rows), dtype=np.float32)
    folds = min(_EFFECT_FOLDS, rows.units.count)
    order, ends = rows.units.deal(
        [rows.units.count * (i + 1) // folds for i in range(folds)], random
    )
    for j, coding in enumerate(codings):
        if isinstance(coding, FactorCoding) and coding.has_effects and folds > 1:
            for fold in np.split(order, ends[:-1]):
                others = learn(j, np.delete(np.arange(len(rows)), fold))
                inputs[np.ix_(feature == j, fold)] = others.columns(rows.features[j][fold], 0.5)
    return codings, inputs


def _allowed_inputs(codings: Sequence[Coding], features: Sequence[int], parameter: int) -> Ints:
    feature = feature_of_inputs(codings)
    allowed = np.isin(feature, features)
    for j, coding in enumerate(codings):
        if isinstance(coding, FactorCoding) and coding.has_effects:
            allowed[feature == j] &= np.arange(coding.width) == parameter
    return np.flatnonzero(allowed)


def _interleaved(
    members: Sequence[Sequence[Stage]], most_splits: int
) -> tuple[tuple[Tree, ...], Ints, Floats]:
    """The trees, and each split's tree and gain for each unit of weight. Members take turns."""
    turns = sorted((step, i) for i, own in enumerate(members) for step in range(1, len(own)))
    last, owners, gains = [own[0] for own in members], [], []
    for step, i in turns[:most_splits]:
        before, last[i] = last[i], members[i][step]
        owners.append(i * len(before.trees) + last[i].parameter)
        gains.append((before.risk - last[i].risk) / len(members))
    trees = tuple(tree for stage in last for tree in stage.trees)
    return trees, np.array(owners, dtype=np.int64), np.array(gains)
