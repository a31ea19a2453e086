"""PLINK's conventions for its files, as PLINK 1.90 and 2.00 read them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import distboost as db

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

N = 400
RNG = np.random.default_rng(0)
G, H = RNG.binomial(2, 0.3, (2, N))
BIM = ["1 rs1 0 100 A G", "1 rs2 0 200 C T"]
PEOPLE = pd.DataFrame({"IID": [f"P{i}" for i in range(N)], "y": G + RNG.normal(size=N)})
ABSENT = np.arange(N) % 10 == 3


@pytest.fixture
def prefix(write):
    return write([G, H], BIM, "F{1} P{0} 0 0 1 -9")


def test_rows_with_the_missing_phenotype_are_not_fitted_or_screened(prefix):
    marked = PEOPLE.assign(y=PEOPLE.y.mask(ABSENT, -9))
    expected = db.BoostedGAMLSS.from_formula(
        "y ~ rs1", db.read_plink(prefix, PEOPLE[~ABSENT])
    ).fit()
    result = db.BoostedGAMLSS.from_formula("y ~ rs1", db.read_plink(prefix, marked)).fit()
    np.testing.assert_allclose(result.params, expected.params)
    screened = db.screen_plink(prefix, marked.assign(y=PEOPLE.y.mask(H == 2, -9)), "y", 1)
    assert screened.variants == ["rs1"]
    assert (marked.y == -9).sum() == 40
    assert db.read_plink(prefix, marked, missing_phenotype=None).y.min() == -9


@pytest.mark.parametrize("dtype", ["int8", "Int64", "float32", "category", "str", "object"])
def test_the_missing_code_is_seen_in_any_column(prefix, dtype):
    covariate = pd.Series(np.where(ABSENT, -9, H)).astype(dtype)
    read = db.read_plink(prefix, PEOPLE.assign(x=covariate)).x
    assert_array_equal(read.astype(float), np.where(ABSENT, np.nan, H))


def test_plinks_words_for_missing_values(prefix):
    table = PEOPLE[:3].assign(site=["a", "NONE", "None"], x=["1.5", "NA", "nan"], z=[1, -1, -9])
    data = db.read_plink(prefix, table)
    assert data.site.isna().tolist() == [False, True, False]
    assert_array_equal(data.x, [1.5, np.nan, np.nan])
    assert_array_equal(db.read_plink(prefix, table, missing_phenotype=-1).z, [1, np.nan, -9])


def test_a_missing_code_among_real_values_is_pointed_out(prefix):
    with pytest.warns(UserWarning, match="'change' is -9 in 1 row.*missing_phenotype=None"):
        db.read_plink(prefix, PEOPLE[:3].assign(change=[-10, -9, -8]))


def test_zero_is_missing_only_in_a_case_control_phenotype(prefix):
    data = db.read_plink(prefix, PEOPLE.assign(PHENO1=H, PHENO2=H > 0, PHENO3=2 * H, smoking=H))
    assert_array_equal(data.PHENO1.isna(), H == 0)
    assert data[["PHENO2", "PHENO3", "smoking"]].notna().all(axis=None)


@pytest.mark.parametrize("missing", [0, -9])
def test_a_response_of_one_and_two_is_control_and_case(prefix, booster, missing, tmp_path):
    is_case = (PEOPLE.y > 1) * 1
    coded = db.read_plink(prefix, PEOPLE.assign(y=(is_case + 1).mask(ABSENT, missing)))
    plain = db.read_plink(prefix, PEOPLE.assign(y=is_case.mask(ABSENT)))
    result, expected = (booster.from_formula("y ~ .", own, "BI").fit() for own in (coded, plain))
    assert result.nobs == 360
    assert_array_equal(result.resid, expected.resid)
    result.save(tmp_path / "fit")
    loaded = db.load(tmp_path / "fit")
    assert_array_equal(loaded.evaluate(coded), expected.evaluate(plain))
    with pytest.raises(ValueError, match="'y' holds 0 and 1, but the model was fitted to PLINK's"):
        loaded.evaluate(plain)


@pytest.mark.parametrize("counts", [(300, 97, 3), (97, 300, 3), (240, 120, 40)])
def test_stray_twos_do_not_turn_controls_into_missing_values(prefix, counts):
    y, options = np.repeat([0, 1, 2], counts), {"family": "BI"}
    message = f"is ambiguous: it is 0 in {counts[0]} rows.*0 is a control.*as in PLINK"
    for read in db.read_plink, db.open_plink:
        with pytest.raises(ValueError, match=f"'PHENO1' {message}"):
            read(prefix, PEOPLE.assign(PHENO1=y))
        with pytest.raises(ValueError, match=f"'y' {message}"):
            db.BoostedGAMLSS.from_formula("y ~ .", read(prefix, PEOPLE.assign(y=y)), **options)
    with pytest.raises(ValueError, match=f"'y' {message}"):
        db.screen_plink(prefix, PEOPLE.assign(y=y), "y", 1, **options)
    coded = db.read_plink(prefix, PEOPLE.assign(y=np.where(y == 0, np.nan, y)))
    result = db.BoostedGAMLSS.from_formula("y ~ rs1", coded, **options).fit()
    assert result.nobs == sum(counts[1:])
    with pytest.raises(ValueError, match=f"'y' {message}"):
        result.evaluate(coded.assign(y=y))


def test_a_count_of_two_is_no_case_without_genotypes_or_in_a_variant(prefix):
    for data in PEOPLE.assign(rs2=H), db.read_plink(prefix, PEOPLE):
        with pytest.raises(ValueError, match="number of trials as bd="):
            db.BoostedGAMLSS.from_formula("rs2 ~ y", data, "BI")


@pytest.mark.parametrize(
    ("bim", "fam"),
    [
        (BIM, "F P{0} 0 0 1 -9 1.5 NA"),
        (BIM, "F P{0} 0 0 1"),
        (["1 rs1 100 A G", "1 rs2 200 C T"], '"F P{0} 0 0 1 -9'),
        ([f" {BIM[0]} ", "", f"{BIM[1]} more"], "F\tP{0}\t0\t0\t1\t-9\t"),
    ],
)
def test_optional_and_further_columns(write, prefix, bim, fam):
    data = db.read_plink(write([G, H], bim, fam), PEOPLE)
    pd.testing.assert_frame_equal(data, db.read_plink(prefix, PEOPLE))


def test_a_negative_position_skips_a_variant(write):
    prefix = write([G, H], ["1 rs1 0 -100 A G", BIM[1]])
    assert_array_equal(db.read_plink(prefix), H[:, None])
    assert db.screen_plink(prefix, PEOPLE, "y", 2).variants == ["rs2"]


@pytest.mark.parametrize("header", [" IID", "IID ", "\ufeff#IID", " iid\t"])
def test_the_header_may_have_spaces(prefix, header):
    table = PEOPLE.rename(columns={"IID": header})
    for given in (table, table.set_index(header)):
        assert_array_equal(db.read_plink(prefix, given).rs1, G)
    assert (
        db.read_plink(prefix, table.rename(columns={header: " eid "}), id="eid").index.name == "eid"
    )


@pytest.mark.parametrize("header", [None, "FID", "#FID", " FID "])
@pytest.mark.parametrize("id", [None, "IID"])
def test_families_stay_in_one_fold(prefix, header, id):
    family = np.arange(N) // 4
    table = PEOPLE.assign(**({header: [f"F{i}" for i in family]} if header else {}))
    screened = db.screen_plink(prefix, table, "y", 1, id=id, groups="FID", cv=3)
    for train, held_out in screened.screen.folds:
        assert set(family[train]).isdisjoint(family[held_out])
    model = db.BoostedGAMLSS.from_formula("y ~ .", screened, groups="FID")
    assert model.fit().selected["mu"] == ["rs1"]
    assert set(model.spec.column_summaries) <= {"rs1", "rs2"}


def test_people_of_family_zero_are_unrelated(write):
    screened = db.screen_plink(write([G, H], BIM, "0 P{0} 0 0 1 -9"), PEOPLE, "y", 1, groups="FID")
    assert [len(held_out) for _, held_out in screened.screen.folds] == [N // 10] * 10


@pytest.mark.parametrize(("header", "groups"), [("#FID", None), ("FID", "FID"), (None, "FID")])
def test_a_model_takes_the_families_of_a_frame_as_its_groups(prefix, header, groups):
    family = [f"F{i // 4}" for i in range(N)]
    data = db.read_plink(prefix, PEOPLE.assign(**{header: family} if header else {}), groups=groups)
    result = db.BoostedGAMLSS.from_formula("y ~ .", data, groups="FID").fit(cv=3)
    plain = db.read_plink(prefix, PEOPLE)
    expected = db.BoostedGAMLSS.from_formula("y ~ .", plain, groups=family).fit(cv=3)
    assert_array_equal(result.held_out_risk, expected.held_out_risk)
    with pytest.raises(ValueError, match="pass groups='FID' to read_plink"):
        db.BoostedGAMLSS.from_formula("y ~ .", plain, groups="FID")


def test_a_time_is_screened_by_its_events_and_not_by_its_censoring(prefix):
    rng = np.random.default_rng(1)
    time, end = rng.exponential(np.exp(0.5 * G)), rng.exponential(np.exp(1.5 * H - 1))
    people = PEOPLE.assign(t=np.minimum(time, end), status=np.where(ABSENT, -9, 1 + (time < end)))
    assert db.screen_plink(prefix, people, "t", 1).variants == ["rs2"]
    assert db.screen_plink(prefix, people, "Surv(t, status)", 1).variants == ["rs1"]
