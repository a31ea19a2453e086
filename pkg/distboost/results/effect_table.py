"""The estimates of one fit or several in a reader's words and on a reader's scale."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import checked_names, checked_share, is_number
from distboost._util.messages import quoted
from distboost.data.variants import Locus
from distboost.inference.cutpoints import implied_by_cutpoints
from distboost.inference.estimates import LISTED, estimates, lone_factor
from distboost.inference.time_ratios import proportional_hazards, time_scales
from distboost.records import CONSTANT, FitRecord
from distboost.results.labels import labelled_meanings, said
from distboost.terms import Factor, Number, Term, columns_of

TIMES = " \N{MULTIPLICATION SIGN} "
_VALUES = ["estimate", "lower", "upper"]
_KINDS = {"smooth": "smooth", "spatial": "surface", "mrf": "map", "tree": "trees"}


@dataclass(frozen=True)
class Wording:
    """The options that a table of coefficients and a forest plot share."""

    alpha: float = 0.05
    ratios: bool | str = True
    labels: Mapping[str, str] | None = None
    per: Mapping[str, float] | None = None
    terms: Any = None
    parameter: Any = None

    def __post_init__(self) -> None:
        checked_share("alpha", self.alpha)
        if isinstance(self.ratios, str) and self.ratios != "hazard":
            raise ValueError(f'ratios must be True, False or "hazard", not {self.ratios!r}')
        for name in ("labels", "per"):
            if not isinstance(getattr(self, name), Mapping | None):
                raise TypeError(f"{name} must be a dict, not {getattr(self, name)!r}")
        for name, step in (self.per or {}).items():
            if not (is_number(step) and 0 < step < np.inf):
                raise ValueError(f"per must give {quoted(name)} a positive number, not {step!r}")


def effect_table(records: Mapping[str, FitRecord], wording: Wording) -> pd.DataFrame:
    """`estimates` of each model, with the columns that ``coefficient_table`` documents."""
    terms = [term for record in records.values() for term in record.spec.terms]
    parameters = [name for record in records.values() for name in record.family.parameters]
    shown = checked_names(wording.parameter, list(dict.fromkeys(parameters)), "parameter")
    if wording.per:
        numbers = (v.node.text for term in terms for v in term.variables if isinstance(v, Number))
        checked_names(list(wording.per), list(dict.fromkeys(numbers)), "number")
    asked = None
    if wording.terms is not None:
        known = dict.fromkeys(name for term in terms for name in (term.label, *term.columns))
        asked = checked_names(wording.terms, ["1", *known], "term")
    tables = [_worded(own, wording, asked).assign(model=name) for name, own in records.items()]
    table = pd.concat(tables, ignore_index=True)
    table = table[table["parameter"].isin(shown)]
    # A term that only a later model has goes among the others of its parameter.
    places = {
        "first": table["parameter"].map(shown.index),
        "second": table["place"],
        "third": table.groupby(["parameter", "term"], sort=False).ngroup(),
    }
    table = table.assign(**places).sort_values(list(places), kind="stable")
    names = ["model", "parameter", "meaning", "scale", "term", "level", "kind", "status"]
    return table[[*names, *_VALUES, "se", "pvalue", "edf", "term_pvalue"]].reset_index(drop=True)


def _worded(record: FitRecord, wording: Wording, asked: Sequence[str] | None) -> pd.DataFrame:
    hazards = proportional_hazards(record) if wording.ratios == "hazard" else []
    table = estimates(record, wording.alpha, hazards)
    of_time = {own.k: "Time" for own in time_scales(record) if not own.shape_columns}
    of_time |= {own.k: "Hazard" for own in hazards}
    # An ordinal response's constants are its cutpoints, which have their own table.
    parts, implied = [], set.union(*implied_by_cutpoints(record))
    for k, meaning in enumerate(labelled_meanings(record, wording.labels).values()):
        own = _named(table[table["k"] == k], record, wording, asked)
        if meaning.parameter in implied and "1" not in (asked or ()):
            own = own[own["kind"] != "intercept"].copy()
        if k in of_time:
            meaning = replace(meaning, ratio=f"{of_time[k]} ratio")
        is_effect = (own["kind"] != "random").to_numpy()
        heading, scale = meaning.predictor_label, "Coefficient"
        is_constant = table["j"][table["k"] == k].tolist() == [CONSTANT]
        if wording.ratios and is_constant and not record.spec.offset_nodes[meaning.parameter]:
            eta = np.tile(record.start, (3 * len(own), 1))
            eta[:, k] = own[_VALUES].to_numpy().ravel()
            values = record.family.inverse_link(eta)[meaning.parameter].reshape(-1, 3)
            # An inverse link turns the interval round.
            own[_VALUES] = np.c_[values[:, 0], np.sort(values[:, 1:])]
            heading, scale = meaning.label, "Estimate"
            own = own.assign(term="Constant", pvalue=np.nan)
        elif wording.ratios and meaning.ratio:
            with np.errstate(over="ignore"):
                own.loc[is_effect, _VALUES] = np.exp(own.loc[is_effect, _VALUES])
            heading, scale = meaning.ratio_label, meaning.ratio
            if of_time.get(k) == "Hazard":
                # The baseline hazard changes with time, so no intercept stands for it.
                own, heading = own[own["kind"] != "intercept"], meaning.named("hazard")
        parts.append(own.assign(parameter=meaning.parameter, meaning=heading, scale=scale))
    return pd.concat(parts)


def _named(
    table: pd.DataFrame, record: FitRecord, wording: Wording, asked: Sequence[str] | None
) -> pd.DataFrame:
    terms = {j: record.spec.terms[j] for j in table["j"] if j != CONSTANT}
    names = {j: _term_name(term, wording, record.spec.loci) for j, term in terms.items()}
    counts = Counter(names.values())
    names = {j: name if counts[name] == 1 else terms[j].label for j, name in names.items()}
    kinds = {j: term.kind for j, term in terms.items()} | {CONSTANT: "intercept"}
    steps = table["j"].map(lambda j: _step(terms[j], wording) if j in terms else 1.0)
    pairs = zip(table["j"], table["level"], strict=True)
    table = table.assign(
        term=table["j"].map(names | {CONSTANT: "Intercept"}),
        level=[level and _level_name(terms[j], level, wording) for j, level in pairs],
        kind=table["j"].map(kinds),
        **{name: table[name] * steps for name in (*_VALUES, "se")},
    )
    table.loc[table["j"] == CONSTANT, "pvalue"] = np.nan
    if asked is None:
        return table.assign(place=1 * (table["j"] != CONSTANT) + (table["kind"] == "random"))
    keys = {j: {term.label, *term.columns} for j, term in terms.items()} | {CONSTANT: {"1"}}
    places = {j: next((i for i, n in enumerate(asked) if n in keys[j]), -1) for j in keys}
    table = table.assign(place=table["j"].map(places))
    return table[table["place"] >= 0].copy()


def _parts(term: Term) -> list[Number | Factor]:
    return [own for own in term.variables if isinstance(own, Number | Factor)]


def _is_product(term: Term) -> bool:
    """Whether each coefficient multiplies all its variables, unlike those of ``bols(a, b)``."""
    return term.kind in LISTED and (len(_parts(term)) == 1 or not hasattr(term, "effect"))


def _step(term: Term, wording: Wording) -> float:
    steps = [(wording.per or {}).get(v.node.text, 1) for v in _parts(term) if isinstance(v, Number)]
    return float(np.prod(steps)) if _is_product(term) else 1.0


def _term_name(term: Term, wording: Wording, loci: Mapping[str, Locus]) -> str:
    def name_of(variable: Number | Factor) -> str:
        is_column = not variable.node.children or getattr(variable, "is_of_column", False)
        name = columns_of(variable.node)[0] if is_column else variable.node.text
        # Fits that count different alleles must not share a row.
        allele = loci[name].alleles[0] if name in loci else None
        return said(wording.labels, name) + f" (copies of {allele})" * bool(allele)

    parts, step = _parts(term), _step(term, wording)
    name = TIMES.join(dict.fromkeys(map(name_of, parts)))
    if term.kind == "random":
        name = f"{name}, SD of random {'intercepts' if len(parts) == 1 else 'effects'}"
    elif term.kind not in LISTED:
        name = f"{name}, {_KINDS.get(term.kind, term.kind)}"
    elif not _is_product(term):
        name = term.label
    if len(parts) > 1 or term.kind not in LISTED:
        name = (wording.labels or {}).get(term.label, name)
    return name if step == 1 else f"{name}, per {step:,g}"


def _level_name(term: Term, level: str, wording: Wording) -> str:
    count = sum(isinstance(own, Factor) for own in term.variables)
    if lone_factor(term) or not _is_product(term) or level.count(":") != count - 1:
        return said(wording.labels, level)
    return TIMES.join(said(wording.labels, part) for part in level.split(":"))
