"""Where a coefficient is the log of a time ratio, and where it also gives a hazard ratio."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Bools, Floats
from distboost._util.messages import quoted
from distboost.records import FitRecord

#: The families whose hazards stay proportional when time is stretched.
_WEIBULLS = ("WEI", "WEI3", "EXP")
_STEP = 1e-5


@dataclass(frozen=True)
class TimeScale:
    """A response in ``Surv()`` whose first predictor stretches time: accelerated failure."""

    response: str
    #: The places of that predictor, and of its margin's others.
    k: int
    shapes: range
    #: What the terms and offsets of those others read.
    shape_columns: frozenset[str]
    is_weibull: bool

    @property
    def has_hazard_ratios(self) -> bool:
        return self.is_weibull and not self.shape_columns

    def shape(self, record: Any) -> tuple[float, float]:
        """A Weibull's, and its slope in its predictor."""
        if not self.shapes:
            return 1.0, 0.0
        eta = record.constants + _STEP * np.array([[-1], [0], [1]])
        low, value, high = record.family.inverse_link(eta)[record.family.parameters[self.k + 1]]
        return value, (high - low) / (2 * _STEP)

    def as_hazards(
        self, record: Any, weights: Any, estimates: Floats, rows: Bools
    ) -> tuple[Any, Floats]:
        """These rows' log time ratios as log hazard ratios, with their gradients."""
        shape, slope = self.shape(record)
        factors = np.where(rows, -shape, 1.0)
        weights = sparse.diags_array(factors) @ weights
        if self.shapes:
            own = np.flatnonzero(rows & (estimates != 0))
            places = own, np.full(len(own), self.k + 1)
            weights = weights + sparse.csr_array((-slope * estimates[own], places), weights.shape)
        return weights.tocsr(), estimates * factors + 0.0


def time_scales(record: FitRecord) -> list[TimeScale]:
    spec, found = record.spec, []
    parts = zip(spec.response_names, spec.outcomes, record.family.margin_slices(), strict=True)
    for name, outcome, (margin, own) in parts:
        if outcome.is_time and _stretches(margin, record.bounded(record.start)[own]):
            shapes = range(own.start + 1, own.stop)
            terms = (spec.terms[j] for k, j in record.contributions() if k in shapes and j >= 0)
            columns = {column for term in terms for column in term.columns}
            if any(spec.offset_nodes[spec.parameters[k]] for k in shapes):
                columns |= spec.offset_columns
            is_weibull = margin.name in _WEIBULLS
            found.append(TimeScale(name, own.start, shapes, frozenset(columns), is_weibull))
    return found


def proportional_hazards(record: FitRecord) -> list[TimeScale]:
    """Those with hazard ratios, of which there must be one."""
    scales = time_scales(record)
    if found := [own for own in scales if own.has_hazard_ratios]:
        return found
    cause = f"this is a fit of {record.family.name}"
    for own in (own for own in scales if own.is_weibull):
        cause = f"the shape of {quoted(own.response)} has terms or an offset"
        cause += " (a dict of formulas can leave them out)"
    raise ValueError(
        "Hazards are proportional only for a time in Surv() under EXP, or under WEI or WEI3 with a "
        f'constant shape, and a log link; but {cause}. Use contrast(x, ("hazard", t), '
        'comparison="ratio") for the ratio at a time.'
    )


def _stretches(margin: Any, constants: Floats) -> bool:
    """Whether a step in the first predictor multiplies all quantiles by its exponential."""
    if margin.calls_back or not margin.continuous or margin.support.lower != 0:
        return False
    if next(iter(margin.links.values())) != ("identity" if margin.has_normal_location else "log"):
        return False
    eta = constants - np.eye(1, len(constants)) * [[0], [1]]
    quantiles = margin(**margin.inverse_link(eta)).ppf([[0.2], [0.8]])
    return np.allclose(quantiles[:, 0], np.e * quantiles[:, 1], rtol=1e-6, atol=0)
