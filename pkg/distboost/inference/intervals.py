"""Pointwise and simultaneous confidence limits of a joint fit's curves and predictions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse, special

from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_share
from distboost.data import Frame
from distboost.diagnostics.grid import predictors_on_grid
from distboost.diagnostics.quantities import Quantity
from distboost.inference.coefficients import statuses
from distboost.inference.covariance import Posterior, matrix_root
from distboost.inference.estimands import MEAN, Comparison, Estimands
from distboost.inference.predictors import Predictors, rows_per_block
from distboost.records import FitRecord
from distboost.records.joint import JointRecord

KINDS = ("pointwise", "simultaneous")
#: Seeded draws of a curve give a simultaneous band's width to about 0.5%; of a long curve, 1%.
_DRAWS, _DRAWS_IF_LONG, _AT_ONCE = 10_000, 2_000, 100
#: A longer curve is drawn through its coefficients.
_LONG = 500
#: The most means over several rows at a time, and the most numbers in all their gradients.
_MOST_MEANS, _MOST_SLOPES = 50, 2_000_000


class Intervals:
    """It has the methods of `diagnostics.bands.Limits`."""

    def __init__(self, record: FitRecord, alpha: float, kind: str = "pointwise") -> None:
        self.alpha, self.kind = checked_share("alpha", alpha), kind
        if record.calibration is not None:
            raise ValueError(
                "The covariance says nothing of a calibration's error. Take confidence intervals "
                "from the result before calibrate(); for a new response, use "
                "get_prediction().conf_int(obs=True)."
            )
        if not has_intervals(record):
            raise ValueError(
                "Confidence intervals need the covariance of a joint fit, which small steps and "
                'trees do not have. Use BoostedGAMLSS with fit(step="joint"). For small steps, '
                "effect and marginal_effect also take bootstrap=result.bootstrap(); for a new "
                "response, get_prediction().conf_int(obs=True) serves every fit."
            )
        self.posterior = Posterior(record)

    @property
    def is_given_selection(self) -> bool:
        return "selected" in statuses(self.posterior.record).values()

    def margins(self, weights: sparse.csr_array) -> Floats:
        """Half the width of the interval of each row's combination of the coefficients."""
        posterior, step = self.posterior, rows_per_block(self.posterior.record)
        blocks = [weights[first : first + step] for first in range(0, weights.shape[0], step)]
        se = np.sqrt(np.concatenate([posterior.variances(own) for own in blocks]))
        alpha = self.alpha if self.kind == "pointwise" else self._pointwise_alpha(weights, se)
        return se * np.concatenate([posterior.critical_values(own, alpha) for own in blocks])

    def of_means(
        self,
        rows_of: Callable[[Ints], Frame],
        count: int,
        weights: Floats,
        quantities: Sequence[Quantity],
        comparison: Comparison = MEAN,
    ) -> Floats:
        """By quantity: the standard errors, lower and upper limits of ``count`` weighted means.

        ``rows_of`` gives the rows of some of the means, as many for each as there are ``weights``.
        If those have several rows, the limits are of a ``comparison`` of that many means.
        """
        shares = np.atleast_2d(weights / weights.sum(axis=-1, keepdims=True))
        found = np.full((len(quantities), 3, count), np.nan)
        blocks = partial(self._blocks, rows_of, count, shares.shape[1])
        alphas = [
            self.level(Estimands(own, quantity, shares, comparison) for _, own in blocks())
            for quantity in quantities
        ]
        for places, predictors in blocks():
            for out, quantity, alpha in zip(found, quantities, alphas, strict=True):
                estimands = Estimands(predictors, quantity, shares, comparison)
                out[:, places] = estimands.se, *estimands.limits(alpha)
        return found

    def level(self, family: Iterable[Estimands]) -> float:
        """The alpha for each one's limits. They are made only if the limits are simultaneous."""
        if self.kind == "pointwise" or not (gradients := [own.gradient for own in family]):
            return self.alpha
        variances = np.hstack([self.posterior.variances(own) for own in gradients])
        return self._pointwise_alpha(sparse.vstack(gradients, "csr"), np.sqrt(variances))

    def _blocks(
        self, rows_of: Callable[[Ints], Frame], count: int, size: int
    ) -> Iterator[tuple[Ints, Predictors]]:
        """The means whose rows are all complete, a few at a time."""
        posterior = self.posterior
        step = rows_per_block(posterior.record) // size
        step = max(
            step if size == 1 else min(step, _MOST_MEANS, _MOST_SLOPES // len(posterior.mean)), 1
        )
        for first in range(0, count, step):
            places = np.arange(first, min(first + step, count))
            rows = rows_of(places)
            eta = predictors_on_grid(posterior.record, rows)
            is_whole = ~np.isnan(eta).reshape(len(places), -1).any(axis=1)
            if is_whole.any():
                own = is_whole.repeat(size)
                yield places[is_whole], Predictors(posterior, rows.take(own), eta[own], size)

    def _pointwise_alpha(self, weights: sparse.csr_array, se: Floats) -> float:
        """The level at which all the combinations' intervals hold at once with 1 - alpha."""
        own = np.flatnonzero(se > 0)
        if len(own) < 2:
            return self.alpha
        scaled = sparse.diags_array(1 / se[own]) @ weights[own]
        rng, posterior = np.random.default_rng(0), self.posterior
        if len(own) <= _LONG:
            # In this order and with these signs, rounding does not change which draws meet.
            root = matrix_root(posterior.covariance(scaled))[:, ::-1]
            root = root * np.copysign(1.0, np.random.default_rng(1).random(len(own)) @ root)
            largest = np.abs(root @ rng.standard_normal((root.shape[1], _DRAWS))).max(axis=0)
        else:
            step = int(np.clip(_AT_ONCE * 50_000 // len(own), 1, _AT_ONCE))
            draws = (posterior.deviations(scaled, step, rng) for _ in range(_DRAWS_IF_LONG // step))
            largest = np.hstack([np.abs(each).max(axis=0) for each in draws])
        bonferroni = self.alpha / len(own)
        if self.alpha * len(largest) < 10:
            return bonferroni
        level = 2 * special.ndtr(-np.quantile(largest, 1 - self.alpha))
        return float(np.clip(level, bonferroni, self.alpha))


def has_intervals(record: FitRecord) -> bool:
    is_joint = isinstance(record, JointRecord) and record.covariance is not None
    return is_joint and record.calibration is None


def asked_intervals(record: FitRecord, interval: Any, alpha: float) -> Intervals | None:
    """What the argument ``interval`` stands for. "auto" is pointwise, if the fit has any."""
    if interval is None or interval is False:
        return None
    kind = "pointwise" if interval is True else interval
    if not isinstance(kind, str) or kind not in ("auto", *KINDS):
        raise ValueError(
            f'interval must be "auto", "pointwise", "simultaneous" or None, not {interval!r}'
        )
    if kind == "auto":
        return Intervals(record, alpha) if has_intervals(record) else None
    return Intervals(record, alpha, kind)
