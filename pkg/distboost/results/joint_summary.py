"""The rows and notes that the summary of a joint fit has, from its covariance."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from distboost._util.messages import INDENT, coefficient, count_of, decimals_for, listing, percent
from distboost.inference.coefficients import coefficient_table, statuses, variance_table
from distboost.inference.comparison import aic, bic
from distboost.inference.covariance import Posterior
from distboost.inference.estimates import LISTED, lone_factor
from distboost.inference.wald import term_table
from distboost.records import CONSTANT
from distboost.records.additive import MOST_LISTED
from distboost.records.joint import JointRecord
from distboost.results.number_format import p_value
from distboost.results.ratio_summary import ratio_notes, ratio_tables
from distboost.results.tables import Table

#: Stands in place of the p-value that a selected term cannot have.
_SELECTED = "sel."


class JointSummary:
    def __init__(self, record: JointRecord, alpha: float, most: int | None) -> None:
        self._record, self._most = record, most
        self._status, self._gains = statuses(record), record.contributions()
        self._edf = dict(zip(record.updates(), record.solution.edf, strict=True))
        table = coefficient_table(record, alpha)
        self._table = table[table["status"] != "excluded"]
        self._lines: dict[tuple[str, str], list[Any]] = {}
        for line in self._table.itertuples():
            self._lines.setdefault((line.parameter, line.term), []).append(line)
        self._tests, self._alpha = term_table(record)["pvalue"], alpha
        self._limits = limits = [f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
        self.headers = ["term", "coef", "std err", *limits, "P>|t|", "edf", "share"]

    def rows(self, parameter: str) -> list[list[str]]:
        """The constant, the kept terms in the formula's order, and then the most useful others."""
        record = self._record
        k = record.family.parameters.index(parameter)
        used = [j for j in record.spec.terms_of[parameter] if (k, j) in self._gains]
        ranked = sorted(used, key=lambda j: (self._is_selected(k, j), -self._gains[k, j]))
        shown, rest = ranked[: self._most], ranked[len(ranked[: self._most]) :]
        kept = {j for j in shown if not self._is_selected(k, j)}
        terms = [CONSTANT] * record.spec.intercept[parameter]
        terms += [j for j in used if j in kept] + shown[len(kept) :]
        listed = {j: self._listed(k, j) for j in terms}
        lines = [line for own in listed.values() for line in own]
        decimals = decimals_for(value for line in lines for value in (line.coef, line.se))
        rows = [row for j in terms for row in self._term_rows(k, j, listed[j], decimals)]
        if rest:
            more = f"({count_of(len(rest), 'more term')})"
            rows.append([more, *[""] * 5, *self._totals(k, rest)])
        return rows

    def facts(self) -> dict[str, str]:
        """Its lines in the summary's first table."""
        record = self._record
        criteria = f"{aic(record):.2f}, {bic(record):.2f}"
        return {"AIC, BIC": criteria, "Standard errors": errors_text(Posterior(record))}

    def random_effects(self) -> list[Table]:
        """A table of them, if there are any."""
        meanings, figures = self._record.meanings, ["variance", "sd", "lower", "upper"]
        rows = [
            [row["term"], meanings[row["parameter"]].predictor_label]
            + [f"{row[name]:.4g}".replace("nan", "NaN") for name in figures]
            for _, row in variance_table(self._record, self._alpha).iterrows()
        ]
        headers = ["term", "on", "variance", "sd", *self._limits]
        return (
            [Table("Random effects, with the interval of each sd", headers, rows)] if rows else []
        )

    def ratios(self) -> Iterator[Table]:
        return ratio_tables(self._record, self._alpha, self._limits, self._most)

    def _correlations(self) -> Iterator[str]:
        record, found = self._record, dict[int, list[str]]()
        own, names = record.random_covariances, record.family.parameters
        for (a, b), value in sorted(own.items()):
            if a < b:
                correlation = value / np.sqrt(own[a, a] * own[b, b])
                text = f"{correlation:.2f} ({names[a[0]]} and {names[b[0]]})"
                found.setdefault(a[1], []).append(text)
        for j, texts in found.items():
            yield (
                f"A group's effects in {record.label(j)} are correlated: {', '.join(texts)}. "
                "The copula is the dependence within a group."
            )

    def notes(self) -> Iterator[str]:
        table, record = self._table, self._record
        kinds = {
            (record.family.parameters[k], record.label(j)): self._kind(k, j)
            for k, j in self._status
        }
        is_listed = [kinds[key] in LISTED for key in zip(table.parameter, table.term, strict=True)]
        has_wide = any(record.term(*pair).is_wide for pair in record.updates())
        if not (record.trees or has_wide) and len(
            unknown := table.index[np.array(is_listed) & table["se"].isna() & (table["coef"] != 0)]
        ):
            yield (
                f"NaN: the data do not bound {listing(unknown)}, as the notes above say, so that "
                "no standard error would hold."
            )
        yield from ratio_notes(record)
        yield from self._correlations()
        yield "Effects are on the link scale."
        if "selected" in self._status.values():
            yield (
                f"{_SELECTED}: the data chose this term, or this constant depends on "
                "such choices. Its interval is given the selection, and it has no valid "
                "p-value. "
                "To test a term, name it in keep() beforehand or use model.split_inference()."
            )

    def _kind(self, k: int, j: int) -> str:
        return "linear" if j == CONSTANT else self._record.term(k, j).kind

    def _is_selected(self, k: int, j: int) -> bool:
        return self._status[k, j] == "selected"

    def _listed(self, k: int, j: int) -> list[Any]:
        """The lines of `coefficient_table` that the term shows."""
        lines = self._lines.get((self._record.family.parameters[k], self._record.label(j)), [])
        most = MOST_LISTED if self._is_selected(k, j) else max(self._most or 0, MOST_LISTED)
        is_short = self._most is None or len(lines) <= most
        return lines if self._kind(k, j) in LISTED and is_short else []

    def _term_rows(self, k: int, j: int, lines: list[Any], decimals: int) -> Iterator[list[str]]:
        label, mark = self._record.label(j), _SELECTED * self._is_selected(k, j)
        totals = ["", ""] if j == CONSTANT else self._totals(k, [j])
        names = [line.Index.removeprefix(f"{line.parameter}-") for line in lines]
        if names == [label]:
            yield [label, *_figures(lines[0], decimals), *totals]
            return
        test = p_value(self._tests[f"{self._record.family.parameters[k]}-{label}"])
        yield [label, "", "", "", "", (test * (len(lines) != 1)) or mark * (not lines), *totals]
        if lines and (factor := lone_factor(self._record.term(k, j))):
            absent = (n for level in factor.levels if (n := f"{label}[{level}]") not in names)
            if reference := next(absent, None):
                yield [INDENT + reference, "reference", *[""] * 6]
        for name, line in zip(names, lines, strict=True):
            yield [INDENT + name, *_figures(line, decimals), "", ""]

    def _totals(self, k: int, terms: list[int]) -> list[str]:
        share = self._record.share(sum(self._gains[k, j] for j in terms))
        return [f"{sum(self._edf[k, j] for j in terms):.2f}", percent(share)]


def errors_text(posterior: Posterior) -> str:
    if posterior.n_clusters:
        return f"robust, for {count_of(posterior.n_clusters, 'cluster')}"
    kind = posterior.cov_type
    return "from the model" if kind == "nonrobust" else f"robust ({kind})"


def _figures(line: Any, decimals: int) -> list[str]:
    if line.coef == 0 and np.isnan(line.se):
        return ["aliased", "", "", "", ""]
    value = coefficient(line.coef, decimals)
    if np.isnan(line.se):
        return [value, "NaN", "NaN", "NaN", "NaN"]
    form = ".3e" if "e" in value or line.se >= 1e7 else f".{len(value.partition('.')[2])}f"
    test = _SELECTED if line.status == "selected" else p_value(line.pvalue)
    return [
        value,
        coefficient(line.se, decimals),
        f"{line.lower:{form}}",
        f"{line.upper:{form}}",
        test,
    ]
