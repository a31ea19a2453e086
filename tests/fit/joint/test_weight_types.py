"""Frequency and sampling weights, also beside random effects."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit

import distboost as db


def fit(formula, data, family="NO", **options):
    return db.BoostedGAMLSS.from_formula({"mu": formula}, data, family, **options).fit(select=False)


def summary(result):
    return " ".join(str(result.summary()).split())


@pytest.fixture(scope="module")
def table():
    cells = pd.MultiIndex.from_product([[0, 1], [0, 1], list("abcdef")], names=["y", "a", "site"])
    return cells.to_frame(index=False).assign(w=np.random.default_rng(0).integers(20, 400, 24))


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    data = pd.DataFrame({"x": x, "y": x + rng.normal(size=4000)})
    data["w"] = np.where(data.y > 1, 1, 4)
    return data[rng.random(4000) < 0.4 / data.w]


@pytest.mark.parametrize("given", ["stated", "named", "series"])
def test_counts_stay_counts_if_the_formula_omits_a_column_of_the_table(table, given):
    options = {
        "stated": {"weights": "w", "weight_type": "frequency"},
        "named": {"weights": "Freq"},
        "series": {"weights": table.w.rename("count")},
    }
    result = fit("y ~ a", table.assign(Freq=table.w), "BI", **options[given])
    peer = smf.glm("y ~ a", table, family=sm.families.Binomial(), freq_weights=table.w).fit()
    assert_allclose(result.bse, peer.bse, rtol=1e-4)
    assert "taken as frequencies" in summary(result)
    assert "weight_type" not in summary(result)


def test_small_whole_weights_may_be_a_surveys(survey, tmp_path):
    result = fit("y ~ x", survey, weights="w", weight_type="sampling")
    peer = smf.wls("y ~ x", survey, weights=survey.w).fit(cov_type="HC1")
    assert_allclose(result.bse[:2], peer.bse, rtol=1e-3)
    assert "sampling weights" in str(result.coefficient_table())
    result.save(tmp_path / "model")
    assert db.load(tmp_path / "model").model.spec.weight_type == "sampling"


def test_the_summary_says_how_to_correct_a_guess(table, survey):
    assert 'weight_type="frequency"' in summary(fit("y ~ a", table, "BI", weights="w"))
    assert 'weight_type="sampling"' in summary(fit("y ~ x", survey, weights="w"))
    assert "weight" not in summary(fit("y ~ x", survey))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "w", "weight_type": "pweight"}, "'frequency' or 'sampling'"),
        ({"weight_type": "sampling"}, "needs weights"),
        ({"weights": "half", "weight_type": "frequency"}, "'half' count rows"),
    ],
)
def test_refusals(survey, options, message):
    with pytest.raises(ValueError, match=message):
        fit("y ~ x", survey.assign(half=survey.w / 2), **options)


def groups_drawn_by_their_effect(family, seed, population, size=6):
    """The random effect's sd and the slope are 1."""
    rng = np.random.default_rng(seed)
    effects = rng.normal(size=population)
    chances = np.where(effects > 0, 0.4, 0.1) * rng.uniform(0.2, 1, population)
    g = np.flatnonzero(rng.random(population) < chances).repeat(size)
    eta = effects[g] + (x := rng.normal(size=len(g)))
    y = rng.normal(eta, 2) if family == "NO" else rng.binomial(1, expit(eta))
    return pd.DataFrame({"y": y, "x": x, "g": g, "w": 1 / chances[g]})


@pytest.mark.parametrize("family", ["NO", "BI"])
def test_group_weights_give_the_populations_random_effect(family):
    data = groups_drawn_by_their_effect(family, 0, 60_000)
    result = fit("y ~ x + brandom(g)", data, family, weights="w")
    assert_allclose(result.params[:2], [0, 1], atol=0.06)
    assert result.variance_components().sd[0] == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("population", [300, 1500], ids=["dense", "sparse"])
def test_intervals_hold_under_group_weights(population):
    covered = []
    for seed in range(60):
        data = groups_drawn_by_their_effect("NO", seed, population, size=20)
        result = fit("y ~ x + brandom(g)", data, weights="w")
        sd = result.variance_components()[["lower", "upper"]]
        lower, upper = np.vstack([result.conf_int()[:2], sd]).T
        covered.append((lower < [0, 1, 1]) & (upper > [0, 1, 1]))
    assert (np.mean(covered, axis=0) >= 0.85).all()


def test_equal_sampling_weights_give_the_unweighted_random_effect():
    data = groups_drawn_by_their_effect("NO", 0, 1000).assign(w=2.5)
    weighted, plain = (fit("y ~ x + brandom(g)", data, weights=w) for w in ("w", None))
    assert_allclose(weighted.params, plain.params, atol=1e-6)
    pd.testing.assert_frame_equal(weighted.variance_components(), plain.variance_components())


def test_the_weights_of_inner_groups_do_not_pass_for_an_outer_effect():
    data = groups_drawn_by_their_effect("NO", 0, 20_000)
    data["site"] = data.g % 300
    data["y"] += np.random.default_rng(1).normal(0, 0.4, 300)[data.site]
    result = fit("y ~ x + brandom(g) + brandom(site)", data, weights="w")
    assert_allclose(result.variance_components().sd, [1, 0.4], atol=0.08)
