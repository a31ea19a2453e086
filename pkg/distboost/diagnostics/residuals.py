"""Quantile residuals, which are standard Normal if the model is right."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.records import FitRecord


def quantile_residuals(
    record: FitRecord, frame: Frame, seed: Any = 0, rosenblatt: bool = False
) -> pd.DataFrame:
    """A column per response; NaN in rows that lack a response or a prediction."""
    names = list(record.spec.response_names)
    if rosenblatt and len(names) == 1:
        raise ValueError("The Rosenblatt transform needs a model of two responses.")
    response = record.spec.response(frame)
    counted = ~np.isnan(response).any(axis=1) & (record.spec.weights(frame) > 0)
    if counted.any():
        record.family.check_support(response[counted], names)
    distribution = record.distribution(frame)
    if len(names) == 1:
        tails = [randomised_tails(distribution, response[:, 0], seed)]
    else:
        pairs = zip(distribution.margins, response.T, strict=True)
        tails = [(margin.logcdf(y), margin.logsf(y)) for margin, y in pairs]
    if rosenblatt:
        tails[1], names[1] = distribution.conditional_logtails(response), f"{names[1]} | {names[0]}"
    return pd.DataFrame(np.column_stack([normal_scores(*t) for t in tails]), frame.index, names)


def normal_scores(log_lower: Floats, log_upper: Floats) -> Floats:
    """Normal quantiles from whichever tail is smaller, as the other may round to one."""
    smaller = np.maximum(np.minimum(log_lower, log_upper), -1e300)
    return np.where(log_lower < log_upper, 1.0, -1.0) * special.ndtri_exp(smaller)


def randomised_tails(distribution: Any, y: Floats, seed: Any) -> tuple[Floats, Floats]:
    """The log tails, after a uniform share of any mass at y has moved to the upper one."""
    lower, upper = distribution.logcdf(y), distribution.logsf(y)
    if distribution.family.continuous:
        return lower, upper
    # A child stream, lest the draws repeat those of data simulated with the same seed.
    share = np.maximum(np.random.default_rng(seed).spawn(1)[0].random(len(y)), 2.0**-54)
    has_mass = distribution.family.discrete | (distribution.mass(y) > 0)
    moved = np.where(has_mass, distribution.logpdf(y), -np.inf) + np.log(share)
    with np.errstate(invalid="ignore"):
        rest = np.log1p(-np.fmin(np.exp(moved - lower), share))
        return lower + np.where(has_mass, rest, 0.0), np.logaddexp(upper, moved)
