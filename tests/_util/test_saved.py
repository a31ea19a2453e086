from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

from distboost._util.saved import Key, Unsaved, Vector, require, structure, unstructure


@dataclass
class Part:
    count: int
    share: float | None = None

    def validate(self):
        require(self.count >= 0, "count")


@dataclass
class Whole:
    owner: Unsaved[object]
    names: tuple[str, ...]
    stop: int | dict[str, int]
    flag: bool
    part: Part
    values: Annotated[Vector, Key("v")]


SAVED = {"names": ["a"], "stop": {"mu": 2}, "flag": True, "part": {"count": 1, "share": 0.5}}


def load(**changes):
    return structure(SAVED | {"v": np.arange(2.0)} | changes, Whole, "whole", owner=len)


def test_a_dataclass_comes_back_with_its_given_fields():
    whole = load(owner="from the file")
    assert (whole.owner, whole.names, whole.part) == (len, ("a",), Part(1, 0.5))
    saved = unstructure(whole)
    assert saved.pop("v").tolist() == [0, 1]
    assert saved == SAVED


@pytest.mark.parametrize(
    ("key", "value", "place"),
    [
        ("names", "ab", "names"),
        ("names", {"a": 1}, "names"),
        ("names", [1], "names"),
        ("stop", True, "stop"),
        ("stop", 2.0, "stop"),
        ("stop", {"mu": "2"}, "stop"),
        ("stop", None, "stop"),
        ("flag", 1, "flag"),
        ("part", [1, 0.5], "part"),
        ("part", {"count": 1}, "part.share"),
        ("part", {"count": 1, "share": 1}, "part.share"),
        ("part", {"count": 1, "share": np.inf}, "part.share"),
        ("part", {"count": -1, "share": None}, "part"),
        ("v", [0.0, 1.0], "values"),
        ("v", np.arange(2), "values"),
        ("v", np.zeros((1, 2)), "values"),
        ("v", np.array([np.nan]), "values"),
    ],
)
def test_nothing_is_coerced_or_filled_in(key, value, place):
    with pytest.raises(ValueError, match=f"damaged: .whole.{place}"):
        load(**{key: value})
