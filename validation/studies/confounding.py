"""Bias and coverage of a kept effect when selection must find its confounders.

Run ``python validation/studies/confounding.py [replicates]``; README.md has the figures.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import distboost as db

ROWS, CANDIDATES, EFFECT = 200, 20, 0.5
#: What the candidates add to the exposure and to the mean, and whether the exposure is binary.
DESIGNS = {
    "linear": (
        lambda x: x[0] + 0.7 * x[4] - 0.5 * x[9],
        lambda x: 0.3 * x[[0, 4, 9]].sum(0),
        False,
    ),
    "weak on the response": (
        lambda x: x[[0, 4, 9]].sum(0),
        lambda x: 0.12 * x[[0, 4, 9]].sum(0),
        False,
    ),
    "weak on the exposure": (
        lambda x: 0.15 * x[[0, 4, 9]].sum(0),
        lambda x: x[[0, 4, 9]].sum(0),
        False,
    ),
    "weak on both": (
        lambda x: 0.2 * x[[0, 4, 9]].sum(0),
        lambda x: 0.12 * x[[0, 4, 9]].sum(0),
        False,
    ),
    "curved": (
        lambda x: 0.7 * x[0] ** 2 + np.sin(2 * x[4]),
        lambda x: 0.2 * x[0] ** 2 + 0.3 * np.sin(2 * x[4]),
        False,
    ),
    "binary exposure": (
        lambda x: x[0] + 0.7 * x[4] + x[9],
        lambda x: 0.25 * x[[0, 4, 9]].sum(0),
        True,
    ),
    "no confounder": (lambda x: 0 * x[0], lambda x: 0.3 * x[[0, 4, 9]].sum(0), False),
}


def draw(design: str, seed: int) -> pd.DataFrame:
    """Neighbouring candidates correlate by 0.5; x12 moves the mean alone and x15 the scale."""
    rng, (pull, push, is_binary) = (
        np.random.default_rng([list(DESIGNS).index(design), seed]),
        DESIGNS[design],
    )
    lags = np.abs(np.subtract.outer(np.arange(CANDIDATES), np.arange(CANDIDATES)))
    x = np.linalg.cholesky(0.5**lags) @ rng.normal(size=(CANDIDATES, ROWS))
    a = rng.binomial(1, expit(pull(x))) if is_binary else rng.normal(pull(x))
    y = rng.normal(EFFECT * a + push(x) + np.sin(x[12]), np.exp(0.3 * x[15]))
    return pd.DataFrame(x.T).add_prefix("x").assign(a=a, y=y)


def estimate(design: str, seed: int) -> tuple[float, float, float]:
    model = db.BoostedGAMLSS.from_formula("y ~ keep(a) + bbs(.)", draw(design, seed))
    result = model.fit(threads=1, progress=False)
    return result.params["mu-a"], *result.conf_int().loc["mu-a"]


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print("| Confounding | Bias | Spread | Half-width | Coverage |\n|---|---|---|---|---|")
    for design in DESIGNS:
        value, lower, upper = np.array([estimate(design, seed) for seed in range(count)]).T
        covered = np.mean((lower <= EFFECT) & (upper >= EFFECT))
        figures = value.mean() - EFFECT, value.std(), np.nanmean(upper - lower) / 2
        print(
            f"| {design} | " + " | ".join(f"{f:.3f}" for f in figures) + f" | {covered:.1%} |",
            flush=True,
        )
