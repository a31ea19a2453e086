"""Hard input gives a finite, sensible fit, and the summary names what happened."""

import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from statsmodels.tools.sm_exceptions import ConvergenceWarning

import distboost as db

both_ways = pytest.mark.parametrize("select", [True, False], ids=["selected", "all"])


def is_finite(result):
    record = result._record
    numbers = [result.params, result.risk, result.held_out_risk, record.covariance.variances]
    return all(np.isfinite(own).all() for own in numbers)


@pytest.fixture
def line():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(0, 5, 400), "z": rng.normal(size=400)})
    return data.assign(y=20 + 2 * data.x + rng.normal(size=400))


@both_ways
@pytest.mark.parametrize("right", ["x + z", "bbs(x) + z"])
def test_separation(fit, line, summary_of, right, select):
    data = line.assign(y=(line.x > 2).astype(int))
    result = fit(f"y ~ {right}", data, "BI", bd=1, select=select)
    assert is_finite(result)
    clear = data[(data.x - 2).abs() > 0.3]
    assert_allclose(result.predict(clear), clear.y, atol=0.05)
    assert "separate" in summary_of(result)


@both_ways
@pytest.mark.parametrize(
    "family", ["PO", "NBI", "NBII", "PIG", "ZIP", "ZINBI", "ZANBI", "BI", "BB"]
)
@pytest.mark.parametrize("closed", ["a", "d"])
def test_a_group_of_zeros(fit, summary_of, closed, family, select):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"shop": np.tile(list("abcde"), 60)})
    data["y"] = np.where(data.shop == closed, 0, rng.negative_binomial(8, 0.2, 300).clip(max=90))
    trials = {"bd": 90} if family in ("BI", "BB") else {}
    result = fit("y ~ shop", data, family, select=select, **trials)
    means = result.predict(data).groupby(data.shop).mean()
    assert is_finite(result)
    assert_allclose(means, data.groupby("shop").y.mean(), rtol=0.1, atol=0.5)
    assert "always 0" in summary_of(result)


def test_groups_of_zeros_in_the_margins_of_a_copula(fit, summary_of):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"shop": np.tile(list("abcde"), 60)})
    for name, closed in (("y", "a"), ("z", "d")):
        data[name] = np.where(data.shop == closed, 0, rng.negative_binomial(8, 0.2, 300))
    result = fit("y + z ~ shop", data, db.Copula("gaussian", ("PIG", "PIG")))
    means = result.predict(data).groupby(data.shop).mean()
    assert_allclose(means, data.groupby("shop").mean(), rtol=0.1, atol=0.5)
    assert all(f"{name!r} is always 0" in summary_of(result) for name in "yz")


@pytest.mark.filterwarnings("ignore::distboost.ExtrapolationWarning")
@pytest.mark.parametrize("right", [".", "bbs(.)"])
@pytest.mark.parametrize(("rows", "columns"), [(40, 60), (60, 400)])
def test_more_terms_than_rows(fit, rmse, right, rows, columns):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.uniform(-1, 1, (rows + 300, columns))).add_prefix("x")
        mean = 3 * data.x0 - 2 * data.x1
        data["y"] = rng.normal(mean, 0.5)
        result = fit(f"y ~ {right}", data[:rows])
        fitted = result.predict(data[rows:], "params")
        assert rmse(fitted.mu, mean[rows:]) < 0.5
        assert 0.3 < fitted.sigma.median() < 0.8


def test_more_kept_terms_than_rows(fit, summary_of):
    data = pd.DataFrame(np.random.default_rng(2).normal(size=(15, 26))).add_prefix("x")
    result = fit({"mu": "x0 ~ ."}, data, select=False)
    assert np.isfinite(result.params).all()
    assert_allclose(result.predict(data), data.x0, atol=1e-6)
    assert "as many coefficients as rows" in summary_of(result)


def test_too_many_kept_coefficients_are_refused(fit):
    data = pd.DataFrame(np.random.default_rng(2).normal(size=(30, 221))).add_prefix("x")
    with pytest.raises(ValueError, match="10,120 kept coefficients; the limit is 10,000"):
        fit("x0 ~ bbs(.)", data, select=False)


@pytest.mark.parametrize("right", ["x + copy + z", "bbs(x) + bbs(copy)"])
@pytest.mark.parametrize("slope", [1, -3.7])
def test_duplicate_columns(fit, line, summary_of, right, slope):
    data = line.assign(copy=4 + slope * line.x)
    result = fit(f"y ~ {right}", data)
    assert is_finite(result)
    assert_allclose(result.predict(data), fit("y ~ x", data).predict(data), atol=0.1)
    assert "duplicates" in summary_of(result)


