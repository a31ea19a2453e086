"""The numbers that can be read off a predicted distribution."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Floats
from distboost._util.arguments import as_list, checked_names, checked_share, is_number
from distboost._util.messages import shorten
from distboost.data import Frame, level_name
from distboost.diagnostics.classes import Classes, classes_of, required_classes
from distboost.diagnostics.residuals import normal_scores, split_tails
from distboost.families.classes import ClassFamily
from distboost.families.meanings import Meaning
from distboost.families.observed import Observed
from distboost.formula.proportions import is_proportion
from distboost.records import FitRecord

MOMENTS = {"mean": "Mean", "median": "Median", "var": "Variance", "std": "Standard deviation"}
#: What is read at a time, and the frozen distribution's method for it.
OF_TIME = {
    "survival": "sf",
    "hazard": "hazard",
    "cumulative_hazard": "cumulative_hazard",
    "restricted_mean": "restricted_mean",
}
_MOST_TIMES = 10_000
_OF_PAIRS = {"kendall_tau": "Kendall's tau", "correlation": "Correlation"}
_WITH_ARGUMENT = ("quantile", "below", "above", "zscore", "prob", *OF_TIME)
_FORMS = '("quantile", p), ("below", c), ("above", c), ("zscore", y), ("prob", class)' + "".join(
    f', ("{form}", t)' for form in OF_TIME
)


@dataclass(frozen=True)
class Quantity:
    label: str
    #: Takes the frozen distribution of some rows, and those rows; gives a value for each.
    function: Callable[[Any, Frame], Any]
    #: The response whose margin it is read from, if there are several.
    margin: int | None = None
    is_quantile: bool = False
    #: Whether it is a mean or a probability, so that a mixture's is the mean of its parts'.
    is_expectation: bool = False
    #: Whether it is a user's function, which may have steps.
    is_foreign: bool = False
    #: Whether it is the mean of a proportion, and so the same for any trials.
    ignores_trials: bool = False
    #: It is divided by this power of the trials.
    per_trial: int = 0
    #: The value of the class whose probability it is.
    of_class: float | None = None

    def of(self, distribution: Any, rows: Frame) -> Floats:
        values = np.asarray(self.function(self.part(distribution), rows), dtype=np.float64)
        if values.shape != (len(rows),):
            raise ValueError(
                f"The quantity {self.label} must give one number for each of the distribution's "
                f"{len(rows):,} rows, but gave shape {values.shape}."
            )
        return values / self.divisor(distribution)

    def part(self, distribution: Any) -> Any:
        return distribution if self.margin is None else distribution.margins[self.margin]

    def divisor(self, distribution: Any) -> Floats | float:
        if not self.per_trial:
            return 1.0
        trials = distribution.params["bd"]
        return np.where(trials > 0, trials, np.nan) ** self.per_trial


def or_default(record: FitRecord, asked: Any) -> Any:
    """None stands for the mean; or for the probabilities, if the response is of OL or MN."""
    if asked is not None:
        return asked
    return "prob" if isinstance(record.family, ClassFamily) else "mean"


def read_quantities(record: FitRecord, asked: Any, response: str | None = None) -> list[Quantity]:
    """What a user's ``quantity`` stands for. One of a margin is given for each response.

    A response that was given as a proportion stays one.
    """
    asked = or_default(record, asked)
    several = isinstance(asked, list) or (isinstance(asked, tuple) and not _has_argument(asked))
    items = asked if several else [asked]
    responses = checked_names(response, record.spec.response_names, "response")
    shares = is_proportion(record.spec)
    found = [quantity for item in items for quantity in _read(record, item, responses, shares)]
    if not found:
        raise ValueError("Name at least one quantity.")
    unique: dict[str, Quantity] = {}
    for quantity in found:
        label = quantity.label
        label = f"{label} ({len(unique) + 1})" if label in unique else label
        unique[label] = replace(quantity, label=label)
    return list(unique.values())


def _has_argument(item: Any) -> bool:
    is_pair = isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)
    return is_pair and item[0] in _WITH_ARGUMENT


def check_quantity(record: FitRecord, name: str, item: Any) -> None:
    """``name`` is the argument's."""
    names = [*MOMENTS, *record.family.parameters, "params", "linear", "zscore", "prob"]
    names += ["kendall_tau"] * (record.family.n_responses > 1)
    names += ["correlation"] * (record.family.n_responses > 2)
    if not (callable(item) or _has_argument(item) or (isinstance(item, str) and item in names)):
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, names))}, {_FORMS}, or a function of the "
            f"distribution; not {item!r}"
        )


