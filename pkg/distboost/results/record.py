"""The plain record of a fit: all that prediction, summaries, plots and saving need."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost.boosting.problem import Candidates
from distboost.data import Frame
from distboost.families.base import Family
from distboost.formula import ModelFrame, ModelSpec


@dataclass(frozen=True)
class Training:
    """What a record remembers of the training rows."""

    nobs: int
    n_dropped: int
    total_weight: float
    #: Of the first response; they define the constant Normal that skill is measured against.
    response_mean: float
    response_sd: float
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, rows: ModelFrame) -> Training:
        used = rows.weights > 0
        own = cls.of_values(rows.response[used, 0], rows.weights[used])
        return replace(own, nobs=len(used), n_dropped=rows.n_dropped, notes=tuple(rows.notes))

    @classmethod
    def of_values(cls, response: Floats, weights: Floats) -> Training:
        mean = float(np.average(response, weights=weights))
        unit = float(np.abs(response - mean).max()) or 1.0
        sd = unit * float(np.sqrt(np.average(((response - mean) / unit) ** 2, weights=weights)))
        return cls(len(weights), 0, float(weights.sum()), mean, sd)


@dataclass(frozen=True, eq=False)
class Stop:
    """How the stop was chosen."""

    how: str = "given"
    #: The mean held-out risk at each stop from zero on, if any rows were held out.
    curve: Floats | None = None
    #: The same with a row for each fold.
    fold_curves: Floats | None = None


@dataclass(frozen=True, eq=False)
class Reduction:
    """How a fit's terms were picked from those of the formula."""

    #: A sentence for the summary.
    description: str
    #: For deselection: the fit before it, the risk reduction that a term had to reach, and the
    #: rule, which resamples repeat.
    parent: FitRecord | None = None
    threshold: float | None = None
    tau: float | None = None
    cumulative: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class FitRecord(ABC):
    """Holds no training rows and no compiled object. Each kind of fit subclasses it."""

    #: Heads the summary.
    title: ClassVar[str]
    #: Names the subclass in saved files, so it never changes.
    kind: ClassVar[str]

    family: Family
    spec: ModelSpec
    training: Training
    #: The terms that the fit could choose from.
    candidates: Candidates
    #: The constants before the first update, and the predictors' limits (see `Family.bounds`).
    start: Floats
    bounds: Floats
    #: The negative log-likelihood at the start and after each update.
    risk: Floats
    stop: Stop = Stop()
    reduction: Reduction | None = None
    #: Sentences for the summary about this fit, such as a parameter at its bound.
    notes: tuple[str, ...] = ()

    @property
    @abstractmethod
    def mstop(self) -> Any: ...

    @property
    def llf(self) -> float:
        return -float(self.risk[-1])

    @property
    def total_reduction(self) -> float:
        return float(self.risk[0] - self.risk[-1])

    @abstractmethod
    def contributions(self) -> dict[tuple[int, int], float]:
        """The risk reduction of each (parameter, term) in use, by their numbers; -1 is ``1``."""

    @abstractmethod
    def predict_complete(self, frame: Frame) -> Floats:
        """The predictors, start included and offsets not, for rows that `spec.complete` passes."""

    @abstractmethod
    def params(self) -> pd.Series: ...

    @abstractmethod
    def path_frame(self) -> pd.DataFrame:
        """A row per update, with ``parameter`` and ``term``."""

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """The summary's lines on how the model was fitted."""

    @abstractmethod
    def term_table(self, parameter: str) -> tuple[str, list[str], list[list[str]]]:
        """The summary's table of one parameter: a remark for its title, headers and rows."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """JSON values and arrays: `storage.shared_to_dict` and the subclass's own fields."""

    @classmethod
    @abstractmethod
    def from_dict(cls, saved: Any, family: Family, spec: ModelSpec) -> FitRecord:
        """The inverse of `to_dict`. Anything else raises ValueError."""

    def lineage(self) -> list[FitRecord]:
        """This fit, the one that it was deselected from, and so on."""
        fits = [self]
        while (reduction := fits[-1].reduction) and reduction.parent:
            fits.append(reduction.parent)
        return fits

    def label(self, term: int) -> str:
        return "1" if term < 0 else self.spec.terms[term].label

    def selected(self) -> dict[str, list[str]]:
        selected: dict[str, list[str]] = {name: [] for name in self.family.parameters}
        used = self.contributions()
        for k, name in enumerate(selected):
            selected[name] = [self.label(j) for j in self.spec.terms_of[name] if (k, j) in used]
        return selected

    def importance(self) -> pd.DataFrame:
        ranked = sorted(self.contributions().items(), key=lambda item: -item[1])
        reductions = np.array([reduction for _, reduction in ranked], dtype=np.float64)
        return pd.DataFrame({
            "parameter": pd.Series([self.family.parameters[k] for (k, _), _ in ranked], dtype=str),
            "term": pd.Series([self.label(term) for (_, term), _ in ranked], dtype=str),
            "risk_reduction": reductions,
            "share": reductions / (self.total_reduction or np.inf),
        })  # fmt: skip

    def linear_predictors(self, frame: Frame) -> Floats:
        """A column per parameter; NaN in rows that lack a value that the fit uses."""
        terms = sorted({term for _, term in self.contributions() if term >= 0})
        complete = self.spec.complete(frame, terms)
        eta = np.full((len(frame), len(self.start)), np.nan)
        if complete.any():
            rows = frame if complete.all() else frame.take(complete)
            eta[complete] = self.predict_complete(rows)
            if (offsets := self.spec.offsets(rows)) is not None:
                eta[complete] += offsets
        return np.clip(eta, self.bounds[:, 0], self.bounds[:, 1])

    def distribution(self, frame: Frame, eta: Floats | None = None) -> Any:
        """``eta`` saves working out the frame's `linear_predictors` again."""
        parameters = self.family.inverse_link(self.linear_predictors(frame) if eta is None else eta)
        if (trials := self.spec.trials(frame)) is not None:
            parameters["bd"] = trials
        return self.family(**parameters)
