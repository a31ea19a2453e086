"""What one term adds to a parameter's predictor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from distboost._arrays import Floats
from distboost._util.arguments import as_list, checked_names
from distboost._util.messages import quoted, suggestion
from distboost.data import Frame
from distboost.data.genotypes.genome import GENOME
from distboost.diagnostics.bands import NO_BANDS, Bands, Limits, percentiles
from distboost.diagnostics.grid import Covariates, labelled, product
from distboost.formula import ModelSpec
from distboost.records import AdditiveRecord, FitRecord, Pair
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import places, predictor_matrix


def term_effect(
    record: FitRecord,
    term: str,
    parameter: str | Sequence[str] | None = None,
    data: Frame | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    points: int = 100,
    bands: Bands = NO_BANDS,
) -> pd.DataFrame:
    """The term's columns, ``parameter`` and ``effect``, and any bands."""
    spec = record.spec
    terms = find_terms(spec, term)
    names = spec.terms[terms[0]].columns
    covariates = Covariates(spec, at, [spec.terms[j] for j in terms])
    if unread := [name for name in covariates.given if name not in names]:
        raise ValueError(
            f"The term {quoted(term)} does not read {quoted(unread[0])}. To hold other columns at "
            "chosen values, use marginal_effect."
        )
    covariates.check_range(record)
    parameters = _parameters(spec, terms, parameter)
    if data is None:
        if spec.terms[terms[0]].kind == "ridge":
            raise ValueError(
                f"{quoted(term)} has a slope for each of its columns, which params lists. Give "
                "data for its effect in those rows, or use marginal_effect for one column."
            )
        if isinstance(record, JointRecord) and [spec.terms[j].kind for j in terms] == ["tree"]:
            names = _tree_axes(record, terms[0], parameters, covariates)
        grid = product(_axes(covariates, names, points))
        rows, grid = covariates.cross(grid, covariates.typical_row()), covariates.shown(grid)
    else:
        rows = covariates.hold(data, ())
        grid = pd.DataFrame(
            {name: rows[name].to_pandas() for name in names if name != GENOME}, data.index
        )
    effects = _effects([record, *bands.replicates], terms, parameters, rows)
    tables = []
    for name, own in zip(parameters, effects.swapaxes(0, 1), strict=True):
        limits = percentiles(own[1:], bands.alpha)
        if bands.limits is not None and isinstance(record, JointRecord):
            margins, known = np.full(len(rows), np.nan), ~np.isnan(own[0])
            pairs = [(spec.parameters.index(name), j) for j in terms]
            margins[known] = _margins(record, pairs, rows.take(known), bands.limits)
            limits = {"lower": own[0] - margins, "upper": own[0] + margins}
        tables.append(labelled(grid, {"parameter": name, "effect": own[0], **limits}))
    return pd.concat(tables, ignore_index=data is None)


def useful_pairs(record: FitRecord, parameter: Any) -> list[Pair]:
    """The terms in use for these parameters, the most useful first."""
    names, used = record.spec.parameters, record.contributions()
    asked = checked_names(parameter, names, "parameter")
    return [(k, j) for k, j in sorted(used, key=lambda p: -used[p]) if j >= 0 and names[k] in asked]


def effect_tables(
    record: FitRecord,
    terms: Any,
    parameter: Any,
    most: int,
    at: Mapping[str, Any] | None,
    **options: Any,
) -> list[tuple[str, pd.DataFrame]]:
    """Terms' names and tables, one parameter at a time, without those that are plainly zero.

    If none is named, the ``most`` useful. Each takes from ``at`` the values of its own columns.
    """
    spec, used = record.spec, record.contributions()
    if terms is None:
        drawn = [p for p in useful_pairs(record, parameter) if spec.terms[p[1]].kind != "ridge"]
        best = sorted(drawn[:most], key=lambda pair: pair[0])
        pairs = [(record.label(j), spec.parameters[k]) for k, j in best]
    else:
        pairs = []
        for term in as_list(terms):
            found = find_terms(spec, term)
            offered = _parameters(spec, found, parameter)
            chosen = [
                p for p in offered if any((spec.parameters.index(p), j) in used for j in found)
            ]
            pairs += [(term, p) for p in (chosen if chosen and parameter is None else offered)]
    given = Covariates(spec, at).given
    columns = {term: spec.terms[find_terms(spec, term)[0]].columns for term, _ in pairs}
    tables = []
    for term, name in pairs:
        own = {c: given[c] for c in given if c in columns[term] or len(columns) == 1}
        tables.append((term, term_effect(record, term, name, at=own, **options)))
    return tables


def find_terms(spec: ModelSpec, name: str) -> list[int]:
    """The term with this label, or else all the terms that read this column and no other."""
    squeezed = "".join(str(name).split())
    terms = list(enumerate(spec.terms))
    found = (
        [j for j, term in terms if term.label == name]
        or [j for j, term in terms if term.columns == (name,)]
        or [j for j, term in terms if "".join(term.label.split()) == squeezed]
    )
    if not found:
        advice = suggestion(str(name), (term.label for term in spec.terms), "terms")
        raise ValueError(f"The model has no term {quoted(name)}. {advice}")
    return found


