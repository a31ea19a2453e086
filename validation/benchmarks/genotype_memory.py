"""Peak memory and time of screening a PLINK file from disk, in ten folds and on all rows.

It writes a simulated file of people x variants / 4 bytes (500 MB by default) to a temporary folder.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import cpu_seconds, peak_megabytes, show

import distboost as db

N_CAUSAL = 20
#: A .bed file's two-bit codes and their chances, for an allele frequency of 0.3 and 1% missing.
CODE_CHANCES = np.array([0.09 * 0.99, 0.01, 0.42 * 0.99, 0.49 * 0.99])


def write_cohort(prefix: Path, n_people: int, n_variants: int) -> tuple[pd.DataFrame, list[str]]:
    """Write the files a variant at a time. Gives the phenotypes and the causal variants."""
    rng = np.random.default_rng(0)
    codes_of_byte = (np.arange(256)[:, None] >> np.arange(0, 8, 2)) & 3
    chances = CODE_CHANCES[codes_of_byte].prod(axis=1)
    pool = rng.choice(256, 2**20, p=chances).astype(np.uint8)
    causal = set(rng.choice(n_variants, N_CAUSAL, replace=False).tolist())
    responses = rng.normal(size=(2, n_people))
    with prefix.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for j in range(n_variants):
            packed = pool[rng.integers(len(pool), size=-(-n_people // 4))]
            file.write(packed.tobytes())
            if j in causal:
                counts = np.array([2, 0.6, 1, 0])[codes_of_byte[packed].ravel()[:n_people]]
                responses[j % 2] += 0.1 * counts
    ids = [f"P{i}" for i in range(n_people)]
    prefix.with_suffix(".fam").write_text("".join(f"{i} {i} 0 0 0 -9\n" for i in ids))
    lines = (f"{1 + 22 * j // n_variants}\trs{j}\t0\t{j + 1}\tA\tG\n" for j in range(n_variants))
    prefix.with_suffix(".bim").write_text("".join(lines))
    phenotypes = pd.DataFrame({"IID": ids, "y1": responses[0], "y2": responses[1]})
    return phenotypes, [f"rs{j}" for j in causal]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20_000)
    parser.add_argument("--variants", type=int, default=100_000)
    parser.add_argument("-k", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "cohort"
        phenotypes, causal = write_cohort(prefix, options.people, options.variants)
        taken, screened = cpu_seconds(
            lambda: db.screen_plink(prefix, phenotypes, ["y1", "y2"], options.k)
        )
    print(screened)
    show("screening, CPU time", taken, "s")
    show("peak memory of the process", peak_megabytes(), "MB", most=1000)
    show(f"causal variants that passed, of {N_CAUSAL}", len(set(causal) & set(screened.variants)))
    db.BoostedGAMLSS.from_formula("y1 ~ . - y2", screened).fit(10)
    show("peak memory after a short fit", peak_megabytes(), "MB", most=1000)


if __name__ == "__main__":
    main()
