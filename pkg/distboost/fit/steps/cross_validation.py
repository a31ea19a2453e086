"""Chooses the stop by boosting all folds side by side until their held-out risk has turned."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._arrays import Floats, Ints
from distboost._util.messages import warn
from distboost._util.resampling import Resampler
from distboost._util.runtime import Tick
from distboost.data.folds import Fold
from distboost.fit.problem import Problem
from distboost.fit.steps.run import Run, advance, begin, seconds_in_threads
from distboost.records import Mstop, Settings, Stop
from distboost.records.settings import MAX_MSTOP

#: The search goes on this far past the best stop, in units of 1 / nu, or a third as far again.
_PATIENCE = 15
#: It gives up at this stop, in units of 1 / nu.
_FURTHEST = 10_000
#: A fall of the held-out risk per row below this, over the whole patience, counts as level.
_LEVEL = 1e-5
#: A spline creeps towards a sharp feature for ever. So past this stop, in units of 1 / nu, each
#: stretch must gain more, up to 50 times as much.
_LONG = 300
#: How often a cyclic fit's stops are refined, each from the curves of the last.
_REFINEMENTS = 3


class _FoldRuns:
    """The folds' runs, and their held-out risk after each turn."""

    def __init__(
        self, resampler: Resampler[Problem], settings: Settings, folds: Sequence[Fold]
    ) -> None:
        self._resampler = resampler
        self._settings = settings
        self._folds = folds
        self._parameters = resampler.shared.family.parameters
        self._runs: list[Run | None] = [None] * len(folds)
        self._turns: Ints = np.zeros(0, dtype=np.int32)
        self.shares = np.array([fold.held_out.sum() for fold in folds])
        self.shares /= self.shares.sum()

    def by_turn(self, mstop: Mstop) -> Floats:
        """A row per fold. Runs go on from where they are if that is on the way to ``mstop``."""
        turns = self._settings.turns(mstop, self._parameters)
        if not np.array_equal(turns[: len(self._turns)], self._turns):
            self._runs, self._turns = [None] * len(self._folds), turns[:0]
        remaining = len(turns) - len(self._turns)
        runs = self._resampler.map(
            partial(_advance_fold, self._settings, turns),
            list(zip(self._folds, self._runs, strict=True)),
            seconds_in_threads(self._resampler.shared, remaining),
            remaining,
        )
        self._runs, self._turns = list(runs), turns
        stops = np.arange(len(turns) + 1)
        curves = [
            run.held_out_risk[np.searchsorted(run.path.turn, stops)] / fold.held_out.sum()
            for run, fold in zip(runs, self._folds, strict=True)
        ]
        return np.where(np.isfinite(curves), curves, np.inf)

    def by_stop(self, mstop: Mstop) -> Floats:
        """As `by_turn`, but for a cyclic fit only at the end of each round."""
        curves, settings = self.by_turn(mstop), self._settings
        return (
            curves[:, settings.stop_turns(mstop, self._parameters)] if settings.cyclic else curves
        )


def furthest_stop(settings: Settings) -> int:
    """Where any search that has not ended gives up."""
    return math.ceil(min(_FURTHEST / settings.nu, MAX_MSTOP / 10))


def trace(
    resampler: Resampler[Problem], settings: Settings, folds: Sequence[Fold], mstop: Mstop
) -> Stop:
    """The held-out risk on the way to a given stop."""
    risk = _FoldRuns(resampler, settings, folds)
    curves = risk.by_stop(mstop)
    return Stop("given", risk.shares @ curves, curves)


def tune(
    resampler: Resampler[Problem], settings: Settings, folds: Sequence[Fold], source: str
) -> tuple[Mstop, Stop]:
    """The stop with the least held-out risk or, on several folds, the first that is as good."""
    risk = _FoldRuns(resampler, settings, folds)
    least_patience = math.ceil(min(_PATIENCE / settings.nu, MAX_MSTOP / 100))
    furthest = furthest_stop(settings)
    horizon = 2 * least_patience
    while True:
        curves = risk.by_stop(horizon)
        curve = risk.shares @ curves
        best = int(np.argmin(curve))
        patience = max(least_patience, horizon // 4)
        level = _LEVEL * np.clip((horizon * settings.nu / _LONG) ** 2, 1, 50)
        turned = curve[: horizon - patience + 1].min() <= curve[best] + level
        if turned or horizon >= furthest:
            break
        horizon = min(best + max(least_patience, best // 2), furthest)
    if not np.isfinite(curve[best]):
        fold = 1 + int(np.argmax(np.isinf(curves[:, 0])))
        raise ValueError(
            f"The held-out risk of fold {fold} is infinite at every stop: a held-out response is "
            f"impossible under {resampler.shared.family.name}. Check it for gross errors."
        )
    if not turned:
        warn(
            f"The held-out risk was still falling after {horizon:,} steps; the fit stops at "
            f"{best:,}. Use a larger nu, or give mstop.",
            ConvergenceWarning,
        )
    if turned and len(folds) > 1:
        best = _first_as_good(curve, folds)
    stop = Stop.chosen(source, not turned, curve, curves)
    parameters = resampler.shared.family.parameters
    return _stop_each(risk, settings, parameters, best, horizon) if settings.cyclic else best, stop


def _first_as_good(curve: Floats, folds: Sequence[Fold]) -> int:
    """The first stop within one unit of log-likelihood of the best, over all held-out rows.

    The mean of several paths is jagged and flat there, and an earlier stop has fewer terms.
    """
    held_out = np.count_nonzero(sum(fold.held_out for fold in folds))
    return int(np.argmax(curve <= curve.min() + 1 / held_out))


def _stop_each(
    risk: _FoldRuns, settings: Settings, parameters: Sequence[str], common: int, horizon: int
) -> dict[str, int]:
    """A stop per parameter, without a grid: each ends where its own updates cease to help."""
    stops = dict.fromkeys(parameters, horizon)
    curve = risk.shares @ risk.by_turn(stops)
    best, least = dict.fromkeys(parameters, common), curve[common * len(parameters)]
    for _ in range(_REFINEMENTS):
        turns = settings.turns(stops, parameters)
        changes = np.diff(np.minimum(curve, 1e300))
        refined = {
            name: int(np.argmin(np.cumsum([0, *changes[turns == k]])))
            for k, name in enumerate(parameters)
        }
        if refined == stops:
            break
        stops = refined
        curve = risk.shares @ risk.by_turn(stops)
        if curve[-1] < least:
            best, least = stops, curve[-1]
    return best


def _advance_fold(
    settings: Settings,
    turns: Ints,
    problem: Problem,
    state: tuple[Fold, Run | None],
    threads: int,
    tick: Tick,
) -> Run:
    fold, run = state
    if run is not None and (run.ending == "converged" or run.turns_taken == len(turns)):
        return run
    problem = problem.in_fold(fold)
    run = run or begin(problem, settings, threads, tick)
    run = advance(problem, settings, run, turns, threads, tick)
    # Only the risks are wanted, and the coefficients of a large term take much room.
    sizes = np.zeros_like(run.path.sizes)
    return replace(run, path=replace(run.path, steps=np.zeros(0), sizes=sizes))
