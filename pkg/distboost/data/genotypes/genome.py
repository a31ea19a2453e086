"""The variants that stay in their file, as one column of a frame."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from distboost._arrays import Bools, Floats, Ints
from distboost._util.limits import MAX_LOADED_CALLS, MAX_TERMS
from distboost.data.columns import Column, Numbers
from distboost.data.frame import Frame
from distboost.data.genotypes.fileset import Fileset
from distboost.data.genotypes.matching import matched_calls, matched_lines, matched_list
from distboost.data.genotypes.products import Genotypes
from distboost.data.variant_list import VariantList
from distboost.data.variants import Locus

#: The name of that column.
GENOME = "(variants)"
#: The variants of new rows are read so many at a time, when one of them is first needed.
_BLOCK = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class GenomeColumn(Numbers):
    """Its own values mean nothing. They vary as calls do, so that formulas treat it as one."""

    files: Fileset
    people: Ints
    places: Ints
    #: Whether the strands of a model's A/T and C/G variants are found from their frequencies.
    checks_strand: bool

    @classmethod
    def of(cls, files: Fileset, people: Ints, places: Ints, checks_strand: bool) -> GenomeColumn:
        values = (np.arange(len(people)) % 3).astype(np.int8)
        return cls(
            values, True, files=files, people=people, places=places, checks_strand=checks_strand
        )

    @property
    def genotypes(self) -> Genotypes:
        return self.files.genotypes(self.people, self.places)

    @property
    def variants(self) -> VariantList:
        return self.files.variants.take(self.places)

    def take(self, rows: Ints) -> GenomeColumn:
        return self.of(self.files, self.people[rows], self.places, self.checks_strand)

    def snapshot(self, rows: Ints | None) -> GenomeColumn:
        return self if rows is None else self.take(rows)

    def followed_by(self, others: Sequence[Column]) -> GenomeColumn:
        people = [self.people]
        for other in others:
            if not (isinstance(other, GenomeColumn) and other.files.bed == self.files.bed):
                raise ValueError(
                    f"With ridge() on the variants of {self.files.bed}, validation must be rows of "
                    "that same fileset. Evaluate the fit on any other."
                )
            people.append(other.people)
        return self.of(self.files, np.concatenate(people), self.places, self.checks_strand)

    def select(self, variants: Ints | Bools) -> GenomeColumn:
        return replace(self, places=self.places[variants])

    def columns(self) -> dict[str, Numbers]:
        """Reads all its variants."""
        calls = self.files.calls(self.people, self.places)
        calls.flags.writeable = False
        return {
            at.name: Numbers(calls[:, j], True, at) for j, at in enumerate(self.variants.loci())
        }

    def check_fits(self, subject: str, advice: str) -> None:
        """For what needs all variants in memory."""
        count, people = len(self.places), len(self.people)
        if count * people > MAX_LOADED_CALLS or count > MAX_TERMS:
            raise ValueError(
                f"{subject} needs all variants in memory, but {self.files.bed} has {count:,} for "
                f"{people:,} people. {advice}"
            )

    def matched(self, variants: VariantList, means: Floats) -> Genotypes:
        """A model's variants in these rows, counting its alleles. ``means`` are of its calls."""
        frequencies = means / 2 if self.checks_strand else None
        places, swapped = matched_list(self.files, variants, frequencies)
        return replace(self.files.genotypes(self.people, places), swapped=swapped)


@dataclass(frozen=True, eq=False, kw_only=True)
class PackedGenome(Numbers):
    """Stands for `GENOME` in new rows that have a model's variants as columns."""

    #: In the model's order, counting its alleles.
    genotypes: Genotypes

    @classmethod
    def of(cls, genotypes: Genotypes) -> PackedGenome:
        return cls(np.ones(genotypes.n_rows, np.int8), True, genotypes=genotypes)

    def take(self, rows: Ints) -> PackedGenome:
        return self.of(self.genotypes.take(rows))

    def snapshot(self, rows: Ints | None) -> PackedGenome:
        return self if rows is None else self.take(rows)


class MeanGenome(Numbers):
    """Stands for `GENOME` in made-up rows, which have each variant at its mean."""


@dataclass(frozen=True, eq=False)
class Genome:
    """The variants that a model has as lines, none of which has been read."""

    column: GenomeColumn
    #: The parameters that may choose from them.
    parameters: tuple[int, ...]


def genome_of(frame: Frame) -> GenomeColumn | None:
    return own if GENOME in frame and isinstance(own := frame[GENOME], GenomeColumn) else None


def as_training(frame: Frame) -> Frame:
    """A model's own rows are on its strands."""
    column = genome_of(frame)
    return frame if column is None else frame.assign({GENOME: replace(column, checks_strand=False)})


def with_matched(
    frame: Frame, loci: Mapping[str, Locus], used: Collection[str], frequencies: Mapping[str, float]
) -> Frame:
    """New rows with a model's variants, if they come with a file. See `matched_lines`."""
    genome, loci = genome_of(frame), {n: at for n, at in loci.items() if n not in frame}
    if genome is None or not loci:
        return frame
    lines = matched_lines(genome.files, loci, used, frequencies if genome.checks_strand else {})
    names = sorted(lines, key=lambda name: name not in used)
    places = {name: j for j, name in enumerate(names)}

    @cache
    def block(first: int) -> np.ndarray:
        own = [lines[name] for name in names[first : first + _BLOCK]]
        return matched_calls(genome.files, genome.people, own)

    def read(name: str) -> Column:
        if (j := places.get(name)) is None:
            return frame[name]
        return Numbers(block(j - j % _BLOCK)[:, j % _BLOCK], True, lines[name].locus)

    return Frame((*frame.columns, *names), read, frame.index)
