"""All that a joint fit reads: its rows, its designs, and which terms each predictor may have."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from distboost._arrays import Bools, Floats, Ints
from distboost._util.checkpoint import Journal
from distboost._util.limits import MAX_KEPT_COEFFICIENTS, check_limit
from distboost.data import Rows
from distboost.design import GroupLearner, Smoothness
from distboost.design.joint import MOST_DENSE_GROUPS, Prior
from distboost.design.ridge import RidgeLearner
from distboost.families.roles import LOCATION, roles
from distboost.fit.joint.centring import products_by_depth, regressed_on_all
from distboost.fit.joint.designs import Designs, Member
from distboost.fit.joint.parts import NO_KEYS, Keys, Part, Parts, matrices_of
from distboost.fit.joint.recipes import Recipe
from distboost.fit.joint.weights import unit_weight
from distboost.fit.problem import Problem
from distboost.fit.stream.data import Stream
from distboost.fit.training import TrainingData
from distboost.formula import Candidates, ModelFrame, ModelSpec
from distboost.formula.outliers import MOST_UNTIED
from distboost.records import CONSTANT, Pair
from distboost.records.base import filtered
from distboost.records.joint import LowerTerm, with_lower
from distboost.records.tree_term import GrownTrees
from distboost.records.trees import ranges_of
from distboost.terms import AdditiveTerm
from distboost.terms.base import Adaptation
from distboost.terms.kinds.btree import TreeTerm
from distboost.terms.kinds.feature import feature_values

#: If more of the rows than this have a far value, the columns have long tails and no errors.
_MOST_FAR = 0.1
#: Codes may be in more, as long as some rows are left to judge them by.
_MOST_CODED = 0.9


@dataclass(frozen=True, eq=False)
class TreeInputs:
    """What a ``btree()`` term reads. It has no design until its trees are grown."""

    features: list[Floats]
    ranges: Floats
    #: The terms that read any of its columns, and the fixed effects that read no other.
    overlapping: frozenset[int]
    within: frozenset[int]

    @classmethod
    def of(cls, term: TreeTerm, spec: ModelSpec, rows: Rows) -> TreeInputs:
        own = set(term.columns)
        overlapping = {j: t for j, t in enumerate(spec.terms) if own.intersection(t.columns)}
        fixed = {j: t for j, t in overlapping.items() if t.kind not in ("random", "ridge", "tree")}
        within = frozenset(j for j, other in fixed.items() if own.issuperset(other.columns))
        features = feature_values(term.features, rows.frame)
        return cls(features, ranges_of(term.features), frozenset(overlapping), within)

    def take(self, rows: Ints) -> TreeInputs:
        return replace(self, features=[values[rows] for values in self.features])


@dataclass(frozen=True, eq=False, kw_only=True)
class JointProblem(Problem):
    """Here `learners` has an entry for each design, as a term may have several, and `intercepts`
    says whether each predictor has a constant.
    """

    priors: tuple[Prior, ...]
    members: dict[Pair, Member]
    adaptations: tuple[Adaptation | None, ...]
    kept: Candidates
    groups: GroupLearner | None
    #: The weight that counts as one row's evidence; None if the weights are numbers of copies.
    unit_weight: float | None
    #: For each predictor, the variants that lost to its candidates in a screening of these rows.
    screened_out: tuple[int, ...]
    #: See `Screen.score_outside`.
    score_outside: Callable[[Any, Floats], list[Floats]] | None = None
    #: The rows in which the number of a line is far from all its other values.
    far: Bools
    #: Whether many of those share a code.
    has_codes: bool = False
    #: For each term in ``keep()``, the candidates that may confound it.
    suspects: dict[Pair, tuple[int, ...]] = field(default_factory=dict)
    #: By term; and once they are members, their trees.
    trees: dict[int, TreeInputs] = field(default_factory=dict)
    grown: tuple[GrownTrees, ...] = ()
    #: What multiplies a kept term's variance, to allow for the bias that trees leave in it.
    inflation: dict[Pair, float] = field(default_factory=dict)
    #: For each of the first designs, how it is made on other rows.
    recipes: tuple[Recipe, ...] = ()
    #: If given, the rows here only stand for these, and each column for itself.
    parts: Parts | None = None
    journal: Journal | None = None

    @classmethod
    def of(
        cls, data: TrainingData, rows: Rows, candidates: Candidates, select: bool
    ) -> JointProblem:
        spec, training = data.spec, data.sample
        adaptations = tuple(
            term.adaptation(training.frame, _companions(spec, j))
            for j, term in enumerate(spec.terms)
        )
        trees = {
            j: TreeInputs.of(term, spec, rows)
            for j, term in enumerate(spec.terms)
            if isinstance(term, TreeTerm)
        }
        additive = tuple(tuple(j for j in own if j not in trees) for own in candidates)
        kept = spec.kept if select else additive
        constants = tuple(_has_constant(spec, k, own) for k, own in enumerate(roles(data.family)))
        _check_size(spec, kept)
        far_keys = _far_in_lines(
            spec, training.outliers.by_number, int(np.count_nonzero(training.weights))
        )
        far = np.isin(np.arange(len(rows)), far_keys)
        designs = Designs(data, rows, adaptations, far)
        # Only validation rows can lie beyond the knots, where a location's trend goes on.
        goes_on = [role == LOCATION and rows is not training for role in roles(data.family)]
        predictors = list(zip(additive, map(set, kept), constants, goes_on, strict=True))
        members = designs.all_members(predictors)
        if isinstance(data, Stream):
            for products in products_by_depth(designs.recipes):
                designs.known |= regressed_on_all(
                    data, designs.recipes, products, far_in_parts(data)
                )
                members = designs.all_members(predictors)
        return cls(
            data.family, rows.response, rows.weights, rows.offsets,
            tuple(designs.learners), tuple(term.label for term in spec.terms), candidates,
            intercepts=constants,
            priors=tuple(designs.priors), members=members, adaptations=adaptations, kept=kept,
            groups=_groups(training, len(rows)),
            unit_weight=unit_weight(training, spec, data.family),
            screened_out=_screened_out(training), far=far, trees=trees,
            has_codes=any(len(own) > MOST_UNTIED for own in _in_lines(spec, data.far_rows)),
            score_outside=training.screen.score_outside if training.screen else None,
            recipes=tuple(designs.recipes),
        )  # fmt: skip

    def lower_terms(self) -> tuple[LowerTerm, ...]:
        return tuple(
            LowerTerm(k, j, lower)
            for (k, j), member in self.members.items()
            for lower in member.removed
            if lower != CONSTANT
        )

    @cached_property
    def kept_sets(self) -> list[set[int]]:
        return [set(own) for own in self.kept]

    def is_wide(self, pair: Pair) -> bool:
        return isinstance(self.learners[self.members[pair].design], RidgeLearner)

    def take(self, rows: Ints) -> JointProblem:
        taken = cast(JointProblem, super().take(rows))
        trees = {j: own.take(rows) for j, own in self.trees.items()}
        groups = self.groups and self.groups.take(rows)
        return replace(taken, groups=groups, far=self.far[rows], trees=trees, score_outside=None)

    def restrict(self, candidates: Candidates) -> JointProblem:
        pairs = {(k, j) for own in (candidates, self.kept) for k, js in enumerate(own) for j in js}
        return replace(
            self, candidates=filtered(self.candidates, with_lower(pairs, self.lower_terms()))
        )

    @cached_property
    def part(self) -> Part:
        """The rows that are here."""
        keys = np.arange(self.n_rows) if self.parts is None else np.zeros(self.n_rows, np.uint64)
        learners = matrices_of(self.learners)
        return Part(
            self.response, self.weights, self.offsets, learners, self.groups, keys, self.held_out
        )

    def total(self, work: Callable[[Part], Any]) -> Any:
        """The sum of what ``work`` makes of each part of all the rows."""
        return work(self.part) if self.parts is None else self.parts.total(self.learners, work)

    @cached_property
    def total_weight(self) -> float:
        return float(self.total(Part.weight))

    def without(self, keys: Keys) -> JointProblem:
        """With weight zero in these rows."""
        if not len(keys):
            return self
        if self.parts is None:
            return replace(self, weights=self.part.without(keys).weights)
        parts = replace(self.parts, left_out=np.append(self.parts.left_out, keys))
        lowest, highest = parts.total(self.learners, Part.response_range)
        # The stand-in sets the bounds, which such rows must not move.
        count = self.family.n_responses
        is_within = (self.response >= -lowest.value) & (self.response <= highest.value)
        weights = self.weights * is_within[:, :count].all(axis=1)
        return replace(self, weights=weights if weights.any() else self.weights, parts=parts)

    @property
    def far_keys(self) -> Keys:
        """Those of the `far` rows that have a weight."""
        return (
            np.flatnonzero(self.far & (self.weights > 0)) if self.parts is None else self.parts.far
        )


def _check_size(spec: ModelSpec, kept: Candidates) -> None:
    """A term that is large by itself is a sparse block, or has a limit of its own."""
    sizes = [spec.terms[j].n_coefficients - 1 for own in kept for j in own]
    count = sum(size for size in sizes if size <= MOST_DENSE_GROUPS)
    advice = "Let the fit select among the terms, or give the scale and shapes fewer."
    check_limit(count, MAX_KEPT_COEFFICIENTS, "The model", "kept coefficients", advice)


def _companions(spec: ModelSpec, term: int) -> Iterator[AdditiveTerm]:
    """The terms that stand beside this one wherever it does."""
    common = set.intersection(*(set(own) for own in spec.candidates if term in own))
    yield from (spec.terms[j] for j in sorted(common - {term}))


def _has_constant(spec: ModelSpec, k: int, role: int) -> bool:
    """In one formula for all parameters, ``0 +`` is about the location, as it is in ``lm``."""
    name = spec.parameters[k]
    is_shared = isinstance(spec.formula, str) and role != LOCATION
    return (
        spec.intercept[name]
        or is_shared
        or any(spec.terms[j].has_intercept for j in spec.terms_of[name])
    )


def _groups(training: Rows, n_rows: int) -> GroupLearner | None:
    """Validation rows follow the training rows, and are in no group."""
    if training.groups is None:
        return None
    codes = np.full(n_rows, -1, np.int32)
    codes[: len(training)] = training.groups.codes
    return GroupLearner(codes, len(training.groups.levels), Smoothness())


def _screened_out(training: ModelFrame) -> tuple[int, ...]:
    spec, screen = training.spec, training.screen
    variants, count = (set(screen.screened), screen.n_failed) if screen else (set(), 0)
    return tuple(
        count and count * any(not variants.isdisjoint(spec.terms[j].columns) for j in own)
        for own in spec.candidates
    )


def far_in_parts(data: Stream) -> Keys:
    return _far_in_lines(data.spec, data.far_rows, data.n_rows).astype(np.uint64)


def _in_lines(spec: ModelSpec, by_number: Mapping[str, Keys]) -> list[Keys]:
    """The far rows of each number that has a line. A spline's axis is compressed instead."""
    keys: set[str] = set()
    for term in spec.terms if by_number else ():
        if not isinstance(term, TreeTerm):
            bounded = {number.key for number in term.bounded_numbers()}
            keys |= {variable.key for variable in term.variables}.intersection(by_number) - bounded
    return [by_number[key] for key in keys]


def _far_in_lines(spec: ModelSpec, by_number: Mapping[str, Keys], n_rows: int) -> Keys:
    found = _in_lines(spec, by_number)
    coded = [own for own in found if len(own) > MOST_UNTIED]
    tails = [own for own in found if len(own) <= MOST_UNTIED]
    if tails and len(np.unique(np.concatenate(tails))) > _MOST_FAR * n_rows:
        found = coded
    far = np.unique(np.concatenate(found)) if found else NO_KEYS
    return far if len(far) <= _MOST_CODED * n_rows else NO_KEYS
