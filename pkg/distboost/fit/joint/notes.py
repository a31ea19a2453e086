"""What the summary says, and what is warned of, when a joint fit meets hard input."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from distboost._util.messages import DataWarning, count_of, listing, quoted, warn
from distboost.data import Rows
from distboost.design import GroupLearner, LinearLearner
from distboost.fit.joint.run import Run
from distboost.fit.start import fit_notes
from distboost.formula import ModelFrame
from distboost.records.joint import JointRecord

#: A level with fewer rows may well have no event by chance.
_LEAST_ROWS = 5
#: Columns are duplicates if their correlation is this close to one.
_DUPLICATE = 1e-10
_PROBE_ROWS = 512


def joint_notes(record: JointRecord, run: Run, rows: ModelFrame, aliased: list[str]) -> list[str]:
    problem = run.problem
    fitted = Rows(rows.frame, rows.response, problem.weights, rows.offsets)
    notes = [*_warnings(record, run), *_separation(record, run, fitted), *_duplicates(record, run)]
    if aliased:
        notes.append(f"Left at zero, as other terms already span them: {listing(aliased)}.")
    if not record.settings.select and record.solution.edf.sum() > 0.9 * run.problem.weights.sum():
        notes.append("The model has about as many coefficients as rows, so it fits them exactly.")
    if problem.unit_weight is not None:
        size = problem.weights.sum() / problem.unit_weight
        notes.append(f"The weights are taken as sampling weights, worth {size:,.0f} equal rows.")
    for term in dict.fromkeys(record.term(*pair) for pair in record.updates()):
        notes += [note for note in term.notes() if note not in notes]
    notes += [] if run.outliers.any() else rows.outliers.response_notes
    notes += rows.outliers.covariate_notes
    return fit_notes(record.family, record.bounds, run.out["eta"], fitted, *notes)


def _warnings(record: JointRecord, run: Run) -> Iterator[str]:
    if not record.solution.converged:
        note = (
            f"The fit did not converge in {run.out['steps']:,} steps, so its estimates may be far "
            "from the best. Try fewer terms for the shapes, or a simpler family."
        )
        warn(note, ConvergenceWarning)
        yield note
    if count := int(np.count_nonzero(run.outliers)):
        fate = "left out of the fit" if record.settings.select else "fitted, as select=False"
        note = (
            f"The response {listing(record.spec.response_names)} is a gross outlier in "
            f"{count_of(count, 'row')}, {fate}. Look for a missing-value code or a typing error, "
            "or use a family with a heavier tail."
        )
        warn(note, DataWarning)
        yield note


def _separation(record: JointRecord, run: Run, rows: Rows) -> Iterator[str]:
    """Where the likelihood of counts keeps rising as an effect grows without end."""
    if not getattr(record.family, "discrete", False):
        return
    used = rows.weights > 0
    y = rows.response[used, 0]
    ends = {"0": y == 0}
    if record.family.has_trials:
        ends["a success"] = y == rows.response[used, 1]
        eta = run.out["eta"][used, 0]
        none, every = ends.values()
        if (none | every).all() and eta[none].max(initial=-np.inf) < eta[every].min(initial=np.inf):
            yield (
                "The terms separate the successes from the failures perfectly. The data then set "
                "no upper limit on the size of their effects."
            )
    for j in (j for k, j in record.updates() if k == 0):
        term = record.term(0, j)
        learner = run.problem.learners[run.problem.members[0, j].design]
        if isinstance(learner, GroupLearner) and term.kind == "factor" and learner.values is None:
            codes, names = learner.codes[used].astype(np.intp) + 1, term.coefficient_names()
            names = [f"the first level of {term.label}"] * (
                learner.n_groups + 1 - len(names)
            ) + names
        elif isinstance(learner, LinearLearner) and len(set(learner.values[:64].tolist())) <= 2:
            values, codes = np.unique(learner.values[used], return_inverse=True)
            names = [f"the {side} value of {term.label}" for side in ("lower", "higher")]
            if len(values) != 2:
                continue
        else:
            continue
        counts = np.bincount(codes)
        for end, is_there in ends.items():
            stuck = np.flatnonzero(
                (np.bincount(codes, is_there) == counts) & (counts >= _LEAST_ROWS)
            )
            if len(stuck):
                yield (
                    f"The response is always {end} at {listing([names[i] for i in stuck])} "
                    "(separation), so the data set no upper limit on the size of that effect."
                )


def _duplicates(record: JointRecord, run: Run) -> Iterator[str]:
    """Columns that repeat a chosen one, and so could have had its effect."""
    problem = run.problem
    lines = {
        j: learner
        for (_, j), member in problem.members.items()
        if isinstance(learner := problem.learners[member.design], LinearLearner)
    }
    chosen = [j for j in record.used_terms() if j in lines]
    if not chosen or len(lines) < 2:
        return
    terms, slope = np.array(list(lines)), np.array([0.0, 1.0])
    # One projection of a few rows finds the suspects, at a cost that is linear in the columns.
    probe = np.linspace(0, problem.n_rows - 1, min(problem.n_rows, _PROBE_ROWS)).astype(np.intp)
    sample = np.array([learner.values[probe] for learner in lines.values()], np.float64)
    sample -= sample.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        sample /= np.abs(sample).max(axis=1, keepdims=True)
        marks = np.abs(sample @ np.sin(np.arange(len(probe)) ** 2))
        twins = []
        for j in chosen:
            for i in terms[np.abs(marks - marks[terms == j]) < 1e-8].tolist():
                if i != j and (i not in chosen or i > j):
                    pair = lines[i].predict(slope), lines[j].predict(slope)
                    if abs(np.min(np.corrcoef(pair))) > 1 - _DUPLICATE:
                        twins.append(f"{quoted(record.label(i))} of {quoted(record.label(j))}")
    if twins:
        shown = ", ".join(twins[:5]) + (f" and {len(twins) - 5:,} more" if len(twins) > 5 else "")
        yield f"Some columns are duplicates, so the data cannot say whose the effect is: {shown}."
