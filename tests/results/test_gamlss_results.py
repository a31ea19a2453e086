import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distboost as db


@pytest.mark.parametrize("step", ["optimal", "fixed"])
@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_cutting_and_extending_give_the_direct_fit(normal_model, step, method):
    long, short = (normal_model.fit(m, step=step, method=method) for m in (100, 20))
    for made, direct in ((long.at(20), short), (long.at(20).at(100), long)):
        assert made.mstop == direct.mstop
        np.testing.assert_array_equal(made.risk, direct.risk)
        pd.testing.assert_frame_equal(made.path, direct.path)
        pd.testing.assert_series_equal(made.params, direct.params)


def test_a_cyclic_fit_can_move_to_a_stop_per_parameter(normal_model):
    stops = {"mu": 30, "sigma": 5}
    moved = normal_model.fit(40, method="cyclic").at(stops)
    np.testing.assert_array_equal(moved.risk, normal_model.fit(stops, method="cyclic").risk)
    assert moved.path.parameter.value_counts().to_dict() == stops


def test_evaluate_gives_mean_scores(normal_fit, normal_data, simulate):
    new = simulate(200, seed=1)

    def crps(mu, sigma):
        z = (new.y - mu) / sigma
        unit = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
        return np.mean(sigma * unit)

    mu, sigma = normal_fit.predict(new, which="params").to_numpy().T
    constant = crps(normal_data.y.mean(), normal_data.y.std(ddof=0))
    assert normal_fit.evaluate(new).to_dict() == pytest.approx({
        "nll": -stats.norm.logpdf(new.y, mu, sigma).mean(),
        "crps": crps(mu, sigma),
        "skill": 1 - crps(mu, sigma) / constant,
    })  # fmt: skip


def test_two_responses_are_predicted_and_scored_together():
    data, _ = db.datasets.make_copula_study(300, 4)
    family = db.Copula("gumbel", ("LOGNO", "LOGLOG"))
    result = db.BoostedGAMLSS.from_formula("y1 + y2 ~ .", data, family).fit(40)
    assert list(result.predict()) == ["y1", "y2"]
    assert result.get_prediction().summary_frame()["y2"].shape == (300, 4)
    scores = result.evaluate(data)
    assert list(scores.index) == ["nll", "energy"]
    assert scores.nll == pytest.approx(-result.llf / 300)
