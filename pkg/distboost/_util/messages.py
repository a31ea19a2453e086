"""Pieces of error messages, warnings and summaries."""

from __future__ import annotations

import difflib
import math
import re
import sys
import warnings
from collections.abc import Iterable, Sequence

#: Starts the name of a row that belongs to the one above, such as a factor's level.
INDENT = "  "
#: A smaller coefficient is written with an exponent.
_LEAST_FIXED = 1e-7
_MOST_SEARCHED = 50_000


class DataWarning(UserWarning):
    """The data hold what is probably a mistake, such as a gross outlier."""


class ExtrapolationWarning(UserWarning):
    """New rows lie well outside the range in which a smooth effect was fitted."""


def shorten(text: str, width: int = 80) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def quoted(text: object) -> str:
    return repr(shorten(str(text)))


def listing(items: Sequence[object], most: int = 8) -> str:
    """The first few items in quotes, and a count of the rest."""
    shown = ", ".join(quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: str, known: Iterable[str], plural: str) -> str:
    """A sentence that offers the known names that may have been meant, or else lists some."""
    known = list(known)
    if near := near_names(name, known):
        return f"Did you mean {' or '.join(map(quoted, near))}?"
    return f"The {plural} are {listing(known, 20) or 'none'}."


def near_names(name: str, known: Sequence[str]) -> list[str]:
    """The few names that a typing error would have turned into this one."""
    typed = shorten(name).casefold()
    by_folded = {shorten(candidate).casefold(): candidate for candidate in known[:_MOST_SEARCHED]}
    near = difflib.get_close_matches(typed, by_folded, n=3)
    return [by_folded[match] for match in near if _is_typing_error(typed, match)]


def _is_typing_error(typed: str, meant: str) -> bool:
    """One wrong letter, two that changed places, or four in five letters alike."""
    if len(typed) == len(meant):
        wrong = sum(a != b for a, b in zip(typed, meant, strict=True))
        if wrong == 1 or (wrong == 2 and sorted(typed) == sorted(meant)):
            return True
    return difflib.SequenceMatcher(None, typed, meant).ratio() >= 0.8


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def coefficient(value: float, decimals: int = 4) -> str:
    """Fixed decimals, so that a column lines up, unless that would hide the value or its size."""
    is_fixed = value == 0 or _LEAST_FIXED <= abs(value) < 1e7
    return f"{value:.{max(decimals, decimals_for([value]))}f}" if is_fixed else f"{value:.3e}"


def with_minus(text: str) -> str:
    """For print, where a negative figure has a true minus sign."""
    return re.sub(r"(?<![^ (])-(?=\d)", "\N{MINUS SIGN}", text)


def decimals_for(values: Iterable[float]) -> int:
    """Four, or as many as show two digits of the smallest value that is written in full."""
    sizes = [abs(value) for value in values if _LEAST_FIXED <= abs(value) < 1e-3]
    return 1 - math.floor(math.log10(min(sizes, default=2e-3)))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, however deep in the package this is called."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("distboost."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
