"""From statsmodels' ``cov_type``, ``cov_kwds`` and ``use_t`` to an engine and its clusters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distboost._util.arguments import check_choice
from distboost._util.messages import count_of, quoted
from distboost.data import tidy
from distboost.data.columns import Labels
from distboost.data.folds import Units
from distboost.data.sources import read_vector
from distboost.fit.engine import Engine
from distboost.fit.joint.engine import JointFit
from distboost.fit.stream.data import Stream
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame
from distboost.records.covariance import COV_TYPES, CovarianceSettings

_SPELLINGS = {name.casefold(): name for name in COV_TYPES} | {"hc": "HC0"}


def with_cov_type(
    engine: Engine[Any], data: TrainingData, cov_type: Any, cov_kwds: Any, use_t: Any
) -> tuple[JointFit, TrainingData]:
    if not isinstance(engine, JointFit):
        raise ValueError(
            'cov_type, cov_kwds and use_t need the covariance of a joint fit: give step="joint", '
            "and leave out mstop, nu, method and stabilization."
        )
    if cov_type is not None:
        cov_type = _SPELLINGS.get(str(cov_type).casefold(), str(cov_type))
        check_choice("cov_type", cov_type, ("HC", *COV_TYPES))
    if not isinstance(options := {} if cov_kwds is None else cov_kwds, Mapping):
        raise TypeError('cov_kwds must be a dict, such as {"groups": data["clinic"]}.')
    if options and cov_type != "cluster":
        raise ValueError('cov_kwds is only for cov_type="cluster".')
    for name in options:
        check_choice("A key of cov_kwds", name, ("groups", "use_correction"))
    corrects = options.get("use_correction", True)
    for name, value in {"use_correction": corrects, "use_t": use_t is None or use_t}.items():
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {value!r}")
    groups = options.get("groups")
    if isinstance(data, Stream) and groups is not None:
        data.refuse("A cov_kwds with groups", "Give the model their column as groups=.")
    clusters = _clusters(data.sample, groups) if cov_type == "cluster" else None
    settings = CovarianceSettings(cov_type, bool(corrects), None if use_t is None else bool(use_t))
    return JointFit(replace(engine.settings, covariance=settings)), replace(data, clusters=clusters)


def _clusters(rows: ModelFrame, groups: Any) -> Labels:
    """``groups`` is a column of the model, or has a value for each given row or each kept one."""
    if groups is None:
        if (labels := rows.groups) is None:
            raise ValueError(
                'cov_type="cluster" needs groups: give cov_kwds={"groups": data["clinic"]}, '
                "or groups= to the model."
            )
    elif isinstance(groups, str):
        if tidy(groups) not in rows.frame:
            raise ValueError(
                f"The model holds no column {quoted(groups)}, as it keeps only those that it "
                "uses. Pass the column itself as groups."
            )
        labels = rows.frame[tidy(groups)].labels()
    else:
        if rows.n_dropped and np.shape(groups)[:1] == rows.kept.shape:
            if not isinstance(groups, pd.Series):
                groups = np.asarray(groups, dtype=object)[rows.kept].tolist()
            elif groups.index[rows.kept].equals(rows.frame.index):
                groups = groups[rows.kept]
        labels = read_vector("groups", groups, rows.frame).labels()
    if missing := int(np.count_nonzero((labels.codes < 0) & (rows.weights > 0))):
        raise ValueError(
            f"groups is missing in {count_of(missing, 'row')}. Give it to the model as groups=, "
            "which drops those rows."
        )
    Units.of(rows.weights, labels).require(2, "clustered standard errors")
    return labels
