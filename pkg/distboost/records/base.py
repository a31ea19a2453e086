"""The plain record of a fit: all that prediction, summaries, plots and saving need."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from distboost._arrays import Floats
from distboost._util.messages import percent
from distboost._util.saved import (
    Added,
    Unsaved,
    Vector,
    WideMatrix,
    require,
    require_shape,
)
from distboost.data import Frame, Rows
from distboost.families import Family
from distboost.families.class_mixture import mixed_classes
from distboost.families.classes import ClassFamily, symmetric_form
from distboost.families.effects import Covariances, Effects, named_trials
from distboost.families.meanings import Meaning, meanings, titles
from distboost.families.mixed_joint import MixedJoint
from distboost.families.mixture import MixedDistribution
from distboost.families.observed import Observed
from distboost.formula import Candidates, ModelSpec
from distboost.records.calibration import Calibration
from distboost.records.scores import row_score
from distboost.records.training import Stop, Training
from distboost.terms import Term
from distboost.terms.unseen import unseen_levels

#: A parameter and a term, by their numbers. The term -1 is the intercept, ``1``.
Pair = tuple[int, int]
#: The risk reduction of each pair in use.
Gains = dict[Pair, float]


@dataclass(frozen=True, eq=False)
class Reduction:
    """How a fit's terms were picked from those of the formula."""

    #: A sentence for the summary.
    description: str
    #: For deselection: the fit before it, the risk reduction that a term had to reach, and the
    #: rule, which resamples repeat.
    parent: Unsaved[FitRecord | None] = None
    threshold: float | None = None
    tau: float | None = None
    cumulative: bool = False

    def validate(self) -> None:
        require((self.tau is None) == (self.threshold is None) and 0 <= (self.tau or 0) < 1, "tau")


