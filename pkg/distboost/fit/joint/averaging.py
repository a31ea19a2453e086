"""Where the likelihood is averaged over the uncertain locations, as REML does."""

from __future__ import annotations

from functools import partial

import numpy as np

from distboost._arrays import Floats
from distboost.families import Family
from distboost.families.base import MarginFamily, NamedFamily
from distboost.families.roles import SHAPE, roles
from distboost.fit.joint.parts import Part
from distboost.fit.joint.problem import JointProblem

_GLM_FAMILIES, _CUSPED_FAMILIES = {"NO", "LOGNO", "GA", "IG"}, {"PE", "SEP3", "BCPE", "BCPEo"}
#: In their location, under its identity link.
_SYMMETRIC_FAMILIES = {"NO", "LOGNO", "LO", "TF", "PE"}


def has_reml(problem: JointProblem, designs: list[int]) -> bool:
    """As in lm, glm, gam and lmer. Any other classical fit is plain maximum likelihood.

    A density with a cusp has no curvature to speak of, unless it is averaged as REML does.
    """
    family = problem.family
    names = [margin.name for margin in family.margins if isinstance(margin, NamedFamily)]
    priors = (problem.priors[design] for design in designs)
    is_glm = family.is_exact and family.n_responses == 1 and bool(_GLM_FAMILIES & set(names))
    return is_glm or bool(_CUSPED_FAMILIES & set(names)) or any(p.is_estimated for p in priors)


def reml_shares(problem: JointProblem) -> Floats:
    """For each parameter, the share of its margin's rows that are neither open nor truncated.

    REML makes up for residuals that the locations have shrunk, and only these rows have one. In the
    others a location and a scale are far from orthogonal, so that it would bias the scale.
    """
    if problem.family.is_exact:
        return np.ones(len(problem.family.parameters))
    closed, weight = problem.total(partial(_closed_weights, problem.family))
    return closed / weight


def _closed_weights(family: Family, part: Part) -> tuple[Floats, float]:
    weight = part.weights.sum()
    closed, observed = np.full(len(family.parameters), weight), family.observed(part.response)
    for (margin, own), seen in zip(family.margin_slices(), observed, strict=True):
        if margin.is_exact:
            continue
        least, _, _, has_mass, _ = margin.support.range
        is_closed = seen.exact | ((seen.lower > least) & np.isfinite(seen.upper))
        is_whole = (seen.left < least if has_mass else seen.left <= least) & np.isinf(seen.right)
        closed[own] = (part.weights * (is_closed & is_whole)).sum()
    return closed, weight


def averages_locations(family: Family) -> bool:
    """Whether a location's score is skewed, so that its mode is not where its average vanishes."""
    return any(map(_is_skewed, family.margins))


def needs_damping(family: Family) -> bool:
    """Whether another parameter can all but stand in for what that average adds to a location."""
    return not family.is_exact or any(_has_shape(m) and _is_skewed(m) for m in family.margins)


def _is_skewed(margin: MarginFamily) -> bool:
    """At a moving end the average is infinite. A custom family with a shape may have one."""
    is_plain = next(iter(margin.links.values())) == "identity" and margin.is_exact
    if isinstance(margin, NamedFamily):
        return not (margin.end_moves or (is_plain and margin.name in _SYMMETRIC_FAMILIES))
    return margin.discrete or not (_has_shape(margin) or is_plain)


def _has_shape(margin: MarginFamily) -> bool:
    """Of a density. A probability of a point mass is none."""
    is_shape = (roles(margin) >= SHAPE) & [link != "logit" for link in margin.links.values()]
    return bool(is_shape.any()) and not margin.discrete
