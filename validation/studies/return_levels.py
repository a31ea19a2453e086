"""How often the 95% intervals of a 100-year return level hold it.

validation/run validation/studies/return_levels.py [REPLICATES]
"""

from __future__ import annotations

import sys

import numpy as np
import pandas as pd

import distboost as db


def misses(family: str, rows: int, nu: float, select: bool, seed: int) -> list[bool]:
    """Whether the interval at the end of a trend lies below the truth, above it, or is absent."""
    time = np.linspace(0, 1, rows)
    first = (50 + 8 * time, 5) if family == "GEV" else (5 * np.exp(0.8 * time),)
    truth = db.family(family)(*first, nu)
    frame = pd.DataFrame({"time": time, "y": truth.rvs(random_state=seed)})
    formula = {truth.family.parameters[0]: "y ~ keep(time)"}
    result = db.BoostedGAMLSS.from_formula(formula, frame, family).fit(select=select, threads=1)
    scale = {"rate": 1 if family == "GEV" else 3, "threshold": 0}
    found = result.return_levels(100, at={"time": 1}, **scale).iloc[0]
    level = truth.return_level(100, **scale)[-1]
    return [found["upper"] < level, found["lower"] > level, np.isnan(found["upper"])]


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 150
    print("family rows nu: % too low, too high and absent, by fit() and by fit(select=False)")
    for family in ("GEV", "GPD"):
        for rows in (30, 100, 500):
            for nu in (-0.25, 0.0, 0.25):
                shares = [
                    np.mean([misses(family, rows, nu, select, s) for s in range(count)], axis=0)
                    for select in (True, False)
                ]
                print(f"{family} {rows} {nu}:", *(100 * np.array(shares)).round(1), flush=True)
