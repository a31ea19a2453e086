import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import distboost as db


def test_24_residuals_stay_finite_in_far_tails_and_spread_over_point_masses(booster, normal_data):
    result = booster.from_formula("y ~ x1", normal_data).fit(10)
    outliers = normal_data.head(2).assign(y=[-500.0, 500.0])
    mu, sigma = result.predict(outliers, "params").to_numpy().T
    assert_allclose(result.quantile_residuals(outliers), (outliers.y - mu) / sigma)
    counts = normal_data.assign(y=np.random.default_rng(2).poisson(0.5, 400))
    result = booster.from_formula("y ~ x1", counts, "PO").fit(2)
    assert stats.kstest(result.quantile_residuals(seed=1), "norm").pvalue > 0.01
    assert_array_equal(result.quantile_residuals(seed=1), result.quantile_residuals(seed=1))


@pytest.mark.parametrize("copula", ["gaussian", "clayton", "gumbel"])
@pytest.mark.parametrize("noise", [0.01, 1000], ids=["tight", "independent"])
def test_25_a_copula_survives_extreme_rows_and_dependence(booster, copula, noise):
    rng = np.random.default_rng(0)
    x, shared, own = rng.normal(size=(3, 500))
    data = pd.DataFrame({"x": x, "a": np.exp(shared)})
    data["b"] = np.exp((shared + noise * own) / np.hypot(1, noise))
    # So far out that both margins' probabilities round to 1.
    data.loc[0, ["a", "b"]] = 1e12
    result = booster.from_formula("a + b ~ x", data, db.Copula(copula, ("LOGNO", "LOGNO"))).fit(10)
    assert np.isfinite(result.risk).all()
    assert np.isfinite(result.get_distribution().logpdf(data[["a", "b"]].to_numpy())).all()
    assert (np.median(result.get_distribution().kendall_tau()) > 0.9) == (noise < 1)


def test_26_a_copula_of_the_wrong_sign_says_so_and_names_its_rotation(booster, summary_of):
    y = db.Copula("gaussian", ("NO", "NO"))(0, 1, 0, 1, -0.7).rvs(300, random_state=0)
    data = {"a": y[:, 0], "b": y[:, 1], "x": np.linspace(0, 1, 300)}
    with pytest.warns(UserWarning, match="rotation=90"):
        plain, rotated = (
            booster.from_formula("a + b ~ x", data, db.Copula("clayton", ("NO", "NO"), turn)).fit(5)
            for turn in (0, 90)
        )
    assert "rotation=90" in summary_of(plain)
    assert rotated.get_distribution().kendall_tau().max() < -0.3


@pytest.mark.parametrize("margin", ["PO", "NBI", "ZAGA"])
def test_27_a_margin_with_point_masses_is_refused(margin):
    with pytest.raises(ValueError, match=f"{margin}.*(discrete|point mass)"):
        db.Copula("gaussian", ("NO", margin))


@pytest.mark.parametrize("name", ["BCTo", "SEP3", "JSU"])
def test_28_a_distribution_is_consistent_without_any_reference(name):
    rows = db.family(name)(mu=[2.0, 9.0], sigma=[0.2, 0.1], nu=[0.7, 1.5], tau=[8.0, 4.0])
    lower = 0 if name == "BCTo" else -np.inf
    for i, middle in enumerate(rows.median()):

        def moment(y, power, i=i):
            return y**power * rows.pdf(y)[i]

        for power, expected in enumerate([1, rows.mean()[i]]):
            halves = ((lower, middle), (middle, np.inf))
            total = sum(integrate.quad(moment, *half, args=power)[0] for half in halves)
            assert total == pytest.approx(expected, rel=1e-6)
    for p in (1e-9, 0.3, 0.999):
        assert_allclose(rows.cdf(rows.ppf(p)), p, rtol=1e-6)
