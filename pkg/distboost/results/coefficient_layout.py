"""Lays out an `effect_table` as a journal prints it, with a column for each model or parameter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import as_list
from distboost._util.messages import INDENT
from distboost.inference.comparison import aic
from distboost.inference.covariance import Posterior
from distboost.inference.estimates import LISTED
from distboost.plots.forest import Writer
from distboost.records import FitRecord
from distboost.records.joint import JointRecord
from distboost.results.effect_table import TIMES, Wording, effect_table
from distboost.results.joint_summary import errors_text
from distboost.results.journal import JournalTable
from distboost.results.labels import said
from distboost.results.number_format import interval_writer, p_value
from distboost.results.summary import events_text
from distboost.selection.refits import has_converged
from distboost.terms import columns_of
from distboost.terms.base import GroupTerm

MARK = "\N{DAGGER}"
_ABSENT = "\N{EN DASH}"
_MOST_NAMED = 20


def coefficient_layout(
    records: Mapping[str, FitRecord], wording: Wording, across: str, digits: int | None, title: str
) -> JournalTable:
    table = effect_table(records, wording)
    if table.empty:
        raise ValueError("None of these terms is in use, so there is nothing to put in a table.")
    down = "parameter" if across == "model" else "model"
    names = list(records) if across == "model" else table["parameter"].unique().tolist()
    # A column without any p-value, such as that of selected terms, leaves no empty one.
    widths = {n: 1 + int(table["pvalue"][table[across] == n].notna().any()) for n in names}
    sections = []
    for key in table[down].unique() if across == "model" else records:
        own = table[table[down] == key]
        first = _heading(own, key) if across == "model" else key
        heading = [first, *_scales(own, across, widths, wording.alpha, first)]
        sections.append((heading, list(_rows(own, across, widths, digits))))
    sections.append(([], list(_facts(records, across, widths, wording))))
    if across == "parameter":
        titles = [_heading(table[table["parameter"] == name], name) for name in names]
    else:
        titles = names if len(names) > 1 or names[0] else []
    header = [("", 1), *zip(titles, widths.values(), strict=False)] if titles else []
    notes = [*_notes(table, records, sections), *_adjustments(records, wording)]
    if (table["kind"] == "random").any():
        notes += dict.fromkeys(_origins(records, wording))
    return JournalTable(table, header, sections, title, notes)


def _heading(table: pd.DataFrame, parameter: str) -> str:
    """What the parameter means, as far as the models agree on that."""
    meanings = table["meaning"].unique()
    nouns = {meaning.rpartition(", ")[2] for meaning in meanings}
    return meanings[0] if len(meanings) == 1 else nouns.pop() if len(nouns) == 1 else parameter


def _scales(
    table: pd.DataFrame, across: str, widths: dict[str, int], alpha: float, heading: str
) -> Iterator[str]:
    for name, width in widths.items():
        own = table[table[across] == name]
        if own.empty:
            yield from [""] * width
            continue
        meaning, scale = own[["meaning", "scale"]].iloc[0]
        text = f"{scale} ({100 - 100 * alpha:g}% CI)"
        is_said = meaning == heading or (across == "parameter" and not heading)
        yield text if is_said else f"{meaning}: {text}"
        yield from ["P" * bool(own["pvalue"].notna().any())] * (width - 1)


def _rows(
    table: pd.DataFrame, across: str, widths: dict[str, int], digits: int | None
) -> Iterator[list[str]]:
    write = interval_writer(table, digits)
    is_intercept = table["kind"] == "intercept"
    table = table.assign(order=1 * ~is_intercept + (table["kind"] == "random"))
    if across == "parameter" and (table["term"] == "Intercept").any():
        table.loc[is_intercept, "term"] = "Intercept"
    if across == "parameter":
        table = table.sort_values("order", kind="stable")
    for term, own in table.groupby("term", sort=False):
        levels: dict[str, dict[str, Any]] = {}
        for values in own.to_numpy():
            line: Any = SimpleNamespace(**dict(zip(own, values, strict=True)))
            levels.setdefault(line.level, {})[getattr(line, across)] = line
        if "" not in levels:
            tests = own[own["pvalue"].notna()].groupby(across)["term_pvalue"]
            # With two levels, the whole term's test is that of its second.
            whole = tests.first()[tests.size() > 1]
            cells = (["", p_value(whole.get(name, np.nan))][:n] for name, n in widths.items())
            yield [INDENT + term, *(cell for pair in cells for cell in pair)]
        for level, found in sorted(levels.items(), key=lambda item: item[0] != ""):
            row = [2 * INDENT + level if level else INDENT + term]
            for name, width in widths.items():
                line = found.get(name)
                pair = [_cell(line, write), p_value(line.pvalue)] if line else [_ABSENT, ""]
                row += pair[:width]
            yield row


def _cell(line: Any, write: Writer) -> str:
    if line.status == "reference":
        return f"{line.estimate:g} (reference)"
    if line.status == "aliased":
        return "not estimable"
    mark = MARK * (line.status == "selected" and line.kind != "random")
    if line.kind in (*LISTED, "intercept", "random"):
        return write(line.estimate, line.lower, line.upper) + mark
    return f"edf {line.edf:.1f}{mark}"


def _facts(
    records: Mapping[str, FitRecord], across: str, widths: dict[str, int], wording: Wording
) -> Iterator[list[str]]:
    facts = {name: dict(_facts_of(record, wording)) for name, record in records.items()}
    if across == "parameter":
        rest = [""] * (sum(widths.values()) - 1)
        for name, own in facts.items():
            yield from ([f"{fact}, {name}" if name else fact, own[fact], *rest] for fact in own)
        return
    for fact in dict.fromkeys(fact for own in facts.values() for fact in own):
        cells = ([facts[name].get(fact, ""), ""][:width] for name, width in widths.items())
        yield [fact, *(cell for own in cells for cell in own)]


def _facts_of(record: FitRecord, wording: Wording) -> Iterator[tuple[str, str]]:
    yield "Observations", f"{record.training.nobs:,}"
    if isinstance(record, JointRecord) and record.n_left_out:
        yield "Left out as gross outliers", f"{record.n_left_out:,}"
    if events := events_text(record):
        yield "Events", events
    if (weight := record.training.total_weight) != record.training.nobs:
        yield "Total weight", f"{weight:,.5g}" if weight < 1e4 else f"{round(weight):,.15g}"
    terms = (record.spec.terms[j] for j in record.used_terms())
    random = [term for term in terms if isinstance(term, GroupTerm) and term.kind == "random"]
    for term in random:
        names = (said(wording.labels, name) for name in columns_of(*term.nodes[0].children[:1]))
        yield f"Groups ({', '.join(names)})", f"{len(term.groups.levels):,}"
    # Given random effects, or where rows are not independent, readers could not compare these.
    if not random and Posterior(record).cov_type == "nonrobust":
        yield "Log-likelihood", f"{record.llf:.1f}"
        yield "AIC", f"{aic(record):.1f}"


def _notes(table: pd.DataFrame, records: Mapping[str, FitRecord], sections: Any) -> Iterator[str]:
    families = {name: record.family.name for name, record in records.items()}
    if len(set(families.values())) == 1:
        legend = f"Family: {next(iter(families.values()))}."
    else:
        legend = f"Families: {'; '.join(f'{a}, {b}' for a, b in families.items())}."
    is_whole = ~table["kind"].isin([*LISTED, "intercept", "random"])
    legend += " CI, confidence interval" + "; edf, effective degrees of freedom" * bool(
        is_whole.any()
    )
    is_absent = any(_ABSENT in row[1:] for _, rows in sections for row in rows)
    yield legend + f"; {_ABSENT}, not in the model" * is_absent + "."
    is_ratio = table["scale"].str.endswith("atio")
    if (is_ratio & (table["kind"] == "intercept")).any():
        yield "Among ratios, the intercept is the baseline value that they multiply."
    if (is_ratio & (table["kind"] == "random")).any():
        yield "Among ratios, the SD of a random effect is on the log scale."
    chosen = table[(table["status"] == "selected") & (table["kind"] != "random")]
    if len(chosen):
        yield (
            f"{MARK} Selected from the data, and as a rule shrunken: the interval takes the "
            "selection as given, and there is no valid P value."
        )
    if (chosen["term"].str.contains(TIMES) & (chosen["kind"] == "factor")).any():
        yield "A selected interaction has no reference cell: add its cells to the main effects."
    if (table["status"] == "aliased").any():
        yield "Not estimable: other terms already span it, and they hold its effect."
    is_listed = table["kind"].isin([*LISTED, "intercept"]) & (table["status"] != "reference")
    if (is_listed & table["estimate"].notna() & np.isnan(table["lower"])).any():
        yield "No interval: the data do not bound this estimate; the fit's summary says why."
    for name, record in records.items():
        if (posterior := Posterior(record)).cov_type != "nonrobust":
            yield f"Standard errors{f' of {name}' * bool(name)}: {errors_text(posterior)}."
        covariance = getattr(record, "covariance", None)
        if covariance and covariance.unit_weight != 1:
            yield f"The weights{f' of {name}' * bool(name)} are taken as sampling weights."
        if not has_converged(record):
            yield f"{name or 'The fit'} did NOT CONVERGE."


def _adjustments(records: Mapping[str, FitRecord], wording: Wording) -> Iterator[str]:
    """What else each model holds, if the table shows only some terms."""
    asked = set(as_list(wording.terms))
    for model, record in records.items() if wording.terms is not None else ():
        terms = (record.spec.terms[j] for j in record.used_terms())
        others = (term for term in terms if asked.isdisjoint({term.label, *term.columns}))
        names = list(dict.fromkeys(said(wording.labels, n) for t in others for n in t.columns))
        if names:
            more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
            where = model or "the model"
            yield f"Also in {where}: {', '.join(names[:_MOST_NAMED])}{more}."


def _origins(records: Mapping[str, FitRecord], wording: Wording) -> Iterator[str]:
    """Beside a random slope, the intercepts' SD holds at one value of its covariate."""
    for model, record in records.items():
        joint = Posterior(record).record
        for term in (joint.term(*pair) for pair in joint.updates()):
            if isinstance(term, GroupTerm) and term.kind == "random" and term.centre:
                name = TIMES.join(said(wording.labels, own.node.text) for own in term.numbers)
                where = f" in {model}" * bool(model)
                yield f"Random slopes of {name}{where} are measured from {term.centre:g}."
