"""Finds a fit that has collapsed onto tied responses, where a density has no upper limit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import quoted
from distboost._util.sums import Most
from distboost.data import Numbers, level_name
from distboost.data.tallies import Tally
from distboost.families import Family
from distboost.fit.joint.fitted import FittedPart
from distboost.fit.joint.run import Run
from distboost.records.joint import JointRecord

#: Fewer rows may well share a value by rounding.
_LEAST_TIES = 5
#: A spike is this many times as high as the other rows' density, and as its gap to them allows.
_SPIKE = 100
_BINS = 512


def spike_notes(record: JointRecord, run: Run) -> Iterator[str]:
    """One row's density shows a spike, since a curve may collapse at only some of the tied rows."""
    for j, (margin, own) in enumerate(record.family.margin_slices()):
        if not getattr(margin, "continuous", False):
            continue
        response = _Response(record.family, j, own, record.bounds)
        if not (peaks := run.total(response.highest_tie)):
            continue
        value = max(sorted(peaks), key=lambda tied: peaks[tied].value)
        others, below, above = run.total(partial(response.around, value))
        if not others.count:
            continue
        gaps = -below.value, -above.value
        usual = max(others.quantiles(np.array([0.5]))[0], -np.log(min(gaps)))
        if peaks[value].value - usual > np.log(_SPIKE):
            name = record.spec.response_names[j]
            advice = _advice(record.spec.outcomes[j].measured[0].text, value, *gaps)
            yield (
                f"The fit has collapsed onto rows where {quoted(name)} is {value:g}: a continuous "
                f"family's likelihood has no limit at tied values. {advice}"
            )


def _advice(text: str, value: float, gap_below: float, gap_above: float) -> str:
    if np.isfinite(gap_below) and np.isfinite(gap_above):
        return "Use a family for counts or classes, fewer shapes, or fewer terms for the scale."
    side = "left" if np.isinf(gap_below) else "right"
    censored = f"that is a limit of measurement, write censored({text}, {side}={level_name(value)})"
    if (side, value) == ("left", 0):
        return f"For true zeros, use a zero-adjusted family such as ZAGA. If {censored}."
    return f"If {censored}. Otherwise use a family for counts or with a point mass."


@dataclass(frozen=True, eq=False)
class _Response:
    """Sums over the rows in which one margin's response is exact."""

    family: Family
    margin: int
    parameters: slice
    bounds: Floats

    def highest_tie(self, fitted: FittedPart) -> dict[float, Most]:
        """The tied value with the highest log density in any row, if there is one."""
        y, eta = self._rows(fitted)
        ordered, lag = np.sort(y), _LEAST_TIES - 1
        tied = np.unique(ordered[lag:][ordered[lag:] == ordered[:-lag]])
        if not len(tied):
            return {}
        rows = np.flatnonzero(np.isin(y, tied))
        logs = self._log_densities(y[rows], eta[rows])
        return {float(y[rows[logs.argmax()]]): Most(logs.max())}

    def around(self, value: float, fitted: FittedPart) -> tuple[Tally, Most, Most]:
        """The log densities at other values, and minus the gaps to the nearest below and above."""
        y, eta = self._rows(fitted)
        others = Tally.of(Numbers(self._log_densities(y, eta)[y != value]), _BINS)
        below, above = (Most(own[own < 0].max(initial=-np.inf)) for own in (y - value, value - y))
        return others, below, above

    def _rows(self, fitted: FittedPart) -> tuple[Floats, Floats]:
        seen = self.family.observed(fitted.rows.response)[self.margin]
        used = (fitted.rows.weights > 0) & seen.exact
        eta = fitted.eta[:, self.parameters]
        return (seen.y, eta) if used.all() else (seen.y[used], eta[used])

    def _log_densities(self, y: Floats, eta: Floats) -> Floats:
        margin = self.family.margins[self.margin].core_margin(self.bounds[self.parameters])
        return margin.log_likelihood(y[:, None], eta)
