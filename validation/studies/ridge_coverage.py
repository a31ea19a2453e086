"""How often a kept term's 95% interval covers its effect, beside a ridge of more columns than rows.

The rows are 100 families of four, with 600 columns that relatives share in part. The kept term
also runs in families, so a fit without the ridge would be too sure of it.
"""

import argparse

import numpy as np
import pandas as pd

import distboost as db

N, P, EFFECT = 400, 600, 0.3
#: The family, the formula of its second parameter, and the kind of covariance.
DESIGNS = {
    "Normal": ("NO", None, None),
    "Normal, HC1": ("NO", None, "HC1"),
    "Normal, its scale in a ridge too": ("NO", "ridge(. - x)", None),
    "Gamma": ("GA", None, None),
    "Poisson": ("PO", None, None),
    "Binary": ("BI", None, None),
}


def simulated(design: str, rng: np.random.Generator) -> pd.DataFrame:
    columns = rng.normal(size=(N // 4, P)).repeat(4, axis=0) + rng.normal(size=(N, P))
    x = rng.normal(size=N // 4).repeat(4) + 0.5 * rng.normal(size=N)
    location, scale = (columns @ rng.normal(size=(P, 2)) / np.sqrt(2 * P)).T
    eta, (family, second, _) = EFFECT * x + 0.7 * location, DESIGNS[design]
    y = {
        "NO": eta + 0.7 * rng.normal(size=N) * np.exp(0.4 * scale * bool(second)),
        "GA": np.exp(eta) * rng.gamma(3, size=N),
        "PO": rng.poisson(np.exp(1 + eta)),
        "BI": rng.logistic(size=N) < eta,
    }[family]
    return pd.DataFrame(columns).add_prefix("s").assign(x=x, y=y)


def replicate(design: str, seed: int) -> tuple[float, bool, bool]:
    """The estimate's error, and whether the interval covers with the ridge and without."""
    data, (family, second, cov_type) = (
        simulated(design, np.random.default_rng(seed)),
        DESIGNS[design],
    )
    formula = {"mu": "y ~ keep(x) + ridge(.)"} | ({"sigma": second} if second else {})
    fits = [
        db.BoostedGAMLSS.from_formula(own, data, family).fit(cov_type=cov_type, threads=1)
        for own in (formula, {"mu": "y ~ keep(x)"})
    ]
    limits = (own.conf_int().loc["mu-x"] for own in fits)
    return fits[0].params["mu-x"] - EFFECT, *(lower < EFFECT < upper for lower, upper in limits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    count = parser.parse_args().replicates
    for design in DESIGNS:
        bias, beside, alone = np.mean([replicate(design, seed) for seed in range(count)], axis=0)
        print(
            f"{design}: bias {bias:.3f}, coverage {beside:.1%}, without the ridge {alone:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
