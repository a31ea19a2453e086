"""Dependent responses whose locations share a term, against multivariate REML or the truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, stats

import distboost as db
from distboost.fit.joint import roots

NAMES = list("abc")


def alike(rng, rows, correlation, count=2):
    return rng.multivariate_normal(
        [0] * count, (1 - correlation) * np.eye(count) + correlation, rows
    )


def model_of(data, terms, count=2, family=None, **options):
    formulas = {f"mu{k + 1}": f"~ {terms}" for k in range(count)}
    formulas["mu1"] = " + ".join(NAMES[:count]) + formulas["mu1"]
    family = family or db.Copula("gaussian", ("NO",) * count)
    return db.BoostedGAMLSS.from_formula(formulas, data, family, **options)


def visits(groups, between, within, count=2, seed=0):
    rng = np.random.default_rng(seed)
    y = 0.7 * alike(rng, groups.max() + 1, between, count)[groups]
    y += alike(rng, len(groups), within, count) + (groups % 2)[:, None]
    return pd.DataFrame(y, columns=NAMES[:count]).assign(g=groups, arm=groups % 2)


def covariance_of(table):
    table = table.sort_values("parameter")
    return table.filter(like="corr").to_numpy() * np.outer(table.sd, table.sd)


@pytest.mark.parametrize(
    ("size", "between", "within", "count"),
    [(40, 0.8, 0.9, 2), (200, 0.9, 0.9, 2), (200, -0.5, 0.6, 2), (100, 0.6, 0.7, 3)],
)
def test_balanced_groups_give_the_analysis_of_variance(size, between, within, count, tmp_path):
    data = visits(np.arange(size).repeat(5), between, within, count)
    y = data[NAMES[:count]].to_numpy().reshape(size, 5, count)
    means = y.mean(axis=1)
    noise = np.cov((y - means[:, None]).reshape(-1, count).T, ddof=size)
    arms = np.array([means[arm::2].mean(axis=0) for arm in (0, 1)])
    spread = np.cov((means - arms[np.arange(size) % 2]).T, ddof=2)
    result = model_of(data, "arm + brandom(g)", count).fit(select=False)
    result.save(tmp_path / "fit.distboost")
    result = db.load(tmp_path / "fit.distboost")
    table = result.variance_components().sort_values("parameter")
    variance = 2 * spread.diagonal() ** 2 / (size - 2) + noise.diagonal() ** 2 / 50 / size
    # The scales' uncertainty counts too, so it is REML's only to a small part of a standard error.
    assert_allclose(covariance_of(table), spread - noise / 5, atol=0.03 * np.sqrt(variance.min()))
    errors = np.log(table.upper / table.sd) / stats.norm.isf(0.025)
    assert_allclose(errors, np.sqrt(variance) / table["variance"] / 2, rtol=0.05)
    own = [f"mu{k + 1}-arm" for k in range(count)]
    assert_allclose(result.bse[own], np.sqrt(4 * spread.diagonal() / size), rtol=0.01)
    for sign in "+-":
        assert_allclose(result.t_test(f"mu1-arm {sign} mu2-arm = 0").df_denom, size - 2, rtol=0.03)
    new = data[:5].assign(g=-1)
    truth = stats.multivariate_normal(arms[0], spread + 0.8 * noise)
    assert_allclose(result.get_distribution(new).logpdf(y[0]), truth.logpdf(y[0]), atol=2e-3)


def test_groups_of_any_size_give_the_restricted_maximum():
    groups = np.arange(30).repeat(np.random.default_rng(1).integers(1, 9, 30))
    data = visits(groups, 0.3, 0.8)
    y, x = data[["a", "b"]].to_numpy().ravel(), np.kron(np.ones((len(data), 1)), np.eye(2))
    same = (groups[:, None] == groups) * 1.0

    def matrices(theta):
        lower = np.insert(theta, [1, 4], 0).reshape(2, 2, 2)
        return lower @ lower.swapaxes(1, 2)

    def deviance(theta):
        between, within = matrices(theta)
        root = np.linalg.cholesky(np.kron(same, between) + np.kron(np.eye(len(data)), within))
        whitened = linalg.solve_triangular(root, np.c_[x, y], lower=True)
        triangle = np.abs(np.linalg.qr(whitened, "r").diagonal())
        return 2 * np.log([*root.diagonal(), *triangle[:2]]).sum() + triangle[2] ** 2

    between, within = matrices(optimize.minimize(deviance, [0.8, 0.4, 0.7, 1, 0.8, 0.6]).x)
    result = model_of(data, "brandom(g)").fit(select=False)
    assert_allclose(covariance_of(result.variance_components()), between, rtol=0.01)
    theta = within[0, 1] / np.sqrt(within.diagonal().prod())
    assert_allclose(result.predict(data[:1], "theta"), theta, rtol=0.01)


def test_crossed_groups_too_many_for_their_whole_covariance_keep_their_limits(monkeypatch):
    rng = np.random.default_rng(0)
    data = visits(np.arange(70).repeat(6), 0.7, 0.8).assign(h=rng.integers(70, size=420))
    data[["a", "b"]] += 0.6 * alike(rng, 70, -0.5)[data.h]
    model = model_of(data, "brandom(g) + brandom(h)")
    exact = model.fit().variance_components()
    monkeypatch.setattr(roots, "_MOST_LINKED", 100)
    limits = model.fit().variance_components()[["lower", "upper"]]
    assert_allclose(limits, exact[["lower", "upper"]], rtol=0.01)


@pytest.mark.parametrize("term", ["bspatial(u, v)", "keep(bspatial(u, v))"])
def test_a_surface_on_too_few_sites_to_bend_is_saved_and_opened(term, tmp_path):
    data = visits(np.arange(3).repeat(60), 0.5, 0.7)
    data = data.assign(u=data.g == 1, v=data.g == 2).astype(float)
    result = model_of(data, term).fit()
    result.save(tmp_path / "fit.distboost")
    means = db.load(tmp_path / "fit.distboost").predict(data, "mu1")
    assert_allclose(means, data.groupby("g").a.transform("mean"), atol=0.1)


def test_other_margins_and_copulas_find_the_truth_with_selection():
    rng, groups = np.random.default_rng(0), np.arange(400).repeat(5)
    family, effects = db.Copula("gumbel", ("GA", "PO")), 0.4 * alike(rng, 400, 0.7)
    means = np.exp(effects[groups] + 1)
    y = family(mu1=means[:, 0], sigma1=0.6, mu2=means[:, 1], theta=2.5).rvs(random_state=rng)
    data = pd.DataFrame(y, columns=["a", "b"]).assign(g=groups, x=rng.normal(size=len(y)))
    result = model_of(data, "x + brandom(g)", family=family).fit()
    assert_allclose(covariance_of(result.variance_components()), np.cov(effects.T), atol=0.03)
    assert_allclose(result.predict(data[:1], "theta"), 2.5, rtol=0.07)


def test_a_contrast_of_joint_probabilities_has_the_delta_methods_error():
    data = visits(np.arange(40).repeat(5), 0.9, 0.2)
    result = model_of(data, "arm + brandom(g)").fit(select=False)
    both = "above", (1, 1)
    # An expectation is averaged over drawn effects, and a user's function is integrated exactly.
    drawn, exact = (
        result.contrast("arm", own, over=data[:1]).se.item()
        for own in (both, lambda joint: joint.sf([1, 1]))
    )
    assert drawn == pytest.approx(exact, rel=0.015)


def test_the_summary_gives_the_correlation():
    result = model_of(visits(np.arange(60).repeat(4), -0.6, 0.5), "arm + brandom(g)").fit()
    correlation = result.variance_components()["corr mu1"].min()
    assert f"correlated: {correlation:.2f} (mu1 and mu2)" in " ".join(str(result.summary()).split())


@pytest.mark.parametrize(("second", "use_t"), [("BI", False), ("NO", True)])
def test_only_a_continuous_noise_makes_tests_take_t(second, use_t):
    data = visits(np.arange(100), 0, 0.5).eval("a = a > 0\nb = b > 0") * 1.0
    family = db.Copula("gaussian", ("BI", second))
    assert model_of(data, "arm", family=family).fit(select=False).use_t == use_t


def test_a_new_group_is_scored_in_a_fold_as_in_evaluate():
    data = visits(np.arange(120).repeat(4), -0.8, 0.8)
    train, test = data[:320], data[320:]
    result = model_of(train, "arm + brandom(g)").fit(select=False, validation=test)
    assert result._record.stop.curve[-1] == pytest.approx(result.evaluate(test).nll, rel=1e-4)


def test_lines_that_both_locations_have_do_not_weaken_the_dependence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 10))
    y = x @ rng.uniform(2, 4, (10, 2)) + alike(rng, 200, 0.99)
    data = pd.DataFrame(x).add_prefix("x").assign(a=y[:, 0], b=y[:, 1])
    design = np.c_[np.ones(200), x]
    residuals = y - design @ np.linalg.lstsq(design, y, rcond=None)[0]
    theta = model_of(data, ".").fit().predict(data[:1], "theta")
    assert_allclose(theta, np.corrcoef(residuals.T)[0, 1], atol=1e-3)


@pytest.mark.parametrize(
    ("term", "columns", "count"),
    [("ridge(.)", 80, 2), ("ridge(.)", 250, 2), ("ridge(.)", 250, 3), ("bspatial(x0, x1)", 2, 2)],
)
def test_a_shared_signal_is_fitted_as_well_as_in_each_margin_alone(term, columns, count):
    rng = np.random.default_rng(0)
    x = basis = rng.uniform(-1.7, 1.7, (900, columns))
    if columns == 2:
        basis = np.cos(x @ rng.normal(0, 2, (2, 60)) + rng.uniform(0, 7, 60))
    means = basis @ alike(rng, basis.shape[1], 0.85, count) / np.sqrt(basis.shape[1])
    y = pd.DataFrame(means + alike(rng, 900, 0.85, count), columns=NAMES[:count])
    x = pd.DataFrame(x).add_prefix("x")
    joint = model_of(x.join(y)[:400], term, count).fit().predict(x[400:], "mu1")
    alone = db.BoostedGAMLSS.from_formula({"mu": f"a ~ {term}"}, x.join(y.a)[:400]).fit()
    errors = [np.mean((own - means[400:, 0]) ** 2) for own in (joint, alone.predict(x[400:]))]
    assert errors[0] < 1.1 * errors[1]
