"""A specification as JSON values, and back.

A term is saved as text, with the levels and ranges that training found. Loading builds it again
by the code that built it first, so a file can describe only what a formula could.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any

from distboost._util.limits import MAX_INTERACTION_ORDER, MAX_TERMS
from distboost._util.saved import Added, Codec, require, structure, unstructure
from distboost.data.calls import Locus
from distboost.data.summaries import ColumnSummary
from distboost.formula.parser import parse_expression
from distboost.formula.spec import ModelSpec, check_design_size
from distboost.formula.weights import WEIGHT_TYPES
from distboost.terms import Factor, Node, Number, columns_of
from distboost.terms.base import variables_of
from distboost.terms.hidden import HiddenFactor
from distboost.terms.registry import BASE_LEARNERS, FEATURES
from distboost.terms.variables import (
    Cells,
    Variable,
    VariantSet,
    cells_key,
    variable_key,
    variants_key,
)

_Expression = Annotated[Node, Codec(parse_expression, lambda node: node.key)]


@dataclass
class _Response:
    name: str
    expression: _Expression


@dataclass
class _Parameter:
    name: str
    intercept: bool
    terms: tuple[int, ...]
    offsets: tuple[_Expression, ...]


@dataclass
class _Term:
    label: str
    parts: tuple[_Expression, ...]

    def validate(self) -> None:
        require(0 < len(self.parts) <= MAX_INTERACTION_ORDER and columns_of(*self.parts), "parts")


@dataclass
class _Spec:
    """The saved form. It is also the `VariableSource` from which the terms are built again."""

    formula: str | dict[str, str]
    responses: tuple[_Response, ...]
    weights: str | None
    trials: _Expression | None
    parameters: tuple[_Parameter, ...]
    array_width: int | None
    trees: bool
    terms: tuple[_Term, ...]
    #: Each is read when a term first asks for it, and so gives it its expression.
    variables: dict[str, Any]
    columns: dict[str, ColumnSummary]
    variants: dict[str, Annotated[Locus, Codec(Locus.from_saved, Locus.saved)]]
    weight_type: Added[str | None] = None

    def validate(self) -> None:
        require(
            0 < len({each.name for each in self.parameters}) == len(self.parameters), "parameters"
        )
        require(self.responses, "responses")
        require(self.weight_type in (None, *WEIGHT_TYPES), "weight_type")
        require(len({term.label for term in self.terms}) == len(self.terms) <= MAX_TERMS, "terms")
        for positions in (each.terms for each in self.parameters):
            require(len(set(positions)) == len(positions), "terms")
            require(all(0 <= position < len(self.terms) for position in positions), "terms")

    def variable(self, node: Node, as_factor: bool = False) -> Number | Factor:
        key = variable_key(node, as_factor)
        saved = self.variables.get(key)
        if isinstance(saved, dict) and saved.get("kind") == "number" and not as_factor:
            return self._read(key, Number, node=node)
        is_hidden = isinstance(saved, dict) and "salt" in saved
        return self._read(key, HiddenFactor if is_hidden else Factor, key=key, node=node)

    def cells(self, factors: tuple[Factor, ...]) -> Cells:
        return self._read(cells_key(factors), Cells, factors=factors)

    def variants_of(self, node: Node) -> VariantSet | None:
        key = variants_key(node)
        return self._read(key, VariantSet, node=node) if key in self.variables else None

    def _read(self, name: str, cls: type, /, **given: Any) -> Any:
        if not isinstance(self.variables.get(name), Variable):
            self.variables[name] = structure(self.variables.get(name), cls, name, **given)
        return self.variables[name]


def spec_to_dict(spec: ModelSpec) -> dict[str, Any]:
    saved = _Spec(
        formula=spec.formula,
        responses=tuple(map(_Response, spec.response_names, spec.response_nodes)),
        weights=spec.weights_name,
        trials=spec.trials_node,
        parameters=tuple(
            _Parameter(name, spec.intercept[name], spec.terms_of[name], spec.offset_nodes[name])
            for name in spec.parameters
        ),
        array_width=spec.array_width,
        trees=any(isinstance(term, FEATURES.term_class) for term in spec.terms),
        terms=tuple(_Term(term.label, term.nodes) for term in spec.terms),
        variables=variables_of(spec.terms),
        columns=spec.column_summaries,
        variants=spec.loci,
        weight_type=spec.weight_type,
    )
    return unstructure(saved)


def spec_from_dict(values: Any) -> ModelSpec:
    """The inverse of `spec_to_dict`. Anything else raises ValueError."""
    saved: _Spec = structure(values, _Spec, "spec")
    vocabulary = FEATURES if saved.trees else BASE_LEARNERS
    terms = tuple(vocabulary.build(term.label, term.parts, saved) for term in saved.terms)
    require(all(name in saved.columns for term in terms for name in term.columns), "columns")
    check_design_size(terms, 0)
    return ModelSpec(
        formula=saved.formula,
        parameters=tuple(each.name for each in saved.parameters),
        response_names=tuple(each.name for each in saved.responses),
        weights_name=saved.weights,
        terms=terms,
        terms_of={each.name: each.terms for each in saved.parameters},
        intercept={each.name: each.intercept for each in saved.parameters},
        column_summaries=saved.columns,
        loci=saved.variants,
        array_width=saved.array_width,
        response_nodes=tuple(each.expression for each in saved.responses),
        trials_node=saved.trials,
        offset_nodes={each.name: each.offsets for each in saved.parameters},
        weight_type=saved.weight_type,
    )
