"""Reads the ``monotone`` argument of boosted soft trees."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from distboost._util.messages import listing, quoted
from distboost.data import tidy
from distboost.families import Family
from distboost.families.classes import Multinomial
from distboost.formula import ModelSpec
from distboost.terms import columns_of

_DIRECTIONS = {1: 1, -1: -1, 0: 0, "increasing": 1, "decreasing": -1}


def read_monotone(
    monotone: Any, family: Family, spec: ModelSpec
) -> tuple[tuple[int, int, int], ...]:
    """A parameter, a feature and the predictor's direction for each constraint."""
    if monotone is None:
        return ()
    if not isinstance(monotone, Mapping):
        raise TypeError('monotone must be a dict such as {"age": 1} or {"sigma": {"age": -1}}.')
    if monotone and any(isinstance(margin, Multinomial) for margin in family.margins):
        raise ValueError("monotone is not for MN, whose classes all share one total.")
    locations = [own.start for _, own in family.margin_slices()]
    found: dict[tuple[int, int], int] = {}
    for name, value in monotone.items():
        parameters, wishes = locations, {name: value}
        if isinstance(value, Mapping):
            if name not in family.parameters:
                raise ValueError(
                    f"monotone names the parameter {name!r}, but {family.name} has "
                    f"{listing(family.parameters)}."
                )
            parameters, wishes = [family.parameters.index(name)], dict(value)
        for label, wish in wishes.items():
            if not isinstance(wish, str | int | float | np.number) or wish not in _DIRECTIONS:
                raise ValueError(f"monotone for {label!r} must be 1 or -1, not {wish!r}.")
            if direction := _DIRECTIONS[wish]:
                j = _feature(tidy(str(label)), spec, parameters)
                found |= {(k, j): direction * _link_direction(family, k) for k in parameters}
    return tuple((k, j, direction) for (k, j), direction in found.items())


def _feature(label: str, spec: ModelSpec, parameters: list[int]) -> int:
    terms = {j: spec.terms[j] for k in parameters for j in spec.candidates[k]}
    own = next((j for j, term in terms.items() if label in (term.label, term.label.strip("`"))), -1)
    if own < 0:
        names = listing([spec.parameters[k] for k in parameters])
        raise ValueError(f"monotone names {quoted(label)}, which is no feature of {names}.")
    if terms[own].kind != "number":
        raise ValueError(f"monotone needs a number, and {quoted(label)} is a factor.")
    columns = set(columns_of(*terms[own].nodes))
    for j, term in terms.items():
        if j != own and columns & set(columns_of(*term.nodes)):
            raise ValueError(
                f"monotone cannot hold for {quoted(label)} while {quoted(term.label)} reads the "
                "same column. Leave one of them out."
            )
    return own


def _link_direction(family: Family, k: int) -> int:
    eta = np.repeat([[1.0], [2.0]], len(family.parameters), axis=1)
    low, high = family.inverse_link(eta)[family.parameters[k]]
    return 1 if high >= low else -1
