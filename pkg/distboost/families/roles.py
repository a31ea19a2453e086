"""What each parameter does, which decides when it may start to move."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from distboost._arrays import Bools, Ints
from distboost.families.base import Family, MarginFamily
from distboost.families.classes import ClassFamily, Ordinal

LOCATION, SCALE, SHAPE, DEPENDENCE = range(4)


def roles(family: Family) -> Ints:
    """What each parameter is taken to be, from its place in its margin."""
    own = [role for margin in family.margins for role in _in_margin(margin)]
    return np.array(own + [DEPENDENCE] * (len(family.parameters) - len(own)))


def groups(family: Family) -> dict[str, str]:
    """For each parameter of OL or MN, the name that stands for all its like, such as "gap1"."""
    found: dict[str, str] = {}
    for margin, own in family.margin_slices():
        if isinstance(margin, ClassFamily):
            names = zip(family.parameters[own], margin.parameters, margin.groups, strict=True)
            found |= {whole: group + whole.removeprefix(name) for whole, name, group in names}
    return found


def has_parameter(family: Family, name: object) -> bool:
    """Whether a dict of formulas may have this key, even if the classes are not yet known."""
    stems = [
        ("gap" if isinstance(margin, Ordinal) else "mu") + str(side) * (family.n_responses > 1)
        for side, margin in enumerate(family.margins, start=1)
        if margin.has_classes
    ]
    return name in family.parameters or re.sub(r"\[.*\]", "", str(name)) in stems


def constant_gaps(family: Family, has_terms: Sequence[object]) -> Bools:
    """The gaps of each OL in which none has terms. They must move together with its location."""
    found = np.zeros(len(family.parameters), np.bool_)
    for margin, own in family.margin_slices():
        gaps = slice(own.start + 1, own.stop)
        found[gaps] = isinstance(margin, Ordinal) and not any(has_terms[gaps])
    return found


def _in_margin(margin: MarginFamily) -> list[int]:
    """No class comes before another, and the gaps between cutpoints come after their location."""
    if isinstance(margin, ClassFamily):
        return [LOCATION if group == "mu" else SCALE for group in margin.groups]
    return [k if k < margin.first_shape else SHAPE for k in range(len(margin.parameters))]
