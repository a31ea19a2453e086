"""``ridge()`` against the closed form of REML, and its ways to be fitted against each other."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.linear_model import Ridge

import distboost as db
from distboost.fit.joint import spectrum
from distboost.terms.kinds import ridge


@cache
def _columns(n, p):
    rng = np.random.default_rng(p)
    shared = rng.normal(size=(n, p // 5)).repeat(5, axis=1)
    return shared + rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) * rng.normal(0, 0.3, p)


def _effect(columns, sd, rng):
    effect = columns @ rng.normal(size=columns.shape[1])
    return sd * (effect - effect.mean()) / effect.std()


def _frame(columns, **others):
    return pd.DataFrame(columns).add_prefix("s").assign(**others)


def _normal(n, p, seed=0):
    rng, columns = np.random.default_rng(seed), _columns(n, p)
    x = rng.normal(size=n) + columns[:, :10].mean(axis=1)
    return _frame(columns, x=x, y=_effect(columns, 1, rng) + 0.3 * x + rng.normal(size=n))


def _fit(formula, data, family="NO", select=True, **options):
    return db.BoostedGAMLSS.from_formula(formula, data, family, **options).fit(select=select)


def _reml(data):
    """The slope of x, its standard error and the fitted means, from the rows' covariance."""
    columns = data.filter(like="s")
    columns = ((columns - columns.mean()) / columns.std(ddof=0)).to_numpy()
    values, vectors = np.linalg.eigh(columns @ columns.T)
    y, fixed = vectors.T @ data.y, vectors.T @ np.column_stack([np.ones(len(data)), data.x])

    def at(log_ridge):
        weights, df = 1 / (1 + values / np.exp(log_ridge)), len(y) - 2
        information = fixed.T @ (weights[:, None] * fixed)
        slopes = np.linalg.solve(information, fixed.T @ (weights * y))
        left = y - fixed @ slopes
        variance = weights @ left**2 / df
        criterion = (
            df * np.log(variance) - np.log(weights).sum() + np.linalg.slogdet(information)[1]
        )
        se = np.sqrt(variance * np.linalg.inv(information)[1, 1])
        return criterion, slopes[1], se, data.y - vectors @ (weights * left)

    return at(optimize.minimize_scalar(lambda own: at(own)[0], bounds=(0, 15)).x)[1:]


@pytest.fixture(params=["all components", "products"])
def method(request, monkeypatch):
    if request.param == "products":
        monkeypatch.setattr(spectrum, "_MOST_ENTRIES", 0)


@pytest.mark.parametrize(("n", "p"), [(300, 40), (500, 220), (250, 600)])
def test_it_is_reml_of_the_mixed_model(n, p, method):
    data = _normal(n, p)
    result = _fit({"mu": "y ~ x + ridge(. - x)"}, data, select=False)
    slope, se, fitted = _reml(data)
    assert result.params["mu-x"] == pytest.approx(slope, abs=0.03 * se)
    assert result.bse["mu-x"] == pytest.approx(se, rel=0.02)
    assert np.std(result.predict() - fitted) < 0.01


def test_it_stays_in_for_a_signal_that_is_all_ancestry(method):
    rng, ancestry = np.random.default_rng(1), np.arange(400) % 2
    frequencies = rng.uniform(0.3, 0.7, 800) + np.outer(ancestry, rng.normal(0, 0.08, 800))
    data = _frame(rng.binomial(2, frequencies), y=ancestry + rng.normal(size=400))
    assert list(_fit({"mu": "y ~ . + ridge(.)"}, data).selected["mu"]) == ["ridge(.)"]


@pytest.mark.parametrize("p", [40, 400])
def test_a_given_lambda_is_scikit_learns_on_standardised_columns(p, method):
    data = _normal(200, p).drop(columns="x")
    result = _fit({"mu": "y ~ keep(ridge(., lambda=300))"}, data)
    columns = data.drop(columns="y")
    sds = columns.std(ddof=0)
    theirs = Ridge(300).fit(columns / sds, data.y)
    ours = result.params[[f"mu-ridge(., lambda=300)[{name}]" for name in columns]]
    np.testing.assert_allclose(ours * sds.to_numpy(), theirs.coef_, atol=2e-4)
    assert result.params["mu-1"] == pytest.approx(theirs.intercept_, abs=1e-3)


