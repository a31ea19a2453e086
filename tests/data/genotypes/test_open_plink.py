import os
import pickle

import numpy as np
import pandas as pd
import pgenlib
import pytest
import statsmodels.api as sm
from pandas.testing import assert_frame_equal
from scipy import special, stats

import distboost as db
from distboost._util import files
from distboost.data.genotypes import genome
from distboost.fit.genome import batches, search

N, P = 900, 240
BIM = [f"{1 + j // 120} rs{j} 0 {1000 * j + 1} A G" for j in range(P)]


@pytest.fixture(scope="module")
def cohort():
    """rs1 and rs2 act on the mean, rs130 on the spread; rs200 shows only beside rs201."""
    rng = np.random.default_rng(0)
    ancestry = rng.integers(0, 2, N)
    shifts = np.outer(ancestry, rng.normal(0, 0.12, P) * (np.arange(P) > 2))
    calls = rng.binomial(2, np.clip(rng.uniform(0.3, 0.5, P) + shifts, 0.05, 0.95)).astype(np.int8)
    calls[:, 200] = np.where(rng.uniform(size=N) < 0.6, calls[:, 201], calls[:, 200])
    calls[:, 7] = 0
    mean = 2 * ancestry + 0.5 * (calls[:, 1] - calls[:, 2]) + calls[:, 201] - 0.6 * calls[:, 200]
    people = pd.DataFrame({
        "IID": [f"P{i}" for i in range(N)],
        "pc": ancestry + 0.02 * rng.normal(size=N),
        "y": mean + np.exp(0.3 * calls[:, 130] - 0.5) * rng.normal(size=N),
    })  # fmt: skip
    return np.where(rng.uniform(size=calls.shape) < 0.01, np.int8(-127), calls), people


@pytest.fixture
def prefix(write, cohort):
    return write(cohort[0].T, BIM)


@pytest.fixture
def table(prefix, cohort):
    return db.open_plink(prefix, cohort[1])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "_LEAST_ROOM", 4)
    monkeypatch.setattr(batches, "_ROOM_CALLS", 0)


def fit(data, formula="y ~ .", family="NO", **options):
    return db.BoostedGAMLSS.from_formula(formula, data, family).fit(**options)


def chosen(result):
    return {name: set(terms) for name, terms in result.selected.items()}


def test_the_fit_from_the_file_is_that_of_all_variants_in_memory(table):
    lazy, whole = fit(table), fit(table.to_pandas())
    truth = {"mu": {"pc", "rs1", "rs2", "rs200", "rs201"}, "sigma": {"rs130"}}
    assert all(truth[name] <= terms for name, terms in chosen(lazy).items())
    assert len(lazy.model.spec.terms) < 30
    np.testing.assert_allclose(lazy.predict(table), whole.predict(), atol=0.06)
    np.testing.assert_array_equal(lazy.predict(table), lazy.predict())
    assert lazy.evaluate(table).nll == pytest.approx(whole.evaluate(table).nll, abs=2e-3)
    assert f"All {P} variants were scored" in " ".join(str(lazy.summary()).split())
    assert_frame_equal(fit(table, threads=1).path, lazy.path, check_exact=True)


def test_weak_effects_outside_the_batch_shape_the_prior_as_in_memory(table, cohort, monkeypatch):
    rng = np.random.default_rng(5)
    y = cohort[0].clip(0) @ rng.normal(0, 0.06, P) + rng.normal(size=N)
    dense = table[table.variants.index].assign(y=y)
    lazy, whole = fit(dense, {"mu": "y ~ ."}), fit(dense.to_pandas(), {"mu": "y ~ ."})
    assert len(whole.selected["mu"]) > 60
    assert np.std(lazy.predict() - whole.predict()) < 0.15 * np.std(whole.predict())
    monkeypatch.setattr(batches, "_MOST_USED", 20)
    monkeypatch.setattr(batches, "_CLEAR_COUNT", 0.1)
    assert "more have weak effects" in " ".join(str(fit(dense).summary()).split())


def test_the_training_file_needs_no_check_of_its_strands(write, cohort, recwarn):
    prefix = write(cohort[0].T, [line.replace("A G", "A T") for line in BIM])
    result = fit(db.open_plink(prefix, cohort[1][:800]))
    result.predict(db.open_plink(prefix, cohort[1][800:]))
    assert not recwarn
    other = write(cohort[0][:400].T, [line.replace("A G", "A T") for line in BIM])
    with pytest.warns(UserWarning, match="cannot tell their strand"):
        result.predict(db.open_plink(other, cohort[1][:400]))


