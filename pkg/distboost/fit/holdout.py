"""The rows on which an additive fit is judged: folds, or the user's validation rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from distboost._arrays import Floats, Ints
from distboost._util.arguments import checked_seed
from distboost._util.resampling import ResampleError
from distboost.data import Rows
from distboost.data.folds import Fold, describe_folds, is_own_cv, make_folds
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame


@dataclass(frozen=True, eq=False)
class Holdout:
    cv: Any
    validation: Any
    seed: int
    #: Whether the user chose either, and so wants their risk even on the way to a given stop.
    is_asked_for: bool

    @classmethod
    def checked(cls, cv: Any, validation: Any, seed: Any) -> Holdout:
        is_asked_for = is_own_cv(cv, validation) or cv is not None or validation is not None
        return cls(cv, validation, checked_seed(seed), is_asked_for)

    def split(self, data: TrainingData) -> tuple[Rows, list[Fold], str]:
        """The rows that the folds weigh, the folds, and a phrase that describes them."""
        rows = data.rows
        if is_own_cv(self.cv, None) and rows.screen is not None:
            count = len(rows.screen.folds)
            if not (isinstance(self.cv, Real) and self.cv == count):
                own = f"their own {count} folds, which cv={count} uses" if count else "no folds"
                raise ValueError(
                    f"These screened data bring {own}. Pass cv to the screening to get others."
                )
        if self.validation is None:
            folds = _checked(data, model_folds(rows, self.cv, self.seed))
            source = describe_folds(self.cv, len(folds), None if rows.screen else rows.groups)
            return rows, folds, f"by cross-validation on {source}"
        # One fold: the validation rows follow the training rows, with weight zero.
        extra = data.validation_rows(self.validation)
        both = rows.followed_by(extra)
        is_extra = np.arange(len(both)) >= len(rows)
        fold = Fold(both.weights * ~is_extra, both.weights * is_extra)
        return replace(both, weights=fold.weights), [fold], f"on {len(extra):,} validation rows"


def model_folds(rows: ModelFrame, cv: Any, seed: int) -> list[Fold]:
    """The folds of ``cv`` or, if the variants were screened, those of the screening."""
    screen = rows.screen
    if screen is None:
        response = rows.response[:, : len(rows.spec.response_names)]
        return make_folds(cv, rows.weights, rows.kept, seed, rows.groups, response)
    if not screen.folds and screen.k is None:
        raise ValueError(
            "Cross-validation needs the file's variants chosen again in each of its folds, or it "
            "would be biased. Fit the model from the file with cv, or give validation."
        )
    if not screen.folds:
        raise ValueError(
            "Cross-validation needs the variants screened in each of its folds, or it would be "
            "biased. Pass cv to the screening, or give mstop or validation."
        )
    folds = make_folds(screen.folds, rows.weights, rows.kept, seed)
    return [replace(fold, candidates=rows.candidates(f)) for f, fold in enumerate(folds)]


def fold_rows(folds: list[Fold], rows: ModelFrame) -> tuple[tuple[Ints, Ints], ...]:
    """As `Screen.folds` has them."""

    def places(part: Floats) -> Ints:
        copies = np.rint(part / np.where(rows.weights > 0, rows.weights, 1.0)).astype(np.intp)
        return np.flatnonzero(rows.kept).repeat(copies)

    return tuple((places(fold.weights), places(fold.held_out)) for fold in folds)


def _checked(data: TrainingData, folds: list[Fold]) -> list[Fold]:
    rows = data.rows
    # A fit that has not seen an outlier misses it by so much that it alone would set the stop.
    if rows.outliers.rows.any():
        scored = [replace(fold, held_out=fold.held_out * ~rows.outliers.rows) for fold in folds]
        folds = [fold for fold in scored if fold.held_out.any()] or folds
    for number, fold in enumerate(folds, 1):
        with blaming_fold(number):
            data.family.check_response(rows.response, fold.weights, data.spec.response_names)
    return folds


@contextmanager
def blaming_fold(number: int) -> Iterator[None]:
    """For a check of the response in a fold's training rows."""
    try:
        yield
    except ValueError as error:
        raise ResampleError(
            "The response varies in too few rows for cross-validation. In the training "
            f"rows of fold {number}, {error}. Try another cv or seed, or a fit that needs no "
            "folds: the joint step without cv, or small steps with mstop."
        ) from error
