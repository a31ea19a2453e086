"""Finds how each margin's scale answers to uncertainty in its location."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distboost._arrays import Floats
from distboost.data import Rows
from distboost.families.roles import SCALE, roles
from distboost.fit.trees.booster import deal, out_of_fold
from distboost.fit.trees.rules import RULES
from distboost.fit.trees.start import RobustStart, relative_weights
from distboost.records.boosted_trees import BoostedTreesRecord
from distboost.records.widening import Widening

_MOST_ROWS = 50_000
_FLOORS = (0.0, *(2.0 ** np.arange(-6, 0)))


def widened(
    record: BoostedTreesRecord, parts: Sequence[Rows], start: RobustStart, threads: int
) -> BoostedTreesRecord:
    """The record with a `Widening` for each continuous margin whose formulas allow it."""
    places = [own for _, own in record.family.margin_slices() if _may_widen(record, own)]
    if not places or not record.mstop or record.scheme.kind == "plain":
        return replace(record, widenings=())
    held_out = _HeldOut(record, parts, start, threads)
    found, n_rows = [], record.training.nobs if len(parts) > 1 else len(parts[0])
    for margin, own in record.family.margin_slices():
        if own in places and (widening := held_out.widening(own.start)):
            floor = _FLOORS[np.argmin([held_out.risk(replace(widening, floor=f)) for f in _FLOORS])]
            if margin.has_normal_location:
                # One new row in n is unlike all others, and a Normal has no tail for its error.
                floor = max(floor, RULES.surprise * (widening.spread / widening.sd) ** 2 / n_rows)
            found.append(replace(widening, floor=min(float(floor), 1.0)))
    return replace(record, widenings=tuple(found))


class _HeldOut:
    """A sample of the rows, with the predictors of the members that left them out."""

    def __init__(
        self, record: BoostedTreesRecord, parts: Sequence[Rows], start: RobustStart, threads: int
    ) -> None:
        scheme, self._likelihood = record.scheme, record.family.likelihood(record.bounds)
        rows = parts[0]
        order, ends = deal(rows, scheme, np.random.default_rng(scheme.seed))
        *folds, only_scored = np.split(order, ends)
        if scheme.kind == "holdout" and len(parts) == 1:
            folds = [only_scored]
        folds = [fold[: _MOST_ROWS // len(folds)] for fold in folds]
        sums = out_of_fold(
            record.forest, rows, folds, record.ranges, len(record.predictors), threads
        )
        taken = np.concatenate(folds)
        # Gross outliers have no say, but other rows count in full however small their scale is.
        constant = rows.offsets[taken] + record.start
        kept = self._likelihood.log_likelihood(rows.response[taken], constant) >= start.floor
        taken = taken[kept]
        self._response, self._offsets = rows.response[taken], rows.offsets[taken]
        self._weights = relative_weights(rows)[taken]
        self._eta = record.from_predictors(np.vstack(sums)[kept])
        self._members = scheme.members

    def widening(self, k: int) -> Widening | None:
        """None if the scale, like the chance of a zero, is no power of the location's spread."""
        eta = self._eta
        with np.errstate(all="ignore"):
            before, after = (
                self._likelihood.evaluate(self._response, self._moved(k + 1, by))[2][:, k]
                for by in (0.0, 0.1)
            )
            power = np.median(np.nan_to_num(np.log(before / after))) / 0.2
            if not 0.75 < abs(power) < 1.25:
                return None
            power, typical = float(np.sign(power)), float(eta[:, k + 1].mean())
            sd = float(np.mean(before * np.exp(2 * power * (eta[:, k + 1] - typical))) ** -0.5)
        if not 0 < sd < math.inf:
            return None
        jackknife = RULES.jackknife * (self._members - 1) ** 2 / self._members
        return Widening(k, sd, typical, power, 0.0, jackknife, sd * float((eta[:, k] / sd).std()))

    def risk(self, widening: Widening) -> float:
        k, zeros = widening.location + 1, np.zeros(len(self._eta))
        eta = self._moved(k, widening.change(self._eta[:, k], [zeros], zeros))
        return -float(self._weights @ self._likelihood.log_likelihood(self._response, eta))

    def _moved(self, k: int, by: Floats | float) -> Floats:
        eta = self._offsets + self._eta
        eta[:, k] += by
        return eta


def _may_widen(record: BoostedTreesRecord, margin: slice) -> bool:
    """The scale must be free to depend on all the location's features, and in any direction."""
    family, k = record.family, margin.start
    if margin.stop < k + 2 or roles(family)[k + 1] != SCALE or not record.candidates[k]:
        return False
    return (
        family.links[family.parameters[k + 1]] == "log"
        and set(record.candidates[k]) <= set(record.candidates[k + 1])
        and all(parameter != k + 1 for parameter, _, _ in record.scheme.monotone)
    )
