"""A fit in parts is the fit in memory."""

import warnings
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import distboost as db

CASES = {
    "splines": ("y ~ x + bbs(u) + bbs(age) + g", "NO", {}, {}),
    "products": ({"mu": "y ~ x * z + g * h + x:g + I(x**2)"}, "NO", {}, {}),
    "by": ({"mu": "y ~ x + bmono(age) + bbs(u, by=x)"}, "TF", {}, {}),
    "levels": ({"mu": "y ~ x + keep(g) + bbs(u, by=g)"}, "NO", {"weights": "w"}, {}),
    "classical": ({"mu": "y ~ x + g + C(site)"}, "NO", {}, {"select": False}),
    "copies": ("y ~ keep(x) + z + g", "NO", {"weights": "w"}, {"cov_type": "HC3"}),
    "survey": ("y ~ keep(x) + z + g", "NO", {"weights": "survey"}, {}),
    "clusters": ({"mu": "y ~ keep(z) + x + bbs(u)"}, "NO", {"groups": "site"}, {}),
    "mixed": ({"mu": "y ~ x + brandom(site) + brandom(g:h)"}, "NO", {"groups": "site"}, {}),
    "sampled groups": ({"mu": "y ~ x + brandom(site)"}, "NO", {"weights": "survey"}, {}),
    "averaged": ("ill ~ keep(x) + brandom(site)", "BI", {}, {"cov_type": "HC1"}),
    "offset": ("visits ~ keep(x) + g + offset(log(z))", "PO", {}, {}),
    "censored": ("Surv(time, died) ~ x + z", "WEI", {}, {}),
    "copula": ("y + y2 ~ x + z", db.Copula("gumbel", ["NO", "LOGNO"]), {}, {}),
    "tied": (
        {"mu1": "y + y2 ~ x + keep(brandom(site))", "mu2": "~ keep(brandom(site))"},
        db.Copula("gaussian", ["NO", "LOGNO"]),
        {},
        {},
    ),
    "ordinal": ("grade ~ x + g", "OL", {}, {}),
    "multinomial": ("grade ~ x + g + z", "MN", {}, {}),
    "extremes": ({"mu": "y2 ~ x"}, "GEV", {}, {}),
}


def both(data, path, formula, family="NO", options=None, settings=None):
    models = [
        db.BoostedGAMLSS.from_formula(formula, own, family, **options or {}) for own in (data, path)
    ]
    assert models[1].endog is None
    return [model.fit(**settings or {}) for model in models]


def notes_of(result):
    notes = (*result._record.training.notes, *result._record.notes)
    return sorted(notes)


