"""The copulas' textbook formulas in many digits, in the tails and at extreme dependence."""

import runpy
from itertools import product
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import distboost as db
from distboost import _core
from distboost.families.copulas import COPULAS

TEXTBOOK = runpy.run_path(str(Path(__file__).with_name("textbook.py")))
log_density, log_mean_density = TEXTBOOK["log_density"], TEXTBOOK["log_mean_density"]

# The logits of 1e-10 and 1e-300, and one past what a double can hold as a probability.
TAIL, FAR, BEYOND = 23.0259, 690.78, 900.0
POINTS = [*product([-TAIL, -0.4, TAIL], [-TAIL, 1.1, TAIL]), (-TAIL, -23.0), (TAIL, 23.04)]
FAR_POINTS = [*product([-FAR, FAR], [-BEYOND, 0.3, BEYOND]), (BEYOND, 900.01), (-FAR, -690.77)]
# The predictors of theta, from near independence to past 60.
PREDICTORS = {
    "gaussian": [-4.5, 1e-8, 0.7, 4.5],
    "clayton": [-16.0, 0.2, 4.5],
    "gumbel": [-16.0, -0.3, 4.5],
    "joe": [-16.0, 0.0, 4.5],
    "frank": [-90.0, -1e-7, 9e-4, 1.1e-3, 3.0, 90.0],
}
each_copula = pytest.mark.parametrize(
    ("name", "eta"), [(name, eta) for name, etas in PREDICTORS.items() for eta in etas]
)


@each_copula
def test_density_and_scores(name, eta):
    # LOGLOG(1, 8) has the logit 8 log y, so a score of mu is -8 times a slope in the logit.
    points = np.array(POINTS + FAR_POINTS)
    y, family = np.exp(points / 8), db.Copula(name, ("LOGLOG", "LOGLOG"))
    predictors = np.tile([0, np.log(8), 0, np.log(8), eta], (len(y), 1))
    bounds = np.tile([-100, 100, -1, 1, 1.0], (5, 1))
    value, score, curvature = family.likelihood(bounds).evaluate(y, predictors)
    margin = family.margins[0].likelihood(bounds[:2])
    own = [margin.evaluate(y[:, [side]], predictors[:, :2]) for side in (0, 1)]
    slopes = [(score[:, 2 * side] - own[side][1][:, 0]) / -8 for side in (0, 1)]
    ours = np.column_stack([value - own[0][0] - own[1][0], *slopes, score[:, 4]])

    with mp.workdps(40 if name == "gaussian" else 90):
        step, expected = mp.mpf(10) ** -18, []
        for point in points:
            at = mp.matrix([*point, eta])
            centre = log_density(name, *at)
            moved = [log_density(name, *(at + step * mp.eye(3)[:, k])) for k in range(3)]
            expected.append([centre, *((value - centre) / step for value in moved)])
    expected = np.array(expected, dtype=float)
    assert_allclose(ours, expected, rtol=1e-8, atol=1e-9)
    assert np.all(np.isfinite(curvature) & (curvature >= 0))
    frozen = family(**family.inverse_link(predictors))
    assert_allclose(frozen.logpdf(y), value, rtol=1e-10, atol=1e-7)


@pytest.mark.parametrize("name", ["clayton", "gumbel", "joe"])
@pytest.mark.parametrize(("rotation", "mirror"), [(90, (-1, 1)), (180, (-1, -1)), (270, (1, -1))])
def test_rotations_hold_in_the_tails(name, rotation, mirror):
    # With a standard logistic margin, the response is the logit of u.
    y, family = np.array(POINTS), db.Copula(name, ("LO", "LO"), rotation)
    margins = db.family("LO")(0, 1).logpdf(y).sum(axis=1)
    likelihood = family.likelihood(np.tile([-100, 100, -1, 1, 1.0], (5, 1)))
    for eta in (-16.0, 4.5):
        predictors = np.tile([0, 0, 0, 0, eta], (len(y), 1))
        with mp.workdps(90):
            expected = [float(log_density(name, *map(mp.mpf, at), eta)) for at in y * mirror]
        frozen = family(**family.inverse_link(predictors))
        for ours in (likelihood.log_likelihood(y, predictors), frozen.logpdf(y)):
            assert_allclose(ours - margins, expected, rtol=1e-8, atol=1e-9)


INF = np.inf
#: Quadrants in every corner, far and tiny rectangles, and a point beside each kind of interval.
RECTANGLES = [
    (-INF, -TAIL, -INF, -23.0), (TAIL, INF, 23.04, INF), (TAIL, INF, -INF, -TAIL),
    (-INF, 0.3, 1.1, INF), (-0.4, 0.9, 0.2, 1.1), (40.0, 41.0, -3.0, 2.0),
    (-60.0, -59.5, -61.0, -58.0), (0.4, 0.4 + 1e-8, 0.85, 0.85 + 1e-8), (-9.0, -8.999, 3.0, INF),
    (TAIL, TAIL, -INF, -TAIL), (-TAIL, -TAIL, 1.1, INF), (0.3, 0.3, 30.0, 31.0),
    (-2.0, -2.0 + 1e-9, 1.0, 1.0),
]  # fmt: skip
FAR_RECTANGLES = [(-INF, -FAR, BEYOND, INF), (BEYOND, INF, 900.01, INF), (-FAR, -FAR, BEYOND, INF)]


