"""Joins phenotypes to the people of a fileset by sample ID."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._arrays import Ints
from distboost._util.messages import listing, quoted, suggestion
from distboost.data.columns import level_name, tidy
from distboost.data.genotypes.fileset import Fileset
from distboost.data.sources import as_frame


def join_samples(
    files: Fileset, phenotypes: Any, id: str | Sequence[str] | None, unmatched: str
) -> tuple[pd.DataFrame, Ints]:
    """The phenotypes indexed by ID, in their own order, and each row's place in the .fam file."""
    if unmatched not in ("raise", "drop"):
        raise ValueError(f"unmatched must be 'raise' or 'drop', not {quoted(unmatched)}.")
    if phenotypes is None:
        keys = ["IID"] if files.people["IID"].is_unique else ["FID", "IID"]
        return files.people[keys].set_index(keys), np.arange(len(files.people))
    table = phenotypes if isinstance(phenotypes, pd.DataFrame) else as_frame(phenotypes).to_pandas()
    table = _indexed_by_id(table, id)
    wanted, genotyped = _comparable(table.index, files)
    if len(repeated := wanted[wanted.duplicated()]):
        raise ValueError(f"The phenotypes have several rows for the ID {listing(repeated)}.")
    twice = genotyped.duplicated(keep=False)
    if len(ambiguous := wanted[wanted.isin(genotyped[twice])]):
        raise ValueError(
            f"{files.fam} has several samples with the ID {listing(ambiguous)}. "
            'If their families differ, pass both columns, as in id=("FID", "IID").'
        )
    places = genotyped[~twice].get_indexer(wanted)
    found = places >= 0
    if not found.any() or (unmatched == "raise" and not found.all()):
        advice = "Pass unmatched='drop' to leave those rows out." if found.any() else ""
        raise ValueError(
            f"{np.count_nonzero(~found):,} of the {len(found):,} sample IDs in the phenotypes do "
            f"not match any in {files.fam}: {listing(wanted[~found], 3)}. The file's IDs look "
            f"like {listing(genotyped, 3)}. {advice}".rstrip()
        )
    return table.loc[found], np.flatnonzero(~twice)[places[found]]


def with_groups(table: pd.DataFrame, groups: str, files: Fileset, people: Ints) -> pd.DataFrame:
    """With the IDs that ``groups`` names as a column. The .fam file has any that are absent."""
    key = _plain(groups)
    if key not in ("FID", "IID") and groups not in table.index.names:
        return table
    columns = [name for name in table.columns if _plain(name) == key]
    levels = [name for name in table.index.names if _plain(name) == key]
    if columns:
        ids = table[groups if groups in columns else columns[0]].to_numpy()
    elif levels:
        ids = table.index.get_level_values(levels[0]).to_numpy()
    else:
        ids = files.people[key].to_numpy()[people]
    return table.drop(columns=columns).assign(**{groups: _as_groups(key, ids, people)})


def groups_in_index(index: pd.Index, groups: str) -> NDArray[Any] | None:
    """The level of that name, as `read_plink` puts the IDs in the index."""
    key = _plain(groups)
    for level, name in enumerate(index.names):
        if name == groups or (key in ("FID", "IID") and _plain(name) == key):
            return _as_groups(key, index.get_level_values(level).to_numpy(), np.arange(len(index)))
    if key == "FID" and _plain(index.name) == "IID":
        raise ValueError(
            "The phenotypes had no FID. To take it from the .fam file, pass groups='FID' to "
            "read_plink or screen_plink too."
        )
    return None


def _as_groups(key: str, ids: NDArray[Any], people: Ints) -> NDArray[Any]:
    """PLINK gives the family 0 to everybody who has none."""
    if key != "FID" or not (alone := pd.Index(ids).isin([0, "0"])).any():
        return ids
    return np.where(alone, [f"0 {place}" for place in people], ids)


def _plain(name: object) -> str:
    return tidy(str(name)).lstrip("#").strip().upper()


def _indexed_by_id(table: pd.DataFrame, id: str | Sequence[str] | None) -> pd.DataFrame:
    known = [str(name) for name in (*table.columns, *table.index.names) if name is not None]
    if id is None:
        by_plain_name = {_plain(name): name for name in known}
        if "IID" not in by_plain_name:
            raise ValueError("The phenotypes have no column 'IID'; name that of the IDs as id=.")
        id = [by_plain_name[name] for name in ("FID", "IID") if name in by_plain_name]
    spellings = {tidy(name).lstrip("#"): name for name in known}
    given = [id] if isinstance(id, str) else list(id)
    keys = [key if key in known else spellings.get(tidy(str(key)), key) for key in given]
    if len(keys) not in (1, 2):
        raise ValueError("id must name one column, or two: the family's ID and the person's.")
    for key in keys:
        if key not in known:
            raise ValueError(
                f"The phenotypes have no column {quoted(key)}. {suggestion(key, known, 'columns')}"
            )
    in_index = [key for key in keys if key not in table.columns]
    table = (table.reset_index(in_index) if in_index else table).set_index(keys)
    return table.rename_axis(index=[tidy(key) for key in keys])


def _comparable(index: pd.Index, files: Fileset) -> tuple[Any, Any]:
    """Both lists of IDs as text. An ID that was read as a number has lost its leading zeros."""
    wanted, genotyped = [], []
    for level, name in enumerate(["FID", "IID"][-index.nlevels :]):
        ids, theirs = index.get_level_values(level), files.people[name]
        if ids.hasnans:
            raise ValueError(f"The phenotypes' ID column {quoted(ids.name)} has missing values.")
        if pd.api.types.is_numeric_dtype(ids):
            theirs = theirs.str.replace(r"^0+(?=\d+$)", "", regex=True)
        wanted.append([level_name(value).strip() for value in ids])
        genotyped.append(theirs.tolist())
    return _joined(wanted), _joined(genotyped)


def _joined(parts: list[list[str]]) -> pd.Index:
    return pd.Index([" ".join(ids) for ids in zip(*parts, strict=True)], dtype=object)
