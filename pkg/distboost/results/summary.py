"""What the summary of a fit says."""

from __future__ import annotations

import html
import textwrap

from statsmodels.iolib.summary import Summary

from distboost._util.arguments import checked_share, whole_number
from distboost._util.messages import INDENT, count_of, percent, shorten
from distboost.families.meanings import Meaning, meanings
from distboost.inference.cutpoints import implied_by_cutpoints
from distboost.records import FitRecord
from distboost.records.joint import JointRecord
from distboost.results.cutpoint_summary import cutpoint_tables
from distboost.results.joint_summary import JointSummary
from distboost.results.tables import NO_MATHS, Table, csv_text, latex, printable
from distboost.selection.refits import has_converged

#: The terms that a summary lists for each parameter, unless asked for more.
MAX_TERMS = 40

_LEAST_WIDTH = 80
_SHRUNKEN = (
    "Effects are on the link scale, selected and shrunken, so the usual standard errors and tests "
    "do not apply."
)


class FitSummary(Summary):
    """The summary of a fit: statsmodels' ``tables``, and a note on each line of ``extra_txt``.

    The first table describes the fit. Each parameter then has a table of its terms, with the kept
    ones first and then the most useful. A joint fit also has tables of its random effects,
    cutpoints, and time and hazard ratios. If it did not converge, the heading says so.

    Risk
        The weighted negative log-likelihood.
    Held-out risk
        Its mean by approximate leave-one-out, or on the folds or validation rows. It is a little
        optimistic, as the same rows chose the terms or the stop.
    ``1``
        The intercept; for trees, the constant that boosting started from.
    coef
        On the link scale, per unit of the column. A factor's levels are listed if there are at most
        12, or 40 if it is kept.
    std err, [0.025, 0.975]
        In a joint fit, the standard error and the confidence interval. ``summary(alpha=0.1)`` gives
        another level.
    ``P>|t|``
        In a joint fit, the p-value of a kept coefficient; beside a factor's or a smooth's name, of
        the whole term. ``sel.`` marks a term that the data chose: its interval is given the
        selection, and it has no valid p-value.
    reference, aliased
        The level that the others are set against; a column that other terms already span.
    edf
        In a joint fit, the effective degrees of freedom of the term. A smooth with about 1 is a
        line.
    df
        With small steps, the degrees of freedom of one update of the term, not those of its final
        effect.
    updates, splits
        How often small steps or trees chose the term.
    risk reduction, share
        The term's part of the fall in risk, and its share of the whole. A joint fit shows only the
        share.

    A time ratio is the exponential of a coefficient. It needs a family whose ``mu`` stretches time,
    such as WEI, EXP, LOGNO, LOGLOG, GA or GG, with its default link, and a column that no other
    parameter uses. A hazard ratio needs EXP, or WEI or WEI3 with a constant shape, and its interval
    allows for the error of the shape. Beside random effects, both hold within a group.
    """

    def __init__(
        self,
        record: FitRecord,
        max_terms: int | None = MAX_TERMS,
        title: str | None = None,
        yname: str | None = None,
        alpha: float = 0.05,
    ) -> None:
        super().__init__()
        most = None if max_terms is None else whole_number("max_terms", max_terms, least=0)
        alpha = checked_share("alpha", alpha)
        joint = JointSummary(record, alpha, most) if isinstance(record, JointRecord) else None
        names = record.spec.response_names
        names = (str(yname),) if yname is not None and len(names) == 1 else names
        self.tables = [_overview(record, title, yname, joint.facts() if joint else {})]
        locations, constant_gaps = implied_by_cutpoints(record)
        for meaning in meanings(record.family, [shorten(name, 30) for name in names]).values():
            if meaning.parameter not in constant_gaps:
                is_implied = meaning.parameter in locations
                self.tables.append(_terms(record, meaning, most, joint, is_implied))
        self.tables += cutpoint_tables(record, alpha, most)
        self.tables += [*joint.ratios(), *joint.random_effects()] if joint else []
        self._width = _line_up(self.tables)
        last = [_SHRUNKEN] if joint is None else joint.notes()
        self.extra_txt = "\n".join(map(printable, [*_notes(record), *last]))

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        """The summary as it prints."""
        notes = (
            textwrap.fill(note, self._width, initial_indent="* ", subsequent_indent="  ")
            for note in self.extra_txt.splitlines()
        )
        return "\n\n".join([*(table.as_text() for table in self.tables), "\n".join(notes)])

    def as_html(self) -> str:
        """The summary as a notebook shows it."""
        notes = (
            f'<p class="{NO_MATHS}">{html.escape(note)}</p>' for note in self.extra_txt.splitlines()
        )
        return "\n".join([*(table.as_html() for table in self.tables), *notes])

    def as_latex(self) -> str:
        """Tables that need the booktabs package."""
        tables = (table.as_latex_tabular() for table in self.tables)
        return "\n\n".join([*tables, *map(latex, self.extra_txt.splitlines())])

    def as_csv(self) -> str:
        """The summary as comma-separated values."""
        notes = csv_text([[note] for note in self.extra_txt.splitlines()])
        return "\n\n".join([*(table.as_csv() for table in self.tables), notes])


def stop_text(mstop: int | dict[str, int]) -> str:
    if isinstance(mstop, dict):
        return ", ".join(f"{name} {stop}" for name, stop in mstop.items())
    return str(mstop)


