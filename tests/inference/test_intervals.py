import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import distboost as db


def whole(formula, data, family="NO", **options):
    return db.BoostedGAMLSS.from_formula(formula, data, family, **options).fit(select=False)


@pytest.fixture(scope="module")
def data(simulate):
    data, rng = simulate(150), np.random.default_rng(1)
    mean = np.exp(0.5 + data.x1 + 0.4 * (data.g == "b"))
    return data.assign(count=rng.poisson(mean), event=rng.binomial(1, mean / (2 + mean)))


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, 300)
    family = db.Copula("clayton", ("NO", "GA"))
    y = family(x, 1.0, np.exp(x), 0.5, np.exp(0.5 + x)).rvs(random_state=rng)
    return whole("a + b ~ x", pd.DataFrame({"x": x, "a": y[:, 0], "b": y[:, 1]}), family)


def test_the_summary_frame_is_that_of_least_squares(data):
    result = whole({"mu": "y ~ x1 + g", "sigma": "~ 1"}, data)
    expected = smf.ols("y ~ x1 + g", data).fit().get_prediction(data[:9])
    ours, theirs = result.get_prediction(data[:9]), expected.summary_frame(0.1).iloc[:, :4]
    assert_allclose(ours.summary_frame(0.1)[list(theirs)], theirs, rtol=0.02)
    assert_allclose(ours.conf_int(), expected.conf_int(), atol=0.02 * expected.se.mean())
    assert_allclose(ours.se_mean, expected.se_mean, rtol=0.02)


@pytest.mark.parametrize(
    ("family", "response", "peer"), [("PO", "count", smf.poisson), ("BI", "event", smf.logit)]
)
def test_a_mean_has_the_interval_of_its_link(data, family, response, peer):
    formula = f"{response} ~ x1 + g"
    result, expected = whole(formula, data, family), peer(formula, data).fit(disp=0)
    ours, theirs = result.get_prediction(data), expected.get_prediction(data)
    assert_allclose(ours.conf_int(), theirs.conf_int(), rtol=2e-3)
    assert_allclose(ours.se, theirs.se, rtol=2e-3)
    ours, theirs = (each.get_prediction(data, average=True) for each in (result, expected))
    assert_allclose(ours.summary_frame().iloc[:, :2], theirs.summary_frame().iloc[:, :2], rtol=2e-3)


def test_a_normal_centile_is_near_its_exact_interval(data):
    n, z = len(data), special.ndtri(0.97)
    ends = stats.nct.ppf([0.025, 0.975], n - 1, z * np.sqrt(n)) / np.sqrt(n)
    found = whole("y ~ 1", data).get_prediction(data[:1], ("quantile", 0.97))
    exact, (ours,) = data.y.mean() + data.y.std() * ends, found.conf_int()
    assert np.diff(ours) == pytest.approx(np.diff(exact), rel=0.01)
    # Both reach further upwards, as Wald's does not. They differ by a term of order 1 / n.
    assert ours.mean() > found.predicted[0] + 0.05 * found.se[0]
    assert_allclose(ours, exact, atol=2 * z * data.y.std() / n)


def test_limits_are_the_extremes_over_the_ellipsoid(pair):
    risk, row = ("above", (1.5, 3.0)), pd.DataFrame({"x": [0.7]})
    design = np.kron(np.eye(5), [1, 0.7])
    root = np.linalg.cholesky(design @ pair.cov_params().to_numpy() @ design.T)
    radius = (pair.conf_int()[1] - pair.params).iloc[0] / pair.bse.iloc[0]

    def at(u, sign):
        eta = design @ pair.params.to_numpy() + radius * root @ u / np.linalg.norm(u)
        return sign * np.log(pair.family(**pair.family.inverse_link(eta[None])).sf(risk[1])[0])

    ends = [np.exp(s * optimize.minimize(at, -s * np.ones(5), s, tol=1e-3).fun) for s in (1, -1)]
    assert_allclose(pair.get_prediction(row, risk).conf_int()[0], ends, rtol=2e-3)


