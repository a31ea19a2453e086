"""Data as people bring it give the model of clean data, or an error that names the column."""

import decimal
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import distboost as db
from distboost.data import Frame, as_frame, frame_from_arrays
from distboost.data.sources import frame_from_exog
from distboost.formula import read_model
from distboost.formula.storage import spec_from_dict, spec_to_dict
from distboost.terms.registry import BASE_LEARNERS, FEATURES

N = 60
RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame({
    "y": RNG.normal(size=N), "income": RNG.uniform(500, 9000, N).round(2),
    "visits": RNG.integers(0, 5, N), "city": RNG.choice(["Bonn", "Köln", "Bad Ems"], N),
    "smoker": RNG.uniform(size=N) < 0.5,
})  # fmt: skip


def read(data, formula="y ~ .", **options):
    return read_model(formula, data, db.family("NO"), **options)


def design(data, spec=None):
    """Each term's label, coefficient names and values."""
    rows = None if spec else read(data)
    frame, terms = (as_frame(data), spec.terms) if spec else (rows.frame, rows.spec.terms)
    coefficients = [np.arange(1.0, term.n_coefficients + 1) for term in terms]
    return [
        (term.label, term.report(c)[1], term.learner(frame).predict(c).tolist())
        for term, c in zip(terms, coefficients, strict=True)
    ]


def changed(column, value, row=7):
    data = CLEAN.astype({column: object})
    data.loc[row, column] = value
    return data


