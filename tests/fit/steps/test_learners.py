"""One step of each learner shape against dense linear algebra."""

import numpy as np
import pytest
from scipy import optimize

import distboost as db
from distboost.design import Basis, GroupLearner, LinearLearner, PenalisedLearner, Smoothness
from distboost.fit.problem import Problem
from distboost.fit.steps.run import advance, begin
from distboost.records import Settings

N = 2301  # More than one tile, and no whole number of vector lanes.
RNG = np.random.default_rng(1)
X = RNG.normal(5, 1, N)
CODES = RNG.choice(7, N, p=np.arange(1, 8) / 28).astype(np.int32)
Y = np.sin(2 * X) + 0.3 * CODES + RNG.normal(size=N)
WEIGHTS = RNG.choice([0, 0.5, 1, 3], N)


def first_step(learner, weights=WEIGHTS):
    """With mu = 0 and sigma = 1 the score is y, and a whole step is the learner's fit to it."""
    problem = Problem(
        db.family("NO"),
        Y[:, None],
        weights,
        np.zeros((len(Y), 2)),
        (learner,),
        ("x",),
        ((0,), ()),
        (False, False),
    )
    settings = Settings(1.0, "cyclic", "fixed", {"mu": 0.0, "sigma": 0.0})
    run = advance(problem, settings, begin(problem, settings), np.array([0]))
    np.testing.assert_allclose(run.eta[:, 0], learner.predict(run.path.steps), atol=1e-12)
    return run.eta[:, 0]


def lambda_for(design, penalty, df, weights=WEIGHTS):
    gram = design.T @ (weights[:, None] * design)

    def excess(log_lambda):
        smoother = np.linalg.solve(gram + np.exp(log_lambda) * penalty, gram)
        return np.trace(2 * smoother - smoother @ smoother) - df

    return np.exp(optimize.brentq(excess, -8, 18, xtol=1e-13))


def dense_fit(design, penalty=0.0, weights=WEIGHTS):
    weighted = design.T * weights
    return design @ np.linalg.pinv(weighted @ design + penalty, 1e-13) @ weighted @ Y


def centred(design):
    return design - np.average(design, axis=0, weights=WEIGHTS)


def random_basis(runs, width, columns):
    rng = np.random.default_rng(runs + width)
    starts = rng.integers(0, columns - width + 1, (N, runs), dtype=np.int32)
    basis = Basis(starts, rng.uniform(size=(N, runs, width)), columns)
    return basis, np.column_stack([basis.dot(unit) for unit in np.eye(columns)])


@pytest.mark.parametrize("values", [X, (CODES - 3).astype(np.int8)], ids=["double", "int8"])
@pytest.mark.parametrize("form", ["centred", "origin", "free"])
def test_lines(values, form):
    x = values.astype(float)[:, None]
    design = {"centred": centred(x), "origin": x, "free": np.c_[np.ones(N), x]}[form]
    np.testing.assert_allclose(
        first_step(LinearLearner(values, form)), dense_fit(design), atol=1e-9
    )


def test_a_missing_call_takes_the_fill():
    calls = np.where(CODES == 0, -127, CODES % 3).astype(np.int8)
    design = centred(np.where(calls < 0, 0.7, calls)[:, None])
    fitted = first_step(LinearLearner(calls, "centred", fill=0.7))
    np.testing.assert_allclose(fitted, dense_fit(design), atol=1e-10)


@pytest.mark.parametrize("values", [np.full(N, 0.1), np.full(N, 3, dtype=np.int8)])
def test_a_constant_column_fits_nothing(values):
    assert not first_step(LinearLearner(values, "centred")).any()


@pytest.mark.parametrize("is_centred", [False, True])
@pytest.mark.parametrize("values", [None, X], ids=["levels", "slopes"])
@pytest.mark.parametrize("df", [1.0, 3.5, None])
def test_groups(is_centred, values, df):
    design = np.eye(8)[CODES] * (1 if values is None else values[:, None])
    design = centred(design) if is_centred else design
    penalty = 0.0 if df is None else lambda_for(design, np.eye(8), df) * np.eye(8)
    fitted = first_step(GroupLearner(CODES, 8, Smoothness(df), is_centred, values))
    np.testing.assert_allclose(fitted, dense_fit(design, penalty), atol=1e-8)


