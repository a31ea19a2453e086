"""Every family against live gamlss.dist, at seeded ordinary points."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rpy2.robjects import FloatVector

import distboost as db
from distboost.families.catalogue import CATALOGUE

RANGES_FILE = Path(__file__).parents[1] / "tests/families/univariate/ordinary_ranges.json"
RANGES = json.loads(RANGES_FILE.read_text())
ROWS = 40

#: test_extremes_and_claims.py has the others.
IN_GAMLSS = [name for name in CATALOGUE if name not in ("GEV", "GPD", "TW", "ZAGB2")]
#: gamlss.dist finds these by loose quadrature or root finding; tests/ checks ours against mpmath.
LOOSE_CDF = {"SN1": 1e-6}
LOOSE_QUANTILE = {"SN1": 1e-3, "IG": 1e-3, "ZAIG": 1e-3}


@pytest.fixture(params=IN_GAMLSS)
def dist(request):
    rng = np.random.default_rng(4)
    params = {name: rng.uniform(*ends, ROWS) for name, ends in RANGES[request.param].items()}
    if request.param == "GG":
        # Near nu = 0 gamlss.dist loses digits.
        params["nu"] += np.copysign(0.1, params["nu"])
    return db.family(request.param)(
        **{k: np.round(v) if k == "bd" else v for k, v in params.items()}
    )


def in_r(r, prefix, dist, points, **options):
    """R's d, p or q function, a row at a time, as some of them mishandle vectors."""
    name, params = dist.family.name, dict(dist.params)
    if name == "LOGLOG":
        name, params = "GB2", {**params, "nu": np.ones(ROWS), "tau": np.ones(ROWS)}
    function = r[prefix + name]
    rows = [{key: float(values[i]) for key, values in params.items()} for i in range(ROWS)]
    return np.array(
        [function(float(x), **row, **options)[0] for x, row in zip(points, rows, strict=True)]
    )


def test_log_density(r, dist):
    y = dist.rvs(random_state=0)
    assert_allclose(dist.logpdf(y), in_r(r, "d", dist, y, log=True), rtol=0, atol=1e-11)


def test_both_tails(r, dist):
    y, tolerance = dist.rvs(random_state=0), LOOSE_CDF.get(dist.family.name, 1e-12)
    assert_allclose(dist.cdf(y), in_r(r, "p", dist, y), rtol=0, atol=tolerance)
    upper = in_r(r, "p", dist, y, **{"lower.tail": False})
    assert_allclose(dist.sf(y), upper, rtol=0, atol=tolerance)


def test_quantile(r, dist):
    levels = np.linspace(0.011, 0.987, ROWS)
    tolerance = LOOSE_QUANTILE.get(dist.family.name, 1e-10)
    assert_allclose(dist.ppf(levels), in_r(r, "q", dist, levels), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", [name for name in IN_GAMLSS if name != "LOGLOG"])
def test_parameters_and_default_links(r, name):
    theirs = r[name]()
    links = {key: theirs.rx2(f"{key}.link")[0] for key in theirs.rx2("parameters").names}
    assert list(db.family(name).links.items()) == list(links.items())


@pytest.mark.parametrize("link", sorted(set(db._core.link_ranges()) - {"logit1to2"}))
def test_links(r, link):
    eta = np.array([0.1, 0.7, 2.3])
    theirs = r["make.link.gamlss"](link).rx2("linkinv")(FloatVector(eta))
    assert_allclose(db._core.inverse_link(link, eta), theirs, rtol=1e-13)
