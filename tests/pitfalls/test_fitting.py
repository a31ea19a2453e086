import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import distboost as db


def test_01_the_default_fit_does_not_depend_on_units(booster, normal_data):
    dollars = booster.from_formula("y ~ .", normal_data.head(150)).fit()
    cents = booster.from_formula("y ~ .", normal_data.head(150).eval("y = 100 * y")).fit()
    assert dollars.predict().std() > 1
    assert cents.selected == dollars.selected
    assert_allclose(cents.predict(which="params"), 100 * dollars.predict(which="params"), 1e-5)


def test_02_a_shape_with_tiny_gradients_gets_its_updates(booster):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(-1, 1, 3000), "z": rng.uniform(-1, 1, 3000)})
    data["y"] = 5 * data.z + rng.standard_t(np.exp(1.7 + data.x))
    result = booster.from_formula({"mu": "y ~ z", "nu": "~ x + z"}, data, "TF").fit(50)
    slope = np.polyfit(data.x, result.predict(which="linear")["nu"], 1)[0]
    assert slope == pytest.approx(1, abs=0.35)
    if booster is db.BoostedGAMLSS:
        updates = (result.path.parameter == "nu").sum()
        assert f"{updates} updates" in result.summary().tables[3].title


@pytest.mark.parametrize("family", ["PO", "NBI", "GA"])
def test_03_an_offset_acts_in_held_out_rows_and_new_ones(booster, family):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=300), "years": rng.uniform(20, 500, 300)})
    data["y"] = rng.poisson(data.years * np.exp(0.3 * data.x))
    result = booster.from_formula("y ~ x + offset(log(years))", data, family).fit()
    # Without the exposure a count would cost about 6.5.
    assert result.held_out_risk.min() < 4.6
    assert_allclose(result.predict(data.assign(years=2 * data.years)), 2 * result.predict())
    with pytest.raises(ValueError, match="no column 'years'"):
        result.predict(data[["x"]])


def test_07_a_diverging_fit_is_an_error_or_takes_shorter_steps(booster, normal_data):
    model = booster.from_formula("y ~ x1 + x3", normal_data.assign(y=normal_data.y / 1000))
    result = model.fit(30, nu=1)
    assert np.isfinite(result.predict(which="linear")).all(axis=None)
    assert result.llf > -result.risk[0]
    if booster is db.BoostedGAMLSS:
        with pytest.raises(db.DivergenceError, match=r"step 1\b.*updating mu by x1"):
            model.fit(50, step="fixed", method="cyclic")


@pytest.mark.parametrize(
    ("family", "sound", "value", "instead"),
    [("BE", 0.001, 1, "BEINF"), ("GA", 0.5, 0, "ZAGA"), ("NBI", 1, 2.5, "GA")],
)
def test_08_a_response_outside_the_support_is_counted_and_refused(
    booster, normal_data, family, sound, value, instead
):
    data = normal_data.assign(cost=sound * np.arange(1.0, 401))
    model = booster.from_formula("cost ~ x1", data, family)
    data.loc[[7, 9], "cost"] = value
    for call in (
        lambda: booster.from_formula("cost ~ x1", data, family),
        lambda: model.fit(validation=data),
        lambda: model.fit(2).evaluate(data),
    ):
        with pytest.raises(ValueError, match=f"'cost'.*{family}.* 2 of 400.*such as {instead}"):
            call()


def test_09_one_mask_drops_rows_for_every_formula_weight_and_fold(booster, normal_data, summary_of):
    formulas = {"mu": "y ~ x1 + offset(x4)", "sigma": "~ x3"}
    data = normal_data.head(150).assign(w=np.linspace(1, 2, 150))
    data.loc[7, "w"] = data.loc[8, "y"] = data.loc[9, "x4"] = data.loc[10, "x3"] = np.nan
    # Trees route a missing feature, so they keep its row.
    dropped = [7, 8, 9] if booster is db.BoostedSoftTrees else [7, 8, 9, 10]
    result = booster.from_formula(formulas, data, weights="w").fit()
    clean = booster.from_formula(formulas, data.drop(dropped), weights="w").fit()
    assert_array_equal(result.held_out_risk, clean.held_out_risk)
    pd.testing.assert_series_equal(result.predict(), clean.predict())
    assert f"{len(dropped)} dropped" in summary_of(result)
    with pytest.raises(ValueError, match="150 rows"):
        booster.from_formula(formulas, data, weights=[1, 2])


