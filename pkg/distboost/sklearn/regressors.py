"""A regressor for each booster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import narwhals as nw
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from distboost._arrays import Bools, Floats
from distboost.data import frame_from_arrays, tidy
from distboost.families import Family, as_family
from distboost.models.boosted_trees import BoostedSoftTrees
from distboost.models.gamlss import BoostedGAMLSS

Self = TypeVar("Self", bound="BoostedRegressor")


@dataclass(eq=False, repr=False)
class BoostedRegressor(RegressorMixin, BaseEstimator):
    """The fields that a subclass adds are the arguments of its model's ``fit``."""

    _model: ClassVar[Any]
    _allows_missing: ClassVar[bool]

    family: str | Family = "NO"
    _: KW_ONLY
    formula: str | Mapping[str, str] = "."
    tau: float | None = None
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self: Self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a frame or an array. Rows are matched by position, as scikit-learn does.

        ``groups`` has a label for each row, such as the patient, as in ``from_formula``.
        """
        family = as_family(self.family)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        features = self._features(X, reset=True)
        frame, whole = frame_from_arrays(self._responses(y, family, features), features)
        model = self._model.from_formula(
            _with_response(whole.removesuffix("~ ."), self.formula),
            frame,
            family,
            _weights(sample_weight, features),
            missing="raise",
            groups=groups.reset_index(drop=True) if isinstance(groups, pd.Series) else groups,
        )
        options = {"threads": None if self.n_jobs is None else effective_n_jobs(self.n_jobs)}
        result = model.fit(**self._fit_options(), seed=self._seed(), progress=False, **options)
        if self.tau is not None:
            result = result.deselect(self.tau, progress=False, **options)
        # Estimators are pickled and shipped, and nobody expects the training rows in them.
        result.remove_data()
        self.result_, self.mstop_ = result, result.mstop
        return self

    def predict(self, X: Any, which: Any = "mean") -> Floats:
        """The mean of each row, or whatever else a result's ``predict`` offers as ``which``."""
        features = self._features(X, reset=False)
        return np.array(self.result_.predict(features, which))

    def predict_distribution(self, X: Any) -> Any:
        """The frozen distribution of the response, with one set of parameters per row."""
        features = self._features(X, reset=False)
        return self.result_.get_distribution(features)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, over the rows that can be predicted, as one with a new level cannot."""
        means = self.predict(X)
        check_consistent_length(means, y, sample_weight)
        scored, weights = scored_rows(means, sample_weight)
        return float(r2_score(np.asarray(y)[scored], means[scored], sample_weight=weights))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the risk reduction, over all parameters and terms."""
        check_is_fitted(self)
        record, totals = self.result_._record, dict.fromkeys(map(tidy, self._names()), 0.0)
        for (_, term), reduction in record.contributions().items():
            columns = record.spec.terms[term].columns if term >= 0 else ()
            for name in columns:
                totals[name] += max(reduction, 0.0) / len(columns)
        shares = np.array(list(totals.values()))
        return shares / (shares.sum() or 1.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_missing
        paired = getattr(self.family, "n_responses", 1) == 2
        tags.target_tags.multi_output, tags.target_tags.single_output = paired, not paired
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _fit_options(self) -> dict[str, Any]:
        own = fields(self)[len(fields(BoostedRegressor)) :]
        return {each.name: getattr(self, each.name) for each in own}

    def _features(self, X: Any, *, reset: bool) -> Any:
        """A frame with the training names. One that was given keeps its factors."""
        if not reset:
            check_is_fitted(self)
        if not nw.dependencies.is_into_dataframe(X):
            finite = "allow-nan" if self._allows_missing else True
            X = validate_data(
                self, X, reset=reset, ensure_all_finite=finite, ensure_min_samples=1 + reset
            )
            return pd.DataFrame(X, columns=self._names(), copy=False)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X.set_axis(self._names(), axis=1).reset_index(drop=True)
        table = nw.from_native(X, eager_only=True)
        if not reset and set(table.columns) == set(self._names()):
            table = table.select(self._names())
        # scikit-learn does not see the names of every kind of frame, but it does those of pandas.
        validate_data(self, pd.DataFrame(columns=table.columns), reset=reset, skip_check_array=True)
        return table.rename(dict(zip(table.columns, self._names(), strict=True))).to_native()

    def _names(self) -> list[str]:
        numbered = (f"x{j}" for j in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _responses(self, y: Any, family: Family, features: Any) -> pd.DataFrame:
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        check_consistent_length(features, y)
        if family.n_responses == 1:
            y, names = column_or_1d(y, warn=True), ["y"]
        elif y.shape[1:] == (2,):
            names = ["y1", "y2"]
        else:
            raise ValueError(f"A copula needs y with two columns; it has shape {y.shape}.")
        while not set(names).isdisjoint(map(tidy, self._names())):
            names = [f"{name}_" for name in names]
        return pd.DataFrame(y, columns=names)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedGAMLSSRegressor(BoostedRegressor):
    """`distboost.BoostedGAMLSS` as a scikit-learn regressor.

    Parameters
    ----------
    family : str or Family
        With a `distboost.Copula`, ``y`` has two columns.
    formula : str or dict
        The right-hand side, or one for each parameter. An array's columns are x0, x1, ...
    mstop, nu, method, step, select, cv
        As in `distboost.BoostedGAMLSS.fit`, so the default is the joint fit.
    tau : float, optional
        Deselect with this threshold after the fit.
    random_state : int, RandomState or None
        Decides the folds.
    n_jobs : int, optional
        The threads of a fit. The default is every core available.

    Attributes
    ----------
    result_ : BoostedGAMLSSResults
        For ``summary()``, plots and ``save``. It has no training rows.
    mstop_ : int or dict
    feature_importances_, feature_names_in_, n_features_in_
    """

    _model = BoostedGAMLSS
    _allows_missing = False

    mstop: Any = None
    nu: float | None = None
    method: str | None = None
    step: str = "auto"
    select: bool = True
    cv: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedSoftTreesRegressor(BoostedRegressor):
    """`distboost.BoostedSoftTrees` as a scikit-learn regressor. Features may be missing.

    Parameters
    ----------
    family, formula, tau, random_state, n_jobs
        As in `BoostedGAMLSSRegressor`, which has the same attributes.
    mstop, nu, splits, batch_size
        As in `distboost.BoostedSoftTrees.fit`.
    """

    _model = BoostedSoftTrees
    _allows_missing = True

    mstop: int | None = None
    nu: float | None = None
    splits: int | None = None
    batch_size: int | None = None


def scored_rows(values: Floats, sample_weight: Any) -> tuple[Bools, Floats]:
    """Those with a prediction and a positive weight, as in ``evaluate``, and their weights."""
    weights = np.ones(len(values)) if sample_weight is None else np.asarray(sample_weight, float)
    scored = ~np.isnan(values.reshape(len(values), -1)).any(axis=1) & (weights > 0)
    if not scored.any():
        raise ValueError("No row can be scored: each has no prediction or a weight of zero.")
    return scored, weights[scored]


def _with_response(response: str, formula: str | Mapping[str, str]) -> str | dict[str, str]:
    def whole(side: Any) -> str:
        if not isinstance(side, str):
            raise TypeError(f'formula must be text such as "bbs(.)", or a dict of it; not {side!r}')
        return f"{response}~ {side.strip().removeprefix('~')}"

    if isinstance(formula, Mapping):
        return {parameter: whole(side) for parameter, side in formula.items()}
    return whole(formula)


def _weights(sample_weight: Any, features: Any) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, int | float):
        sample_weight = np.full(len(features), sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (len(features),):
        raise ValueError(f"sample_weight has shape {weights.shape}, not ({len(features)},).")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights
