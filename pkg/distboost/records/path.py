"""The updates of an additive fit, from which its coefficients at any stop follow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np

from distboost._arrays import Floats, Ints
from distboost._util.saved import (
    Int32s,
    Key,
    Matrix,
    Unsaved,
    Vector,
    require,
    require_below,
    require_shape,
)
from distboost.terms import AdditiveTerm

#: In `Path.term`, an update that moved constants alone.
CONSTANT = -1


@dataclass(frozen=True, eq=False)
class Path:
    """One entry for each update. The arrays are read-only."""

    #: An update's place in the order of turns. A turn that cannot improve the fit has no update.
    turn: Int32s
    #: One past the last stands for the first class of MN, which moves all others the other way.
    parameter: Int32s
    term: Int32s
    #: The fall in risk that is due to the term, without that from moving the constants.
    risk_reduction: Annotated[Vector, Key("credit")]
    #: What was added to each parameter's constant.
    shifts: Matrix
    #: What was added to the term's coefficients: `sizes` many values each, one after another.
    steps: Vector
    #: A file leaves these two to `completed`.
    sizes: Unsaved[Ints] = field(default_factory=lambda: np.zeros(0, np.int64))
    risk: Unsaved[Floats] = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        for array in vars(self).values():
            array.flags.writeable = False

    @classmethod
    def empty(cls, n_parameters: int) -> Path:
        whole, real = np.zeros(0, dtype=np.int64), np.zeros(0)
        return cls(whole, whole, whole, real, np.zeros((0, n_parameters)), real)

    def __len__(self) -> int:
        return len(self.turn)

    def __add__(self, later: Path) -> Path:
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return Path(*map(np.concatenate, pairs))

    def pairs(self) -> list[tuple[int, int]]:
        return list(zip(self.parameter.tolist(), self.term.tolist(), strict=True))

    def completed(
        self, risk: Floats, n_parameters: int, n_predictors: int, terms: Sequence[AdditiveTerm]
    ) -> Path:
        """A loaded path, checked, with the ``risk`` after each update and its `sizes`."""
        require_shape(self, risk.shape, "turn", "parameter", "term", "risk_reduction")
        require_shape(self, (len(risk), n_parameters), "shifts")
        require((self.turn[:-1] < self.turn[1:]).all(), "turn")
        require_below(self.parameter, n_predictors, "parameter")
        require_below(self.term - CONSTANT, len(terms) + 1, "term")
        sizes = [0 if j == CONSTANT else terms[j].n_coefficients for j in self.term.tolist()]
        require_shape(self, (sum(sizes),), "steps")
        return replace(self, risk=risk, sizes=np.array(sizes, np.int64))

    def until(self, turns: int) -> Path:
        """The updates of the first ``turns`` turns."""
        count = int(np.searchsorted(self.turn, turns))
        cut = {name: array[:count] for name, array in vars(self).items()}
        return Path(**{**cut, "steps": self.steps[: self.sizes[:count].sum()]})

    def gains(self) -> dict[tuple[int, int], float]:
        """The summed `risk_reduction` of each (parameter, term), constants included."""
        gains: dict[tuple[int, int], float] = {}
        for (k, j), gain in zip(self.pairs(), self.risk_reduction.tolist(), strict=True):
            for own in (moved := self._moved(k)):
                gains[own, j] = gains.get((own, j), 0.0) + gain / len(moved)
        return gains

    def running_coefficients(self) -> Iterator[tuple[int, tuple[int, int], Floats]]:
        """For each update of a term: its number from 1, its pair, and the sum of its steps."""
        totals: dict[tuple[int, int], Floats] = {}
        end = 0
        for update, ((k, j), size) in enumerate(
            zip(self.pairs(), self.sizes.tolist(), strict=True)
        ):
            step = self.steps[end : (end := end + size)]
            for own in self._moved(k) if j != CONSTANT else ():
                totals[own, j] = totals.get((own, j), 0.0) + (step if own == k else -step)
                yield update + 1, (own, j), totals[own, j]

    def _moved(self, predictor: int) -> Sequence[int]:
        count = self.shifts.shape[1]
        return (predictor,) if predictor < count else range(count)

    def coefficients(self) -> dict[tuple[int, int], Floats]:
        """The summed steps of each (parameter, term) that was ever chosen, in that order."""
        return dict(sorted({pair: sums for _, pair, sums in self.running_coefficients()}.items()))

    def summed(self, first_risk: float) -> Path:
        """A path to the same fit with one update per term, and a last one for the constants."""
        if not len(self):
            return self
        steps, gains = self.coefficients(), self.gains()
        parameter, term = np.array([*steps, (0, CONSTANT)]).T
        reductions = np.array([*(gains[pair] for pair in steps), 0.0])
        shifts = np.zeros((len(term), self.shifts.shape[1]))
        shifts[-1] = self.shifts.sum(axis=0)
        return Path(
            turn=np.arange(len(term)),
            parameter=parameter,
            term=term,
            risk_reduction=reductions,
            risk=np.append(first_risk - reductions[:-1].cumsum(), self.risk[-1]),
            shifts=shifts,
            steps=np.concatenate([*steps.values(), []]),
            sizes=np.array([*map(len, steps.values()), 0]),
        )
