"""Non-HDL and HDL cholesterol, modelled jointly: fit, deselect, score, and report.

The data are adults of NHANES 2017-2018, US National Center for Health Statistics. Survey weights
are left out, so the estimates describe the sample.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import distboost as db

LABELS = {"non_hdl": "Non-HDL", "hdl": "HDL", "smoker": "Smoking", "no": "Never", "yes": "Ever"}
AXES = {
    "non_hdl": "Non-HDL (mg/dL)", "hdl": "HDL (mg/dL)", "age": "Age (years)", "waist": "Waist (cm)",
    "sex": "Sex", "female": "Female", "male": "Male",
}  # fmt: skip
# Log-logistic margins have the heavy tails that log-normal ones would miss here.
FAMILY = db.Copula("gaussian", margins=("LOGLOG", "LOGLOG"))


def at_risk(pair: Any) -> Any:
    """The probability of non-HDL above 160 mg/dL, with HDL of 40 mg/dL or less."""
    return pair.margins[1].cdf(40) - pair.cdf([160, 40])


def main(small: bool = False, output: Path | None = None) -> None:
    lipids = db.datasets.load_lipids().iloc[: 1200 if small else None]
    # A few test people have a BMI or pulse beyond all in training. They are scored like the rest.
    warnings.simplefilter("ignore", db.ExtrapolationWarning)
    explore(lipids, output)
    study_smoking(lipids, output)
    print(f"\nBuild of the core: {db.BUILD}")


def explore(lipids: pd.DataFrame, output: Path | None) -> None:
    """Every covariate may act, smoothly, on both medians, both shapes and the correlation."""
    train = lipids.sample(frac=0.8, random_state=0)
    test = lipids.drop(train.index)
    result = db.BoostedGAMLSS.from_formula("non_hdl + hdl ~ bbs(.)", train, family=FAMILY).fit()
    sparse = result.deselect(tau=0.01)
    print(sparse.summary())

    fits = {"constant": result.at(0), "full": result, "deselected": sparse}
    scores = pd.DataFrame({name: fit.evaluate(test) for name, fit in fits.items()}).T
    scores.insert(0, "terms", [sum(map(len, fit.selected.values())) for fit in fits.values()])
    print(f"\nHeld-out scores on {len(test):,} people (lower is better)\n{scores.round(3)}")

    # The joint distribution answers joint questions.
    observed = ((test.non_hdl > 160) & (test.hdl <= 40)).mean()
    print(
        "\nNon-HDL above 160 with HDL of 40 mg/dL or less: "
        f"{at_risk(sparse.get_distribution(test)).mean():.1%} predicted, {observed:.1%} observed"
    )
    if output:
        figures = {
            "contributions": sparse.plot_contributions(top=10),
            "effects": result.plot_effect(["age", "waist"], ["mu1", "mu2"], labels=AXES | LABELS),
            "dependence": result.plot_marginal_effect("age", "kendall_tau", labels=AXES),
            "density": sparse.plot_density(over=test, by="sex", labels=AXES),
            "residuals": sparse.plot_residuals(test, rosenblatt=True),
        }
        # A plot is an ordinary Matplotlib figure, whose words can be changed.
        for panel in figures["effects"].axes:
            panel.set(title="")
        save(figures, output)


def study_smoking(lipids: pd.DataFrame, output: Path | None) -> None:
    """For a question fixed beforehand, name the confounders and select nothing."""

    def fit(terms: str) -> db.BoostedGAMLSSResults:
        model = db.BoostedGAMLSS.from_formula(f"non_hdl + hdl ~ {terms}", lipids, family=FAMILY)
        return model.fit(select=False)

    models = {"Crude": fit("smoker"), "Adjusted": fit("smoker + sex + ethnicity + bbs(age)")}
    title = "Cholesterol by smoking, NHANES 2017-2018"
    coefficients = db.coefficient_table(models, terms="smoker", labels=LABELS, title=title)
    coefficients.notes.append("Ever: 100 cigarettes in life. A greater shape is a smaller spread.")

    contrasts = models["Adjusted"].contrast("smoker", [at_risk, "kendall_tau"])
    questions = db.JournalTable.from_frame(
        contrasts[["quantity", "estimate", "lower", "upper", "pvalue"]],
        labels={"quantity": "", "estimate": "Difference (95% CI)", "at_risk": "Joint risk"},
        digits=3,
        title="Ever against never smoking: the joint risk and the dependence",
        notes=[
            "Joint risk: of non-HDL above 160 mg/dL, with HDL of 40 mg/dL or less.",
            "Adjusted for sex, ethnicity and age, and averaged over the sample.",
        ],
    )
    print(f"\n{coefficients}\n\n{questions}")
    if output:
        save({"forest": db.plot_forest(models, terms="smoker", labels=LABELS)}, output)
        for name, table in {"coefficients": coefficients, "questions": questions}.items():
            (output / f"cholesterol-{name}.tex").write_text(table.as_latex(f"tab:{name}"), "utf-8")


def save(figures: dict[str, Any], output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(output / f"cholesterol-{name}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="use 1,200 people")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save tables and figures here")
    main(**vars(parser.parse_args()))
