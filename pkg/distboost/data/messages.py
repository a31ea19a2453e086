"""Pieces of error messages."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence


def shorten(text: str, width: int = 80) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def quoted(text: object) -> str:
    return repr(shorten(str(text)))


def listing(items: Sequence[object], most: int = 8) -> str:
    """The first few items in quotes, and a count of the rest."""
    shown = ", ".join(quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: str, known: Iterable[str], plural: str) -> str:
    """A sentence that offers the nearest known names, or else lists some."""
    by_folded = {shorten(candidate).casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(shorten(name).casefold(), list(by_folded)[:50_000], n=3)
    if near:
        return f"Did you mean {' or '.join(quoted(by_folded[match]) for match in near)}?"
    return f"The {plural} are {listing(list(by_folded.values()), 20) or 'none'}."


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
