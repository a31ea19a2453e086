"""Any quantity of the predicted distribution, along one covariate or over two."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import MAX_POINTS, as_list, checked_names, checked_share
from distboost._util.messages import quoted
from distboost.data import Frame, Numbers
from distboost.data.genotypes.genome import GENOME
from distboost.diagnostics.bands import NO_BANDS, Bands, percentiles
from distboost.diagnostics.grid import Covariates, labelled, predictors_on_grid, product
from distboost.diagnostics.made_up import distribution_at
from distboost.diagnostics.quantities import Quantity, read_quantities
from distboost.diagnostics.scenarios import NO_USABLE_ROW, Conditioning, Scenario
from distboost.records import FitRecord

#: Made-up rows are predicted in blocks of about this many, which bounds the memory.
_BLOCK = 20_000


def useful_columns(record: FitRecord, by: str | None) -> list[str]:
    """The columns whose terms lowered the risk, the most useful first; or the first if none did."""
    totals = {name: total for name, total in _column_reductions(record).items() if name != by}
    return [name for name in totals if totals[name] > 0] or list(totals)[:1]


def leading_columns(
    record: FitRecord, given: Sequence[str | None], by: str | None = None
) -> list[str]:
    """The given names, with each None replaced by the most useful number column that is left."""
    covariates = Covariates(record.spec, None)
    ranked = (name for name in _column_reductions(record) if name not in (*given, by))
    spare = [name for name in ranked if not covariates.has_levels(name)]
    if len(spare) < given.count(None):
        raise ValueError("The model has too few number columns to choose from; name the axes.")
    return [spare.pop(0) if name is None else name for name in given]


def _column_reductions(record: FitRecord) -> dict[str, float]:
    """The risk reduction of the terms that read each column, the greatest first."""
    terms = record.spec.terms
    totals = dict.fromkeys((name for term in terms for name in term.columns), 0.0)
    for pair, reduction in record.contributions().items():
        shares = record.column_shares(*pair)
        for name, share in shares.items():
            totals[name] += reduction * share / (max(shares.values()) or 1)
    totals.pop(GENOME, None)
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def marginal_effect(
    record: FitRecord,
    names: Sequence[str],
    quantities: Sequence[Quantity],
    conditioning: Conditioning,
    points: int,
    bands: Bands = NO_BANDS,
) -> pd.DataFrame:
    """The named columns, any ``by``, then ``quantity``, ``value`` and any bands."""
    covariates = Covariates(record.spec, conditioning.at)
    grid = product([covariates.span(name, points) for name in names])
    covariates.check_range(record)
    scenarios = conditioning.scenarios(record.spec, names)
    if len(grid) * len(scenarios) > MAX_POINTS:
        raise ValueError(
            f"{len(scenarios):,} groups of {len(grid):,} points pass the limit of {MAX_POINTS:,}. "
            "Ask for fewer points, or choose groups in at."
        )
    tables: list[list[pd.DataFrame]] = [[] for _ in quantities]
    for scenario in scenarios:
        curves = _curves(record, covariates, grid, scenario, quantities, bands)
        if not curves:
            continue
        keys = grid if conditioning.by is None else grid.assign(**{conditioning.by: scenario.group})
        for own, quantity, columns in zip(tables, quantities, curves, strict=True):
            own.append(labelled(covariates.shown(keys), {"quantity": quantity.label, **columns}))
    if not tables[0]:
        raise ValueError(NO_USABLE_ROW)
    return pd.concat([table for own in tables for table in own], ignore_index=True)


def map_table(
    record: FitRecord,
    names: Sequence[str],
    quantities: Sequence[Quantity],
    at: Mapping[str, Any] | None,
    locations: Frame | None,
    points: int,
) -> pd.DataFrame:
    """The two coordinates, ``quantity`` and ``value``: on a grid, or at each of the locations."""
    if names[0] == names[1]:
        raise ValueError(f"A map needs two columns, but both are {quoted(names[0])}.")
    if locations is None:
        return marginal_effect(record, names, quantities, Conditioning(at=at), points)
    rows = Covariates(record.spec, at).hold(locations, ())
    coordinates = {}
    for name in names:
        column = rows[name]
        if not isinstance(column, Numbers):
            raise ValueError(f"The coordinate {quoted(name)} must hold numbers.")
        coordinates[name] = column.clock.index(column.values) if column.clock else column.floats()
    keys = pd.DataFrame(coordinates, locations.index)
    distribution = distribution_at(record, rows, record.linear_predictors(rows))
    return pd.concat(
        labelled(keys, {"quantity": quantity.label, "value": quantity.of(distribution, rows)})
        for quantity in quantities
    )


def centile_table(
    record: FitRecord,
    x: str,
    centiles: Any,
    response: str | None,
    conditioning: Conditioning,
    points: int,
    bands: Bands = NO_BANDS,
) -> pd.DataFrame:
    """``x``, any ``by``, ``response``, a column for each centile such as ``97%``, and any bands."""
    asked: dict[str, Any] = {}
    for centile in as_list(centiles):
        if centile == "mean":
            asked["mean"] = "mean"
        else:
            percent = checked_share("A centile", centile, 100)
            asked[f"{percent:g}%"] = ("quantile", percent / 100)
    shares = [quantity[1] for quantity in asked.values() if quantity != "mean"]
    if shares and max(shares) < 0.01:
        raise ValueError(
            "Centiles are percentages, such as [5, 50, 95], but these are all below 1. If they "
            "are meant, add a larger one."
        )
    tables = []
    for name in checked_names(response, record.spec.response_names, "response"):
        quantities = read_quantities(record, list(asked.values()), name)
        long = marginal_effect(record, [x], quantities, conditioning, points, bands)
        keys = long.iloc[: len(long) // len(asked), : long.columns.get_loc("quantity")]
        values = long.loc[:, "value":].to_numpy().reshape(len(asked), len(keys), -1)
        columns = dict(zip(asked, values[:, :, 0], strict=True))
        for centile, limits in zip(asked, values[:, :, 1:], strict=True):
            columns |= dict(zip([f"{centile} lower", f"{centile} upper"], limits.T, strict=False))
        tables.append(labelled(keys, {"response": name, **columns}))
    return pd.concat(tables, ignore_index=True)


def _curves(
    record: FitRecord,
    covariates: Covariates,
    grid: pd.DataFrame,
    scenario: Scenario,
    quantities: Sequence[Quantity],
    bands: Bands,
) -> list[dict[str, Floats]]:
    """Each quantity's weighted means over the scenario's complete rows, if any, and its bands."""
    records = [record, *bands.replicates]
    first = covariates.cross(grid.iloc[:1], scenario.rows)
    complete = ~np.any([np.isnan(predictors_on_grid(own, first)) for own in records], (0, 2))
    if not complete.any():
        return []
    base, weights = scenario.rows.take(complete), scenario.weights[complete]
    curves = np.empty((len(quantities), len(records), len(grid)))
    step = max(_BLOCK // len(base), 1)
    for start in range(0, len(grid), step):
        rows = covariates.cross(grid.iloc[start : start + step], base)
        for r, own in enumerate(records):
            distribution = distribution_at(own, rows, predictors_on_grid(own, rows), mixes=True)
            for q, quantity in enumerate(quantities):
                values = quantity.of(distribution, rows).reshape(-1, len(base))
                curves[q, r, start : start + step] = values @ (weights / weights.sum())
    if bands.limits is None:
        return [{"value": own[0], **percentiles(own[1:], bands.alpha)} for own in curves]
    limits = bands.limits.of_means(
        lambda points: covariates.cross(grid.iloc[points], base), len(grid), weights, quantities
    )
    return [
        {"value": own[0], "lower": lower, "upper": upper}
        for own, (_, lower, upper) in zip(curves, limits, strict=True)
    ]