def assert_same(held, streamed, data, errors=0.02):
    """To a fiftieth of a standard error: each fit ends within a tolerance of its optimum."""
    assert streamed.selected == held.selected
    assert (streamed.nobs, notes_of(streamed)) == (held.nobs, notes_of(held))
    assert streamed.llf == pytest.approx(held.llf, abs=0.05)
    np.testing.assert_allclose(streamed.bse, held.bse, rtol=0.005)
    known = held.bse > 0
    assert ((streamed.params - held.params)[known].abs() <= errors * held.bse[known]).all()
    np.testing.assert_allclose(streamed.risk, held.risk, atol=0.5)
    np.testing.assert_allclose(streamed.held_out_risk, held.held_out_risk, atol=1e-3)
    pd.testing.assert_series_equal(streamed.evaluate(data), held.evaluate(data), atol=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_the_fit_is_that_in_memory(cohort, written, case):
    assert_same(*both(cohort, written(cohort), *CASES[case]), cohort[::60])


def test_the_order_of_the_rows_does_not_matter(cohort, written, histograms):
    paths = written(cohort), written(cohort.sample(frac=1, random_state=0), "shuffled.parquet")
    one, other = (db.BoostedGAMLSS.from_formula("y ~ bbs(x) + g", own).fit() for own in paths)
    pd.testing.assert_series_equal(one.params, other.params, atol=1e-8)


def test_files_may_hold_a_number_in_different_precisions(cohort, written, tmp_path):
    data = cohort.assign(age=cohort.age / 10)
    written(data[:1500], "a.parquet"), written(data[1500:].astype({"age": "float32"}), "b.parquet")
    assert_same(*both(data, tmp_path, {"mu": "y ~ x + bbs(age)"}), data[::60])


def test_a_dot_leaves_out_the_groups_of_a_random_effect(cohort, written):
    path = written(cohort[["y", "x", "site"]])
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ brandom(site)", "sigma": "~ ."}, path)
    assert [term.label for term in model.spec.terms] == ["brandom(site)", "x"]


@pytest.mark.parametrize(
    "formula", ["I(h == 'yes') ~ x", "y ~ I(x * (h != 'yes'))", "y ~ offset(h %in% c('yes'))"]
)
def test_a_condition_refuses_another_spelling_in_one_part(cohort, written, formula):
    path = written(cohort.assign(h=cohort.h.mask(cohort.index == 2500, "Yes")))
    with pytest.raises(
        ValueError, match="'h' is 'Yes' and not 'yes' in 1 row, first at index 2500"
    ):
        db.BoostedGAMLSS.from_formula(formula, path)


def test_a_collapse_onto_ties_in_one_part_warns(cohort, written):
    path = written(cohort.assign(y=np.minimum(cohort.y + 6 * cohort.x, 6)))
    with pytest.warns(db.DataWarning, match=r"collapsed.*censored\(y, right=6\)"):
        db.BoostedGAMLSS.from_formula("y ~ bbs(x)", path).fit()


def test_what_is_rare_is_found(cohort, written):
    data = cohort.assign(rare=0.0, flag=0.0, empty=np.nan)
    data.loc[[1500], "g"], data.loc[[700, 2900], "rare"] = "d", 1.0
    data.loc[[5, 6], ["x", "h"]] = np.nan
    formula = {"mu": "y ~ x + rare + flag + g:h + I((u > 0.97) & (z > 1.9)) + ."}
    data = data[["y", "x", "rare", "flag", "g", "h", "u", "z", "empty"]]
    held, streamed = both(data, written(data), formula, settings={"select": False})
    assert held.nobs == 2998
    assert_same(held, streamed, data[::60])


def test_a_folders_key_may_be_in_only_some_of_its_files(cohort, written, tmp_path):
    for level, part in cohort.groupby("g"):
        (tmp_path / f"g={level}").mkdir()
        written(part if level == "b" else part.drop(columns="g"), f"g={level}/rows.parquet")
    assert_same(*both(cohort, tmp_path, {"mu": "y ~ x + g"}), cohort[::60])


def test_products_leave_their_lower_terms_what_they_do_in_memory(cohort, written):
    row = cohort.index
    in_both = row % 501 == 3
    data = cohort.assign(
        dose=cohort.z * ((row % 10 == 0) | in_both),
        h=np.where((row % 10 == 1) | in_both, "yes", "no"),
        y=cohort.x + np.random.default_rng(0).normal(size=len(row)) + 5 * in_both,
    )
    data["y"] += data.u**3 * 9
    held, streamed = both(data, written(data), {"mu": "y ~ x + dose * h + u + I(u^2) + I(u^3)"})
    assert {"dose:h", "I(u^3)"} <= set(streamed.selected["mu"])
    assert_same(held, streamed, data[::60])


def test_identifiers_are_judged_as_among_all_the_rows(cohort, written):
    data = cohort[["y", "x"]].assign(home=[f"h{i // 3}" for i in cohort.index], row=cohort.index)
    with pytest.warns(db.DataWarning, match="'row' looks like an identifier"):
        db.BoostedGAMLSS.from_formula("y ~ .", written(data))
    with pytest.raises(ValueError, match="'row' looks like an identifier"):
        db.BoostedGAMLSS.from_formula("y ~ .", written(data.assign(row="p" + data.row.astype(str))))


def test_a_spline_on_a_histograms_knots_is_nearly_that_in_memory(cohort, written, histograms):
    data = cohort.assign(heaped=cohort.z.where(cohort.index % 2 == 0, 1.5))
    held, streamed = both(data, written(data), {"mu": "y ~ keep(bbs(x)) + keep(bbs(heaped))"})
    assert np.abs(streamed.predict(data) - held.predict(data)).max() < 0.01
    assert streamed.llf == pytest.approx(held.llf, abs=0.05)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("y ~ rank + far * x + I(x / z)", "NO", {"weights": "survey"}),
        ("y ~ ridge(x, z, u, g) + log(above - x)", "NO", {"weights": "w"}),
        ("y ~ keep(dose) + x + bbs(u) + z + twin", "NO", {}),
        ("scale(y) ~ scale(I(x - mean(x))^2) + I(z > median(z)) + g:C(site)", "NO", {}),
        ("Surv(entry, time, died) ~ x", "WEI", {}),
        ("censored(report) ~ x", "LOGNO", {}),
        ("share ~ x", "BI", {"weights": "age"}),
        ("visits ~ x + offset(exposure)", "PO", {}),
    ],
)
def test_what_takes_several_columns_is_that_of_all_the_rows(
    cohort, written, histograms, formula, family, options
):
    rng, x = np.random.default_rng(1), cohort.x
    exposure = rng.uniform(0, 4, len(x))
    data = cohort.assign(
        rank=pd.cut(cohort.y + rng.normal(size=len(x)), [-99, -1, 0, 2, 99], labels=list("abcd")),
        far=cohort.z.where(cohort.index % 1000 != 5, 40.0), twin=3 - 2 * cohort.z,
        above=x + rng.exponential(0.01, len(x)), dose=x + cohort.u**2 + rng.normal(size=len(x)),
        entry=cohort.time * rng.random(len(x)) ** 0.2, exposure=exposure,
        report=cohort.y2.round(4).astype(str).where(cohort.y2 > 0.7, "<0.7"),
        share=rng.binomial(cohort.age, 1 / (1 + np.exp(-x))) / cohort.age,
        visits=rng.poisson(np.exp(exposure - 2 + 0.3 * x)),
    )  # fmt: skip
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        held, streamed = both(data, written(data), {"mu": formula}, family, options)
    assert_same(held, streamed, data[::300])
    for name, summary in held.model.spec.column_summaries.items():
        found = streamed.model.spec.column_summaries[name]
        if summary.kind == "number":
            assert (found.mean, found.median) == (
                pytest.approx(summary.mean), pytest.approx(summary.median, abs=0.01),
            )  # fmt: skip
            found = replace(found, mean=summary.mean, median=summary.median)
        assert found == summary