def test_a_kept_lambda_is_exact_if_the_scale_is_known():
    """The penalty is lambda over the last step's variance, so it lags while that moves."""
    data = _normal(200, 40).drop(columns="x")
    result = _fit({"mu": "y ~ keep(ridge(., lambda=100))", "sigma": "~ 0"}, data)
    columns = data.drop(columns="y")
    columns /= columns.std(ddof=0)
    theirs = Ridge(100).fit(columns, data.y).predict(columns)
    np.testing.assert_allclose(result.predict(), theirs, atol=1e-10)


@pytest.mark.parametrize("p", [40, 400])
def test_a_given_df_is_its_edf(p):
    result = _fit({"mu": "y ~ ridge(. - x, df=20)"}, _normal(200, p))
    assert result.path.edf.sum() == pytest.approx(20, rel=0.01)


def _responses(name, columns, x, groups, rng):
    n, mean = len(x), _effect(columns, 0.7, rng) + 0.3 * x
    noise = rng.normal(size=n)
    if name == "copula":
        other = _effect(columns, 0.7, rng) + 0.5 * noise + 0.87 * rng.normal(size=n)
        return {"y": mean + noise, "z": other}
    logits = np.column_stack([mean, _effect(columns, 1, rng), _effect(columns, 1, rng)])
    return {"y": {
        "PO": rng.poisson(np.exp(mean)),
        "GA": np.exp(mean) * rng.gamma(3, size=n),
        "MN": np.array(list("abc"))[(logits + rng.gumbel(size=(n, 3))).argmax(axis=1)],
        "scale": mean + noise * np.exp(_effect(columns, 0.5, rng)),
        "random": mean + noise + 0.7 * rng.normal(size=100)[groups],
    }[name]}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "formula", "family"),
    [
        ("PO", "y ~ x + R", "PO"),
        ("GA", {"mu": "y ~ x + R"}, "GA"),
        ("MN", "y ~ R", "MN"),
        ("scale", "y ~ x + R", "NO"),
        ("random", {"mu": "y ~ x + brandom(g) + R"}, "NO"),
        ("copula", "y + z ~ x + R", db.Copula("gaussian", margins=("NO", "NO"))),
    ],
)
def test_a_wide_ridge_agrees_with_the_exact_fit_of_a_narrow_one(name, formula, family, monkeypatch):
    rng, columns = np.random.default_rng(1), _columns(4800, 100)
    x, groups = rng.normal(size=4800), rng.integers(0, 100, 4800)
    data = _frame(columns, x=x, g=groups, **_responses(name, columns, x, groups, rng))
    spelt = "ridge(. - x - g)"
    if isinstance(formula, str):
        formula = formula.replace("R", spelt)
    else:
        formula = {"mu": formula["mu"].replace("R", spelt)}
    exact = _fit(formula, data[:800], family)
    monkeypatch.setattr(ridge, "MOST_NARROW", 10)
    wide = _fit(formula, data[:800], family)
    assert wide.converged
    assert wide.edf == pytest.approx(exact.edf, rel=0.12)
    assert wide.evaluate(data[800:])["nll"] < exact.evaluate(data[800:])["nll"] + 0.01


def test_the_scale_is_that_of_new_rows():
    """With many columns, most of their effect cannot be predicted."""
    rng, columns = np.random.default_rng(2), _columns(2500, 1000)
    x = rng.normal(size=2500)
    y = _effect(columns, 1, rng) + rng.normal(size=2500) * np.exp(0.5 * x - 0.7)
    data = _frame(columns, x=x, y=y)
    result = _fit({"mu": "y ~ ridge(. - x)", "sigma": "x"}, data[:500])
    squares = result.quantile_residuals(data[500:]) ** 2
    for half in (x[500:] < 0, x[500:] > 0):
        assert squares[half].mean() == pytest.approx(1, abs=0.2)


def test_it_is_selected_only_where_it_has_an_effect(method):
    rng, columns = np.random.default_rng(3), _columns(400, 300)
    y = _effect(columns, 1, rng) + 1.5 * columns[:, 7] + rng.normal(size=400)
    both = _fit("y ~ . + ridge(.)", _frame(columns, y=y))
    assert both.selected == {"mu": ["s7", "ridge(.)"], "sigma": []}
    # It enters for the one column, and has to leave again. Chance keeps it now and then.
    noise = np.random.default_rng(0).normal(size=(6, 400))
    sparse = [_fit({"mu": "y ~ . + ridge(.)"}, _frame(columns, y=columns[:, 7] + e)) for e in noise]
    assert sum(own.selected["mu"] == ["s7"] for own in sparse) >= 5


