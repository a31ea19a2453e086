"""Tables for a paper: a frame of their numbers, and the same as text, HTML, LaTeX or CSV."""

from __future__ import annotations

import html
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import as_list
from distboost._util.messages import INDENT, with_minus
from distboost.results.labels import said
from distboost.results.number_format import checked_digits, interval_writer, number, p_value
from distboost.results.tables import NO_MATHS, csv_text, latex, printable, text_width

_RULE = "1px solid"
_FIGURE = re.compile(r"(?:[<-]?[\d.,]+%?)?")
_ALIGNS = {"l": "left", "c": "center", "r": "right"}


class JournalTable:
    """A table in a journal's style, as ``coefficient_table()`` and ``centile_table()`` give it.

    Names from the data stay text in each format. In LaTeX, scripts other than Latin and small Greek
    letters need XeLaTeX or LuaLaTeX.

    Attributes
    ----------
    frame : DataFrame
        The numbers, unrounded.
    title : str
        The caption, which may be changed before the table is written.
    notes : list of str
        The footnotes, which may be changed too.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        header: Sequence[tuple[str, int]],
        sections: Sequence[tuple[list[str], list[list[str]]]],
        title: str,
        notes: Sequence[str],
    ) -> None:
        """``header`` has texts and the columns that each spans. A section's heading may be []."""
        self.frame, self.title, self.notes = frame, title, list(notes)
        self._header = [(printable(text), span) for text, span in header]
        self._sections = [
            (list(map(printable, heading)), [list(map(printable, row)) for row in rows])
            for heading, rows in sections
        ]
        columns = list(zip(*(row for _, rows in self._sections for row in rows), strict=True))
        #: LaTeX's letters. Plain figures line up at the right.
        self._aligns = "l" + "".join(
            "r" if all(_FIGURE.fullmatch(cell) for cell in own) else "c" for own in columns[1:]
        )

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        labels: Mapping[Any, str] | None = None,
        digits: int | None = None,
        title: str = "",
        notes: Sequence[str] = (),
    ) -> JournalTable:
        """A frame's columns in print, such as those of ``contrast``. Its index is left out.

        Parameters
        ----------
        frame : DataFrame
            ``estimate`` or ``value`` shares a cell with ``lower`` and ``upper``, and ``pvalue`` is
            rounded as journals ask.
        labels : dict, optional
            Words to print in place of columns and cells.
        digits : int, optional
            The decimals. By default, as many as the numbers need.
        title : str
            The caption.
        notes : list of str
            The footnotes.
        """
        if not isinstance(frame, pd.DataFrame) or frame.empty or frame.columns.has_duplicates:
            raise ValueError("Give a data frame that has rows, and no two columns of one name.")
        digits, columns = checked_digits(digits), {}
        middle = next((name for name in ("estimate", "value") if name in frame), None)
        limits = ["lower", "upper"] if middle and {"lower", "upper"} <= set(frame) else []
        for name in frame.columns.drop(limits):
            if limits and name == middle:
                values = frame[[name, *limits]].to_numpy(np.float64)
                columns[name] = list(starmap(interval_writer(frame, digits), values))
            elif name == "pvalue":
                columns[name] = list(map(p_value, frame[name]))
            else:
                columns[name] = [said(labels, text) for text in _texts(frame[name], digits)]
        words = {"pvalue": "P", **(labels or {})}
        header = [(said(words, str(name)), 1) for name in columns]
        rows = list(map(list, zip(*columns.values(), strict=True)))
        return cls(frame, header, [([], rows)], title, as_list(notes))

    @property
    def cells(self) -> pd.DataFrame:
        """The text of each cell, for a spreadsheet or a word processor."""
        columns = [text for text, span in self._header for _ in range(span)]
        return pd.DataFrame(self._rows(), columns=columns or None)

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()

    def as_text(self) -> str:
        """The table as plain text, as it prints."""
        widths = [max(map(text_width, column)) for column in zip(*self._rows(), strict=True)]
        first, spans = 0, []
        for text, span in self._header:
            own = slice(first, first := first + span)
            widths[own.start] += max(text_width(text) - sum(widths[own]) - 2 * (span - 1), 0)
            spans.append(sum(widths[own]) + 2 * (span - 1))
        width = sum(widths) + 2 * (len(widths) - 1)
        lines = [printable(self.title)] * bool(self.title) + ["=" * width]
        if self._header:
            texts = [text for text, _ in self._header]
            lines += [_text_line(texts, spans, self._header_aligns()), "-" * width]
        for i, (heading, rows) in enumerate(self._sections):
            lines += [""] * bool(i)
            lines += [_text_line(row, widths, self._aligns) for row in [heading, *rows] if row]
        notes = (textwrap.fill(printable(note), max(width, 60)) for note in self.notes)
        return "\n".join([*lines, "=" * width, *notes])

    def as_html(self) -> str:
        """A table that a notebook shows, and a word processor can open."""
        style = f"border-collapse: collapse; border-top: {_RULE}"
        lines = [f'<table class="{NO_MATHS}" style="{style}">']
        if self.title:
            caption = '<caption style="caption-side: top; text-align: left">'
            lines.append(f"{caption}{_html(self.title)}</caption>")
        if self._header:
            pairs = zip(self._header, self._header_aligns(), strict=True)
            cells = (_html_cell("th", with_minus(text), own, span) for (text, span), own in pairs)
            lines.append(f'<thead style="border-bottom: {_RULE}"><tr>{"".join(cells)}</tr></thead>')
        for heading, rows in self._sections:
            lines.append(f'<tbody style="border-bottom: {_RULE}">')
            lines += [self._html_row("th", heading)] if heading else []
            lines += [*(self._html_row("td", row) for row in rows), "</tbody>"]
        if self.notes:
            # Without a width of its own, a long note would stretch the table.
            box = '<div style="width: 0; min-width: 100%; text-align: left; font-size: smaller">'
            notes, count = "<br>".join(map(_html, self.notes)), len(self._rows()[0])
            lines.append(f'<tfoot><tr><td colspan="{count}">{box}{notes}</div></td></tr></tfoot>')
        return "\n".join([*lines, "</table>"])

    def as_latex(self, label: str | None = None) -> str:
        """A ``table`` that needs the booktabs package. ``label`` is for ``\\ref``."""
        if label is not None and not re.fullmatch(r"[A-Za-z0-9:._-]+", label):
            raise ValueError(f"label may have only letters, digits and : . _ -, not {label!r}")
        body = []
        if self._header:
            cells = [
                latex(with_minus(text))
                if span == 1
                else rf"\multicolumn{{{span}}}{{c}}{{{latex(text)}}}"
                for text, span in self._header
            ]
            body.append([" & ".join(cells) + r" \\"])
        for heading, rows in self._sections:
            body.append([_latex_line(heading, r"\textbf")] if heading else [])
            body[-1] += map(_latex_line, rows)
        lines = [
            r"\begin{table}[htbp]", r"\centering\small\setlength{\tabcolsep}{3pt}",
            *[rf"\caption{{{latex(self.title)}}}\smallskip"] * bool(self.title or label),
            *[rf"\label{{{label}}}"] * bool(label),
            rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{self._aligns}@{{}}}}",
            r"\toprule",
            "\n\\midrule\n".join(map("\n".join, body)), r"\bottomrule", r"\end{tabular*}",
        ]  # fmt: skip
        if self.notes:
            notes = "\n\\par ".join(map(latex, self.notes))
            lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}")
        return "\n".join([*lines, r"\end{table}"])

    def as_csv(self) -> str:
        """The cells, title and notes. An apostrophe leads text that a spreadsheet would run."""
        header = [list(self.cells.columns)] * bool(self._header)
        lines = [*[[self.title]] * bool(self.title), *header, *self._rows()]
        return csv_text([*lines, *([note] for note in self.notes)])

    def _header_aligns(self) -> str:
        ends = np.cumsum([span for _, span in self._header])
        pairs = zip(self._header, ends, strict=True)
        return "".join(self._aligns[end - 1] if span == 1 else "c" for (_, span), end in pairs)

    def _html_row(self, tag: str, row: list[str]) -> str:
        cells = zip(_with_minus(row), self._aligns, strict=True)
        return f"<tr>{''.join(_html_cell(tag, *cell) for cell in cells)}</tr>"

    def _rows(self) -> list[list[str]]:
        return [row for heading, rows in self._sections for row in (heading, *rows) if row]


