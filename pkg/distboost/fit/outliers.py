"""The one rule, for all models, that tells a gross error in the response from a long tail."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from distboost._arrays import Bools, Floats, Ints
from distboost._util.sums import Counts
from distboost.families import Family
from distboost.families.sample import Sample
from distboost.formula.outliers import code_limits, looks_like_code

#: A row is a gross outlier if its log-likelihood is this far below the median, plus so many
#: times the range between the deciles. For a Normal that is about nine standard deviations.
MARGIN = 25.0
_SPREADS = 10.0
#: Outliers widen the scale that they are judged by: to this margin, if they are one row in twenty.
MASKED_MARGIN = 8.0
#: It must also be this many times further below the median than the rows that are kept.
GAP = 4.0
#: And a Pareto tail, fitted to at most so many of those, must leave such a gap this rarely.
_TAIL_ROWS, _TAIL_CHANCE = 50, 0.005
#: Each fit without the outliers may reveal more.
MOST_REFITS = 5
#: Extreme rows are signal if they crowd into a level, or between two of these quantiles of a
#: number, more than they would by this chance.
_CELL_EDGES = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.999)
_CHANCE = 1e-3
#: A response's spread is only needed roughly.
_SPREAD_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Codes:
    """Tied responses that lie further from the bulk than it is wide.

    In many rows they widen a fitted scale until none is extreme, so they are found by their values.
    """

    family: Family
    #: For each margin.
    limits: list[tuple[float, float]]

    @classmethod
    def of(cls, family: Family, response: Floats, weights: Floats) -> Codes | None:
        found = (np.sort(y[own & (weights > 0)]) for y, own in _measured(family, response))
        limits = [code_limits(own, 1.0) for own in found]
        return cls(family, limits) if np.isfinite(limits).any() else None

    def rows(self, response: Floats) -> Bools:
        return np.any([own for _, own in self._beyond(response)], axis=0)

    def are_usual(self, response: Floats) -> bool:
        """Whether all look like codes, which are then no signal even if covariates predict them."""
        values = np.concatenate([y[own] for y, own in self._beyond(response)])
        return all(map(looks_like_code, np.unique(values).tolist()))

    def _beyond(self, response: Floats) -> Iterator[tuple[Floats, Bools]]:
        sides = zip(_measured(self.family, response), self.limits, strict=True)
        return ((y, own & ((y < low) | (y > high))) for (y, own), (low, high) in sides)


def _measured(family: Family, response: Floats) -> Iterator[tuple[Floats, Bools]]:
    """Each margin's values, and the rows where the family has no reason of its own for a tie."""
    for margin, seen in zip(family.margins, family.observed(response), strict=True):
        is_free = not (margin.has_classes or margin.has_trials)
        yield seen.y, seen.exact & ~np.isin(seen.y, margin.support.atoms) & is_free


