"""distboost.r for every family and every kind of response: right, or refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db
from distboost.data.r_frames import to_r

RANGES_FILE = Path(__file__).parents[1] / "tests/families/univariate/ordinary_ranges.json"
RANGES = json.loads(RANGES_FILE.read_text())
ROWS = 120
#: gamlss.dist integrates this cdf loosely.
LOOSE = {"SN1": 1e-4}

LEFT_SIDES = {
    "exact": "y",
    "limits": "censored(y, left=low, right=high)",
    "intervals": 'Surv(start, end, type="interval2")',
    "truncated": "truncated(y, left=low)",
}


def simulated(name):
    values = {key: np.mean(ends) for key, ends in RANGES[name].items()}
    trials = {"bd": 12} if "bd" in values else {}
    dist, rng = db.family(name)(**values | trials), np.random.default_rng(0)
    y, low, high = dist.rvs(ROWS, rng), *dist.ppf([0.45, 0.8])
    edges = np.unique([-np.inf, low, high, np.inf])
    cell, is_exact = edges.searchsorted(y), rng.random(ROWS) < 0.5
    start, end = (np.where(is_exact, y, edges[cell - k]) for k in (1, 0))
    columns = {"x": rng.normal(size=ROWS), "y": y, "start": start, "end": end}
    return pd.DataFrame(columns).assign(low=low, high=high), trials


@pytest.mark.parametrize("kind", LEFT_SIDES)
@pytest.mark.parametrize("name", RANGES)
def test_crosscheck_of_every_family(name, kind):
    frame, trials = simulated(name)
    frame = frame[frame.y > frame.low] if kind == "truncated" else frame
    model = db.BoostedGAMLSS.from_formula(f"{LEFT_SIDES[kind]} ~ x", frame, name, **trials)
    # At the true constants, as gamlss.dist is not to be trusted near a family's limits.
    start = {k: np.mean(RANGES[name][k]) for k in db.family(name).parameters}
    start = {k: float(db._core.link(db.family(name).links[k], v)) for k, v in start.items()}
    result = model.fit(2, step="fixed", nu=1e-3, start=start)
    if name == "TW" and kind != "exact":
        with pytest.raises(ValueError, match="not its distribution function"):
            db.r.crosscheck(result, path=False)
    else:
        assert db.r.crosscheck(result, path=False).max() < LOOSE.get(name, 1e-7)


@pytest.mark.parametrize(
    ("name", "left"), [("WEI", "Surv(y, y < high)"), ("GPD", "y"), ("TW", "y"), ("OL", "grade")]
)
def test_crosscheck_of_a_path(name, left):
    frame, _ = simulated(name if name != "OL" else "NO")
    frame["grade"] = (frame.y + frame.x).clip(-1, 2).round().astype(int)
    result = db.BoostedGAMLSS.from_formula(f"{left} ~ x", frame, name).fit(6, step="fixed")
    assert db.r.crosscheck(result).max() < 1e-6


@pytest.mark.parametrize(
    ("family", "left"),
    [
        ("MN", "grade"),
        ("OL", "grade"),
        (db.family("OL", {"mu": "probit"}), "censored(grade, right=3)"),
    ],
)
def test_classes(family, left):
    frame, _ = simulated("NO")
    frame["grade"] = np.array([0, 1, 3, 7])[np.digitize(frame.y + frame.x, [-1, 0, 1])]
    result = db.BoostedGAMLSS.from_formula(f"{left} ~ x", frame, family).fit()
    assert db.r.crosscheck(result).max() < 1e-9
    assert list(db.r.to_list(result).rx2("classes")[0]) == list(result.family.names)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("GEV", "function(...) evd::dgev(..., log = TRUE)"),
        ("GPD", "function(...) evd::dgpd(..., log = TRUE)"),
        ("TW", "function(...) mgcv::ldTweedie(...)[1]"),
    ],
)
def test_parameters_go_into_evd_and_mgcv(r, name, function):
    frame, _ = simulated(name)
    result = db.BoostedGAMLSS.from_formula("y ~ x", frame, name).fit()
    through = r("function(f, y, parameters) do.call(mapply, c(list(f, y), parameters))")
    theirs = through(r(function), to_r(frame.y), db.r.parameters(result))
    assert_allclose(np.array(theirs), result.get_distribution().logpdf(frame.y), rtol=1e-9)


@pytest.fixture(scope="module")
def pairs():
    joint = db.Copula("t", margins=("GEV", "GA"))(0, 1, 0.1, 2, 0.5, 0.6, 4)
    frame = pd.DataFrame(joint.rvs(300, random_state=0), columns=["a", "b"])
    return frame.assign(x=np.linspace(0, 1, 300), count=frame.b.round(), c=frame.b[::-1].to_numpy())


def test_crosscheck_of_students_copula(pairs):
    family = db.Copula("t", margins=("GEV", "GA"))
    result = db.BoostedGAMLSS.from_formula("a + b ~ x", pairs, family).fit()
    assert db.r.crosscheck(result).max() < 1e-6
    assert list(db.r.parameters(result, margin=1).names) == ["loc", "scale", "shape"]


@pytest.mark.parametrize(
    ("left", "margins", "case"),
    [
        ("a + count", ("NO", "PO"), "discrete"),
        ("a + Surv(b, b < 3)", ("NO", "GA"), "censored"),
        ("a + truncated(b, left=0.01)", ("NO", "GA"), "truncated"),
        ("a + b + c", ("NO", "GA", "GA"), "three or more"),
    ],
)
def test_a_copula_that_r_lacks_is_refused_and_its_margins_are_checked(pairs, left, margins, case):
    def fit(name):
        family = db.Copula(name, margins=margins)
        return db.BoostedGAMLSS.from_formula(f"{left} ~ x", pairs, family).fit()

    result = fit("gaussian")
    with pytest.raises(ValueError, match=f"no copula for .*{case}"):
        db.r.crosscheck(result)
    assert list(db.r.to_list(result).rx2("margins")) == list(margins)
    assert db.r.parameters(result, margin=len(margins)).nrow == len(pairs)
    if len(margins) == 2:
        assert db.r.crosscheck(fit("independence")).max() < 1e-8


def test_dependent_censoring_is_refused(pairs):
    family = db.Copula("clayton", margins=("WEI", "WEI"), censoring="dependent")
    result = db.BoostedGAMLSS.from_formula("Surv(b, a > 0) ~ x", pairs, family).fit()
    with pytest.raises(ValueError, match="dependent censoring"):
        db.r.crosscheck(result)
