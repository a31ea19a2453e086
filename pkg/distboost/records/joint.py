"""The record of a joint fit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.messages import ExtrapolationWarning, count_of, quoted, warn
from distboost._util.saved import (
    Added,
    Int32s,
    Matrix,
    Vector,
    WideVector,
    require,
    require_below,
    require_shape,
)
from distboost.data import Frame
from distboost.families.effects import Covariances
from distboost.families.roles import LOCATION, roles
from distboost.formula import Candidates
from distboost.records.additive import AdditiveRecord
from distboost.records.base import Gains, Pair, filtered
from distboost.records.covariance import Covariance, CovarianceSettings
from distboost.records.tree_term import GrownTerm, GrownTrees
from distboost.terms import AdditiveTerm
from distboost.terms.base import Adaptation, GroupTerm
from distboost.terms.kinds.btree import TreeTerm
from distboost.terms.kinds.ridge import RidgeTerm

#: New rows get a warning once they are beyond a smooth's training range by this share of it.
_NOTABLE_EXCESS = 0.05


@dataclass(frozen=True)
class JointSettings:
    select: bool = True
    #: Constants on the link scale that the search begins from.
    start: dict[str, float] = field(default_factory=dict)
    #: Whether the candidates were chosen before, so that all stay.
    forced: bool = False
    #: The evidence of the rows is divided by this, which held-out rows may have chosen.
    strictness: float = 1.0
    covariance: CovarianceSettings = field(default_factory=CovarianceSettings)

    def validate(self) -> None:
        require(self.strictness > 0, "strictness")


@dataclass(frozen=True, eq=False)
class Tie:
    """One term's effects on the locations of several responses, which have a joint prior."""

    #: Their places in the solution.
    entries: Int32s
    #: The matrix that multiplies the term's penalty.
    precision: Matrix

    def validate(self) -> None:
        require_shape(self, self.entries.shape * 2, "precision")
        require(len(self.entries) > 0 and np.linalg.eigvalsh(self.precision)[0] > 0, "precision")


@dataclass(frozen=True, eq=False)
class Solution:
    """An entry for each term of each parameter, in the order in which they entered."""

    constants: Vector
    parameter: Int32s
    term: Int32s
    #: One term's after another, as its learner takes them.
    coefficients: Vector
    edf: Vector
    #: What multiplies the term's penalty; for an untied random effect, the inverse of its variance.
    precision: WideVector
    converged: bool
    ties: Added[tuple[Tie, ...]] = ()

    def pairs(self) -> list[Pair]:
        return list(zip(self.parameter.tolist(), self.term.tolist(), strict=True))

    def priors(self, entries: Iterable[int]) -> list[Tie]:
        """The ties that these entries are in, and one of its own for each other entry."""
        tied = {i: tie for tie in self.ties for i in tie.entries.tolist()}
        own = (tied.get(i) or Tie(np.array([i]), self.precision[[i], None]) for i in entries)
        return list(dict.fromkeys(own))

    def covariances(self, entries: Iterable[int]) -> dict[tuple[int, int], float]:
        """Of each of these random effects with itself, and with those that it is tied to."""
        return {
            (int(tie.entries[a]), int(tie.entries[b])): float(value)
            for tie in self.priors(entries)
            for (a, b), value in np.ndenumerate(np.linalg.inv(tie.precision))
        }

    def components(self, entries: Int32s) -> list[tuple[int, int]]:
        """Each of these random effects with itself, and then each pair of them that is tied."""
        own = entries.tolist()
        tied = (pair for tie in self.priors(own) for pair in combinations(tie.entries.tolist(), 2))
        return [*zip(own, own, strict=True), *tied]

    def validate(self) -> None:
        require_shape(self, self.term.shape, "parameter", "edf", "precision")
        for tie in self.ties:
            require_below(tie.entries, len(self.term), "ties")
            require(np.ptp(self.term[tie.entries]) == 0, "ties")
        require(len(set(self.pairs())) == len(self.term), "term")


@dataclass(frozen=True)
class LowerTerm:
    """A term whose coefficients include part of the ``lower`` term's."""

    parameter: int
    term: int
    lower: int


