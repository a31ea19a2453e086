"""``bmrf``: a Markov random field, on a map in any of the forms in which people have one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from distboost._arrays import Floats
from distboost._util.limits import MAX_BORDERS, MAX_COEFFICIENTS, check_limit
from distboost._util.messages import listing, quoted
from distboost.data import Frame, as_frame, level_name, tidy
from distboost.data.checks import fold
from distboost.data.columns import natural_order
from distboost.design import Basis, bases, penalties
from distboost.terms.base import Term
from distboost.terms.builder import Builder, Options, TermKind, only_argument
from distboost.terms.penalised import Effect, centred_matrices
from distboost.terms.syntax import Call
from distboost.terms.training import TrainingVariables
from distboost.terms.variables import Factor

_FORMS = (
    "a dict from each region to its neighbours, a list or two-column frame of neighbouring pairs, "
    "a square frame labelled by region, a networkx graph or libpysal weights"
)


class Regions(Effect):
    """A Markov random field: a coefficient for each region of a map, close to its neighbours'."""

    def __init__(self, regions: Factor, borders: list[tuple[int, int]], center: bool) -> None:
        self.regions, self.borders, self.center = regions, borders, center
        self.n_columns = len(regions.levels)
        first, second = np.array(borders).reshape(-1, 2).T
        graph = sparse.coo_matrix((np.ones(len(first)), (first, second)), (self.n_columns,) * 2)
        self._pieces = int(connected_components(graph, directed=False)[0])
        self.nullity = 0 if center else self._pieces
        self.dense, self.spans_constant = center, not center

    def basis(self, frame: Frame) -> Basis:
        return bases.indicator_basis(self.regions.codes(frame), self.n_columns)

    def matrices(self) -> tuple[Floats, Floats | None]:
        penalty = penalties.graph_penalty(self.n_columns, self.borders)
        return centred_matrices(penalty, self._pieces) if self.center else (penalty, None)

    def names(self) -> list[str]:
        return list(self.regions.levels)


def _bmrf(builder: Builder, call: Call, options: Options) -> Term:
    if "bnd" not in options:
        raise ValueError(
            "it needs a map. Write bmrf(region, bnd=neighbours) and pass "
            'context={"neighbours": {"a": ["b", "c"], ...}}.'
        )
    observed = builder.grouping(only_argument(call), call)
    names, borders = _read_map(options.value("bnd"))
    if isinstance(builder.source, TrainingVariables):
        _check_spellings(names, observed)
    regions = replace(observed, levels=names, shares=None)
    if absent := [level for level in observed.levels if not regions.knows(level)]:
        raise ValueError(f"the map has no region {listing(absent)}; it has {listing(names)}.")
    effect = Regions(regions, borders, options.flag("center", False))
    return builder.penalised("mrf", effect, options.smoothness(4.0), builder.by(options))


def _check_spellings(names: tuple[str, ...], observed: Factor) -> None:
    """Refuse one region typed in two ways, unless ``C()`` keeps both apart in the data."""
    seen: dict[str, str] = {}
    for name in names:
        twin = seen.setdefault(fold(name), name)
        if twin != name and not {twin, name} <= set(observed.levels):
            raise ValueError(
                f"the map has the regions {quoted(twin)} and {quoted(name)}, which differ only in "
                "case, spaces or punctuation. Spell them alike."
            )


def _check_no_header(pairs: list[list[str]], header: list[str] | None) -> None:
    """Without column names, a header is a first pair that recurs and borders nothing else."""
    if header is None:
        first = pairs[0]
        touching = [pair for pair in pairs[1:] if set(pair) & set(first)]
        if not touching or any(pair != first for pair in touching):
            return
        header = first
    if list(map(fold, header)) in (list(map(fold, pair)) for pair in pairs):
        raise ValueError(
            f"The map's pairs of neighbours have the header {listing(header)} as a row. Drop it."
        )


def _neighbour_lists(source: Any) -> dict[str, list[str]]:
    """Each region's neighbours, by name."""
    header = None
    if isinstance(nw.from_native(source, pass_through=True), nw.DataFrame):
        source = source if isinstance(source, pd.DataFrame) else as_frame(source).to_pandas()
        header = _names(source.columns) if isinstance(source.columns[0], str) else None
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
    _check_no_header(pairs, header)
    neighbours: dict[str, list[str]] = {}
    for region, other in pairs:
        neighbours.setdefault(region, []).append(other)
    return neighbours


def _read_map(source: Any) -> tuple[tuple[str, ...], list[tuple[int, int]]]:
    """The sorted regions, and each border once. A border may be listed from either side."""
    neighbours = _neighbour_lists(source)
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


BMRF = TermKind(
    "bmrf", ("bnd", "center"), _bmrf, takes_levels=True, readers={"bnd": _neighbour_lists}
)
