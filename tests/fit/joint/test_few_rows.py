"""Fits with few rows for each coefficient."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize


def _reml_of_map(y, borders):
    """The edf and the noise's standard deviation, in the eigenvectors of the map's penalty."""
    penalty = np.zeros((len(y), len(y)))
    for pair in borders:
        a, b = (int(name[1:]) for name in pair)
        penalty[a, b] = penalty[b, a] = -1
    values, vectors = np.linalg.eigh(penalty - np.diag(penalty.sum(axis=1)))
    values, squares = values[1:], (y @ vectors[:, 1:]) ** 2

    def deviance(logs):
        variances = np.exp(logs[0]) / values + np.exp(logs[1])
        return (np.log(variances) + squares / variances).sum()

    field, noise = np.exp(minimize(deviance, [0, 0]).x)
    return 2 + (field / (field + noise * values)).sum(), np.sqrt(noise)


@pytest.mark.parametrize("select", [True, False])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_map_with_one_row_a_region_reaches_the_reml_fit(fit, lattice, select, seed):
    cell, borders = np.arange(400), lattice(20)
    y = np.random.default_rng(seed).normal(2 * np.sin(cell % 20 / 4) * np.cos(cell // 20 / 4), 0.5)
    data = pd.DataFrame({"region": [f"r{i}" for i in cell], "y": y})
    formula = {"mu": "y ~ bmrf(region, bnd=borders)"}
    result = fit(formula, data, context={"borders": borders}, select=select)
    edf, sigma = _reml_of_map(y, borders)
    assert result.converged
    assert result.edf == pytest.approx(edf, rel=0.04)
    if not select:
        assert result.predict(which="params").sigma.iloc[0] == pytest.approx(sigma, rel=0.02)


def test_a_random_effect_for_each_row_takes_up_the_overdispersion_of_counts(fit, rmse):
    rng = np.random.default_rng(0)
    x, effects = rng.normal(size=(2, 400))
    mean = 3 + 0.5 * x + 0.8 * effects
    data = pd.DataFrame({"x": x, "row": np.arange(400), "y": rng.poisson(np.exp(mean))})
    result = fit("y ~ x + brandom(row)", data, "PO")
    assert rmse(np.log(result.predict(data)), mean) < 0.35


@pytest.mark.parametrize("seed", range(3))
def test_the_effects_of_a_factorial_experiment_do_not_mask_each_other(fit, rmse, seed):
    data = pd.DataFrame(itertools.product([0, 1], repeat=4), columns=list("abcd"))
    mean = 3 * (data.a + data.b - data.c + data.d) + 4 * data.a * data.b
    result = fit(
        "y ~ (a + b + c + d)^2", data.assign(y=np.random.default_rng(seed).normal(mean, 0.1))
    )
    assert result.converged
    assert rmse(result.predict(data), mean) < 0.15


@pytest.mark.parametrize(("rows", "columns"), [(40, 25), (300, 200)])
def test_many_equal_effects_are_found_in_few_rows(fit, rmse, rows, columns):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows + 200, columns))).add_prefix("x")
    mean = data.sum(axis=1)
    result = fit({"mu": "y ~ ."}, data.assign(y=rng.normal(mean, 0.1))[:rows])
    assert rmse(result.predict(data[rows:]), mean[rows:]) < 0.3


@pytest.mark.parametrize(("rows", "columns"), [(12, 10), (20, 20), (30, 100)])
def test_noise_is_not_taken_for_masked_effects(fit, rows, columns):
    sizes = []
    for seed in range(20):
        values = np.random.default_rng(seed).normal(size=(rows, columns + 1))
        data = pd.DataFrame(values).add_prefix("x")
        sizes.append(fit("x0 ~ .", data).mstop)
    assert np.mean(sizes) < 0.5


@pytest.mark.parametrize("doses", [[0, 0.1, 1, 10, 100], [0, 0.01, 0.1, 1, 10, 100, 1000]])
def test_a_curve_over_tenfold_doses_is_right_at_them_and_between(fit, rmse, doses):
    def response(dose):
        return 10 * dose / (dose + 1.5 * doses[2])

    dose, between = np.repeat(doses, 30), np.linspace(0, doses[-1], 200)
    y = np.random.default_rng(0).normal(response(dose), 0.5)
    result = fit("y ~ bbs(dose)", pd.DataFrame({"dose": dose, "y": y}))
    assert rmse(result.predict(), response(dose)) < 0.2
    assert rmse(result.predict(pd.DataFrame({"dose": between})), response(between)) < 1


@pytest.mark.parametrize("seed", range(4))
def test_large_effects_in_a_small_table_of_counts_are_not_taken_for_overdispersion(fit, rmse, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(itertools.product("abcdef", "uvw"), columns=["g", "h"])
    mean = 6 + np.linspace(-2, 2, 6).repeat(3) + np.tile([0, 1.5, -1.5], 6)
    result = fit("y ~ g + h", data.assign(y=rng.poisson(np.exp(mean))), "PO")
    assert rmse(np.log(result.predict()), mean) < 0.2


@pytest.mark.parametrize(("formula", "levels"), [("y ~ g + h", "ab"), ("y ~ g*h", "abcde")])
def test_a_table_with_next_to_no_spare_cells_gets_its_effects(fit, rmse, formula, levels):
    data = pd.DataFrame(itertools.product(levels, "uv"), columns=["g", "h"])
    mean = 5 + np.arange(len(data)) * 3 % 10 / 3
    result = fit(formula, data.assign(y=np.random.default_rng(0).poisson(np.exp(mean))), "PO")
    assert rmse(np.log(result.predict()), mean) < 0.15
