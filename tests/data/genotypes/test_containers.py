"""Genotype columns in pandas, Arrow, Polars and their files."""

import pickle
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db
from distboost.fit.stream import data as stream

N = 200
RNG = np.random.default_rng(0)
G, H = np.where(RNG.uniform(size=(2, N)) < 0.1, -127, RNG.binomial(2, 0.3, (2, N)))
FLOATS = np.where(G < 0, np.nan, G)
PEOPLE = pd.DataFrame({"IID": [f"P{i}" for i in range(N)], "y": RNG.normal(2 * G.clip(0))})


@pytest.fixture
def data(write):
    return db.read_plink(write([G, H], ["1 rs1 0 100 A G", "X . 0 200 C T"]), PEOPLE)


@pytest.fixture
def swapped(write):
    calls = [np.where(G < 0, G, 2 - G), H]
    return db.read_plink(write(calls, ["1 rs1 0 100 G A", "X . 0 200 C T"]), PEOPLE)


def parquet(data, path):
    data.to_parquet(path)
    return path


def feather(data, path):
    data.to_feather(path)
    return pd.read_feather(path)


TO_PANDAS = {
    "parquet": lambda data, path: pd.read_parquet(parquet(data, path)),
    "feather": feather,
    "arrow": lambda data, _: pickle.loads(pickle.dumps(pa.table(data))).to_pandas(),
}
ROUTES = TO_PANDAS | {"table": lambda data, _: pa.Table.from_pandas(data, preserve_index=False)}
# Earlier versions keep no extension type.
if int(pl.__version__.partition(".")[0]) >= 2:
    ROUTES["polars"] = lambda data, _: pl.from_pandas(data)
    ROUTES["polars file"] = lambda data, path: pl.read_parquet(parquet(data, path)).drop("IID")


@pytest.mark.parametrize("route", TO_PANDAS)
def test_a_frame_comes_back_whole(data, route, tmp_path):
    back = TO_PANDAS[route](data, tmp_path / "data")
    pd.testing.assert_frame_equal(back, data)
    assert back.rs1.dtype == "genotype"
    assert str(back.rs1.dtype) == "genotype"


@pytest.mark.parametrize("route", ROUTES)
def test_every_container_gives_one_fit_and_knows_its_alleles(data, swapped, route, tmp_path):
    expected = db.BoostedGAMLSS.from_formula("y ~ .", data).fit()
    carried = ROUTES[route](data, tmp_path / "data")
    result = db.BoostedGAMLSS.from_formula("y ~ .", carried).fit()
    assert result.nobs == N
    assert result.model.spec.loci == expected.model.spec.loci
    assert_allclose(result.params, expected.params)
    assert_allclose(expected.predict(carried), expected.predict())
    recounted = expected.predict(ROUTES[route](swapped, tmp_path / "swapped"))
    assert_allclose(recounted, expected.predict())


def test_polars_has_the_calls(data):
    assert_array_equal(pl.from_pandas(data)["rs1"].to_numpy(), FLOATS)
    assert pl.from_pandas(data.astype({"rs1": "Int8"}))["rs1"].sum() == np.nansum(FLOATS)


def test_arrow_does_not_join_tables_that_count_other_alleles(data, swapped):
    assert len(pa.concat_tables([pa.table(data), pa.table(data)])) == 2 * N
    with pytest.raises(pa.ArrowInvalid):
        pa.concat_tables([pa.table(data), pa.table(swapped)])


def test_a_type_that_arrow_read_is_never_left_for_its_threads_to_free(data, tmp_path):
    kind = weakref.ref(pq.read_schema(parquet(data, tmp_path / "data")).field("rs1").type)
    assert kind().locus == data.rs1.dtype.locus


def test_a_file_opens_without_distboost(data, tmp_path):
    # Arrow's threads can abort a process that exits just after they read (apache/arrow#34314).
    code = """
import sys, pyarrow.parquet as pq
x = pq.ParquetFile(sys.argv[1]).read(use_threads=False).to_pandas(use_threads=False).rs1
print(x.dtype, x.sum())
"""
    command = [sys.executable, "-c", code, parquet(data, tmp_path / "data")]
    assert subprocess.check_output(command, text=True).split() == ["Int8", str(G.clip(0).sum())]


@pytest.mark.parametrize("options", [{}, {"dropna": False}, {"normalize": True}, {"sort": False}])
def test_value_counts_are_those_of_floats(data, options):
    expected = pd.Series(FLOATS, name="rs1").value_counts(**options)
    pd.testing.assert_series_equal(data.rs1.value_counts(**options), expected)


def test_arithmetic_is_that_of_floats(data):
    def work(x):
        return (-x + abs(x) ** 2 + x // 2 + x % 2 + 2**x + 1 / (x + 1)).cumsum() + x.cumsum()

    assert_array_equal(work(data.rs1), work(pd.Series(FLOATS)))


def test_assigned_calls_are_recounted(data, swapped):
    column = data.rs1.copy()
    column.iloc[:100] = swapped.rs1.iloc[:100]
    assert_array_equal(column, FLOATS)
    assert_array_equal(data.rs1.mask(data.y > 0).fillna(swapped.rs1), FLOATS)


@pytest.mark.parametrize("most_held", [400, 150], ids=["read", "streamed"])
def test_the_parts_of_a_parquet_folder_count_one_allele(
    data, swapped, write, tmp_path, most_held, monkeypatch
):
    monkeypatch.setattr(stream, "_MOST_PART_ROWS", most_held)
    folder, predictions = tmp_path / "parts", []
    folder.mkdir()
    data[:100].to_parquet(folder / "a.parquet")
    for second in data, swapped:
        second[100:].to_parquet(folder / "b.parquet")
        predictions.append(
            db.BoostedSoftTrees.from_formula("y ~ rs1", folder).fit(9).predict(folder)
        )
    assert np.corrcoef(predictions[0], G.clip(0))[0, 1] > 0.8
    assert_array_equal(*predictions)
    other = db.read_plink(write([G, H], ["1 rs1 0 100 A C", "X . 0 200 C T"]), PEOPLE)
    other[100:].to_parquet(folder / "b.parquet")
    with pytest.raises(ValueError, match="'rs1' joins calls of different variants"):
        db.BoostedSoftTrees.from_formula("y ~ rs1", folder)
