"""PLINK filesets on disk: their people, their variants, and their calls."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from distboost._arrays import Ints
from distboost._util.limits import MAX_DESIGN_BYTES, check_limit
from distboost._util.messages import count_of, listing, suggestion
from distboost.data.calls import GenotypeArray
from distboost.data.columns import natural_order
from distboost.data.genotypes.products import Genotypes
from distboost.data.genotypes.stores import BedFile, CallFile, Calls, PgenFile
from distboost.data.genotypes.text_files import read_people, read_variants, unique_names
from distboost.data.variant_list import VariantList
from distboost.data.variants import Locus

Prefix = str | os.PathLike[str]
Prefixes = Prefix | Sequence[Prefix]

_MAGIC = b"\x6c\x1b\x01"
_PLINK_1, _PLINK_2 = (".bed", ".bim", ".fam"), (".pgen", ".pvar", ".psam")


class _Paths(NamedTuple):
    calls: Path
    variants: Path
    people: Path


class Fileset:
    """The files of one prefix or of several with the same people, checked against each other."""

    def __init__(self, path: Prefixes) -> None:
        paths = _all_paths(path)
        stores, people, tables = zip(*map(_open, paths), strict=True)
        self._stores: tuple[CallFile, ...] = stores
        self.people: pd.DataFrame = people[0]
        pairs = zip(people, paths, strict=True)
        self._orders = [_order(self.people, own, paths[0].people, at.people) for own, at in pairs]
        others = f" (with {count_of(len(paths) - 1, 'more fileset')})" * (len(paths) > 1)
        #: For messages.
        self.bed, self.bim, self.fam = (f"{own}{others}" for own in paths[0])
        table = pd.concat(tables, ignore_index=True)
        self.names, self.ids = unique_names(table), table["id"].to_numpy(object)
        columns = [table[name].to_numpy() for name in ("chromosome", "position", "a1", "a2")]
        #: Each counts the file's first allele.
        self.variants = VariantList(*[*columns, self.names.to_numpy()])
        #: The places of all variants but those that PLINK skips, for their negative position.
        self.included: Ints = np.flatnonzero(self.variants.positions >= 0)

    @property
    def identity(self) -> object:
        """The same for the same files, unchanged."""
        return [store.identity for store in self._stores]

    def find(self, names: Sequence[str]) -> Ints:
        """The places of these variants in the file. A repeated ID stands for all its lines."""
        places = self.names.get_indexer(pd.Index(names, dtype=object))
        if (places >= 0).all():
            return places
        others = {names[j] for j in np.flatnonzero(places < 0).tolist()} - {"."}
        lines: dict[str, list[int]] = {}
        for place in np.flatnonzero(pd.Index(self.ids, dtype=object).isin(others)).tolist():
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
        return self.variants.take(places).loci()

    def genotypes(self, people: Ints, places: Ints) -> Genotypes:
        rows = [people if order is None else order[people] for order in self._orders]
        return Genotypes.of(self._stores, rows, places)

    def calls(self, people: Ints, places: Ints) -> Calls:
        advice = "Choose variants, or use open_plink()."
        check_limit(len(people) * len(places), MAX_DESIGN_BYTES, self.bed, "calls", advice)
        calls, first = np.empty((len(people), len(places)), np.int8, order="F"), 0
        for store, rows in zip(self._stores, self.genotypes(people, places).people, strict=True):
            own = (places >= first) & (places < first + store.n_lines)
            if own.all() and calls.size:
                return store.calls(rows, places - first)
            if own.any() and calls.size:
                calls[:, own] = store.calls(rows, places[own] - first)
            first += store.n_lines
        return calls

    def columns(self, people: Ints, places: Ints) -> dict[str, GenotypeArray]:
        calls = self.calls(people, places)
        return {at.name: GenotypeArray(calls[:, j], at) for j, at in enumerate(self.loci(places))}


def _all_paths(given: Prefixes) -> list[_Paths]:
    named = [given] if isinstance(given, str | os.PathLike) else list(given)
    paths = [own for path in named for own in _matches(Path(path).expanduser())]
    if not paths:
        raise ValueError("The list of PLINK filesets is empty.")
    if len({own.calls.resolve() for own in paths}) < len(paths):
        raise ValueError("The list of PLINK filesets names one of them twice.")
    return paths


def _matches(path: Path) -> list[_Paths]:
    """The fileset of a prefix or of one of its files or, if there is none, those of a pattern."""
    kinds = [kind for kind in (_PLINK_1, _PLINK_2) if path.suffix in kind]
    prefix = str(path.with_suffix("") if kinds else path)
    ends = [kind[0] for kind in kinds or (_PLINK_1, _PLINK_2)]
    exact = [prefix + end for end in ends if os.path.exists(prefix + end)][:1]
    found = exact or next(filter(None, (glob.glob(prefix + end) for end in ends)), [])
    if not found:
        raise FileNotFoundError(f"There is no file {' or '.join(prefix + end for end in ends)}.")
    return [_beside(Path(name).absolute()) for name in sorted(found, key=natural_order)]


def _beside(calls: Path) -> _Paths:
    bim, fam, pvar, psam = (calls.with_suffix(end) for end in (*_PLINK_1[1:], *_PLINK_2[1:]))
    if calls.suffix == ".bed":
        return _Paths(calls, bim, fam)
    if not (pvar.exists() or bim.exists()) and Path(f"{pvar}.zst").exists():
        raise ValueError(f"{pvar}.zst is compressed. Unpack it with plink2 --zst-decompress.")
    pairs = (pvar, bim), (psam, fam)
    return _Paths(calls, *(old if old.exists() and not new.exists() else new for new, old in pairs))


def _open(paths: _Paths) -> tuple[CallFile, pd.DataFrame, pd.DataFrame]:
    people, variants = read_people(paths.people), read_variants(paths.variants)
    if paths.calls.suffix == ".bed":
        return _checked(BedFile(paths.calls, len(people), len(variants)), paths), people, variants
    codes, lists = pd.factorize(variants["a1"])
    counts = np.array([own.count(",") + 2 for own in lists])[codes]
    variants["a1"] = np.array([own.partition(",")[0] for own in lists], object)[codes]
    return PgenFile(paths.calls, len(people), counts), people, variants


def _checked(bed: BedFile, paths: _Paths) -> BedFile:
    with bed.path.open("rb") as file:
        if file.read(3) != _MAGIC:
            raise ValueError(
                f"{bed.path} does not start as a variant-major PLINK 1 .bed file does. "
                "Convert it with plink --make-bed."
            )
    if bed.size != (expected := 3 + -(-bed.n_people // 4) * bed.n_lines):
        raise ValueError(
            f"{bed.path} has {bed.size:,} bytes, but the {count_of(bed.n_people, 'sample')} of "
            f"{paths.people.name} and the {count_of(bed.n_lines, 'variant')} of "
            f"{paths.variants.name} need {expected:,}. "
            f"It {'is truncated, or ' if bed.size < expected else ''}belongs to other files."
        )
    return bed


def _order(first: pd.DataFrame, own: pd.DataFrame, first_path: Path, path: Path) -> Ints | None:
    """The places of the first fileset's people in another; None if they are the same."""
    if own.equals(first):
        return None
    wanted, present = pd.MultiIndex.from_frame(first), pd.MultiIndex.from_frame(own)
    if not (present.is_unique and wanted.is_unique and wanted.isin(present).all()):
        raise ValueError(f"{path} must list every sample of {first_path}, each once.")
    return present.get_indexer(wanted)
