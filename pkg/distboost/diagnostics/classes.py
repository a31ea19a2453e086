"""The classes of an ordinal, multinomial or binary response, and what is predicted of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import checked_share
from distboost._util.messages import quoted, suggestion
from distboost.data import level_name
from distboost.diagnostics.residuals import margin_of
from distboost.families.class_distributions import NominalDistribution, log_probabilities
from distboost.families.classes import ClassFamily, Label, Multinomial
from distboost.records import FitRecord
from distboost.terms.syntax import Literal

#: Unless they are named, a plot has panels for at most this many classes.
_MOST_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Classes:
    response: str
    side: int
    labels: tuple[Label, ...]
    #: What stands for each in a frozen distribution.
    values: Floats
    is_ordered: bool

    @property
    def are_numbers(self) -> bool:
        """Whether each class stands for itself."""
        return self.is_ordered and self.labels == tuple(self.values)

    def value_of(self, label: Any) -> float:
        names = list(map(level_name, self.labels))
        if not isinstance(label, str) and label in self.labels:
            return float(self.values[self.labels.index(label)])
        if level_name(label) not in names:
            raise ValueError(
                f"The response {quoted(self.response)} has no class {quoted(label)}. "
                f"{suggestion(level_name(label), names, 'classes')}"
            )
        return float(self.values[names.index(level_name(label))])

    def probabilities(self, fitted: Any) -> Floats:
        return np.exp(log_probabilities(margin_of(fitted, self.side)))

    def table(self, values: Any, index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(values, index, pd.Index(self.labels, name=self.response))

    def labelled(self, values: Floats) -> Any:
        """The classes that these values stand for, as a categorical if they are text."""
        codes = np.where(np.isnan(values), -1, self.values.searchsorted(values))
        if isinstance(self.labels[0], str):
            return pd.Categorical.from_codes(codes, pd.Index(self.labels), self.is_ordered)
        return pd.api.extensions.take(np.array(self.labels), codes, allow_fill=True)

    def likeliest(self, fitted: Any) -> Any:
        shares = self.probabilities(fitted)
        return self.labelled(
            np.where(np.isnan(shares[:, 0]), np.nan, self.values[shares.argmax(1)])
        )

    def prediction_set(self, fitted: Any, level: Any, index: pd.Index) -> pd.DataFrame:
        """The classes of the central interval or, if they have no order, the likeliest ones."""
        margin, level = margin_of(fitted, self.side), checked_share("A set's level", level)
        values = self.values[:, None]
        if isinstance(margin, NominalDistribution):
            values, lower, upper = margin.rank_of(values), 0.0, margin.ranked().ppf(level)
        else:
            lower, upper = margin.interval(level)
        table = self.table(((lower <= values) & (values <= upper)).T, index)
        lacking = np.broadcast_to(np.isnan(upper)[:, None], table.shape)
        return table.astype("boolean").mask(lacking) if lacking.any() else table


def classes_of(record: FitRecord) -> dict[str, Classes]:
    """By response, for those that have any. A binomial of one trial has the classes 0 and 1."""
    found = {}
    parts = zip(
        record.spec.response_names, record.family.margins, record.spec.outcomes, strict=True
    )
    for side, (name, margin, outcome) in enumerate(parts):
        trials = outcome.trials or Literal(1.0)
        if isinstance(margin, ClassFamily):
            is_ordered = not isinstance(margin, Multinomial)
            found[name] = Classes(name, side, margin.classes, margin.values, is_ordered)
        elif margin.has_trials and isinstance(trials, Literal) and trials.value == 1:
            found[name] = Classes(name, side, (0, 1), np.arange(2.0), True)
    return found


def required_classes(record: FitRecord, responses: Any, what: str) -> list[Classes]:
    """Those of the named ``responses`` that have classes, of which there must be one."""
    if found := [own for name, own in classes_of(record).items() if name in responses]:
        return found
    raise ValueError(
        f"{what} needs a response with classes: one of OL or MN, or a binary one of BI. This "
        f"model's family is {record.family.name}."
    )


def shown_classes(record: FitRecord, quantity: Any) -> tuple[Any, str]:
    """A plot's quantity, and what it must say if the default leaves classes out."""
    labels = record.family.classes if isinstance(record.family, ClassFamily) else ()
    if quantity is not None or len(labels) <= _MOST_SHOWN:
        return quantity, ""
    shown = [labels[round(place)] for place in np.linspace(0, len(labels) - 1, _MOST_SHOWN)]
    return ("prob", shown), f'{len(shown)} of {len(labels):,} classes; ("prob", class) names others'
