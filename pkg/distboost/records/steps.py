"""The record of an additive fit by small steps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.messages import count_of
from distboost._util.saved import require_below
from distboost.families.roles import SHAPE, roles
from distboost.records.additive import AdditiveRecord
from distboost.records.base import Gains, Pair
from distboost.records.path import CONSTANT, Path
from distboost.records.settings import Mstop, Settings
from distboost.records.training import Stop


@dataclass(frozen=True, eq=False, kw_only=True)
class StepRecord(AdditiveRecord):
    kind = "additive"
    replicate_fields = (*AdditiveRecord.replicate_fields, "path")
    table_headers = ("term", "coef", "df", "updates", "risk reduction", "share")

    settings: Settings
    path: Path
    #: The stop that was asked for. A fit that converges ends before it.
    planned: Mstop

    @property
    def mstop(self) -> Mstop:
        if not self.settings.cyclic:
            return len(self.path)
        return dict(self.planned) if isinstance(self.planned, dict) else self.planned

    @cached_property
    def coefficients(self) -> dict[Pair, Floats]:
        return self.path.coefficients()

    @property
    def constants(self) -> Floats:
        return self.start + self.path.shifts.sum(axis=0)

    def until(self, mstop: Mstop) -> StepRecord | None:
        """The record at an earlier stop, or None if the fit did not pass through it."""
        taken = self.settings.turns(self.planned, self.family.parameters)
        wanted = self.settings.turns(mstop, self.family.parameters)
        if not np.array_equal(taken[: len(wanted)], wanted):
            return None
        path = self.path.until(len(wanted))
        stop = Stop("given", self.stop.curve, self.stop.fold_curves)
        return replace(
            self, planned=mstop, path=path, risk=self.risk[: len(path) + 1], stop=stop, notes=()
        )

    def waiting_parameters(self) -> list[str]:
        """The shapes and dependence, if the fit stopped before its first stage released them."""
        late = np.flatnonzero(roles(self.family) >= SHAPE)
        path, is_staged = self.path, self.constant_fit is not None and not self.settings.start
        if not is_staged or path.shifts[:, late].any() or np.isin(path.parameter, late).any():
            return []
        return [self.family.parameters[k] for k in late]

    @property
    def step_name(self) -> str:
        return "Round" if self.settings.cyclic else "Update"

    def risk_by_stop(self) -> Floats:
        if not self.settings.cyclic:
            return self.risk
        turns = self.settings.stop_turns(self.planned, self.family.parameters)
        return self.risk[np.searchsorted(self.path.turn, turns)]

    def updates(self) -> list[Pair]:
        return self.path.pairs()

    def term_cells(self, parameter: int, term: int, updates: int) -> list[str]:
        own = None if term == CONSTANT else self.term(parameter, term)
        df = None if own is None or own.coefficient_names() == [own.label] else own.df
        return ["" if df is None else f"{df:g}", f"{updates:,}"]

    def activity(self, parameter: int, updates: int) -> str:
        return count_of(updates, "update")

    def running_coefficients(self) -> Iterator[tuple[int, Pair, Floats]]:
        return self.path.running_coefficients()

    def contributions(self) -> Gains:
        # With optimal steps the constants' gain goes to no term, not even to 1.
        fixed, gains = self.settings.step == "fixed", self.path.gains()
        return {pair: gain for pair, gain in gains.items() if fixed or pair[1] != CONSTANT}

    def path_frame(self) -> pd.DataFrame:
        path = self.path
        return self._table(
            path.pairs(), self.predictors, risk_reduction=path.risk_reduction, risk=path.risk
        )

    def describe(self) -> dict[str, str]:
        settings = self.settings
        updates = count_of(len(self.path), "update")
        if len(self.path) < settings.count_turns(self.planned, self.family.parameters):
            updates += ", as no other lowered the risk"
        steps = f"{settings.step} steps"
        if settings.stabilization != "none":
            steps += f" stabilised by {settings.stabilization}"
        return {"Boosting": f"{settings.method}, {steps}, nu = {settings.nu:g}, {updates}"}

    def validate(self) -> None:
        super().validate()
        path = self.path.completed(
            self.risk[1:], len(self.start), len(self.predictors), self.spec.terms
        )
        object.__setattr__(self, "path", path)

    def validate_choices(self) -> None:
        super().validate_choices()
        own, parameters = self.settings, self.family.parameters
        Settings.checked(parameters, own.nu, own.method, own.step, own.start, own.stabilization)
        planned = own.checked_mstop(self.planned, parameters)
        require_below(self.path.turn, own.count_turns(planned, parameters), "turn")
