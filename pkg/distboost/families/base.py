"""What models and results need from a family, whether native, a copula or the user's own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from distboost import _core
from distboost._arrays import Bools, Floats, used_rows
from distboost.families.observed import (
    Observed,
    Scheme,
    columns_of_schemes,
    join_response,
    split_response,
)
from distboost.families.sample import Sample
from distboost.families.support import (
    Support,
    check_bounded,
    check_intervals,
    check_support,
    check_variation,
    count_bounded,
    variation_of,
)

Self = TypeVar("Self", bound="Family")
Margin = TypeVar("Margin", bound="MarginFamily")


class Family(ABC):
    """A parametric distribution with a link for each parameter. Immutable and picklable.

    A ``response`` below has a row per observation, and the columns that `families.observed` lays
    out for the ``schemes``. Rows of weight zero never affect what is returned.
    """

    #: As the summary shows it.
    name: str
    parameters: tuple[str, ...]
    #: The name of each parameter's link.
    links: dict[str, str]
    n_responses: int = 1
    has_trials: bool = False
    #: Whether the likelihood calls Python or R, and so must stay on the calling thread.
    calls_back: bool = False
    #: Whether the response, or its log, is Normal around the first predictor with deviation sigma.
    has_normal_location: bool = False
    #: The parameter that alone decides whether the response is zero, if there is one.
    hurdle: str | None = None
    #: "dependent" if its two responses are an event's time and the time that censors it.
    censoring: str = "independent"

    @property
    @abstractmethod
    def margins(self) -> tuple[MarginFamily, ...]:
        """The family of each response."""

    def margin_slices(self) -> Iterator[tuple[MarginFamily, slice]]:
        """Each margin, and the place of its parameters."""
        first = 0
        for margin in self.margins:
            yield margin, slice(first, first := first + len(margin.parameters))

    @property
    def schemes(self) -> tuple[Scheme, ...]:
        """How each response is recorded. A model's formula decides that."""
        return tuple(margin.scheme for margin in self.margins)

    @abstractmethod
    def observing(self: Self, schemes: Sequence[Scheme]) -> Self:
        """The same family, for responses that are recorded so."""

    def with_margins(self, margins: Sequence[MarginFamily]) -> Family:
        """The same family with margins that have their classes."""
        links = {
            f"{name}{side}": link
            for side, margin in enumerate(margins, start=1)
            for name, link in margin.links.items()
        }
        links |= list(self.links.items())[sum(len(own.links) for own in self.margins) :]
        return self._copy(_margins=tuple(margins), links=links, parameters=tuple(links))

    @property
    def is_exact(self) -> bool:
        """Whether no response is censored or truncated."""
        return not any(scheme.censored or scheme.truncated for scheme in self.schemes)

    @property
    def has_moving_end(self) -> bool:
        """Whether the parameters can put an end of the support among the responses."""
        return any(margin.end_moves for margin in self.margins)

    def observed(self, response: Floats) -> tuple[Observed, ...]:
        return split_response(response, self.schemes)

    def margin_responses(self, response: Floats) -> list[Floats]:
        """The ``response`` that each margin takes on its own."""
        pairs = zip(self.observed(response), self.schemes, strict=True)
        return [join_response([seen], [scheme]) for seen, scheme in pairs]

    @property
    def log_scaled(self) -> list[str]:
        """The parameters whose predictor is the log of a size."""
        return [name for name, link in self.links.items() if link == "log"]

    @abstractmethod
    def __call__(self, *args: Any, **parameters: Any) -> Any:
        """The frozen distribution at these parameters."""

    @abstractmethod
    def inverse_link(self, eta: Floats) -> dict[str, Floats]:
        """The parameters for predictors with a column per parameter. NaN stays NaN."""

    @abstractmethod
    def check_response(self, response: Floats, weights: Floats, names: Sequence[str]) -> None:
        """Refuse values outside the support, naming the column, the family and the count."""

    @abstractmethod
    def check_support(self, response: Floats, names: Sequence[str]) -> None:
        """As `check_response` for rows that are only scored, so they may all be the same."""

    @abstractmethod
    def variation(self, response: Floats, weights: Floats) -> Any:
        """What `check_variation` needs, in a form that adds up over parts of the rows."""

    @abstractmethod
    def check_variation(self, variation: Any, names: Sequence[str]) -> None:
        """The part of `check_response` that refuses a response too uniform for a best fit."""

    @abstractmethod
    def initial(self, response: Floats, weights: Floats) -> Floats:
        """Rough constants on the link scale, from which maximum likelihood is sought."""

    def neutral(self, response: Floats, weights: Floats) -> Floats:
        """As `initial`, with shapes and dependence that cannot take over what a location does."""
        return self.initial(response, weights)

    def mirrors(self, response: Floats, weights: Floats, is_free: Bools) -> list[Floats]:
        """Shifts of the free constants of `initial`, each across a point that no fit crosses.

        Covariates, offsets and censoring can hide the right side, so a fit tries both.
        """
        return []

    @abstractmethod
    def bounds(self, response: Floats, weights: Floats) -> Floats:
        """A row per parameter: lower, upper, soft lower, soft upper and largest step.

        They are on the link scale, and move with the units of ``response``, whose rows count by
        their ``weights``. A predictor never leaves the first two. A constant stays within the soft
        ones for as long as terms gain more than it would.
        """

    def likelihood(self, bounds: Floats) -> Any:
        """The core's likelihood object. It cannot be pickled, so make it where it is used.

        Two more columns of ``bounds`` make hard bounds constraints; see `constrained_bounds`.
        """
        bounds, information = bounds[:, :5], bounds[:, 5:]
        if information.any():
            return _core.constrained_likelihood(self.likelihood(bounds), information)
        if not any(scheme.truncated for scheme in self.schemes):
            return self._core_likelihood(bounds, self._observed_margins(bounds))
        seen, window = (
            self._core_likelihood(bounds, self._observed_margins(bounds, of_window))
            for of_window in (False, True)
        )
        return _core.truncated_likelihood(seen, window)

    @abstractmethod
    def _core_likelihood(self, bounds: Floats, margins: Sequence[Any]) -> Any:
        """From the core's ``ObservedMargin`` of each response."""

    def _observed_margins(self, bounds: Floats, of_window: bool = False) -> list[Any]:
        columns, width = columns_of_schemes(self.schemes)
        return [
            _core.observed_margin(
                margin.core_margin(bounds[own]),
                margin.support.range,
                (width, *((at.left, at.right) if of_window else (at.lower, at.upper)), at.trials),
            )
            for (margin, own), at in zip(self.margin_slices(), columns, strict=True)
        ]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values from which ``family_from_dict`` makes this family again."""

    def note_sums(
        self, response: Floats, weights: Floats, eta: Floats, bounds: Floats
    ) -> dict[str, Any]:
        """What `notes` needs of some fitted rows, in a form that adds up over all of them."""
        return {}

    def notes(self, sums: dict[str, Any]) -> list[str]:
        """Sentences that the user should read about a fit, such as a misfitting copula."""
        return []

    def _copy(self: Self, **changed: Any) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **changed)
        return twin

    def _by_name(self, args: tuple[Any, ...], parameters: dict[str, Any]) -> dict[str, Any]:
        """The arguments of ``__call__`` in order, with the trials ``bd`` at 1 if left out."""
        names = self.parameters + (("bd",) if self.has_trials else ())
        given = dict(zip(names, args, strict=False), **parameters)
        repeated = len(given) != len(args) + len(parameters)
        if self.has_trials:
            given.setdefault("bd", 1)
        if repeated or set(given) != set(names):
            raise TypeError(
                f"the {self.name} family takes each of {', '.join(names)} once; "
                f"it got {len(args)} by position and {list(parameters)} by name"
            )
        return {name: given[name] for name in names}


class MarginFamily(Family):
    """A family of one response, on its own or as a copula's margin."""

    has_cdf = True
    #: Whether its parameters depend on the response's classes; see `families.classes`.
    has_classes = False
    #: See `has_moving_end`.
    end_moves = False
    #: The place of the first parameter that is neither a location nor a scale.
    first_shape = 2
    #: The parameters that get terms only if a dict of formulas names them.
    constant_parameters: tuple[str, ...] = ()

    def __init__(self, name: str, links: Mapping[str, str], support: Support) -> None:
        self.name, self.links, self.parameters = name, dict(links), tuple(links)
        self.support = support
        self.has_trials, self.discrete = support.has_trials, support.discrete
        self.continuous = not (support.discrete or support.atoms)
        self.scheme = Scheme(trials=self.has_trials)

    @property
    def margins(self) -> tuple[MarginFamily, ...]:
        return (self,)

    def with_margins(self, margins: Sequence[MarginFamily]) -> Family:
        return margins[0]

    def observing(self: Margin, schemes: Sequence[Scheme]) -> Margin:
        (scheme,) = schemes
        return self if scheme == self.scheme else self._copy(scheme=scheme)

    @abstractmethod
    def core_margin(self, bounds: Floats) -> Any:
        """The core's ``Margin``, which takes exact values."""

    def _core_likelihood(self, bounds: Floats, margins: Sequence[Any]) -> Any:
        is_plain = self.scheme == Scheme(trials=self.has_trials)
        return self.core_margin(bounds) if is_plain else margins[0]

    def sample(self, response: Floats, weights: Floats) -> Sample:
        """Typical values in the support, for starts and bounds."""
        (seen,) = self.observed(response)
        y, trials = seen.y, seen.trials
        if self.scheme.censored:
            y = np.floor(y) if self.discrete else y
            # A mass that started at nothing, because intervals hide it, would stay there.
            for atom in self.support.atoms or (self.support.lower,) * self.discrete:
                shares = np.where(~seen.exact & (seen.lower < atom) & (atom <= seen.upper), 0.5, 0)
                own, earlier = np.split(weights, [len(shares)])
                weights = np.concatenate([own * (1 - shares), earlier, own * shares])
                y, trials = np.append(y, np.full(len(own), atom)), np.append(trials, seen.trials)
            weights = weights * (self.support.contains(y) & (not self.has_trials or y <= trials))
        columns, used = (y, weights, trials)[: 2 + self.has_trials], weights > 0
        return Sample(*(used_rows(own, used) for own in columns))

    def inverse_link(self, eta: Floats) -> dict[str, Floats]:
        return {
            name: _core.inverse_link(link, column)
            for (name, link), column in zip(self.links.items(), np.transpose(eta), strict=False)
        }

    def check_response(self, response: Floats, weights: Floats, names: Sequence[str]) -> None:
        self.check_support(used_rows(response, weights), names)
        self.check_variation(self.variation(response, weights), names)

    def variation(self, response: Floats, weights: Floats) -> Any:
        found: dict[str, Any] = {}
        if self.scheme.censored:
            (seen,) = self.observed(used_rows(response, weights))
            found["bounded"] = count_bounded(self.support, seen)
        if len(self.parameters) > 1 or (self.discrete and not self.calls_back):
            found["values"] = variation_of(self.support, self.sample(response, weights))
        return found

    def check_variation(self, variation: Any, names: Sequence[str]) -> None:
        if "bounded" in variation:
            check_bounded(variation["bounded"], self.name, names[0])
        if "values" in variation:
            check_variation(self.support, variation["values"], self.name, names[0])

    def check_support(self, response: Floats, names: Sequence[str]) -> None:
        (seen,) = self.observed(response)
        # Positions are taken several times as fast as a mask that follows no pattern.
        exact = np.flatnonzero(seen.exact) if self.scheme.censored else slice(None)
        sample = Sample(y := seen.y[exact], np.ones(len(y)), seen.trials[exact])
        check_support(self.support, sample, self.name, names[0], self.scheme.censored)
        if not self.is_exact:
            check_intervals(self.support, seen, self.name, names[0])

    def check_parameter(self, name: str) -> None:
        if name not in self.links:
            raise ValueError(
                f"the {self.name} family has no parameter {name!r}; it has {', '.join(self.links)}"
            )


class NamedFamily(MarginFamily):
    """A family that its name and links describe in full, and that they make again."""

    #: Names the subclass in saved files.
    kind: ClassVar[str]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NamedFamily) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.name, *self.links.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.links), {"scheme": self.scheme}

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "name": self.name, "links": dict(self.links)}
