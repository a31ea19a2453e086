"""Data whose variants were screened, together with what each fold may see of them."""

from __future__ import annotations

from dataclasses import dataclass

from distboost._arrays import Floats, Ints
from distboost.data.frame import Frame


@dataclass(frozen=True, eq=False)
class Screen:
    """The variants that passed on all rows, and on each fold's training rows."""

    k: int
    n_variants: int
    #: Those of the ``n_variants`` that a model's terms may use.
    screened: tuple[str, ...]
    passed: tuple[str, ...]
    passed_in_fold: tuple[tuple[str, ...], ...]
    #: Each fold's training and held-out rows, by their positions in the data.
    folds: tuple[tuple[Ints, Ints], ...]
    #: For each parameter, if known: the chi-square of each that failed, beside those that passed.
    outside: tuple[Floats, ...] = ()

    @property
    def n_failed(self) -> int:
        """Those that passed won against these, so a search among them is one among all."""
        return self.n_variants - len(self.passed)

    def describe(self) -> str:
        in_folds = " Each fold was screened on its own training rows." if self.folds else ""
        return (
            f"{len(self.passed):,} of {self.n_variants:,} variants passed screening, as one of the "
            f"{self.k:,} most associated with a response.{in_folds}"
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
