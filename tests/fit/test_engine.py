"""An additive engine needs only the contracts in `fit.engine` and `records.additive`."""

import io
from dataclasses import dataclass

import numpy as np
import pytest

import distboost as db
from distboost._util.runtime import Job
from distboost._util.saved import Int64s, Vector
from distboost.fit.engine import AdditiveEngine
from distboost.fit.registry import ENGINES
from distboost.records import AdditiveRecord, Training


@dataclass(frozen=True, eq=False, kw_only=True)
class LinesRecord(AdditiveRecord):
    kind = "lines"
    table_headers = ("term", "coef", "risk reduction", "share")
    replicate_fields = (*AdditiveRecord.replicate_fields, "chosen", "slopes", "gains")

    chosen: Int64s
    slopes: Vector
    gains: Vector

    mstop = property(lambda self: len(self.chosen))
    constants = property(lambda self: self.start)

    @property
    def coefficients(self):
        return {pair: np.array([0, b]) for pair, b in zip(self.updates(), self.slopes, strict=True)}

    def term_cells(self, parameter, term, updates):
        return []

    def activity(self, parameter, updates):
        return "least squares"

    def updates(self):
        return [(0, j) for j in self.chosen.tolist()]

    def contributions(self):
        return dict(zip(self.updates(), self.gains.tolist(), strict=True))

    def path_frame(self):
        return self._table(self.updates(), risk_reduction=self.gains, risk=self.risk[1:])

    def describe(self):
        return {"Fit": "least squares"}


class Lines:
    """Least squares in the mean's candidates, with a standard deviation of one."""

    def __init__(self, problem):
        self.chosen = np.array(problem.candidates[0], np.int64)
        y, w = problem.response[:, 0], problem.weights
        x = np.column_stack([np.ones(len(y)), *(problem.learners[j].values for j in self.chosen)])
        self.beta = np.linalg.solve(x.T * w @ x, x.T * w @ y)
        self.gains = w @ (x * self.beta)[:, 1:] ** 2 / 2
        self.total_reduction, self.losses = self.gains.sum(), (y - x @ self.beta) ** 2 / 2
        self.held_out_risk = [self.losses @ (w if problem.held_out is None else problem.held_out)]

    def contributions(self):
        return {(0, j): gain for j, gain in zip(self.chosen.tolist(), self.gains, strict=True)}

    def replicate_fields(self):
        return {
            "start": np.array([self.beta[0], 0]),
            "bounds": np.tile([-99.0, 99, -9, 9, 1], (2, 1)),
            "risk": -np.append(0, self.gains.cumsum()),
            "chosen": self.chosen,
            "slopes": self.beta[1:],
            "gains": self.gains,
        }


class LeastSquares(AdditiveEngine):
    record_class = LinesRecord

    @classmethod
    def of(cls, record):
        return cls()

    def fit(self, data, candidates, mstop, holdout, job):
        return self.refit(data, candidates, job)

    def refit(self, data, candidates, job):
        own = Lines(self.problem(data, candidates)).replicate_fields()
        shared = {"family": data.family, "spec": data.spec, "training": Training.of(data.rows)}
        return LinesRecord(candidates=candidates, **shared, **own)

    def at(self, data, record, mstop, job):
        return self.refit(data, (record.candidates[0][:mstop], ()), job)

    def estimate(self, problem, threads, tick, earlier=None):
        return Lines(problem)

    def first_terms(self, problem, count, threads, tick):
        gains = Lines(problem).contributions()
        return sorted(gains, key=gains.get)[-count:]

    def seconds(self, problem, count=None):
        return 0.0


def test_results_resampling_and_files_work_with_another_engine(normal_data, monkeypatch):
    monkeypatch.setitem(ENGINES, "lines", LeastSquares)
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x1 + x4"}, normal_data)
    record = LeastSquares().refit(model._data, model.spec.candidates, Job(1, False))
    full = db.BoostedGAMLSSResults(model, record, model._data)
    slope, intercept = np.polyfit(normal_data.x1, normal_data.y, 1)

    result = full.deselect(0.05)
    assert result.params.tolist() == pytest.approx([intercept, slope, 0, 0])
    assert full.at(1).params.tolist() == pytest.approx(result.params.tolist())
    assert full.deselection_path([0, 0.05]).terms.tolist() == [2, 1]
    assert result.coefficient_paths().value.tolist() == pytest.approx([slope])
    assert "least squares" in str(result.summary())

    def reopened(saved):
        saved.save(file := io.BytesIO())
        return db.load(io.BytesIO(file.getvalue()))

    samples = reopened(result.bootstrap(20))
    effect = reopened(result).effect("x1", at={"x1": 1}, bootstrap=samples).iloc[0]
    assert effect.lower < effect.effect == pytest.approx(slope)
    assert slope < effect.upper < slope + 0.3
