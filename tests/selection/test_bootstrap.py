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
