"""Peak memory and time of screening a PLINK file from disk, in ten folds and on all rows.

It writes a simulated file of people x variants / 4 bytes (500 MB by default) to a temporary folder.
"""

import argparse
import tempfile
from pathlib import Path

from genome_data import write_cohort
from measure import cpu_seconds, peak_megabytes, show

import distboost as db


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20_000)
    parser.add_argument("--variants", type=int, default=100_000)
    parser.add_argument("-k", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "cohort"
        phenotypes, planted = write_cohort(prefix, options.people, options.variants)
        taken, screened = cpu_seconds(
            lambda: db.screen_plink(prefix, phenotypes, ["ldl", "hdl"], options.k, threads=1)
        )
    print(screened)
    show("screening, CPU time", taken, "s")
    show("peak memory of the process", peak_megabytes(), "MB", most=1000)
    causal = {*planted["mu1"], *planted["mu2"]}
    show(
        f"variants of a location that passed, of {len(causal)}", len(causal & {*screened.variants})
    )
    db.BoostedGAMLSS.from_formula("ldl ~ . - hdl", screened).fit(10)
    show("peak memory after a short fit", peak_megabytes(), "MB", most=1000)


if __name__ == "__main__":
    main()