def test_tau_follows_theta_and_two_responses_get_an_axis(pair):
    rows = pd.DataFrame({"x": [-1.0, np.nan, 1.0]})
    theta = pair.get_prediction(rows, "theta").conf_int()
    assert_allclose(pair.get_prediction(rows, "kendall_tau").conf_int(), theta / (theta + 2))
    assert_array_equal(np.isnan(theta).all(axis=1), [False, True, False])
    assert_allclose(pair.get_prediction(rows, "linear").conf_int()[:, -1], np.log(theta))
    means = pair.get_prediction(rows)
    assert_allclose(means.conf_int()[:, 1], means.summary_frame()["b"].filter(like="mean_ci"))
    assert_allclose(means.conf_int()[:, 1], pair.get_prediction(rows, "mu2").conf_int())


def test_risks_z_scores_and_centiles_agree(joint_fit, normal_data):
    row = normal_data[:1]
    z = joint_fit.get_prediction(row, "zscore").conf_int()[0]
    below = joint_fit.get_prediction(row, ("below", row.y[0])).conf_int()[0]
    assert_allclose(special.ndtr(z), below, rtol=2e-3)
    centile = joint_fit.get_prediction(row, ("quantile", below[0])).conf_int()[0]
    assert centile[1] == pytest.approx(row.y[0], abs=2e-3)
    assert_allclose(joint_fit.predict(which="zscore"), joint_fit.quantile_residuals())


def test_a_counts_centile_has_whole_limits(data):
    result = whole("count ~ x1", data, "PO")
    expected = stats.poisson.ppf(0.9, result.get_prediction().conf_int())
    assert_array_equal(result.get_prediction(which=("quantile", 0.9)).conf_int(), expected)
    assert_array_equal(result.get_prediction(which=lambda d: d.ppf(0.9)).predicted % 1, 0)
    mu, y = result.predict(), data["count"]
    middle = stats.poisson.cdf(y, mu) - stats.poisson.pmf(y, mu) / 2
    assert_allclose(result.predict(which="zscore"), special.ndtri(middle))


def test_a_lines_bands_are_its_slopes_and_scheffes(data):
    result = whole("count ~ x1 + g", data, "PO")
    line = result.effect("x1", at={"x1": data.x1.mean() + 1})
    assert_allclose(line[["lower", "upper"]].iloc[0], result.conf_int().loc["mu-x1"])
    assert_allclose(result.effect("g")[["lower", "upper"]][1:], result.conf_int()[2:])
    # Far to both sides, a line's band must hold in every direction of its two coefficients.
    x = {"x1": np.tan(np.linspace(-1.5, 1.5, 600)) / 2}
    for grid in (x, {"x1": x["x1"][::10]}):
        point, band = (
            np.log(result.marginal_effect("x1", at=grid, interval=kind)[["value", "upper"]])
            for kind in ("pointwise", "simultaneous")
        )
        widened = (band.upper - band.value) / (point.upper - point.value)
        assert_allclose(widened * 1.96, np.sqrt(stats.chi2.ppf(0.95, 2)), rtol=0.03)


def test_a_term_that_was_not_chosen_has_no_band(joint_fit):
    assert "x4" not in joint_fit.selected["mu"]
    assert joint_fit.effect("x4", "mu")[["lower", "upper"]].isna().all(axis=None)
    assert list(joint_fit.effect("x2", "mu", interval=None)) == ["x2", "parameter", "effect"]


def test_intervals_survive_deselection_and_saving(joint_fit, normal_data, tmp_path):
    result = joint_fit.deselect()
    result.save(tmp_path / "fit")
    tables = [
        each.centiles("x2", [3, "mean"], by="g", points=9, interval="simultaneous")
        for each in (result, db.load(tmp_path / "fit"))
    ]
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert list(tables[0])[3:] == ["3%", "mean", "3% lower", "3% upper", "mean lower", "mean upper"]
    assert (tables[0]["3% lower"] < tables[0]["3%"]).all()
    alone = result.get_prediction(normal_data[5:6], ("above", 4)).conf_int()
    assert_allclose(result.get_prediction(which=("above", 4)).conf_int()[5:6], alone)


