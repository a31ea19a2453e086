"""The methods of a result that predict and score rows, also in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from distboost.data import Frame
from distboost.data.batches import Outcome
from distboost.data.dask_frames import DaskData, is_dask_frame
from distboost.data.streams import is_streamed, open_batches
from distboost.families.classes import Multinomial
from distboost.formula import ModelSpec
from distboost.formula.proportions import response_as_given
from distboost.records import FitRecord
from distboost.records.random_effects import with_random_effects
from distboost.results import prediction, scores
from distboost.results.class_prediction import class_residuals
from distboost.results.view import View


class PredictionMethods(View):
    def predict(
        self,
        data: Any = None,
        which: Any = None,
        *,
        random_effects: bool | str = True,
        exog: Any = None,
    ) -> pd.Series | pd.DataFrame:
        """Predict for each row, keeping its index. A row that lacks a needed value gets NaN.

        Parameters
        ----------
        data : frame, optional
            The covariates; the response is not needed. A Dask frame gives a lazy result.
        which : str or tuple
            ``"mean"``, ``"median"``, ``"var"`` or ``"std"`` of the response; ``"params"`` or
            ``"linear"`` for a frame of the parameters or their predictors; one parameter's name;
            ``"zscore"`` of the row's own response; or any quantity of `marginal_effect`. For
            classes: ``"prob"``, the likeliest ``"class"``, or ``("set", level)`` for those that
            hold the response with that probability. The default is the mean, or for OL and MN
            ``"prob"``.
        random_effects : bool or "marginal"
            True gives each row its group's effect, and averages over that of a new group. False
            sets them to zero, for a typical group. "marginal" averages over all groups' effects.
            With the last two, the rows need no group.
        exog : frame, optional
            statsmodels' name for ``data``.

        Returns
        -------
        Series or DataFrame
            A frame if there are several responses, parameters, classes or times. Half of a point
            mass, or of a censored row's interval, counts as below a z-score's value.
        """
        record = with_random_effects(self._record, random_effects)
        work = partial(prediction.predict, record, which=which)
        if is_dask_frame(data := _either(data, exog)):
            return DaskData(data).lazily(self._on_batch(work), self._columns_read())
        return pd.concat(self._each(work, data))

    def predict_batches(
        self, data: Any = None, which: Any = None
    ) -> Iterator[pd.Series | pd.DataFrame]:
        """`predict` for one batch of a file after another, for predictions too many to hold.

        ``data`` and ``which`` are as in ``predict``.
        """
        return self._each(partial(prediction.predict, self._record, which=which), data)

    def get_distribution(
        self, data: Any = None, *, random_effects: bool | str = True, exog: Any = None
    ) -> Any:
        """The frozen distribution of the response, with one set of parameters per row.

        Parameters
        ----------
        data, random_effects, exog
            As in ``predict``.

        Returns
        -------
        FrozenDistribution or JointDistribution
            The second is for several responses.
        """
        record = with_random_effects(self._record, random_effects)
        return record.distribution(self._frame(_either(data, exog)))

    def get_prediction(
        self,
        data: Any = None,
        which: Any = None,
        *,
        average: bool = False,
        random_effects: bool | str = True,
        exog: Any = None,
    ) -> prediction.Prediction:
        """Predictions with their intervals.

        Parameters
        ----------
        data, random_effects, exog
            As in ``predict``.
        which : str, tuple, callable or a list of these
            Any quantity of ``marginal_effect``, or ``"zscore"`` for each row's own response.
        average : bool
            Give one weighted mean over all the rows, or over the people of a split follow-up.

        Returns
        -------
        Prediction
            It has ``conf_int()`` and ``summary_frame()``.
        """
        record = with_random_effects(self._record, random_effects)
        frame = self._frame(_either(data, exog))
        return prediction.Prediction(
            record, self._people(frame) if average else frame, which, average
        )

    def evaluate(self, data: Any = None, *, baseline: str = "family") -> pd.Series:
        """Mean scores on rows with a known response, weighted by the model's weights column.

        Parameters
        ----------
        data : frame, optional
            Rows with responses, best ones that the fit has not seen.
        baseline : {"family", "NO"}
            The family's own fit with no terms, or a Normal with the training mean and deviation.

        Returns
        -------
        Series
            ``nll`` is the negative log-likelihood. One response also gets ``crps``, and ``skill``,
            the share of the baseline's CRPS that the model saves. Several get the ``energy`` score.
            In place of ``crps``, OL gets ``rps`` and ``brier``, and MN ``brier``, each summed over
            the classes; ``skill`` is in the first. Its ``attrs`` count the rows scored, ``nobs``,
            and those left out for a level that training lacked, ``n_unseen``.

        Notes
        -----
        A censored row's ``nll`` is that of its interval, and a truncated row's is given that it
        could be seen. Under ``censored()`` with stated limits, the CRPS is that of the response as
        it is recorded. Other censored or truncated responses have only ``nll``; see
        ``concordance()`` and ``brier_score()``.
        """
        totals = self._each(partial(scores.total_scores, self._record, baseline=baseline), data)
        return scores.mean_scores(totals)

    @property
    def fittedvalues(self) -> pd.Series | pd.DataFrame:
        """The mean of each training row; for OL and MN, the probability of each class."""
        return self.predict()

    @property
    def resid(self) -> pd.Series | pd.DataFrame:
        """Each training response less its mean. See also `quantile_residuals`."""
        return pd.concat(self._each(partial(_residuals, self._record), None))

    resid_response = resid

    @property
    def resid_pearson(self) -> pd.Series | pd.DataFrame:
        """`resid` divided by each row's standard deviation."""
        if isinstance(self._record.family, Multinomial):
            return self.resid / (self.fittedvalues * (1 - self.fittedvalues)) ** 0.5
        return self.resid / self.predict(which="std").to_numpy()

    def _each(self, work: Callable[[Frame], Outcome], data: Any) -> Iterator[Outcome]:
        """What ``work`` makes of each batch of the rows."""
        if is_streamed(data):
            return open_batches(data).each(self._on_batch(work), self._columns_read())
        return self._data.each(work) if data is None else iter([work(self._frame(data))])

    def _on_batch(self, work: Callable[[Frame], Outcome]) -> Callable[[Frame], Outcome]:
        """It may go to workers, so it holds no training rows."""
        return partial(_on_new_rows, self._record.spec, work)


def _on_new_rows(spec: ModelSpec, work: Callable[[Frame], Outcome], batch: Frame) -> Outcome:
    return work(spec.new_rows(batch))


def _residuals(record: FitRecord, frame: Frame) -> pd.Series | pd.DataFrame:
    if not record.family.is_exact:
        raise ValueError(
            "A censored or truncated response less its mean is no residual. Use "
            "quantile_residuals()."
        )
    if (of_classes := class_residuals(record, frame)) is not None:
        return of_classes
    means = prediction.predict(record, frame, "mean")
    residuals = response_as_given(record.spec, frame).reshape(means.shape) - means
    return residuals.rename(None) if residuals.ndim == 1 else residuals


def _either(data: Any, exog: Any) -> Any:
    if data is not None and exog is not None:
        raise TypeError("exog is another name for data; give only one of them.")
    return data if exog is None else exog
