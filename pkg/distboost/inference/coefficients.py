"""Standard errors, intervals and tests of the entries of `params`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from distboost._arrays import Bools, Floats
from distboost._util.arguments import checked_share
from distboost.inference.covariance import Posterior
from distboost.records import CONSTANT, FitRecord, Pair
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import params_matrix
from distboost.terms import AdditiveTerm
from distboost.terms.penalised import PenalisedTerm


def coefficient_table(record: FitRecord, alpha: float = 0.05) -> pd.DataFrame:
    """A row for each entry of `params`. Its ``status`` is that of `statuses`."""
    posterior = Posterior(record, "A standard error")
    record, params = posterior.record, record.params()
    weights, owners = params_matrix(record)
    status_of = statuses(record)
    status = np.array([status_of.get(pair, "excluded") for pair in owners])
    columns = {
        "parameter": [record.family.parameters[k] for k, _ in owners],
        "term": [record.label(j) for _, j in owners],
        "status": status,
        **combinations(posterior, weights, params.to_numpy(), status == "kept", alpha),
    }
    return pd.DataFrame(columns, params.index)


def combinations(
    posterior: Posterior, weights: Any, estimates: Floats, is_tested: Bools, alpha: float
) -> dict[str, Floats]:
    """The columns of `coefficient_table` from ``coef`` on, for any linear combinations."""
    se = np.sqrt(posterior.variances(weights))
    se[se == 0] = np.nan
    df, t = posterior.degrees_of_freedom(weights), np.where(is_tested, estimates / se, np.nan)
    margin = posterior.critical_values(weights, alpha) * se
    return {
        "coef": estimates, "se": se, "df": df, "t": t, "pvalue": 2 * stats.t.sf(np.abs(t), df),
        "lower": estimates - margin, "upper": estimates + margin,
    }  # fmt: skip


def variance_table(record: FitRecord, alpha: float = 0.05) -> pd.DataFrame:
    """`JointRecord.variance_components` with Wald limits for each sd, taken on the log scale."""
    posterior = Posterior(record, "A variance component")
    record, errors = posterior.record, posterior.log_sd_errors()
    table = record.variance_components()
    random = [pair for pair in record.updates() if record.term(*pair).kind == "random"]
    z = stats.norm.isf(checked_share("alpha", alpha) / 2)
    factors = np.exp([z * errors.get(pair, np.nan) for pair in random])
    return table.assign(
        lower=table.sd / factors, upper=table.sd * factors, **record.random_correlations()
    )


def statuses(record: JointRecord) -> dict[Pair, str]:
    """What may be said of each constant and each term in use.

    "kept": an unpenalised term that the data did not choose. "penalised": likewise not chosen, but
    a smooth or a random effect, whose coefficients are not tested one by one. "selected": chosen by
    the data, or a constant whose meaning depends on terms that were.
    """
    kept, status = [set(own) for own in record.prespecified], {}
    for k, own in enumerate(record.spec.candidates):
        status[k, CONSTANT] = "kept" if kept[k].issuperset(own) else "selected"
    for k, j in record.updates():
        is_free = _is_unpenalised(record.term(k, j))
        status[k, j] = "selected" if j not in kept[k] else "kept" if is_free else "penalised"
    return status


def _is_unpenalised(term: AdditiveTerm) -> bool:
    """If it is kept. Nor may it be constrained."""
    if hasattr(term, "smoothness") and term.smoothness.is_typed:
        return False
    if isinstance(term, PenalisedTerm):
        return term.effect.is_linear and term.effect.constraint() is None
    return term.kind not in ("random", "ridge")
