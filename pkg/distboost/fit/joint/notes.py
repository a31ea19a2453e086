"""What the summary says, and what is warned of, when a joint fit meets hard input."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._arrays import Floats
from distboost._util.messages import DataWarning, count_of, listing, quoted, warn
from distboost._util.sums import Most
from distboost.data import Rows
from distboost.design import GroupLearner
from distboost.families import Family
from distboost.fit.joint.fitted import FittedPart
from distboost.fit.joint.run import Run
from distboost.fit.joint.separation import has_ends, margin_ends, separated_levels
from distboost.fit.start import bound_sums, fit_notes
from distboost.formula import ModelFrame
from distboost.records.joint import JointRecord
from distboost.terms import Number
from distboost.terms.base import variables_of
from distboost.terms.syntax import columns_of

#: A level with fewer rows may well have no event by chance.
_LEAST_ROWS = 5
#: Columns are duplicates if their correlation is this close to one.
_DUPLICATE = 1e-10
_PROBE_ROWS = 512
#: A spike is this many times as high as the other rows' density, and as its gap to them allows.
_SPIKE = 100


def joint_notes(record: JointRecord, run: Run, rows: ModelFrame, aliased: list[str]) -> list[str]:
    problem = run.problem
    fitted = Rows(rows.frame, rows.response, problem.weights, rows.offsets)
    notes = [*_warnings(record, run, rows), *_separation(record, run), *_duplicates(record, rows)]
    if aliased:
        notes.append(f"Left at zero, as other terms already span them: {listing(aliased)}.")
    if not record.settings.select and record.solution.edf.sum() > 0.9 * problem.total_weight:
        notes.append("The model has about as many coefficients as rows, so it fits them exactly.")
    if problem.unit_weight is not None:
        size = problem.total_weight / problem.unit_weight
        notes.append(f"The weights are taken as sampling weights, worth {size:,.0f} equal rows.")
    for term in dict.fromkeys(record.term(*pair) for pair in record.updates()):
        notes += [note for note in term.notes() if note not in notes]
    notes += [] if len(run.left_out) else rows.outliers.response_notes
    notes += [] if (run.outliers & problem.far).any() else rows.outliers.covariate_notes
    if problem.parts is not None:
        notes.append(
            f"All rows were fitted, in parts. A sample of {len(rows):,} gave the knots, the "
            "covariates' typical values, any confounders and any summary of the dependence."
        )
    if run.out.get("has_forgone"):
        notes.append(
            "In parts, hundreds of lines do not share a ridge, and few effective rows are not "
            "searched for effects that mask each other. A fit in memory may choose other terms."
        )
    sums = run.total(partial(_bound_sums, record.bounds))
    return fit_notes(record.family, record.bounds, run.out["eta"], fitted, *notes, sums=sums)


def _bound_sums(bounds: Floats, fitted: FittedPart) -> tuple[Any, ...]:
    return bound_sums(bounds, fitted.eta, fitted.rows.weights)


def _warnings(record: JointRecord, run: Run, rows: ModelFrame) -> Iterator[str]:
    if not record.solution.converged:
        note = (
            f"The fit did not converge in {run.out['steps']:,} steps, so its estimates may be far "
            "from the best. Try fewer terms for the shapes, or a simpler family."
        )
        warn(note, ConvergenceWarning)
        yield note
    responses, far = listing(record.spec.response_names), run.problem.far
    if (value := _spike(record, run)) is not None:
        note = (
            f"The fit has collapsed onto the rows where {responses} is {value:g}: a continuous "
            "family's likelihood has no limit at tied values. Use a family for counts or with a "
            "point mass, such as ZAGA, or one with fewer shapes."
        )
        warn(note, DataWarning)
        yield note
    if count := len(run.left_out) - int(np.count_nonzero(run.outliers & far)):
        fate = "left out of the fit" if record.settings.select else "fitted, as select=False"
        note = (
            f"The response {responses} is a gross outlier in {count_of(count, 'row')}, {fate}. "
            "Look for a missing-value code or a typing error, or use a family with a heavier tail."
        )
        warn(note, DataWarning)
        yield note
    if count := int(np.count_nonzero(run.outliers & far)):
        names = listing(
            [key for key, own in rows.outliers.by_number.items() if run.outliers[own].any()]
        )
        note = (
            f"The covariate {names} is far from its other values in {count_of(count, 'row')}, "
            f"where the line through the others misses {responses} grossly. That is left out of "
            "the fit. Look for a missing-value code or a typing error, or use bbs()."
        )
        warn(note, DataWarning)
        yield note


def _spike(record: JointRecord, run: Run) -> float | None:
    """The commonest response, if the fitted density is a spike there and not at the others."""
    family, used = record.family, run.problem.weights > 0
    if family.n_responses > 1 or not getattr(family, "continuous", False):
        return None
    used &= family.observed(run.problem.response)[0].exact
    values, counts = np.unique(run.problem.response[:, 0][used], return_counts=True)
    if len(values) < 2 or counts.max() < _LEAST_ROWS:
        return None
    value, y = values[counts.argmax()], run.problem.response[used]
    logs = family.likelihood(record.bounds).log_likelihood(y, run.out["eta"][used])
    height, others = np.median(logs[y[:, 0] == value]), np.median(logs[y[:, 0] != value])
    gap = np.abs(values[values != value] - value).min()
    return float(value) if height - max(others, -np.log(gap)) > np.log(_SPIKE) else None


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
                yield (
                    f"The response{name} is always {own.end} at {listing(stuck)} (separation), so "
                    "the data set no upper limit on the size of that effect."
                )


def _duplicates(record: JointRecord, rows: ModelFrame) -> Iterator[str]:
    """Columns that repeat a chosen one, and so could have had its effect."""
    numbers = {
        key: own for key, own in variables_of(record.spec.terms).items() if type(own) is Number
    }
    used = (record.spec.terms[j] for j in record.used_terms())
    chosen = variables_of(term for term in used if term.kind != "ridge").keys() & numbers.keys()
    if not chosen or len(numbers) < 2:
        return
    # One projection of a few rows finds the suspects, at a cost that is linear in the columns.
    probe = np.linspace(0, len(rows) - 1, min(len(rows), _PROBE_ROWS)).astype(np.intp)
    sample = np.array([own.compact_values(rows.frame)[probe] for own in numbers.values()], float)
    sample -= sample.mean(axis=1, keepdims=True)
    keys, twins = np.array(list(numbers)), []
    with np.errstate(invalid="ignore", divide="ignore"):
        sample /= np.abs(sample).max(axis=1, keepdims=True)
        marks = np.abs(sample @ np.sin(np.arange(len(probe)) ** 2))
        for key in sorted(chosen):
            for other in keys[np.abs(marks - marks[keys == key]) < 1e-8].tolist():
                one, two = numbers[other], numbers[key]
                is_new = other not in chosen or other > key
                if is_new and columns_of(one.node) != columns_of(two.node):
                    pair = one.values(rows.frame), two.values(rows.frame)
                    if abs(np.min(np.corrcoef(pair))) > 1 - _DUPLICATE:
                        twins.append(f"{quoted(one.node.text)} of {quoted(two.node.text)}")
    if twins:
        shown = ", ".join(twins[:5]) + (f" and {len(twins) - 5:,} more" if len(twins) > 5 else "")
        yield f"Some columns are duplicates, so the data cannot say whose the effect is: {shown}."
