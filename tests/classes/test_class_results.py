"""What a fit of classes or counts predicts and reports."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import log_loss
from statsmodels.miscmodels.ordinal_model import OrderedModel

import distboost as db

fit = db.BoostedGAMLSS.from_formula
BOTH = pytest.mark.parametrize(("y", "family"), [("grade", "OL"), ("mode", "MN")])


@pytest.fixture(scope="module")
def ordinal(rows):
    return fit("grade ~ x + z", rows, "OL").fit(select=False)


@pytest.fixture(scope="module")
def nominal(rows):
    return fit("mode ~ x + z", rows, "MN").fit(select=False)


def test_cutpoints_and_probabilities_are_those_of_statsmodels(rows, ordinal):
    model = OrderedModel(rows.grade, rows[["x", "z"]], distr="logit")
    peer = model.fit(method="newton", disp=False)
    cutpoints = ordinal.cutpoints()
    slopes = np.tril(np.tile([1, *np.exp(peer.params.iloc[3:])], (3, 1)))
    covariance = slopes @ peer.cov_params().to_numpy()[2:, 2:] @ slopes.T
    assert list(cutpoints.index) == ["none|mild", "mild|moderate", "moderate|severe"]
    assert_allclose(cutpoints.estimate, model.transform_threshold_params(peer.params)[1:-1], 1e-5)
    assert_allclose(cutpoints.se, np.sqrt(covariance.diagonal()), rtol=1e-4)
    assert_allclose(ordinal.predict(), peer.predict(), atol=1e-6)
    assert list(ordinal.predict().columns) == list(rows.grade.cat.categories)
    assert f"{cutpoints.se.iloc[1]:.4f}" in str(ordinal.summary()).partition("mild|moderate")[2]
    table = ordinal.coefficient_table().frame
    assert (table.scale == "Odds ratio").all()
    assert_allclose(table.estimate, np.exp(peer.params[:2]), rtol=1e-5)


def test_contrasts_of_probabilities_are_the_marginal_effects_of_statsmodels(rows, nominal):
    peer = sm.MNLogit(rows["mode"], sm.add_constant(rows[["x", "z"]])).fit(disp=False).get_margeff()
    table = nominal.contrast({"x": 1e-3})
    assert list(table.quantity) == [f"Pr(mode = {name})" for name in ("bus", "car", "rail", "walk")]
    assert_allclose(table.estimate / 1e-3, peer.margeff[0], rtol=2e-3)
    assert_allclose(table.se / 1e-3, peer.margeff_se[0], rtol=1e-2)


def test_the_interval_of_a_cumulative_probability_is_that_of_its_logit(ordinal):
    row = pd.DataFrame({"x": [0.0], "z": [0.0]})
    limits = ordinal.get_prediction(row, ("above", "mild")).conf_int()[0]
    cutpoint = ordinal.cutpoints().loc["mild|moderate"]
    assert_allclose(limits, special.expit([-cutpoint.upper, -cutpoint.lower]), atol=2e-3)


def test_predictions_have_the_labels(rows, ordinal, nominal):
    new = rows.head(20).assign(x=lambda d: d.x.mask(d.index == 3))
    shares, likeliest = nominal.predict(new).dropna(), nominal.predict(new, "class")
    assert (likeliest.dropna() == shares.idxmax(axis=1)).all()
    assert likeliest.isna().tolist() == (new.index == 3).tolist()
    assert_allclose(nominal.predict(new, ("prob", "rail")).dropna(), shares.rail)
    median = (ordinal.predict().cumsum(axis=1) >= 0.5).idxmax(axis=1)
    assert (ordinal.predict(which="median").astype(str) == median).all()
    assert_allclose(nominal.resid.sum(), 0, atol=1e-5)
    numbers = fit("score ~ x", rows, "OL").fit()
    assert numbers.predict(which="class").dtype.kind == "i"
    assert_allclose(numbers.predict(which="mean"), numbers.predict() @ [1, 2, 3, 4])
    binary = fit("I(score > 2) ~ x", rows, "BI").fit()
    assert_allclose(binary.predict(which="prob")[1], binary.predict())
    assert (binary.predict(which="class") == (binary.predict() > 0.5)).all()


@pytest.mark.parametrize("which", ["mean", "std", "median", ("quantile", 0.9), ("above", "car")])
def test_unordered_classes_have_no_mean_or_quantile(nominal, which):
    with pytest.raises(ValueError, match="have no order"):
        nominal.predict(which=which)


def test_scores_follow_their_definitions(make_rows, ordinal, nominal):
    new = make_rows(300, 1)
    shares, seen = nominal.predict(new), pd.get_dummies(new["mode"], dtype=float)
    scores = nominal.evaluate(new)
    assert list(scores.index) == ["nll", "brier", "skill"]
    assert scores.nll == pytest.approx(log_loss(new["mode"], shares))
    assert scores.brier == pytest.approx(((shares - seen) ** 2).sum(axis=1).mean())
    crps = ordinal.get_distribution(new).crps(new.score - 1).mean()
    assert ordinal.evaluate(new).rps == pytest.approx(crps)


@BOTH
def test_residuals_are_normal_and_calibrated_sets_hold_their_level(make_rows, y, family):
    plain = fit(f"{y} ~ x + z + site", make_rows(3000, 2), family).fit()
    held, new = make_rows(2000, 3), make_rows(4000, 4)
    assert stats.kstest(plain.quantile_residuals(new), "norm").pvalue > 0.01
    # Covariates that have grown make the fit far too sure.
    held, new = (own.assign(x=4 * own.x, z=4 * own.z) for own in (held, new))
    calibrated = plain.calibrate(held)
    assert calibrated.evaluate(new).nll < plain.evaluate(new).nll - 0.1
    assert_allclose(calibrated.predict(new).sum(axis=1), 1)
    sets = [own.predict(new, ("set", 0.9)) for own in (plain, calibrated)]
    seen = pd.get_dummies(new[y]).to_numpy()
    before, after = ((own.to_numpy() & seen).any(axis=1).mean() for own in sets)
    assert before < 0.8
    assert after > 0.89


@BOTH
@pytest.mark.parametrize("kind", ["steps", "trees", "tree"])
def test_every_engine_learns_and_is_saved(rows, make_rows, tmp_path, y, family, kind):
    model = {"steps": db.BoostedGAMLSS, "trees": db.BoostedSoftTrees, "tree": db.SoftTree}[kind]
    result = model.from_formula(f"{y} ~ x + z + noise", rows, family)
    result = result.fit(step="optimal") if kind == "steps" else result.fit()
    new = make_rows(1000, 1)
    best = fit(f"{y} ~ x + z", rows, family).fit()
    assert result.evaluate(new).nll < best.evaluate(new).nll + 0.05
    result.save(tmp_path / "model")
    loaded = db.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(new), result.predict(new))
    pd.testing.assert_series_equal(loaded.evaluate(new), result.evaluate(new))


@pytest.mark.parametrize("family", ["OL", "MN"])
@pytest.mark.parametrize("rare", [0, 3, 9])
def test_resamples_may_lack_a_rare_class(rows, family, rare):
    data = rows.assign(y=2 * rows.score)
    data.loc[data.x.abs().idxmin(), "y"] = rare
    model, usual = fit("y ~ x + noise", data, family), fit("score ~ x + noise", rows, family)
    for options in ({"cv": 3}, {"step": "optimal", "cv": 3}):
        risks = [own.fit(**options).held_out_risk.min() for own in (model, usual)]
        # The one row costs at most what the narrowest gap, exp(-15), leaves its class.
        assert 0 < (risks[0] - risks[1]) * len(data) < 15 + np.log(10)
    assert model.fit().bootstrap(4) is not None
    assert np.isfinite(db.compare("y ~ x", data, [family], cv=2).nll).all()


@BOTH
def test_stability_selection_and_deselection_keep_the_true_terms(rows, y, family):
    model = fit(f"{y} ~ x + noise + I(noise^2) + I(noise^3)", rows, family)
    stable = model.stability_selection(q=1 if family == "OL" else 3, cutoff=0.8).selected
    assert all(terms == ["x"] for name, terms in stable.items() if name.startswith("mu"))
    left = model.fit(60).deselect(0.1).selected
    assert {term for terms in left.values() for term in terms} == {"x"}


def test_a_random_effect_is_found_and_averaged_over():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": np.arange(2400) % 300, "x": rng.normal(size=2400)})
    latent = data.x + 1.5 * rng.normal(size=300)[data.g] + rng.logistic(size=2400)
    data["y"] = np.digitize(latent, [-1, 0.5, 2])
    result = fit("y ~ x + brandom(g)", data, "OL").fit(select=False)
    sd, cuts = result.variance_components().sd.item(), result.cutpoints().estimate
    assert sd == pytest.approx(1.5, abs=0.2)
    assert result.params["mu-x"] == pytest.approx(1, abs=0.1)
    shares = result.predict(pd.DataFrame({"x": [0.0]}), random_effects="marginal").iloc[0]
    below = integrate.quad_vec(lambda u: special.expit(cuts - sd * u) * stats.norm.pdf(u), -9, 9)
    assert_allclose(shares.cumsum()[:-1], below[0], atol=1e-7)


@pytest.mark.parametrize(("family", "end"), [("OL", "always '4'"), ("MN", "other than '1'")])
def test_separation_is_finite_and_said(rows, family, end):
    data = rows.assign(score=rows.score.mask(rows.site == "c", 4))
    result = fit("score ~ x + site", data, family).fit(select=False)
    assert result.predict()[4][data.site == "c"].min() > 0.999
    assert result.bse.filter(like="site[c]").isna().iloc[-1]
    assert result.bse.filter(regex="-x$").notna().all()
    assert end in result.summary().extra_txt


def test_reliability_is_that_of_scikit_learn(make_rows, ordinal, nominal):
    new = make_rows(500, 1)
    for result, event, seen, shares in (
        (nominal, "= rail", new["mode"] == "rail", nominal.predict(new).rail),
        (ordinal, "> mild", new.score > 2, ordinal.predict(new, ("above", "mild"))),
    ):
        table = result.reliability_table(new, bins=5).set_index("event").loc[event]
        expected = calibration_curve(seen, shares, n_bins=5, strategy="quantile")
        assert_allclose([table.observed, table.predicted], expected)
    assert [ax.get_title() for ax in ordinal.plot_reliability().axes][1] == "grade > mild"


def test_a_rootogram_counts_and_shows_overdispersion(rows):
    rng = np.random.default_rng(0)
    data = rows.assign(n=rng.negative_binomial(1, 1 / (1 + np.exp(1 + rows.x / 2))))
    poisson = fit("n ~ x", data, "PO").fit()
    table = poisson.rootogram_table(max_count=5)
    expected = stats.poisson.pmf(np.arange(6)[:, None], poisson.predict()).sum(axis=1)
    assert_allclose(table.expected, [*expected, len(data) - expected.sum()])
    assert_allclose(table.observed, np.bincount(data.n.clip(upper=6)))
    assert table.observed[0] > 2 * table.upper[0]
    seen = data[data.n > 0]
    truncated = fit("truncated(n, left=0) ~ x", seen, "NBI").fit()
    table = truncated.rootogram_table()
    assert (table["first"].iloc[0], table.expected.sum()) == (1, pytest.approx(len(seen)))
    assert table.observed.between(table.lower, table.upper).mean() > 0.8
    assert len(truncated.plot_rootogram().axes[0].containers[0]) == len(table)
    with pytest.raises(ValueError, match="needs counts"):
        fit("x ~ z", data).fit().rootogram_table()


def test_a_plot_of_many_classes_shows_a_few(rows):
    result = fit("y ~ x", rows.assign(y=pd.qcut(rows.x + rows.z, 60, labels=False)), "OL").fit()
    figure = result.plot_marginal_effect()
    assert [ax.get_ylabel() for ax in figure.axes[::7]] == ["Pr(y = 0)", "Pr(y = 59)"]
    assert figure.get_suptitle().startswith("8 of 60 classes")
    assert len(result.plot_contributions().axes) == 1


def test_each_candidate_of_a_comparison_takes_its_own_formulas(rows):
    formula = {"mu": "grade ~ x", "gap": "~ z", "mu[mild]": "~ x + z"}
    table = db.compare(formula, rows, ["OL", "MN"], cv=2, score="brier")
    assert table.brier.between(0.55, 0.7).all()