SAME = {
    "dict": lambda d: d.to_dict("list"),
    "records": lambda d: d.to_records(index=False),
    "list of rows": lambda d: d.to_dict("records"),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow dtypes": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionary": lambda d: pa.table(d.astype({"city": "category"})).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "arrow": lambda d: pa.table(d),
    "arrow batch": lambda d: pa.record_batch(d),
    "arrow categories": lambda d: pa.table(d.astype({"city": "category"})),
    "polars": lambda d: pl.from_pandas(d),
    "polars categories": lambda d: pl.from_pandas(d).cast({"city": pl.Categorical}),
    "polars decimal": lambda d: pl.from_pandas(d).cast({"visits": pl.Decimal(9, 2)}),
    "objects": lambda d: d.astype(object),
    "decimals": lambda d: d.assign(income=[decimal.Decimal(str(v)) for v in d.income]),
    "floats": lambda d: d.astype({"visits": np.float32}),
    "unsigned": lambda d: d.astype({"visits": np.uint8}),
    "sparse": lambda d: d.astype({"visits": pd.SparseDtype(int, 0)}),
    "reordered columns": lambda d: d.iloc[:, ::-1],
    "reordered categories": lambda d: d.assign(
        city=pd.Categorical(d.city, ["Ulm", "Köln", "Bonn", "Bad Ems"])
    ),
    "shuffled index": lambda d: d.set_axis(np.arange(N)[::-1] // 2),
    "padded names": lambda d: d.rename(columns={"income": " income ", "y": "\ufeffy"}),
    "padded levels": lambda d: d.assign(city=d.city.replace("Köln", " Köln ")),
    "some padded levels": lambda d: d.assign(city=d.city.mask(d.smoker, d.city + "\u00a0")),
    "padded categories": lambda d: d.assign(
        city=d.city.mask(d.smoker, " " + d.city).astype("category")
    ),
    "decomposed accents": lambda d: d.assign(city=d.city.str.normalize("NFD")),
    "mixed accents": lambda d: d.assign(city=d.city.mask(d.smoker, d.city.str.normalize("NFD"))),
    "bytes": lambda d: d.assign(city=d.city.str.encode("utf-8")),
    "truth as text": lambda d: d.assign(smoker=d.smoker.map({True: "TRUE", False: "false"})),
    "empty and constant columns": lambda d: d.assign(a=np.nan, b="", c=1, e=["x", None] * 30),
}


@pytest.mark.parametrize("form", SAME)
def test_another_form_of_the_data_changes_nothing(form):
    assert design(SAME[form](CLEAN)) == design(CLEAN)
    assert design(SAME[form](CLEAN), read(CLEAN).spec) == design(CLEAN)


@pytest.mark.parametrize("form", ["nullable", "arrow dtypes", "arrow", "polars", "objects"])
def test_empty_rows_change_nothing(form):
    text = CLEAN.to_csv(index=False).replace("\n", "\n,,,,\n", 3)
    data = SAME[form](pd.read_csv(io.StringIO(text)))
    assert design(data) == design(CLEAN)
    assert read(data).n_dropped == 3


@pytest.mark.parametrize("column", ["income", "city", "smoker"])
@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", "  "])
def test_a_blank_is_missing(column, blank):
    assert design(changed(column, blank)) == design(CLEAN.drop(index=7))


def test_a_frame_wider_than_long_is_read_alike():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(20, 300))).add_prefix("x").join(CLEAN)
    assert design(wide) == design(pl.from_pandas(wide))
    assert [label for label, *_ in design(wide)][4:7] == ["x0", "x1", "x2"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (changed("income", "n/a"), "'income' seems to hold numbers.*'n/a'"),
        (changed("income", "<0.5"), "'income' seems to hold numbers.*'<0.5'"),
        (changed("visits", "?"), r"'visits' seems to hold numbers.*'\?'"),
        (CLEAN.astype({"visits": str}), "'visits' seems to hold numbers"),
        (
            CLEAN.assign(income=CLEAN.income.astype(str).str.replace(".", ",")),
            r"'income' seems.*\d,\d",
        ),
        (CLEAN.assign(income=CLEAN.income.map("{:,.2f}".format)), r"'income' seems.*\d,\d"),
        (CLEAN.assign(income=CLEAN.income.map("${:,.0f}".format)), "'income' seems"),
        (CLEAN.assign(income=CLEAN.income.map("{:.1f} kg".format)), "'income' seems"),
        (CLEAN.assign(visits=CLEAN.visits.map("{}%".format)), "'visits' seems"),
        (changed("income", "EUR").assign(y=CLEAN.y.drop(7)), "'income' seems.*'EUR'"),
        (changed("y", "n/a"), "'y' must be numeric.*'n/a'"),
        (CLEAN.assign(y=["no", "yes"] * 30), r"write I\(y == 'yes'\)"),
        (changed("income", np.inf), "'income' has 1 infinite value"),
        (CLEAN.assign(income=[[1]] * N), "'income' holds lists"),
        (CLEAN.assign(income=1j * CLEAN.income), "'income' holds values of type complex"),
        (changed("city", "bonn"), "'city' has the levels 'Bonn' and 'bonn'"),
        (changed("income", "income"), "'income' has its own name as a value.*header"),
        (pd.read_csv(io.StringIO("Report,,,,\n" + CLEAN.to_csv(index=False))), "its first line"),
        (pd.read_csv(io.StringIO("y,,\n1,a,b\n" + "2,3,4\n3,5,6\n")), "'a'.*its first line"),
        *(
            (changed("city", twin), "'city' has the levels")
            for twin in ("Bad  Ems", "Bonn.", "\uff22onn", "Bo\u200bnn")
        ),
        (
            CLEAN.assign(who=[f"P{i}" for i in range(N)]),
            r"'who' looks like an identifier.*\. - who",
        ),
        (CLEAN.iloc[:, [0, 1, 1]], "2 columns named 'income'"),
        (
            pd.read_csv(io.StringIO(CLEAN.iloc[:, [0, 1, 0]].to_csv(index=False))),
            "'y.1' is a duplicate of 'y'",
        ),
        *(
            (CLEAN.assign(seen=(CLEAN.visits + 1).map(form.format)), "'seen' holds dates")
            for form in (
                "{}/3/21",
                "0{}.03.2021 10:30",
                "{}-Mar-21",
                "March {}, 2021",
            )
        ),
        (pd.read_csv(io.StringIO(CLEAN.to_csv(sep=";", index=False))), "wrong separator"),
        (CLEAN.iloc[:0], "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("trees", [False, True])
def test_doubtful_data_are_refused_by_name(data, message, trees):
    with pytest.raises(ValueError, match=message):
        read(data, vocabulary=FEATURES if trees else BASE_LEARNERS)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            {"y": [*CLEAN.income, CLEAN.income.sum()], "visits": [*CLEAN.visits, 99]},
            "Row 61 .* totals",
        ),
        (CLEAN.assign(Subject=np.arange(N) // 2 * 7), "'Subject' looks like an identifier"),
        (CLEAN.assign(case=RNG.permutation(N) + 10_001), "'case' looks like an identifier"),
        (CLEAN.assign(PatientID=np.arange(N) // 2 * 7), "'PatientID' looks like an identifier"),
        (CLEAN.assign(row=RNG.permutation(N) + 1), "'row' looks like an identifier"),
        (pd.read_csv(io.StringIO(CLEAN.to_csv())), "'Unnamed: 0' looks like an identifier"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("trees", [False, True])
def test_a_guess_warns_and_leaves_nothing_out(data, message, trees):
    with pytest.warns(db.DataWarning, match=message) as caught:
        rows = read(data, vocabulary=FEATURES if trees else BASE_LEARNERS)
    assert str(caught[0].message) in rows.notes
    assert (len(rows), len(rows.spec.terms) + 1) == pd.DataFrame(data).shape


@pytest.mark.parametrize(
    ("column", "formula"),
    [
        (CLEAN.visits.astype(str), "y ~ C(v)"),
        (CLEAN.visits.astype(str), "y ~ brandom(v)"),
        (CLEAN.visits.astype(str).astype("category"), "y ~ ."),
        (CLEAN.visits.map(["0", "1", "2", "3-5", "6+"].__getitem__), "y ~ ."),
        (CLEAN.visits.map("{}0 mg".format), "y ~ ."),
        (CLEAN.visits.map(["AA", "Aa", "aa", "AA", "aa"].__getitem__), "y ~ C(v)"),
        (CLEAN.visits.map(["a", "b", "c", 1, 2.0].__getitem__), "y ~ ."),
        (pd.cut(CLEAN.income, 3), "y ~ ."),
        ([f"school{i // 2}" for i in range(N)], "y ~ ."),
    ],
)
def test_real_factors_pass(column, formula):
    assert read(CLEAN.assign(v=column), formula).spec.column_summaries["v"].kind == "factor"


def test_a_group_with_stray_spaces_is_one_group():
    data = CLEAN.assign(city=CLEAN.city.mask(CLEAN.smoker, CLEAN.city + " "))
    assert read(data, "y ~ income", groups="city").groups.levels == ("Bad Ems", "Bonn", "Köln")


def test_an_identifier_can_be_left_out_or_vouched_for():
    data = CLEAN.assign(id=np.arange(N), lipid=np.arange(N) + 50, t=np.arange(N))
    data["season"] = np.arange(1960, 2020)
    assert "id" not in read(data, "y ~ bbs(.) - id").spec.column_summaries
    assert "id" in read(data, "y ~ id + .").spec.column_summaries


def test_unused_columns_cannot_cause_an_error():
    data = CLEAN.assign(notes=[[1]] * N, seen=pd.Timestamp("2020-01-01")).iloc[
        :, [0, 1, 2, 2, 5, 6]
    ]
    assert len(read(data, "y ~ income").spec.terms) == 1


def test_unusual_names_are_labels_as_they_are():
    names = ["größe (cm)", "a.b", "tick`\\", "TRUE", 1, "log(x)", "x"]
    data = pd.DataFrame(np.random.default_rng(1).uniform(1, 2, (N, 7)), columns=names).assign(
        y=CLEAN.y
    )
    spec = read(data, "y ~ . + log(x) + bbs(`größe (cm)`) + sqrt(a.b)").spec
    labels = [term.label for term in spec.terms]
    assert labels[:4] == ["`1`", "a.b", "größe (cm)", "log(x)"]
    assert len(set(labels)) == 10
    assert design(data, spec_from_dict(spec_to_dict(spec))) == design(data, spec)


@pytest.mark.parametrize("trained", [[1, 2], [1.0, 2.0], ["1", "2"], ["01", "02"]])
@pytest.mark.parametrize("new", [[2, 1], [2.0, 1.0], ["2.0", "1"], pd.Categorical([2.0, 1.0])])
def test_a_level_is_the_same_as_integer_float_or_text(trained, new):
    (term,) = read(CLEAN.assign(v=trained * 30), "y ~ C(v)").spec.terms
    assert term.learner(as_frame({"v": new})).codes.tolist() == [1, 0]


def test_new_data_are_checked_as_training_data_are():
    spec = read(CLEAN, "y ~ income + brandom(city) + smoker").spec
    with pytest.raises(ValueError, match=r"'income' must be numeric.*'n/a'"):
        spec.complete(as_frame(changed("income", "n/a")))
    with pytest.raises(ValueError, match=r"level 'BONN'.*Did you mean 'Bonn'"):
        design(changed("city", "BONN"), spec)
    assert design(CLEAN.astype({"smoker": int}), spec) == design(CLEAN, spec)


def test_frames_join_and_pickle():
    rows, extra = read(CLEAN.iloc[:40]), CLEAN.iloc[40:].astype({"visits": float, "smoker": int})
    joined = Frame.concat([rows.frame, as_frame(extra).take(np.arange(20))])
    assert design(pickle.loads(pickle.dumps(joined)), rows.spec) == design(CLEAN, rows.spec)


def test_arrays_are_named_as_in_statsmodels():
    x = np.random.default_rng(1).normal(size=(N, 2))
    frame, formula = frame_from_arrays(CLEAN.y.to_numpy(), np.c_[np.ones(N), x])
    rows = read(frame, formula)
    assert [term.label for term in rows.spec.terms] == ["x2", "x3"]
    assert rows.notes == ["Left out as constant or empty: 'x1'."]
    assert frame_from_arrays(x, CLEAN[["city"]])[1] == "y1 + y2 ~ ."
    assert frame_from_arrays(CLEAN.income.rename("net pay"), x)[1] == "`net pay` ~ ."
    with pytest.raises(ValueError, match="exog has 4 columns, but the model was fitted to 3"):
        rows.spec.complete(frame_from_exog(np.c_[x, x]))
    with pytest.raises(ValueError, match="different indexes"):
        frame_from_arrays(CLEAN.y.iloc[::-1], CLEAN[["city"]])
    with pytest.raises(ValueError, match="endog has 60 rows, but exog has 59"):
        frame_from_arrays(CLEAN.y, x[1:])


@pytest.mark.parametrize("booster", [db.BoostedGAMLSS, db.BoostedSoftTrees])
def test_one_row_may_be_a_series_a_dict_or_a_vector(booster):
    data = CLEAN.assign(y=CLEAN.y + CLEAN.visits + 3 * CLEAN.smoker + 3 * (CLEAN.city == "Bonn"))
    result = booster.from_formula("y ~ .", data).fit(20)
    for row in (data.iloc[3], data.iloc[3].to_dict(), [data.iloc[3].to_dict()]):
        assert result.predict(row).item() == pytest.approx(result.predict()[3])
    x = data[["visits", "income"]].to_numpy()
    with pytest.raises(ValueError, match="pass a data frame"):
        result.predict(x)
    result = booster(data.y, x).fit(20)
    assert result.predict(x[3]).item() == pytest.approx(result.predict()[3])


@pytest.mark.parametrize("factor", [1e-90, 1e90])
def test_any_units_fit_alike_up_to_a_refusal(factor):
    def risk(scale):
        data = CLEAN.assign(y=CLEAN.y + CLEAN.income / 1000, income=CLEAN.income * scale)
        return db.BoostedGAMLSS.from_formula("y ~ .", data).fit(10).risk

    np.testing.assert_allclose(risk(factor), risk(1))
    with pytest.raises(ValueError, match=r"'income' has values of size .*; rescale"):
        risk(factor**2)


def test_an_integer_na_from_r_is_missing(normal_data):
    normal_data["count"] = np.arange(len(normal_data), dtype=np.int32)
    normal_data.loc[3, "count"] = np.iinfo(np.int32).min
    assert db.BoostedGAMLSS.from_formula("y ~ count", normal_data).fit(1).nobs == 399
