"""The predictors of some rows, and how they move together when the coefficients do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from distboost._arrays import Bools, Floats, Ints
from distboost.data import Frame
from distboost.diagnostics.made_up import stated_trials
from distboost.families.effects import Effects
from distboost.families.roles import LOCATION, roles
from distboost.inference.covariance import Posterior
from distboost.records.base import mixture
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import predictor_matrix
from distboost.terms.base import GroupTerm

#: About as many numbers as the design of a block of rows, or its product with a root, may have.
_BLOCK = 8_000_000
#: The design of this many blocks is kept between uses.
_KEPT_BLOCKS = 12
#: Of a mean over many rows, this many show how uncertain a predictor is.
_SAMPLE = 200


def rows_per_block(record: JointRecord) -> int:
    # A larger term is sparse, both in the design and in the covariance.
    width = sum(min(len(own), 400) for own in record.coefficients.values()) + 1
    return int(np.clip(_BLOCK // (width * len(record.start)), 256, 20_000))


class Predictors:
    """Complete rows in sets of ``size``, one set after another.

    Slopes and shifts are arrays by set, row and predictor; ``sets`` says which sets they are of.
    After the family's predictors comes the log sd of each random effect that rows are mixed over.
    """

    def __init__(self, posterior: Posterior, rows: Frame, eta: Floats, size: int) -> None:
        record = self.record = posterior.record
        self.posterior, self.rows, self.size, self._count = posterior, rows, size, eta.shape[1]
        self._effects = record.effects(rows, eta, stated_trials(record, rows))
        self._mixed = _mixed_over(posterior, rows) if self._effects.sd.any() else []
        self._errors = np.array([error for *_, error in self._mixed])
        added = 0, len(self._mixed)
        self.shape = len(rows) // size, size, self._count + len(self._mixed)
        self.eta = np.pad(eta, ((0, 0), added)).reshape(self.shape)
        #: A change in each that matters, whatever the link: the fit's largest step.
        self.units = np.pad(record.bounds[:, 4], added, constant_values=2.0)
        is_logged = np.array([link.startswith("log") for link in record.family.links.values()])
        #: Whether each is the log or logit of a scale or a shape.
        self.is_log_shape = np.pad(
            is_logged & (roles(record.family) != LOCATION), added, constant_values=True
        )
        self._step = rows_per_block(record)
        self._kept: dict[int, sparse.csr_array] = {}

    def rows_of(self, sets: Ints) -> Frame:
        return self.rows if self._are_all(sets) else self.rows.take(self._positions(sets))

    def read_by(self, margin: int | None) -> Bools:
        """The predictors on which one response depends; for None, all."""
        owners = np.append(np.arange(self._count), [k for k, *_ in self._mixed])
        return np.isin(owners, owners[: self._count][self._slice(margin)])

    @property
    def needs_quadrature(self) -> bool:
        return bool(self._effects.open_sd.any())

    def class_probability(self, sets: Ints, shifts: Floats, value: float) -> tuple[Floats, Floats]:
        """Each row's of one class, and its slopes. There must be no effects to mix over."""
        eta = (self.eta[sets] + shifts).reshape(-1, self._count)
        margin = self.record.family.margins[0].core_margin(self.record.bounds)
        logs, scores, _ = margin.evaluate(np.full((len(eta), 1), value), eta)
        values = np.exp(logs).reshape(shifts.shape[:2])
        return values, values[:, :, None] * scores.reshape(shifts.shape)

    def distribution(self, sets: Ints, shifts: Floats, margin: int | None) -> Any:
        """Of one response; for None, of all."""
        return mixture(self._shifted(sets, shifts, margin))

    def drawn(self, sets: Ints, shifts: Floats, margin: int | None, scores: Floats) -> Any:
        """Each row once for each of its ``scores``, which stand for the effects to mix over."""
        effects = self._shifted(sets, shifts, margin)
        effects = effects.take(np.arange(len(effects)).repeat(scores.shape[1]))
        own = np.tile(scores.reshape(-1, self._count)[:, self._slice(margin)], (len(sets), 1))
        return replace(effects, is_closed=False).at(own).frozen()

    def _shifted(self, sets: Ints, shifts: Floats, margin: int | None) -> Effects:
        positions = slice(None) if self._are_all(sets) else self._positions(sets)
        shifts, columns = shifts.reshape(-1, self.shape[2]), self._slice(margin)
        effects = (self._effects if margin is None else self._margins[margin]).take(positions)
        sd = effects.sd
        if self._mixed:
            variances = self._effects.sd[positions] ** 2
            for (k, own, _), shift in zip(self._mixed, shifts.T[self._count :], strict=True):
                variances[:, k] += own[positions] * np.expm1(2 * shift)
            sd = np.sqrt(np.maximum(variances[:, columns], 0.0))
        return replace(effects, eta=effects.eta + shifts[:, columns], sd=sd)

    @cached_property
    def _margins(self) -> list[Effects]:
        return self._effects.margins()

    def _slice(self, margin: int | None) -> slice:
        if margin is None:
            return slice(self._count)
        return list(self._effects.family.margin_slices())[margin][1]

    def _are_all(self, sets: Ints) -> bool:
        return np.array_equal(sets, np.arange(self.shape[0]))

    @cached_property
    def sd(self) -> Floats:
        """By set and predictor: its row's standard error, or for many rows a typical row's."""
        if self.size == 1:
            variances = np.einsum("ikk->ik", self._blocks)
        else:
            sample = np.linspace(0, len(self.rows) - 1, _SAMPLE).astype(np.intp)
            if len(self.rows) > self._step:
                matrix = predictor_matrix(self.record, self.rows.take(sample), None)
            else:
                lines = sample[:, None] * self._count + np.arange(self._count)
                matrix = next(self._designs())[1][lines.ravel()]
            blocks = self._blocks_of(matrix)
            variances = np.tile(np.median(np.einsum("ikk->ik", blocks), axis=0), (self.shape[0], 1))
        return np.hstack([np.sqrt(variances), np.tile(self._errors, (self.shape[0], 1))])

    def variances(self, sets: Ints, slopes: Floats, gradient: sparse.csr_array) -> Floats:
        """Of each set's sum, with what it owes to the random effects' sd beyond its `gradient`."""
        if self.size == 1:
            own = np.einsum("sik,sik->s", slopes, self.covariances(sets, slopes))
            return np.maximum(own, 0.0) + self.posterior.doubts(gradient)
        mixing = slopes[:, :, self._count :].sum(axis=1) ** 2 @ self._errors**2
        return self.posterior.variances(gradient) + mixing

    def gradient(self, sets: Ints, slopes: Floats) -> sparse.csr_array:
        """From slopes in the predictors to a row of slopes in the coefficients for each set."""
        if self.shape[0] == len(sets) == 1:
            return sparse.csr_array(self._single_gradient(slopes))
        owners, positions = np.arange(len(sets)).repeat(self.size), self._positions(sets)
        total = sparse.csr_array((len(sets), len(self.posterior.mean)))
        slopes = slopes.reshape(len(owners), -1)[:, : self._count]
        for own, matrix in self._designs():
            here = np.flatnonzero((positions >= own.start) & (positions < own.stop))
            rows = (positions[here, None] - own.start) * self._count + np.arange(self._count)
            starts = owners[here].searchsorted(np.arange(len(sets) + 1)) * self._count
            entries = slopes[here].ravel(), rows.ravel(), starts
            total = total + sparse.csr_array(entries, (len(sets), matrix.shape[0])) @ matrix
        total.eliminate_zeros()
        return total

    def _single_gradient(self, slopes: Floats) -> Floats:
        """If there is only one set."""
        rows = slopes[0, :, : self._count]
        return np.sum([matrix.T @ rows[own].ravel() for own, matrix in self._designs()], 0)[None]

    def covariances(self, sets: Ints, slopes: Floats) -> Floats:
        """Of each predictor with its set's sum of predictors times ``slopes``."""
        if not self._mixed:
            return self._covariances(sets, slopes)
        mixing = slopes[:, :, self._count :].sum(axis=1, keepdims=True) * self._errors**2
        own = self._covariances(sets, slopes[:, :, : self._count])
        return np.concatenate([own, mixing.repeat(self.size, axis=1)], axis=2)

    def _covariances(self, sets: Ints, slopes: Floats) -> Floats:
        if self.size == 1:
            blocks = self._blocks if self._are_all(sets) else self._blocks[sets]
            return np.einsum("sik,skl->sil", slopes, blocks)
        if self.shape[0] == len(sets) == 1:
            (move,) = self.posterior.times(self._single_gradient(slopes))
            return np.hstack([matrix @ move for _, matrix in self._designs()]).reshape(slopes.shape)
        moves = np.zeros((self.shape[0], len(self.posterior.mean)))
        moves[sets] = self.posterior.times(self.gradient(sets, slopes).toarray())
        shifts = np.empty((len(self.rows), self._count))
        for own, matrix in self._designs():
            owners = (np.arange(own.start, own.stop) // self.size).repeat(self._count)
            along = moves[owners.repeat(np.diff(matrix.indptr)), matrix.indices]
            products = sparse.csr_array(
                (matrix.data * along, matrix.indices, matrix.indptr), matrix.shape
            )
            shifts[own] = products.sum(axis=1).reshape(-1, self._count)
        return shifts.reshape(-1, self.size, self._count)[sets]

    @cached_property
    def _blocks(self) -> Floats:
        return np.concatenate([self._blocks_of(matrix) for _, matrix in self._designs()])

    def _blocks_of(self, matrix: sparse.csr_array) -> Floats:
        return self.posterior.blocks([matrix[k :: self._count] for k in range(self._count)])

    def _designs(self) -> Iterator[tuple[slice, sparse.csr_array]]:
        for first in range(0, len(self.rows), self._step):
            own = slice(first, min(first + self._step, len(self.rows)))
            matrix = self._kept.get(first)
            if matrix is None:
                rows = self.rows.take(np.arange(own.start, own.stop))
                matrix = predictor_matrix(self.record, rows, None)
                if len(self._kept) < _KEPT_BLOCKS:
                    self._kept[first] = matrix
            yield own, matrix

    def _positions(self, sets: Ints) -> Ints:
        return (sets[:, None] * self.size + np.arange(self.size)).ravel()


def _mixed_over(posterior: Posterior, rows: Frame) -> list[tuple[int, Floats, float]]:
    """Each random effect's predictor, its variance in the rows, and the error of its log sd.

    An sd that is all but zero has no such error, and is taken as known.
    """
    record, found = posterior.record, []
    for pair, error in posterior.log_sd_errors().items():
        if isinstance(term := record.term(*pair), GroupTerm) and error > 0:
            variance = record.random_covariances[pair, pair]
            found.append((pair[0], term.unseen_squares(rows) * variance, error))
    return [own for own in found if own[1].any()]
