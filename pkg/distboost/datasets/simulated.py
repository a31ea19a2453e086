"""Simulated data in the shapes of the published studies.

Each generator returns ``(data, truth)``: a data frame, and the true distribution parameters of
each row. A seed always gives the same numbers.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

Simulation = tuple[pd.DataFrame, pd.DataFrame]

#: The (parameter, column) pairs that carry signal in `make_copula_study`.
INFORMATIVE = frozenset({
    ("mu1", "x1"), ("mu1", "x3"), ("sigma1", "x3"),
    ("mu2", "x1"), ("mu2", "x2"), ("sigma2", "x2"), ("theta", "x4"),
})  # fmt: skip


def make_copula_study(
    n: int = 1000, p: int = 20, *, smooth: bool = True, seed: int = 0
) -> Simulation:
    """The design of Hans et al. (2023): LOGNO and LOGLOG margins, Gumbel copula.

    The study uses 1,000 training, 1,500 validation and 1,000 test rows, with p = 20 or p = 1,000.
    The responses are ``y1`` and ``y2``. ``INFORMATIVE`` holds the true (parameter, column) pairs.

    Parameters
    ----------
    n : int
        The number of rows.
    p : int
        The number of covariates, ``x1`` and so on; at least 4.
    smooth : bool
        False gives the linear variant.
    seed : int
        The same seed always gives the same numbers.

    Returns
    -------
    data, truth : DataFrame
        The rows, and the true parameters of each.
    """
    if p < 4:
        raise ValueError(f"p must be at least 4, as x1 to x4 carry the signal; got {p}.")
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n, p))
    x1, x2, x3, x4 = x[:, :4].T
    if smooth:
        mu1 = -0.75 * x1 + 0.5 * np.cos(np.pi * x3)
        log_sigma1 = -0.7 + 0.5 * np.sin(np.pi * x3)
        log_mu2 = 0.5 - 0.7 * x1 - 0.02 * np.exp(2 * (x2 + 1))
        eta_theta = -0.8 + 1.5 * np.log(4.5 - 1.7 * np.sin(np.pi * x4))
    else:
        mu1 = -x1 + 0.5 * x3
        log_sigma1 = -0.7 - 0.7 * x3
        log_mu2 = -0.5 - 0.7 * x1 + 0.3 * x2
        eta_theta = 1 + x4
    truth = pd.DataFrame({
        "mu1": mu1, "sigma1": np.exp(log_sigma1),
        "mu2": np.exp(log_mu2), "sigma2": np.exp(2 + 0.5 * x2),
        "theta": 1 + np.exp(eta_theta),
    })  # fmt: skip
    u, v = _gumbel_pairs(truth.theta.to_numpy(), rng)
    responses = pd.DataFrame({
        "y1": np.exp(truth.mu1 + truth.sigma1 * special.ndtri(u)),
        "y2": truth.mu2 * np.exp(special.logit(v) / truth.sigma2),
    })  # fmt: skip
    return responses.join(_named(x, "x")), truth


def make_biobank(n: int = 20_000, p: int = 1179, *, seed: int = 0) -> Simulation:
    """The shape of the cholesterol study: int8 genotypes in correlated blocks of ten.

    LOGLOG margins and a weak Gumbel dependence. 100 variants act on each location,
    five on each shape and two on the dependence (all of them, if there are fewer).

    Parameters
    ----------
    n : int
        The number of rows.
    p : int
        The number of variants, ``snp1`` and so on. The responses are ``ldl`` and ``hdl``.
    seed : int
        The same seed always gives the same numbers.

    Returns
    -------
    data, truth : DataFrame
        The rows, and the true parameters of each.
    """
    rng = np.random.default_rng(seed)
    cutoffs = special.ndtri(rng.uniform(0.05, 0.5, p))
    genotypes = np.empty((n, p), dtype=np.int8, order="F")
    latent = np.zeros((2, n))
    for j in range(p):
        fresh = rng.standard_normal((2, n))
        latent = fresh if j % 10 == 0 else 0.8 * latent + 0.6 * fresh
        genotypes[:, j] = (latent < cutoffs[j]).sum(axis=0)

    def polygenic(variants: int, sd: float) -> np.ndarray:
        chosen = genotypes[:, rng.choice(p, min(variants, p), replace=False)]
        effect = chosen @ rng.laplace(size=chosen.shape[1])
        return sd * (effect - effect.mean()) / effect.std()

    truth = pd.DataFrame({
        "mu1": np.exp(1.25 + polygenic(100, 0.07)), "sigma1": np.exp(2.1 + polygenic(5, 0.03)),
        "mu2": np.exp(0.35 + polygenic(100, 0.08)), "sigma2": np.exp(1.95 + polygenic(5, 0.03)),
        "theta": 1 + np.exp(-2.3 + polygenic(2, 0.1)),
    })  # fmt: skip
    u, v = _gumbel_pairs(truth.theta.to_numpy(), rng)
    responses = pd.DataFrame({
        "ldl": truth.mu1 * np.exp(special.logit(u) / truth.sigma1),
        "hdl": truth.mu2 * np.exp(special.logit(v) / truth.sigma2),
    })  # fmt: skip
    return responses.join(_named(genotypes, "snp")), truth


def make_survey(n: int = 340_000, *, seed: int = 0) -> Simulation:
    """The shape of the anaemia study: SEP3 haemoglobin in g/L and 20 features.

    Smooth effects, interactions and one sharp regional border; ``z1`` to ``z12`` are noise.

    Parameters
    ----------
    n : int
        The number of rows.
    seed : int
        The same seed always gives the same numbers.

    Returns
    -------
    data, truth : DataFrame
        The rows, and the true parameters of each.
    """
    rng = np.random.default_rng(seed)
    lon, lat = rng.uniform(-17, 50, n), rng.uniform(-35, 20, n)
    age, year = rng.integers(6, 60, n), rng.integers(2000, 2021, n)
    altitude, rain = rng.gamma(1.5, 500, n), rng.gamma(3, 350, n)
    land, female = rng.integers(0, 12, n), rng.integers(0, 2, n)
    mu = (
        100 + 9 * np.tanh((age - 24) / 14) + 4 * np.sin(2.1 * land) + 1.5 * female
        + 4 * np.sin(lon / 9) * np.cos(lat / 8) + 6 * ((lon > 28) & (lat < -2))
        + 2.5 * np.log1p(altitude / 600) - 0.002 * rain * (age < 24) + 0.2 * (year - 2010)
    )  # fmt: skip
    truth = pd.DataFrame({
        "mu": mu,
        "sigma": np.exp(2.5 - 0.006 * (age - 30) + 0.15 * np.cos(lat / 10)),
        "nu": np.exp(-0.15 + 0.1 * np.tanh((altitude - 700) / 500)),
        "tau": np.exp(0.5 + 0.1 * (land % 3 == 0)),
    })  # fmt: skip
    size = (2 * rng.gamma(1 / truth.tau)) ** (1 / truth.tau)
    right = rng.uniform(size=n) < truth.nu**2 / (1 + truth.nu**2)
    data = pd.DataFrame({
        "hgb": truth.mu + truth.sigma * np.where(right, size * truth.nu, -size / truth.nu),
        "lon": lon, "lat": lat, "age": age, "year": year, "altitude": altitude, "rain": rain,
        "land": pd.Categorical.from_codes(land, pd.Index([f"type{k:02}" for k in range(12)])),
        "sex": pd.Categorical.from_codes(female, pd.Index(["male", "female"])),
    })  # fmt: skip
    return data.join(_named(rng.standard_normal((n, 12)), "z")), truth


def make_friedman(n: int = 5000, *, seed: int = 0) -> Simulation:
    """Friedman's first function as a Normal mean, with a varying scale; x7 to x10 are noise.

    Parameters
    ----------
    n : int
        The number of rows.
    seed : int
        The same seed always gives the same numbers.

    Returns
    -------
    data, truth : DataFrame
        The rows, and the true parameters of each.
    """
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(n, 10))
    x1, x2, x3, x4, x5, x6 = x[:, :6].T
    truth = pd.DataFrame({
        "mu": 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5,
        "sigma": np.exp(-0.5 + x1 * x6 + 0.4 * np.sin(6 * x4)),
    })  # fmt: skip
    y = truth.mu + truth.sigma * rng.standard_normal(n)
    return pd.DataFrame({"y": y}).join(_named(x, "x")), truth


def _named(values: np.ndarray, prefix: str) -> pd.DataFrame:
    return pd.DataFrame(values, columns=[f"{prefix}{j + 1}" for j in range(values.shape[1])])


def _gumbel_pairs(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One Gumbel copula draw for each theta, through a positive stable frailty."""
    a, n = 1 / theta, len(theta)
    angle, waiting = rng.uniform(0, np.pi, n), rng.exponential(size=n)
    frailty = np.sin(a * angle) / np.sin(angle) ** theta
    frailty *= (np.sin((1 - a) * angle) / waiting) ** (theta - 1)
    return np.exp(-((rng.exponential(size=(2, n)) / frailty) ** a))
