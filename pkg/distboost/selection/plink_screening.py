"""Screening the variants of a PLINK fileset as it streams past."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.arguments import checked_seed, whole_number
from distboost._util.messages import listing
from distboost._util.runtime import Job, Progress
from distboost.data.checks import number_column
from distboost.data.frame import Frame
from distboost.data.genotypes.association import screen_variants
from distboost.data.genotypes.fileset import Fileset
from distboost.data.genotypes.reading import frame_with_variants, matched_phenotypes
from distboost.data.rows import read_groups, read_weights
from distboost.data.screened import ScreenedData
from distboost.data.sources import as_frame
from distboost.families import family
from distboost.families.observed import join_response
from distboost.formula.censoring import check_events, with_event_codes
from distboost.formula.outcomes import Outcome
from distboost.formula.parser import parse_expression
from distboost.selection.screening import screened_on


def screen_plink(
    path: str | os.PathLike[str],
    phenotypes: Any,
    responses: str | Sequence[str],
    k: int = 1000,
    *,
    id: str | Sequence[str] | None = None,
    unmatched: str = "raise",
    missing_phenotype: float | None = -9,
    weights: str | None = None,
    groups: str | None = None,
    cv: Any = 10,
    seed: int = 0,
    progress: Progress = "auto",
) -> ScreenedData:
    """Keep each response's ``k`` most associated variants, streaming the file once.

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
    weights, groups : str, optional
        A column of case weights, and one of groups that the folds keep whole, such as ``"FID"``.
        The model takes them over.
    cv : int, splitter, list or None
        As in `BoostedGAMLSS.fit`, on the matched rows. None screens on all rows only, for a joint
        fit or one with ``mstop`` or ``validation``.
    seed : int
        Decides the folds.

    Returns
    -------
    ScreenedData
        The data for ``from_formula``. Its ``variants`` are those that passed on all rows.
    """
    k, seed = whole_number("k", k, least=1), checked_seed(seed)
    files = Fileset(path)
    table, people = matched_phenotypes(files, phenotypes, id, unmatched, missing_phenotype, groups)
    values, row_weights = _responses_and_weights(as_frame(table), responses, weights)
    labels = read_groups(as_frame(table), groups)
    if labels is not None:
        row_weights[labels.codes < 0] = 0.0
    everyone, names = np.ones(len(table), np.bool_), files.names[files.included].tolist()
    with Job(None, progress).bar("Screening", len(names), "variant") as bar:
        blocks = _counted(
            (
                files.calls(people, own)
                for own in np.array_split(files.included, -(-len(names) // 256))
            ),
            bar,
        )
        screen = screen_variants(blocks, names, values, row_weights, everyone, k, cv, seed, labels)
    places = np.sort(files.find(list(set(screen.passed).union(*screen.passed_in_fold))))
    columns = files.columns(people, places)
    frame = as_frame(frame_with_variants(files, table, columns))
    return ScreenedData(frame, replace(screen, screened=tuple(columns)), weights, groups)


def _responses_and_weights(
    frame: Frame, responses: str | Sequence[str], weights: str | None
) -> tuple[Floats, Floats]:
    """Rows with a missing value get weight zero."""
    names = [responses] if isinstance(responses, str) else list(responses)
    outcomes = [_recorded(name, frame) for name in names]
    values = np.column_stack([
        number_column(name, frame) if own is None else own.read(frame).y
        for name, own in zip(names, outcomes, strict=True)
    ])  # fmt: skip
    row_weights = np.ones(len(frame))
    if weights is not None:
        frame.require(weights)
        row_weights = read_weights(weights, frame)
    row_weights[np.isnan(values).any(axis=1) | np.isnan(row_weights)] = 0.0
    if np.count_nonzero(row_weights) < 3:
        raise ValueError(f"Too few people have a value of {listing(names)} to screen variants.")
    for column, outcome in zip(values.T, outcomes, strict=True):
        if outcome is not None:
            column[:] = _scores(outcome, frame, row_weights)
    return np.nan_to_num(values), row_weights


def _recorded(name: Any, frame: Frame) -> Outcome | None:
    """A censored or truncated response, if that is what the name spells."""
    if name in frame or not str(name).lstrip().startswith(("Surv(", "censored(", "truncated(")):
        return None
    return Outcome.of(with_event_codes(parse_expression(name), frame))


def _scores(outcome: Outcome, frame: Frame, weights: Floats) -> Floats:
    """Under a Weibull for positive values, as the model's family is not known yet."""
    seen, used = outcome.read(frame), weights > 0
    check_events(outcome, seen, used, frame)
    is_positive = ((seen.y >= 0) & (seen.upper > 0))[used].all()
    margin = family("WEI" if is_positive else "NO").observing([outcome.scheme])
    response = join_response([seen], [outcome.scheme])
    margin.check_response(response, weights, [outcome.name])
    return screened_on(margin, response, weights)


def _counted(blocks: Iterable[Any], bar: Any) -> Iterator[Any]:
    for block in blocks:
        yield block
        bar.update(block.shape[1])
