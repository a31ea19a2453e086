"""Hands what the additive terms can express of a ``btree()`` over to them.

That is added to their coefficients and taken from the trees, so no prediction changes.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distboost._arrays import Floats
from distboost._util.runtime import Tick
from distboost.fit.joint.effects import exposure_of, term_values
from distboost.fit.joint.run import Run, run
from distboost.records import Pair
from distboost.records.joint import JointSettings
from distboost.records.tree_term import MainEffects


def find_main_effects(fitted: Run, pair: Pair, values: Floats, threads: int, tick: Tick) -> Run:
    """The trees' ``values``, fitted by the terms within their columns as a Normal mean."""
    problem, (k, term) = fitted.problem, pair
    within = problem.trees[term].within if problem.intercepts[k] else ()
    terms = tuple(j for j in problem.candidates[k] if j in within)
    target = replace(exposure_of(problem, k, values), candidates=(terms, ()))
    target = replace(target, intercepts=(problem.intercepts[k], True))
    first = run(target, JointSettings(), threads, tick)
    # The values are less noisy than the response, and their every ripple would get a term.
    noise = _information(fitted)[:, k] @ (values - first.out["eta"][:, 0]) ** 2
    strictness = problem.weights.sum() / fitted.unit / max(noise, 1e-300)
    if strictness < 2 or not first.order:
        return first
    return run(target, JointSettings(strictness=min(strictness, 1e6)), threads, tick)


def removed_from(main: Run | None) -> MainEffects:
    if main is None:
        return MainEffects(0.0, np.zeros(0, np.int32), np.zeros(0))
    own = main.solution
    return MainEffects(float(own.constants[0]), own.term, own.coefficients)


def with_main_effects(fitted: Run, main: dict[Pair, Run]) -> Run:
    """``fitted`` must have every term that the ``main`` effects of its trees have."""
    problem, constants = fitted.problem, fitted.out["constants"].copy()
    coefficients, effects = dict(fitted.coefficients), {}
    for (k, term), own in main.items():
        if (k, term) not in coefficients:
            continue
        slope = coefficients[k, term][0]
        constants[k] += slope * own.out["constants"][0]
        whole = term_values(problem, (k, term), coefficients[k, term][:, None])[:, 0]
        effects[k, term] = whole - slope * own.out["eta"][:, 0]
        for (_, j), values in own.coefficients.items():
            coefficients[k, j] = coefficients[k, j] + slope * values
            effects[k, j] = term_values(problem, (k, j), coefficients[k, j][:, None])[:, 0]
    information, changed = _information(fitted), []
    for candidate, _, edf, signal, *others in fitted.out["effects"]:
        if (pair := fitted.pairs[candidate]) in effects:
            weights, effect = information[:, pair[0]], effects[pair]
            signal = weights @ (effect - weights @ effect / (weights.sum() or 1)) ** 2 / 2
        changed.append((candidate, coefficients[pair], edf, signal, *others))
    return replace(fitted, out=fitted.out | {"constants": constants, "effects": changed})


def _information(fitted: Run) -> Floats:
    problem = fitted.problem
    likelihood = problem.family.likelihood(fitted.start.bounds)
    curvatures = likelihood.evaluate(problem.response, fitted.out["eta"])[2]
    used = (problem.weights[:, None] > 0) & np.isfinite(curvatures)
    return np.where(used, curvatures, 0.0) * problem.weights[:, None] / fitted.unit