def test_other_fits_say_what_to_do(normal_fit, joint_fit, simulate):
    assert "lower" not in normal_fit.effect("x1")
    assert "mean_se" not in normal_fit.get_prediction().summary_frame()
    with pytest.raises(ValueError, match=r'step="joint".*bootstrap.*obs=True'):
        normal_fit.get_prediction().conf_int()
    with pytest.raises(ValueError, match="joint fit"):
        normal_fit.effect("x1", interval="simultaneous")
    with pytest.raises(ValueError, match="interval must be"):
        joint_fit.effect("x1", interval=0.95)
    with pytest.raises(TypeError, match="alpha by name"):
        joint_fit.get_prediction().conf_int(0.1)
    calibrated = joint_fit.calibrate(simulate(seed=1))
    pd.testing.assert_frame_equal(calibrated.effect("x1"), joint_fit.effect("x1"))
    with pytest.raises(ValueError, match="before calibrate"):
        calibrated.get_prediction().conf_int()


def test_a_curve_that_shrank_to_a_line_keeps_a_curves_band():
    rng, x, held, lines = np.random.default_rng(4), np.linspace(0, 1, 100), [], 0
    truth = 3 * x + 0.8 * x**2
    for _ in range(30):
        rows = pd.DataFrame({"x": x, "y": rng.normal(truth, 0.5)})
        result = db.BoostedGAMLSS.from_formula({"mu": "y ~ bbs(x)", "sigma": "~ 1"}, rows).fit()
        band = result.effect("x", interval="simultaneous")
        held.append((truth - truth.mean()).clip(band.lower, band.upper) == truth - truth.mean())
        lines += result.path.edf[0] < 1.05
    assert lines >= 8
    assert np.all(held, axis=1).sum() >= 27


def test_a_shape_at_its_limit_gives_the_limiting_familys_intervals():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.random(300)}).assign(y=lambda d: rng.uniform(d.x, d.x + 3))
    t, normal = (
        whole({"mu": "y ~ x", "sigma": "~ 1", **own}, rows, family)
        for family, own in (("TF", {"nu": "~ 1"}), ("NO", {}))
    )
    assert np.isnan(t.get_prediction(rows[:3], "nu").conf_int()).all()
    ours, expected = (own.get_prediction(rows[:3], ("quantile", 0.9)) for own in (t, normal))
    assert_allclose(ours.conf_int(), expected.conf_int(), atol=0.1 * expected.se.min())


def test_separation_leaves_no_interval_where_it_acts(data):
    result = whole("event ~ g", data.assign(event=data.event * (data.g != "c")), "BI")
    assert list(result.marginal_effect("g").lower.isna()) == [False, False, True]
    assert list(result.contrast("g").upper.isna()) == [False, True]


def test_a_new_groups_spread_is_as_uncertain_as_its_mean_squares():
    rng, groups, size = np.random.default_rng(5), 30, 4
    y = rng.normal(rng.normal(0, 2, (groups, 1)), 0.5, (groups, size))
    rows = pd.DataFrame({"y": y.ravel(), "id": np.arange(groups).repeat(size)})
    result = whole({"mu": "y ~ brandom(id)", "sigma": "~ 1"}, rows)
    found = result.get_prediction(rows[:1], "var", random_effects="marginal")
    between, within = y.mean(axis=1).var(ddof=1), y.var(axis=1, ddof=1).mean() * (1 - 1 / size)
    se = np.sqrt(2 * between**2 / (groups - 1) + 2 * within**2 / (groups * (size - 1)))
    assert_allclose([found.predicted[0], found.se[0]], [between + within, se], rtol=0.03)
