"""A trial with repeated measures: from one row for each patient to a paper's tables and figure.

A drug is compared with a placebo on systolic pressure at four visits. It may lower the pressure,
and also steady it, so both the mean and the standard deviation depend on the arm.

The data are SIMULATED. By week 12 the drug truly lowers the mean by 8 mmHg, and throughout it
multiplies the standard deviation within a patient by 0.75.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import distboost as db

WEEKS = [2, 4, 8, 12]
LABELS = {
    "sbp": "Systolic pressure", "arm": "Arm", "placebo": "Placebo", "drug": "Drug", "week": "Week",
    "baseline": "Baseline (mmHg)", "age": "Age (years)", "sex": "Sex", "female": "Female",
    "male": "Male", "patient": "Patient",
}  # fmt: skip


def simulate(n: int) -> pd.DataFrame:
    """As a trial's database exports it: a column for each visit, empty after a patient left."""
    rng = np.random.default_rng(0)
    raw = pd.DataFrame({
        "patient": [f"P{i:03}" for i in range(n)],
        "arm": rng.permutation(np.resize(["placebo", "drug"], n)),
        "sex": rng.choice(["female", "male"], n),
        "age": rng.integers(40, 80, n),
        "baseline": rng.normal(155, 10, n).round(),
    })  # fmt: skip
    own = 55 + 0.55 * raw.baseline + 0.15 * raw.age + rng.normal(0, 6, n)
    treated, visits = raw.arm == "drug", rng.choice([1, 2, 3, 4], n, p=[0.04, 0.04, 0.04, 0.88])
    for i, (week, effect) in enumerate(zip(WEEKS, [-3, -6, -7.5, -8], strict=True)):
        sbp = rng.normal(own - 0.2 * week + effect * treated, np.where(treated, 6, 8))
        raw[f"sbp{week}"] = np.where(i < visits, sbp.round(), np.nan)
    return raw


def main(small: bool = False, output: Path | None = None) -> None:
    raw = simulate(100 if small else 240)

    # One row for each visit.
    visits = pd.wide_to_long(raw, "sbp", "patient", "week").reset_index().dropna(subset="sbp")
    visits["week"] = pd.Categorical(visits.week)
    # A factor's first level is its reference, and levels are sorted unless the formula lists them.
    arm = 'C(arm, levels=c("placebo", "drug"))'

    # The protocol fixes the terms, so nothing is selected, and each has a p-value.
    def fit(terms: str) -> db.BoostedGAMLSSResults:
        formulas = {"mu": f"sbp ~ {terms} + brandom(patient)", "sigma": f"~ {arm}"}
        return db.BoostedGAMLSS.from_formula(formulas, visits).fit(select=False)

    crude, adjusted = fit(f"{arm} * week"), fit(f"{arm} * week + baseline + age + sex")
    coefficients = db.coefficient_table(
        {"Unadjusted": crude, "Adjusted": adjusted},
        labels=LABELS,
        per={"baseline": 10, "age": 10},
        title=f"Simulated trial of {len(raw)} patients: mixed models of systolic pressure (mmHg)",
    )
    coefficients.notes.append("Arm is the effect at week 2, and Week that under placebo.")

    # The trial's question is a contrast: drug against placebo at each visit, over all patients.
    at = {"week": WEEKS}
    difference = adjusted.contrast("arm", at=at)
    risk = adjusted.contrast("arm", ("above", 140), comparison="ratio", at=at)
    names = ["Difference in mean (mmHg)", "Ratio of risks above 140 mmHg"]
    both = pd.concat([difference.assign(measure=names[0]), risk.assign(measure=names[1])])
    effects = db.JournalTable.from_frame(
        both[["measure", "week", "estimate", "lower", "upper", "pvalue"]],
        labels={"measure": "Drug against placebo", "week": "Week", "estimate": "Estimate (95% CI)"},
        title="Simulated trial: the effect of the drug at each visit",
        notes=["Adjusted for baseline pressure, age and sex, and averaged over the patients."],
    )
    print(coefficients, effects, sep="\n\n")

    if output:
        output.mkdir(parents=True, exist_ok=True)
        figures = {
            "visits": draw_visits(adjusted, visits, difference),
            "forest": adjusted.plot_forest(labels=LABELS, per={"baseline": 10, "age": 10}),
        }
        for name, figure in figures.items():
            figure.suptitle("Simulated trial")
            figure.savefig(output / f"trial-{name}.png")
        for name, table in {"coefficients": coefficients, "effects": effects}.items():
            (output / f"trial-{name}.tex").write_text(table.as_latex(f"tab:{name}"), "utf-8")
            (output / f"trial-{name}.html").write_text(table.as_html(), "utf-8-sig")


def draw_visits(
    result: db.BoostedGAMLSSResults, visits: pd.DataFrame, difference: pd.DataFrame
) -> plt.Figure:
    """Each plot's numbers are a frame, so a figure can also be drawn to a journal's own style."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")

    def draw(ax: plt.Axes, table: pd.DataFrame, column: str, shift: float, **looks: str) -> None:
        errors = table[column] - table.lower, table.upper - table[column]
        ax.errorbar(np.add(WEEKS, shift), table[column], errors, capsize=3, **looks)
        ax.set(xticks=WEEKS, xlabel="Week")
        ax.spines[["top", "right"]].set_visible(False)

    for arm, looks, shift in (("placebo", "o--C1", -0.08), ("drug", "s-C0", 0.08)):
        means = result.marginal_effect(
            "week", at={"arm": arm}, over=visits, max_rows=None, random_effects="marginal"
        )
        draw(left, means, "value", shift, fmt=looks, label=LABELS[arm])
    left.set(ylabel="Systolic pressure (mmHg)", title="Adjusted mean (95% CI)")
    left.legend(frameon=False)
    draw(right, difference, "estimate", 0, fmt="o-k")
    right.axhline(0, color="grey", linestyle="--", linewidth=0.9)
    right.set(ylabel="Difference (mmHg)", title="Drug against placebo (95% CI)")
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="simulate 100 patients")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save tables and figures here")
    main(**vars(parser.parse_args()))
