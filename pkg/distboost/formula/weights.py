"""What a model's weights stand for, as far as the caller has said."""

from __future__ import annotations

from typing import Any

from distboost._arrays import Floats
from distboost._util.messages import quoted
from distboost.families import Family

WEIGHT_TYPES = ("frequency", "sampling")
#: What R, pandas and Polars call the counts of a table.
_COUNT_NAMES = ("freq", "frequency", "count", "counts", "n", "len", "size")


def known_weight_type(stated: Any, weights: Any, values: Floats, family: Family) -> str | None:
    """As stated, or as the name of the ``weights`` shows; else None.

    Beside a continuous response such a name tells nothing, as the rows may be means.
    """
    if not (stated is None or (isinstance(stated, str) and stated in WEIGHT_TYPES)):
        raise ValueError(f"weight_type must be 'frequency' or 'sampling', not {quoted(stated)}.")
    if stated and weights is None:
        raise ValueError("weight_type needs weights.")
    name = weights if isinstance(weights, str) else getattr(weights, "name", None)
    are_whole = bool((values == values.round()).all())
    if stated == "frequency" and not are_whole:
        column = f" {quoted(name)}" if isinstance(name, str) else ""
        raise ValueError(f"The frequency weights{column} count rows, so must be whole numbers.")
    is_table = getattr(family, "discrete", False) and str(name).strip().lower() in _COUNT_NAMES
    return stated or ("frequency" if is_table and are_whole else None)
