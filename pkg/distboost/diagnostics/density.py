"""The joint density of two responses on a grid."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Bools, Floats, Ints
from distboost._util.arguments import checked_count
from distboost.data import Frame, level_name
from distboost.diagnostics.classes import classes_of
from distboost.diagnostics.grid import Covariates, labelled, product
from distboost.diagnostics.made_up import distribution_at, stated_trials
from distboost.diagnostics.scenarios import NO_USABLE_ROW, Conditioning
from distboost.records import FitRecord

#: The grid follows each margin's quantiles out to this Normal score.
_REACH = 3.9
#: Rows are evaluated in blocks of about this many densities.
_BLOCK = 200_000


class Scale(NamedTuple):
    """What a figure must know of one response."""

    is_discrete: bool
    atoms: tuple[float, ...]
    #: Of each value that stands for a class.
    names: dict[float, str]


def scales(record: FitRecord) -> list[Scale]:
    names = {
        own.side: {own.value_of(label): level_name(label) for label in own.labels}
        for own in classes_of(record).values()
    }
    margins = enumerate(record.family.margins)
    return [Scale(own.discrete, own.support.atoms, names.get(k, {})) for k, own in margins]


class _Axis(NamedTuple):
    values: Floats
    #: The length, or the number of counts, that each value stands for; one for a point mass.
    widths: Floats
    is_atom: Bools
    #: Whether the density changes within a value's cell.
    is_smooth: bool

    def parts(self) -> list[tuple[Ints, bool]]:
        """The places of each point mass and of the rest, and whether they are smooth."""
        atoms = [(at, False) for at in np.argwhere(self.is_atom)]
        return [*atoms, (np.flatnonzero(~self.is_atom), self.is_smooth)]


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
        raise ValueError(NO_USABLE_ROW)
    return pd.concat(tables, ignore_index=True)


def _mixture(
    record: FitRecord, rows: Frame, eta: Floats, weights: Floats, levels: Floats
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    margins = record.frozen(eta, stated_trials(record, rows)).margins
    axes = [_axis(margin, levels) for margin in margins]
    names = record.spec.response_names
    grid = product([pd.Index(own.values, name=name) for own, name in zip(axes, names, strict=True)])
    pairs = grid.to_numpy().reshape(*(len(own.values) for own in axes), 1, 2)
    density = np.zeros(pairs.shape[:2])
    step = max(_BLOCK // len(grid), 1)
    for start in range(0, len(weights), step):
        block = np.arange(len(weights))[start : start + step]
        joint = distribution_at(record, rows.take(block), eta[block])
        density += joint.pdf(pairs) @ (weights[block] / weights.sum())
    return grid, {"density": density.ravel(), "probability": _enclosed(density, *axes)}


def _enclosed(cells: Floats, first: _Axis, second: _Axis) -> Floats:
    """For each cell, the probability of the region of higher density.

    A mass cannot be compared with a density, so the cells on each point mass are ranked among
    themselves. A region then holds its share of each part, and so of the whole.
    """
    probability = np.empty(cells.shape)
    for (rows, down), (columns, across) in itertools.product(first.parts(), second.parts()):
        part = cells[own := np.ix_(rows, columns)]
        areas = np.outer(first.widths, second.widths)[own]
        # A contour cuts through cells, so each one's mass is spread over the densities it spans.
        changes = [
            np.gradient(part, axis=k) for k, is_smooth in enumerate((down, across)) if is_smooth
        ]
        span = np.minimum(np.sqrt(sum(change**2 for change in changes)), part)
        shares = np.linspace(-0.4, 0.4, 5) if changes else np.zeros(1)
        heights = (part[..., None] + span[..., None] * shares).ravel()
        order = np.argsort(-heights)
        mass = (heights * areas.repeat(len(shares)) / len(shares))[order]
        higher = mass.cumsum() - mass * (0.5 if changes else 1)
        probability[own] = np.interp(-part, -heights[order], higher / (mass.sum() or 1.0))
    return probability.ravel()


def _axis(margin: Any, levels: Floats) -> _Axis:
    """Points that lie closest where the mass is, however skewed the margin."""
    family = margin.family
    atoms = np.array([] if family.discrete else family.support.atoms)
    low, high = (margin.mass(end) if end in atoms else 0.0 for end in family.support.range[:2])
    quantiles = margin.ppf(low + (1 - low - high) * levels[:, None])
    # In each tail, follow the rows that reach furthest into it.
    spread = np.linspace(0, 1, len(levels))
    values = np.unique([np.nanquantile(row, p) for row, p in zip(quantiles, spread, strict=True)])
    if family.has_classes or (family.discrete and np.ptp(values) < len(levels)):
        values = family.values if family.has_classes else np.arange(values[0], values[-1] + 1)
        return _Axis(values, np.ones(len(values)), np.zeros(len(values), np.bool_), False)
    values = np.unique(np.round(values)) if family.discrete else np.setdiff1d(values, atoms)
    widths = np.r_[np.gradient(values), np.ones(len(atoms))]
    order = np.argsort(values := np.r_[values, atoms])
    return _Axis(values[order], widths[order], np.isin(values[order], atoms), True)
