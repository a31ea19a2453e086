"""What makes two variants the same: their position and their two alleles."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from distboost._util.messages import quoted
from distboost._util.saved import require

#: PLINK writes this for an allele that nobody in the file has, and for an unknown chromosome.
UNKNOWN = "0"

#: The pseudo-autosomal regions have positions on X, and files differ in splitting them off.
_CHROMOSOMES = {
    **dict.fromkeys(("23", "25", "XY", "PAR1", "PAR2"), "X"), "24": "Y", "26": "MT", "M": "MT",
}  # fmt: skip
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_RS_NUMBER = re.compile(r"rs\d+")


@dataclass(frozen=True, slots=True)
class Locus:
    """A variant, and which way round it is counted. Position 0 is unknown, as in PLINK."""

    chromosome: str
    position: int
    #: The allele whose copies a call counts.
    allele: str
    other: str = UNKNOWN
    #: What its column was called when it was read.
    name: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.allele}/{self.other} at {self.chromosome}:{self.position}"

    def saved(self) -> list[Any]:
        """As JSON values, for a saved model."""
        return [self.chromosome, self.position, self.allele, self.other]

    @classmethod
    def from_saved(cls, saved: Any) -> Locus:
        """The inverse of `saved`; format 1 lacks the other allele. All else raises ValueError."""
        forms = [str, int, str], [str, int, str, str]
        require(isinstance(saved, list) and list(map(type, saved)) in forms, "variants")
        require(abs(saved[1]) < 2**53, "variants")
        return cls(*saved)

    @property
    def alleles(self) -> tuple[str | None, str | None]:
        """The counted allele and the other, each None if unknown."""
        return _known(self.allele), _known(self.other)

    @property
    def is_indel(self) -> bool:
        first, second = self.alleles
        return first is not None and second is not None and len(first) != len(second)

    @property
    def is_palindromic(self) -> bool:
        """Whether the other strand has the same two alleles, so that only frequencies tell."""
        return set(self.alleles) in ({"A", "T"}, {"C", "G"})

    def swapped(self) -> Locus:
        return replace(self, allele=self.other, other=self.allele)

    def on_chromosome_of(self, other: Locus) -> bool:
        keys = {chromosome_key(self.chromosome), chromosome_key(other.chromosome)}
        return len(keys - {UNKNOWN}) < 2

    def at_place_of(self, other: Locus) -> bool:
        """As far as both places are known."""
        return self.on_chromosome_of(other) and len({self.position, other.position} - {0}) < 2

    def shared_alleles(self, other: Locus) -> int:
        """How many alleles are known to be equal, in this order; -1 if any is known to differ."""
        pairs = [(a, b) for a, b in zip(self.alleles, other.alleles, strict=True) if a and b]
        return len(pairs) if all(a == b for a, b in pairs) else -1

    def is_swapped(self, other: Locus) -> bool | None:
        """Whether ``other`` counts the opposite allele; None if it has different alleles."""
        if self.allele == other.allele and self.other == other.other:
            return False
        same, swapped = self.shared_alleles(other), self.shared_alleles(other.swapped())
        return None if max(same, swapped) < 0 else swapped > same

    def completed_by(self, other: Locus) -> Locus:
        """With any unknown allele taken from another record of the same variant."""
        other = other.swapped() if self.is_swapped(other) else other
        first, second = self.alleles
        return replace(
            self,
            allele=self.allele if first else other.allele,
            other=self.other if second else other.other,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class MixedLocus(Locus):
    """Of a column that was joined from different variants, which no model may use."""

    second: Locus

    def refusal(self, name: str) -> ValueError:
        return ValueError(
            f"Column {quoted(name)} joins calls of different variants: {self} and {self.second}. "
            f"{_remedy(self, self.second) or 'Leave it out.'}"
        )


def common_locus(first: Locus | None, second: Locus | None) -> Locus | None:
    """That of two columns end to end, which then count the first one's allele."""
    if first is None or isinstance(second, MixedLocus):
        return second
    if second is None or isinstance(first, MixedLocus):
        return first
    swapped = first.is_swapped(second)
    # pandas also joins neighbouring columns, as for a row's sum, and those must not be recounted.
    if swapped is None or not first.at_place_of(second) or (swapped and first.name != second.name):
        return MixedLocus(*first.saved(), second=second)
    return first.completed_by(second)


