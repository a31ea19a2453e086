"""The simulation designs of the papers on boosted copulas with discrete and censored margins.

Briseño Sanchez et al. have the binary, count and mixed pairs (arXiv 2403.02194) and the censored
times, and Strömer et al. (2025, Lifetime Data Analysis) dependent censoring.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy import cos, exp, sin, tanh
from scipy.special import ndtr

import distboost as db

COVARIATES = 10


@dataclass(frozen=True)
class Design:
    family: db.Copula
    #: From the covariates, numbered from one, to the predictor of each parameter.
    predictors: Callable[[Any], list[Any]]
    #: "normal" and "ranks" have the correlations 0.5^|i - j|; "unit" and "centred" are uniform.
    covariates: str
    is_smooth: bool = False
    #: The upper ends of uniform censoring times.
    follow_up: tuple[float, float] | None = None
    #: The published small steps.
    steps: dict[str, Any] = field(default_factory=lambda: {"nu": 0.1})

    @property
    def lefts(self) -> list[str]:
        """Each margin's response, as it is fitted alone."""
        if self.family.censoring == "dependent":
            return ["Surv(time, event)", "Surv(time, !event)"]
        return ["Surv(y1, e1)", "Surv(y2, e2)"] if self.follow_up else ["y1", "y2"]

    @property
    def left(self) -> str:
        return " + ".join(self.lefts[: 1 if self.family.censoring == "dependent" else 2])

    def term(self, column: int) -> str:
        return f"bbs(x{column})" if self.is_smooth else f"x{column}"

    @property
    def right(self) -> str:
        return " + ".join(self.term(j + 1) for j in range(COVARIATES))

    def eta(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack(np.broadcast_arrays(*self.predictors([None, *x.T])))

    def true_terms(self) -> set[tuple[str, str]]:
        x = np.random.default_rng(0).uniform(0.1, 0.9, (5, COVARIATES))
        moves = [
            np.abs(self.eta(x + move) - self.eta(x)).max(0) for move in np.eye(COVARIATES) / 20
        ]
        names = self.family.parameters
        return {(names[k], self.term(j + 1)) for j, k in np.argwhere(np.array(moves) > 0)}

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
        """Rows, and their true predictors."""
        lags = np.abs(np.subtract.outer(*[np.arange(COVARIATES)] * 2))
        normal = rng.multivariate_normal(np.zeros(COVARIATES), 0.5**lags, rows)
        unit = rng.random((rows, COVARIATES))
        kinds = {"normal": normal, "ranks": ndtr(normal), "unit": unit, "centred": 2 * unit - 1}
        x = kinds[self.covariates]
        eta = self.eta(x)
        parameters = self.family.inverse_link(eta)
        # A probit or cloglog of a far predictor rounds to a probability of one.
        parameters = {k: np.where(v == 1, 1 - 1e-15, v) for k, v in parameters.items()}
        y = self.family(**parameters).rvs(random_state=rng)
        data = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(COVARIATES)])
        if self.family.censoring == "dependent":
            return data.assign(time=y.min(axis=1), event=y[:, 0] < y[:, 1]), eta
        if self.follow_up:
            ends = rng.uniform(0, self.follow_up, (rows, 2))
            data[["e1", "e2"]], y = y < ends, np.minimum(y, ends)
        return data.assign(y1=y[:, 0], y2=y[:, 1]), eta


def f(x: Any) -> Any:
    return 0.5 * (x**2.5 - 2 * cos(3 * x))


def g(x: Any) -> Any:
    return -0.7 * exp(x**2) + exp(x**0.4)


def k(x: Any) -> Any:
    return x ** (4 / 3) - x**1.5


PROBIT, CLOGLOG = (db.family("BI", {"mu": link}) for link in ("probit", "cloglog"))
BINARY = db.Copula("gaussian", (PROBIT, CLOGLOG))
COUNTS = db.Copula("joe", ("ZALG", "ZINBI"))
TIMES = db.Copula("clayton", ("WEI", "LOGLOG"), rotation=180)
STABILISED = {"nu": 0.1, "stabilization": "L2"}


