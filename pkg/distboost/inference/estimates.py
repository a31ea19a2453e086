"""A joint fit's effects as a paper reports them: each factor against a reference level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from distboost.inference.coefficients import combinations, statuses, variance_table
from distboost.inference.covariance import Posterior
from distboost.inference.time_ratios import TimeScale
from distboost.inference.wald import term_table
from distboost.records import CONSTANT, FitRecord, Pair
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import params_matrix
from distboost.terms import Factor, Term

#: The kinds of term whose coefficients mean something one by one.
LISTED = ("linear", "factor")
_COLUMNS = ["k", "j", "level", "status", "estimate", "se", "lower", "upper", "pvalue"]


def estimates(record: FitRecord, alpha: float, hazards: Sequence[TimeScale] = ()) -> pd.DataFrame:
    """On the link scale, a row for each constant, slope, level, smooth and random effect in use.

    ``k`` and ``j`` number the parameter and the term. ``status`` is that of `statuses`, or
    "reference", or "aliased" for what other terms already span. A random effect's estimate is its
    standard deviation, and a smooth has none. The effects of the ``hazards`` are on the log hazard.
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
    table = pd.DataFrame(lines).reindex(columns=[*_COLUMNS, "row"])
    table["level"] = table["level"].astype(object).where(table["level"].notna(), "")
    listed = table[table["row"].notna()]
    recoding = recoding.tocsr()[listed["row"].to_numpy(np.intp)]
    weights, values = recoding @ weights, recoding @ params.to_numpy()
    for scale in hazards:
        is_effect = (listed["k"] == scale.k) & (listed["j"] != CONSTANT)
        weights, values = scale.as_hazards(record, weights, values, is_effect.to_numpy())
    _fill_coefficients(table, posterior, weights, values, alpha)
    _fill_terms(table, record, alpha)
    for scale in hazards:
        # The error of a random effect's sd knows nothing of the shape's.
        is_spread = (table["k"] == scale.k) & table["row"].isna()
        table.loc[is_spread, "estimate"] *= scale.shape(record)[0]
        table.loc[is_spread & bool(scale.shapes), ["lower", "upper"]] = np.nan
    return table[[*_COLUMNS, "edf", "term_pvalue"]]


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
    table: pd.DataFrame, posterior: Posterior, weights: Any, values: Any, alpha: float
) -> None:
    listed = table["row"].notna().to_numpy()
    is_tested = (table["status"][listed] == "kept").to_numpy()
    found = combinations(posterior, weights, values, is_tested, alpha)
    for name in ("se", "lower", "upper", "pvalue"):
        table.loc[listed, name] = found[name]
    table.loc[listed, "estimate"] = found["coef"]
    is_aliased = listed & (table["estimate"] == 0) & table["se"].isna()
    table.loc[is_aliased, ["status", "estimate"]] = "aliased", np.nan


def _fill_terms(table: pd.DataFrame, record: JointRecord, alpha: float) -> None:
    """What is known of terms as wholes."""
    names = zip(table["k"], table["j"], strict=True)
    keys = pd.MultiIndex.from_tuples(
        (record.family.parameters[k], record.label(j)) for k, j in names
    )
    tests, spreads = (
        own.set_index(["parameter", "term"]).reindex(keys).set_axis(table.index)
        for own in (term_table(record), variance_table(record, alpha))
    )
    table[["edf", "term_pvalue"]] = tests[["edf", "pvalue"]].astype(float)
    is_random = spreads["sd"].notna()
    table.loc[is_random, ["estimate", "lower", "upper"]] = spreads.loc[
        is_random, ["sd", "lower", "upper"]
    ].to_numpy(float)
    is_whole = table["row"].isna() & (table["level"] == "")
    table["pvalue"] = table["pvalue"].mask(is_whole, table["term_pvalue"])