@pytest.mark.parametrize("column", ["y", "x"])
@pytest.mark.parametrize("rows", [[3, 1200, 2500], range(0, 2500, 5)], ids=["few", "many"])
def test_the_same_gross_outliers_are_left_out(cohort, written, column, rows):
    data = cohort.copy()
    data.loc[rows, column] = 9999.0
    with pytest.warns(db.DataWarning, match=f"in {len(rows)} rows"):
        held, streamed = both(data, written(data), "y ~ x + g")
    assert streamed.params["mu-x"] == pytest.approx(1, abs=0.1)
    assert_same(held, streamed, cohort[::60])


def test_extreme_rows_that_a_covariate_predicts_stay(cohort, written):
    data = cohort.copy()
    data.loc[data.site == 7, "y"] *= 300
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        held, streamed = both(data, written(data), "y ~ x + I(site == 7)")
    assert_same(held, streamed, cohort[::60])


def test_a_separated_level_goes_to_the_location(cohort, written):
    data = cohort.assign(visits=cohort.visits * (cohort.g != "c"))
    held, streamed = both(data, written(data), "visits ~ x + g", "NBI")
    assert any("separation" in note for note in notes_of(streamed))
    assert_same(held, streamed, cohort[::60])


def test_held_out_rows_judge_it_as_in_memory(cohort, written):
    """Folds of groups are the same ones. Other folds are drawn by each part."""
    train, test, formula = (
        cohort[cohort.site % 4 > 0][:2100],
        cohort[::4],
        {"mu": "y ~ x + brandom(site)"},
    )
    path = written(train)
    for options, settings in (({"groups": "site"}, {"cv": 2}), ({}, {"validation": test})):
        held, streamed = both(train, path, formula, "NO", options, settings)
        assert_same(held, streamed, test)
        assert streamed._record.stop.how == held._record.stop.how
    model = db.BoostedGAMLSS.from_formula(formula, path)
    in_parts = model.fit(validation=written(test, "test.parquet"))
    np.testing.assert_allclose(in_parts.held_out_risk, streamed.held_out_risk)
    held, streamed = both(train, path, {"mu": "y ~ x"}, settings={"cv": 3})
    assert streamed.held_out_risk[-1] == pytest.approx(held.held_out_risk[-1], abs=0.003)
    assert streamed.held_out_risk[-1] > -streamed.llf / streamed.nobs


def test_folds_skip_groups_without_weight_and_score_no_far_covariate(cohort, written):
    data = cohort.assign(w=cohort.site % 3, z=cohort.z.where(cohort.index != 1500, 999.0))
    assert data.w[1500] > 0
    options, settings = {"groups": "site", "weights": "w"}, {"cv": 2, "select": False}
    held, streamed = both(data, written(data), {"mu": "y ~ x + z"}, "NO", options, settings)
    assert_same(held, streamed, cohort[::60])


