"""Child anaemia risk with boosted soft trees, after Umlauf, Seiler, Wetscher and Klein (2023).

The data are SIMULATED. They have the size and shape of the paper's survey of haemoglobin (hgb, in
g/L), and the "countries" are rectangles cut out of the coordinates. Nothing here describes a real
place. The columns z1 to z12 are noise.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import distboost as db

ANAEMIC = ("below", 110)


def country(children: pd.DataFrame) -> pd.Series:
    north = np.where(children["lat"] > -2, "North", "South")
    side = pd.cut(children["lon"], [-np.inf, 5, 28, np.inf], labels=["west", "central", "east"])
    return north + ("-" + side.astype(str))


def plot_batches(fit: Any) -> Any:
    """The log-likelihood of each batch before it is used levels off as the fit converges."""
    first_updates = fit.path.groupby("round")["batch_loglik"].first()
    axes = first_updates.plot(ax=plt.subplots(layout="constrained")[1])
    axes.set(xlabel="Batch", ylabel="Log-likelihood per child")
    return axes.figure


def draw(fit: Any, paper: Any, test: pd.DataFrame, output: Path, points: int) -> None:
    girl = {"sex": "female", "age": 30, "year": 2020}
    figures = {
        "residuals": fit.plot_residuals(test),
        "batches": plot_batches(paper),
        "contributions": fit.plot_importance(),
        "map": fit.plot_map("lon", "lat", ANAEMIC, at=girl, points=4 * points),
        "countries": fit.plot_marginal_effect(
            ["age", "altitude", "year", "rain"], ANAEMIC,
            by="country", over=test.assign(country=country(test)), points=points, max_rows=100,
        ),
    }  # fmt: skip
    output.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.suptitle("Simulated haemoglobin survey")
        figure.savefig(output / f"anaemia-{name}.png")


def main(small: bool = False, output: Path | None = None) -> None:
    data, _ = db.datasets.make_survey(5000 if small else 340_000)
    train = data.sample(frac=0.8, random_state=0)
    test = data.drop(train.index)
    print(f"Simulated data: {len(train):,} children to fit, and {len(test):,} to check the fit")

    # Step 1. Compare families by their CRPS on the test rows. fit() needs no settings; the small
    # run takes a few long steps only to be quick.
    quick = {"mstop": 15, "nu": 0.3} if small else {}
    models = {
        name: db.BoostedSoftTrees.from_formula("hgb ~ .", train, family=name)
        for name in ("NO", "TF", "SEP3")
    }
    fits = {name: model.fit(**quick) for name, model in models.items()}

    # Step 2. The paper's own setting, and an additive model, which cannot find interactions.
    batches = {"mstop": 50, "batch_size": 1000} if small else {"mstop": 200, "batch_size": 10_000}
    fits["paper"] = models["SEP3"].fit(**batches, splits=4, nu=0.1)
    fits["additive"] = db.BoostedGAMLSS.from_formula("hgb ~ bbs(.)", train, "SEP3").fit()
    scores = pd.DataFrame({name: fit.evaluate(test) for name, fit in fits.items()}).T
    print(f"\nTest scores; skill is the share of a constant Normal's CRPS saved\n{scores.round(4)}")

    loglik = fits["paper"].path.groupby("round")["batch_loglik"].first()
    fifths = loglik.groupby(5 * np.arange(len(loglik)) // len(loglik)).mean()
    print("\nBatch log-likelihood in each fifth of the paper's run:", *fifths.round(3))

    # Step 3. Which features matter, and to which parameter?
    best = fits[scores.loc[list(models), "crps"].idxmin()]
    print(f"\nContributions under {best.family.name}\n{best.importance().head(12).round(3)}")

    # Step 4. The risk of anaemia is the probability of a haemoglobin below 110 g/L.
    risks = test.assign(
        predicted=best.get_distribution(test).cdf(110), observed=test["hgb"] < 110
    ).groupby(country(test).rename("country"))
    table = risks[["predicted", "observed"]].mean()
    print(f"\nPr(hgb < 110) in the simulated countries\n{table.round(3)}")

    if output:
        draw(best, fits["paper"], test, output, points=12 if small else 50)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="simulate 5,000 children")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save the figures here")
    main(**vars(parser.parse_args()))
