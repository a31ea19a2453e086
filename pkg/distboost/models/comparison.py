"""Ranks candidate families by how well they predict the same held-out rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distboost._arrays import Bools, Floats, Ints
from distboost._util.arguments import checked_seed
from distboost._util.messages import warn
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Progress, Tick
from distboost.data import Frame, Rows, as_frame
from distboost.data.folds import Fold, Folds, Units, make_folds
from distboost.data.parquet import ParquetData, is_path
from distboost.families import Family, as_family
from distboost.families.roles import has_parameter
from distboost.formula.proportions import is_proportion
from distboost.models.base import BoostingModel
from distboost.models.gamlss import BoostedGAMLSS
from distboost.records.joint import JointRecord
from distboost.records.random_effects import knowing_only
from distboost.selection.ranking import Losses, check_comparable, check_score, ranking, row_scores
from distboost.selection.screening import refuse_screened

_DEFAULT_FOLDS = 5


def compare(
    formula: str | Mapping[str, str],
    data: Any,
    families: Iterable[str | Family] | Mapping[str, str | Family],
    *,
    model: type[BoostingModel] = BoostedGAMLSS,
    score: str = "nll",
    step: str = "auto",
    cv: Any = _DEFAULT_FOLDS,
    validation: Any = None,
    weights: Any = None,
    missing: str = "drop",
    bd: Any = None,
    groups: Any = None,
    weight_type: str | None = None,
    context: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = "auto",
    **fit_options: Any,
) -> pd.DataFrame:
    """Rank families or copula models by their score on the same held-out rows.

    In each fold a candidate gets a whole ``fit`` on the training rows, selection included.

    Parameters
    ----------
    formula, data, weights, missing, bd, groups, weight_type, context
        As in ``from_formula``. From a dict of formulas, a candidate takes those of its parameters.
    families : list or dict
        Names, families or `Copula` objects. A dict's keys label them.
    model : class
        `BoostedGAMLSS`, `BoostedSoftTrees` or `SoftTree`.
    score : {"nll", "crps", "energy", "rps", "brier"}
        The mean negative log-likelihood; the CRPS for one response, or the energy score for more.
        A response in ``Surv()`` or ``truncated()`` has only the first.
        The last two are for classes.
    step : str
        As in `BoostedGAMLSS.fit`, so by default the joint fit.
    cv, validation, seed, threads, progress
        As in `BoostedGAMLSS.fit`; but these held-out rows only score the candidates.
    **fit_options
        Passed to each ``fit``, such as ``select`` or ``mstop``.

    Returns
    -------
    DataFrame
        A row per candidate, the best first: its score, the ``difference`` from the best, and the
        ``std_error`` of that difference. One that could not be fitted comes last, with NaN; a
        warning gives the reason, and so does the table's ``attrs["errors"]``.

    Notes
    -----
    All candidates use the same rows. The standard error is over rows or groups, and takes the fits
    as given, so it is on the small side. A probability and a density are not on one scale, so
    ``NBI`` beside ``NO`` is refused unless ``score="crps"``.
    """
    candidates = _labelled(families)
    check_score(score, candidates.values())
    if not (isinstance(model, type) and issubclass(model, BoostingModel)):
        raise TypeError(f"model must be a class such as db.BoostedGAMLSS, not {model!r}")
    if validation is not None and not (cv is None or cv == _DEFAULT_FOLDS):
        raise ValueError("Give cv or validation, not both.")
    if step != "auto":
        if not issubclass(model, BoostedGAMLSS):
            raise ValueError(f"step is for BoostedGAMLSS, not for {model.__name__}.")
        fit_options["step"] = step
    seed, cv = checked_seed(seed), _DEFAULT_FOLDS if cv is None else cv
    options = {"weights": weights, "missing": missing, "groups": groups, "context": context}
    options["weight_type"] = weight_type
    models, errors = _build(model, formula, data, candidates, bd, options)
    if len({is_proportion(own.spec) for own in models.values()}) > 1:
        raise ValueError(
            "A binomial family takes these proportions as counts and the weights as their trials, "
            "so its score cannot be compared with that of a family that does not."
        )
    check_comparable(score, [own.family for own in models.values()], _first(models)._data.rows)
    if model is BoostedGAMLSS and (cv.kind if isinstance(cv, Folds) else cv) == "time":
        fit_options = fit_options if "mstop" in fit_options else {"cv": "time", **fit_options}
    comparison = _Comparison.of(models, cv, validation, groups, seed)
    losses = _run(comparison, errors, score, {**fit_options, "seed": seed}, Job(threads, progress))
    _report(errors, len(candidates))
    return ranking(score, losses, errors)


@dataclass(frozen=True, eq=False)
class _Comparison:
    """The candidates, and folds of the rows that all of them can use."""

    models: dict[str, BoostingModel]
    #: Which of the caller's rows the folds weigh.
    common: Bools
    folds: list[Fold]
    #: If there are any, the one fold's ``held_out`` weighs these.
    validation: Frame | None
    #: For each row that can be held out, the group or row that varies independently of the others.
    units: Ints

    @classmethod
    def of(
        cls, models: dict[str, BoostingModel], cv: Any, validation: Any, groups: Any, seed: int
    ) -> _Comparison:
        rows = _first(models)._data.rows
        common = np.logical_and.reduce([own._data.rows.kept for own in models.values()])
        weights = rows.weights[common[rows.kept]]
        if validation is None:
            refuse_screened(rows, "A comparison without validation rows")
            labels = rows.groups and rows.groups.take(np.flatnonzero(common[rows.kept]))
            response = rows.response[common[rows.kept], : len(rows.spec.response_names)]
            folds = make_folds(cv, weights, common, seed, labels, response)
            return cls(models, common, folds, None, Units.of(weights, labels).codes)
        if is_path(validation):
            read = {name for own in models.values() for name in own.spec.columns_read}
            read.update([groups] if isinstance(groups, str) else [])
            validation = ParquetData(validation).read(read)
        extra = _usable_by_all(models.values(), validation)
        named = isinstance(groups, str) and groups in extra.frame
        labels = extra.frame[groups].labels() if named else None
        # Only the columns in use go to the workers.
        used = {name for own in models.values() for name in own._data.rows.frame.columns}
        frame = extra.frame.snapshot(used.intersection(extra.frame.columns), extra.weights > 0)
        fold = Fold(weights, extra.weights)
        return cls(models, common, [fold], frame, Units.of(extra.weights, labels).codes)


def _labelled(families: Any) -> dict[str, Family]:
    if isinstance(families, str | Family) or not np.iterable(families):
        raise TypeError(f'families must be a list such as ["NO", "GA"], not {families!r}')
    if isinstance(families, Mapping):
        labelled = {str(label): as_family(family) for label, family in families.items()}
    else:
        listed = list(dict.fromkeys(map(as_family, families)))
        names = [family.name for family in listed]
        labelled = {f.name if names.count(f.name) == 1 else repr(f): f for f in listed}
        if len(labelled) < len(listed):
            raise ValueError("Two of the families have the same name. Label them with a dict.")
    if not labelled:
        raise ValueError("families is empty.")
    return labelled


def _build(
    kind: type[BoostingModel],
    formula: Any,
    data: Any,
    candidates: dict[str, Family],
    bd: Any,
    options: dict[str, Any],
) -> tuple[dict[str, BoostingModel], dict[str, str]]:
    """The models, and why the other candidates have none."""
    some_take_trials = any(family.has_trials for family in candidates.values())
    models: dict[str, BoostingModel] = {}
    errors: dict[str, str] = {}
    frames: dict[tuple[bytes, tuple[str, ...]], Frame] = {}
    for label, family in candidates.items():
        own = formula
        if isinstance(formula, Mapping):
            # What no candidate takes stays, so that it is refused.
            own = {
                k: text
                for k, text in formula.items()
                if has_parameter(family, k)
                or not any(has_parameter(f, k) for f in candidates.values())
            }
        trials = bd if family.has_trials or not some_take_trials else None
        try:
            model = kind.from_formula(own, data, family, bd=trials, **options)
        except ValueError as error:
            errors[label] = str(error)
            continue
        rows = model._data.rows
        frame = frames.setdefault((rows.kept.tobytes(), rows.frame.columns), rows.frame)
        models[label] = model._on(replace(rows, frame=frame))
    if not models:
        _report(errors, len(candidates))
    return models, errors


def _first(models: dict[str, BoostingModel]) -> BoostingModel:
    return next(iter(models.values()))


def _usable_by_all(models: Iterable[BoostingModel], validation: Any) -> Rows:
    frame = as_frame(validation)
    for model in models:
        extra = model.spec.usable_rows(frame)
        frame = extra.frame
    return extra


def _run(
    comparison: _Comparison,
    errors: dict[str, str],
    score: str,
    fit_options: dict[str, Any],
    job: Job,
) -> Losses:
    """Adds to ``errors`` each candidate that fails in any fold."""
    count = len(comparison.folds)
    fits = [(label, number) for label in comparison.models for number in range(count)]
    task = partial(_held_out_losses, score, fit_options)
    with Resampler(comparison, "Comparing", "fit", job, len(fits)) as resampler:
        # Each fit uses the threads itself, so no time is left for others to take over.
        outcomes: list[Any] = resampler.attempt(task, fits, seconds=0.0)
    totals = {}
    for i, label in enumerate(comparison.models):
        own = outcomes[i * count : (i + 1) * count]
        if failed := [k for k in range(count) if isinstance(own[k], Exception)]:
            where = f"Failed in fold {', '.join(str(k + 1) for k in failed)} of {count}: "
            errors[label] = where * (count > 1) + str(own[failed[0]])
        else:
            totals[label] = np.sum(own, axis=0)
    return Losses(
        totals, np.sum([fold.held_out for fold in comparison.folds], axis=0), comparison.units
    )


def _held_out_losses(
    score: str,
    fit_options: dict[str, Any],
    comparison: _Comparison,
    fit: tuple[str, int],
    threads: int,
    tick: Tick,
) -> Floats:
    """Each row's score times its held-out weight."""
    model, fold = comparison.models[fit[0]], comparison.folds[fit[1]]
    rows = model._data.rows
    places = np.flatnonzero(comparison.common[rows.kept])
    weights = np.zeros(len(rows.weights))
    weights[places] = fold.weights
    model.family.check_response(rows.response, weights, rows.spec.response_names)
    trained: Any = model._on(replace(rows, weights=weights).without_lone_group())
    record = trained.fit(**fit_options, threads=threads, progress=False)._record
    if isinstance(record, JointRecord):
        record = knowing_only(record, rows.frame.take(weights > 0))
    held = np.flatnonzero(fold.held_out)
    frame = (
        rows.frame.take(places[held]) if comparison.validation is None else comparison.validation
    )
    frame = frame if rows.genome is None else record.spec.new_rows(frame, record.used_terms())
    losses = np.zeros(len(fold.held_out))
    losses[held] = fold.held_out[held] * row_scores(record, frame, score)
    return losses


def _report(errors: dict[str, str], count: int) -> None:
    reasons = "\n".join(f"{label}: {reason}" for label, reason in errors.items())
    if len(errors) == count:
        distinct = set(errors.values())
        raise ValueError(
            distinct.pop() if len(distinct) == 1 else f"No candidate could be fitted.\n{reasons}"
        )
    if errors:
        warn(f"{len(errors)} of {count} candidates have no score.\n{reasons}")
