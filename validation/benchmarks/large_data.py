"""The joint fit of Friedman's rows: on a Dask cluster, from a Parquet file, and beside bam."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from dask.utils import key_split
from distributed import Client, LocalCluster
from measure import cpu_seconds, in_new_process, peak_megabytes, run_parts, run_r, show

import distboost as db

CHUNK_ROWS = 1_000_000
WIDE = 's(%s, bs = "cr", k = 24)'


def fit(data: Any, **options: Any) -> Any:
    return db.BoostedGAMLSS.from_formula("y ~ bbs(.)", data).fit(progress=False, **options)


def distance(one: Any, other: Any) -> float:
    return float(np.sqrt(np.mean((one - other) ** 2)))


def traffic(dask_worker: Any) -> tuple[int, int]:
    """The parts that a worker has sent to others, and the tasks that it has run."""
    keys = [key for own in dask_worker.transfer_outgoing_log for key in own["keys"]]
    parts = [key for key in keys if key_split(key) == "distboost-part"]
    return len(parts), dask_worker.state.executed_count


def cluster() -> None:
    print("Dask: 200,000 rows sorted by x1, in eight partitions on two worker processes")
    data = db.datasets.make_friedman(200_000)[0].sort_values("x1", ignore_index=True)
    means = fit(data).predict()
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(**options, dashboard_address=None) as workers,
        Client(workers) as client,
    ):
        for number in range(8):
            data[25_000 * number :][:25_000].to_parquet(Path(folder, f"{number}.parquet"))
        frame = dd.read_parquet(folder)
        client.run(lambda: db.BUILD)
        started = time.perf_counter()
        result = fit(frame)
        show("fit", taken := time.perf_counter() - started, "s")
        moved, tasks = np.transpose(list(client.run(traffic).values()))
        show("parts that Dask moved to the other worker", moved.sum())
        show("share of the tasks that the busier worker ran", tasks.max() / tasks.sum())
        found = result.predict(frame).compute().to_numpy()
        show("means less those in memory, root mean square", distance(found, means), most=0.01)
        before = client.run(os.getpid)
        kill = threading.Timer(taken / 2, os.kill, (next(iter(before.values())), signal.SIGKILL))
        kill.start()
        again = fit(frame)
        assert kill.finished.is_set(), "the fit ended before the worker did"
        show(
            "the same with a worker killed midway", distance(again.predict(data), means), most=0.01
        )
        show("coefficients that the loss changed", (again.params != result.params).sum(), most=0)


def write(path: Path, rows: int) -> None:
    writer = None
    for seed, first in enumerate(range(0, rows, CHUNK_ROWS), start=1):
        data = db.datasets.make_friedman(min(CHUNK_ROWS, rows - first), seed=seed)[0]
        table = pa.Table.from_pandas(data.sort_values("x1"), preserve_index=False)
        writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table)
    assert writer is not None
    writer.close()


def fit_and_predict(path: Path) -> tuple[float, float, float, float]:
    """The CPU seconds of each, the peak of the whole process's memory, and the test NLL."""
    seconds, result = cpu_seconds(lambda: fit(path, threads=1))
    more, _ = cpu_seconds(lambda: sum(map(len, result.predict_batches(path))))
    return seconds, more, peak_megabytes(), result.evaluate(test_rows()).nll


def test_rows() -> pd.DataFrame:
    return db.datasets.make_friedman(100_000)[0]


def parquet(rows: int = 10_000_000) -> None:
    print(f"Parquet: {rows:,} rows, each million sorted by x1, on one thread")
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(write, path := Path(folder, "rows.parquet"), rows)
        seconds, more, peak, nll = in_new_process(fit_and_predict, path)
    show("fit, CPU", seconds, "s")
    show("prediction of every row, CPU", more, "s")
    show("peak memory of the process", peak, "MB", most=1000)
    small = fit(db.datasets.make_friedman(50_000, seed=1)[0])
    show("test NLL, beside that from 50,000 rows", nll, most=small.evaluate(test_rows()).nll)


def bam() -> None:
    print("A million rows: our mean and scale beside bam(discrete=TRUE)'s mean, CPU on one thread")
    with tempfile.TemporaryDirectory() as folder:
        path, file = Path(folder, "rows.parquet"), Path(folder, "doubles")
        write(path, CHUNK_ROWS)
        np.ascontiguousarray(data := pd.read_parquet(path)).tofile(file)
        jobs = {
            "ours from a frame": lambda: cpu_seconds(lambda: fit(data, threads=1))[0],
            "ours from a Parquet file": lambda: cpu_seconds(lambda: fit(path, threads=1))[0],
            "bam with s(x)": lambda: run_r("large_data.R", file, "s(%s)")[0],
            "bam with as many coefficients as ours": lambda: run_r("large_data.R", file, WIDE)[0],
        }
        # In turn, so that all meet the same load.
        times = np.min([[job() for job in jobs.values()] for _ in range(3)], axis=0)
    for name, seconds in zip(jobs, times, strict=True):
        show(name, seconds, "s")
    show("bam with s(x) over ours from a frame", times[2] / times[0], least=1)
    show("bam with s(x) over ours from a file", times[2] / times[1], least=1)
    show("bam with as many coefficients over ours from a frame", times[3] / times[0], least=1)
    show("bam with as many coefficients over ours from a file", times[3] / times[1])


if __name__ == "__main__":
    run_parts(__doc__, cluster, parquet, bam)
