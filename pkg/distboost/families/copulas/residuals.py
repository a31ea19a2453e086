"""Rough measures of the dependence between two margins' residuals."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from distboost._arrays import Floats
from distboost.families.copulas.gaussian import normal_score
from distboost.families.logits import log_between


def tau_of_values(columns: Iterable[Floats], weights: Floats) -> tuple[float, float]:
    """Kendall's tau from the ranks of exact values, and its standard error under independence."""
    scores = [_rank_scores(column, weights) for column in columns]
    (first, product), (_, second) = np.cov(scores, aweights=weights, ddof=0)
    spread = np.sqrt(first * second)
    tau = 2 / np.pi * np.arcsin(np.clip(product / spread, -1, 1)) if spread > 0 else 0.0
    return float(tau), float(2 / np.pi * np.linalg.norm(weights) / weights.sum())


def rank_correlations(columns: Iterable[Floats], weights: Floats) -> Floats:
    """Of the Normal scores of the ranks, drawn a little towards zero so that they have a root."""
    covariance = np.cov(
        [_rank_scores(column, weights) for column in columns], aweights=weights, ddof=0
    )
    spreads = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    correlations = 0.999 * covariance / np.outer(spreads, spreads)
    np.fill_diagonal(correlations, 1.0)
    return correlations


def tau_of_intervals(scores: Sequence[Floats], weights: Floats) -> tuple[float, float]:
    """The same from `mean_scores`, by one scoring step from independence in Frank's copula.

    Those scores have mean zero whatever the censoring times are, so that a time which censors
    both responses gives no dependence. Ranks would lose that.
    """
    shares = weights / weights.sum()
    first, second = (own - shares @ own for own in scores)
    terms, information = shares * first * second, shares @ (first * second) ** 2
    if not information > 0:
        return 0.0, np.inf
    unit = 2 / 9 / information
    return float(np.clip(unit * terms.sum(), -1, 1)), float(unit * np.linalg.norm(terms))


@np.errstate(all="ignore")
def mean_scores(ends: Floats, window: Floats) -> Floats:
    """The mean of 2 u - 1 over each row's interval, where u is uniform on its window.

    Both have a column for the logit of each end.
    """
    lower, upper = np.clip(ends, window[:, :1], window[:, 1:]).T
    left, right = window.T
    total = log_between(left, right)
    below, above = (np.exp(log_between(*own) - total) for own in ((left, lower), (upper, right)))
    return np.nan_to_num(below - above)


def _rank_scores(values: Floats, weights: Floats) -> Floats:
    """Normal scores of the weighted mid-ranks."""
    _, level = np.unique(values, return_inverse=True)
    mass = np.bincount(level, weights)
    below, above = np.cumsum(mass), np.cumsum(mass[::-1])[::-1]
    return normal_score(np.log(below - mass / 2) - np.log(above - mass / 2))[level]
