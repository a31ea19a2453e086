import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import StratifiedKFold

import distboost as db

N, P = 203, 60
IDS = [f"{i:04}" for i in range(N)]


def write_fileset(prefix, calls, ids=IDS, alleles="A G"):
    """By the format's definition: two bits a call, four people a byte, variant by variant."""
    bits = np.select([calls == 2, calls == 1, calls == 0], [0, 2, 3], 1).T
    bits = np.pad(bits, ((0, 0), (0, -len(calls) % 4))).reshape(calls.shape[1], -1, 4)
    packed = (bits << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    prefix.with_suffix(".fam").write_text("".join(f"F {i} 0 0 1 -9\n" for i in ids))
    lines = (f"{1 + j // 40}\trs{j} 0 {1000 * j} {alleles}\r\n" for j in range(calls.shape[1]))
    prefix.with_suffix(".bim").write_text("".join(lines))
    return prefix


@pytest.fixture(scope="module")
def calls():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.2, 0.5, P), (N, P)).astype(np.int8)
    calls[:, 7] = 0
    return np.where(rng.uniform(size=(N, P)) < 0.03, np.int8(-127), calls)


@pytest.fixture(scope="module")
def filled(calls):
    frame = pd.DataFrame(np.where(calls < 0, np.nan, calls)).add_prefix("rs")
    return frame.fillna(frame.mean())


@pytest.fixture(scope="module")
def people(filled):
    noise = np.random.default_rng(1).normal(size=(3, N))
    y, other = filled.rs3 - filled.rs50 + noise[0], filled.rs9 + noise[1]
    return pd.DataFrame({"IID": IDS, "y": y, "other": other, "age": noise[2]})


@pytest.fixture
def prefix(tmp_path, calls):
    return write_fileset(tmp_path / "cohort", calls)


@pytest.mark.parametrize("id_type", [str, int, float])
def test_phenotypes_are_joined_by_id(prefix, people, calls, id_type):
    some = people.astype({"IID": id_type}).iloc[[90, 3, 202]]
    data = db.read_plink(prefix.with_suffix(".bed"), some, variants=["rs41", "rs2"])
    assert list(data.columns) == ["y", "other", "age", "rs41", "rs2"]
    assert data.index.tolist() == some.IID.tolist()
    np.testing.assert_array_equal(data.rs41.array.calls, calls[[90, 3, 202], 41])
    assert data.rs41.memory_usage(index=False) == 3


def test_genotype_columns_behave_as_numbers_in_pandas(prefix, people, calls):
    data = db.read_plink(prefix, people)
    plain = pd.Series(np.where(calls[:, 3] < 0, np.nan, calls[:, 3]), data.index, name="rs3")
    pd.testing.assert_series_equal(2 - data.rs3 * 100, 2 - plain * 100)
    pd.testing.assert_series_equal(data.rs3.astype(float), plain)
    assert data.rs3.describe().tolist() == pytest.approx(plain.describe().tolist())
    assert data[["rs3", "y"]].mean()["rs3"] == pytest.approx(plain.mean())
    assert data.rs3.value_counts().tolist() == plain.value_counts().tolist()
    assert data.groupby("rs3").y.mean().tolist() == data.y.groupby(plain).mean().tolist()
    assert data.groupby(data.y > 0).rs3.sum().tolist() == plain.groupby(data.y > 0).sum().tolist()
    assert len(data[data.rs3 > 0]) == (plain > 0).sum()
    assert data.reindex(["nobody"]).rs3.isna().all()
    assert "genotype" in repr(data.rs3)


def test_missing_calls_take_the_mean_however_the_frame_was_split(prefix, people, filled):
    data = db.read_plink(prefix, people)
    data = pickle.loads(pickle.dumps(pd.concat([data.iloc[:50], data[np.arange(N) >= 50].copy()])))
    model = db.BoostedGAMLSS.from_formula("y ~ . + rs3:age", data)
    assert model._data.rows.n_dropped == 0
    assert model._data.rows.frame["rs3"].values.dtype == np.int8
    assert model.spec.variants["rs41"] == ("2", 41_000)
    result = model.fit(20)
    plain = people.drop(columns="IID").join(filled)
    expected = db.BoostedGAMLSS.from_formula("y ~ . + rs3:age", plain).fit(20)
    np.testing.assert_allclose(result.params, expected.params, atol=1e-9)
    np.testing.assert_allclose(result.predict(data.iloc[:9]), expected.predict()[:9])
    np.testing.assert_allclose(result.predict(data.astype(float)), expected.predict())
    assert "took the variant's mean" in " ".join(str(result.summary()).split())