def _texts(column: pd.Series, digits: int | None) -> list[str]:
    texts = column.astype(str)
    if pd.api.types.is_float_dtype(column):
        sizes = column.abs()[column.abs() < np.inf]
        if (sizes % 1 == 0).all():
            digits = 0
        elif digits is None:
            digits = max(2 - math.floor(math.log10(sizes.max())), 1)
        texts = column.astype(np.float64).map(partial(number, digits=digits))
    return texts.where(column.notna(), "").tolist()


def _text_line(row: Sequence[str], widths: Sequence[int], aligns: str) -> str:
    cells = []
    for cell, width, align in zip(row, widths, aligns, strict=True):
        pad = " " * (width - text_width(cell))
        cells.append(pad + cell if align == "r" else cell + pad)
    return "  ".join(cells).rstrip()


def _with_minus(row: list[str]) -> list[str]:
    return [row[0], *map(with_minus, row[1:])]


def _depth(text: str) -> int:
    return (len(text) - len(text.lstrip(" "))) // len(INDENT)


def _html(text: str) -> str:
    return html.escape(printable(text).strip())


def _html_cell(tag: str, text: str, align: str, span: int = 1) -> str:
    style = f"text-align: {_ALIGNS[align]}; white-space: nowrap"
    style += f"; padding: 0.15em 0.6em 0.15em {0.6 + _depth(text):g}em"
    spanning = f' colspan="{span}"' * (span > 1)
    return f'<{tag}{spanning} style="{style}">{_html(text)}</{tag}>'


def _latex_line(row: list[str], font: str = "") -> str:
    first, *others = map(latex, _with_minus(row))
    first = f"{font}{{{first}}}" if font else r"\quad " * _depth(row[0]) + first
    return " & ".join([first, *others]) + r" \\"
