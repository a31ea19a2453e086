"""The scikit-learn classifiers."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import distboost as db
from distboost.sklearn import (
    BoostedGAMLSSClassifier,
    BoostedSoftTreesClassifier,
    log_likelihood_scorer,
)

WEIGHTS = "check_sample_weight_equivalence_on_dense_data"


@pytest.mark.parametrize(
    ("estimator", "why"),
    [
        (BoostedGAMLSSClassifier(n_jobs=1), "30 columns separate its few rows."),
        (BoostedSoftTreesClassifier(mstop=10, n_jobs=1), "Batches and folds are random rows."),
    ],
    ids=["joint", "trees"],
)
def test_scikit_learns_checks_pass(estimator, why):
    check_estimator(estimator, expected_failed_checks={WEIGHTS: why}, on_skip=None)


def test_without_selection_it_is_logistic_regression(rows):
    X, y = rows[["x", "z"]], rows["mode"]
    ours = BoostedGAMLSSClassifier(select=False).fit(X, y)
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-6)
    assert (ours.predict(X) == peer.predict(X)).all()


def test_ordered_classes_keep_their_order_and_sorted_columns(rows):
    X = rows[["x", "site"]]
    ours = BoostedGAMLSSClassifier("OL").fit(X, rows.grade)
    result = db.BoostedGAMLSS.from_formula("grade ~ x + site", rows, "OL").fit()
    assert list(ours.classes_) == sorted(rows.grade.cat.categories)
    assert log_loss(np.asarray(rows.grade), ours.predict_proba(X)) == pytest.approx(
        -result.llf / 600
    )
    with pytest.raises(ValueError, match="in no order"):
        BoostedGAMLSSClassifier("OL").fit(X, rows["mode"])


def graded(labels):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1))
    codes = np.digitize(2 * X[:, 0] + rng.logistic(size=300), [-1, 1])
    return X, pd.Series(pd.Categorical.from_codes(codes, labels, ordered=True))


@pytest.mark.parametrize("labels", [["low", "mid", "high"], [1, 2, 3], [0, 1, 2], [20, 10, 30]])
@pytest.mark.parametrize(
    "make", [BoostedGAMLSSClassifier, partial(BoostedSoftTreesClassifier, mstop=5)]
)
def test_the_order_outlasts_scikit_learns_codes(labels, make):
    X, y = graded(labels)
    folds = list(StratifiedKFold(2).split(X, y))
    options = {"cv": folds, "method": "predict_proba"}
    found = cross_val_predict(make("OL", order=labels), X, y, **options)
    for train, test in folds:
        expected = make("OL").fit(X[train], y[train]).predict_proba(X[test])
        assert_allclose(found[test], expected)
        plain = make("OL", order=labels).fit(X[train], np.asarray(y[train]))
        assert_allclose(plain.predict_proba(X[test]), expected)
    with pytest.raises(ValueError, match=r"y is an array of 0 to 2.*order="):
        cross_val_predict(make("OL"), X, y, **options)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (["low", "mid"], "must list them all"),
        (["low", "mid", "high", "extreme"], "no others"),
        (["low", "low", "high"], "each class once"),
    ],
)
def test_an_order_must_match_the_codes(order, message):
    X, y = graded(["low", "mid", "high"])
    with pytest.raises(ValueError, match=message):
        cross_val_predict(BoostedGAMLSSClassifier("OL", order=order), X, y, method="predict_proba")


@pytest.mark.parametrize(
    ("estimator", "response"),
    [
        (BoostedGAMLSSClassifier(), lambda d: d["mode"]),
        (BoostedGAMLSSClassifier("OL"), lambda d: d.grade),
        (BoostedGAMLSSClassifier(), lambda d: 10 * d.grade.cat.codes),
        (BoostedSoftTreesClassifier(mstop=5), lambda d: d.grade.cat.codes > 0),
    ],
    ids=["text", "ordered", "numbers", "truths"],
)
def test_the_scorer_is_minus_the_log_loss(rows, estimator, response):
    X, y, weights = rows[["x", "z"]], response(rows), np.arange(len(rows)) % 3
    fitted = make_pipeline(StandardScaler(), estimator).fit(X, y)
    loss = log_loss(np.asarray(y), fitted.predict_proba(X), sample_weight=weights)
    assert log_likelihood_scorer(fitted, X, y, weights) == pytest.approx(-loss)


def test_a_search_takes_the_scorer(rows):
    scoring = {"ours": log_likelihood_scorer, "theirs": "neg_log_loss"}
    search = GridSearchCV(
        BoostedGAMLSSClassifier(), {"formula": ["x", "z"]}, scoring=scoring, refit="ours", cv=2
    )
    scores = search.fit(rows[["x", "z"]], rows["mode"]).cv_results_
    assert_allclose(scores["mean_test_ours"], scores["mean_test_theirs"], equal_nan=False)


def test_the_scorer_leaves_out_a_class_that_training_lacked(rows):
    X, y = rows[["x", "z"]], rows["mode"].astype(str)
    fitted = BoostedGAMLSSClassifier().fit(X, y)
    with pytest.warns(db.DataWarning, match="1 of 600 rows.*'boat'"):
        score = log_likelihood_scorer(fitted, X, ["boat", *y[1:]])
    assert score == pytest.approx(log_likelihood_scorer(fitted, X[1:], y[1:]))