def _read(record: FitRecord, item: Any, responses: list[str], shares: bool) -> list[Quantity]:
    parameters, names = record.family.parameters, record.spec.response_names
    check_quantity(record, "quantity", item)
    if callable(item):
        name = getattr(item, "__name__", "")
        label = name if name.isidentifier() else "value"
        return [Quantity(label, lambda d, _: item(d), is_foreign=True)]
    form, argument = item if _has_argument(item) else (item, 0)
    if form == "prob":
        asked = as_list(argument) if _has_argument(item) else None
        classes = required_classes(record, responses, "A class's probability")
        return [_of_class(own, c, len(names)) for own in classes for c in asked or own.labels]
    if np.ndim(np.array(argument, object)) and form in ("below", "above"):
        return [_joint(record, form, argument)]
    if form in (*parameters, "params"):
        return [_parameter(name) for name in (parameters if form == "params" else [form])]
    if form == "linear":
        return [_predictor(record.family, own) for own in record.meanings.values()]
    if form in _OF_PAIRS and len(names) > 2:
        return [_of_pair(form, names, *pair) for pair in combinations(range(len(names)), 2)]
    if form == "kendall_tau":
        return [Quantity("Kendall's tau", lambda joint, _: joint.kendall_tau())]
    quantities, labelled = [], {k: v for k, v in classes_of(record).items() if not v.are_numbers}
    for name in responses:
        side = names.index(name)
        if form in OF_TIME:
            found = [_at_time(name, form, t) for t in checked_times(f"The t of {form}", argument)]
        elif form in ("below", "above") and name in labelled:
            found = [_beyond_class(labelled[name], form, argument)]
        elif _has_argument(item):
            found = [_with_argument(name, form, argument, shares)]
        else:
            found = [_own_score(record, side) if form == "zscore" else _moment(name, form, shares)]
        quantities += [replace(own, margin=side if len(names) > 1 else None) for own in found]
    return quantities


def _of_pair(method: str, names: Sequence[str], i: int, j: int) -> Quantity:
    label = f"{_OF_PAIRS[method]} of {names[i]} and {names[j]}"
    return Quantity(label, lambda joint, _: getattr(joint, method)()[..., i, j])


def _parameter(name: str) -> Quantity:
    return Quantity(name, lambda d, _: d.params[name])


def _of_class(classes: Classes, label: Any, n_responses: int) -> Quantity:
    value = classes.value_of(label)
    return Quantity(
        f"Pr({classes.response} = {level_name(label)})",
        lambda d, _: d.pmf(value),
        margin=classes.side if n_responses > 1 else None,
        of_class=value,
        is_expectation=True,
    )


def _beyond_class(classes: Classes, form: str, label: Any) -> Quantity:
    quantity = _with_argument(classes.response, form, classes.value_of(label), False)
    sign = "<" if form == "below" else ">"
    return replace(quantity, label=f"Pr({classes.response} {sign} {level_name(label)})")


def _predictor(family: Any, meaning: Meaning) -> Quantity:
    if meaning.is_own_predictor:
        return _parameter(meaning.parameter)
    name = meaning.parameter
    link, dependence = (
        family.links[name],
        family.copula.base.parameters if family.n_responses > 1 else (),
    )
    linked = next(
        (own.link.eta for own in dependence if own.link.name == link), partial(_core.link, link)
    )
    label = name if link == "identity" else f"{link}({name})"
    return Quantity(label, lambda d, _: linked(d.params[name]))


def _moment(response: str, method: str, shares: bool) -> Quantity:
    return Quantity(
        f"{MOMENTS[method]} of {response}",
        lambda d, _: getattr(d, method)(),
        is_quantile=method == "median",
        is_expectation=method == "mean",
        ignores_trials=shares and method == "mean",
        per_trial=shares * (2 if method == "var" else 1),
    )


