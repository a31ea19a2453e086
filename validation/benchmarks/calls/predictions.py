"""The predicted distributions, and the prediction of one row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import distboost as db
from calls.entries import SMALL, TERMS, Case, Entry, normal, rows
from calls.methods import saved


def distributions() -> Iterator[Entry]:
    """The methods of frozen distributions, beside the density."""
    count = SMALL
    data = rows(count)
    single = Case("WEI", count, f"positive ~ {TERMS}", "WEI")
    counts = Case("NBI", count, f"count ~ {TERMS}", "NBI")
    mixed = Case("new groups", count, f"positive ~ {TERMS} + brandom(site)", "WEI")
    pair = Case("copula", count, f"positive + z ~ {TERMS}", db.Copula("gumbel", ("WEI", "NO")))
    discrete = replace(pair, label="counts", formula=f"count + is_ill ~ {TERMS}")
    discrete = replace(discrete, family=db.Copula("gaussian", ("PO", "BI")))
    y, both = data.positive.to_numpy(), data[["positive", "z"]].to_numpy()
    whole, wholes = data["count"].to_numpy(), data[["count", "is_ill"]].to_numpy(float)

    def calls(names: str, *arguments: Any) -> dict[str, Any]:
        return {name: methodcaller(name, *arguments) for name in names.split()}

    of_any = calls("mean median var std rvs")
    of_one = of_any | calls("support interval") | calls("ppf isf", 0.1) | calls("return_level", 50)
    of_one |= calls(
        "logpdf pdf mass logcdf logsf cdf sf hazard cumulative_hazard restricted_mean", y
    )
    of_one |= calls("return_period crps", y) | calls("log_probability", y, 2 * y)
    of_two = of_any | calls("pdf cdf sf energy conditional_logtails", both)
    of_two |= calls("kendall_tau") | calls("probability", both, both + 1)
    of_two |= {"given, median": lambda own: own.given(0, y).median()}
    for case, uses, at in (
        (single, of_one, y),
        (mixed, of_one, y),
        (counts, calls("pmf logpmf", whole), whole),
        (pair, of_two, both),
        (discrete, calls("pmf cdf energy", wholes) | calls("correlation"), wholes),
    ):
        frozen = cache(
            lambda own=case: own.result.get_distribution(data, random_effects="marginal")
        )
        density = lambda frozen=frozen, at=at: frozen().logpdf(at)  # noqa: E731
        for name, use in uses.items():
            job = lambda frozen=frozen, use=use: use(frozen())  # noqa: E731
            yield Entry(f"distribution's {name}: {case.name}", job, "logpdf", density)


def classes_returned() -> list[type]:
    """Those whose methods are public, though users never name the class."""
    result = normal(SMALL).result
    return [type(result.get_prediction()), type(result.get_distribution()), type(result.summary())]


def one_row() -> Iterator[Entry]:
    """Models of ten terms, all of them in use in every parameter, beside statsmodels' OLS."""
    rng, count = np.random.default_rng(2027), 2_000
    numbers, factors = [f"x{j}" for j in range(10)], [f"g{j}" for j in range(10)]
    data = pd.DataFrame({name: rng.uniform(size=count) for name in [*numbers, "y", "z"]})
    data = data.assign(**{name: rng.choice(list("abcd"), count) for name in factors})
    splines, row = [f"bbs({name})" for name in numbers], data[:1]
    for label, terms in {
        "lines": numbers,
        "factors": factors,
        "splines": splines,
        "a mixture": numbers[:4] + factors[:3] + splines[7:],
    }.items():
        right = " + ".join(terms)
        like = right.replace("bbs", "bs").replace(")", ", df=10)")
        ols = partial(smf.ols(f"y ~ {like}", data).fit().predict, row)
        single, pair = (
            db.BoostedGAMLSS.from_formula(f"{left} ~ {right}", data, family).fit(select=False)
            for left, family in (("y", "NO"), ("y + z", db.Copula("gaussian", ("NO", "NO"))))
        )
        for kind, result in (("NO", single), ("copula", pair), ("loaded", db.load(saved(single)))):
            yield Entry(
                f"predict one row: {label}, {kind}", partial(result.predict, row), "OLS", ols
            )
