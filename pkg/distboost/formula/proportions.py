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
from distboost.terms.syntax import is_one

#: Proportions may have been rounded to two decimals.
_ROUNDING = 0.005 + 1e-9


def as_successes(rows: ModelFrame) -> ModelFrame:
    """The same rows as counts of successes, if they are such proportions; else unchanged."""
    spec, trials = rows.spec, rows.weights
    if not (
        may_be_proportions(spec) and are_proportions(proportion_counts(rows.response[:, 0], trials))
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
        weights=np.sign(trials), notes=[*rows.notes, note],
    )  # fmt: skip


def may_be_proportions(spec: ModelSpec) -> bool:
    return is_one(spec.trials_node) and spec.schemes == (Scheme(trials=True),)


def proportion_counts(shares: Floats, trials: Floats) -> tuple[int, ...]:
    """The rows that are no share of their trials, that are fractions, and that have several."""
    shares, trials = shares[trials > 0], trials[trials > 0]
    is_share = (shares >= 0) & (shares <= 1) & (trials == trials.round())
    is_share &= np.abs(shares - np.round(shares * trials) / trials) <= _ROUNDING
    return tuple(int(own.sum()) for own in (~is_share, shares != shares.round(), trials > 1))


def are_proportions(counts: tuple[int, ...]) -> bool:
    return not counts[0] and all(counts[1:])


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
