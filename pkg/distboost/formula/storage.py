"""A specification as JSON values, and back.

A term is saved as text, with the levels and ranges that training found. Loading builds it again
by the code that built it first, so a file can describe only what a formula could.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from distboost._saved import NONE, require, saved_float, saved_list, saved_value
from distboost.data.calls import Locus
from distboost.data.limits import MAX_INTERACTION_ORDER, MAX_LEVELS, MAX_TERMS, check_limit
from distboost.data.summaries import ColumnSummary
from distboost.formula.build import build_term
from distboost.formula.parser import parse_expression
from distboost.formula.syntax import Node, columns_of
from distboost.formula.terms import Feature, Term
from distboost.formula.variables import Cells, Factor, Number, cells_key, check_grid, variable_key

if TYPE_CHECKING:
    from distboost.formula.spec import ModelSpec

_STATISTICS = ("mean", "median", "min", "max")


def spec_to_dict(spec: ModelSpec) -> dict[str, Any]:
    return {
        "formula": spec.formula if isinstance(spec.formula, str) else dict(spec.formula),
        "responses": [
            {"name": name, "expression": node.key}
            for name, node in zip(spec.response_names, spec.response_nodes, strict=True)
        ],
        "weights": spec.weights_name,
        "trials": None if spec.trials_node is None else spec.trials_node.key,
        "parameters": [
            {
                "name": name,
                "intercept": spec.intercept[name],
                "terms": list(spec.terms_of[name]),
                "offsets": [node.key for node in spec.offset_nodes[name]],
            }
            for name in spec.parameters
        ],
        "array_width": spec.array_width,
        "trees": any(isinstance(term, Feature) for term in spec.terms),
        "terms": [
            {"label": term.label, "parts": [node.key for node in term.nodes]} for term in spec.terms
        ],
        "variables": {v.key: v.to_dict() for term in spec.terms for v in term.variables},
        "columns": {name: _summary_to_dict(each) for name, each in spec.column_summaries.items()},
        "variants": {name: list(locus) for name, locus in spec.loci.items()},
    }


def spec_fields(saved: Any) -> dict[str, Any]:
    """The fields of a `ModelSpec`, each checked."""
    terms = _terms(saved)
    parameters = {
        saved_value(each, "name", str): each for each in saved_value(saved, "parameters", list)
    }
    responses, trials = (
        saved_value(saved, "responses", list),
        saved_value(saved, "trials", str, NONE),
    )
    require(0 < len(parameters) == len(saved["parameters"]), "parameters")
    require(len(responses) in (1, 2), "responses")
    formula = saved_value(saved, "formula", str, dict)
    require(isinstance(formula, str) or all(type(f) is str for f in formula.values()), "formula")
    summaries = {name: _summary(each) for name, each in saved_value(saved, "columns", dict).items()}
    require(all(name in summaries for term in terms for name in term.columns), "columns")
    return {
        "formula": formula if isinstance(formula, str) else dict(formula),
        "parameters": tuple(parameters),
        "response_names": tuple(saved_value(each, "name", str) for each in responses),
        "response_nodes": tuple(
            parse_expression(saved_value(r, "expression", str)) for r in responses
        ),
        "weights_name": saved_value(saved, "weights", str, NONE),
        "trials_node": None if trials is None else parse_expression(trials),
        "terms": terms,
        "terms_of": {name: _positions(each, terms) for name, each in parameters.items()},
        "intercept": {
            name: saved_value(each, "intercept", bool) for name, each in parameters.items()
        },
        "offset_nodes": {name: _nodes(each, "offsets") for name, each in parameters.items()},
        "column_summaries": summaries,
        "array_width": saved_value(saved, "array_width", int, NONE),
        "loci": {name: _locus(each) for name, each in saved_value(saved, "variants", dict).items()},
    }


class _SavedVariables:
    def __init__(self, saved: dict[str, Any]) -> None:
        self._saved = saved
        self._read: dict[str, Any] = {}

    def variable(self, node: Node, as_factor: bool = False) -> Number | Factor:
        key = variable_key(node, as_factor)
        if key not in self._read:
            saved = saved_value(self._saved, key, dict)
            kind = saved_value(saved, "kind", str)
            require(kind == "factor" or (kind == "number" and not as_factor), key)
            self._read[key] = (
                _factor(key, node, saved) if kind == "factor" else _number(node, saved)
            )
        return self._read[key]

    def cells(self, factors: tuple[Factor, ...]) -> Cells:
        key = cells_key(factors)
        if key not in self._read:
            seen = saved_list(saved_value(self._saved, key, dict), "seen", int)
            require(0 < len(seen) <= MAX_LEVELS, key)
            require(
                all(a < b for a, b in itertools.pairwise([-1, *seen, check_grid(factors)])), key
            )
            self._read[key] = Cells(factors, np.array(seen, np.int64))
        return self._read[key]


def _terms(saved: Any) -> tuple[Term, ...]:
    source, trees = (
        _SavedVariables(saved_value(saved, "variables", dict)),
        saved_value(saved, "trees", bool),
    )
    check_limit(len(saved_value(saved, "terms", list)), MAX_TERMS, "The saved model", "terms")
    terms = []
    for each in saved["terms"]:
        nodes = _nodes(each, "parts")
        require(0 < len(nodes) <= MAX_INTERACTION_ORDER and bool(columns_of(*nodes)), "parts")
        terms.append(build_term(saved_value(each, "label", str), nodes, source, trees))
    require(len({term.label for term in terms}) == len(terms), "label")
    return tuple(terms)


def _number(node: Node, saved: Any) -> Number:
    low, high = saved_float(saved, "low"), saved_float(saved, "high")
    require(low <= high, node.key)
    return Number(
        node, low, high, None if saved.get("fill") is None else saved_float(saved, "fill")
    )


def _factor(key: str, node: Node, saved: Any) -> Factor:
    levels, shares = _levels(saved), saved_value(saved, "shares", list, NONE)
    if shares is None:
        return Factor(key, node, levels)
    require(len(saved_list(saved, "shares", float)) == len(levels), key)
    require(all(0 <= share <= 1 for share in shares), key)
    return Factor(key, node, levels, tuple(shares))


def _levels(saved: Any) -> tuple[str, ...]:
    levels = saved_list(saved, "levels", str)
    require(0 < len(set(levels)) == len(levels) <= MAX_LEVELS, "levels")
    return tuple(levels)


def _summary_to_dict(summary: ColumnSummary) -> dict[str, Any]:
    if summary.kind == "factor":
        return {"kind": "factor", "levels": list(summary.levels), "commonest": summary.commonest}
    return {"kind": "number", **{name: getattr(summary, name) for name in _STATISTICS}}


def _summary(saved: Any) -> ColumnSummary:
    if saved_value(saved, "kind", str) == "number":
        median, low, high = (saved_float(saved, name) for name in _STATISTICS[1:])
        require(low <= median <= high, "columns")
        mean = None if saved.get("mean") is None else saved_float(saved, "mean")
        return ColumnSummary("number", mean, median, low, high)
    levels, commonest = _levels(saved), saved_value(saved, "commonest", str)
    require(saved["kind"] == "factor" and commonest in levels, "columns")
    return ColumnSummary("factor", levels=levels, commonest=commonest)


def _positions(parameter: Any, terms: tuple[Term, ...]) -> tuple[int, ...]:
    positions = saved_list(parameter, "terms", int)
    require(len(set(positions)) == len(positions), "terms")
    require(all(0 <= position < len(terms) for position in positions), "terms")
    return tuple(positions)


def _nodes(saved: Any, name: str) -> tuple[Node, ...]:
    return tuple(map(parse_expression, saved_list(saved, name, str)))


def _locus(saved: Any) -> Locus:
    require(isinstance(saved, list) and list(map(type, saved)) == [str, int, str], "variants")
    require(abs(saved[1]) < 2**53, "variants")
    return Locus(*saved)
