"""A condition is never silently false for a spelling, or for an undefined value."""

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


@pytest.mark.parametrize(
    "text",
    [
        "log(z) > 0", "log(z) != 0", "(k - 1) / (k - 1) > 3", "ifelse(sqrt(z) > 1, x, 0)",
        "ifelse(log(z), x, 0)", "!log(z)", "!(log(z) > 0)", "x > 0 & log(z) > 0",
        "x < 0 | log(z) > 0", "x * (log(z) > 0)", "(log(z) > 0) %in% c(TRUE)", "C(log(z) > 0)",
        "x - mean(log(z) > 0)",
    ],
)  # fmt: skip
def test_a_condition_on_an_undefined_value_is_refused(read, text):
    with pytest.raises(ValueError, match=r"undefined in \d+ rows, such as where"):
        read(f"y ~ I({text})")


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("ifelse(z > 0, log(z), 0)", lambda d: np.log(d.z.where(d.z > 0, 1))),
        ("z > 0 & log(z) > -1", lambda d: d.z > np.exp(-1)),
        ("log(z) > -1 & z > 0", lambda d: d.z > np.exp(-1)),
        ("!(z <= 0 | log(z) <= -1)", lambda d: d.z > np.exp(-1)),
        ("z > 0 & floor(sqrt(z)) %in% c(0)", lambda d: d.z.between(0, 1)),
        ("ifelse(z > 0, as.numeric(log(z) > 0), 2)", lambda d: (d.z > 1) + 2 * (d.z < 0)),
        ("log(k - 1) > 0", lambda d: d.k == 3),
    ],
)
def test_an_undefined_value_that_decides_nothing_is_taken(read, table, text, function):
    np.testing.assert_allclose(read(f"I({text}) ~ x").response[:, 0], function(table))


def test_in_new_rows_an_undefined_condition_is_refused_and_a_missing_one_is_missing(table):
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ keep(I(log(x) > 0.5))"}, table).fit()
    assert result.predict(pd.DataFrame({"x": [2, np.nan]})).isna().tolist() == [False, True]
    with pytest.raises(ValueError, match="undefined in 1 row, such as where x = -1"):
        result.predict(pd.DataFrame({"x": [2, -1]}))
