"""Prepares the inputs, and grows one set of trees on all rows or several on subsamples."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats, Ints
from distboost.boosting.problem import Candidates
from distboost.data.limits import MAX_DESIGN_BYTES, check_limit
from distboost.families.base import Family
from distboost.trees.adaptive.growth import Growth, Stage
from distboost.trees.adaptive.inputs import (
    Coding,
    FactorCoding,
    NumberCoding,
    encode,
    feature_of_inputs,
)
from distboost.trees.adaptive.tree import Tree
from distboost.trees.rows import Rows
from distboost.trees.start import GuardedStart

MOST_INPUTS = 5000
_SUBSAMPLE_SHARE = 0.7
_EFFECT_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Ensemble:
    codings: tuple[Coding, ...]
    #: By member, then by parameter.
    trees: tuple[Tree, ...]
    #: For each split: its tree, and its gain for each unit of weight. Members take turns.
    owners: Ints
    gains: Floats


def grow_ensemble(
    family: Family,
    rows: Rows,
    ranges: Floats,
    candidates: Candidates,
    start: GuardedStart,
    *,
    n_trees: int,
    most_splits: int,
    seed: int,
    progress: Callable[[int], object],
) -> Ensemble:
    random = np.random.default_rng(seed)
    codings, inputs = _training_inputs(family, rows, ranges, start, random)
    allowed = [_allowed_inputs(codings, own, k) for k, own in enumerate(candidates)]
    units = math.ceil(rows.n_units * (_SUBSAMPLE_SHARE if n_trees > 1 else 1))
    members = []
    for _ in range(n_trees):
        order, (end,) = rows.deal([units], random)
        drawn = order[:end]
        growth = Growth(family, start, rows.take(drawn), inputs.take(drawn, axis=1), allowed)
        members.append(growth.stages(most_splits, progress))
    return _interleaved(codings, members, most_splits)


def _training_inputs(
    family: Family, rows: Rows, ranges: Floats, start: GuardedStart, random: np.random.Generator
) -> tuple[tuple[Coding, ...], Floats]:
    """A large factor's effects are taken from other folds, or splits would trust them too much."""
    likelihood, eta = family.likelihood(start.bounds), rows.offsets + start.constants
    _, scores, curvatures = start.derivatives(likelihood, rows.response, eta, rows.weights)

    def learn(j: int, known: Ints | slice) -> Coding:
        values, levels = rows.features[j][known], int(ranges[j, 2])
        if not levels:
            return NumberCoding.learn(values)
        weights = rows.weights[known]
        return FactorCoding.learn(values, levels, weights, scores[known], curvatures[known])

    codings = tuple(learn(j, slice(None)) for j in range(len(ranges)))
    feature, advice = feature_of_inputs(codings), "BoostedSoftTrees takes more."
    check_limit(len(feature) - 1, MOST_INPUTS, "The model", "numbers and levels", advice)
    check_limit(len(feature) * len(rows), MAX_DESIGN_BYTES // 16, "The design", "values", advice)
    inputs = encode(codings, rows.features, len(rows))
    folds = min(_EFFECT_FOLDS, rows.n_units)
    order, ends = rows.deal([rows.n_units * (i + 1) // folds for i in range(folds)], random)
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
    codings: tuple[Coding, ...], members: Sequence[Sequence[Stage]], most_splits: int
) -> Ensemble:
    turns = sorted((step, i) for i, own in enumerate(members) for step in range(1, len(own)))
    last, owners, gains = [own[0] for own in members], [], []
    for step, i in turns[:most_splits]:
        before, last[i] = last[i], members[i][step]
        owners.append(i * len(before.trees) + last[i].parameter)
        gains.append((before.risk - last[i].risk) / len(members))
    trees = tuple(tree for stage in last for tree in stage.trees)
    return Ensemble(codings, trees, np.array(owners, dtype=np.int64), np.array(gains))
