"""The method of a result that makes its intervals and quantiles conformal."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from distboost._util.arguments import checked_seed
from distboost.inference.conformal import calibration_of, check_held_out
from distboost.results.view import View

Self = TypeVar("Self", bound="CalibrationMethods")


class CalibrationMethods(View):
    def calibrate(self: Self, rows: Any, *, by: str | None = None, seed: int = 0) -> Self:
        """A result whose intervals and quantiles hold their level even if the model is wrong.

        Its probabilities, z-scores, draws and scores follow them. Coefficients, parameters, means
        and variances stay those of the fit. `deselect` and `at` give uncalibrated results again.

        Parameters
        ----------
        rows : frame
            Rows with responses that took no part in fitting, stopping or choosing the model, and
            are drawn as the future ones will be. A 95% interval needs 79. They may be censored,
            but not truncated.
        by : str, optional
            A column within whose groups the level is to hold. A number with more than 12 values
            is cut at its quartiles.
        seed : int
            Where the response has a point mass, a row's rank is drawn at random within it.

        Returns
        -------
        result
            Of the same class. Its predictions and contrasts have no confidence intervals, so take
            those from the fit itself.

        Notes
        -----
        - Each tail holds at most its share, on average over people and calibration samples. That is
          exact at tails of 10%, 5%, 2.5%, 1%, 0.5%, 0.25%, 0.1% and 0.05%, and at most multiples of
          5%. Between them it is interpolated.
        - An 80% interval needs 19 rows, 90% needs 39, 95% needs 79 and 99% needs 399, in each
          group. Fewer than 19 are refused, and so are training rows. A quantile beyond the rows'
          reach is the end of the support, with a warning.
        - The model need not read the column ``by``, but new rows must have it. A plot's grid that
          lacks it takes the calibration of all rows.
        - An interval of counts includes its ends, so it covers at least its level.
        - Of several responses, each margin is calibrated and the copula stays. Joint probabilities
          have no guarantee.
        - Rows count by the model's weights column, if they have it. The guarantee is then
          approximate.
        - Repeated measures and time series have no guarantee. For new people, calibrate on one row
          of each of other people.
        - A saved file holds a few quantiles of the residuals, each midway between two rows, and
          digests of the groups' names.

        Censored rows calibrate without taking the fit for right. They are cut into strata of like
        predictions, and each gets Turnbull's estimate of its residuals' distribution. The level
        then holds as the rows grow many, if the censoring is independent of the response given the
        prediction. It holds for limits cut to the range that the study can see: above a limit of
        detection, and before the end of follow-up. Beyond that, the fit's shape stands. Intervals
        say less than exact values, so they count as fewer rows. Truncation, delayed entry and
        dependent censoring are refused.
        """
        if rows is None:
            raise ValueError("calibrate needs rows that took no part in the fit.")
        record = replace(self._record, calibration=None)
        frame = self._frame(rows, [by] if isinstance(by, str) else [])
        calibration = calibration_of(record, frame, by, checked_seed(seed))
        if self._data.held is not None:
            check_held_out(record, frame, self._data.held.frame)
        return replace(self, _record=replace(record, calibration=calibration))
