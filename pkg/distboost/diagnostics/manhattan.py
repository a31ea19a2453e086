"""Along the genome: each variant's absolute slope before and after deselection, or its score."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from distboost._arrays import Floats
from distboost._util.arguments import checked_names
from distboost._util.messages import listing, quoted
from distboost.data import Numbers, as_frame, tidy
from distboost.data.screened import VariantScores
from distboost.records import AdditiveRecord

_SEX_AND_MITOCHONDRIAL = ("x", "y", "xy", "m", "mt")


def manhattan_table(
    record: AdditiveRecord, positions: Any = None, parameter: Any = None
) -> pd.DataFrame:
    """A row for each linear term of each parameter, in the order of the genome if it is known."""
    spec = record.spec
    linear = {j: term for j, term in enumerate(record.spec.terms) if term.kind == "linear"}
    linear = {j: term for j, term in linear.items() if term.n_coefficients == 2}
    if not linear:
        raise ValueError("The model has no linear term, so there are no slopes to show.")
    terms = pd.DataFrame({"term": [term.label for term in linear.values()]}, list(linear))
    loci = spec.variants if positions is None else _read_loci(positions)
    placed = {
        j: loci[term.columns[0]]
        for j, term in linear.items()
        if len(term.columns) == 1 and term.columns[0] in loci
    }
    if placed:
        order = sorted(placed, key=lambda j: (_chromosome_order(placed[j][0]), placed[j][1]))
        chromosome, position = zip(*(placed[j] for j in order), strict=True)
        terms = terms.loc[order].assign(chromosome=chromosome, position=position)
    elif positions is not None:
        raise _unplaced(terms.term)
    parent = record.reduction and record.reduction.parent
    fits: dict[str, Any] = {"before": parent, "after": record} if parent else {"before": record}
    tables = []
    for name in checked_names(parameter, spec.parameters, "parameter"):
        own = terms[terms.index.isin(spec.terms_of[name])]
        k = spec.parameters.index(name)
        slopes = {stage: _slopes(fit, k, own.index) for stage, fit in fits.items()}
        tables.append(own.assign(parameter=name, **slopes)[["parameter", *own, *slopes]])
    return pd.concat(tables, ignore_index=True)


def score_table(
    record: AdditiveRecord, scores: VariantScores, positions: Any = None, parameter: Any = None
) -> pd.DataFrame:
    """A row for each variant that has a score, for each parameter."""
    variants = scores.variants
    table = pd.DataFrame({
        "term": pd.Series(variants.names, dtype=object),
        "chromosome": variants.chromosomes, "position": variants.positions,
    })  # fmt: skip
    if positions is not None:
        given = pd.DataFrame.from_dict(_read_loci(positions), "index", columns=table.columns[1:])
        if (table := table[["term"]].join(given, "term", how="inner")).empty:
            raise _unplaced(variants.names)
    if table["position"].any() or table.empty:
        names = sorted(table["chromosome"].unique(), key=_chromosome_order)
        table["chromosome"] = pd.Categorical(table["chromosome"], names)
        table = table.sort_values(["chromosome", "position"], kind="stable")
    else:
        table = table[["term"]]
    tables, chosen = [], checked_names(parameter, scores.parameters, "parameter")
    for name in chosen:
        chi2 = scores.chi_squares[table.index, scores.parameters.index(name)]
        terms = (j for k, j in record.coefficients if record.spec.parameters[k] == name and j >= 0)
        used = record.spec.columns_used(terms) - record.spec.offset_columns
        log_p = special.log_ndtr(-np.sqrt(chi2)) + np.log(2)
        own = table.assign(chi2=chi2, log10_p=log_p / np.log(10))
        own.insert(0, "parameter", pd.Categorical([name], chosen).repeat(len(own)))
        tables.append(own.assign(selected=own["term"].isin(used))[~np.isnan(chi2)])
    return pd.concat(tables, ignore_index=True)


def _unplaced(names: Any) -> ValueError:
    return ValueError(
        f"positions names none of the model's terms, such as {listing(list(names), 3)}. "
        "Put the names in its index, or in a column called variant."
    )


def _slopes(record: AdditiveRecord, parameter: int, terms: pd.Index) -> Floats:
    unselected = np.zeros(2)
    return np.abs([record.coefficients.get((parameter, j), unselected)[1] for j in terms])


def _read_loci(positions: Any) -> dict[str, tuple[str, int]]:
    """From a dict of pairs, or a frame. A variant without a full locus is left out."""
    if isinstance(positions, Mapping) and "chromosome" not in positions:
        positions = pd.DataFrame.from_dict(
            dict(positions), "index", columns=["chromosome", "position"]
        )
    frame = as_frame(positions)
    chromosome, position = frame["chromosome"].labels(), frame["position"]
    if not isinstance(position, Numbers):
        raise ValueError("The column 'position' of positions must hold numbers.")
    names = frame["variant"].to_pandas() if "variant" in frame else frame.index
    loci: dict[str, tuple[str, int]] = {}
    for name, code, place in zip(names, chromosome.codes, position.floats(), strict=True):
        if code >= 0 and np.isfinite(place):
            locus = tidy(chromosome.levels[code]), int(place)
            if loci.setdefault(tidy(str(name)), locus) != locus:
                raise ValueError(f"positions gives {quoted(name)} more than one place.")
    return loci


def _chromosome_order(name: str) -> tuple[int, int, str]:
    bare = re.sub("^chr", "", name.lower())
    if bare.isdecimal():
        return 0, int(bare), name
    if bare in _SEX_AND_MITOCHONDRIAL:
        return 1, _SEX_AND_MITOCHONDRIAL.index(bare), name
    return 2, 0, name
