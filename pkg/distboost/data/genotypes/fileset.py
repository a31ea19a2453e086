"""A PLINK 1 fileset on disk: its people, its variants, and blocks of its calls."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._arrays import Ints
from distboost._util.limits import MAX_DESIGN_BYTES, check_limit
from distboost._util.messages import count_of, listing, quoted, suggestion
from distboost.data.calls import GenotypeArray
from distboost.data.variants import Locus

_MAGIC = b"\x6c\x1b\x01"
_BLOCK_BYTES = 2**24
_FAM = ["FID", "IID", "father", "mother", "sex"]
_BIM = ["chromosome", "id", "cm", "position", "a1", "a2"]


class Fileset:
    """The three files of a prefix, checked against each other."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from bed_reader import open_bed

        prefix = Path(path).expanduser()
        if prefix.suffix in (".bed", ".bim", ".fam"):
            prefix = prefix.with_suffix("")
        self.bed, self.bim, self.fam = (Path(f"{prefix}.{end}") for end in ("bed", "bim", "fam"))
        self.people = _read_table(self.fam, _FAM)
        self._variants = _read_table(self.bim, _BIM, [name for name in _BIM if name != "cm"])
        positions = pd.to_numeric(self._variants["position"], errors="coerce")
        if (bad := ~(positions.abs() < 2**53)).any():
            value = self._variants["position"][bad].iloc[0]
            raise ValueError(f"{self.bim} has the position {quoted(value)}, which is not a number.")
        self.names = _unique_names(self._variants)
        self.ids: NDArray[Any] = self._variants["id"].to_numpy(object)
        self.positions: Ints = positions.to_numpy().astype(np.int64)
        #: The places of all variants but those that PLINK skips, for their negative position.
        self.included: Ints = np.flatnonzero(self.positions >= 0)
        self._check_bed()
        self._reader = open_bed(self.bed, len(self.people), len(self.names))

    def find(self, names: Sequence[str]) -> Ints:
        """The places of these variants in the file. A repeated ID stands for all its lines."""
        places = self.names.get_indexer(pd.Index(names, dtype=object))
        others = {names[j] for j in np.flatnonzero(places < 0).tolist()} - {"."}
        lines: dict[str, list[int]] = {}
        for place in np.flatnonzero(self._variants["id"].isin(others)).tolist():
            lines.setdefault(self.ids[place], []).append(place)
        found = [
            [place] if place >= 0 else lines.get(name, [])
            for name, place in zip(names, places.tolist(), strict=True)
        ]
        if absent := [name for name, own in zip(names, found, strict=True) if not own]:
            raise ValueError(
                f"{self.bim} has no variant {listing(absent)}. "
                f"{suggestion(str(absent[0]), self.names, 'variants')}"
            )
        return np.array([place for own in found for place in own], np.intp)

    def loci(self, places: Ints) -> list[Locus]:
        """Each counts the file's first allele."""
        rows = self._variants.iloc[places]
        chromosomes, first, second = (rows[name].tolist() for name in ("chromosome", "a1", "a2"))
        positions = self.positions[places].tolist()
        return list(map(Locus, chromosomes, positions, first, second, self.names[places]))

    def blocks(self, people: Ints, places: Ints) -> Iterator[NDArray[np.int8]]:
        """The calls of these people, a few hundred variants at a time."""
        width = max(1, _BLOCK_BYTES // len(people))
        for first in range(0, len(places), width):
            yield self.calls(people, places[first : first + width])

    def calls(self, people: Ints, places: Ints) -> NDArray[np.int8]:
        advice = "Choose variants, or use screen_plink()."
        check_limit(len(people) * len(places), MAX_DESIGN_BYTES, str(self.bed), "calls", advice)
        return self._reader.read(np.s_[people, places], dtype="int8")

    def columns(self, people: Ints, places: Ints) -> dict[str, GenotypeArray]:
        calls = self.calls(people, places)
        return {at.name: GenotypeArray(calls[:, j], at) for j, at in enumerate(self.loci(places))}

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


def _read_table(path: Path, *layouts: list[str]) -> Any:
    """In the longest layout that the first line fills. As in PLINK, further fields are ignored."""
    options: dict[str, Any] = {
        "sep": r"\s+", "header": None, "dtype": str, "na_filter": False, "quoting": csv.QUOTE_NONE,
    }  # fmt: skip
    try:
        width = pd.read_csv(path, nrows=1, **options).shape[1]
        names = next((layout for layout in layouts if len(layout) <= width), layouts[-1])
        table = pd.read_csv(path, usecols=range(min(width, len(names))), **options)
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    if width < len(names) or (table.iloc[:, -1].fillna("") == "").any():
        raise ValueError(f"{path} must have {len(names)} fields on every line.")
    return table.set_axis(names, axis=1)


def _unique_names(variants: pd.DataFrame) -> pd.Index:
    """The IDs, but chromosome:position:allele:allele where an ID is absent or repeated."""
    names = variants["id"].to_numpy(object, copy=True)
    unnamed = (variants["id"].duplicated(keep=False) | (variants["id"] == ".")).to_numpy()
    if not unnamed.any():
        return pd.Index(names, dtype=object)
    rows = variants.loc[unnamed, ["chromosome", "position", "a1", "a2"]].to_numpy(object).tolist()
    indels = {(c, p, a, b) for c, p, a, b in rows if len(a) != len(b)}
    taken = dict.fromkeys(names[~unnamed], 1)
    for place, (c, p, a, b) in zip(np.flatnonzero(unnamed), rows, strict=True):
        # Only the order of its alleles tells an insertion from a deletion beside it.
        name = ":".join([c, p, *([a, b] if (c, p, b, a) in indels else sorted([a, b]))])
        count = taken[name] = taken.get(name, 0) + 1
        names[place] = name if count == 1 else f"{name}#{count}"
    return pd.Index(names, dtype=object)
