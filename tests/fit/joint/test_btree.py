import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

BOTH = "y ~ bbs(.) + btree(.)"


def covariates(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(-1.7, 1.7, (n, 4)), columns=["x", "z", "u", "v"])
    return data.assign(g=rng.choice(list("abc"), n)), rng


def interacting(n, seed):
    data, rng = covariates(n, seed)
    mean = np.sin(2 * data.x) + data.u + data.x * data.z
    return data.assign(y=rng.normal(mean, 0.5)), mean


def fit(formula, data, family="NO", **options):
    return db.BoostedGAMLSS.from_formula(formula, data, family, **options).fit(threads=1)


@pytest.fixture(scope="module")
def train():
    return interacting(600, 0)[0]


@pytest.fixture(scope="module")
def result(train):
    return fit(BOTH, train)


def test_an_additive_truth_gets_the_additive_fit():
    data, rng = covariates(500, 1)
    data["y"] = rng.normal(np.sin(2 * data.x) + (data.g == "a"), np.exp(0.3 * data.z))
    with_trees, without = fit(BOTH, data), fit("y ~ bbs(.)", data)
    assert with_trees.selected == without.selected
    assert with_trees.predict(which="params").equals(without.predict(which="params"))
    assert_allclose(with_trees.bse[without.bse.index], without.bse)


def test_the_trees_find_a_pure_interaction_and_the_scale_stays_honest(result):
    test, mean = interacting(2000, 2)
    predicted = result.predict(test, "params")
    assert np.std(predicted.mu - mean) < 0.17
    assert predicted.sigma.mean() == pytest.approx(np.std(test.y - predicted.mu), rel=0.07)
    strongest = result.interactions().iloc[0]
    assert (strongest["first"], strongest["second"]) == ("x", "z")
    assert strongest.sd == pytest.approx(np.std(test.x * test.z), rel=0.1)
    assert set(result.effect("btree(.)", "mu", points=3).columns[:2]) == {"x", "z"}
    assert "btree(.) splits mostly on" in str(result.summary())


def test_the_additive_terms_keep_the_main_effects():
    data, rng = covariates(1000, 3)
    box = (data.x > 0) & (data.z > 0) & (data.u > 0)
    data["y"] = rng.normal(2 * data.v + 4 * box, 0.3)
    result = fit({"mu": "y ~ x + z + u + v + btree(.)"}, data)
    best = np.linalg.lstsq(data[["x", "z", "u", "v"]].assign(one=1.0), data.y, rcond=None)[0]
    assert_allclose(result.params[["mu-x", "mu-z", "mu-u", "mu-v"]], best[:4], atol=0.05)
    assert result.resid.std() < 0.35
    assert abs(result.resid.mean()) < 0.03


def test_a_kept_term_is_adjusted_for_interactions_and_others_have_no_errors():
    data, rng = covariates(1000, 4)
    data["a"] = rng.normal(data.x * data.z)
    data["y"] = rng.normal(0.5 * data.a + data.x * data.z + data.u)
    result = fit({"mu": "y ~ keep(a) + . + btree(.)"}, data)
    # The oracle's: the noise over what the interaction leaves of the exposure.
    widening = re.search(r"'mu-a' are widened by (\d+)%", result.summary().extra_txt)
    assert 0 < int(widening[1]) < 30
    assert result.bse["mu-a"] / (1 + int(widening[1]) / 100) == pytest.approx(1000**-0.5, rel=0.1)
    assert result.params["mu-a"] == pytest.approx(0.5, abs=0.07)
    assert result.contrast("a").se[0] == pytest.approx(result.bse["mu-a"], rel=1e-4)
    robust = result.get_robustcov_results("HC1")
    assert robust.bse["mu-a"] == pytest.approx(result.bse["mu-a"], rel=0.1)
    assert result.bse[["mu-1", "mu-u", "mu-btree(.)"]].isna().all()
    assert result.contrast("u").se.isna().all()
    assert np.isnan(result.get_prediction(data[:3]).conf_int()).all(axis=None)
    assert "btree(.)" in result.deselect(0.9).selected["mu"]


def test_a_kept_term_that_the_trees_read_has_no_error(train):
    result = fit({"mu": "y ~ keep(z) + u + btree(x, z)"}, train)
    assert np.isnan(result.pvalues["mu-z"])
    assert np.isfinite(result.bse["mu-u"])


