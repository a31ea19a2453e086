import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import distboost as db
from distboost.sklearn import (
    BoostedGAMLSSRegressor,
    BoostedSoftTreesRegressor,
    log_likelihood_scorer,
)

NUMBERS = ["x1", "x2", "x3", "x4"]
QUICK = [BoostedGAMLSSRegressor(mstop=30), BoostedSoftTreesRegressor(mstop=8, batch_size=400)]
each_booster = pytest.mark.parametrize("estimator", QUICK, ids=["additive", "trees"])


@pytest.mark.parametrize(
    ("estimator", "exempt"),
    [
        (BoostedGAMLSSRegressor(n_jobs=1), {}),
        (
            BoostedSoftTreesRegressor(n_jobs=1),
            {"check_sample_weight_equivalence_on_dense_data": "Batches and folds are random rows."},
        ),
    ],
    ids=["additive", "trees"],
)
def test_scikit_learns_checks_pass(estimator, exempt):
    check_estimator(estimator, expected_failed_checks=exempt, on_skip=None)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@each_booster
def test_the_fit_is_that_of_the_model(estimator, normal_data):
    data = normal_data.assign(w=np.arange(400) % 3).set_axis(np.arange(400)[::-1])
    X = data.drop(columns=["y", "w"])
    # As everywhere in scikit-learn, y and the weights go by position, not by index.
    fitted = clone(estimator).fit(X, normal_data.y, sample_weight=data.w.reset_index(drop=True))
    model = estimator._model.from_formula("y ~ .", data, weights="w")
    expected = model.fit(**estimator._fit_options()).predict(X, "params")
    np.testing.assert_array_equal(fitted.predict(X, "params"), expected)
    np.testing.assert_array_equal(fitted.predict(pl.from_pandas(X), "sigma"), expected.sigma)
    assert not any(np.array(y, "<f8").tobytes() in pickle.dumps(fitted) for y in data.y[:20])


@each_booster
def test_a_weight_of_zero_drops_the_row(estimator, normal_data):
    X, y, kept = normal_data[NUMBERS].to_numpy(), normal_data.y.to_numpy(), np.arange(400) % 4 > 0
    # The ranges of the columns are then the same either way.
    kept[[*X.argmin(axis=0), *X.argmax(axis=0)]] = True
    weighted = clone(estimator).fit(X, np.where(kept, y, 1e3), sample_weight=kept)
    dropped = clone(estimator).fit(X[kept], y[kept])
    np.testing.assert_allclose(weighted.predict(X), dropped.predict(X), rtol=1e-6)


@each_booster
def test_a_search_by_likelihood_through_a_pipeline(estimator, normal_data):
    X, y = normal_data[NUMBERS], normal_data.y
    pipeline = make_pipeline(StandardScaler(), estimator)
    stop = f"{pipeline.steps[-1][0]}__mstop"
    search = GridSearchCV(pipeline, {stop: [0, 15]}, scoring=log_likelihood_scorer, cv=2).fit(X, y)
    assert search.best_params_ == {stop: 15}
    mu, sigma = search.best_estimator_.predict(X, which="params").T
    assert search.score(X, y) == pytest.approx(stats.norm(mu, sigma).logpdf(y).mean())
    assert cross_val_score(estimator, X, y, cv=2).min() > 0.3


def test_formulas_deselection_and_importances(normal_data):
    X = normal_data.drop(columns="y").rename(columns={"x1": "y"})
    formula = {"mu": "y + bbs(x2) + x4 + g", "sigma": "~ x3 + x4"}
    estimator = BoostedGAMLSSRegressor(formula=formula, mstop=60, tau=0.02)
    selector = SelectFromModel(estimator, threshold=1e-9).fit(X, normal_data.y)
    assert selector.estimator_.result_.selected == {"mu": ["y", "bbs(x2)", "g"], "sigma": ["x3"]}
    assert selector.get_feature_names_out().tolist() == ["y", "x2", "x3", "g"]


def test_a_copula_takes_two_columns(normal_data):
    X, y = normal_data[["x1", "x2"]], normal_data[["y", "x3"]]
    estimator = BoostedGAMLSSRegressor(db.Copula("gaussian", margins=("NO", "NO")), mstop=5)
    fitted = clone(estimator).fit(X, y)
    assert fitted.predict(X).shape == (400, 2)
    assert log_likelihood_scorer(fitted, X, y) == pytest.approx(fitted.result_.llf / 400)
    with pytest.raises(ValueError, match="two columns"):
        estimator.fit(X, y.y)


def test_only_trees_take_missing_features(normal_data):
    X = pd.DataFrame(normal_data[NUMBERS].to_numpy()).mask(np.eye(400, 4, dtype=bool))
    assert np.isfinite(clone(QUICK[1]).fit(X, normal_data.y).predict(X)).all()
    with pytest.raises(ValueError, match="missing in 'x0'"):
        clone(QUICK[0]).fit(X, normal_data.y)
