"""Reading a PLINK fileset whole, in part, or screened."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._util.arguments import check_choice, checked_seed, whole_number
from distboost._util.messages import listing
from distboost._util.runtime import Job, Progress
from distboost.data.checks import number_column
from distboost.data.frame import Frame
from distboost.data.genotypes.association import screen_variants
from distboost.data.genotypes.fileset import Fileset
from distboost.data.genotypes.matching import matched_columns
from distboost.data.genotypes.phenotypes import with_missing_values
from distboost.data.genotypes.samples import join_samples, with_groups
from distboost.data.genotypes.single_rows import note_loci
from distboost.data.rows import read_groups, read_weights
from distboost.data.screened import ScreenedData
from distboost.data.sources import as_frame


def read_plink(
    path: str | os.PathLike[str],
    phenotypes: Any = None,
    *,
    id: str | Sequence[str] | None = None,
    variants: Any = None,
    unmatched: str = "raise",
    missing_phenotype: float | None = -9,
    strand: str = "check",
    groups: str | None = None,
) -> pd.DataFrame:
    """Read PLINK genotypes into a data frame, at a byte per call. Needs ``distboost[plink]``.

    Parameters
    ----------
    path : str or path
        The .bed file, or the prefix that it shares with its .bim and .fam files.
    phenotypes : frame, optional
        A row per person. Without it, everybody in the file is read.
    id : str or (str, str), optional
        The column of sample IDs, or those of family and sample IDs. The default is ``IID``, with
        ``FID`` if there is one.
    variants : list of str or a result, optional
        The variants to read; by default all. Given a result, those of its model, found by their
        positions and alleles, under its names and counting the alleles that it counted.
    unmatched : {"raise", "drop"}
        What to do with phenotype rows whose ID is not in the file.
    missing_phenotype : float or None
        The number that marks a missing value in the phenotypes. None takes all values as they
        are, including PLINK's other marks.
    strand : {"check", "same"}
        Whether the strand of a result's A/T and C/G variants is found from their frequencies, or
        known to be that of the training file.
    groups : str, optional
        ``"FID"`` adds the families as a column, from the .fam file if the phenotypes lack them.

    Returns
    -------
    pandas.DataFrame
        The phenotypes, indexed by ID, and a column of allele counts per variant. These columns
        keep their missing calls, position and alleles however the frame is split.
    """
    check_choice("strand", strand, ("check", "same"))
    files = Fileset(path)
    table, people = _phenotypes(files, phenotypes, id, unmatched, missing_phenotype, groups)
    if variants is None:
        columns = files.columns(people, files.included)
    elif hasattr(variants, "model") and not isinstance(variants, pd.Series | pd.DataFrame):
        spec, record = variants.model.spec, getattr(variants, "_record", None)
        terms = spec.terms if record is None else [spec.terms[j] for j in record.used_terms()]
        used = {name for term in terms for name in term.columns} | spec.offset_columns
        frequencies = spec.allele_frequencies if strand == "check" else {}
        columns = matched_columns(files, people, spec.loci, used, frequencies)
    else:
        names = [variants] if isinstance(variants, str) else list(variants)
        columns = files.columns(people, files.find(names))
    data = _joined(files, table, columns)
    note_loci(data, columns)
    return data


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
        Columns of the phenotypes. Rows that lack any of them are not used.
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
    table, people = _phenotypes(files, phenotypes, id, unmatched, missing_phenotype, groups)
    values, row_weights = _responses_and_weights(as_frame(table), responses, weights)
    labels = read_groups(as_frame(table), groups)
    if labels is not None:
        row_weights[labels.codes < 0] = 0.0
    everyone, names = np.ones(len(table), np.bool_), files.names[files.included].tolist()
    with Job(None, progress).bar("Screening", len(names), "variant") as bar:
        blocks = _counted(files.blocks(people, files.included), bar)
        screen = screen_variants(blocks, names, values, row_weights, everyone, k, cv, seed, labels)
    places = np.sort(files.find(list(set(screen.passed).union(*screen.passed_in_fold))))
    columns = files.columns(people, places)
    frame = as_frame(_joined(files, table, columns))
    return ScreenedData(frame, replace(screen, screened=tuple(columns)), weights, groups)


def _phenotypes(
    files: Fileset, given: Any, id: Any, unmatched: str, code: float | None, groups: str | None
) -> tuple[pd.DataFrame, Ints]:
    table, people = join_samples(files, given, id, unmatched)
    table = with_missing_values(table, code)
    return table if groups is None else with_groups(table, groups, files, people), people


def _responses_and_weights(
    frame: Frame, responses: str | Sequence[str], weights: str | None
) -> tuple[Floats, Floats]:
    """Rows with a missing value get weight zero."""
    names = [responses] if isinstance(responses, str) else list(responses)
    values = np.column_stack([number_column(name, frame) for name in names])
    row_weights = np.ones(len(frame))
    if weights is not None:
        frame.require(weights)
        row_weights = read_weights(weights, frame)
    row_weights[np.isnan(values).any(axis=1) | np.isnan(row_weights)] = 0.0
    if np.count_nonzero(row_weights) < 3:
        raise ValueError(f"Too few people have a value of {listing(names)} to screen variants.")
    return np.nan_to_num(values), row_weights


def _counted(blocks: Iterable[Any], bar: Any) -> Iterator[Any]:
    for block in blocks:
        yield block
        bar.update(block.shape[1])


def _joined(files: Fileset, table: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    if shared := [name for name in table.columns if name in columns]:
        raise ValueError(f"{listing(shared)} is both a phenotype and a variant in {files.bim}.")
    phenotypes = {name: column.array.copy() for name, column in table.items()}
    return pd.DataFrame(phenotypes | columns, table.index, copy=False)
