"""Predictions and residuals in terms of a response's own labels."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import checked_share
from distboost.data import Frame
from distboost.diagnostics.classes import classes_of, required_classes
from distboost.records import FitRecord


def predict_classes(record: FitRecord, frame: Frame, which: Any) -> pd.Series | pd.DataFrame | None:
    """What `predict` gives in terms of labels; None if ``which`` asks for something else."""
    is_pair = isinstance(which, tuple) and len(which) == 2
    form, argument = which if is_pair else (which, None)
    if not isinstance(form, str):
        return None
    names = record.spec.response_names
    if (form, is_pair) in (("median", False), ("quantile", True)) and len(names) == 1:
        own = classes_of(record).get(names[0])
        if own is None or own.are_numbers:
            return None
        level = checked_share("A quantile's probability", argument) if is_pair else 0.5
        return pd.Series(
            own.labelled(record.distribution(frame).ppf(level)), frame.index, name=form
        )
    if (form, is_pair) not in (("prob", False), ("class", False), ("set", True)):
        return None
    classes = required_classes(record, names, f"which={which!r}")
    fitted, parts = record.distribution(frame), {}
    for own in classes:
        if form == "prob":
            parts[own.response] = own.table(own.probabilities(fitted), frame.index)
        elif form == "set":
            parts[own.response] = own.prediction_set(fitted, argument, frame.index)
        else:
            parts[own.response] = pd.Series(own.likeliest(fitted), frame.index, name=own.response)
    if len(parts) == 1:
        return parts.popitem()[1]
    table = pd.concat(parts, axis=1)
    return table.rename_axis(columns=[None] * table.columns.nlevels)


def class_residuals(record: FitRecord, frame: Frame) -> pd.DataFrame | None:
    """For unordered classes: whether a row has each, less its probability."""
    own = next(iter(classes_of(record).values()), None)
    if own is None or own.is_ordered:
        return None
    y = record.observed(frame)[0].y[:, None]
    has_class = np.where(np.isnan(y), np.nan, y == own.values)
    return own.table(has_class - own.probabilities(record.distribution(frame)), frame.index)
