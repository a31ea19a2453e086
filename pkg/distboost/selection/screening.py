"""Pre-screening of variants, repeated on each fold so that held-out rows have no say in it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats
from distboost._util.arguments import whole_number
from distboost.data import Numbers
from distboost.data.genotypes.association import screen_variants
from distboost.families.base import Family, MarginFamily
from distboost.families.classes import Multinomial
from distboost.fit.start import constant_predictors, find_start
from distboost.formula import ModelFrame
from distboost.formula.genotypes import holds_calls

_BLOCK = 256
#: In Hardy-Weinberg equilibrium, a genotype expected so often is absent once in 20,000 times.
_MOST_MISSED = 10


def screen_rows(family: Family, rows: ModelFrame, k: int, cv: Any, seed: int) -> ModelFrame:
    """The same rows, with their variants screened on all of them and in each fold of ``cv``."""
    if rows.screen is not None:
        raise ValueError("These data have been screened already; leave out screening=.")
    k = whole_number("screening", k, least=1)
    calls = _variant_columns(rows)
    if not calls:
        raise ValueError("screening needs variants: columns that hold only 0, 1 and 2.")
    values = [column.values for column in calls.values()]
    blocks = (np.array(values[first : first + _BLOCK]).T for first in range(0, len(calls), _BLOCK))
    pairs = zip(family.margins, family.margin_responses(rows.response), strict=True)
    responses = np.column_stack([screened_on(*pair, rows.weights) for pair in pairs])
    recorded = rows.response[:, : family.n_responses]
    screen = screen_variants(
        blocks, list(calls), responses, rows.weights, rows.kept, k, cv, seed, rows.groups, recorded
    )
    return replace(rows, screen=screen, notes=[*rows.notes, screen.describe()])


def screened_on(margin: MarginFamily, response: Floats, weights: Floats) -> Floats:
    """The response. If it is censored or truncated, its location's score in a fit without terms.

    For a Weibull that is the martingale residual, so variants rank as by a log-rank test.
    """
    if isinstance(margin, Multinomial):
        # Its classes have no order, so each is screened against the others.
        return 1.0 * (response[:, :1] == np.unique(response[weights > 0, 0]))
    if margin.is_exact:
        return response[:, 0]
    used, scores = weights > 0, np.zeros(len(weights))
    offsets = np.zeros((np.count_nonzero(used), len(margin.parameters)))
    start = find_start(margin, response[used], weights[used], offsets)
    eta = constant_predictors(start.constants, offsets)
    scores[used] = margin.likelihood(start.bounds).evaluate(response[used], eta)[1][:, 0]
    return scores


def refuse_screened(rows: ModelFrame, method: str) -> None:
    if rows.screen is not None:
        raise ValueError(
            f"{method} would be misled by variants that were screened on these same rows, as even "
            "those without effect look strong. Use all variants, or screen on other people."
        )


def _variant_columns(rows: ModelFrame) -> dict[str, Numbers]:
    """The columns from a genotype file or, if there are none, those that could be calls."""
    spec = rows.spec
    columns = {
        name: column
        for name, summary in spec.column_summaries.items()
        if isinstance(column := rows.frame[name], Numbers)
        and column.values.dtype == np.int8
        and (name in spec.loci if spec.loci else holds_calls(summary))
    }
    if spec.loci:
        return columns
    diploid = {name: own for name, own in columns.items() if not _is_binary(own.values)}
    # If most columns are binary, they are the markers of haploid or inbred lines.
    return diploid if 2 * len(diploid) > len(columns) else columns


def _is_binary(values: NDArray[np.int8]) -> bool:
    """Whether it lacks a genotype that its frequency makes all but certain, as sex does."""
    counts = np.array([np.count_nonzero(values == call) for call in range(3)])
    if counts.all():
        return False
    share = counts @ [0, 0.5, 1] / counts.sum()
    expected = counts.sum() * np.array([(1 - share) ** 2, 2 * share * (1 - share), share**2])
    return bool(expected[counts == 0].sum() > _MOST_MISSED)
