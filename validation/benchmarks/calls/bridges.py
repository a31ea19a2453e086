"""The other ways in: a fresh process, scikit-learn, and R in both directions."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from measure import run_r

import distboost as db
from calls.entries import FEATURES, LINES, SIZES, SMALL, TERMS, Case, Entry, Seconds, normal
from calls.fits import beside, trees
from distboost import sklearn

SCRIPT = """
import numpy as np, pandas as pd
data = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=list("yxz"))
str({}("y ~ x + z", data).fit().summary())
"""


def _in_fresh_python(code: str) -> Seconds:
    """The least of five, of which the first may write the bytecode."""
    timed = f"{code}\nimport time; print(time.process_time())"
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}
    run = partial(subprocess.check_output, [sys.executable, "-c", timed], env=env)
    return Seconds(min(float(run()) for _ in range(5)))


def imports() -> Iterator[Entry]:
    def fresh(code: str) -> Callable[[], Seconds]:
        return partial(_in_fresh_python, code)

    pandas = fresh("import pandas")
    yield Entry("import distboost", fresh("import distboost"), "import pandas", pandas)
    yield Entry(
        "import of all its names", fresh("from distboost import *"), "import pandas", pandas
    )
    ours = fresh("import distboost as db" + SCRIPT.format("db.BoostedGAMLSS.from_formula"))
    theirs = fresh("import statsmodels.formula.api as smf" + SCRIPT.format("smf.ols"))
    yield Entry("a script that imports, fits and prints", ours, "the same with OLS", theirs)


def estimators() -> Iterator[Entry]:
    for count in SIZES:
        additive = Case("additive", count, f"y ~ {LINES}")
        for estimator, case in (
            (sklearn.BoostedGAMLSSRegressor(), additive),
            (sklearn.BoostedSoftTreesRegressor(), trees(count)),
            (sklearn.BoostedGAMLSSClassifier(), _of_classes(additive)),
            (sklearn.BoostedSoftTreesClassifier(), _of_classes(trees(count))),
        ):
            yield from _of_estimator(estimator, case)


def _of_classes(case: Case) -> Case:
    return replace(case, formula=f"choice ~ {LINES}", family="MN")


def _of_estimator(estimator: Any, case: Case) -> Iterator[Entry]:
    X, y = case.data[FEATURES], case.data[case.formula.split()[0]]
    name = f"{type(estimator).__name__}, {case.count:,} rows"
    fitted = cache(partial(estimator.fit, X, y))
    yield Entry(f"fit: {name}", partial(estimator.fit, X, y), "from_formula", case.fit)
    jobs = {
        "score": lambda: fitted().score(X, y),
        "feature_importances_": lambda: fitted().feature_importances_,
    }
    if case.family == "NO":
        jobs["log_likelihood_scorer"] = lambda: sklearn.log_likelihood_scorer(fitted(), X, y)
    for method in ("predict", "predict_distribution", "predict_proba", "predict_log_proba"):
        if hasattr(estimator, method):
            jobs[method] = lambda method=method: getattr(fitted(), method)(X)
    for method, job in jobs.items():
        yield Entry(f"{method}: {name}", job, "the result's predict", case.predict)
    row = X[:1]
    one_row = case.job(lambda result, _: result.predict(row))
    yield Entry(f"predict one row: {name}", lambda: fitted().predict(row), "the result's", one_row)


def r_from_python() -> Iterator[Entry]:
    from rpy2 import robjects
    from rpy2.robjects import pandas2ri

    converter = robjects.default_converter + pandas2ri.converter
    for count in SIZES:
        plain = normal(count)
        plain.data[["y", *FEATURES]].to_csv("rows.csv", index=False)
        frame = robjects.r["read.csv"]("rows.csv")

        def by_rpy2(frame: Any = frame) -> object:
            with converter.context():
                return converter.rpy2py(frame)

        size = f"{count:,} rows"
        yield Entry(f"r.to_pandas: {size}", partial(db.r.to_pandas, frame), "rpy2's", by_rpy2)
        for name, use in {
            "fit of an R frame": lambda *_, own=frame: db.BoostedGAMLSS.from_formula(
                f"y ~ {TERMS}", own
            ).fit(),
            "r.to_list": lambda result, _: db.r.to_list(result),
            "r.write_rds": lambda result, _: db.r.write_rds(result, "fit.rds"),
            "r.parameters": db.r.parameters,
            "r.crosscheck": lambda result, _: db.r.crosscheck(result),
        }.items():
            yield Entry(f"{name}: {size}", plain.job(use), "fit", plain.fit)
    for count in (SMALL, 5_000):
        native = Case("GA", count, f"positive ~ {TERMS}", "GA")
        yield from beside([replace(native, label="r.family GA", family=db.r.family("GA"))], native)


def python_from_r() -> Iterator[Entry]:
    """Calls through reticulate, beside the same in Python."""
    for count in SIZES:
        plain = normal(count)
        data = plain.data[["y", *FEATURES]]
        seconds = cache(partial(run_r, "every_call.R", sys.executable, data, plain.formula))
        row = plain.data[:1]
        for j, (name, own) in enumerate({
            "fit": plain.fit,
            "predict": plain.predict,
            "predict one row": plain.job(lambda result, _, row=row: result.predict(row)),
            "summary": plain.job(lambda result, _: result.summary().as_text()),
        }.items()):  # fmt: skip
            job = partial(_pick, seconds, j)
            yield Entry(f"{name} through reticulate: {count:,} rows", job, "in Python", own)


def _pick(seconds: Callable[[], list[float]], j: int) -> Seconds:
    return Seconds(seconds()[j])
