"""Boosted soft trees from 1,000 to 1,000,000 rows, beside hessboost tuned for its best CRPS."""

from __future__ import annotations

import sys
from functools import partial

import trees_peers
from measure import cpu_seconds, show
from trees_speed import fit

import distboost as db

ROWS = (1000, 3000, 10_000, 30_000, 60_000, 120_000, 130_000, 300_000, 1_000_000)
_TEST_ROWS = 50_000


def main(sizes: list[int]) -> None:
    data, _ = db.datasets.make_survey(max(ROWS) + _TEST_ROWS)
    test = data[-_TEST_ROWS:]
    for rows in sizes:
        train, repeats = data[:rows], 3 if rows <= 10_000 else 1
        x, y = trees_peers.inputs(train, "hgb")
        peer, predict = cpu_seconds(partial(trees_peers.tuned_hessboost, x, y), repeats)
        taken, result = cpu_seconds(partial(fit, train), repeats)
        print(f"{rows:,} rows: {taken:.3g} s, and hessboost {peer:.3g} s")
        show("CPU time over hessboost's", taken / peer, most=0.5)
        show("CRPS", result.evaluate(test).crps, most=trees_peers.crps(predict, train, test, "hgb"))


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or list(ROWS))
