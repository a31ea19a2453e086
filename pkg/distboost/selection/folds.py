"""Which rows a fold trains on, and which it holds out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._runtime import whole_number
from distboost.boosting.problem import Candidates, Problem


@dataclass(frozen=True, eq=False)
class Fold:
    """Two weight vectors on the shared design."""

    weights: Floats
    held_out: Floats
    #: The fold's own terms, if they were screened on its training rows.
    candidates: Candidates | None = None

    def training(self, problem: Problem) -> Problem:
        problem = replace(problem, weights=self.weights)
        return problem if self.candidates is None else problem.restrict(self.candidates)


def make_folds(cv: Any, weights: Floats, kept: Bools, seed: int) -> list[Fold]:
    """Folds from a count, a scikit-learn style splitter, or (train, test) pairs.

    Splitters and pairs number the rows as the caller does, before ``kept`` dropped any.
    """
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        return _random_folds(whole_number("cv", cv, least=2), weights, seed)
    pairs = cv.split(np.zeros((len(kept), 1))) if hasattr(cv, "split") else cv
    folds = [_fold_from_rows(number, *pair, weights, kept) for number, pair in enumerate(pairs, 1)]
    if not folds:
        raise ValueError("cv gave no folds")
    return folds


def _random_folds(count: int, weights: Floats, seed: int) -> list[Fold]:
    rows = np.flatnonzero(weights > 0)
    if len(rows) < count:
        raise ValueError(
            f"Too few rows for {count}-fold cross-validation: there are {len(rows)}. "
            "Give mstop, or a smaller cv."
        )
    fold_of = np.full(len(weights), -1)
    fold_of[np.random.default_rng(seed).permutation(rows)] = np.arange(len(rows)) % count
    return [Fold(weights * (fold_of != k), weights * (fold_of == k)) for k in range(count)]


def _fold_from_rows(number: int, train: Any, test: Any, weights: Floats, kept: Bools) -> Fold:
    def weigh(rows: Any, role: str) -> Floats:
        try:
            positions = np.arange(len(kept))[np.asarray(rows)]
        except IndexError as error:
            raise ValueError(
                f"The {role} rows of fold {number} are not rows of the data"
            ) from error
        part = np.bincount(positions, minlength=len(kept))[kept] * weights
        if not part.any():
            raise ValueError(f"Fold {number} has no {role} rows")
        return part

    fold = Fold(weigh(train, "training"), weigh(test, "held-out"))
    if (fold.weights * fold.held_out).any():
        raise ValueError(f"Fold {number} holds out rows that it also trains on")
    return fold
