"""What each kind of term means in a joint fit."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

import distboost as db


@pytest.fixture(scope="module")
def wave():
    rng = np.random.default_rng(0)
    x = np.append(rng.beta(2, 3, 398), [0, 1])
    return pd.DataFrame({"x": x, "y": np.sin(9 * x) + 0.4 * rng.normal(size=400)})


@pytest.mark.parametrize("select", [True, False])
@pytest.mark.parametrize(
    ("term", "edf"),
    [
        ("bbs(z, df=3)", 2), ("bbs(z, df=9)", 8), ("bbs(month, cyclic=TRUE, df=5)", 4),
        ("bspatial(x, z, df=12)", 11), ("bspatial(x, z, df=12, knots=12)", 11),
        ("bbs(z, center=TRUE, df=2)", 2), ("brandom(clinic, df=6)", 6),
        ("bmrf(region, bnd=map, df=5)", 4),
    ],
)  # fmt: skip
def test_a_typed_df_is_the_edf_with_the_constant(fit, mixed, lattice, term, edf, select):
    result = fit({"mu": f"y ~ {term}"}, mixed(1500), select=select, context={"map": lattice(4)})
    # Selection also shrinks what the penalty leaves free.
    assert result.path.edf.item() == pytest.approx(edf, rel=0.15 if select else 0.01)


@pytest.mark.parametrize("lam", [0, 0.1, 30, 1e4])
@pytest.mark.parametrize("knots", ["7", "c(0.1, 0.2, 0.45, 0.7)"])
def test_typed_knots_and_lambda_give_that_p_spline(fit, wave, knots, lam):
    result = fit({"mu": f"y ~ bbs(x, knots={knots}, lambda={lam})"}, wave, select=False)
    inner = np.arange(1, 8) / 8 if knots == "7" else np.array([0.1, 0.2, 0.45, 0.7])
    outer = np.arange(4) / (len(inner) + 1)
    basis = BSpline.design_matrix(wave.x, [*-outer[::-1], *inner, *1 + outer], 3).toarray()
    differences = np.diff(np.eye(basis.shape[1]), 2, axis=0)
    beta = np.linalg.solve(basis.T @ basis + lam * differences.T @ differences, basis.T @ wave.y)
    assert_allclose(result.predict(wave), basis @ beta, atol=1e-3)


def test_typed_knots_are_the_only_places_where_a_spline_bends(fit, wave):
    result = fit("y ~ bbs(x, knots=c(0.2, 0.5), degree=1)", wave)
    grid = np.arange(11) / 10
    bends = np.abs(np.diff(result.predict(pd.DataFrame({"x": grid})), 2)) > 1e-9
    assert grid[1:-1][bends].tolist() == [0.2, 0.5]


CONSTRAINTS = {
    "increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1),
}  # fmt: skip


@pytest.mark.filterwarnings("ignore::distboost.ExtrapolationWarning")
@pytest.mark.parametrize("select", [True, False])
@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_a_constraint_holds_against_the_data(fit, constraint, skewed, select):
    order, sign = CONSTRAINTS[constraint]
    rng = np.random.default_rng(1)
    u = rng.uniform(-1, 1, 600)
    x, curve = np.exp(3 * u) if skewed else u, sign * (2 * u + 2 * u**2 + np.sin(7 * u))
    data = pd.DataFrame({"x": x, "z": u + rng.normal(size=600)})
    data["y"] = rng.normal(curve + data.z, np.exp(0.3 * curve))
    result = fit(f'y ~ bmono(x, constraint="{constraint}") + z', data, select=select)
    grid = pd.DataFrame({"x": np.linspace(x.min(), x.max(), 300), "z": 0.0})
    eta = result.predict(grid, "linear").to_numpy()
    assert result._record.solution.converged
    assert np.ptp(eta[:, 0]) > 1
    assert (sign * np.diff(eta, order, axis=0)).min() > -1e-7


@pytest.mark.parametrize("select", [True, False])
@pytest.mark.parametrize(("constraint", "sign"), [("positive", 1), ("negative", -1)])
def test_a_sign_holds_for_what_is_multiplied(fit, wave, constraint, sign, select):
    data = wave.assign(treated=np.arange(len(wave)) % 2)
    data["y"] = np.where(data.treated, data.y, 0.4 * np.sin(np.arange(len(data)) ** 2))
    result = fit(
        {"mu": f'y ~ bmono(x, by=treated, constraint="{constraint}")'}, data, select=select
    )
    effect = sign * (
        result.predict(data.assign(treated=1)) - result.predict(data.assign(treated=0))
    )
    assert effect.min() > -1e-7
    assert effect.max() > 0.5


@pytest.mark.parametrize("select", [True, False])
def test_constraints_on_a_factor_a_surface_and_each_level(fit, mixed, select):
    data = mixed(800)
    data["y"] += 3 * (data.dose == "low") + np.sin(6 * data.x)
    result = fit({"mu": "y ~ bmono(dose)"}, data, select=select)
    steps = np.diff(result.predict(data).groupby(data.dose, observed=True).mean())
    assert steps.min() > -1e-7
    assert steps.max() > 1
    grid = pd.DataFrame(np.mgrid[-0.9:0.9:20j, -0.9:0.9:20j].reshape(2, -1).T, columns=["x", "z"])
    result = fit({"mu": "y ~ bmono(x, z, knots=4)"}, data, select=select)
    surface = result.predict(grid).to_numpy().reshape(20, 20)
    assert min(np.diff(surface, axis=0).min(), np.diff(surface, axis=1).min()) > -1e-7
    assert np.ptp(surface) > 1
    result = fit({"mu": "y ~ g + bmono(x, by=g)"}, data, select=select)
    for level in "abc":
        assert np.diff(result.predict(grid[::20].assign(g=level))).min() > -1e-7


@pytest.mark.parametrize(
    "curve",
    [lambda x: np.tanh(12 * x - 4), lambda x: np.minimum(4 * x, 1), lambda x: x**8, np.sqrt],
    ids=["step", "plateau", "late", "root"],
)
def test_a_true_constraint_costs_no_accuracy(fit, rmse, curve):
    rng = np.random.default_rng(2)
    x = rng.uniform(size=700)
    data = pd.DataFrame({"x": x, "y": curve(x) + 0.08 * rng.normal(size=700)})
    mono, free = (rmse(fit(f"y ~ {t}(x)", data).predict(data), curve(x)) for t in ("bmono", "bbs"))
    assert mono < 1.2 * free < 0.03


@pytest.mark.parametrize("select", [True, False])
@pytest.mark.parametrize("right", ["g + bbs(t, by=g)", "g + bbs(t) + bbs(t, by=g)", "bbs(t, by=g)"])
def test_every_level_gets_its_curve(fit, rmse, right, select):
    rng = np.random.default_rng(3)
    t, level = rng.uniform(10, 20, 1000), rng.integers(0, 4, 1000)
    mean = np.cos(0.6 * t + 1.5 * level) + 0.5 * level
    data = pd.DataFrame({"t": t, "g": pd.Categorical(level), "y": rng.normal(mean, 0.25)})
    fitted = fit(f"y ~ {right}", data, select=select).predict(data)
    assert max(rmse(fitted[level == k], mean[level == k]) for k in range(4)) < 0.08


@pytest.mark.parametrize(
    ("values", "period"),
    [(range(24), 24), (range(1, 8), 7), (range(1, 5), 4), (range(0, 360, 10), 360),
     (np.arange(48) / 2, 24), ([1, 2, 3, 5, 6, 8, 9, 11, 12], 12)],
)  # fmt: skip
def test_a_cycle_on_a_grid_ends_one_step_after_its_last_value(fit, summary_of, values, period):
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"t": rng.choice(values, 800)})
    mean = 5 * np.sin(2 * np.pi * data.t / period)
    result = fit("y ~ bbs(t, cyclic=TRUE)", data.assign(y=rng.normal(mean, 0.5)))
    assert_allclose(result.predict(data), mean, atol=0.25)
    assert_allclose(result.predict(data + period), result.predict(data), atol=1e-9)
    assert f"period of {period}." in summary_of(result)


def test_a_typed_period_is_kept(fit):
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"t": rng.integers(3, 20, 300)})
    data["y"] = rng.normal(np.sin(data.t / 4), 0.3)
    result = fit("y ~ bbs(t, cyclic=TRUE, boundary.knots=c(0, 24))", data)
    assert_allclose(result.predict(data + 24), result.predict(data), atol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ 0 + x", {"mu": "y ~ x - 1"}, {"mu": "y ~ 0 + x + z"}])
def test_a_line_without_a_constant_goes_through_the_origin(fit, formula):
    rng = np.random.default_rng(6)
    data = pd.DataFrame({"x": rng.uniform(20, 30, 150), "z": rng.normal(size=150)})
    data["y"] = -8 + 0.7 * data.x + rng.normal(size=150)
    at_zero, at_one = fit(formula, data).predict(pd.DataFrame({"x": [0, 1], "z": 0}))
    assert at_zero == 0
    assert at_one == pytest.approx(data.x @ data.y / (data.x @ data.x), rel=0.03)


@pytest.mark.parametrize(
    ("right", "truth"),
    [
        ("g*year", "(level - 1) * t"),
        ("year + I(year^2)", "2 * t**2"),
        ("year + I(year^2) + I(year^3)", "3 * t**3 - 2 * t"),
        ("year*weight", "2 * t * w"),
        ("g*year*weight", "2 * (level - 1) * t * w"),
        ("g*h", "(level - 1) * (2 * half - 1)"),
        ("year + twin", "10 * gap"),
        ("year + brandom(g) + brandom(g, by=year)", "(level - 1) * t"),
        ("weight + bbs(year) + bbs(year, by=weight)", "sin(3 * t) * w"),
    ],
)
def test_terms_that_lean_on_others_are_found(fit, rmse, right, truth):
    rng = np.random.default_rng(7)
    own = pd.DataFrame(rng.uniform(-1, 1, (500, 2)), columns=["t", "w"])
    own = own.assign(
        level=np.arange(500) % 3, half=np.arange(500) % 2, gap=rng.normal(0, 0.05, 500)
    )
    mean = own.eval(truth)
    data = pd.DataFrame({
        "year": 1990 + 15 * own.t, "twin": 1990 + 15 * (own.t + own.gap), "weight": 80 + 10 * own.w,
        "g": own.level.astype("category"), "h": own.half.astype("category"),
        "y": rng.normal(mean, 0.4),
    })  # fmt: skip
    result = fit(f"y ~ {right}", data)
    assert rmse(result.predict(data), mean) < 0.1
    assert rmse(result.deselect(0.01).predict(data), mean) < 0.1


def test_a_trend_goes_on_for_a_while_and_a_scale_is_held(fit):
    rng = np.random.default_rng(8)
    t = np.linspace(0, 30, 600)
    data = pd.DataFrame({"t": t, "y": rng.normal(2 * t + 0.02 * t**2, np.exp(t / 30))})
    result = fit("y ~ bbs(t)", data)
    new = pd.DataFrame({"t": [30, 33, 1e6, 1e300, 0, -1e300]})
    with pytest.warns(db.ExtrapolationWarning, match="'t'.* 0 to 30, in 4 rows"):
        mu, sigma = result.predict(new, "params").to_numpy().T
    assert mu[1] == pytest.approx(2 * 33 + 0.02 * 33**2, abs=3)
    assert np.abs(mu).max() < 200
    assert_allclose(sigma, sigma[[0, 0, 0, 0, 4, 4]])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result.predict(new[:1] + 0.1)


@pytest.mark.filterwarnings("ignore::distboost.ExtrapolationWarning")
@pytest.mark.parametrize("tail", ["lognormal", "pareto"])
def test_a_long_tailed_covariate_gives_a_sane_total_on_new_rows(fit, tail):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        size = rng.lognormal(8, 1.8, 5500) if tail == "lognormal" else 1 + rng.pareto(0.8, 5500)
        mean = 40 * size**0.3
        data = pd.DataFrame({"size": size, "y": rng.gamma(1.2, mean / 1.2)})
        result = fit("y ~ bbs(size)", data[:1500], "GA")
        predicted = result.predict(data[1500:])
        assert predicted.sum() == pytest.approx(mean[1500:].sum(), rel=0.15)
        assert np.log(predicted / mean[1500:]).std() < 0.15


def test_the_dot_smooths_from_four_values_on_and_skips_kept_columns(fit, rmse):
    rng = np.random.default_rng(9)
    data = pd.DataFrame(
        {name: rng.integers(0, n, 600) for name, n in {"t": 2, "a": 3, "b": 4, "c": 50}.items()}
    )
    mean = data.a + 2 * (data.b == 2) + np.sin(data.c / 8)
    result = fit({"mu": "y ~ keep(t) + bbs(.)"}, data.assign(y=rng.normal(mean, 0.3)))
    assert sorted(result.selected["mu"]) == ["a", "bbs(b)", "bbs(c)", "t"]
    assert len(result.model.spec.terms) == 4
    assert rmse(result.predict(data), mean) < 0.06


@pytest.mark.parametrize("term", ["u", "h", "bbs(u)", "h*u", "bols(u)", "bmono(u)", "ordered(h)"])
def test_a_kept_term_stays_through_deselection_and_at(fit, simulate, term):
    data = simulate().rename(columns={"x4": "u"}).assign(h=np.tile(["no", "yes"], 200))
    result = fit({"mu": f"y ~ keep({term}) + x1"}, data)
    kept = set(result.selected["mu"]) - {"x1"}
    assert kept == ({"h", "u", "h:u"} if term == "h*u" else {term})
    assert set(result.deselect(0.5).selected["mu"]) == kept | {"x1"}
    assert not any("keep" in name for name in result.params.index)


def test_keep_is_for_one_parameter_and_is_refused_by_small_steps(fit, normal_data):
    formula = {"mu": "y ~ x1 + keep(x4)", "sigma": "~ x3 + x4"}
    assert fit(formula, normal_data).deselect(0.02).selected == {
        "mu": ["x1", "x4"],
        "sigma": ["x3"],
    }
    with pytest.raises(ValueError, match="needs the joint step"):
        fit(formula, normal_data, step="optimal")
    with pytest.raises(ValueError, match="needs the joint step"):
        fit("y ~ x1", normal_data, select=False, mstop=10)
