"""What the training rows teach a censored response, and what the summary says of it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from distboost._arrays import Bools
from distboost._util.messages import count_of, quoted
from distboost.data import Frame
from distboost.families.observed import Observed
from distboost.formula.ends import index_of
from distboost.formula.outcomes import Outcome
from distboost.formula.surv import Surv
from distboost.terms import Call, Node
from distboost.terms.syntax import rewrite


def with_event_codes(node: Node, training: Frame) -> Node:
    def change(part: Node) -> Node:
        if isinstance(part, Call) and part.function == "Surv":
            return Surv.of(part).with_codes(training)
        return part

    return rewrite(node, change)


def check_events(outcome: Outcome, seen: Observed, used: Bools, frame: Frame) -> None:
    """If every row is open on the same side, the likelihood rises without end."""
    surv = outcome.value if isinstance(outcome.value, Surv) else None
    if outcome.censoring and not outcome.censoring.nodes and seen.exact.all():
        raise ValueError(
            f"{quoted(outcome.censoring.call.text)} needs left=, right= or both, unless values "
            "such as '<0.5' mark the censored rows."
        )
    for side, end in (("right", seen.upper), ("left", seen.lower)):
        if not np.isinf(end[used]).all():
            continue
        first = index_of(int(used.argmax()), frame)
        if surv and surv.event and surv.is_of_censoring:
            raise ValueError(
                f"Dependent censoring needs censored rows, but {quoted(surv.event.text)} marks an "
                f"event in every row, from index {first} on."
            )
        cause = f"{quoted(surv.event.text)} marks none" if surv and surv.event else "there is none"
        raise ValueError(
            f"The response {quoted(outcome.name)} needs an event, but {cause}: all "
            f"{count_of(int(used.sum()), 'row')}, from index {first} on, are "
            f"{side}-censored."
        )


def count_kinds(seen: Observed) -> dict[str, int]:
    above, below = np.isinf(seen.upper), np.isinf(seen.lower)
    kinds = {
        "observed exactly": seen.exact,
        "right-censored": above,
        "left-censored": below,
        "known to lie in an interval": ~(seen.exact | above | below),
    }
    return {kind: int(rows.sum()) for kind, rows in kinds.items()}


def count_note(outcome: Outcome, counts: dict[str, int]) -> str:
    parts = (f"{kind} in {count_of(count, 'row')}" for kind, count in counts.items() if count)
    return f"{quoted(outcome.name)} is {', '.join(parts)}."


def censoring_notes(outcome: Outcome, seen: Observed) -> Iterator[str]:
    surv = outcome.value if isinstance(outcome.value, Surv) else None
    if outcome.scheme.censored:
        yield count_note(outcome, count_kinds(seen))
    if surv and surv.event and surv.event_code == 2:
        yield f"{quoted(surv.event.text)} was read as in R: 2 is an event, and 1 is censored."
    if outcome.scheme.truncated:
        yield (
            f"The fit allows for the {'truncation' if outcome.truncation else 'delayed entry'} of "
            f"{quoted(outcome.name)}. Predictions are of the population before it."
        )
