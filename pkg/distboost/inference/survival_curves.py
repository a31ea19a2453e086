"""The survival, hazard and restricted mean of a group of rows as a whole, over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from distboost._arrays import Floats, Ints
from distboost._util.arguments import MAX_POINTS, checked_count
from distboost.data import Frame, Numbers
from distboost.diagnostics.bands import Bands, percentiles
from distboost.diagnostics.grid import Covariates, labelled, predictors_on_grid
from distboost.diagnostics.made_up import distribution_at
from distboost.diagnostics.quantities import Quantity
from distboost.diagnostics.residuals import margin_of
from distboost.diagnostics.scenarios import NO_USABLE_ROW, Conditioning, Scenario
from distboost.diagnostics.survival import recorded_times
from distboost.inference.estimands import MEAN, RATIO
from distboost.inference.intervals import Intervals
from distboost.records import FitRecord

#: Columns that are added to the rows. A hazard has each row twice, the second time for its density.
_TIME, _IS_DENSITY = "(time)", "(is density)"
#: Rows times points that are evaluated at once.
_BLOCK = 200_000


@dataclass(frozen=True, eq=False)
class Curve:
    """One of `quantities.OF_TIME` for the response ``side``, among those who outlast ``start``."""

    form: str
    side: int
    times: Floats
    start: float | None = None
    #: Whether a row that entered late also stands for those like it who did not live to enter.
    restores_unseen: bool = False

    def table(
        self, record: FitRecord, conditioning: Conditioning, most: int | None, bands: Bands
    ) -> pd.DataFrame:
        """Any ``by``, then ``response``, ``time``, the values and any limits."""
        covariates, by = Covariates(record.spec, conditioning.at), conditioning.by
        covariates.check_range(record)
        scenarios, tables = conditioning.scenarios(record.spec, ()), []
        if len(scenarios) * len(self.times) > MAX_POINTS:
            raise ValueError(
                f"{len(scenarios):,} groups of {len(self.times):,} times pass the limit of "
                f"{MAX_POINTS:,}."
            )
        head = {"response": record.spec.response_names[self.side], "time": self.times}
        for scenario in scenarios:
            if (own := self._averaged(scenario, [record, *bands.replicates], most)) is not None:
                keys = pd.DataFrame({} if by is None else {by: own.group}, range(len(self.times)))
                columns = head | self._columns(record, own, bands)
                tables.append(labelled(covariates.shown(keys), columns))
        if not tables:
            raise ValueError(NO_USABLE_ROW)
        return pd.concat(tables, ignore_index=True)

    def _averaged(
        self, scenario: Scenario, records: Sequence[FitRecord], most: int | None
    ) -> Scenario | None:
        """Its complete rows. Of too many, evenly spaced ones in the order of their risk."""
        record, rows, weights = records[0], scenario.rows, scenario.weights
        weights = weights * ~np.isnan([predictors_on_grid(r, rows) for r in records]).any((0, 2))
        # The risk only orders and weighs the rows, so a typical group's will do.
        margin = self._margin(record, rows, mixes=False)
        if self.restores_unseen:
            places, sample = recorded_times(record, rows, self.side)
            entry = np.full(len(rows), np.nan)
            entry[places] = np.maximum(sample.entry, self.start or -np.inf)
            weights = weights * np.exp(self._log_start(margin) - margin.logsf(entry))
        if not len(used := np.flatnonzero(weights > 0)):
            return None
        weights = weights[used]
        if most is not None and len(used) > checked_count("max_rows", most):
            order = np.argsort(margin.logsf(np.median(self.times))[used], kind="stable")
            running = weights[order].cumsum()
            picks = running.searchsorted((np.arange(most) + 0.5) * running[-1] / most)
            used, counts = np.unique(used[order[picks]], return_counts=True)
            weights = counts.astype(np.float64)
        return replace(scenario, rows=rows.take(used), weights=weights / weights.sum())

    def _columns(self, record: FitRecord, scenario: Scenario, bands: Bands) -> dict[str, Floats]:
        curves = np.array([self._values(own, scenario) for own in (record, *bands.replicates)])
        columns = {self.form: curves[0], **percentiles(curves[1:], bands.alpha)}
        if isinstance(bands.limits, Intervals):
            columns |= zip(("lower", "upper"), self._limits(bands.limits, scenario), strict=True)
        if self.form != "cumulative_hazard":
            return columns
        swapped = {self.form: self.form, "lower": "upper", "upper": "lower"}
        with np.errstate(divide="ignore"):
            return {name: 0.0 - np.log(np.minimum(columns[swapped[name]], 1)) for name in columns}

    @np.errstate(all="ignore")
    def _values(self, record: FitRecord, scenario: Scenario) -> Floats:
        margin, weights = self._margin(record, scenario.rows), scenario.weights
        count = -(-len(self.times) * len(weights) // _BLOCK)
        values = []
        for t in np.array_split(self.times[:, None], min(count, len(self.times))):
            values.append(self._of_rows(margin, t, False) @ weights)
            if self.form == "hazard":
                values[-1] = self._of_rows(margin, t, True) @ weights / values[-1]
        return np.concatenate(values)

    def _limits(self, intervals: Intervals, scenario: Scenario) -> Floats:
        size, parts = len(scenario.rows), 1 + (self.form == "hazard")

        def rows_of(points: Ints) -> Frame:
            runs, places = np.divmod(np.arange(len(points) * parts * size), size)
            added = {_TIME: self.times[points][runs // parts], _IS_DENSITY: 1.0 * (runs % parts)}
            return scenario.rows.take(places).assign({k: Numbers(v) for k, v in added.items()})

        def function(margin: Any, rows: Any) -> Floats:
            return self._of_rows(margin, rows[_TIME].floats(), rows[_IS_DENSITY].floats() > 0)

        quantity = Quantity(
            self.form,
            function,
            margin=self.side if intervals.posterior.record.family.n_responses > 1 else None,
            is_expectation=self.start is None,
        )
        weights = linalg.block_diag(*[scenario.weights] * parts)
        comparison = MEAN if parts == 1 else RATIO
        return intervals.of_means(rows_of, len(self.times), weights, [quantity], comparison)[0, 1:]

    @np.errstate(all="ignore")
    def _of_rows(self, margin: Any, t: Floats, is_density: Any) -> Floats:
        """What is averaged: a hazard is the mean density over the mean chance to be at risk."""
        entered = self._log_start(margin)
        if self.form == "restricted_mean":
            means = margin.restricted_mean(t)
            if self.start is None:
                return means
            return self.start + (means - margin.restricted_mean(self.start)) / np.exp(entered)
        if self.form != "hazard":
            return np.exp(margin.logsf(t) - entered)
        # NaN costs a mixture nothing.
        density, t = margin.logpdf(np.where(is_density, t, np.nan)), np.where(is_density, np.nan, t)
        at_risk = margin.logsf(t)
        if not margin.family.continuous:
            at_risk = np.logaddexp(at_risk, np.log(margin.mass(t)))
        return np.exp(np.where(is_density, density, at_risk) - entered)

    def _log_start(self, margin: Any) -> Floats | float:
        return 0.0 if self.start is None else margin.logsf(self.start)

    def _margin(self, record: FitRecord, rows: Frame, mixes: bool = True) -> Any:
        fitted = distribution_at(record, rows, predictors_on_grid(record, rows), mixes)
        return margin_of(fitted, self.side)
