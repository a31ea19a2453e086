"""Warns of an offset that seems to be an exposure whose log was forgotten."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from distboost._util.messages import DataWarning, quoted, warn
from distboost.data import Frame
from distboost.families import Family
from distboost.fit.start import find_start
from distboost.formula import ModelFrame, ModelSpec
from distboost.terms import Call, Node
from distboost.terms.expressions import evaluate_numbers

#: No real exposures differ by the exponential of this.
_ABSURD_SPAN = 25.0
#: From this span on, an offset must at least fit better than none.
_DOUBTFUL_SPAN = 3.0
#: In log-likelihood a row.
_MUCH_WORSE = 0.1


def check_offsets(family: Family, rows: ModelFrame, total: Callable[[Any], Any]) -> None:
    """``total`` adds up a function of each batch of the training rows."""
    used = rows.weights > 0
    for name in family.log_scaled:
        for node in rows.spec.offset_nodes[name]:
            if _has_log(node):
                continue
            values = evaluate_numbers(node, rows.frame)
            low, high = values[used].min(), values[used].max()
            if high - low > _ABSURD_SPAN or (
                high - low > _DOUBTFUL_SPAN
                and low >= 0
                and total(partial(_harm, family, rows.spec, name)) > 0
            ):
                warn(
                    f"The offset {quoted(node.text)} runs from {low:.4g} to {high:.4g}, and is "
                    f"added on the log scale: through it {name} varies by a factor of "
                    f"10^{(high - low) / np.log(10):.0f}. If it is an exposure, write "
                    f"offset(log({node.text})).",
                    DataWarning,
                )


def _has_log(node: Node) -> bool:
    is_log = isinstance(node, Call) and "log" in node.function
    return is_log or any(map(_has_log, node.children))


def _harm(family: Family, spec: ModelSpec, parameter: str, batch: Frame) -> float:
    rows = spec.rows(batch)
    try:
        family.check_response(rows.response, rows.weights, spec.response_names)
    except ValueError:
        # A batch may be too uniform for a fit of its own.
        return 0.0
    others = rows.offsets * [name != parameter for name in family.parameters]
    with_it, without = (
        find_start(family, rows.response, rows.weights, offsets, precision=1e-6).risk
        for offsets in (rows.offsets, others)
    )
    return with_it - without - _MUCH_WORSE * rows.weights.sum()
