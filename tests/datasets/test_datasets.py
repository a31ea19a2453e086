import numpy as np
import pytest
from scipy import stats

from distboost import datasets


def test_lipids_are_complete_and_have_no_split_column():
    lipids = datasets.load_lipids()
    assert lipids.shape == (4074, 21)
    assert not lipids.isna().any().any()
    assert lipids.loc[0, ["non_hdl", "hdl", "age", "sex"]].tolist() == [121, 88, 66, "female"]


@pytest.mark.parametrize(
    ("make", "column", "first"),
    [
        (datasets.make_copula_study, "y2", 5.391192668271443),
        (datasets.make_biobank, "hdl", 1.4940820909007178),
        (datasets.make_survey, "hgb", 90.30609529560051),
        (datasets.make_friedman, "y", 8.033803229358748),
    ],
)
def test_a_seed_always_gives_the_same_numbers(make, column, first):
    data, truth = make(200, seed=3)
    assert len(data) == len(truth) == 200
    assert data[column][0] == pytest.approx(first, rel=1e-10)


def test_the_copula_study_follows_its_truth():
    data, truth = datasets.make_copula_study(4000, 4)
    u = stats.norm.cdf(np.log(data.y1), truth.mu1, truth.sigma1)
    v = stats.fisk.cdf(data.y2, truth.sigma2, scale=truth.mu2)
    assert min(stats.kstest(p, "uniform").pvalue for p in (u, v)) > 0.01
    assert stats.kendalltau(u, v)[0] == pytest.approx((1 - 1 / truth.theta).mean(), abs=0.02)
    assert {column for _, column in datasets.INFORMATIVE} == {"x1", "x2", "x3", "x4"}


def test_a_small_biobank_has_int8_allele_counts():
    genotypes = datasets.make_biobank(300, 20)[0].filter(like="snp")
    assert set(genotypes.dtypes) == {np.dtype(np.int8)}
    assert set(np.unique(genotypes)) == {0, 1, 2}
