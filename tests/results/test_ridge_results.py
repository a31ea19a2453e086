"""What a result does with ``ridge()``, on frames and on files."""

import numpy as np
import pandas as pd
import pytest

import distboost as db

to_bed = pytest.importorskip("bed_reader").to_bed

FORMULA, RIDGE = {"mu": "y ~ keep(x) + . + ridge(.)"}, "ridge(.)"
N, P = 300, 240


def _write(path, calls, first="A", second="G"):
    count = calls.shape[1]
    to_bed(path.with_suffix(".bed"), calls, {
        "iid": [f"P{i}" for i in range(N)], "bp_position": 1000 * np.arange(1, count + 1),
        "allele_1": [first] * count, "allele_2": [second] * count,
    })  # fmt: skip
    return path


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, P), (N, P)).astype(np.int8)
    x, effect = rng.normal(size=N), calls @ rng.normal(size=P)
    y = 1.3 * effect / effect.std() + 0.5 * x + 2 * calls[:, 3] + rng.normal(size=N)
    calls[rng.random(calls.shape) < 0.02] = -127
    calls[:, 9] = 0
    phenotypes = pd.DataFrame({"IID": [f"P{i}" for i in range(N)], "x": x, "y": y})
    phenotypes = phenotypes.assign(site=rng.choice(list("abc"), N), age=rng.normal(50, 9, N))
    return _write(tmp_path_factory.mktemp("ridge") / "cohort", calls), phenotypes, calls


@pytest.fixture(scope="module", params=["open_plink", "read_plink"])
def fitted(request, cohort):
    read = getattr(db, request.param)
    data = read(*cohort[:2])
    return db.BoostedGAMLSS.from_formula(FORMULA, data).fit(), data


def test_a_file_and_a_frame_give_one_fit(cohort):
    file, frame = (
        db.BoostedGAMLSS.from_formula(FORMULA, read(*cohort[:2])).fit()
        for read in (db.open_plink, db.read_plink)
    )
    assert set(file.selected["mu"]) == set(frame.selected["mu"]) == {"x", "sid4", RIDGE}
    np.testing.assert_allclose(file.predict(), frame.predict(), atol=0.01)


def test_params_rebuild_the_predictor_with_means_for_missing_calls(fitted, cohort):
    result, (_, phenotypes, calls) = fitted[0], cohort
    values = pd.DataFrame(np.where(calls < 0, np.nan, calls), columns=range(1, P + 1))
    values = values.fillna(values.mean()).add_prefix("sid").join(phenotypes[["x", "age"]])
    values = values.join(pd.get_dummies(phenotypes.site).rename(columns="site[{}]".format))
    slopes = result.params.filter(like="mu-").drop("mu-1")
    slopes = slopes[slopes != 0]
    names = slopes.index.str.replace(r"^mu-(?:ridge\(\.\)\[(.*)\]|(.*))$", r"\1\2", regex=True)
    rebuilt = result.params["mu-1"] + values[names].to_numpy(float) @ slopes
    np.testing.assert_allclose(rebuilt, result.predict(), atol=1e-7)


def test_a_saved_model_predicts_from_a_file_of_the_other_alleles(fitted, cohort, tmp_path):
    result, (_, phenotypes, calls) = fitted[0], cohort
    result.save(tmp_path / "model.distboost")
    other = _write(tmp_path / "other", np.where(calls < 0, calls, 2 - calls), "G", "A")
    loaded = db.load(tmp_path / "model.distboost")
    predicted = loaded.predict(db.open_plink(other, phenotypes))
    np.testing.assert_allclose(predicted, result.predict(), atol=1e-7)
    assert RIDGE in str(loaded.summary())


def test_a_fit_from_a_file_predicts_for_a_frame(cohort, tmp_path):
    prefix, phenotypes, calls = cohort
    table = db.open_plink(prefix, phenotypes)
    result = db.BoostedGAMLSS.from_formula(FORMULA, table).fit()
    other = _write(tmp_path / "other", np.where(calls < 0, calls, 2 - calls), "G", "A")
    own, expected = db.read_plink(other, phenotypes, variants=result), result.predict(table)
    plain = own.astype(dict.fromkeys(table.variants.index, float))
    for frame in (own, db.read_plink(other, phenotypes), plain, own.iloc[::-1, ::-1]):
        np.testing.assert_allclose(result.predict(frame)[own.index], expected, atol=1e-7)
    assert result.predict(own.iloc[7]).item() == pytest.approx(expected.iloc[7])
    assert result.evaluate(own)["nll"] == pytest.approx(result.evaluate(table)["nll"])
    np.testing.assert_allclose(result.explain(own, "mu").sum(axis=1), expected, atol=1e-7)
    pd.testing.assert_frame_equal(*(result.effect(RIDGE, data=rows) for rows in (own, table)))
    pd.testing.assert_frame_equal(*(result.marginal_effect("x", over=d) for d in (own, table)))
    own.to_parquet(tmp_path / "rows.parquet")
    np.testing.assert_allclose(result.predict(tmp_path / "rows.parquet"), expected, atol=1e-7)
    wrong = db.read_plink(_write(tmp_path / "wrong", calls, "A", "C"), phenotypes)
    for frame in (own.drop(columns="sid8"), plain.assign(sid8=0.5), own.assign(sid8=wrong.sid8)):
        with pytest.raises(ValueError, match="sid8"):
            result.predict(frame)


