"""The bands that a call asks for: a joint fit's confidence limits, or a bootstrap's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from distboost._util.arguments import checked_share
from distboost.diagnostics.bands import Bands
from distboost.inference.intervals import asked_intervals
from distboost.records import FitRecord
from distboost.records.random_effects import with_random_effects
from distboost.results.bootstrap import Bootstrap


def asked_bands(
    record: FitRecord, interval: Any, bootstrap: Any, alpha: float, random: Any = True
) -> Bands:
    """``random`` is the choice of ``random_effects``."""
    alpha = checked_share("alpha", alpha)
    if bootstrap is None:
        record = with_random_effects(record, random)
        return Bands(alpha, limits=asked_intervals(record, interval, alpha))
    if interval not in ("auto", "pointwise"):
        raise ValueError(f"A bootstrap's bands are pointwise; it takes no interval={interval!r}.")
    return Bands(
        alpha, [with_random_effects(own, random) for own in _replicates(record, bootstrap)]
    )


def _replicates(own: FitRecord, bootstrap: Any) -> Sequence[FitRecord]:
    if not isinstance(bootstrap, Bootstrap):
        raise TypeError(f"bootstrap must be what result.bootstrap() returns, not {bootstrap!r}")
    other = bootstrap._record
    # The two kinds of step may make different terms of one formula.
    is_alike = _terms(own) == _terms(other) or own.spec.formula == other.spec.formula
    if not is_alike or _identity(own) != _identity(other):
        raise ValueError("This bootstrap comes from another model.")
    if other.spec is own.spec:
        return bootstrap._replicates
    # A file hides people's names, so the replicates must read the levels as this fit does.
    pairs = zip(own.spec.terms, other.spec.terms, strict=True)
    terms = tuple(mine if mine.label == theirs.label else theirs for mine, theirs in pairs)
    spec = replace(own.spec, terms=terms)
    return [replace(each, spec=spec) for each in bootstrap._replicates]


def _terms(record: FitRecord) -> list[tuple[str, int]]:
    return [(term.label, getattr(term, "n_coefficients", 0)) for term in record.spec.terms]


def _identity(record: FitRecord) -> tuple[Any, ...]:
    """What tells models' data apart, and is the same after saving."""
    terms = [term.columns for term in record.spec.terms]
    summaries = record.spec.column_summaries.values()
    ranges = [(each.min, each.median, each.max) for each in summaries if each.kind == "number"]
    return record.family.links, record.training, terms, ranges
