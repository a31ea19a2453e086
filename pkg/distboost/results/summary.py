"""The summary of a fit as text, HTML and LaTeX. Names from the data always stay text."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace

from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from distboost.results.record import FitRecord

_WIDTH = 88
_LATEX = str.maketrans({
    **{special: "\\" + special for special in "#$%&_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    # After a row's closing \\, LaTeX would read these as its arguments.
    "[": "{[}", "]": "{]}", "*": "{*}",
})  # fmt: skip


@dataclass(frozen=True)
class _Table:
    title: str
    headers: list[str] | None
    rows: list[list[str]]

    def escaped(self, escape: Callable[[str], str]) -> _Table:
        headers = self.headers and list(map(escape, self.headers))
        return _Table(escape(self.title), headers, [list(map(escape, row)) for row in self.rows])

    def simple(self) -> SimpleTable:
        aligns = "l" + ("r" if self.headers else "l") * (len(self.rows[0]) - 1)
        style = {"data_aligns": aligns}
        return SimpleTable(
            [[" ".join(cell.splitlines()) for cell in row] for row in self.rows],
            headers=self.headers,
            title=self.title,
            txt_fmt={**style, "colsep": "  ", "title_align": "l", "header_align": "r"},
            ltx_fmt={**style, "replacements": {}},
        )


class FitSummary(Summary):
    """A statsmodels summary, with ``tables``, ``as_text``, ``as_html`` and ``as_latex``."""

    def __init__(self, record: FitRecord) -> None:
        super().__init__()
        self._parts = [_overview(record)]
        for name in record.family.parameters:
            remark, headers, rows = record.term_table(name)
            title = f"{name} ({record.family.links[name]} link): {remark}"
            self._parts.append(_Table(title, headers, rows or [[""] * len(headers)]))
        self._notes = _notes(record)
        self.tables = [part.simple() for part in self._parts]
        self.extra_txt = "\n".join(
            textwrap.fill(note, _WIDTH, initial_indent="* ", subsequent_indent="  ")
            for note in self._notes
        )

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        text = "\n\n".join([*(table.as_text() for table in self.tables), self.extra_txt])
        return "\n".join(line.rstrip() for line in text.splitlines())

    def as_html(self) -> str:
        tables = [part.escaped(html.escape).simple().as_html() for part in self._parts]
        return "\n".join([*tables, *(f"<p>{html.escape(note)}</p>" for note in self._notes)])

    def as_latex(self) -> str:
        """Tables that need the booktabs package."""
        blocks = []
        for part in self._parts:
            part = part.escaped(_latex)
            table = replace(part, title="").simple().as_latex_tabular(center=False)
            blocks.append(
                f"\\begin{{center}}\n\\textbf{{{part.title}}}\\par\n{table}\n\\end{{center}}"
            )
        return "\n\n".join([*blocks, *map(_latex, self._notes)])


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def stop_text(mstop: int | dict[str, int]) -> str:
    if isinstance(mstop, dict):
        return ", ".join(f"{name} {stop}" for name, stop in mstop.items())
    return str(mstop)


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _overview(record: FitRecord) -> _Table:
    training = record.training
    rows = f"{training.nobs:,}"
    if training.n_dropped:
        rows += f" ({training.n_dropped:,} dropped for missing values)"
    if training.total_weight != training.nobs:
        rows += f", total weight {training.total_weight:,.6g}"
    lines = {
        "Response": ", ".join(record.spec.response_names),
        "Family": record.family.name,
        "Observations": rows,
        **record.describe(),
        "Stop (mstop)": f"{stop_text(record.mstop)} ({record.stop.how})",
        "Log-likelihood": f"{record.llf:.2f}",
        "Risk reduction": f"{record.total_reduction:.2f}, from {record.risk[0]:.2f} at the start",
    }
    return _Table(record.title, None, [[f"{name}:", value] for name, value in lines.items()])


def _notes(record: FitRecord) -> list[str]:
    notes = []
    if reduction := record.reduction:
        notes.append(reduction.description)
        before = reduction.parent.selected() if reduction.parent else record.spec.terms_of
        for name, terms in record.selected().items():
            if before[name] and not terms:
                role = "The dependence, theta," if name == "theta" else name
                notes.append(f"{role} lost all its terms and is now constant.")
    return [
        *notes,
        *record.notes,
        *record.training.notes,
        "Effects are on the link scale, selected and shrunken, so the usual standard errors "
        "and tests do not apply.",
    ]