def linear_times(x: Any, shift: float) -> list[Any]:
    return [
        shift + 2 * x[1], x[2] + 1.5 * x[4], shift - 0.5 + x[1] + 1.5 * x[2],
        shift + 1 + 0.75 * x[2] + 0.75 * x[4], 3 - 2 * x[2] - 2 * x[4],
    ]  # fmt: skip


def smooth_times(x: Any) -> list[Any]:
    return [
        -1.8 * cos(4 * x[3]), 0.02 * (exp(2 * (x[1] + 1)) + 3 * cos(2 * np.pi * x[1]) - sin(x[1])),
        2 * sin(4 * x[2]), 0.675 * (1.5 * cos(2 * x[4]) + 3 * tanh(x[4])), -3.1 * cos(4 * x[3]),
    ]  # fmt: skip


def dependent(copula: str, margin: str, a: float, theta: Callable[[Any], Any]) -> Design:
    return Design(
        db.Copula(copula, (margin, margin), censoring="dependent"),
        lambda x: [
            a + 2 * x[1] + x[3],
            0.7 + 0.7 * x[3],
            0.8 - x[2] + 1.5 * x[4],
            0.5 * x[2],
            theta(x),
        ],
        "centred",
        steps={"nu": 0.01},
    )


DESIGNS = {
    "two binary, linear": Design(BINARY, lambda x: [
        -x[2] + 0.5 * x[3] + x[4] - 0.5 * x[6], 0.5 * x[1] - x[2] + 0.75 * x[3],
        -0.5 * x[1] + 0.5 * x[2] - 1.5 * x[3] + 1.5 * x[4],
    ], "normal"),
    "two binary, smooth": Design(
        BINARY, lambda x: [f(x[2]), 16 * k(x[4]), 2 * sin(4 * x[1])], "ranks", is_smooth=True
    ),
    "two counts, linear": Design(COUNTS, lambda x: [
        -x[1] + x[3], x[4] + x[5] - 2 * x[8], 1.5 * x[1] - 1.5 * x[2], -0.75 * x[2] + x[4],
        -0.75 * x[2] + x[3], -0.5 * x[2] + 1.5 * x[3] + 1.5 * x[5],
    ], "unit"),
    "two counts, smooth": Design(COUNTS, lambda x: [
        f(x[1]), -2 + 80 * k(x[3]), g(x[2]), 3 - 2.25 * cos(2 * x[5]) - 4.5 * tanh(x[5]),
        -3 + 0.7 * (exp(2 * x[1]) - sin(x[1])), 2 * sin(4 * x[4]),
    ], "unit", is_smooth=True),
    "binary and Normal, smooth": Design(
        db.Copula("clayton", (PROBIT, "NO"), rotation=270),
        lambda x: [f(x[3]), g(x[1]), -0.5 + cos(2 * x[2]), -1 + 3 * sin(4 * x[3])],
        "unit", is_smooth=True,
    ),
    "two times, linear, mild": Design(
        TIMES, lambda x: linear_times(x, 0), "ranks", False, (9.5, 8.5), STABILISED
    ),
    "two times, linear, heavy": Design(
        TIMES, lambda x: linear_times(x, 1), "ranks", False, (8.5, 8.5), STABILISED
    ),
    "two times, smooth, mild": Design(TIMES, smooth_times, "ranks", True, (7.5, 11), STABILISED),
    "two times, smooth, heavy": Design(
        TIMES, smooth_times, "ranks", True, (1.25, 2.75), STABILISED
    ),
    "dependent censoring, strong": dependent("clayton", "WEI", 0.7, lambda x: 2 + 1.5 * x[5]),
    "dependent censoring, strong, 20%": dependent("gumbel", "WEI", -1, lambda x: 2 + 1.5 * x[5]),
    "dependent censoring, weak": dependent(
        "gaussian", "WEI", 0.7, lambda x: 0.25 + 0.4 * x[4] - 0.6 * x[5]
    ),
}  # fmt: skip
