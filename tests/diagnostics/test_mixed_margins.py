"""Scores, residuals and reports of copulas whose margins are discrete, censored or truncated."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import distboost as db

PAIRS = {
    "ill + y": ("BI", "LOGNO"),
    "visits + cost": ("PO", "ZAGA"),
    "cbind(k, n - k) + grade": ("BI", "OL"),
    "Surv(t0, e0) + Surv(t1, e1)": ("LOGNO", "LOGNO"),
    "truncated(first, left=1.3) + Surv(t1, e1)": ("LOGNO", "LOGNO"),
}


def simulate(n, seed):
    """Two Normal scores with a correlation of 0.6, as responses of each kind."""
    rng = np.random.default_rng(seed)
    x, trials, end = rng.uniform(size=n), rng.integers(1, 9, n), rng.exponential(4, n)
    z = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], n).T
    (u, v), (first, y) = special.ndtr(z), np.exp(x + z / 2)
    grade = np.digitize(x + special.logit(v), [-0.5, 1])
    return pd.DataFrame({
        "x": x, "n": trials, "first": first, "y": y, "ill": 1 * (u > special.expit(-x)),
        "visits": stats.poisson.ppf(u, np.exp(x)),
        "k": stats.binom.ppf(u, trials, special.expit(x)),
        "cost": db.family("ZAGA")(np.exp(x), 0.7, 0.3).ppf(v),
        "grade": pd.Categorical.from_codes(grade, ["mild", "bad", "worst"], ordered=True),
        "t0": np.minimum(first, end), "e0": first < end, "t1": np.minimum(y, end), "e1": y < end,
    })  # fmt: skip


def rows(left, n, seed):
    data = simulate(n, seed)
    return data[data["first"] > 1.3] if "truncated" in left else data


def fit(left, copula="gaussian", n=2000):
    formula, family = {"mu1": f"{left} ~ x", "mu2": "~ x"}, db.Copula(copula, margins=PAIRS[left])
    return db.BoostedGAMLSS.from_formula(formula, rows(left, n, 0), family).fit(select=False)


@pytest.mark.parametrize("left", PAIRS)
def test_scores_are_the_likelihood_and_rosenblatts_residuals_are_independent(left):
    result, new = fit(left), rows(left, 1000, 1)
    apart, given = (result.quantile_residuals(new, rosenblatt=own) for own in (False, True))
    assert min(stats.kstest(z, "norm").pvalue for z in np.c_[apart, given].T) > 0.005
    assert apart.corr().iloc[0, 1] > 0.2
    assert abs(given.corr().iloc[0, 1]) < 0.09
    scores = fit(left, n=200)
    assert scores.evaluate().nll * scores.nobs == pytest.approx(-scores.llf)
    assert ("energy" in scores.evaluate(new[:2])) == ("Surv" not in left)


def test_joint_limits_are_strict_and_take_a_class():
    result, row = fit("visits + cost", n=200), simulate(1, 1)
    fitted = result.get_distribution(row)
    assert_allclose(result.predict(row, ("below", (1, 2))), fitted.cdf([0, 2]))
    assert result.predict(row, ("below", (1, 0)))[0] == 0
    result = fit("cbind(k, n - k) + grade", n=200)
    found = result.predict(row, ("below", (1, "bad")))
    assert found.name == "Pr(k < 1, grade < bad)"
    assert_allclose(found, result.get_distribution(row).pmf([0, 0]))


def test_a_margin_is_reported_as_its_own_fit_would_be():
    data = simulate(400, 0)
    alone = db.BoostedGAMLSS.from_formula({"mu": "Surv(t1, e1) ~ x"}, data, "LOGNO")
    alone, pair = alone.fit(select=False), fit("Surv(t0, e0) + Surv(t1, e1)", "independence", 400)
    for method in ("survival_table", "kaplan_meier", "brier_score"):
        own = getattr(pair, method)(response="t1")
        pd.testing.assert_frame_equal(own, getattr(alone, method)(), rtol=2e-3)
    assert pair.concordance(response="t1") == alone.concordance()
    assert len(pair.plot_survival(points=3).axes) == 2
    assert pair.summary().as_text().count("time ratios") == 2
    with pytest.raises(ValueError, match="response=: 't0', 't1'"):
        pair.concordance()


def test_risk_sets_know_nothing_of_another_responses_entry():
    result = fit("truncated(first, left=1.3) + Surv(t1, e1)", n=300)
    with pytest.raises(ValueError, match="only if 'first' passes its entry"):
        result.kaplan_meier()


def test_each_margin_is_calibrated_under_its_own_censoring():
    formula, family = "Surv(t0, e0) + visits ~ x", db.Copula("gaussian", margins=("EXP", "NBI"))
    data, held, new = (
        simulate(n, n).assign(visits=lambda d: np.floor(3 * d.y)) for n in (300, 3000, 5000)
    )
    plain = db.BoostedGAMLSS.from_formula(formula, data, family).fit()
    result = plain.calibrate(held)
    lower = result.predict(new, ("quantile", 0.2)).t0
    assert np.mean(new["first"] < lower) == pytest.approx(0.2, abs=0.025)
    assert result.evaluate(new).nll < plain.evaluate(new).nll - 0.1


def test_students_predictors():
    result, row = fit("ill + y", "t", 300), simulate(1, 1)
    predicted = result.get_prediction(row, "linear").predicted
    assert_allclose(predicted, result.predict(row, "linear"))


def test_each_of_three_responses_is_taken_given_those_before_it():
    def draw(seed):
        data = simulate(1000, seed)
        return data.assign(w=np.random.default_rng(seed + 9).normal(np.log(data.y), 0.5))

    formula = {"mu1": "w + ill + Surv(t1, e1) ~ x", "mu2": "~ x", "mu3": "~ x"}
    family = db.Copula("gaussian", margins=("NO", "BI", "LOGNO"))
    result = db.BoostedGAMLSS.from_formula(formula, draw(0), family).fit(select=False)
    apart, given = (result.quantile_residuals(draw(1), rosenblatt=own) for own in (False, True))
    assert list(given) == ["w", "ill | w", "t1 | w, ill"]
    assert (apart.corr() > 0.2).all(axis=None)
    assert_allclose(given.cov(), np.eye(3), atol=0.13)
    assert result.survival_table(2).response.tolist() == ["t1"]


def test_dependent_censoring_has_no_risk_sets_and_one_residual():
    def draw(seed):
        data = simulate(1500, seed)
        return data.assign(t=np.minimum(data["first"], data.y), dead=data["first"] < data.y)

    family = db.Copula("gaussian", margins=("LOGNO", "LOGNO"), censoring="dependent")
    formula = {"mu1": "Surv(t, dead) ~ x", "mu2": "~ x"}
    result = db.BoostedGAMLSS.from_formula(formula, draw(0), family).fit(select=False)
    assert result.evaluate().nll * result.nobs == pytest.approx(-result.llf)
    assert stats.kstest(result.quantile_residuals(draw(1)), "norm").pvalue > 0.01
    assert len(result.plot_survival(response="t", interval=None).axes[0].lines) == 1
    for method in (result.kaplan_meier, result.concordance, result.brier_score):
        with pytest.raises(ValueError, match="censoring to depend"):
            method()
    with pytest.raises(ValueError, match="Under dependent censoring"):
        result.calibrate(draw(1))
    with pytest.raises(ValueError, match="also predicts the censoring"):
        db.compare(formula, draw(0), [family, db.Copula("gaussian", margins=("WEI", "WEI"))])
