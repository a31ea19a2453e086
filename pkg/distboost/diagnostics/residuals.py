"""Quantile residuals: each row's place in its distribution, drawn within what is known of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.families.class_distributions import NominalDistribution
from distboost.families.observed import Observed
from distboost.records import FitRecord

#: The logs of a row's lower and upper tail.
Tails = tuple[Floats, Floats]


def quantile_residuals(
    record: FitRecord, frame: Frame, seed: Any = 0, rosenblatt: bool = False
) -> pd.DataFrame:
    """A column per response; NaN in rows that lack a response or a prediction."""
    names, is_dependent = list(record.spec.response_names), record.family.censoring == "dependent"
    if rosenblatt and (len(names) == 1 or is_dependent):
        raise ValueError("The Rosenblatt transform needs a model of two responses in each row.")
    observed, fitted = record.observed(frame), record.distribution(frame)
    if is_dependent:
        scores = normal_scores(*_tails_of_first(fitted, observed[0]))
        return pd.DataFrame({names[0]: scores}, frame.index)
    # A child stream, lest the draws repeat those of data simulated with the same seed.
    shares = np.random.default_rng(seed).spawn(1)[0].random((len(names), len(frame)))
    columns = {}
    for side, (seen, share) in enumerate(zip(observed, shares.clip(2.0**-54), strict=True)):
        margin, given = margin_of(fitted, side), side * rosenblatt
        others = (own for k, own in enumerate(observed) if k != side)
        joint = None
        if given or any(own.is_truncated for own in others):
            joint = partial(_log_joint, fitted, observed, side, given)
        name = f"{names[side]} | {', '.join(names[:given])}" if given else names[side]
        columns[name] = normal_scores(*split_tails(margin, seen, share, joint))
    return pd.DataFrame(columns, frame.index)


def margin_of(distribution: Any, side: int) -> Any:
    return distribution if distribution.family.n_responses == 1 else distribution.margins[side]


def normal_scores(log_lower: Floats, log_upper: Floats) -> Floats:
    """Normal quantiles from whichever tail is smaller, as the other may round to one."""
    smaller = np.maximum(np.minimum(log_lower, log_upper), -1e300)
    return np.where(log_lower < log_upper, 1.0, -1.0) * special.ndtri_exp(smaller)


@np.errstate(invalid="ignore")
def split_tails(
    margin: Any,
    seen: Observed,
    share: Floats | float,
    joint: Callable[[Floats, Floats], Floats] | None = None,
) -> Tails:
    """Given the truncation, once this share of what was observed has moved to the upper tail.

    ``joint`` takes the place of the margin's ``log_probability``, up to a constant in each row.
    """
    if isinstance(margin, NominalDistribution):
        margin, seen = margin.ranked(), Observed.of(margin.rank_of(seen.y))
    family, exact, upper = margin.family, seen.exact, seen.upper
    has_mass = ~exact | family.discrete | np.isin(upper, family.support.atoms)
    lower = np.where(exact & has_mass, np.nextafter(seen.lower, -np.inf), seen.lower)
    lower = np.floor(lower) if family.discrete else lower
    log_probability = joint or margin.log_probability

    def where(rows: Any, first: Floats, last: Floats) -> Floats:
        if not rows.any():
            return np.full(rows.shape, -np.inf)
        logs = log_probability(np.where(rows, first, np.nan), np.where(rows, last, np.nan))
        return np.where(rows, logs, -np.inf)

    within = where(has_mass, seen.lower, upper)
    if joint is None and not seen.is_truncated:
        below, above, total = margin.logcdf(lower), margin.logsf(upper), np.zeros(1)
    else:
        below = where(seen.left < lower, seen.left, lower)
        above = where(upper < seen.right, upper, seen.right)
        total = np.logaddexp(np.logaddexp(below, above), within)
    total = np.where(np.isnan(seen.y), np.nan, total)
    return (
        np.logaddexp(below, within + np.log1p(-share)) - total,
        np.logaddexp(above, within + np.log(share)) - total,
    )


def _log_joint(
    fitted: Any, observed: Sequence[Observed], side: int, given: int, lower: Floats, upper: Floats
) -> Floats:
    """With the first ``given`` responses as observed, and the others anywhere they can be seen."""
    ends = [(o.lower, o.upper) if k < given else (o.left, o.right) for k, o in enumerate(observed)]
    ends[side] = lower, upper
    return fitted.log_probability(*np.transpose(ends, (1, 2, 0)))


@np.errstate(divide="ignore", invalid="ignore")
def _tails_of_first(fitted: Any, seen: Observed) -> Tails:
    """Of the earlier of an event and its censoring, which is the time that a row shows."""
    never = np.full((len(seen.y), 2), np.inf)
    later, entered = (fitted.log_probability(np.c_[t, t], never) for t in (seen.y, seen.left))
    above = np.minimum(later - entered, -1e-300)
    return np.log(-np.expm1(above)), above
