"""Without selection, the joint fit is statsmodels' OLS, GLM and MixedLM."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose


def ours(name):
    """Our name for one of patsy's main effects."""
    return "mu-" + name.replace("Intercept", "1").replace("[T.", "[")


@pytest.fixture(scope="module")
def data(mixed):
    data = mixed(300)
    return data.assign(year=np.round(2010 + 10 * data.x), dose=data.dose.astype(str))


def precision(right):
    """Of the variance. Residuals whose mean is not zero leave REML's correction approximate."""
    return 2e-3 if right in ("0 + x", "0 + x + z", "0 + g:x") else 1e-4


@pytest.mark.parametrize(
    "right",
    [
        "x + z", "g + h + x", "x*z", "x*z*u", "x:z", "x + x:z", "year + I(year**2)",
        "x + I(x**2) + I(x**3)", "0 + x", "0 + x + z", "0 + g", "0 + g + x",
    ],
)  # fmt: skip
def test_coefficients_and_their_errors_are_those_of_least_squares(fit, data, right):
    result = fit({"mu": f"y ~ {right}"}, data, select=False)
    truth = smf.ols(f"y ~ {right}", data).fit()
    names = [ours(name).replace(" ** ", "**") for name in truth.params.index]
    assert set(result.params.index) - {"mu-1", "sigma-1"} == set(names) - {"mu-1"}
    assert_allclose(result.params[names], truth.params, rtol=1e-5)
    assert_allclose(np.exp(2 * result.params["sigma-1"]), truth.scale, rtol=precision(right))
    assert_allclose(result.bse[names], truth.bse, rtol=1e-3)
    assert "mu-1" in names or result.params.get("mu-1", 0) == 0


@pytest.mark.parametrize(
    "right",
    [
        "g*x", "g*year", "g*h", "g:h", "g:x", "g/x", "x + g:x", "g + g:h", "g*h*x", "g*x*z",
        "(g + h + x)**2", "g*(x + I(x**2))", "0 + g*x", "0 + g + h", "0 + g:x", "0 + g:h",
        "0 + x + g", "clinic*x", "g:x + h:x", "dose*g",
    ],
)  # fmt: skip
def test_interactions_span_what_they_do_in_least_squares(fit, data, right):
    result = fit({"mu": f"y ~ {right}"}, data, select=False)
    truth = smf.ols(f"y ~ {right}", data).fit()
    assert_allclose(result.predict(data), truth.fittedvalues, atol=1e-5)
    assert_allclose(result.predict(data, "sigma") ** 2, truth.scale, rtol=precision(right))
    rank = np.linalg.matrix_rank(truth.model.exog)
    assert result.path.edf.sum() + (not right.startswith("0")) == pytest.approx(rank)


@pytest.mark.parametrize("right", ["g*x", "g*year", "h*x", "g*h", "x*g"])
def test_the_coefficients_of_an_interaction_are_contrasts_with_the_first_levels(fit, data, right):
    result = fit({"mu": f"y ~ {right}"}, data, select=False)
    truth = smf.ols(f"y ~ {right}", data).fit()
    params = result.params.drop("sigma-1")
    main = [name for name in truth.params.index if ":" not in name]
    assert_allclose(params[list(map(ours, main))], truth.params[main], rtol=1e-5)
    assert_allclose(np.sort(params), np.sort(truth.params), rtol=1e-5)
    assert_allclose(np.sort(result.bse[params.index]), np.sort(truth.bse), rtol=1e-3)


@pytest.mark.parametrize(
    ("right", "same"),
    [
        ("bols(x) + bols(g)", "x + g"),
        ("bols(x, z, g)", "x + z + g"),
        ("ordered(g) + x", "g + x"),
        ("g + bols(x) + bols(x, by=g)", "g*x"),
        ("bols(x, intercept=FALSE) + bols(g, intercept=FALSE)", "x + g"),
        ("0 + bols(x, intercept=FALSE)", "0 + x"),
        ('bols(g, contrasts.arg="contr.dummy")', "g"),
    ],
)
def test_bols_is_unpenalised(fit, data, right, same):
    result = fit({"mu": f"y ~ {right}"}, data, select=False)
    assert_allclose(result.predict(data), smf.ols(f"y ~ {same}", data).fit().predict(), atol=1e-6)


def test_the_reference_level_can_be_chosen(fit, data):
    result = fit({"mu": 'y ~ C(g, levels=c("c", "a", "b"))'}, data, select=False)
    means = data.groupby("g").y.mean()
    assert_allclose(result.params[:3], [means.c, means.a - means.c, means.b - means.c])


@pytest.mark.parametrize("column", ["2*x - z", "x + 1e6", "1.0*(g == 'b')"])
def test_a_later_aliased_column_is_left_at_zero_and_named(fit, data, summary_of, column):
    data = data.assign(copy=data.eval(column, engine="python"))
    result = fit({"mu": "y ~ x + z + g + copy"}, data, select=False)
    truth = smf.ols("y ~ x + z + g", data).fit()
    assert_allclose(result.params[list(map(ours, truth.params.index))], truth.params, rtol=1e-6)
    assert result.params["mu-copy"] == 0
    assert "mu-copy" in summary_of(result).partition("already span")[2]