def _axes(covariates: Covariates, names: Sequence[str], points: int) -> list[pd.Index]:
    """Two columns vary. Others take their last level or greatest value, where a ``by`` acts."""
    axes, varying = [], 0
    for name in names:
        values = covariates.span(name, points)
        axes.append(values if varying < 2 or name in covariates.given else values[-1:])
        varying += len(values) > 1
    return axes


def _tree_axes(
    record: JointRecord, term: int, parameters: list[str], covariates: Covariates
) -> tuple[str, ...]:
    """The given columns and, until two vary, those that the trees split on most."""
    pairs = [(record.spec.parameters.index(name), term) for name in parameters]
    shares = record.column_shares(*min(pairs, key=lambda pair: pair not in record.coefficients))
    given = covariates.given
    spare = max(2 - sum(len(values) > 1 for values in given.values()), 0)
    return (*given, *[name for name in shares if name not in given][:spare])


def _parameters(spec: ModelSpec, terms: list[int], asked: Any) -> list[str]:
    offered = [name for name in spec.parameters if set(terms) & set(spec.terms_of[name])]
    chosen = offered if asked is None else checked_names(asked, spec.parameters, "parameter")
    for name in chosen:
        if name not in offered:
            raise ValueError(
                f"The formula of {name} has no term {quoted(spec.terms[terms[0]].label)}; "
                f"it is in that of {', '.join(offered)}."
            )
    return chosen


def _effects(
    records: Sequence[FitRecord], terms: list[int], parameters: list[str], rows: Frame
) -> Floats:
    """By fit, parameter and row. For trees, the change from a typical row."""
    spec = records[0].spec
    chosen = [spec.parameters.index(name) for name in parameters]
    typical = Covariates(spec, None).typical_row()
    names = spec.terms[terms[0]].columns
    varied = typical.take(np.zeros(len(rows), np.intp)).assign({name: rows[name] for name in names})
    complete = spec.complete(varied, terms)
    varied = varied.take(complete)
    effects = np.full((len(records), len(chosen), len(rows)), np.nan)
    if not complete.any():
        return effects
    if isinstance(records[0], AdditiveRecord):
        effects[:, :, complete] = sum(_learner_effects(records, j, chosen, varied) for j in terms)
        return effects
    for own, record in zip(effects, records, strict=True):
        change = record.predict_complete(varied) - record.predict_complete(typical)
        own[:, complete] = change[:, chosen].T
    return effects


def _learner_effects(records: Sequence[Any], term: int, chosen: list[int], rows: Frame) -> Floats:
    """Replicates share their bases, which are not the fit's if they took another step."""
    fit, replicates = records[:1], records[1:]
    return np.concatenate([
        np.stack([_pair_effects(own, (k, term), rows) for k in chosen], axis=1)
        for own in (fit, replicates) if own
    ])  # fmt: skip


def _pair_effects(records: Sequence[AdditiveRecord], pair: Pair, rows: Frame) -> Floats:
    """By fit and row."""
    term = records[0].term(*pair)
    if term.kind == "tree":
        # Each fit has trees of its own.
        fits = ((own.term(*pair), own.coefficients.get(pair, np.zeros(1))) for own in records)
        return np.array([trees.learner(rows).predict(values) for trees, values in fits])
    learner, unselected = term.learner(rows), np.zeros(term.n_coefficients)
    origin = _origin(records[0], pair)
    coefficients = (record.coefficients.get(pair, unselected) for record in records)
    return np.array([learner.predict(own) - origin @ own[:2] for own in coefficients])


def _origin(record: AdditiveRecord, pair: Pair) -> Floats:
    """What a term's effect is measured from, as weights of its first two coefficients.

    A level then has its value in ``params``, and a line is centred.
    """
    term, spec = record.term(*pair), record.spec
    units = np.eye(min(term.n_coefficients, 2), term.n_coefficients)
    if term.kind == "ridge":
        return np.zeros(len(units))
    if term.kind != "linear":
        return np.array([term.report(unit)[0] for unit in units])
    if isinstance(record, JointRecord) and spec.intercept[spec.parameters[pair[0]]]:
        # Small steps centre a line themselves. Far from zero, its bands would hide its slope.
        centre = term.learner(Covariates(spec, None).typical_row(means=True))
        return np.array([centre.predict(unit)[0] for unit in units])
    return np.zeros(len(units))


def _margins(record: JointRecord, pairs: list[Pair], rows: Frame, limits: Limits) -> Floats | float:
    """NaN if none of the terms was chosen: that does not show that their effect is zero."""
    place = places(record)
    if not (pairs := [pair for pair in pairs if pair in place]) or not len(rows):
        return np.nan
    weights = predictor_matrix(record, rows, pairs[0][0], [j for _, j in pairs])
    origin = np.zeros((1, weights.shape[1]))
    for pair in pairs:
        origin[0, place[pair][:2]] = _origin(record, pair)[: len(place[pair])]
    ones = sparse.csr_array(np.ones((len(rows), 1)))
    return limits.margins(weights - ones @ sparse.csr_array(origin))
