"""What the regressors and the classifiers share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import narwhals as nw
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from distboost._arrays import Bools, Floats
from distboost.data import frame_from_arrays, tidy
from distboost.families import Family, as_family
from distboost.models.boosted_trees import BoostedSoftTrees
from distboost.models.gamlss import BoostedGAMLSS

Self = TypeVar("Self", bound="BoostedEstimator")


@dataclass(eq=False, repr=False)
class BoostedEstimator(BaseEstimator):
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
        weights = _weights(sample_weight, features)
        frame, whole = frame_from_arrays(self._responses(y, family, features, weights), features)
        model = self._model.from_formula(
            _with_response(whole.removesuffix("~ ."), self.formula),
            frame,
            family,
            weights,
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

    def predict_distribution(self, X: Any) -> Any:
        """The frozen distribution of the response, with one set of parameters per row."""
        features = self._features(X, reset=False)
        return self.result_.get_distribution(features)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the risk reduction, over all parameters and terms."""
        check_is_fitted(self)
        record, totals = self.result_._record, dict.fromkeys(map(tidy, self._names()), 0.0)
        for pair, reduction in record.contributions().items():
            for name, share in record.column_shares(*pair).items():
                totals[name] += max(reduction, 0.0) * share
        shares = np.array(list(totals.values()))
        return shares / (shares.sum() or 1.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_missing
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _fit_options(self) -> dict[str, Any]:
        own = fields(self)[len(fields(BoostedEstimator)) :]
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

    @abstractmethod
    def _responses(self, y: Any, family: Family, features: Any, weights: Any) -> pd.DataFrame:
        """With columns from `_unused`."""

    def _unused(self, names: list[str]) -> list[str]:
        while not set(names).isdisjoint(map(tidy, self._names())):
            names = [f"{name}_" for name in names]
        return names

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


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


@dataclass(eq=False, repr=False, kw_only=True)
class AdditiveEstimator(BoostedEstimator):
    _model = BoostedGAMLSS
    _allows_missing = False

    mstop: Any = None
    nu: float | None = None
    method: str | None = None
    step: str = "auto"
    select: bool = True
    cv: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class TreeEstimator(BoostedEstimator):
    _model = BoostedSoftTrees
    _allows_missing = True

    mstop: int | None = None
    nu: float | None = None
    splits: int | None = None
    batch_size: int | None = None
