"""ridge(): its cost on a PLINK file and, given real mice, its accuracy beside RidgeCV's.

--mice names a folder with BGLR's mice as mice.bed, .bim and .fam, and phenotypes.csv with IID, ldl,
hdl, sex and a column test that is 1 in the test rows. Further splits are drawn at random.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from genome_data import FAMILY, write_cohort
from measure import cpu_seconds, in_new_process, peak_megabytes, show
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

import distboost as db

RESPONSES, FORMULA = ["ldl", "hdl"], "ldl + hdl ~ . + ridge(. - sex)"


def mice(folder: Path, n_splits: int) -> None:
    phenotypes = pd.read_csv(folder / "phenotypes.csv")
    is_test = phenotypes.test.to_numpy() == 1
    table = db.open_plink(folder / "mice", phenotypes[["IID", "sex", *RESPONSES]], strand="same")
    frame = table.to_pandas()
    y = frame[RESPONSES].to_numpy()
    # On this scale sex is as good as unpenalised.
    x = frame.drop(columns=RESPONSES).assign(sex=100 * (frame.sex == "M")).to_numpy(float)

    def ours(test: np.ndarray) -> np.ndarray:
        model = db.BoostedGAMLSS.from_formula(FORMULA, table.iloc[~test], FAMILY)
        return model.fit(threads=1).predict(table.iloc[test]).to_numpy()

    def theirs(test: np.ndarray) -> np.ndarray:
        model = RidgeCV(np.logspace(1, 6, 31), alpha_per_target=True)
        return model.fit(x[~test], y[~test]).predict(x[test])

    def scores(seed: int) -> list[float]:
        test = np.random.default_rng(seed).permutation(is_test) if seed else is_test
        timed = cpu_seconds(lambda: ours(test)), cpu_seconds(lambda: theirs(test))
        return [
            v for t, own in timed for v in (*r2_score(y[test], own, multioutput="raw_values"), t)
        ]

    columns = pd.MultiIndex.from_product([["ours", "RidgeCV"], [*RESPONSES, "seconds"]])
    found = pd.DataFrame(map(scores, range(n_splits + 1)), columns=columns)
    print(found.round(3).to_string())
    show("test R² of LDL", found["ours", "ldl"][0], least=0.205)
    show("test R² of HDL", found["ours", "hdl"][0], least=0.555)
    print("Means of the random splits:", found[1:].mean().round(3).to_string(), sep="\n")


def from_file(prefix: Path, phenotypes: pd.DataFrame) -> None:
    table = db.open_plink(prefix, phenotypes)
    genotypes = table._genome.genotypes
    slopes = np.random.default_rng(1).normal(size=(genotypes.n_variants, 1))
    effect = genotypes.times(slopes, genotypes.means(np.ones(len(phenotypes))))[:, 0]
    y = (
        0.2 * phenotypes.sex
        + effect / effect.std()
        + np.random.default_rng(2).normal(size=len(effect))
    )
    table = db.open_plink(prefix, phenotypes[["IID", "sex"]].assign(y=y))
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ keep(sex) + ridge(.)"}, table)
    taken, result = cpu_seconds(lambda: model.fit(threads=1))
    show("CPU time of the fit", taken, "s")
    show("peak memory of the process", peak_megabytes(), "MB")
    show("edf", result.edf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mice", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--people", type=int, nargs="*", default=[5_000, 10_000, 20_000])
    options = parser.parse_args()
    if options.mice:
        mice(options.mice, options.splits)
    for people in options.people:
        print(f"{people:,} people by {2 * people:,} variants, which explain half of the variance")
        with tempfile.TemporaryDirectory() as folder:
            prefix = Path(folder) / "cohort"
            in_new_process(from_file, prefix, write_cohort(prefix, people, 2 * people)[0])


if __name__ == "__main__":
    main()
