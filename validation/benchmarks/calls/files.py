"""Data in other containers than pandas', in Parquet files and in PLINK files."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from operator import attrgetter
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from bed_reader import open_bed, to_bed

import distboost as db
from calls.entries import FEATURES, LARGE, LINES, SIZES, TERMS, Entry, normal, rows
from calls.figures import figure_entry
from calls.fits import trees


def containers() -> Iterator[Entry]:
    for count in SIZES:
        plain, data = normal(count), rows(count)[["y", *FEATURES]]
        data.to_parquet(path := f"rows-{count}.parquet")
        for name, own in {
            "Polars": pl.from_pandas(data),
            "Arrow": pa.table(data),
            "dict of lists": data.to_dict("list"),
            "records": data.to_dict("records"),
            "pandas objects": data.astype(object),
            "nullable pandas": data.convert_dtypes(),
            "Parquet": path,
            "Dask": dd.from_pandas(data, 2),
        }.items():
            where = f"{name}, {count:,} rows"
            fit = partial(_fit, db.BoostedGAMLSS, f"y ~ {TERMS}", own)
            yield Entry(f"fit: {where}", fit, "pandas", plain.fit)
            yield Entry(f"predict: {where}", partial(_predict, plain, own), "pandas", plain.predict)
        fit = partial(_fit, db.BoostedSoftTrees, f"y ~ {LINES}", path)
        yield Entry(f"fit of trees: Parquet, {count:,} rows", fit, "pandas", trees(count).fit)
    for name in ("make_biobank", "make_copula_study", "make_friedman", "make_survey"):
        make = partial(getattr(db.datasets, name), LARGE)
        yield Entry(f"{name}, {LARGE:,} rows", make, "as many normal draws", _draws_like(make))
    lipids = db.datasets.load_lipids()
    lipids.to_csv("lipids.csv")
    yield Entry(
        "load_lipids", db.datasets.load_lipids, "read_csv", partial(pd.read_csv, "lipids.csv")
    )


def _fit(model: Any, formula: Any, data: Any, **options: Any) -> Any:
    return model.from_formula(formula, data).fit(**options)


def _predict(case: Any, data: Any) -> object:
    predicted = case.result.predict(data, "params")
    return predicted if isinstance(predicted, pd.DataFrame) else predicted.compute(scheduler="sync")


def _draws_like(make: Any) -> Any:
    size = cache(lambda: make()[0].size)
    return lambda: np.random.default_rng(0).normal(size=size())


def genotypes() -> Iterator[Entry]:
    for people, variants in ((500, 300), (4_000, 3_000)):
        yield from _of_cohort(people, variants)


def _of_cohort(people: int, variants: int) -> Iterator[Entry]:
    """Beside bed-reader's reading of the file, or a fit or a prediction from the file."""
    path, size = f"cohort-{people}", f"{people:,} people by {variants:,} variants"
    rng = np.random.default_rng([2027, people])
    calls = rng.binomial(2, rng.uniform(0.05, 0.5, variants), (people, variants)).astype(np.int8)
    ids = [f"P{i}" for i in range(people)]
    to_bed(f"{path}.bed", calls, {"iid": ids, "bp_position": 1000 * np.arange(variants)})
    y = calls[:, :: variants // 20] @ rng.normal(0, 0.4, 20) + rng.normal(size=people)
    phenotypes = pd.DataFrame({"IID": ids, "y": y, "age": rng.uniform(40, 70, people)})
    table, frame = db.open_plink(path, phenotypes), db.read_plink(path, phenotypes)

    def read() -> object:
        return open_bed(f"{path}.bed").read(dtype="int8", num_threads=1)

    fit = partial(_fit, db.BoostedGAMLSS, "y ~ .")
    of_file = partial(fit, table)
    result = cache(of_file)
    for name, job in {
        "open_plink": lambda: db.open_plink(path, phenotypes),
        "read_plink": lambda: db.read_plink(path, phenotypes),
        "to_pandas of a PlinkTable": table.to_pandas,
        "columns, shape, index, variants, frame, assign, loc, iloc": lambda: (
            attrgetter("columns", "shape", "index", "variants", "frame")(table),
            table.assign(z=1).iloc[:100].loc[table.index[:10]],
        ),
        "predict from the file": lambda: result().predict(table),
        "predict from the frame": lambda: result().predict(frame),
    }.items():
        yield Entry(f"{name}: {size}", job, "bed-reader", read)
    for name, job in {
        "fit(screening=50)": partial(fit, frame, screening=50),
        "fit of ridge(.)": partial(_fit, db.BoostedGAMLSS, {"mu": "y ~ age + ridge(.)"}, table),
        "screen_plink": lambda: db.screen_plink(path, phenotypes, "y", 50),
        "manhattan_table": lambda: result().manhattan_table(),
        "write_scoring_files": lambda: result().write_scoring_files(path),
        "summary of variants": lambda: str(result().summary()),
    }.items():
        yield Entry(f"{name}: {size}", job, "fit from the file", of_file)
    yield Entry(f"fit from the file: {size}", of_file, "the frame", partial(fit, frame))
    yield figure_entry(f"plot_manhattan: {size}", lambda: result().plot_manhattan())