@pytest.mark.parametrize(
    ("left", "family", "cause"),
    [
        ("rare", "BI", "'rare' is constant at 0"),
        ("I(1 - rare)", "BI", "always equals its trials"),
        ("I(2 + rare * z)", "NO", "is constant at 2,"),
        ("I((1 + rare * z) * (x > 0))", "ZAGA", "is constant at 1 apart from 0"),
        ("Surv(time, rare)", "WEI", "right-censored in every row"),
        ("y + rare", db.Copula("gaussian", ["NO", "BI"]), "'rare' is constant at 0"),
        ("ill + I(abs(ill - rare))", db.Copula("frank", ["BI", "BI"]), "are equal in every row"),
    ],
)
def test_a_fold_without_variation_is_refused_as_in_memory(cohort, written, left, family, cause):
    data, messages = cohort.assign(rare=1 * ((cohort.site == 70) & (cohort.w > 0))), []
    for own in (data, written(data)):
        model = db.BoostedGAMLSS.from_formula(f"{left} ~ 1", own, family, groups="site")
        with pytest.raises(db.ResampleError, match=cause) as caught:
            model.fit(cv=3)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_response_may_be_constant_in_each_part(cohort, written, tmp_path):
    for ill, rows in cohort.groupby("ill"):
        written(rows, f"{ill}.parquet")
    held, streamed = both(cohort, tmp_path, "ill ~ x", "BI", {"groups": "site"}, {"cv": 2})
    assert_same(held, streamed, cohort[::60])


def test_a_time_of_zero_may_be_censored(cohort, written):
    data = cohort.assign(time=cohort.time * ((cohort.died == 1) | (cohort.index % 5 > 0)))
    assert_same(*both(data, written(data), {"mu": "Surv(time, died) ~ x"}, "WEI"), cohort[::60])


@pytest.mark.parametrize(("response", "family"), [("visits", "ZINBI"), ("y2", "BCT")])
def test_the_first_guesses_are_weighted(cohort, written, histograms, response, family):
    data = cohort.assign(w=np.where(cohort[response] < 1, 50, 1))
    guesses = []
    for own in (data, written(data)):
        model = db.BoostedGAMLSS.from_formula(f"{response} ~ x", own, family, weights="w")
        rows = model._data.sample
        guesses.append(model.family.initial(rows.response, rows.weights))
    np.testing.assert_allclose(*guesses, atol=0.05)


def test_a_method_that_parts_do_not_allow_is_named(cohort, written):
    data = cohort.assign(survey=np.where(cohort.index % 30, 1.5, 1e4))
    _, streamed = both(data, written(data), "y ~ x + z", options={"weights": "survey"})
    assert any("not searched for effects that mask" in note for note in notes_of(streamed))


def test_a_family_in_python_is_fitted_too(cohort, written):
    def log_density(y, mu, sigma):
        return -np.log(sigma) - ((y - mu) / sigma) ** 2 / 2

    family = db.CustomFamily(log_density, links={"mu": "identity", "sigma": "log"})
    held, streamed = both(cohort, written(cohort), "y ~ x + z", family)
    pd.testing.assert_series_equal(streamed.params, held.params, atol=1e-3)


def test_a_result_refits_predicts_and_is_saved(cohort, written, tmp_path):
    path = written(cohort)
    held, streamed = both(cohort, path, "y ~ x + z + g + h")
    assert_same(held.deselect(0.05), streamed.deselect(0.05), cohort[::60])
    pd.testing.assert_series_equal(streamed.resid, held.resid, atol=1e-3)
    pd.testing.assert_series_equal(streamed.evaluate(), streamed.evaluate(cohort))
    streamed.save(tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    # The ends of a range are the only values that it may have.
    for value in (*np.sort(cohort.y)[[*range(1, 6), *range(-6, -1)]], *cohort.x[1:6]):
        assert np.float64(value).tobytes() not in content
        assert str(value).encode() not in content
    loaded = db.load(tmp_path / "model.zip")
    assert loaded.summary().as_text() == streamed.summary().as_text()
    pd.testing.assert_series_equal(loaded.predict(path), streamed.predict(cohort))
    assert [len(own) for own in loaded.predict_batches(path)] == [1100, 1100, 800]


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ offset(3 * x)"])
def test_the_skew_normal_finds_its_sign(written, formula):
    rng = np.random.default_rng(0)
    x = rng.binomial(1, 0.8, 3000) * 1.0
    data = pd.DataFrame({"x": x, "y": db.family("SN1")(3 * x, 1, 5).ppf(rng.uniform(size=3000))})
    for result in both(data, written(data), {"mu": formula}, "SN1"):
        assert 4 < np.mean(result.predict(data, which="nu")) < 6
