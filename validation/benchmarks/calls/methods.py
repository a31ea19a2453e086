"""The methods of results: tables, inference, explanation and saving."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

import distboost as db
from calls.entries import LINES, SIZES, SMALL, TERMS, Case, Entry, Job, normal, rows, wide_rows
from calls.fits import trees

Use = Callable[[Any, Any], object]


def call(name: str, *arguments: Any, **options: Any) -> Use:
    """A method of the result, on its training rows."""
    return lambda result, _: getattr(result, name)(*arguments, **options)


def plain_calls(names: str) -> dict[str, Use]:
    return {name: call(name) for name in names.split()}


def attributes(names: str) -> dict[str, Use]:
    return {", ".join(names.split()): lambda result, _: attrgetter(*names.split())(result)}


def saved(result: Any) -> io.BytesIO:
    result.save(file := io.BytesIO())
    file.seek(0)
    return file


def _held_out(data: pd.DataFrame) -> pd.DataFrame:
    return (wide_rows if "town" in data else rows)(len(data) + 1)


def formats(table: Any) -> object:
    return table.as_text(), table.as_html(), table.as_latex(), table.as_csv()


def whole_prediction(prediction: Any) -> object:
    return prediction.predicted_mean, prediction.se_mean, prediction.conf_int()


#: Of any model.
OF_ANY: dict[str, Use] = {
    **attributes("aic bic edf df_resid llf nobs mstop converged cov_type use_t"),
    **attributes("params bse tvalues pvalues"),
    **attributes("family meanings model start risk held_out_risk path selected"),
    **attributes("default_model_infos fittedvalues"),
    **attributes("resid resid_response resid_pearson"),
    **plain_calls("importance contributions risk_table residual_table get_distribution"),
    "summary, as_text, as_html, as_latex, as_csv": lambda own, _: formats(own.summary()),
    "predict_batches": lambda own, data: list(own.predict_batches(data)),
    "predict std": call("predict", None, "std"),
    "calibrate": lambda own, data: own.calibrate(_held_out(data)),
    "explain": lambda own, data: own.explain(data[:100]),
    "interactions": call("interactions"),
    "marginal_effect": call("marginal_effect", "x1"),
    "marginal_effect of medians": call("marginal_effect", "x1", "median", by="sex"),
    "contrast": call("contrast", "sex"),
    "contrast of medians": call("contrast", {"x3": 1}, "median", by="ward"),
    "centiles": call("centiles", "x1"),
    "map_table": call("map_table", "x1", "x2"),
    "save": lambda own, _: saved(own),
    "save, load": lambda own, _: db.load(saved(own)),
    "remove_data, pickle": lambda own, _: pickle.dumps((own := copy(own)).remove_data() or own),
}
OF_ADDITIVE: dict[str, Use] = {
    **plain_calls("conf_int cov_params wald_test_terms coefficient_paths get_robustcov_results"),
    "effect": lambda own, _: own.effect("x1", next(iter(own.meanings))),
    "t_test, wald_test, f_test": lambda own, _: [
        test(own.bse.dropna().index[0] + " = 0") for test in (own.t_test, own.wald_test, own.f_test)
    ],
    "coefficient_table, cells": lambda own, _: own.coefficient_table().cells,
    "predicted, predicted_mean, se, se_mean": lambda own, data: whole_prediction(
        own.get_prediction(data)
    ),
    "get_prediction average": lambda own, data: whole_prediction(
        own.get_prediction(data, average=True)
    ),
    "centiles with intervals": call("centiles", "x1", interval="pointwise"),
    "simultaneous band": call("marginal_effect", "x1", interval="simultaneous"),
}
#: The rows that a call must predict, where they are not the model's own.
ROWS = {
    "marginal_effect": 25_000, "marginal_effect of medians": 50_000, "simultaneous band": 25_000,
    "map_table": 10_000, "centiles": 1_000, "centiles with intervals": 1_000,
    "explain": 20_000, "interactions": 100_000,
    "density_table": 100_000, "survival_table": 40_000,
}  # fmt: skip
#: These make tables of the coefficients, whatever the rows.
TABLES = ("params", "summary", "conf_int", "cov_params", "wald", "t_test", "coefficient_table")
OF_ALL = ("marginal", "simultaneous", "centile", "contrast", "map", "predict marginal")
FIGURES: dict[str, Use] = {
    **plain_calls("plot_residuals plot_risk plot_importance plot_contributions plot_explanation"),
    "plot_marginal_effect": call("plot_marginal_effect", "x1"),
}


@cache
def models(count: int) -> list[tuple[Case, dict[str, Use], dict[str, Use]]]:
    """Each with the methods and the figures that are timed on it, beyond `OF_ANY`."""
    plain, fewer = normal(count), min(count, 5_000)
    kept = replace(plain, label="select=False", fitting={"select": False})
    small = replace(kept, formula="y ~ x3")
    pair = db.Copula("clayton", ("GA", "NO"))
    return [
        (plain, OF_ADDITIVE | {
            "centile_table": call("centile_table", "x1"),
            "vuong_test": lambda own, _: own.vuong_test(small.result),
            "from_frame": lambda own, _: formats(db.JournalTable.from_frame(own.importance())),
        }, FIGURES | plain_calls("plot_effect plot_paths plot_interactions") | {
            "plot_centiles": call("plot_centiles", "x1"),
            "plot_map": call("plot_map", "x1", "x2"),
            "plot_deselection_path": lambda own, _: own.plot_deselection_path(_path(own)),
            "plot of stability": lambda own, _: _stability(own).plot(),
        }),
        (kept, OF_ADDITIVE | {
            "compare_lr_test": lambda own, _: own.compare_lr_test(small.result),
        }, {"plot_forest": lambda own, _: db.plot_forest(own)}),
        (replace(plain, label="steps", fitting={"mstop": 300, "step": "optimal"}),
         plain_calls("coefficient_paths") | {"effect": OF_ADDITIVE["effect"]},
         plain_calls("plot_paths plot_effect")),
        (replace(plain, label="calibrated", then=lambda own: own.calibrate(rows(1_000))), {}, {}),
        (Case("BCTo", fewer, f"positive ~ {TERMS}", "BCTo"), OF_ADDITIVE, {}),
        (Case("NBI", count, f"count ~ {TERMS}", "NBI"),
         OF_ADDITIVE | plain_calls("rootogram_table"), plain_calls("plot_rootogram")),
        (Case("GEV", count, f"y ~ {TERMS}", "GEV"),
         plain_calls("return_levels"), plain_calls("plot_return_levels")),
        (Case("OL", count, f"stage ~ {TERMS}", "OL"), OF_ADDITIVE | plain_calls("cutpoints"), {}),
        (Case("MN", count, f"choice ~ {TERMS}", "MN"),
         OF_ADDITIVE | plain_calls("reliability_table"), plain_calls("plot_reliability")),
        (Case("survival", count, f"Surv(time, event) ~ {TERMS}", "WEI"), OF_ADDITIVE | plain_calls(
            "survival_table kaplan_meier concordance brier_score integrated_brier_score"
        ), plain_calls("plot_survival plot_hazard plot_residuals")),
        (Case("brandom", fewer, f"count ~ {TERMS} + brandom(site)", "PO"), OF_ADDITIVE | {
            "variance_components": call("variance_components"),
            "predict marginal": call("predict", random_effects="marginal"),
        }, plain_calls("plot_effect")),
        (Case("copula", count, f"positive + z ~ {TERMS}", pair),
         OF_ADDITIVE | plain_calls("density_table"), plain_calls("plot_density")),
        (Case("btree", count, f"y ~ {TERMS} + btree(x1, x2, x4)"), {}, {}),
        (trees(count), {}, FIGURES),
        (Case("SoftTree", min(count, 2_000), f"y ~ {LINES}", model_class=db.SoftTree),
         plain_calls("gates"), {}),
    ]  # fmt: skip


@cache
def _path(result: Any) -> Any:
    return result.deselection_path(cv=2)


@cache
def _stability(result: Any) -> Any:
    return result.model.stability_selection(q=4, pfer=2, n=10)


def methods() -> Iterator[Entry]:
    for count in SIZES:
        for case, own, _ in models(count):
            yield from _methods(case, OF_ANY | own)


def wide() -> Iterator[Entry]:
    """Models of hundreds of terms, or of a thousand levels."""
    kept = {"select": False}
    plain = Case("400 lines", 5_000, "y ~ . - town", source=wide_rows)
    for case in (
        plain,
        replace(plain, label="400 kept lines", formula={"mu": plain.formula}, fitting=kept),
        replace(plain, label="400 splines", formula="y ~ bbs(. - town)"),
        replace(plain, label="ridge of 400", formula={"mu": "y ~ ridge(. - town)"}),
        replace(
            plain, label="1,000 kept levels", formula={"mu": f"y ~ {LINES} + town"}, fitting=kept
        ),
        replace(plain, label="1,000 random levels", formula=f"y ~ {TERMS} + brandom(town)"),
        replace(plain, label="trees on 400", model_class=db.BoostedSoftTrees),
    ):
        yield Entry(f"fit: {case.name}", case.fit, "statsmodels' OLS", _ols_of_wide)
        one_row = case.job(lambda result, data: result.predict(data[:1]))
        yield Entry(f"predict one row: {case.name}", one_row, "all rows", case.predict)
        uses = OF_ANY if case.model_class is db.BoostedSoftTrees else OF_ANY | OF_ADDITIVE
        yield from _methods(case, uses, _ols_of_wide)


def _ols_of_wide() -> str:
    data = wide_rows(5_000)
    return str(sm.OLS(data.y, data.filter(regex=r"^w\d")).fit().summary())


def _summary_of_ols() -> str:
    return str(smf.ols(f"y ~ {LINES}", rows(SMALL)).fit().summary())


def _methods(case: Case, uses: dict[str, Use], ols: Job = _summary_of_ols) -> Iterator[Entry]:
    """Each beside OLS and its summary, or a prediction for as many rows as it works on."""
    for name, use in uses.items():
        which = "median" if "median" in name or "centile" in name else None
        size = ROWS.get(name, case.count * (1 + name.startswith("contrast")))
        # These are of all groups together.
        effects = "marginal" if "brandom" in str(case.formula) and name.startswith(OF_ALL) else True
        relative = f"{which or 'predict'} of {size:,}", _predicting(case, size, which, effects)
        if name.startswith(TABLES):
            relative = "OLS and its summary", ols
        if name == "get_robustcov_results":
            relative = "the fit, which it repeats", case.fit
        yield Entry(f"{name}: {case.name}", case.job(use), *relative, may_be_refused=True)


@cache
def _predicting(case: Case, size: int, which: str | None, effects: bool | str) -> Job:
    return lambda: case.result.predict(
        _resampled(case.source, case.count, size), which, random_effects=effects
    )


@lru_cache(maxsize=8)
def _resampled(source: Callable[[int], pd.DataFrame], count: int, size: int) -> pd.DataFrame:
    return source(count).sample(size, replace=True, random_state=0)
