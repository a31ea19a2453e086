"""PLINK's marks for a missing phenotype or covariate."""

from __future__ import annotations

import numbers
import re

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.messages import count_of, quoted, warn

_MISSING_TEXT = ("NA", "na", "Na", "nan", "NaN", "NAN", "NONE")
#: Only these are known to be phenotypes. In a covariate, 0 is a value like any other.
_PHENOTYPE_NAME = re.compile(r"\s*PHENO(TYPE)?\d*\s*", re.IGNORECASE)
#: With more zeros than this for each 2, the 2s may as well be slips in a column of 0 and 1.
_MOST_MISSING_PER_CASE = 10


def with_missing_values(table: pd.DataFrame, code: float | None) -> pd.DataFrame:
    """The phenotypes with NaN for every value that PLINK takes as missing."""
    if code is None:
        return table
    if isinstance(code, bool) or not isinstance(code, numbers.Real):
        raise ValueError(f"missing_phenotype must be a number or None, not {quoted(code)}.")
    table = table.copy(deep=False)
    for j, (name, column) in enumerate(list(table.items())):
        if (marked := _marked(str(name), column, code)).any():
            table.isetitem(j, _without(column, marked).array)
    return table


def check_zeros_are_missing(name: str, values: Floats) -> None:
    """Refuse what PLINK's coding would misread: controls of 0 and cases of 1, with a few 2s."""
    zeros, ones, twos = (int(np.count_nonzero(values == code)) for code in range(3))
    if ones and twos and zeros > min(_MOST_MISSING_PER_CASE * twos, ones + twos):
        raise ValueError(
            f"The coding of {quoted(name)} is ambiguous: it is 0 in {count_of(zeros, 'row')}, 1 in "
            f"{ones:,} and 2 in {twos:,}. If 0 is a control and 1 a case, correct the 2s or make "
            "them missing. If, as in PLINK, 1 is a control, 2 a case and 0 missing, replace the "
            "zeros by NaN. If it is a count or a score, read it with missing_phenotype=None, and "
            "give a binomial family its trials as bd=."
        )


def _marked(name: str, column: pd.Series, code: float) -> pd.Series:
    if column.dtype.kind not in "iuf":
        texts = (*_MISSING_TEXT, f"{code:g}", str(float(code)))
        is_mark = column.astype(object).map(lambda value: str(value).strip() in texts)
        return is_mark.astype(bool) & column.notna()
    values = column.to_numpy(np.float64, na_value=np.nan)
    marked = values == code
    others = values[~marked & ~np.isnan(values)]
    if marked.any() and (others < code).any() and (np.abs(others - code) <= 1).any():
        warn(
            f"Column {quoted(name)} is {code:g} in {count_of(marked.sum(), 'row')}, which PLINK "
            "takes as missing, but has other values around it. If those are real, pass "
            "missing_phenotype=None."
        )
    if _PHENOTYPE_NAME.fullmatch(name) and set(np.unique(others)) == {0, 1, 2}:
        check_zeros_are_missing(name, values)
        marked |= values == 0
    return pd.Series(marked, column.index)


def _without(column: pd.Series, marked: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_categories(list(column[marked].unique()))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and column.max() >= 2**53:
        column = column.astype("Int64")
    column = column.mask(marked)
    if column.dtype.kind == "O":
        # A mark such as NA may be all that made the column text, but 007 is a code.
        values = pd.to_numeric(column, errors="coerce")
        is_code = column.astype(object).map(lambda value: re.match(r"\s*0\d", str(value)))
        if values.count() == column.count() and not is_code.notna().any():
            return values
    return column
