"""Whole fits of OL and MN beside MASS, nnet, mgcv and statsmodels, on one thread."""

from __future__ import annotations

import subprocess
import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
from measure import cpu_seconds, run_r, show_row
from statsmodels.miscmodels.ordinal_model import OrderedModel
from threadpoolctl import threadpool_limits

import distboost as db

#: The family, rows, covariates and classes, and whether the terms are splines.
CASES = [
    ("OL", 500, 5, 4, False), ("OL", 100_000, 10, 5, False), ("OL", 2000, 10, 100, False),
    ("MN", 500, 5, 4, False), ("MN", 100_000, 10, 5, False), ("MN", 3000, 5, 60, False),
    ("OL", 500, 3, 4, True), ("OL", 20_000, 3, 5, True),
    ("MN", 500, 3, 4, True), ("MN", 20_000, 3, 4, True),
]  # fmt: skip
IN_R = {
    ("OL", False): "polr",
    ("MN", False): "multinom",
    ("OL", True): "ocat",
    ("MN", True): "mgcv_multinom",
}
R_SECONDS = 60


def simulate(family: str, rows: int, width: int, classes: int, bends: bool) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(rows, width))).add_prefix("x")
    signal = np.column_stack([x.x0, np.sin(2 * x.x1) if bends else x.x1, x.x2 / 2])
    if family == "OL":
        return x.assign(y=pd.qcut(signal.sum(1) + rng.logistic(size=rows), classes, labels=False))
    utilities = signal @ rng.normal(size=(3, classes)) / 2 + rng.gumbel(size=(rows, classes))
    return x.assign(y=utilities.argmax(axis=1))


def statsmodels_fit(family: str, data: pd.DataFrame) -> float:
    formula = f"y ~ {' + '.join(data.columns.drop('y'))}"
    if family == "MN":
        return sm.MNLogit.from_formula(formula, data).fit(disp=False).llf
    model = OrderedModel.from_formula(formula, data, distr="logit")
    return model.fit(method="lbfgs", maxiter=1000, disp=False).llf


def report(family: str, rows: int, width: int, classes: int, bends: bool) -> None:
    data, repeats = simulate(family, rows, width, classes, bends), 5 if rows <= 500 else 1

    def fit() -> float:
        model = db.BoostedGAMLSS.from_formula("y ~ bbs(.)" if bends else "y ~ .", data, family)
        return model.fit(select=False, threads=1, progress=False).llf

    ours, llf = cpu_seconds(fit, 3 * repeats)
    cells = [f"{family}, {classes}", f"{rows:,}", f"{width} {'splines' if bends else 'lines'}"]
    cells.append(f"{1e3 * ours:.3g}")
    try:
        theirs, their_llf = run_r("classes.R", data, IN_R[family, bends], limit=R_SECONDS)
        cells += [f"{theirs / ours:.3g}", f"{llf - their_llf:.2f}"]
    except subprocess.CalledProcessError as error:
        cells += [f"over {R_SECONDS / ours:.0f}" if error.returncode < 0 else "failed", ""]
    if not bends:
        theirs, their_llf = cpu_seconds(lambda: statsmodels_fit(family, data), repeats)
        cells += [f"{theirs / ours:.3g}", f"{llf - their_llf:.2f}"]
    show_row(*cells)


if __name__ == "__main__":
    print("Family and classes, rows, terms, our ms; for R and statsmodels: times ours, llf behind")
    with threadpool_limits(1):
        for number in map(int, sys.argv[1:]) if sys.argv[1:] else range(len(CASES)):
            report(*CASES[number])