def check_rectangles(name, rectangles, predictors, digits):
    """The values, and their slopes along a direction that moves each column differently."""
    table = np.c_[rectangles, np.tile(predictors, (len(rectangles), 1))]
    found = _core.copula_log_mean_density(name, table)
    with mp.workdps(digits):
        values = [float(log_mean_density(name, *map(mp.mpf, row))) for row in table]
    assert_allclose(found[:, 0], values, rtol=1e-9, atol=1e-9)

    directions = np.tile([0.7, 0.7, -0.4, -0.4, 1.0, 0.6][: table.shape[1]], (len(table), 1))
    directions[:, [1, 3]] += 0.5 * (table[:, [1, 3]] > table[:, [0, 2]] + 0.1)
    at = [
        _core.copula_log_mean_density(name, table + n * 1e-4 * directions) for n in (1, -1, 2, -2)
    ]
    slopes = np.array(at)[:, :, 0].T @ [8, -8, -1, 1] / 12e-4
    assert_allclose((found[:, 1:] * directions).sum(axis=1), slopes, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["clayton", "gumbel", "joe", "frank"])
def test_rectangles_keep_their_digits_where_corners_cancel(name):
    for eta in PREDICTORS[name] if name == "frank" else [-16.0, -0.3, 2.0]:
        check_rectangles(name, RECTANGLES, [eta], 300 if eta == 2 else 130)
    check_rectangles(name, FAR_RECTANGLES, [-0.5], 1250)


@pytest.mark.parametrize(
    ("name", "predictors", "rows"),
    [
        ("gaussian", [0.7], slice(None)),
        ("gaussian", [-2.5], slice(1, None, 2)),
        ("gaussian", [0.2], slice(2, 5)),
        ("t", [0.7, 1.3], [0, 4, 7, 9, 10, 11, 12]),
        ("t", [-1.5, 4.0], [5, 9, 11]),
    ],
)
def test_elliptical_rectangles_keep_their_digits(name, predictors, rows):
    check_rectangles(name, np.array(RECTANGLES)[rows], predictors, 22)


def test_students_density_in_the_tails():
    points = np.array([*POINTS[::2], (-FAR, 0.3), (FAR, 690.77)]).repeat(2, axis=1)
    for predictors in ([0.7, 0.0], [-3.0, 1.7], [0.2, 4.0]):
        check_rectangles("t", points, predictors, 25)


def test_students_copula_tends_to_the_gaussian():
    y = np.random.default_rng(0).normal(size=(50, 2))
    student = db.Copula("t", ("NO", "NO"))(0, 1, 0, 1, 0.6, 1e300)
    gaussian = db.Copula("gaussian", ("NO", "NO"))(0, 1, 0, 1, 0.6)
    assert_allclose(student.logpdf(y), gaussian.logpdf(y), atol=1e-5)
    assert_allclose(student.cdf(y), gaussian.cdf(y), atol=1e-7)


@pytest.mark.parametrize("name", list(COPULAS))
def test_any_rectangle_at_any_bound_is_finite(name):
    rng, own = np.random.default_rng(0), COPULAS[name].parameters
    starts = rng.normal(size=(2, 150)) * rng.choice([1, 30, 700, 1e6, 1e12], (2, 150))
    ends = starts + rng.choice([0, 1e-9, 1, INF], (2, 150))
    starts[rng.random((2, 150)) < 0.2] = -INF
    predictors = [rng.choice(parameter.bounds[:4], 150) for parameter in own]
    table = np.column_stack([starts[0], ends[0], starts[1], ends[1], *predictors])
    assert np.isfinite(_core.copula_log_mean_density(name, table)).all()


@each_copula
def test_conditional_quantile_inverts_the_conditional(name, eta):
    family, (u, w) = db.Copula(name, ("LO", "LO")), np.array(POINTS).T
    frozen = family(**family.inverse_link(np.array([[0, 0, 0, 0, eta]])))
    v = family.copula.conditional_quantile(u, w, frozen.params)
    assert_allclose(frozen.given(0, u)._logit(v), w, rtol=1e-8)


@pytest.mark.parametrize("theta", [1e-6, 0.19, 0.21, 5.0, 900.0])
def test_frank_tau(theta):
    with mp.workdps(40):
        t = mp.mpf(theta)
        expected = 1 - 4 / t + 4 / t**2 * mp.quad(lambda x: x / mp.expm1(x), [0, min(t, 20), t])
    ours = COPULAS["frank"].kendall_tau(np.array([theta, -theta]))
    assert_allclose(ours, [float(expected), -float(expected)], rtol=1e-10)


@pytest.mark.parametrize("theta", [1.001, 1.9999, 2.0, 2.001, 80.0])
def test_joe_tau(theta):
    series = mp.nsum(lambda k: 1 / (k * (theta * k + 2) * (theta * (k - 1) + 2)), [1, mp.inf])
    frozen = db.Copula("joe", ("NO", "NO"))(0, 1, 0, 1, theta)
    assert_allclose(frozen.kendall_tau(), float(1 - 4 * series), rtol=1e-9)
