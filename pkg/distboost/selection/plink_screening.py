"""Screening the variants of a PLINK fileset as it streams past."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from distboost._util.arguments import checked_seed, whole_number
from distboost._util.messages import listing
from distboost._util.runtime import Job, Progress
from distboost.data import Column, Frame, Labels, Numbers, backticked, tidy
from distboost.data.genotypes.fileset import Prefixes
from distboost.data.genotypes.genome import GENOME, genome_of
from distboost.data.genotypes.table import open_plink
from distboost.data.screened import ScreenedData
from distboost.design.joint import MOST_DENSE_GROUPS
from distboost.families import Family, as_family
from distboost.fit.genome.variants import ModelVariants
from distboost.fit.training import TrainingData
from distboost.formula import read_model
from distboost.formula.censoring import with_event_codes
from distboost.formula.outcomes import Outcome
from distboost.formula.parser import parse_expression
from distboost.formula.sides import shared_parameters
from distboost.selection.screening import screen_variants
from distboost.terms import Name, Node, columns_of


def screen_plink(
    path: Prefixes,
    phenotypes: Any,
    responses: str | Sequence[str],
    k: int = 1000,
    *,
    covariates: str | Sequence[str] | None = None,
    family: str | Family | None = None,
    id: str | Sequence[str] | None = None,
    unmatched: str = "raise",
    missing_phenotype: float | None = -9,
    weights: str | None = None,
    groups: str | None = None,
    cv: Any = 10,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = "auto",
) -> ScreenedData:
    """Keep each response's ``k`` variants with the largest adjusted scores, in one pass.

    The same pass screens each fold's training rows. Cross-validation of the returned data uses
    these folds, each with its own variants. The final fit uses those of all rows.

    Parameters
    ----------
    path, phenotypes, id, unmatched, missing_phenotype
        As in `read_plink`.
    responses : str or list of str
        Columns of the phenotypes, or such as ``"Surv(time, event)"``. Rows that lack any of them
        are not used.
    k : int
        How many variants to keep for each response.
    covariates : list of str, optional
        The columns to adjust for. By default all other phenotypes, as ``.`` would take them.
    family : str or Family, optional
        That of the model. By default each response is scored alone: under a Normal or, if it is
        censored or truncated and positive, a Weibull.
    weights, groups : str, optional
        A column of case weights, and one of groups that the folds keep whole, such as ``"FID"``.
        The model takes them over.
    cv : int, splitter, list or None
        As in `BoostedGAMLSS.fit`, on the matched rows. None screens on all rows only, for a joint
        fit or one with ``mstop`` or ``validation``.
    seed : int
        Decides the folds.
    threads, progress
        As in ``BoostedGAMLSS.fit``.

    Returns
    -------
    ScreenedData
        The data for ``from_formula``. Its ``variants`` are those that passed on all rows.
    """
    k, seed, job = whole_number("k", k, least=1), checked_seed(seed), Job(threads, progress)
    options: Any = {"id": id, "unmatched": unmatched, "missing_phenotype": missing_phenotype}
    table = open_plink(path, phenotypes, groups=groups, **options)
    frame = table.frame
    if (genome := genome_of(frame)) is None:
        raise ValueError("The fileset has no variant that PLINK would use.")
    names = [responses] if isinstance(responses, str) else list(responses)
    nodes = [_response(name, frame) for name in names]
    reserved = {GENOME, *columns_of(*nodes), *(tidy(own) for own in (weights, groups) if own)}
    columns = _covariates(frame, covariates, reserved)
    models = _models(frame.assign(columns), nodes, list(columns), family, weights, groups)
    variants = genome.variants, genome.genotypes.take(models[0].rows.kept)
    scored = [
        (own, ModelVariants(*variants, _parameters(own), own.spec.candidates)) for own in models
    ]
    screen, places, adjusted = screen_variants(scored, k, cv, seed, job)
    passed = genome.select(places).columns()
    frame = replace(table, _genome=genome.select(places[:0])).frame.assign(passed)
    return ScreenedData(frame, replace(screen, screened=tuple(passed)), weights, groups, adjusted)


def _response(name: Any, frame: Frame) -> Node:
    if name in frame or not str(name).lstrip().startswith(("Surv(", "censored(", "truncated(")):
        frame.require(tidy(str(name)))
        return Name(tidy(str(name)))
    return parse_expression(name)


def _covariates(frame: Frame, given: Any, reserved: set[str]) -> dict[str, Column]:
    """Without missing values, as the model may do without a column that has them."""
    if given is not None:
        names = [tidy(str(name)) for name in ([given] if isinstance(given, str) else given)]
        return {name: _filled(frame[name]) for name in names}
    columns = {}
    for name in (name for name in frame.columns if name not in reserved):
        # A column that cannot be read is an error only for a model that uses it.
        with suppress(ValueError):
            column = frame[name]
            most = min(MOST_DENSE_GROUPS, len(frame) // 2)
            if isinstance(column, Numbers) or len(column.compact().levels) <= most:
                columns[name] = _filled(column)
    return columns


def _filled(column: Column) -> Column:
    if isinstance(column, Labels):
        levels = tuple(f"level {j:07}" for j in range(len(column.levels) + 1))
        codes = np.where(column.codes < 0, np.int32(len(column.levels)), column.codes)
        return Labels(codes, levels, "category", column.ordered)
    values = column.floats()
    is_known = np.isfinite(values)
    return Numbers(np.where(is_known, values, values[is_known].mean() if is_known.any() else 0.0))


def _models(
    frame: Frame, nodes: list[Node], covariates: list[str], family: Any, weights: Any, groups: Any
) -> list[TrainingData]:
    """Of the covariates alone, on the rows that have every response."""
    right, own = " + ".join(map(backticked, covariates)) or "1", family and as_family(family)
    if own and own.n_responses > 1:
        lefts = [(" + ".join(node.text for node in nodes), own)]
    else:
        lefts = [(node.text, own or _plain_family(node, frame)) for node in nodes]
    is_known = np.ones(len(frame), np.bool_)
    for node in nodes:
        outcome = Outcome.of(with_event_codes(node, frame))
        is_known &= ~np.logical_or.reduce([frame.all_missing(own) for own in outcome.dropping()])
    if np.count_nonzero(is_known) < 4:
        names = [node.text for node in nodes]
        raise ValueError(f"Too few people have a value of {listing(names)} to screen variants.")
    models = []
    for left, own in lefts:
        rows = read_model(
            f"{left} ~ {right}", frame.take(is_known), own, weights=weights, groups=groups
        )
        kept = is_known.copy()
        kept[is_known] = rows.kept
        models.append(TrainingData.checked(own, replace(rows, kept=kept)))
    return models


def _plain_family(node: Node, frame: Frame) -> Family:
    if isinstance(node, Name):
        return as_family("NO")
    seen = Outcome.of(with_event_codes(node, frame)).read(frame)
    return as_family("NO" if ((seen.y < 0) | (seen.upper <= 0)).any() else "WEI")


def _parameters(data: TrainingData) -> tuple[int, ...]:
    """Those that one formula gives terms to. The spread of two values says nothing of its own."""
    if data.family.n_responses == 1 and len(np.unique(data.rows.response, axis=0)) == 2:
        return (0,)
    return shared_parameters(data.family)
