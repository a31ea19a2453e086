"""What each parameter means, in the words of a table's heading."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from distboost.families.base import Family, MarginFamily, NamedFamily
from distboost.families.catalogue import CATALOGUE
from distboost.families.classes import Multinomial, Ordinal
from distboost.families.copula import Copula
from distboost.families.roles import groups

_OF_HIGHER_CLASS = {"logit": "log odds of a higher class", "probit": "probit of a higher class"}


@dataclass(frozen=True)
class Meaning:
    parameter: str
    #: One, or both for a copula's dependence.
    responses: tuple[str, ...]
    #: Such as "median". For a family that is not in the catalogue, the parameter's own name.
    noun: str
    link: str
    #: What the exponential of a coefficient is, if it is anything.
    ratio: str | None
    #: Whether it is on the link's scale already, as a mu of OL or MN is.
    is_own_predictor: bool = False

    @property
    def label(self) -> str:
        """Of the parameter's values, such as "ldl, median"."""
        return self.named(self.noun)

    @property
    def title(self) -> str:
        """With the name that tables and arguments use, such as "ldl, median (mu1)"."""
        return self.label if self.noun == self.parameter else f"{self.label} ({self.parameter})"

    @property
    def predictor_label(self) -> str:
        """Of its predictor and the effects on that, such as "ldl, log median"."""
        if self.link == "identity" or self.is_own_predictor:
            return self.label
        is_word = self.link in ("log", "logit", "probit", "cloglog", "atanh")
        return self.named(f"{self.link} {self.noun}" if is_word else f"{self.noun} (link scale)")

    @property
    def ratio_label(self) -> str:
        """Of that which the ratios are ratios of."""
        return self.named(self.noun.removeprefix("log "))

    def named(self, noun: str) -> str:
        return f"{' and '.join(self.responses)}, {noun}"


def meanings(family: Family, responses: Sequence[str]) -> dict[str, Meaning]:
    """By parameter."""
    parts: list[tuple[tuple[str, ...], str, bool]] = [
        ((response,), noun, k == 0 and _counts_events(margin))
        for margin, response in zip(family.margins, responses, strict=True)
        for k, noun in enumerate(_nouns(margin))
    ]
    if isinstance(family, Copula):
        for each in family.copula.base.parameters:
            given = f" given {', '.join(responses[: each.pair[0]])}" * bool(each.pair[0])
            parts.append((tuple(responses[k] for k in each.pair), each.noun + given, False))
    found, of_classes = {}, groups(family)
    for (name, link), (own, noun, is_rate) in zip(family.links.items(), parts, strict=False):
        ratio = "Odds ratio" if link == "logit" else None
        if name in family.log_scaled:
            ratio = "Rate ratio" if is_rate else "Risk ratio" if noun == "probability" else "Ratio"
        found[name] = Meaning(name, own, noun, link, ratio, name in of_classes and link != "log")
    return found


def titles(family: Family, responses: Sequence[str]) -> dict[str, str]:
    return {name: meaning.title for name, meaning in meanings(family, responses).items()}


def _nouns(margin: MarginFamily) -> Sequence[str]:
    if isinstance(margin, Ordinal):
        return [_OF_HIGHER_CLASS[margin.link], *(f"gap of {name}" for name in margin.names[1:-1])]
    if isinstance(margin, Multinomial):
        return [f"log odds of {name} against {margin.names[0]}" for name in margin.names[1:]]
    is_known = isinstance(margin, NamedFamily) and margin.name in CATALOGUE
    return CATALOGUE[margin.name].nouns if is_known else margin.parameters


def _counts_events(margin: MarginFamily) -> bool:
    return _nouns(margin)[0].startswith("mean") and margin.discrete
