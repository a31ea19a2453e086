"""db.Copula as users meet it: its arguments, its notes, and fits with default settings."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db
from distboost.io.families import family_from_dict


def test_parameters_and_links():
    family = db.Copula("gumbel", margins=(db.family("GA", {"mu": "identity"}), "TF"))
    assert family.parameters == ("mu1", "sigma1", "mu2", "sigma2", "nu2", "theta")
    assert family.links["mu1"] == "identity"
    assert "theta" not in db.Copula("independence", ("NO", "NO")).parameters
    for name, theta in {"gaussian": 0, "clayton": 1, "gumbel": 2, "joe": 2, "frank": 0}.items():
        assert db.Copula(name, ("NO", "NO")).inverse_link(np.zeros((1, 5)))["theta"] == theta


def test_round_trips(case):
    family = case.family(("LOGNO", db.family("GA", {"mu": "identity"})))
    assert family_from_dict(json.loads(json.dumps(family.to_dict()))) == family
    assert pickle.loads(pickle.dumps(family)) == family
    assert family != case.family(("LOGNO", "GA"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("student", ("NO", "NO")), "unknown copula 'student'.*gaussian"),
        (("gumbel", ("NO", "MN")), "MN cannot be a copula margin: its classes have no order"),
        (("gumbel", "NO"), "two families"),
        (("gumbel", ("NO",) * 3), "joins two responses"),
        (("gumbel", ("NO", "NO"), 45), "0, 90, 180 or 270"),
        (("frank", ("NO", "NO"), 90), "takes no rotation"),
        (("joe", ("NO", db.Copula("joe", ("NO", "NO")))), "several responses"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        db.Copula(*arguments)


@pytest.mark.parametrize(("name", "theta"), [("gaussian", 1), ("clayton", -1), ("gumbel", 0.9)])
def test_theta_outside_its_domain(name, theta):
    with pytest.raises(ValueError, match=f"theta of the {name} copula must be"):
        db.Copula(name, ("NO", "NO"))(0, 1, 0, 1, theta)


def test_missing_or_unknown_parameter():
    with pytest.raises(TypeError, match="mu1, sigma1, mu2, sigma2, theta"):
        db.Copula("joe", ("NO", "NO"))(0, 1, 0, 1, rho=2)


def test_response_outside_a_margin_names_its_column():
    data = pd.DataFrame({"a": np.arange(9.0), "b": np.arange(9.0) - 2})
    with pytest.raises(ValueError, match=r"'b'.*LOGNO"):
        db.BoostedGAMLSS.from_formula("a + b ~ 1", data, db.Copula("frank", ("NO", "LOGNO")))


def test_start_takes_weights_as_copies(case):
    frozen = case.frozen()
    y, weights = frozen.rvs(60, random_state=0), np.arange(60) % 4
    copies = np.repeat(y, weights, axis=0)
    y[weights == 0] = np.nan
    expected = frozen.family.initial(copies, np.ones(len(copies)))
    assert_allclose(frozen.family.initial(y, weights.astype(float)), expected)


def summary_text(booster, copula, rho, reach):
    x = np.linspace(-reach, reach, 400)
    y = db.Copula("gaussian", ("NO", "NO"))(x, 1, x, 1, rho).rvs(random_state=0)
    data = pd.DataFrame({"a": y[:, 0], "b": y[:, 1], "x": x})
    result = booster.from_formula("a + b ~ x", data, copula).fit(40)
    return " ".join(result.summary().as_text().split()), result


@pytest.mark.parametrize(
    ("booster", "name", "rotation", "rho", "advice"),
    [
        (db.BoostedGAMLSS, "clayton", 0, -0.5, "rotation=90 or rotation=270"),
        (db.BoostedGAMLSS, "gumbel", 180, -0.5, "rotation=90 or rotation=270"),
        (db.BoostedGAMLSS, "joe", 270, 0.5, "rotation=0 or rotation=180"),
        (db.BoostedSoftTrees, "clayton", 90, 0.5, "rotation=0 or rotation=180"),
    ],
)
def test_dependence_of_the_other_sign_is_reported(booster, name, rotation, rho, advice):
    # The covariate makes the responses rise together, whatever the copula.
    with pytest.warns(UserWarning, match=advice):
        text, _ = summary_text(booster, db.Copula(name, ("NO", "NO"), rotation), rho, reach=3)
    assert advice in text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("booster", [db.BoostedGAMLSS, db.BoostedSoftTrees])
def test_the_summary_gives_kendalls_tau_with_the_sign_of_the_rotation(booster):
    text, result = summary_text(booster, db.Copula("gumbel", ("NO", "NO"), 90), -0.5, reach=0.3)
    tau = result.get_distribution().kendall_tau().mean()
    assert_allclose(tau, -1 / 3, atol=0.07)
    assert f"Kendall's tau, given the covariates, is {tau:.3f}" in text
    assert "has only" not in text
