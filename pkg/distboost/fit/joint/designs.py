"""Each term's design in each predictor, less what it leaves to its lower terms."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from distboost._arrays import Bools, Floats
from distboost.data import Rows
from distboost.data.genotypes.genome import GENOME
from distboost.design import Learner
from distboost.design.joint import Prior
from distboost.fit.joint.centring import block_sums, regressed
from distboost.fit.joint.recipes import Recipe, numbers_of
from distboost.fit.training import TrainingData
from distboost.records import CONSTANT, Pair
from distboost.terms import AdditiveTerm
from distboost.terms.base import Adaptation
from distboost.terms.hierarchy import Monomial
from distboost.terms.kinds.ridge import RidgeTerm
from distboost.terms.penalised import PenalisedTerm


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


class Designs:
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
