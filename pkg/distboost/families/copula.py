"""The family of two continuous responses joined by a copula."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import SpecificationWarning

from distboost import _core
from distboost._arrays import Floats
from distboost._util.messages import warn
from distboost.families.base import Family, MarginFamily
from distboost.families.bivariate import BivariateDistribution
from distboost.families.copulas import COPULAS
from distboost.families.copulas.gaussian import normal_score
from distboost.families.copulas.rotation import SIGNS, RotatedCopula
from distboost.families.observed import Scheme
from distboost.families.univariate import as_family

#: Dependence of the wrong sign is reported once it is this many standard errors from zero.
_EVIDENCE = 2.0


class Copula(Family):
    """Two continuous responses, each with its own family, and a copula for their dependence.

    The parameters are the first margin's with the suffix 1, the second's with 2, and ``theta``.
    Calling the family with them gives a frozen ``BivariateDistribution``.

    Parameters
    ----------
    name : {"gaussian", "clayton", "gumbel", "frank", "joe", "independence"}
    margins : pair of str or Family
        Any continuous families.
    rotation : {0, 90, 180, 270}
        For Clayton, Gumbel and Joe, which have positive dependence only. The density is then
        c(1 - u, v), c(1 - u, 1 - v) or c(u, 1 - v), so 90 and 270 give negative dependence.

    Examples
    --------
    >>> family = Copula("gumbel", margins=("LOGNO", "GA"))
    >>> family.parameters
    ('mu1', 'sigma1', 'mu2', 'sigma2', 'theta')
    """

    n_responses = 2

    def __init__(self, name: str, margins: Sequence[str | Family], rotation: int = 0) -> None:
        self.copula = _checked_copula(name, rotation)
        self.copula_name = self.copula.base.name
        self.rotation = self.copula.rotation
        self._margins = tuple(m.observing([Scheme()]) for m in _checked_margins(margins))
        self.calls_back = any(margin.calls_back for margin in self.margins)
        self.links = {
            f"{parameter}{side}": margin.links[parameter]
            for side, margin in enumerate(self.margins, start=1)
            for parameter in margin.parameters
        }
        if self.copula.base.link:
            self.links["theta"] = self.copula.base.link
        self.parameters = tuple(self.links)
        turned = f" rotated {self.rotation}" if self.rotation else ""
        first, second = (margin.name for margin in self.margins)
        self.name = f"{self.copula_name.capitalize()} copula{turned} ({first}, {second})"

    @property
    def margins(self) -> tuple[MarginFamily, ...]:
        return self._margins

    def observing(self, schemes: Sequence[Scheme]) -> Copula:
        if tuple(schemes) == self.schemes:
            return self
        pairs = zip(self.margins, schemes, strict=True)
        return self._copy(_margins=tuple(margin.observing([own]) for margin, own in pairs))

    def __repr__(self) -> str:
        return f"Copula({self.copula_name!r}, margins={self.margins!r}, rotation={self.rotation})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Copula) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __call__(self, *args: Any, **parameters: Any) -> BivariateDistribution:
        given = self._by_name(args, parameters)
        arrays = np.broadcast_arrays(*(np.array(values, float) for values in given.values()))
        if self._has_theta:
            self.copula.base.check(arrays[-1])
        params = dict(zip(self.parameters, arrays, strict=True))
        return BivariateDistribution(self, self.margins, self.copula, params)

    @property
    def log_scaled(self) -> list[str]:
        return [f"{name}{k}" for k, m in enumerate(self.margins, start=1) for name in m.log_scaled]

    def inverse_link(self, eta: Floats) -> dict[str, Floats]:
        values = [
            column
            for margin, own in self.margin_slices()
            for column in margin.inverse_link(eta[:, own]).values()
        ]
        if self._has_theta:
            base = self.copula.base
            values.append(base.theta(np.clip(eta[:, -1], *base.bounds[:2])))
        return dict(zip(self.parameters, values, strict=True))

    def check_response(self, response: Floats, weights: Floats, names: Sequence[str]) -> None:
        for side, margin in enumerate(self.margins):
            margin.check_response(self.margin_responses(response)[side], weights, [names[side]])
        if self._has_theta and self.is_exact and np.array_equal(*response[weights > 0, :2].T):
            raise ValueError(
                f"the responses {names[0]!r} and {names[1]!r} are equal in every row, so a copula "
                "has no best fit to them"
            )

    def check_support(self, response: Floats, names: Sequence[str]) -> None:
        for side, margin in enumerate(self.margins):
            margin.check_support(self.margin_responses(response)[side], [names[side]])

    def initial(self, response: Floats, weights: Floats) -> Floats:
        used = weights > 0
        scores = [_rank_scores(column, weights[used]) for column in response[used, :2].T]
        parts = [m.initial(own, weights) for m, own in self._with_responses(response)]
        return self._with_theta(parts, _normal_tau(scores, weights[used]))

    def neutral(self, response: Floats, weights: Floats) -> Floats:
        parts = [m.neutral(own, weights) for m, own in self._with_responses(response)]
        return self._with_theta(parts, 0.0)

    def _with_theta(self, parts: list[Floats], tau: float) -> Floats:
        if self._has_theta:
            base, direction = self.copula.base, self.copula.direction
            grid = np.linspace(*base.bounds[2:4], 401)
            taus = direction * self.copula.kendall_tau(base.theta(grid))
            parts.append(np.interp([direction * tau], taus, grid))
        return np.concatenate(parts)

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        parts = [m.bounds(own, weights) for m, own in self._with_responses(response)]
        return np.vstack([*parts, self.copula.base.bounds] if self._has_theta else parts)

    def _core_likelihood(self, bounds: Floats, margins: Sequence[Any]) -> Any:
        if not self.is_exact:
            raise ValueError("a copula's margins cannot be censored or truncated")
        first, second = (margin.core_margin(bounds[own]) for margin, own in self.margin_slices())
        reflected = self.copula.signs[0] < 0, self.copula.signs[1] < 0
        theta_bounds = bounds[-1:] if self._has_theta else bounds[:0]
        return _core.copula_likelihood(self.copula_name, first, second, *reflected, theta_bounds)

    def notes(self, response: Floats, weights: Floats, eta: Floats) -> list[str]:
        notes = [
            note
            for side, (margin, own) in enumerate(self.margin_slices())
            for note in margin.notes(self.margin_responses(response)[side], weights, eta[:, own])
        ]
        used = weights > 0
        if self._has_theta:
            notes.append(self._tau_note(weights[used], eta[used]))
        if self.copula.base.one_sided:
            for note in self._wrong_sign_notes(response[used], weights[used], eta[used]):
                # Such a fit is wrong for every use, so it cannot wait for the summary.
                warn(note, SpecificationWarning)
                notes.append(note)
        return notes

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "copula",
            "name": self.copula_name,
            "margins": [margin.to_dict() for margin in self.margins],
            "rotation": self.rotation,
        }

    @property
    def _has_theta(self) -> bool:
        return self.copula.base.link is not None

    def _identity(self) -> tuple[Any, ...]:
        return self.copula_name, self.rotation, self.margins

    def _with_responses(self, response: Floats) -> list[tuple[MarginFamily, Floats]]:
        return list(zip(self.margins, self.margin_responses(response), strict=True))

    def _tau_note(self, weights: Floats, eta: Floats) -> str:
        taus = self.copula.kendall_tau(self.inverse_link(eta)["theta"])
        mean, low, high = (
            f"{round(tau, 3) + 0:.3f}"
            for tau in (np.average(taus, weights=weights), taus.min(), taus.max())
        )
        spread = "in every row" if low == high else f"on average, and from {low} to {high} by row"
        return f"Kendall's tau, given the covariates, is {mean} {spread}."

    def _wrong_sign_notes(self, response: Floats, weights: Floats, eta: Floats) -> list[str]:
        margins = self(**self.inverse_link(eta)).margins
        residuals = [
            _rank_scores(margin.logcdf(y) - margin.logsf(y), weights)
            for margin, y in zip(margins, response.T, strict=True)
        ]
        tau = _normal_tau(residuals, weights)
        standard_error = 2 / np.pi * np.linalg.norm(weights) / weights.sum()
        if self.copula.direction * tau > -_EVIDENCE * standard_error:
            return []
        has, needs, rotations = (
            ("positive", "negative", "rotation=90 or rotation=270")
            if self.copula.direction > 0
            else ("negative", "positive", "rotation=0 or rotation=180")
        )
        return [
            f"The {self.copula_name.capitalize()} copula with rotation={self.rotation} has only "
            f"{has} dependence, but that of the residuals is {needs} (Kendall's tau about "
            f"{tau:.2f}). Use {rotations}, or a Gaussian or Frank copula."
        ]


def _checked_copula(name: Any, rotation: Any) -> RotatedCopula:
    if not isinstance(name, str) or name.lower() not in COPULAS:
        raise ValueError(f"unknown copula {name!r}; choose from {', '.join(COPULAS)}")
    base = COPULAS[name.lower()]
    if rotation not in tuple(SIGNS):
        raise ValueError(f"rotation must be 0, 90, 180 or 270, not {rotation!r}")
    if rotation and not base.one_sided:
        raise ValueError(
            f"the {base.name} copula takes no rotation, as that would give no new model; "
            f"only {', '.join(key for key, own in COPULAS.items() if own.one_sided)} rotate"
        )
    return RotatedCopula(base, int(rotation))


def _checked_margins(margins: Any) -> tuple[MarginFamily, MarginFamily]:
    if isinstance(margins, str | Family) or len(margins) != 2:
        raise ValueError(f'margins must be two families, such as ("NO", "GA"), not {margins!r}')
    first, second = map(as_family, margins)
    return _checked_margin(first), _checked_margin(second)


def _checked_margin(margin: Family) -> MarginFamily:
    if not isinstance(margin, MarginFamily):
        reason = "has two responses"
    elif not margin.continuous:
        reason = "is discrete" if margin.discrete else "has a point mass"
        reason += ", and the copula density is the likelihood of continuous responses only"
    elif not margin.has_cdf:
        reason = "was given no cdf"
    else:
        return margin
    raise ValueError(f"{margin.name} cannot be a copula margin: it {reason}")


def _rank_scores(values: Floats, weights: Floats) -> Floats:
    """Normal scores of the weighted mid-ranks."""
    _, level = np.unique(values, return_inverse=True)
    mass = np.bincount(level, weights)
    below, above = np.cumsum(mass), np.cumsum(mass[::-1])[::-1]
    return normal_score(np.log(below - mass / 2) - np.log(above - mass / 2))[level]


def _normal_tau(scores: Sequence[Floats], weights: Floats) -> float:
    """Kendall's tau of a normal pair with the correlation of these scores; 0 if one is constant."""
    (first, product), (_, second) = np.cov(scores, aweights=weights, ddof=0)
    spread = np.sqrt(first * second)
    return 2 / np.pi * float(np.arcsin(np.clip(product / spread, -1, 1))) if spread > 0 else 0.0
