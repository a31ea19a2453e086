"""Predictions and scores for new groups and unknown levels, and the baseline of skill."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats

import distboost as db


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(4)
    patient = np.arange(360) // 6
    data = pd.DataFrame({"patient": [f"p{i}" for i in patient], "x": rng.normal(size=360)})
    first, second = rng.normal(size=(2, 60))[:, patient]
    return data.assign(
        y=2 + data.x + 5 * first + rng.normal(0, 0.5, 360),
        other=3 * second + rng.normal(0, 0.5, 360),
        count=rng.poisson(np.exp(1 + 0.3 * data.x + 0.7 * first)),
    )


def test_a_new_group_has_a_mixed_models_spread(visits):
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x + brandom(patient)"}, visits).fit()
    mixed = smf.mixedlm("y ~ x", visits, groups="patient").fit()
    rows = visits[:3].assign(patient=["p0", "new", "new"], x=[0.5, 0.5, np.nan])
    spread, typical = result.predict(rows, "std"), result.predict(rows, "params")
    assert spread[0] == typical.sigma[0] == typical.sigma[1]
    assert spread[1] == pytest.approx(np.sqrt(mixed.scale + mixed.cov_re.iat[0, 0]), rel=0.03)
    assert np.isnan(spread[2])
    truth, new, y = stats.norm(typical.mu[1], spread[1]), rows[1:2], rows.y[1]
    assert_allclose(result.get_prediction(new).conf_int(True, 0.1)[0], truth.interval(0.9))
    assert result.evaluate(new).nll == pytest.approx(-truth.logpdf(y))
    assert result.quantile_residuals(new).item() == pytest.approx((y - truth.mean()) / spread[1])


def test_a_new_groups_mean_count_is_above_the_typical_groups(visits):
    result = db.BoostedGAMLSS.from_formula("count ~ x + brandom(patient)", visits, "PO").fit()
    variance, new = result._record.variance_components().variance.item(), visits.assign(patient="?")
    mean = result.predict(new, "mu") * np.exp(variance / 2)
    assert variance == pytest.approx(np.var(0.7 / 5 * visits.groupby("patient").y.mean()), rel=0.2)
    assert_allclose(result.predict(new), mean, rtol=1e-6)
    assert_allclose(result.predict(new, "var"), mean + mean**2 * np.expm1(variance), rtol=1e-6)
    assert result.quantile_residuals(new).std() == pytest.approx(1, abs=0.1)
    assert result.evaluate(new[:40]).crps > result.evaluate(visits[:40]).crps


def test_both_responses_of_a_new_group_are_mixed(visits):
    formulas = {"mu1": "y + other ~ x + brandom(patient)", "mu2": "~ brandom(patient)"}
    family = db.Copula("frank", ("NO", "LO"))
    result = db.BoostedGAMLSS.from_formula(formulas, visits, family).fit()
    new = visits[::6].assign(patient="new")
    assert_allclose(result.quantile_residuals(new, rosenblatt=True).std(), 1, atol=0.1)
    apart = stats.norm(new[["y", "other"]].mean(), new[["y", "other"]].std())
    nll = -apart.logpdf(new[["y", "other"]]).sum(axis=1).mean()
    assert result.evaluate(new).nll == pytest.approx(nll, abs=0.1)


@pytest.mark.parametrize("family", ["PO", "NBI", "ZINBI", "TF"])
def test_a_model_without_covariates_has_no_skill(visits, family):
    for mstop in (None, 5):
        result = db.BoostedGAMLSS.from_formula("count ~ 1", visits, family).fit(mstop)
        assert result.evaluate(visits[:50]).skill == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("options", [{}, {"mstop": 40}, {"mstop": 40, "start": {"mu": 1.0}}])
@pytest.mark.parametrize("family", ["GA", "GG"])
def test_skill_is_against_the_constant_fit_with_the_same_offset(visits, family, options, tmp_path):
    data = visits.assign(t=np.linspace(1, 9, 360))
    data["y"] = data.t * np.exp(data.x + data.other / 8)
    result = db.BoostedGAMLSS.from_formula("y ~ x + offset(log(t))", data, family).fit(**options)
    constant = db.BoostedGAMLSS.from_formula("y ~ offset(log(t))", data, family).fit(0)
    result.save(tmp_path / "fit.distboost")
    scores = db.load(tmp_path / "fit.distboost").evaluate(data)
    assert scores.skill == pytest.approx(1 - scores.crps / constant.evaluate().crps, abs=1e-5)


def test_a_file_of_format_one_has_its_constant_fit():
    folder = Path(__file__).parents[1] / "io/fixtures"
    result, rows = db.load(folder / "binomial.distboost"), pd.read_csv(folder / "rows.csv")
    for name in result._record.spec.columns_read - set(rows):
        rows[name] = 1
    assert result.at(0).evaluate(rows).skill == 0 != result.evaluate(rows).skill


def test_quantiles_and_probabilities_are_predicted(normal_fit, normal_data):
    mu, sigma = normal_fit.predict(which="params").to_numpy().T
    assert_allclose(normal_fit.predict(which=("quantile", 0.9)), mu + sigma * special.ndtri(0.9))
    assert_allclose(normal_fit.predict(which=("above", 3)), special.ndtr((mu - 3) / sigma))
    ends = normal_fit.get_prediction().conf_int(obs=True)
    assert_allclose(ends.T, stats.norm(mu, sigma).interval(0.95))
    with pytest.raises(ValueError, match="probability"):
        normal_fit.predict(which=("quantile", 90))
    family = db.Copula("gaussian", ("NO", "NO"))
    pair = db.BoostedGAMLSS.from_formula("y + x1 ~ x2", normal_data, family).fit(5)
    upper = pair.predict(which=("quantile", 0.975))
    assert list(upper) == ["y", "x1"]
    assert_allclose(pair.get_prediction().conf_int(obs=True)[:, :, 1], upper)


def test_the_papers_baseline_is_a_normal(visits):
    result = db.BoostedGAMLSS.from_formula("count ~ x", visits, "PO").fit(10)
    y, scores = visits["count"], result.evaluate(baseline="NO")
    constant = db.family("NO")(y.mean(), y.std(ddof=0)).crps(y).mean()
    assert scores.skill == pytest.approx(1 - scores.crps / constant)
    with pytest.raises(ValueError, match="baseline"):
        result.evaluate(baseline="GA")


def test_a_parquet_file_serves_as_its_frame(visits, tmp_path):
    data, path = visits.assign(high=visits.y > 2), tmp_path / "visits.parquet"
    data.to_parquet(path)
    fit, rival = (
        db.BoostedGAMLSS.from_formula({"mu": f"y ~ {x}"}, data).fit(select=False)
        for x in ("x", "other")
    )
    for table in (
        lambda rows: fit.effect("x", data=rows),
        lambda rows: fit.marginal_effect("x", by="high", over=rows, points=2, interval=None),
        lambda rows: pd.DataFrame([fit.vuong_test(rival, rows).statistic]),
        lambda rows: db.compare("y ~ x", data, ["NO", "LO"], groups="patient", validation=rows),
    ):
        pd.testing.assert_frame_equal(table(path), table(data))


@pytest.mark.parametrize("kind", [bool, float, str])
def test_a_listed_value_is_found_however_new_rows_spell_it(visits, kind):
    data = visits.assign(high=1.0 * (visits.y > 2))
    fit = db.BoostedGAMLSS.from_formula({"mu": "y ~ I(high %in% c(1))"}, data).fit(select=False)
    assert_allclose(
        fit.predict(data.astype({"high": kind})),
        data.groupby("high").y.transform("mean"),
        atol=1e-5,
    )
