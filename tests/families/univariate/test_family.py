"""A family as models meet it: its name, its links and the responses that it refuses."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import distboost as db
from distboost.io.families import family_from_dict


def rows(dist, count=40):
    y = dist.rvs(count, random_state=0)
    trials = {"bd": float(dist.params["bd"])} if dist.family.has_trials else {}
    return pd.DataFrame({"x": np.linspace(0, 1, count), "y": y}), trials


def outside(dist):
    least, greatest = dist.support()
    if dist.family.definition.end_moves:
        least, greatest = dist.family.support.lower, dist.family.support.upper
    if dist.family.discrete:
        return [-1, 2.5, greatest + 1]
    ends = [least, greatest] if dist.family.continuous else []
    return [least - 0.5, greatest + 0.5, *ends]


def test_a_response_outside_the_support_is_refused_wherever_it_enters(family, ordinary):
    dist = ordinary(family)
    good, trials = rows(dist)
    model = db.BoostedGAMLSS.from_formula("y ~ x", good, family, **trials)
    result = model.fit(1)
    for value in outside(dist):
        bad = good.assign(y=good.y.mask(good.index < 3, value))
        message = f"'y'.*{family.name}.*3 of 40" if np.isfinite(value) else "'y'.*infinite"
        with pytest.raises(ValueError, match=message):
            db.BoostedGAMLSS.from_formula("y ~ x", bad, family, **trials)
        with pytest.raises(ValueError, match=message):
            model.fit(validation=bad)
        with pytest.raises(ValueError, match=message):
            result.evaluate(bad)


@pytest.mark.parametrize(
    ("name", "y", "advice"),
    [("BE", [0.2, 0.5, 1], "BEINF"), ("GA", [0, 1.5, 2], "ZAGA"), ("PO", [1, 2.5, 3], "GA or")],
)
def test_a_refusal_suggests_a_family(name, y, advice):
    with pytest.raises(ValueError, match=f"a family such as {advice}"):
        db.BoostedGAMLSS(np.array(y), family=name)


def test_start_and_bounds_take_weights_as_copies(family, ordinary):
    frame, trials = rows(ordinary(family))
    response, weights = frame[["y"]].assign(**trials).to_numpy(), np.arange(40) % 4
    copies = np.repeat(response, weights, axis=0)
    for method in (family.initial, family.bounds):
        expected = method(copies, np.ones(len(copies)))
        assert_allclose(method(response, weights.astype(float)), expected, rtol=1e-10, atol=1e-12)


def test_round_trips():
    family = db.family("GA", links={"mu": "identity"})
    assert family_from_dict(json.loads(json.dumps(family.to_dict()))) == family
    assert pickle.loads(pickle.dumps(family)) == family != db.family("GA")


@pytest.mark.parametrize(
    ("name", "links", "message"),
    [
        ("gamma", None, "Did you mean 'GA'"),
        ("NO", {"nu": "log"}, "no parameter 'nu'"),
        ("NO", {"mu": "logg"}, "'logg' is not a link for mu"),
        ("BE", {"mu": "logshiftto1"}, "not a link for mu of the BE"),
    ],
)
def test_unknown_names_are_refused(name, links, message):
    with pytest.raises(ValueError, match=message):
        db.family(name, links)


@pytest.mark.parametrize("name", ["PO", "ZIP", "NBI", "NBII", "PIG", "ZINBI", "ZANBI"])
def test_poisson_counts_in_the_millions(name):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 200)
    result = db.BoostedGAMLSS(rng.poisson(1e6 * np.exp(x)), x[:, None], family=name).fit(200)
    assert_allclose(result.predict(), 1e6 * np.exp(x), rtol=1e-3)


def test_predicting_a_mean_that_does_not_exist_points_to_the_median():
    y = db.family("LOGLOG")(20, 0.8).rvs(2000, random_state=0)
    result = db.BoostedGAMLSS(y, family="LOGLOG").fit(0)
    with pytest.warns(UserWarning, match=r"mean is infinite for 2,000 of 2,000.*median"):
        assert np.isinf(result.predict()).all()


@pytest.mark.parametrize(
    ("name", "hint"),
    [("WEIrc", "censored"), ("LOGNOic", "censored"), ("NOtr", "truncated"), ("ZAP", "'ZAP'. The")],
)
def test_another_family_of_r_is_not_taken_for_a_misspelling(name, hint):
    with pytest.raises(ValueError, match=hint) as error:
        db.family(name)
    assert "Did you mean" not in str(error.value)


@pytest.mark.parametrize("name", ["PO", "NBI", "ZIP"])
@pytest.mark.parametrize("rates", [[0, 0.5, 2.25], [0.1, 0.2, 0.4], [0, 0.5, 1]])
def test_rates_are_told_to_use_an_offset(name, rates):
    with pytest.raises(ValueError, match=r"counts as the response and add offset\(log"):
        db.family(name).check_support(np.c_[rates], ["rate"])


@pytest.mark.parametrize("given", [sm.families.Poisson, sm.families.Poisson()])
def test_a_family_of_statsmodels_is_told_its_name_here(given):
    with pytest.raises(TypeError, match='write family="PO"'):
        db.BoostedGAMLSS([1, 2, 3], family=given)
