"""Rows share a register, but not a result. The core's own exp and log hold over all doubles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp

import distboost as db
from distboost import _core

UNBOUNDED = [-np.inf, np.inf, -np.inf, np.inf, np.inf]


def test_no_row_depends_on_its_neighbours(family, ordinary):
    dist = ordinary(family, 27)
    rng = np.random.default_rng(0)
    q = rng.permutation([*rng.uniform(size=19), 0, 1, np.nan, 1e-30, 1e-8, 1 - 1e-8, 1e-3, 0.999])
    y = dist.ppf(q)
    order = rng.permutation(27)[:22]
    moved = family(**{name: values[order] for name, values in dist.params.items()})
    assert_array_equal(moved.ppf(q[order]), y[order])
    for name in ("logpdf", "logcdf", "logsf"):
        assert_array_equal(getattr(moved, name)(y[order]), getattr(dist, name)(y)[order])


def test_no_score_depends_on_its_neighbours(family, ordinary):
    dist = ordinary(family, 27)
    y = dist.rvs(random_state=0)
    response = np.column_stack([y, dist.params["bd"]] if family.has_trials else [y])
    eta = np.column_stack([_core.link(link, dist.params[k]) for k, link in family.links.items()])
    eta[::5] += 3 * np.array([link != "identity" for link in family.links.values()])
    likelihood = family.likelihood(np.tile(UNBOUNDED, (eta.shape[1], 1)))
    order = np.random.default_rng(0).permutation(27)[:22]
    moved = likelihood.evaluate(response[order], eta[order])
    for own, whole in zip(moved, likelihood.evaluate(response, eta), strict=True):
        assert_array_equal(own, whole[order])


def test_the_logarithm_of_every_size():
    x = np.r_[2.0 ** np.linspace(-1074, 1023.99, 20_001), 1 + np.linspace(-1e-3, 1e-3, 100)]
    assert_array_max_ulp(_core.link("log", x), np.log(x), 2)
    special = np.array([0, -0.0, -1, np.inf, -np.inf, np.nan, 1, -1e-320])
    with np.errstate(all="ignore"):
        assert_array_equal(_core.link("log", special), np.log(special))


def test_the_exponential_of_every_size():
    # The upper tail of the Gumbel for minima has the log -exp(y).
    y = np.r_[np.linspace(-760, 720, 20_001), -1e300, 1e300, 709.78, -745.1]
    with np.errstate(all="ignore"):
        assert_allclose(db.family("GU")(0, 1).logsf(y), -np.exp(y), rtol=5e-16, atol=5e-324)


@pytest.mark.parametrize("name", ["NO", "WEI", "GA", "PE", "SEP3", "BCPEo", "PO"])
def test_a_row_beyond_all_reach_pulls_the_right_way(name, ordinary):
    family = db.family(name)
    params = ordinary(family).params | {"tau": 2.5} | ({"nu": 1.0} if name == "BCPEo" else {})
    eta = np.column_stack([_core.link(link, [params[k]]) for k, link in family.links.items()])
    likelihood = family.likelihood(np.tile(UNBOUNDED, (eta.shape[1], 1)))
    for y in (1e20, 1e100, 1e200, 1e300):
        value, score, curvature = likelihood.evaluate(np.array([[y]]), eta)
        assert -1e131 < value[0] < -1e15
        assert np.isfinite([score, curvature]).all()
        assert score[0, 0] > 0
