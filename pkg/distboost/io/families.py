"""The family of a saved model. One that is Python code is described, and handed back on loading."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.messages import shorten
from distboost._util.saved import WideMatrix, WideVector, require, structure
from distboost.families import Copula, Family, as_family
from distboost.families.callback.gamlss_dist import RFamily
from distboost.families.classes import CLASS_FAMILIES, ClassFamily
from distboost.families.univariate import UnivariateFamily
from distboost.records import FitRecord


@dataclass
class _Probe:
    y: WideMatrix
    logpdf: WideVector


def family_from_dict(saved: Any) -> Family:
    """The family that `Family.to_dict` described."""
    kind = saved.get("kind") if isinstance(saved, dict) else None
    for cls in (UnivariateFamily, RFamily):
        if kind == cls.kind:
            return cls(saved.get("name", ""), saved.get("links"))
    if kind == ClassFamily.kind and (name := str(saved.get("name"))) in CLASS_FAMILIES:
        return CLASS_FAMILIES[name](name, saved.get("links"), saved.get("classes"))
    if kind != "copula":
        raise ValueError(f"cannot restore a family of kind {kind!r}")
    margins = saved.get("margins")
    if not isinstance(margins, list) or not all(
        isinstance(margin, dict) and margin.get("kind") != "copula" for margin in margins
    ):
        raise ValueError("a saved copula needs a list of its margins")
    margins = [family_from_dict(margin) for margin in margins]
    return Copula(
        saved.get("name", ""),
        margins,
        saved.get("rotation", -1),
        censoring=saved.get("censoring", "independent"),
    )


def family_fields(record: FitRecord) -> dict[str, Any]:
    described = record.family.to_dict()
    if not _is_code(described):
        return {"family": described}
    distribution = record.family(**record.parameters_at(record.start))
    margins = getattr(distribution, "margins", [distribution])
    points = np.column_stack([margin.ppf([0.1, 0.5, 0.9]) for margin in margins])
    return {"family": described, "probe": {"y": points, "logpdf": _logpdf(distribution, points)}}


def saved_family(saved: Any, given: str | Family | None) -> Family:
    described = structure(saved.get("family"), dict[str, Any], "family")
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
    probe = structure(saved.get("probe"), _Probe, "probe")
    require((probe.y.shape, probe.logpdf.shape) == ((3, family.n_responses), (3,)), "probe")
    found, expected = _logpdf(family(**record.parameters_at(record.start)), probe.y), probe.logpdf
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


def _logpdf(distribution: Any, points: Floats) -> Floats:
    return distribution.logpdf(points if points.shape[1] > 1 else points[:, 0])
