"""Formula operators in the groups of a random effect or a map."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import distboost as db

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.integers(1, 5, (300, 3)), columns=["a", "b", "x"])
DATA["y"] = DATA.a / DATA.b + RNG.normal(size=300)


def model(term, data=DATA):
    context = {"map": {k: [k + 1] for k in range(20)}}
    return db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, data, context=context)


@pytest.mark.parametrize(
    ("term", "advice"),
    [
        ("brandom(a/b)", "write brandom(a) + brandom(a:b)."),
        ("keep(brandom((a/b/x)))", "write brandom(a) + brandom(a:b) + brandom(a:b:x)."),
        ("brandom(a + b)", "write brandom(a) + brandom(b)."),
        ("brandom(a * b)", "write brandom(a) + brandom(b) + brandom(a:b)."),
        ("brandom(b %in% a)", "write brandom(b:a)."),
        ("brandom((a + b)^2)", "write brandom(a) + brandom(b)."),
        ("brandom(x:(a/b))", "write I(a/b)."),
        ("brandom(factor(a/b))", "write brandom(a) + brandom(a:b)."),
        ("brandom(C(as.factor((a + b))))", "write brandom(a) + brandom(b)."),
        ("brandom(x:ordered(a/b))", "write I(a/b)."),
        ("brandom(interaction(x, a/b))", "write I(a/b)."),
        ("bmrf(factor(a + b), bnd=map)", "one column of regions"),
        ("brandom(1 | a)", "write brandom(a)."),
        ("brandom(1 + x | a)", "write brandom(a) + brandom(a, by=x)."),
        ("brandom(0 + x | a)", "write brandom(a, by=x)."),
        ("bmrf(a + b, bnd=map)", "one column of regions"),
        ("bmrf(1 | a, bnd=map)", "one column of regions"),
    ],
)
def test_operators_of_formulas_are_refused(term, advice):
    for data in DATA, DATA.astype({"a": str, "b": str}):
        with pytest.raises(ValueError, match=re.escape(advice)):
            model(term, data)


@pytest.mark.parametrize(
    ("groups", "values"),
    [
        ("I(a/b)", DATA.a / DATA.b),
        ("a + 1", DATA.a),
        ("a > b", DATA.a > DATA.b),
        ("factor(I(a/b))", DATA.a / DATA.b),
        ("factor(a + 1)", DATA.a),
    ],
)
def test_plain_arithmetic_stays(groups, values):
    found, expected = model(f"brandom({groups})"), model("brandom(g)", DATA.assign(g=values))
    assert_array_equal(found.fit().predict(), expected.fit().predict())


def test_a_saved_quotient_still_opens(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr("distboost.terms.builder.check_groups", lambda *_: None)
        result = model("brandom(a/b)").fit()
        result.save(tmp_path / "fit")
    assert_array_equal(db.load(tmp_path / "fit").predict(DATA), result.predict(DATA))
