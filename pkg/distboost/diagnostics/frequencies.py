"""How often classes and counts occurred, beside how often the fit expects them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.stats.proportion import proportion_confint

from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_names
from distboost._util.messages import quoted
from distboost.data import Frame, level_name
from distboost.diagnostics.classes import classes_of
from distboost.diagnostics.residuals import margin_of
from distboost.families.observed import Observed
from distboost.records import FitRecord

#: By default, a reliability bin has at least this many rows, and there are at most so many bins.
_ROWS_PER_BIN, _MOST_BINS = 30, 10
#: A rootogram with more counts than this joins neighbours, and ends at this share of the rows.
_MOST_BARS, _SHOWN = 60, 0.995


@dataclass(frozen=True, eq=False)
class Scored:
    """The rows that have a response, a prediction and a weight."""

    record: FitRecord
    fitted: Any
    observed: tuple[Observed, ...]
    #: As numbers of independent rows.
    weights: Floats

    def sides(self, response: str | None, wanted: list[bool], need: str) -> list[int]:
        names = self.record.spec.response_names
        asked = map(names.index, checked_names(response, names, "response"))
        if not (sides := [side for side in asked if wanted[side]]):
            raise ValueError(f"{need}, which this model of {self.record.family.name} has not.")
        for side, seen in enumerate(self.observed):
            if side in sides and not seen.exact.all():
                raise ValueError(
                    f"{quoted(names[side])} is censored in some rows, so its frequencies are "
                    "unknown. Check the fit with plot_residuals."
                )
            if seen.is_truncated and sides != [side]:
                raise ValueError(
                    f"The truncation of {quoted(names[side])} also changes the other response's "
                    "frequencies. Check the fit with plot_residuals."
                )
        return sides

    def shares(self, side: int, edges: Floats) -> Floats:
        """By interval between the edges and by row, its probability given the truncation."""
        margin, seen = margin_of(self.fitted, side), self.observed[side]
        if not seen.is_truncated:
            return np.diff(margin.cdf(edges[:, None]), axis=0)
        tails = margin.logsf(np.clip(edges[:, None], seen.left, seen.right))
        return -np.diff(np.exp(tails - margin.log_probability(seen.left, seen.right)), axis=0)


def usable_rows(record: FitRecord, frame: Frame) -> Frame:
    known = np.column_stack([record.spec.response(frame), record.linear_predictors(frame)])
    if not (usable := ~np.isnan(known).any(axis=1) & (record.spec.weights(frame) > 0)).any():
        raise ValueError("No row can be counted: each has a missing value or a weight of zero.")
    return frame if usable.all() else frame.take(usable)


def reliability_table(
    rows: Scored, response: str | None, bins: int | None, alpha: float
) -> pd.DataFrame:
    record, tables = rows.record, []
    wanted = [margin.has_classes or margin.has_trials for margin in record.family.margins]
    for side in rows.sides(response, wanted, "A reliability table needs classes or successes"):
        weights = rows.weights * rows.observed[side].trials
        count = bins or int(np.clip(weights.sum() // _ROWS_PER_BIN, 2, _MOST_BINS))
        for event, predicted, occurred in _events(rows, side):
            places = _bins(predicted, weights, count)
            sizes = np.bincount(places, weights)
            means, shares = (
                np.bincount(places, weights * own)[sizes > 0] / sizes[sizes > 0]
                for own in (predicted, occurred)
            )
            sizes = sizes[sizes > 0]
            lower, upper = proportion_confint(shares * sizes, sizes, alpha, "wilson")
            keys = {"response": record.spec.response_names[side], "event": event}
            columns = {"predicted": means, "observed": shares, "lower": lower, "upper": upper}
            tables.append(pd.DataFrame(keys | columns | {"rows": sizes}))
    return pd.concat(tables, ignore_index=True)


def _events(rows: Scored, side: int) -> Iterator[tuple[str, Floats, Floats]]:
    """Each one's name, and each row's probability and share of it."""
    name, seen = rows.record.spec.response_names[side], rows.observed[side]
    classes, margin = classes_of(rows.record).get(name), margin_of(rows.fitted, side)
    if classes is None:
        if seen.is_truncated or rows.record.calibration is not None:
            raise ValueError("For truncated or calibrated counts of successes, use a rootogram.")
        trials = np.maximum(seen.trials, 1)
        yield "success", margin.mean() / trials, seen.y / trials
    elif classes.is_ordered:
        shares = rows.shares(side, np.append(-np.inf, classes.values))
        for k, above in enumerate(shares[::-1].cumsum(axis=0)[-2::-1]):
            sign, label = ("=", classes.labels[1]) if len(shares) == 2 else (">", classes.labels[k])
            yield f"{sign} {level_name(label)}", above, 1.0 * (seen.y > classes.values[k])
    else:
        for k, own in enumerate(classes.probabilities(rows.fitted).T):
            yield f"= {level_name(classes.labels[k])}", own, 1.0 * (seen.y == k)


def _bins(predicted: Floats, weights: Floats, count: int) -> Ints:
    """Of about equal weight. Equal predictions stay together."""
    places = np.unique(predicted.round(12), return_inverse=True)[1]
    masses = np.bincount(places, weights)
    middles = (masses.cumsum() - masses / 2) / masses.sum()
    return np.minimum(middles * count, count - 1).astype(np.intp)[places]


def rootogram_table(
    rows: Scored, response: str | None, max_count: int | None, alpha: float
) -> pd.DataFrame:
    record, tables = rows.record, []
    labelled = [own.side for own in classes_of(record).values() if not own.are_numbers]
    wanted = [own.discrete and j not in labelled for j, own in enumerate(record.family.margins)]
    for side in rows.sides(response, wanted, "A rootogram needs counts"):
        y, weights = rows.observed[side].y, rows.weights
        edges = _edges(y, max_count, record.family.margins[side].support.lower)
        shares = rows.shares(side, np.r_[-np.inf, edges[1:-1], np.inf]).clip(0, 1)
        places = edges[1:-1].searchsorted(y)
        expected, spread = shares @ weights, np.sqrt(shares * (1 - shares) @ weights)
        # On the scale of its root, a frequency is close to Normal.
        margin = special.ndtri(1 - alpha / 2) * spread / (2 * np.sqrt(np.maximum(expected, 1e-300)))
        columns = {
            "response": record.spec.response_names[side],
            "first": edges[:-1] + 1,
            "last": edges[1:],
            "observed": np.bincount(places, weights, len(expected)),
            "expected": expected,
            "lower": np.maximum(np.sqrt(expected) - margin, 0) ** 2,
            "upper": (np.sqrt(expected) + margin) ** 2,
        }
        table = pd.DataFrame(columns)
        tables.append(table[(table["expected"] > 1e-12) | (table["observed"] > 0)])
    return pd.concat(tables, ignore_index=True)


def _edges(y: Floats, max_count: int | None, least: float) -> Floats:
    """A bar has the counts above one edge, up to the next. The outer bars take all the rest."""
    last = y.max() if max_count is None else max(max_count, least)
    if max_count is None and last - least >= _MOST_BARS:
        last = np.quantile(y, _SHOWN, method="higher")
    first = least if y.min() - least <= last - y.min() or y.min() > last else y.min()
    width = (last - first) // (_MOST_BARS if max_count is None else 10 * _MOST_BARS) + 1
    inner = np.arange(first + width - 1, last + width, width)
    return np.r_[least - 1, inner, np.inf]
