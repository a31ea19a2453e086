"""A binomial response given as glm takes it: proportions, with their trials as the weights."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distboost._arrays import Floats
from distboost.data import Frame, Numbers
from distboost.data.rows import WEIGHTS_COLUMN
from distboost.families.observed import Scheme
from distboost.formula.reader import ModelFrame
from distboost.formula.spec import TRIALS_COLUMN, ModelSpec
from distboost.terms import Call, Chain, Name, Node
from distboost.terms.syntax import Literal

#: Proportions may have been rounded to two decimals.
_ROUNDING = 0.005 + 1e-9


def as_successes(rows: ModelFrame) -> ModelFrame:
    """The same rows as counts of successes, if they are such proportions; else unchanged."""
    spec, trials = rows.spec, rows.weights
    is_binary = isinstance(spec.trials_node, Literal) and spec.trials_node.value == 1
    if not is_binary or spec.schemes != (Scheme(trials=True),):
        return rows
    used = trials > 0
    shares, own = rows.response[used, 0], trials[used]
    if not (
        ((shares >= 0) & (shares <= 1) & (own == own.round())).all()
        and (shares != shares.round()).any()
        and (np.abs(shares - np.round(shares * own) / own) <= _ROUNDING).all()
        and own.max() > 1
    ):
        return rows
    frame, column = rows.frame, spec.weights_name
    if column is None:
        ones, column = Numbers(np.ones(len(rows))), TRIALS_COLUMN
        frame = frame.assign({column: Numbers(trials), WEIGHTS_COLUMN: ones})
    spec = replace(
        spec,
        weights_name=None,
        trials_node=Name(column),
        response_nodes=(_successes(spec.response_nodes[0], Name(column)),),
    )
    note = "The response is taken as a proportion of successes, and the weights as its trials."
    return replace(
        rows, frame=frame, spec=spec, response=spec.response(frame),
        weights=used.astype(np.float64), notes=[*rows.notes, note],
    )  # fmt: skip


def is_proportion(spec: ModelSpec) -> bool:
    """Whether `as_successes` made this specification. The response then keeps its own name."""
    node = spec.response_nodes[0]
    is_rounded = isinstance(node, Call) and node.function == "round"
    return is_rounded and spec.trials_node is not None and not _is_named_as_typed(spec)


def response_as_given(spec: ModelSpec, frame: Frame) -> Floats:
    """A column per response: proportions, if the user gave them, and not the successes."""
    response = spec.response(frame)
    if not is_proportion(spec):
        return response[:, : len(spec.response_names)]
    return response[:, :1] / np.where(response[:, 1:] > 0, response[:, 1:], np.nan)


def _is_named_as_typed(spec: ModelSpec) -> bool:
    return spec.response_names[0].lstrip("( ").partition("(")[0].strip() == "round"


def _successes(share: Node, trials: Node) -> Node:
    return Call("round", [Chain([Call("I", [share]), trials], ["*"])])
