"""The designs of a joint fit, and how their coefficients become those of the formula's terms."""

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
from distboost.data.genotypes.genome import GENOME
from distboost.design import GroupLearner, Learner, Smoothness
from distboost.design.joint import MOST_DENSE_GROUPS, Prior
from distboost.design.ridge import RidgeLearner
from distboost.families.roles import LOCATION, roles
from distboost.fit.joint.centring import block_sums, products_by_depth, regressed, regressed_on_all
from distboost.fit.joint.parts import NO_KEYS, Keys, Part, Parts, matrices_of
from distboost.fit.joint.recipes import Recipe, numbers_of
from distboost.fit.joint.weights import unit_weight
from distboost.fit.problem import Problem
from distboost.fit.stream.data import Stream
from distboost.fit.training import TrainingData
from distboost.formula import Candidates, ModelFrame, ModelSpec
from distboost.records import CONSTANT, Pair
from distboost.records.base import filtered
from distboost.records.joint import LowerTerm, with_lower
from distboost.records.tree_term import GrownTrees
from distboost.records.trees import ranges_of
from distboost.terms import AdditiveTerm
from distboost.terms.base import Adaptation
from distboost.terms.hierarchy import Monomial
from distboost.terms.kinds.btree import TreeTerm
from distboost.terms.kinds.feature import feature_values
from distboost.terms.kinds.ridge import RidgeTerm
from distboost.terms.penalised import PenalisedTerm

#: If more of the rows than this have a far value, the columns have long tails and no errors.
_MOST_FAR = 0.1


@dataclass(frozen=True, eq=False)
class Member:
    """One term in one predictor."""

    #: Its place among the problem's learners and priors.
    design: int
    #: In `linear_maps.vector`.
    n_coefficients: int
    expansion: Floats | None
    #: Its numbers are what is left after those of lower terms, each times its multiplier here.
    removed: dict[int, float] = field(default_factory=dict)
    #: The terms that it leans on.
    lower: tuple[int, ...] = ()
    #: Of a wide ridge, the terms that read none but its columns.
    within: frozenset[int] = frozenset()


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
        designs = _Designs(data, rows, adaptations, far)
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
        return self.total(Part.weight)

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


class _Designs:
    """Makes each design once, however many predictors have it."""

    def __init__(
        self, data: TrainingData, rows: Rows, adaptations: tuple[Adaptation | None, ...], far: Bools
    ) -> None:
        self._spec, self._rows, self._adaptations = data.spec, rows, adaptations
        self._weights, self._sums = rows.weights, block_sums(data, adaptations)
        # An origin that followed a far value would round the others' differences away.
        self._shares = self._weights * ~far / (self._weights @ ~far)
        #: By design: its regression on its lower terms, if that is known from other rows.
        self.known: dict[int, Recipe] = {}

    def all_members(self, predictors: list[Any]) -> dict[Pair, Member]:
        """Makes the designs anew, from each predictor's arguments of `members`."""
        self.learners: list[Learner] = []
        self.priors: list[Prior] = []
        self.recipes: list[Recipe] = []
        self._made: dict[tuple[object, ...], Member] = {}
        self._predictors: dict[tuple[object, ...], dict[int, Member]] = {}
        return {
            (k, j): member
            for k, own in enumerate(predictors)
            for j, member in self.members(*own).items()
        }

    def members(
        self, terms: tuple[int, ...], kept: set[int], centred: bool, goes_on: bool
    ) -> dict[int, Member]:
        """The members of one predictor, the lower terms first."""
        key = terms, frozenset(kept), centred, goes_on
        if key in self._predictors:
            return self._predictors[key]
        monomials = {j: self._spec.terms[j].monomial() for j in terms}
        term_of = {own: j for j, own in reversed(monomials.items()) if own}
        term_of |= {Monomial(): CONSTANT} if centred else {}
        members = self._predictors[key] = {}
        for j in sorted(terms, key=lambda j: getattr(monomials[j], "degree", 1)):
            own = monomials[j]
            powers = [term_of[m] for m in own.lower_powers() if m in term_of] if own else []
            lower = [term_of[m] for m in own.divisors() if m in term_of] if own else []
            below = {i: members.get(i) for i in powers}
            how = j, j in kept, centred, goes_on and self._adaptations[j] is not None
            made = *how, tuple((i, m and m.design) for i, m in below.items())
            if made not in self._made:
                self._made[made] = self._member(*how, below)
            lower = [i for i in lower if i != CONSTANT]
            members[j] = (
                replace(self._made[made], lower=tuple(lower)) if lower else self._made[made]
            )
        return members

    def _member(
        self, j: int, kept: bool, centred: bool, goes_on: bool, below: dict[int, Member | None]
    ) -> Member:
        term: AdditiveTerm = self._spec.terms[j]
        if (adaptation := self._adaptations[j]) is not None:
            term = term.adapted(adaptation, trend_goes_on=goes_on)
        if j in self._sums:
            term = replace(cast(PenalisedTerm | RidgeTerm, term), sums=self._sums[j])
        design = term.joint_design(self._rows.frame, self._weights, kept, centred)
        recipe, removed = self._residual(Recipe(design.on or term.learner), design.learner, below)
        self.learners.append(recipe.residual(design.learner, self.learners))
        self.recipes.append(recipe)
        self.priors.append(design.prior)
        if term.is_wide:
            own, terms = set(term.columns), enumerate(self._spec.terms)
            # With a file, the variants that were read as lines are among those of its column.
            own.update(self._spec.loci if GENOME in own else ())
            within = frozenset(i for i, other in terms if own.issuperset(other.columns))
            return Member(len(self.priors) - 1, 1, None, within=within)
        return Member(len(self.priors) - 1, term.n_coefficients, design.expansion, removed)

    def _residual(
        self, recipe: Recipe, learner: Learner, below: dict[int, Member | None]
    ) -> tuple[Recipe, dict[int, float]]:
        """Regressing out the lower terms makes the fit blind to where a number's zero lies."""
        values = getattr(learner, "values", None)
        if not below or values is None or (values.dtype == np.int8 and set(below) == {CONSTANT}):
            return recipe, {}
        values = numbers_of(learner)
        if set(below) == {CONSTANT}:
            mean = float(self._shares @ values)
            return replace(recipe, lower=(None,), slopes=np.array([mean])), {CONSTANT: mean}
        lower = tuple(member.design if member else None for member in below.values())
        recipe = self.known.get(len(self.recipes)) or regressed(
            replace(recipe, lower=lower), values, self.learners, self._shares
        )
        removed = dict.fromkeys(below, 0.0)
        for (i, member), slope in zip(below.items(), recipe.slopes.tolist(), strict=True):
            removed[i] += slope
            for lowest, multiplier in member.removed.items() if member else ():
                removed[lowest] = removed.get(lowest, 0.0) - slope * multiplier
        return recipe, removed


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


def _far_in_lines(spec: ModelSpec, by_number: Mapping[str, Keys], n_rows: int) -> Keys:
    """A spline's axis is compressed instead."""
    keys: set[str] = set()
    for term in spec.terms if by_number else ():
        if not isinstance(term, TreeTerm):
            bounded = {number.key for number in term.bounded_numbers()}
            keys |= {variable.key for variable in term.variables}.intersection(by_number) - bounded
    far = np.unique(np.concatenate([by_number[key] for key in keys])) if keys else NO_KEYS
    return far if len(far) <= _MOST_FAR * n_rows else NO_KEYS
