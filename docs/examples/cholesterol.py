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

LABELS = {
    "non_hdl": "Non-HDL", "hdl": "HDL", "sex": "Sex", "female": "Female", "male": "Male",
    "smoker": "Ever smoked", "no": "No", "yes": "Yes", "bmi": "BMI", "hba1c": "HbA1c",
    "saturated_fat": "saturated fat", "systolic": "systolic pressure", "sedentary": "sitting time",
}  # fmt: skip
UNITS = {
    "non_hdl": "Non-HDL (mg/dL)", "hdl": "HDL (mg/dL)", "age": "Age (years)", "waist": "Waist (cm)",
}  # fmt: skip


def main(small: bool = False, output: Path | None = None) -> None:
    lipids = db.datasets.load_lipids().iloc[: 1200 if small else None]
    train = lipids.sample(frac=0.8, random_state=0)
    test = lipids.drop(train.index)
    # A few test people have a BMI or pulse beyond all in training. They are scored like the rest.
    warnings.simplefilter("ignore", db.ExtrapolationWarning)

    # Sex and smoking are the question, so they stay and are tested. Every other covariate may act,
    # smoothly, on both medians, both shapes and the correlation, and the data choose among them.
    # Log-logistic margins have the heavy tails that log-normal ones would miss here.
    family = db.Copula("gaussian", margins=("LOGLOG", "LOGLOG"))
    formula = "non_hdl + hdl ~ keep(sex) + keep(smoker) + bbs(.)"
    result = db.BoostedGAMLSS.from_formula(formula, train, family=family).fit()
    sparse = result.deselect(tau=0.01)
    print(sparse.summary())

    fits = {"constant": result.at(0), "full": result, "deselected": sparse}
    scores = pd.DataFrame({name: fit.evaluate(test) for name, fit in fits.items()}).T
    scores.insert(0, "terms", [sum(map(len, fit.selected.values())) for fit in fits.values()])
    print(f"\nHeld-out scores on {len(test):,} people (lower is better)\n{scores.round(3)}")

    # Report from the full fit: deselection may drop a weak confounder.
    shown = {"terms": ["sex", "smoker"], "labels": LABELS}
    title = "Cholesterol by sex and smoking, NHANES 2017-2018"
    coefficients = result.coefficient_table(**shown, title=title)
    coefficients.notes.insert(1, "A greater shape means a smaller spread.")
    coefficients.notes.append("The fit chose which of these act on each parameter.")

    # The joint distribution answers joint questions.
    def at_risk(pair: Any) -> Any:
        return pair.margins[1].cdf(40) - pair.cdf([160, 40])

    both = result.get_prediction(test, which=at_risk, average=True).summary_frame().iloc[0]
    observed = ((test.non_hdl > 160) & (test.hdl <= 40)).mean()
    contrasts = result.contrast(["sex", "smoker"], [at_risk, "kendall_tau"])
    questions = db.JournalTable.from_frame(
        contrasts[["quantity", "contrast", "estimate", "lower", "upper", "pvalue"]],
        labels={
            "quantity": "", "contrast": "Contrast", "estimate": "Difference (95% CI)",
            "at_risk": "Risk of both limits", "male - female": "Men against women",
            "yes - no": "Smokers against others",
        },
        digits=3, title="Joint risk and dependence, averaged over the sample",
        notes=["Both limits: non-HDL above 160 mg/dL, with HDL of 40 mg/dL or less."],
    )  # fmt: skip
    print(f"\n{coefficients}\n\n{questions}\n")
    print(
        f"Both limits among the held-out people: {both.predicted:.1%} predicted (95% CI "
        f"{both.ci_lower:.1%} to {both.ci_upper:.1%}), {observed:.1%} observed"
    )
    print(f"Build of the core: {db.BUILD}")

    if output:
        output.mkdir(parents=True, exist_ok=True)
        figures = {
            "contributions": sparse.plot_contributions(top=10),
            "forest": result.plot_forest(**shown),
            "effects": result.plot_effect(["age", "waist"], ["mu1", "mu2"]),
            "dependence": result.plot_marginal_effect("age", "kendall_tau"),
            "density": result.plot_density(over=test, by="sex", labels=LABELS | UNITS),
            "residuals": result.plot_residuals(test, rosenblatt=True),
        }
        # A plot is an ordinary Matplotlib figure, whose words can be changed.
        for panel in [*figures["effects"].axes, *figures["dependence"].axes]:
            panel.set(xlabel=UNITS[panel.get_xlabel()], title="")
        for name, figure in figures.items():
            figure.savefig(output / f"cholesterol-{name}.png")
        for name, table in {"coefficients": coefficients, "questions": questions}.items():
            (output / f"cholesterol-{name}.tex").write_text(table.as_latex(f"tab:{name}"), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="use 1,200 people")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save tables and figures here")
    main(**vars(parser.parse_args()))
