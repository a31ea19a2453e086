"""A diagnosis with a biomarker: diabetes and glycated haemoglobin (HbA1c), modelled jointly.

One model gives each person's risk, the biomarker's distribution with and without the diagnosis,
and the risk at any measured value. The data are adults of NHANES 2017-2018, US National Center for
Health Statistics. Survey weights are left out, so the estimates describe the sample.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import distboost as db

FORMULA = "diagnosed + hba1c ~ bbs(age) + bbs(waist) + bbs(hdl) + bbs(pulse) + sex + ethnicity"
# HbA1c is skewed and has a long tail, which the Box-Cox t follows.
MARGINS = ("BI", "BCTo")


def main(small: bool = False, output: Path | None = None) -> None:
    people = db.datasets.load_lipids().iloc[: 1500 if small else None]
    people = people.assign(diagnosed=people.diabetes == "yes")
    train = people.sample(frac=0.75, random_state=0)
    test = people.drop(train.index)
    warnings.simplefilter("ignore", db.ExtrapolationWarning)

    # Gumbel's copula is tightest where both are high, as a diagnosis and its marker should be.
    fits = {
        name: db.BoostedGAMLSS.from_formula(FORMULA, train, db.Copula(name, MARGINS)).fit()
        for name in ("independence", "gaussian", "gumbel")
    }
    scores = {
        name: -fit.get_distribution(test).logpdf(test[["diagnosed", "hba1c"]]).mean()
        for name, fit in fits.items()
    }
    print(f"Held-out NLL on {len(test):,} people (lower is better)")
    print(pd.Series(scores).round(3).to_string(), end="\n\n")
    result = fits["gumbel"]
    print(result.summary())

    joint = result.get_distribution(test)
    risks = {"covariates": joint.margins[0].mean(), "with HbA1c": joint.given(1, test.hba1c).mean()}
    print("\nHeld-out Brier score of the diagnosis")
    for name, risk in risks.items():
        print(f"{name:<14}{np.mean((risk - test.diagnosed) ** 2):.4f}")

    undiagnosed = joint.probability([0, 6.45], [0, np.inf]).mean()
    observed = (~test.diagnosed & (test.hba1c >= 6.5)).mean()
    print("\nHbA1c of 6.5% or more, and no diagnosis")
    print(f"{undiagnosed:.1%} predicted, {observed:.1%} observed")

    person = pd.DataFrame(
        {"age": [60], "waist": 105, "hdl": 45, "pulse": 72, "sex": "female", "ethnicity": "white"}
    )
    own, levels = result.get_distribution(person), np.array([5.5, 6.0, 6.5, 7.0])
    print("\nA woman of 60 with a waist of 105 cm")
    print(
        pd.DataFrame({"HbA1c": levels, "chance of a diagnosis": own.given(1, levels).mean()})
        .round(2)
        .to_string(index=False)
    )
    medians = own.given(0, [0, 1]).median()
    print(f"Her median is {medians[0]:.1f}% without a diagnosis, and {medians[1]:.1f}% with one.")

    if output:
        output.mkdir(parents=True, exist_ok=True)
        figures = {
            "effects": result.plot_effect(["age", "waist"], ["mu1", "mu2"]),
            "density": result.plot_density(over=test),
            "reliability": result.plot_reliability(test),
        }
        for name, figure in figures.items():
            figure.savefig(output / f"diabetes-{name}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="use 1,500 people")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save figures here")
    main(**vars(parser.parse_args()))
