"""What all models share: reading formulas or arrays, and checking the rows."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np
from statsmodels.base.model import Model

from distboost._arrays import Floats
from distboost.data import Frame, frame_from_arrays, frame_from_rows
from distboost.families import as_family
from distboost.families.base import Family
from distboost.formula import ModelFrame, ModelSpec, read_model
from distboost.models.names import Names

Self = TypeVar("Self", bound="BoostingModel")


@dataclass(frozen=True, eq=False)
class ValidationRows:
    frame: Frame
    response: Floats
    weights: Floats


class BoostingModel(Model):
    """A model and its own copy of the training rows."""

    #: Whether terms are a tree's features, whose missing values do not drop a row.
    _for_trees: ClassVar[bool] = False

    def __init__(
        self,
        endog: Any,
        exog: Any = None,
        family: str | Family = "NO",
        weights: Any = None,
        missing: str = "drop",
        *,
        bd: Any = None,
        groups: Any = None,
    ) -> None:
        if isinstance(endog, str):
            raise TypeError(
                f"For a formula, call {type(self).__name__}.from_formula(formula, data)."
            )
        frame, formula = frame_from_arrays(endog, exog)
        self._read(formula, frame, family, weights=weights, missing=missing, bd=bd, groups=groups)

    @classmethod
    def from_formula(
        cls: type[Self],
        formula: str | Mapping[str, str],
        data: Any,
        family: str | Family = "NO",
        weights: Any = None,
        missing: str = "drop",
        *,
        bd: Any = None,
        groups: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Self:
        """Make a model from a formula and a data frame.

        Parameters
        ----------
        formula : str or dict
            One formula for every parameter, or one for each: ``{"mu": "y ~ x", "sigma": "~ z"}``.
            A parameter that is left out is constant.
        data : frame
            pandas, Polars, Arrow or R. The model copies what it needs.
        family : str or Family
            A gamlss.dist name, a `family` or a `Copula`.
        weights : str or array, optional
            A column's name, or a weight for each row. Weight 3 counts as three copies.
        missing : {"drop", "raise"}
            What to do with rows that have a missing value.
        bd : str, number or array, optional
            The number of trials, for BI and BB.
        groups : str or array, optional
            A column's name, or a label for each row, such as the patient. Folds, subsamples and
            bootstrap samples then take whole groups. The column is not part of ``.``.
        context : dict, optional
            Values for names in the formula that are not columns, such as the map in
            ``bmrf(region, bnd=neighbours)``. They become part of the model.
        """
        model = cls.__new__(cls)
        options = {"weights": weights, "missing": missing, "bd": bd, "groups": groups}
        model._read(formula, data, family, context=context, **options)
        return model

    def _read(self, formula: Any, data: Any, family: str | Family, **options: Any) -> None:
        self.family = as_family(family)
        rows = read_model(formula, data, self.family, trees=self._for_trees, **options)
        self._check_rows(rows)
        self._hold(rows.spec, rows)

    @classmethod
    def without_rows(cls: type[Self], family: Family, spec: ModelSpec) -> Self:
        """The model of a loaded result. It is made anew, so it cannot hold a trace of any rows."""
        model = cls.__new__(cls)
        model.family = family
        model._hold(spec, None)
        return model

    def _hold(self, spec: ModelSpec, rows: ModelFrame | None) -> None:
        # Model.__init__ is not called: it would widen int8 covariates and search for a constant.
        self._rows, self.spec, self.formula = rows, spec, spec.formula
        self.data, self.exog, self.k_constant = Names(spec), None, 0
        self.weights = None if rows is None else rows.weights
        self.endog = None if rows is None else rows.response[:, : self.family.n_responses].squeeze()

    def __repr__(self) -> str:
        size = f"{len(self.rows.weights):,} rows" if self.has_rows else "no rows"
        return f"<{type(self).__name__}: {self.family.name}, {size}>"

    def predict(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refused: coefficients alone do not make a boosted model's predictions."""
        raise NotImplementedError("Predict from a result instead: model.fit().predict(data).")

    def _check_rows(self, rows: ModelFrame) -> None:
        count = np.count_nonzero(rows.weights)
        needed = len(self.family.parameters) + 1
        if count < needed:
            dropped = f" after dropping {rows.n_dropped:,} with missing values" * bool(
                rows.n_dropped
            )
            raise ValueError(
                f"Too few rows: {self.family.name} needs at least {needed} of positive weight, "
                f"and there are {count}{dropped}."
            )
        self.family.check_response(rows.response, rows.weights, rows.spec.response_names)

    @property
    def has_rows(self) -> bool:
        """False for the model of a loaded result, or after ``remove_data()``."""
        return self._rows is not None

    @property
    def rows(self) -> ModelFrame:
        """The training rows, without those dropped for missing values."""
        if self._rows is None:
            raise ValueError(
                "This needs the training rows, which a loaded result or one after remove_data() "
                "does not have. Pass data if this method takes any; otherwise fit the model again."
            )
        return self._rows

    def on_rows(self: Self, rows: ModelFrame) -> Self:
        """The same terms, on the same rows with other weights or another screening."""
        model = copy(self)
        model._rows, model.weights = rows, rows.weights
        return model

    def _validation_rows(self, validation: Any) -> ValidationRows:
        extra = self.usable_rows(validation)
        self.family.check_support(extra.response, self.spec.response_names)
        return extra

    def usable_rows(self, validation: Any) -> ValidationRows:
        """The rows that can be scored in a frame, or in an (endog, exog) pair."""
        frame = frame_from_rows(validation)
        response, weights = self.spec.response(frame), self.spec.weights(frame)
        usable = self.spec.complete(frame) & ~np.isnan(response).any(axis=1) & (weights > 0)
        if not usable.any():
            raise ValueError("validation has no row without missing values and of positive weight.")
        return ValidationRows(frame.take(usable), response[usable], weights[usable])
