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
            A column within whose groups the level is to hold. A number is cut at its quartiles.
        seed : int
            Where the response has a point mass, a row's rank is drawn at random within it.
        """
        if rows is None:
            raise ValueError("calibrate needs rows that took no part in the fit.")
        record = replace(self._record, calibration=None)
        frame = self._frame(rows, [by] if isinstance(by, str) else [])
        calibration = calibration_of(record, frame, by, checked_seed(seed))
        if self._data.held is not None:
            check_held_out(record, frame, self._data.held.frame)
        return replace(self, _record=replace(record, calibration=calibration))
