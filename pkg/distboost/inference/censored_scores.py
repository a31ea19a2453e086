"""The Normal scores that calibration rows would have had without their censoring.

Drawing a censored row's score from the fit would take the fit for right. Nor will one estimate for
all rows do: under a wrong fit, a row's score and the score at which it is censored both follow its
prediction, so they are dependent. Rows with like predictions are free of that, and each such
stratum gets Turnbull's estimate. The fit only spreads the mass within intervals that the data
cannot look into, such as the time after all follow-up.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import stats

from distboost._arrays import Floats, Ints
from distboost._util.messages import quoted
from distboost.data import Frame
from distboost.diagnostics.nonparametric import Times, Turnbull
from distboost.diagnostics.residuals import margin_of, normal_scores
from distboost.families.calibrated import FURTHEST, OUTER_TAILS, rows_for
from distboost.records import FitRecord


def check_recoverable(record: FitRecord, frame: Frame) -> None:
    if record.family.censoring == "dependent":
        raise ValueError(
            "Under dependent censoring only the model identifies the event's distribution, so "
            "rows cannot calibrate it."
        )
    parts = zip(
        record.spec.response_names, record.family.margins, record.observed(frame), strict=True
    )
    for name, margin, seen in parts:
        least, most = margin.support.lower, margin.support.upper
        cuts_least = (seen.left == least) & (margin.discrete or least in margin.support.atoms)
        if ((seen.left > least) | (seen.right < most) | cuts_least).any():
            raise ValueError(
                f"{quoted(name)} is truncated or has delayed entry in these rows, so they are not "
                "drawn from the population that the fit predicts. Calibrate on rows that were "
                "followed from the start."
            )


@dataclass(frozen=True, eq=False)
class CensoredScores:
    scores: Times
    #: Rows with like predictions have like values.
    risks: Floats

    @classmethod
    def of(cls, record: FitRecord, frame: Frame, side: int, residuals: Floats) -> CensoredScores:
        seen, weights = record.observed(frame)[side], record.spec.weights(frame)
        entry = np.full(len(frame), -np.inf)
        if seen.exact.all():
            return cls(Times(residuals, residuals, entry, weights), residuals)
        margin = margin_of(record.distribution(frame), side)
        lower, upper, risks = (
            normal_scores(margin.logcdf(at), margin.logsf(at)).clip(-FURTHEST, FURTHEST)
            for at in (seen.lower, seen.upper, np.median(seen.y))
        )
        exact = residuals.clip(-FURTHEST, FURTHEST)
        lower, upper = np.where(seen.exact, exact, [lower, upper])
        return cls(Times(lower, upper, entry, weights), risks)

    def sample(self, rows: Ints) -> tuple[Floats, Floats]:
        """Scores that are distributed as those of these rows, and their weights."""
        own, risks = self.scores.take(rows), self.risks[rows]
        if own.exact.all():
            return own.lower, own.weights
        shares = own.weights / own.weights.sum()
        count = _worth(own, shares)
        levels = np.linspace(0, 1, _strata(count) + 1)[1:-1]
        strata = np.quantile(risks, levels, method="lower").searchsorted(risks)
        parts = (
            _spread(Turnbull.of(own.take(strata == k)), count * shares[strata == k].sum())
            for k in np.unique(strata)
        )
        scores, weights = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(scores)
        places = weights[order].cumsum() - weights[order] / 2
        return np.interp(np.arange(count) + 0.5, places, scores[order]), np.ones(count)


def _worth(scores: Times, shares: Floats) -> int:
    """In exact rows. Where none is exact, Turnbull's error falls only as the rows' cube root."""
    is_bounded = (scores.lower > -FURTHEST) & (scores.upper < FURTHEST)
    exact, bounded = (float(shares @ own) for own in (scores.exact, is_bounded & ~scores.exact))
    sharp, rows = exact and exact / (exact + bounded), 1 / float(shares @ shares)
    return max(round(sharp * rows + ((1 - sharp) * rows) ** (2 / 3)), rows_for(OUTER_TAILS[0]))


def _strata(rows: int) -> int:
    """Both their number and their size must grow with the rows."""
    return max(round(rows ** (1 / 3)), 1)


def _spread(estimate: Turnbull, rows: float) -> tuple[Floats, Floats]:
    """Each interval's mass as Normal quantiles within it, of at most a row's weight each."""
    weights, is_wide = estimate.masses * rows, estimate.upper - estimate.lower > 1e-9
    counts = np.where(is_wide, np.ceil(weights), 1).astype(np.intp)
    owners = np.arange(len(counts)).repeat(counts)
    levels = (np.arange(len(owners)) - (counts.cumsum() - counts)[owners] + 0.5) / counts[owners]
    scores, wide = estimate.upper[owners], is_wide[owners]
    scores[wide] = stats.truncnorm.ppf(levels[wide], estimate.lower[owners[wide]], scores[wide])
    return scores, (weights / counts)[owners]
