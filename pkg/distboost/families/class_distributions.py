"""Distributions over a few classes, held as a table of their log probabilities."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from distboost._arrays import Floats, Ints
from distboost.families.base import MarginFamily
from distboost.families.frozen import FrozenDistribution
from distboost.families.rows import as_floats, joint_shape


class ClassDistribution(FrozenDistribution):
    """Ordered classes. ``family.values`` has the number that stands for each in its methods."""

    family: Any

    def __init__(self, family: MarginFamily, params: Mapping[str, ArrayLike], logs: Floats) -> None:
        """``logs`` has the classes on its last axis."""
        super().__init__(family, params)
        self._values: Floats = self.family.values
        self._logs = np.where(np.expand_dims(self._missing, -1), np.nan, logs)

    def probabilities(self) -> Floats:
        """Of each class, along a last axis."""
        return np.exp(self._logs)

    def logpdf(self, y: ArrayLike) -> Floats:
        y = as_floats(y)
        logs = self._read(self._logs, np.maximum(self._count_up_to(y) - 1, 0), y)
        return np.where(np.isin(y, self._values) | np.isnan(logs), logs, -np.inf)[()]

    def crps(self, y: ArrayLike) -> Floats:
        """For classes one apart, this is the ranked probability score."""
        y, (below, above) = as_floats(y), (np.exp(own[..., 1:-1]) for own in self._tails)
        misses = (self.probabilities() * np.abs(self._values - y[..., None])).sum(axis=-1)
        return np.where(np.isinf(y), np.inf, misses - (below * above) @ np.diff(self._values))[()]

    def _log_tail(self, y: ArrayLike, upper: bool) -> Floats:
        y = as_floats(y)
        return self._read(self._tails[upper], self._count_up_to(y), y)[()]

    def _quantile(self, q: ArrayLike, upper: bool) -> Floats:
        q, tails = as_floats(q), np.exp(self._tails[upper][..., 1:-1])
        is_short = tails > q[..., None] if upper else tails < q[..., None]
        places = np.where(q == (not upper), len(self._values) - 1, is_short.sum(axis=-1))
        return np.where((q >= 0) & (q <= 1) & ~self._missing, self._values[places], np.nan)[()]

    def _moment(self, name: str) -> Floats:
        mean = (shares := self.probabilities()) @ self._values
        return mean if name == "mean" else (shares * (self._values - mean[..., None]) ** 2).sum(-1)

    def _take(self, rows: Ints) -> ClassDistribution:
        twin = super()._take(rows)
        twin._values, twin._logs = self._values, self._logs.reshape(-1, len(self._values))[rows]
        return twin

    @cached_property
    @np.errstate(invalid="ignore")
    def _tails(self) -> tuple[Floats, Floats]:
        """The log probabilities of the first j classes and of the others, for j from 0 on."""

        def running(logs: Floats) -> Floats:
            none = np.where(np.isnan(logs[..., :1]), np.nan, -np.inf)
            sums = np.logaddexp.accumulate(np.concatenate([none, logs], axis=-1), axis=-1)
            return sums - sums[..., -1:]

        return running(self._logs), running(self._logs[..., ::-1])[..., ::-1]

    def _count_up_to(self, y: Floats) -> Ints:
        return self._values.searchsorted(y, side="right")

    def _read(self, table: Floats | Ints, places: Ints, y: Floats) -> Floats:
        shape = joint_shape(y, self.shape)
        whole = np.broadcast_to(table, (*shape, table.shape[-1]))
        found = np.take_along_axis(whole, np.broadcast_to(places, shape)[..., None], axis=-1)
        return np.where(np.isnan(y), np.nan, found[..., 0])


class NominalDistribution(ClassDistribution):
    """Classes in no order, which its methods take and give as their places 0, 1, ..."""

    def log_probability(self, lower: ArrayLike, upper: ArrayLike) -> Floats:
        if not np.array_equal(lower, upper, equal_nan=True):
            self._refuse("intervals")
        return self.logpdf(upper)

    def crps(self, y: ArrayLike) -> NoReturn:
        self._refuse("CRPS")

    def ranked(self) -> FrozenDistribution:
        """Of a class's rank in its own row, from 0 for the likeliest. That has an order."""
        return self._ranked

    def rank_of(self, y: ArrayLike) -> Floats:
        y = as_floats(y)
        return self._read(self._order.argsort(axis=-1), np.maximum(self._count_up_to(y) - 1, 0), y)

    def reweighted(self, ranked: FrozenDistribution) -> NominalDistribution:
        """With the probabilities that another distribution gives to the ranks."""
        logs = np.empty(self._logs.shape)
        np.put_along_axis(logs, self._order, log_probabilities(ranked), axis=-1)
        twin = NominalDistribution(self.family, ranked.params, logs)
        twin._order, twin._ranked = self._order, ranked
        return twin

    @cached_property
    def _ranked(self) -> FrozenDistribution:
        logs = np.take_along_axis(self._logs, self._order, axis=-1)
        return ClassDistribution(self.family, self.params, logs)

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(-self._logs, axis=-1, kind="stable")

    def _log_tail(self, y: ArrayLike, upper: bool) -> NoReturn:
        self._refuse("distribution function")

    def _quantile(self, q: ArrayLike, upper: bool) -> NoReturn:
        self._refuse("median or other quantile")

    def _moment(self, name: str) -> NoReturn:
        self._refuse("mean or variance")

    def _draw(self, generator: Any, shape: tuple[int, ...]) -> Floats:
        return super()._quantile(generator.random(shape), upper=False)

    def _refuse(self, what: str) -> NoReturn:
        raise ValueError(unordered(what))


def unordered(what: str) -> str:
    return (
        f"The classes of MN have no order, and so no {what}. Ask for their probabilities, with "
        'predict(which="prob"), or for the likeliest, with predict(which="class").'
    )


def log_probabilities(distribution: Any) -> Floats:
    """Of each class along a last axis, also for a mixture, a calibrated fit or a binary one."""
    if isinstance(distribution, ClassDistribution):
        return distribution._logs
    values = getattr(distribution.family, "values", np.arange(2.0))
    return np.moveaxis(
        distribution.logpdf(values.reshape(-1, *[1] * len(distribution.shape))), 0, -1
    )
