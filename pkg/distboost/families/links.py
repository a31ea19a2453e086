"""A parameter's start and bounds on the scale of any link. The links are in the core."""

from __future__ import annotations

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost.families.definition import FAR, Limits, Parameter

#: The open interval of parameter values that each link can give.
LINK_RANGES: dict[str, tuple[float, float]] = _core.link_ranges()

#: Under these links a predictor has the units of a power of its parameter.
_POWER_LINKS = ("identity", "sqrt", "inverse", "mu^2", "1/mu^2")


def check_link(link: object, parameter: Parameter, family: str) -> None:
    lower, upper = LINK_RANGES[parameter.scale]
    usable = [name for name, (low, high) in LINK_RANGES.items() if low < upper and lower < high]
    if link not in usable:
        raise ValueError(
            f"{link!r} is not a link for {parameter.name} of the {family} family; "
            f"choose from {', '.join(usable)}"
        )


def linked_ends(link: str, parameter: Parameter) -> Floats:
    """The least and the greatest predictor that gives the parameter a value."""
    if link == parameter.scale:
        return np.array([-np.inf, np.inf])
    return np.sort(_core.link(link, np.clip(LINK_RANGES[parameter.scale], *LINK_RANGES[link])))


def linked_start(link: str, parameter: Parameter, start: float, limits: Limits) -> float:
    """The start on the link scale, inside the soft bounds."""
    lower, upper = LINK_RANGES[link]
    if parameter.follows_data and not lower < start < upper:
        raise ValueError(
            f"the {link} link keeps {parameter.name} between {lower:g} and {upper:g}, but the "
            f"response puts it near {start:.4g}; choose another link"
        )
    reachable = _within_range(link, parameter, start, limits)
    return float(_core.link(link, np.clip(start, reachable.soft_lower, reachable.soft_upper)))


def linked_bounds(link: str, parameter: Parameter, start: float, limits: Limits) -> Floats:
    """One row of ``Family.bounds``."""
    reachable = _within_range(link, parameter, start, limits)
    hard, soft = np.sort(_core.link(link, np.reshape(reachable[:4], (2, 2))))
    if link == parameter.scale:
        step = limits.step
    elif link not in _POWER_LINKS:
        step = min(limits.step, 2.0)
    else:
        step = np.inf if parameter.follows_data else soft[1] - soft[0]
    return np.array([*hard, *soft, step])


def _within_range(link: str, parameter: Parameter, start: float, limits: Limits) -> Limits:
    """The limits, drawn in to values that the link can give."""
    if link == parameter.scale:
        return limits
    lower, upper = LINK_RANGES[link]
    if lower == -np.inf:
        return limits
    unit = start - lower if parameter.follows_data and start > lower else 1.0
    # Beside a shift or an upper end of 1, smaller gaps would be lost to rounding.
    least = lower + max(unit * np.exp(-FAR), lower * 1e-12)
    most = min(lower + unit * np.exp(FAR), upper - np.exp(-FAR))
    soft_least = max(lower + unit * np.exp(-20 if parameter.follows_data else -3), least)
    soft_most = min(most, upper - np.exp(-20 if parameter.follows_data else -3))
    hard = np.clip(limits[:2], least, most)
    soft = np.clip(np.clip(limits[2:4], soft_least, soft_most), *hard)
    return Limits(hard[0], hard[1], soft[0], soft[1], limits.step)
