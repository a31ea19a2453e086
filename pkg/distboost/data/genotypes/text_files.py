"""The lists of people and of variants beside a .bed or .pgen file."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.messages import quoted

_FAM = ["FID", "IID", "father", "mother", "sex"]
_BIM = ["chromosome", "id", "cm", "position", "a1", "a2"]
_PVAR = {"CHROM": "chromosome", "ID": "id", "POS": "position", "ALT": "a1", "REF": "a2"}


def read_people(path: Path) -> pd.DataFrame:
    """``FID`` and ``IID``, from a .fam or .psam file."""
    skipped, header = _header(path, "#FID", "#IID")
    table = _read_table(path, skipped, *([header] if header else [_FAM]))
    _require(path, table, ["IID"])
    return table.reindex(columns=["FID", "IID"], fill_value="0")


def read_variants(path: Path) -> pd.DataFrame:
    """From a .bim or .pvar file. ``a1`` is the counted allele, and ``position`` is a number."""
    skipped, header = _header(path, "#CHROM")
    if header:
        # The fields after these may be long, or hold spaces.
        ends = [j + 1 for j, name in enumerate(header) if name in _PVAR]
        table = _read_table(path, skipped, header[: max(ends)])
        _require(path, table, list(_PVAR))
        table = table.rename(columns=_PVAR)
    else:
        table = _read_table(path, skipped, _BIM, [name for name in _BIM if name != "cm"])
    positions = pd.to_numeric(table["position"], errors="coerce")
    if (bad := ~(positions.abs() < 2**53)).any():
        value = table["position"][bad].iloc[0]
        raise ValueError(f"{path} has the position {quoted(value)}, which is not a number.")
    return table[list(_PVAR.values())].assign(position=positions.astype(np.int64))


def unique_names(variants: pd.DataFrame) -> pd.Index:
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
        name = ":".join([c, str(p), *([a, b] if (c, p, b, a) in indels else sorted([a, b]))])
        count = taken[name] = taken.get(name, 0) + 1
        names[place] = name if count == 1 else f"{name}#{count}"
    return pd.Index(names, dtype=object)


def _header(path: Path, *starts: str) -> tuple[int, list[str]]:
    """The number of header lines of a PLINK 2 file, and the last one's names if it has any."""
    count = 0
    if path.suffix in (".pvar", ".psam"):
        with path.open(errors="replace") as file:
            while (line := file.readline()).startswith("#"):
                count += 1
                if line.split()[0] in starts:
                    return count, line[1:].split()
    return count, []


def _require(path: Path, table: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if list(table.columns).count(name) != 1:
            raise ValueError(f"The header of {path} must name {name} once.")


def _read_table(path: Path, skipped: int, *layouts: list[str]) -> Any:
    """In the longest layout that the first line fills. As in PLINK, further fields are ignored."""
    options: dict[str, Any] = {
        "sep": r"\s+", "header": None, "dtype": object, "na_filter": False,
        "quoting": csv.QUOTE_NONE, "skiprows": skipped,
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
