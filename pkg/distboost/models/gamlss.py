"""Additive predictors for each parameter, of one response or several."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from distboost._util.messages import quoted
from distboost._util.runtime import Job, Progress
from distboost.data.folds import DEFAULT_FOLDS
from distboost.data.streams import is_streamed
from distboost.families import Family
from distboost.fit.choice import choose_engine, refuse_trees, small_steps
from distboost.fit.cov_type import with_cov_type
from distboost.fit.genome.search import fit_genome
from distboost.fit.holdout import Holdout
from distboost.fit.joint.engine import JointFit
from distboost.fit.steps.engine import SmallSteps
from distboost.fit.stream.data import Stream
from distboost.fit.stream.reading import read_stream
from distboost.fit.training import TrainingData
from distboost.formula.genome import with_all_lines
from distboost.inference.splitting import run_splits
from distboost.models.base import BoostingModel
from distboost.records import AdditiveRecord, Stop
from distboost.results.gamlss import BoostedGAMLSSResults
from distboost.results.saving import opens_as
from distboost.results.splitting import SplitInference
from distboost.results.stability import StabilitySelection
from distboost.selection.probing import probed_stop
from distboost.selection.screening import refuse_screened, screen_rows
from distboost.selection.stability import Plan, count_choices, open_pairs

_WITHOUT_TREES = "It judges single terms, so write the interactions out, or leave them out."


@opens_as(AdditiveRecord, BoostedGAMLSSResults)
class BoostedGAMLSS(BoostingModel):
    """Boosted GAMLSS and copula regression: an additive predictor for each parameter.

    Most models are made by `from_formula`. From arrays, each column of ``exog`` is a term of
    every parameter.

    Parameters
    ----------
    endog : array
        The response; for a `Copula`, a column for each margin.
    exog : array or frame, optional
        The covariates, without a constant.
    family, weights, missing, bd, groups, weight_type
        As in `from_formula`.

    Attributes
    ----------
    formula, family
        As they were read.
    endog, weights : ndarray
        The responses and weights of the training rows. A censored row has a typical value.
    exog_names : list of str
        The terms. ``exog`` is None, since no design matrix is kept.
    """

    def fit(
        self,
        mstop: Any = None,
        *,
        nu: float | None = None,
        method: str | None = None,
        step: str = "auto",
        select: bool = True,
        cov_type: str | None = None,
        cov_kwds: Any = None,
        use_t: bool | None = None,
        start: Any = None,
        stabilization: str | None = None,
        cv: Any = None,
        validation: Any = None,
        screening: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress = "auto",
        checkpoint: Any = None,
    ) -> BoostedGAMLSSResults:
        """Fit the model. With no arguments, it chooses its terms and their smoothness itself.

        The joint fit lets the terms enter by their scores, refits all of them together, and stops
        by the marginal likelihood. Small steps are the published component-wise boosting.

        Parameters
        ----------
        mstop : int or dict, optional
            For small steps, the number of updates; if cyclic, of rounds, or a dict of them by
            parameter. The default is chosen by cross-validation. If it is given beside ``cv`` or
            ``validation``, the result has their ``held_out_risk`` up to that stop.
        nu : float, optional
            For small steps, the share of each that is taken: 0.3, or 0.1 for fixed steps.
        method : {"noncyclic", "cyclic"}, optional
            For small steps: update the parameter that gains most (the default), or each in turn.
        step : {"auto", "joint", "optimal", "fixed"}
            The joint fit; small Newton steps; or the published gradient steps. ``"auto"`` is
            ``"optimal"`` if ``mstop``, ``nu``, ``method`` or ``stabilization`` is given, and
            otherwise ``"joint"``.
        select : bool
            If False, a joint fit keeps every term, and lines and factors are unpenalised.
        cov_type : {"nonrobust", "HC", "HC0", "HC1", "HC2", "HC3", "cluster"}, optional
            The covariance of a joint fit. By default it is clustered if the model has ``groups``
            that no random effect accounts for, "HC1" under sampling weights, and else "nonrobust".
        cov_kwds : dict, optional
            For "cluster": ``groups``, by default the model's, and ``use_correction``.
        use_t : bool, optional
            Whether tests and intervals take t and F, or the Normal and chi-squared. By default
            they take t beside an estimated scale, clusters or random effects.
        start : dict, optional
            Constants on the link scale to start from. By default they are estimated.
        stabilization : {"none", "MAD", "L2"}, optional
            For fixed steps, divide each parameter's scores by this measure of their spread.
        cv : int, str, Folds, splitter or list, optional
            A number of folds; ``"bootstrap"``, ``"subsampling"`` or ``"time"`` (see `Folds`); a
            scikit-learn style splitter; or (train, test) row numbers. Small steps choose their
            stop on them, by default on ten folds. A joint fit needs none; given some, it asks
            more evidence of its terms if that predicts them better.
        validation : frame or path, optional
            Held-out rows to use in place of ``cv``.
        screening : int, optional
            Use only this many variants per response, those with the largest scores for any of its
            parameters after the covariates. Each fold is screened on its own training rows.
        seed : int
            Decides the folds.
        threads : int, optional
            The default is every core available. The result does not depend on it.
        progress : bool or "auto"
            Show a bar; ``"auto"`` does once the work has taken two seconds.
        checkpoint : path, optional
            A file in which a joint fit keeps what it has done. After any stop, the same call goes
            on from there.

        Returns
        -------
        BoostedGAMLSSResults

        Notes
        -----
        ``mstop`` may be at most 10,000,000. Parameters that ``start`` leaves out begin at their
        optimum given the others.

        By default, or with ``threads=-1``, a job takes the cores that the process may run on, up to
        the lowest of these limits: CPU affinity and a container's quota; ``SLURM_CPUS_PER_TASK``,
        ``NSLOTS``, ``PBS_NUM_PPN``, ``NCPUS`` and ``LSB_DJOB_NUMPROC``; ``OMP_NUM_THREADS`` and
        ``OMP_THREAD_LIMIT``; threadpoolctl's ``threadpool_limits``, unless it is for BLAS alone;
        and joblib's ``n_jobs``, or one thread inside its workers. ``-2`` is one fewer, and a
        positive number overrides all but the first limit. Resamples share the threads out, and jobs
        too short to gain stay on the calling thread. joblib's processes read the design from a
        temporary file in ``TMPDIR``, and the last fit on all rows runs in the caller.
        """
        engine = choose_engine(self.spec, step, mstop, nu, method, stabilization, start, select)
        if isinstance(engine, SmallSteps) and isinstance(self._data, Stream):
            self._data.refuse("A fit in small steps", "Use plain fit().")
        if isinstance(engine, SmallSteps) and checkpoint is not None:
            raise ValueError("checkpoint is for the joint fit. Small steps go on with at().")
        model = self if select else self._on(self._data.sample.in_listed_order())
        holdout, job = Holdout.checked(cv, validation, seed), Job(threads, progress, checkpoint)
        if screening is not None:
            in_folds = validation is None and (mstop is None or holdout.is_asked_for)
            folds = (DEFAULT_FOLDS if cv is None else cv) if in_folds else None
            model = self._on(screen_rows(model._data, screening, folds, seed, job))
            holdout = replace(holdout, cv=None)
        elif not (select and isinstance(engine, JointFit)):
            model = model._with_variant_terms(
                "Any but a selecting joint fit", "Pass screening= too."
            )
        data = model._data
        if any(given is not None for given in (cov_type, cov_kwds, use_t)):
            engine, data = with_cov_type(engine, data, cov_type, cov_kwds, use_t)
        if isinstance(engine, JointFit) and data.sample.genome is not None:
            found, data = fit_genome(engine, data, holdout, job)
            return BoostedGAMLSSResults(model._on(data.rows), found, data)
        record = engine.fit(data, data.sample.candidates(), mstop, holdout, job)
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
        """Take small steps until a shuffled copy of a term would be chosen. No rows are held out.

        Parameters
        ----------
        seed : int
            Decides the shuffles.
        nu, method, step, start, stabilization, threads, progress
            As in ``fit``, but the steps are always small.

        Returns
        -------
        BoostedGAMLSSResults
            The plain fit at that stop. It is sparse and strongly shrunken, and holds no copy.

        Notes
        -----
        A copy has the columns and the penalty of its term, and serves every parameter. Copies
        compete only once shapes and dependence are free to move. In a cyclic fit each parameter
        stops at its own first copy.

        With ``groups``, each group's copy takes the shuffled rows of one other group, so a
        covariate that is constant within a patient has a copy that is too. A term that tells the
        groups apart, such as ``brandom(patient)``, is shuffled by row.
        """
        if step == "joint":
            raise ValueError('Probing runs on small steps: give step="optimal" or "fixed".')
        settings = small_steps(self.spec, step, nu, method, stabilization, start)
        model, job = self._with_variant_terms("Probing"), Job(threads, progress)
        data = model._data
        refuse_screened(data.rows, "Probing")
        problem = SmallSteps(settings).problem(data, data.spec.candidates)
        mstop, how = probed_stop(problem, data.rows.units, settings, seed, job)
        record = SmallSteps(settings, mstop).boost(data, problem, Stop(how), job)
        return BoostedGAMLSSResults(model, record, data)

    def split_inference(
        self, n: int = 50, *, seed: int = 0, threads: int | None = None, progress: Progress = "auto"
    ) -> SplitInference:
        """P-values that are valid after selection, from many splits of the rows into halves.

        Parameters
        ----------
        n : int
            The number of splits. With more, the p-values depend less on ``seed``.
        seed, threads, progress
            As in ``fit``.

        Returns
        -------
        SplitInference

        Notes
        -----
        The method is that of Meinshausen, Meier and Bühlmann (2009), and serves every family. A
        joint fit chooses terms on one half. They and five runners-up are fitted with
        ``select=False`` on the other, beside any close neighbour that the first half could not tell
        from them, and tested with HC3 errors. A term's p-value is twice the median of its
        Bonferroni p-values, so more than half of the splits must agree.

        The model's ``groups`` stay whole, and the errors are clustered by them. Without ``groups``,
        the coarsest random effect of at least 10 levels serves.
        """
        refuse_trees(self.spec, "Splitting", _WITHOUT_TREES)
        model = self._with_variant_terms("Splitting")
        splits, noun = run_splits(model._data, n, seed, Job(threads, progress))
        return SplitInference(model.spec.for_joint_fit, splits, noun)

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
        it; intercepts and terms in ``keep()`` do not count. The arguments from ``nu`` on are those
        of `fit`, so by default each half gets a joint fit.

        Parameters
        ----------
        q : int, optional
            The terms that each half chooses: those with the most evidence in its joint fit, or the
            first that small steps take.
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
        nu, method, step, start, stabilization, seed, threads, progress
            As in ``fit``.

        Returns
        -------
        StabilitySelection

        Notes
        -----
        The bound without assumption is that of Meinshausen and Bühlmann (2010), and the others are
        those of Shah and Samworth (2013). For q = 20 of 100 terms and ``pfer=5``, the cutoff is
        0.90 with ``"none"``, 0.71 with ``"unimodal"`` and 0.61 with ``"r-concave"``. All take the
        noise terms to be alike, and the fit to be no worse than guessing. Settings outside a
        bound's range, or that cannot reach ``pfer``, are refused with the reason.

        A cyclic fit gives even a parameter without signal its share of the ``q`` terms, so prefer
        another. A warning says if small steps converged before they had ``q`` terms.
        """
        engine = choose_engine(self.spec, step, None, nu, method, stabilization, start)
        refuse_screened(self._data.rows, "Stability selection")
        refuse_trees(self.spec, "Stability selection", _WITHOUT_TREES)
        model = self._with_variant_terms("Stability selection")
        p = len(open_pairs(model.spec))
        plan = Plan.checked(
            p, q=q, cutoff=cutoff, pfer=pfer, assumption=assumption, sampling=sampling, n=n
        )
        counts = count_choices(model._data, engine, plan, seed, Job(threads, progress))
        return StabilitySelection(model, engine, plan, counts)

    @classmethod
    def _read(cls, formula: Any, data: Any, family: Family, **options: Any) -> TrainingData:
        if not is_streamed(data):
            return super()._read(formula, data, family, **options)
        read = read_stream(formula, data, family, cls._vocabulary, options)
        if not isinstance(read, Stream):
            return read
        for term in read.spec.terms:
            if term.kind == "tree" or getattr(term, "is_wide", False):
                read.refuse(quoted(term.label), "Leave that term out, or fit fewer rows.")
        return read.surveyed()

    def _with_variant_terms(self, subject: str, advice: str = "") -> BoostedGAMLSS:
        """With a term for each variant that is still in its file."""
        rows = self._data.held
        if rows is None or rows.genome is None:
            return self
        return self._on(with_all_lines(rows, subject, advice))
