"""Soft trees with plain ``fit()`` on the standard splits of nine UCI sets.

The folder is UCI_Datasets in a checkout of github.com/yaringal/DropoutUncertaintyExps.
"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import cpu_seconds, show

import distboost as db

#: The least test NLL in the papers on NGBoost, MC dropout, concrete dropout, deep ensembles, deep
#: evidential regression and WGBoost, and the number of splits.
SETS = {
    "bostonHousing": (2.35, 20),
    "concrete": (2.83, 20),
    "energy": (0.53, 20),
    "kin8nm": (-1.24, 20),
    "naval-propulsion-plant": (-5.87, 20),
    "power-plant": (2.60, 20),
    "protein-tertiary-structure": (2.63, 5),
    "wine-quality-red": (0.89, 20),
    "yacht": (0.16, 20),
}


def scores(folder: Path, split: int) -> tuple[float, float, float]:
    """The test NLL, the coverage of central 90% intervals, and the fit's CPU seconds."""
    features, target, train, test = (
        np.loadtxt(folder / f"index_{name}.txt").astype(int)
        for name in ("features", "target", f"train_{split}", f"test_{split}")
    )
    table = np.loadtxt(folder / "data.txt")
    data = pd.DataFrame(table[:, features]).add_prefix("x").assign(y=table[:, target])
    model, new = db.BoostedSoftTrees.from_formula("y ~ .", data.iloc[train]), data.iloc[test]
    taken, result = cpu_seconds(partial(model.fit, threads=1, progress=False))
    fitted = result.get_distribution(new)
    return -fitted.logpdf(new.y).mean(), new.y.between(*fitted.interval(0.9)).mean(), taken


def main(folder: Path, sets: list[str], splits: int | None) -> None:
    for name in sets:
        best, count = SETS[name]
        runs = [scores(folder / name / "data", split) for split in range(splits or count)]
        nll, coverage, taken = np.mean(runs, axis=0)
        show(f"{name}, {len(runs)} splits: {coverage:.0%} covered, {taken:.2f} s", nll, most=best)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--splits", type=int)
    main(**vars(parser.parse_args()))
