"""A fit's variants as the files that ``plink2 --score`` and ``--read-freq`` read."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.files import write_bytes
from distboost._util.messages import quoted
from distboost.data.variant_list import VariantList
from distboost.data.variants import chromosome_key
from distboost.records import AdditiveRecord
from distboost.terms import Name, Number, Term
from distboost.terms.base import LinearTerm
from distboost.terms.kinds.ridge import RidgeTerm
from distboost.terms.variables import VariantSet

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
    tables = []
    for term, coefficients in _parts(record, k):
        part = term.variables[0]
        if isinstance(part, VariantSet):
            tables.append(_table(part.variants, coefficients[1:], part.means))
        elif _is_line(term) and term.columns[0] in spec.loci:
            name = term.columns[0]
            lines[name] = lines.get(name, 0.0) + coefficients[1]
        elif any(name in spec.loci for name in term.columns):
            raise ValueError(
                f"A scoring file has one weight for each copy of an allele, which cannot give the "
                f"term {quoted(term.label)} of {record.family.parameters[k]}."
            )
    variants = VariantList.of({name: spec.loci[name] for name in lines})
    means = [2 * spec.allele_frequencies.get(name, np.nan) for name in lines]
    table = _table(variants, list(lines.values()), means)
    if not tables:
        return table
    # A variant can be a line too.
    table = pd.concat([*tables, table] if lines else tables, ignore_index=True)
    return table.assign(slope=table.groupby("names")["slope"].transform("sum")).drop_duplicates(
        "names"
    )


def _parts(record: AdditiveRecord, k: int) -> Iterator[tuple[Term, Floats]]:
    for (parameter, j), coefficients in record.coefficients.items():
        if parameter == k and j >= 0:
            term = record.term(k, j)
            yield from (
                term.by_part(coefficients)
                if isinstance(term, RidgeTerm)
                else [(term, coefficients)]
            )


def _table(variants: VariantList, slopes: Any, means: Any) -> pd.DataFrame:
    table = pd.DataFrame({own.name: getattr(variants, own.name) for own in fields(variants)})
    return table.assign(slope=slopes, mean=means)


def _is_line(term: Term) -> bool:
    kinds = [(type(own), type(getattr(own, "node", None))) for own in term.variables]
    return isinstance(term, LinearTerm | RidgeTerm) and kinds == [(Number, Name)]


def _write(file: str, columns: dict[str, pd.Series]) -> None:
    table = pd.DataFrame(columns)
    if spaced := [name for name in table.iloc[:, 0] if len(name.split()) != 1]:
        raise ValueError(f"PLINK cannot read the variant {quoted(spaced[0])}, for its space.")
    text = table.to_csv(sep="\t", index=False, lineterminator="\n", quoting=csv.QUOTE_NONE)
    write_bytes(file, text.encode())
