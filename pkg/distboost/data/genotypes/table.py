"""Phenotypes beside genotypes that stay in their files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import check_choice
from distboost._util.messages import count_of, listing
from distboost.data.frame import Frame
from distboost.data.genotypes.fileset import Fileset, Prefixes
from distboost.data.genotypes.genome import GENOME, GenomeColumn
from distboost.data.genotypes.reading import check_names, frame_with_variants, matched_phenotypes
from distboost.data.screened import HasFrame
from distboost.data.sources import as_frame


def open_plink(
    path: Prefixes,
    phenotypes: Any = None,
    *,
    id: str | Sequence[str] | None = None,
    variants: Any = None,
    unmatched: str = "raise",
    missing_phenotype: float | None = -9,
    strand: str = "check",
    groups: str | None = None,
) -> PlinkTable:
    """Open PLINK genotypes as a table for ``from_formula``, ``predict`` and ``evaluate``.

    The calls stay in their files, so there may be any number. A result finds its own variants in
    the table, so it need not be passed.

    Parameters
    ----------
    path, phenotypes, id, variants, unmatched, missing_phenotype, strand, groups
        As in ``read_plink()``.

    Returns
    -------
    PlinkTable
    """
    check_choice("strand", strand, ("check", "same"))
    files = Fileset(path)
    table, people = matched_phenotypes(files, phenotypes, id, unmatched, missing_phenotype, groups)
    places = files.included
    if variants is not None and (np.iterable(variants) or not hasattr(variants, "model")):
        places = np.unique(files.find([variants] if isinstance(variants, str) else list(variants)))
    return PlinkTable(table.copy(), GenomeColumn.of(files, people, places, strand == "check"))


@dataclass(frozen=True, eq=False, repr=False)
class PlinkTable(HasFrame):
    """What `open_plink` gives.

    As with a data frame, ``iloc``, ``loc`` or a mask choose people, a list of names chooses
    columns, and one name gives that column. Only the last reads any call.
    """

    #: Indexed by ID.
    phenotypes: pd.DataFrame
    _genome: GenomeColumn

    def __post_init__(self) -> None:
        check_names(self._genome.files, self.phenotypes, self._genome.places)

    @property
    def frame(self) -> Frame:  # type: ignore[override]
        frame = as_frame(self.phenotypes)
        return frame.assign({GENOME: self._genome}) if len(self._genome.places) else frame

    @property
    def index(self) -> pd.Index:
        """The people's labels."""
        return self.phenotypes.index

    @property
    def columns(self) -> pd.Index:
        """The names of the phenotypes, and then of the variants."""
        return self.phenotypes.columns.append(self._names)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of people and of columns."""
        return len(self), self.phenotypes.shape[1] + len(self._genome.places)

    @property
    def variants(self) -> pd.DataFrame:
        """By name: ``chromosome``, ``position``, the counted ``allele`` and the ``other``."""
        own = self._genome.variants
        columns = own.chromosomes, own.positions, own.alleles, own.others
        names = "chromosome", "position", "allele", "other"
        return pd.DataFrame(dict(zip(names, columns, strict=True)), self._names.rename("variant"))

    @property
    def iloc(self) -> _People:
        """Chooses people by their positions."""
        return _People(self, "iloc")

    @property
    def loc(self) -> _People:
        """Chooses people by their labels."""
        return _People(self, "loc")

    def assign(self, **columns: Any) -> PlinkTable:
        """With further phenotypes, as ``pandas.DataFrame.assign`` makes them."""
        return replace(self, phenotypes=self.phenotypes.assign(**columns))

    def to_pandas(self) -> pd.DataFrame:
        """Read all calls, as `read_plink` does."""
        files, people, places = self._genome.files, self._genome.people, self._genome.places
        return frame_with_variants(files, self.phenotypes, files.columns(people, places))

    def __len__(self) -> int:
        return len(self.phenotypes)

    def __iter__(self) -> Any:
        return iter(self.columns)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self.iloc[key]
        if not pd.api.types.is_list_like(key):
            return self.phenotypes[key] if key in self.phenotypes else self[[key]].to_pandas()[key]
        if pd.api.types.infer_dtype(key) == "boolean":
            return self.loc[key]
        names = pd.Index(key, dtype=object)
        is_phenotype = names.isin(self.phenotypes.columns)
        places = np.unique(self._genome.files.find(names[~is_phenotype].tolist()))
        if len(others := self._genome.files.names[np.setdiff1d(places, self._genome.places)]):
            raise ValueError(f"The table has no variant {listing(others)} among those chosen.")
        phenotypes = self.phenotypes[names[is_phenotype]]
        return PlinkTable(phenotypes, replace(self._genome, places=places))

    def __repr__(self) -> str:
        return (
            f"<{len(self):,} people, {count_of(self.phenotypes.shape[1], 'phenotype')} and "
            f"{count_of(len(self._genome.places), 'variant')} in {self._genome.files.bed}>"
        )

    @property
    def _names(self) -> pd.Index:
        return self._genome.files.names[self._genome.places]


@dataclass(frozen=True)
class _People:
    table: PlinkTable
    indexer: str

    def __getitem__(self, key: Any) -> PlinkTable:
        table = self.table
        if isinstance(key, tuple) and not (self.indexer == "loc" and table.index.nlevels > 1):
            raise TypeError("Choose people and columns in turn, as in table.iloc[rows][names].")
        rows = np.atleast_1d(
            getattr(pd.Series(np.arange(len(table)), table.index), self.indexer)[key]
        )
        return PlinkTable(table.phenotypes.iloc[rows], table._genome.take(rows))
