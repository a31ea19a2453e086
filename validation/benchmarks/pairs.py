"""Whole fits of censored and discrete pairs beside continuous ones, under each copula."""

from __future__ import annotations

import numpy as np
import pandas as pd
from distributions_data import DEPENDENCE
from measure import cpu_seconds, show
from scipy import special
from threadpoolctl import threadpool_limits

import distboost as db

ROWS, COVARIATES = 20_000, 5
VISITS = "Surv(lower{0}, upper{0}, type='interval2')"
#: The left side and the family of each margin. The first two are continuous.
PAIRS = {
    "two Normal": [("normal{}", "NO")] * 2,
    "log-normal and log-logistic": [("exp(normal{})", "LOGNO"), ("size{}", "LOGLOG")],
    "two binary": [("ill{}", "BI")] * 2,
    "binary and Normal": [("ill{}", "BI"), ("normal{}", "NO")],
    "two right-censored times": [("Surv(time{0}, event{0})", "WEI")] * 2,
    "two Poisson": [("poisson{}", "PO")] * 2,
    "two negative binomial": [("count{}", "NBI")] * 2,
    "two interval-censored times": [(VISITS, "WEI")] * 2,
}


def simulate(copula: str) -> pd.DataFrame:
    """Two latent responses, each recorded in every way."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, COVARIATES))
    latent = db.Copula(copula, ("NO", "NO"))(0, 1, 0, 1, *DEPENDENCE[copula]).rvs(ROWS, rng)
    data = pd.DataFrame(x).add_prefix("x")
    for k, z in enumerate(latent.T, start=1):
        u, shift = special.ndtr(z), 0.4 * x[:, k - 1] + 0.3 * x[:, k]
        time, end = db.family("WEI")(np.exp(shift), 1.5).ppf(u), rng.exponential(2, ROWS)
        columns = {
            "normal": z + shift,
            "size": db.family("LOGLOG")(np.exp(shift), 3).ppf(u),
            "ill": u > special.expit(-shift),
            "time": np.minimum(time, end),
            "event": time <= end,
            "poisson": db.family("PO")(np.exp(1 + shift)).ppf(u),
            "count": db.family("NBI")(np.exp(1 + shift), 0.5).ppf(u),
            "lower": np.floor(4 * time) / 4,
            "upper": np.floor(4 * time + 1) / 4,
        }
        data = data.assign(**{f"{name}{k}": values for name, values in columns.items()})
    return data


def fit_seconds(data: pd.DataFrame, copula: str, pair: list[tuple[str, str]]) -> float:
    left = " + ".join(text.format(k) for k, (text, _) in enumerate(pair, start=1))
    formula = f"{left} ~ {' + '.join(f'x{j}' for j in range(COVARIATES))}"
    family = db.Copula(copula, [margin for _, margin in pair])

    def fit() -> db.BoostedGAMLSSResults:
        return db.BoostedGAMLSS.from_formula(formula, data, family).fit(threads=1, progress=False)

    return cpu_seconds(fit, 3)[0]


if __name__ == "__main__":
    with threadpool_limits(1):
        for copula in DEPENDENCE:
            print(f"{copula} copula, {ROWS:,} rows, {COVARIATES} covariates for each parameter")
            data = simulate(copula)
            times = {name: fit_seconds(data, copula, pair) for name, pair in PAIRS.items()}
            normal, other, *names = times
            for name in (normal, other):
                show(name, times[name], "s")
            for name in names:
                show(f"{name}, over two Normal", times[name] / times[normal], most=3)
