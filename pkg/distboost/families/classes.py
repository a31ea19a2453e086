"""The families OL and MN, whose parameters depend on the classes of the response."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy import special

from distboost import _core
from distboost._arrays import Bools, Floats
from distboost._util.limits import MAX_CLASSES, check_limit
from distboost._util.messages import listing, shorten
from distboost.data import level_name
from distboost.families.base import Family, NamedFamily
from distboost.families.class_distributions import ClassDistribution, NominalDistribution
from distboost.families.observed import Scheme
from distboost.families.rows import as_floats
from distboost.families.support import Support

Label = str | int | float | bool
Self = TypeVar("Self", bound="ClassFamily")

#: Only differences count, between classes or from a cutpoint, so no bound may ever be reached.
_WIDE = (-1e9, 1e9, -1e8, 1e8)
_LOG_GAP = (-15.0, 5.0, -12.0, 4.5, 1.0)
#: A class that a resample lacks starts about as likely as this share of a row would make it.
_PSEUDO_COUNT = 0.5


class ClassFamily(NamedFamily):
    """A response that is one of several classes. A model finds them in its training rows.

    Attributes
    ----------
    classes : tuple
        Their labels; empty until they are known.
    values : ndarray
        The number that stands for each in a frozen distribution: its place 0, 1, ..., or itself
        if the classes are ordered whole numbers.
    """

    kind = "classes"
    has_classes = True
    #: The links that ``mu`` may have, the default first.
    _LINKS: ClassVar[tuple[str, ...]]

    def __init__(
        self, name: str, links: Mapping[str, str] | None = None, classes: Sequence[Label] = ()
    ) -> None:
        if not isinstance(links, Mapping | None):
            raise TypeError(f'links must be a dict such as {{"mu": "probit"}}, not {links!r}')
        self.link = (links or {}).get("mu", self._LINKS[0])
        if self.link not in self._LINKS or set(links or ()) - {"mu"}:
            choices = " or ".join(f'{{"mu": "{link}"}}' for link in self._LINKS)
            raise ValueError(f"the links of the {name} family are {choices}, not {links!r}")
        self.classes = _checked(classes)
        self.names = tuple(map(level_name, self.classes))
        self.values = self._values()
        least, greatest = self.values[[0, -1]].tolist() if self.classes else (0.0, np.inf)
        support = Support(
            f"one of the classes {listing(self.names)}", least, greatest,
            partial(np.isin, test_elements=self.values), "", discrete=True,
            advice=" A class that training lacked has no probability.",
        )  # fmt: skip
        super().__init__(name, self._links(), support)

    def with_classes(self: Self, labels: Sequence[Label]) -> Self:
        """The same family for these classes, in this order."""
        return type(self)(self.name, {"mu": self.link}, labels).observing(self.schemes)

    @property
    def groups(self) -> tuple[str, ...]:
        """For each parameter, the name by which a dict of formulas means it and all its like."""
        return ("mu",) * len(self.parameters)

    def __repr__(self) -> str:
        links = "" if self.link == self._LINKS[0] else f", links={{'mu': {self.link!r}}}"
        classes = f".with_classes({shorten(repr(list(self.classes)), 200)})" * bool(self.classes)
        return f"family({self.name!r}{links}){classes}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, {"mu": self.link}, self.classes), vars(self)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"links": {"mu": self.link}, "classes": list(self.classes)}

    def __call__(self, *args: Any, **parameters: Any) -> ClassDistribution:
        """The frozen distribution at these parameters, given in order or by name."""
        if not self.classes:
            raise ValueError(
                f"the {self.name} family has no classes yet; take a fitted model's family, or "
                f'call family("{self.name}").with_classes([...])'
            )
        given = {name: as_floats(own) for name, own in self._by_name(args, parameters).items()}
        for name, own in given.items():
            is_size = self.links[name] == "log"
            if (wrong := own[np.isinf(own) | (is_size & (own <= 0))]).size:
                raise ValueError(
                    f"{name} of the {self.name} family must be {'positive and ' * is_size}finite, "
                    f"not {wrong[0]:g}"
                )
        columns = np.array(np.broadcast_arrays(*given.values()))
        rows = columns.reshape(len(columns), -1).T
        logs = _core.class_log_probabilities(self.has_cdf, self.link == "probit", rows)
        frozen = ClassDistribution if self.has_cdf else NominalDistribution
        return frozen(self, given, logs.reshape(*columns.shape[1:], len(self.classes)))

    def inverse_link(self, eta: Floats) -> dict[str, Floats]:
        """Each ``mu`` stays on the link's scale, where no class is lost to rounding."""
        columns = zip(self.links.items(), eta.T, strict=False)
        return {name: np.exp(own) if link == "log" else own.copy() for (name, link), own in columns}

    def variation(self, response: Floats, weights: Floats) -> Any:
        """The formula's reader has refused empty classes, which a resample may well have."""
        return {}

    def _counts(self, response: Floats, weights: Floats) -> tuple[Floats, Bools]:
        """And the classes that these rows lack, as a fold may. Those get a little weight."""
        (seen,) = self.observed(response)
        places = self.values.searchsorted(seen.y).clip(max=len(self.values) - 1)
        counts = np.bincount(places, weights, len(self.values)).astype(float)
        is_empty = counts == 0
        counts[is_empty] = _PSEUDO_COUNT * weights[weights > 0].min()
        return counts, is_empty & self.is_exact

    def _values(self) -> Floats:
        return np.arange(len(self.classes), dtype=np.float64)

    @abstractmethod
    def _links(self) -> dict[str, str]: ...


