"""A simulated PLINK file of any size, of independent variants, written one at a time."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

import distboost as db

FAMILY = db.Copula("gumbel", margins=("LOGLOG", "LOGLOG"))
#: For each parameter: its constant, its variants, and the standard deviation that each adds.
PLANTED = {
    "mu1": (1.25, 100, 0.007), "sigma1": (2.1, 5, 0.03),
    "mu2": (0.35, 100, 0.008), "sigma2": (1.95, 5, 0.03), "theta": (-1.0, 3, 0.15),
}  # fmt: skip
_CODES_OF_BYTE = (np.arange(256)[:, None] >> np.arange(0, 8, 2)) & 3
_POOL_BYTES = 2**23


def write_cohort(
    prefix: Path, n_people: int, n_variants: int, missing: float = 0.01
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Gives the phenotypes, and each parameter's planted variants."""
    rng, width = np.random.default_rng(0), -(-n_people // 4)
    frequencies = np.linspace(0.05, 0.5, 10)
    # A variant is a stretch of a pool of random bytes, from a place of its own.
    pools = [_pool(frequency, missing, rng) for frequency in frequencies]
    kinds = rng.integers(len(pools), size=n_variants)
    starts = rng.choice(_POOL_BYTES - width, n_variants, replace=False)
    with open(f"{prefix}.bed", "wb") as file:
        file.write(b"\x6c\x1b\x01")
        for kind, start in zip(kinds, starts, strict=True):
            file.write(pools[kind][start : start + width])

    def standardised(j: int) -> np.ndarray:
        codes = _CODES_OF_BYTE[pools[kinds[j]][starts[j] : starts[j] + width]].ravel()[:n_people]
        counts = np.array([2, 2 * frequencies[kinds[j]], 1, 0])[codes]
        return (counts - counts.mean()) / counts.std()

    ids = [f"P{i}" for i in range(n_people)]
    age, sex = rng.uniform(40, 70, n_people), rng.integers(2, size=n_people)
    eta, planted = {}, {}
    for name, (constant, count, size) in PLANTED.items():
        chosen = rng.choice(n_variants, count, replace=False)
        eta[name] = constant + size * sum(rng.choice([-1, 1]) * standardised(j) for j in chosen)
        planted[name] = [f"rs{j}" for j in chosen]
    eta["mu1"] += 0.004 * (age - 55)
    eta["mu2"] += 0.2 * sex
    parameters = {name: np.exp(own) + (name == "theta") for name, own in eta.items()}
    ldl, hdl = FAMILY(**parameters).rvs(random_state=rng).T
    Path(f"{prefix}.fam").write_text("".join(f"{i} {i} 0 0 0 -9\n" for i in ids))
    lines = (f"{1 + 22 * j // n_variants}\trs{j}\t0\t{j + 1}\tA\tG\n" for j in range(n_variants))
    Path(f"{prefix}.bim").write_text("".join(lines))
    return pd.DataFrame({"IID": ids, "age": age, "sex": sex, "ldl": ldl, "hdl": hdl}), planted


def _pool(frequency: float, missing: float, rng: np.random.Generator) -> np.ndarray:
    two, one, none = (1 - missing) * np.array(
        [frequency**2, 2 * frequency * (1 - frequency), (1 - frequency) ** 2]
    )
    chances = np.array([two, missing, one, none])[_CODES_OF_BYTE].prod(axis=1)
    return rng.choice(256, _POOL_BYTES, p=chances).astype(np.uint8)
