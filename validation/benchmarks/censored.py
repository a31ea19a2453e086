"""Censored fits without selection beside survreg and lifelines, on one thread."""

from __future__ import annotations

import lifelines
import numpy as np
import pandas as pd
from measure import cpu_seconds, run_r, show
from threadpoolctl import threadpool_limits

import distboost as db

#: survreg's name for each family, and lifelines' model.
PEERS = {
    "WEI": ("weibull", lifelines.WeibullAFTFitter),
    "LOGNO": ("lognormal", lifelines.LogNormalAFTFitter),
    "LOGLOG": ("loglogistic", lifelines.LogLogisticAFTFitter),
}
RIGHT, INTERVAL = "Surv(time, event)", "Surv(lower, upper, type='interval2')"


def simulate(rows: int, columns: int) -> pd.DataFrame:
    """Weibull times, of which about half are censored, as they are and between yearly visits."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    true = np.exp(1.5 + x @ rng.normal(0, 0.6 / columns**0.5, columns)) * rng.weibull(1.5, rows)
    end = rng.uniform(0, 8, rows)
    last = np.ceil(end)
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(
        time=np.minimum(true, end),
        event=(true < end).astype(int),
        lower=np.minimum(np.floor(true), last).clip(1e-3),
        upper=np.where(true < last, np.ceil(true), np.nan),
    )


def by_lifelines(data: pd.DataFrame, family: str, left: str) -> float:
    model, x = PEERS[family][1](), data.filter(like="x")
    if left == RIGHT:
        model.fit(x.join(data[["time", "event"]]), "time", "event")
    else:
        model.fit_interval_censoring(
            x.join(data[["lower", "upper"]].fillna(np.inf)), "lower", "upper"
        )
    return model.log_likelihood_


def compare(rows: int, columns: int, family: str, left: str) -> None:
    print(f"{left}, {family}, {rows:,} rows, {columns} covariates")
    data = simulate(rows, columns)
    formula = f"{left} ~ {' + '.join(data.filter(like='x'))}"
    llf, survreg = run_r("censored.R", data, formula, PEERS[family][0])

    def fit() -> db.BoostedGAMLSSResults:
        model = db.BoostedGAMLSS.from_formula({"mu": formula}, data, family)
        return model.fit(select=False, threads=1, progress=False)

    ours, result = cpu_seconds(fit, 3)
    theirs, _ = cpu_seconds(lambda: by_lifelines(data, family, left))
    is_target = rows == 100_000
    show("our fit", ours, "s")
    show("its log-likelihood's distance from survreg's", abs(result.llf - llf), most=0.05)
    show("survreg's time over ours", survreg / ours, least=1 if is_target else None)
    show("lifelines' time over ours", theirs / ours, least=5 if is_target else None)


if __name__ == "__main__":
    with threadpool_limits(1):
        for family in PEERS:
            compare(100_000, 10, family, RIGHT)
        compare(100_000, 10, "WEI", INTERVAL)
        compare(100_000, 2, "WEI", RIGHT)
        compare(100_000, 50, "WEI", RIGHT)
        compare(1_000, 10, "WEI", RIGHT)