@pytest.mark.parametrize("p", [20, 300])
def test_units_origins_and_the_order_of_the_rows_change_no_prediction(p, method):
    data = _normal(200, p)
    other = data.assign(s0=data.s0 * 1e6, s1=data.s1 + 1e7, s2=data.s2 / 1e6)
    first = _fit({"mu": "y ~ ridge(.)"}, data).predict(data)
    second = _fit({"mu": "y ~ ridge(.)"}, other[::-1]).predict(other)
    assert np.std(first - second) < 0.01 * np.std(first)


@pytest.mark.parametrize("p", [20, 300])
def test_a_factor_of_two_levels_is_its_indicator(p):
    data = _normal(200, p).assign(f=lambda own: own.x > 0)
    as_text = _fit({"mu": "y ~ ridge(. - x)"}, data.assign(f=np.where(data.f, "a", "b")))
    as_number = _fit({"mu": "y ~ ridge(. - x)"}, data.assign(f=7.5 * data.f))
    np.testing.assert_allclose(as_text.predict(), as_number.predict(), atol=1e-3)


def test_weights_of_zero_are_no_rows_and_whole_ones_are_copies():
    data = _normal(700, 220)
    counts = np.random.default_rng(0).choice(3, 700, p=[0.1, 0.6, 0.3])
    weighted = _fit({"mu": "y ~ ridge(.)"}, data, weights=counts)
    copied = _fit({"mu": "y ~ ridge(.)"}, data.loc[data.index.repeat(counts)])
    np.testing.assert_allclose(weighted.predict(data), copied.predict(data), atol=1e-3)


def test_whole_weights_do_not_make_many_columns_interpolate():
    data = _normal(800, 600)
    counts = np.random.default_rng(0).integers(1, 4, 250)
    result = _fit({"mu": "y ~ ridge(.)"}, data[:250], weights=counts)
    assert result.quantile_residuals(data[250:]).std() == pytest.approx(1, abs=0.2)


def test_the_first_class_makes_no_difference():
    rng, columns = np.random.default_rng(4), _columns(500, 220)
    y = _responses("MN", columns, np.zeros(500), np.zeros(500, int), rng)["y"]
    fits = [
        _fit("y ~ ridge(.)", _frame(columns, y=pd.Categorical(y, list(order))), "MN").predict()
        for order in ("abc", "cab")
    ]
    np.testing.assert_allclose(fits[0][list("abc")], fits[1][list("abc")], atol=0.01)


def test_large_terms_beside_it(monkeypatch):
    """Their blocks are not exact after a wide ridge, so a fixed one gets no standard errors."""
    data, groups = _normal(400, 150), np.arange(400) % 80
    data = data.assign(
        g=pd.Categorical(groups), y=data.y + np.random.default_rng(0).normal(size=80)[groups]
    )
    formula = "y ~ x + {} + ridge(. - x - g)"
    exact = _fit({"mu": formula.format("brandom(g)")}, data, select=False)
    monkeypatch.setattr(ridge, "MOST_NARROW", 10)
    random, fixed = (
        _fit({"mu": formula.format(g)}, data, select=False) for g in ("brandom(g)", "g")
    )
    assert random.variance_components().sd[0] == pytest.approx(
        exact.variance_components().sd[0], rel=0.05
    )
    assert random.bse["mu-x"] == pytest.approx(exact.bse["mu-x"], rel=0.03)
    assert np.isnan(fixed.bse["mu-g[3]"])
    assert fixed.bse["mu-x"] > 0


def test_a_shape_constraint_holds_beside_it():
    data = _normal(300, 220)
    result = _fit({"mu": "y ~ bmono(x) + ridge(. - x)"}, data.assign(y=data.y + np.sin(3 * data.x)))
    assert np.diff(result.effect("bmono(x)").effect).min() > -1e-8


def test_two_ridges_have_a_penalty_each():
    rng, columns = np.random.default_rng(5), _columns(500, 500)
    y = _effect(columns[:, :250], 1.5, rng) + rng.normal(size=500)
    sums = (" + ".join(f"s{j}" for j in range(first, first + 250)) for first in (0, 250))
    formula = "y ~ " + " + ".join(f"ridge({own})" for own in sums)
    edf = _fit({"mu": formula}, _frame(columns, y=y), select=False).path.edf
    assert edf[0] > 5 * edf[1]
