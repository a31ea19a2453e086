"""A joint fit's effects as a paper reports them: each factor against a reference level."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from distboost.inference.coefficients import statuses
from distboost.inference.covariance import Posterior
from distboost.records import CONSTANT, FitRecord, Pair
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import params_matrix
from distboost.terms import Factor, Term

#: The kinds of term whose coefficients mean something one by one.
LISTED = ("linear", "factor")
COLUMNS = ["k", "j", "level", "status", "estimate", "se", "lower", "upper", "pvalue", "edf"]


def estimates(record: FitRecord, alpha: float) -> pd.DataFrame:
    """On the link scale, a row for each constant, slope, level, smooth and random effect in use.

    ``k`` and ``j`` number the parameter and the term. ``status`` is that of `statuses`, or
    "reference", or "aliased" for what other terms already span. A random effect's estimate is its
    standard deviation, and a smooth has none.
    """
    posterior = Posterior(record, "A table of estimates")
    record = posterior.record
    params, (weights, owners) = record.params(), params_matrix(record)
    rows_of: dict[Pair, list[int]] = {}
    for row, pair in enumerate(owners):
        rows_of.setdefault(pair, []).append(row)
    status_of, recoding = statuses(record), sparse.eye_array(len(params), format="lil")
    lines: list[dict[str, Any]] = []
    for k, candidates in enumerate(record.spec.candidates):
        (constant,) = rows_of[k, CONSTANT]
        has_constant = record.spec.intercept[record.family.parameters[k]]
        if has_constant:
            lines.append({"k": k, "j": CONSTANT, "status": status_of[k, CONSTANT], "row": constant})
        for j in candidates:
            term, rows = record.term(k, j), rows_of.get((k, j), [])
            if (k, j) not in status_of:
                is_aliased = j in record.kept[k] and j in record.candidates[k]
                lines += [{"k": k, "j": j, "status": "aliased"}] * is_aliased
                continue
            head = {"k": k, "j": j, "status": status_of[k, j]}
            if term.kind not in LISTED:
                lines.append(head)
                continue
            prefix = f"{record.family.parameters[k]}-{term.label}"
            levels = {params.index[row][len(prefix) + 1 : -1]: row for row in rows}
            factor = lone_factor(term)
            if has_constant and factor and factor.levels[0] in levels:
                first = levels.pop(factor.levels[factor.reference])
                recoding[constant, first] = 1.0
                recoding[list(levels.values()), first] = -1.0
            lines += [head | own for own in _levels(term, levels)]
    table = pd.DataFrame(lines).reindex(columns=[*COLUMNS, "row"])
    table["level"] = table["level"].astype(object).where(table["level"].notna(), "")
    _fill_coefficients(table, posterior, recoding.tocsr(), weights, params.to_numpy(), alpha)
    _fill_terms(table, record, alpha)
    return table[COLUMNS]


def lone_factor(term: Term) -> Factor | None:
    """The factor, if the term is nothing but that."""
    first, *others = term.variables
    return first if term.kind == "factor" and isinstance(first, Factor) and not others else None


def _levels(term: Term, rows: dict[str, int]) -> Iterator[dict[str, Any]]:
    if (factor := lone_factor(term)) is None:
        yield from ({"level": level, "row": row} for level, row in rows.items())
        return
    reference = next((level for level in factor.levels if level not in rows), None)
    for level in sorted(factor.levels, key=lambda level: level != reference):
        if level in rows:
            yield {"level": level, "row": rows[level]}
        elif level == reference:
            yield {"level": level, "status": "reference", "estimate": 0.0}
        else:
            yield {"level": level, "status": "aliased"}


def _fill_coefficients(
    table: pd.DataFrame,
    posterior: Posterior,
    recoding: Any,
    weights: Any,
    params: Any,
    alpha: float,
) -> None:
    listed = table["row"].notna().to_numpy()
    recoding = recoding[table["row"][listed].to_numpy(np.intp)]
    weights, values = recoding @ weights, recoding @ params
    se = np.sqrt(posterior.variances(weights))
    is_aliased = (se == 0) & (values == 0)
    values[is_aliased] = se[is_aliased] = np.nan
    status = np.where(is_aliased, "aliased", table["status"][listed])
    margin = posterior.critical_values(weights, alpha) * se
    t = np.where(status == "kept", np.abs(values) / se, np.nan)
    pvalues = 2 * stats.t.sf(t, posterior.degrees_of_freedom(weights))
    table.loc[listed, "status"] = status
    table.loc[listed, COLUMNS[4:9]] = np.c_[values, se, values - margin, values + margin, pvalues]


def _fill_terms(table: pd.DataFrame, record: JointRecord, alpha: float) -> None:
    """What is known of smooths and random effects as wholes."""
    edf = dict(zip(record.updates(), record.solution.edf, strict=True))
    spreads = record.variance_components().set_index(["parameter", "term"])
    for row, k, j in table.loc[
        table["row"].isna() & (table["level"] == ""), ["k", "j"]
    ].itertuples():
        table.loc[row, "edf"] = edf.get((k, j), np.nan)
        key = record.family.parameters[k], record.label(j)
        if key in spreads.index:
            table.loc[row, "estimate"] = spreads.loc[key, "sd"]
