"""Finds a model's variants in a file, and counts their alleles as the model did."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Floats, Ints
from distboost._util.messages import listing, quoted, warn
from distboost.data.calls import MISSING_CALL, other_allele
from distboost.data.genotypes.fileset import Fileset
from distboost.data.genotypes.stores import Calls
from distboost.data.variant_list import VariantList
from distboost.data.variants import (
    OTHER_BUILD,
    Locus,
    difference,
    has_only_moved,
    is_other_build,
    strand,
)


class _Line(NamedTuple):
    place: int
    id: str
    locus: Locus


class _Mismatch(ValueError):
    """The file has something in a variant's place that cannot stand for it."""


class Match(NamedTuple):
    place: int
    #: Whether the model counts the allele that the line does not.
    swapped: bool
    locus: Locus


def matched_lines(
    files: Fileset,
    loci: Mapping[str, Locus],
    used: Collection[str],
    frequencies: Mapping[str, float],
) -> dict[str, Match]:
    """The model's variants that the file has. Only those that it ``used`` can cause an error.

    An absent variant is left out, as prediction says so if it needs it.
    """
    finder, lines = _Finder(files, loci), {}
    for name in loci:
        try:
            if (line := finder.find(name)) is not None:
                lines[name] = line
        except _Mismatch as cause:
            if name in used:
                raise ValueError(f"In {files.bim}, variant {quoted(name)} {cause}") from None
    if finder.is_other_build:
        warn(OTHER_BUILD)
    flipped = _on_other_strand(files, lines, loci, used, frequencies)
    return {
        name: Match(
            line.place,
            loci[name].is_swapped(line.locus) != (name in flipped),
            _named(loci[name], line.locus, name),
        )
        for name, line in lines.items()
    }


def _named(trained: Locus, found: Locus, name: str) -> Locus:
    is_same = trained == found and found.name == name
    return found if is_same else replace(trained.completed_by(found), name=name)


def matched_calls(files: Fileset, people: Ints, matches: Collection[Match]) -> Calls:
    calls = files.calls(people, np.array([own.place for own in matches], np.intp))
    for j in (j for j, own in enumerate(matches) if own.swapped):
        calls[:, j] = other_allele(calls[:, j])
    return calls


def matched_list(
    files: Fileset, variants: VariantList, frequencies: Floats | None
) -> tuple[Ints, Bools]:
    """The fields of `Match` for a whole genome, all of which must be there."""
    places = files.names.get_indexer(pd.Index(variants.names, dtype=object))
    found, swapped = files.variants.take(places), np.zeros(len(places), np.bool_)
    is_same = (places >= 0) & (found.chromosomes == variants.chromosomes)
    is_same &= (found.positions == variants.positions) & (found.alleles == variants.alleles)
    is_same &= found.others == variants.others
    if frequencies is not None:
        codes, pairs = pd.factorize(variants.alleles + " " + variants.others)
        is_same &= ~np.array([Locus("", 0, *own.split()).is_palindromic for own in pairs])[codes]
    # As many that are the same go along, or a few that moved would look like another build.
    doubtful = np.flatnonzero(~is_same)
    asked = np.append(doubtful, np.flatnonzero(is_same)[: len(doubtful) + 2])
    loci = {at.name: at for at in variants.take(asked).loci()}
    known = {} if frequencies is None else dict(zip(loci, frequencies[asked].tolist(), strict=True))
    matches = matched_lines(files, loci, loci, known)
    if absent := [name for name in loci if name not in matches]:
        raise ValueError(f"{files.bim} lacks the model's variants {listing(absent)}.")
    places[asked] = [own.place for own in matches.values()]
    swapped[asked] = [own.swapped for own in matches.values()]
    return places, swapped


