"""The family of a saved model. One that is Python code is described, and handed back on loading."""

from __future__ import annotations

from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._saved import saved_array, saved_value
from distboost.data.messages import shorten
from distboost.families import Family, as_family, family_from_dict
from distboost.results.record import FitRecord


def family_fields(record: FitRecord) -> dict[str, Any]:
    described = record.family.to_dict()
    if not _is_code(described):
        return {"family": described}
    distribution = _at(record.family, record.start, record.bounds)
    margins = getattr(distribution, "margins", [distribution])
    points = np.column_stack([margin.ppf([0.1, 0.5, 0.9]) for margin in margins])
    return {"family": described, "probe": {"y": points, "logpdf": _logpdf(distribution, points)}}


def saved_family(saved: Any, given: str | Family | None) -> Family:
    described = saved_value(saved, "family", dict)
    if given is not None:
        family = as_family(given)
        # As text, because the order of the parameters matters.
        if repr(family.to_dict()) != repr(described):
            raise ValueError(
                f"It was fitted with the family {shorten(repr(described), 400)}, "
                f"not with {family.to_dict()}."
            )
        return family
    if _is_code(described):
        raise ValueError(
            f"Its family, {_name(described)}, is defined in Python, and a saved model holds "
            "no code. Define it again, and pass it as load(path, family=...)."
        )
    try:
        return family_from_dict(described)
    except TypeError as error:
        raise ValueError(f"Its family is damaged: {shorten(str(error), 200)}") from None


def check_density(saved: Any, record: FitRecord) -> None:
    """Refuse a Python family that has the right name and links but another density."""
    family = record.family
    if not _is_code(family.to_dict()):
        return
    probe = saved_value(saved, "probe", dict)
    points = saved_array(probe, "y", np.float64, (3, family.n_responses), finite=False)
    expected = saved_array(probe, "logpdf", np.float64, (3,), finite=False)
    found = _logpdf(_at(family, record.start, record.bounds), points)
    if not np.allclose(found, expected, rtol=1e-6, atol=1e-6, equal_nan=True):
        raise ValueError(
            f"The {family.name} family that was passed has another density than the one that the "
            f"model was fitted with: its logpdf is {found} where it was {expected}."
        )


def _parts(described: dict[str, Any]) -> list[dict[str, Any]]:
    margins = described.get("margins")
    parts = [described, *(margins if isinstance(margins, list) else [])]
    return [part for part in parts if isinstance(part, dict)]


def _is_code(described: dict[str, Any]) -> bool:
    return any(str(part.get("kind")) == "custom" for part in _parts(described))


def _name(described: dict[str, Any]) -> str:
    return shorten(" with ".join(repr(part.get("name")) for part in _parts(described)))


def _at(family: Family, constants: Floats, bounds: Floats) -> Any:
    eta = np.clip(constants, bounds[:, 0], bounds[:, 1])
    return family(**{name: value[0] for name, value in family.inverse_link(eta[None]).items()})


def _logpdf(distribution: Any, points: Floats) -> Floats:
    return distribution.logpdf(points if points.shape[1] == 2 else points[:, 0])
