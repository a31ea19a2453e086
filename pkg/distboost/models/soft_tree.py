"""Adaptive soft trees."""

from __future__ import annotations

from distboost._util.arguments import checked_seed, whole_number
from distboost._util.runtime import Job, Progress
from distboost.fit.adaptive.engine import AdaptiveTrees
from distboost.models.base import TreeModel
from distboost.records.soft_tree import SoftTreeRecord
from distboost.results.saving import opens_as
from distboost.results.trees import SoftTreeResults

MOST_TREES = 1000


@opens_as(SoftTreeRecord, SoftTreeResults)
class SoftTree(TreeModel):
    """One soft tree per parameter, whose splits are logistic in a weighted sum of the features.

    This is the distributional adaptive soft regression tree of Umlauf and Klein (2022). The
    arguments are those of `BoostedSoftTrees`, which is usually more accurate. This
    model is far smaller, and follows a diagonal boundary with one split.

    Examples
    --------
    >>> import distboost as db
    >>> data, _ = db.datasets.make_friedman(300)
    >>> result = db.SoftTree.from_formula("y ~ .", data).fit()
    >>> "x4" in result.selected["mu"]
    True
    """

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
            Decides the subsamples, and on large data the rows on which splits are sought.
        threads : int, optional
            The result does not depend on it.
        progress : bool or "auto"
            Show a bar; ``"auto"`` does once the work has taken two seconds.

        Returns
        -------
        SoftTreeResults

        Notes
        -----
        ``help("distboost.fit.adaptive")`` describes how the trees grow.
        """
        limit = None if mstop is None else whole_number("mstop", mstop, least=0)
        n_trees = whole_number("n_trees", n_trees, least=1, most=MOST_TREES)
        engine = AdaptiveTrees(limit, n_trees, checked_seed(seed))
        record = engine.refit(self._data, self.spec.candidates, Job(threads, progress))
        return SoftTreeResults(self, record, self._data)
