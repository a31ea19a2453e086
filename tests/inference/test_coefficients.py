import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from statsmodels.tools.numdiff import approx_hess3

import distboost as db
from distboost.design import joint
from distboost.fit.joint import roots
from distboost.inference.covariance import Posterior
from distboost.records.linear_maps import params_matrix, predictor_matrix, vector

PEERS = {"NO": ("y", smf.ols), "BI": ("event", smf.logit), "PO": ("count", smf.poisson)}


@pytest.mark.parametrize("family", PEERS)
def test_without_selection_the_table_is_that_of_statsmodels(
    cohort, unselected, in_our_names, family
):
    response, peer = PEERS[family]
    formula = f"{response} ~ x * z + g"
    ours, theirs = unselected(formula, cohort, family), peer(formula, cohort).fit(disp=0)
    for name in ("params", "bse", "tvalues", "pvalues"):
        expected = in_our_names(getattr(theirs, name))
        assert_allclose(getattr(ours, name)[expected.index], expected, rtol=5e-3, atol=1e-4)
    names = expected.index
    assert_allclose(ours.conf_int(0.1).loc[names], theirs.conf_int(0.1), atol=1e-3)
    assert_allclose(ours.cov_params().loc[names, names], theirs.cov_params(), atol=1e-4)


def test_only_kept_lines_and_factors_get_p_values(cohort):
    result = db.BoostedGAMLSS.from_formula("y ~ keep(g) + x + bbs(z)", cohort).fit()
    assert result.pvalues.dropna().index.str.contains(r"-g\[").all()
    assert result.pvalues[["mu-g[b]", "sigma-g[c]"]].notna().all()
    limits = result.conf_int()
    assert limits.loc["mu-x", 0] < 0.4 < limits.loc["mu-x", 1]
    assert "mu-x" in limits.attrs["given_selection"]
    assert "mu-g[b]" not in limits.attrs["given_selection"]
    assert "unless kept" in str(limits.loc["mu-g[b]"])


@pytest.mark.parametrize("select", [True, False])
@pytest.mark.parametrize(
    "terms", ["x * g + bbs(z, by=g)", "bols(g) + bols(x, z) + brandom(site)", "0 + g + bmono(x)"]
)
def test_the_linear_maps_give_params_and_predictions(cohort, terms, select):
    result = db.BoostedGAMLSS.from_formula(f"y ~ {terms}", cohort).fit(select=select)
    record, frame = result._record, result._data.rows.frame
    assert_allclose(params_matrix(record)[0] @ vector(record), result.params, atol=1e-10)
    for k, expected in enumerate(result.predict(which="linear").T.to_numpy()):
        assert_allclose(predictor_matrix(record, frame, k) @ vector(record), expected, atol=1e-10)


def test_a_copula_has_the_inverse_of_a_numerical_hessian():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 400)
    family = db.Copula("clayton", ("NO", "GA"))
    y = family(mu1=x, sigma1=1, mu2=np.exp(x), sigma2=0.4, theta=np.exp(0.5 + x)).rvs(
        random_state=rng
    )
    data = pd.DataFrame({"x": x, "a": y[:, 0], "b": y[:, 1]})
    result = db.BoostedGAMLSS.from_formula("cbind(a, b) ~ x", data, family).fit(select=False)

    def log_likelihood(params):
        eta = params[::2] + np.outer(x, params[1::2])
        return family(**family.inverse_link(eta)).logpdf(y).sum()

    expected = np.linalg.inv(-approx_hess3(result.params.to_numpy(), log_likelihood))
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_allclose(result.cov_params() / scale, expected / scale, atol=0.01)


def test_a_cubic_in_a_year_keeps_its_digits(cohort, unselected):
    data = cohort.assign(year=2000 + 5 * cohort.z)
    ours = unselected("y ~ year + I(year**2) + I(year**3)", data)
    theirs = smf.ols("y ~ z + I(z**2) + I(z**3)", data).fit()
    assert ours.wald_test(np.eye(5)[1:4]).fvalue == pytest.approx(theirs.fvalue, rel=1e-4)


def test_a_factor_of_many_levels_has_all_its_covariances(cohort, unselected, in_our_names):
    data = cohort.assign(ward=[f"w{i % 80:02}" for i in range(len(cohort))])
    ours, theirs = unselected("y ~ ward + x", data), smf.ols("y ~ ward + x", data).fit()
    names = in_our_names(theirs.params).index
    assert_allclose(ours.cov_params().loc[names, names], theirs.cov_params(), atol=1e-4)


@pytest.mark.parametrize(
    "terms", ["brandom(site) + brandom(site, by=x)", "bspatial(x, z, knots=5)"]
)
def test_a_sparse_term_has_the_covariance_of_a_dense_one(cohort, unselected, monkeypatch, terms):
    """Without selection, the errors of the fitted means do not depend on how terms are stored."""
    data = cohort.assign(y=cohort.y + cohort.x * np.sin(cohort.site))
    errors = []
    for most in (500, 10):
        monkeypatch.setattr(joint, "_MOST_DENSE", most)
        monkeypatch.setattr(joint, "MOST_DENSE_GROUPS", most)
        result = unselected(f"y ~ g + {terms}", data)
        matrix = predictor_matrix(result._record, result._data.rows.frame, 0)
        variances = Posterior(result._record).variances(matrix)
        if "bspatial" in terms:
            # A dense smooth's ridge is integrated out, and a sparse one's only linearised.
            variances -= np.square(matrix @ result._record.covariance.smoothing).sum(axis=1)
        errors.append(variances**0.5)
    assert len(result._record.covariance.large.values) > 50
    assert_allclose(*errors, rtol=0.02)


