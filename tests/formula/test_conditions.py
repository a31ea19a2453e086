"""A condition is never silently false for a spelling."""

import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost.formula import expansion

TWINS = "Column 'h' is 'Yes' and not 'yes' in 1 row, first at index 7. They differ only in case"


@pytest.fixture
def mistyped(table):
    return table.assign(h=table.h.mask(table.index == 7, "Yes"))


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("I(h == 'yes') ~ x", "BI"),
        ("cbind(k, ifelse(h == 'yes', 2, 3)) ~ x", "BI"),
        ("y ~ I('yes' != h)", "NO"),
        ("y ~ x:I(h %in% c('maybe', 'yes'))", "NO"),
        ("y ~ bbs(x, by=ifelse(h == 'yes', 1, 0))", "NO"),
        ("y ~ I(g == 'Yes' | h == 'yes')", "NO"),
        ("y ~ I(x - mean(h == 'yes'))", "NO"),
        ("y ~ x + offset(2 * (h == 'yes'))", "NO"),
    ],
)
def test_another_spelling_of_the_text_is_refused(read, mistyped, formula, family):
    with pytest.raises(ValueError, match=TWINS):
        read(formula, mistyped, family)


@pytest.mark.parametrize(
    ("condition", "levels"),
    [
        ("C(h) == 'yes'", ["yes"]),
        ("h %in% c('yes', 'Yes')", ["yes", "Yes"]),
        ("h == 'yes' | h == 'Yes'", ["yes", "Yes"]),
        ("h == 'no'", ["no"]),
    ],
)
def test_a_condition_that_leaves_no_doubt_is_taken(read, mistyped, condition, levels):
    rows = read(f"I({condition}) ~ x", mistyped, "BI")
    np.testing.assert_array_equal(rows.response[:, 0], mistyped.h.isin(levels))


@pytest.mark.parametrize("right", ["I(h == 'yes')", "x + offset(h == 'yes')"])
@pytest.mark.parametrize("dtype", [object, pd.CategoricalDtype(["no", "yes", "Yes"])])
def test_new_rows_are_checked_too(booster, table, mistyped, right, dtype):
    data = table.assign(y=table.y + 5 * (table.h == "yes"), h=table.h.astype(dtype))
    result = booster.from_formula({"mu": f"y ~ {right}"}, data).fit(5)
    with pytest.raises(ValueError, match=TWINS):
        result.predict(mistyped)


def test_the_response_of_new_rows_is_checked_too(table, mistyped):
    result = db.BoostedGAMLSS.from_formula("I(h == 'yes') ~ x", table, "BI").fit()
    with pytest.raises(ValueError, match=TWINS):
        result.evaluate(mistyped)


def test_a_saved_model_takes_the_levels_that_it_was_trained_on(mistyped, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(expansion, "check_spellings", lambda *_: None)
        model = db.BoostedGAMLSS.from_formula({"mu": "y ~ keep(I(h == 'yes'))"}, mistyped)
    model.fit().save(tmp_path / "model")
    means = mistyped.groupby(mistyped.h == "yes").y.transform("mean")
    np.testing.assert_allclose(db.load(tmp_path / "model").predict(mistyped), means, atol=1e-6)
