"""The calls of the core's fits: on rows in memory, or on parts."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats
from distboost._util.checkpoint import Journal, digest
from distboost._util.runtime import Tick
from distboost.data.stores import HeldPiece
from distboost.families import Family
from distboost.fit.joint.fitted import Ending, StoredFit
from distboost.fit.joint.levels import rows_in
from distboost.fit.joint.parts import Parts
from distboost.fit.joint.passes import Exchange, NeedsAllRows, Setup
from distboost.fit.joint.problem import JointProblem

_NO_ROWS = np.zeros(0, np.intp)
#: With no more weight than this the core may need all the rows, and its passes are cheap.
_FEW_ROWS = 500


@dataclass(frozen=True, eq=False)
class Core:
    problem: JointProblem
    threads: int
    tick: Tick

    def fit(self, family: Family, bounds: Floats, plan: dict[str, Any]) -> dict[str, Any]:
        """``family`` may have one more predictor than the problem's. In parts, the answer has
        no rows, and its ``"ending"`` gives them.
        """
        problem, unit = self.problem, self.problem.unit_weight or 1.0
        if problem.parts is not None:
            return self._in_parts(problem.parts, family, bounds, plan)
        if problem.journal is not None:
            is_few = problem.total_weight / unit <= _FEW_ROWS
            if not (is_few or plan.get("wide") or plan["score_outside"]):
                with suppress(NeedsAllRows):
                    return self._journalled(family, bounds, plan)
            plan = plan | self._snapshots(problem.journal, bounds, plan)
        part, extra = problem.part, len(bounds) - problem.offsets.shape[1]
        offsets = np.pad(problem.offsets, ((0, 0), (0, extra))) if extra else problem.offsets
        predictors = [(*own[:-1], rows_in(own[-1], part)) for own in plan["predictors"]]
        return _core.fit_jointly(
            family.likelihood(bounds), problem.response, problem.weights / unit, offsets,
            plan | {"predictors": predictors}, self.threads, self.tick,
        )  # fmt: skip

    def constants(
        self, bounds: Floats, constants: Floats, fixed: Bools, precision: float
    ) -> tuple[Floats, float]:
        """Over all the parts: how far the constants are from their optimum, and the risk there."""
        setup = self._setup(self._parts, self.problem.family, bounds, 1.0)
        return self._constants(setup, np.repeat(constants, 2), fixed, precision)

    def risk_with(
        self, out: dict[str, Any], start: Floats, bounds: Floats, is_in: Bools, precision: float
    ) -> float:
        """With these predictors as fitted and the others at their start, and refitted constants."""
        problem, fixed = self.problem, np.zeros(len(is_in), np.bool_)
        if problem.parts is None:
            return _core.fit_constants(
                problem.family.likelihood(bounds), problem.response, problem.weights,
                np.where(is_in, out["eta"], problem.offsets + start), fixed, precision,
                self.threads, None,
            )[2]  # fmt: skip
        fitted: Setup = out["ending"].setup
        setup = self._setup(problem.parts, problem.family, bounds, 1.0)
        position = out["ending"].position.reshape(len(is_in), -1) * is_in[:, None]
        position[:, [0, -1]] += (start * ~is_in)[:, None]
        setup = replace(setup, designs=fitted.designs, masked=fitted.masked)
        return self._constants(setup, position.ravel(), fixed, precision)[1]

    @property
    def _parts(self) -> Parts:
        assert self.problem.parts is not None
        return self.problem.parts

    def _constants(
        self, setup: Setup, position: Floats, fixed: Bools, precision: float
    ) -> tuple[Floats, float]:
        learners = [self.problem.learners[design].take(_NO_ROWS) for design in setup.designs]
        return _core.fit_constants_in_parts(
            setup.family.likelihood(setup.bounds), self._exchange(self._parts, setup), learners,
            position, fixed, precision,
        )  # fmt: skip

    def _journalled(self, family: Family, bounds: Floats, plan: dict[str, Any]) -> dict[str, Any]:
        """Rows in memory as one part, so that each pass leaves its sums."""
        problem = self.problem
        piece = HeldPiece({"rows": problem.part})
        parts = Parts(piece, problem.n_rows, problem.learners)
        out = self._in_parts(parts, family, bounds, plan)
        ending = out.pop("ending")
        scores = StoredFit(ending, piece).averaged_scores
        return out | ending.by_row(problem.part) | {"averaged_scores": scores}

    def _snapshots(self, journal: Journal, bounds: Floats, plan: dict[str, Any]) -> dict[str, Any]:
        """For methods whose passes leave no sums. The checkpoint knows the data and the model."""
        problem = self.problem
        rows = problem.response, problem.weights, problem.part.learners if problem.trees else ()
        rules = [plan.get(key) for key in ("predictors", "candidates", "wide", "strictness")]
        priors, bases = (
            [own[1] for own in plan["terms"]],
            [b[0] for b in plan.get("wide_designs", ())],
        )
        key = digest("snapshot", problem.labels, rows, bounds, rules, priors, bases)
        saved = journal.get(key)
        return {"saved": np.zeros(0) if saved is None else saved, "save": journal.overwriter(key)}

    def _in_parts(
        self, parts: Parts, family: Family, bounds: Floats, plan: dict[str, Any]
    ) -> dict[str, Any]:
        problem = self.problem
        setup = replace(
            self._setup(parts, family, bounds, problem.unit_weight or 1.0),
            designs=tuple(plan["designs"]), masked=tuple(own[-1] for own in plan["predictors"]),
            floor=plan["held_out_floor"],
        )  # fmt: skip
        exchange = self._exchange(parts, setup)
        without_rows = plan | {
            "parts": exchange,
            "predictors": [(*own[:-1], _NO_ROWS) for own in plan["predictors"]],
            "terms": [(learner.take(_NO_ROWS), prior) for learner, prior in plan["terms"]],
            "groups": problem.groups and problem.groups.take(_NO_ROWS),
        }
        out = _core.fit_jointly(
            family.likelihood(bounds), problem.response[:0], np.zeros(0),
            np.zeros((0, len(bounds))), without_rows, self.threads, self.tick,
        )  # fmt: skip
        messages = exchange.messages if out["averaged_scores"].shape[1] else ()
        ending = Ending(setup, out["position"], out["first_stage"], messages)
        return out | {"ending": ending, "has_forgone": exchange.has_forgone}

    def _setup(self, parts: Parts, family: Family, bounds: Floats, unit: float) -> Setup:
        reading, weight = parts.reading(self.problem.learners), self.problem.total_weight / unit
        return Setup(reading, family, bounds, parts.n_rows, weight, unit)

    def _exchange(self, parts: Parts, setup: Setup) -> Exchange:
        problem = self.problem
        journal = None if problem.journal is None else (problem.journal, problem.part)
        threads = self.threads if parts.store.is_here else 1
        return Exchange(parts.store, setup, threads, journal, has_rows=problem.parts is None)
