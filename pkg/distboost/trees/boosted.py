"""Batchwise boosted soft trees: the model and its result."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from distboost._runtime import Progress, progress_bar, thread_count, whole_number
from distboost.boosting.problem import Candidates
from distboost.data.parquet import ParquetData, blaming, is_path
from distboost.families import Family, as_family
from distboost.formula import ModelFrame
from distboost.models.base import BoostingModel
from distboost.results.record import Stop, Training
from distboost.trees.assessment import assess, assessed
from distboost.trees.boosted_record import BoostedTreesRecord
from distboost.trees.boosting import Outcome, Task, boost
from distboost.trees.outline import Needs
from distboost.trees.results import TreeResults
from distboost.trees.rows import Rows, columns_read, feature_ranges, group_numbers
from distboost.trees.scheme import MOST_ROUNDS, Scheme
from distboost.trees.start import guarded_start
from distboost.trees.stream import Stream, part_rows


class BoostedSoftTrees(BoostingModel):
    """Boosted trees of one-feature logistic splits, for every parameter of a distribution.

    Interactions, curves and jumps are found from the data. Features may be numbers or factors,
    and may be missing. Make a model with `from_formula`, or from arrays. The ``data`` of
    `from_formula` may be the path of a Parquet file or folder, which need not fit in memory.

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
    #: The training rows, if they stay in their files.
    stream: Stream | None = None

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
        validation : frame or path, optional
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
            if is_path(validation):
                validation = ParquetData(validation).read(columns_read(self.spec))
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
            gains = np.ravel([each.gains for each in rounds])
            return assessed(record, parts, start, gains, threads)

    def reassess(self, record: BoostedTreesRecord, threads: int | None) -> BoostedTreesRecord:
        """A record that was cut short, with its own log-likelihood if the rows are at hand."""
        if not self.has_rows and not self.stream:
            return record
        threads = thread_count(threads)
        with self._parts(record.scheme) as (parts, _):
            start = guarded_start(self.family, parts[0], record.ranges, record.candidates, threads)
            exact = assess(record, parts, start, threads)
        return replace(record, excess=exact.nll - float(record.risk[-1]), notes=exact.notes)

    @property
    def rows(self) -> ModelFrame:
        """The training rows, without those dropped for missing values."""
        if self.stream:
            raise ValueError(
                f"This needs all the training rows at once, and {self.stream.data.path} is too "
                "large for that. Pass some rows as data."
            )
        return super().rows

    def _read(self, formula: Any, data: Any, family: str | Family, **options: Any) -> None:
        if not is_path(data):
            return super()._read(formula, data, family, **options)
        files, self.family = ParquetData(data), as_family(family)
        needs = Needs.of(formula, files, self.family, options)
        if files.n_rows > part_rows(needs):
            self.stream, sample = Stream.open(formula, files, needs, self.family, options)
            with blaming(files.path):
                self._check_rows(sample)
            return self._hold(sample.spec, None)
        frame = files.read(needs.columns)
        with blaming(files.path):
            return super()._read(formula, frame, family, **options)

    def _count(self) -> tuple[int | None, int]:
        """The rows of positive weight, unless they are streamed, and the units that they form."""
        if self.stream:
            return None, self.stream.n_rows
        count, groups = int(np.count_nonzero(self.rows.weights)), group_numbers(self.rows)
        return count, count if groups is None else int(groups.max()) + 1

    def _parts(self, scheme: Scheme) -> AbstractContextManager[tuple[Sequence[Rows], Training]]:
        if self.stream:
            return self.stream.parts(scheme)
        return nullcontext(([Rows.of(self.rows)], Training.of(self.rows)))


class BoostedSoftTreesResults(TreeResults[BoostedTreesRecord]):
    """Fitted soft trees. `deselect` and `at` give new results and leave this one as it is.

    ``mstop`` counts rounds. ``risk`` and ``path`` have an entry for each parameter in each round.
    """

    def at(
        self, mstop: int, *, threads: int | None = None, progress: Progress = "auto"
    ) -> BoostedSoftTreesResults:
        """The same fit after another number of rounds. A later stop needs the training rows."""
        record, mstop = self.record, whole_number("mstop", mstop, least=0, most=MOST_ROUNDS)
        if mstop > record.mstop:
            longer = self._refit(record.candidates, mstop, "given", threads, progress)
            return type(self)(self.model, replace(longer, reduction=record.reduction))
        return type(self)(self.model, self.model.reassess(record.until(mstop), threads))

    def _with_features(
        self, kept: Candidates, threads: int | None, progress: Progress
    ) -> BoostedTreesRecord:
        return self._refit(kept, self.mstop, "that of the first fit", threads, progress)

    def _refit(
        self, candidates: Candidates, mstop: int, how: str, threads: int | None, progress: Progress
    ) -> BoostedTreesRecord:
        record = self.model.boost(self.record.scheme, candidates, mstop, None, threads, progress)
        return replace(record, stop=replace(record.stop, how=how))


def _how(scheme: Scheme, mstop: int | None, validation: Rows | None, outcome: Outcome) -> str:
    if mstop is not None:
        return "given"
    how = "chosen on held-out rows"
    if validation is not None:
        how = f"chosen on {len(validation):,} validation rows"
    elif scheme.kind == "folds":
        how = f"chosen by cross-validation on {scheme.members} folds"
    return how + "; the held-out risk was still falling" * outcome.still_falling
