"""The proper scores of a predicted distribution, for responses as they were recorded."""

from __future__ import annotations

from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost.data import Rows
from distboost.families import Family
from distboost.families.areas import censored_crps
from distboost.families.class_distributions import log_probabilities
from distboost.families.classes import ClassFamily
from distboost.families.observed import log_likelihood, split_response
from distboost.families.shared_crps import shared_crps
from distboost.formula import ModelSpec

#: The ranked probability score and Brier's, each summed over the classes.
CLASS_SCORES = ("rps", "brier")


def score_names(spec: ModelSpec, family: Family) -> tuple[str, ...]:
    """A distance needs each row's value, or else the limits that every row was censored at."""
    first, *others = spec.outcomes
    if isinstance(family, ClassFamily):
        own = ("rps", "brier") if family.has_cdf else ("brier",)
        return ("nll", *own) if family.is_exact else ("nll",)
    if any(scheme.censored or scheme.truncated for scheme in spec.schemes):
        has_limits = (
            first.censoring and first.censoring.nodes and not (others or first.scheme.truncated)
        )
        return ("nll", "crps") if has_limits else ("nll",)
    return "nll", "energy" if others else "crps"


def row_score(name: str, fitted: Any, spec: ModelSpec, rows: Rows) -> Floats:
    observed = split_response(rows.response, spec.schemes)
    if name == "nll":
        return -log_likelihood(fitted, observed)
    if name == "energy":
        return fitted.energy(np.column_stack([own.y for own in observed]))
    if name in CLASS_SCORES:
        misses = np.exp(log_probabilities(fitted)) - (
            observed[0].y[:, None] == fitted.family.values
        )
        return np.square(misses.cumsum(axis=1) if name == "rps" else misses).sum(axis=1)
    if (limits := spec.outcomes[0].censoring) is None:
        return shared_crps(fitted, observed[0].y)
    seen, (left, right) = observed[0], limits.read(rows.frame)
    # Text such as "<2" may censor a row within the limits, and then its distance is unknown.
    is_known = seen.exact | (seen.upper <= left) | (np.nextafter(seen.lower, np.inf) >= right)
    return np.where(is_known, censored_crps(fitted, seen.y, left, right), np.nan)
