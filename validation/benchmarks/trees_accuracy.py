"""Soft trees with plain ``fit()`` beside tuned tree boosters, on real and simulated data."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import trees_data
import trees_peers
from measure import show

import distboost as db

#: The least test CRPS of LightGBMLSS, XGBoostLSS, NGBoost, CatBoost, hessboost and a two-stage
#: LightGBM on these splits, each tuned as in trees_peers.py. Only the last two are run here.
BEST_OF_SIX = {"dbbmi": 1.156364, "rent99": 73.559511, "diamonds": 0.046819, "CPS1988": 0.282535}


def real_sets(names: list[str], folder: Path | None) -> None:
    print("real data, Normal family: test CRPS over the best peer's")
    ratios = {}
    for name in names:
        train, test = trees_data.load(name, folder)
        best = BEST_OF_SIX.get(name) or min(
            trees_peers.crps(peer(*trees_peers.inputs(train, "y")), train, test, "y")
            for peer in (trees_peers.tuned_hessboost, trees_peers.two_stage_lightgbm)
        )
        ours = db.BoostedSoftTrees.from_formula("y ~ .", train).fit(progress=False).evaluate(test)
        ratios[name] = ours.crps / best
        show(
            f"{name}, {len(train):,} rows: {ours.crps:.4g} over {best:.4g}", ratios[name], most=1.04
        )
    logs = np.log(pd.Series(ratios))
    for peers, part in logs.groupby(np.where(logs.index.isin(BEST_OF_SIX), "six", "two")):
        show(f"geometric mean of {len(part)} sets with {peers} peers", np.exp(part.mean()), most=1)


def friedman() -> None:
    print("Friedman's function: 5,000 training rows")
    data, _ = db.datasets.make_friedman(10_000)
    train, test = data[:5000], data[5000:]
    result = db.BoostedSoftTrees.from_formula("y ~ .", train).fit(progress=False)
    kept = {term for terms in result.deselect(progress=False).selected.values() for term in terms}
    show("BoostedSoftTrees: CRPS", result.evaluate(test).crps, most=0.5)
    show("noise features after deselection", len(kept & {"x7", "x8", "x9", "x10"}), most=0)
    show(
        "SoftTree: CRPS",
        db.SoftTree.from_formula("y ~ .", train).fit(progress=False).evaluate(test).crps,
    )


def curve(x: np.ndarray) -> np.ndarray:
    return np.sin(3 * x) + 1.5 * (x > 0.3)


def fitted_curves(data: pd.DataFrame, grid: pd.DataFrame) -> dict[str, np.ndarray]:
    """A distributional forest's Normal mean is the mean under the forest's weights."""
    from sklearn.ensemble import RandomForestRegressor

    forests = [
        RandomForestRegressor(200, min_samples_leaf=size, oob_score=True, random_state=0)
        for size in (5, 10, 20, 40)
    ]
    forest = max((each.fit(data[["x"]], data.y) for each in forests), key=lambda f: f.oob_score_)
    weights = np.zeros((len(grid), len(data)))
    for new, old in zip(forest.apply(grid).T, forest.apply(data[["x"]]).T, strict=True):
        neighbours = new[:, None] == old
        weights += neighbours / neighbours.sum(axis=1, keepdims=True)
    return {
        "BoostedSoftTrees": db.BoostedSoftTrees.from_formula("y ~ x", data).fit().predict(grid),
        "SoftTree": db.SoftTree.from_formula("y ~ x", data).fit().predict(grid),
        "LightGBM": trees_peers.two_stage_lightgbm(data[["x"]], data.y)(grid)[0],
        "Distributional forest": weights @ data.y / weights.sum(axis=1),
    }


def jump(picture: Path | None) -> None:
    print("a curve with a jump, 1,000 rows: root mean square error of the mean, over five seeds")
    grid, errors = pd.DataFrame({"x": np.linspace(-1, 1, 1000)}), []
    for seed in reversed(range(5)):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, 1000)
        data = pd.DataFrame({"x": x, "y": rng.normal(curve(x), 0.4)})
        means = pd.DataFrame(fitted_curves(data, grid))
        errors.append((means.sub(curve(grid.x), axis=0) ** 2).mean())
    error = np.sqrt(pd.DataFrame(errors).mean())
    for name, value in error.items():
        show(str(name), value)
    show("BoostedSoftTrees over the better peer", error.iloc[0] / error[2:].min(), most=1)
    if picture:
        draw(data, grid.x, means, picture)


def draw(data: pd.DataFrame, x: pd.Series, means: pd.DataFrame, picture: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(
        2, 2, figsize=(8, 5.5), sharex=True, sharey=True, layout="constrained"
    )
    for panel, (name, mean) in zip(panels.flat, means.items(), strict=True):
        panel.scatter(data.x, data.y, s=2, color="0.8")
        panel.plot(x, curve(x), "k--", linewidth=1, label="truth")
        panel.plot(x, mean, color="C3", linewidth=1.2, label="fitted mean")
        panel.set_title(name)
    panels[0, 0].legend()
    figure.savefig(picture, dpi=90)


def main(sets: list[str], data: Path | None, picture: Path | None) -> None:
    friedman()
    jump(picture)
    real_sets(sets, data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=trees_data.SETS, default=list(trees_data.SETS))
    parser.add_argument("--data", type=Path, metavar="DIR", help="sets as NAME.csv.gz, with y")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="save the curve here")
    main(**vars(parser.parse_args()))
