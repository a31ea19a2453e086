"""LDL and HDL cholesterol on 1,179 variants: a Manhattan plot before and after deselection.

The analysis follows Strömer et al., whose UK Biobank data are not public. All data here are
SIMULATED: the genotypes, the responses, and the variants' chromosomes and positions.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import distboost as db


def simulated_positions(variants: pd.Index) -> pd.DataFrame:
    """Scatter the variants, in their order, over 22 chromosomes of falling length."""
    ends = np.linspace(240e6, 45e6, 22).cumsum()
    along = np.sort(np.random.default_rng(0).uniform(0, ends[-1], len(variants)))
    chromosome = ends.searchsorted(along)
    position = (along - np.append(0, ends)[chromosome]).astype(int)
    return pd.DataFrame({"chromosome": chromosome + 1, "position": position}, variants)


def main(small: bool = False, output: Path | None = None) -> None:
    n, p = (3000, 60) if small else (20_000, 1179)
    data, _ = db.datasets.make_biobank(n + n // 2, p)
    train, validation, test = data[:n], data[n : -n // 4], data[-n // 4 :]
    print(f"Simulated cohort: {n:,} people for training, {p:,} variants")

    # Each variant may act linearly on both locations, both shapes and the dependence.
    family = db.Copula("gumbel", margins=("LOGLOG", "LOGLOG"))
    model = db.BoostedGAMLSS.from_formula("ldl + hdl ~ .", train, family=family)
    # Small steps, as in the paper, let in many weak variants, which deselection then removes.
    result = model.fit(step="optimal", validation=validation)
    sparse = result.deselect(tau=0.01)

    fits = {"constant": result.at(0), "boosted": result, "deselected": sparse}
    table = pd.DataFrame({
        name: {parameter: len(terms) for parameter, terms in fit.selected.items()}
        for name, fit in fits.items()
    }).T  # fmt: skip
    pairs = test[["ldl", "hdl"]].to_numpy()
    table["nll"] = [-fit.get_distribution(test).logpdf(pairs).mean() for fit in fits.values()]
    print(f"\nVariants per parameter, and the negative log-likelihood of {len(test):,} others")
    print(table.round(3))

    # Genotypes from db.read_plink bring their own positions, and need no such table.
    positions = simulated_positions(data.columns.drop(["ldl", "hdl"]))
    print("\nThe largest absolute coefficients, at simulated positions")
    print(sparse.manhattan_table(positions).nlargest(5, "after").round(4).to_string(index=False))

    if output:
        output.mkdir(parents=True, exist_ok=True)
        figures = {
            "manhattan": sparse.plot_manhattan(positions),
            "contributions": sparse.plot_contributions(parameter=["mu1", "mu2"], top=30),
        }
        for name, figure in figures.items():
            figure.suptitle("Simulated genotypes and positions")
            figure.savefig(output / f"genotypes-{name}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="use 3,000 people and 60 variants")
    parser.add_argument("--output", type=Path, metavar="DIR", help="save the figures here")
    main(**vars(parser.parse_args()))
