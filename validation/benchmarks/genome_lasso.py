"""Plain fit() from a PLINK file beside adelie's lasso: test R² and CPU time, on one thread.

The response is log LDL of make_biobank(20_000, 20_000), with the last 4,000 people to test.
adelie is installed in a temporary environment, unless --python names one that has it.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from measure import ONE_THREAD, cpu_seconds, show

import distboost as db

N, P, N_TRAIN = 20_000, 20_000, 16_000


def write(prefix: Path, seed: int) -> pd.DataFrame:
    data, _ = db.datasets.make_biobank(N, P, seed=seed)
    phenotypes = pd.DataFrame({"IID": [f"P{i}" for i in range(N)], "y": np.log(data.ldl)})
    to_bed(f"{prefix}.bed", data.filter(like="snp").to_numpy(copy=True), {"iid": phenotypes.IID})
    np.save(prefix, phenotypes.y)
    return phenotypes


def compare(python: str | Path, prefix: Path, seed: int) -> None:
    phenotypes = write(prefix, seed)

    def fit() -> db.BoostedGAMLSSResults:
        train = db.open_plink(prefix, phenotypes[:N_TRAIN])
        return db.BoostedGAMLSS.from_formula("y ~ .", train).fit(threads=1)

    taken, result = cpu_seconds(fit)
    test = db.open_plink(prefix, phenotypes[N_TRAIN:])
    ours = 1 - ((test["y"] - result.predict(test)) ** 2).mean() / test["y"].var(ddof=0)
    command = [python, Path(__file__).with_name("genome_adelie.py"), prefix, str(N_TRAIN)]
    environment = os.environ | ONE_THREAD
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    their_time, theirs = map(float, printed.split())
    print(f"seed {seed}")
    show("adelie: the best test R² of its path", theirs)
    show("our test R²", ours, least=round(theirs, 4))
    show("adelie: CPU time", their_time, "s")
    show("our CPU time, from opening the file, over adelie's", taken / their_time, most=0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--python", help="an interpreter that has adelie and bed-reader")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        python = options.python or Path(folder, "adelie", "bin", "python")
        if not options.python:
            subprocess.run([sys.executable, "-m", "venv", Path(folder, "adelie")], check=True)
            subprocess.run(
                [python, "-m", "pip", "-q", "install", "adelie", "bed-reader"], check=True
            )
        for seed in options.seeds:
            compare(python, Path(folder, "cohort"), seed)


if __name__ == "__main__":
    main()
