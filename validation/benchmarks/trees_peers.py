"""Other tree boosters with a Normal response, each tuned on 15% of its training rows.

Each function returns the means and standard deviations that it predicts for the test rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Normal = tuple[np.ndarray, np.ndarray]
Peer = Callable[[pd.DataFrame, pd.Series, pd.DataFrame], Normal]

_MOST_ROUNDS, _PATIENCE = 2000, 50


def standardised(peer: Peer, train: pd.DataFrame, test: pd.DataFrame, response: str) -> Normal:
    """Runs a peer on the standardised response, as the peers' steps depend on its units."""
    y = train[response]
    mean, sd = peer(
        train.drop(columns=response), (y - y.mean()) / y.std(), test.drop(columns=response)
    )
    return y.mean() + y.std() * mean, y.std() * sd


def tuned_hessboost(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> Normal:
    import hessboost

    held = _held_out(len(x))
    fitted, judged = (hessboost.DMatrix(x[rows], y[rows]) for rows in (~held, held))
    settings = {"objective": "dist:normal", "eta": 0.05, "min_child_weight": 20, "subsample": 0.8}
    fits = [
        hessboost.train(
            settings | {"max_depth": depth, "nthread": 1}, fitted, _MOST_ROUNDS,
            evals=[(judged, "held")], early_stopping_rounds=_PATIENCE, verbose_eval=False,
        )
        for depth in (2, 4)
    ]  # fmt: skip
    normal = min(fits, key=lambda fit: fit.best_score).predict_distribution(new)
    return normal.mean(), normal.std()


def two_stage_lightgbm(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> Normal:
    """The mean by least squares, then the variance from its out-of-fold squared residuals."""
    import lightgbm

    held = _held_out(len(x))
    common = {"learning_rate": 0.05, "lambda_l2": 1, "bagging_fraction": 0.8, "bagging_freq": 1}
    common |= {"num_threads": 1, "verbose": -1}

    def stopped(target: Any, **settings: Any) -> Any:
        fitted, judged = (lightgbm.Dataset(x[rows], target[rows]) for rows in (~held, held))
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        return lightgbm.train(common | settings, fitted, _MOST_ROUNDS, [judged], callbacks=[stop])

    fits = {leaves: stopped(y, objective="l2", num_leaves=leaves) for leaves in (4, 16)}
    leaves = min(fits, key=lambda leaves: fits[leaves].best_score["valid_0"]["l2"])
    residuals, folds = (y - fits[leaves].predict(x)).to_numpy(copy=True), np.arange(len(x)) % 5
    for fold in range(5):
        inside, outside = ~held & (folds != fold), ~held & (folds == fold)
        rows, rounds = lightgbm.Dataset(x[inside], y[inside]), fits[leaves].best_iteration
        fit = lightgbm.train(common | {"num_leaves": leaves}, rows, rounds)
        residuals[outside] = y[outside] - fit.predict(x[outside])
    variance = stopped(residuals**2 + 1e-8, objective="gamma", num_leaves=4)
    return fits[leaves].predict(new), np.sqrt(variance.predict(new))


def _held_out(n: int) -> np.ndarray:
    return np.isin(np.arange(n), np.random.RandomState(0).permutation(n)[: round(0.15 * n)])
