"""scikit-learn estimators for both boosters, and a scorer. They need the ``sklearn`` extra.

A frame's factors need no encoding, and only trees take missing features. Polars and Arrow columns
are matched by name, in any order. A pandas frame must keep the training order, as everywhere in
scikit-learn. An estimator's ``result_`` has no training rows, and hides people's names as a saved
file does.

``score`` and ``log_likelihood_scorer`` leave out a row that has no prediction, such as one with a
level that training lacked; scikit-learn's own scorers fail on its NaN. For a classifier the scorer
is otherwise scikit-learn's ``"neg_log_loss"``.

Under metadata routing the scorer asks for ``sample_weight``;
``log_likelihood_scorer.set_score_request(sample_weight=False)`` gives one that does not. This nests
a search within cross-validation, and keeps patients whole in both::

    patient = X.index // 4
    with sklearn.config_context(enable_metadata_routing=True):
        regressor = BoostedGAMLSSRegressor().set_fit_request(groups=True)
        options = {"scoring": log_likelihood_scorer, "cv": GroupKFold(2)}
        search = GridSearchCV(regressor, {"family": ["NO", "GA"]}, **options)
        cross_val_score(search, X, y, params={"groups": patient}, **options)

Both regressors pass ``check_estimator``, but for the check that a weight of 2 gives exactly the fit
of a repeated row. The trees' folds and batches are random rows; scikit-learn exempts its own
forests from the same check. The joint fit has the property, but misses the check's tolerance on its
nine rows, which 30 columns fit exactly. Small steps pass it.
"""

from distboost.sklearn.classifiers import BoostedGAMLSSClassifier, BoostedSoftTreesClassifier
from distboost.sklearn.regressors import BoostedGAMLSSRegressor, BoostedSoftTreesRegressor
from distboost.sklearn.scoring import log_likelihood_scorer

__all__ = [
    "BoostedGAMLSSClassifier",
    "BoostedGAMLSSRegressor",
    "BoostedSoftTreesClassifier",
    "BoostedSoftTreesRegressor",
    "log_likelihood_scorer",
]
