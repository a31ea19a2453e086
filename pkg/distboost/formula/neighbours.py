"""The map of a Markov random field, from the forms in which people have one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from distboost.data.columns import level_name, tidy
from distboost.data.limits import MAX_BORDERS, MAX_COEFFICIENTS, check_limit
from distboost.data.messages import listing
from distboost.formula.algebra import natural_order

_FORMS = (
    "a dict from each region to its neighbours, a list or two-column frame of neighbouring pairs, "
    "a square frame labelled by region, a networkx graph or libpysal weights"
)


def neighbour_lists(source: Any) -> dict[str, list[str]]:
    """Each region's neighbours, by name."""
    if isinstance(source, pd.DataFrame):
        source = _from_frame(source)
    elif isinstance(source, pd.Series):
        source = source.to_dict()
    elif hasattr(source, "adj") or hasattr(source, "neighbors"):
        source = source.adj if hasattr(source, "adj") else source.neighbors
    if isinstance(source, Mapping):
        return {_name(region): _names(others) for region, others in source.items()}
    is_list = isinstance(source, list | tuple | set) or np.ndim(source) == 2
    pairs = [_names(pair) for pair in source] if is_list else []
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"bnd must be {_FORMS}.")
    neighbours: dict[str, list[str]] = {}
    for region, other in pairs:
        neighbours.setdefault(region, []).append(other)
    return neighbours


def read_map(source: Any) -> tuple[tuple[str, ...], list[tuple[int, int]]]:
    """The sorted regions, and each border once. A border may be listed from either side."""
    neighbours = neighbour_lists(source)
    regions = sorted(set(neighbours).union(*neighbours.values()), key=natural_order)
    check_limit(len(regions), MAX_COEFFICIENTS, "the map", "regions")
    position = {region: i for i, region in enumerate(regions)}
    pairs = ((position[a], position[b]) for a, others in neighbours.items() for b in others)
    borders = sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
    check_limit(len(borders), MAX_BORDERS, "the map", "borders", "Is it a table of distances?")
    if not borders:
        raise ValueError("no two regions of the map are neighbours.")
    return tuple(regions), borders


def _from_frame(frame: pd.DataFrame) -> Any:
    rows, columns = _names(frame.index), _names(frame.columns)
    if sorted(rows) != sorted(columns):
        if len(columns) == 2:
            return list(frame.itertuples(index=False))
        raise ValueError(
            "bnd's rows and columns must be labelled by the same regions, but only one of them "
            f"has {listing(sorted(set(rows) ^ set(columns)))}."
        )
    adjacent = np.nan_to_num(frame.to_numpy(np.float64, na_value=0.0)) != 0
    return {row: [columns[j] for j in np.flatnonzero(adjacent[i])] for i, row in enumerate(rows)}


def _name(region: Any) -> str:
    return tidy(level_name(region))


def _names(regions: Any) -> list[str]:
    if isinstance(regions, str) or not isinstance(regions, Iterable):
        regions = [regions]
    return [_name(region) for region in regions if pd.isna(region) is not True]
