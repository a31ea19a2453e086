"""Batchwise boosted soft trees."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from distboost._util.arguments import whole_number
from distboost._util.runtime import Job, Progress
from distboost.data.parquet import is_path
from distboost.families import Family
from distboost.fit.stream.data import Stream
from distboost.fit.stream.reading import read_stream
from distboost.fit.training import TrainingData
from distboost.fit.trees.codes import codes_left_out
from distboost.fit.trees.engine import BoostedTrees
from distboost.fit.trees.monotone import read_monotone
from distboost.fit.trees.scheme import choose_scheme
from distboost.fit.trees.start import feature_rows
from distboost.models.base import TreeModel
from distboost.records.boosted_trees import MOST_ROUNDS, BoostedTreesRecord
from distboost.results.saving import opens_as
from distboost.results.trees import BoostedSoftTreesResults


@opens_as(BoostedTreesRecord, BoostedSoftTreesResults)
class BoostedSoftTrees(TreeModel):
    """Boosted trees of logistic splits, for every parameter of a distribution.

    Interactions, curves and jumps are found from the data. Features may be numbers or factors,
    and may be missing. Make a model with `from_formula`, or from arrays. The ``data`` of
    `from_formula` may be the path of a Parquet file or folder, which need not fit in memory.

    Parameters
    ----------
    endog, exog, family, bd, groups
        As in `BoostedGAMLSS`.
    weights : array, optional
        Only their proportions matter to the fit.
    missing : {"drop", "raise"}
        What to do with rows whose response, weight or offset is missing.

    Examples
    --------
    >>> import distboost as db
    >>> data, _ = db.datasets.make_friedman(500)
    >>> result = db.BoostedSoftTrees.from_formula("y ~ .", data).fit()
    >>> result.importance().parameter[0]
    'mu'
    """

    def fit(
        self,
        mstop: int | None = None,
        *,
        nu: float | None = None,
        splits: int | None = None,
        batch_size: int | None = None,
        scheme: str | None = None,
        oblique: bool | None = None,
        monotone: Any = None,
        cv: Any = None,
        validation: Any = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedSoftTreesResults:
        """Boost the trees. Whatever is left as None is chosen from the data.

        The fit is the mean of several that each leave out a fold: five on few rows, down to two on
        many.

        Parameters
        ----------
        mstop : int, optional
            The number of rounds. Each adds a tree to each parameter.
        nu : float, optional
            The share of each tree that is added: from 0.1 on few rows to 0.25 on many, where the
            first rounds add more.
        splits : int, optional
            The most splits in a tree.
        batch_size : int, optional
            The rows that a tree is grown on.
        scheme : {"folds", "batchwise"}, optional
            ``"batchwise"`` is the algorithm of Umlauf et al. (2023), which holds nothing out and
            needs ``mstop``, ``cv`` or ``validation``. It is the default if both ``mstop`` and
            ``batch_size`` are given.
        oblique : bool, optional
            Whether a split may weigh several numbers, as it does by default with ``"folds"``.
        monotone : dict, optional
            ``{"age": 1, "dose": -1}`` makes the location rise with age and fall with dose,
            whatever the other features are. ``{"sigma": {"age": 1}}`` names the parameter.
        cv : int, str, Folds, splitter or list, optional
            As in `BoostedGAMLSS.fit`. The whole fit is made on each fold, and the held-out rows
            choose the stop and a constant for each scale. Use ``"time"`` for forecasts.
        validation : frame or path, optional
            Rows on which to choose the stop, in place of ``cv``.
        seed : int
            Decides the folds and batches.
        threads : int, optional
            The default is every core available. The result does not depend on it.
        progress : bool or "auto"
            Show a bar; ``"auto"`` does once the work has taken two seconds.

        Returns
        -------
        BoostedSoftTreesResults

        Notes
        -----
        ``help("distboost.fit.trees")`` gives each default, and the limits.
        """
        if mstop is not None:
            mstop = whole_number("mstop", mstop, least=0, most=MOST_ROUNDS)
        chosen = choose_scheme(
            self._data, scheme, mstop is not None,
            nu=nu, splits=splits, batch_size=batch_size, seed=seed, oblique=oblique,
        )  # fmt: skip
        chosen = replace(chosen, monotone=read_monotone(monotone, self._data.family, self.spec))
        if cv is not None and validation is not None:
            raise ValueError("Give cv or validation, not both.")
        if chosen.kind == "plain" and mstop is None and cv is None and validation is None:
            raise ValueError('scheme="batchwise" holds nothing out: give mstop, cv or validation.')
        if validation is not None:
            rows = self._data.validation_rows(validation)
            validation = feature_rows(self.spec, rows, codes_left_out(self._data))
        engine, job = BoostedTrees(chosen, mstop, cv), Job(threads, progress)
        record = engine.fit(self._data, self.spec.candidates, job, validation)
        return BoostedSoftTreesResults(self, record, self._data)

    @classmethod
    def _read(cls, formula: Any, data: Any, family: Family, **options: Any) -> TrainingData:
        if not is_path(data):
            return super()._read(formula, data, family, **options)
        read = read_stream(formula, data, family, cls._vocabulary, options)
        if isinstance(read, Stream) and options["groups"] is not None:
            raise ValueError(
                f"{read.source.name} is too large to hold, so groups cannot be kept whole. Leave "
                "out groups, and pass whole groups as validation."
            )
        return read
