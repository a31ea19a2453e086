"""Fixtures that run a test over every family, at seeded ordinary parameters."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special

import distboost as db
from distboost.families.catalogue import CATALOGUE

RANGES = json.loads(Path(__file__).with_name("ordinary_ranges.json").read_text())


@pytest.fixture(params=CATALOGUE)
def family(request):
    return db.family(request.param)


@pytest.fixture(params=[name for name in CATALOGUE if db.family(name).continuous])
def margin(request):
    return db.family(request.param)


@pytest.fixture
def ranges():
    return RANGES


@pytest.fixture
def ordinary():
    """Draws a frozen distribution of the given shape."""

    def draw(family, shape=(), seed=0):
        rng = np.random.default_rng(seed)
        params = {name: rng.uniform(*ends, shape) for name, ends in RANGES[family.name].items()}
        return family(**{k: np.round(v) if k == "bd" else v for k, v in params.items()})

    return draw


def _quadrature(dist, *cuts):
    """Points and lengths for integrals over y: every count, or Gauss rules between quantiles."""
    if dist.family.discrete:
        y = np.arange(dist.isf(1e-16) + 1)
        return y, np.ones_like(y)
    levels = special.expit(-np.concatenate([np.arange(0, 20, 0.25), np.arange(20, 400, 0.5)]))
    near_cusp = (
        dist.params[dist.family.parameters[0]] + np.outer([-1, 1], 0.5 ** np.arange(30)).ravel()
    )
    ends = special.expit(np.arange(-100, 35, 0.5)) if dist.family.definition.support.atoms else []
    edges = np.unique([*dist.ppf(levels), *dist.isf(levels), *near_cusp, *ends, *cuts])
    edges = edges[(edges >= dist.ppf(0)) & (edges <= min(dist.ppf(1), 1e100))]
    nodes, weights = np.polynomial.legendre.leggauss(8)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


def _masses(dist, *cuts):
    """Points with the probability that each stands for."""
    y, length = _quadrature(dist, *cuts)
    atoms = np.array(dist.family.definition.support.atoms)
    y, mass = np.r_[y, atoms], np.r_[dist.pdf(y) * length, dist.mass(atoms)]
    return y[mass > 0], mass[mass > 0]


@pytest.fixture
def quadrature():
    return _quadrature


@pytest.fixture
def masses():
    return _masses
