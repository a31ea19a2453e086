"""Reading a PLINK fileset whole or in part."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Ints
from distboost._util.arguments import check_choice
from distboost._util.messages import listing
from distboost.data.calls import GenotypeArray
from distboost.data.genotypes.fileset import Fileset, Prefixes
from distboost.data.genotypes.genome import GENOME
from distboost.data.genotypes.matching import matched_calls, matched_lines
from distboost.data.genotypes.phenotypes import with_missing_values
from distboost.data.genotypes.samples import join_samples, with_groups
from distboost.data.genotypes.single_rows import note_loci


def read_plink(
    path: Prefixes,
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
    path : str, path or list
        A .bed or .pgen file, or the prefix that it shares with its other two files. A list, or a
        pattern such as ``"chr*"``, gives a fileset for each chromosome.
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
        used = spec.columns_used(None if record is None else record.used_terms())
        loci, frequencies = spec.loci, spec.allele_frequencies
        if GENOME in used:
            own = spec.variant_set
            loci, frequencies = own.loci | loci, frequencies | own.frequencies
            used = used | own.loci.keys()
        matches = matched_lines(files, loci, used, frequencies if strand == "check" else {})
        calls = matched_calls(files, people, matches.values())
        columns = {n: GenotypeArray(calls[:, j], matches[n].locus) for j, n in enumerate(matches)}
    else:
        names = [variants] if isinstance(variants, str) else list(variants)
        columns = files.columns(people, files.find(names))
    return frame_with_variants(files, table, columns)


def matched_phenotypes(
    files: Fileset, given: Any, id: Any, unmatched: str, code: float | None, groups: str | None
) -> tuple[pd.DataFrame, Ints]:
    table, people = join_samples(files, given, id, unmatched)
    table = with_missing_values(table, code)
    return table if groups is None else with_groups(table, groups, files, people), people


def frame_with_variants(
    files: Fileset, table: pd.DataFrame, columns: dict[str, Any]
) -> pd.DataFrame:
    _refuse_shared(files, [name for name in table.columns if name in columns])
    phenotypes = {name: column.array.copy() for name, column in table.items()}
    data = pd.DataFrame(phenotypes | columns, table.index, copy=False)
    note_loci(data, columns)
    return data


def check_names(files: Fileset, table: pd.DataFrame, places: Ints) -> None:
    found = files.names.get_indexer(table.columns.astype(object))
    _refuse_shared(files, table.columns[np.isin(found, places)].tolist())


def _refuse_shared(files: Fileset, names: list[Any]) -> None:
    if names:
        raise ValueError(f"{listing(names)} is both a phenotype and a variant in {files.bim}.")