@pytest.mark.parametrize("fault", ["alleles", "absent"])
def test_other_variants_are_refused(fault, fitted, cohort, tmp_path):
    _, phenotypes, calls = cohort
    given = (calls, "A", "C") if fault == "alleles" else (calls[:, :-1].copy(),)
    with pytest.raises(ValueError, match="sid"):
        fitted[0].predict(db.open_plink(_write(tmp_path / "other", *given), phenotypes))


def test_its_variants_are_in_the_scoring_file(fitted, tmp_path):
    result = fitted[0]
    table = result.write_scoring_files(tmp_path / "scores")
    slopes = pd.read_csv(table.file["mu"], sep="\t", index_col="ID").BETA
    in_ridge = result.params[[f"mu-{RIDGE}[{name}]" for name in slopes.index]].to_numpy()
    assert len(slopes) >= P - 1
    np.testing.assert_allclose(
        slopes, in_ridge + result.params["mu-sid4"] * (slopes.index == "sid4")
    )


def test_only_what_cancels_it_has_a_standard_error(fitted):
    result = fitted[0]
    assert result.contrast("x").se.item() == pytest.approx(result.bse["mu-x"])
    assert np.isnan(result.bse[["mu-1", f"mu-{RIDGE}[sid1]"]]).all()
    assert "keeps no covariance" in " ".join(str(result.summary()).split())
    robust = result.get_robustcov_results("HC1").bse["mu-x"]
    assert robust == pytest.approx(result.bse["mu-x"], rel=0.15)


def test_explanations_and_effects_add_up(fitted):
    result, data = fitted
    np.testing.assert_allclose(result.explain(data, "mu").sum(axis=1), result.predict(), atol=1e-7)
    assert result.effect(RIDGE, data=data).effect.mean() == pytest.approx(0, abs=1e-7)
    curve = result.marginal_effect("x")
    assert np.polyfit(curve.x, curve.value, 1)[0] == pytest.approx(result.params["mu-x"])
    with pytest.raises(ValueError, match="a slope for each of its columns"):
        result.plot_effect(RIDGE)


def test_validation_rows_may_come_from_the_same_file(cohort):
    prefix, phenotypes, _ = cohort
    train, test = (db.open_plink(prefix, own) for own in (phenotypes[:220], phenotypes[220:]))
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ ridge(.)"}, train).fit(validation=test)
    assert result.held_out_risk[-1] == pytest.approx(result.evaluate(test)["nll"], rel=0.01)


def test_a_screening_leaves_it_all_its_variants(cohort):
    data = db.read_plink(*cohort[:2])
    assert RIDGE in db.BoostedGAMLSS.from_formula(FORMULA, data).fit(screening=5).selected["mu"]
    with pytest.raises(ValueError, match="passed the screening"):
        db.BoostedGAMLSS.from_formula(FORMULA, db.screen_plink(*cohort[:2], "y", k=20, cv=None))


def test_splitting_fits_it_and_does_not_test_it(cohort):
    model = db.BoostedGAMLSS.from_formula(FORMULA, db.read_plink(*cohort[:2]))
    pvalues = model.split_inference(3).pvalues
    assert pvalues["mu-sid4"] < 0.01
    assert f"mu-{RIDGE}" not in pvalues


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(150, 4)), columns=list("abcd"))
    return data.assign(y=data.sum(axis=1) + rng.normal(size=150), g=rng.choice(list("uvw"), 150))


@pytest.mark.parametrize("term", ["ridge(a, b, c)", "ridge(a + b + c)", "ridge(. - d - g)"])
def test_each_spelling_is_one_term_with_intervals(term, small):
    result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ keep({term})"}, small).fit()
    assert list(result.params.index[1:4]) == [f"mu-{term}[{name}]" for name in "abc"]
    assert result.wald_test_terms().table.pvalue[f"mu-{term}"] < 1e-6
    assert result.get_prediction(small).summary_frame().mean_se.between(0.05, 0.6).all()


def test_deselection_drops_it_unless_it_is_kept(small):
    data = small.assign(y=small.y + 1000 * small.d)
    for term, stays in (("ridge(a, b)", False), ("keep(ridge(a, b))", True)):
        result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ d + {term}"}, data).fit()
        assert "ridge(a, b)" in result.selected["mu"]
        assert ("ridge(a, b)" in result.deselect(0.1).selected["mu"]) == stays


def test_missing_numbers_and_new_levels_have_no_prediction(small):
    result = db.BoostedGAMLSS.from_formula("y ~ ridge(.)", small).fit()
    new = small[:3].assign(a=[0.0, np.nan, 0.0], g=["u", "u", "z"])
    with pytest.warns(db.DataWarning, match="'z'"):
        assert result.predict(new).isna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ ridge(.)", {"mstop": 5}, "needs the joint step"),
        ("y ~ ridge(a * b)", {}, "not a list of columns"),
        ("y ~ ridge(a, b, by=g)", {}, "no option 'by'"),
        ("y ~ ridge(a, knots=3)", {}, "no option 'knots'"),
        ("y ~ ridge(a, b, lambda=0)", {}, "must be positive"),
        ("y ~ ridge(a, y)", {}, "also used as a covariate"),
    ],
)
def test_refusals(formula, options, message, small):
    with pytest.raises(ValueError, match=message):
        db.BoostedGAMLSS.from_formula(formula, small).fit(**options)
