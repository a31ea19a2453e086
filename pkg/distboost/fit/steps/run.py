"""Runs of the core's boosting loop. A run is plain arrays, so any worker can continue it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost._util.runtime import Tick
from distboost.families.classes import first_class_bounds, symmetric_form
from distboost.fit.problem import Problem
from distboost.fit.start import Start, constant_predictors, find_start, side_of_residuals
from distboost.fit.steps.stage import FirstStage
from distboost.records import CONSTANT, Gains, Path, Settings
from distboost.records.settings import ANY_PARAMETER

Ending = Literal["all turns", "converged", "enough terms", "shadow", "released"]
_PILOT_TURNS = 200


class DivergenceError(ValueError):
    """Fixed steps overshot, and the risk grew instead of falling."""


@dataclass(frozen=True, eq=False)
class Run:
    start: Start
    path: Path
    eta: Floats
    hessian: Floats
    #: At the start and after each update; empty until the run has advanced.
    held_out_risk: Floats
    turns_taken: int = 0
    ending: Ending = "all turns"
    #: How many times a learner was multiplied with a score vector.
    products: int = 0
    stage: FirstStage = field(default_factory=FirstStage)

    @classmethod
    def at(cls, start: Start, problem: Problem) -> Run:
        eta = constant_predictors(start.constants, problem.offsets)
        return cls(start, Path.empty(eta.shape[1]), eta, start.hessian, np.zeros(0))

    @property
    def total_reduction(self) -> float:
        return self.start.risk - self.path.risk[-1] if len(self.path) else 0.0

    def contributions(self) -> Gains:
        return self.path.gains()

    def record_fields(self) -> dict[str, Any]:
        start, risk = self.start, np.append(self.start.risk, self.path.risk)
        return {"start": start.constants, "bounds": start.bounds, "risk": risk, "path": self.path}

    def replicate_fields(self) -> dict[str, Any]:
        return replace(self, path=self.path.summed(self.start.risk)).record_fields()


def begin(problem: Problem, settings: Settings, threads: int = 1, tick: Tick = None) -> Run:
    """A run that has taken no turn."""
    arrays = problem.response, problem.weights, problem.offsets
    find = partial(
        find_start, problem.family, *arrays, given=settings.start, threads=threads, progress=tick
    )
    if (stage := FirstStage.of(problem, settings)).held:
        staged = replace(Run.at(find(neutral=stage.held), problem), stage=stage)
        # If no term is worth waiting for, the shapes of the constant model do no harm.
        trial = advance(problem, settings, staged, np.array([ANY_PARAMETER]), threads)
        if trial.stage.held:
            if (side := _side(problem, settings, trial, threads)).any():
                return replace(Run.at(find(neutral=stage.held, side=side), problem), stage=stage)
            return staged
    return Run.at(find(), problem)


def _side(problem: Problem, settings: Settings, run: Run, threads: int) -> Floats:
    """The shift of the waiting shapes that the residuals of the first stage ask for."""
    family, rows = problem.family, (problem.response, problem.weights)
    is_given = np.array([name in settings.start for name in family.parameters])
    if not (mirrors := family.mirrors(*rows, ~is_given)):
        return np.zeros(len(is_given))
    is_fixed = is_given | np.isin(np.arange(len(is_given)), run.stage.held)
    turns = np.full(_PILOT_TURNS, ANY_PARAMETER)
    # A small nu would not reach the residuals in so few turns.
    pilot = advance(problem, replace(settings, nu=0.5), run, turns, threads, first_stage_only=True)
    return side_of_residuals(family, run.start.bounds, *rows, pilot.eta, is_fixed, mirrors, threads)


def advance(
    problem: Problem,
    settings: Settings,
    run: Run,
    turns: Ints,
    threads: int = 1,
    tick: Tick = None,
    *,
    distinct_terms: int = 0,
    first_shadow: int | None = None,
    first_stage_only: bool = False,
) -> Run:
    """Take those of ``turns`` that the run has not, exactly as if it had never paused.

    This call ends early once it has chosen ``distinct_terms`` pairs of a parameter and a term, or
    a term numbered ``first_shadow`` or more, or if asked once the first stage is over.
    """
    # The core gets the intercept, then only the terms in use.
    terms = np.array([CONSTANT, *sorted(set().union(*problem.candidates))])
    fixed = settings.step == "fixed"
    family, usable = problem.family, problem.candidates
    # The published steps stay as they are, and a count of terms must be that of the parameters'.
    if not (fixed or settings.cyclic or distinct_terms):
        family, usable = symmetric_form(family, usable)
    candidates = [
        np.searchsorted(terms, (CONSTANT, *own) if fixed and problem.intercepts[k] else own)
        for k, own in enumerate(usable)
    ]
    bounds, eta, hessian = _widened(run, len(usable))
    plan = {
        "turns": turns[run.turns_taken :],
        "newton": not fixed,
        "nu": settings.nu,
        "stabilization": settings.stabilization,
        "halves": problem.family.has_moving_end,
        "skip_hopeless": settings.skip_hopeless,
        "risk_limit": run.start.risk + problem.weights.sum(),
        "held_out_floor": run.start.floor,
        "distinct_terms": distinct_terms,
        "first_shadow": len(terms) if first_shadow is None else terms.searchsorted(first_shadow),
        "first_stage_only": first_stage_only,
        **asdict(run.stage),
    }
    learners = [problem.learners[term] for term in terms[1:]]
    out = _core.boost(
        family.likelihood(bounds),
        problem.response,
        problem.weights,
        problem.held_out,
        [None, *learners],
        candidates,
        plan,
        eta,
        hessian,
        threads,
        tick,
    )
    if len(usable) > len(problem.candidates):
        for name, own in (("eta", out["eta"]), ("shifts", out["shifts"].reshape(-1, len(usable)))):
            out[name] = np.asfortranarray(own[:, :-1] - own[:, -1:])
    sizes = np.array([1, *(learner.n_coefficients for learner in learners)])
    path = run.path + _read_path(out, terms, sizes, run.turns_taken)
    if out["ending"] == "diverged":
        raise divergence(problem, settings, path, len(path) - 1)
    ended_early = out["ending"] in ("enough terms", "shadow", "released")
    stage = replace(run.stage, idle_turns=out["idle_turns"]) if out["is_holding"] else FirstStage()
    return replace(
        run,
        path=path,
        eta=out["eta"],
        hessian=out["hessian"],
        held_out_risk=np.concatenate([run.held_out_risk[:-1], out["held_out_risk"]]),
        turns_taken=int(path.turn[-1]) + 1 if ended_early else len(turns),
        ending=out["ending"],
        products=run.products + out["products"],
        stage=stage,
    )


def _widened(run: Run, count: int) -> tuple[Floats, Floats, Floats]:
    """The bounds, predictors and Hessian, with any predictor of MN's first class at zero."""
    if count == run.eta.shape[1]:
        return run.start.bounds, run.eta, run.hessian
    hessian = run.hessian if run.hessian.size == count**2 else np.eye(count).ravel()
    return first_class_bounds(run.start.bounds), np.pad(run.eta, ((0, 0), (0, 1))), hessian


