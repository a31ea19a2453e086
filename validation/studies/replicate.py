"""One replicate of the simulation study of Strömer et al. (2023): data, four selectors, scores."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import distboost as db
from distboost.datasets import INFORMATIVE

METHODS = ("classic", "deselection", "probing", "stability")
#: The published steps are those of the paper's scripts.
STEPS: dict[str, dict[str, Any]] = {
    "joint": {},
    "optimal": {"step": "optimal"},
    "fixed": {"step": "fixed", "nu": 0.01},
}
#: As in the paper's example: Meinshausen and Bühlmann's scheme, on 100 halves.
STABILITY: dict[str, Any] = {"q": 20, "pfer": 5, "sampling": "halves"}
QUIET: dict[str, Any] = {"threads": 1, "progress": False}

_TRAINING, _VALIDATION, _TEST = 1000, 1500, 1000


@dataclass(frozen=True)
class Design:
    copula: str = "gumbel"
    effects: str = "smooth"
    p: int = 20

    @property
    def family(self) -> db.Copula:
        return db.Copula(self.copula, ("LOGNO", "LOGLOG"))

    def model(self, training: pd.DataFrame) -> db.BoostedGAMLSS:
        formula = "y1 + y2 ~ bbs(.)" if self.effects == "smooth" else "y1 + y2 ~ ."
        return db.BoostedGAMLSS.from_formula(formula, training, self.family)

    def draw(self, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, float]:
        """Training, validation and test rows, and the true model's mean risk on the last."""
        rows, smooth = _TRAINING + _VALIDATION + _TEST, self.effects == "smooth"
        data, truth = db.datasets.make_copula_study(rows, self.p, smooth=smooth, seed=seed)
        if self.copula != "gumbel":
            # The same predictor of the dependence, through this copula's link.
            eta = np.log(truth["theta"] - 1)
            truth["theta"] = np.tanh(eta) if self.copula == "gaussian" else np.exp(eta)
            random = np.random.default_rng([seed, 1])
            data[["y1", "y2"]] = self.family(**truth).rvs(random_state=random)
        test = data[-_TEST:]
        risk = -self.family(**truth[-_TEST:]).logpdf(test[["y1", "y2"]].to_numpy()).mean()
        return data[:_TRAINING], data[_TRAINING:-_TEST], test, float(risk)


def run_replicate(
    design: Design, steps: str, seed: int, methods: list[str]
) -> Iterator[dict[str, Any]]:
    """A row of scores for each method. The time of deselection includes the classic fit."""
    training, validation, test, true_risk = design.draw(seed)
    model, options = design.model(training), {**STEPS[steps], **QUIET}
    # The joint fit needs no held-out rows, and gets none.
    stop = {} if steps == "joint" else {"validation": validation}

    def score(method: str, job: Callable[[], Any], before: float = 0.0) -> tuple[Any, dict]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            started = time.process_time()
            result = job()
            seconds = before + time.process_time() - started
        risk = -result.get_distribution(test).logpdf(test[["y1", "y2"]].to_numpy()).mean()
        return result, {
            **vars(design), "steps": steps, "seed": seed, "method": method, **_positives(result),
            "mstop": result.mstop, "nll": risk, "excess": 1000 * (risk - true_risk),
            "seconds": seconds, "warnings": len(caught),
        }  # fmt: skip

    def stability() -> Any:
        stable = model.stability_selection(**STABILITY, seed=seed, **options)
        return stable.refit(**stop, **QUIET)

    if {"classic", "deselection"} & set(methods):
        classic, row = score("classic", lambda: model.fit(**stop, **options))
        _, sparse = score("deselection", lambda: classic.deselect(0.01, **QUIET), row["seconds"])
        yield from (own for own in (row, sparse) if own["method"] in methods)
    if "probing" in methods:
        yield score("probing", lambda: model.probe(seed, **options))[1]
    if "stability" in methods:
        yield score("stability", stability)[1]


def _positives(result: db.BoostedGAMLSSResults) -> dict[str, int]:
    column = {term.label: term.columns[0] for term in result.model.spec.terms}
    counts = {}
    for parameter, terms in result.selected.items():
        counts[f"true_{parameter}"] = sum((parameter, column[t]) in INFORMATIVE for t in terms)
        counts[f"false_{parameter}"] = len(terms) - counts[f"true_{parameter}"]
    return counts
