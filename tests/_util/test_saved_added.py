"""A field that older files lack takes its default, and is checked like any other if it is there."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pytest

from distboost._util.saved import Added, Key, Vector, structure, unstructure


@dataclass
class Sample:
    name: str = "none"
    unit: Added[str | None] = None
    levels: Added[tuple[str, ...]] = ()
    count: Added[Annotated[int, Key("n")]] = 1
    values: Added[Vector] = field(default_factory=lambda: np.zeros(1))
    shares: Added[Vector | None] = None


def test_an_absent_field_takes_its_default():
    old = structure({"name": "a"}, Sample, "sample")
    assert (old.name, old.unit, old.levels, old.count, old.shares) == ("a", None, (), 1, None)
    assert old.values.tolist() == [0.0]


def test_an_added_field_comes_back():
    saved = unstructure(Sample("a", "day", ("x",), 3, np.ones(2), np.ones(1)))
    assert (saved["n"], saved["levels"]) == (3, ["x"])
    new = structure(saved, Sample, "sample")
    assert (new.unit, new.levels, new.count) == ("day", ("x",), 3)
    assert (new.values.tolist(), new.shares.tolist()) == ([1.0, 1.0], [1.0])


@pytest.mark.parametrize(
    "wrong", [{"unit": 1}, {"levels": "xy"}, {"n": 1.0}, {"n": "1"}, {"values": [1.0]}]
)
def test_an_added_field_of_another_type_is_refused(wrong):
    with pytest.raises(ValueError, match="damaged"):
        structure({"name": "a"} | wrong, Sample, "sample")


def test_a_default_alone_does_not_excuse_a_field():
    with pytest.raises(ValueError, match=r"sample\.name"):
        structure({}, Sample, "sample")
