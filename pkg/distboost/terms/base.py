"""What every term has, and the two simplest base-learners: a line, and groups."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import GroupLearner, Learner, LinearLearner, Smoothness
from distboost.design.bases import SplineAxis
from distboost.design.joint import JointDesign, Prior
from distboost.terms.hierarchy import Monomial
from distboost.terms.syntax import Node, columns_of
from distboost.terms.variables import Cells, Factor, Number, Variable

#: What joins the parameter's intercept, and the names and values of the other coefficients.
Report = tuple[float, list[str], Floats]


@dataclass(frozen=True)
class Adaptation:
    """What the joint fit changes in a term, having seen the data and the rest of the formula."""

    axes: tuple[SplineAxis, ...] = ()
    #: Is taken from a number ``by``, if the effect also stands alone.
    centre: float = 0.0
    #: Whether a factor ``by`` gives its first level an effect too, as the effect does not.
    every_level: bool = False
    #: Whether ``by`` also stands alone, and so takes the mean of each effect that it multiplies.
    without_means: bool = False


@dataclass(frozen=True, eq=False)
class Term:
    """One base-learner, or for trees one feature. It holds no training rows."""

    #: Whether a row that lacks one of its columns can still be used.
    allows_missing: ClassVar[bool] = False

    label: str
    #: "linear", "factor", "smooth", "random", "spatial", "mrf", "ridge" or "tree"; for trees
    #: "number" or "factor".
    kind: str
    #: The parts of the interaction, or the one call, from which the term was built.
    nodes: tuple[Node, ...]
    variables: tuple[Variable, ...]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_of(*self.nodes)

    def design_bytes(self, n_rows: int) -> int:
        """Roughly what fitting the term takes beyond its columns."""
        return 0 if len(self.nodes) == 1 and not self.nodes[0].children else 8 * n_rows

    def coefficient_names(self) -> list[str]:
        """Its entries in a result's ``params``."""
        return []

    def __repr__(self) -> str:
        return f"<{self.kind} term {self.label}>"


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveTerm(Term, ABC):
    """A term with coefficients. It gives its learner on any rows."""

    @property
    @abstractmethod
    def n_coefficients(self) -> int:
        """As many as its learner has."""

    @property
    @abstractmethod
    def df(self) -> float | None:
        """The degrees of freedom of one step, or None if lambda was given instead."""

    @abstractmethod
    def learner(self, frame: Frame) -> Learner:
        """The learner on complete rows, old or new, with the training levels and knots."""

    @abstractmethod
    def report(self, coefficients: Floats) -> Report:
        """The learner's coefficients on the original scale."""

    @abstractmethod
    def joint_design(self, frame: Frame, weights: Floats, kept: bool, centred: bool) -> JointDesign:
        """For a predictor that has a constant if ``centred``. A ``kept`` term is not selected."""

    def coefficient_names(self) -> list[str]:
        return self.report(np.zeros(self.n_coefficients))[1]

    @property
    def has_intercept(self) -> bool:
        """Whether it brings a constant of its own."""
        return False

    @property
    def is_wide(self) -> bool:
        """Whether its coefficients are too many to have a covariance."""
        return False

    def monomial(self) -> Monomial | None:
        """What it is a product of, if it is linear in its factors' levels and its numbers."""
        return None

    def adaptation(self, frame: Frame, companions: Iterable[AdditiveTerm]) -> Adaptation | None:
        """From the training rows, and the terms that stand beside it in every predictor."""
        return None

    def takes(self, adaptation: Adaptation) -> bool:
        """Whether `adaptation` could have given this."""
        return False

    def adapted(self, adaptation: Adaptation, trend_goes_on: bool) -> AdditiveTerm:
        return self

    def bounded_numbers(self) -> Sequence[Number]:
        """The numbers whose effect is known only within their training range."""
        return ()

    def notes(self) -> list[str]:
        """Sentences on how it was adapted."""
        return []


@dataclass(frozen=True, eq=False, repr=False)
class LinearTerm(AdditiveTerm):
    """A straight line in a number, or in a product of numbers."""

    numbers: tuple[Number, ...]
    form: Literal["centred", "origin", "free"]

    @property
    def n_coefficients(self) -> int:
        return 2

    @property
    def df(self) -> float | None:
        return 2.0 if self.form == "free" else 1.0

    def learner(self, frame: Frame) -> Learner:
        if len(self.numbers) > 1:
            return LinearLearner(product(self.numbers, frame, self.label), self.form)
        values = self.numbers[0].compact_values(frame)
        fill = self.numbers[0].fill if values.dtype == np.int8 else None
        return LinearLearner(values, self.form, fill)

    def report(self, coefficients: Floats) -> Report:
        return float(coefficients[0]), [self.label], coefficients[1:]

    def joint_design(self, frame: Frame, weights: Floats, kept: bool, centred: bool) -> JointDesign:
        return JointDesign(self.learner(frame), Prior(nullity=1, centred=centred, unpenalised=kept))

    @property
    def has_intercept(self) -> bool:
        return self.form == "free"

    def monomial(self) -> Monomial:
        return Monomial.of((), tuple(number.node for number in self.numbers))


