"""With default settings, both boosters recover known parameters of every family and copula."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost import _core

RANGES = json.loads((Path(__file__).parent / "univariate/ordinary_ranges.json").read_text())
TRAINING, FRESH, TRIALS = 800, 4000, 30

#: The predictor of theta at a Kendall's tau of about 0.4.
DEPENDENCE = {"gaussian": 0.7, "frank": 4.0, "clayton": 0.3, "gumbel": -0.35, "joe": 0.2}
COPULAS = [
    ("independence", 0),
    ("gaussian", 0),
    ("frank", 0),
    *((name, turn) for name in ("clayton", "gumbel", "joe") for turn in (0, 90, 180, 270)),
]


def univariate(name):
    """The family, its central predictors, and the parameters that a covariate moves."""
    family = db.family(name)
    values = {key: 0.65 * low + 0.35 * high for key, (low, high) in RANGES[name].items()}
    centre = [float(_core.link(link, values[key])) for key, link in family.links.items()]
    # The two scores of PARETO2 correlate at 0.98, so these rows could not tell its effects apart.
    moved = family.parameters[: 1 if name == "PARETO2" else 2]
    return pytest.param(family, centre, moved, id=name)


def bivariate(name, rotation):
    family = db.Copula(name, ("LOGNO", "NO"), rotation)
    centre = [0.0, -1.0, 50.0, 1.5, *([DEPENDENCE[name]] if name in DEPENDENCE else [])]
    moved = [key for key in ("mu1", "sigma2", "theta") if key in family.parameters]
    return pytest.param(family, centre, moved, id=f"{name}-{rotation}")


def simulate(family, centre, moved):
    """The true distribution and a frame. Each effect is 0.4 of one row's standard error."""
    rng, rows = np.random.default_rng(0), TRAINING + FRESH
    trials = {"bd": TRIALS} if family.has_trials else {}
    eta = np.tile(centre, (rows, 1))
    y = family(**family.inverse_link(eta), **trials).rvs(random_state=rng)
    response = np.column_stack([y, *(np.full(rows, bd) for bd in trials.values())])
    scores = family.likelihood(family.bounds(response, np.ones(rows))).evaluate(response, eta)[1]
    x = rng.uniform(-np.sqrt(3), np.sqrt(3), (rows, 3))
    for column, name in enumerate(moved):
        k = family.parameters.index(name)
        eta[:, k] += 0.4 * x[:, column] / scores[:, k].std()
    truth = family(**family.inverse_link(eta), **trials)
    y = truth.rvs(random_state=rng)
    names = ["y1", "y2"][: family.n_responses]
    frame = pd.DataFrame(np.column_stack([x, y]), columns=["x0", "x1", "x2", *names])
    return truth, y, frame, f"{' + '.join(names)} ~ .", trials


@pytest.mark.parametrize(
    ("booster", "most_left", "least_correlation"),
    [(db.BoostedGAMLSS, 0.15, 0.9), (db.BoostedSoftTrees, 0.6, 0.7)],
    ids=["additive", "trees"],
)
@pytest.mark.parametrize(
    ("family", "centre", "moved"),
    [*map(univariate, RANGES), *(bivariate(*copula) for copula in COPULAS)],
)
def test_known_parameters_are_recovered(
    family, centre, moved, booster, most_left, least_correlation
):
    truth, y, frame, formula, trials = simulate(family, centre, moved)
    result = booster.from_formula(formula, frame[:TRAINING], family, **trials).fit(threads=1)
    fitted, constant = result.get_distribution(frame), result.at(0).get_distribution(frame)

    def divergence(dist):
        return np.mean((truth.logpdf(y) - dist.logpdf(y))[TRAINING:])

    assert divergence(fitted) < most_left * divergence(constant)
    for name in moved:
        assert np.corrcoef(fitted.params[name], truth.params[name])[0, 1] > least_correlation
