"""A fit beside the recorded times of some rows: Kaplan-Meier, concordance and the Brier score."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._util.arguments import check_choice, checked_names, checked_share
from distboost._util.messages import listing, quoted
from distboost.data import Frame
from distboost.diagnostics.concordance import Concordance, concordance
from distboost.diagnostics.grid import labelled
from distboost.diagnostics.groups import split_rows
from distboost.diagnostics.nonparametric import ProductLimit, Times, Turnbull
from distboost.diagnostics.people import whole_follow_ups
from distboost.diagnostics.quantities import checked_time, checked_times
from distboost.diagnostics.residuals import margin_of
from distboost.fit.joint.weights import unit_weight
from distboost.records import FitRecord

#: By default, scores run as far as a tenth of the rows are followed.
_FOLLOWED = 0.9
#: The times in a default table of Brier scores, and in their integral.
_SHOWN, _INTEGRATED = 20, 200


class NoEstimateError(ValueError):
    """These rows' survival cannot be estimated without the model."""


def time_responses(record: FitRecord, response: str | None) -> list[int]:
    """The named response, or else those in ``Surv()``, or else all."""
    names = record.spec.response_names
    if response is not None:
        return [names.index(name) for name in checked_names(response, names, "response")]
    times = [k for k, own in enumerate(record.spec.outcomes) if own.is_time]
    return times or list(range(len(names)))


def recorded_times(record: FitRecord, frame: Frame, side: int) -> tuple[Ints, Times]:
    """The rows that say something of this response, and what they say."""
    own, weights = record.observed(frame)[side], record.spec.weights(frame)
    is_blank = (own.lower <= own.left) & np.isposinf(own.upper)
    rows = np.flatnonzero(~np.isnan(own.y) & (weights > 0) & ~is_blank)
    return rows, Times(own.lower, own.upper, own.left, weights).take(rows)


def check_independent(record: FitRecord, frame: Frame, side: int, method: str) -> None:
    """Refuse rows whose being seen depends on this response in a way that risk sets miss."""
    names, cause = record.spec.response_names, None
    for k, own in enumerate(record.observed(frame)):
        if np.isfinite(own.right).any():
            cause = f"{quoted(names[k])} is truncated on the right"
        elif k != side and np.isfinite(own.left).any():
            cause = f"a row is seen only if {quoted(names[k])} passes its entry too"
    if record.family.censoring == "dependent":
        cause = "this model takes the censoring to depend on the event's time"
    if cause:
        raise NoEstimateError(
            f"{method} would be biased, as {cause}. Judge the fit by evaluate() and "
            "plot_residuals()."
        )


def kaplan_meier(
    record: FitRecord, frame: Frame, side: int, by: str | None, start: Any, alpha: float
) -> pd.DataFrame:
    """Each group's steps, stacked."""
    alpha = checked_share("alpha", alpha)
    check_independent(record, frame, side, "The Kaplan-Meier estimate")
    rows, sample = recorded_times(record, frame, side)
    if not sample.is_right_censored and (start is not None or np.isfinite(sample.entry).any()):
        raise NoEstimateError(
            "Times that are censored on the left or in intervals need Turnbull's estimate, which "
            "is not given with delayed entry or a start. Judge the fit by plot_residuals()."
        )
    if start is not None:
        later = sample.upper > checked_time("start", start)
        later &= sample.lower > start
        rows, sample = rows[later], replace(sample, entry=np.fmax(sample.entry, start)).take(later)
    if not len(rows):
        raise NoEstimateError("No row has a time to show.")
    frame, tables = frame.take(rows), []
    unit = unit_weight(record.spec.rows(frame), record.spec, record.family) or 1.0
    groups = {"": np.arange(len(rows))} if by is None else split_rows(frame, by)
    for group, own in groups.items():
        part = sample.take(own)
        steps = _steps(part, alpha, unit) if sample.is_right_censored else _turnbull_steps(part)
        keys = pd.DataFrame({} if by is None else {by: group}, pd.DataFrame(steps).index)
        tables.append(labelled(keys, {"response": record.spec.response_names[side], **steps}))
    if not tables:
        raise ValueError(f"No row with a time has a value of {quoted(by)}.")
    return pd.concat(tables, ignore_index=True)


