"""The updates of an additive fit, from which its coefficients at any stop follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from distboost._arrays import Floats, Ints
from distboost._saved import require, require_below, saved_array

#: In `Path.term`, an update that moved constants alone.
CONSTANT = -1

_INDICES = ("turn", "parameter", "term")


@dataclass(frozen=True, eq=False)
class Path:
    """One entry for each update. The arrays are read-only."""

    #: An update's place in the order of turns. A turn that cannot improve the fit has no update.
    turn: Ints
    parameter: Ints
    term: Ints
    #: The fall in risk that is due to the term, without that from moving the constants.
    credit: Floats
    risk: Floats
    #: What was added to each parameter's constant.
    shifts: Floats
    #: What was added to the term's coefficients: `sizes` many values each, one after another.
    steps: Floats
    sizes: Ints

    def __post_init__(self) -> None:
        for array in self.arrays().values():
            array.flags.writeable = False

    @classmethod
    def empty(cls, n_parameters: int) -> Path:
        whole, real = np.zeros(0, dtype=np.int64), np.zeros(0)
        return cls(whole, whole, whole, real, real, np.zeros((0, n_parameters)), real, whole)

    def __len__(self) -> int:
        return len(self.turn)

    def __add__(self, later: Path) -> Path:
        pairs = zip(self.arrays().values(), later.arrays().values(), strict=True)
        return Path(*map(np.concatenate, pairs))

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_dict(self) -> dict[str, Any]:
        """Without what `from_dict` is given or can work out."""
        whole = {name: getattr(self, name).astype(np.int32) for name in _INDICES}
        return whole | {"credit": self.credit, "shifts": self.shifts, "steps": self.steps}

    @classmethod
    def from_dict(cls, saved: Any, risk: Floats, parameters: Sequence[str], widths: Ints) -> Path:
        """``risk`` includes the start's, and ``widths`` has each term's number of coefficients."""
        count = len(risk) - 1
        turn, parameter, term = (
            saved_array(saved, name, np.int32, (count,)).astype(np.int64) for name in _INDICES
        )
        require((np.diff(turn) > 0).all(), "turn")
        require_below(parameter, len(parameters), "parameter")
        require_below(term - CONSTANT, len(widths) + 1, "term")
        sizes = np.zeros(count, np.int64)
        sizes[term != CONSTANT] = widths[term[term != CONSTANT]]
        credit = saved_array(saved, "credit", np.float64, (count,))
        shifts = saved_array(saved, "shifts", np.float64, (count, len(parameters)))
        steps = saved_array(saved, "steps", np.float64, (int(sizes.sum()),))
        return cls(turn, parameter, term, credit, risk[1:], shifts, steps, sizes)

    def until(self, turns: int) -> Path:
        """The updates of the first ``turns`` turns."""
        count = int(np.searchsorted(self.turn, turns))
        cut = {name: array[:count] for name, array in self.arrays().items()}
        return Path(**{**cut, "steps": self.steps[: self.sizes[:count].sum()]})

    def coefficients(self) -> dict[tuple[int, int], Floats]:
        """The summed steps of each (parameter, term) that was ever chosen, in that order."""
        totals: dict[tuple[int, int], Floats] = {}
        end = 0
        for parameter, term, size in zip(
            self.parameter.tolist(), self.term.tolist(), self.sizes.tolist(), strict=True
        ):
            end += size
            if term != CONSTANT:
                key = parameter, term
                totals[key] = totals.get(key, 0.0) + self.steps[end - size : end]
        return dict(sorted(totals.items()))
