import numpy as np
import pytest

import distboost as db


def pairs(result):
    return {(parameter, term) for parameter, terms in result.selected.items() for term in terms}


def test_fixed_steps_credit_each_fall_in_risk_to_its_update(normal_model):
    result = normal_model.fit(200, step="fixed")
    falls = result.path.assign(fall=-np.diff(result.risk)).groupby(["parameter", "term"]).fall.sum()
    importance = result.importance().set_index(["parameter", "term"]).sort_index()
    np.testing.assert_allclose(importance.risk_reduction, falls)
    assert importance.share.sum() == pytest.approx(1)


@pytest.mark.parametrize("tau", [0, 0.01, 0.15])
def test_the_threshold_is_a_share_of_the_total(normal_fit, tau):
    importance = normal_fit.importance()
    kept = importance[importance.risk_reduction >= tau * (normal_fit.risk[0] - normal_fit.risk[-1])]
    sparse = normal_fit.deselect(tau)
    assert pairs(sparse) == set(zip(kept.parameter, kept.term, strict=True))
    assert sparse.risk[0] == normal_fit.risk[0]


def test_deselection_finds_the_true_terms(normal_fit):
    truth = {("mu", "x1"), ("mu", "bbs(x2)"), ("mu", "g"), ("sigma", "x3")}
    assert pairs(normal_fit) > truth
    assert pairs(normal_fit.deselect()) == truth


def test_the_cumulative_rule_drops_no_more_than_the_threshold_in_all(normal_fit):
    shares = normal_fit.importance().set_index(["parameter", "term"]).share
    tau = shares.iloc[-3:].sum() * 0.999
    assert pairs(normal_fit.deselect(tau, cumulative=True)) == set(shares.index[:-2])


@pytest.mark.parametrize("step", ["optimal", "fixed"])
def test_the_summary_says_what_became_constant(step):
    data, _ = db.datasets.make_copula_study(500, 5, smooth=False)
    model = db.BoostedGAMLSS.from_formula(
        "y1 + y2 ~ .", data, db.Copula("gumbel", ("LOGNO", "LOGLOG"))
    )
    result = model.fit(400, step=step)
    sparse = result.deselect(0.1)
    assert result.selected["theta"]
    assert sparse.predict(which="theta").nunique() == 1
    text = " ".join(sparse.summary().as_text().split())
    assert "The dependence, theta, lost all its terms and is now constant" in text
    assert f"total risk reduction, {result.risk[0] - result.risk[-1]:.2f}" in text


@pytest.mark.parametrize("tau", [-0.1, 1, float("nan"), "1%"])
def test_a_bad_tau_is_refused(normal_fit, tau):
    with pytest.raises(ValueError, match="tau"):
        normal_fit.deselect(tau)


def test_deselection_says_when_it_takes_a_parameters_signal(booster, summary_of):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, 600))
    y = db.Copula("gaussian", ("NO", "NO"))(3 * x, 1, 0, 1, 0.7 * z).rvs(random_state=1)
    data = {"a": y[:, 0], "b": y[:, 1], "x": x, "z": z}
    formula = {"mu1": "a + b ~ x", "theta": "~ z"}
    result = booster.from_formula(formula, data, db.Copula("gaussian", ("NO", "NO"))).fit(40)
    shares = result.importance().set_index("parameter").share
    assert 0 < shares["theta"] < 0.3
    sparse = result.deselect(1.1 * shares["theta"])
    assert sparse.predict(which="theta").nunique() == 1
    assert sparse.llf == pytest.approx(sparse.get_distribution().logpdf(y).sum())
    assert "The dependence, theta, lost all its terms and is now constant" in summary_of(sparse)
    assert f"total risk reduction, {result.risk[0] - result.risk[-1]:.2f}" in summary_of(sparse)


def test_a_joint_fit_keeps_what_reaches_the_threshold_and_what_is_in_keep(normal_data):
    formula = {"mu": "y ~ keep(x4) + x1 + bbs(x2) + g", "sigma": "~ x3"}
    result = db.BoostedGAMLSS.from_formula(formula, normal_data).fit()
    shares = result.importance().set_index(["parameter", "term"]).share
    tau = shares.iloc[1:3].mean()
    assert shares["mu", "x4"] < tau
    assert pairs(result.deselect(tau)) == {*shares.index[:2], ("mu", "x4")}