class _Finder:
    def __init__(self, files: Fileset, loci: Mapping[str, Locus]) -> None:
        self._files, self._loci, self._trained = files, loci, set(loci.values())
        positions = list({locus.position for locus in loci.values()} - {0})
        is_named = pd.Index(files.ids, dtype=object).isin(loci) | files.names.isin(loci)
        near = np.flatnonzero(is_named | np.isin(files.variants.positions, positions))
        self._named: dict[str, list[_Line]] = {}
        self._placed: dict[int, list[_Line]] = {}
        for line in map(_Line, near.tolist(), files.ids[near], files.loci(near)):
            self._placed.setdefault(line.locus.position, []).append(line)
            for name in {line.id, line.locus.name} & loci.keys():
                self._named.setdefault(name, []).append(line)
        self.is_other_build = is_other_build(
            {name: (loci[name], own[0].locus) for name, own in self._named.items()}
        )

    def find(self, name: str) -> _Line | None:
        trained, named = self._loci[name], self._named.get(name, [])
        if self.is_other_build:
            here = [line for line in named if has_only_moved(name, trained, line.locus)]
        else:
            placed = self._placed.get(trained.position, []) if trained.position else []
            if len(named) == 1 and named[0].locus == trained and placed in ([], named):
                return named[0]
            lines = dict.fromkeys([*named, *placed])
            here = [line for line in lines if trained.at_place_of(line.locus)]
        fitting = [line for line in here if trained.is_swapped(line.locus) is not None]
        if not fitting:
            if here or named:
                raise _Mismatch(difference(trained, (here or named)[0].locus))
            return None
        return self._agreed(trained, self._likeliest(name, fitting))

    def _likeliest(self, name: str, lines: list[_Line]) -> list[_Line]:
        trained = self._loci[name]

        def merit(line: _Line) -> tuple[int, bool, bool, bool]:
            found = line.locus
            shared = max(trained.shared_alleles(found), trained.shared_alleles(found.swapped()))
            is_in_order = found.is_indel and not trained.is_swapped(found)
            return shared, line.id == name, is_in_order, found.name == name

        best = max(map(merit, lines))
        _, has_id, _, has_name = best
        lines = [line for line in lines if merit(line) == best]
        # Swapped, an insertion is a deletion, so only a name can vouch for it.
        is_vouched = has_id or (has_name and trained.swapped() not in self._trained)
        if trained.is_indel and trained.is_swapped(lines[0].locus) and not is_vouched:
            raise _Mismatch(
                f"is {trained}, and the file has only {lines[0].locus}, which may be a deletion "
                "for an insertion or the reverse. If it is the same, give it that ID."
            )
        return lines

    def _agreed(self, trained: Locus, lines: list[_Line]) -> _Line:
        """The most complete of several lines, which must not contradict each other."""
        if len(lines) == 1:
            return lines[0]
        everyone = np.arange(len(self._files.people))
        calls = self._files.calls(everyone, np.array([line.place for line in lines]))
        swapped = [bool(trained.is_swapped(line.locus)) for line in lines]
        calls = np.where(swapped, other_allele(calls), calls)
        missing = calls == MISSING_CALL
        if ((calls != calls.max(axis=1, keepdims=True)) & ~missing).any():
            raise _Mismatch(
                f"could be any of {listing([line.locus.name for line in lines])}, whose calls "
                "differ. Remove all but one from the file."
            )
        return lines[int(missing.sum(axis=0).argmin())]


def _on_other_strand(
    files: Fileset,
    lines: Mapping[str, _Line],
    loci: Mapping[str, Locus],
    used: Collection[str],
    frequencies: Mapping[str, float],
) -> set[str]:
    """Judged on everybody in the file, since the people who were asked for may be few."""
    names = [
        name
        for name, line in lines.items()
        if name in frequencies and loci[name].completed_by(line.locus).is_palindromic
    ]
    places = np.array([lines[name].place for name in names], np.intp)
    everybody, verdicts = np.arange(len(files.people)), {}
    means, counts = np.ones(len(names)), np.zeros(len(names), np.intp)
    for at in files.genotypes(everybody, places).scan(np.ones((len(everybody), 1)), 8, 0, 1, None):
        means[at.variants], counts[at.variants] = at.means()[:, 0], at.present[:, 0].round()
    for name, frequency, count in zip(names, (means / 2).tolist(), counts.tolist(), strict=True):
        found = 1 - frequency if loci[name].is_swapped(lines[name].locus) else frequency
        verdicts[name] = strand(frequencies[name], found, count)
    advice = "If the file is known to be on the training file's strand, pass strand='same'."
    for verdict, outcome in (
        ("other", "show that they are on the other strand, so they were flipped"),
        ("unclear", "cannot tell their strand, so they were read as the file names their alleles"),
    ):
        if own := [name for name in names if verdicts[name] == verdict and name in used]:
            warn(
                f"In {files.bim}, the frequencies of the A/T or C/G variants {listing(own, 20)} "
                f"{outcome}. {advice}"
            )
    return {name for name in names if verdicts[name] == "other"}
