"""One table, with every type of column, gives one fit from every kind of frame and file."""

import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pyarrow import feather

import distboost as db

N, ZONE, GRADES = 150, "America/New_York", ["low", "mid", "high"]
FIRST = dt.datetime(2021, 3, 13, 18)  # New York's clocks went forward the next night.
FIRST_DAY = (FIRST - dt.datetime(1970, 1, 1)) / dt.timedelta(1)


def instant(k):
    utc = FIRST.replace(tzinfo=dt.timezone.utc) + dt.timedelta(hours=9 * k)
    return utc.astimezone(ZoneInfo(ZONE))


def ordered(values):
    return pd.Categorical(values, GRADES, ordered=True)


#: For each column: its value for k of 0, 1 or 2; the plain number or text that this means; and
#: its types in pandas and in Polars. Polars has no categories of numbers.
TYPES = {
    "real": (lambda k: 0.3 * k, None, "float64", pl.Float64),
    "single": (lambda k: [0.1, 6.1, 7.3][k], None, "float32", pl.Float32),
    "byte": (lambda k: 60 * k - 100, None, "Int8", pl.Int8),
    "unsigned": (lambda k: 2**31 * k // 2, None, "UInt32", pl.UInt32),
    "long": (lambda k: 10**17 + k, lambda k: str(10**17 + k), "Int64", pl.Int64),
    "digits": (lambda k: Decimal(10**20 + k), lambda k: str(10**20 + k), object, pl.Decimal(21, 0)),
    "money": (lambda k: Decimal("1.05") * k, lambda k: 1.05 * k, object, pl.Decimal(3, 2)),
    "truth": (lambda k: k == 1, None, "boolean", pl.Boolean),
    "text": (lambda k: ["Köln", "Bonn", "a b"][k], None, "string", pl.String),
    "factor": (lambda k: "zyx"[k], None, "category", pl.Categorical),
    "grade": (GRADES.__getitem__, None, ordered([]).dtype, pl.Enum(GRADES)),
    "code": (lambda k: 10 * k + 10, lambda k: str(10 * k + 10), "category", None),
    "date": (lambda k: dt.date(1969, 12, 29 + k), lambda k: k - 3.0, object, pl.Date),
    "stamp": (
        lambda k: FIRST + dt.timedelta(hours=9 * k), lambda k: FIRST_DAY + 0.375 * k,
        "datetime64[ms]", pl.Datetime("ns"),
    ),
    "zoned": (
        instant, lambda k: FIRST_DAY + 0.375 * k, f"datetime64[ns, {ZONE}]", pl.Datetime("us", ZONE)
    ),
    "wait": (lambda k: dt.timedelta(hours=36 * k), lambda k: 1.5 * k, "m8[ns]", pl.Duration("ms")),
    "hour": (lambda k: dt.time(7 * k, 30), lambda k: 7 * k + 0.5, object, pl.Time),
}  # fmt: skip
SPELT = {"single": "I(single >= 6.1) + C(single)", "long": "C(long)", "digits": "C(digits)"}
FORMULA = "y ~ site + " + " + ".join(SPELT.get(name, name) for name in TYPES)
INDEXES = {
    "positions": pd.RangeIndex(N),
    "range": pd.RangeIndex(700, 700 - 2 * N, -2, name="id"),
    "text": pd.Index([f"P{i % 90}" for i in range(N)], name="id"),
    "dates": pd.date_range("2020-01-01", periods=N, freq="h", tz=ZONE),
    "pairs": pd.MultiIndex.from_product([["b", "a"], range(N // 2)], names=["arm", "visit"]),
}


def tables(seed, gaps, index):
    """The same rows as plain numbers and text, in pandas' types, and in those of Polars."""
    rng = np.random.default_rng(seed)
    codes = {name: rng.integers(0, 3, N) for name in TYPES}
    y = sum(codes.values()) + 2.0 * (codes["truth"] == 1) + rng.normal(0, 0.1, N)
    # Sorted, so that a folder for each site keeps the order of the rows.
    common = {"y": y, "site": np.repeat(["01", "02", "10"], N // 3).tolist()}
    plain, typed, polars = dict(common), dict(common), dict(common)
    for name, (value, meaning, pandas_type, polars_type) in TYPES.items():
        ks = [None if rng.random() < gaps else k for k in codes[name].tolist()]
        values = [None if k is None else value(k) for k in ks]
        plain[name] = [None if k is None else (meaning or value)(k) for k in ks]
        typed[name] = pd.Series(values, dtype=object).astype(pandas_type)
        own = values if polars_type else plain[name]
        polars[name] = pl.Series(own, dtype=polars_type or pl.Categorical)
    plain = pd.DataFrame(plain).assign(grade=lambda d: ordered(d.grade))
    plain = plain.astype({"site": "category", "code": "category"}).set_axis(index)
    typed = pd.DataFrame(typed).astype({"site": "category"}).set_axis(index)
    return plain, typed, pl.DataFrame(polars).cast({"site": pl.Categorical})


def containers(typed, polars, folder, rows):
    """Each container, and whether it holds the index."""
    arrow, bare = pa.table(typed), pa.table(typed.reset_index(drop=True)).replace_schema_metadata()
    feather.write_feather(arrow, folder / "feather")
    typed.to_parquet(folder / "pandas", row_group_size=rows)
    typed.to_parquet(folder / "keys", partition_cols=["site"])
    polars.write_parquet(folder / "polars", row_group_size=rows)
    pq.write_table(bare, folder / "arrow")
    (folder / "parts").mkdir()
    for first in range(0, N, 60):
        typed.iloc[first : first + 60].to_parquet(folder / "parts" / f"{first:03}.parquet")
    return {
        "pandas": (typed, True),
        "pandas on Arrow": (arrow.to_pandas(types_mapper=pd.ArrowDtype), False),
        "dict": ({name: column.array for name, column in typed.items()}, False),
        "Arrow": (pa.Table.from_batches(arrow.to_batches(rows)), True),
        "Arrow batch": (bare.to_batches()[0], False),
        "Feather": (feather.read_table(folder / "feather"), True),
        "Parquet in Arrow": (pq.read_table(folder / "pandas"), True),
        "Polars": (polars, False),
        "Polars in Arrow": (polars.to_arrow(), False),
        **{f"Parquet by {name}": (folder / name, False) for name in ("polars", "arrow")},
        **{f"Parquet by {name}": (folder / name, True) for name in ("pandas", "keys", "parts")},
    }


@settings(max_examples=2)
@given(st.integers(0, 99), st.floats(0, 0.02), st.sampled_from([*INDEXES]), st.integers(20, N))
@example(0, 0.02, "range", 7)
@example(1, 0.01, "pairs", 64)
def test_every_container_gives_one_fit_and_its_labels(tmp_path_factory, seed, gaps, index, rows):
    def fits(data):
        yield db.BoostedSoftTrees.from_formula(FORMULA, data).fit(1, threads=1)
        if not hasattr(data, "is_file"):
            yield db.BoostedGAMLSS.from_formula({"mu": FORMULA}, data).fit(threads=1)

    plain, typed, polars = tables(seed, gaps, INDEXES[index])
    expected = list(fits(plain))
    assert len(expected[1].selected["mu"]) >= len(TYPES), "a column would go untested"
    trained = list(fits(typed))
    for name, (data, has_index) in containers(
        typed, polars, tmp_path_factory.mktemp("t"), rows
    ).items():
        data = data.reset_index(drop=True) if name == "pandas on Arrow" else data
        for result, right, other in zip(fits(data), expected, trained, strict=False):
            assert result.selected == right.selected, name
            assert_allclose(result.llf, right.llf, 1e-6, err_msg=name)
            for predicted in (result.predict(data), other.predict(data)):
                assert_allclose(predicted, right.predict(plain), 1e-6, err_msg=name)
                labels = plain.index if has_index else pd.RangeIndex(N)
                assert predicted.index.tolist() == labels.tolist(), name
                assert predicted.index.names == labels.names, name
