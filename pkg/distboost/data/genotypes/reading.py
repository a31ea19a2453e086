"""Reading a PLINK fileset whole or in part."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd

from distboost._arrays import Ints
from distboost._util.arguments import check_choice
from distboost._util.messages import listing
from distboost.data.genotypes.fileset import Fileset
from distboost.data.genotypes.matching import matched_columns
from distboost.data.genotypes.phenotypes import with_missing_values
from distboost.data.genotypes.samples import join_samples, with_groups
from distboost.data.genotypes.single_rows import note_loci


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
    table, people = matched_phenotypes(files, phenotypes, id, unmatched, missing_phenotype, groups)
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
    data = with_variant_columns(files, table, columns)
    note_loci(data, columns)
    return data


def matched_phenotypes(
    files: Fileset, given: Any, id: Any, unmatched: str, code: float | None, groups: str | None
) -> tuple[pd.DataFrame, Ints]:
    table, people = join_samples(files, given, id, unmatched)
    table = with_missing_values(table, code)
    return table if groups is None else with_groups(table, groups, files, people), people


def with_variant_columns(
    files: Fileset, table: pd.DataFrame, columns: dict[str, Any]
) -> pd.DataFrame:
    if shared := [name for name in table.columns if name in columns]:
        raise ValueError(f"{listing(shared)} is both a phenotype and a variant in {files.bim}.")
    phenotypes = {name: column.array.copy() for name, column in table.items()}
    return pd.DataFrame(phenotypes | columns, table.index, copy=False)
