import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost.data.folds import stream
from distboost.fit.problem import Problem
from distboost.selection.probing import with_shadows

TRUTH = {"mu": ["x1", "bbs(x2)", "g"], "sigma": ["x3"]}


@pytest.mark.parametrize("step", ["optimal", "fixed"])
def test_it_stops_just_before_the_first_shuffled_column(normal_data, step):
    data = normal_data.copy()
    for j, name in enumerate(["x1", "x2", "x3", "g"]):
        data[f"s_{name}"] = data[name].to_numpy()[stream(3, j).permutation(len(data))]
    both = "y ~ x1 + bbs(x2) + x3 + g + s_x1 + bbs(s_x2) + s_x3 + s_g"
    path = db.BoostedGAMLSS.from_formula(both, data).fit(600, step=step).path
    first = np.flatnonzero(path.term.str.contains("s_"))[0]
    model = db.BoostedGAMLSS.from_formula("y ~ x1 + bbs(x2) + x3 + g", normal_data)
    result = model.probe(3, step=step)
    assert result.mstop == first
    pd.testing.assert_frame_equal(result.path, path[:first])
    pd.testing.assert_series_equal(result.params, model.fit(first, step=step).params)
    assert "probing" in result.summary().as_text()


def test_a_shadow_has_the_rows_and_the_freedom_of_its_term(normal_data):
    normal_data["w"] = np.arange(400) % 4
    formula = "y ~ bols(g, x1, df=2) + bspatial(x2, x3, knots=3) + brandom(g, by=x4)"
    model = db.BoostedGAMLSS.from_formula(formula, normal_data, weights="w")
    problem = Problem.build(model._data, model._data.rows, model.spec.terms)
    learners, used = with_shadows(problem, 0).learners, problem.weights > 0
    for term, shadow in zip(learners[:3], learners[3:], strict=True):
        coefficients = np.random.default_rng(0).normal(size=term.n_coefficients)
        own, shuffled = term.predict(coefficients)[used], shadow.predict(coefficients)[used]
        np.testing.assert_array_equal(np.sort(own), np.sort(shuffled))
        assert abs(np.corrcoef(own, shuffled)[0, 1]) < 0.2
        assert shadow.smoothness == term.smoothness


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_it_finds_the_signal(normal_model, method):
    result = normal_model.probe(method=method)
    assert result.deselect().selected == TRUTH
    assert isinstance(result.mstop, dict) == (method == "cyclic")


def test_on_noise_a_term_and_its_shadow_are_equally_likely_to_come_first(simulate):
    def stop(seed):
        data = simulate(100, seed).assign(y=np.random.default_rng(99 + seed).normal(size=100))
        return db.BoostedGAMLSS.from_formula("y ~ bbs(x1) + x2 + g", data).probe(seed).mstop

    assert 0.3 < np.mean([stop(seed) == 0 for seed in range(60)]) < 0.7


def test_a_model_without_terms_is_refused(normal_data):
    with pytest.raises(ValueError, match="has none"):
        db.BoostedGAMLSS.from_formula("y ~ 1", normal_data).probe()


@pytest.mark.parametrize("term", ["g", "bbs(x1)"])
def test_a_shadow_is_as_flexible_as_its_term_and_stays_out_of_the_result(normal_data, term):
    def probe(seed):
        noise = normal_data.head(60).assign(y=np.random.default_rng(seed).normal(size=60))
        return db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, noise).probe(seed)

    results = [probe(seed) for seed in range(1, 41)]
    assert {label for result in results for label in result.path.term} == {term}
    assert 12 <= sum(result.mstop == 0 for result in results) <= 28


def patients(seed):
    """Thirty patients with up to 15 visits each, whose own level no covariate explains."""
    rng = np.random.default_rng(seed)
    patient = rng.permutation(np.repeat(np.arange(30), rng.integers(5, 16, 30)))
    data = pd.DataFrame(rng.normal(size=(30, 5))[patient]).add_prefix("x")
    return data.assign(id=patient, y=rng.normal(rng.normal(size=30)[patient], 0.3))


def test_a_patients_own_covariates_are_no_likelier_to_come_first_than_their_shadows():
    def stop(seed):
        model = db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, patients(seed), groups="id")
        return model.probe(seed).mstop

    assert 0.3 < np.mean([stop(seed) == 0 for seed in range(60)]) < 0.7


def test_with_groups_it_finds_their_own_effect_and_one_within_them():
    data = patients(0)
    data["visit"] = data.groupby("id").cumcount()
    formula = {"mu": "I(y + visit / 5) ~ visit + brandom(id)"}
    for seed in range(5):
        result = db.BoostedGAMLSS.from_formula(formula, data, groups="id").probe(seed)
        assert result.selected["mu"] == ["visit", "brandom(id)"]


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_no_shadow_ends_a_fit_before_the_dependence_has_moved(method):
    data, _ = db.datasets.make_copula_study(500, 8)
    family = db.Copula("gumbel", ("LOGNO", "LOGLOG"))
    model = db.BoostedGAMLSS.from_formula("y1 + y2 ~ bbs(.)", data, family)
    for seed in range(12):
        assert model.probe(seed, method=method).selected["theta"]
