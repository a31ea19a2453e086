"""Return levels against SciPy's quantiles, Coles's formula and the delta method."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    period = rng.uniform(0, 1, 2000)
    return pd.DataFrame(
        {
            "period": period,
            "y": stats.genextreme.rvs(-0.1, 50 + 8 * period, 5, random_state=rng),
            "excess": stats.genpareto.rvs(0.2, 0, 3, 2000, random_state=rng),
            "u": 30 + period,
        },
        index=np.arange(2000) + 7,
    )


@pytest.fixture(scope="module")
def trend(frame):
    return db.BoostedGAMLSS.from_formula({"mu": "y ~ period"}, frame, "GEV").fit(select=False)


@pytest.fixture(scope="module")
def peaks(frame):
    return db.BoostedGAMLSS.from_formula("excess ~ 1", frame, "GPD").fit()


def test_frozen_levels_and_periods():
    periods, maxima = np.array([2, 100, 1e20]), db.family("GEV")(10, 2, 0.1)
    assert_allclose(maxima.return_level(periods), stats.genextreme.isf(1 / periods, -0.1, 10, 2))
    assert_allclose(maxima.return_period(maxima.return_level(periods, 12), 12), periods)
    excesses = db.family("GPD")(3, -0.2)
    coles = 30 + 3 / -0.2 * ((periods[:2] * 4.5) ** -0.2 - 1)
    assert_allclose(excesses.return_level(periods[:2], rate=4.5, threshold=30), coles)
    assert_allclose(excesses.return_period([*coles, 29, 46], 4.5, 30), [2, 100, np.nan, np.inf])


def test_levels_and_limits_are_those_of_the_delta_method_on_many_rows(trend, frame):
    def level(b):
        return stats.genextreme.isf(0.02, -b[3], b[0] + b[1] * frame.period.iloc[0], np.exp(b[2]))

    b = trend.params.to_numpy()
    slopes = np.array([level(b + h) - level(b - h) for h in 1e-6 * np.eye(4)]) / 2e-6
    se = np.sqrt(slopes @ trend.cov_params().to_numpy() @ slopes)
    row = trend.return_levels([10, 50], frame[:2]).iloc[1]
    assert (row["row"], row["period"], row["level"]) == (7, 50, pytest.approx(level(b)))
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 * se, rel=0.01)
    assert row["upper"] - row["level"] > row["level"] - row["lower"]


def test_at_makes_rows_and_a_covariate_yields_its_name(trend):
    table = trend.return_levels(20, at={"period": [0.1, 0.9]}, interval=None)
    assert list(table) == ["period_", "response", "period", "level"]
    assert np.diff(table["level"])[0] == pytest.approx(0.8 * trend.params["mu-period"])


def test_excesses_take_their_threshold_and_rate_from_columns(peaks, frame):
    rows = frame[:3].assign(rate=[2, 5, np.nan])
    table = peaks.return_levels(50, rows, rate="rate", threshold="u")
    sigma, nu = np.exp(peaks.params["sigma-1"]), peaks.params["nu-1"]
    assert_allclose(table["level"], rows.u + sigma / nu * ((50 * rows.rate) ** nu - 1))
    assert (table["lower"] < table["level"]).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 3}, "needs the threshold"),
        ({"threshold": 30}, "mean number of excesses"),
        ({"rate": 0, "threshold": 30}, "rate must be positive"),
        ({"rate": 0.1, "threshold": 30}, "between observations, 10, not 2"),
        ({"rate": "often", "threshold": 30}, "'often' must be a column"),
        ({"rate": 3, "threshold": 30, "periods": [10, "x"]}, "periods must be positive"),
    ],
)
def test_what_excesses_lack_is_named(peaks, options, message):
    with pytest.raises(ValueError, match=message):
        peaks.return_levels(**options)


def test_other_fits_a_bootstrap_and_a_saved_model(frame, trend, tmp_path):
    trend.save(tmp_path / "model")
    pd.testing.assert_frame_equal(
        db.load(tmp_path / "model").return_levels(), trend.return_levels()
    )
    steps = db.BoostedGAMLSS.from_formula("y ~ period", frame[:200], "GEV").fit(60)
    table = steps.return_levels(bootstrap=steps.bootstrap(12))
    assert ((table["lower"] < table["level"]) & (table["level"] < table["upper"])).all()
    pair = db.Copula("gumbel", margins=("GPD", "GEV"))
    both = db.BoostedGAMLSS.from_formula("excess + y ~ period", frame, pair).fit()
    own = both.return_levels(response="y")
    assert_allclose(own["level"], trend.return_levels()["level"], rtol=0.01)


def test_the_plot_shows_a_stationary_record_at_its_plotting_positions(frame, trend):
    short = frame[:50]
    result = db.BoostedGAMLSS.from_formula("excess ~ 1", short, "GPD").fit()
    (ax,) = result.plot_return_levels(rate=2.5, threshold=30).axes
    periods, levels = ax.lines[-1].get_data()
    assert_allclose(levels, 30 + np.sort(short.excess)[::-1])
    assert_allclose(periods, 51 / np.arange(1, 51) / 2.5)
    (ax,) = trend.plot_return_levels([2, 20], at={"period": [0.1, 0.9]}).axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0.1", "0.9"]
    plt.close("all")
