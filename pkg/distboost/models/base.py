"""What all models share: reading formulas or arrays, and checking the rows."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np
import pandas as pd
from statsmodels.base.model import Model

from distboost.data import as_frame, frame_from_arrays
from distboost.data.screened import ScreenedData
from distboost.data.streams import is_streamed
from distboost.families import Family, as_family
from distboost.fit.stream.data import Stream
from distboost.fit.training import TrainingData
from distboost.formula import ModelFrame, ModelSpec
from distboost.formula.genome import read_any_model
from distboost.records import FitRecord
from distboost.terms.registry import BASE_LEARNERS, FEATURES, Vocabulary

Self = TypeVar("Self", bound="BoostingModel")


class BoostingModel(Model):
    """A model and its own copy of the training rows."""

    _vocabulary: ClassVar[Vocabulary] = BASE_LEARNERS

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
        weight_type: str | None = None,
    ) -> None:
        if isinstance(endog, str):
            raise TypeError(
                f"For a formula, call {type(self).__name__}.from_formula(formula, data)."
            )
        frame, formula = frame_from_arrays(endog, exog)
        options = {"weights": weights, "missing": missing, "bd": bd, "groups": groups}
        self._hold(
            self._read(formula, frame, as_family(family), weight_type=weight_type, **options)
        )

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
        weight_type: str | None = None,
        subset: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Self:
        """Make a model from a formula and a data frame.

        Parameters
        ----------
        formula : str or dict
            One formula for every parameter, or one for each: ``{"mu": "y ~ x", "sigma": "~ z"}``.
            A parameter that is left out is constant. ``keep(term)`` exempts a term of an additive
            model from selection.
        data : frame
            pandas, Polars, Arrow or R. The model copies what it needs. The rows of a Parquet file
            or folder, or for `BoostedGAMLSS` of a Dask frame, need not fit in memory.
        family : str or Family
            A gamlss.dist name, a `family` or a `Copula`.
        weights : str or array, optional
            A column's name, or a weight for each row. Weight 0 removes it.
        missing : {"drop", "raise"}
            What to do with rows that have a missing value.
        bd : str, number or array, optional
            The number of trials, for BI and BB.
        groups : str or array, optional
            A column's name, or a label for each row, such as the patient. Folds, subsamples and
            bootstrap samples then take whole groups, and a joint fit weighs its evidence by them.
            The column is not part of ``.``.
        weight_type : {"frequency", "sampling"}, optional
            For a joint fit: whether weight 3 stands for three observed rows, or for one row that
            was drawn with a third of the probability. By default, small whole weights and the
            counts of a table are frequencies. The summary says which was taken.
        subset : array, optional
            The rows to use, as a mask or as labels of the index. An array of weights, trials or
            groups may be for all rows or for these.
        context : dict, optional
            Values for names in the formula that are not columns, such as the map in
            ``bmrf(region, bnd=neighbours)``. They become part of the model.

        Notes
        -----
        ``help("distboost.formula")`` has the syntax, and ``help("distboost.terms")`` each kind of
        term. ``help("distboost.data")`` says how columns are read, what is refused, and the limits
        on size.
        """
        options = {"weights": weights, "missing": missing, "bd": bd, "groups": groups}
        if subset is not None:
            data, options = _subset(data, subset, options)
        options |= {"weight_type": weight_type, "context": context}
        return cls._of(cls._read(formula, data, as_family(family), **options))

    @classmethod
    def _read(cls, formula: Any, data: Any, family: Family, **options: Any) -> TrainingData:
        return TrainingData.checked(
            family, read_any_model(formula, data, family, cls._vocabulary, **options)
        )

    @classmethod
    def _of(cls: type[Self], data: TrainingData) -> Self:
        """A model made anew, so that it holds no trace of any other rows."""
        model = cls.__new__(cls)
        model._hold(data)
        return model

    def _on(self: Self, rows: ModelFrame) -> Self:
        """The same terms, on the same rows with other weights, screening or order of levels."""
        model = copy(self)
        model._hold(self._data.on(rows))
        return model

    def _named_as(self: Self, record: FitRecord) -> Self:
        """A joint fit adapts its terms, so its coefficients may have names of their own."""
        names = _Names(record.spec, tuple(record.params().index))
        if (names.xnames, names.param_names) == (self.data.xnames, self.data.param_names):
            return self
        model = copy(self)
        model.data = names
        return model

    def _hold(self, data: TrainingData) -> None:
        # Model.__init__ is not called: it would widen int8 covariates and search for a constant.
        self._data, self.family, self.spec, rows = data, data.family, data.spec, data.held
        self.formula, self.data, self.exog, self.k_constant = (
            data.spec.formula,
            _Names(data.spec),
            None,
            0,
        )
        self.weights = None if rows is None else rows.weights
        self.endog = None if rows is None else rows.response[:, : self.family.n_responses].squeeze()

    def __repr__(self) -> str:
        data = self._data
        count = data.n_rows if isinstance(data, Stream) else len(data.held or ())
        size = f"{count:,} rows" if count else "no rows"
        return f"<{type(self).__name__}: {self.family.name}, {size}>"

    def predict(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refused: coefficients alone do not make a boosted model's predictions."""
        raise NotImplementedError("Predict from a result instead: model.fit().predict(data).")


