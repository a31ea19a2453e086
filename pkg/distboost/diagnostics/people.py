"""Who is a person, where rows may split a follow-up.

Those who live longer have more rows, so that a mean over all rows would favour them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from distboost._arrays import Ints
from distboost._util.messages import quoted
from distboost.data import Frame, Numbers
from distboost.data.genotypes.genome import GENOME
from distboost.data.rows import read_groups
from distboost.diagnostics.episodes import Episodes, crossed
from distboost.diagnostics.groups import split_rows
from distboost.diagnostics.nonparametric import Times
from distboost.diagnostics.observed import has_responses
from distboost.formula import ModelFrame
from distboost.records import FitRecord

#: The covariates that rows are compared in together, and those that are also tried alone.
_TOGETHER, _ALONE = 50, 6
_ADVICE = (
    "Fit with the person's column as groups=, and keep that column in these rows. Or pass one row "
    "for each person, as over= or data; an average needs no times in them."
)


def first_rows(
    record: FitRecord, frame: Frame, training: ModelFrame | None, by: str | None
) -> Frame:
    """Each person's first row, or their first at each value of ``by``."""
    if not any(own.censored and own.truncated for own in record.spec.schemes):
        return frame
    groups = None if training is None else training.groups_name
    if not has_responses(record.spec, frame):
        if training is not None and groups in frame:
            _check_one_row_each(record, frame, training)
        return frame
    for rows, search in _searches(record, frame, groups, by):
        people = search.people(needs_chains=by is not None, is_average=True)
        first = search.episodes.ends(crossed(people, _values_of(frame.take(rows), by)))[0]
        if len(first) < len(rows):
            is_kept = np.ones(len(frame), np.bool_)
            is_kept[np.delete(rows, first)] = False
            return frame.take(is_kept)
    return frame


def _searches(
    record: FitRecord, frame: Frame, groups: str | None, by: str | None
) -> Iterator[tuple[Ints, _Search]]:
    """For each response with entries, among the rows that have its times."""
    weights = record.spec.weights(frame)
    for side, seen in enumerate(record.observed(frame)):
        rows = np.flatnonzero(~np.isnan(seen.y) & (weights > 0))
        if record.spec.schemes[side].censored and np.isfinite(seen.left[rows]).any():
            episodes = Episodes.of(seen.left[rows], seen.y[rows], np.isfinite(seen.upper[rows]))
            yield rows, _Search.of(record, frame.take(rows), side, episodes, groups, by)


def _check_one_row_each(record: FitRecord, frame: Frame, training: ModelFrame) -> None:
    """Without times, a person's first row is unknown."""
    name = training.groups_name
    if (labels := _labels(frame, name)) is None or not pd.Index(labels).has_duplicates:
        return
    for _, own in _searches(record, training.frame, name, None):
        if own.labels is not None and own.episodes.are_people(own.labels, own.covariates):
            if not pd.Index(own.labels).has_duplicates:
                continue
            raise ValueError(
                f"People in {quoted(name)} have several of these rows, which lack the times that "
                "say which is their first. Pass the response's columns too, or one row for each "
                f"person. To count every row, drop {quoted(name)}."
            )


def whole_follow_ups(
    record: FitRecord, frame: Frame, side: int, sample: Times, groups: str | None
) -> tuple[Ints, Times]:
    """The first row of each unbroken follow-up, and its times from that entry to the last exit."""
    if not (np.isfinite(sample.entry).any() and record.spec.schemes[side].censored):
        return np.arange(len(frame)), sample
    episodes = Episodes.of(sample.entry, sample.lower, sample.exact)
    search = _Search.of(record, frame, side, episodes, groups, None)
    people = search.people(needs_chains=True, is_average=False)
    first, last = episodes.ends(episodes.unbroken(people))
    return first, replace(sample.take(first), lower=sample.lower[last], upper=sample.upper[last])


