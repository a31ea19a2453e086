"""The tails of 80% intervals for censored responses under a wrong family, around ``calibrate``.

A limit counts as missed only where the study could have seen that: above a limit of detection, and
before the end of all follow-up.
"""

from __future__ import annotations

import argparse
import warnings

import numpy as np
import pandas as pd

import distboost as db

#: The left side, the fitted family, and the range that can be seen.
DESIGNS = {
    "random censoring": ("Surv(t_random, e_random)", "EXP", (0, np.inf)),
    "censoring by risk": ("Surv(t_risk, e_risk)", "EXP", (0, np.inf)),
    "end of follow-up": ("Surv(t_end, e_end)", "EXP", (0, 2.5)),
    "visits": ('Surv(before, after, type="interval2")', "EXP", (0, 6)),
    "detection limit": ("censored(y, left=1.5)", "NO", (1.5, np.inf)),
    "right family": ("Surv(t_random, e_random)", "LOGNO", (0, np.inf)),
}


def simulate(n: int, rng: np.random.Generator) -> pd.DataFrame:
    x = rng.uniform(size=n)
    y = np.exp(1.5 * x + 0.5 * rng.normal(size=n))
    visits = np.sort(rng.uniform(0, 6, (n, 4)), axis=1)
    data = {
        "x": x,
        "y": y,
        "before": np.where(visits < y[:, None], visits, 0).max(axis=1),
        "after": np.where(visits >= y[:, None], visits, np.inf).min(axis=1),
    }
    censoring = {
        "random": rng.exponential(5, n),
        "risk": rng.exponential(np.exp(0.3 + 2.5 * x)),
        "end": rng.uniform(1, 3.5, n).clip(None, 2.5),
    }
    for name, time in censoring.items():
        data |= {f"t_{name}": np.minimum(y, time), f"e_{name}": y <= time}
    return pd.DataFrame(data)


def misses(
    lower: np.ndarray, upper: np.ndarray, y: pd.Series, seen: tuple[float, float]
) -> list[float]:
    lower, upper, values = (np.clip(own, *seen) for own in (lower, upper, y))
    return [100 * np.mean(values < lower), 100 * np.mean(values > upper)]


def main(runs: int) -> None:
    warnings.simplefilter("ignore", db.DataWarning)
    found = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        train, held, test = simulate(400, rng), simulate(1000, rng), simulate(4000, rng)
        for design, (left, family, seen) in DESIGNS.items():
            fit = db.BoostedGAMLSS.from_formula({"mu": f"{left} ~ x"}, train, family).fit(threads=1)
            fits = {"fit": fit, **{f"{m} rows": fit.calibrate(held[:m]) for m in (100, 1000)}}
            ends = {name: own.get_distribution(test).interval(0.8) for name, own in fits.items()}
            ends["truth"] = db.family("LOGNO")(1.5 * test.x, 0.5).interval(0.8)
            found += [(design, name, *misses(*own, test.y, seen)) for name, own in ends.items()]
    table = pd.DataFrame(found, columns=["design", "stage", "below", "above"])
    summary = table.groupby(["design", "stage"], sort=False).agg(["mean", "sem"])
    print(summary.round(1).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    main(**vars(parser.parse_args()))
