"""Runs the core's rounds under a scheme, on rows in memory or on parts of a file in turn."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distboost import _core
from distboost._arrays import Floats, Ints
from distboost.data import Rows
from distboost.families import Family
from distboost.families.classes import Multinomial
from distboost.families.roles import constant_gaps, roles
from distboost.fit.trees.schedule import HeldOutRisk, Schedule
from distboost.fit.trees.start import RobustStart, relative_weights
from distboost.formula import Candidates
from distboost.records.boosted_trees import Scheme
from distboost.records.forest import Forest

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.08, 100_000
#: Batches pass over one part of a file this often before the next part is loaded. Loading predicts
#: all earlier trees, so a part also stays for this share of the rounds so far.
_PASSES_PER_PART, _STAY_SHARE = 3, 0.1


@dataclass(frozen=True, eq=False)
class Task:
    """All that boosting reads.

    Of several ``parts``, each a random sample, the first is only scored and the others take turns.
    """

    family: Family
    parts: Sequence[Rows]
    ranges: Floats
    candidates: Candidates
    start: RobustStart
    scheme: Scheme
    threads: int

    def predictors(self, forest: Forest, rows: Rows) -> Floats:
        shape = len(rows), len(self.candidates)
        return forest.predict(rows.features, self.ranges, shape, self.threads)


@dataclass(frozen=True, eq=False)
class Round:
    trees: Forest
    batch_size: int
    #: Of all parameters, for each member.
    splits: float
    #: For each update and each unit of weight: the fall of the training risk, and the batch's risk.
    gains: Floats
    batch_risks: Floats


class Booster:
    """Makes the same rounds in the same order, however many are asked for."""

    def __init__(self, task: Task) -> None:
        self.rounds: list[Round] = []
        self._task, scheme = task, task.scheme
        self._likelihood = task.family.likelihood(task.start.bounds)
        self._random = np.random.default_rng(scheme.seed)
        self._turns: Iterator[int] = itertools.cycle(range(1, len(task.parts)))
        self._is_linked = constant_gaps(task.family, task.candidates)
        self._load()
        self._no_trees = Forest(**self._core.take_trees())
        first_risk = self._core.held_out_risk() / self._held_weight
        self.schedule = Schedule(scheme, roles(task.family), self._training, first_risk)

    def forest(self, rounds: int) -> Forest:
        return Forest.join([self._no_trees, *(each.trees for each in self.rounds[:rounds])])

    def advance(self) -> Round:
        task, schedule = self._task, self.schedule
        passes = max(_PASSES_PER_PART, _STAY_SHARE * len(self.rounds))
        if len(task.parts) > 1 and self._rows_used >= passes * self._training:
            self._load()
        size = schedule.batch_size
        splits = np.where(self._is_linked, _core.LINKED, schedule.splits).tolist()
        # Under a strong dependence, an effect that the responses share can only be learnt in tiny
        # steps, one margin at a time. So the early rounds fit each margin on its own.
        independence = () if schedule.is_settled else task.start.independence
        reports = self._core.round(schedule.nu, size, splits, schedule.penalty, independence)
        gains, held_out, batch_risks, batch_gains = np.transpose(reports)
        gains /= self._training_weight
        self._rows_used += size
        trees = Forest(**self._core.take_trees())
        made = len(trees.leaf) / task.scheme.members
        held_out, before = held_out / self._held_weight, schedule.held_out.values[-1]
        schedule.observe(held_out, gains.sum(), batch_gains.sum(), made)
        if len(task.parts) > 1 and task.scheme.kind != "plain":
            # What a tree gains on its own part, it does not gain on the others.
            gains = -np.diff(held_out, prepend=before)
        self.rounds.append(Round(trees, size, made, gains, batch_risks))
        return self.rounds[-1]

    def _load(self) -> None:
        """Hands the core the next part, and the rows that are held out."""
        task, scheme, start = self._task, self._task.scheme, self._task.start
        # The last part is let go first.
        self._core: Any = None
        self._rows_used = 0
        if len(task.parts) == 1:
            rows = task.parts[0]
            order, ends = deal(rows, scheme, self._random)
        else:
            rows = task.parts[next(self._turns)]
            order, ends = self._random.permutation(len(rows)), [len(rows)]
            if scheme.kind != "plain":
                rows = rows.followed_by(task.parts[0])
                order = np.append(order, np.arange(len(order), len(rows)))
        #: The rows that each member leaves out.
        self.folds = np.split(order, ends)[:-1]
        eta = start.predictors(rows)
        if self.rounds:
            eta += task.predictors(self.forest(len(self.rounds)), rows)
        self._training, weights = ends[-1], relative_weights(rows)
        self._training_weight = weights[order[: self._training]].sum()
        self._held_weight = weights[order[self._training :]].sum() or self._training_weight
        directions = np.zeros((len(task.candidates), len(task.ranges)), dtype=int)
        for k, j, direction in scheme.monotone:
            directions[k, j] = direction
        self._core = _core.TreeBooster(
            self._likelihood, rows.features, task.ranges, rows.response, weights, eta,
            order, ends, task.candidates, start.floor, start.held_out_floor,
            isinstance(task.family, Multinomial), int(self._random.integers(2**63)), task.threads,
            directions.tolist(),
        )  # fmt: skip


def deal(rows: Rows, scheme: Scheme, random: np.random.Generator) -> tuple[Ints, list[int]]:
    """The shuffled rows, and where each member's fold ends. Those beyond are only scored."""
    units = rows.units.count
    if scheme.kind == "holdout":
        units -= math.ceil(units * min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(rows)))
    ends = [units * (fold + 1) // scheme.members for fold in range(scheme.members)]
    return rows.units.deal(ends, random)


def out_of_fold(
    forest: Forest, rows: Rows, folds: Sequence[Ints], ranges: Floats, count: int, threads: int
) -> list[Floats]:
    """For the rows of each fold, the ``count`` sums of trees of the member that left it out."""
    members, sums = np.arange(len(forest.size)) % len(folds), []
    for member, fold in enumerate(folds):
        own, features = forest.take(members == member, ranges), [x[fold] for x in rows.features]
        sums.append(len(folds) * own.predict(features, ranges, (len(fold), count), threads))
    return sums


class Validation:
    """The risk of the user's validation rows, round by round."""

    def __init__(self, task: Task, rows: Rows) -> None:
        self._task, self.rows = task, rows
        self._likelihood = task.family.likelihood(task.start.bounds)
        self.eta = task.start.predictors(rows)
        self.risk = HeldOutRisk(self._mean_loss(), task.scheme.nu)

    def observe(self, last: Round, settled: bool) -> None:
        self.eta += self._task.predictors(last.trees, self.rows)
        self.risk.observe(self._mean_loss(), last.splits, settled)

    def _mean_loss(self) -> float:
        values = self._likelihood.log_likelihood(self.rows.response, self.eta)
        return self._task.start.held_out_risk(values, self.rows.weights) / self.rows.weights.sum()
