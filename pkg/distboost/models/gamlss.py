"""Component-wise boosting of additive predictors, for one response or two."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from distboost._runtime import Progress, progress_bar, thread_count, whole_number
from distboost.boosting.problem import Candidates, Problem
from distboost.boosting.run import advance, begin, check_progress
from distboost.boosting.settings import Mstop, Settings
from distboost.boosting.start import bound_notes
from distboost.data import Frame
from distboost.models.base import BoostingModel
from distboost.results.additive import AdditiveRecord
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.results.record import Reduction, Stop, Training
from distboost.selection.cross_validation import trace, tune
from distboost.selection.folds import DEFAULT_FOLDS, Fold, describe_folds, is_own_cv
from distboost.selection.probing import probed_stop
from distboost.selection.resampling import ResampleError, Resampler
from distboost.selection.screening import allowed_terms, model_folds, refuse_screened, screen_rows
from distboost.selection.stability import Plan, StabilitySelection, count_choices
from distboost.selection.units import Units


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
    family, weights, missing, bd, groups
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
        cv: Any = DEFAULT_FOLDS,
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
        cv : int, str, Folds, splitter or list
            A number of folds; ``"bootstrap"``, ``"subsampling"`` or ``"time"`` (see `Folds`); a
            scikit-learn style splitter; or (train, test) row numbers.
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
        settings = Settings.checked(
            self.family.parameters,
            nu=nu, method=method, step=step, start=start, stabilization=stabilization,
        )  # fmt: skip
        model, own_cv = self, is_own_cv(cv, validation)
        if screening is not None:
            in_folds = validation is None and (mstop is None or own_cv)
            model = self.on_rows(screen_rows(self.rows, screening, cv if in_folds else None, seed))
            cv = DEFAULT_FOLDS
        return model.tune_and_boost(
            settings, mstop, cv, validation, seed, threads, progress, traced=own_cv
        )

    def probe(
        self,
        seed: int = 0,
        *,
        nu: float | None = None,
        method: str = "noncyclic",
        step: str = "optimal",
        start: Any = None,
        stabilization: str = "none",
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedGAMLSSResults:
        """Boost until a shuffled copy of a term would be chosen. No rows are held out.

        The result is sparse and strongly shrunken, and holds no shuffled term. In a cyclic fit
        each parameter stops at its own first shuffled term. ``seed`` decides the shuffles; the
        other arguments are those of `fit`.
        """
        settings = Settings.checked(
            self.family.parameters,
            nu=nu, method=method, step=step, start=start, stabilization=stabilization,
        )  # fmt: skip
        refuse_screened(self.rows, "Probing")
        problem = self.problem()
        mstop, how = probed_stop(problem, settings, seed, threads, progress)
        return self.boost(problem, settings, mstop, Stop(how), threads=threads, progress=progress)

    def stability_selection(
        self,
        q: int | None = None,
        *,
        pfer: float | None = None,
        cutoff: float | None = None,
        assumption: str | None = None,
        sampling: str = "pairs",
        n: int = 100,
        nu: float | None = None,
        method: str = "noncyclic",
        step: str = "optimal",
        start: Any = None,
        stabilization: str = "none",
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> StabilitySelection:
        """Find the terms that are among the first q in most halves of the data.

        Give two of ``q``, ``pfer`` and ``cutoff``. A term counts once for each parameter that has
        it, and intercepts do not count. The arguments from ``nu`` on are those of `fit`.

        Parameters
        ----------
        q : int, optional
            Each half is boosted until it has this many terms.
        pfer : float, optional
            The bound on the expected number of false selections.
        cutoff : float, optional
            The share of the halves that must choose a term.
        assumption : {"unimodal", "r-concave", "none"}, optional
            What the bound assumes about the frequencies of noise terms. The default is
            ``"unimodal"`` for pairs; plain halves allow only ``"none"``.
        sampling : {"pairs", "halves"}
            Halves with their complements, or independent halves.
        n : int
            The number of halves, complements included.
        """
        settings = Settings.checked(
            self.family.parameters,
            nu=nu, method=method, step=step, start=start, stabilization=stabilization,
        )  # fmt: skip
        refuse_screened(self.rows, "Stability selection")
        plan = Plan.checked(
            sum(map(len, self.spec.terms_of.values())),
            q=q, cutoff=cutoff, pfer=pfer, assumption=assumption, sampling=sampling, n=n,
        )  # fmt: skip
        counts = count_choices(
            self.problem(), self.units(), settings, plan, seed, threads, progress
        )
        return StabilitySelection(self, settings, plan, counts)

    def tune_and_boost(
        self,
        settings: Settings,
        mstop: Any,
        cv: Any,
        validation: Any,
        seed: int,
        threads: int | None,
        progress: Progress,
        *,
        traced: bool,
        candidates: Candidates | None = None,
        reduction: Reduction | None = None,
    ) -> BoostedGAMLSSResults:
        """`fit` with checked settings. If ``traced``, folds are boosted even to a given stop."""
        mstop = None if mstop is None else settings.checked_mstop(mstop, self.family.parameters)
        seed = whole_number("seed", seed, least=0)
        problem, stop = self.problem(candidates), Stop()
        if mstop is None or traced or validation is not None:
            shared, folds, source = self.held_out(problem, cv, validation, seed)
            with Resampler(shared, "Choosing the stop", "fold", threads, progress) as resampler:
                if mstop is None:
                    tuning = tune(resampler, settings, folds)
                    how = (
                        f"chosen {source}"
                        + "; the held-out risk was still falling" * tuning.at_limit
                    )
                else:
                    tuning, how = trace(resampler, settings, folds, mstop), "given"
            mstop, stop = tuning.mstop, Stop(how, tuning.curve, tuning.curves)
        return self.boost(
            problem, settings, mstop, stop, reduction, threads=threads, progress=progress
        )

    def held_out(
        self, problem: Problem, cv: Any, validation: Any, seed: int
    ) -> tuple[Problem, list[Fold], str]:
        """The design that the folds share, the folds, and a phrase that describes them."""
        rows = self.rows
        if is_own_cv(cv, validation) and rows.screen is not None:
            raise ValueError("These data bring their own folds. Pass cv to the screening instead.")
        if validation is None:
            folds = self._folds(cv, seed)
            groups = None if rows.screen else rows.groups
            return (
                problem,
                folds,
                f"by cross-validation on {describe_folds(cv, len(folds), groups)}",
            )
        # One fold: the validation rows follow the training rows, with weight zero.
        extra = self._validation_rows(validation)
        fold = Fold(
            np.concatenate([rows.weights, np.zeros_like(extra.weights)]),
            np.concatenate([np.zeros_like(rows.weights), extra.weights]),
        )
        frame = Frame.concat([rows.frame, extra.frame])
        response = np.asfortranarray(np.concatenate([rows.response, extra.response]))
        shared = Problem.build(self.family, self.spec, frame, response, fold.weights)
        source = f"on {len(extra.weights):,} validation rows"
        return shared.restrict(problem.candidates), [fold], source

    def _folds(self, cv: Any, seed: int) -> list[Fold]:
        rows = self.rows
        folds = model_folds(rows, cv, seed)
        # A fit that has not seen a stray row misses it by so much that it alone would set the stop.
        if rows.strays.rows.any():
            scored = [replace(fold, held_out=fold.held_out * ~rows.strays.rows) for fold in folds]
            folds = [fold for fold in scored if fold.held_out.any()] or folds
        for number, fold in enumerate(folds, 1):
            try:
                self.family.check_response(rows.response, fold.weights, self.spec.response_names)
            except ValueError as error:
                raise ResampleError(
                    "The response varies in too few rows for cross-validation. In the training "
                    f"rows of fold {number}, {error}. Give mstop, or try another cv or seed."
                ) from error
        return folds

    def units(self) -> Units:
        """What subsamples and bootstrap samples draw."""
        return Units.of(self.rows.weights, self.rows.groups)

    def problem(self, candidates: Candidates | None = None) -> Problem:
        """The design on the training rows, by default with every term."""
        rows = self.rows
        problem = Problem.build(self.family, self.spec, rows.frame, rows.response, rows.weights)
        return problem.restrict(candidates or allowed_terms(rows))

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
        check_progress(problem, settings, run)
        record = AdditiveRecord(
            family=self.family,
            spec=self.spec,
            training=Training.of(self.rows),
            start=run.start.constants,
            bounds=run.start.bounds,
            risk=np.append(run.start.risk, run.path.risk),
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
            self.problem(candidates or record.candidates),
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
        notes = bound_notes(self.family, record.bounds, eta, rows.weights) + rows.strays.notes
        return replace(record, notes=(*notes, *self.family.notes(rows.response, rows.weights, eta)))