def _own_score(record: FitRecord, side: int) -> Quantity:
    def function(distribution: Any, rows: Frame) -> Floats:
        seen = record.observed(rows)[side]
        in_population = Observed.of(seen.y, lower=seen.lower, upper=seen.upper)
        return normal_scores(*split_tails(distribution, in_population, 0.5))

    return Quantity(f"z-score of {record.spec.response_names[side]}", function)


def _with_argument(response: str, form: str, argument: Any, shares: bool) -> Quantity:
    if form == "quantile":
        p = checked_share("A quantile's probability", argument)
        label = f"{100 * p:g}% quantile of {response}"
        return Quantity(label, lambda d, _: d.ppf(p), is_quantile=True, per_trial=int(shares))
    if (limits := _limits(argument)).ndim:
        raise ValueError(f"({form!r}, y) takes one number, not {argument!r}")
    c = float(limits)
    label, function = {
        "above": (f"Pr({response} > {c:g})", lambda d, limit: d.sf(limit)),
        "below": (f"Pr({response} < {c:g})", _strictly_below),
        "zscore": (f"z-score of {response} = {c:g}", _zscore),
    }[form]
    if not shares:
        return Quantity(label, lambda d, _: function(d, c), is_expectation=form != "zscore")

    def of_share(distribution: Any, _: Frame) -> Floats:
        # Rounding keeps a limit such as 0.3 of 10 trials on its whole number.
        trials = distribution.params["bd"]
        return function(distribution, np.round(c * np.where(trials > 0, trials, np.nan), 9))

    return Quantity(label, of_share, is_expectation=form != "zscore")


def _at_time(response: str, form: str, t: float) -> Quantity:
    return Quantity(
        f"{form.replace('_', ' ').capitalize()} of {response} at {t:g}",
        lambda d, _: getattr(d, OF_TIME[form])(t),
        is_expectation=form in ("survival", "restricted_mean"),
    )


def checked_times(name: str, given: Any) -> Floats:
    """One finite number or several."""
    times = as_list(given)
    if not (0 < len(times) <= _MOST_TIMES and all(is_number(t) and np.isfinite(t) for t in times)):
        raise ValueError(
            f"{name} must be a finite number, or a list of up to {_MOST_TIMES:,}, in the "
            f"response's units; not {shorten(repr(given))}"
        )
    return np.array(times, np.float64)


def checked_time(name: str, given: Any) -> float:
    if not (is_number(given) and np.isfinite(given)):
        raise ValueError(f"{name} must be one finite number, not {shorten(repr(given))}")
    return float(given)


def _strictly_below(distribution: Any, limit: Any) -> Floats:
    return distribution.cdf(_last_below(distribution.family, limit))


def _last_below(margin: Any, limit: Any) -> Any:
    """Where the cdf leaves out any mass at the limit."""
    if margin.discrete:
        return np.ceil(limit) - 1
    return np.where(np.isin(limit, margin.support.atoms), np.nextafter(limit, -np.inf), limit)


def _zscore(distribution: Any, y: Any) -> Floats:
    """Half of any mass at y counts as below it."""
    return normal_scores(*split_tails(distribution, Observed.of(np.asarray(y)), 0.5))


def _joint(record: FitRecord, form: str, argument: Any) -> Quantity:
    names, given = record.spec.response_names, as_list(argument)
    if len(given) != len(names) or len(names) == 1 or any(map(np.ndim, given)):
        raise ValueError(
            f"({form!r}, c) takes one number, or a pair for both of two responses, or one for each "
            f"of more; not {argument!r}"
        )
    labelled = {k: v for k, v in classes_of(record).items() if not v.are_numbers}
    sign, limits, events = "<" if form == "below" else ">", [], []
    for name, margin, c in zip(names, record.family.margins, given, strict=True):
        value = labelled[name].value_of(c) if name in labelled else float(_limits(c))
        events.append(f"{name} {sign} {level_name(c) if name in labelled else f'{value:g}'}")
        limits.append(_last_below(margin, value) if form == "below" else value)
    method = "cdf" if form == "below" else "sf"
    return Quantity(
        f"Pr({', '.join(events)})",
        lambda joint, _: getattr(joint, method)(limits),
        is_expectation=True,
    )


def _limits(argument: Any) -> Floats:
    limits = np.asarray(argument)
    if limits.dtype.kind not in "iuf" or np.isnan(limits).any():
        raise ValueError(f"The limit of a probability must be a number, not {argument!r}")
    return limits.astype(np.float64)
