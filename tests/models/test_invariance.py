"""What must not change a fit: units, dropped or copied rows, other fits and threads."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db


def test_the_default_fit_does_not_depend_on_units(booster, normal_data):
    dollars = booster.from_formula("y ~ .", normal_data.head(150)).fit()
    cents = booster.from_formula("y ~ .", normal_data.head(150).eval("y = 100 * y")).fit()
    assert dollars.predict().std() > 1
    assert cents.selected == dollars.selected
    assert_allclose(cents.predict(which="params"), 100 * dollars.predict(which="params"), 1e-5)


@pytest.mark.parametrize("family", ["NO", "TF", "BCCG", "LOGNO", "GA"])
@pytest.mark.parametrize("options", [{}, {"mstop": 20}], ids=["joint", "small steps"])
def test_extreme_units_give_the_same_fit_or_are_refused(normal_data, family, options):
    def medians(unit):
        data = normal_data[:150].assign(y=(normal_data.y + 5) * unit)
        result = db.BoostedGAMLSS.from_formula("y ~ x1 + x3", data, family).fit(**options)
        return result.predict(which="median") / unit

    on_log_scale, expected = family in ("LOGNO", "GA"), medians(1.0)
    for unit in (1e-200, 1e200) if on_log_scale else (1e-99, 1e99):
        assert_allclose(medians(unit), expected, rtol=1e-6)
    for unit in () if on_log_scale else (1e-300, 1e-102, 1e102):
        with pytest.raises(ValueError, match="too large or too small to fit mu"):
            medians(unit)


@pytest.mark.parametrize("weight", [1e-300, 1e160])
def test_extreme_weights_give_the_same_fit_or_are_refused(normal_data, weight):
    weights = np.linspace(0.5, 2, len(normal_data))
    plain, other = (
        db.BoostedGAMLSS.from_formula("y ~ x1 + x3", normal_data, weights=unit * weights)
        for unit in (1, weight)
    )
    result, expected = other.fit(), plain.fit()
    assert_allclose(result.params, expected.params, atol=1e-6)
    assert_allclose(result.importance().share, expected.importance().share, atol=1e-6)
    with pytest.raises(ValueError, match="cannot square weights"):
        other.fit(10)


def test_one_mask_drops_rows_for_every_formula_weight_and_fold(booster, normal_data, summary_of):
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


def test_weight_three_is_three_copies_and_weight_zero_is_removal(booster, normal_data):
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


def test_fits_share_no_state_with_each_other_or_the_data(booster, normal_data):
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


def test_the_number_of_threads_changes_no_bit(booster, simulate):
    data = simulate(3000).assign(twin=lambda d: d.x1)
    options = {"cv": 3} if booster is db.BoostedGAMLSS else {}
    model = booster.from_formula("y ~ .", data)
    one, eight = (model.fit(10, threads=threads, **options) for threads in (1, 8))
    assert_array_equal(one.held_out_risk, eight.held_out_risk)
    assert one.selected == eight.selected
    assert_array_equal(one.predict(which="linear"), eight.predict(which="linear"))