@dataclass(frozen=True, eq=False)
class _Search:
    episodes: Episodes
    response: str
    groups: str | None
    #: Codes of the groups, of all covariates together, and of those with most values alone.
    labels: Ints | None
    covariates: Ints
    singles: list[Ints]

    @classmethod
    def of(
        cls,
        record: FitRecord,
        frame: Frame,
        side: int,
        episodes: Episodes,
        groups: str | None,
        by: str | None,
    ) -> _Search:
        spec, labels = record.spec, _labels(frame, groups)
        used = spec.columns_used(record.used_terms())
        names = [by, *sorted(spec.column_summaries, key=lambda name: name not in used)]
        present = [name for name in names if name and name != GENOME and name in frame]
        codes = [_codes(frame, name) for name in present[:_TOGETHER]]
        covariates = crossed(pd.factorize(spec.weights(frame))[0], *codes)
        singles = sorted(codes, key=lambda own: -own.max())[:_ALONE]
        return cls(episodes, spec.response_names[side], groups, labels, covariates, singles)

    def people(self, needs_chains: bool, is_average: bool) -> Ints:
        """A code for each person. Without ``needs_chains``, only their first rows are sure."""
        episodes, rows = self.episodes, np.arange(len(self.episodes))
        if self.labels is not None:
            verdict = episodes.are_people(self.labels, self.covariates)
            if verdict:
                return self.labels
            if verdict is None and is_average:
                raise ValueError(
                    f"Rows of one value of the groups {quoted(self.groups)} follow each other in "
                    f"{quoted(self.response)} with gaps, so they may be one person or several. "
                    "Pass one row for each person, as over= or data, without the groups' column."
                )
        keys = [self.covariates, *self.singles, 0 * rows]
        if self.labels is not None:
            keys = [crossed(self.labels, key) for key in keys] + keys
        if not episodes.looks_split(rows, keys):
            return rows
        for people in self._guesses(keys, needs_chains, is_average):
            if people is not None and not episodes.looks_split(people, keys):
                return people
        cause = "no column names the person"
        if self.labels is not None:
            cause = f"the groups {quoted(self.groups)} are not single people"
        raise ValueError(
            f"The rows seem to split people's follow-up, as exits in {quoted(self.response)} are "
            f"other rows' entries, but {cause}, so each cannot be counted once. {_ADVICE}"
        )

    def _guesses(
        self, keys: list[Ints], needs_chains: bool, is_average: bool
    ) -> Iterator[Ints | None]:
        episodes = self.episodes
        for key in keys:
            # A measurement may be as good as a name, and then bridges gaps too.
            abuts = episodes.successions(key)[2]
            if 2 * abuts.sum() > len(abuts) and episodes.are_people(key, self.covariates):
                yield key
        for after_events in (False, True):
            for key in keys:
                yield episodes.linked(key, after_events, one_to_one=needs_chains)
                if not needs_chains or crossed(key, self.covariates).max() > key.max():
                    continue
                # Among rows that are alike it does not matter who continues whom, but a score
                # also reads when each person entered.
                if (people := episodes.linked(key, after_events, one_to_one=False)) is not None:
                    entries = episodes.start[episodes.ends(people)[0]]
                    yield people if is_average or entries.min() == entries.max() else None


def _labels(frame: Frame, groups: str | None) -> Ints | None:
    """A row without a group is one of its own."""
    if groups not in frame or (read := read_groups(frame, groups)) is None:
        return None
    return np.where(read.codes < 0, len(read.levels) + np.arange(len(frame)), read.codes)


def _codes(frame: Frame, name: str) -> Ints:
    column = frame[name]
    values = column.floats() if isinstance(column, Numbers) else column.labels().codes
    return pd.factorize(values, use_na_sentinel=False)[0]


def _values_of(frame: Frame, by: str | None) -> Ints:
    """A number that is cut at its quartiles is taken from a person's first row alone."""
    if by is not None and (codes := _codes(frame, by)).max() <= len(split_rows(frame, by)):
        return codes
    return np.zeros(len(frame), np.int64)
