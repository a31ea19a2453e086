"""Moments and CRPS of a symmetric shape whose halves are stretched by nu and by 1 / nu."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from distboost._arrays import Floats
from distboost.families.catalogue.shared import lower_gamma


@dataclass(frozen=True)
class HalfPower:
    """The density is proportional to exp(-H^power / 2), so H^power / 2 is gamma."""

    power: Floats

    def mean(self) -> Floats:
        a = 1 / self.power
        return 2**a * special.poch(a, a)

    def mean_square(self) -> Floats:
        a = 1 / self.power
        return 4**a * special.poch(a, 2 * a)

    def capped_mean(self, cap: Floats) -> Floats:
        a, log_gamma = 1 / self.power, self.power * np.log(cap) - np.log(2)
        return self.mean() * lower_gamma(2 * a, log_gamma) + cap * (1 - lower_gamma(a, log_gamma))

    def paired_mean(self) -> Floats:
        return 2 * self.mean() * special.betainc(2 / self.power, 1 / self.power, 0.5)


@dataclass(frozen=True)
class HalfT:
    df: Floats

    def mean(self) -> Floats:
        df = self.df
        return np.where(
            df > 1, 2 * np.sqrt(df / np.pi) * special.poch(df / 2, 0.5) / (df - 1), np.nan
        )

    def mean_square(self) -> Floats:
        return np.where(self.df > 2, self.df / (self.df - 2), np.inf)

    def capped_mean(self, cap: Floats) -> Floats:
        share = -np.expm1((1 - self.df) / 2 * np.log1p(cap**2 / self.df))
        return self.mean() * share + 2 * cap * special.stdtr(self.df, -cap)

    def paired_mean(self) -> Floats:
        ratio = special.poch(self.df / 2, 0.5) / special.poch(self.df - 0.5, 0.5)
        return np.where(self.df > 1.0001, 2 * self.mean() * (1 - ratio), np.nan)


#: The size H = |Z| of a symmetric standard variable. Its ``capped_mean`` is E min(H, cap), and its
#: ``paired_mean`` is E min(H, H') for two independent copies.
Half = HalfPower | HalfT


def mean(half: Half, mu: Floats, sigma: Floats, nu: Floats | float) -> Floats:
    return mu + sigma * half.mean() * (nu - 1 / nu)


def var(half: Half, sigma: Floats, nu: Floats | float) -> Floats:
    return sigma**2 * (
        half.mean_square() * (nu**2 - 1 + nu**-2) - (half.mean() * (nu - 1 / nu)) ** 2
    )


def crps(half: Half, y: Floats, mu: Floats, sigma: Floats, nu: Floats | float) -> Floats:
    distance = np.abs(y - mu) / sigma
    # The stretch and the probability of the half in which y lies.
    stretch = np.where(y < mu, 1 / nu, nu)
    share = 1 / (1 + stretch**-2)
    paired = half.paired_mean() * (share**2 * stretch + (1 - share) ** 2 / stretch)
    return sigma * (distance - 2 * share * stretch * half.capped_mean(distance / stretch) + paired)
