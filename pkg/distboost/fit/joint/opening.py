"""A joint problem for the length of a fit: with its parts in their store, and its checkpoint."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from distboost._util.checkpoint import Checkpoint, Journal
from distboost._util.runtime import Job
from distboost.data import Frame, Numbers, Rows
from distboost.data.hashes import Hashes, column_hashes, joint_hashes, row_hashes
from distboost.data.stores import Piece
from distboost.design import GroupLearner, Smoothness
from distboost.families import Family
from distboost.fit.joint.parts import Part, Parts, matrices_of
from distboost.fit.joint.problem import JointProblem, far_in_parts
from distboost.fit.joint.recipes import Recipe, follow
from distboost.fit.joint.weights import unit_weight
from distboost.fit.stream.data import Stream
from distboost.fit.stream.needs import NeededColumns
from distboost.fit.training import TrainingData
from distboost.formula import ModelSpec
from distboost.formula.storage import spec_to_dict
from distboost.terms import Factor, Name
from distboost.terms.base import variables_of


@contextmanager
def in_parts(data: TrainingData, problem: JointProblem, job: Job) -> Iterator[JointProblem]:
    """``problem`` gets the rows for which its own stand, if it has not all."""
    if not isinstance(data, Stream):
        yield problem
        return
    sample, needs, groups = data.sample, data.needs, None
    if sample.groups is not None and needs.groups is not None:
        groups = Factor(needs.groups, Name(needs.groups), sample.groups.levels)
    build = _PartMaker(needs, data.spec, problem.recipes, groups)
    size = partial(_size, data.n_rows, len(data.family.parameters))
    with data.source.stored(build, needs.columns, job, size) as store:
        parts = Parts(store, data.n_rows, problem.learners, far_in_parts(data))
        problem = replace(problem, parts=parts)
        unit = unit_weight(sample, data.spec, data.family, (problem.total, data))
        yield replace(problem, unit_weight=unit)


def _size(n_rows: int, n_parameters: int, first: Piece) -> int:
    tables = 8 * n_parameters * (9 + n_parameters)
    return n_rows * (sys.getsizeof(first) // len(first["frame"]) + tables)


def journal_of(
    data: TrainingData, settings: object, job: Job
) -> AbstractContextManager[Journal | None]:
    if job.checkpoint is None or isinstance(job.checkpoint, Journal):
        return nullcontext(job.checkpoint)
    rows, family = data.sample, data.family
    of_data = (data.n_rows, data.fingerprint) if isinstance(data, Stream) else _fingerprint(rows)
    # The terms have the values that the formula took from its context. Summaries of the columns
    # follow from the data, and their last digits from the order of the rows.
    levels = [getattr(own, "levels", None) for own in variables_of(data.spec.terms).values()]
    spec = spec_to_dict(data.spec) | {"columns": None, "variables": levels}
    model = json.dumps(spec), repr(settings), family_identity(family, rows)
    return Journal(Checkpoint(job.checkpoint, of_data, model))


def _fingerprint(rows: Rows) -> Hashes:
    """Weights, trials and groups may have been given apart from the frame."""
    columns = [rows.frame[name] for name in sorted(rows.frame.columns)]
    columns += [*map(Numbers, [*rows.response.T, rows.weights]), *filter(None, [rows.groups])]
    return np.sort(joint_hashes(map(column_hashes, columns), len(rows)))


def family_identity(family: Family, rows: Rows) -> tuple[str, NDArray[np.float32] | None]:
    """What a checkpoint knows a family by."""
    return repr((family, dict(family.links))), _probed(family, rows) if family.calls_back else None


@np.errstate(all="ignore")
def _probed(family: Family, rows: Rows) -> NDArray[np.float32]:
    """A family in Python or R is known by its values and derivatives, at and about the start."""
    order = np.lexsort([rows.weights, *rows.response.T])
    response, weights = rows.response[order], rows.weights[order]
    bounds = family.bounds(response, weights)
    likelihood, start = family.likelihood(bounds), family.initial(response, weights)
    scatter = np.random.default_rng(0).uniform(-0.5, 0.5, rows.offsets.shape)
    etas = (start + size * scatter for size in (0.0, np.minimum(bounds[:, 4], 1.0)))
    values = [own for eta in etas for own in likelihood.evaluate(response, eta)]
    return np.column_stack(values).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _PartMaker:
    needs: NeededColumns
    spec: ModelSpec
    recipes: tuple[Recipe, ...]
    groups: Factor | None

    def __call__(self, batch: Frame) -> dict[str, Any] | None:
        if not len(kept := self.needs.complete(batch)):
            return None
        keys = row_hashes(kept, self.needs.columns)
        frame = self.spec.new_rows(kept).snapshot(self.needs.columns, np.ones(len(kept), np.bool_))
        frame.index = pd.RangeIndex(len(frame))
        rows, groups = self.spec.rows(frame), None
        if self.groups is not None:
            groups = GroupLearner(self.groups.codes(frame), len(self.groups.levels), Smoothness())
        response, offsets = np.asfortranarray(rows.response), np.asfortranarray(rows.offsets)
        learners = matrices_of(follow(self.recipes, frame))
        return {
            "rows": Part(response, rows.weights, offsets, learners, groups, keys),
            "frame": frame,
        }
