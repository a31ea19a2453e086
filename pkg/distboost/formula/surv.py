"""``Surv(...)``, with the arguments and event codes that it has in R."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import quoted
from distboost.data import Frame, Labels
from distboost.data.columns import TRUTHS
from distboost.families.observed import Observed
from distboost.formula.ends import decimals, open_ended, refuse_rows
from distboost.terms import Call, Name, Node, columns_of
from distboost.terms.expressions import constant, evaluate, numeric
from distboost.terms.syntax import Literal, data_options

#: The roles of the arguments, by the type and by their number.
_ROLES = {
    ("right", 1): ("time",),
    ("right", 2): ("time", "event"),
    ("left", 2): ("time", "event"),
    ("interval2", 2): ("time", "end"),
    ("interval", 3): ("time", "end", "event"),
    ("counting", 3): ("entry", "time", "event"),
}
#: Options that only the reader writes: the code of an event, and that censoring is the event.
_CODE, _REVERSED = "event.code", "of.censoring"


@dataclass(frozen=True)
class Surv:
    call: Call
    type: str
    time: Node
    event: Node | None = None
    end: Node | None = None
    entry: Node | None = None

    @classmethod
    def of(cls, call: Call) -> Surv:
        order = data_options(call)
        named = {name: call.keywords[name] for name in order if name in call.keywords}
        free = (name for name in order if name not in named)
        named |= dict(zip(free, call.arguments, strict=False))
        given = [named[name] for name in order if name in named]
        options = {k: constant(node) for k, node in call.keywords.items() if k not in named}
        kind = options.get("type", "counting" if len(given) == 3 else "right")
        if (
            not isinstance(kind, str)
            or (kind, len(given)) not in _ROLES
            or len(given) + len(options) != len(call.children)
            or options.keys() - {"type", _CODE, _REVERSED}
            or "time" not in named
        ):
            raise ValueError(
                f"{quoted(call.text)} is none of Surv(time, event), Surv(entry, time, event), "
                'Surv(y, event, type="left") and Surv(lower, upper, type="interval2").'
            )
        return cls(call, kind, **dict(zip(_ROLES[kind, len(given)], given, strict=True)))

    @property
    def name(self) -> str:
        first, *end = (getattr(node, "name", node.text) for node in self.times)
        if self.is_of_censoring:
            return f"{first} of censoring"
        return f"{first} to {end[0]}" if end else first

    @property
    def is_of_censoring(self) -> bool:
        return _REVERSED in self.call.keywords

    @property
    def times(self) -> list[Node]:
        return [self.time] if self.end is None else [self.time, self.end]

    @property
    def event_code(self) -> float:
        code = self.call.keywords.get(_CODE)
        return 1.0 if code is None else 2.0

    def dropping(self) -> list[tuple[str, ...]]:
        if self.type == "interval2":
            return [columns_of(*self.times)]
        return [(name,) for name in columns_of(*filter(None, [self.entry, self.time, self.event]))]

    def of_censoring(self) -> Call:
        """The time of censoring, which the event censors."""
        return self._with(_REVERSED, True)

    def with_codes(self, training: Frame) -> Call:
        """New rows may hold only ones, so their meaning is fixed by the training rows."""
        if self.event is None or self.type == "interval":
            return self.call
        codes = self._codes(self.event, training)
        return (
            self._with(_CODE, 2.0) if (codes == 2).any() and not (codes == 0).any() else self.call
        )

    def read(self, frame: Frame) -> Observed:
        if self.end is not None:
            return self._intervals(self.end, frame)
        time = decimals(self.time, frame)
        event = np.ones(len(frame)) if self.event is None else self._events(self.event, frame)
        y = np.where(np.isnan(event), np.nan, time)
        is_seen = (event == 1) != self.is_of_censoring
        if self.type == "left":
            return Observed.of(y, lower=np.where(is_seen, y, -np.inf))
        if self.entry is None:
            return Observed.of(y, upper=np.where(is_seen, y, np.inf))
        entry = open_ended(self.entry, frame)
        problem = f"The exit {quoted(self.time.text)} is before the entry {quoted(self.entry.text)}"
        refuse_rows(time < entry, frame, problem, time, entry)
        y = np.where(np.isnan(entry), np.nan, y)
        return Observed.of(y, upper=np.where(is_seen, y, np.inf), left=entry)

    def _with(self, option: str, value: float) -> Call:
        call = self.call
        return Call("Surv", call.arguments, call.keywords | {option: Literal(value)}, call.text)

    def _codes(self, event: Node, frame: Frame) -> Floats:
        column = evaluate(event, frame)
        if isinstance(column, Labels) and column.as_values() is None:
            example = quoted(column.levels[column.codes.max()])
            refuse_rows(
                column.codes >= 0, frame, f"The event {quoted(event.text)} is text",
                advice=f"Say which value is the event, as in {event.text} == {example}.",
            )  # fmt: skip
        if isinstance(column, Labels):
            column = column.as_values() or column
        return numeric(column, event).floats()

    def _events(self, event: Node, frame: Frame) -> Floats:
        column = evaluate(event, frame)
        are_truths = isinstance(column, Labels) and {*map(str.lower, column.levels)} <= {*TRUTHS}
        codes, code = self._codes(event, frame), 1.0 if are_truths else self.event_code
        if not (is_other := (codes != code - 1) & (codes != code) & ~np.isnan(codes)).any():
            return codes - (code - 1)
        text = event.text if isinstance(event, Name) else f"({event.text})"
        advice = f"Say which value is the event, as in {text} == {np.nanmax(codes, initial=1):g}."
        if (codes % 1 > 0).any():
            advice = 'The event comes last; for the ends of an interval, add type="interval2".'
        refuse_rows(
            is_other, frame,
            f"The event codes of {quoted(event.text)} are ambiguous: {code - 1:g} stands for "
            f"censoring and {code:g} for an event, but there is another value", codes,
            advice=advice,
        )  # fmt: skip
        return codes - (code - 1)

    def _intervals(self, end: Node, frame: Frame) -> Observed:
        lower, upper = open_ended(self.time, frame), open_ended(end, frame)
        if self.event is not None:
            lower, upper = self._coded_ends(self.event, lower, upper, frame)
        problem = (
            f"The ends of the interval are reversed: {quoted(self.time.text)} is above "
            f"{quoted(end.text)}"
        )
        refuse_rows(lower > upper, frame, problem, lower, upper)
        ends = np.array([lower, upper])
        known, is_missing = np.isfinite(ends), np.isnan(ends).all(axis=0)
        problem = f"Both {quoted(self.time.text)} and {quoted(end.text)} are open"
        refuse_rows(~known.any(axis=0) & ~is_missing, frame, problem, advice="Drop such rows.")
        with np.errstate(invalid="ignore"):
            y = (np.where(known, ends, 0.0) / known.sum(axis=0)).sum(axis=0)
        lower, upper = np.where(known, ends, [[-np.inf], [np.inf]])
        y = np.where(lower == upper, lower, y)
        # From zero on includes zero, where a family has mass there.
        return Observed.of(
            y, lower=np.where((lower == 0) & (upper > 0), -5e-324, lower), upper=upper
        )

    def _coded_ends(
        self, event: Node, time: Floats, end: Floats, frame: Frame
    ) -> tuple[Floats, Floats]:
        codes = self._codes(event, frame)
        refuse_rows(
            ~np.isin(codes, range(4)) & ~np.isnan(codes), frame,
            f"The event code {quoted(event.text)} is not 0 (right-censored), 1 (exact), "
            "2 (left-censored) or 3 (interval)", codes,
        )  # fmt: skip
        lower = np.where(np.isin(codes, [0, 1, 3]), time, np.nan)
        return lower, np.select([np.isin(codes, [1, 2]), codes == 3], [time, end], np.nan)
