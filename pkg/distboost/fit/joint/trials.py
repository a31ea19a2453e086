"""The ways in which ``cv`` and ``validation`` judge a joint fit at each strictness."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from distboost._arrays import Floats, Ints
from distboost._util.arguments import whole_number
from distboost._util.checkpoint import digest
from distboost._util.resampling import Resampler
from distboost._util.runtime import Job, Tick
from distboost.data import Frame
from distboost.data.folds import DEFAULT_FOLDS, Fold, Folds, describe_folds
from distboost.data.streams import is_streamed, open_batches
from distboost.families import Family
from distboost.fit.holdout import Holdout, blaming_fold
from distboost.fit.joint.parts import Keys, Part, PartFold
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.run import Run
from distboost.fit.stream.data import Stream
from distboost.records.joint import JointRecord

#: Fits a problem at a strictness, with so many threads.
Fit = Callable[[JointProblem, float, int, Tick], Run]


@dataclass(frozen=True, eq=False)
class Trial:
    #: A row for each fold: the risk of the start, and that of the fit.
    risks_at: Callable[[float], Floats]
    #: Each fold's held-out weight, and the number of rows that any holds out.
    weights: Floats
    n_rows: int
    #: As in "chosen by cross-validation on 10 folds".
    source: str


@contextmanager
def in_memory(
    fit: Fit, shared: Any, folds: list[Fold], source: str, seconds: float, job: Job
) -> Iterator[Trial]:
    """``seconds`` is what one fit takes. The problem's journal keeps only the risks."""
    journal, shared = shared.journal, replace(shared, journal=None)
    name = journal and digest(_rows_of(shared), shared.priors, folds)
    with Resampler(shared, "Cross-validating", "fold", job) as resampler:

        def risks_at(strictness: float) -> Floats:
            work = partial(resampler.map, partial(_in_fold, fit, strictness), folds, seconds)
            return np.array(journal.recall(f"{name}-{strictness}", work) if journal else work())

        weights = np.array([fold.held_out.sum() for fold in folds])
        yield Trial(
            risks_at, weights, int(np.count_nonzero(sum(f.held_out for f in folds))), source
        )


def _rows_of(problem: JointProblem) -> list[Any]:
    """What tells validation rows from others. A product stands for a design, as for a file."""
    products = (
        own.predict(np.sin(1.0 + np.arange(own.n_coefficients))) for own in problem.learners
    )
    return [problem.response, np.asarray(problem.offsets), *map(digest, products)]


def _in_fold(
    fit: Fit, strictness: float, shared: Any, fold: Fold, threads: int, tick: Tick
) -> Floats:
    return fit(shared.in_fold(fold), strictness, threads, tick).held_out_risk


def fold_count(data: Stream, cv: Any) -> int:
    """Parts draw their own folds, and so know no row's number."""
    folds = Folds(cv) if isinstance(cv, str) else cv
    if isinstance(folds, Folds) and folds.kind == "kfold":
        folds = folds.count or DEFAULT_FOLDS
    if not isinstance(folds, Real):
        data.refuse("Any cv but a number of folds", "Give such a number, or validation.")
    count, groups = whole_number("cv", folds, least=2), data.sample.groups
    units = data.n_rows if groups is None else len(groups.levels) - len(_idle_groups(data))
    if (count := min(count, max(units, 2)) if count == DEFAULT_FOLDS else count) > units:
        noun = "rows" if groups is None else "groups"
        raise ValueError(f"Too few {noun} for {count}-fold cross-validation: there are {units}.")
    return count


def _idle_groups(data: Stream) -> Ints:
    if (groups := data.sample.groups) is None:
        return np.zeros(0, np.intp)
    return np.setdiff1d(np.arange(len(groups.levels)), groups.codes[data.sample.weights > 0])


def in_parts(
    fit: Fit, data: Stream, problem: JointProblem, left_out: Keys, holdout: Holdout, job: Job
) -> Trial:
    """The folds are fitted in turn. As in memory, no row with a far covariate is scored."""
    parts, count, idle = problem.parts, holdout.cv, _idle_groups(data)
    assert parts is not None
    unscored = np.concatenate([left_out, *data.far_rows.values()])

    def within(fold: PartFold) -> JointProblem:
        return replace(problem, parts=replace(parts, fold=fold))

    folds = [PartFold(number, count, holdout.seed, unscored, idle) for number in range(count)]
    sums = [within(own).total(partial(_held_out, data.family)) for own in folds]
    sizes, counts, marks, variations = zip(*sums, strict=True)
    for number in np.flatnonzero(sizes).tolist():
        with blaming_fold(number + 1):
            data.family.check_variation(variations[number], data.spec.response_names)
    drawn = zip(folds, marks, weights := np.array(sizes), strict=True)
    problems = [within(replace(own, mark=mark)) for own, mark, weight in drawn if weight]

    def risks_at(strictness: float) -> Floats:
        with job.bar("Cross-validating", None, "step") as bar:
            fits = (fit(own, strictness, job.threads, bar.update) for own in problems)
            return np.array([own.held_out_risk for own in fits])

    source = f"by cross-validation on {describe_folds(count, len(problems), data.sample.groups)}"
    return Trial(risks_at, weights[weights > 0], sum(counts), source)


def _held_out(family: Family, part: Part) -> tuple[float, int, int, Any]:
    """Their weight and number; and of the rows that are fitted, a sum of keys and the variation."""
    assert part.held_out is not None
    mark = int((part.keys[part.weights > 0] >> np.uint64(32)).sum())
    variation = family.variation(part.response, part.weights)
    return float(part.held_out.sum()), int(np.count_nonzero(part.held_out)), mark, variation


def on_validation(
    record_at: Callable[[float], tuple[JointRecord, float]], data: Stream, validation: Any
) -> Trial:
    """``record_at`` gives a fit and its `Start.floor`. The validation rows may be in parts too."""

    def total(work: Callable[[Frame], Any]) -> Any:
        if is_streamed(validation):
            return open_batches(validation).total(work, data.needs.columns)
        return work(validation)

    weight, count = total(partial(_size, data.spec))
    if not count:
        raise ValueError("validation has no row without missing values and of positive weight.")
    return Trial(
        lambda strictness: total(partial(_scored, *record_at(strictness)))[None],
        np.array([weight]), count, f"on {count:,} validation rows",
    )  # fmt: skip


def _size(spec: Any, batch: Any) -> tuple[float, int]:
    rows = spec.scorable_rows(batch)
    return float(rows.weights.sum()), len(rows)


def _scored(record: JointRecord, floor: float, batch: Any) -> Floats:
    if not len(rows := record.spec.scorable_rows(batch)):
        return np.zeros(2)
    likelihood = record.family.likelihood(record.bounds)
    first = likelihood.log_likelihood(rows.response, rows.offsets + record.start)
    risks = -np.maximum([first, -record.scores(rows, ["nll"])["nll"]], floor) @ rows.weights
    return np.where(np.isfinite(risks), risks, np.inf)