def _steps(sample: Times, alpha: float, unit: float) -> dict[str, Floats]:
    """At each time of an event or a censoring."""
    fit, (times, codes) = ProductLimit.of(sample), np.unique(sample.lower, return_inverse=True)
    lower, upper = (
        np.append(1.0, own)[fit.times.searchsorted(times, "right")]
        for own in fit.limits(alpha, unit)
    )
    events, censored = (
        np.bincount(codes, sample.weights * own) for own in (sample.exact, ~sample.exact)
    )
    entered = np.bincount(times.searchsorted(sample.entry, "right"), sample.weights, len(times))
    at_risk = (entered - events - censored).cumsum() + events + censored
    curve = {"time": times, "survival": fit.survival(times), "lower": lower, "upper": upper}
    return curve | {"at_risk": at_risk, "events": events, "censored": censored}


def _turnbull_steps(sample: Times) -> dict[str, Floats]:
    """The curve falls somewhere between ``since`` and ``time``."""
    fit = Turnbull.of(sample)
    survival = np.append(fit.masses[:0:-1].cumsum()[::-1], 0.0)
    # An interval that includes zero starts one float below it.
    since = np.where(fit.lower == np.nextafter(0, -1), 0.0, fit.lower)
    return {"since": since, "time": fit.upper, "survival": survival}