class TreeModel(BoostingModel):
    """A model whose terms are features, so that a missing value does not drop its row."""

    _vocabulary = FEATURES

    @classmethod
    def _read(cls, formula: Any, data: Any, family: Family, **options: Any) -> TrainingData:
        if isinstance(data, ScreenedData):
            raise ValueError(
                "Trees do not use the folds of screened data. Give them "
                "read_plink(..., variants=screened.variants), and stop on validation rows."
            )
        return super()._read(formula, data, family, **options)


def _subset(data: Any, subset: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The chosen rows of the data, and of each option that has a value for every row."""
    if isinstance(data, ScreenedData) or is_streamed(data):
        raise ValueError("subset needs a data frame; choose the rows before screening or writing.")
    frame = as_frame(data)
    key = subset if isinstance(subset, pd.Series | pd.Index | slice) else np.ravel(subset)
    try:
        rows = pd.Series(np.arange(len(frame)), frame.index).loc[key].to_numpy()
    except (KeyError, IndexError, ValueError, TypeError, pd.errors.IndexingError) as error:
        raise ValueError(
            f"subset must be a mask of the {len(frame):,} rows, or labels of their index: {error}"
        ) from error
    if len(rows) == len(frame) > 2 and set(frame.index[np.unique(rows)]) <= {0, 1}:
        raise ValueError("subset holds 0 and 1, which name two rows. For a mask write subset == 1.")

    def part(values: Any) -> Any:
        if isinstance(values, pd.Series):
            return values.iloc[rows] if values.index.equals(frame.index) else values
        if not np.ndim(values) or len(values) != len(frame):
            return values
        if type(values).__module__.startswith("pyarrow"):
            return values.take(rows)
        return [values[i] for i in rows] if isinstance(values, list | tuple) else values[rows]

    return frame.take(rows), {name: part(values) for name, values in options.items()}


@dataclass(frozen=True, eq=False)
class _Names:
    """A model's ``data`` attribute, where statsmodels' tools look for names."""

    spec: ModelSpec
    #: The index of one fit's ``params``.
    fitted: tuple[str, ...] | None = None

    @property
    def ynames(self) -> str | list[str]:
        names = list(self.spec.response_names)
        return names[0] if len(names) == 1 else names

    @property
    def xnames(self) -> list[str]:
        return [term.label for term in self.spec.terms]

    @property
    def param_names(self) -> list[str]:
        """The index of ``params``. Only a result's ``model`` knows what a joint fit changed."""
        if self.fitted is not None:
            return list(self.fitted)
        labels = [term.coefficient_names() for term in self.spec.terms]
        return [
            f"{parameter}-{label}"
            for parameter, terms in self.spec.terms_of.items()
            for label in ("1", *(label for j in terms for label in labels[j]))
        ]
