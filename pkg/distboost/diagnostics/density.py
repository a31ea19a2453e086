"""The joint density of two responses on a grid."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Floats
from distboost._util.arguments import checked_count
from distboost.data import Frame
from distboost.diagnostics.grid import Covariates, labelled, product
from distboost.diagnostics.quantities import distribution_at
from distboost.diagnostics.scenarios import Conditioning
from distboost.records import FitRecord

#: The grid follows each margin's quantiles out to this Normal score.
_REACH = 3.9
#: Rows are evaluated in blocks of about this many densities.
_BLOCK = 200_000


def density_table(record: FitRecord, conditioning: Conditioning, points: int) -> pd.DataFrame:
    """The responses, any ``by``, ``density``, and the ``probability`` within each contour."""
    if record.family.n_responses != 2:
        raise ValueError("A joint density needs a model of two responses.")
    levels = special.ndtr(np.linspace(-_REACH, _REACH, checked_count("points", points, 10)))
    tables, covariates = [], Covariates(record.spec, conditioning.at)
    covariates.check_range(record)
    for scenario in conditioning.scenarios(record.spec, ()):
        eta = record.linear_predictors(scenario.rows)
        complete = np.flatnonzero(~np.isnan(eta).any(axis=1))
        if len(complete):
            rows, weights = scenario.rows.take(complete), scenario.weights[complete]
            grid, values = _mixture(record, rows, eta[complete], weights, levels)
            keys = (
                grid
                if conditioning.by is None
                else grid.assign(**{conditioning.by: scenario.group})
            )
            tables.append(labelled(covariates.shown(keys), values))
    if not tables:
        raise ValueError(
            "No row of over can be used: each has a missing value or a weight of zero."
        )
    return pd.concat(tables, ignore_index=True)


def _mixture(
    record: FitRecord, rows: Frame, eta: Floats, weights: Floats, levels: Floats
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    margins = record.frozen(eta, None).margins
    axes = [_axis(margin, levels) for margin in margins]
    names = record.spec.response_names
    grid = product([pd.Index(axis, name=name) for axis, name in zip(axes, names, strict=True)])
    pairs, density = grid.to_numpy()[:, None], np.zeros(len(grid))
    step = max(_BLOCK // len(grid), 1)
    for start in range(0, len(weights), step):
        block = np.arange(len(weights))[start : start + step]
        joint = distribution_at(record, rows.take(block), eta[block])
        density += joint.pdf(pairs) @ (weights[block] / weights.sum())
    areas = np.outer(*map(np.gradient, axes))
    return grid, {"density": density, "probability": _enclosed(density.reshape(areas.shape), areas)}


def _enclosed(density: Floats, areas: Floats) -> Floats:
    """For each cell, the probability of the region of higher density."""
    # A contour cuts through cells, so each one's mass is spread over the densities that it spans.
    span = np.minimum(np.hypot(*np.gradient(density)), density)
    heights = (density[..., None] + span[..., None] * np.linspace(-0.4, 0.4, 5)).ravel()
    order = np.argsort(-heights)
    mass = (heights * areas.repeat(5))[order]
    return np.interp(-density.ravel(), -heights[order], (mass.cumsum() - mass / 2) / mass.sum())


def _axis(margin: Any, levels: Floats) -> Floats:
    """Points that lie closest where the mass is, however skewed the margin."""
    quantiles = margin.ppf(levels[:, None])
    # In each tail, follow the rows that reach furthest into it.
    spread = np.linspace(0, 1, len(levels))
    return np.unique([np.quantile(row, p) for row, p in zip(quantiles, spread, strict=True)])
