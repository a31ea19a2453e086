"""What a library noted about a column decides its meaning: order, precision, digits, index."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal

import distboost as db
from distboost.data import as_frame
from distboost.data.parquet import ParquetData
from distboost.data.precision import shortest_decimals

GRADES = ["low", "mid", "high"]


def trees(data, formula="y ~ ."):
    return db.BoostedSoftTrees.from_formula(formula, data)


def stored(path, name):
    return ParquetData(path).read([name])[name]


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(100, 500), pd.RangeIndex(1, 401, name="id"), pd.RangeIndex(399, -1, -1)]
)
def test_predictions_from_a_file_have_its_range_index(normal_data, tmp_path, index):
    data = normal_data.set_axis(index)
    data.to_parquet(tmp_path / "file", row_group_size=64)
    result = trees(normal_data).fit(3)
    assert_series_equal(result.predict(tmp_path / "file"), result.predict(data))


@pytest.mark.parametrize("by_pandas", [True, False])
def test_integer_codes_stay_a_factor_in_a_file(tmp_path, by_pandas):
    data = pd.DataFrame({"g": pd.Categorical(np.arange(800) % 400), "y": np.arange(800.0) % 7})
    table = pa.table(data)
    pq.write_table(table if by_pandas else table.replace_schema_metadata(), tmp_path / "file")
    levels = trees(tmp_path / "file").spec.column_summaries["g"].levels
    assert levels == tuple(map(str, range(400)))


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        (["01", "02", "10"], "factor"),
        (["1", "2", "10"], "factor"),
        (pd.Categorical([1, 2, 10]), "factor"),
        (pd.Categorical(GRADES, GRADES, ordered=True), "factor"),
        (["a b", "c/d", "ü=1"], "factor"),
        ([True, False, True], "factor"),
        ([2019, 2020, 2021], "number"),
        ([0.5, 1.0, 2.5], "number"),
        (np.float32([0.1, 6.1, 7.3]), "number"),
        (pd.to_datetime(["2020-01-31", "2020-02-01", "2021-01-01"]).date, "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else str(value[1]),
)
def test_a_folders_key_is_the_column_that_was_written(normal_data, tmp_path, keys, kind):
    which = np.arange(400) % 3
    data = normal_data[["y"]].assign(key=pd.Series(keys).iloc[which].array)
    data.assign(y=data.y + 9 * which).to_parquet(tmp_path, partition_cols=["key"], index=True)
    result = trees(tmp_path).fit(3)
    assert result.model.spec.column_summaries["key"].kind == kind
    right = result.predict(data)
    assert right.nunique() == len(set(keys))
    for rows in (tmp_path, pd.read_parquet(tmp_path), pq.read_table(tmp_path)):
        assert_allclose(result.predict(rows).sort_index(), right, 1e-6)


def test_keys_without_metadata_are_numbers_unless_they_have_leading_zeros(tmp_path):
    for g, dose in [("01", "0.5"), ("10", "2")]:
        (folder := tmp_path / f"g={g}" / f"dose={dose}").mkdir(parents=True)
        pq.write_table(pa.table({"y": [1.0]}), folder / "part.parquet")
    assert stored(tmp_path, "g").levels == ("01", "10")
    assert stored(tmp_path, "dose").values.tolist() == [0.5, 2]


@pytest.mark.parametrize(
    "values", [[True, False], ["a", "b"], [1.5, 2.5], list(pd.date_range("2020", periods=2))]
)
def test_a_column_may_be_all_null_in_the_first_part(normal_data, tmp_path, values):
    data = normal_data[["y"]].assign(v=pd.Series([None] * 100 + values * 150, dtype=object))
    data["y"] += 5 * (data.v == values[0])
    data.iloc[:100].to_parquet(tmp_path / "0.parquet")
    data.iloc[100:].to_parquet(tmp_path / "1.parquet")
    assert_series_equal(trees(tmp_path).fit(3).predict(tmp_path), trees(data).fit(3).predict(data))


def test_a_page_with_a_wrong_checksum_is_refused(normal_data, tmp_path):
    path = tmp_path / "file"
    normal_data.to_parquet(path, compression=None, use_dictionary=False, write_page_checksum=True)
    value = normal_data.y.to_numpy()[7]
    path.write_bytes(path.read_bytes().replace(value.tobytes(), (value + 1).tobytes()))
    assert pd.read_parquet(path).y[7] == value + 1
    with pytest.raises(ValueError, match=r"file: It cannot be read.*checksum"):
        trees(path)


@pytest.mark.parametrize("term", ["bmono(ordered(g))", "bmono(g)"])
def test_an_enum_has_its_order(term):
    k = np.arange(90) % 3
    g = pl.Series([GRADES[i] for i in k], dtype=pl.Enum(GRADES))
    data = pl.DataFrame({"g": g, "y": k + 0.1 * np.sin(np.arange(90))})
    result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, data).fit()
    assert_allclose(result.predict(data)[:3], [0, 1, 2], atol=0.02)


def test_a_dictionary_lists_its_levels_as_a_categorical_does(tmp_path):
    table = pa.table({"g": pa.DictionaryArray.from_arrays([1, 2, 0], GRADES)})
    pq.write_table(table, tmp_path / "file")
    for column in (as_frame(table)["g"], stored(tmp_path / "file", "g")):
        assert not column.ordered
        assert list(column.in_listed_order().levels) == GRADES
    # The categories of Polars have no order but that of their text.
    data = pl.DataFrame({"g": pl.Series(["mid", "high", "low"], dtype=pl.Categorical)})
    data.write_parquet(tmp_path / "file")
    for g in (as_frame(data)["g"], as_frame(data.to_arrow())["g"], stored(tmp_path / "file", "g")):
        assert list(g.in_listed_order().levels) == sorted(GRADES)


def test_a_file_that_lost_the_order_is_not_given_that_of_its_rows(tmp_path):
    data = pd.DataFrame({"g": pd.Categorical(["mid", "high", "low"], GRADES, ordered=True)})
    data.to_parquet(tmp_path / "file", use_dictionary=False)
    assert not stored(tmp_path / "file", "g").ordered


@pytest.mark.parametrize(
    "values",
    [pd.cut([20, 1, np.nan, 5], [0, 2, 10, 100]), pd.period_range("2020-11", periods=4, freq="M")],
    ids=["intervals", "periods"],
)
def test_pandas_own_types_survive_arrow(values):
    data = pd.DataFrame({"v": values})
    right = as_frame(data)["v"].labels()
    for table in (pa.table(data), pa.table(data).replace_schema_metadata()):
        found = as_frame(table)["v"].labels()
        assert (found.levels, found.codes.tolist()) == (right.levels, right.codes.tolist())


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("test", ["x >= 6.1", "x == 0.1", "x != 0.7", "0.3 < x", "x <= 7.3"])
def test_float32_is_compared_as_pandas_compares_it(read, container, test):
    x = (np.arange(300) % 100 / 10).astype(np.float32)
    data = pd.DataFrame({"x": x, "y": np.arange(300.0)})
    rows = read(f"y ~ I({test})", container(data))
    right = eval(test, {"x": data.x})
    assert rows.spec.terms[0].learner(rows.frame).codes.tolist() == right.tolist()


@pytest.mark.parametrize("trained", [np.float32, np.float64])
@pytest.mark.parametrize(
    "new", [np.float32([0.3, 0.1]), [0.3, 0.1], np.float32([0.3, 0.1]).tolist(), ["0.3", "0.1"]]
)
def test_a_float32_level_is_its_decimal(read, table, trained, new):
    (term,) = read("y ~ brandom(v)", table.assign(v=trained([0.1, 0.2, 0.3] * 40))).spec.terms
    assert term.learner(as_frame({"v": new})).codes.tolist() == [2, 0]


@given(st.lists(st.floats(-(2**23), 2**23, width=32), max_size=20))
def test_the_decimal_of_a_float32_is_the_one_that_prints(values):
    values = np.float32(values)
    np.testing.assert_array_equal(shortest_decimals(values), [float(str(v)) for v in values])


IDS = [123456789012345600 + i % 50 for i in range(199)]


@pytest.mark.parametrize(
    "ids",
    [
        pd.array([*IDS, None], "Int64"),
        pd.array([*IDS, None], "int64[pyarrow]"),
        [*IDS, None],
        [*map(Decimal, IDS), None],
        pa.array([*IDS, None], pa.uint64()),
        pl.Series([*IDS, None], dtype=pl.Int64),
        pl.Series([*(10**12 * i + i for i in IDS), None], dtype=pl.Int128),
        [*(uuid.UUID(int=i) for i in IDS), None],
    ],
    ids=["Int64", "Arrow dtype", "list", "Decimal", "Arrow", "Polars", "Int128", "UUID"],
)
def test_long_identifiers_keep_their_digits(read, ids):
    rows = read("y ~ brandom(id)", {"y": np.arange(200.0), "id": ids}, groups="id")
    assert len(rows.spec.column_summaries["id"].levels) == len(rows.groups.levels) == 50
    assert rows.n_dropped == 1


@pytest.mark.parametrize("form", [np.array, lambda ids: [*map(Decimal, ids)]])
def test_long_identifiers_are_compared_in_all_their_digits(read, form):
    data = {"y": np.arange(199.0), "id": form(IDS), "head": form(sorted(IDS))}
    rows = read("y ~ I(id == head) + I(id < head)", data)
    for term, compare in zip(rows.spec.terms, (np.equal, np.less), strict=True):
        assert term.learner(rows.frame).codes.tolist() == compare(IDS, sorted(IDS)).tolist()
    with pytest.raises(ValueError, match="more digits than a float holds"):
        read("y ~ I(id %% 2)", data)


@pytest.mark.parametrize("mstop", [None, 50])
def test_float32_lies_within_the_boundary_knots_that_it_prints_as(mstop):
    x = np.linspace(0.7, 7.3, 67).round(1)
    y, formula = np.sin(x) + np.arange(67) % 3 / 10, "y ~ bbs(x, boundary.knots=c(0.7, 7.3))"
    single, double = (
        db.BoostedGAMLSS.from_formula({"mu": formula}, {"x": v, "y": y}).fit(mstop).predict()
        for v in (np.float32(x), x)
    )
    assert_allclose(single, double, atol=1e-5)


def test_long_identifiers_that_are_floats_already_are_refused(read):
    with pytest.raises(ValueError, match=r"'id' holds whole numbers .* lost their last digits"):
        read("y ~ brandom(id)", pd.DataFrame({"y": np.arange(200.0), "id": [*IDS, None]}))


def test_int128_is_a_number(read):
    data = pl.DataFrame({"y": [1.0, 3.0, 2.0], "x": pl.Series([1, 5, 300], dtype=pl.Int128)})
    assert read("y ~ x", data).frame["x"].floats().tolist() == [1, 5, 300]
