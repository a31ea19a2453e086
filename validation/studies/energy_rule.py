"""Derives the shifts of `families/energy.py`, and measures the error of the energy score.

    python validation/studies/energy_rule.py

The mean distance of all pairs of lattice points is a mean over 128 shifts of the lattice. Forward
selection finds few shifts, with positive weights, that give it for many random distributions.
"""

from __future__ import annotations

import numpy as np
from scipy import optimize, special
from scipy.stats import qmc

import distboost as db
from distboost.families.energy import lattice_logits
from distboost.families.strata import LEVELS, STRATA

SHIFTS, DISTRIBUTIONS = 24, 1500
#: Most of these margins are of other kinds than those that the weights are fitted to.
CASES = [
    ("gaussian", ("NO", "NO"), (0, 1, 0, 1, 0.5)),
    ("gaussian", ("NO", "NO"), (0, 1, 0, 30, 0.3)),
    ("gaussian", ("NO", "NO"), (0, 30, 0, 1, -0.3)),
    ("gaussian", ("NO", "NO"), (0, 1, 0, 1, 0.97)),
    ("gaussian", ("TF", "SN2"), (0, 1, 2.5, 0, 1, 2, 0.2)),
    ("gumbel", ("LOGNO", "LOGNO"), (0, 1, 0, 0.8, 2)),
    ("gumbel", ("BE", "GA"), (0.3, 0.6, 0.3, 1.5, 1.3)),
    ("clayton", ("WEI", "LOGLOG"), (1, 1.5, 1, 2.5, 1.5)),
    ("clayton", ("PE", "BCTo"), (0, 1, 0.8, 5, 0.2, -0.5, 5, 0.4)),
    ("frank", ("LOGNO", "NO"), (0, 1.7, 0, 2, -5)),
    ("joe", ("GU", "RG"), (0, 1, 0, 2, 3)),
    ("t", ("LO", "EXP"), (0, 1, 2, 0.4, 4)),
    ("gaussian", ("BI", "BI"), (0.3, 0.6, 0.4)),
    ("frank", ("PO", "NBI"), (3, 5, 0.5, 4)),
    ("gumbel", ("NBI", "ZIP"), (300, 0.3, 200, 0.3, 1.6)),
    ("clayton", ("ZAGA", "BEINF"), (0.5, 0.8, 0.3, 0.4, 0.3, 0.2, 0.3, 1)),
    ("gaussian", ("NO", "GA", "WEI"), (0, 1, 2, 0.5, 2, 1.5, 0.5, -0.3, 0.2)),
]


def random_points(rng: np.random.Generator) -> np.ndarray:
    """As complex numbers, with margins that are skewed, heavy-tailed or rounded."""
    name, s = rng.choice(["gaussian", "frank", "clayton", "gumbel"]), rng.random() ** 1.5
    rotation = rng.choice([0, 90, 180, 270]) if name in ("clayton", "gumbel") else 0
    sign = rng.choice([-1, 1])
    thetas = {"gaussian": sign * np.sin(1.4 * s), "frank": sign * 15 * s, "clayton": 6 * s + 0.01}
    copula = db.Copula(name, ("NO", "NO"), rotation).copula
    logits = lattice_logits(int(rng.integers(STRATA)))
    _, second = copula.coupled(logits, {"theta": np.array(thetas.get(name, 1 + 4 * s))})

    def margin() -> np.ndarray:
        skew, weight = rng.normal(0.3, 0.6), rng.uniform(0, 0.6)
        x = np.expm1(skew * special.ndtri(LEVELS)) / skew
        x = np.sinh(weight * x) / weight if abs(skew) < 0.3 else x
        return np.floor(x + rng.random()) if rng.random() < 0.15 else x

    return margin() + 1j * np.exp(rng.normal(0, 1.8)) * margin()[second.argsort().argsort()]


def derive() -> dict[int, float]:
    rng, shifts = np.random.default_rng(0), np.arange(1, STRATA // 2 + 1)
    partners = (np.arange(STRATA) + shifts[:, None]) % STRATA
    points = (random_points(rng) for _ in range(DISTRIBUTIONS))
    distances = np.array([np.abs(x - x[partners]).mean(axis=1) for x in points])
    shares = distances / np.average(distances, 1, 2 - (shifts == STRATA // 2))[:, None]
    # The last equation holds the sum of the weights at one.
    system = np.linalg.qr(np.vstack([shares - 1, np.full(len(shifts), 100.0)]), mode="r")
    target = np.linalg.solve(system.T, np.full(len(shifts), 1e4))

    def best_added(kept: list[int]) -> int:
        others = [k for k in range(len(shifts)) if k not in kept]
        return min(others, key=lambda k: optimize.nnls(system[:, [*kept, k]], target)[1])

    chosen: list[int] = []
    for step in range(5 * SHIFTS):  # Once there are enough, each in turn is chosen again.
        chosen = chosen[step >= SHIFTS :]
        chosen.append(best_added(chosen))
    chosen.sort()
    weights = optimize.nnls(system[:, chosen], target)[0]
    print(f"Error of the mean distance: {np.std(shares[:, chosen] @ weights):.3%}")
    return dict(zip(shifts[chosen].tolist(), weights.round(5).tolist(), strict=True))


def errors(name: str, margins: tuple[str, ...], parameters: tuple[float, ...]) -> np.ndarray:
    """Relative, at 60 draws, against 131,072 quasi-random pairs of exact draws."""
    frozen, size = db.Copula(name, margins)(*parameters), len(margins)
    logits = special.logit(qmc.Sobol(2 * size, seed=1).random_base2(17).T)
    first, second, y = (
        *(frozen.from_logits(*own) for own in np.split(logits, 2)),
        frozen.rvs(60, 1),
    )
    misses = [np.linalg.norm(np.vstack([first, second]) - own, axis=1).mean() for own in y]
    return frozen.energy(y) / (misses - np.linalg.norm(first - second, axis=1).mean() / 2) - 1


if __name__ == "__main__":
    print(derive())
    print("Errors of the score: root mean square, and greatest")
    for case in CASES:
        own, names = errors(*case), ", ".join(case[1])
        print(f"{case[0]:<9}{names:<16}{np.sqrt(np.mean(own**2)):.2%} {np.abs(own).max():.2%}")
