"""A PLINK 1 fileset on disk: its people, its variants, and blocks of its calls."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._arrays import Bools, Ints
from distboost._util.limits import MAX_DESIGN_BYTES, check_limit
from distboost._util.messages import count_of, listing, quoted, suggestion
from distboost.data.calls import MISSING_CALL, GenotypeArray, Locus

_MAGIC = b"\x6c\x1b\x01"
_BLOCK_BYTES = 2**24


class Fileset:
    """The three files of a prefix, checked against each other."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from bed_reader import open_bed

        prefix = Path(path).expanduser()
        if prefix.suffix in (".bed", ".bim", ".fam"):
            prefix = prefix.with_suffix("")
        self.bed, self.bim, self.fam = (Path(f"{prefix}.{end}") for end in ("bed", "bim", "fam"))
        self.people = _read_table(self.fam, ["FID", "IID", "father", "mother", "sex", "phenotype"])
        self._variants = _read_table(self.bim, ["chromosome", "id", "cm", "position", "a1", "a2"])
        self._positions = pd.to_numeric(self._variants["position"], errors="coerce")
        if (bad := ~(self._positions.abs() < 2**53)).any():
            value = self._variants["position"][bad].iloc[0]
            raise ValueError(f"{self.bim} has the position {quoted(value)}, which is not a number.")
        self.names = self._unique_names()
        self._check_bed()
        self._reader = open_bed(self.bed, len(self.people), len(self.names))

    def find(self, names: Sequence[str]) -> Ints:
        """The places of these variants in the file."""
        places = self.names.get_indexer(pd.Index(names, dtype=object))
        if absent := [names[j] for j in np.flatnonzero(places < 0).tolist()]:
            raise ValueError(
                f"{self.bim} has no variant {listing(absent)}. "
                f"{suggestion(str(absent[0]), self.names, 'variants')}"
            )
        return places

    def blocks(self, people: Ints) -> Iterator[NDArray[np.int8]]:
        """All calls of these people, a few hundred variants at a time."""
        width = max(1, _BLOCK_BYTES // len(people))
        for first in range(0, len(self.names), width):
            yield self._reader.read(np.s_[people, first : first + width], dtype="int8")

    def columns(
        self, people: Ints, places: Ints, alleles: Sequence[str] | None = None
    ) -> dict[str, GenotypeArray]:
        """Variants as columns that count these alleles, or else the file's first."""
        advice = "Choose variants, or use screen_plink()."
        check_limit(len(people) * len(places), MAX_DESIGN_BYTES, str(self.bed), "calls", advice)
        calls = self._reader.read(np.s_[people, places], dtype="int8")
        variants = self._variants.iloc[places]
        counted = variants["a1"].tolist() if alleles is None else list(alleles)
        for j in np.flatnonzero(self._are_flipped(places, counted)):
            calls[:, j] = np.where(calls[:, j] == MISSING_CALL, MISSING_CALL, 2 - calls[:, j])
        loci = map(Locus, variants["chromosome"], map(int, self._positions.iloc[places]), counted)
        return {
            name: GenotypeArray(calls[:, j], locus)
            for j, (name, locus) in enumerate(zip(self.names[places], loci, strict=True))
        }

    def _are_flipped(self, places: Ints, counted: list[str]) -> Bools:
        first, second = (self._variants[name].to_numpy(object)[places] for name in ("a1", "a2"))
        wanted = np.array(counted, dtype=object)
        # PLINK writes 0 for an allele that nobody in the file has.
        is_first = (first == wanted) | (np.isin(first, ("0", ".")) & (second != wanted))
        for j in np.flatnonzero(~is_first & (second != wanted) & ~np.isin(second, ("0", ".")))[:1]:
            raise ValueError(
                f"In {self.bim}, variant {quoted(self.names[places[j]])} has the alleles "
                f"{first[j]} and {second[j]}, but the model counts {wanted[j]}."
            )
        return ~is_first

    def _unique_names(self) -> pd.Index:
        """The IDs, but chromosome:position:allele:allele where an ID is absent or repeated."""
        names = self._variants["id"].copy()
        unnamed = names.duplicated(keep=False) | (names == ".")
        rows = self._variants.loc[unnamed, ["chromosome", "position", "a1", "a2"]].to_numpy()
        names[unnamed] = [f"{c}:{p}:{min(a, b)}:{max(a, b)}" for c, p, a, b in rows]
        if len(repeated := names[names.duplicated()]):
            raise ValueError(f"{self.bim} lists the variant {listing(repeated.tolist())} twice.")
        return pd.Index(names, dtype=object)

    def _check_bed(self) -> None:
        with self.bed.open("rb") as file:
            if file.read(3) != _MAGIC:
                raise ValueError(
                    f"{self.bed} does not start as a variant-major PLINK 1 .bed file does. "
                    "Convert it with plink --make-bed."
                )
        size, expected = self.bed.stat().st_size, 3 + -(-len(self.people) // 4) * len(self.names)
        if size != expected:
            raise ValueError(
                f"{self.bed} has {size:,} bytes, but the {count_of(len(self.people), 'sample')} of "
                f"{self.fam.name} and the {count_of(len(self.names), 'variant')} of "
                f"{self.bim.name} need {expected:,}. "
                f"It {'is truncated, or ' if size < expected else ''}belongs to other files."
            )


def _read_table(path: Path, names: list[str]) -> Any:
    try:
        table = pd.read_csv(path, sep=r"\s+", header=None, dtype=str, keep_default_na=False)
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    if table.shape[1] != len(names) or (table.iloc[:, -1].fillna("") == "").any():
        raise ValueError(f"{path} must have {len(names)} fields on every line.")
    return table.set_axis(names, axis=1)