def test_10_weight_three_is_three_copies_and_weight_zero_is_removal(booster, normal_data):
    counts = np.random.default_rng(3).integers(0, 4, 400)
    copies = normal_data.loc[normal_data.index.repeat(counts)]
    weighted = booster.from_formula("y ~ .", normal_data, weights=counts).fit(15)
    copied = booster.from_formula("y ~ .", copies).fit(15)
    assert weighted.start == pytest.approx(copied.start)
    assert weighted.risk[0] == pytest.approx(copied.risk[0])
    if booster is db.BoostedSoftTrees:
        # Trees draw rows at random, which parts the copies, so only removal can be exact.
        used = counts > 0
        copied = booster.from_formula("y ~ .", normal_data[used], weights=counts[used]).fit(15)
    assert_allclose(weighted.predict(copies, "params"), copied.predict(copies, "params"), 1e-6)


def test_11_an_option_is_used_or_refused(booster, normal_data, simulate):
    with pytest.raises(ValueError, match="only options are levels"):
        booster.from_formula("y ~ C(g, levles=c('c', 'b', 'a'))", normal_data)
    with pytest.raises(ValueError, match="no option 'knot'"):
        db.BoostedGAMLSS.from_formula("y ~ bbs(x1, knot=5)", normal_data)
    model, validation = booster.from_formula("y ~ x1 + x3", normal_data), simulate(100, seed=1)
    with pytest.raises(TypeError, match="m_stop"):
        model.fit(m_stop=10)
    result = model.fit(5, validation=validation)
    assert result.held_out_risk[5] == pytest.approx(result.evaluate(validation).nll, rel=1e-5)


@pytest.mark.parametrize("link", ["log", "identity"])
def test_12_steps_follow_the_current_gradient_through_the_link(normal_data, link):
    y, x = normal_data.y.to_numpy(), (normal_data.x1 - normal_data.x1.mean()).to_numpy()
    inverse = np.exp if link == "log" else np.positive
    eta = np.array([np.full(400, 3.0), np.full(400, 1.2)])
    for k in (0, 1) * 3:
        nudge = 1e-6 * np.eye(2)[k, :, None]
        up, down = (stats.norm.logpdf(y, mu, inverse(s)) for mu, s in (eta + nudge, eta - nudge))
        eta[k] += 0.1 * x * (x @ (up - down) / 2e-6) / (x @ x)
    family = db.family("NO", links={"sigma": link})
    result = db.BoostedGAMLSS.from_formula("y ~ 0 + x1", normal_data, family).fit(
        3, step="fixed", method="cyclic", start={"mu": 3.0, "sigma": 1.2}
    )
    assert_allclose(result.predict(which="linear"), eta.T, atol=1e-8)


def test_13_cutting_a_fit_and_extending_it_give_the_direct_fits(booster, normal_data):
    model = booster.from_formula("y ~ .", normal_data)
    long, short = model.fit(25), model.fit(5)
    for made, direct in ((long.at(5), short), (long.at(5).at(25), long)):
        assert made.selected == direct.selected
        assert_allclose(made.risk, direct.risk)
        assert_allclose(made.predict(which="linear"), direct.predict(which="linear"))


def test_14_fits_share_no_state_with_each_other_or_the_data(booster, normal_data):
    before = normal_data.copy()
    model = booster.from_formula("y ~ .", normal_data)
    first = model.fit(10)
    risk, predictions = first.risk.copy(), first.predict()
    model.fit(15, nu=0.5).deselect(0.2)
    pd.testing.assert_frame_equal(normal_data, before)
    normal_data.loc[:, ["x1", "y"]] = 0.0
    first.risk[:] = 0
    assert_array_equal(first.risk, risk)
    assert_array_equal(model.fit(10).risk, risk)
    pd.testing.assert_series_equal(first.predict(), predictions)


def test_20_a_noise_factor_of_many_levels_does_not_beat_a_weak_line(booster):
    # Trees pay for the shape of a gate too, so they need more evidence of a line.
    slope, mstop = (0.17, 1) if booster is db.BoostedGAMLSS else (0.3, None)
    wins = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"x": rng.normal(size=600), "g": rng.integers(0, 30, 600)})
        data["y"] = slope * data.x + rng.normal(size=600)
        result = booster.from_formula({"mu": "y ~ x + C(g)"}, data).fit(mstop)
        wins += result.importance().term.tolist()[:1] == ["x"]
    assert wins >= 9


def test_33_a_degenerate_term_fits_what_it_can_or_is_named(booster, normal_data, summary_of):
    data = normal_data.head(150).assign(three=lambda d: d.x1.round(), flat=1.0)
    data.loc[0, "g"] = "in one fold only"
    right = "bbs(three) + bols(g)" if booster is db.BoostedGAMLSS else "three"
    result = booster.from_formula(f"y ~ {right} + .", data[["y", "three", "g", "flat"]]).fit()
    assert np.isfinite(result.held_out_risk).all()
    means = result.predict().groupby(data.three).mean()
    assert_allclose(means, data.y.groupby(data.three).mean(), atol=0.3)
    assert "Left out as constant or empty: 'flat'" in summary_of(result)
    with pytest.raises(ValueError, match=r"bbs\(flat\).*constant"):
        db.BoostedGAMLSS.from_formula("y ~ bbs(flat)", data)


