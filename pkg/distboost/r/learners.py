"""Each term as the arguments of an mboost base-learner.

Only the columns' values and the options cross over: mboost makes its own bases, penalties and
smoothing parameters. Terms that mboost lacks go to ``buser`` as matrices. A call that mboost reads
in another way crosses over as it was typed, so that the check shows the difference.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.data import Frame
from distboost.design import Smoothness
from distboost.terms import Call, Factor, Number, Term
from distboost.terms.base import GroupTerm, LinearTerm, product
from distboost.terms.expressions import constant
from distboost.terms.kinds.bbs import Splines
from distboost.terms.kinds.bols import Columns
from distboost.terms.penalised import PenalisedTerm
from distboost.terms.variables import Cells


def intercept_learner(n_rows: int) -> dict[str, Any]:
    return _line(np.ones(n_rows), intercept=False)


def mboost_learner(term: Term, frame: Frame, weights: Floats) -> dict[str, Any]:
    """The name of an mboost function, its variables ``x``, its ``by`` variable and its options."""
    if isinstance(term, LinearTerm):
        x = product(term.numbers, frame, term.label)
        centre = np.average(x, weights=weights) if term.form == "centred" else 0.0
        return _line(x - centre, intercept=term.form == "free")
    if isinstance(term, GroupTerm):
        return _groups(term, frame, weights)
    assert isinstance(term, PenalisedTerm)
    learner, x, options = _effect(term, frame)
    by = None if term.by is None else _values(term.by, frame)
    return {"learner": learner, "x": x, "by": by, "options": options | _penalty(term)}


def intended_differences(term: Term) -> Iterator[str]:
    """Where mboost reads the term's call in another way. `distboost.terms` says why."""
    if isinstance(term, GroupTerm) and term.coding == "all" and _is_stepped(term):
        yield "mboost penalises the steps between an ordered factor's levels, not the levels"
    if _typed_df(term) is not None:
        yield "mboost takes df and ignores lambda"
    effect = getattr(term, "effect", None)
    axes = effect.axes if isinstance(effect, Splines) else ()
    if any(isinstance(axis.knots, tuple) and axis.n_knots == 1 for axis in axes):
        yield "mboost takes one position of a knot for a count"


def _line(x: Floats, *, intercept: bool) -> dict[str, Any]:
    return {"learner": "bols", "x": {"x0": x}, "options": {"intercept": intercept}}


def _groups(term: GroupTerm, frame: Frame, weights: Floats) -> dict[str, Any]:
    groups, options = _values(term.groups, frame), _penalty(term)
    slope = product(term.numbers, frame, term.label) if term.numbers else None
    if term.coding == "centred":
        design = np.eye(len(groups.categories))[groups.codes]
        design = design if slope is None else design * slope[:, None]
        design -= np.average(design, axis=0, weights=weights)
        _, sizes, directions = np.linalg.svd(design[weights > 0], full_matrices=False)
        if np.count_nonzero(sizes > 1e-10 * sizes[0]) == 1:
            # Two levels have their one df without a ridge, and mboost needs full rank.
            return _line(design @ directions[0], intercept=False)
        options["K"] = np.eye(design.shape[1])
        return {"learner": "buser", "x": {"x0": design}, "options": options}
    if term.coding == "all":
        options["contrasts.arg"] = "contr.dummy"
    options["intercept"] = term.coding != "contrasts"
    by = slope if term.by is None else _values(term.by, frame)
    return {"learner": "bols", "x": {"x0": groups}, "by": by, "options": options}


def _effect(term: PenalisedTerm, frame: Frame) -> tuple[str, Any, dict[str, Any]]:
    effect = term.effect
    if isinstance(effect, Splines):
        axes = {f"x{j}": axis for j, axis in enumerate(effect.axes)}
        options = {
            "knots": {name: axis.knots for name, axis in axes.items()},
            "boundary.knots": {name: [axis.low, axis.high] for name, axis in axes.items()},
            "degree": effect.axes[0].degree,
            "differences": effect.differences,
        }
        x = _columns(effect.numbers, frame)
        if not effect.shapes:
            return "bbs", x, options | {"center": effect.center, "cyclic": effect.axes[0].cyclic}
        shapes = dict(zip(axes, effect.shapes, strict=True)) if len(axes) > 1 else effect.shapes[0]
        return "bmono", x, options | {"constraint": shapes}
    if isinstance(effect, Columns):
        x, intercept = _columns(effect.parts, frame), {"intercept": effect.has_intercept}
        if effect.shape == "none":
            return "bols", x, intercept
        return "bmono", x, intercept | {"constraint": effect.shape}
    # Bare ordered factors, and maps, for which mboost's bmrf would want BayesX installed.
    penalty, transform = effect.matrices()
    basis = effect.basis(frame)
    directions = np.eye(basis.n_columns) if transform is None else transform
    return "buser", {"x0": np.column_stack([basis.dot(d) for d in directions.T])}, {"K": penalty}


def _is_stepped(term: GroupTerm) -> bool:
    is_alone = term.by is None and not term.numbers and term.smoothness != Smoothness()
    return is_alone and isinstance(term.groups, Factor) and term.groups.ordered


def _typed_df(term: Term) -> float | None:
    """A ``df`` that ``lambda`` replaced here, in a call where it would replace ``lambda``."""
    call = term.nodes[0]
    if not isinstance(term, GroupTerm | PenalisedTerm) or term.smoothness.lam is None:
        return None
    if isinstance(call, Call) and call.function in ("bols", "brandom") and "df" in call.keywords:
        return constant(call.keywords["df"])
    return None


def _penalty(term: GroupTerm | PenalisedTerm) -> dict[str, Any]:
    smoothness, df = term.smoothness, _typed_df(term)
    if smoothness.lam is not None:
        return {"lambda": smoothness.lam} | ({} if df is None else {"df": df})
    return {} if smoothness.df is None else {"df": smoothness.df}


def _columns(variables: tuple[Number | Factor, ...], frame: Frame) -> dict[str, Any]:
    return {f"x{j}": _values(variable, frame) for j, variable in enumerate(variables)}


def _values(variable: Number | Factor | Cells, frame: Frame) -> Any:
    if isinstance(variable, Number):
        return variable.values(frame)
    ordered = isinstance(variable, Factor) and variable.ordered
    return pd.Categorical.from_codes(variable.codes(frame), range(len(variable.levels)), ordered)
