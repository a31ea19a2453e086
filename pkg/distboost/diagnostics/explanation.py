"""Each column's share of a prediction, and how strongly pairs of columns interact."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.arguments import checked_names, checked_seed
from distboost.data import Frame
from distboost.diagnostics.grid import predictors_on_grid
from distboost.diagnostics.scenarios import Conditioning
from distboost.diagnostics.shapley import Game
from distboost.records import AdditiveRecord, FitRecord
from distboost.records.boosted_trees import BoostedTreesRecord
from distboost.records.tree_term import GrownTerm
from distboost.terms import AdditiveTerm, columns_of
from distboost.terms.expressions import evaluate_numbers
from distboost.terms.kinds.ridge import RidgeTerm

BASE, OTHER = "(base)", "(other)"
#: Below this share of a predictor's size, a remainder or an interaction is rounding error.
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Background:
    rows: Frame
    weights: Floats
    seed: int

    @classmethod
    def of(cls, record: FitRecord, frame: Frame, max_rows: int | None, seed: Any) -> Background:
        complete = record.spec.complete(frame, record.used_terms())
        over = Conditioning(over=frame.take(complete), max_rows=max_rows, seed=seed)
        if not (complete.any() and (found := over.scenarios(record.spec, []))):
            raise ValueError("The background has no complete row of positive weight.")
        return cls(found[0].rows, found[0].weights, checked_seed(seed))


def explain(
    record: FitRecord, frame: Frame, parameter: Any, background: Background
) -> pd.DataFrame:
    """Columns by parameter, then by name. One parameter's name gives only the second level."""
    names = checked_names(parameter, record.spec.parameters, "parameter")
    eta = record.linear_predictors(frame)
    known = ~np.isnan(eta.max(axis=1))
    tables, is_exact = {}, True
    for name in names:
        k = record.spec.parameters.index(name)
        game = _played(record, k, frame.take(known), background, of_pairs=False)
        columns = [own for own in record.spec.column_summaries if (own,) in game.values]
        shares = [np.full(known.sum(), game.base), *(game.values[own,] for own in columns)]
        labels, other = [BASE, *columns], eta[known, k] - np.sum(shares, axis=0)
        if (np.abs(other) > _ROUNDING * np.abs(shares).sum(axis=0)).any():
            labels, shares = [*labels, OTHER], [*shares, other]
        values = np.full((len(frame), len(labels)), np.nan)
        values[known] = np.transpose(shares)
        tables[name], is_exact = pd.DataFrame(values, frame.index, labels), is_exact & game.is_exact
    whole = pd.concat(tables, axis=1, names=["parameter", "column"])
    table = tables[parameter] if isinstance(parameter, str) and parameter in tables else whole
    table.attrs["exact"] = is_exact
    return table


def interactions(record: FitRecord, parameter: Any, background: Background) -> pd.DataFrame:
    """The background's rows are also those that are explained."""
    rows, weights, lines, is_exact = background.rows, background.weights, [], True
    eta = predictors_on_grid(record, rows)

    def sd(values: Floats) -> float:
        centred = values - np.average(values, weights=weights)
        return float(np.sqrt(np.average(centred**2, weights=weights)))

    for name in checked_names(parameter, record.spec.parameters, "parameter"):
        k = record.spec.parameters.index(name)
        game, total = _played(record, k, rows, background, of_pairs=True), sd(eta[:, k])
        sizes = {pair: sd(values) for pair, values in game.values.items()}
        least, is_exact = _ROUNDING * np.abs(eta[:, k]).max(), is_exact & game.is_exact
        for pair in sorted(sizes, key=lambda pair: -sizes[pair]):
            if min(sizes[pair], total) > least:
                lines.append((name, *pair, sizes[pair], (sizes[pair] / total) ** 2))
    table = pd.DataFrame(lines, columns=["parameter", "first", "second", "sd", "share"])
    table = table.astype({"sd": float, "share": float})
    table.attrs["exact"] = is_exact
    return table


def _played(record: FitRecord, k: int, rows: Frame, background: Background, of_pairs: bool) -> Game:
    game = Game(rows, background.rows, background.weights, of_pairs, background.seed)
    if not len(rows):
        return game
    spec = record.spec
    for node in spec.offset_nodes[spec.parameters[k]]:
        game.add(columns_of(node), partial(evaluate_numbers, node))
    if isinstance(record, AdditiveRecord):
        game.base += record.constants[k]
        for (own, j), coefficients in record.coefficients.items():
            if own == k:
                _add_term(game, record.term(k, j), coefficients)
    elif isinstance(record, BoostedTreesRecord):
        game.base += record.start[k]
        # Under MN the first class may have trees too, and all others are measured from it.
        for own, sign in ((k, 1.0), (len(record.start), -1.0)):
            forest = record.forest.take(record.forest.parameter == own, record.ranges)
            game.add_forest(spec.terms, forest, sign)
    else:
        used = (spec.terms[j] for own, j in sorted(record.contributions()) if own == k)
        columns = dict.fromkeys(name for term in used for name in term.columns)
        game.add(list(columns), lambda frame: record.predict_complete(frame)[:, k])
    return game


def _add_term(game: Game, term: AdditiveTerm, coefficients: Floats) -> None:
    if isinstance(term, RidgeTerm) and len(term.parts) > 1:
        for part, values in term.by_part(coefficients):
            _add_term(game, part, values)
        return
    if not isinstance(term, GrownTerm):
        game.add(term.columns, lambda frame: term.learner(frame).predict(coefficients))
        return
    forest = term.trees.forest
    for column, slope in enumerate(coefficients.tolist()):
        game.add_forest(term.features, forest.take(forest.parameter == column, term.ranges), slope)
    game.base -= coefficients[0] * term.trees.main.constant
    for main, values in term.main_effects():
        _add_term(game, main, -coefficients[0] * values)
