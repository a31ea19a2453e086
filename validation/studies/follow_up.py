"""The default fit beside separate margins and the published small steps, on the follow-up designs.

Run ``python validation/studies/follow_up.py [replicates] [words of a design's name]``;
selectors.md has the figures.
"""

from __future__ import annotations

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from follow_up_designs import DESIGNS, Design
from joblib import Memory

import distboost as db
from distboost.families.observed import log_likelihood

TRAINING, VALIDATION, TEST = 1000, 1500, 1000
QUIET = {"threads": 1, "progress": False}


def fit(formula: Any, data: pd.DataFrame, family: Any, **options: Any) -> db.BoostedGAMLSSResults:
    return db.BoostedGAMLSS.from_formula(formula, data, family).fit(**QUIET, **options)


def chosen(result: db.BoostedGAMLSSResults, suffix: str = "") -> set[tuple[str, str]]:
    return {(name + suffix, term) for name, terms in result.selected.items() for term in terms}


def margins_alone(design: Design, data: pd.DataFrame, **options: Any) -> list[Any]:
    pairs = zip(design.lefts, design.family.margins, strict=True)
    return [fit(f"{left} ~ {design.right}", data, margin, **options) for left, margin in pairs]


def in_two_stages(design: Design, frames: list[pd.DataFrame]) -> tuple[float, set[tuple[str, str]]]:
    """As the survival paper does: each margin alone, and then the dependence beside them."""
    options = {"step": "fixed", **design.steps}
    margins = margins_alone(design, frames[0], validation=frames[1], **options)
    own = design.family.parameters[:-1]
    train, stop, test = (
        frame.join(
            pd.DataFrame(
                np.hstack([np.log(margin.predict(frame, "params")) for margin in margins]),
                columns=own,
            )
        )
        for frame in frames
    )
    formulas = {name: f"~ 0 + offset({name})" for name in own}
    formulas["theta"] = f"{design.left} ~ {design.right}"
    start = dict.fromkeys(own, 0.0)
    result = fit(formulas, train, design.family, validation=stop, start=start, **options)
    terms = chosen(result) | chosen(margins[0], "1") | chosen(margins[1], "2")
    return nll(result, test), terms


def nll(result: db.BoostedGAMLSSResults, test: pd.DataFrame) -> float:
    spec = result.model.spec
    return -log_likelihood(result.get_distribution(test), spec.observed(spec.new_rows(test))).mean()


def replicate(name: str, method: str, seed: int) -> tuple[float, int, int, float]:
    """The test risk above the truth's, the true terms, the false terms and the seconds."""
    design, rng = DESIGNS[name], np.random.default_rng(seed)
    (train, _), (stop, _), (test, eta) = (design.draw(n, rng) for n in (TRAINING, VALIDATION, TEST))
    formula, started = f"{design.left} ~ {design.right}", time.process_time()
    if method == "separate margins":
        first, second = margins_alone(design, train)
        risk, terms = nll(first, test) + nll(second, test), chosen(first, "1") | chosen(second, "2")
    elif method == "published steps" and design.follow_up:
        risk, terms = in_two_stages(design, [train, stop, test])
    else:
        options = {"step": "fixed", "validation": stop, **design.steps}
        result = fit(formula, train, design.family, **{} if method == "default" else options)
        risk, terms = nll(result, test), chosen(result)
    seconds, true = time.process_time() - started, design.true_terms()
    model = db.BoostedGAMLSS.from_formula(formula, test, design.family)
    bounds = np.tile([-np.inf, np.inf, 0, 0, 1], (eta.shape[1], 1))
    best = -model.family.likelihood(bounds).log_likelihood(model._data.rows.response, eta).mean()
    return TEST * (risk - best), len(terms & true), len(terms - true), seconds


METHODS = {
    "default": replicate,
    "separate margins": replicate,
    # These take nearly all the time, so they are kept until the folder is deleted.
    "published steps": Memory(Path(__file__).with_name("output"), verbose=0).cache(replicate),
}


def main(count: int, words: str) -> None:
    print("| Design | Fit | Excess | Behind the default | True terms | False terms | Seconds |")
    print("|---" * 7 + "|")
    for name, design in DESIGNS.items():
        if words not in name:
            continue
        runs = {
            method: np.array([run(name, method, seed) for seed in range(count)])
            for method, run in METHODS.items()
        }
        default = runs["default"][:, 0]
        for method, scores in runs.items():
            excess, true, false, seconds = scores.T
            gaps = excess - default
            behind = f"{gaps.mean():.0f} ± {gaps.std(ddof=1) / count**0.5:.0f}" * (
                method != "default"
            )
            print(
                f"| {name * (method == 'default')} | {method} | {excess.mean():.0f} | {behind} | "
                f"{true.mean():.1f} of {len(design.true_terms())} | {false.mean():.1f} | "
                f"{seconds.mean():.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", db.ExtrapolationWarning)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10, " ".join(sys.argv[2:]))
