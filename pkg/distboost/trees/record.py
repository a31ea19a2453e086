"""What the records of boosted and of single soft trees share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats, Ints
from distboost._runtime import thread_count
from distboost._saved import require, saved_array
from distboost.data import Frame
from distboost.data.messages import count_of
from distboost.families.base import Family
from distboost.formula import ModelSpec
from distboost.formula.terms import Feature
from distboost.results.record import FitRecord
from distboost.results.storage import shared_fields, shared_to_dict
from distboost.results.summary import coefficient, percent
from distboost.trees.rows import feature_ranges, feature_values


@dataclass(frozen=True, eq=False)
class Credits:
    """An entry for each use of a feature in a split, with its part of its update's gain."""

    update: Ints
    feature: Ints
    share: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeRecord(FitRecord):
    """A fit whose terms are features."""

    #: The negative log-likelihood beyond ``risk[-1]``, such as the tempered part of outliers'.
    excess: float = 0.0

    @property
    @abstractmethod
    def update_parameters(self) -> Ints:
        """The parameter of each update."""

    @abstractmethod
    def credits(self) -> Credits: ...

    @abstractmethod
    def predict_features(self, features: list[Floats], n_rows: int, threads: int) -> Floats:
        """The predictors, start included and offsets not."""

    @property
    def llf(self) -> float:
        return -float(self.risk[-1]) - self.excess

    @cached_property
    def ranges(self) -> Floats:
        return feature_ranges(self.spec)

    def contributions(self) -> dict[tuple[int, int], float]:
        return {pair: reduction for pair, (_, reduction) in self._totals.items()}

    def to_dict(self) -> dict[str, Any]:
        # JSON has no infinity, which an impossible outlier can cause.
        return shared_to_dict(self) | {"excess": np.array([self.excess])}

    @staticmethod
    def saved_fields(saved: Any, family: Family, spec: ModelSpec) -> dict[str, Any]:
        """The fields that `TreeRecord.to_dict` wrote, checked."""
        require(all(isinstance(term, Feature) for term in spec.terms), "terms")
        (excess,) = saved_array(saved, "excess", np.float64, (1,), finite=False)
        require(excess > -np.inf, "excess")
        return shared_fields(saved, family, spec) | {"excess": float(excess)}

    def check_features(self) -> None:
        """Refuse a loaded record that splits on a feature which its parameter was not given."""
        allowed = [set(terms) for terms in self.candidates]
        require(all(term in allowed[k] for k, term in self._totals), "feature")

    def predict_complete(self, frame: Frame) -> Floats:
        features = feature_values(self.spec, frame, {term for _, term in self._totals})
        return self.predict_features(features, len(frame), thread_count(None))

    def params(self) -> pd.Series:
        """Trees have no coefficients but the constants that they start from."""
        return pd.Series(self.start, [f"{name}-1" for name in self.family.parameters], copy=True)

    def path_frame(self) -> pd.DataFrame:
        """An update's ``term`` is the feature that gained most in it, or ``1`` without a split."""
        credits, leaders = self.credits(), np.full(len(self.risk) - 1, -1)
        shares = pd.Series(credits.share).groupby([credits.update, credits.feature]).sum()
        for update, feature in shares.sort_values(kind="stable").index:
            leaders[update] = feature
        parameters = np.array(self.family.parameters)[self.update_parameters]
        return pd.DataFrame({
            "parameter": pd.Series(parameters, dtype=str),
            "term": pd.Series([self.label(term) for term in leaders.tolist()], dtype=str),
            "risk_reduction": -np.diff(self.risk),
            "risk": self.risk[1:],
        })  # fmt: skip

    def term_table(self, parameter: str) -> tuple[str, list[str], list[list[str]]]:
        k, total = self.family.parameters.index(parameter), self.total_reduction or np.inf
        own = {term: each for (owner, term), each in self._totals.items() if owner == k}
        rows = [["1", coefficient(self.start[k]), "", "", ""]]
        for term, (splits, gain) in sorted(own.items(), key=lambda item: -item[1][1]):
            rows.append([self.label(term), "", f"{splits:,}", f"{gain:.2f}", percent(gain / total)])
        remark = "constant"
        if own:
            remark = (
                f"{len(own):,} of {count_of(len(self.spec.terms_of[parameter]), 'feature')}, "
                f"{percent(sum(gain for _, gain in own.values()) / total)} of the reduction"
            )
        return remark, ["term", "start", "splits", "risk reduction", "share"], rows

    @cached_property
    def _totals(self) -> dict[tuple[int, int], tuple[int, float]]:
        """The splits and the risk reduction of each (parameter, feature) in use."""
        credits, width = self.credits(), len(self.spec.terms)
        pairs = self.update_parameters[credits.update] * width + credits.feature
        splits = np.bincount(pairs)
        gains = np.bincount(pairs, -np.diff(self.risk)[credits.update] * credits.share)
        # Where gains are estimated from samples, a useless feature's can come out below zero.
        return {
            divmod(pair, width): (int(splits[pair]), max(float(gains[pair]), 0.0))
            for pair in np.flatnonzero(splits).tolist()
        }
