"""Batchwise boosted soft trees: the model and its result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from distboost._arrays import Floats
from distboost._runtime import Progress, progress_bar, thread_count, whole_number
from distboost.boosting.problem import Candidates
from distboost.models.base import BoostingModel
from distboost.results.base import BoostingResults
from distboost.results.record import Reduction, Stop, Training
from distboost.selection.deselection import deselection
from distboost.trees.assessment import Assessment, assess
from distboost.trees.boosted_record import BoostedTreesRecord
from distboost.trees.boosting import Outcome, Task, boost
from distboost.trees.rows import Rows, feature_ranges
from distboost.trees.scheme import MOST_ROUNDS, Scheme
from distboost.trees.start import guarded_start


class BoostedSoftTrees(BoostingModel):
    """Boosted trees of one-feature logistic splits, for every parameter of a distribution.

    Interactions, curves and jumps are found from the data. Features may be numbers or factors,
    and may be missing. Make a model with `from_formula`, or from arrays.

    Parameters
    ----------
    endog : array
        The response, or two columns for a copula model.
    exog : array or frame
        The features.
    family : str or Family
    weights : array, optional
        Only their proportions matter to the fit.
    missing : {"drop", "raise"}
        What to do with rows whose response, weight or offset is missing.
    bd : number or array, optional
        The number of trials, for BI and BB.
    groups : array, optional
        A label for each row. Whole groups are then held out.

    Examples
    --------
    >>> import distboost as db
    >>> data, _ = db.datasets.make_friedman(500)
    >>> result = db.BoostedSoftTrees.from_formula("y ~ .", data).fit()
    >>> result.importance().parameter[0]
    'mu'
    """

    _for_trees: ClassVar[bool] = True

    def fit(
        self,
        mstop: int | None = None,
        *,
        nu: float | None = None,
        splits: int | None = None,
        batch_size: int | None = None,
        validation: Any = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedSoftTreesResults:
        """Boost the trees. Whatever is left as None is chosen from the data.

        Up to 50,000 rows the fit is the mean of five that each leave out a fold; on more, it is
        one fit with some rows held out. With both ``mstop`` and ``batch_size`` nothing is held
        out, which is the scheme of Umlauf et al. (2023).

        Parameters
        ----------
        mstop : int, optional
            The number of rounds. Each adds a tree to each parameter.
        nu : float, optional
            The share of each tree that is added: 0.1, or 0.2 with held-out rows.
        splits : int, optional
            The most splits in a tree.
        batch_size : int, optional
            The rows that a tree is grown on.
        validation : frame, optional
            Rows on which to choose the stop.
        seed : int
            Decides the folds and batches.
        threads : int, optional
            The default is every core available. The result does not depend on it.
        progress : bool or "auto"
            Show a bar; ``"auto"`` does once the work has taken two seconds.
        """
        if mstop is not None:
            mstop = whole_number("mstop", mstop, least=0, most=MOST_ROUNDS)
        scheme = Scheme.choose(
            *self._count(), has_mstop=mstop is not None,
            nu=nu, splits=splits, batch_size=batch_size, seed=seed,
        )  # fmt: skip
        if validation is not None:
            extra = self._validation_rows(validation)
            validation = Rows.read(self.spec, extra.frame, extra.response, extra.weights)
        candidates = tuple(self.spec.terms_of[name] for name in self.family.parameters)
        record = self.boost(scheme, candidates, mstop, validation, threads, progress)
        return BoostedSoftTreesResults(self, record)

    def boost(
        self,
        scheme: Scheme,
        candidates: Candidates,
        mstop: int | None,
        validation: Rows | None,
        threads: int | None,
        progress: Progress,
    ) -> BoostedTreesRecord:
        """One fit with checked arguments."""
        threads = thread_count(threads)
        bar = progress_bar(progress, "Boosting", mstop, "round")
        with bar, self._parts(scheme) as (parts, training):
            ranges = feature_ranges(self.spec)
            start = guarded_start(self.family, parts[0], ranges, candidates, threads)
            task = Task(self.family, parts, ranges, candidates, start, scheme, threads)
            outcome = boost(task, mstop, validation, bar.update)
            rounds = outcome.rounds
            record = BoostedTreesRecord(
                family=self.family,
                spec=self.spec,
                training=training,
                start=start.constants,
                bounds=start.bounds,
                risk=np.zeros(1),
                stop=Stop(_how(scheme, mstop, validation, outcome), outcome.curve),
                candidates=candidates,
                scheme=scheme,
                forest=outcome.forest,
                batch_sizes=np.array([each.batch_size for each in rounds], dtype=np.int64),
                batch_loglik=-np.ravel([each.batch_risks for each in rounds]),
            )
            exact = assess(record, parts, start, threads)
        risk = _risk_path(training.total_weight * np.ravel([each.gains for each in rounds]), exact)
        return replace(record, risk=risk, excess=exact.nll - risk[-1], notes=exact.notes)

    def reassess(self, record: BoostedTreesRecord, threads: int | None) -> BoostedTreesRecord:
        """A record that was cut short, with its own log-likelihood if the rows are at hand."""
        if self._rows is None:
            return record
        threads = thread_count(threads)
        with self._parts(record.scheme) as (parts, _):
            start = guarded_start(self.family, parts[0], record.ranges, record.candidates, threads)
            exact = assess(record, parts, start, threads)
        return replace(record, excess=exact.nll - float(record.risk[-1]), notes=exact.notes)

    def _count(self) -> tuple[int, int]:
        """The rows of positive weight, and the units that they form."""
        weights, groups = self.rows.weights, self.rows.groups
        count = int(np.count_nonzero(weights))
        return count, count if groups is None else len(np.unique(groups.codes[weights > 0]))

    @contextmanager
    def _parts(self, scheme: Scheme) -> Iterator[tuple[Sequence[Rows], Training]]:
        yield [Rows.of(self.rows)], Training.of(self.rows)


class BoostedSoftTreesResults(BoostingResults[BoostedTreesRecord]):
    """Fitted soft trees. `deselect` and `at` give new results and leave this one as it is.

    ``mstop`` counts rounds. ``risk`` and ``path`` have an entry for each parameter in each round.
    """

    def deselect(
        self,
        tau: float = 0.01,
        *,
        cumulative: bool = False,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedSoftTreesResults:
        """Drop the features that did little, and boost again for as many rounds with the rest.

        Parameters
        ----------
        tau : float
            A parameter keeps a feature if it lowered the risk by at least this share of the total
            reduction, ``risk[0] - risk[-1]``.
        cumulative : bool
            Drop the least useful only for as long as their sum stays within that threshold.
        """
        kept, reduction = deselection(self.record, tau, cumulative=cumulative)
        return self._refit(kept, self.mstop, "that of the first fit", reduction, threads, progress)

    def at(
        self, mstop: int, *, threads: int | None = None, progress: Progress = "auto"
    ) -> BoostedSoftTreesResults:
        """The same fit after another number of rounds. A later stop needs the training rows."""
        record, mstop = self.record, whole_number("mstop", mstop, least=0, most=MOST_ROUNDS)
        if mstop > record.mstop:
            return self._refit(
                record.candidates, mstop, "given", record.reduction, threads, progress
            )
        return type(self)(self.model, self.model.reassess(record.until(mstop), threads))

    def _refit(
        self,
        candidates: Candidates,
        mstop: int,
        how: str,
        reduction: Reduction | None,
        threads: int | None,
        progress: Progress,
    ) -> BoostedSoftTreesResults:
        record = self.model.boost(self.record.scheme, candidates, mstop, None, threads, progress)
        stop = replace(record.stop, how=how)
        return type(self)(self.model, replace(record, stop=stop, reduction=reduction))


def _how(scheme: Scheme, mstop: int | None, validation: Rows | None, outcome: Outcome) -> str:
    if mstop is not None:
        return "given"
    how = "chosen on held-out rows"
    if validation is not None:
        how = f"chosen on {len(validation):,} validation rows"
    elif scheme.kind == "folds":
        how = f"chosen by cross-validation on {scheme.members} folds"
    return how + "; the held-out risk was still falling" * outcome.still_falling


def _risk_path(gains: Floats, exact: Assessment) -> Floats:
    """On many rows gains are estimates; their error is shared out, so both ends are exact."""
    error = exact.first_risk - exact.last_risk - gains.sum()
    gains = gains + error * np.abs(gains) / (np.abs(gains).sum() or 1)
    return exact.first_risk - np.append(0.0, gains.cumsum())
