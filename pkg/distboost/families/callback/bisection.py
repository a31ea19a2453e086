"""Bisection on whole arrays, with a fixed number of steps so that no row affects another."""

from collections.abc import Callable

import numpy as np

from distboost._arrays import Bools, Floats


def bisect(holds: Callable[[Floats], Bools], inside: Floats, outside: Floats, steps: int) -> Floats:
    """Just past where ``holds`` ends on the way to ``outside``, which it is if that never does."""
    for _ in range(steps):
        middle = (inside + outside) / 2
        within = holds(middle)
        inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
    return outside
