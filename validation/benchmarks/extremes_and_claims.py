"""Plain fits of GEV and TW beside mgcv's gevlss and twlss, on one thread."""

from __future__ import annotations

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import cpu_seconds, run_r, show_row
from threadpoolctl import threadpool_limits

import distboost as db

#: A test row beyond a fitted end point counts as this far below the median log density.
IMPOSSIBLE = 15.0
#: After so many CPU seconds mgcv has failed.
LIMIT = 15


def simulate(family: str, rows: int, nu: float, seed: int) -> pd.DataFrame:
    """Of four covariates, two act on the location and one on the scale."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(-1, 1, (rows + 5000, 4)), columns=list("abcd"))
    signal, scale = 0.8 * x.a + 0.5 * np.sin(3 * x.b), np.exp(0.3 * x.c)
    first = (50 + 10 * signal, 5 * scale) if family == "GEV" else (np.exp(signal), 5 * scale)
    y = db.family(family)(*first, nu).rvs(random_state=rng)
    return x.assign(y=y, test=(x.index >= rows).astype(int))


def compare(data: pd.DataFrame, family: str) -> list[float]:
    """Our test NLL and mgcv's, and the CPU seconds of each. Numbers of ten values are smoothed."""
    training, test = (data[data.test == side].drop(columns="test") for side in (0, 1))
    x = training.drop(columns="y")
    smooth = {name for name in x.select_dtypes("number") if x[name].nunique() >= 10}

    def terms(spelling: str) -> str:
        return " + ".join(spelling.format(name) if name in smooth else name for name in x)

    def fit() -> db.BoostedGAMLSSResults:
        model = db.BoostedGAMLSS.from_formula(f"y ~ {terms('bbs({})')}", training, family)
        return model.fit(threads=1, progress=False)

    ours, result = cpu_seconds(fit, 3)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.csv")
        arguments = data, family, terms("s({}, bs='cr')"), out
        try:
            (theirs,) = run_r("extremes_and_claims.R", *arguments, limit=LIMIT)
        except subprocess.CalledProcessError:
            return [np.nan] * 4
        fitted = result.get_distribution(test), db.family(family)(**pd.read_csv(out))
    logs = np.array([own.logpdf(test.y) for own in fitted])
    logs[np.isinf(logs)] = np.median(logs) - IMPOSSIBLE
    return [*-logs.mean(axis=1), ours, theirs]


def report(label: str, runs: list[list[float]]) -> None:
    """The means over the runs in which mgcv gave a fit."""
    nll, their_nll, seconds, theirs = np.nanmean(runs, axis=0)
    failed = f"{np.isnan(runs).any(axis=1).sum()} of {len(runs)}"
    times = f"{1e3 * seconds:.0f}", f"{theirs / seconds:.0f}"
    show_row(label, failed, f"{nll:.4f}", f"{their_nll:.4f}", *times)


if __name__ == "__main__":
    warnings.simplefilter("ignore", db.ExtrapolationWarning)
    print("| Family, nu, rows | mgcv failed | Our NLL | mgcv's | Our ms | mgcv over ours |")
    cases = [("GEV", nu, rows) for rows in (300, 2000) for nu in (-0.3, 0.2)]
    with threadpool_limits(1):
        for family, nu, rows in [*cases, ("TW", 1.5, 500), ("TW", 1.5, 5000)]:
            runs = [compare(simulate(family, rows, nu, seed), family) for seed in range(5)]
            report(f"{family}, {nu}, {rows:,}", runs)
