"""Forty ways in which boosted distributional regression can go wrong, mostly without a sign.

Each has one numbered test through the public interface, for both boosters where it applies.
"""

import pytest

import distboost as db


@pytest.fixture(params=[db.BoostedGAMLSS, db.BoostedSoftTrees], ids=["additive", "trees"])
def booster(request):
    return request.param


@pytest.fixture
def result(booster, normal_data):
    """A short fit of each booster that uses every informative column."""
    return booster.from_formula("y ~ .", normal_data).fit(30)


@pytest.fixture(scope="session")
def summary_of():
    """A result's summary on one line."""
    return lambda result: " ".join(result.summary().as_text().split())
