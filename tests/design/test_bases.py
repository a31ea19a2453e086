import numpy as np
import pytest
from scipy.interpolate import BSpline

from distboost.design import bases, penalties


def dense(basis):
    assert basis.starts.dtype == np.int32
    assert basis.starts.flags.c_contiguous
    assert basis.values.flags.c_contiguous
    return np.column_stack([basis.dot(unit) for unit in np.eye(basis.n_columns)])


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 5])
def test_splines_are_those_of_an_even_grid_that_runs_past_the_ends(degree):
    x = np.r_[2.0, 9.0, np.random.default_rng(0).uniform(2, 9, 50)]
    grid = 2.0 + np.arange(-degree, 7 + degree + 1)
    basis = bases.SplineAxis(2.0, 9.0, 6, degree, False).basis(x)
    assert basis.values.shape == (52, 1, degree + 1)
    np.testing.assert_allclose(
        dense(basis), BSpline(grid, np.eye(7 + degree), degree)(x), atol=1e-14
    )


@pytest.mark.parametrize("knots", [4, (2.5, 3.0, 7.0, 8.5)])
def test_beyond_the_boundary_a_spline_follows_its_tangent(knots):
    axis = bases.SplineAxis(2.0, 9.0, knots, 3, False)
    spline = BSpline(2 + 7 * axis.grid, np.eye(8), 3)
    expected = [spline(2.0) - 5 * spline(2.0, nu=1), spline(9.0) + 91 * spline(9.0, nu=1)]
    np.testing.assert_allclose(dense(axis.basis(np.array([-3.0, 100.0]))), expected, atol=1e-12)


@pytest.mark.parametrize("knots", [5, (1.0, 2.0, 9.0, 20.0, 23.0)])
def test_a_cyclic_spline_wraps_smoothly(knots):
    axis = bases.SplineAxis(0.0, 24.0, knots, 3, True)
    x = np.linspace(0, 24, 49)
    np.testing.assert_allclose(dense(axis.basis(x - 48)), dense(axis.basis(x)), atol=1e-13)
    np.testing.assert_allclose(dense(axis.basis(x)).sum(axis=1), 1)
    third_differences = np.diff(dense(axis.basis(np.arange(-3, 4) * 1e-3)), 3, axis=0)
    assert np.abs(third_differences).max() < 1e-8


def test_coefficients_linear_in_the_centres_give_a_straight_line():
    axis = bases.SplineAxis(0.0, 1.0, (0.1, 0.2, 0.7), 3, False)
    line = axis.basis(np.linspace(0, 1, 30)).dot(axis.centres())
    np.testing.assert_allclose(np.diff(line, 2), 0, atol=1e-13)


@pytest.mark.parametrize("cyclic", [False, True])
def test_row_products_are_kronecker_products(cyclic):
    x, z = np.random.default_rng(1).uniform(size=(2, 20))
    first = bases.SplineAxis(0.0, 1.0, 3, 2, cyclic).basis(x)
    second = bases.SplineAxis(0.0, 1.0, 4, 3, cyclic).basis(z)
    expected = [np.kron(a, b) for a, b in zip(dense(first), dense(second), strict=True)]
    np.testing.assert_allclose(dense(bases.row_products(first, second)), expected)


def test_penalties_sum_squared_differences():
    b = np.random.default_rng(2).normal(size=(5, 7))
    surface = (np.diff(b, 2, axis=0) ** 2).sum() + (np.diff(b, 2, axis=1) ** 2).sum()
    assert b.ravel() @ penalties.difference_penalty((5, 7), 2, False) @ b.ravel() == pytest.approx(
        surface
    )
    ring = ((np.roll(b[0], 1) - 2 * b[0] + np.roll(b[0], -1)) ** 2).sum()
    assert b[0] @ penalties.difference_penalty((7,), 2, True) @ b[0] == pytest.approx(ring)
    assert penalties.graph_penalty(3, [(0, 1), (1, 2)]).tolist() == [
        [1, -1, 0], [-1, 2, -1], [0, -1, 1],
    ]  # fmt: skip


def test_centring_spans_what_the_textbook_transform_does():
    differences = np.diff(np.eye(24), 2, axis=0)
    textbook = differences.T @ np.linalg.inv(differences @ differences.T)
    ours = penalties.penalised_directions(penalties.difference_penalty((24,), 2, False), 2)
    np.testing.assert_allclose(ours @ ours.T, textbook @ textbook.T, atol=1e-8)


@pytest.mark.parametrize("degree", [0, 1, 3, 10])
def test_the_cores_splines_are_scipys(degree):
    rng = np.random.default_rng(degree)
    axis = bases.SplineAxis(0.0, 1.0, tuple(np.sort(rng.uniform(size=7))), degree, False)
    x = np.concatenate([[0.0, 1.0], axis.knots, rng.uniform(size=200)])
    expected = BSpline.design_matrix(x, axis.grid, degree).toarray()
    np.testing.assert_allclose(axis.basis(x).to_array(), expected, atol=1e-14)