@pytest.mark.parametrize("right", ["x + z", "bbs(x) + bbs(z)"])
@pytest.mark.parametrize(
    ("family", "code", "count"),
    [("NO", -99, 1), ("NO", 999, 5), ("NO", 1e15, 1), ("NO", 99999, 12), ("GA", 9999, 2),
     ("LOGNO", 1e-6, 1), ("PO", 9999, 3), ("WEI", 9999, 1),
     ("NO", 1234, 60), ("PO", 99, 240), ("TF", -999, 30)],
)  # fmt: skip
def test_gross_responses_are_left_out(fit, line, summary_of, right, family, code, count):
    data = line.assign(y=line.y.round() if family == "PO" else line.y)
    clean = fit(f"y ~ {right}", data[count:], family)
    data.loc[: count - 1, "y"] = code
    with pytest.warns(db.DataWarning, match="outlier|far"):
        result = fit(f"y ~ {right}", data, family)
    assert_allclose(result.predict(data), clean.predict(data), atol=0.15)
    assert_allclose(result.predict(data, "std"), clean.predict(data, "std"), rtol=0.1)
    assert f"gross outlier in {count} row" in summary_of(result)


def test_a_code_that_a_covariate_predicts_is_left_out_but_another_tie_stays(fit, line):
    with pytest.warns(db.DataWarning, match="left out"):
        result = fit("y ~ x + z", line.assign(y=line.y.mask(line.z > 1, 999)))
    assert_allclose(result.predict(line), 20 + 2 * line.x, atol=0.3)
    for value in (0, 500):
        data = line.assign(y=line.y.mask(line.z > 1, value), plan=line.z > 1)
        assert_allclose(fit({"mu": "y ~ x + plan"}, data).predict(data), data.y, atol=7)


@pytest.mark.parametrize(("family", "code", "count"), [("NO", -999, 8), ("BI", 999, 150)])
def test_a_code_in_many_rows_does_not_flatten_a_line(fit, line, family, code, count):
    data = line.assign(y=1 * (line.y > 25)) if family == "BI" else line
    with pytest.warns(db.DataWarning, match=f"'x' is far from its other values in {count} rows"):
        result = fit("y ~ x", data.assign(x=data.x.mask(data.index < count, code)), family)
    assert_allclose(result.predict(line), fit("y ~ x", data[count:], family).predict(line), 0, 0.02)


