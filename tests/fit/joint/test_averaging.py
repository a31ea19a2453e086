"""Averaging over uncertain locations, where rows are censored, truncated or paired."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import distboost as db


def shape_of(formula, data, **options):
    result = db.BoostedGAMLSS.from_formula({"mu": formula}, data, "WEI").fit(**options)
    assert result.converged
    return np.exp(result.params["sigma-1"])


def test_rare_events_do_not_bias_the_shape():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    time = rng.weibull(1.5, 2000) * np.exp(3 - 0.4 * data.a)
    data = data.assign(time=time.clip(upper=1.3), event=time < 1.3)
    formula = "Surv(time, event) ~ keep(a + b + c)"
    assert shape_of(formula, data) == pytest.approx(shape_of(formula, data, select=False), rel=0.01)


@pytest.mark.parametrize("frailty", ["", " + keep(brandom(site))"])
def test_age_as_the_time_scale_keeps_its_shape(frailty):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(500, 6)), columns=list("abcdef"))
    age, entry = rng.weibull(3, 500) * np.exp(4 - 0.2 * data.a), rng.uniform(35, 65, 500)
    data = data.assign(entry=entry, age=np.minimum(age, entry + 8), event=age < entry + 8)
    data = data.assign(site=data.index % 10)[age > entry]
    formula = "Surv(entry, age, event) ~ keep(a + b + c + d + e + f)"
    expected = shape_of(formula, data, select=False)
    assert shape_of(formula + frailty, data) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("formula", "family", "variance"),
    [
        ({"mu": "Surv(time, event) ~ brandom(id)"}, "LOGNO", 1.0),
        ({"mu1": "ill ~ brandom(id)", "mu2": "y ~ 1"}, db.Copula("gaussian", ("BI", "NO")), 2.25),
    ],
)
def test_the_variance_of_small_groups_is_not_too_small(formula, family, variance):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"id": np.arange(3000) // 3, "y": rng.normal(size=3000)})
    effects = rng.normal(size=1000)[data.id]
    time = np.exp(effects + rng.normal(size=3000))
    data = data.assign(time=time.clip(max=0.5), event=time < 0.5)
    data["ill"] = rng.random(3000) < special.expit(1.5 * effects - 1)
    found = db.BoostedGAMLSS.from_formula(formula, data, family).fit().variance_components()
    assert found["variance"].iloc[0] == pytest.approx(variance, rel=0.2)
