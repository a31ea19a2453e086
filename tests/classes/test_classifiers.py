"""The scikit-learn classifiers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import distboost as db
from distboost.sklearn import BoostedGAMLSSClassifier, BoostedSoftTreesClassifier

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