def events_text(record: FitRecord) -> str:
    """Of each time in ``Surv()``, with its name if there are several responses."""
    spec, parts = record.spec, []
    for name, outcome, count in zip(
        spec.response_names, spec.outcomes, record.training.events, strict=False
    ):
        if outcome.is_time:
            parts.append(f"{count:,}" + f" ({shorten(name, 20)})" * (len(spec.outcomes) > 1))
    return ", ".join(parts)


def _overview(
    record: FitRecord, title: str | None, yname: str | None, facts: dict[str, str]
) -> Table:
    training, spec, mstop, curve = record.training, record.spec, record.mstop, record.stop.curve
    rows = f"{training.nobs:,}"
    if training.n_dropped:
        rows += f" ({training.n_dropped:,} dropped for missing values)"
    if training.total_weight != training.nobs:
        rows += f", total weight {training.total_weight:,.10g}"
    lines = {
        "Response": shorten(", ".join(spec.response_names) if yname is None else str(yname), 63),
        "Family": record.family.name,
        "Observations": rows,
        **({"Events": events} if (events := events_text(record)) else {}),
        **record.describe(),
        "Stop (mstop)": f"{stop_text(mstop)} ({record.stop.how})",
        "Log-likelihood": f"{record.llf:.2f}",
        **facts,
        "Risk reduction": f"{record.total_reduction:.2f}, from {record.risk[0]:.2f} at the start",
    }
    if curve is not None and isinstance(mstop, int) and mstop < len(curve):
        lines["Held-out risk"] = f"{curve[mstop]:.4f} a row, from {curve[0]:.4f} at the start"
        if isinstance(record, JointRecord) and record.stop.fold_curves is None:
            lines["Held-out risk"] += " (leave-one-out)"
    if record.calibration is not None:
        lines["Calibration"] = record.calibration.describe()
    if (first := record.lineage()[-1]) is not record:
        how = first.stop.how if isinstance(first, JointRecord) else f"stop {first.stop.how}"
        lines["First fit"] = f"log-likelihood {first.llf:.2f}, "
        lines["First fit"] += how if has_converged(first) else "NOT CONVERGED"
    title = record.title if title is None else str(title)
    title += "" if has_converged(record) else ": NOT CONVERGED, see the notes"
    return Table(title, None, [[f"{name}:", value] for name, value in lines.items()])


def _terms(
    record: FitRecord,
    meaning: Meaning,
    most: int | None,
    joint: JointSummary | None,
    is_implied: bool,
) -> Table:
    """A constant that ``is_implied`` by the cutpoints is left out."""
    parameter = meaning.parameter
    remark, headers, rows = record.term_table(parameter)
    if joint is not None:
        headers, rows = joint.headers, joint.rows(parameter)
    elif most is not None:
        rows = _shortened(record, parameter, rows, most)
    if record.spec.offset_nodes[parameter]:
        remark += ", plus an offset"
    symbol = "" if meaning.noun == parameter else f"{parameter}, "
    title = f"{meaning.label} ({symbol}{meaning.link} link): {remark}"
    return Table(title, headers, rows[is_implied:] or [[""] * len(headers)])


def _shortened(
    record: FitRecord, parameter: str, rows: list[list[str]], most: int
) -> list[list[str]]:
    # The first row is the constant's.
    starts = [i for i, row in enumerate(rows) if not row[0].startswith(INDENT)][1:]
    if len(starts) <= most:
        return rows
    k = record.family.parameters.index(parameter)
    gains = [g for (own, term), g in record.contributions().items() if own == k and term >= 0]
    rest = sum(sorted(gains, reverse=True)[most:])
    more = f"({count_of(len(starts) - most, 'more term')})"
    return [*rows[: starts[most]], [more, *[""] * (len(rows[0]) - 3), *record.gain_cells(rest)]]


def _line_up(tables: list[Table]) -> int:
    """Give the parameters' tables the same columns, and all tables the same width."""
    overview, *others = tables
    alike = [table for table in others if len(table.widths) == len(others[0].widths)]
    widths = [max(column) for column in zip(*(table.widths for table in alike), strict=True)]
    for table in alike:
        table.widths = list(widths)
    width = max(_LEAST_WIDTH, *(table.width for table in tables))
    overview.widths[-1] += width - overview.width
    for table in others:
        table.widths[0] += width - table.width
    return width


def _notes(record: FitRecord) -> list[str]:
    fits = record.lineage()[::-1]
    notes = [fit.reduction.description for fit in fits if fit.reduction]
    if record.reduction:
        before = record.spec.terms_of if fits[0].reduction else fits[0].selected()
        for name, terms in record.selected().items():
            if before[name] and not terms:
                role = f"{name} ({record.meanings[name].label})"
                if len(record.meanings[name].responses) > 1 and name.startswith("theta"):
                    role = f"The dependence, {name},"
                offset = ", but for its offset" * bool(record.spec.offset_nodes[name])
                notes.append(f"{role} lost all its terms and is now constant{offset}.")
    notes += [*record.notes, *record.training.notes]
    explained = sum(record.contributions().values())
    if record.total_reduction - explained > 5e-4 * record.total_reduction > 0:
        share = percent(1 - explained / record.total_reduction)
        notes.append(f"The other {share} of the risk reduction came from adjusting the constants.")
    return notes
