"""Other tree boosters with a Normal response. The tuned ones hold out 15% of their training rows.

Each takes a standardised response, as their steps depend on its units, and returns a function
from new rows to their means and standard deviations.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import distboost as db

Predictor = Callable[[pd.DataFrame], tuple[Any, Any]]
Peer = Callable[[pd.DataFrame, pd.Series], Predictor]

_MOST_ROUNDS, _PATIENCE = 2000, 50


def inputs(train: pd.DataFrame, response: str) -> tuple[pd.DataFrame, pd.Series]:
    """What a peer takes."""
    y = train[response]
    return train.drop(columns=response), (y - y.mean()) / y.std()


def crps(predict: Predictor, train: pd.DataFrame, test: pd.DataFrame, response: str) -> float:
    """On the response's own scale."""
    y, (mean, sd) = train[response], predict(test.drop(columns=response))
    normal = db.family("NO")(mu=y.mean() + y.std() * mean, sigma=y.std() * sd)
    return float(normal.crps(test[response]).mean())


def plain_hessboost(x: pd.DataFrame, y: pd.Series) -> Predictor:
    import hessboost

    settings = {"objective": "dist:normal", "eta": 0.1, "max_depth": 6, "nthread": 1}
    fit = hessboost.train(settings, hessboost.DMatrix(x, y), 200, verbose_eval=False)
    return lambda new: _moments(fit.predict_distribution(new))


def plain_lightgbmlss(x: pd.DataFrame, y: pd.Series) -> Predictor:
    import lightgbm
    import torch
    from lightgbmlss.distributions.Gaussian import Gaussian
    from lightgbmlss.model import LightGBMLSS

    torch.set_num_threads(1)
    model = LightGBMLSS(Gaussian(response_fn="exp", loss_fn="nll", initialize=True))
    settings = {"learning_rate": 0.1, "max_depth": 6, "num_threads": 1, "verbose": -1}
    model.train(settings, lightgbm.Dataset(x, y.to_numpy()), num_boost_round=200)
    return lambda new: tuple(model.predict(new, pred_type="parameters").to_numpy().T)


def softtrees_batch_seconds(data: pd.DataFrame) -> float | None:
    """The CPU time of R's softtrees for one batch of the paper's setting, if it is installed."""
    if not find_spec("rpy2"):
        return None
    from rpy2 import robjects

    if not robjects.r('nzchar(system.file(package = "softtrees"))')[0]:
        return None
    timer = robjects.r(Path(__file__).with_name("trees_peers.R").read_text())
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(file := Path(folder, "survey.csv"), index=False)
        return float(timer(str(file))[0])


def tuned_hessboost(x: pd.DataFrame, y: pd.Series) -> Predictor:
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
    best = min(fits, key=lambda fit: fit.best_score)
    return lambda new: _moments(best.predict_distribution(new))


def two_stage_lightgbm(x: pd.DataFrame, y: pd.Series) -> Predictor:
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
    return lambda new: (fits[leaves].predict(new), np.sqrt(variance.predict(new)))


def _moments(normal: Any) -> tuple[Any, Any]:
    return normal.mean(), normal.std()


def _held_out(n: int) -> np.ndarray:
    return np.isin(np.arange(n), np.random.RandomState(0).permutation(n)[: round(0.15 * n)])
