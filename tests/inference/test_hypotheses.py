import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db


@pytest.mark.parametrize(("family", "peer"), [("NO", smf.ols), ("PO", smf.poisson)])
def test_wald_tests_are_those_of_statsmodels(cohort, unselected, family, peer):
    formula = "count ~ g + x + z"
    ours, theirs = unselected(formula, cohort, family), peer(formula, cohort).fit(disp=0)
    own, text = "mu-g[c] - mu-g[b] = 0.1, 2 * mu-x = 1", "g[T.c] - g[T.b] = 0.1, 2 * x = 1"
    assert_allclose(
        ours.t_test(own).summary_frame(), theirs.t_test(text).summary_frame(), rtol=1e-3
    )
    for use_f in (None, False):
        a, b = ours.wald_test(own, use_f), theirs.wald_test(text, use_f=use_f, scalar=True)
        assert_allclose([a.statistic, a.pvalue], [b.statistic, b.pvalue], rtol=1e-3)
    assert ours.f_test(own).fvalue == pytest.approx(theirs.f_test(text).fvalue, rel=1e-3)
    twice = ours.wald_test(f"{own}, mu-x = 0.5")
    assert twice.pvalue == pytest.approx(ours.wald_test(own).pvalue)
    expected = theirs.wald_test_terms(scalar=True).table[1:]
    assert_allclose(
        ours.wald_test_terms().table[expected.columns], expected.astype(float), rtol=5e-3
    )


def test_a_selected_term_gets_an_estimate_but_no_test(joint_fit):
    with pytest.warns(UserWarning, match="no p-value for 'mu-x1'"):
        test = joint_fit.t_test("mu-x1")
    assert np.isnan(test.pvalue)
    assert_allclose(test.conf_int()[0], joint_fit.conf_int().loc["mu-x1"])
    with pytest.warns(UserWarning, match="split_inference"):
        assert np.isnan(joint_fit.wald_test("mu-x1").pvalue)
    assert joint_fit.wald_test_terms().table.pvalue.isna().all()


@pytest.mark.parametrize("bad", ["x1 = 0", "mu-x1 * mu-x3", "", np.ones(2), None, "mu-x1 = 1e999"])
def test_a_bad_hypothesis_is_refused(joint_fit, bad):
    with pytest.raises(ValueError, match="r_matrix must"):
        joint_fit.t_test(bad)


def test_more_constraints_than_clusters_get_no_test(cohort, unselected):
    result = unselected("y ~ g + x + z", cohort.assign(site=cohort.site % 3), groups="site")
    assert np.isnan(result.wald_test("mu-x, mu-z, mu-g[b]").pvalue)
    assert result.wald_test("mu-x").df_denom == 2


def test_the_test_of_a_smooth_is_uniform_under_the_null_and_finds_a_curve(unselected):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(60):
        data = pd.DataFrame(rng.uniform(-1, 1, (100, 2)), columns=["x", "z"])
        data["y"] = np.cos(3 * data.x) + rng.normal(0, 0.7, 100)
        pvalues.append(unselected("y ~ bbs(x) + bbs(z)", data).wald_test_terms().pvalues)
    curve, null = np.transpose(pvalues)
    assert curve.max() < 1e-4
    assert stats.kstest(null, "uniform").pvalue > 0.01


def test_criteria_and_the_likelihood_ratio_are_those_of_statsmodels(cohort, unselected):
    formulas = "count ~ g + x + z", "count ~ x"
    full, small = (unselected(formula, cohort, "PO") for formula in formulas)
    peer, smaller = (smf.poisson(formula, cohort).fit(disp=0) for formula in formulas)
    for name in ("llf", "aic", "bic", "df_resid"):
        assert getattr(full, name) == pytest.approx(getattr(peer, name))
    statistic = 2 * (peer.llf - smaller.llf)
    assert_allclose(full.compare_lr_test(small), [statistic, stats.chi2.sf(statistic, 3), 3], 1e-5)
    assert unselected(formulas[1], cohort, "NBI").compare_lr_test(small).df_diff == 1


def test_a_line_is_nested_in_a_smooth_and_in_a_factor(cohort, unselected):
    line = unselected("y ~ bols(x) + z + site", cohort)
    assert unselected("y ~ x + bbs(z) + site", cohort).compare_lr_test(line).pvalue < 1e-6
    assert unselected("y ~ bbs(x) + z + site", cohort).compare_lr_test(line).pvalue > 0.05
    assert unselected("y ~ x + z + factor(site)", cohort).compare_lr_test(
        line
    ).df_diff == pytest.approx(23)


def test_a_likelihood_ratio_that_would_mislead_is_refused(cohort, unselected, joint_fit):
    full = unselected("y ~ x + z", cohort)
    for message, other in {
        "not nested": unselected("y ~ g", cohort),
        "lacks 'mu-I": unselected("y ~ I(x**2)", cohort),
        "nothing to test": full,
        "same rows": unselected("y ~ x", cohort[1:]),
        "same response": unselected("count ~ x", cohort),
        "LO is not nested": unselected("y ~ x", cohort, "LO"),
        "after selection": joint_fit,
        "random effects": unselected("y ~ x + brandom(site)", cohort),
    }.items():
        with pytest.raises(ValueError, match=message):
            full.compare_lr_test(other)


def test_vuongs_test_tells_two_copulas_apart():
    rng = np.random.default_rng(0)
    x, clayton = rng.uniform(size=800), db.Copula("clayton", ("NO", "NO"))
    y = clayton(mu1=x, sigma1=1, mu2=0, sigma2=1, theta=2).rvs(random_state=rng)
    data = pd.DataFrame({"x": x, "a": y[:, 0], "b": y[:, 1], "pair": np.arange(800)})
    train, test = data[:400], data[400:]

    def fits(rows, **options):
        families = clayton, db.Copula("gumbel", ("NO", "NO"))
        models = (
            db.BoostedGAMLSS.from_formula("cbind(a, b) ~ x", rows, f, **options) for f in families
        )
        return [model.fit(select=False) for model in models]

    right, wrong = fits(train)
    for rows, given in ((train, None), (test, test)):
        own, other = (r.get_distribution(rows).logpdf(rows[["a", "b"]]) for r in (right, wrong))
        assert_allclose(right.vuong_test(wrong, given), stats.ttest_rel(own, other)[:2], rtol=1e-6)
    assert wrong.vuong_test(right).statistic < -3
    # Copies of a row within its group are no further evidence.
    twice = fits(pd.concat([train, train]), groups="pair")
    expected = right.vuong_test(wrong).statistic
    assert twice[0].vuong_test(twice[1]).statistic == pytest.approx(expected, rel=0.03)
    with pytest.raises(ValueError, match="same likelihood"):
        right.vuong_test(right)
    with pytest.raises(ValueError, match="same order"):
        right.vuong_test(fits(train[::-1])[1])
