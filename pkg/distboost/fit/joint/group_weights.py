"""Random effects under sampling weights: the multilevel pseudo-likelihood.

A row's weight is that of its group times its own within the group, where those add up to the
group's effective size (Pfeffermann et al. 1998). The group's weight multiplies its prior too, or a
group that stands for many would pass for a large one.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Floats
from distboost.design.joint import Prior
from distboost.fit.joint.parts import Part
from distboost.fit.joint.problem import JointProblem


def with_group_weights(problem: JointProblem) -> JointProblem:
    """The weights of the term with the most groups average 1, as REML counts each group once."""
    designs = [design for design, prior in enumerate(problem.priors) if prior.random]
    if problem.unit_weight is None or not designs:
        return problem
    sums = problem.total(partial(_group_sums, designs, problem.unit_weight))
    seen = {
        design: (totals > 0, squares[totals > 0] / totals[totals > 0])
        for design, (totals, squares) in zip(designs, sums, strict=True)
        if totals.any()
    }
    priors = list(problem.priors)
    unit = max((own for _, own in seen.values()), key=len, default=np.ones(1)).mean()
    for design, (is_seen, own) in seen.items():
        weights = np.full(len(is_seen), own.mean() / unit)
        weights[is_seen] = own / unit
        priors[design] = _weighted(priors[design], weights)
    return replace(problem, priors=tuple(priors), unit_weight=float(problem.unit_weight * unit))


def group_weights(prior: Prior) -> Floats | None:
    """Of a random effect, if it has any."""
    penalty = prior.penalty if prior.sparse_penalty is None else prior.sparse_penalty
    return None if penalty is None else penalty.diagonal()


def _weighted(prior: Prior, weights: Floats) -> Prior:
    prior = replace(prior, group_weight=float(weights.mean()))
    if prior.sparse_penalty is None:
        return replace(prior, penalty=np.diag(weights))
    return replace(prior, sparse_penalty=sparse.coo_array(sparse.diags_array(weights)))


def _group_sums(designs: list[int], unit: float, part: Part) -> tuple[Floats, ...]:
    """For each design: its groups' sums of the weights, and of their squares."""
    weights, sums = part.weights / unit, []
    for design in designs:
        own: Any = part.learners[design]
        sizes = (own.codes >= 0) * weights * (1.0 if own.values is None else own.values**2)
        totals = partial(np.bincount, np.maximum(own.codes, 0), minlength=own.n_groups)
        sums.append(np.array([totals(sizes), totals(sizes * weights)], np.float64))
    return tuple(sums)
