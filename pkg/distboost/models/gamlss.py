"""Component-wise boosting of additive predictors, for one response or two."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from distboost._util.runtime import Job, Progress
from distboost.data.folds import DEFAULT_FOLDS
from distboost.fit.choice import choose_engine, small_steps
from distboost.fit.holdout import Holdout
from distboost.fit.steps.engine import SmallSteps
from distboost.models.base import BoostingModel
from distboost.records import AdditiveRecord, Stop
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.results.saving import opens_as
from distboost.results.stability import StabilitySelection
from distboost.selection.probing import probed_stop
from distboost.selection.screening import refuse_screened, screen_rows
from distboost.selection.stability import Plan, count_choices


@opens_as(AdditiveRecord, BoostedGAMLSSResults)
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
        method: str | None = None,
        step: str = "auto",
        select: bool = True,
        start: Any = None,
        stabilization: str | None = None,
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
        engine = choose_engine(self.spec, step, mstop, nu, method, stabilization, start, select)
        model, holdout = self, Holdout.checked(cv, validation, seed)
        if screening is not None:
            in_folds = validation is None and (mstop is None or holdout.is_asked_for)
            model = self._on(
                screen_rows(self._data.rows, screening, cv if in_folds else None, seed)
            )
            holdout = replace(holdout, cv=DEFAULT_FOLDS)
        data, job = model._data, Job(threads, progress)
        record = engine.fit(data, data.rows.candidates(), mstop, holdout, job)
        return BoostedGAMLSSResults(model, record, data)

    def probe(
        self,
        seed: int = 0,
        *,
        nu: float | None = None,
        method: str | None = None,
        step: str = "auto",
        start: Any = None,
        stabilization: str | None = None,
        threads: int | None = None,
        progress: Progress = "auto",
    ) -> BoostedGAMLSSResults:
        """Boost until a shuffled copy of a term would be chosen. No rows are held out.

        The result is sparse and strongly shrunken, and holds no shuffled term. In a cyclic fit
        each parameter stops at its own first shuffled term. ``seed`` decides the shuffles; the
        other arguments are those of `fit`.
        """
        if step == "joint":
            raise ValueError('Probing runs on small steps: give step="optimal" or "fixed".')
        settings = small_steps(self.spec, step, nu, method, stabilization, start)
        data, job = self._data, Job(threads, progress)
        refuse_screened(data.rows, "Probing")
        problem = SmallSteps(settings).problem(data, self.spec.candidates)
        mstop, how = probed_stop(problem, settings, seed, job)
        record = SmallSteps(settings, mstop).boost(data, problem, Stop(how), job)
        return BoostedGAMLSSResults(self, record, data)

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
        method: str | None = None,
        step: str = "auto",
        start: Any = None,
        stabilization: str | None = None,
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
        engine = choose_engine(self.spec, step, None, nu, method, stabilization, start)
        refuse_screened(self._data.rows, "Stability selection")
        p = sum(map(len, self.spec.candidates))
        plan = Plan.checked(
            p, q=q, cutoff=cutoff, pfer=pfer, assumption=assumption, sampling=sampling, n=n
        )
        counts = count_choices(self._data, engine, plan, seed, Job(threads, progress))
        return StabilitySelection(self, engine, plan, counts)
