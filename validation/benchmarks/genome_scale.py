"""A copula model of a whole simulated PLINK file: memory, what it finds, and a pass's speed.

It writes people x variants / 4 bytes (2.5 GB by default) to a temporary folder.
"""

from __future__ import annotations

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from genome_data import FAMILY, write_cohort
from measure import cpu_seconds, in_new_process, peak_megabytes, show

import distboost as db
from distboost import _core

BIOBANK_CALLS = 500_000 * 800_000


def fit(prefix: Path, phenotypes: pd.DataFrame, planted: dict[str, list[str]]) -> None:
    taken, table = cpu_seconds(lambda: db.open_plink(prefix, phenotypes))
    show("open_plink, CPU time", taken, "s")
    taken, model = cpu_seconds(
        lambda: db.BoostedGAMLSS.from_formula("ldl + hdl ~ .", table, FAMILY)
    )
    show("from_formula, CPU time", taken, "s")
    in_passes, variant_sums = [], _core.variant_sums

    def timed(*arguments: Any) -> Any:
        taken, sums = cpu_seconds(partial(variant_sums, *arguments))
        in_passes.append(taken)
        return sums

    with mock.patch.object(_core, "variant_sums", timed):
        taken, result = cpu_seconds(lambda: model.fit(threads=1))
    show("fit, CPU time on one thread", taken, "s")
    show("  of which in passes", sum(in_passes), "s")
    show("peak memory of the process", peak_megabytes(), "MB", most=2000)
    print(" ", result._record.training.notes[-1])
    for name, truth in planted.items():
        chosen = set(result.selected[name]) - {"age", "sex"}
        found = len(chosen.intersection(truth))
        print(
            f"  {name}: {found} of {len(truth)} planted variants, and {len(chosen) - found} others"
        )


def passes(prefix: Path) -> None:
    values = np.ones(25_000_000)
    bandwidth = values.nbytes / 1e9 / cpu_seconds(partial(np.dot, values, values), 10)[0]
    show("one core reads memory at", bandwidth, "GB/s")
    genotypes = db.open_plink(prefix)._genome.genotypes
    calls, means = genotypes.n_rows * genotypes.n_variants, np.zeros(genotypes.n_variants)

    def read() -> None:
        buffer = bytearray(2**18)
        with open(f"{prefix}.bed", "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass

    show("and the cached file at", calls / 4e9 / cpu_seconds(read, 2)[0], "GB/s")
    for count in (1, 5, 10):
        scores = np.random.default_rng(0).normal(size=(genotypes.n_rows, count))
        taken = cpu_seconds(partial(genotypes.sums, scores, means, bits=16), 2)[0]
        show(f"a pass for {count} columns of scores", calls / 4e9 / taken, "GB/s")
        show("  which for 500,000 by 800,000 would take", taken * BIOBANK_CALLS / calls, "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--variants", type=int, default=200_000)
    parser.add_argument("--missing", type=float, default=0.01, help="the share of missing calls")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "cohort"
        cohort = write_cohort(prefix, options.people, options.variants, options.missing)
        in_new_process(fit, prefix, *cohort)
        passes(prefix)


if __name__ == "__main__":
    main()