def test_a_balanced_mixed_model_has_the_exact_tests_of_its_strata(unselected):
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"who": np.repeat(np.arange(12), 5), "t": np.tile(np.arange(5.0), 12)})
    data["arm"] = data.who % 2
    data["y"] = data.arm + 0.2 * data.t + rng.normal(0, 1.5, 12)[data.who] + rng.normal(size=60)
    result = unselected("y ~ arm + t + brandom(who)", data)
    between = smf.ols("y ~ arm", data.groupby("who").mean()).fit()
    within = smf.ols("y ~ t + C(who)", data).fit()
    for name, exact in {"arm": between, "t": within}.items():
        assert_allclose(result.conf_int().loc[f"mu-{name}"], exact.conf_int().loc[name], atol=5e-3)
        assert result.t_test(f"mu-{name}").df_denom == pytest.approx(exact.df_resid, rel=0.03)
    # The sd's error follows from those of the two mean squares.
    variance = between.scale - within.scale / 5
    error = np.sqrt(2 * between.scale**2 / 10 + 2 * (within.scale / 5) ** 2 / 47) / variance / 2
    expected = np.sqrt(variance) * np.exp(stats.norm.ppf([0.5, 0.05, 0.95]) * error)
    assert_allclose(
        result.variance_components(0.1).loc[0, ["sd", "lower", "upper"]].astype(float),
        expected,
        rtol=0.01,
    )


def test_all_inference_survives_saving(cohort):
    formula = {"mu": "y ~ keep(g) + keep(bbs(z)) + x + brandom(site)", "sigma": "~ x"}
    result = db.BoostedGAMLSS.from_formula(formula, cohort).fit(cov_type="HC1").deselect(0.001)
    result.save(file := io.BytesIO(), show="site")
    back = db.load(io.BytesIO(file.getvalue()))
    assert (back.cov_type, back.aic, back.bic) == ("HC1", result.aic, result.bic)
    for table in (
        lambda r: r.conf_int(),
        lambda r: r.cov_params(),
        lambda r: r.wald_test_terms().table,
        lambda r: r.variance_components(),
    ):
        assert table(back).notna().to_numpy().any()
        assert_frame_equal(table(back), table(result))
    with pytest.raises(ValueError, match="training rows"):
        back.get_robustcov_results("HC3")


def test_terms_that_screening_or_a_stop_chose_get_no_p_value():
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.binomial(2, 0.4, (200, 30))).add_prefix("v")
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, data.assign(y=rng.normal(size=200)))
    whole = model.fit(select=False)
    assert whole.pvalues.notna().all()
    for result in (model.fit(select=False, screening=3), whole.at(3)):
        assert result.pvalues.filter(like="mu-").isna().all()


def test_small_steps_refuse_with_a_remedy(normal_fit, normal_model):
    for ask in (
        normal_fit.cov_params,
        normal_fit.wald_test_terms,
        normal_fit.variance_components,
        normal_fit.get_robustcov_results,
        lambda: normal_fit.t_test("mu-x1"),
        lambda: normal_fit.compare_lr_test(normal_fit),
        lambda: normal_model.fit(10, cov_type="HC1"),
    ):
        with pytest.raises(ValueError, match='step="joint"'):
            ask()
    with pytest.raises(AttributeError, match='step="joint"'):
        _ = normal_fit.edf


def test_a_constrained_or_ridged_factor_gets_no_p_value(cohort, unselected):
    data = cohort.assign(dose=pd.Categorical(cohort.g, ordered=True))
    for term, is_tested in {
        "bols(dose)": True,
        "bmono(dose)": False,
        "bols(g, df=1)": False,
    }.items():
        assert unselected(f"y ~ {term}", data).pvalues.filter(like=term).notna().any() == is_tested


def test_cov_params_gives_the_named_part(joint_fit):
    names = ["sigma-x3", "mu-x1"]
    assert_frame_equal(joint_fit.cov_params(names), joint_fit.cov_params().loc[names, names])


def test_terms_too_large_for_their_correlations_keep_their_errors(cohort, unselected, monkeypatch):
    data = cohort.assign(a=cohort.index % 70, b=cohort.index // 4)
    data["y"] += np.sin(data.a) + np.cos(data.b)
    formulas = "y ~ x + brandom(a) + brandom(b)", "y ~ g + bspatial(x, z, knots=12)"
    exact = unselected(formulas[0], data)
    monkeypatch.setattr(roots, "_MOST_LINKED", 10)
    monkeypatch.setattr(roots, "_MOST_IN_TERM", 10)
    crossed, surface = (unselected(formula, data) for formula in formulas)
    assert_allclose(crossed.bse, exact.bse, rtol=0.02)
    assert surface.bse.dropna().index.tolist() == ["mu-1", "mu-g[b]", "mu-g[c]", "sigma-1"]


def test_many_weak_lines_leave_the_mean_of_the_rows_as_sure_as_it_is():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.5, (1500, 600)).astype(np.int8)
    data = pd.DataFrame(calls).add_prefix("v").assign(y=rng.normal(calls @ rng.normal(0, 0.2, 600)))
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, data).fit()
    assert result._record.covariance.large.values.size, "some lines share a ridge"
    mean = predictor_matrix(result._record, result._data.rows.frame, 0).mean(axis=0)[None]
    expected = np.exp(result.params["sigma-1"]) / np.sqrt(1500)
    assert Posterior(result._record).variances(mean) ** 0.5 == pytest.approx(expected, rel=0.05)
