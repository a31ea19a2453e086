"""The coverage of 80% intervals under a wrong family, before and after ``calibrate``."""

from __future__ import annotations

import argparse
import warnings

import numpy as np
import pandas as pd

import distboost as db

MODELS = {
    "additive": db.BoostedGAMLSS,
    "boosted trees": db.BoostedSoftTrees,
    "soft tree": db.SoftTree,
}
#: The family that is fitted, the responses, and the classes of model.
DESIGNS = {
    "log-normal": ("NO", ["y"], list(MODELS)),
    "negative binomial": ("PO", ["count"], ["additive"]),
    "log-normal and t": (db.Copula("gaussian", margins=("NO", "NO")), ["y", "t"], ["additive"]),
}


def simulate(n: int, rng: np.random.Generator) -> pd.DataFrame:
    x, z = rng.uniform(size=n), rng.normal(size=n)
    return pd.DataFrame({
        "x": x,
        "y": np.exp(x + 0.8 * z),
        "t": x + (0.6 * z + 0.8 * rng.normal(size=n)) / np.sqrt(rng.chisquare(3, n) / 3),
        "count": rng.negative_binomial(2, 2 / (2 + np.exp(3 + x))),
    })  # fmt: skip


def coverage(result: db.BoostedGAMLSSResults, rows: pd.DataFrame, names: list[str]) -> list[float]:
    fitted = result.get_distribution(rows)
    margins = zip(names, getattr(fitted, "margins", [fitted]), strict=True)
    return [100 * rows[name].between(*margin.interval(0.8)).mean() for name, margin in margins]


def main(runs: int) -> None:
    warnings.simplefilter("ignore", db.DataWarning)
    found = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        train, held, test = simulate(400, rng), simulate(1000, rng), simulate(4000, rng)
        for truth, (family, names, kinds) in DESIGNS.items():
            for kind in kinds:
                model = MODELS[kind].from_formula(f"{' + '.join(names)} ~ x", train, family=family)
                fit = model.fit(threads=1)
                fits = {"fit": fit, **{f"{m} rows": fit.calibrate(held[:m]) for m in (100, 1000)}}
                for stage, result in fits.items():
                    shares = zip(names, coverage(result, test, names), strict=True)
                    found += [(truth, kind, name, stage, share) for name, share in shares]
    table = pd.DataFrame(found, columns=["truth", "model", "response", "stage", "coverage"])
    summary = table.groupby(list(table.columns[:4]), sort=False).coverage.agg(["mean", "std"])
    print(summary.unstack().round(1).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    main(**vars(parser.parse_args()))