@dataclass(frozen=True, eq=False, repr=False)
class GroupTerm(AdditiveTerm):
    """A coefficient per group, or a slope per group if there are ``numbers``.

    The codings are: "centred", all groups around an intercept; "all", all groups and no intercept;
    "treatment", the same but reported against the first group; "contrasts", all but the first.
    """

    groups: Factor | Cells
    coding: Literal["centred", "all", "treatment", "contrasts"]
    smoothness: Smoothness
    numbers: tuple[Number, ...] = ()
    #: Gives the groups a set of coefficients for each of its levels but the first.
    by: Factor | None = None
    #: Is taken from the product of the numbers.
    centre: float = 0.0

    @property
    def n_coefficients(self) -> int:
        blocks = 1 if self.by is None else len(self.by.levels) - 1
        return 1 + blocks * (len(self.groups.levels) - (self.coding == "contrasts"))

    @property
    def df(self) -> float | None:
        return degrees_of_freedom(self.smoothness, self.n_coefficients - 1)

    def learner(self, frame: Frame) -> GroupLearner:
        codes = self.groups.codes(frame, allow_unseen=self.kind == "random")
        if self.coding == "contrasts":
            codes = codes - 1
        if self.by is not None:
            block = self.by.codes(frame) - 1
            codes = np.where((codes < 0) | (block < 0), -1, block * len(self.groups.levels) + codes)
        values = product(self.numbers, frame, self.label) - self.centre if self.numbers else None
        codes, n_groups = np.maximum(codes, -1).astype(np.int32), self.n_coefficients - 1
        return GroupLearner(codes, n_groups, self.smoothness, self.coding == "centred", values)

    def unseen_squares(self, frame: Frame) -> Floats:
        """The square of what would multiply the coefficient of a row's group, if that is new."""
        is_new = self.groups.codes(frame, allow_unseen=True) < 0
        if self.by is not None:
            is_new &= self.by.codes(frame) > 0
        values = self.learner(frame).values
        return np.where(is_new, 1.0 if values is None else values**2, 0.0)

    def report(self, coefficients: Floats) -> Report:
        constant, values, levels = float(coefficients[0]), coefficients[1:], self.groups.levels
        if self.coding == "treatment":
            constant, values = constant + float(values[0]), values[1:] - values[0]
        if self.coding in ("treatment", "contrasts"):
            levels = levels[1:]
        return constant, coefficient_names(self.label, list(levels), self.by), values

    def joint_design(self, frame: Frame, weights: Floats, kept: bool, centred: bool) -> JointDesign:
        learner, is_random = self.learner(frame), self.kind == "random"
        unpenalised = kept and not is_random and not self.smoothness.is_typed
        is_plain = learner.values is None and bool((learner.codes >= 0).all())
        # A random effect's mean is as uncertain as the constant, so it stays in the fit.
        prior = Prior(
            centred=centred and not is_random,
            spans_constant=centred and is_plain and not (is_random or unpenalised),
            unpenalised=unpenalised,
            random=is_random,
        )
        prior = prior.fixed_by(self.smoothness, 0)
        if unpenalised and centred and is_plain and prior.is_large(learner.n_groups):
            # A sparse block is not searched for aliased columns.
            learner, on = self._without_first(frame), self._without_first
            return JointDesign(learner, prior.sparse_if_large(learner.n_groups), on=on)
        return JointDesign(learner, prior.sparse_if_large(learner.n_groups))

    def _without_first(self, frame: Frame) -> GroupLearner:
        learner = self.learner(frame)
        return replace(learner, codes=learner.codes - 1, n_groups=learner.n_groups - 1)

    @property
    def has_intercept(self) -> bool:
        return self.coding == "treatment"

    def monomial(self) -> Monomial | None:
        if self.coding not in ("centred", "treatment"):
            return None
        factors = self.groups.factors if isinstance(self.groups, Cells) else (self.groups,)
        numbers = tuple(number.node for number in self.numbers)
        return Monomial.of(tuple(factor.node.key for factor in factors), numbers)

    def adaptation(self, frame: Frame, companions: Iterable[AdditiveTerm]) -> Adaptation | None:
        if self.coding != "all" or not self.numbers:
            return None
        own = set(self.columns) - set(columns_of(self.numbers[0].node))
        has_main = any(set(term.columns) == own for term in companions)
        return Adaptation(centre=centre_of(self.numbers[0], frame)) if has_main else None

    def takes(self, adaptation: Adaptation) -> bool:
        return adaptation == Adaptation(centre=adaptation.centre)

    def adapted(self, adaptation: Adaptation, trend_goes_on: bool) -> GroupTerm:
        return replace(self, centre=adaptation.centre)

    def notes(self) -> list[str]:
        return centre_notes(self.label, self.centre)


def centre_of(number: Number, frame: Frame) -> float:
    """Midway between the values' quartiles, or the lower of two values: 0 for an indicator."""
    distinct = np.unique(number.values(frame))
    return float(distinct[0] if len(distinct) < 3 else np.quantile(distinct, [0.25, 0.75]).mean())


def centre_notes(label: str, centre: float) -> list[str]:
    return [f"In {label}, the by variable is measured from {centre:g}."] if centre else []


def product(numbers: tuple[Number, ...], frame: Frame, label: str) -> Floats:
    values = numbers[0].values(frame)
    with np.errstate(over="ignore", invalid="ignore"):
        for number in numbers[1:]:
            values = values * number.values(frame)
    if not np.isfinite(values).all():
        raise ValueError(f"Term {label} is infinite in some rows; rescale its columns.")
    return values


def degrees_of_freedom(smoothness: Smoothness, n_columns: int) -> float | None:
    return None if smoothness.lam else float(min(smoothness.df or n_columns, n_columns))


def coefficient_names(
    label: str, parts: list[str], by: Number | Factor | None, first: int = 1
) -> list[str]:
    if isinstance(by, Factor):
        parts = [f"{level}:{part}" for level in by.levels[first:] for part in parts]
    return [f"{label}[{part}]" for part in parts]


def variables_of(terms: Iterable[Term]) -> dict[str, Variable]:
    """Each distinct variable once, by its key."""
    return {variable.key: variable for term in terms for variable in term.variables}