def unit_spreads(family: Family, response: Floats, weights: Floats) -> list[float]:
    """For `unit_shifts`: of each margin that has both densities and probabilities, or else zero."""
    spreads = []
    for margin, seen in zip(family.margins, family.observed(response), strict=True):
        values = seen.y[:0]
        if not margin.discrete and (margin.scheme.censored or margin.support.atoms):
            values = seen.y[~np.isin(seen.y, margin.support.atoms) & (weights > 0)]
            values = values[:: 1 + len(values) // _SPREAD_ROWS]
        spreads.append(Sample(values, np.ones(len(values))).spread if len(values) else 0.0)
    return spreads


def unit_shifts(
    family: Family, response: Floats, weights: Any = None, spreads: list[float] | None = None
) -> Floats:
    """What to add to log-likelihoods, so that densities and probabilities can be compared.

    A density has units, and a narrow interval is no less likely for being narrow.
    """
    shifts, spreads = np.zeros(len(response)), spreads or unit_spreads(family, response, weights)
    for margin, seen, spread in zip(
        family.margins, family.observed(response), spreads, strict=True
    ):
        if spread:
            widths = np.minimum(seen.upper - seen.lower, spread) + seen.exact
            shifts += ~np.isin(seen.y, margin.support.atoms) * (np.log(spread) - np.log(widths))
    return shifts


def bulk_of(log_likelihood: Floats, margin: float) -> tuple[float, float]:
    """The log-likelihood that gross outliers are below, and the median."""
    # NumPy's sort is vectorised, and its search for several quantiles is not.
    ranks = np.arange(len(log_likelihood))
    low, median, high = np.interp(
        np.array([0.1, 0.5, 0.9]) * ranks[-1], ranks, np.sort(log_likelihood)
    )
    return median - margin - _SPREADS * (high - low), median


def extreme_rows(log_likelihood: Floats, margin: float = MARGIN) -> tuple[Bools, float, float]:
    """The rows beyond a gap, and `bulk_of`."""
    log_likelihood = np.fmax(log_likelihood, -1e300)
    floor, median = bulk_of(log_likelihood, margin)
    if log_likelihood.min() > floor:
        return np.zeros(len(log_likelihood), np.bool_), floor, median
    deficits = median - log_likelihood
    return deficits >= Deficits.of(deficits).least_gross(median - floor), floor, median


@dataclass(frozen=True, eq=False)
class Deficits:
    """How far rows are below the median log-likelihood, the worst first.

    No gap lies within a power of two, so of each only the first few and the last are kept.
    """

    values: Floats
    #: The rows that each stands for: itself, and those left out before it.
    counts: Ints

    @classmethod
    def of(cls, values: Floats, counts: Ints | None = None) -> Deficits:
        order = np.argsort(-values) if counts is None else np.lexsort((counts, -values))
        values = values[order]
        ranks = np.arange(1, len(values) + 1) if counts is None else counts[order].cumsum()
        falls = -np.frexp(np.maximum(values, 1e-300))[1]
        is_kept = np.arange(len(values)) - falls.searchsorted(falls) <= _TAIL_ROWS
        is_kept |= np.diff(falls, append=np.inf) > 0
        return cls(values[is_kept], np.diff(ranks[is_kept], prepend=0))

    def __add__(self, other: Deficits) -> Deficits:
        return self.of(np.append(self.values, other.values), np.append(self.counts, other.counts))

    def least_gross(self, least: float) -> float:
        """The last deficit of at least this size before a gap; infinite if there is no gap.

        A long tail has none. It belongs to the data, and the mean would be too low without it.
        """
        values, ranks = self.values, self.counts.cumsum()
        size = int(np.clip(ranks[-1] // 20, 3, _TAIL_ROWS))
        for i in np.flatnonzero((values[:-1] >= least) & (values[:-1] > GAP * values[1:]))[::-1]:
            if _is_beyond_the_tail(values[i : i + 2 + size], int(ranks[i])):
                return float(values[i])
        return np.inf


def _is_beyond_the_tail(tail: Floats, count: int) -> bool:
    """Under a Pareto tail, the log of each gap times its rank is exponential (Renyi)."""
    gaps = -np.diff(np.log(tail[tail > 0]))
    if len(gaps) < 2:
        return True
    index = np.mean(gaps[1:] * np.arange(1, len(gaps)))
    return bool(count * gaps[0] > -np.log(_TAIL_CHANCE) * index)


def is_predictable(extreme: Bools, columns: Iterable[tuple[Floats, bool]], count: int) -> bool:
    """``columns`` gives the values of ``count`` covariates, and whether they are level codes."""
    counts = (cell_counts(own[0], cell_edges(*own), extreme) for own in columns)
    return int(np.count_nonzero(extreme)) > 1 and is_crowded(counts, count)


def cell_edges(values: Floats, are_levels: bool) -> Floats | None:
    if are_levels:
        return None
    present = np.append(values[~np.isnan(values)], 0.0)
    return np.append(np.quantile(present, _CELL_EDGES, method="lower"), np.inf)


def cell_counts(values: Floats, edges: Floats | None, extreme: Bools) -> Counts:
    """Of all rows, and of the extreme ones."""
    if edges is None:
        cells = values.astype(np.intp) + 2
    else:
        # Ties with an edge get a cell of their own, and so do missing values.
        cells = edges.searchsorted(values) + edges.searchsorted(values, side="right")
    return Counts(np.array([np.bincount(cells), np.bincount(cells, extreme)], np.int64))


def is_crowded(covariates: Iterable[Counts], count: int) -> bool:
    for rows, counts in (own.values for own in covariates):
        chances = special.bdtrc(counts - 1, int(counts.sum()), rows / rows.sum())
        if chances[counts > 1].min(initial=1) * np.count_nonzero(rows) * count < _CHANCE:
            return True
    return False


def varies(response: Floats, n_responses: int) -> bool:
    return bool(np.ptp(response[:, :n_responses], axis=0).all())