def test_among_few_values_only_a_code_is_far(fit, line, summary_of):
    data = line.assign(x=1 * (line.x > 2.5))
    with pytest.warns(db.DataWarning, match="left out"):
        result = fit("y ~ x", data.assign(x=data.x.mask(data.index < 50, 9)))
    assert result.params["mu-x"] == pytest.approx(5, abs=0.5)
    assert "far from" not in summary_of(fit("y ~ x", data.assign(x=10 ** line.x.round())))
    hours = line.assign(y=5 + line.x // 1)
    assert fit("y ~ z", hours).predict(hours).mean() == pytest.approx(hours.y.mean())


def test_a_long_tail_is_no_outlier(fit, line):
    data = line.assign(y=np.random.default_rng(3).lognormal(0.3 * line.x, 1))
    assert fit({"mu": "y ~ x"}, data).predict(data).mean() == pytest.approx(data.y.mean())


@pytest.mark.filterwarnings("ignore::distboost.DataWarning")
@pytest.mark.parametrize("code", [-999, 99999, 1e12])
@pytest.mark.parametrize("right", ["bbs(x)", "x"])
def test_one_far_covariate(fit, line, rmse, summary_of, right, code):
    data = line.assign(x=line.x.mask(line.index == 0, code))
    result = fit(f"y ~ {right}", data)
    assert is_finite(result)
    assert rmse(result.predict(line[1:]), 20 + 2 * line.x[1:]) < 0.25
    assert "'x'" in summary_of(result)


@both_ways
@pytest.mark.parametrize("right", ["x + z", "bbs(x) + z"])
def test_a_perfect_fit(fit, line, summary_of, right, select):
    data = line.assign(y=1 + 3 * line.x)
    result = fit(f"y ~ {right}", data, select=select)
    assert is_finite(result)
    assert_allclose(result.predict(data), data.y, atol=1e-6)
    assert result.predict(data, "sigma").max() < 1e-4
    assert "bound" in summary_of(result)


@both_ways
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:The fit has collapsed")
@pytest.mark.parametrize("right", ["g", "brandom(g)"])
@pytest.mark.parametrize("constant", [1, 8])
def test_responses_that_are_constant_within_groups(fit, right, constant, select):
    rng = np.random.default_rng(4)
    level = np.arange(160) % 8
    spread = 1.0 * (level >= constant)
    data = pd.DataFrame({"g": pd.Categorical(level), "y": rng.normal(3 * level, spread)})
    result = fit(f"y ~ {right}", data, select=select)
    assert is_finite(result)
    assert_allclose(result.predict(data), data.groupby("g").y.transform("mean"), atol=0.1)
    assert_allclose(result.predict(data, "sigma"), spread, atol=0.45)


@pytest.mark.parametrize("family", ["NO", "GA", "TF"])
def test_spreads_that_differ_a_thousandfold(fit, family):
    level = np.repeat(np.geomspace(0.1, 100, 12), 30)
    data = pd.DataFrame(
        {"g": pd.Categorical(level), "y": np.random.default_rng(5).normal(level, level / 8)}
    )
    result, groups = fit("y ~ g", data, family), data.groupby("g").y
    assert_allclose(result.predict(data), groups.transform("mean"), rtol=0.03)
    assert_allclose(result.predict(data, "std"), level / 8, rtol=0.4)


@pytest.mark.parametrize("groups", [None, "pair"])
@pytest.mark.parametrize("family", ["NO", "BE", "GA"])
def test_two_rows_a_group(fit, rmse, family, groups):
    pair, after = np.divmod(np.arange(90), 2)
    effects = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        eta = rng.normal(0, 1, 45)[pair] + 0.4 * after
        y = {"NO": np.array, "BE": special.expit, "GA": np.exp}[family](rng.normal(eta, 0.3))
        data = pd.DataFrame({"pair": pair, "after": after, "y": y})
        result = fit("y ~ after + brandom(pair)", data, family, groups=groups)
        assert rmse(result.predict(data, "linear").mu, eta) < 0.28
        effects.append(result.params["mu-after"])
    assert np.mean(effects) == pytest.approx(0.4, abs=0.07)


@pytest.mark.parametrize("family", ["BCCG", "BCCGo", "BCTo", "BCPEo"])
def test_the_shapes_of_a_growth_curve_do_not_take_the_mean_s_spread(fit, family):
    rng = np.random.default_rng(6)
    age = 18 * rng.uniform(size=1500) ** 2
    median = 3.5 + 6 * (1 - np.exp(-2 * age)) + 1.5 * age + 0.09 * age**2
    data = pd.DataFrame({"age": age, "y": median * np.exp(0.1 * rng.normal(size=1500))})
    result = fit("y ~ bbs(sqrt(age))", data, family)
    for level in (0.03, 0.5, 0.97):
        truth = median * np.exp(0.1 * special.ndtri(level))
        assert_allclose(result.get_distribution(data).ppf(level), truth, rtol=0.05)


@pytest.mark.filterwarnings("ignore::distboost.DataWarning")
@pytest.mark.parametrize("rows", [5, 10])
@pytest.mark.parametrize("family", ["NO", "GA", "TF", "BCTo"])
def test_very_few_rows(fit, line, family, rows):
    for first in range(0, 60, 10):
        data = line[first : first + rows]
        result = fit("y ~ x + z", data, family)
        assert np.isfinite(result.params).all()
        assert_allclose(result.predict(data, "median"), data.y, atol=np.ptp(data.y))


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", ["PE", "BCPEo", "BCCGo"])
def test_few_rows_do_not_drive_a_shape_to_its_limit(fit, family):
    """Three samples in four predict about as well as with the true family, which has no shape."""
    excess = []
    for seed in range(8):
        y = np.random.default_rng(seed).lognormal(2, 0.2, 1012)
        data = pd.DataFrame({"x": np.random.default_rng(99).uniform(size=1012), "y": y})
        fits = (fit({"mu": "y ~ x"}, data[:12], own) for own in ("LOGNO", family))
        true, own = (result.get_distribution(data[:1]).logpdf(y[12:]).mean() for result in fits)
        excess.append(true - own)
    assert np.quantile(excess, 0.75) < 0.15


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:The fit has collapsed")
def test_a_group_without_spread_leaves_the_others_right(fit, summary_of):
    level = np.arange(160) % 8
    data = pd.DataFrame({"g": level, "y": np.random.default_rng(4).normal(3 * level, level > 0)})
    result = fit("y ~ brandom(g)", data, select=False)
    means = data.groupby("g").y.transform("mean")
    assert np.abs(result.predict() - means).max() < 0.05
    assert "bound" in summary_of(result)


def test_a_fit_that_did_not_converge_says_so(fit, summary_of):
    """Without its normalising constant, this likelihood has no maximum."""
    family = db.CustomFamily(lambda y, mu: mu * y, {"mu": "identity"})
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 1)), columns=["x"])
    with pytest.warns(ConvergenceWarning):
        result = fit("y ~ x", data.assign(y=data.x + 1), family)
    assert "NOT CONVERGED" in summary_of(result)


LONG_FIT = """
import signal, threading
import numpy as np, pandas as pd
import distboost as db
signal.signal(signal.SIGINT, signal.default_int_handler)
data = pd.DataFrame(np.random.default_rng(0).uniform(size=(4000, 60))).add_prefix("x")
model = db.BoostedGAMLSS.from_formula("x0 ~ bbs(.)", data, "SHASHo")
threading.Timer(1, print, ["running"], {"flush": True}).start()
try:
    model.fit(select=False, threads=2, progress=False)
except KeyboardInterrupt:
    print("interrupted", flush=True)
print(db.BoostedGAMLSS.from_formula({"mu": "x0 ~ x1"}, data).fit(select=False).mstop)
"""


def test_ctrl_c_ends_a_fit_and_the_next_one_runs():
    with subprocess.Popen([sys.executable, "-c", LONG_FIT], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0].split() == [b"interrupted", b"1"]
        finally:
            child.kill()
