"""The outcome of `split_inference`."""

from __future__ import annotations

import textwrap

import numpy as np
import pandas as pd

from distboost._util.arguments import checked_share
from distboost._util.messages import count_of
from distboost.formula import ModelSpec
from distboost.inference.splitting import UNTESTED, Split, adjusted_pvalue, interval
from distboost.selection.stability import open_pairs

#: The terms that printing shows beyond those with p below 1.
_RUNNERS_UP = 3


class SplitInference:
    """P-values that are valid after selection, for each term that is not kept or random.

    They are adjusted for all candidates: the chance of any false one below alpha is at most alpha.
    Print it for a summary.

    Attributes
    ----------
    n : int
        The number of splits.
    """

    def __init__(self, spec: ModelSpec, splits: list[Split], noun: str) -> None:
        self.n, self._splits, self._noun = len(splits), splits, noun
        self._terms = {
            (k, j): (spec.parameters[k], spec.terms[j].label)
            for k, j in open_pairs(spec)
            if spec.terms[j].kind not in UNTESTED
        }

    def __repr__(self) -> str:
        table = self.summary_frame().sort_values(["pvalue", "frequency"], ascending=[True, False])
        shown = table.head(np.count_nonzero(table.pvalue < 1) + _RUNNERS_UP)
        text = (
            f"{count_of(self.n, 'split')} of the {self._noun}: one half chose terms, and the other "
            f"tested them. The p-values and 95% intervals allow for all {len(table):,} terms."
        )
        return f"{textwrap.fill(text, 88)}\n{shown.to_string(index=False, float_format='%.3g')}"

    @property
    def pvalues(self) -> pd.Series:
        """The adjusted p-values, named ``<parameter>-<term>``."""
        return self.summary_frame().pvalue.rename(None)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Simultaneous 1 - ``alpha`` intervals, in the columns 0 and 1."""
        return self.summary_frame(alpha)[["lower", "upper"]].set_axis([0, 1], axis=1)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Each term's ``pvalue``, and the ``frequency`` with which halves passed it on.

        A line or a factor of two levels that was ever tested also has ``coef``, the median of its
        unshrunken estimates, and the ``lower`` and ``upper`` limits, which may be infinite.

        Together they have the level 1 - ``alpha``.
        """
        alpha, tested = checked_share("alpha", alpha), set().union(*self._splits)
        rows = []
        for pair, names in self._terms.items():
            own = [split[pair] for split in self._splits if pair in split] if pair in tested else []
            estimates = [test.estimate for test in own if np.isfinite(test.se)]
            single = (np.nan,) * 3
            if estimates:
                single = float(np.median(estimates)), *interval(self._splits, pair, alpha)
            pvalue = adjusted_pvalue(self._splits, pair) if own else 1.0
            rows.append((*names, len(own) / self.n, pvalue, *single))
        columns = ["parameter", "term", "frequency", "pvalue", "coef", "lower", "upper"]
        return pd.DataFrame(rows, [f"{row[0]}-{row[1]}" for row in rows], columns)
