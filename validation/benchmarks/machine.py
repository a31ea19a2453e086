"""What one core of this machine can compute and read, as a yardstick."""

from __future__ import annotations

import platform
from functools import partial

import numpy as np
from joblib import cpu_count
from measure import seconds, show
from threadpoolctl import threadpool_limits

import distboost as db


def main() -> None:
    print(f"{platform.platform()}, {cpu_count()} cores, the {db.BUILD} build")
    with threadpool_limits(1):
        square = np.ones((1000, 1000))
        show("matrix product in doubles", 2 / seconds(lambda: square @ square, 10), "GFLOP/s")
        for megabytes in (0.25, 6, 12, 24, 200):
            values = np.ones(int(megabytes * 1e6 / 8))
            taken = seconds(partial(np.dot, values, values), 30)
            show(f"reading {megabytes} MB", megabytes / 1e3 / taken, "GB/s")


if __name__ == "__main__":
    main()
