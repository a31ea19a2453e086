"""How often 5% tests reject a true hypothesis, with select=False, in small samples.

Run ``python validation/studies/error_rates.py [replicates]``; README.md has the figures.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import distboost as db

ALPHA = 0.05
#: Parameters of families with shapes, kinks or point masses, whose curvature is the hardest to get.
FAMILIES = {
    "TF": (1, 2, 4), "SEP3": (1, 2, 1.5, 1.5), "ST3": (1, 2, 1.5, 4), "JSU": (1, 2, 0.8, 1.5),
    "GG": (5, 0.4, 1.5), "BCTo": (5, 0.15, 0.5, 4), "BCPEo": (5, 0.15, 0.5, 1.5),
    "ZAGA": (5, 0.6, 0.3), "BEINF": (0.4, 0.4, 0.2, 0.3), "ZINBI": (12, 0.3, 0.3),
}  # fmt: skip


def fit(
    formula: str | dict[str, str], data: pd.DataFrame, family: str = "NO", **options: str
) -> db.BoostedGAMLSSResults:
    formula = {"mu": formula} if isinstance(formula, str) else formula
    model = db.BoostedGAMLSS.from_formula(formula, data, family, **options)
    return model.fit(select=False, threads=1, progress=False)


def smooths(rng: np.random.Generator) -> dict[str, bool]:
    data = pd.DataFrame(rng.uniform(-1, 1, (200, 2)), columns=["x", "z"])
    curve = np.sin(3 * data.x)
    data["y"], data["event"] = rng.normal(curve), rng.binomial(1, expit(curve))
    normal = fit({"mu": "y ~ bbs(x) + bbs(z)", "sigma": "~ bbs(z)"}, data)
    pvalues = normal.wald_test_terms().table.pvalue
    binary = fit("event ~ bbs(x) + bbs(z)", data, "BI").wald_test_terms().table.pvalue
    ratio = fit("y ~ bbs(x) + bbs(z)", data).compare_lr_test(fit("y ~ bbs(x)", data))
    return {
        "A smooth in a Normal mean, 200 rows": pvalues["mu-bbs(z)"] < ALPHA,
        "A smooth in a Normal scale, 200 rows": pvalues["sigma-bbs(z)"] < ALPHA,
        "A smooth in a logit, 200 rows": binary["mu-bbs(z)"] < ALPHA,
        "A smooth in a Normal mean by likelihood ratio, 200 rows": ratio.pvalue < ALPHA,
    }


def trial(rng: np.random.Generator) -> dict[str, bool]:
    """20 people in two arms, each with 2 to 6 visits."""
    who = np.repeat(np.arange(20), rng.integers(2, 7, 20))
    data = pd.DataFrame({"who": who, "arm": who % 2, "t": rng.normal(size=len(who))})
    level = rng.normal(size=20)[who]
    data["y"], data["count"] = rng.normal(level + data.t), rng.poisson(np.exp(1 + level / 2))
    mixed = fit("y ~ arm + t + brandom(who)", data)
    counts = fit("count ~ arm + t + brandom(who)", data, "PO")
    lower, upper = mixed.variance_components().loc[0, ["lower", "upper"]]
    clustered = fit("y ~ arm + t", data, groups="who")
    return {
        "An arm beside a random effect, 20 people": mixed.pvalues["mu-arm"] < ALPHA,
        "The same for counts": counts.pvalues["mu-arm"] < ALPHA,
        "That random effect's sd, by its interval": lower > 1 or upper < 1,
        "The residual sd beside it": mixed.pvalues["sigma-1"] < ALPHA,
        "An arm with clustered errors, 20 people": clustered.pvalues["mu-arm"] < ALPHA,
    }


def survey(rng: np.random.Generator) -> dict[str, bool]:
    data = pd.DataFrame({"x": rng.normal(size=200), "w": rng.lognormal(size=200)})
    data["y"] = rng.normal(0, np.exp(0.3 * data.x))
    return {
        "A slope under sampling weights, 200 rows": fit("y ~ x", data, weights="w").pvalues["mu-x"]
        < ALPHA
    }


def families(rng: np.random.Generator) -> dict[str, bool]:
    name = str(rng.choice(list(FAMILIES)))
    y = db.family(name)(*FAMILIES[name]).rvs(500, random_state=rng)
    data = pd.DataFrame({"x": rng.uniform(size=500), "y": y})
    pvalues = fit({"mu": "y ~ x", "sigma": "~ x"}, data, name).pvalues
    return {
        f"A slope in {parameter}, over ten families with shapes, 500 rows": pvalues[
            f"{parameter}-x"
        ]
        < ALPHA
        for parameter in ("mu", "sigma")
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| True hypothesis | Rejected |\n|---|---|")
    for number, design in enumerate((smooths, trial, survey, families)):
        outcomes = pd.DataFrame(design(np.random.default_rng([number, i])) for i in range(count))
        for name, share in outcomes.mean().items():
            print(f"| {name} | {share:.1%} |", flush=True)
