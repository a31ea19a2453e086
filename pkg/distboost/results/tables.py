"""A table as text, HTML, LaTeX or CSV, in which names from the data always stay text."""

from __future__ import annotations

import csv
import html
import io
import re
import unicodedata
from typing import Any

from statsmodels.iolib.table import SimpleTable

from distboost._util.messages import INDENT

#: The classes that keep a notebook from typesetting text between dollar signs.
NO_MATHS = "tex2jax_ignore mathjax_ignore"

_GAP = "  "
_CAPTION = 'style="caption-side: top; text-align: left; font-weight: bold"'
#: A longer name gets a line to itself, so that it does not push the figures off the screen.
_LONGEST_NAME = 34
#: More columns fit a page only in smaller type.
_MOST_FULL_SIZE = 6
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_MATHS = {
    "\N{MINUS SIGN}": "-", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx",
    "\N{GREEK CAPITAL LETTER DELTA}": r"\Delta",
    **{chr(0x3B1 + i): "\\" * (name != "o") + name for i, name in enumerate(_GREEK.split())},
}  # fmt: skip
_LATEX = str.maketrans({
    **{special: "\\" + special for special in "#$%&_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    # After a row's closing \\, LaTeX would read these as its arguments.
    "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}",
    # Signs that labels often have, and that pdfLaTeX does not read.
    **{sign: rf"\ensuremath{{{code}}}" for sign, code in _MATHS.items()},
})  # fmt: skip


class Table(SimpleTable):
    """Names down the left; then figures under ``headers``, or without them a column of text.

    SimpleTable's own renderers neither escape cells nor keep a LaTeX header with its columns.
    """

    def __init__(self, title: str, headers: list[str] | None, rows: list[list[str]]) -> None:
        self._head = [headers] if headers else []
        self._body = [[printable(cell) for cell in row] for row in rows]
        super().__init__(self._body, headers=headers, title=printable(title))
        columns = zip(*self._head, *self._body, strict=True)
        #: The text's widths, which a summary raises so that its tables line up.
        self.widths = [max(map(text_width, column)) for column in columns]
        self.widths[0] = min(self.widths[0], _LONGEST_NAME)

    @property
    def width(self) -> int:
        return sum(self.widths) + len(_GAP) * (len(self.widths) - 1)

    def as_text(self, **unused: Any) -> str:
        rule = "-" * self.width
        head = [line for row in self._head for line in (self._line(row), rule)]
        # A title that is too long goes on after its colon.
        title = (
            self.title
            if len(self.title) <= self.width
            else "):\n".join(self.title.rsplit("): ", 1))
        )
        return "\n".join([title, "=" * self.width, *head, *map(self._line, self._body), rule])

    def as_html(self, **unused: Any) -> str:
        rows = [self._html_row(row, "th") for row in self._head]
        rows += [self._html_row(row, "td") for row in self._body]
        caption = f"<caption {_CAPTION}>{html.escape(self.title)}</caption>"
        opening = f'<table class="simpletable {NO_MATHS}" style="width: 50em; max-width: 100%">'
        return "\n".join([opening, caption, *rows, "</table>"])

    def as_latex_tabular(self, center: bool = True, **unused: Any) -> str:
        """A ``tabular`` that needs the booktabs package."""
        count = len(self.widths)
        aligns = r"p{0.28\linewidth}" + "r" * (count - 1) if self._head else r"lp{0.62\linewidth}"
        lines = [
            rf"\begin{{tabular}}{{{aligns}}}",
            rf"\multicolumn{{{count}}}{{l}}{{\rlap{{\textbf{{{latex(self.title)}}}}}}} \\",
            r"\toprule",
            *map(_latex_header, self._head),
            *map(_latex_row, self._body),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        size = r"\footnotesize\setlength{\tabcolsep}{3pt}" * (count > _MOST_FULL_SIZE)
        return "\n".join([r"\begin{center}" + size, *lines, r"\end{center}"] if center else lines)

    def as_csv(self, **unused: Any) -> str:
        return csv_text([[self.title], *self._head, *self._body])

    def _line(self, row: list[str]) -> str:
        if text_width(row[0]) > self.widths[0]:
            return f"{row[0]}\n{self._line(['', *row[1:]])}".rstrip()
        pads = [
            " " * (width - text_width(cell)) for cell, width in zip(row, self.widths, strict=True)
        ]
        cells = [
            pad + cell if self._head and j else cell + pad
            for j, (cell, pad) in enumerate(zip(row, pads, strict=True))
        ]
        return _GAP.join(cells).rstrip()

    def _html_row(self, row: list[str], tag: str) -> str:
        cells = []
        for j, cell in enumerate(row):
            style = f"text-align: {'right' if self._head and j else 'left'}"
            style += "; padding-left: 2em" * cell.startswith(INDENT)
            style += "; width: 40%" * (tag == "th" and j == 0)
            cells.append(f'<{tag} style="{style}">{html.escape(cell.strip())}</{tag}>')
        return f"<tr>{''.join(cells)}</tr>"


def printable(text: str) -> str:
    """Without line breaks, and with codes that a terminal would obey spelt out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def csv_text(rows: list[list[str]]) -> str:
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows([map(_inert, row) for row in rows])
    return stream.getvalue().rstrip("\n")


def _inert(cell: str) -> str:
    """A spreadsheet would run text that starts as a formula does."""
    cell = cell.strip()
    return "'" + cell if re.match(r"[=+@]|-(?![\d.,e+-]+%?$)", cell) else cell


def _latex_row(row: list[str]) -> str:
    return r"\quad " * row[0].startswith(INDENT) + " & ".join(map(latex, row)) + r" \\"


def _latex_header(row: list[str]) -> str:
    """With room for the coefficients, so that a summary's tables are equally wide."""
    name, first, *others = map(latex, row)
    return " & ".join([name, rf"\makebox[4.5em][r]{{{first}}}", *others]) + " \\\\\n\\midrule"


def text_width(text: str) -> int:
    """The columns that text takes in a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
