"""Data whose variants were screened, together with what each fold may see of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Floats, Ints
from distboost._util.saved import WideMatrix, require, require_shape
from distboost.data.frame import Frame
from distboost.data.variant_list import VariantList

#: The chi-square of p = 0.001.
_LEAST_SAVED = 10.83


@dataclass(frozen=True, eq=False)
class VariantScores:
    """The score statistic of every variant, for each parameter that could choose from them."""

    variants: VariantList
    parameters: tuple[str, ...]
    #: NaN for a variant that does not vary, or only as the covariates do.
    chi_squares: WideMatrix
    #: Whether they are those of a screening, which knew no other parameter's variants.
    are_screening: bool = False

    @classmethod
    def of(
        cls, variants: VariantList, own: Sequence[int], names: Sequence[str], z: NDArray[np.float32]
    ) -> VariantScores:
        return cls(variants, tuple(names[k] for k in own), np.square(z[:, : len(own)], dtype=float))

    def strongest(self) -> VariantScores:
        """Without the many weak ones, from which a participant's response could be worked out."""
        is_strong = self.chi_squares > _LEAST_SAVED
        rows = np.flatnonzero(is_strong.any(axis=1))
        chi_squares = np.where(is_strong, self.chi_squares, np.nan)[rows]
        return replace(self, variants=self.variants.take(rows), chi_squares=chi_squares)

    def validate(self) -> None:
        require_shape(self, (len(self.variants), len(self.parameters)), "chi_squares")
        require(not (self.chi_squares < 0).any(), "chi_squares")


@dataclass(frozen=True, eq=False)
class Screen:
    """The variants that passed on all rows, and on each fold's training rows."""

    #: None for the last batch of a search among all variants.
    k: int | None
    n_variants: int
    #: Those of the ``n_variants`` that a model's terms may use.
    screened: tuple[str, ...]
    passed: tuple[str, ...]
    passed_in_fold: tuple[tuple[str, ...], ...]
    #: Each fold's training and held-out rows, by their positions in the data.
    folds: tuple[tuple[Ints, Ints], ...]
    #: Takes a joint problem and its predictors, and gives for each the chi-squares of the variants
    #: that are not among its candidates.
    score_outside: Callable[[Any, Floats], list[Floats]] | None = None
    scores: VariantScores | None = None

    @property
    def n_failed(self) -> int:
        """Those that passed won against these, so a search among them is one among all."""
        return self.n_variants - len(self.passed)

    def describe(self) -> str:
        in_folds = " Each fold was screened on its own training rows." if self.folds else ""
        return (
            f"{len(self.passed):,} of {self.n_variants:,} variants passed screening, as one of the "
            f"{self.k:,} with the largest adjusted scores for a response.{in_folds}"
        )


class HasFrame:
    """Data of this package's own kinds, whose ``frame`` is what a model reads."""

    frame: Frame


@dataclass(frozen=True, eq=False)
class ScreenedData(HasFrame):
    """What `screen_plink` gives. Pass it to ``from_formula`` as the data.

    It is not a data frame, because taking rows from it would undo the separation of the folds.
    """

    #: The phenotypes, and every variant that passed on all rows or in any fold.
    frame: Frame
    screen: Screen
    #: The columns that the screening used as such, and so the model does.
    weights: str | None
    groups: str | None
    #: The columns that it adjusted for.
    covariates: tuple[str, ...]

    @property
    def variants(self) -> list[str]:
        """The variants that passed on all rows, in the order of the file."""
        return list(self.screen.passed)

    def __repr__(self) -> str:
        screen = self.screen
        return (
            f"<{len(self.frame):,} people; {len(screen.passed):,} of {screen.n_variants:,} "
            f"variants passed, screened again in {len(screen.folds)} folds>"
        )
