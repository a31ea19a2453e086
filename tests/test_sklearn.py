import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    cross_val_score,
)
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
        (
            BoostedGAMLSSRegressor(n_jobs=1),
            {"check_sample_weight_equivalence_on_dense_data": "30 columns fit its 9 rows exactly."},
        ),
        (BoostedGAMLSSRegressor(step="optimal", n_jobs=1), {}),
        (
            BoostedSoftTreesRegressor(n_jobs=1),
            {"check_sample_weight_equivalence_on_dense_data": "Batches and folds are random rows."},
        ),
    ],
    ids=["joint", "small steps", "trees"],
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


def test_in_a_joint_fit_a_weight_is_so_many_copies(normal_data):
    X, y, copies = normal_data[NUMBERS].to_numpy(), normal_data.y.to_numpy(), np.arange(400) % 4
    weighted = BoostedGAMLSSRegressor().fit(X, y, copies)
    repeated = BoostedGAMLSSRegressor().fit(X.repeat(copies, axis=0), y.repeat(copies))
    np.testing.assert_allclose(weighted.predict(X, "params"), repeated.predict(X, "params"))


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
    with pytest.raises(ValueError, match="2 columns"):
        estimator.fit(X, y.y)


def test_a_copula_of_three_takes_three_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1))
    y = X * [1, -2, 3] + 0.1 * rng.normal(size=(200, 3))
    fitted = BoostedGAMLSSRegressor(db.Copula("gaussian", ("NO",) * 3)).fit(X, y)
    np.testing.assert_allclose(fitted.predict([[1.0]]), [[1, -2, 3]], atol=0.03)


def test_only_trees_take_missing_features(normal_data):
    X = pd.DataFrame(normal_data[NUMBERS].to_numpy()).mask(np.eye(400, 4, dtype=bool))
    assert np.isfinite(clone(QUICK[1]).fit(X, normal_data.y).predict(X)).all()
    with pytest.raises(ValueError, match="missing in 'x0'"):
        clone(QUICK[0]).fit(X, normal_data.y)


def test_the_default_is_the_joint_fit_and_select_can_be_turned_off(normal_data):
    X, y = normal_data[NUMBERS], normal_data.y
    assert "joint step" in BoostedGAMLSSRegressor().fit(X, y).result_.summary().as_text()
    fitted = BoostedGAMLSSRegressor(formula={"mu": "."}, select=False).fit(X, y)
    np.testing.assert_allclose(
        fitted.predict(X), LinearRegression().fit(X, y).predict(X), atol=1e-5
    )


@pytest.mark.parametrize(
    "estimator",
    [
        BoostedGAMLSSRegressor(),
        BoostedGAMLSSRegressor(step="optimal", cv=None),
        BoostedGAMLSSRegressor(cv=GroupKFold(3)),
        BoostedSoftTreesRegressor(),
    ],
    ids=str,
)
def test_groups_reach_the_model_by_position(estimator, normal_data):
    groups = pd.Series(np.arange(400) // 8, np.arange(400)[::-1] + 5)
    X = normal_data[["x1", "x3"]]
    fitted = clone(estimator).fit(X, normal_data.y, groups=groups)
    model = estimator._model.from_formula("y ~ x1 + x3", normal_data, groups=groups.to_numpy())
    expected = model.fit(**estimator._fit_options())
    np.testing.assert_array_equal(fitted.result_.held_out_risk, expected.held_out_risk)
    np.testing.assert_array_equal(fitted.predict(X), expected.predict())


def test_a_stratified_splitter_gets_the_response(normal_data):
    X, y, splitter = normal_data[NUMBERS], (normal_data.y > 5).astype(int), StratifiedKFold(3)
    own, listed = (
        BoostedGAMLSSRegressor("BI", cv=cv).fit(X, y).result_.held_out_risk
        for cv in (splitter, list(splitter.split(X, y)))
    )
    np.testing.assert_array_equal(own, listed)


def test_nested_cross_validation_scores_each_folds_best_estimator(normal_data):
    X, y, scoring = normal_data[NUMBERS], normal_data.y, log_likelihood_scorer
    search = GridSearchCV(BoostedGAMLSSRegressor(), {"mstop": [0, 20]}, scoring=scoring, cv=2)
    expected = cross_val_score(BoostedGAMLSSRegressor(mstop=20), X, y, scoring=scoring, cv=2)
    for outer in (search, make_pipeline(StandardScaler(), search)):
        np.testing.assert_allclose(cross_val_score(outer, X, y, scoring=scoring, cv=2), expected)
    fewer = RFE(BoostedGAMLSSRegressor(), n_features_to_select=3).fit(X, y)
    assert scoring(fewer, X, y) == pytest.approx(fewer.estimator_.result_.llf / 400)
    with pytest.raises(TypeError, match="got LinearRegression"):
        scoring(LinearRegression().fit(X, y), X, y)


@pytest.mark.parametrize("several", [False, True])
def test_routed_weights_reach_the_scorer_and_groups_the_fit(normal_data, several):
    X, weights = normal_data[NUMBERS], np.where(np.arange(400) % 10, 1.0 + np.arange(400) % 2, 0)
    y, groups, expected = normal_data.y + 50 * (weights == 0), np.arange(400) // 4, []
    for train, test in KFold(2).split(X):
        fitted = BoostedGAMLSSRegressor().fit(
            X.iloc[train], y[train], weights[train], groups[train]
        )
        logs = stats.norm(*fitted.predict(X.iloc[test], "params").T).logpdf(y[test])
        expected.append(np.average(logs, weights=weights[test]))
    scoring = {"score": log_likelihood_scorer} if several else log_likelihood_scorer
    with config_context(enable_metadata_routing=True):
        estimator = BoostedGAMLSSRegressor().set_fit_request(sample_weight=True, groups=True)
        search = GridSearchCV(estimator, {}, scoring=scoring, cv=KFold(2), refit=False)
        search.fit(X, y, sample_weight=weights, groups=groups)
    assert search.cv_results_["mean_test_score"].item() == pytest.approx(np.mean(expected))


@each_booster
def test_polars_columns_are_found_by_name(estimator, normal_data):
    X = pl.from_pandas(normal_data.drop(columns="y"))
    fitted = clone(estimator).fit(X, normal_data.y)
    assert fitted.feature_names_in_.tolist() == X.columns
    np.testing.assert_array_equal(fitted.predict(X.select(X.columns[::-1])), fitted.predict(X))
    with pytest.raises(ValueError, match="x9"):
        fitted.predict(X.rename({"x1": "x9"}))


def test_a_new_level_or_a_weightless_row_does_not_spoil_the_score(normal_data):
    X, y = normal_data[["x1", "g"]], normal_data.y + 5
    regressor = BoostedGAMLSSRegressor("GA").fit(X, y)
    X, weights = X.assign(g=X.g.mask(X.index == 0, "new")), 1.0 * (X.index != 1)
    for score in BoostedGAMLSSRegressor.score, log_likelihood_scorer:
        with pytest.warns(db.DataWarning, match="1 of 400 rows"):
            found = score(regressor, X, y.mask(y.index == 1, -1), weights)
        assert found == pytest.approx(score(regressor, X[2:], y[2:]))
