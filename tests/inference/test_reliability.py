import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import distboost as db
from distboost import _core


def doubted(result):
    return result.bse.index[result.bse.isna()].tolist()


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1"])
@pytest.mark.parametrize(("family", "peer"), [("BI", smf.logit), ("PO", smf.poisson)])
def test_a_separated_level_alone_loses_its_error(
    cohort, unselected, summary_of, family, peer, cov_type
):
    data = cohort.assign(event=cohort.event * (cohort.g != "c"))
    result = unselected("event ~ g + x", data, family, cov_type=cov_type)
    assert doubted(result) == ["mu-g[c]"]
    assert "No standard error is given for 'mu-g[c]', as the data set no limit" in summary_of(
        result
    )
    rest = peer("event ~ g + x", data[data.g != "c"]).fit(disp=0, cov_type=cov_type)
    assert_allclose(result.bse.dropna(), rest.bse, rtol=0.01)
    assert np.isnan(result.wald_test_terms().table.pvalue["mu-g"])
    assert result.cov_params().isna().sum().tolist() == [1, 1, 4, 1]


def test_separated_levels_of_a_large_factor_lose_theirs(cohort, unselected):
    data = cohort.assign(ward=[f"w{i % 70:02}" for i in range(len(cohort))])
    data.loc[data.ward == "w00", "count"] += 1
    empty = data.groupby("ward")["count"].sum().loc[lambda sums: sums == 0].index
    assert len(empty)
    assert doubted(unselected("count ~ ward + x", data, "PO")) == [f"mu-ward[{w}]" for w in empty]


def test_perfect_and_exact_fits_have_no_errors(cohort, unselected, summary_of):
    data = cohort.assign(event=1 * (cohort.x > 0), y=2 * cohort.x)
    for result in (
        unselected("event ~ g + x", data, "BI"),
        unselected("y ~ z + x", data),
        unselected("y ~ x + z", cohort[:3]),
    ):
        assert result.conf_int().isna().to_numpy().all()
        assert "No standard error is given, as" in summary_of(result)


def test_a_strong_effect_is_no_separation(cohort, unselected):
    data = cohort.assign(
        event=1 * (12 * cohort.x + np.random.default_rng(0).logistic(size=300) > 0)
    )
    expected = smf.logit("event ~ x", data).fit(disp=0).bse
    assert_allclose(unselected("event ~ x", data, "BI").bse, expected, rtol=0.01)


@pytest.mark.parametrize(
    ("family", "response", "lost", "why"),
    [
        ("NBI", "event", "sigma-1", "sigma is at its bound"),
        ("TF", "z", "nu-1", "nu is at its bound"),
        ("BB", "event", "sigma-1", "the likelihood is flat in sigma"),
    ],
)
def test_a_parameter_that_the_data_do_not_fix_alone_loses_its_error(
    cohort, unselected, summary_of, family, response, lost, why
):
    result = unselected(f"{response} ~ x", cohort, family)
    assert doubted(result) == [lost]
    assert f"No standard error is given for '{lost}', as {why}." in summary_of(result)


def test_a_fit_that_did_not_converge_has_no_errors(cohort, unselected, summary_of, monkeypatch):
    fit = _core.fit_jointly
    monkeypatch.setattr(_core, "fit_jointly", lambda *given: fit(*given) | {"converged": False})
    with pytest.warns(UserWarning, match="did not converge"):
        result = unselected("y ~ x + brandom(site)", cohort)
    assert result.bse.isna().all()
    assert result.variance_components().upper.isna().all()
    assert "No standard error is given, as the fit did not converge." in summary_of(result)


def test_overdispersed_counts_are_pointed_out(cohort, unselected, summary_of):
    data = cohort.assign(count=4 * cohort["count"])
    assert "standard errors are too small" in summary_of(unselected("count ~ x", data, "PO"))
    for formula, family in (("count ~ x + brandom(site)", "PO"), ("event ~ x", "BI")):
        assert "too small" not in summary_of(unselected(formula, cohort, family))


def test_parameters_that_only_their_sum_identifies_lose_their_errors(
    cohort, unselected, summary_of
):
    family = db.CustomFamily(
        lambda y, mu, sigma, nu: -np.log(sigma * nu) - ((y - mu) / sigma / nu) ** 2 / 2,
        links={"mu": "identity", "sigma": "log", "nu": "log"},
    )
    result = unselected("y ~ x", cohort, family)
    assert doubted(result) == ["sigma-1", "nu-1"]
    assert "No standard error is given for 'sigma-1', 'nu-1'" in summary_of(result)
    assert_allclose(result.bse[:2], smf.ols("y ~ x", cohort).fit().bse, rtol=0.02)
