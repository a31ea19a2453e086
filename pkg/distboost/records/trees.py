"""What the records of boosted and of single soft trees share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._util.messages import coefficient, count_of, percent
from distboost._util.runtime import thread_count
from distboost._util.saved import Codec, WideVector, require, structure
from distboost.data import Frame
from distboost.records.base import FitRecord, Gains
from distboost.terms.kinds.feature import Feature, feature_values, ranges_of

#: JSON has no infinity, which an impossible outlier can cause, so the number is saved as an array.
_IN_ARRAY = Codec(lambda saved: structure(saved, WideVector, "").item(), np.atleast_1d)


@dataclass(frozen=True, eq=False)
class SplitShares:
    """An entry for each use of a feature in a split, with its part of its update's gain."""

    update: Ints
    feature: Ints
    share: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeRecord(FitRecord):
    """A fit whose terms are features."""

    term_class = Feature

    #: The negative log-likelihood beyond ``risk[-1]``, from the robust loss and any widening.
    excess: Annotated[float, _IN_ARRAY] = 0.0

    @property
    @abstractmethod
    def update_parameters(self) -> Ints:
        """The place of each update in `predictors`."""

    @abstractmethod
    def split_shares(self) -> SplitShares: ...

    @abstractmethod
    def predict_features(self, features: list[Floats], n_rows: int, threads: int) -> Floats:
        """The predictors, start included and offsets not."""

    def predictor_parts(
        self, features: list[Floats], n_rows: int, threads: int
    ) -> tuple[Floats, Floats | float]:
        """The start with the trees, and what is added to that for uncertainty."""
        return self.predict_features(features, n_rows, threads), 0.0

    @property
    def llf(self) -> float:
        return -float(self.risk[-1]) - self.excess

    def from_predictors(self, sums: Floats) -> Floats:
        """Each parameter's predictor, given the sums of the trees."""
        count = len(self.start)
        return self.start + (sums if sums.shape[1] == count else sums[:, :count] - sums[:, count:])

    @cached_property
    def ranges(self) -> Floats:
        return ranges_of(self.spec.terms)

    def contributions(self) -> Gains:
        return {pair: reduction for pair, (_, reduction) in self._totals.items()}

    def validate(self) -> None:
        super().validate()
        require(self.excess > -np.inf, "excess")

    def predict_complete(self, frame: Frame) -> Floats:
        features = feature_values(self.spec.terms, frame, set(self.used_terms()))
        return self.predict_features(features, len(frame), thread_count(None))

    def params(self) -> pd.Series:
        """Trees have no coefficients but the constants that they start from."""
        return pd.Series(self.start, [f"{name}-1" for name in self.family.parameters], copy=True)

    def path_frame(self) -> pd.DataFrame:
        """An update's ``term`` is the feature that gained most in it, or ``1`` without a split."""
        uses, leaders = self.split_shares(), np.full(len(self.risk) - 1, -1)
        shares = pd.Series(uses.share).groupby([uses.update, uses.feature]).sum()
        for update, feature in shares.sort_values(kind="stable").index:
            leaders[update] = feature
        pairs = list(zip(self.update_parameters.tolist(), leaders.tolist(), strict=True))
        columns = {"risk_reduction": -np.diff(self.risk), "risk": self.risk[1:]}
        return self._table(pairs, self.predictors, **columns)

    def term_table(self, parameter: str) -> tuple[str, list[str], list[list[str]]]:
        k = self.family.parameters.index(parameter)
        own = {term: each for (owner, term), each in self._totals.items() if owner == k}
        rows = [["1", coefficient(self.start[k]), "", "", ""]]
        for term, (splits, gain) in sorted(own.items(), key=lambda item: -item[1][1]):
            rows.append([self.label(term), "", f"{splits:,}", *self.gain_cells(gain)])
        remark = "constant"
        if own:
            remark = (
                f"{len(own):,} of {count_of(len(self.spec.terms_of[parameter]), 'feature')}, "
                f"{percent(self.share(sum(gain for _, gain in own.values())))} of the reduction"
            )
        return remark, ["term", "start", "splits", "risk reduction", "share"], rows

    @cached_property
    def _totals(self) -> dict[tuple[int, int], tuple[int, float]]:
        """The splits and the risk reduction of each (parameter, feature) in use."""
        uses, width = self.split_shares(), len(self.spec.terms)
        pairs = self.update_parameters[uses.update] * width + uses.feature
        count, size = len(self.start), len(self.predictors) * width
        splits = np.bincount(pairs, minlength=size)
        gains: Any = np.bincount(pairs, -np.diff(self.risk)[uses.update] * uses.share, size)
        if size > count * width:
            # The first class's trees act on every parameter.
            splits = splits[:-width] + np.tile(splits[-width:], count)
            gains = gains[:-width] + np.tile(gains[-width:], count) / count
        # Where gains are estimated from samples, a useless feature's can come out below zero.
        return {
            divmod(pair, width): (int(splits[pair]), max(float(gains[pair]), 0.0))
            for pair in np.flatnonzero(splits).tolist()
        }