@cache
def chromosome_key(name: str) -> str:
    """One spelling for all that PLINK takes as the same chromosome, such as chrX, x and 23."""
    bare = name.upper().removeprefix("CHR").lstrip("0") or UNKNOWN
    return _CHROMOSOMES.get(bare, bare)


def is_other_build(pairs: Mapping[str, tuple[Locus, Locus]]) -> bool:
    """Whether most rs numbers have moved, which name the same variants on every genome build."""
    placed = [
        (a, b)
        for name, (a, b) in pairs.items()
        if _RS_NUMBER.fullmatch(name) and a.position and b.position
    ]
    moved = sum(a.on_chromosome_of(b) and a.position != b.position for a, b in placed)
    return moved > max(1, len(placed) / 2)


def has_only_moved(name: str, trained: Locus, found: Locus) -> bool:
    """Whether these are one variant, if they come from different genome builds."""
    is_named = _RS_NUMBER.fullmatch(name) is not None
    return is_named and trained.on_chromosome_of(found) and trained.is_swapped(found) is not None


OTHER_BUILD = (
    "Most variants are at other positions than in training, as on another genome build. "
    "They were matched by rs number and alleles."
)


def difference(trained: Locus, found: Locus) -> str:
    """Why a variant is not the model's, to follow its name in a message."""
    if not trained.at_place_of(found):
        cause = f"is {found}, but the model's is {trained}."
    else:
        against = f" against {trained.other}" if _known(trained.other) else ""
        cause = (
            f"has the alleles {found.allele} and {found.other}, but the model counts "
            f"{trained.allele}{against}."
        )
    return f"{cause} {_remedy(trained, found)}".rstrip()


def _remedy(first: Locus, second: Locus) -> str:
    if not first.at_place_of(second):
        is_alike = first.on_chromosome_of(second) and first.is_swapped(second) is not None
        return "If only the genome builds differ, use plink --update-map." if is_alike else ""
    allele, other = (own.upper().translate(_COMPLEMENT) for own in (second.allele, second.other))
    is_flipped = first.is_swapped(replace(second, allele=allele, other=other)) is not None
    if is_flipped and first.is_swapped(second) is None:
        return "One seems to be on the other strand; use plink --flip."
    return ""


def _known(allele: str) -> str | None:
    return None if allele in (UNKNOWN, ".") else allele.upper()


#: Populations differ in a frequency about as samples of this many alleles do.
_DRIFT_ALLELES = 50
#: Odds of 100 to 1, which large files reach at a minor allele frequency of about 0.4.
_DECISIVE = math.log(100)
#: A few people may well have been chosen for carrying a rare allele.
_LEAST_PEOPLE = 20
_MOST_DISTANCE = 0.15


def strand(trained: float, found: float, n_people: int) -> Literal["same", "other", "unclear"]:
    """The strand of a palindromic variant, from the counted allele's frequency in both."""
    if math.isclose(trained, found, rel_tol=1e-9):
        return "same"
    alleles = 2 * n_people / (1 + 2 * n_people / _DRIFT_ALLELES)
    bounded = min(max(trained, 0.01), 0.99)
    log_odds = alleles * (2 * found - 1) * math.log(bounded / (1 - bounded))
    if log_odds > _DECISIVE:
        return "same"
    is_mirrored = n_people >= _LEAST_PEOPLE and abs(1 - found - trained) < _MOST_DISTANCE
    return "other" if log_odds < -_DECISIVE and is_mirrored else "unclear"