def test_missing_calls_are_recognised_in_bed_readers_own_array(people, calls, filled):
    result = db.BoostedGAMLSS(people.y.to_numpy(), calls).fit(10)
    expected = db.BoostedGAMLSS(people.y.to_numpy(), filled.to_numpy()).fit(10)
    np.testing.assert_allclose(result.params, expected.params, atol=1e-9)


def test_a_variant_used_as_a_factor_drops_its_missing_calls(prefix, people, calls):
    model = db.BoostedGAMLSS.from_formula("y ~ C(rs3) + rs4", db.read_plink(prefix, people))
    assert model._data.rows.n_dropped == (calls[:, 3] < 0).sum()


def test_another_file_may_count_the_other_allele(prefix, people, calls, tmp_path):
    result = db.BoostedGAMLSS.from_formula("y ~ .", db.read_plink(prefix, people)).fit(10)
    other = write_fileset(tmp_path / "b", np.where(calls < 0, calls, 2 - calls), alleles="G A")
    np.testing.assert_array_equal(result.predict(db.read_plink(other, people)), result.predict())
    aligned = db.read_plink(other, people, variants=result)
    np.testing.assert_array_equal(result.predict(aligned), result.predict())
    with pytest.raises(ValueError, match="alleles C and T, but the model counts A"):
        db.read_plink(write_fileset(tmp_path / "c", calls, alleles="C T"), variants=result)


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".bed", lambda data: data[:-1], r"cohort\.bed has 3,062 bytes.*truncated"),
        (".bed", lambda data: b"", r"cohort\.bed does not start"),
        (".bim", lambda data: data[: data.index(b"2\trs59")], r"59 variants of cohort\.bim"),
        (".bim", lambda data: data[:-6], r"cohort\.bim must have 6 fields"),
        (".bim", lambda data: data.replace(b" 1000 ", b" x "), r"cohort\.bim has the position 'x'"),
        (".fam", lambda data: b"", r"cohort\.fam cannot be read"),
        (".fam", lambda data: data.replace(b"F 0", b"F S"), r"203 of the 203.*cohort\.fam.*'S000'"),
        (".fam", lambda data: data.replace(b"0005", b"x"), r"1 of the 203.*'0005'.*unmatched="),
        (".fam", lambda data: data.replace(b"0005", b"0006"), r"cohort\.fam has several.*'0006'"),
    ],
)
def test_a_damaged_fileset_is_refused_by_name(prefix, people, suffix, damage, message):
    path = prefix.with_suffix(suffix)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        db.read_plink(prefix, people)


def test_ids_may_be_named_paired_or_partly_unmatched(prefix, people):
    assert len(db.read_plink(prefix, people.set_index("IID").rename_axis("eid"), id="eid")) == N
    assert db.read_plink(prefix, people.assign(FID="F")).index.names == ["FID", "IID"]
    assert len(db.read_plink(prefix, people.replace("0005", "x"), unmatched="drop")) == N - 1
    with pytest.raises(ValueError, match="several rows for the ID '0006'"):
        db.read_plink(prefix, people.replace("0005", "0006"))


def best_by_regression(calls, responses, covariate, k):
    """By partial correlation, which ranks as the p-values of multiple regression do."""
    frame = pd.DataFrame(np.where(calls < 0, np.nan, calls))
    x = frame.fillna(frame.mean()).loc[:, frame.std() > 0]

    def left(values):
        line = stats.linregress(covariate, values)
        return values - line.intercept - line.slope * covariate

    strengths = (x.apply(left).corrwith(pd.Series(left(y))).abs() for y in responses.T)
    return [f"rs{j}" for j in sorted({j for own in strengths for j in own.nlargest(k).index})]


#: Its one parameter makes the scores those of least squares.
NORMAL_MEAN = {"mu": "y ~ ."}


def test_screening_ranks_as_regression_does_on_each_folds_rows(prefix, people, calls, filled):
    age = (people.age + 2 * filled.rs20 - 2 * filled.rs3).to_numpy()
    people = people.assign(age=age, y=people.y + 3 * age).drop(columns="other")
    model = db.BoostedGAMLSS.from_formula(NORMAL_MEAN, db.open_plink(prefix, people))
    screen, y = model.fit(screening=5, cv=3)._data.rows.screen, people[["y"]].to_numpy()
    assert list(screen.passed) == best_by_regression(calls, y, age, 5)
    for (train, _), passed in zip(screen.folds, screen.passed_in_fold, strict=True):
        assert list(passed) == best_by_regression(calls[train], y[train], age[train], 5)


