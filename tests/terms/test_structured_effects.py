"""Structured effects, from the formula to the prediction."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import stats

import distboost as db

GRID = {i: [j for j in (i + 1, i + 4) if j < 16 and (j % 4 or j == i + 4)] for i in range(16)}
#: Each term, and a function that it can express.
TRUTHS = {
    "brandom(r)": lambda d: np.cos(2 * d.r),
    "brandom(r, by=w)": lambda d: np.cos(2 * d.r) * d.w,
    "brandom(r, by=g)": lambda d: np.cos(2 * d.r) * (d.g != "a"),
    "bbs(x, by=w)": lambda d: np.sin(6 * d.x) * d.w,
    "bbs(x, by=g)": lambda d: np.cos(6 * d.x) * d.g.map({"a": 0, "b": 1, "c": -1}),
    "bbs(x, cyclic=TRUE)": lambda d: np.sin(2 * np.pi * d.x),
    "bbs(x, center=TRUE, df=2)": lambda d: np.cos(2 * np.pi * d.x),
    "bspatial(x, z, knots=9)": lambda d: np.sin(3 * d.x + 3 * d.z),
    "bmono(x)": lambda d: np.tanh(8 * d.x - 4),
    "bmono(x, constraint='concave')": lambda d: np.sin(3 * d.x) * 2 - 1,
    "bmono(dose)": lambda d: np.sqrt(2 * d.dose.cat.codes.astype(float)) - 1,
    "bmrf(r, bnd=grid)": lambda d: (d.r // 4 + d.r % 4) / 3 - 1,
    "dose": lambda d: np.cos(d.dose.cat.codes.astype(float)),
}


def covariates(n, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({
        "x": rng.uniform(size=n), "z": rng.uniform(size=n), "w": rng.uniform(-1.5, 1.5, n),
        "r": rng.integers(0, 16, n), "g": rng.choice(["a", "b", "c"], n),
        "dose": pd.Categorical.from_codes(rng.integers(0, 4, n), list("dcba"), True),
    })  # fmt: skip


@pytest.mark.parametrize("step", ["optimal", "fixed"])
@pytest.mark.parametrize("term", TRUTHS)
def test_an_effect_is_recovered_in_every_parameter_under_cross_validation(term, step):
    data, new = covariates(1200), covariates(200, seed=1)
    truth = TRUTHS[term](data)
    data["y"] = np.random.default_rng(2).normal(truth, np.exp(truth / 2))
    model = db.BoostedGAMLSS.from_formula(f"y ~ {term}", data, context={"grid": GRID})
    result = model.fit(step=step, nu=0.3, cv=2).deselect()
    assert result.selected == {"mu": [term], "sigma": [term]}
    assert term in result.summary().as_text()
    for predictor in result.predict(new, which="linear").to_numpy().T:
        assert stats.pearsonr(predictor, TRUTHS[term](new))[0] > 0.85


@pytest.mark.parametrize(
    ("right", "df"),
    [("bbs(x, by=I(w > 0))", 4), ("bbs(x, by=g)", 8), ("bbs(x, by=g, df=4)", 4),
     ("bspatial(x, z, by=g)", 12), ("bmrf(r, bnd=islands)", 15)],
)  # fmt: skip
def test_the_default_df_always_lets_a_term_bend(only_term, right, df):
    islands = {0: [1, 2, 3]} | {i: [] for i in range(1, 16)}
    data = covariates(200).assign(y=np.arange(200.0))
    assert only_term(right, data, context={"islands": islands})[0].df == df


@pytest.mark.parametrize("step", ["optimal", "fixed"])
@pytest.mark.parametrize(
    ("shape", "order", "sign"),
    [("increasing", 1, 1), ("decreasing", 1, -1), ("convex", 2, 1), ("concave", 2, -1),
     ("positive", 0, 1), ("negative", 0, -1)],
)  # fmt: skip
def test_a_constraint_holds_for_the_summed_effect(table, step, shape, order, sign):
    data = table.assign(y=table.y / 3 + np.sin(5 * table.x))
    formula = {"mu": f"y ~ 0 + bmono(x, constraint='{shape}', knots=c(1.2, 1.3, 2, 2.7), df=6)"}
    result = db.BoostedGAMLSS.from_formula(formula, data).fit(30, step=step)
    grid = {"x": np.linspace(data.x.min(), data.x.max(), 400)}
    effect = result.predict(grid, "linear")["mu"].to_numpy() - result.params.iloc[0]
    assert np.ptp(effect) > 0.01
    assert (sign * np.diff(effect, order)).min() > -1e-9


@pytest.mark.parametrize("intercept", [True, False])
def test_a_monotone_ordered_factor_is_monotone_from_its_first_level(table, intercept):
    data = table.assign(y=table.y / 9 + table.dose.cat.codes.map({0: 0, 1: -1, 2: 2}))
    formula = {"mu": f"y ~ bmono(dose, intercept={intercept})"}
    result = db.BoostedGAMLSS.from_formula(formula, data).fit(30)
    low, mid, high = result.predict({"dose": ["low", "mid", "high"]})
    assert low - 1e-9 <= mid < high - 1


@pytest.mark.parametrize("step", ["optimal", "fixed"])
def test_a_surface_is_monotone_along_both_axes_in_a_scale(step):
    data = covariates(600)
    data["y"] = np.random.default_rng(1).normal(0, np.exp(np.sin(7 * data.x) + data.x - data.z))
    term = "bmono(x, z, constraint=list('increasing', 'decreasing'), knots=5, df=8)"
    result = db.BoostedGAMLSS.from_formula({"sigma": f"y ~ {term}"}, data).fit(20, step=step)
    x, z = np.mgrid[0.01:0.99:30j, 0.01:0.99:30j]
    sigma = result.predict({"x": x.ravel(), "z": z.ravel()}, "sigma").to_numpy().reshape(x.shape)
    assert np.ptp(sigma) > 0.5
    assert min(np.diff(sigma, axis=0).min(), -np.diff(sigma, axis=1).max()) > -1e-9


@pytest.mark.parametrize("term", ["brandom(school)", "bspatial(x, z)"])
def test_a_large_term_needs_no_dense_design(term):
    n = 30_000
    data = covariates(n).assign(school=np.arange(n) // 3, y=lambda d: d.w + d.x * d.z)
    tracemalloc.start()
    try:
        result = db.BoostedGAMLSS.from_formula(f"y ~ {term}", data).fit(3)
        assert result.predict(data).notna().all()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n * 576 / 5


def test_a_map_of_thousands_of_regions_is_fitted():
    rng = np.random.default_rng(0)
    borders = [(i, j) for i in range(3025) for j in (i + 1, i + 55) if j < 3025]
    data = pd.DataFrame({"county": rng.integers(0, 3025, 5000)})
    data["y"] = rng.normal(np.sin(data.county / 1000), 0.2)
    formula = {"mu": "y ~ bmrf(county, bnd=borders)"}
    result = db.BoostedGAMLSS.from_formula(formula, data, context={"borders": borders}).fit(20)
    # Without their neighbours, the regions' means would be off by about 0.14.
    assert (result.predict() - np.sin(data.county / 1000)).std() < 0.05


OPTIONS = {
    "by": ["z", "g", "dose"], "df": [1, 4, 20, 400], "lambda": [0, 1e-9, 1e12], "center": ["T"],
    "knots": [0, 3, 160], "degree": [0, 1, 5], "differences": [0, 1, 3], "cyclic": ["T"],
}  # fmt: skip
CALLS = ["bols(x, g", "bols(dose", "brandom(r", "bbs(x", "bbs(r", "bmono(x", "bmrf(r, bnd=grid"]


@settings(max_examples=60)
@given(
    st.sampled_from(CALLS),
    st.sets(st.sampled_from([f"{k}={v}" for k in OPTIONS for v in OPTIONS[k]]), max_size=2),
    st.sampled_from(["optimal", "fixed"]),
)
def test_any_term_that_is_accepted_fits_and_predicts(call, options, step):
    data = covariates(80).assign(y=lambda d: 3 * d.x + d.w)
    formula = f"y ~ {', '.join([call, *sorted(options)])})"
    try:
        model = db.BoostedGAMLSS.from_formula(formula, data, context={"grid": GRID})
    except ValueError:
        reject()
    result = model.fit(5, step=step, cv=2)
    assert result.risk[-1] <= result.risk[0]
    assert result.get_distribution(data).logpdf(data.y).sum() == pytest.approx(result.llf)
