"""A saved file needs nothing from the process that wrote it."""

import subprocess
import sys

import numpy as np
from numpy.testing import assert_array_equal

import distboost as db

PREDICT_FROM_FILES = """
import sys, numpy as np, pandas as pd, distboost as db
for model in sys.argv[2:]:
    np.save(model + ".npy", db.load(model).predict(pd.read_pickle(sys.argv[1]), "params"))
"""


def test_a_saved_model_predicts_alike_in_a_new_process(normal_data, simulate, tmp_path):
    new = simulate(20, seed=1).drop(columns="y")
    new.to_pickle(tmp_path / "new")
    results = {
        tmp_path / "additive": db.BoostedGAMLSS.from_formula("y ~ bbs(.)", normal_data).fit(30),
        tmp_path / "joint": db.BoostedGAMLSS.from_formula("y ~ bbs(.)", normal_data).fit(),
        tmp_path / "trees": db.BoostedSoftTrees.from_formula("y ~ .", normal_data).fit(10),
    }
    for path, result in results.items():
        result.save(path)
        assert normal_data.y.to_numpy()[:2].tobytes() not in path.read_bytes()
    command = [sys.executable, "-c", PREDICT_FROM_FILES, tmp_path / "new", *results]
    subprocess.run(command, check=True)
    for path, result in results.items():
        assert_array_equal(np.load(f"{path}.npy"), result.predict(new, "params"))
