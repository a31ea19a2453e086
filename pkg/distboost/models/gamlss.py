"""Component-wise boosting of additive predictors, for one response or two."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from distboost._runtime import Progress, progress_bar, thread_count, whole_number
from distboost.boosting.problem import Candidates, Problem
from distboost.boosting.run import advance, begin, divergence
from distboost.boosting.settings import Mstop, Settings
from distboost.boosting.start import bound_notes
from distboost.data import Frame
from distboost.models.base import BoostingModel
from distboost.results.additive import AdditiveRecord
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.results.record import Reduction, Stop, Training
from distboost.selection.cross_validation import trace, tune
from distboost.selection.folds import Fold
from distboost.selection.resampling import Resampler
from distboost.selection.screening import allowed_terms, model_folds, screen_rows

_DEFAULT_FOLDS = 10


class BoostedGAMLSS(BoostingModel):
    """Boosted GAMLSS and copula regression: an additive predictor for each parameter.

    Most models are made by `from_formula`. From arrays, each column of ``exog`` is a term of
    every parameter.

    Parameters
    ----------
    endog : array
        The response; two columns for a `Copula`.
    exog : array or frame, optional
        The covariates, without a constant.
    family, weights, missing, bd
        As in `from_formula`.
    """

    def fit(
        self,
        mstop: Any = None,
        *,
        nu: float | None = None,
        method: str = "noncyclic",
        step: str = "optimal",
        start: Any = None,
        stabilization: str = "none",
        cv: Any = _DEFAULT_FOLDS,
        validation: Any = None,
        screening: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedGAMLSSResults:
        """Boost the model. With no arguments, the stop is chosen by cross-validation.

        Parameters
        ----------
        mstop : int or dict, optional
            The number of updates; for a cyclic fit, of rounds, or a dict of them by parameter.
            If it is given beside ``validation`` or a ``cv`` of your own, the result has their
            ``held_out_risk`` up to that stop.
        nu : float, optional
            The share of each step that is taken: 0.3, or 0.1 for fixed steps.
        method : {"noncyclic", "cyclic"}
            Update the parameter that gains most, or each in turn.
        step : {"optimal", "fixed"}
            Newton steps, which do not depend on units, or the published gradient steps.
        start : dict, optional
            Constants on the link scale. The default is their maximum likelihood.
        stabilization : {"none", "MAD", "L2"}
            For fixed steps, divide each parameter's scores by this measure of their spread.
        cv : int, splitter or list
            A number of folds, a scikit-learn style splitter, or (train, test) row numbers.
        validation : frame, optional
            Rows on which to choose the stop, instead of cross-validation.
        screening : int, optional
            Use only this many variants per response, those most associated with it. Each fold
            is screened on its own training rows.
        seed : int
            Decides the folds.
        threads : int, optional
            The default is every core available. The result does not depend on it.
        progress : bool or "auto"
            Show a bar; ``"auto"`` does once the work has taken two seconds.
        """
        parameters = self.family.parameters
        settings = Settings.checked(
            parameters, nu=nu, method=method, step=step, start=start, stabilization=stabilization
        )
        mstop = None if mstop is None else settings.checked_mstop(mstop, parameters)
        seed = whole_number("seed", seed, least=0)
        threads = thread_count(threads)
        own_cv = cv is not None and not (isinstance(cv, int) and cv == _DEFAULT_FOLDS)
        if own_cv and validation is not None:
            raise ValueError("Give cv or validation, not both.")
        model = self
        if screening is not None:
            in_folds = validation is None and (mstop is None or own_cv)
            model = copy(self)
            model._rows = screen_rows(self.rows, screening, cv if in_folds else None, seed)
        elif own_cv and self.rows.screen is not None:
            raise ValueError("These data bring their own folds. Pass cv to the screening instead.")
        problem = model.problem()
        stop = Stop()
        if mstop is None or own_cv or validation is not None:
            if validation is None:
                shared, folds = problem, model_folds(model.rows, cv, seed)
                how = f"chosen by cross-validation on {len(folds)} folds"
            else:
                shared, folds = model._with_validation(validation)
                how = f"chosen on {shared.n_rows - problem.n_rows:,} validation rows"
            with progress_bar(progress, "Choosing the stop", None, "update") as bar:
                resampler = Resampler(shared, threads, bar)
                if mstop is None:
                    tuning = tune(resampler, settings, folds)
                    how += "; the held-out risk was still falling" * tuning.at_limit
                else:
                    tuning, how = trace(resampler, settings, folds, mstop), "given"
            mstop, stop = tuning.mstop, Stop(how, tuning.curve, tuning.curves)
        return model.boost(problem, settings, mstop, stop, threads=threads, progress=progress)

    def problem(self) -> Problem:
        """The design on the training rows."""
        rows = self.rows
        problem = Problem.build(self.family, self.spec, rows.frame, rows.response, rows.weights)
        return problem.restrict(allowed_terms(rows))

    def boost(
        self,
        problem: Problem,
        settings: Settings,
        mstop: Mstop,
        stop: Stop,
        reduction: Reduction | None = None,
        *,
        threads: int | None,
        progress: Progress,
    ) -> BoostedGAMLSSResults:
        """One fit on all training rows, with everything already chosen."""
        threads = thread_count(threads)
        turns = settings.turns(mstop, self.family.parameters)
        with progress_bar(progress, "Boosting", len(turns), "update") as bar:
            run = begin(problem, settings, threads)
            run = advance(problem, settings, run, turns, threads, bar.update)
        risk = np.concatenate([[run.start.risk], run.path.risk])
        # A fit that ends worse than it began has overshot, if not so far that the core gave up.
        if risk[-1] > risk[0] + 1e-3 * problem.weights.sum():
            raise divergence(problem, settings, run.path, int(np.argmax(run.path.risk > risk[0])))
        record = AdditiveRecord(
            family=self.family,
            spec=self.spec,
            training=Training.of(self.rows),
            start=run.start.constants,
            bounds=run.start.bounds,
            risk=risk,
            stop=stop,
            reduction=reduction,
            settings=settings,
            candidates=problem.candidates,
            planned=mstop,
            path=run.path,
        )
        return BoostedGAMLSSResults(self, self._with_notes(record, run.eta))

    def refit(
        self,
        record: AdditiveRecord,
        *,
        candidates: Candidates | None = None,
        mstop: Mstop | None = None,
        reduction: Reduction | None = None,
        threads: int | None,
        progress: Progress,
    ) -> BoostedGAMLSSResults:
        """Repeat a fit with other terms or another stop."""
        return self.boost(
            self.problem().restrict(candidates or record.candidates),
            record.settings,
            record.planned if mstop is None else mstop,
            Stop("that of the first fit" if mstop is None else "given"),
            reduction or record.reduction,
            threads=threads,
            progress=progress,
        )

    def result_of(self, record: AdditiveRecord) -> BoostedGAMLSSResults:
        """The result for a record that was cut short."""
        if self._rows is not None:
            record = self._with_notes(record, record.linear_predictors(self._rows.frame))
        return BoostedGAMLSSResults(self, record)

    def _with_notes(self, record: AdditiveRecord, eta: np.ndarray) -> AdditiveRecord:
        rows = self.rows
        notes = bound_notes(self.family, record.bounds, eta, rows.weights)
        return replace(record, notes=(*notes, *self.family.notes(rows.response, rows.weights, eta)))

    def _with_validation(self, validation: Any) -> tuple[Problem, list[Fold]]:
        """One fold: the validation rows follow the training rows, with weight zero."""
        rows, extra = self.rows, self._validation_rows(validation)
        fold = Fold(
            np.concatenate([rows.weights, np.zeros_like(extra.weights)]),
            np.concatenate([np.zeros_like(rows.weights), extra.weights]),
            allowed_terms(rows),
        )
        frame = Frame.concat([rows.frame, extra.frame])
        response = np.asfortranarray(np.concatenate([rows.response, extra.response]))
        return Problem.build(self.family, self.spec, frame, response, fold.weights), [fold]
