"""Distributional conformal prediction (Chernozhukov, Wüthrich and Zhu 2021), with equal tails.

Among m exchangeable rows, a new residual falls below the j-th smallest with probability
j / (m + 1). Each stored quantile lies midway between that residual and the next one further out.
That keeps the guarantee, and no single row's residual is kept.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Floats
from distboost._util.messages import listing, quoted
from distboost.data import Frame, Numbers, tidy
from distboost.diagnostics.groups import split_rows
from distboost.diagnostics.residuals import quantile_residuals
from distboost.families.calibrated import FURTHEST, OUTER_TAILS, ScoreMap, rows_for
from distboost.inference.censored_scores import CensoredScores, check_recoverable
from distboost.records import FitRecord
from distboost.records.calibration import Calibration, Groups
from distboost.terms.hidden import Pseudonyms

_INNER_TAILS = (0.25, 0.2, 0.15, 0.3, 0.4, 0.35, 0.45)
#: From this many rows on, each whole percent is a level too.
_MANY_ROWS = 2000
_LEAST_ROWS = rows_for(OUTER_TAILS[0])
#: Rows are compared with the training rows in at most this many covariates.
_MOST_COMPARED = 20


def calibration_of(record: FitRecord, frame: Frame, by: str | None, seed: int) -> Calibration:
    """For a record that has none."""
    if not isinstance(by, str | None):
        raise TypeError(f"by must be the name of one column, not {type(by).__name__}.")
    check_recoverable(record, frame)
    residuals = quantile_residuals(record, frame, seed).to_numpy()
    weights = record.spec.weights(frame)
    usable = ~np.isnan(residuals).any(axis=1) & (weights > 0)
    if by is not None:
        usable &= ~frame.missing([by])
    rows = np.flatnonzero(usable)
    frame, residuals, weights = frame.take(rows), residuals[rows], weights[rows]
    if not _suffice(weights):
        raise ValueError(f"{_shortage(weights, '')} {_advice()}")
    members, groups = [np.arange(len(rows))], None
    if by is not None:
        named = split_rows(frame, by)
        if small := [name for name, own in named.items() if not _suffice(weights[own])]:
            where = f" in the group {quoted(small[0])} of {quoted(by)}"
            others = f" The same goes for {listing(small[1:], 5)}." * (len(small) > 1)
            raise ValueError(f"{_shortage(weights[named[small[0]]], where)}{others} {_advice()}")
        groups = _groups(record, frame, by, named)
        codes = groups.codes(frame)
        members += [np.flatnonzero(codes == code) for code in range(len(groups))]
    maps = []
    for side, z in enumerate(residuals.T):
        scores = CensoredScores.of(record, frame, side, z)
        maps.append(
            tuple(replace(_score_map(*scores.sample(own)), rows=len(own)) for own in members)
        )
    return Calibration(tuple(maps), groups)


def check_held_out(record: FitRecord, frame: Frame, training: Frame) -> None:
    """Refuse rows that are mostly the training rows, whose residuals are too small."""
    own, seen = _fingerprints(record, frame), _fingerprints(record, training)
    repeats = own.isin(seen[~seen.duplicated(keep=False)]).sum()
    # However coarse the data, chance matches at most 1/e of new rows to a unique training row.
    is_too_many = repeats > len(own) * np.exp(-1) + 1.5 * np.sqrt(len(own))
    if is_too_many or np.array_equal(own, seen):
        raise ValueError(
            "These are mostly training rows, which would make the intervals too short. Calibrate "
            "on rows that took no part in the fit."
        )


def _fingerprints(record: FitRecord, frame: Frame) -> pd.Series:
    used = (name for j in record.used_terms() for name in record.spec.terms[j].columns)
    table = pd.DataFrame(record.spec.response(frame))
    complete = table.notna().all(axis=1)
    for name in list(dict.fromkeys(used))[:_MOST_COMPARED]:
        column = frame[name]
        values = column.floats() if isinstance(column, Numbers) else column.to_pandas()
        table[name] = np.asarray(values)
    return pd.util.hash_pandas_object(table[complete], index=False)


def _groups(record: FitRecord, frame: Frame, by: str, named: dict[str, Any]) -> Groups:
    column = frame[by]
    if isinstance(column, Numbers) and len(np.unique(column.floats())) > len(named):
        values, weights = column.floats(), record.spec.weights(frame)
        quartiles = np.unique(np.quantile(values, [0.25, 0.5, 0.75], method="midpoint"))
        edges: list[float] = []
        for edge in quartiles:
            start = edges[-1] if edges else -np.inf
            sides = (values > start) & (values <= edge), values > edge
            edges += [edge] * all(_suffice(weights[own]) for own in sides)
        return Groups(by, (), "", np.array(edges, np.float64))
    digest = Pseudonyms(record.salt)
    return Groups(by, tuple(digest(tidy(name)) for name in named), record.salt, np.zeros(0))


def _score_map(residuals: Floats, weights: Floats) -> ScoreMap:
    order = np.argsort(residuals)
    z, weights = np.clip(residuals[order], -FURTHEST, FURTHEST), weights[order]
    lower, upper = _half(z, weights), _half(-z[::-1], weights[::-1])
    if OUTER_TAILS[0] not in lower or OUTER_TAILS[0] not in upper:
        raise ValueError(
            f"The fit is too far off to calibrate: a tenth of the rows lie over {FURTHEST:g} "
            "standard deviations out. Use a family with a free scale or a heavier tail."
        )
    shares = (weights.cumsum() - weights / 2) / weights.sum()
    middle = min(max(int(shares.searchsorted(0.5)), 1), len(z) - 1)
    knots = lower | {0.5: z[middle - 1 : middle + 1].mean()}
    knots |= {1 - tail: -score for tail, score in upper.items()}
    levels, scores = np.array(sorted(knots.items())).T
    # Tied responses must stay inside an interval in spite of rounding, and the map must rise.
    return ScoreMap(len(z), levels, np.sort(scores) + 1e-7 * special.ndtri(levels))


def _half(z: Floats, weights: Floats) -> dict[float, float]:
    """The scores at the lower tails that have two rows to themselves, and a finite quantile."""
    chances = _chances(weights)
    percents = [k / 100 for k in range(1, 50)] * (len(z) >= _MANY_ROWS)
    knots: dict[float, float] = {}
    taken = {(len(z) - 1) // 2}
    for tail in (*OUTER_TAILS, *_INNER_TAILS, *percents):
        j = int(chances.searchsorted(tail * (1 + 1e-12), "right")) - 1
        if (
            j >= 1
            and abs(z[j]) < FURTHEST
            and (tail in OUTER_TAILS or taken.isdisjoint((j - 1, j)))
        ):
            knots[tail] = z[j - 1 : j + 1].mean()
            taken |= {j - 1, j}
    return knots


def _chances(weights: Floats) -> Floats:
    """That a new row falls below each of these, if its weight is that of a typical unit."""
    weights = weights / weights.max()
    new = weights @ weights / weights.sum()
    return (weights.cumsum() - weights + new) / (weights.sum() + new)


def _suffice(weights: Floats) -> bool:
    """Whether the first outer tail has two rows beyond it, even if they are the heaviest."""
    return len(weights) > 1 and _chances(np.sort(weights)[::-1])[1] <= OUTER_TAILS[0] * (1 + 1e-12)


def _shortage(weights: Floats, where: str) -> str:
    uneven = ", with such uneven weights" * (len(weights) >= _LEAST_ROWS)
    return f"There are too few complete rows{where} to calibrate on: {len(weights):,}{uneven}."


def _advice() -> str:
    needs = (f"{rows_for(tail)} for {1 - 2 * tail:.0%}" for tail in OUTER_TAILS[:3])
    return f"Conformal intervals need {', '.join(needs)}."