@dataclass(frozen=True, eq=False, kw_only=True)
class JointRecord(AdditiveRecord):
    kind = "joint"
    replicate_fields = (*AdditiveRecord.replicate_fields, "solution", "trees")
    table_headers = ("term", "coef", "edf", "risk reduction", "share")

    settings: JointSettings
    solution: Solution
    covariance: Covariance | None
    #: For each term of the specification, if it has one.
    adaptations: tuple[Adaptation | None, ...]
    #: The terms that are neither selected nor, but for their curves, shrunken.
    kept: Candidates
    #: The terms that stay as these do, because they predict one of them.
    confounders: Candidates
    #: The kept terms that not even a screening or an earlier stop chose, and that may be tested.
    prespecified: Candidates
    lower_terms: tuple[LowerTerm, ...]
    #: The names of the reference levels of kept factors, which `params` leaves out.
    references: tuple[str, ...] = ()
    #: For each ``btree()`` term in use.
    trees: Added[tuple[GrownTrees, ...]] = ()
    #: The training rows that were not fitted, as gross outliers.
    n_left_out: Added[int] = 0

    @property
    def mstop(self) -> int:
        return len(self.solution.term)

    @property
    def step_name(self) -> str:
        return "Term"

    @property
    def constants(self) -> Floats:
        return self.solution.constants

    @property
    def edf(self) -> float:
        """Of all terms and constants."""
        return float(self.solution.edf.sum() + np.count_nonzero(self.constants))

    @property
    def has_scale(self) -> bool:
        """Whether the size of a continuous noise is estimated, so that tests take t and F."""
        return any(len(own.parameters) > 1 and not own.discrete for own in self.family.margins)

    @cached_property
    def coefficients(self) -> dict[Pair, Floats]:
        pairs = self.updates()
        ends = np.cumsum([self.term(*pair).n_coefficients for pair in pairs], dtype=np.intp)
        pieces = np.split(self.solution.coefficients, ends)
        return dict(sorted(zip(pairs, pieces, strict=False), key=lambda item: item[0]))

    def updates(self) -> list[Pair]:
        return self.solution.pairs()

    def term(self, parameter: int, term: int) -> AdditiveTerm:
        if isinstance(own := self.spec.terms[term], TreeTerm):
            return self._grown.get((parameter, term), own)
        if (adaptation := self.adaptations[term]) is None:
            return own
        key = term, self._is_location[parameter]
        if key not in self._adapted:
            self._adapted[key] = own.adapted(adaptation, trend_goes_on=key[1])
        return self._adapted[key]

    def n_entries(self, parameter: int, term: int) -> int:
        """Of a pair in the covariance; see `linear_maps`."""
        own = self.term(parameter, term)
        return 1 if own.is_wide else own.n_coefficients

    def term_cells(self, parameter: int, term: int, updates: int) -> list[str]:
        edf = self._edf.get((parameter, term))
        return ["" if edf is None else f"{edf:.2f}"]

    def activity(self, parameter: int, updates: int) -> str:
        edf = sum(value for (k, _), value in self._edf.items() if k == parameter)
        return f"{edf:.1f} edf"

    def listed(self, parameter: int, term: int, coefficients: Floats) -> tuple[list[str], Floats]:
        names, values = super().listed(parameter, term, coefficients)
        if not self.references or term not in self.kept[parameter]:
            return names, values
        prefix = f"{self.family.parameters[parameter]}-"
        stays = np.array([prefix + name not in self._references for name in names], np.bool_)
        return [name for name, own in zip(names, stays, strict=True) if own], values[stays]

    def contributions(self) -> Gains:
        return dict(zip(self.updates(), (-np.diff(self.risk)).tolist(), strict=True))

    def column_shares(self, parameter: int, term: int) -> dict[str, float]:
        own = self.coefficients.get((parameter, term))
        if own is not None and isinstance(ridge := self.term(parameter, term), RidgeTerm):
            return ridge.column_shares(own)
        trees = self._grown.get((parameter, term))
        return super().column_shares(parameter, term) if trees is None else trees.column_shares()

    def with_required(self, candidates: Candidates) -> Candidates:
        stay = candidates, self.kept, self.confounders
        pairs = {(k, j) for own in stay for k, js in enumerate(own) for j in js}
        pairs |= {(own.parameter, own.term) for own in self.trees if own.n_columns > 1}
        return filtered(self.candidates, with_lower(pairs, self.lower_terms))

    def path_frame(self) -> pd.DataFrame:
        gains = -np.diff(self.risk)
        return self._table(
            self.updates(), risk_reduction=gains, risk=self.risk[1:], edf=self.solution.edf
        )

    def describe(self) -> dict[str, str]:
        text = f"joint step, {count_of(self.mstop, 'term')}, {self.edf:.1f} edf"
        return {"Boosting": text + ("" if self.solution.converged else ", NOT CONVERGED")}

    @cached_property
    def random_covariances(self) -> dict[tuple[Pair, Pair], float]:
        """Those of `Solution.covariances`."""
        pairs = self.updates()
        random = [i for i, pair in enumerate(pairs) if self.term(*pair).kind == "random"]
        return {(pairs[a], pairs[b]): v for (a, b), v in self.solution.covariances(random).items()}

    def variance_components(self) -> pd.DataFrame:
        own = self.random_covariances
        random = [pair for pair in self.updates() if (pair, pair) in own]
        variance = np.array([own[pair, pair] for pair in random], np.float64)
        return self._table(random, variance=variance, sd=np.sqrt(variance))

    def random_correlations(self) -> dict[str, list[float]]:
        """Further columns for that table: one for each parameter that has a tied random effect."""
        own, columns = self.random_covariances, {}
        random = [pair for pair in self.updates() if (pair, pair) in own]
        for k in sorted({a[0] for a, b in own if a != b}):
            columns[f"corr {self.family.parameters[k]}"] = [
                own[a, b] / np.sqrt(own[a, a] * own[b, b]) if (a, b) in own else np.nan
                for a, b in ((pair, (k, pair[1])) for pair in random)
            ]
        return columns

    def unseen_covariances(self, frame: Frame) -> Covariances:
        return [
            (a[0], b[0], cast(GroupTerm, self.term(*a)).unseen_squares(frame) * value)
            for (a, b), value in self.random_covariances.items()
        ]

    def check_range(self, frame: Frame) -> None:
        smooths = (self.term(*pair) for pair in self.updates())
        numbers = {number.key: number for term in smooths for number in term.bounded_numbers()}
        for number in numbers.values():
            values, margin = number.values(frame), _NOTABLE_EXCESS * (number.high - number.low)
            beyond = (values < number.low - margin) | (values > number.high + margin)
            if count := int(np.count_nonzero(beyond)):
                warn(
                    f"{quoted(number.node.text)} is well outside its training range, "
                    f"{number.show(number.low)} to {number.show(number.high)}, in "
                    f"{count_of(count, 'row')}. There a location's trend goes on only for a while, "
                    "and a scale or shape is held flat.",
                    ExtrapolationWarning,
                )

    def replicate(self, **own: Any) -> AdditiveRecord:
        return super().replicate(covariance=None, **own)

    def validate(self) -> None:
        super().validate()
        solution, terms = self.solution, self.spec.terms
        require(len(self.adaptations) == len(terms) and len(self.kept) == len(self.start), "terms")
        require(len(self.confounders) == len(self.prespecified) == len(self.start), "kept")
        require_below(solution.parameter, len(self.start), "parameter")
        require_below(solution.term, len(terms), "term")
        require_shape(solution, self.start.shape, "constants")
        require(len(self.risk) == self.mstop + 1, "risk")
        trees = [(k, j) for k, j in self.updates() if isinstance(terms[j], TreeTerm)]
        require(trees == [(own.parameter, own.term) for own in self.trees], "trees")
        for own in self.trees:
            main = {(own.parameter, j) for j in own.main.terms.tolist()}
            require(main <= set(self.updates()).difference(trees), "main")
        for pair in trees:
            self._grown[pair].check()
        size = sum(self.term(*pair).n_coefficients for pair in self.updates())
        require_shape(solution, (size,), "coefficients")
        if self.covariance is not None:
            size = sum(self.n_entries(*pair) for pair in self.updates())
            require(len(self.covariance.root) == len(self.start) + size, "root")
            require_shape(self.covariance, (self.mstop,), "test_edf")
            size = len(solution.components(self.covariance.random)) + 1
            require_shape(self.covariance, (size, size), "log_variances")

    def validate_choices(self) -> None:
        super().validate_choices()
        for term, adaptation in zip(self.spec.terms, self.adaptations, strict=True):
            require(adaptation is None or term.takes(adaptation), "adaptations")

    @cached_property
    def _adapted(self) -> dict[tuple[int, bool], AdditiveTerm]:
        return {}

    @cached_property
    def _grown(self) -> dict[Pair, GrownTerm]:
        grown = {}
        for own in self.trees:
            k, j = own.parameter, own.term
            main = tuple(self.term(k, i) for i in own.main.terms.tolist())
            grown[k, j] = GrownTerm.of(self.spec.terms[j], own, self.family.parameters[k], main)
        return grown

    @cached_property
    def _is_location(self) -> list[bool]:
        return (roles(self.family) == LOCATION).tolist()

    @cached_property
    def _edf(self) -> Mapping[Pair, float]:
        return dict(zip(self.updates(), self.solution.edf.tolist(), strict=True))

    @cached_property
    def _references(self) -> set[str]:
        return set(self.references)


def with_lower(pairs: Iterable[Pair], lower_terms: Iterable[LowerTerm]) -> set[Pair]:
    """These pairs, and those that hold a part of their effect."""
    chosen = set(pairs)
    return chosen | {(d.parameter, d.lower) for d in lower_terms if (d.parameter, d.term) in chosen}