def test_in_screening_a_weight_counts_as_copies(prefix, people):
    table, weights = db.open_plink(prefix, people), np.arange(N) % 3
    weighted = db.BoostedGAMLSS.from_formula("y ~ .", table, weights=weights)
    copied = db.BoostedGAMLSS.from_formula("y ~ .", table.iloc[np.arange(N).repeat(weights)])
    one, other = (m.fit(3, screening=9).manhattan_table(which="scores") for m in (weighted, copied))
    np.testing.assert_allclose(one.chi2, other.chi2, atol=1e-3, rtol=1e-3)


def test_screen_plink_adjusts_for_the_other_phenotypes_unless_told_which(prefix, people, filled):
    # Beside its proxy, rs3 adds nothing.
    people = people.assign(
        proxy=filled.rs3.mask(people.index == 5), note=[f"seen {i}" for i in IDS], empty=np.nan
    )
    adjusted = db.screen_plink(prefix, people, "y", 1, cv=None)
    assert adjusted.variants == ["rs50"]
    with pytest.warns(UserWarning, match="adjusted for 'proxy', but the model is not"):
        db.BoostedGAMLSS.from_formula("y ~ . - proxy - note", adjusted)
    plain = db.screen_plink(prefix, people, ["y", "other"], 2, covariates="age", cv=None)
    assert {"rs3", "rs9", "rs50"} <= set(plain.variants)


def test_screening_on_disk_and_in_memory_give_one_fit(prefix, people):
    screened = db.screen_plink(prefix, people, "y", k=4, cv=3, seed=5)
    on_disk = db.BoostedGAMLSS.from_formula("y ~ .", screened).fit(step="optimal")
    model = db.BoostedGAMLSS.from_formula("y ~ .", db.read_plink(prefix, people))
    in_memory = model.fit(step="optimal", screening=4, cv=3, seed=5)
    np.testing.assert_allclose(on_disk._record.stop.curve, in_memory._record.stop.curve)
    np.testing.assert_allclose(on_disk.predict(), in_memory.predict())
    for result in (on_disk.at(300), in_memory.at(300), model.fit(300, screening=4)):
        used = {term for terms in result.selected.values() for term in terms}
        assert used == {"age", "other", *screened.variants}
        assert "passed screening" in " ".join(str(result.summary()).split())
    with pytest.raises(ValueError, match="Pass cv to the screening"):
        on_disk.model.fit(cv=5)


def test_screening_on_disk_and_in_memory_give_one_joint_fit(prefix, people):
    screened = db.screen_plink(prefix, people, "y", k=4, cv=None)
    on_disk = db.BoostedGAMLSS.from_formula("y ~ .", screened).fit()
    model = db.BoostedGAMLSS.from_formula("y ~ .", db.read_plink(prefix, people))
    assert {"rs3", "rs50"} <= set(on_disk.selected["mu"]) <= {"age", "other", *screened.variants}
    np.testing.assert_allclose(on_disk.predict(), model.fit(screening=4).predict())


@pytest.fixture(scope="module")
def many_variants():
    """Of 2,000 variants the first three have an effect. The last 400 rows are for testing."""
    rng = np.random.default_rng(4)
    calls = rng.binomial(2, 0.3, (800, 2000)).astype(np.int8)
    y = calls[:, :3] @ [0.6, -0.6, 0.6] + rng.normal(size=800)
    return db.BoostedGAMLSS(y[:400], calls[:400]), (y[400:], calls[400:])


@pytest.mark.parametrize("k", [10, 150])
def test_a_joint_fit_is_not_misled_by_screened_variants(many_variants, k):
    model, test = many_variants
    result = model.fit(screening=k)
    assert {"x1", "x2", "x3"} <= set(result.selected["mu"])
    assert sum(map(len, result.selected.values())) <= 4
    assert result.evaluate(test).nll < model.fit().evaluate(test).nll + 0.01


def test_a_fold_of_a_joint_fit_may_choose_a_variant_that_passed_in_it_alone():
    rng = np.random.default_rng(0)
    calls, is_early = rng.binomial(2, 0.4, (600, 6)).astype(np.int8), np.arange(600) < 200
    y = 2 * np.where(is_early, calls[:, 0], calls[:, 1]) + rng.normal(size=600)
    fold = [(np.arange(100), np.arange(100, 200))]
    result = db.BoostedGAMLSS(y, calls).fit(screening=1, cv=fold)
    assert result.selected["mu"] == ["x2"]
    alone = db.BoostedGAMLSS(y[:100], calls[:100]).fit(screening=1)
    risk = alone.evaluate((y[100:200], calls[100:200])).nll
    assert result.held_out_risk[-1] == pytest.approx(risk, abs=0.01)
    assert result.deselection_path([0.0]).held_out_risk[0] == pytest.approx(risk, abs=0.01)


