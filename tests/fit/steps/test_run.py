"""What must never change a path: skipped learners, pauses and threads."""

from dataclasses import replace

import numpy as np
import pytest

import distboost as db
from distboost import _core
from distboost.data.calls import MISSING_CALL
from distboost.design import LinearLearner, PenalisedLearner, Smoothness
from distboost.design.bases import SplineAxis, row_products
from distboost.families import as_family
from distboost.fit.problem import Problem
from distboost.fit.steps.run import advance, begin
from distboost.records import Settings

RULES = [Settings(0.01, step="fixed"), Settings(0.3), Settings(0.3, "cyclic")]


@pytest.fixture(scope="module", params=["genotypes", "splines"])
def problem(request):
    if request.param == "genotypes":
        data, _ = db.datasets.make_biobank(4500, 120)
        formula, margins = "ldl + hdl ~ .", ("LOGLOG", "LOGLOG")
    else:
        data, _ = db.datasets.make_copula_study(600, 30)
        formula, margins = "y1 + y2 ~ bbs(.)", ("LOGNO", "LOGLOG")
    model = db.BoostedGAMLSS.from_formula(formula, data, db.Copula("gumbel", margins))
    return Problem.build(model._data, model._data.rows, model.spec.terms)


def run_for(problem, settings, count=60, threads=1, run=None):
    turns = settings.turns(count, problem.family.parameters)[:count]
    return advance(problem, settings, run or begin(problem, settings, threads), turns, threads)


def assert_identical(first, second):
    for name, array in vars(first.path).items():
        np.testing.assert_array_equal(array, vars(second.path)[name], err_msg=name)
    np.testing.assert_array_equal(first.eta, second.eta)


@pytest.mark.parametrize("settings", RULES)
def test_skipping_learners_is_exact(problem, settings):
    screened = run_for(problem, settings)
    full = run_for(problem, replace(settings, skip_hopeless=False))
    assert_identical(screened, full)
    if settings.step == "fixed":
        assert screened.products < full.products * 0.8


def near_ties(seed, rows):
    """Learners in groups whose gains differ by less than a scan's rounding."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (4, rows))
    weights = rng.choice([0, 0.01, 1, 30], rows)
    axis = SplineAxis(-1.1, 1.1, 8, 3, cyclic=False)
    learners = []
    for _ in range(6):
        a, b, c = x[:3] + 1e-6 * rng.normal(size=(3, rows))
        line = 10 ** rng.uniform(-60, 60) * (5 + np.where(weights > 0, a, 1e9))
        calls = np.where(x[3] > 0.9, MISSING_CALL, 1.5 * (x[3] + 1)).astype(np.int8)
        wide = (100 * x[0] * x[1]).astype(np.int8)
        calls[rng.choice(np.flatnonzero(weights == 0.01))] = wide[rng.integers(rows)] = 1
        surface = row_products(axis.basis(b), axis.basis(c))
        learners += [
            LinearLearner(line, rng.choice(["centred", "origin", "free"])),
            LinearLearner(calls, "centred", fill=0.9),
            LinearLearner(wide, "free"),
            PenalisedLearner(axis.basis(b), np.eye(12), Smoothness(df=3)),
            PenalisedLearner(surface, np.eye(144), Smoothness(df=4)),
        ]
    signal = np.c_[x[0] + x[0] * x[1] + x[3], np.sin(3 * x[1]) + x[1] * x[2]]
    response = signal + np.exp(x[:2].T / 2) * rng.standard_t(5, (rows, 2))
    return response, weights, tuple(learners)


@pytest.mark.parametrize("rows", [333, 2200])
@pytest.mark.parametrize("family", ["NO", db.Copula("frank", ("SHASHo", "SEP3"))], ids=["2", "9"])
def test_rounded_scans_never_decide_a_near_tie(family, rows):
    family = as_family(family)
    response, weights, learners = near_ties(rows, rows)
    count, terms = len(family.parameters), tuple(range(len(learners)))
    problem = Problem(
        family, response[:, : family.n_responses], weights, np.zeros((rows, count)), learners,
        tuple(map(str, terms)), (terms,) * count, (False,) * count,
    )  # fmt: skip
    settings = Settings(0.3, "cyclic", "optimal")
    start = begin(problem, settings)
    screened = run_for(problem, settings, 45, run=start)
    assert_identical(
        screened, run_for(problem, replace(settings, skip_hopeless=False), 45, run=start)
    )
    assert len(set(screened.path.term % 5)) >= 4


@pytest.mark.parametrize("settings", RULES)
def test_a_paused_run_goes_on_exactly(problem, settings):
    paused = run_for(problem, settings, 23)
    assert_identical(run_for(problem, settings, run=paused), run_for(problem, settings))


@pytest.mark.parametrize("settings", RULES)
def test_threads_change_no_bit(problem, settings):
    assert_identical(run_for(problem, settings, threads=3), run_for(problem, settings))


def test_a_run_can_end_at_a_number_of_terms_or_at_a_shadow(problem):
    settings, turns = Settings(0.3), np.full(500, -1)
    run = advance(problem, settings, begin(problem, settings), turns, distinct_terms=6)
    assert run.ending == "enough terms"
    assert len(run.path.coefficients()) == 6
    assert len(run.path.until(run.turns_taken - 1).coefficients()) == 5
    run = advance(problem, settings, begin(problem, settings), turns, first_shadow=20)
    assert run.ending == "shadow"
    assert run.path.term[-1] >= 20 > run.path.term[:-1].max(initial=0)


@pytest.mark.parametrize("broken", ["response", "weights", "eta"])
def test_the_core_refuses_a_wrong_shape(problem, broken):
    run = begin(problem, Settings(0.3))
    arrays = {"response": problem.response, "weights": problem.weights, "eta": run.eta}
    arrays[broken] = arrays[broken][:-1]
    likelihood = problem.family.likelihood(run.start.bounds)
    with pytest.raises(ValueError, match=r"row|shape"):
        _core.fit_constants(
            likelihood, **arrays, fixed=np.zeros(5), precision=1e-9, threads=1, progress=None
        )


def test_the_core_refuses_a_learner_of_other_rows(problem):
    shorter = replace(problem, learners=problem.take(np.arange(10)).learners)
    with pytest.raises(ValueError, match="wrong shape"):
        run_for(shorter, Settings(0.3))
