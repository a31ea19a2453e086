"""A tutorial: from weights of children under five to a growth reference's tables and charts.

A growth chart shows centiles of a measurement by age. The spread and the skewness of weight change
as children grow, so a model of the mean alone gives wrong centiles. We model the whole
distribution, check it on children that it has not seen, and then read the chart.

The data are SIMULATED, so that we can compare with the truth. They are no clinical reference.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import distboost as db

CENTILES = np.array([3, 15, 50, 85, 97])
LABELS = {"weight": "Weight (kg)", "age": "Age (months)", "boy": "Boys", "girl": "Girls"}


def true_weight(children: pd.DataFrame) -> Any:
    """In kg, by age in months. BCCG has a median mu, a relative spread sigma and a skewness nu."""
    age, boy = children["age"], children["sex"] == "boy"
    median = 3.3 + 4.2 * (1 - np.exp(-age / 4)) + 0.18 * age
    spread = 0.11 + 0.03 * np.exp(-age / 3) + 0.0007 * age
    return db.family("BCCG")(mu=median * (1 + 0.06 * boy), sigma=spread, nu=0.2 - age / 50)


def simulate(n: int, seed: int) -> pd.DataFrame:
    """A tenth are weighed at birth, and infants more often than older children."""
    rng = np.random.default_rng(seed)
    age = np.where(rng.random(n) < 0.1, 0, 60 * rng.random(n) ** 2).round(1)
    children = pd.DataFrame({"age": age, "sex": rng.choice(["boy", "girl"], n)})
    return children.assign(weight=true_weight(children).rvs(random_state=rng).round(2))


def share_below(fit: Any, children: pd.DataFrame) -> pd.Series:
    """The percentage of children below each centile curve."""
    centile = 100 * fit.get_distribution(children).cdf(children["weight"])
    return pd.Series({f"{c}%": 100 * np.mean(centile < c) for c in CENTILES})


def main(small: bool = False, output: Path | None = None) -> None:
    n = 1500 if small else 6000
    train, test = simulate(n, seed=1), simulate(n, seed=2)
    print(f"Simulated data: {n:,} children to fit, and {n:,} to check the fit")

    # Step 1. Ordinary regression: a smooth mean, and one Normal spread for all. Growth is fastest
    # just after birth, so the curve is drawn along the root of age, which stretches that time.
    # fit() chooses the terms, and how smooth each curve is.
    formula = "weight ~ bbs(sqrt(age)) + sex"
    ordinary = db.BoostedGAMLSS.from_formula({"mu": formula}, train, family="NO").fit()

    # Step 2. The LMS method of growth charts is the family BCCG. One formula for all parameters
    # lets each depend on age and sex. With a log link, boys are heavier by a percentage.
    family = db.family("BCCG", links={"mu": "log"})
    lms = db.BoostedGAMLSS.from_formula(formula, train, family=family).fit()

    # Step 3. Soft trees need no formula of this kind: they find curves and interactions themselves.
    # We give them a log-normal distribution.
    trees = db.BoostedSoftTrees.from_formula("weight ~ .", train, family="LOGNO").fit()
    fits = {"ordinary": ordinary, "LMS": lms, "trees": trees}

    # Step 4. Check. Below a right 3% curve lie 3% of new children, at every age. The ordinary
    # model's curves are too far apart for infants and too close for older children.
    groups = {"in the first year": test[test["age"] < 12], "from age 3": test[test["age"] >= 36]}
    for group, children in groups.items():
        shares = pd.DataFrame({name: share_below(fit, children) for name, fit in fits.items()})
        print(f"\nPercentage of new children below each curve, {group}\n{shares.T.round(1)}")

    # Step 5. The reference: L, M, S and the centiles by age, and how sure the outer ones are.
    ages = {"age": [0, 1, 3, 6, 12, 18, 24, 36, 48, 60]}
    reference = lms.centile_table(
        "age", CENTILES, parameters=True, by="sex", at=ages, labels=LABELS,
        title="Simulated reference for weight by age",
    )  # fmt: skip
    limits = lms.centile_table(
        "age", z_scores=[-2, 0, 2], by="sex", at={"age": [1, 12, 36]}, labels=LABELS,
        interval="pointwise", digits=2, title="Simulated reference: weights at z-scores",
    )  # fmt: skip
    print(f"\n{reference}\n\n{limits}")
    chart = reference.frame
    truth = true_weight(chart).ppf(CENTILES[:, None] / 100).T
    error = np.abs(chart.filter(like="%") / truth - 1).max(axis=None)
    print(f"\nLargest difference from the true centiles: {error:.1%}")

    girl = pd.DataFrame({"age": [24], "sex": ["girl"], "weight": [9.5]})
    z = lms.get_prediction(girl, which="zscore").summary_frame().iloc[0]
    print(
        f"A girl of 9.5 kg at 24 months has the z-score {z.predicted:.2f} "
        f"(95% CI {z.ci_lower:.2f} to {z.ci_upper:.2f})"
    )

    # Step 6. Draw. A worm that stays in its band means that the model fits in that age group.
    if output:
        output.mkdir(parents=True, exist_ok=True)
        figures = {
            "worms-ordinary": ordinary.plot_residuals(test, "worm", by="age"),
            "worms-lms": lms.plot_residuals(test, "worm", by="age"),
            "centiles": lms.plot_centiles("age", CENTILES, by="sex", labels=LABELS),
            "z-scores": lms.plot_centiles(
                "age", z_scores=[-3, -2, 0, 2, 3], by="sex", labels=LABELS, interval="pointwise"
            ),
            "trees": trees.plot_centiles("age", [5, "mean", 95], at={"sex": "girl"}, labels=LABELS),
        }
        # A plot is an ordinary Matplotlib figure, so we can add the true 5% and 95% curves.
        girls = pd.DataFrame({"age": np.linspace(0, 60), "sex": "girl"})
        true_limits = np.transpose(true_weight(girls).interval(0.9))
        figures["trees"].axes[0].plot(girls["age"], true_limits, "k--", linewidth=1)
        figures["trees"].axes[0].set_title("Girls: soft trees, and the true centiles (dashed)")
        for name, figure in figures.items():
            figure.suptitle("Simulated growth reference")
            figure.savefig(output / f"growth-{name}.png")
        for name, table in {"reference": reference, "limits": limits}.items():
            (output / f"growth-{name}.tex").write_text(table.as_latex(f"tab:{name}"), "utf-8")
        chart.to_csv(output / "growth-reference.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="fit to 1,500 children")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save tables and figures here")
    main(**vars(parser.parse_args()))
