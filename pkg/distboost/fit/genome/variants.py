"""A model's variants, wherever they are, and their statistics beside a finished fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distboost._util.runtime import Job
from distboost.data import Numbers
from distboost.data.genotypes.genome import GENOME
from distboost.data.genotypes.products import Genotypes
from distboost.data.screened import VariantScores
from distboost.data.variant_list import VariantList
from distboost.data.variants import UNKNOWN, Locus
from distboost.fit.genome.adjustment import Adjustment, covariate_problem
from distboost.fit.genome.passes import first_pass, later_pass
from distboost.fit.training import TrainingData
from distboost.formula import Candidates, ModelFrame
from distboost.formula.genotypes import holds_calls
from distboost.records import AdditiveRecord

#: In Hardy-Weinberg equilibrium, a genotype expected so often is absent once in 20,000 times.
_MOST_MISSED = 10


class ModelVariants(NamedTuple):
    variants: VariantList
    genotypes: Genotypes
    #: Those that have any of them.
    parameters: tuple[int, ...]
    #: The terms that have none, or are kept.
    covariates: Candidates


def model_variants(rows: ModelFrame, subject: str) -> ModelVariants:
    spec, genome = rows.spec, rows.genome
    calls = {} if genome else _variant_columns(rows)
    names = {GENOME, *calls}
    is_free = [names.isdisjoint(term.columns) for term in spec.terms]
    covariates = tuple(
        tuple(j for j in own if is_free[j] or j in kept)
        for own, kept in zip(spec.candidates, map(set, spec.kept), strict=True)
    )
    if genome is not None:
        column = genome.column
        return ModelVariants(column.variants, column.genotypes, genome.parameters, covariates)
    parameters = tuple(k for k, own in enumerate(spec.candidates) if own != covariates[k])
    if not calls:
        raise ValueError(f"{subject} needs variants: columns that hold only 0, 1 and 2.")
    unknown = Locus(UNKNOWN, 0, UNKNOWN)
    loci = {name: spec.loci.get(name, unknown) for name in calls}
    genotypes = Genotypes.of_columns([column.values for column in calls.values()])
    parameters = parameters or tuple(k for k, own in enumerate(spec.candidates) if own)
    return ModelVariants(VariantList.of(loci), genotypes, parameters, covariates)


def variant_scores(data: TrainingData, record: AdditiveRecord, job: Job) -> VariantScores:
    """For a fit that had all its variants in memory: see `Adjustment.each_alone`."""
    variants, genotypes, parameters, covariates = model_variants(data.rows, "This")
    adjustment = Adjustment.of(covariate_problem(data, covariates), parameters, None, job)
    ((spread, _),) = first_pass(genotypes, [adjustment], job)
    alone = adjustment.each_alone(record.linear_predictors(data.rows.frame))
    found = later_pass(genotypes, adjustment.weights, [alone], spread, job)
    assert found is not None
    return VariantScores.of(variants, parameters, data.spec.parameters, found[0])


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
