"""Fits made in R, update by update."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distboost as db

CASES = {path.parent.name: path for path in sorted(Path(__file__).parent.glob("*/case.json"))}


def fit_case(name):
    case = json.loads(CASES[name].read_text())
    data = pd.read_csv(CASES[name].with_name("data.csv"))
    family = case["family"]
    if isinstance(family, dict):
        family = db.Copula(family["copula"], margins=family["margins"])
    response = " + ".join(case["response"])
    formulas = {
        parameter: f"{response} ~ {' + '.join(terms if '1' in terms else ['0', *terms])}"
        for parameter, terms in case["terms"].items()
    }
    model = db.BoostedGAMLSS.from_formula(formulas, data, family, weights=case["weights"])
    settings = {key: case[key] for key in ("mstop", "nu", "method", "start")}
    return case, data, model.fit(step="fixed", **settings)


def assert_predictors_match(result, data, expected):
    predicted = result.predict(data.head(25), which="linear")
    np.testing.assert_allclose(predicted, pd.DataFrame(expected), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_selections_risks_and_predictors_match_r(name):
    case, data, result = fit_case(name)
    assert result.path[["parameter", "term"]].to_numpy().tolist() == case["selected"]
    np.testing.assert_allclose(result.risk, case["risk"], rtol=0, atol=1e-6)
    assert_predictors_match(result, data, case["eta"])


@pytest.mark.parametrize("name", ["copula_gaussian", "no_linear_noncyclic"])
def test_deselection_matches_r(name):
    case, data, result = fit_case(name)
    sparse = result.deselect(case["deselect"]["tau"])
    kept = [[parameter, term] for parameter, terms in sparse.selected.items() for term in terms]
    assert kept == case["deselect"]["kept"]
    assert_predictors_match(sparse, data, case["deselect"]["eta"])
