"""How the classes of a response are found, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import distboost as db

GRADES = ("none", "mild", "moderate", "severe")


def classes(formula, data, family, **options):
    return db.BoostedGAMLSS.from_formula(formula, data, family, **options).family.classes


@pytest.mark.parametrize(
    ("left", "family", "expected"),
    [
        ("grade", "OL", GRADES),
        ("ordered(grade)", "OL", GRADES),
        ('ordered(text, levels=c("none", "mild", "moderate", "severe"))', "OL", GRADES),
        ("ordered(stage)", "OL", ("stage 5", "stage 10", "stage 15", "stage 20")),
        ("score", "OL", (1, 2, 3, 4)),
        ("digits", "OL", (5, 10, 15, 20)),
        ("I(1.0 * score - 3)", "OL", (-2, -1, 0, 1)),
        ("ordered(score / 2)", "OL", (0.5, 1.0, 1.5, 2.0)),
        ("ordered(score, levels=c(4, 3, 2, 1))", "OL", (4, 3, 2, 1)),
        ("I(score > 2)", "OL", (False, True)),
        ("text", "MN", tuple(sorted(GRADES))),
        ("listed", "MN", GRADES),
        ("score", "MN", (1, 2, 3, 4)),
    ],
)
def test_the_classes_and_their_order(rows, left, family, expected):
    data = rows.assign(
        text=rows.grade.astype(str), listed=rows.grade.cat.as_unordered(),
        stage=[f"stage {5 * s}" for s in rows.score], digits=(5 * rows.score).astype(str),
    )  # fmt: skip
    found = classes(f"{left} ~ x", data, family)
    assert [(type(own), own) for own in found] == [(type(own), own) for own in expected]


def test_words_in_alphabetical_order_are_warned_of(rows):
    with pytest.warns(db.DataWarning, match="alphabetical order, mild < moderate < none"):
        classes("ordered(y) ~ x", rows.assign(y=rows.grade.astype(str)), "OL")


def test_a_class_goes_with_the_rows_that_are_dropped(rows):
    data = rows.assign(x=rows.x.where(rows["mode"] != "bus"))
    assert classes("mode ~ x", data, "MN") == ("car", "rail", "walk")


def test_a_plain_formula_gives_terms_to_the_location_or_to_every_class(rows):
    def terms(formula, family):
        spec = db.BoostedGAMLSS.from_formula(formula, rows, family).spec
        return [[spec.terms[j].label for j in own] for own in spec.candidates]

    assert terms("grade ~ 0 + x", "OL") == [["x"], [], []]
    assert terms({"mu": "grade ~ x", "gap[mild]": "~ z"}, "OL") == [["x"], ["z"], []]
    assert terms("mode ~ x", "MN") == [["x"]] * 3
    assert terms({"mu": "mode ~ x", "mu[rail]": "~ z"}, "MN") == [["x"], ["z"], ["x"]]


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("mode ~ x", "OL", r"'mode' has the classes .* in no order.*ordered\(mode, levels="),
        ("unused ~ x", "OL", "class 'fatal' of the response 'unused' is empty"),
        ("unused ~ x", "MN", "class 'fatal' of the response 'unused' is empty"),
        ("ordered(score, levels=1:5) ~ x", "OL", "class '5' of the response 'score' is empty"),
        ("ordered(score, levels=1:3) ~ x", "OL", "does not list the level '4'"),
        ("one ~ x", "MN", "'one' needs two classes or more, but has only one in every row: 'a'"),
        ("z ~ x", "OL", "'z' of OL is not a whole number in 600 rows, first at index 0"),
        ("count ~ x", "MN", "'count' of MN has 300 different numbers; the limit is 150"),
        ("factor(round(z * 500) %% 500) ~ x", "MN", "'z' has 3.. classes in 600 rows.*identifier"),
        ("factor(z) ~ x", "MN", "'z' has 600 classes; the limit is 500"),
        ("censored(score, right=3) ~ x", "MN", "no order, so they cannot be censored"),
        ('censored(grade, right="bad") ~ x', "OL", "is none of the classes"),
        ({"mu": "mode ~ x", "mu[bus]": "~ z"}, "MN", r"no parameter 'mu\[bus\]'"),
    ],
)
def test_bad_responses_are_refused(rows, formula, family, message):
    unused = rows.grade.cat.add_categories("fatal")
    data = rows.assign(unused=unused, one="a", count=np.arange(len(rows)) // 2)
    with pytest.raises(ValueError, match=message):
        classes(formula, data, family)


def test_a_class_of_weight_zero_is_empty(rows):
    first = rows.index[rows["mode"] == "car"][0]
    with pytest.raises(ValueError, match=f"'car' .* weight zero in .* first at index {first}"):
        classes("mode ~ x", rows, "MN", weights=1.0 * (rows["mode"] != "car"))


@pytest.mark.parametrize(("y", "family", "new"), [("mode", "MN", "boat"), ("score", "OL", 7)])
def test_a_class_that_training_lacked_is_refused(rows, y, family, new):
    result = db.BoostedGAMLSS.from_formula(f"{y} ~ x", rows, family).fit()
    later = pd.DataFrame({"x": 0.0, y: [rows[y][0], new]}, index=["p", "q"])
    message = f"'{y}' has a class that was not seen in training in 1 row, first at index 'q'"
    with pytest.raises(ValueError, match=f"{message}. It is '{new}'"):
        result.evaluate(later)
