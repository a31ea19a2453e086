"""What the summary says, and what is warned of, when a joint fit meets hard input."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost import _core
from distboost._arrays import Floats
from distboost._util.messages import DataWarning, count_of, listing, quoted, warn
from distboost._util.sums import Most
from distboost.design import GroupLearner
from distboost.families import Family
from distboost.fit.joint.duplicates import duplicates
from distboost.fit.joint.fitted import FittedPart
from distboost.fit.joint.parts import Keys, Part
from distboost.fit.joint.run import Run
from distboost.fit.joint.separation import has_ends, margin_ends, separated_levels
from distboost.fit.joint.spikes import spike_notes
from distboost.fit.start import note_sums, notes_of_sums
from distboost.fit.training import TrainingData
from distboost.formula.outliers import MOST_UNTIED, covariate_notes
from distboost.records.joint import JointRecord
from distboost.terms import Number
from distboost.terms.base import variables_of

#: A level with fewer rows may well have no event by chance.
_LEAST_ROWS = 5


def joint_notes(record: JointRecord, run: Run, data: TrainingData, aliased: list[str]) -> list[str]:
    problem = run.problem
    notes = [
        *_warnings(record, run, data),
        *_separation(record, run),
        *duplicates(record, run, data),
    ]
    if aliased:
        notes.append(f"Left at zero, as other terms already span them: {listing(aliased)}.")
    if not record.settings.select and record.solution.edf.sum() > 0.9 * problem.total_weight:
        notes.append("The model has about as many coefficients as rows, so it fits them exactly.")
    notes += _weight_notes(run, data)
    has_random = any(record.term(*pair).kind == "random" for pair in record.updates())
    if has_random and any(scheme.truncated for scheme in record.family.schemes):
        notes.append(
            "The random effects are taken as Normal among those who entered. If many did not live "
            "to enter, the predictions are of these survivors, who are the less frail."
        )
    for term in dict.fromkeys(record.term(*pair) for pair in record.updates()):
        notes += [note for note in term.notes() if note not in notes]
    notes += [] if len(run.left_out) else data.sample.outliers.response_notes
    notes += _far_rows_fitted(record, run, data)
    if run.out.get("has_forgone"):
        notes.append(
            "In parts, hundreds of lines do not share a ridge, and few effective rows are not "
            "searched for effects that mask each other. A fit in memory may choose other terms."
        )
    sums = run.total(partial(_note_sums, record.family, record.bounds))
    return notes_of_sums(record.family, record.bounds, sums, *notes)


def _note_sums(family: Family, bounds: Floats, fitted: FittedPart) -> tuple[Any, ...]:
    return note_sums(family, bounds, fitted.eta, fitted.rows.response, fitted.rows.weights)


def _numbers(record: JointRecord) -> dict[str, Number]:
    variables = variables_of(record.spec.terms).items()
    return {key: own for key, own in variables if isinstance(own, Number)}


def _far_rows_fitted(record: JointRecord, run: Run, data: TrainingData) -> list[str]:
    """A code in many rows flattens a line long before that misses them grossly, so it warns."""
    far = {key: own[~np.isin(own, run.left_out)] for key, own in data.far_rows.items()}
    if not (far := {key: own for key, own in far.items() if len(own)}):
        return []
    numbers, rows = _numbers(record), np.unique(np.concatenate(list(far.values())))
    notes = covariate_notes([numbers[key].node.text for key in far], len(rows))
    if any(np.isin(own, run.problem.far_keys).sum() > MOST_UNTIED for own in far.values()):
        warn(notes[0], DataWarning)
    return notes


def _far_left_out(run: Run) -> Keys:
    problem = run.problem
    far = np.flatnonzero(problem.far) if problem.parts is None else problem.parts.far
    return run.left_out[np.isin(run.left_out, far)]


def _warnings(record: JointRecord, run: Run, data: TrainingData) -> Iterator[str]:
    if not record.solution.converged:
        note = (
            f"The fit did not converge in {run.out['steps']:,} steps, so its estimates may be far "
            "from the best. Try fewer terms for the shapes, or a simpler family."
        )
        warn(note, ConvergenceWarning)
        yield note
    responses, far = listing(record.spec.response_names), _far_left_out(run)
    for note in spike_notes(record, run):
        warn(note, DataWarning)
        yield note
    if count := len(run.left_out) - len(far):
        fate = "left out of the fit" if record.settings.select else "fitted, as select=False"
        note = (
            f"The response {responses} is a gross outlier in {count_of(count, 'row')}, {fate}. "
            "Look for a missing-value code or a typing error, or use a family with a heavier tail."
        )
        warn(note, DataWarning)
        yield note
    if count := len(far):
        by_number = data.far_rows.items()
        names = listing([key for key, own in by_number if np.isin(own, run.left_out).any()])
        note = (
            f"The covariate {names} is far from its other values in {count_of(count, 'row')}, "
            f"where the line through the others misses {responses} grossly. That is left out of "
            "the fit. Look for a missing-value code or a typing error, or use bbs()."
        )
        warn(note, DataWarning)
        yield note


def _weight_notes(run: Run, data: TrainingData) -> list[str]:
    """Whole weights may be of either type, so a guess names the way to correct it."""
    total, unit = run.problem.total_weight, run.problem.unit_weight
    above_one, fractions = run.problem.total(_weight_counts)
    if unit is not None:
        note = f"The weights are taken as sampling weights, worth {total / unit:,.0f} equal rows."
        if any(prior.random for prior in run.problem.priors):
            note = "The weights are taken as sampling weights, of the groups and of rows in them."
        advice = ' If they count rows, give weight_type="frequency".'
    elif above_one:
        note = f"The weights are taken as frequencies, of {total:,.0f} rows in all."
        advice = ' If they are a survey\'s, give weight_type="sampling".'
    else:
        return []
    return [note + advice * (data.spec.weight_type is None and not fractions)]


def _weight_counts(part: Part) -> tuple[int, int]:
    """How many are above 1, and how many are not whole."""
    return int((part.weights > 1).sum()), int((part.weights != part.weights.round()).sum())


def _separation(record: JointRecord, run: Run) -> Iterator[str]:
    """Where the likelihood of counts keeps rising as an effect grows without end."""
    names, family = record.spec.response_names, record.family
    for number, (name, (margin, own)) in enumerate(zip(names, family.margin_slices(), strict=True)):
        if has_ends(margin):
            yield from _separated(record, run, f" {quoted(name)}" * (len(names) > 1), number, own)


def _overlap(family: Family, margin: int, k: int, fitted: FittedPart) -> tuple[int, Most, Most]:
    """The rows with both outcomes; the highest predictor of a failure, and lowest of a success."""
    used = fitted.rows.weights > 0
    eta = fitted.eta[used, k]
    none, every = (own[used] for own in margin_ends(family, fitted.rows.response)[margin].values())
    highest, lowest = eta[none].max(initial=-np.inf), eta[every].min(initial=np.inf)
    return int(np.count_nonzero(~(none | every))), Most(highest), Most(-lowest)


def _separated(
    record: JointRecord, run: Run, name: str, margin: int, place: slice
) -> Iterator[str]:
    problem = run.problem
    if "a success" in margin_ends(record.family, problem.response)[margin]:
        mixed, highest, lowest = run.total(partial(_overlap, record.family, margin, place.start))
        if not mixed and highest.value < -lowest.value:
            yield (
                f"The terms separate the successes from the failures{name and ' of'}{name} "
                "perfectly. The data then set no upper limit on the size of their effects."
            )
    pairs = [(k, j) for k, j in record.updates() if place.start <= k < place.stop]
    is_constrained = np.broadcast_to(run.start.constraints, (len(record.start), 2))
    firsts = {j: k for k, j in sorted(pairs, reverse=True)}
    pairs = [(k, j) for j, k in firsts.items() if record.term(k, j).kind != "mrf"]
    for (k, j), found in separated_levels(problem, margin, pairs).items():
        term = record.term(k, j)
        for own in found:
            names = [f"the {side} value of {term.label}" for side in ("lower", "higher")]
            if isinstance(learner := problem.learners[problem.members[k, j].design], GroupLearner):
                names = term.coefficient_names()
                first = [f"the first level of {term.label}"] * (learner.n_groups + 1 - len(names))
                names = first + names
            if stuck := [names[i] for i in own.levels[own.counts >= _LEAST_ROWS]]:
                outcome = "the data set no upper limit on the size of that effect"
                link = list(record.family.links.values())[k]
                if is_constrained[k].any() and np.isfinite(
                    _core.link(link, own.end == "a success")
                ):
                    outcome = f"that effect is as large as the {link} link allows"
                yield (
                    f"The response{name} is always {own.end} at {listing(stuck)} (separation), so "
                    f"{outcome}."
                )