@dataclass(frozen=True, eq=False, kw_only=True)
class FitRecord(ABC):
    """Each kind of fit subclasses it. Its fields are saved by their types; see `_util.saved`."""

    #: Heads the summary.
    title: ClassVar[str]
    #: Names the subclass in saved files, so it never changes.
    kind: ClassVar[str]
    term_class: ClassVar[type[Term]]

    family: Unsaved[Family]
    spec: Unsaved[ModelSpec]
    training: Training
    #: The terms that the fit could choose from.
    candidates: Candidates
    #: The constants before the first update, and the predictors' limits (see `Family.bounds`).
    start: Vector
    bounds: WideMatrix
    #: The negative log-likelihood at the start and after each update.
    risk: Vector
    stop: Stop = field(default_factory=Stop)
    reduction: Reduction | None = None
    #: Sentences for the summary about this fit, such as a parameter at its bound.
    notes: tuple[str, ...] = ()
    #: The maximum-likelihood constants, if the fit did not start from them.
    constant_fit: Added[Vector | None] = None
    calibration: Added[Calibration | None] = None

    @property
    @abstractmethod
    def mstop(self) -> Any: ...

    @property
    def llf(self) -> float:
        return -float(self.risk[-1])

    @property
    def total_reduction(self) -> float:
        return float(self.risk[0] - self.risk[-1])

    @property
    def meanings(self) -> dict[str, Meaning]:
        """What each parameter means, and of which response."""
        return meanings(self.family, self.spec.response_names)

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """What an update may move: the parameters, and for MN perhaps the first class as well."""
        return symmetric_form(self.family, self.candidates)[0].parameters

    @property
    def titles(self) -> dict[str, str]:
        return titles(self.family, self.spec.response_names)

    @property
    def salt(self) -> str:
        """For digests of people's names. It need not be secret, only the data's own."""
        training = self.training
        facts = f"{training.response_mean:.17g} {training.response_sd:.17g} {self.spec.formula!a}"
        return hashlib.sha256(facts.encode()).hexdigest()[:32]

    @property
    def step_name(self) -> str:
        """What a stop counts."""
        return "Update"

    def risk_by_stop(self) -> Floats:
        return self.risk

    @abstractmethod
    def contributions(self) -> Gains: ...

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

    def lineage(self) -> list[FitRecord]:
        """This fit, the one that it was deselected from, and so on."""
        fits = [self]
        while (reduction := fits[-1].reduction) and reduction.parent:
            fits.append(reduction.parent)
        return fits

    def label(self, term: int) -> str:
        return "1" if term < 0 else self.spec.terms[term].label

    def used_terms(self) -> list[int]:
        return sorted({term for _, term in self.contributions() if term >= 0})

    def selected(self) -> dict[str, list[str]]:
        used = self.contributions()
        return term_labels(self.spec, filtered(self.spec.candidates, used))

    def column_shares(self, parameter: int, term: int) -> dict[str, float]:
        """Each column's part in the risk reduction of a pair."""
        columns = self.spec.terms[term].columns if term >= 0 else ()
        return {name: 1 / len(columns) for name in columns}

    def with_required(self, candidates: Candidates) -> Candidates:
        """These terms, and any that deselection must leave with them."""
        return candidates

    def n_unseen(self, frame: Frame) -> int:
        """How many rows have no prediction, for a level that training lacked."""
        terms = (self.spec.terms[j] for j in self.used_terms())
        return int(unseen_levels(terms, frame).rows.sum())

    def check_range(self, frame: Frame) -> None:  # noqa: B027
        """Warn of complete rows that lie where the fit says little."""

    def unseen_covariances(self, frame: Frame) -> Covariances:
        """For complete rows, those of new groups' random effects."""
        return []

    def share(self, reduction: Any) -> Any:
        return reduction / (self.total_reduction or np.inf)

    def gain_cells(self, reduction: float) -> list[str]:
        """The last two cells of a row in `term_table`."""
        return [f"{reduction:.2f}", percent(self.share(reduction))]

    def importance(self) -> pd.DataFrame:
        ranked = sorted(self.contributions().items(), key=lambda item: -item[1])
        reductions = np.array([reduction for _, reduction in ranked], dtype=np.float64)
        pairs = [pair for pair, _ in ranked]
        return self._table(pairs, risk_reduction=reductions, share=self.share(reductions))

    def bounded(self, eta: Floats) -> Floats:
        return np.clip(eta, self.bounds[:, 0], self.bounds[:, 1])

    def parameters_at(self, constants: Floats) -> dict[str, float]:
        parameters = self.family.inverse_link(self.bounded(constants)[None])
        return {name: values[0] for name, values in parameters.items()}

    def linear_predictors(self, frame: Frame) -> Floats:
        """A column per parameter; NaN in rows that lack a value or have an unknown level."""
        complete = self.spec.complete(frame, self.used_terms())
        eta = np.full((len(frame), len(self.start)), np.nan, order="F")
        if complete.any():
            rows = frame if complete.all() else frame.take(complete)
            self.check_range(rows)
            eta[complete] = self.predict_complete(rows)
            if self.spec.has_offsets:
                eta[complete] += self.spec.offsets(rows)
        return self.bounded(eta)

    def distribution(self, frame: Frame, eta: Floats | None = None) -> Any:
        """``eta`` saves working out the frame's `linear_predictors` again."""
        eta = self.linear_predictors(frame) if eta is None else eta
        return self.calibrated(self.mixed(frame, eta, self.spec.trials(frame)), frame)

    def calibrated(self, fitted: Any, frame: Frame, made_up: bool = False) -> Any:
        """The ``fitted`` distribution of these rows, after any `calibration`."""
        own = self.calibration
        return fitted if own is None else own.applied(fitted, frame, made_up)

    def mixed(self, frame: Frame, eta: Floats, trials: Any) -> Any:
        """The distribution at these predictors, mixed over the random effects of new groups."""
        return mixture(self.effects(frame, eta, trials))

    def effects(self, frame: Frame, eta: Floats, trials: Any) -> Effects:
        covariances, complete = [], ~np.isnan(eta.max(axis=1))
        if complete.all():
            covariances = self.unseen_covariances(frame)
        elif complete.any():
            for k, j, values in self.unseen_covariances(frame.take(complete)):
                covariances.append((k, j, np.zeros(len(eta))))
                covariances[-1][2][complete] = values
        if trials is not None:
            count = self.family.n_responses
            trials = np.broadcast_to(trials, (len(eta), count) if count > 1 else len(eta))
        return Effects.summed(self.family, eta, covariances, self.bounds, trials)

    def constant_distribution(self, frame: Frame) -> Any:
        """That of the family's fit with no terms, for these rows' offsets and trials."""
        constants = self.start if self.constant_fit is None else self.constant_fit
        eta = constants + self.spec.offsets(frame) if self.spec.has_offsets else constants[None]
        return self.frozen(self.bounded(eta), self.spec.trials(frame))

    def frozen(self, eta: Floats, trials: Any) -> Any:
        return self.family(**self.family.inverse_link(eta), **named_trials(self.family, trials))

    def observed(self, frame: Frame) -> tuple[Observed, ...]:
        """Each response of these rows. Those that count must lie in the support."""
        response = self.spec.response(frame)
        counted = ~np.isnan(response).any(axis=1) & (self.spec.weights(frame) > 0)
        if counted.any():
            self.family.check_support(response[counted], self.spec.response_names)
        return self.family.observed(response)

    def scores(
        self, rows: Rows, names: Iterable[str], eta: Floats | None = None
    ) -> dict[str, Floats]:
        """Each row's scores, of those in `score_names`."""
        self.family.check_support(rows.response, self.spec.response_names)
        fitted = self.distribution(rows.frame, eta)
        return {name: row_score(name, fitted, self.spec, rows) for name in names}

    def validate(self) -> None:
        """Refuse a loaded record, or a bootstrap's replicate, whose fields do not fit together."""
        require_shape(self, (len(self.spec.parameters),), "start")
        require_shape(self, (len(self.start), 5), "bounds")
        lower, upper = self.bounds.T[:2]
        require((lower <= upper).all() and not np.isnan(self.bounds).any(), "bounds")
        require(len(self.risk), "risk")
        if self.calibration is not None:
            require(len(self.calibration.maps) == self.family.n_responses, "calibration")
        require(len(self.training.events) in (0, self.family.n_responses), "events")
        if self.constant_fit is not None:
            require_shape(self, self.start.shape, "constant_fit")

    def validate_choices(self) -> None:
        """Refuse a loaded fit that chose what it was not offered. This is not for replicates."""
        require(len(self.candidates) == len(self.start), "candidates")
        allowed = [set(terms) for terms in self.candidates]
        require(all(map(set.issubset, allowed, self.spec.candidates)), "candidates")
        require(all(term < 0 or term in allowed[k] for k, term in self.contributions()), "term")

    def _table(
        self, pairs: Sequence[Pair], names: Sequence[str] = (), **columns: Floats
    ) -> pd.DataFrame:
        names = names or self.family.parameters
        parameters = pd.Series([names[k] for k, _ in pairs], dtype=str)
        terms = pd.Series([self.label(term) for _, term in pairs], dtype=str)
        return pd.DataFrame({"parameter": parameters, "term": terms, **columns})


def mixture(effects: Effects) -> Any:
    if not effects.sd.any():
        return effects.family(**effects.parameters())
    if isinstance(effects.family, ClassFamily):
        return mixed_classes(effects)
    return (MixedJoint if effects.family.n_responses > 1 else MixedDistribution)(effects)


def filtered(candidates: Candidates, pairs: Container[Pair]) -> Candidates:
    return tuple(tuple(j for j in own if (k, j) in pairs) for k, own in enumerate(candidates))


def term_labels(spec: ModelSpec, candidates: Candidates) -> dict[str, list[str]]:
    labels = ([spec.terms[j].label for j in own] for own in candidates)
    return dict(zip(spec.parameters, labels, strict=True))
