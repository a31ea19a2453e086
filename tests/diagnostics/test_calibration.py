import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db


@pytest.fixture(scope="module")
def standard():
    """A fit of the standard Normal, so that responses are their own residuals."""
    data = pd.DataFrame({"y": [-1.0, 1.0] * 2, "w": 1.0})
    return db.BoostedGAMLSS.from_formula("y ~ 1", data, weights="w").fit(0)


def draw(n, seed=0):
    return pd.DataFrame({"y": np.random.default_rng(seed).standard_normal(n)})


def test_qq_and_worm_match_the_order_statistics(standard):
    data, rank = draw(50), np.arange(1, 51)
    qq, worm = (standard.residual_table(data, kind, alpha=0.1) for kind in ("qq", "worm"))
    assert_allclose(qq.theoretical, stats.norm.ppf((rank - 0.5) / 50))
    assert_allclose(qq.residual, np.sort(data.y), atol=1e-6)
    limits = stats.norm.ppf(stats.beta(rank, 51 - rank).interval(0.9))
    assert_allclose(qq[["lower", "upper"]].T, limits)
    assert_allclose(worm.deviation, qq.residual - qq.theoretical)
    assert_allclose(worm.upper, qq.upper - qq.theoretical)


def test_the_worm_band_holds_what_it_claims(standard):
    data = draw(12_000).assign(sample=np.arange(12_000) // 40).astype({"sample": "category"})
    worm = standard.residual_table(data, "worm", by="sample")
    assert worm.deviation.between(worm.lower, worm.upper).mean() == pytest.approx(0.95, abs=0.015)


def test_a_long_worm_is_thinned_but_keeps_its_tails(standard):
    data = draw(50_000)
    qq = standard.residual_table(data, "qq")
    assert len(qq) <= 2000
    assert_allclose(qq.residual[:20], np.sort(data.y)[:20], atol=1e-6)
    assert_allclose(qq.residual[-20:], np.sort(data.y)[-20:], atol=1e-6)


def test_coverage_counts_the_rows_inside_prediction_intervals(normal_fit, simulate):
    data = simulate(500, seed=3)
    for row in normal_fit.residual_table(data, "coverage").itertuples():
        limits = normal_fit.get_prediction(data).summary_frame(1 - row.nominal)
        inside = data.y.between(limits.obs_ci_lower, limits.obs_ci_upper)
        assert row.coverage == pytest.approx(inside.mean())
        assert row.lower == stats.binom.ppf(0.025, 500, row.nominal) / 500


def test_histograms_count_every_row(standard):
    data = pd.DataFrame({"y": [*draw(200).y, -1e6, 1e6]})
    pit = standard.residual_table(data, "pit", bins=5)
    assert_allclose(pit.density, np.histogram(stats.norm.cdf(data.y), 5, (0, 1), True)[0])
    bars = standard.residual_table(data, "histogram")
    shares = (bars.right - bars.left) * bars.density
    assert_allclose([shares.sum(), shares.iloc[0], shares.iloc[-1]], [1, 1 / 202, 1 / 202])


@pytest.mark.parametrize(("kind", "column"), [("pit", "density"), ("coverage", "coverage")])
def test_a_weight_counts_as_copies(standard, kind, column):
    data = draw(90).assign(w=np.arange(90) % 3)
    copies = data.loc[data.index.repeat(data.w), ["y"]]
    weighted, repeated = (standard.residual_table(rows, kind) for rows in (data, copies))
    assert_allclose(weighted[column], repeated[column])


def test_a_number_is_cut_at_its_quartiles(standard):
    data = draw(101).assign(age=np.arange(101.0))
    sizes = standard.residual_table(data, by="age").groupby("age", sort=False).size()
    assert sizes.to_dict() == {"0 to 25": 26, "25 to 50": 25, "50 to 75": 25, "75 to 100": 25}


def test_bad_arguments_are_named(standard):
    with pytest.raises(ValueError, match="Did you mean 'worm'"):
        standard.residual_table(kind="worms")
    with pytest.raises(ValueError, match="No row has a residual"):
        standard.residual_table({"y": [np.nan]})


def test_groups_of_a_number_have_readable_names_despite_tiny_values_and_ties(standard):
    tiny, tied = np.linspace(1e-4, 8, 101) ** 2, np.maximum(np.arange(101.0) - 80, 0)
    data = draw(101).assign(tiny=tiny, tied=tied)
    assert standard.residual_table(data, by="tiny").tiny.iloc[0] == "0 to 4"
    sizes = standard.residual_table(data, by="tied").groupby("tied").size()
    assert sizes.to_dict() == {"0": 81, "not 0": 20}


def test_weights_given_as_an_array_count_too():
    data, weights = draw(90), np.arange(90) % 3
    result = db.BoostedGAMLSS.from_formula("y ~ 1", data, weights=weights).fit(0)
    copies = result.residual_table(data.loc[data.index.repeat(weights)], "coverage")
    assert_allclose(result.residual_table(kind="coverage").coverage, copies.coverage)
