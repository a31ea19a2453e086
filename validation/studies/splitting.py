"""The family-wise error and the power of `split_inference` among 1,000 candidates.

Run ``python validation/studies/splitting.py [replicates]``; README.md has the figures.
"""

import sys

import numpy as np
import pandas as pd
from scipy import signal

import distboost as db

ROWS, CANDIDATES, SPLITS, ALPHA = 400, 1000, 10, 0.05
GAUSSIAN = db.Copula("gaussian", ("NO", "NO"))


def candidates(rng: np.random.Generator, rows: int = ROWS, rho: float = 0.5) -> pd.DataFrame:
    """Neighbours correlate by rho."""
    noise = rng.normal(size=(rows, CANDIDATES + 50)) * np.sqrt(1 - rho**2)
    return pd.DataFrame(signal.lfilter([1], [1, -rho], noise)[:, 50:]).add_prefix("x")


def normal(rng: np.random.Generator) -> tuple[db.BoostedGAMLSS, set[str]]:
    x = candidates(rng)
    y = rng.normal(0.6 * x.x0 - 0.4 * x.x10 + 0.2 * x.x20, np.exp(0.4 * x.x30))
    truth = {"mu-x0", "mu-x10", "mu-x20", "sigma-x30"}
    return db.BoostedGAMLSS.from_formula("y ~ .", x.assign(y=y)), truth


def close_neighbours(rng: np.random.Generator) -> tuple[db.BoostedGAMLSS, set[str]]:
    x = candidates(rng, rho=0.9)
    y = rng.normal(0.8 * x.x10 - 0.4 * x.x100 + 0.25 * x.x200)
    return db.BoostedGAMLSS.from_formula("y ~ .", x.assign(y=y)), {"mu-x10", "mu-x100", "mu-x200"}


def skewed_noise(rng: np.random.Generator) -> tuple[db.BoostedGAMLSS, set[str]]:
    data = candidates(rng).assign(y=rng.exponential(size=ROWS))
    return db.BoostedGAMLSS.from_formula("y ~ .", data), set()


def repeated_counts(rng: np.random.Generator) -> tuple[db.BoostedGAMLSS, set[str]]:
    """Four visits of each person, whose own level the model leaves out."""
    who = np.arange(2 * ROWS) // 4
    x = candidates(rng, ROWS // 2).iloc[who].reset_index(drop=True)
    y = rng.poisson(np.exp(0.6 * x.x0 - 0.4 * x.x10 + rng.normal(0, 0.4, ROWS // 2)[who]))
    model = db.BoostedGAMLSS.from_formula("y ~ .", x.assign(y=y), "PO", groups=who)
    return model, {"mu-x0", "mu-x10"}


def copula(rng: np.random.Generator) -> tuple[db.BoostedGAMLSS, set[str]]:
    x = candidates(rng)
    truth = GAUSSIAN(
        mu1=0.6 * x.x0, sigma1=1, mu2=0.6 * x.x10, sigma2=1, theta=np.tanh(0.5 * x.x20)
    )
    a, b = truth.rvs(random_state=rng).T
    model = db.BoostedGAMLSS.from_formula("cbind(a, b) ~ .", x.assign(a=a, b=b), GAUSSIAN)
    return model, {"mu1-x0", "mu2-x10", "theta-x20"}


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print("| Design | Any false term in fit() | Any false p < 0.05 | True terms found |")
    print("|---|---|---|---|")
    for number, design in enumerate(
        (normal, close_neighbours, skewed_noise, repeated_counts, copula)
    ):
        outcomes = []
        for seed in range(count):
            model, truth = design(np.random.default_rng([number, seed]))
            path = model.fit(threads=1, progress=False).path
            chosen = set(path.parameter + "-" + path.term)
            pvalues = model.split_inference(SPLITS, threads=1, progress=False).pvalues
            found = set(pvalues.index[pvalues < ALPHA])
            power = len(found & truth) / len(truth) if truth else np.nan
            outcomes.append((bool(chosen - truth), bool(found - truth), power))
        shares = " | ".join(f"{share:.0%}" for share in np.mean(outcomes, axis=0))
        print(f"| {design.__name__.replace('_', ' ')} | {shares} |", flush=True)