def test_scores_are_the_score_tests_of_a_glm_with_the_covariates(table):
    rng = np.random.default_rng(1)
    site = rng.choice(list("abc"), N)
    case = rng.uniform(size=N) < special.expit(3 * table["pc"] - 3 + (site == "b"))
    table = table[["pc", *table.variants.index]].assign(case=case, site=site)
    scores = fit(table, "case ~ keep(pc + site) + .", "BI").manhattan_table().set_index("term")
    data = table.to_pandas()
    null = sm.GLM.from_formula("I(1 * case) ~ pc + site", data, family=sm.families.Binomial()).fit()
    assert "rs7" not in scores.index
    excess = max(1, (null.resid_response**2).sum() / (null.mu * (1 - null.mu)).sum())
    for name in [f"rs{j}" for j in range(10, P, 20)]:
        x = data[name].astype(float)
        test = null.score_test(exog_extra=x.fillna(x.mean()).to_numpy()[:, None])
        assert scores.chi2[name] * excess == pytest.approx(test[0][0], rel=2e-3, abs=1e-3)


def test_variants_of_a_copulas_dependence_are_found(table, cohort):
    rng, calls = np.random.default_rng(2), np.maximum(cohort[0], 0)
    rho, (a, b) = np.tanh(0.5 * calls[:, 50] - 0.2), rng.normal(size=(2, N))
    pair = table[table.variants.index].assign(
        a=a + 0.5 * calls[:, 60], b=rho * a + np.sqrt(1 - rho**2) * b
    )
    result = fit(pair, "a + b ~ .", db.Copula("gaussian", margins=("NO", "NO")))
    scores = result.manhattan_table()
    peaks = scores.loc[scores.groupby("parameter", observed=True).log10_p.idxmin()]
    peaks = peaks[peaks.log10_p < -7]
    assert peaks.term.tolist() == ["rs60", "rs50"]
    assert peaks.selected.all()
    assert len(result.plot_manhattan().axes) == 5


def test_a_family_in_python_is_scored_too(table):
    links = {"mu": "identity", "sigma": "log"}
    family = db.CustomFamily(lambda y, mu, sigma: stats.logistic.logpdf(y, mu, sigma), links=links)
    result = fit(table[["y", "pc", *table.variants.index[:20], "rs130"]], family=family)
    assert {"rs1", "rs2"} <= set(result.selected["mu"])
    assert "rs130" in result.selected["sigma"]


def test_a_variant_of_the_first_class_alone_is_found(table, cohort):
    rng = np.random.default_rng(3)
    utility = rng.gumbel(size=(N, 4)) + np.outer(cohort[0][:, 90].clip(0) - 1, [1, 0, 0, 0])
    classes = table[table.variants.index].assign(kind=np.array(list("abcd"))[utility.argmax(1)])
    assert all("rs90" in terms for terms in fit(classes, "kind ~ .", "MN").selected.values())


def test_formulas_may_name_variants_and_leave_them_out(table):
    result = fit(table, {"mu": "y ~ keep(rs9) + bbs(.) - rs1", "sigma": "~ rs130 + rs5"})
    assert {"rs9", "rs2"} <= set(result.selected["mu"])
    assert "mu-rs1" not in result.params
    assert [n for n in result.params.index if "sigma-rs" in n] == ["sigma-rs130", "sigma-rs5"]
    assert fit(table, "y ~ pc + rs1", select=False).params.equals(
        fit(table.to_pandas(), "y ~ pc + rs1", select=False).params
    )


def test_other_methods_load_a_small_table_and_refuse_a_large_one(table, monkeypatch):
    few = table[["y", "pc", "rs1", "rs2", "rs3"]]
    model = db.BoostedGAMLSS.from_formula("y ~ .", few)
    uses = [
        lambda data: fit(data, mstop=20),
        lambda data: fit(data, select=False),
        lambda data: fit(data, {"mu": "y ~ pc * ."}),
        lambda data: fit(data, {"mu": "y ~ keep(.)"}),
        lambda data: fit(data, "y ~ 0 + ."),
        lambda data: db.BoostedSoftTrees.from_formula("y ~ .", data).fit(3),
    ]
    for use in uses:
        np.testing.assert_allclose(use(few).predict(few), use(few.to_pandas()).predict())
    assert "rs1" in model.probe().selected["mu"]
    monkeypatch.setattr(genome, "MAX_LOADED_CALLS", 100)
    for use in [*uses, lambda _: model.probe(), lambda _: model.split_inference()]:
        with pytest.raises(ValueError, match=r"needs all variants in memory, but .* has 3 for 900"):
            use(few)
    assert "rs201" in fit(table, mstop=30, screening=5).selected["mu"]


