"""The Gaussian copula of three or more responses."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import distboost as db
from distboost import _core
from distboost.families.copulas.multivariate import MultivariateGaussian
from distboost.families.effects import Effects
from distboost.families.mixed_joint import MixedJoint

INF = np.inf
CORRELATION = np.array(
    [[1, 0.6, -0.3, 0.2], [0.6, 1, 0.1, 0.5], [-0.3, 0.1, 1, 0.4], [0.2, 0.5, 0.4, 1]]
)


def standard(correlation, margins=None, **parameters):
    size = len(correlation)
    family = db.Copula("gaussian", margins or ["NO"] * size)
    thetas = MultivariateGaussian(size).partial_correlations(correlation)
    own = {name: float(name.startswith("sigma")) for name in family.parameters}
    return family(
        **own | dict(zip(family.parameters[-len(thetas) :], thetas, strict=True)) | parameters
    )


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, 900))
    y = standard(CORRELATION[:3, :3], mu1=x, theta12=np.tanh(0.7 + z)).rvs(random_state=rng)
    return pd.DataFrame(y, columns=list("abc")).assign(x=x, z=z)


def test_normal_margins_give_the_multivariate_normal():
    frozen, normal = standard(CORRELATION), stats.multivariate_normal(cov=CORRELATION)
    y = 3 * normal.rvs(50, random_state=0)
    np.testing.assert_allclose(frozen.correlation(), CORRELATION, atol=1e-14)
    np.testing.assert_allclose(frozen.logpdf(y), normal.logpdf(y), rtol=1e-11)
    np.testing.assert_allclose(np.corrcoef(frozen.rvs(20_000, 0).T), CORRELATION, atol=0.02)
    given_first = (0.1 + 0.6 * 0.3) / np.sqrt((1 - 0.6**2) * (1 - 0.3**2))
    assert frozen.params["theta23"] == pytest.approx(given_first)
    assert frozen.given(3, 1.0, of=1).mean() == pytest.approx(0.5, abs=1e-6)


def test_an_orthant_has_its_closed_form():
    expected = 1 / 8 + np.arcsin([0.6, -0.3, 0.1]).sum() / (4 * np.pi)
    assert standard(CORRELATION[:3, :3]).sf([0, 0, 0]) == pytest.approx(expected, abs=3e-5)


@pytest.mark.parametrize(
    "second", [(-0.5, 0.7), (0.3, INF), (-INF, -4), (1, 1 + 1e-9), (-INF, INF)]
)
def test_an_interval_is_the_integral_over_it(second):
    """With the others exact, or one of them an interval too."""
    frozen = standard(CORRELATION)
    for last in [(0.4, 0.4), (-1, 0.2), (2, INF)]:

        def probability(low, high, last=last):
            return frozen.probability([0.8, low, -0.2, last[0]], [0.8, high, -0.2, last[1]])

        expected = integrate.fixed_quad(
            np.vectorize(lambda y: probability(y, y)), *np.clip(second, -7, 7), n=50
        )[0]
        assert probability(*second) == pytest.approx(expected, rel=1e-6)


def test_slopes_are_finite_differences():
    rng = np.random.default_rng(1)
    ends = np.sort(rng.normal(0, 1.2, (200, 4, 2)), axis=-1)
    kinds = rng.permuted(
        np.c_[rng.integers(5, size=(200, 2)), rng.choice([0, 4], (200, 2))], axis=1
    )
    ends[..., 0] = np.select(
        [kinds == 0, np.isin(kinds, [1, 4])], [ends[..., 1], -INF], ends[..., 0]
    )
    ends[..., 1][np.isin(kinds, [2, 4])] = INF
    boxes = np.c_[ends.reshape(200, 8), rng.normal(0, 0.6, (200, 6))]
    slopes = _core.gaussian_log_mean_density(4, boxes)[:, 1:]
    for _ in range(5):
        move = rng.normal(size=boxes.shape)
        move[:, 0:8:2] = np.where(kinds == 0, move[:, 1:8:2], move[:, 0:8:2])
        up, down = (
            _core.gaussian_log_mean_density(4, boxes + s * move)[:, 0] for s in (1e-6, -1e-6)
        )
        np.testing.assert_allclose(
            (slopes * move).sum(axis=1), (up - down) / 2e-6, rtol=1e-5, atol=1e-6
        )


def test_the_fit_without_selection_is_least_squares(data):
    formulas = {f"mu{k + 1}": f"{name} ~ x" for k, name in enumerate("abc")}
    family = db.Copula("gaussian", ["NO"] * 3)
    result = db.BoostedGAMLSS.from_formula(formulas, data, family).fit(select=False)
    design, y = np.c_[np.ones(len(data)), data.x], data[list("abc")].to_numpy()
    residuals = y - design @ np.linalg.lstsq(design, y, rcond=None)[0]
    covariance = np.cov(residuals.T, ddof=0)
    assert result.llf == pytest.approx(
        stats.multivariate_normal(cov=covariance).logpdf(residuals).sum()
    )
    expected = np.corrcoef(residuals.T)[np.triu_indices(3, 1)]
    np.testing.assert_allclose(
        result.predict(data[:1], "correlation").to_numpy()[0], expected, atol=1e-6
    )


def test_a_mixed_model_selects_saves_and_scores(data):
    mixed = data.assign(b=data.b > 0, c=data.c.clip(-0.5))
    family = db.Copula("gaussian", ["NO", db.family("BI", {"mu": "probit"}), "NO"])
    result = db.BoostedGAMLSS.from_formula(
        "a + b + censored(c, left=-0.5) ~ .", mixed, family
    ).fit()
    assert result.selected["mu1"] == ["x"]
    assert "z" in result.selected["theta12"]
    assert result.params["theta12-z"] == pytest.approx(1, abs=0.25)
    file = io.BytesIO()
    result.save(file)
    loaded = db.load(io.BytesIO(file.getvalue()))
    assert loaded.evaluate(mixed)["nll"] == pytest.approx(-result.llf / len(data))
    residuals = result.quantile_residuals(rosenblatt=True)
    assert np.abs(np.corrcoef(residuals.T) - np.eye(3)).max() < 0.1


def test_new_groups_mix_over_their_effects():
    frozen, sd = standard(CORRELATION[:3, :3]), np.array([0.5, 0, 1.5, 0, 0.8, 0, 0, 0, 0])
    eta = np.r_[np.zeros(6), np.arctanh(list(frozen.params.values())[6:])]
    bounds = np.tile([-INF, INF, -INF, INF, 1.0], (9, 1))
    normal = stats.multivariate_normal(cov=CORRELATION[:3, :3] + np.diag(sd[:6:2] ** 2))
    y = normal.rvs(6, random_state=0)
    mixed = MixedJoint(Effects.of(frozen.family, np.tile(eta, (6, 1)), np.tile(sd, (6, 1)), bounds))
    np.testing.assert_allclose(mixed.logpdf(y), normal.logpdf(y), atol=0.03)


def test_fifteen_responses():
    rng = np.random.default_rng(0)
    y = pd.DataFrame(rng.normal(size=(300, 15)) + rng.normal(size=(300, 1))).add_prefix("y")
    family = db.Copula("gaussian", ["NO"] * 15)
    assert family.parameters[-1] == "theta14_15"
    result = db.BoostedGAMLSS.from_formula(" + ".join(y) + " ~ 1", y, family).fit(select=False)
    np.testing.assert_allclose(result.get_distribution(y[:1]).correlation()[0], y.corr(), atol=1e-4)


def test_what_needs_multivariate_probabilities_is_refused(data):
    with pytest.raises(ValueError, match=r"margins 1, 2, 4 .* multivariate normal probabilities"):
        db.Copula("gaussian", ["BI", "PO", "NO", "ZAGA"])
    left = " + ".join(f"censored({name}, left=0)" for name in "abc")
    with pytest.raises(ValueError, match="multivariate normal probabilities"):
        db.BoostedGAMLSS.from_formula(f"{left} ~ x", data, db.Copula("gaussian", ["NO"] * 3))
    with pytest.raises(ValueError, match='joins two responses; for 3 use "gaussian"'):
        db.Copula("clayton", ["NO"] * 3)
