"""A fit that predicts for a typical group, or for all groups together, in place of a row's own."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import GroupLearner
from distboost.records.base import FitRecord
from distboost.records.joint import JointRecord
from distboost.terms import columns_of
from distboost.terms.base import GroupTerm, product

Record = TypeVar("Record", bound=FitRecord)


@dataclass(frozen=True, eq=False, repr=False)
class _Ungrouped(GroupTerm):
    """A random effect that reads no group. Unless ``is_marginal`` it reads nothing at all."""

    is_marginal: bool = False

    @classmethod
    def of(cls, term: GroupTerm, is_marginal: bool) -> _Ungrouped:
        own = _fields(term)
        slopes = (*term.numbers, *filter(None, [term.by]))
        own["variables"] = slopes * is_marginal
        return cls(**own, is_marginal=is_marginal)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_of(*(variable.node for variable in self.variables))  # type: ignore[union-attr]

    def learner(self, frame: Frame) -> GroupLearner:
        codes = np.full(len(frame), -1, np.int32)
        return GroupLearner(codes, self.n_coefficients - 1, self.smoothness)

    def unseen_squares(self, frame: Frame) -> Floats:
        if not self.is_marginal:
            return np.zeros(len(frame))
        if self.numbers:
            return (product(self.numbers, frame, self.label) - self.centre) ** 2
        return np.ones(len(frame)) * (True if self.by is None else self.by.codes(frame) > 0)


@dataclass(frozen=True, eq=False, repr=False)
class _PartlyTrained(GroupTerm):
    """A random effect whose groups count as new, but for those with a code in ``trained``."""

    trained: Any = None

    def unseen_squares(self, frame: Frame) -> Floats:
        is_new = ~np.isin(self.groups.codes(frame, allow_unseen=True), self.trained)
        return is_new * _Ungrouped.of(self, True).unseen_squares(frame)


def knowing_only(record: Record, trained: Frame) -> Record:
    """A fold's fit has the levels of all rows, but has learnt only the groups of its own."""
    terms = list(record.spec.terms)
    for j, term in enumerate(terms):
        if isinstance(term, GroupTerm) and term.kind == "random":
            terms[j] = _PartlyTrained(**_fields(term), trained=term.groups.codes(trained))
    return replace(record, spec=replace(record.spec, terms=tuple(terms)))


def _fields(term: GroupTerm) -> dict[str, Any]:
    return {each.name: getattr(term, each.name) for each in fields(GroupTerm)}


def with_random_effects(record: Record, random_effects: Any) -> Record:
    """True leaves each row in its group, False sets the effects to zero, "marginal" mixes them."""
    is_marginal = isinstance(random_effects, str) and random_effects == "marginal"
    if not (is_marginal or isinstance(random_effects, bool | np.bool_)):
        raise ValueError(
            f'random_effects must be True, False or "marginal", not {random_effects!r}'
        )
    terms = list(record.spec.terms)
    random = {j: t for j, t in enumerate(terms) if isinstance(t, GroupTerm) and t.kind == "random"}
    if not random or (random_effects and not is_marginal):
        return record
    if is_marginal and not isinstance(record, JointRecord):
        raise ValueError(
            'random_effects="marginal" needs their variances, which small steps do not estimate. '
            'Fit with step="joint", or pass False for a typical group.'
        )
    for j, term in random.items():
        terms[j] = _Ungrouped.of(term, is_marginal)
    return replace(record, spec=replace(record.spec, terms=tuple(terms)))


def for_population(record: Record, random_effects: Any, at: Any, *named: str | None) -> Record:
    return with_random_effects(record, chosen_effects(record, random_effects, at, *named))


def chosen_effects(record: FitRecord, random_effects: Any, at: Any, *named: str | None) -> Any:
    """What "auto" stands for: "marginal", unless the user named the groups."""
    for name in named:
        if not isinstance(name, str | None):
            raise TypeError(f"x and by each name one column, not {name!r}. For others, use at.")
    if not (isinstance(random_effects, str) and random_effects == "auto"):
        return random_effects
    names = {*named, *(at.keys() if hasattr(at, "keys") else ())}
    can_average = isinstance(record, JointRecord) and not _names_groups(record, names)
    return "marginal" if can_average else True


def _names_groups(record: FitRecord, named: set[str | None]) -> bool:
    """Whether the columns pick out a random effect's groups, or "marginal" would ignore one.

    A treatment alone does not pick out the plots of ``brandom(block:treatment)``.
    """
    random = (t for t in record.spec.terms if isinstance(t, GroupTerm) and t.kind == "random")
    groups = (set(t.columns) - set(_Ungrouped.of(t, True).columns) for t in random)
    read = {c for term in with_random_effects(record, "marginal").spec.terms for c in term.columns}
    return any(own <= named or (own & named) - read for own in groups)
