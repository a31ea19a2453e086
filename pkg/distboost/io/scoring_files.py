"""A fit's variants as the files that ``plink2 --score`` and ``--read-freq`` read."""

from __future__ import annotations

import csv
import os
import re
from dataclasses import fields

import numpy as np
import pandas as pd

from distboost._util.files import write_bytes
from distboost._util.messages import quoted
from distboost.data.variant_list import VariantList
from distboost.data.variants import chromosome_key
from distboost.records import AdditiveRecord
from distboost.terms import Name, Term
from distboost.terms.base import LinearTerm

#: PLINK counts one copy at most of these, where the calls are 0 and 2.
_HAPLOID = ("Y", "MT")


def write_scoring_files(record: AdditiveRecord, prefix: str | os.PathLike[str]) -> pd.DataFrame:
    parameters = record.family.parameters
    tables = [_slopes(record, k) for k in range(len(parameters))]
    if not any(map(len, tables)):
        raise ValueError("The fit uses no variant from a PLINK file, so there is nothing to score.")
    every = pd.concat([own for own in tables if len(own)]).drop_duplicates("names")
    stems = [re.sub(r"\W+", "_", name).strip("_") for name in parameters]
    if len({stem.lower() for stem in stems}) < len(stems):
        stems = [f"{stem}_{k + 1}" for k, stem in enumerate(stems)]
    files = [f"{os.fspath(prefix)}.{stem}.score" for stem in stems]
    for file, table in zip(files, tables, strict=True):
        # PLINK refuses a file without a variant.
        own = table if len(table) else every[:1].assign(slope=0.0)
        copies = 1 + own["chromosomes"].map(chromosome_key).isin(_HAPLOID)
        _write(file, {"ID": own["names"], "A1": own["alleles"], "BETA": own["slope"] * copies})
    columns = {"#ID": "names", "REF": "others", "ALT": "alleles"}
    frequencies = {name: every[own] for name, own in columns.items()}
    _write(f"{os.fspath(prefix)}.afreq", frequencies | {"ALT_FREQS": every["mean"] / 2})
    constants = record.params()[[f"{name}-1" for name in parameters]].to_numpy()
    return pd.DataFrame(
        {"file": files, "variants": list(map(len, tables)), "constant": constants},
        pd.Index(parameters, name="parameter"),
    )


def _slopes(record: AdditiveRecord, k: int) -> pd.DataFrame:
    """The variants of one predictor, with their ``slope`` and the ``mean`` for a missing call."""
    spec = record.spec
    lines: dict[str, float] = {}
    for (parameter, j), coefficients in record.coefficients.items():
        if parameter != k or j < 0:
            continue
        term = record.term(k, j)
        if _is_line(term) and term.columns[0] in spec.loci:
            name = term.columns[0]
            lines[name] = lines.get(name, 0.0) + coefficients[1]
        elif not spec.loci.keys().isdisjoint(term.columns):
            raise ValueError(
                f"A scoring file has one weight for each copy of an allele, which cannot give the "
                f"term {quoted(term.label)} of {record.family.parameters[k]}."
            )
    variants = VariantList.of({name: spec.loci[name] for name in lines})
    means = [2 * spec.allele_frequencies.get(name, np.nan) for name in lines]
    table = pd.DataFrame({own.name: getattr(variants, own.name) for own in fields(variants)})
    return table.assign(slope=list(lines.values()), mean=means)


def _is_line(term: Term) -> bool:
    return isinstance(term, LinearTerm) and [type(own.node) for own in term.numbers] == [Name]


def _write(file: str, columns: dict[str, pd.Series]) -> None:
    table = pd.DataFrame(columns)
    if spaced := [name for name in table.iloc[:, 0] if len(name.split()) != 1]:
        raise ValueError(f"PLINK cannot read the variant {quoted(spaced[0])}, for its space.")
    text = table.to_csv(sep="\t", index=False, lineterminator="\n", quoting=csv.QUOTE_NONE)
    write_bytes(file, text.encode())