def test_34_trees_neither_saturate_on_millions_nor_fit_a_lone_row(simulate):
    data, new = (simulate(300, seed).eval("x1 = 5e6 + 1e6 * x1") for seed in (0, 1))
    data.loc[0, ["x1", "y"]] = 1e9, 9.0
    result = db.BoostedSoftTrees.from_formula("y ~ .", data).fit()
    assert result.evaluate(new).skill > 0.45
    assert result.predict(which="sigma").min() > 0.1
    assert result.mstop < len(result.held_out_risk) - 1


def test_36_the_number_of_threads_changes_no_bit(booster, simulate):
    data = simulate(3000).assign(twin=lambda d: d.x1)
    options = {"cv": 3} if booster is db.BoostedGAMLSS else {}
    model = booster.from_formula("y ~ .", data)
    one, eight = (model.fit(10, threads=threads, **options) for threads in (1, 8))
    assert_array_equal(one.held_out_risk, eight.held_out_risk)
    assert one.selected == eight.selected
    assert_array_equal(one.predict(which="linear"), eight.predict(which="linear"))


ENDLESS_FITS = """
import signal, threading
import distboost as db
signal.signal(signal.SIGINT, signal.default_int_handler)
data, _ = db.datasets.make_friedman(50_000)
try:
    db.BoostedGAMLSS(data.to_numpy()[:, :3], data.to_numpy())
except ValueError:
    print("refused", flush=True)
additive = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", data)
trees = db.BoostedSoftTrees.from_formula("y ~ .", data)
for fit in (
    lambda: additive.fit(10_000_000, step="fixed", nu=1e-5, progress=False),
    lambda: additive.fit(step="fixed", nu=1e-5, progress=False),
    lambda: trees.fit(1_000_000, progress=False),
):
    threading.Timer(0.5, print, ["running"], {"flush": True}).start()
    try:
        fit()
    except KeyboardInterrupt:
        print("interrupted", flush=True)
"""


def test_37_a_wrong_shape_and_ctrl_c_raise_in_python():
    # The timer's thread can only print if the fit has released the GIL.
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FITS], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"refused\n"
            for _ in range(3):
                assert child.stdout.readline() == b"running\n"
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == b"interrupted\n"
            assert child.wait() == 0
        finally:
            child.kill()


def test_38_late_steps_cost_what_early_ones_do(booster, normal_data):
    rows_seen = []

    def logpdf(y, mu, sigma):
        rows_seen.append(len(y))
        return -np.log(sigma) - ((y - mu) / sigma) ** 2 / 2

    family = db.CustomFamily(logpdf, {"mu": "identity", "sigma": "log"})
    model = booster.from_formula("y ~ .", normal_data, family)
    options = {"batch_size": 100} if booster is db.BoostedSoftTrees else {}

    def work(mstop):
        rows_seen.clear()
        assert model.fit(mstop, nu=0.02, **options).mstop == mstop
        return sum(rows_seen)

    assert work(220) - work(200) < 1.5 * (work(30) - work(10))


def test_38_folds_share_one_design():
    data, _ = db.datasets.make_copula_study(1000, 60)
    model = db.BoostedGAMLSS.from_formula("y1 ~ bbs(. - y2)", data, "LOGNO")

    def peak(folds):
        tracemalloc.start()
        try:
            model.fit(2, cv=folds)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12) < 1.3 * peak(2)


def test_39_features_work_together(booster):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(1, 3, (300, 5)), columns=["x", "z", "v", "t", "w"])
    data["g"] = rng.choice(["a", "b", None], 300, p=[0.5, 0.45, 0.05])
    data["y1"], data["y2"] = rng.lognormal(data.x, 0.3) * data.t, rng.gamma(5, data.z) * data.t
    family = db.Copula("clayton", ("LOGNO", "GA"), rotation=180)
    model = booster.from_formula("y1 + y2 ~ . + offset(log(t))", data[:200], family, weights="w")
    results = [model.fit(validation=data[200:]).deselect()]
    if booster is db.BoostedGAMLSS:
        for method in ("cyclic", "noncyclic"):
            stable = model.stability_selection(q=5, cutoff=0.9, n=6, method=method)
            results.append(stable.refit(20))
    for result in results:
        assert "x" in result.selected["mu1"]
        assert np.isfinite(result.evaluate(data[200:])).all()
        assert result.get_prediction(data.dropna()).summary_frame().notna().all(axis=None)
