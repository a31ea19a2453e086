"""A random intercept of many levels beside lme4's `lmer`, on simulated data and one thread."""

from __future__ import annotations

import numpy as np
import pandas as pd
from measure import cpu_seconds, run_r, show
from threadpoolctl import threadpool_limits

import distboost as db

ROWS, LEVELS, VARIANCE = 100_000, 10_000, 0.5


def simulate(rows: int, levels: int) -> pd.DataFrame:
    """Groups of unequal size, each with at least one row."""
    rng = np.random.default_rng(0)
    group = rng.permutation(np.r_[np.arange(levels), rng.integers(levels, size=rows - levels)])
    x, intercepts = rng.normal(size=rows), rng.normal(0, np.sqrt(VARIANCE), levels)
    g = pd.Categorical.from_codes(group, [f"g{level}" for level in range(levels)])
    return pd.DataFrame({"y": rng.normal(1 + 0.5 * x + intercepts[group]), "x": x, "g": g})


def fit(data: pd.DataFrame) -> db.BoostedGAMLSSResults:
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x + brandom(g)"}, data)
    return model.fit(threads=1, progress=False)


def main() -> None:
    print(f"{ROWS:,} rows, {LEVELS:,} levels, true variance {VARIANCE}")
    data = simulate(ROWS, LEVELS)
    peer_variance, peer_seconds = run_r("random_effects.R", data)
    show("lmer", peer_seconds, "s")
    show("lmer's variance", peer_variance)
    # A first fit imports modules, which R's time leaves out too.
    fit(simulate(200, 20))
    with threadpool_limits(1):
        seconds, result = cpu_seconds(lambda: fit(data))
    show("our fit", seconds, "s")
    show("lmer's time over ours", peer_seconds / seconds, least=1)
    variance = result.variance_components()["variance"].item()
    show("our variance", variance)
    show("its distance from lmer's", 100 * abs(variance / peer_variance - 1), "%", most=2)


if __name__ == "__main__":
    main()
