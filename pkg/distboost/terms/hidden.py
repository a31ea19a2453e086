"""A factor that knows its levels by salted digests, so that a saved model need not name people."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from distboost._util.saved import Int64s, require, require_shape
from distboost.terms.variables import Factor

#: 80 bits: among a million known and a million new levels, none matches by chance.
_PSEUDONYM = re.compile(r"#[a-z2-7]{16}")


@dataclass(frozen=True)
class Pseudonyms:
    """Replaces each part of a level on its own, so that crossing levels and hiding them commute."""

    salt: str
    #: The parts that stay as they are.
    shown: Collection[str] = ()

    def __call__(self, level: str) -> str:
        return ":".join(map(self._part, level.split(":")))

    def number(self, spelling: str) -> int:
        """For what is left of a level without its case, spaces or leading zeros."""
        return int.from_bytes(self._digest(f"like {spelling}")[:8], "little", signed=True)

    def _part(self, part: str) -> str:
        if part in self.shown or _PSEUDONYM.fullmatch(part):
            return part
        return "#" + base64.b32encode(self._digest(f"is {part}")[:10]).decode().lower()

    def _digest(self, text: str) -> bytes:
        return hashlib.sha256(f"{self.salt} {text}".encode(errors="surrogatepass")).digest()


@dataclass(frozen=True, eq=False, kw_only=True)
class HiddenFactor(Factor):
    """Its ``levels`` are pseudonyms. New rows may have either those or the true levels."""

    salt: str
    #: For each level, a digest that its other spellings share, such as "007" and "7".
    spellings: Int64s

    @classmethod
    def of(cls, factor: Factor, pseudonyms: Pseudonyms) -> Factor:
        levels = tuple(map(pseudonyms, factor.levels))
        if levels == factor.levels:
            return factor
        spellings = np.zeros(len(levels), np.int64)
        for spelling, twins in factor._lookalikes.items():
            spellings[[factor._positions[twin] for twin in twins]] = pseudonyms.number(spelling)
        own = {each.name: getattr(factor, each.name) for each in fields(factor)}
        own.update(levels=levels, salt=pseudonyms.salt, spellings=spellings)
        return cls(**own)

    def validate(self) -> None:
        super().validate()
        require(self.salt.isalnum() and len(self.salt) <= 64, "salt")
        require_shape(self, (len(self.levels),), "spellings")

    @cached_property
    def _pseudonyms(self) -> Pseudonyms:
        return Pseudonyms(self.salt, {p for p in parts(self.levels) if not _PSEUDONYM.fullmatch(p)})

    @cached_property
    def _positions(self) -> dict[str, int]:
        return _Digested(self._pseudonyms, {level: i for i, level in enumerate(self.levels)})

    @cached_property
    def _lookalikes(self) -> dict[str, list[str]]:
        twins: dict[int, list[str]] = {}
        for spelling, level in zip(self.spellings.tolist(), self.levels, strict=True):
            twins.setdefault(spelling, []).append(level)
        return _Digested(self._pseudonyms.number, twins)


def parts(levels: Iterable[str]) -> set[str]:
    return {part for level in levels for part in level.split(":")}


class _Digested(dict[Any, Any]):
    """Holds digests as its keys, and is asked for what they are digests of."""

    def __init__(self, digest: Callable[[str], Any], entries: dict[Any, Any]) -> None:
        super().__init__(entries)
        self._digest = digest

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(self._digest(key))

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._digest(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(self._digest(key), default)
