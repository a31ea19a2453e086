"""How often the 95% intervals of a plain ``fit()`` hold the truth."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import distboost as db

Curve = Callable[[Any], Any]
COLUMNS = [f"x{j}" for j in range(1, 7)]
CENTILES = (0.03, 0.5, 0.97)
NEW_ROWS = 100
#: Lower seeds served to choose the prior of the smoothness.
FIRST_SEED = 1000


def wave(x: Any) -> Any:
    return np.sin(2 * np.pi * x)


def bump(x: Any) -> Any:
    return np.exp(-30 * (x - 0.6) ** 2)


def bend(x: Any) -> Any:
    """So near a line that a fit often takes it for one."""
    return 0.6 * x + 0.4 * x**2


def peaks(x: Any) -> Any:
    """Gu and Wahba's test function."""
    return 0.2 * x**11 * (10 * (1 - x)) ** 6 + 10 * (10 * x) ** 3 * (1 - x) ** 10


def arch(x: Any) -> Any:
    return np.sin(np.pi * x)


def rise(x: Any) -> Any:
    return np.exp(2 * x)


def line(x: Any) -> Any:
    return x


@dataclass(frozen=True)
class Design:
    family: Any
    responses: list[str]
    #: For each parameter, its constant and, by column, the size and shape of each effect.
    predictors: dict[str, tuple[float, dict[str, tuple[float, Curve]]]]
    #: Beyond this, for each response, is the risk.
    limit: Any

    def distribution(self, rows: pd.DataFrame) -> Any:
        eta = [
            constant + sum((size * f(rows[x]) for x, (size, f) in own.items()), 0 * rows.x1)
            for constant, own in self.predictors.values()
        ]
        return self.family(**self.family.inverse_link(np.transpose(eta)))


DESIGNS = {
    "Normal": Design(
        db.family("NO"), ["y"],
        {
            "mu": (0.0, {"x1": (1.0, wave), "x2": (1.5, bend), "x3": (1.0, line)}),
            "sigma": (-0.8, {"x1": (0.8, bend), "x4": (0.8, bump)}),
        },
        2.0,
    ),
    "Gu-Wahba": Design(
        db.family("NO"), ["y"],
        {
            "mu": (0.0, {"x1": (2.0, arch), "x2": (1.0, rise), "x3": (1.0, peaks)}),
            "sigma": (np.log(2), {}),
        },
        10.0,
    ),
    "count": Design(
        db.family("NBI"), ["y"],
        {
            "mu": (1.0, {"x1": (0.6, wave), "x2": (1.0, bend), "x3": (0.8, line)}),
            "sigma": (-2.5, {"x4": (2.0, bend)}),
        },
        10,
    ),
    "copula": Design(
        db.Copula("gumbel", ("NO", "GA")), ["y1", "y2"],
        {
            "mu1": (0.0, {"x1": (1.0, wave), "x2": (1.5, bend)}),
            "sigma1": (-0.5, {"x3": (0.8, line)}),
            "mu2": (0.5, {"x2": (0.8, bump)}),
            "sigma2": (-1.0, {"x1": (0.6, bend)}),
            "theta": (-0.3, {"x4": (1.0, wave)}),
        },
        (1.0, 2.5),
    ),
}  # fmt: skip


def holds(lower: Any, upper: Any, truth: Any) -> Any:
    """A limit that is NaN, as for a term that was not chosen, counts as a miss."""
    return np.asarray((lower <= truth) & (truth <= upper))


def replicate(design: Design, n: int, seed: int) -> Iterator[tuple[str, float]]:
    rng = np.random.default_rng(seed)
    data, new = (pd.DataFrame(rng.random((m, 6)), columns=COLUMNS) for m in (n, NEW_ROWS))
    data[design.responses] = design.distribution(data).rvs(random_state=rng).reshape(n, -1)
    formula = f"{' + '.join(design.responses)} ~ bbs(.)"
    result = db.BoostedGAMLSS.from_formula(formula, data, design.family).fit(threads=1)
    for parameter, (_, effects) in design.predictors.items():
        for x, (size, f) in effects.items():
            for kind, summary in (("pointwise", np.mean), ("simultaneous", np.all)):
                band = result.effect(x, parameter, points=50, interval=kind)
                truth = size * (f(band[x]) - f(data[x]).mean())
                share = summary(holds(band.lower, band.upper, truth))
                yield f"smooths, {kind}", share
                yield f"  {parameter}: {f.__name__}({x}), {kind}", share
            yield "true terms chosen", band.lower.notna().all()
    truth = design.distribution(new)
    margins = getattr(truth, "margins", [truth])
    targets = [("means", "mean", np.transpose([own.mean() for own in margins]))]
    for p in CENTILES:
        targets.append(("centiles", ("quantile", p), np.transpose([own.ppf(p) for own in margins])))
    targets.append(("risks", ("above", design.limit), truth.sf(design.limit)))
    if len(margins) == 2:
        targets.append(("tau", "kendall_tau", truth.kendall_tau()))
    for name, which, values in targets:
        lower, upper = np.moveaxis(result.get_prediction(new, which).conf_int(), -1, 0)
        yield name, holds(lower, upper, values.reshape(lower.shape)).mean()
    (row,) = result.contrast({"x2": [0.25, 0.75]}, ("above", design.limit)).itertuples()
    low, high = (design.distribution(data.assign(x2=x)).sf(design.limit) for x in (0.25, 0.75))
    yield "risk difference", holds(row.lower, row.upper, np.mean(high - low))


def coverage(design: Design, n: int, replicates: int) -> pd.Series:
    """Percentages, with their standard errors over the replicates."""
    table = pd.DataFrame(
        pd.DataFrame(replicate(design, n, seed)).astype({1: float}).groupby(0, sort=False)[1].mean()
        for seed in range(FIRST_SEED, FIRST_SEED + replicates)
    )
    return (100 * table).apply(lambda own: f"{own.mean():.1f} ± {own.sem():.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--rows", nargs="+", type=int, default=[300, 1000])
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--terms", action="store_true", help="also show each term")
    options = parser.parse_args()
    warnings.simplefilter("ignore", db.ExtrapolationWarning)
    for name in options.designs:
        columns = {n: coverage(DESIGNS[name], n, options.replicates) for n in options.rows}
        table = pd.DataFrame(columns).rename_axis(index=None, columns=name)
        print(table if options.terms else table[~table.index.str.startswith(" ")], flush=True)


if __name__ == "__main__":
    main()
