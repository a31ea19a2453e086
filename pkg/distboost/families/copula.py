"""The family of responses joined by a copula."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats
from distboost._util.arguments import check_choice
from distboost._util.limits import MAX_PARAMETERS, MAX_RESPONSES, check_limit
from distboost.families.base import Family, MarginFamily
from distboost.families.copulas import COPULAS
from distboost.families.copulas.base import Dependence
from distboost.families.copulas.multivariate import MultivariateGaussian
from distboost.families.copulas.notes import dependence_notes, dependence_sums
from distboost.families.copulas.residuals import (
    rank_correlations,
    tau_of_values,
)
from distboost.families.copulas.rotation import SIGNS, RotatedCopula
from distboost.families.joint import JointDistribution
from distboost.families.observed import Scheme
from distboost.families.univariate import as_family


class Copula(Family):
    """Two or more responses, each with its own family, and a copula for their dependence.

    The parameters are the first margin's with the suffix 1, the second's with 2, and ``theta``.
    Student's copula also has ``df``. Calling the family with them, and with any trials as ``bd1``
    and ``bd2``, gives a frozen ``JointDistribution``.

    Three or more responses take the Gaussian copula. It has ``theta12``, ``theta13``, ``theta23``
    and so on: each pair's correlation, given the responses before both.

    Parameters
    ----------
    name : {"gaussian", "t", "clayton", "gumbel", "frank", "joe", "independence"}
    margins : sequence of str or Family
        Any families with an order: continuous, discrete, or with point masses.
    rotation : {0, 90, 180, 270}
        For Clayton, Gumbel and Joe, which have positive dependence only. The density is then
        c(1 - u, v), c(1 - u, 1 - v) or c(u, 1 - v), so 90 and 270 give negative dependence.
    censoring : {"independent", "dependent"}
        If dependent, the formula has one ``Surv`` response. The first margin is then the time of
        the event, and the second that of censoring.

    Examples
    --------
    >>> family = Copula("gumbel", margins=("LOGNO", "GA"))
    >>> family.parameters
    ('mu1', 'sigma1', 'mu2', 'sigma2', 'theta')
    """

    def __init__(
        self,
        name: str,
        margins: Sequence[str | Family],
        rotation: int = 0,
        *,
        censoring: str = "independent",
    ) -> None:
        self._margins = tuple(m.observing([Scheme()]) for m in _checked_margins(margins))
        self.n_responses = len(self.margins)
        self.copula = _checked_copula(name, rotation, self.n_responses)
        self.censoring = _checked_censoring(censoring, self.margins)
        self.copula_name = self.copula.base.name
        self.rotation = self.copula.rotation
        self.calls_back = any(margin.calls_back for margin in self.margins)
        self.links = {
            f"{parameter}{side}": margin.links[parameter]
            for side, margin in enumerate(self.margins, start=1)
            for parameter in margin.parameters
        }
        self.links |= {own.name: own.link.name for own in self.copula.base.parameters}
        self.parameters = tuple(self.links)
        turned = f" rotated {self.rotation}" if self.rotation else ""
        names = ", ".join(margin.name for margin in self.margins)
        self.name = f"{self.copula.base.title} copula{turned} ({names})"
        self.name += " with dependent censoring" * self._is_dependent
        check_limit(len(self.parameters), MAX_PARAMETERS, self.name, "parameters")
        self._check_intervals()

    @property
    def margins(self) -> tuple[MarginFamily, ...]:
        return self._margins

    def observing(self, schemes: Sequence[Scheme]) -> Copula:
        if tuple(schemes) == self.schemes:
            return self
        pairs = zip(self.margins, schemes, strict=True)
        observing = self._copy(_margins=tuple(margin.observing([own]) for margin, own in pairs))
        observing._check_intervals()
        return observing

    def _check_intervals(self) -> None:
        kinds = {
            "discrete, censored or have a point mass": [
                m.scheme.censored or not m.continuous for m in self.margins
            ],
            "truncated": [m.scheme.truncated for m in self.margins],
        }
        for kind, are_such in kinds.items():
            if len(places := np.flatnonzero(are_such) + 1) > 2:
                raise ValueError(
                    f"margins {', '.join(map(str, places))} of the {self.name} are {kind}. More "
                    "than two such would need multivariate normal probabilities; model pairs."
                )

    def __repr__(self) -> str:
        options = f"rotation={self.rotation}" + ", censoring='dependent'" * self._is_dependent
        return f"Copula({self.copula_name!r}, margins={self.margins!r}, {options})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Copula) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __call__(self, *args: Any, **parameters: Any) -> JointDistribution:
        names = [f"bd{k}" for k, margin in enumerate(self.margins, start=1) if margin.has_trials]
        trials = {name: parameters.pop(name) for name in names if name in parameters}
        given = self._by_name(args, parameters) | trials
        arrays = np.broadcast_arrays(*(np.array(values, float) for values in given.values()))
        params = dict(zip(given, arrays, strict=True))
        self.copula.base.check(params)
        return JointDistribution(self, params)

    @property
    def log_scaled(self) -> list[str]:
        return [f"{name}{k}" for k, m in enumerate(self.margins, start=1) for name in m.log_scaled]

    def inverse_link(self, eta: Floats) -> dict[str, Floats]:
        values = [
            column
            for margin, own in self.margin_slices()
            for column in margin.inverse_link(eta[:, own]).values()
        ]
        for own, column in zip(self.copula.base.parameters, eta[:, len(values) :].T, strict=True):
            values.append(own.link.value(np.clip(column, *own.bounds[:2])))
        return dict(zip(self.parameters, values, strict=True))

    def check_response(self, response: Floats, weights: Floats, names: Sequence[str]) -> None:
        for (margin, own), name in zip(self._with_responses(response), names, strict=False):
            margin.check_response(own, weights, [name])
        self._check_differences(self._differences(response, weights), names)

    def variation(self, response: Floats, weights: Floats) -> Any:
        margins = tuple(m.variation(own, weights) for m, own in self._with_responses(response))
        return margins, self._differences(response, weights)

    def check_variation(self, variation: Any, names: Sequence[str]) -> None:
        for margin, own, name in zip(self.margins, variation[0], names, strict=False):
            margin.check_variation(own, [name])
        self._check_differences(variation[1], names)

    def _differences(self, response: Floats, weights: Floats) -> tuple[bool, ...]:
        """Whether each pair of responses differs in any row."""
        recorded = [(o.lower, o.upper, o.trials) for o in self.observed(response[weights > 0])]
        return tuple(not np.array_equal(a, b) for a, b in combinations(recorded, 2))

    def _check_differences(self, differences: Sequence[bool], names: Sequence[str]) -> None:
        for (first, second), differ in zip(combinations(names, 2), differences, strict=False):
            if self.copula.base.parameters and not differ:
                raise ValueError(
                    f"the responses {first!r} and {second!r} are equal in every row, so a copula "
                    "has no best fit to them"
                )

    def check_support(self, response: Floats, names: Sequence[str]) -> None:
        for (margin, own), name in zip(self._with_responses(response), names, strict=False):
            margin.check_support(own, [name])

    def initial(self, response: Floats, weights: Floats) -> Floats:
        used = weights > 0
        parts = [m.initial(own, weights) for m, own in self._with_responses(response)]
        # A time that censors both responses would pass for dependence.
        if not self.is_exact:
            return np.concatenate([*parts, self._start(0.0)])
        columns = response[used, : self.n_responses].T
        if isinstance(self.copula, MultivariateGaussian):
            thetas = self.copula.partial_correlations(rank_correlations(columns, weights[used]))
            return np.concatenate([*parts, np.arctanh(thetas.clip(-0.99, 0.99))])
        return np.concatenate([*parts, self._start(tau_of_values(columns, weights[used])[0])])

    def neutral(self, response: Floats, weights: Floats) -> Floats:
        parts = [m.neutral(own, weights) for m, own in self._with_responses(response)]
        return np.concatenate([*parts, self._start(0.0)])

    def mirrors(self, response: Floats, weights: Floats, is_free: Bools) -> list[Floats]:
        each = zip(self.margin_slices(), self.margin_responses(response), strict=True)
        return [
            np.pad(shift, (own.start, len(is_free) - own.stop))
            for (margin, own), seen in each
            for shift in margin.mirrors(seen, weights, is_free[own])
        ]

    def _start(self, tau: float) -> list[float]:
        """The copula's predictors at this Kendall's tau, within their soft bounds."""

        def of_theta(theta: Dependence) -> float:
            grid = np.linspace(*theta.bounds[2:4], 401)
            taus = self.copula.direction * self.copula.kendall_tau(theta.link.value(grid))
            return float(np.interp(self.copula.direction * tau, taus, grid))

        return [of_theta(p) if p.start is None else p.start for p in self.copula.base.parameters]

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        parts = [m.bounds(own, weights) for m, own in self._with_responses(response)]
        return np.vstack([*parts, *(own.bounds for own in self.copula.base.parameters)])

    def _core_likelihood(self, bounds: Floats, margins: Sequence[Any]) -> Any:
        own = bounds[len(bounds) - len(self.copula.base.parameters) :]
        if isinstance(self.copula, MultivariateGaussian):
            return _core.multivariate_copula(margins, own)
        reflected = [sign < 0 for sign in self.copula.signs]
        if not (self.is_exact and all(m.continuous for m in self.margins)) or len(own) > 1:
            return _core.observed_copula(self.copula_name, margins, reflected, own)
        exact = [margin.core_margin(bounds[part]) for margin, part in self.margin_slices()]
        return _core.copula_likelihood(self.copula_name, exact, reflected, own)

    def note_sums(
        self, response: Floats, weights: Floats, eta: Floats, bounds: Floats
    ) -> dict[str, Any]:
        responses, used = self.margin_responses(response), weights > 0
        for (margin, part), own in zip(self.margin_slices(), responses, strict=True):
            margin.note_sums(own, weights, eta[:, part], bounds[part])
        return dependence_sums(self, response[used], weights[used], eta[used], bounds)

    def notes(self, sums: dict[str, Any]) -> list[str]:
        return dependence_notes(self, sums)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "copula",
            "name": self.copula_name,
            "margins": [margin.to_dict() for margin in self.margins],
            "rotation": self.rotation,
        } | ({"censoring": self.censoring} if self._is_dependent else {})

    @property
    def _is_dependent(self) -> bool:
        return self.censoring == "dependent"

    def _identity(self) -> tuple[Any, ...]:
        return self.copula_name, self.rotation, self.margins, self.censoring

    def _with_responses(self, response: Floats) -> list[tuple[MarginFamily, Floats]]:
        return list(zip(self.margins, self.margin_responses(response), strict=True))


def _checked_copula(name: Any, rotation: Any, size: int) -> RotatedCopula | MultivariateGaussian:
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
    if size > 2 and base.name != "gaussian":
        raise ValueError(f'the {base.name} copula joins two responses; for {size} use "gaussian"')
    return MultivariateGaussian(size) if size > 2 else RotatedCopula(base.name, int(rotation))


def _checked_censoring(censoring: Any, margins: Sequence[MarginFamily]) -> str:
    check_choice("censoring", censoring, ("independent", "dependent"))
    if censoring == "dependent" and [margin.continuous for margin in margins] != [True, True]:
        raise ValueError(
            "dependent censoring needs two continuous margins: the time of the event, and that of "
            "censoring"
        )
    return censoring


def _checked_margins(margins: Any) -> list[MarginFamily]:
    if isinstance(margins, str | Family) or len(margins) < 2:
        raise ValueError(
            f'margins must be two families or more, such as ("NO", "GA"), not {margins!r}'
        )
    check_limit(len(margins), MAX_RESPONSES, "The copula", "responses")
    return [_checked_margin(as_family(margin)) for margin in margins]


def _checked_margin(margin: Family) -> MarginFamily:
    if not isinstance(margin, MarginFamily):
        reason = "it has several responses"
    elif margin.has_classes and not margin.has_cdf:
        reason = "its classes have no order. For ordered classes use OL."
    elif not margin.has_cdf:
        reason = "it was given no cdf"
    else:
        return margin
    raise ValueError(f"{margin.name} cannot be a copula margin: {reason}")
