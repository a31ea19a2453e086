"""A response as the left side spells it: a value, ``Surv``, ``censored`` or ``truncated``."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.messages import quoted
from distboost.data import Frame
from distboost.families.observed import Observed, Scheme
from distboost.formula.codes import Coded
from distboost.formula.ends import decimals, marked, open_ended, refuse_rows
from distboost.formula.surv import Surv
from distboost.terms import Call, Chain, Name, Node, columns_of, ungrouped
from distboost.terms.expressions import evaluate_numbers

#: A value this close to its limit, as a share of that, is at it.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Limits:
    """Of ``censored`` or ``truncated``; None for no limit on that side."""

    call: Call
    left: Node | None
    right: Node | None

    @classmethod
    def of(cls, call: Call) -> Limits:
        given = dict(zip(("left", "right"), call.arguments[1:], strict=False)) | call.keywords
        is_whole = call.arguments and len(given) == len(call.children) - 1
        if not (
            is_whole
            and (given or call.function == "censored")
            and given.keys() <= {"left", "right"}
        ):
            raise ValueError(
                f"In {quoted(call.text)}, give the response and then left=, right= or both, as in "
                f"{call.function}(y, left=0). A limit is a number or a column."
            )
        return cls(call, given.get("left"), given.get("right"))

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (self.left, self.right) if node is not None]

    def read(self, frame: Frame) -> tuple[Floats, Floats]:
        """NaN where a limit is missing."""
        left, right = (
            np.full(len(frame), absent) if node is None else open_ended(node, frame)
            for node, absent in ((self.left, -np.inf), (self.right, np.inf))
        )
        problem = f"In {quoted(self.call.text)}, the left limit is not below the right one"
        refuse_rows(left >= right, frame, problem, left, right)
        return left, right


@dataclass(frozen=True)
class Outcome:
    value: Node | Surv
    trials: Node | None = None
    censoring: Limits | None = None
    truncation: Limits | None = None

    @classmethod
    def of(cls, node: Node) -> Outcome:
        call = ungrouped(node)
        if not isinstance(call, Call):
            return cls(node)
        if call.function == "Surv":
            return cls(Surv.of(call))
        if call.function == "cbind" and len(call.arguments) == len(call.children) == 2:
            return cls(call.arguments[0], trials_of(*call.arguments))
        if call.function not in ("censored", "truncated"):
            return cls(node)
        limits = Limits.of(call)
        inner = cls.of(call.arguments[0])
        if call.function == "truncated" and inner.truncation is None:
            return replace(inner, truncation=limits)
        if call.function == "censored" and not inner.scheme.censored:
            return replace(inner, censoring=limits)
        raise ValueError(f"In {quoted(call.text)}, the response is {call.function} twice.")

    @property
    def scheme(self) -> Scheme:
        surv = self.value if isinstance(self.value, Surv) else None
        return Scheme(
            self.trials is not None,
            bool(surv or self.censoring),
            bool(self.truncation or (surv and surv.entry)),
        )

    @property
    def is_time(self) -> bool:
        """Whether it is a time to an event. Left censoring alone is mostly a detection limit."""
        return isinstance(self.value, Surv) and self.value.type != "left"

    @property
    def name(self) -> str:
        value = self.value
        return value.name if isinstance(value, Surv | Name) else value.text

    @property
    def measured(self) -> list[Node]:
        """The expressions that have the response's own units."""
        return self.value.times if isinstance(self.value, Surv) else [self.value]

    def dropping(self) -> list[tuple[str, ...]]:
        """Sets of columns. A row that lacks all the values of a set has no response."""
        value = self.value
        nodes = [*filter(None, [self.trials]), *(self.truncation.nodes if self.truncation else ())]
        if isinstance(value, Surv):
            return [*value.dropping(), *((name,) for name in columns_of(*nodes))]
        return [(name,) for name in columns_of(value, *nodes)]

    def read(self, frame: Frame) -> Observed:
        """``y`` is NaN where the response is missing."""
        if isinstance(self.value, Surv):
            seen = self.value.read(frame)
        elif self.censoring and (reported := marked(self.value, frame)):
            seen = reported
        elif self.censoring:
            seen = Observed.of(open_ended(self.value, frame))
        elif self.truncation or Coded.of(self.value):
            seen = Observed.of(decimals(self.value, frame))
        else:
            seen = Observed.of(evaluate_numbers(self.value, frame))
        if self.trials is not None:
            seen = replace(seen, trials=evaluate_numbers(self.trials, frame))
        if self.truncation:
            seen = self._truncated(seen, self.truncation, frame)
        if self.censoring:
            seen = _censored(seen, *self.censoring.read(frame))
            problem = f"The response {quoted(self.name)} is infinite, and no limit censors it,"
            refuse_rows(np.isinf(seen.y), frame, problem)
        return self._within_window(seen, frame) if self.truncation else seen

    def _truncated(self, seen: Observed, limits: Limits, frame: Frame) -> Observed:
        left, right = limits.read(frame)
        y = np.where(np.isnan(left) | np.isnan(right), np.nan, seen.y)
        return replace(seen, y=y, left=np.maximum(seen.left, left), right=right)

    def _within_window(self, seen: Observed, frame: Frame) -> Observed:
        lower, upper = np.maximum(seen.lower, seen.left), np.minimum(seen.upper, seen.right)
        beyond = ~(_at_most(seen.left, seen.y) & _at_most(seen.y, seen.right))
        outside = np.where(seen.exact, beyond, lower >= upper) & ~np.isnan(seen.y)
        problem = f"The response {quoted(self.name)} lies outside the limits of its truncation"
        refuse_rows(outside, frame, problem, seen.y)
        y = np.clip(seen.y, seen.left, seen.right)
        lower, upper = (np.where(seen.exact, y, end) for end in (lower, upper))
        return replace(seen, y=y, lower=lower, upper=upper)


def trials_of(successes: Node, failures: Node) -> Node:
    """Those of ``cbind(k, n - k)`` are n, so that new rows need no successes."""
    inner = ungrouped(failures)
    if isinstance(inner, Call) and inner.function == "I" and len(inner.arguments) == 1:
        inner = ungrouped(inner.arguments[0])
    is_difference = isinstance(inner, Chain) and list(inner.operators) == ["-"]
    if is_difference and inner.children[1].key == successes.key:
        return inner.children[0]
    return Chain([Call("I", [node]) for node in (successes, failures)], ["+"])


def _at_most(values: Floats, limits: Floats) -> Bools:
    return values <= limits + _ROUNDING * np.abs(np.where(np.isfinite(limits), limits, 0.0))


def _censored(seen: Observed, left: Floats, right: Floats) -> Observed:
    """A missing limit censors nothing."""
    below, above = seen.exact & _at_most(seen.y, left), seen.exact & _at_most(-seen.y, -right)
    # "Ten or more" includes ten, which matters for a count.
    lower = np.select([below, above], [-np.inf, np.nextafter(right, -np.inf)], seen.lower)
    upper = np.select([below, above], [left, np.inf], seen.upper)
    y = np.select([below, above], [left, right], seen.y)
    return replace(seen, y=y, lower=lower, upper=upper)
