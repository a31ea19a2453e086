"""The scheme for what a user passed to ``fit``, and for the number of rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from distboost._util.arguments import check_choice
from distboost.fit.stream.data import Stream, part_rows
from distboost.fit.training import TrainingData
from distboost.fit.trees.rules import RULES
from distboost.records.boosted_trees import MOST_FOLDS, Scheme

_PAPER = Scheme("plain", members=1, nu=0.1, splits=4, batch_size=10_000, seed=0)


def choose_scheme(data: TrainingData, name: Any, has_mstop: bool, **given: Any) -> Scheme:
    """Settings that are ``given`` as None are chosen."""
    if name is None:
        name = "batchwise" if has_mstop and given["batch_size"] is not None else "folds"
    check_choice("scheme", name, ("folds", "batchwise"))
    if given["oblique"] not in (None, True, False):
        raise ValueError(f"oblique must be True or False, not {given['oblique']!r}")
    scheme = _PAPER if name == "batchwise" else _default_scheme(data)
    if given["nu"] is not None:
        scheme = replace(scheme, head_start=0.0)
    given = {key: value for key, value in given.items() if value is not None or key == "seed"}
    scheme = replace(scheme, **given)
    return replace(scheme, oblique=bool(scheme.oblique)).checked()


def _default_scheme(data: TrainingData) -> Scheme:
    if isinstance(data, Stream):
        # A tree sees one part, so its step is one that a part's rows can bear.
        scheme = folded_scheme(part_rows(data.needs), 2)
    else:
        units = data.rows.without_lone_group().units.count
        scheme = folded_scheme(int(np.count_nonzero(data.rows.weights)), units)
        if units <= RULES.most_folded:
            return scheme
    return replace(scheme, kind="holdout", members=1)


def folded_scheme(n_rows: int, n_units: int) -> Scheme:
    """More rows need less averaging and bear longer steps.

    Where a fold is dropped the step shortens, so that neither the work nor the accuracy falls.
    """
    least, most = RULES.nu
    # Three members stay for as long as the work allows, as two on halves are little use.
    work = min(max(RULES.work[0], 2 * n_rows / most), RULES.work[1])
    members = min(max(1 + int(most * work / n_rows), 2), MOST_FOLDS, n_units)
    nu = round(min(max((members - 1) * n_rows / work, least), most), 2)
    # The noise of long steps needs many members to average it away.
    first = min(nu * n_rows / RULES.head_start_rows, RULES.first_nu) * (members == MOST_FOLDS)
    head_start = round(max(first - nu, 0.0), 2)
    return Scheme("folds", members, nu, None, None, 0, oblique=True, head_start=head_start)