def test_a_scale_and_a_dependence_get_trees_of_their_own():
    data, rng = covariates(800, 5)
    first, second = rng.normal(size=(2, 800))
    rho = np.tanh(0.7 * data.u * data.v)
    data["y"] = first * np.exp(0.4 * data.x * data.z)
    data["w"] = rho * first + np.sqrt(1 - rho**2) * second
    result = fit("y + w ~ btree(x, z, u, v)", data, db.Copula("gaussian", ["NO", "NO"]))
    strongest = result.interactions().groupby("parameter").head(1).set_index("parameter")
    assert (strongest["first"] + strongest["second"]).to_dict() == {"sigma1": "xz", "theta": "uv"}


def test_copies_of_a_row_are_no_pattern_if_they_are_one_group():
    data, rng = covariates(100, 6)
    data = data.assign(y=rng.normal(size=100), person=range(100))
    assert "btree(.)" not in set(
        fit("y ~ btree(.)", pd.concat([data] * 5), groups="person").path.term
    )


def test_rows_of_weight_zero_have_no_say(train):
    weights = 1.0 * (np.arange(len(train)) < 400)
    formula = {"mu": "y ~ x + u + btree(x, z)"}
    first, second = (
        fit(formula, own, weights=weights)
        for own in (
            train,
            train.assign(y=train.y[::-1].to_numpy() * (1 - weights) + train.y * weights),
        )
    )
    assert first.selected["mu"][-1] == "btree(x, z)"
    assert_allclose(first.predict(), second.predict())


def test_it_is_saved_deselected_and_resampled(result, train):
    file = io.BytesIO()
    result.save(file)
    loaded = db.load(io.BytesIO(file.getvalue()))
    assert loaded.predict(train).equals(result.predict())
    assert str(loaded.summary()) == str(result.summary())
    calibrated = result.calibrate(interacting(500, 7)[0])
    assert calibrated.evaluate(train).crps == pytest.approx(result.evaluate().crps, rel=0.05)
    share = result.importance().set_index("term").share["btree(.)"]
    assert "btree(.)" in result.deselect(share / 2).selected["mu"]
    assert "btree(.)" not in result.deselect(1.1 * share).selected["mu"]
    rows = train.iloc[[0, 0]].assign(x=1.0, z=[-1.0, 1.0])
    bands = result.effect("btree(.)", "mu", rows, bootstrap=result.bootstrap(3, threads=1))
    assert (bands.lower < bands.upper).all()
    assert_allclose(bands[["lower", "upper"]].diff().iloc[1], 2, atol=0.5)


@pytest.mark.parametrize("change", [{"term": 0}, {"n_columns": 2}, {"parameter": 1}])
def test_a_record_whose_trees_are_not_its_terms_is_refused(result, change):
    record = result._record
    damaged = replace(record, trees=(replace(record.trees[0], **change),))
    with pytest.raises(ValueError, match="damaged"):
        damaged.validate()


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("keep(x) + btree(.) - v", ("g", "u", "z")),
        ("btree(. - g - u) + keep(bbs(.))", ("v", "x", "z")),
        ("brandom(g) + btree(.)", ("u", "v", "x", "z")),
        ("btree(z, log(abs(x)))", ("z", "x")),
    ],
)
def test_the_columns_that_it_reads(train, formula, columns):
    terms = db.BoostedGAMLSS.from_formula(f"y ~ {formula}", train).spec.terms
    assert [term.columns for term in terms if term.kind == "tree"] == [columns]


@pytest.mark.parametrize(
    ("formula", "use", "message"),
    [
        ("keep(btree(.))", repr, "cannot be kept"),
        ("btree(., df=3)", repr, "takes only columns"),
        ("btree(x + z)", repr, "with commas"),
        ("btree(.):g", repr, "btree"),
        ("btree(.)", lambda model: model.fit(10), "Small steps cannot take btree"),
        ("btree(.)", lambda model: model.probe(), "Small steps cannot take btree"),
        ("btree(.)", lambda model: model.split_inference(), "Splitting cannot take btree"),
        ("btree(.)", lambda model: model.stability_selection(1, pfer=1), "selection cannot take"),
    ],
)
def test_refusals(train, formula, use, message):
    with pytest.raises(ValueError, match=message):
        use(db.BoostedGAMLSS.from_formula(f"y ~ {formula}", train))