def test_results_refit_on_the_last_batch_or_say_why_not(table):
    result = fit(table)
    assert result.get_robustcov_results("HC1").params.equals(result.params)
    sparse = result.deselect(0.2)
    assert set(sparse.selected["mu"]) < set(result.selected["mu"])
    assert_frame_equal(
        sparse.manhattan_table()[["term", "chi2"]], result.manhattan_table()[["term", "chi2"]]
    )
    assert result.bootstrap(3).conf_int().loc["mu-rs1"].min() > 0.2
    with pytest.raises(ValueError, match="Fit the model from the file with cv"):
        result.deselection_path()
    with pytest.raises(ValueError, match="misled by variants"):
        result.model.probe()


def test_effects_average_over_a_table_as_over_its_frame(table):
    result = fit(table)
    effects = (result.marginal_effect("pc", over=own) for own in (table, table.to_pandas()))
    assert_frame_equal(*effects)


def test_held_out_rows_have_no_say_in_a_folds_variants(table):
    train, test = np.arange(600), np.arange(600, N)
    risk = fit(table.iloc[train]).evaluate(table.iloc[test]).nll
    assert fit(table, cv=[(train, test)]).held_out_risk[-1] == pytest.approx(risk, abs=0.01)
    validated = fit(table.iloc[train], validation=table.iloc[test])
    assert validated.held_out_risk[-1] == pytest.approx(risk, abs=0.01)
    assert db.compare("y ~ .", table, ["NO"], cv=[(train, test)]).iloc[0]["nll"] == pytest.approx(
        risk, abs=0.01
    )


def test_a_saved_fit_predicts_from_a_file_with_other_names_order_and_alleles(
    table, cohort, write, tmp_path
):
    result = fit(table)
    result.save(tmp_path / "fit")
    loaded = db.load(tmp_path / "fit")
    strong = result.manhattan_table().query("log10_p < -3").reset_index(drop=True)
    assert_frame_equal(loaded.manhattan_table(), strong)
    assert b"rs1\n" in (saved := (tmp_path / "fit").read_bytes())
    assert saved.count(b"\nrs") < 10
    calls = np.where(cohort[0] < 0, cohort[0], 2 - cohort[0]).T
    lines = [line.replace("A G", "G A").replace("rs", "v") for line in BIM]
    other = db.open_plink(write(calls[::-1], lines[::-1]), cohort[1])
    np.testing.assert_array_equal(loaded.predict(other), result.predict())
    lines[1] = lines[1].replace("G A", "T A")
    with pytest.raises(ValueError, match="'rs1' has the alleles T and A"):
        loaded.predict(db.open_plink(write(calls, lines)))
    with pytest.raises(ValueError, match="no column 'rs1'"):
        loaded.predict(db.open_plink(write(calls[2:], lines[2:]), cohort[1]))


def write_pgen(prefix, calls, lines):
    with pgenlib.PgenWriter(os.fsencode(f"{prefix}.pgen"), N, len(calls), False) as writer:
        for own in calls:
            writer.append_biallelic(np.where(own < 0, np.int8(-9), own))
    rows = [
        f"{c}\t{at}\t{name}\t{b}\t{a}\tNOTE=a b" for c, name, _, at, a, b in map(str.split, lines)
    ]
    header = ["##source=test", "#CHROM\tPOS\tID\tREF\tALT\tINFO"]
    prefix.with_suffix(".pvar").write_text("\n".join(header + rows) + "\n")
    prefix.with_suffix(".psam").write_text("#IID\tSEX\n" + "".join(f"P{i}\t1\n" for i in range(N)))
    return prefix


def test_a_fileset_for_each_chromosome_and_a_pgen_file_give_the_same_fit(
    table, cohort, write, tmp_path
):
    calls, people = cohort
    first, second = write(calls.T[:120], BIM[:120]), write(calls[::-1].T[120:], BIM[120:])
    fam = second.with_suffix(".fam")
    fam.write_text("\n".join(fam.read_text().splitlines()[::-1]))
    write_pgen(tmp_path / "chr10", calls.T[120:], BIM[120:])
    write_pgen(tmp_path / "chr9", calls.T[:120], BIM[:120])
    expected = fit(table)
    for path in ([first, second], tmp_path / "chr*"):
        other = db.open_plink(path, people)
        assert_frame_equal(other.to_pandas(), table.to_pandas())
        assert_frame_equal(fit(other).path, expected.path, check_exact=True)
    fam.write_text(fam.read_text().replace("P5 ", "Q5 "))
    with pytest.raises(ValueError, match=f"{fam.name} must list every sample"):
        db.open_plink([first, second])
    os.truncate(tmp_path / "chr9.pgen", 9000)
    with pytest.raises(OSError, match=r"chr9\.pgen cannot be read"):
        db.open_plink(tmp_path / "chr9")


