"""A variant is its position and its two alleles, wherever genotypes enter."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

N = 400
RNG = np.random.default_rng(0)
G, H, NEW, EVEN, NEW_EVEN = (RNG.binomial(2, p, N) for p in (0.2, 0.3, 0.2, 0.48, 0.48))
GAPPY = np.where(np.arange(N) % 20 == 1, -127, G)
NOISE = RNG.normal(0, 0.1, N)
RS1, RS2 = "1 rs1 0 100 A G", "1 rs2 0 200 C T"


def other(calls):
    return np.where(calls < 0, calls, 2 - calls)


def people(y):
    return pd.DataFrame({"IID": [f"P{i}" for i in range(N)], "y": y + NOISE})


def fit(prefix, y=2 * G, formula="y ~ ."):
    data = db.read_plink(prefix, people(y))
    return db.BoostedGAMLSS.from_formula({"mu": formula}, data).fit()


def scores(result, prefix, **options):
    return result.predict(db.read_plink(prefix, variants=result, **options)).to_numpy()


@pytest.fixture
def result(write):
    return fit(write([GAPPY, H], [RS1, RS2]), 2 * np.where(GAPPY < 0, G.mean(), G))


@pytest.mark.parametrize("line", ["1 rs1 0 100 G A", "chr1 rs1 0 100 g a", "0 rs1 0 0 G A"])
def test_concatenated_frames_count_the_first_ones_allele(write, line):
    first = db.read_plink(write([GAPPY], [RS1]), people(2 * G))
    second = db.read_plink(write([other(GAPPY)], [line]), people(2 * G))
    for join in (pd.concat, lambda parts: parts[0].combine_first(parts[1])):
        both = join([first[:150], second[150:]]).loc[first.index]
        assert both.rs1.dtype == first.rs1.dtype
        assert_array_equal(both.rs1.array.calls, GAPPY)
    assert_array_equal(pd.concat([second.rs1[:9], first.rs1[9:]]).array.calls, other(GAPPY))
    fitted = db.BoostedGAMLSS.from_formula("y ~ rs1", both.dropna()).fit()
    assert fitted.params["mu-rs1"] == pytest.approx(2, abs=0.03)
    assert_array_equal(second.rs1.array.calls, other(GAPPY))


def test_a_subset_without_the_minor_allele_joins_and_is_scored(write, result):
    subset = write([0 * G], ["1 rs1 0 100 0 G"])
    both = pd.concat([db.read_plink(subset), db.read_plink(write([2 - G], ["1 rs1 0 100 G A"]))])
    assert_array_equal(both.rs1, np.append(0 * G, G))
    assert_allclose(result.predict(both), np.append(0 * G, 2 * G), atol=0.05)
    assert_allclose(result.predict(db.read_plink(subset)), 0, atol=0.05)
    assert_allclose(scores(result, write([0 * G], ["1 rs1 0 100 0 A"])), 4, atol=0.05)


@pytest.mark.parametrize("line", ["1 rs1 0 100 A T", "2 rs1 0 100 A G", "1 rs1 0 101 A G"])
def test_another_variant_of_the_same_name_is_refused_everywhere(write, result, line):
    prefix = write([G, H], [line, RS2])
    data = db.read_plink(prefix, people(G))
    both = pd.concat([db.read_plink(write([G, H], [RS1, RS2]), people(G)), data])
    attempts = (
        lambda: db.read_plink(prefix, variants=result),
        lambda: result.predict(data),
        lambda: result.predict(data.iloc[0]),
        lambda: result.predict(both),
        lambda: result.model.fit(validation=data),
        lambda: db.BoostedGAMLSS.from_formula("y ~ .", pd.concat([both[::2], data])),
    )
    for attempt in attempts:
        with pytest.raises(ValueError, match=r"'rs1' (has the alleles A and T|is A/G at|joins)"):
            attempt()
    assert db.BoostedGAMLSS.from_formula("y ~ rs2", both).exog_names


def test_a_variant_that_the_fit_does_not_use_may_differ(write, result):
    assert result.selected["mu"] == ["rs1"]
    prefix = write([G, H], [RS1, "1 rs2 0 200 C A"])
    assert_allclose(scores(result, prefix), 2 * G, atol=0.05)


def test_columns_side_by_side_are_not_recounted(write):
    data = db.read_plink(write([G, H], ["1 a 0 100 A AT", "1 b 0 100 AT A"]))
    assert_array_equal(data.sum(axis=1), G + H)
    assert_array_equal(data.melt().value, np.append(G, H))
    assert data.iloc[3].tolist() == [G[3], H[3]]


def test_a_missing_call_in_one_row_takes_the_mean(result):
    expected = result.predict().iloc[1]
    assert expected == pytest.approx(2 * G.mean(), abs=0.05)
    row = {"rs1": -127, "rs2": 0}
    for given in (row, [row], pd.Series(row), pd.Series(row, dtype="int8"), pd.DataFrame([row])):
        assert result.predict(given).item() == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"'rs1' has the value -9, but"):
        result.predict({"rs1": -9, "rs2": 0})


def test_a_missing_call_in_one_row_of_a_plain_array_takes_the_mean():
    calls = np.column_stack([GAPPY, H]).astype(np.int8)
    result = db.BoostedGAMLSS(2 * GAPPY.clip(0) + 5 * NOISE, calls).fit()
    for row in (calls[1], calls[1].tolist(), calls[1:2].astype(float)):
        assert result.predict(row).item() == pytest.approx(result.predict().iloc[1])


@pytest.mark.parametrize("phenotypes", [None, people(G), people(G).assign(site="a")])
def test_one_row_knows_which_allele_it_counts(write, result, phenotypes):
    prefix = write([other(GAPPY), H], ["1 rs1 0 100 G A", RS2])
    data, aligned = (db.read_plink(prefix, phenotypes, variants=v) for v in (None, result))
    rows = (
        data.iloc[0],
        data.loc["P7"].to_frame().T,
        next(data.iterrows())[1],
        pd.concat([data, aligned]).iloc[0],
    )
    for row in rows:
        with pytest.raises(ValueError, match="'rs1' counts allele G"):
            result.predict(row)
    for i in range(3):
        assert result.predict(aligned.iloc[i]).item() == pytest.approx(result.predict().iloc[i])


@pytest.mark.parametrize(
    ("trained", "found"),
    [("X", "23"), ("23", "chrX"), ("XY", "PAR1"), ("26", "chrM"), ("24", "y"), ("chr7", "07")],
)
@pytest.mark.parametrize("names", [(".", "."), ("rs1", "rs1"), ("rs1", "."), (".", "rs1")])
def test_variants_are_found_whatever_files_call_them(write, trained, found, names):
    result = fit(write([G], [f"{trained} {names[0]} 0 100 A G"]))
    swapped = write([H, 2 - NEW], [RS2, f"{found} {names[1]} 0 100 G A"])
    assert_allclose(scores(result, swapped), 2 * NEW, atol=0.05)
    data = db.read_plink(write([NEW], [f"{found} {names[1]} 0 100 A G"]))
    assert_allclose(result.predict(data), 2 * NEW, atol=0.05)
    assert result.predict(data.iloc[0]).item() == pytest.approx(2 * NEW[0], abs=0.05)


@pytest.mark.parametrize("ids", [("rs1", "rs1"), (".", "."), ("rs1", "rs1_A")])
def test_a_file_may_split_a_variant_by_allele(write, result, ids):
    prefix = write([H, 2 - NEW], [f"1 {ids[0]} 0 100 T G", f"1 {ids[1]} 0 100 G A"])
    assert_allclose(scores(result, prefix), 2 * NEW, atol=0.05)


@pytest.mark.parametrize("id", [".", "rs1"])
def test_an_insertion_and_a_deletion_are_two_variants(write, id):
    insertion, deletion = f"1 {id} 0 100 AT A", f"1 {id} 0 100 A AT"
    both = fit(write([G, H], [insertion, deletion]), 2 * G - H)
    assert set(both.model.spec.variants) == {"1:100:AT:A", "1:100:A:AT"}
    target = write([G, NEW], [deletion, insertion])
    assert_allclose(scores(both, target), 2 * NEW - G, atol=0.1)
    one = fit(write([G], [insertion]))
    assert_allclose(scores(one, target), 2 * NEW, atol=0.05)
    assert_allclose(scores(one, write([2 - NEW], [deletion])), 2 * NEW, atol=0.05)
    with pytest.raises(ValueError, match=r"'1:100:A:AT' is A/AT.*may be a deletion"):
        scores(both, write([G], [insertion]))


def test_a_repeated_variant_matters_only_if_its_calls_differ_and_are_needed(write, result):
    prefix = write([G, H, NEW], [RS1, RS2, RS2])
    assert list(db.read_plink(prefix)) == ["rs1", "1:200:C:T", "1:200:C:T#2"]
    assert list(db.read_plink(prefix, variants="rs1")) == ["rs1"]
    assert_array_equal(db.read_plink(prefix, variants="rs2"), np.column_stack([H, NEW]))
    assert_allclose(scores(result, prefix), 2 * G, atol=0.05)
    assert_allclose(scores(fit(prefix, NEW), prefix), NEW, atol=0.05)
    agreeing = write([GAPPY, 2 - G], [RS1, "1 rs1 0 100 G A"])
    assert_allclose(scores(result, agreeing), 2 * G, atol=0.05)
    with pytest.raises(ValueError, match=r"'rs1' could be any of.*whose calls differ"):
        scores(result, write([G, H], [RS1, RS1]))


def test_rs_numbers_are_followed_to_another_genome_build(write, result):
    prefix = write([NEW, H, G], ["1 rs1 0 150 A G", "1 rs2 0 250 C T", "1 rs3 0 100 A G"])
    for variants in (result, None):
        with pytest.warns(UserWarning, match="another genome build"):
            predicted = result.predict(db.read_plink(prefix, variants=variants))
        assert_allclose(predicted, 2 * NEW, atol=0.05)


@pytest.mark.parametrize("formula", ["y ~ rs1", "y ~ C(rs1)"])
@pytest.mark.parametrize(("own", "swapped"), [("A T", "T A"), ("G C", "C G")])
def test_frequencies_tell_the_strand_of_a_palindromic_variant(
    write, tmp_path, own, swapped, formula
):
    own, swapped = f"1 rs1 0 100 {own}", f"1 rs1 0 100 {swapped}"
    fit(write([G], [own]), formula=formula).save(tmp_path / "fit")
    result = db.load(tmp_path / "fit")
    for same in (write([NEW], [own]), write([2 - NEW], [swapped])):
        assert_allclose(scores(result, same), 2 * NEW, atol=0.1)
    for flipped in (write([NEW], [swapped]), write([2 - NEW], [own])):
        with pytest.warns(UserWarning, match="'rs1' show that they are on the other strand"):
            assert_allclose(scores(result, flipped), 2 * NEW, atol=0.1)
    with pytest.warns(UserWarning, match="'rs1' mirror those in training"):
        result.predict(db.read_plink(flipped))
    as_named = db.read_plink(flipped, variants=result, strand="same")
    assert_array_equal(as_named.rs1, 2 - NEW)


def test_a_strand_in_doubt_is_named_and_not_flipped(write):
    line = ["1 rs1 0 100 A T"]
    training = write([EVEN], line)
    common, rare = fit(training, 2 * EVEN), fit(write([G], line))
    for result, calls in ((common, NEW_EVEN), (rare, np.full(3, 2))):
        with pytest.warns(UserWarning, match="'rs1' cannot tell their strand"):
            assert_allclose(scores(result, write([calls], line)), 2 * calls, atol=0.05)
    assert_allclose(scores(common, training), 2 * EVEN, atol=0.05)
    carriers = db.read_plink(write([NEW], line), people(G)[NEW == 2], variants=rare)
    assert_allclose(rare.predict(carriers), 4, atol=0.05)


def test_other_alleles_on_the_other_strand_are_refused_with_the_remedy(write, result):
    with pytest.raises(ValueError, match=r"alleles T and C.*plink --flip"):
        scores(result, write([G], ["1 rs1 0 100 T C"]))


def test_a_model_that_knows_one_allele_still_reads_files(write):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = db.load(Path(__file__).parents[2] / "io" / "fixtures" / "genotypes.distboost")
    calls = {"rs0": G, "rs1": H, "rs2": NEW}
    expected = result.predict(calls)
    assert expected.nunique() > 1
    lines = [f"1 rs{j} 0 {j + 1}00" for j in range(3)]
    same = write(list(calls.values()), [f"{line} A G" for line in lines])
    assert_allclose(result.predict(db.read_plink(same)), expected)
    swapped = write([2 - own for own in calls.values()], [f"{line} G A" for line in lines])
    assert_allclose(scores(result, swapped), expected)
    assert_allclose(result.predict(db.read_plink(swapped)), expected)


@pytest.mark.parametrize("alleles", [("A", "T"), ("A", "AT")])
def test_a_frame_is_not_recounted_if_it_may_be_another_strand_or_indel(write, alleles):
    result = fit(write([G], ["1 rs1 0 100 {} {}".format(*alleles)]))
    swapped = write([2 - G], ["1 rs1 0 100 {1} {0}".format(*alleles)])
    with pytest.raises(ValueError, match=r"counts allele A?T.*variants=result"):
        result.predict(db.read_plink(swapped))
    assert_allclose(scores(result, swapped), result.predict())