@pytest.mark.parametrize(
    ("runs", "width", "columns", "df"),
    [(1, 4, 12, 4), (1, 3, 12, 4), (3, 4, 12, 4), (2, 1, 12, 4), (1, 4, 160, 9), (2, 1, 160, 150)],
)
def test_penalised_bases(runs, width, columns, df):
    basis, design = random_basis(runs, width, columns)
    differences = np.diff(np.eye(columns), 2, axis=0)
    penalty = differences.T @ differences
    expected = dense_fit(design, lambda_for(design, penalty, df) * penalty)
    fitted = first_step(PenalisedLearner(basis, penalty, Smoothness(df=df)))
    np.testing.assert_allclose(fitted, expected, atol=1e-8)


def test_a_transform_and_a_given_lambda():
    basis, design = random_basis(1, 4, 12)
    transform = np.random.default_rng(2).normal(size=(12, 9))
    fitted = first_step(PenalisedLearner(basis, np.eye(9), Smoothness(lam=40), transform))
    np.testing.assert_allclose(fitted, dense_fit(design @ transform, 40 * np.eye(9)), atol=1e-9)


@pytest.mark.parametrize("columns", [5, 160])
@pytest.mark.parametrize("smoothness", [Smoothness(), Smoothness(df=500), Smoothness(lam=3)])
def test_columns_without_rows_are_left_at_zero(columns, smoothness):
    basis, design = random_basis(1, 1, columns)
    weights = WEIGHTS * (basis.starts[:, 0] > 2)
    # A lone column, then two that the penalty ties only to each other, then a chain.
    differences = np.delete(np.diff(np.eye(columns), axis=0), [0, 2], axis=0)
    penalty = differences.T @ differences
    fitted = first_step(PenalisedLearner(basis, penalty, smoothness), weights)
    expected = dense_fit(design, (smoothness.lam or 0) * penalty, weights)
    np.testing.assert_allclose(fitted, expected, atol=1e-8)


def test_a_constrained_step_solves_its_quadratic_program():
    basis, design = random_basis(1, 4, 12)
    rising = np.diff(np.eye(12), axis=0)
    fitted = first_step(PenalisedLearner(basis, np.eye(12), Smoothness(lam=2), constraint=rising))
    # In its increments the constraint is a bound.
    summing = np.tril(np.ones((12, 12)))
    root = np.sqrt(WEIGHTS)
    system = np.r_[root[:, None] * design, np.sqrt(2) * np.eye(12)] @ summing
    bounds = np.r_[-np.inf, np.zeros(11)], np.inf
    best = optimize.lsq_linear(system, np.r_[root * Y, np.zeros(12)], bounds, method="bvls")
    assert (best.x[1:] == 0).any()
    np.testing.assert_allclose(fitted, design @ summing @ best.x, atol=1e-8)


def test_a_large_basis_competes_alike_whether_it_is_solved_as_sparse_or_dense():
    basis, _ = random_basis(2, 4, 160)
    differences = np.diff(np.eye(160), axis=0)

    def path(transform):
        large = PenalisedLearner(basis, differences.T @ differences, Smoothness(df=4), transform)
        learners = (large, GroupLearner(CODES, 8, Smoothness(df=1)))
        problem = Problem(
            db.family("NO"),
            Y[:, None],
            WEIGHTS,
            np.zeros((len(Y), 2)),
            learners,
            "xg",
            ((0, 1), ()),
            (False, False),
        )
        settings = Settings(1.0, "cyclic", "fixed", {"mu": 0.0, "sigma": 0.0})
        return advance(problem, settings, begin(problem, settings), np.zeros(80, np.int32)).path

    sparse, dense = path(None), path(np.eye(160))
    assert np.count_nonzero(np.diff(dense.term)) > 10
    np.testing.assert_array_equal(sparse.term, dense.term)
    np.testing.assert_allclose(sparse.risk, dense.risk, rtol=1e-9)