def test_a_table_is_indexed_as_a_frame_is(table, prefix, cohort):
    data, is_high = table.to_pandas(), table["y"] > 2
    for choose in (
        lambda own: own[is_high], lambda own: own.loc[["P9", "P3"]], lambda own: own[5:9],
        lambda own: own.iloc[[7, 2]][["y", "rs4", "rs30"]],
    ):  # fmt: skip
        assert_frame_equal(choose(pickle.loads(pickle.dumps(table))).to_pandas(), choose(data))
    assert table.shape == data.shape
    assert table["rs3"].equals(data["rs3"])
    some = db.open_plink(prefix, cohort[1][:500], variants=["rs2", "rs1"])
    assert set(fit(some).model.spec.variants) == {"rs1", "rs2"}
    with pytest.raises(ValueError, match="no variant 'rs3' among"):
        some["rs3"]
    assert db.BoostedGAMLSS.from_formula("y ~ .", table, subset=is_high).fit().nobs == is_high.sum()


def stop_in_pass(monkeypatch, number, act):
    """Calls ``act`` before that pass after the first. The list counts the passes."""
    passes, later_pass = [], search.later_pass

    def counted(*arguments):
        passes.append(None)
        if len(passes) == number:
            act()
        return later_pass(*arguments)

    monkeypatch.setattr(search, "later_pass", counted)
    return passes


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("damage", ["was truncated", "has changed", "Ctrl-C"])
def test_a_stopped_fit_goes_on_from_its_checkpoint(damage, table, prefix, cohort, monkeypatch):
    bed, checkpoint = prefix.with_suffix(".bed"), prefix.with_suffix(".checkpoint")
    whole, passes = bed.read_bytes(), stop_in_pass(monkeypatch, 0, None)
    expected, count = fit(table), len(passes)
    damaged = whole[:999] if damage == "was truncated" else whole[:3] + whole[:2:-1]
    stop_in_pass(
        monkeypatch, 2, interrupt if damage == "Ctrl-C" else lambda: bed.write_bytes(damaged)
    )
    stopped = pytest.raises(OSError, match=f"{bed.name} {damage}")
    with pytest.raises(KeyboardInterrupt) if damage == "Ctrl-C" else stopped:
        fit(table, checkpoint=checkpoint)
    bed.write_bytes(whole)
    passes.clear()
    monkeypatch.setattr(search, "first_pass", None)
    result = fit(db.open_plink(prefix, cohort[1]), checkpoint=checkpoint)
    assert len(passes) == count - 1
    assert_frame_equal(result.path, expected.path, check_exact=True)


def test_a_checkpoint_of_other_calls_or_other_rows_misleads_no_fit(table, cohort, write, tmp_path):
    fit(table, checkpoint=tmp_path / "kept")
    other = db.open_plink(write(cohort[0].T[::-1], BIM), cohort[1])
    assert_frame_equal(fit(other, checkpoint=tmp_path / "kept").path, fit(other).path)
    for rows in (table.iloc[1:], table.iloc[::-1]):
        with pytest.raises(ValueError, match="kept is the checkpoint of a fit to other data"):
            fit(rows, checkpoint=tmp_path / "kept")


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint(table, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        stop_in_pass(patch, 1, lambda: patch.setattr(files.os, "fsync", fail))
        with pytest.raises(OSError, match=r"No space left.*kept"):
            fit(table, checkpoint=tmp_path / "kept")
    expected = fit(table)
    monkeypatch.setattr(search, "first_pass", None)
    assert_frame_equal(fit(table, checkpoint=tmp_path / "kept").path, expected.path)


def test_scoring_files_rebuild_the_predictors(table, tmp_path):
    result = fit(table, {"mu": "y ~ .", "sigma": "~ 1"})
    written, data = result.write_scoring_files(tmp_path / "y"), table.to_pandas()
    means = 2 * pd.read_table(tmp_path / "y.afreq", index_col="#ID").ALT_FREQS
    for name, (file, _, constant) in written.iterrows():
        slopes = pd.read_table(file, index_col="ID").BETA
        score = data[slopes.index].astype(float).fillna(means) @ slopes
        rest = constant + result.params.get(f"{name}-pc", 0.0) * data.pc
        np.testing.assert_allclose(score + rest, result.predict(which="linear")[name], atol=1e-12)
    with pytest.raises(ValueError, match="cannot give the term 'C\\(rs1\\)' of mu"):
        fit(table, "y ~ pc + C(rs1)").write_scoring_files(tmp_path / "y")
