"""What a fit keeps of the rows that calibrated it: a few quantiles of their residuals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from distboost._arrays import Ints
from distboost._util.messages import count_of, quoted
from distboost._util.saved import Vector, require
from distboost.data import Frame, Numbers, tidy
from distboost.data.columns import recode
from distboost.families.calibrated import CalibratedDistribution, ScoreMap
from distboost.families.calibrated_joint import CalibratedJoint
from distboost.families.class_distributions import NominalDistribution
from distboost.terms.hidden import Pseudonyms


@dataclass(frozen=True, eq=False)
class Groups:
    """Those of a column: its levels, or else the stretches between ``edges``."""

    column: str
    #: Digests under this salt, as the levels may name people.
    levels: tuple[str, ...]
    salt: str
    edges: Vector

    def __len__(self) -> int:
        return len(self.levels) or len(self.edges) + 1

    def codes(self, frame: Frame) -> Ints:
        """Each row's group; -1 if it is missing."""
        name = quoted(self.column)
        if self.column not in frame:
            raise ValueError(f"The result is calibrated within groups of {name}, so it needs that.")
        column = frame[self.column]
        if not self.levels:
            if not isinstance(column, Numbers):
                raise ValueError(f"Column {name} must hold numbers, as it did in calibration.")
            values = column.floats()
            return np.where(np.isnan(values), -1, self.edges.searchsorted(values))
        labels, digest = column.labels().compact(), Pseudonyms(self.salt)
        known = {level: code for code, level in enumerate(self.levels)}
        codes = [known.get(digest(tidy(level)), -1) for level in labels.levels]
        if -1 in codes:
            level = quoted(labels.levels[codes.index(-1)])
            raise ValueError(f"Column {name} has the level {level}, which no calibration row had.")
        return recode(labels.codes, codes)

    def validate(self) -> None:
        require(len(set(self.levels)) == len(self.levels) and len(self.salt) <= 64, "levels")
        require((np.diff(self.edges) > 0).all(), "edges")


@dataclass(frozen=True, eq=False)
class Calibration:
    #: For each response: the map of all rows, and then that of each group.
    maps: tuple[tuple[ScoreMap, ...], ...]
    groups: Groups | None

    def applied(self, fitted: Any, frame: Frame, made_up: bool) -> Any:
        """``made_up`` rows, such as a plot's, need not say which group they are in."""
        codes: Ints = np.zeros(len(frame), np.int64)
        if self.groups is not None and (self.groups.column in frame or not made_up):
            codes = self.groups.codes(frame)
            codes = codes + (codes >= 0)
        if isinstance(fitted, NominalDistribution):
            return fitted.reweighted(CalibratedDistribution(fitted.ranked(), self.maps[0], codes))
        if len(self.maps) == 1:
            return CalibratedDistribution(fitted, self.maps[0], codes)
        pairs = zip(fitted.margins, self.maps, strict=True)
        return CalibratedJoint(fitted, [CalibratedDistribution(*pair, codes) for pair in pairs])

    def describe(self) -> str:
        text = f"conformal, on {count_of(self.maps[0][0].rows, 'row')}"
        if self.groups is not None:
            text += f" in {count_of(len(self.groups), 'group')} of {self.groups.column}"
        tail = max(max(own.levels[0], 1 - own.levels[-1]) for own in self.maps[0])
        return f"{text}; up to {100 - 200 * tail:.4g}% intervals"

    def validate(self) -> None:
        count = 1 if self.groups is None else 1 + len(self.groups)
        require(all(len(own) == count for own in self.maps), "maps")
