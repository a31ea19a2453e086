"""Memory, time and accuracy of soft trees on a Parquet file of survey rows, sorted by age."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measure import in_new_process, peak_megabytes, show

import distboost as db

CHUNK_ROWS = 1_000_000


def write(path: Path, rows: int) -> None:
    """Sorts through a file for each chunk, with a row group for each age."""
    chunks = []
    for seed, first in enumerate(range(0, rows, CHUNK_ROWS), start=1):
        data, _ = db.datasets.make_survey(min(CHUNK_ROWS, rows - first), seed=seed)
        chunks.append(path.with_suffix(f".{seed}"))
        schema = pa.Schema.from_pandas(data, preserve_index=False)
        with pq.ParquetWriter(chunks[-1], schema, use_dictionary=False) as writer:
            for _, group in data.groupby("age"):
                writer.write_table(pa.Table.from_pandas(group, schema, preserve_index=False))
    files = [pq.ParquetFile(chunk) for chunk in chunks]
    with pq.ParquetWriter(path, files[0].schema_arrow, use_dictionary=False) as writer:
        for age in range(files[0].num_row_groups):
            writer.write_table(pa.concat_tables([file.read_row_group(age) for file in files]))
    for chunk in chunks:
        chunk.unlink()


def fit_and_predict(path: Path, saved: Path) -> tuple[float, float, float]:
    """The seconds for each, and the peak of the whole process's memory."""
    started = time.perf_counter()
    result = db.BoostedSoftTrees.from_formula("hgb ~ .", path).fit(progress=False)
    fitted = time.perf_counter()
    assert all(np.isfinite(means).all() for means in result.predict_batches(path))
    predicted = time.perf_counter()
    result.save(saved)
    return fitted - started, predicted - fitted, peak_megabytes()


def main(rows: int = 10_000_000) -> None:
    print(f"survey from Parquet: {rows:,} rows sorted by age, NO, plain fit()")
    with tempfile.TemporaryDirectory() as folder:
        path, saved = Path(folder, "survey.parquet"), Path(folder, "model")
        in_new_process(write, path, rows)
        fit, prediction, peak = in_new_process(fit_and_predict, path, saved)
        result = db.load(saved)
    data, _ = db.datasets.make_survey()
    small = db.BoostedSoftTrees.from_formula("hgb ~ .", data[:272_000]).fit(progress=False)
    show("fit", fit, "s")
    show("prediction of every row", prediction, "s")
    show("peak memory of the process", peak, "MB", most=1000)
    bar = small.evaluate(data[272_000:]).crps
    show("test CRPS, beside that from 272,000 rows", result.evaluate(data[272_000:]).crps, most=bar)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    main(**vars(parser.parse_args()))
