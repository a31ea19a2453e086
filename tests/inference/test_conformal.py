import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import distboost as db
from distboost.inference.conformal import _score_map
from distboost.io import archive


def skewed(n, seed):
    """Log-normal, and more spread in one group, which a Normal fit of the mean misses."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(size=n), "site": rng.choice(["Avon", "Brent"], n)})
    spread = np.where(data.site == "Avon", 0.4, 1.0)
    return data.assign(y=np.exp(data.x + spread * rng.normal(size=n)))


TRAIN, HELD, TEST = skewed(400, 0), skewed(4000, 1), skewed(20_000, 2)


def coverage(result, data, level=0.8):
    lower, upper = result.get_distribution(data).interval(level)
    return np.mean((lower <= data.y) & (data.y <= upper))


@pytest.fixture(scope="module")
def fit():
    return db.BoostedGAMLSS.from_formula({"mu": "y ~ x"}, TRAIN).fit()


@pytest.fixture(scope="module")
def calibrated(fit):
    return fit.calibrate(HELD)


@pytest.mark.parametrize("kind", [db.BoostedGAMLSS, db.BoostedSoftTrees, db.SoftTree])
def test_an_80_percent_interval_covers_under_a_wrong_family(kind):
    model = kind.from_formula("y ~ x", TRAIN, family="NO")
    plain = model.fit(20) if kind is db.BoostedSoftTrees else model.fit()
    result = plain.calibrate(HELD)
    assert type(result) is type(plain)
    assert coverage(plain, TEST) > 0.86
    assert 0.78 < coverage(result, TEST) < 0.82
    ends = result.get_prediction(TEST).summary_frame(alpha=0.2)
    assert np.mean(TEST.y < ends.obs_ci_lower) == pytest.approx(0.1, abs=0.015)
    assert np.mean(TEST.y < result.predict(TEST, ("quantile", 0.9))) == pytest.approx(
        0.9, abs=0.015
    )


@pytest.mark.parametrize("m", [19, 45, 79, 130])
def test_small_samples_keep_the_guarantee_and_lose_at_most_a_rank_and_a_half(m):
    rng, tails = np.random.default_rng(m), []
    for _ in range(400):
        own = _score_map(rng.logistic(size=m), np.ones(m))
        tails.append(special.expit(own.scores))
    shortfall = (own.levels - np.mean(tails, axis=0)) * np.sign(0.5 - own.levels)
    error = 3 * np.std(tails, axis=0) / 20
    assert (shortfall > -error).all()
    assert (shortfall < 1.6 / (m + 1) + error).all()


@pytest.mark.filterwarnings("error")
def test_groups_each_get_their_level(fit, calibrated):
    within = fit.calibrate(HELD, by="site")
    for _, rows in TEST.groupby("site"):
        assert abs(coverage(calibrated, rows) - 0.8) > 0.08
        assert coverage(within, rows) == pytest.approx(0.8, abs=0.025)
    assert "4,000 rows in 2 groups of site" in within.summary().as_text()
    assert np.isnan(within.predict({"x": [0.5, 0.5], "site": ["Avon", None]}, "median")[1])
    with pytest.raises(ValueError, match="'Clyde', which no calibration row had"):
        within.predict({"x": [0.5], "site": ["Clyde"]}, "median")
    with pytest.raises(ValueError, match="within groups of 'site'"):
        within.predict({"x": [0.5]}, "median")
    pd.testing.assert_frame_equal(within.centiles("x"), calibrated.centiles("x"))


def test_a_number_is_cut_at_its_quartiles(fit, calibrated):
    within, low = fit.calibrate(HELD, by="x"), TEST[TEST.x < 0.25]
    assert coverage(calibrated, low) > 0.86
    assert coverage(within, low) == pytest.approx(0.8, abs=0.03)


def test_it_is_one_distribution(calibrated, fit):
    row = TEST[:1]
    own = calibrated.get_distribution(row)
    y = np.linspace(-12, 90, 100_001)
    cdf, pdf = own.cdf(y[:, None])[:, 0], own.pdf(y[:, None])[:, 0]
    assert integrate.cumulative_trapezoid(pdf, y) == pytest.approx(cdf[1:], abs=2e-3)
    assert own.crps(3.0) == pytest.approx(integrate.trapezoid((cdf - (y >= 3)) ** 2, y), rel=2e-3)
    assert own.cdf(own.ppf([[0.013], [0.5], [0.97]])).ravel() == pytest.approx([0.013, 0.5, 0.97])
    assert stats.kstest(own.cdf(own.rvs((2000, 1), 0)).ravel(), "uniform").pvalue > 0.01
    assert calibrated.predict(row).equals(fit.predict(row))
    chart = calibrated.centiles("x", [90], at={"x": row.x})
    assert chart["90%"].item() == pytest.approx(own.ppf(0.9).item())
    assert (calibrated.evaluate(TEST[:2000]) < fit.evaluate(TEST[:2000]))[["nll", "crps"]].all()
    assert stats.kstest(calibrated.quantile_residuals(TEST), "norm").statistic < 0.025


@pytest.mark.parametrize("family", ["PO", "ZAGA"])
def test_point_masses_are_covered_at_least_and_no_more_than_they_must(family):
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        x = rng.uniform(size=n)
        counts = rng.negative_binomial(1, 1 / (1 + np.exp(2 + x)))
        return pd.DataFrame({"x": x, "y": counts ** (1 if family == "PO" else 3)})

    result = db.BoostedGAMLSS.from_formula("y ~ x", draw(300, 0), family=family).fit()
    test, result = draw(10_000, 2), result.calibrate(draw(3000, 1))
    own = result.get_distribution(test)
    for p in (0.1, 0.5, 0.9):
        assert np.mean(test.y < own.ppf(p)) - 0.02 < p < np.mean(test.y <= own.ppf(p)) + 0.02
    one, counts = result.get_distribution(test[:1]), np.arange(60.0 if family == "PO" else 1)
    assert one.pmf(counts[:, None]).cumsum() == pytest.approx(one.cdf(counts[:, None]).ravel())


def test_tied_responses_stay_inside():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.choice([0.1, 0.7, 2.3], 900)})
    result = db.BoostedGAMLSS.from_formula("y ~ 1", data[:300]).fit().calibrate(data[300:])
    assert coverage(result, data) == 1


def test_both_margins_of_a_copula():
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        x, (a, b) = rng.uniform(size=n), rng.normal(size=(2, n))
        return pd.DataFrame({"x": x, "u": x + np.exp(a), "v": x - np.exp(0.6 * a + 0.8 * b)})

    family = db.Copula("gaussian", margins=("NO", "NO"))
    plain = db.BoostedGAMLSS.from_formula("u + v ~ x", draw(500, 0), family=family).fit()
    result, test = plain.calibrate(draw(4000, 1)), draw(10_000, 2)
    ends = result.get_prediction(test).summary_frame(alpha=0.2)
    for name in "uv":
        assert (
            0.78
            < test[name].between(ends[name].obs_ci_lower, ends[name].obs_ci_upper).mean()
            < 0.82
        )
    joint = result.get_distribution(test[:1])
    draws, point, h = joint.rvs((20_000, 1), 0)[:, 0], np.array([1.7, -0.6]), 1e-4
    assert joint.cdf(point) == pytest.approx((draws <= point).all(axis=1).mean(), abs=0.01)
    assert joint.sf(point) == pytest.approx((draws > point).all(axis=1).mean(), abs=0.01)
    corners = sum(a * b * joint.cdf(point + h * np.array([a, b])) for a in (-1, 1) for b in (-1, 1))
    assert joint.pdf(point) == pytest.approx(corners / (2 * h) ** 2, rel=1e-3)
    energy = np.hypot(*(draws - point).T).mean() - np.hypot(*np.diff(draws, axis=0).T).mean() / 2
    assert joint.energy(point) == pytest.approx(energy, rel=0.05)
    assert (result.evaluate(test[:200]) < plain.evaluate(test[:200])).all()


def test_weights_stand_for_the_population():
    rng = np.random.default_rng(0)
    rows = skewed(12_000, 3).assign(w=lambda own: np.where(own.site == "Avon", 1.0, 4.0))
    rows = rows[rng.random(len(rows)) < 1 / rows.w]
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x"}, TRAIN.assign(w=1.0), weights="w")
    assert coverage(model.fit().calibrate(rows), TEST) == pytest.approx(0.8, abs=0.02)


def test_too_few_rows_get_a_clear_answer(fit):
    with pytest.raises(ValueError, match=r"too few complete rows .*: 18\. .* 19 for 80%"):
        fit.calibrate(HELD[:18])
    with pytest.raises(ValueError, match="in the group 'Avon' of 'site'"):
        fit.calibrate(HELD[:25], by="site")
    few = fit.calibrate(HELD[:78])
    assert np.isfinite(few.get_distribution(TEST[:3]).interval(0.9)).all()
    with pytest.warns(UserWarning, match="78 calibration rows .* 2.5%.* needs 79 rows"):
        assert coverage(few, TEST, 0.95) == 1
    assert np.isfinite(fit.calibrate(HELD[:79]).get_distribution(TEST[:3]).interval(0.95)).all()


def test_residuals_beyond_a_floats_tail_never_shorten_an_interval(fit):
    def spoilt(share):
        return HELD.assign(y=HELD.y + 1e4 * (np.arange(len(HELD)) < share * len(HELD)))

    result = fit.calibrate(spoilt(0.04))
    assert coverage(result, spoilt(0.04)) == pytest.approx(0.8, abs=0.002)
    with pytest.warns(UserWarning, match="where the fit has no probability"):
        assert coverage(result, spoilt(0.04), 0.95) > 0.95
    with pytest.raises(ValueError, match="too far off"):
        fit.calibrate(spoilt(0.2))


def test_the_training_rows_are_refused(fit):
    some = TRAIN.sample(60, random_state=0).reset_index()
    for rows in (TRAIN, some, pd.concat([TRAIN, HELD[:100]]), None):
        with pytest.raises(ValueError, match="took no part in the fit"):
            fit.calibrate(rows)


def test_another_fit_is_not_calibrated_and_calibrating_again_starts_anew(fit, calibrated):
    with pytest.warns(UserWarning, match="not calibrated"):
        assert coverage(calibrated.deselect(), TEST) == coverage(fit.deselect(), TEST)
    assert coverage(calibrated.calibrate(HELD[:99]), TEST) == coverage(
        fit.calibrate(HELD[:99]), TEST
    )


def test_a_file_keeps_the_calibration_and_no_ones_name_or_residual(fit):
    rows, stream = HELD[:90], io.BytesIO()
    result = fit.calibrate(rows, by="site")
    result.save(stream)
    loaded = db.load(io.BytesIO(stream.getvalue()))
    assert coverage(loaded, TEST) == coverage(result, TEST)
    saved = archive.unpack(io.BytesIO(stream.getvalue()))["fits"][0]["calibration"]
    assert "Avon" not in str(saved)
    residuals = fit.quantile_residuals(rows).to_numpy()
    for own in saved["maps"][0]:
        assert len(own["scores"]) <= own["rows"] / 2
        assert np.abs(own["scores"][:, None] - residuals).min() > 1e-6


def test_a_damaged_calibration_is_refused(calibrated):
    record, stream = calibrated._record, io.BytesIO()
    ((own,),) = record.calibration.maps
    damaged = replace(record.calibration, maps=((replace(own, scores=own.scores[::-1]),),))
    replace(calibrated, _record=replace(record, calibration=damaged)).save(stream)
    with pytest.raises(ValueError, match="damaged"):
        db.load(io.BytesIO(stream.getvalue()))


def test_trees_calibrate_on_a_file(tmp_path):
    HELD.to_parquet(path := tmp_path / "held.parquet")
    trees = db.BoostedSoftTrees.from_formula("y ~ x", TRAIN).fit(5)
    medians = trees.calibrate(path, by="site").predict(path, "median")
    assert np.array_equal(medians, trees.calibrate(HELD, by="site").predict(HELD, "median"))