def check_progress(problem: Problem, settings: Settings, run: Run) -> None:
    """A run that ends worse than it began has overshot, if not so far that the core gave up."""
    risk, first = run.path.risk, run.start.risk
    if len(risk) and risk[-1] > first + 1e-3 * problem.weights.sum():
        raise divergence(problem, settings, run.path, int(np.argmax(risk > first)))


def divergence(problem: Problem, settings: Settings, path: Path, update: int) -> DivergenceError:
    if update < 0:
        return DivergenceError(
            f"The scores of {problem.family.name} are not finite at the start. Check the "
            "response for gross errors, the offsets and start=."
        )
    term = "1" if path.term[update] == CONSTANT else problem.labels[path.term[update]]
    advice = "Use the default step, a smaller nu" if settings.step == "fixed" else "Use other links"
    names = symmetric_form(problem.family, problem.candidates)[0].parameters
    return DivergenceError(
        f"The fit diverged at step {update + 1:,}: updating "
        f"{names[path.parameter[update]]} by {term} took the risk to "
        f"{path.risk[update]:.6g}. {advice} or a response in other units."
    )


def _read_path(out: dict[str, Any], terms: Ints, sizes: Ints, first_turn: int) -> Path:
    learner, parameter = out["learner"], out["parameter"]
    size = np.where(learner < 0, 0, sizes[learner])
    shifts = out["shifts"].reshape(-1, out["eta"].shape[1])
    # A step of the intercept learner is one more shift of a constant.
    intercept = learner == 0
    places = np.cumsum(size)[intercept] - 1
    shifts[intercept, parameter[intercept]] += out["coefficients"][places]
    return Path(
        turn=out["turn"] + first_turn,
        parameter=parameter,
        term=terms[np.maximum(learner, 0)],
        risk_reduction=out["risk_reduction"],
        risk=out["risk"][1:],
        shifts=shifts,
        steps=np.delete(out["coefficients"], places),
        sizes=np.where(intercept, 0, size),
    )


def seconds_in_threads(problem: Problem, turns: int) -> float:
    """A rough guess at how much of a run another thread could take over."""
    work = 10 * len(problem.candidates) + 0.3 * sum(map(len, problem.candidates))
    return 0.0 if problem.family.calls_back else 1e-9 * problem.n_rows * work * turns
