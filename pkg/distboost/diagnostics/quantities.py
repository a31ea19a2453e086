"""The numbers that can be read off a predicted distribution."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.arguments import checked_names, checked_share
from distboost.data import Frame
from distboost.records import FitRecord
from distboost.terms import columns_of

_MOMENTS = {"mean": "Mean", "median": "Median", "var": "Variance", "std": "Standard deviation"}
_FORMS = '("quantile", p), ("below", c), ("above", c)'


@dataclass(frozen=True)
class Quantity:
    label: str
    #: Takes a frozen distribution, and gives a value for each of its rows.
    function: Callable[[Any], Any]

    def of(self, distribution: Any, n_rows: int) -> Floats:
        values = np.asarray(self.function(distribution), dtype=np.float64)
        if values.shape != (n_rows,):
            raise ValueError(
                f"The quantity {self.label} must give one number for each of the distribution's "
                f"{n_rows:,} rows, but gave shape {values.shape}."
            )
        return values


def distribution_at(record: FitRecord, rows: Frame, eta: Floats) -> Any:
    """As `FitRecord.distribution`, but made-up rows that state no trials have one."""
    parameters: dict[str, Any] = record.family.inverse_link(eta)
    trials = record.spec.trials_node
    if trials is not None:
        stated = all(name in rows for name in columns_of(trials))
        parameters["bd"] = record.spec.trials(rows) if stated else 1
    return record.calibrated(record.family(**parameters), rows, made_up=True)


def read_quantities(record: FitRecord, asked: Any, response: str | None = None) -> list[Quantity]:
    """What a user's ``quantity`` stands for. One of a margin is given for each response."""
    several = isinstance(asked, list) or (isinstance(asked, tuple) and not _has_argument(asked))
    items = asked if several else [asked]
    responses = checked_names(response, record.spec.response_names, "response")
    found = [quantity for item in items for quantity in _read(record, item, responses)]
    if not found:
        raise ValueError("Name at least one quantity.")
    unique: dict[str, Quantity] = {}
    for quantity in found:
        label = quantity.label
        label = f"{label} ({len(unique) + 1})" if label in unique else label
        unique[label] = Quantity(label, quantity.function)
    return list(unique.values())


def margin_of(record: FitRecord, response: str, distribution: Any) -> Any:
    names = record.spec.response_names
    return distribution if len(names) == 1 else distribution.margins[names.index(response)]


def _has_argument(item: Any) -> bool:
    is_pair = isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)
    return is_pair and item[0] in ("quantile", "below", "above")


def _read(record: FitRecord, item: Any, responses: list[str]) -> list[Quantity]:
    parameters = record.family.parameters
    if callable(item):
        name = getattr(item, "__name__", "")
        return [Quantity(name if name.isidentifier() else "value", item)]
    if _has_argument(item):
        if np.ndim(item[1]) and item[0] != "quantile":
            return [_joint(record, *item)]
        return [_on_margin(record, name, _with_argument(name, *item)) for name in responses]
    if isinstance(item, str):
        if item in (*parameters, "params"):
            names = parameters if item == "params" else [item]
            return [_parameter(name) for name in names]
        if item in _MOMENTS:
            return [_on_margin(record, name, _moment(name, item)) for name in responses]
        if item == "kendall_tau" and record.family.n_responses == 2:
            return [Quantity("Kendall's tau", lambda joint: joint.kendall_tau())]
    names = [*parameters, "params", *_MOMENTS] + ["kendall_tau"] * (record.family.n_responses - 1)
    raise ValueError(
        f"quantity must be one of {', '.join(map(repr, names))}, {_FORMS}, a function of the "
        f"distribution, or a list of these; not {item!r}"
    )


def _parameter(name: str) -> Quantity:
    return Quantity(name, lambda distribution: distribution.params[name])


def _moment(response: str, method: str) -> Quantity:
    return Quantity(f"{_MOMENTS[method]} of {response}", lambda d: getattr(d, method)())


def _on_margin(record: FitRecord, response: str, quantity: Quantity) -> Quantity:
    return Quantity(quantity.label, lambda d: quantity.function(margin_of(record, response, d)))


def _with_argument(response: str, form: str, argument: Any) -> Quantity:
    if form == "quantile":
        p = checked_share("A quantile's probability", argument)
        return Quantity(f"{100 * p:g}% quantile of {response}", lambda d: d.ppf(p))
    c = float(_limits(argument))
    if form == "above":
        return Quantity(f"Pr({response} > {c:g})", lambda d: d.sf(c))
    return Quantity(f"Pr({response} < {c:g})", lambda d: _strictly_below(d, c))


def _strictly_below(distribution: Any, limit: float) -> Floats:
    if distribution.family.discrete:
        return distribution.cdf(np.ceil(limit) - 1)
    return np.maximum(distribution.cdf(limit) - distribution.mass(limit), 0.0)


def _joint(record: FitRecord, form: str, argument: Any) -> Quantity:
    limits, names = _limits(argument), record.spec.response_names
    if limits.shape != (2,) or len(names) != 2:
        raise ValueError(
            f"({form!r}, c) takes one number, or a pair for both of two responses; not {argument!r}"
        )
    sign, method = ("<", "cdf") if form == "below" else (">", "sf")
    events = ", ".join(f"{name} {sign} {c:g}" for name, c in zip(names, limits, strict=True))
    return Quantity(f"Pr({events})", lambda joint: getattr(joint, method)(limits))


def _limits(argument: Any) -> Floats:
    limits = np.asarray(argument)
    if limits.dtype.kind not in "iuf" or np.isnan(limits).any():
        raise ValueError(f"The limit of a probability must be a number, not {argument!r}")
    return limits.astype(np.float64)
