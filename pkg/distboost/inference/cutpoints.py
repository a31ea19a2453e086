"""The cutpoints of an ordinal response, as MASS::polr reports them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from distboost.families.classes import Ordinal
from distboost.inference.coefficients import combinations
from distboost.inference.covariance import Posterior
from distboost.records import FitRecord
from distboost.records.additive import AdditiveRecord
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import params_matrix


def ordinal_margins(record: FitRecord) -> Iterator[tuple[str, Ordinal, tuple[str, ...]]]:
    """Each one's response, and its parameters in the model."""
    names = record.spec.response_names
    for name, (margin, own) in zip(names, record.family.margin_slices(), strict=True):
        if isinstance(margin, Ordinal):
            yield name, margin, record.family.parameters[own]


def implied_by_cutpoints(record: FitRecord) -> tuple[set[str], set[str]]:
    """The parameters whose constants are reported as cutpoints, and those that have no more."""
    if not isinstance(record, AdditiveRecord):
        return set(), set()
    selected, owns = record.selected(), [own for *_, own in ordinal_margins(record)]
    gaps = (name for own in owns for name in own[1:])
    constant = {name for name in gaps if not (selected[name] or record.spec.offset_nodes[name])}
    return {own[0] for own in owns}, constant


def cutpoint_table(record: FitRecord, alpha: float) -> pd.DataFrame:
    """Each is the gaps below it less the constant of mu; its error is by the delta method."""
    if not (margins := list(ordinal_margins(record))):
        raise ValueError(f"Cutpoints are those of the family OL, not of {record.family.name}.")
    if not isinstance(record, AdditiveRecord):
        raise ValueError(
            "Trees have no intercept to take the cutpoints from. Their first is zero, and "
            'predict(which="params") gives the gaps to the others.'
        )
    params, tables = record.params(), []
    for response, margin, own in margins:
        places = params.index.get_indexer_for([f"{name}-1" for name in own])
        steps = np.append(-params.iloc[places[0]], np.exp(params.iloc[places[1:]]))
        columns = {"response": response, "estimate": steps.cumsum()}
        if isinstance(record, JointRecord) and record.covariance is not None:
            slopes = sparse.csr_array(np.tril(np.tile(np.append(-1, steps[1:]), (len(own), 1))))
            weights, is_tested = slopes @ params_matrix(record)[0][places], np.zeros(len(own), bool)
            found = combinations(Posterior(record), weights, steps.cumsum(), is_tested, alpha)
            columns |= {name: found[name] for name in ("se", "lower", "upper")}
        names = map("|".join, zip(margin.names[:-1], margin.names[1:], strict=True))
        tables.append(pd.DataFrame(columns, pd.Index(names, name="cutpoint")))
    return pd.concat(tables)
