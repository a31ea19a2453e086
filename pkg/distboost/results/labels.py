"""The user's words in place of the data's names, in tables and plots."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from distboost.families.meanings import Meaning, meanings
from distboost.records import FitRecord


def said(labels: Mapping[Any, str] | None, name: str) -> str:
    """The user's words for a name or a level, which may be keyed as a number."""
    if not isinstance(labels, Mapping | None):
        raise TypeError(f"labels must be a dict, not {labels!r}")
    return next((str(text) for key, text in (labels or {}).items() if str(key) == name), name)


def labelled_meanings(record: FitRecord, labels: Mapping[Any, str] | None) -> dict[str, Meaning]:
    """What each parameter means, with the user's words for the responses."""
    return meanings(record.family, [said(labels, name) for name in record.spec.response_names])
