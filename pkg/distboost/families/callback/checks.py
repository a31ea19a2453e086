"""Whether a user's cdf belongs to the family's support and density."""

from __future__ import annotations

import numpy as np

from distboost._arrays import Floats
from distboost.families.callback.density import Distribution
from distboost.families.callback.tables import tabulate

#: A cdf that is itself integrated numerically stays within this.
_TOLERANCE = 1e-4
_FAR = 1e15
_LEVELS = (0.1, 0.5, 0.9)


@np.errstate(all="ignore")
def check_ends(distribution: Distribution) -> None:
    """The cdf must be 0 and 1 at finite ends, and between those far towards an infinite one."""
    family, own = distribution.family, _extreme_rows(distribution)
    if family.discrete or not len(own):
        return
    for end, limit in (family.support.lower, 0.0), (family.support.upper, 1.0):
        y = np.full(len(own), end if np.isfinite(end) else np.sign(end) * _FAR)
        given = family.cdf(y.copy(), {name: v.copy() for name, v in own.parameters.items()})
        right = np.full(len(own), limit) if np.isfinite(end) else given.clip(0, 1)
        _compare(own, y, given, right, "support")


@np.errstate(all="ignore")
def check_density(distribution: Distribution) -> bool:
    """The cdf must be the integral of the density. Returns whether that could be computed."""
    if not len(extremes := _extreme_rows(distribution)):
        return False
    try:
        table = tabulate(extremes, is_fine=True)
    except ValueError:
        return False
    rows, levels = (
        np.tile(np.arange(len(extremes)), len(_LEVELS)),
        np.repeat(_LEVELS, len(extremes)),
    )
    own, y = extremes.take(rows), table.quantile(levels, 1 - levels, rows)
    _compare(own, y, own.cdf(y), table.tails(y, rows)[0], "density")
    return True


def _extreme_rows(distribution: Distribution) -> Distribution:
    """Those with the least and the greatest value of each parameter, among the valid ones."""
    family, parameters = distribution.family, distribution.parameters
    valid = distribution.take(np.all([family.allows(*each) for each in parameters.items()], axis=0))
    columns = valid.parameters.values() if len(valid) else ()
    return valid.take(np.unique([(v.argmin(), v.argmax()) for v in columns]).astype(int))


def _compare(own: Distribution, y: Floats, given: Floats, right: Floats, source: str) -> None:
    for row in np.flatnonzero(np.abs(given - right) > _TOLERANCE):
        at = ", ".join(f"{name} = {values[row]:.6g}" for name, values in own.parameters.items())
        raise ValueError(
            f"cdf of the {own.family.name} family does not fit its {source}: at y = {y[row]:.6g} "
            f"with {at} it gives {given[row]:.6g}, not {right[row]:.6g}. Correct it, or leave it "
            "out to have the density integrated."
        )