def test_a_joint_fit_uses_the_screenings_folds_if_asked_to(prefix, people):
    on_disk = db.BoostedGAMLSS.from_formula("y ~ .", db.screen_plink(prefix, people, "y", 4, cv=3))
    model = db.BoostedGAMLSS.from_formula("y ~ .", db.read_plink(prefix, people))
    expected = model.fit(screening=4, cv=3).held_out_risk
    np.testing.assert_allclose(on_disk.fit(cv=3).held_out_risk, expected, rtol=1e-4)


@pytest.mark.parametrize("coding", [(0, 1), (1, 2)])
def test_a_binary_covariate_among_plain_calls_is_not_screened_out(coding):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.binomial(2, 0.3, (500, 8))).add_prefix("v")
    data["sex"] = rng.choice(coding, 500)
    data["y"] = rng.normal(2 * data.v0 + data.sex)
    assert db.BoostedGAMLSS.from_formula("y ~ .", data).fit(screening=1).selected["mu"] == [
        "sex", "v0"
    ]  # fmt: skip
    inbred = data.filter(like="v").clip(upper=1).assign(y=data.y)
    assert db.BoostedGAMLSS.from_formula("y ~ .", inbred).fit(screening=1).selected["mu"] == ["v0"]


def test_a_kept_variant_need_not_pass_the_screening(prefix, people):
    model = db.BoostedGAMLSS.from_formula("y ~ keep(rs9) + .", db.read_plink(prefix, people))
    assert "rs9" in model.fit(screening=2).selected["mu"]


def test_a_splitter_may_stratify_the_screening_by_the_response(prefix, people):
    cases = people.assign(y=(np.arange(N) < 30) * 1)
    screened = db.screen_plink(prefix, cases, "y", 4, cv=StratifiedKFold(3))
    assert [cases.y[held_out].sum() for _, held_out in screened.screen.folds] == [10, 10, 10]


def test_screening_in_the_folds_finds_no_signal_in_noise():
    rng = np.random.default_rng(0)
    calls, y = rng.binomial(2, 0.3, (100, 1500)).astype(np.int8), rng.normal(size=100)
    honest = db.BoostedGAMLSS(y, calls).fit(40, screening=15, cv=5)._record.stop.curve
    best = np.argsort(-np.abs(stats.zscore(calls).T @ (y - y.mean())))[:15]
    leaky = db.BoostedGAMLSS(y, calls[:, best]).fit(40, cv=5)._record.stop.curve
    assert leaky[-1] < leaky[0]
    assert honest[-1] > honest[0]


def test_held_out_responses_have_no_say_in_a_folds_screening(prefix, people):
    folds = [(np.arange(100), np.arange(100, N))]
    tampered = people.assign(y=people.y.where(people.index < 100, 50 * people.other))
    before, after = (
        db.screen_plink(prefix, p, "y", 6, cv=folds).screen for p in (people, tampered)
    )
    assert before.passed != after.passed
    assert before.passed_in_fold == after.passed_in_fold


def test_screened_folds_keep_groups_whole_and_the_model_takes_them_over(prefix, people):
    home = pd.Series(np.arange(N) // 5).mask(people.index == 9)
    people = people.assign(home=home, w=1 + np.arange(N) % 2)
    screened = db.screen_plink(prefix, people, "y", 4, weights="w", groups="home", cv=3)
    for train, held_out in screened.screen.folds:
        assert set(home[train]).isdisjoint(home[held_out])
    model = db.BoostedGAMLSS.from_formula("y ~ .", screened)
    assert {"w", "home"}.isdisjoint(model.exog_names)
    assert model.fit().nobs == N - 1
    np.testing.assert_array_equal(model.weights, people.w.drop(9))
    with pytest.raises(ValueError, match="Pass groups to screen_plink"):
        db.BoostedGAMLSS.from_formula("y ~ .", screened, groups="age")
    with pytest.raises(ValueError, match="Trees do not use the folds"):
        db.BoostedSoftTrees.from_formula("y ~ .", screened)
    with pytest.raises(ValueError, match="Too few groups"):
        db.screen_plink(prefix, people.assign(FID="F"), "y", 4, groups="FID")


@pytest.mark.parametrize("booster", [db.BoostedGAMLSS, db.BoostedSoftTrees])
def test_a_saved_fit_to_genotypes_reads_and_predicts_a_file(booster, prefix, people, tmp_path):
    data = db.read_plink(prefix, people)
    result = booster.from_formula("y ~ . - other - age", data[:150]).fit(validation=data[150:])
    sparse = result.deselect(0.1)
    assert {"rs3", "rs50"} <= set(sparse.selected["mu"])
    sparse.save(tmp_path / "fit")
    loaded = db.load(tmp_path / "fit")
    predicted = loaded.predict(db.read_plink(prefix, variants=loaded))
    np.testing.assert_array_equal(predicted, sparse.predict(data))
