"""``ridge``: many columns under one penalty."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from distboost._arrays import Floats
from distboost._util.messages import quoted
from distboost.data import Frame
from distboost.data.genotypes.genome import GENOME
from distboost.data.genotypes.products import Genotypes
from distboost.design import PenalisedLearner, Smoothness
from distboost.design.joint import JointDesign, Prior
from distboost.design.ridge import Calls, RidgeLearner, Values
from distboost.terms.base import AdditiveTerm, Report
from distboost.terms.builder import Builder, Options, TermKind
from distboost.terms.kinds.btree import dense_learner
from distboost.terms.syntax import Call, Chain, Name, added_parts
from distboost.terms.variables import Factor, Number, VariantSet

#: Up to this many columns, their cross-products are formed as for any other term.
MOST_NARROW = 200


@dataclass(frozen=True, eq=False, repr=False)
class RidgeTerm(AdditiveTerm):
    """After an intercept, a slope for each number, each level and each variant of a file."""

    parts: tuple[Number | Factor, ...]
    smoothness: Smoothness
    #: The `block_sums` of all the training rows, if the design is made on a stand-in for them.
    sums: Floats | None = None

    @cached_property
    def n_coefficients(self) -> int:
        return 1 + sum(map(_size, self.parts))

    @property
    def df(self) -> float | None:
        return self.smoothness.df

    @cached_property
    def is_wide(self) -> bool:
        return self.n_coefficients > 1 + MOST_NARROW or GENOME in self.columns

    def design_bytes(self, n_rows: int) -> int:
        return n_rows * sum(8 for part in self.parts if not _may_be_calls(part))

    def learner(self, frame: Frame) -> RidgeLearner:
        origins, groups = np.zeros((2, self.n_coefficients - 1))
        blocks: list[tuple[list[int], Values | Calls]] = []
        calls, numbers, levels = {}, {}, {}
        for part, place in zip(self.parts, self._places, strict=True):
            groups[place] = place.start if isinstance(part, Factor) else place
            if isinstance(part, VariantSet):
                origins[place] = part.means
                if (genotypes := part.genotypes(frame)) is not None:
                    blocks.append((list(place), Calls(genotypes, part.means)))
            elif isinstance(part, Factor):
                codes = part.codes(frame)
                entries = np.ones(len(codes)), codes, np.arange(len(codes) + 1)
                levels[place] = sparse.csr_array(entries, (len(codes), len(place)))
            else:
                middle = part.low / 2 + part.high / 2
                origin = origins[place.start] = middle if part.fill is None else part.fill
                if (own := _calls(part, frame)) is None:
                    numbers[place.start] = part.values(frame) - origin
                else:
                    calls[place.start] = own
        if calls:
            genotypes = Genotypes.of_columns(list(calls.values()))
            blocks.append((list(calls), Calls(genotypes, origins[list(calls)])))
        if numbers:
            blocks.append((list(numbers), Values(np.array(list(numbers.values())).T)))
        if levels:
            matrix = sparse.hstack(list(levels.values()), format="csr")
            blocks.append(([j for place in levels for j in place], Values(matrix)))
        placed = tuple((np.array(places), block) for places, block in blocks)
        return RidgeLearner(len(frame), placed, origins, groups.astype(np.intp))

    def report(self, coefficients: Floats) -> Report:
        return float(coefficients[0]), self._names, coefficients[1:]

    def joint_design(self, frame: Frame, weights: Floats, kept: bool, centred: bool) -> JointDesign:
        learner = self.learner(frame)
        prior = Prior(centred=centred, is_ridge=True).fixed_by(self.smoothness, 0)
        if self.is_wide:
            return JointDesign(learner, prior)
        columns = learner.standardised(weights, centred, moments=self.sums)
        identity = np.eye(len(learner.origins))
        on = partial(self._standardised, columns.centres, columns.scales)
        prior = replace(prior, penalty=identity)
        return JointDesign(on(frame), prior, columns.coefficients(identity), on)

    def block_sums(self, frame: Frame, weights: Floats) -> Floats:
        return self.learner(frame).moments(weights)

    def _standardised(self, centres: Floats, scales: Floats, frame: Frame) -> PenalisedLearner:
        return dense_learner((self.learner(frame).to_array() - centres) * scales)

    def by_part(self, coefficients: Floats) -> Iterator[tuple[RidgeTerm, Floats]]:
        """As a sum of terms with one part each. The first has the intercept."""
        for part, place in zip(self.parts, self._places, strict=True):
            term = replace(self, nodes=(part.node,), variables=(part,), parts=(part,))
            intercept = coefficients[0] * (place.start == 0)
            yield term, np.append(intercept, coefficients[1:][place.start : place.stop])

    def column_shares(self, coefficients: Floats) -> dict[str, float]:
        """By the square of how far each moves the effect over its range."""
        sizes = dict.fromkeys(self.columns, 1e-300)
        for term, own in self.by_part(coefficients):
            (part,) = term.parts
            moves = (
                np.ptp(own[1:]) if isinstance(part, Factor) else (part.high - part.low) * own[1:]
            )
            for name in term.columns:
                sizes[name] += float(np.sum(moves**2)) / len(term.columns)
        total = sum(sizes.values())
        return {name: size / total for name, size in sizes.items()}

    @cached_property
    def _places(self) -> list[range]:
        ends = np.cumsum([0, *map(_size, self.parts)]).tolist()
        return list(map(range, ends, ends[1:]))

    @cached_property
    def _names(self) -> list[str]:
        return [f"{self.label}[{name}]" for part in self.parts for name in _names(part)]


def _size(part: Number | Factor) -> int:
    if isinstance(part, VariantSet):
        return len(part.variants)
    return len(part.levels) if isinstance(part, Factor) else 1


def _names(part: Number | Factor) -> list[str]:
    if isinstance(part, VariantSet):
        return part.variants.names.tolist()
    name = part.node.name if isinstance(part.node, Name) else part.node.key
    return [f"{name}[{level}]" for level in part.levels] if isinstance(part, Factor) else [name]


def _may_be_calls(part: Number | Factor) -> bool:
    return isinstance(part, Number) and {part.low, part.high} <= {0, 1, 2}


def _calls(number: Number, frame: Frame) -> np.ndarray | None:
    """Its values, if they can be packed in two bits each."""
    if not _may_be_calls(number) or (values := number.compact_values(frame)).dtype != np.int8:
        return None
    is_declared = getattr(frame[number.node.name], "calls", False)  # type: ignore[attr-defined]
    return values if is_declared or values.view(np.uint8).max(initial=0) <= 2 else None


def _ridge(builder: Builder, call: Call, options: Options) -> RidgeTerm:
    if "by" in options:
        raise ValueError("ridge() has no option 'by'.")
    if options.value("lambda") == 0:
        options.refuse("lambda", "positive (for no penalty, write keep() instead)")
    nodes = {own.key: own for node in call.arguments for own in added_parts(node)}.values()
    if node := next((own for own in nodes if isinstance(own, Chain)), None):
        raise ValueError(
            f"{quoted(node.text)} is not a list of columns. Put arithmetic and products inside I()."
        )
    parts = tuple(builder.variants(node) or builder.variable(node) for node in nodes)
    return RidgeTerm(*builder.head("ridge"), parts, options.smoothness(None))


RIDGE = TermKind("ridge", (), _ridge, joins_columns=True)
