import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import distboost as db


@pytest.mark.parametrize("options", [{}, {"step": "fixed"}, {"method": "cyclic"}])
def test_a_replicate_is_the_whole_analysis_of_its_sample(normal_data, options):
    normal_data["id"] = np.arange(400) // 2

    def analyse(data):
        model = db.BoostedGAMLSS.from_formula("y ~ .", data, groups="id")
        return model.fit(40, **options).deselect(0.02)

    result = analyse(normal_data)
    counts = result.model._data.rows.units.bootstrap(5, 1)
    assert (counts[::2] == counts[1::2]).all()
    alone = analyse(normal_data.loc[normal_data.index.repeat(counts)])
    np.testing.assert_allclose(result.bootstrap(2, seed=5).params.iloc[1], alone.params, atol=1e-7)


def test_without_shrinkage_the_bands_are_those_of_least_squares(normal_data):
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x1 + x4"}, normal_data).fit(60)
    limits = result.bootstrap(300).conf_int(0.1)
    expected = smf.ols("y ~ x1 + x4", normal_data).fit(cov_type="HC0").conf_int(0.1)
    np.testing.assert_allclose(limits[:3], expected, atol=0.03)
    assert limits.columns.name == "90% band of the shrunken estimate"


def test_bands_of_an_effect_follow_its_shape(normal_fit):
    table = normal_fit.effect("x2", "mu", bootstrap=normal_fit.bootstrap(40), points=15)
    assert table.effect.between(table.lower, table.upper).all()
    assert 0.05 < (table.upper - table.lower).median() < 0.4
    assert np.corrcoef(table.lower, np.sin(3 * table.x2))[0, 1] > 0.95


def test_a_fit_without_updates_has_bands_for_its_constants(normal_model):
    width = normal_model.fit(0).bootstrap(10).conf_int().diff(axis=1).upper
    assert list(width[width > 0].index) == ["mu-1", "sigma-1"]


def test_a_replicate_keeps_no_more_for_a_longer_fit(normal_model):
    sizes = [len(own.path) for own in normal_model.fit(500).bootstrap(2)._replicates]
    assert max(sizes) <= 11


def test_failed_samples_are_named():
    model = db.BoostedGAMLSS.from_formula("y ~ 1", pd.DataFrame({"y": [0.0] * 9 + [1.0]}))
    with pytest.raises(db.ResampleError, match=r"of 20 samples failed \(sample \d"):
        model.fit(0).bootstrap(20)


@pytest.mark.parametrize("family", ["NO", db.Copula("gaussian", ("NO", "NO"))], ids=str)
def test_a_joint_replicate_is_the_whole_analysis_of_its_sample(normal_data, family):
    data = normal_data.assign(id=np.arange(400) // 2, w=1 + np.arange(400) % 2)
    formula = "y ~ x1 + bbs(x2) + x3" if family == "NO" else "y + x4 ~ x1 + bbs(x2) + x3"

    def analyse(weights):
        model = db.BoostedGAMLSS.from_formula(formula, data, family, weights, groups="id")
        return model.fit().deselect(0.02)

    result = analyse("w")
    alone = analyse(data.w * result.model._data.rows.units.bootstrap(5, 1))
    np.testing.assert_allclose(result.bootstrap(2, seed=5).params.iloc[1], alone.params, atol=1e-3)


def test_a_replicate_may_choose_a_spline_that_deselection_dropped(normal_data, tmp_path):
    data = normal_data.assign(x2=(5 * normal_data.x2).round())
    full = db.BoostedGAMLSS.from_formula({"mu": "y ~ x1 + bbs(x2)"}, data).fit()
    sparse = full.deselect(1.01 * full.importance().share[1])
    assert sparse.selected["mu"] == ["x1"]
    assert sparse.params.index.equals(full.params.index)
    sparse.bootstrap(20).save(tmp_path / "samples")
    table = sparse.effect("x2", bootstrap=db.load(tmp_path / "samples"))
    assert np.corrcoef(table.lower + table.upper, full.effect("x2").effect)[0, 1] > 0.95


def test_without_selection_the_bands_are_those_of_least_squares(normal_data):
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ g + x1"}, normal_data).fit(select=False)
    expected = smf.ols("y ~ g + x1", normal_data).fit(cov_type="HC0").conf_int(0.1)
    np.testing.assert_allclose(result.bootstrap(500).conf_int(0.1)[:4], expected, atol=0.03)


@pytest.mark.parametrize(("own", "other"), [("joint", "optimal"), ("optimal", "joint")])
def test_another_step_repeats_the_analysis_with_that_step(normal_data, own, other):
    model = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", normal_data.assign(x4=np.arange(400) % 4))
    result, expected = (model.fit(step=step).deselect(0.02) for step in (own, other))
    samples = result.bootstrap(3, step=other)
    pd.testing.assert_frame_equal(samples.params, expected.bootstrap(3).params)
    pd.testing.assert_frame_equal(result.bootstrap(2, step=own).params, result.bootstrap(2).params)
    bands = [fit.effect("x2", "mu", bootstrap=samples).lower for fit in (result, expected)]
    np.testing.assert_allclose(*bands)
    paths = result.deselection_path(0.1, cv=2, step=other), expected.deselection_path(0.1, cv=2)
    pd.testing.assert_frame_equal(*paths)
    assert result.deselect(0.1, step=other).params.equals(expected.deselect(0.1).params)
    with pytest.raises(ValueError, match="step must be"):
        result.bootstrap(step="newton")


@pytest.mark.parametrize("options", [{}, {"groups": np.arange(400) // 2}, {"weights": [0.5] * 400}])
def test_repeated_rows_do_not_make_a_joint_replicate_follow_the_noise(simulate, options):
    result = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", simulate(), **options).fit()
    edf = [own.solution.edf.sum() for own in result.bootstrap(20)._replicates]
    assert np.median(edf) == pytest.approx(result.path.edf.sum(), rel=0.35)


def test_the_people_in_a_table_of_counts_are_drawn_one_by_one():
    cells = pd.DataFrame({"y": [1, 0, 1, 0], "x": [1, 1, 0, 0], "n": [60, 140, 90, 610]})
    result = db.BoostedGAMLSS.from_formula("y ~ x", cells, "BI", "n").fit(select=False)
    woolf = np.sqrt((1 / cells.n).sum())
    assert result.bootstrap(300).params["mu-x"].std() == pytest.approx(woolf, rel=0.1)
