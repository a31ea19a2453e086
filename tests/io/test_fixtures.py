import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost.fit.registry import ENGINES

FOLDER = Path(__file__).with_name("fixtures")
RESULTS = sorted({path.stem for path in FOLDER.glob("*.distboost")} - {"bootstrap"})
LAPLACE = db.CustomFamily(
    lambda y, mu, sigma: -abs(y - mu) / sigma - np.log(2 * sigma),
    links={"mu": "identity", "sigma": "log"},
    name="Laplace",
)


def opened(name):
    loaded = db.load(FOLDER / f"{name}.distboost", family=LAPLACE if name == "custom" else None)
    return loaded, json.loads((FOLDER / f"{name}.json").read_text())


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_from_an_earlier_release_opens_whole(name):
    result, expected = opened(name)
    linear = result.predict(pd.read_csv(FOLDER / "rows.csv"), "linear")
    np.testing.assert_allclose(linear, expected["linear"], rtol=1e-12, atol=1e-12, equal_nan=False)
    assert result.params.to_dict() == pytest.approx(expected["params"], rel=1e-12)
    for fact in ("llf", "mstop", "selected"):
        assert getattr(result, fact) == expected[fact]
    assert f"{result.llf:.2f}" in str(result.summary())


@pytest.mark.parametrize("name", [name for name in RESULTS if name.startswith("joint")])
def test_a_joint_fit_keeps_its_covariance_and_calibration(name):
    result, expected = opened(name)
    np.testing.assert_allclose(result.bse.dropna(), expected["bse"], rtol=1e-9)
    quantiles = result.predict(pd.read_csv(FOLDER / "rows.csv"), ("quantile", 0.9))
    np.testing.assert_allclose(quantiles, expected["quantile"], rtol=1e-9, equal_nan=False)


def test_a_bootstrap_from_an_earlier_release_opens_whole():
    bootstrap, expected = opened("bootstrap")
    pd.testing.assert_frame_equal(bootstrap.params, pd.DataFrame(expected["params"]), rtol=1e-12)


def test_every_kind_of_record_has_a_file():
    assert {opened(name)[0]._record.kind for name in RESULTS} == set(ENGINES)
