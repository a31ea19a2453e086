"""The one rule, for all models, that tells a gross error in the response from a long tail."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import special

from distboost._arrays import Bools, Floats
from distboost.families import Family
from distboost.families.sample import Sample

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


def unit_shifts(family: Family, response: Floats, weights: Floats) -> Floats:
    """What to add to log-likelihoods, so that densities and probabilities can be compared.

    A density has units, and a narrow interval is no less likely for being narrow.
    """
    shifts = np.zeros(len(response))
    for margin, seen in zip(family.margins, family.observed(response), strict=True):
        if margin.discrete or not (margin.scheme.censored or margin.support.atoms):
            continue
        inner = ~np.isin(seen.y, margin.support.atoms)
        values = seen.y[inner & (weights > 0)]
        values = values[:: 1 + len(values) // _SPREAD_ROWS]
        if len(values) and (spread := Sample(values, np.ones(len(values))).spread):
            widths = np.minimum(seen.upper - seen.lower, spread) + seen.exact
            shifts += inner * (np.log(spread) - np.log(widths))
    return shifts


def extreme_rows(log_likelihood: Floats, margin: float = MARGIN) -> tuple[Bools, float, float]:
    """The rows beyond a gap, the log-likelihood that they are below, and the median.

    A long tail has no gap. It belongs to the data, and the mean would be too low without it.
    """
    log_likelihood = np.fmax(log_likelihood, -1e300)
    # NumPy's sort is vectorised, and its search for several quantiles is not.
    ranks = np.arange(len(log_likelihood))
    low, median, high = np.interp(
        np.array([0.1, 0.5, 0.9]) * ranks[-1], ranks, np.sort(log_likelihood)
    )
    floor = median - margin - _SPREADS * (high - low)
    if log_likelihood.min() > floor:
        return np.zeros(len(log_likelihood), np.bool_), floor, median
    deficits = median - log_likelihood
    ordered = np.sort(deficits)[::-1]
    is_gap = (ordered[:-1] >= median - floor) & (ordered[:-1] > GAP * ordered[1:])
    counts = [
        count for count in np.flatnonzero(is_gap) + 1 if _is_beyond_the_tail(ordered, int(count))
    ]
    return deficits >= (ordered[max(counts) - 1] if counts else np.inf), floor, median


def _is_beyond_the_tail(ordered: Floats, count: int) -> bool:
    """Under a Pareto tail, the log of each gap times its rank is exponential (Renyi)."""
    tail = ordered[count - 1 : count + 1 + np.clip(len(ordered) // 20, 3, _TAIL_ROWS)]
    gaps = -np.diff(np.log(tail[tail > 0]))
    if len(gaps) < 2:
        return True
    index = np.mean(gaps[1:] * np.arange(1, len(gaps)))
    return bool(count * gaps[0] > -np.log(_TAIL_CHANCE) * index)


def is_predictable(extreme: Bools, columns: Iterable[tuple[Floats, bool]], count: int) -> bool:
    """``columns`` gives the values of ``count`` covariates, and whether they are level codes."""
    for values, are_levels in columns if np.count_nonzero(extreme) > 1 else ():
        if are_levels:
            cells = values.astype(np.intp) + 2
        else:
            present = np.append(values[~np.isnan(values)], 0.0)
            edges = np.append(np.quantile(present, _CELL_EDGES, method="lower"), np.inf)
            # Ties with an edge get a cell of their own, and so do missing values.
            cells = edges.searchsorted(values) + edges.searchsorted(values, side="right")
        shares, counts = np.bincount(cells) / len(cells), np.bincount(cells, extreme).astype(int)
        chance = special.bdtrc(counts - 1, int(counts.sum()), shares)[counts > 1].min(initial=1)
        if chance * np.count_nonzero(shares) * count < _CHANCE:
            return True
    return False


def varies(response: Floats, n_responses: int) -> bool:
    return bool(np.ptp(response[:, :n_responses], axis=0).all())
