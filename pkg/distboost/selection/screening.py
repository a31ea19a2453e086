"""Pre-screening of variants, repeated on each fold so that held-out rows have no say in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from distboost._arrays import Ints
from distboost._util.arguments import whole_number
from distboost._util.runtime import Job
from distboost.data.screened import Screen, VariantScores
from distboost.families import Family
from distboost.families.classes import Multinomial
from distboost.fit.genome.adjustment import Adjustment, covariate_problem
from distboost.fit.genome.batches import strongest
from distboost.fit.genome.passes import first_pass
from distboost.fit.genome.variants import ModelVariants, model_variants
from distboost.fit.holdout import fold_rows, model_folds
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame
from distboost.formula.genome import with_lines


class Screening(NamedTuple):
    screen: Screen
    #: The places of the variants that passed on all rows or in any fold.
    places: Ints
    #: The columns that were adjusted for on all rows.
    covariates: tuple[str, ...]


def screen_rows(data: TrainingData, k: int, cv: Any, seed: int, job: Job) -> ModelFrame:
    """The same rows, with their variants screened on all of them and in each fold of ``cv``."""
    rows = data.rows
    if rows.screen is not None:
        raise ValueError("These data have been screened already; leave out screening=.")
    k = whole_number("screening", k, least=1)
    screen, places, _ = screen_variants(
        [(data, model_variants(rows, "screening"))], k, cv, seed, job
    )
    if rows.genome is not None:
        column = rows.genome.column.select(places)
        rows = with_lines(rows, column)
        screen = replace(screen, screened=tuple(column.variants.names))
    return replace(rows, screen=screen, notes=[*rows.notes, screen.describe()])


def screen_variants(
    models: Sequence[tuple[TrainingData, ModelVariants]], k: int, cv: Any, seed: int, job: Job
) -> Screening:
    """One pass for all models, which have the same rows and variants, and for all their folds."""
    first, (variants, genotypes, *_) = models[0]
    folds = [] if cv is None else model_folds(first.rows, cv, seed)
    adjustments: dict[tuple[int, int], Adjustment] = {}
    for m, (data, own) in enumerate(models):
        problem = covariate_problem(data, own.covariates)
        for f, fold in enumerate([None, *folds]):
            if fold is None or _can_be_fitted(data, fold.weights):
                adjustments[f, m] = Adjustment.of(problem, own.parameters, fold, job)
    found = dict(
        zip(adjustments, first_pass(genotypes, list(adjustments.values()), job), strict=True)
    )
    passed = np.zeros((1 + len(folds), len(variants)), np.bool_)
    for (f, m), (_, z) in found.items():
        for columns in _responses(models[m][0].family, adjustments[f, m].parameters):
            passed[f] |= strongest(z[:, columns], k)
    on_all, *in_folds = (tuple(variants.names[own]) for own in passed)
    labels, statistics, covariates = [], [], set()
    for m, (data, own) in enumerate(models):
        prefix = f"{data.spec.response_names[0]}: " * (len(models) > 1)
        labels += [prefix + data.spec.parameters[j] for j in own.parameters]
        statistics.append(found[0, m][1][:, : len(own.parameters)])
        terms = (j for _, j in adjustments[0, m].fitted.order)
        covariates |= data.spec.columns_used(terms)
    scores = VariantScores(
        variants, tuple(labels), np.hstack(statistics, dtype=float) ** 2, are_screening=True
    )
    names, pairs = tuple(variants.names), fold_rows(folds, first.rows)
    screen = Screen(k, len(names), names, on_all, tuple(in_folds), pairs, scores=scores)
    return Screening(screen, np.flatnonzero(passed.any(axis=0)), tuple(sorted(covariates)))


def refuse_screened(rows: ModelFrame, method: str) -> None:
    if rows.screen is not None:
        raise ValueError(
            f"{method} would be misled by variants that were screened on these same rows, as even "
            "those without effect look strong. Use all variants, or screen on other people."
        )


def _can_be_fitted(data: TrainingData, weights: Any) -> bool:
    """If not, cross-validation says so, should it be asked for."""
    try:
        data.family.check_response(data.rows.response, weights, data.spec.response_names)
    except ValueError:
        return False
    return True


def _responses(family: Family, parameters: tuple[int, ...]) -> Iterator[list[int]]:
    """Each response's places among the parameters, with the dependence. A class of MN is one."""
    margins = [(margin, range(own.start, own.stop)) for margin, own in family.margin_slices()]
    shared = [c for c, k in enumerate(parameters) if not any(k in own for _, own in margins)]
    for margin, own in margins:
        columns = [c for c, k in enumerate(parameters) if k in own] + shared
        if isinstance(margin, Multinomial):
            yield from ([c] for c in columns)
        elif columns:
            yield columns
