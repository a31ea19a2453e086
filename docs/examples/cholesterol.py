"""Non-HDL and HDL cholesterol, modelled jointly: fit, deselect, summarise and score.

The data are adults of NHANES 2017-2018, US National Center for Health Statistics.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path

import pandas as pd

import distboost as db


def main(small: bool = False, output: Path | None = None) -> None:
    lipids = db.datasets.load_lipids().iloc[: 1200 if small else None]
    train = lipids.sample(frac=0.8, random_state=0)
    test = lipids.drop(train.index)
    # A few test people have a BMI or pulse beyond all in training. They are scored like the rest.
    warnings.simplefilter("ignore", db.ExtrapolationWarning)

    # Every covariate may act, smoothly, on both locations, both scales and the dependence.
    family = db.Copula("gaussian", margins=("LOGNO", "LOGNO"))
    model = db.BoostedGAMLSS.from_formula("non_hdl + hdl ~ bbs(.)", train, family=family)
    result = model.fit()
    sparse = result.deselect(tau=0.01)
    print(sparse.summary())

    fits = {"constant": result.at(0), "full": result, "deselected": sparse}
    scores = pd.DataFrame({name: fit.evaluate(test) for name, fit in fits.items()}).T
    scores.insert(0, "terms", [sum(map(len, fit.selected.values())) for fit in fits.values()])
    print(f"\nHeld-out scores on {len(test):,} people (lower is better)\n{scores.round(3)}")

    # The joint distribution answers joint questions.
    people = sparse.get_distribution(test)
    both = people.margins[1].cdf(40) - people.cdf([[160, 40]] * len(test))
    observed = ((test.non_hdl > 160) & (test.hdl <= 40)).mean()
    print(
        f"\nNon-HDL above 160 with HDL of 40 mg/dL or less: {both.mean():.1%} predicted, ", end=""
    )
    print(f"{observed:.1%} observed")
    print(f"Build of the core: {db.BUILD}")
    if output:
        draw(result, sparse, test, output, resamples=10 if small else 100)


def draw(
    result: db.BoostedGAMLSSResults,
    sparse: db.BoostedGAMLSSResults,
    test: pd.DataFrame,
    output: Path,
    resamples: int,
) -> None:
    """The figures. Stability selection and the bands each fit the model ``resamples`` times."""
    stability = result.model.stability_selection(q=10, pfer=1, n=resamples)
    figures = {
        "risk": result.plot_risk(),
        "paths": result.plot_paths(["mu1", "mu2"]),
        "contributions": sparse.plot_contributions(top=10),
        "thresholds": result.plot_deselection_path(cv=2),
        "stability": stability.plot(),
        "effects": sparse.plot_effect(["age", "waist"], bootstrap=sparse.bootstrap(resamples)),
        "dependence": result.plot_marginal_effect("age", "kendall_tau"),
        "density": sparse.plot_density(over=test, by="sex"),
        "residuals": sparse.plot_residuals(test, rosenblatt=True),
    }
    output.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(output / f"cholesterol-{name}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="use 1,200 people")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save the figures here")
    main(**vars(parser.parse_args()))
