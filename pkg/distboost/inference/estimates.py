"""A joint fit's effects as a paper reports them: each factor against a reference level."""

from __future__ import annotations

import itertools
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
_KEYS = "k", "j", "level", "status"
_FIGURES = "estimate", "se", "lower", "upper", "pvalue", "edf", "term_pvalue"
#: A row of the table, without its blanks. ``row`` is its place in `params`, if it has one.
Line = dict[str, Any]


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
    lines: list[Line] = []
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
    listed = [line for line in lines if "row" in line]
    recoding = recoding.tocsr()[np.array([line["row"] for line in listed], np.intp)]
    weights, values = recoding @ weights, recoding @ params.to_numpy()
    for scale in hazards:
        is_effect = np.array([line["k"] == scale.k and line["j"] != CONSTANT for line in listed])
        weights, values = scale.as_hazards(record, weights, values, is_effect)
    _fill_coefficients(listed, posterior, weights, values, alpha)
    _fill_terms(lines, record, alpha)
    for scale, line in itertools.product(hazards, lines):
        if line["k"] == scale.k and "row" not in line and "estimate" in line:
            line["estimate"] *= scale.shape(record)[0]
            # The error of a random effect's sd knows nothing of the shape's.
            line |= {"lower": np.nan, "upper": np.nan} if scale.shapes else {}
    table = pd.DataFrame([{"level": ""} | line for line in lines], columns=[*_KEYS, *_FIGURES])
    return table.astype({"level": object} | dict.fromkeys(_FIGURES, float))


def lone_factor(term: Term) -> Factor | None:
    """The factor, if the term is nothing but that."""
    first, *others = term.variables
    return first if term.kind == "factor" and isinstance(first, Factor) and not others else None


def _levels(term: Term, rows: dict[str, int]) -> Iterator[Line]:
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
    lines: list[Line], posterior: Posterior, weights: Any, values: Any, alpha: float
) -> None:
    is_tested = np.array([line["status"] == "kept" for line in lines], np.bool_)
    found = combinations(posterior, weights, values, is_tested, alpha)
    for i, line in enumerate(lines):
        line |= {name: found[name][i] for name in ("se", "lower", "upper", "pvalue")}
        is_aliased = found["coef"][i] == 0 and np.isnan(line["se"])
        line |= {"status": "aliased"} if is_aliased else {"estimate": found["coef"][i]}


def _fill_terms(lines: list[Line], record: JointRecord, alpha: float) -> None:
    """What is known of terms as wholes."""
    tests, spreads = (
        {(own.parameter, own.term): own for own in table.itertuples()}
        for table in (term_table(record), variance_table(record, alpha))
    )
    for line in lines:
        key = record.family.parameters[line["k"]], record.label(line["j"])
        if test := tests.get(key):
            line |= {"edf": test.edf, "term_pvalue": test.pvalue}
            line |= {} if "row" in line or line.get("level") else {"pvalue": test.pvalue}
        if spread := spreads.get(key):
            line |= {"estimate": spread.sd, "lower": spread.lower, "upper": spread.upper}