class Ordinal(ClassFamily):
    """P(Y <= class) = F(cutpoint - mu), with F logistic or normal.

    The first cutpoint is zero, as ``mu`` has a constant. Each class between the first and the last
    has a ``gap`` from its lower cutpoint to its upper one.
    """

    title = "Ordinal"
    _LINKS = ("logit", "probit")

    @property
    def groups(self) -> tuple[str, ...]:
        return ("mu", *["gap"] * (len(self.parameters) - 1))

    def initial(self, response: Floats, weights: Floats) -> Floats:
        counts = self._counts(response, weights)[0]
        below, above = counts.cumsum()[:-1], counts[::-1].cumsum()[-2::-1]
        cutpoints = np.log(below / above)
        if self.link == "probit":
            cutpoints = -np.sign(cutpoints) * special.ndtri(np.minimum(below, above) / counts.sum())
        gaps = np.clip(np.diff(cutpoints), *np.exp(_LOG_GAP[2:4]))
        return np.append(-cutpoints[0], np.log(gaps))

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        bounds = np.array([(*_WIDE, 2.0), *[_LOG_GAP] * (len(self.parameters) - 1)])
        is_empty, start = self._counts(response, weights)[1], self.initial(response, weights)
        for k in range(1, len(bounds)):
            if is_empty[k]:
                bounds[k, 2] = start[k]
            elif is_empty[:k].all() or is_empty[k + 1 :].all():
                bounds[k, 3] = start[k]
        return bounds

    def core_margin(self, bounds: Floats) -> Any:
        return _core.ordinal_margin(self.link == "probit", self.values, bounds)

    def _values(self) -> Floats:
        if all(type(label) is int and abs(label) < 2**53 for label in self.classes):
            values = np.array(self.classes, np.float64)
            if (np.diff(values) > 0).all():
                return values
        return super()._values()

    def _links(self) -> dict[str, str]:
        return {"mu": self.link} | {f"gap[{name}]": "log" for name in self.names[1:-1]}


class Multinomial(ClassFamily):
    """Each class but the first has a ``mu``: its log odds against the first."""

    title = "Multinomial"
    has_cdf = False
    _LINKS = ("logit",)
    #: Whether the first class has a predictor too, the last. Only differences then count.
    is_symmetric = False

    def symmetric(self) -> Multinomial:
        """For fitting alone: what is selected then does not depend on which class is first."""
        links = self.links | {f"mu[{self.names[0]}]": self.link}
        return self._copy(links=links, parameters=tuple(links), is_symmetric=True)

    def observing(self, schemes: Sequence[Scheme]) -> Multinomial:
        if any(schemes[0]):
            raise ValueError(
                "The classes of MN have no order, so they cannot be censored or truncated. "
                "For ordered classes use OL."
            )
        return self

    def initial(self, response: Floats, weights: Floats) -> Floats:
        counts = self._counts(response, weights)[0]
        return np.log(counts[1:] / counts[0])

    def bounds(self, response: Floats, weights: Floats) -> Floats:
        bounds = np.tile([*_WIDE, 2.0], (len(self.parameters), 1))
        (counts, is_empty), start = self._counts(response, weights), self.initial(response, weights)
        bounds[is_empty[1:], 2] = start[is_empty[1:]]
        if is_empty[0]:
            bounds[counts.argmax() - 1, 3] = start.max()
        return bounds

    def core_margin(self, bounds: Floats) -> Any:
        return _core.multinomial_margin(self.is_symmetric, bounds)

    def _links(self) -> dict[str, str]:
        return {f"mu[{name}]": self.link for name in self.names[1:]} or {"mu": self.link}


CLASS_FAMILIES: dict[str, type[Ordinal | Multinomial]] = {"OL": Ordinal, "MN": Multinomial}


def symmetric_form(
    family: Family, candidates: Sequence[Sequence[int]]
) -> tuple[Family, tuple[tuple[int, ...], ...]]:
    """The family and terms that boosting fits. The first class gets those that all others have."""
    own = tuple(map(tuple, candidates))
    if isinstance(family, Multinomial) and len(own) > 1:
        common = set(own[0]).intersection(*own)
        if common:
            return family.symmetric(), (*own, tuple(j for j in own[0] if j in common))
    return family, own


def first_class_bounds(bounds: Floats) -> Floats:
    """With a row for the predictor that `Multinomial.symmetric` adds. Its constant is zero."""
    return np.vstack([bounds, [*_WIDE[:2], 0.0, 0.0, 2.0]])


def _checked(classes: Any) -> tuple[Label, ...]:
    if isinstance(classes, str) or not np.iterable(classes):
        raise TypeError(f"the classes must be a list of labels, not {shorten(repr(classes))}")
    labels = tuple(own.item() if isinstance(own, np.generic) else own for own in classes)
    check_limit(len(labels), MAX_CLASSES, "The family", "classes")
    are_plain = all(isinstance(label, Label) and label == label for label in labels)
    if not are_plain or len(labels) == 1 or len(set(map(level_name, labels))) < len(labels):
        raise ValueError(
            f"there must be two or more different classes, not {shorten(repr(labels))}"
        )
    return labels
