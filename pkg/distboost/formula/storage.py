"""A specification as JSON values, and back.

A term is saved as text, with the levels and ranges that training found. Loading builds it again
by the code that built it first, so a file can describe only what a formula could.
"""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from distboost.data.calls import Locus
from distboost.data.limits import MAX_INTERACTION_ORDER, MAX_LEVELS, MAX_TERMS, check_limit
from distboost.data.messages import quoted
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
    parameters = {_get(each, "name", str): each for each in _get(saved, "parameters", list)}
    responses, trials = _get(saved, "responses", list), _get(saved, "trials", str | None)
    _require(0 < len(parameters) == len(saved["parameters"]), "parameters")
    _require(len(responses) in (1, 2), "responses")
    formula = _get(saved, "formula", str | dict)
    _require(isinstance(formula, str) or _are(str, [*formula, *formula.values()]), "formula")
    summaries = {name: _summary(each) for name, each in _get(saved, "columns", dict).items()}
    _require(all(name in summaries for term in terms for name in term.columns), "columns")
    return {
        "formula": formula if isinstance(formula, str) else dict(formula),
        "parameters": tuple(parameters),
        "response_names": tuple(_get(each, "name", str) for each in responses),
        "response_nodes": tuple(parse_expression(_get(r, "expression", str)) for r in responses),
        "weights_name": _get(saved, "weights", str | None),
        "trials_node": None if trials is None else parse_expression(trials),
        "terms": terms,
        "terms_of": {name: _positions(each, terms) for name, each in parameters.items()},
        "intercept": {name: _get(each, "intercept", bool) for name, each in parameters.items()},
        "offset_nodes": {name: _nodes(each, "offsets") for name, each in parameters.items()},
        "column_summaries": summaries,
        "array_width": _get(saved, "array_width", int | None),
        "loci": {name: _locus(each) for name, each in _get(saved, "variants", dict).items()},
    }


class _SavedVariables:
    def __init__(self, saved: dict[str, Any]) -> None:
        self._saved = saved
        self._read: dict[str, Any] = {}

    def variable(self, node: Node, as_factor: bool = False) -> Number | Factor:
        key = variable_key(node, as_factor)
        if key not in self._read:
            saved = _get(self._saved, key, dict)
            kind = _get(saved, "kind", str)
            _require(kind == "factor" or (kind == "number" and not as_factor), key)
            self._read[key] = (
                _factor(key, node, saved) if kind == "factor" else _number(node, saved)
            )
        return self._read[key]

    def cells(self, factors: tuple[Factor, ...]) -> Cells:
        key = cells_key(factors)
        if key not in self._read:
            seen = _get(_get(self._saved, key, dict), "seen", list)
            _require(0 < len(seen) <= MAX_LEVELS and _are(int, seen), key)
            _require(
                all(a < b for a, b in itertools.pairwise([-1, *seen, check_grid(factors)])), key
            )
            self._read[key] = Cells(factors, np.array(seen, np.int64))
        return self._read[key]


def _terms(saved: Any) -> tuple[Term, ...]:
    source, trees = _SavedVariables(_get(saved, "variables", dict)), _get(saved, "trees", bool)
    check_limit(len(_get(saved, "terms", list)), MAX_TERMS, "The saved model", "terms")
    terms = []
    for each in saved["terms"]:
        nodes = _nodes(each, "parts")
        _require(0 < len(nodes) <= MAX_INTERACTION_ORDER and bool(columns_of(*nodes)), "parts")
        terms.append(build_term(_get(each, "label", str), nodes, source, trees))
    _require(len({term.label for term in terms}) == len(terms), "label")
    return tuple(terms)


def _number(node: Node, saved: Any) -> Number:
    low, high = _finite(saved, "low"), _finite(saved, "high")
    _require(low <= high, node.key)
    return Number(node, low, high, None if saved.get("fill") is None else _finite(saved, "fill"))


def _factor(key: str, node: Node, saved: Any) -> Factor:
    levels, shares = _levels(saved), _get(saved, "shares", list | None)
    if shares is None:
        return Factor(key, node, levels)
    _require(len(shares) == len(levels) and _are(float, shares), key)
    _require(all(0 <= share <= 1 for share in shares), key)
    return Factor(key, node, levels, tuple(shares))


def _levels(saved: Any) -> tuple[str, ...]:
    levels = _get(saved, "levels", list)
    _require(_are(str, levels) and 0 < len(set(levels)) == len(levels) <= MAX_LEVELS, "levels")
    return tuple(levels)


def _summary_to_dict(summary: ColumnSummary) -> dict[str, Any]:
    if summary.kind == "factor":
        return {"kind": "factor", "levels": list(summary.levels), "commonest": summary.commonest}
    return {"kind": "number", **{name: getattr(summary, name) for name in _STATISTICS}}


def _summary(saved: Any) -> ColumnSummary:
    if _get(saved, "kind", str) == "number":
        mean, median, low, high = (_finite(saved, name) for name in _STATISTICS)
        return ColumnSummary("number", mean, median, low, high)
    levels, commonest = _levels(saved), _get(saved, "commonest", str)
    _require(saved["kind"] == "factor" and commonest in levels, "columns")
    return ColumnSummary("factor", levels=levels, commonest=commonest)


def _positions(parameter: Any, terms: tuple[Term, ...]) -> tuple[int, ...]:
    positions = _get(parameter, "terms", list)
    _require(_are(int, positions) and len(set(positions)) == len(positions), "terms")
    _require(all(0 <= position < len(terms) for position in positions), "terms")
    return tuple(positions)


def _nodes(saved: Any, name: str) -> tuple[Node, ...]:
    _require(_are(str, _get(saved, name, list)), name)
    return tuple(map(parse_expression, saved[name]))


def _locus(saved: Any) -> Locus:
    _require(isinstance(saved, list) and list(map(type, saved)) == [str, int, str], "variants")
    _require(abs(saved[1]) < 2**53, "variants")
    return Locus(*saved)


def _finite(saved: Any, name: str) -> float:
    value = _get(saved, name, float)
    _require(math.isfinite(value), name)
    return value


def _are(kind: type, values: list[Any]) -> bool:
    return all(type(value) is kind for value in values)


def _get(saved: Any, name: str, kind: Any) -> Any:
    _require(isinstance(saved, dict) and name in saved and isinstance(saved[name], kind), name)
    return saved[name]


def _require(condition: bool, name: str) -> None:
    if not condition:
        raise ValueError(f"The saved formula is damaged: {quoted(name)} is missing or invalid.")
