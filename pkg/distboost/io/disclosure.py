"""What a model forgets before it is passed on: people's names, and details of unused columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from distboost._util.arguments import as_list, checked_names
from distboost._util.messages import quoted
from distboost._util.saved import unstructure
from distboost.data.summaries import FactorSummary
from distboost.formula import ModelSpec
from distboost.formula.storage import spec_from_dict, spec_to_dict
from distboost.io.people import MOST_NAMED_LEVELS, Factors, carried
from distboost.records import FitRecord
from distboost.records.joint import JointRecord
from distboost.terms import Factor, Number, columns_of
from distboost.terms.base import Adaptation, variables_of
from distboost.terms.hidden import HiddenFactor, Pseudonyms, parts
from distboost.terms.variables import VariantSet

Record = TypeVar("Record", bound=FitRecord)
#: One column's name, or several.
Columns = str | Iterable[str]

#: What `quoted` gives. The apostrophe within a word opens nothing.
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


class Redaction:
    """For records that share a specification, what may leave with them.

    People's levels become pseudonyms. If no record uses them, they become numbers, as do those of
    any large factor. Unused number columns lose their means, since thousands of allele frequencies
    can show whether a given person took part.
    """

    def __init__(
        self, records: Sequence[FitRecord], hide: Columns = (), show: Columns = ()
    ) -> None:
        self._spec = records[0].spec
        self._factors = factors = Factors(self._spec, records[0].training.nobs)
        self._terms = {term for record in records for term in record.used_terms()}
        self._used = self._spec.columns_used(self._terms)
        hidden = _checked(hide, [name for name in factors.levels if name not in factors.mapped])
        shown = _checked(show, list(self._spec.column_summaries))
        if both := sorted(hidden & shown):
            raise ValueError(f"{quoted(both[0])} is given both to hide and to show.")
        self._shown = shown | factors.mapped
        self._hidden = (factors.personal_columns() - shown) | hidden
        self._salt = records[0].salt
        #: Each level that is replaced, and what by.
        self._replaced: dict[str, str] = {}
        #: The specification, as JSON values and arrays.
        self.saved_spec = spec_to_dict(self._spec)
        self._redact_columns(self.saved_spec["columns"])
        self._redact_variables(self.saved_spec["variables"])

    @cached_property
    def spec(self) -> ModelSpec:
        return spec_from_dict(self.saved_spec)

    def fields(self, record: Record) -> Record:
        """The record with all but its specification redacted."""
        notes, scores = self._notes(record.training.notes, record), record.training.scores
        training = replace(record.training, notes=notes, scores=scores and scores.strongest())
        changes: dict[str, Any] = {"training": training, "notes": self._notes(record.notes, record)}
        if isinstance(record, JointRecord):
            names = self._names(record) if record.references else {}
            changes["references"] = tuple(sorted(names.get(n, n) for n in record.references))
            changes["adaptations"] = tuple(
                own if own is None or j in self._terms else _only_sizes(own)
                for j, own in enumerate(record.adaptations)
            )
        return replace(record, **changes)

    def _redact_columns(self, saved: dict[str, Any]) -> None:
        for name, summary in self._spec.column_summaries.items():
            if name not in self._used and "mean" in saved[name]:
                saved[name]["mean"] = None
            if not (levels := self._factors.levels.get(name)):
                continue
            if self._are_numbered([name], levels, name in self._hidden):
                new = self._numbered(levels)
                saved[name] = unstructure(FactorSummary("factor", new, new[0]))
            elif name in self._hidden:
                pseudonyms = self._pseudonyms([name])
                new = tuple(map(pseudonyms, levels))
                self._replaced.update(zip(levels, new, strict=True))
                commonest = pseudonyms(getattr(summary, "commonest", levels[0]))
                saved[name] = unstructure(FactorSummary("factor", new, commonest))

    def _redact_variables(self, saved: dict[str, Any]) -> None:
        for key, variable in variables_of(self._spec.terms).items():
            if isinstance(variable, Number) and self._used.isdisjoint(columns_of(variable.node)):
                saved[key]["fill"] = None
                if isinstance(variable, VariantSet):
                    saved[key]["means"] = np.ones(len(variable.means))
            if not isinstance(variable, Factor) or isinstance(variable, HiddenFactor):
                continue
            names = columns_of(variable.node)
            is_hidden = not self._hidden.isdisjoint(carried(variable.node)) or (
                self._factors.is_personal(variable) and not self._shown.issuperset(names)
            )
            if self._are_numbered(names, variable.levels, is_hidden):
                saved[key]["levels"] = list(self._numbered(variable.levels))
            elif is_hidden:
                hidden = HiddenFactor.of(variable, self._pseudonyms(names))
                self._replaced.update(zip(variable.levels, hidden.levels, strict=True))
                saved[key] = unstructure(hidden)

    def _are_numbered(self, names: Sequence[str], levels: Sequence[str], is_hidden: bool) -> bool:
        is_needed = all(name in self._used or name in self._shown for name in names)
        return not is_needed and (is_hidden or len(levels) > MOST_NAMED_LEVELS)

    def _numbered(self, levels: Sequence[str]) -> tuple[str, ...]:
        numbers = tuple(f"level {number + 1}" for number in range(len(levels)))
        self._replaced.update(zip(levels, numbers, strict=True))
        return numbers

    def _pseudonyms(self, names: Sequence[str]) -> Pseudonyms:
        return Pseudonyms(self._salt, parts(self._factors.spelt_out(names)))

    def _names(self, record: FitRecord) -> dict[str, str]:
        """The new names of coefficients, with and without their parameter."""
        if not self._replaced:
            return {}
        names = dict(
            zip(_all_names(record), _all_names(replace(record, spec=self.spec)), strict=True)
        )
        prefixes = ["", *(f"{name}-" for name in self._spec.parameters)]
        return {p + old: p + new for old, new in names.items() if old != new for p in prefixes}

    def _notes(self, notes: tuple[str, ...], record: FitRecord) -> tuple[str, ...]:
        """A note may quote a level or a coefficient, as that on separation does."""
        if not self._replaced or not any(map(_QUOTED.search, notes)):
            return notes
        new = {quoted(a): quoted(b) for a, b in (self._replaced | self._names(record)).items()}
        return tuple(_QUOTED.sub(lambda old: new.get(old[0], old[0]), note) for note in notes)


def redact(record: Record, hide: Columns = (), show: Columns = ()) -> Record:
    """The record as it would come back from a file."""
    fits = record.lineage()
    redaction = Redaction(fits, hide, show)
    return linked([replace(redaction.fields(fit), spec=redaction.spec) for fit in fits])


def linked(fits: Sequence[Any]) -> Any:
    """The first record, with each later one as the parent of the one before."""
    record = fits[-1]
    for child in reversed(fits[:-1]):
        record = replace(child, reduction=replace(child.reduction, parent=record))
    return record


def _checked(given: Columns, known: Sequence[str]) -> set[str]:
    names = as_list(given)
    return set(checked_names(names, known, "factor") if names else ())


def _all_names(record: FitRecord) -> list[str]:
    """Of the coefficients of the terms that have a factor."""
    terms = (
        record.term(0, j) if isinstance(record, JointRecord) else term
        for j, term in enumerate(record.spec.terms)
        if any(isinstance(variable, Factor) for variable in term.variables)
    )
    return [name for term in terms for name in term.coefficient_names()]


def _only_sizes(adaptation: Adaptation) -> Adaptation:
    """Knots, fences and centres trace a column's distribution. Zeros need only their number."""
    axes = (replace(axis, knots=axis.n_knots, fences=(), reach=None) for axis in adaptation.axes)
    return replace(adaptation, axes=tuple(axes), centre=0.0)
