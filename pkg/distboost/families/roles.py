"""What each parameter does, which decides when it may start to move."""

from __future__ import annotations

import numpy as np

from distboost._arrays import Ints
from distboost.families.base import Family

LOCATION, SCALE, SHAPE, DEPENDENCE = range(4)


def roles(family: Family) -> Ints:
    """What each parameter is taken to be, from its place in its margin."""
    margins = getattr(family, "margins", [family])
    own = [min(k, SHAPE) for margin in margins for k in range(len(margin.parameters))]
    return np.array(own + [DEPENDENCE] * (len(family.parameters) - len(own)))
