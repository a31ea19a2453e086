"""Adaptive soft trees: the model and its result."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from distboost._runtime import Progress, progress_bar, thread_count, whole_number
from distboost.boosting.problem import Candidates
from distboost.models.base import BoostingModel
from distboost.results.record import Stop, Training
from distboost.trees.adaptive.ensemble import grow_ensemble
from distboost.trees.adaptive.record import SoftTreeRecord
from distboost.trees.adaptive.tree import MOST_SPLITS
from distboost.trees.assessment import assessed
from distboost.trees.results import TreeResults
from distboost.trees.rows import Rows, feature_ranges
from distboost.trees.start import guarded_start

MOST_TREES = 1000


class SoftTree(BoostingModel):
    """One soft tree per parameter, whose splits are logistic in a weighted sum of the features.

    This is the distributional adaptive soft regression tree of Umlauf and Klein (2022). The
    arguments are those of `BoostedSoftTrees`, which is faster and usually more accurate. This
    model is far smaller, and follows a diagonal boundary with one split.

    Examples
    --------
    >>> import distboost as db
    >>> data, _ = db.datasets.make_friedman(300)
    >>> result = db.SoftTree.from_formula("y ~ .", data).fit()
    >>> "x4" in result.selected["mu"]
    True
    """

    _for_trees: ClassVar[bool] = True

    def fit(
        self,
        mstop: int | None = None,
        *,
        n_trees: int = 1,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> SoftTreeResults:
        """Add splits by penalised likelihood for as long as they lower the BIC.

        Parameters
        ----------
        mstop : int, optional
            The most splits in all the trees together.
        n_trees : int
            Above one, the predictors are the mean of so many fits, each to 70% of the rows.
        seed : int
            Decides the subsamples.
        threads : int, optional
            For the start. The trees grow on one thread, and the result does not depend on it.
        progress : bool or "auto"
            Show a bar; ``"auto"`` does once the work has taken two seconds.
        """
        limit = None if mstop is None else whole_number("mstop", mstop, least=0)
        n_trees = whole_number("n_trees", n_trees, least=1, most=MOST_TREES)
        seed = whole_number("seed", seed, least=0)
        candidates = tuple(self.spec.terms_of[name] for name in self.family.parameters)
        return SoftTreeResults(self, self.grow(candidates, limit, n_trees, seed, threads, progress))

    def grow(
        self,
        candidates: Candidates,
        limit: int | None,
        n_trees: int,
        seed: int,
        threads: int | None,
        progress: Progress,
    ) -> SoftTreeRecord:
        """One fit with checked arguments."""
        rows, ranges, threads = Rows.of(self.rows), feature_ranges(self.spec), thread_count(threads)
        most = MOST_SPLITS * len(candidates) * n_trees if limit is None else limit
        start = guarded_start(self.family, rows, ranges, candidates, threads)
        # BLAS would round differently on other thread counts, and its threads cost more than
        # they save on matrices this thin.
        with progress_bar(progress, "Growing", None, "split") as bar, threadpool_limits(1, "blas"):
            grown = grow_ensemble(
                self.family, rows, ranges, candidates, start,
                n_trees=n_trees, most_splits=most, seed=seed, progress=bar.update,
            )  # fmt: skip
            record = SoftTreeRecord(
                family=self.family,
                spec=self.spec,
                training=Training.of(self.rows),
                candidates=candidates,
                start=start.constants,
                bounds=start.bounds,
                risk=np.zeros(len(grown.owners) + 1),
                stop=Stop("given" if len(grown.owners) == limit else "chosen by BIC"),
                codings=grown.codings,
                trees=grown.trees,
                owners=grown.owners,
                seed=seed,
                limit=limit,
            )
            return assessed(record, [rows], start, grown.gains, threads)


class SoftTreeResults(TreeResults[SoftTreeRecord]):
    """Fitted adaptive soft trees. ``mstop`` counts splits, and so do ``risk`` and ``path``."""

    def gates(self) -> pd.DataFrame:
        """A row per split with its weights, on the features' own scales. ``1`` is the intercept.

        The share of a row that passes a gate is the logistic function of its weighted sum. Split
        j divides ``node`` into nodes 2j + 1 and, behind the gate, 2j + 2; the root is node 0.
        """
        return self.record.gates()

    def at(
        self, mstop: int, *, threads: int | None = None, progress: Progress = "auto"
    ) -> SoftTreeResults:
        """The fit with at most ``mstop`` splits. It needs the training rows, as each split moves
        those before it."""
        record, limit = self.record, whole_number("mstop", mstop, least=0)
        refit = self.model.grow(
            record.candidates, limit, record.n_trees, record.seed, threads, progress
        )
        return type(self)(self.model, replace(refit, reduction=record.reduction))

    def _with_features(
        self, kept: Candidates, threads: int | None, progress: Progress
    ) -> SoftTreeRecord:
        record = self.record
        return self.model.grow(kept, record.limit, record.n_trees, record.seed, threads, progress)