@pytest.mark.parametrize("levels", [40, 150])
def test_two_factors_of_many_levels_and_a_covariate_of_the_group(fit, levels):
    rng = np.random.default_rng(1)
    unit, period = np.divmod(np.arange(levels * 6), 6)
    data = pd.DataFrame({"unit": unit, "period": period, "x": rng.normal(size=len(unit))})
    data["size"] = rng.normal(size=levels)[unit]
    data["y"] = data.x + rng.normal(size=levels)[unit] + 0.3 * period + rng.normal(size=len(unit))
    formula = "y ~ x + C(unit) + C(period)"
    truth = smf.ols(formula, data).fit()
    for extra in ("", " + size"):
        result = fit({"mu": formula + extra}, data, select=False)
        assert_allclose(result.predict(data), truth.predict(), atol=1e-5)
        assert_allclose(result.predict(data, "sigma") ** 2, truth.scale, rtol=1e-3)
        names = ["Intercept", "x", "C(unit)[T.7]"]
        assert_allclose(result.params[list(map(ours, names))], truth.params[names], atol=1e-5)


GLMS = {
    "PO": (sm.families.Poisson(), lambda rng, eta: rng.poisson(np.exp(eta))),
    "BI": (sm.families.Binomial(), lambda rng, eta: rng.binomial(1, 1 / (1 + np.exp(-eta)))),
    "EXP": (sm.families.Gamma(sm.families.links.Log()), lambda rng, e: rng.exponential(np.exp(e))),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", GLMS)
def test_generalised_linear_models(fit, data, name, weighted):
    family, draw = GLMS[name]
    rng = np.random.default_rng(2)
    data = data.assign(y=draw(rng, 0.5 * data.x + 0.6 * (data.g == "b") + data.u))
    weights = rng.integers(1, 4, len(data)) if weighted else None
    trials = {"bd": 1} if name == "BI" else {}
    result = fit("y ~ g + x*z + offset(u)", data, name, select=False, weights=weights, **trials)
    model = smf.glm("y ~ g + x*z", data, family=family, offset=data.u, freq_weights=weights)
    truth = model.fit(method="newton", scale=1.0, tol=1e-12)
    names = list(map(ours, truth.params.index))
    assert_allclose(result.params[names], truth.params, atol=1e-6)
    assert_allclose(result.bse[names], truth.bse, rtol=1e-4)
    assert result.llf == pytest.approx(model.loglike(truth.params, scale=1.0))


@pytest.mark.parametrize("scale", [0.01, 1, 5000])
def test_sampling_weights_give_weighted_least_squares(fit, data, scale):
    weights = scale * np.random.default_rng(3).lognormal(0, 0.7, len(data))
    result = fit({"mu": "y ~ g + x"}, data, select=False, weights=weights)
    truth = smf.wls("y ~ g + x", data, weights=weights).fit()
    assert_allclose(result.params[list(map(ours, truth.params.index))], truth.params, rtol=1e-6)


@pytest.mark.parametrize("groups", [None, "child"])
@pytest.mark.parametrize("levels", [20, 120])
def test_a_random_intercept_is_that_of_reml(fit, levels, groups):
    rng = np.random.default_rng(4)
    child = np.repeat(np.arange(levels), rng.integers(1, 7, levels))
    data = pd.DataFrame({"child": child, "age": rng.uniform(8, 14, len(child)), "girl": child % 2})
    data["y"] = 0.6 * data.age - data.girl + rng.normal(0, 2, levels)[child]
    data["y"] += rng.normal(size=len(child))
    result = fit({"mu": "y ~ age + girl + brandom(child)"}, data, select=False, groups=groups)
    truth = smf.mixedlm("y ~ age + girl", data, groups="child").fit(gtol=1e-8)
    names = list(map(ours, truth.fe_params.index))
    assert_allclose(result.params[names], truth.fe_params, atol=1e-3)
    # MixedLM's own errors allow for the estimated variances, and lme4's and ours do not.
    x, shared = truth.model.exog, truth.cov_re.iloc[0, 0] * (child[:, None] == child)
    information = x.T @ np.linalg.solve(shared + truth.scale * np.eye(len(x)), x)
    errors = np.sqrt(np.linalg.inv(information).diagonal())
    assert_allclose(result.bse[names], errors, rtol=0.01)
    assert_allclose(result.variance_components().variance, truth.cov_re.iloc[0, 0], rtol=0.01)
    assert_allclose(result.predict(data, "sigma") ** 2, truth.scale, rtol=0.01)
    assert_allclose(result.predict(data), truth.fittedvalues, atol=0.01)


def test_kept_terms_are_unshrunken_beside_candidates_that_are_left_out(fit, data):
    rng = np.random.default_rng(5)
    data = data.assign(y=0.05 * data.x + rng.normal(size=len(data)))
    noise = pd.DataFrame(rng.normal(size=(len(data), 30))).add_prefix("n")
    formula = {"mu": "y ~ keep(g) + keep(x) + ."}
    result = fit(formula, data[["y", "g", "x"]].join(noise)).deselect(0.99)
    others = [name for name in result.selected["mu"] if name in noise]
    assert len(others) == 0
    truth = smf.ols("y ~ g + x", data).fit()
    names = list(map(ours, truth.params.index))
    assert_allclose(result.params[names], truth.params, rtol=1e-6)
    assert_allclose(result.bse[names], truth.bse, rtol=1e-3)
    assert "mu-g[a]" not in result.params