@dataclass(frozen=True, eq=False)
class Predicted:
    """The rows that have both a time and a prediction."""

    record: FitRecord
    rows: Ints
    sample: Times
    distribution: Any
    side: int

    @classmethod
    def of(cls, record: FitRecord, frame: Frame, response: str | None, method: str) -> Predicted:
        side, *others = time_responses(record, response)
        check_independent(record, frame, side, method)
        if others:
            names = listing(record.spec.response_names)
            raise ValueError(f"{method} is of one response. Name it as response=: {names}.")
        rows, sample = recorded_times(record, frame, side)
        eta = record.linear_predictors(frame)[rows]
        if not (known := ~np.isnan(eta).any(axis=1)).any():
            raise ValueError("No row can be scored: each has a missing value or a weight of zero.")
        margin = margin_of(record.distribution(frame.take(rows[known]), eta[known]), side)
        return cls(record, rows[known], sample.take(known), margin, side)

    def of_people(self, frame: Frame, groups: str | None) -> Predicted:
        """With split follow-up joined. Later rows' covariates would betray who survived."""
        if not self.sample.is_right_censored:
            return self
        record, frame = self.record, frame.take(self.rows)
        first, sample = whole_follow_ups(record, frame, self.side, self.sample, groups)
        if len(first) == len(frame):
            return self
        margin = margin_of(record.distribution(frame.take(first)), self.side)
        return Predicted(record, self.rows[first], sample, margin, self.side)

    def concordance(self, until: Any, method: str, units: Ints | None) -> Concordance:
        check_choice("method", method, ("harrell", "uno"))
        sample, factors = self.sample, np.ones(len(self.rows))
        if until is not None:
            factors *= sample.upper <= checked_time("until", until)
        if until is None and self.distribution.family.continuous:
            predicted = self.distribution.median()
        else:
            # Medians on a point mass would tie.
            ends = sample.upper[np.isfinite(sample.upper)]
            t = np.median(ends if len(ends) else 0) if until is None else until
            predicted = self.distribution.logsf(t) - self.distribution.logcdf(t)
        if method == "uno":
            if np.isfinite(sample.entry).any():
                raise ValueError("Uno's weights do not allow for delayed entry; use Harrell's.")
            factors /= self._censoring("Uno's weights").survival(sample.lower, before=True) ** 2
        return concordance(sample, predicted, factors, None if units is None else units[self.rows])

    def brier(self, times: Any) -> pd.DataFrame:
        """Graf's score at each time, and that of the rows' own Kaplan-Meier estimate."""
        sample, censoring = self.sample, self._censoring("The Brier score")
        if times is None:
            times = np.linspace(*self._span(None), _SHOWN + 1)[1:]
        times, null = checked_times("times", times), ProductLimit.of(sample)
        self._check_followed(times.max())
        # Whoever entered late is predicted, and weighted, from there on.
        entry, entered = np.full(1, -np.inf), np.zeros(1)
        if (is_late := np.isfinite(sample.entry)).any():
            entry = sample.entry
            entered = np.where(is_late, self.distribution.logsf(entry), 0.0)
        until_event = censoring.survival(sample.lower, entry, before=True)
        scores = np.full((len(times), 2), np.nan)
        for out, t in zip(scores, times, strict=True):
            has_ended = sample.exact & (sample.lower <= t)
            # One who is censored at t is known to have outlasted it.
            is_alive = ~has_ended & (sample.lower >= t)
            until_t = censoring.survival(t, entry, before=True)
            # Rows of which none could be followed until t would show only their events.
            counts = (has_ended | is_alive) & (entry < t) & (until_t > 0)
            followed = np.where(has_ended, until_event, until_t)
            if counts.any():
                own = np.exp(np.minimum(self.distribution.logsf(t) - entered, 0))
                weights = sample.weights / np.where(counts, followed, np.inf)
                misses = (np.where(counts, p - is_alive, 0) for p in (own, null.survival(t, entry)))
                out[:] = [weights @ each**2 / weights.sum() for each in misses]
        table = pd.DataFrame({"time": times, "brier": scores[:, 0], "null": scores[:, 1]})
        return table.assign(skill=1 - table["brier"] / table["null"].where(table["null"] > 0))

    def integrated_brier(self, until: Any) -> pd.Series:
        start, end = self._span(until)
        self._check_followed(end)
        middles = np.linspace(start, end, 2 * _INTEGRATED + 1)[1::2]
        brier, null = self.brier(middles)[["brier", "null"]].mean()
        skill = 1 - brier / null if null > 0 else np.nan
        return pd.Series({"until": end, "brier": brier, "null": null, "skill": skill})

    def _span(self, until: Any) -> tuple[float, float]:
        sample = self.sample
        start = first_time(self.distribution.family, sample)
        if until is None:
            order = np.argsort(sample.lower)
            running = sample.weights[order].cumsum()
            until = sample.lower[order[running.searchsorted((_FOLLOWED - 1e-9) * running[-1])]]
        if not checked_time("until", until) > start:
            raise ValueError(f"until must be later than {start:g}, not {until:g}.")
        return start, float(until)

    def _check_followed(self, t: float) -> None:
        last = self.sample.lower.max()
        if t > last and not self.sample.exact[self.sample.lower == last].all():
            raise ValueError(
                f"No row is followed until {t:g}, so there is no score there. The last is censored "
                f"at {last:g}."
            )

    def _censoring(self, method: str) -> ProductLimit:
        if not self.sample.is_right_censored:
            raise ValueError(
                f"{method} can allow only for right censoring, but these times are also censored "
                "on the left or in intervals. Use evaluate() and concordance()."
            )
        return ProductLimit.of(self.sample, censoring=True)


def first_time(margin: Any, sample: Times) -> float:
    """The earliest entry, or else the support's lower end, or else the least recorded value."""
    start = max(sample.entry.min(), margin.support.lower)
    return float(start if np.isfinite(start) else finite_ends(sample).min())


def finite_ends(sample: Times) -> Floats:
    ends = np.append(sample.lower, sample.upper)
    return ends[np.isfinite(ends)]
