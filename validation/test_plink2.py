"""Against the real plink2, which Debian and Ubuntu have as a package. A missing one fails."""

import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from pandas.testing import assert_frame_equal

import distboost as db

N, P = 1500, 300
CAUSAL = [3, 120, 240, 280, 292, 298]


def plink2(*arguments):
    # With the libraries of R's environment in place of its own, it cannot start a thread.
    environment = {name: own for name, own in os.environ.items() if name != "LD_LIBRARY_PATH"}
    command = ["plink2", "--silent", "--threads", "1", *map(str, arguments)]
    subprocess.run(command, env=environment, check=True)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Men, so that they have calls on X and Y, which like those on MT are never heterozygous."""
    rng, prefix = np.random.default_rng(0), tmp_path_factory.mktemp("plink2") / "cohort"
    chromosomes = np.repeat(["1", "2", "X", "Y", "MT"], [140, 130, 20, 5, 5])
    calls = rng.binomial(2, rng.uniform(0.2, 0.8, P), (N, P)).astype(np.int8)
    calls[:, 270:] = 2 * (calls[:, 270:] == 2)
    age, (a, b) = rng.normal(size=N), rng.normal(size=(2, N))
    background = calls @ rng.normal(0, 0.05, P)
    rho = np.tanh(0.5 * calls[:, 50])
    phenotypes = pd.DataFrame({
        "IID": [f"P{i}" for i in range(N)],
        "age": age,
        "a": age + 0.4 * calls[:, CAUSAL].sum(axis=1) + np.exp(0.3 * calls[:, 9]) * a,
        "b": background + 0.5 * calls[:, 200] + rho * a + np.sqrt(1 - rho**2) * b,
    })  # fmt: skip
    calls[rng.uniform(size=calls.shape) < 0.02] = -127
    properties = {
        "iid": phenotypes.IID, "sex": np.ones(N, np.int32), "chromosome": chromosomes,
        "bp_position": 3_000_000 + np.arange(P), "allele_1": ["A"] * P, "allele_2": ["G"] * P,
    }  # fmt: skip
    to_bed(prefix.with_suffix(".bed"), calls, properties)
    return prefix, phenotypes


@pytest.mark.parametrize("formula", ["a + b ~ .", "a + b ~ . + ridge(. - age)"])
def test_plink2_turns_the_scoring_files_into_the_predictors(cohort, formula):
    prefix, phenotypes = cohort
    table, family = db.open_plink(prefix, phenotypes), db.Copula("gaussian", margins=("NO", "NO"))
    result = db.BoostedGAMLSS.from_formula(formula, table.iloc[:1000], family).fit()
    kinds = {result.model.spec.variants.get(name, " ")[0] for name in result.selected["mu1"]}
    assert {"2", "X", "Y", "MT"} <= kinds
    assert ("ridge(. - age)" in result.selected["mu2"]) == ("ridge" in formula)
    result.save(prefix.with_suffix(".fit"))
    written = db.load(prefix.with_suffix(".fit")).write_scoring_files(prefix)
    # PLINK counts the other allele in this copy.
    plink2("--bfile", prefix, "--maj-ref", "force", "--make-pgen", "--out", f"{prefix}-other")
    expected = result.predict(table, which="linear")
    assert_frame_equal(
        result.predict(db.open_plink(f"{prefix}-other", phenotypes), which="linear"), expected
    )
    for name, (file, _, constant) in written.iterrows():
        plink2(
            "--pfile", f"{prefix}-other", "--read-freq", f"{prefix}.afreq",
            "--score", file, "header-read", "cols=scoresums", "--out", prefix,
        )  # fmt: skip
        score = pd.read_table(prefix.with_suffix(".sscore")).BETA_SUM
        rest = constant + result.params[f"{name}-age"] * phenotypes.age
        np.testing.assert_allclose(score + rest, expected[name], atol=2e-5)


def test_the_scores_of_a_mean_are_those_of_plink2s_regression(cohort):
    prefix, phenotypes = cohort
    autosomal = [f"sid{j + 1}" for j in range(270)]
    # PLINK drops the people without a call, so here everybody has one.
    calls = db.read_plink(prefix, variants=autosomal).fillna(0).to_numpy(np.int8)
    to_bed(f"{prefix}-whole.bed", calls, {"iid": phenotypes.IID, "chromosome": ["1"] * 270})
    phenotypes.rename(columns={"IID": "#IID"}).to_csv(f"{prefix}.txt", sep="\t", index=False)
    plink2(
        "--bfile", f"{prefix}-whole", "--pheno", f"{prefix}.txt", "--pheno-name", "a",
        "--covar", f"{prefix}.txt", "--covar-name", "age", "--glm", "hide-covar", "--out", prefix,
    )  # fmt: skip
    t = pd.read_table(f"{prefix}.a.glm.linear", index_col="ID").T_STAT
    table = db.open_plink(f"{prefix}-whole", phenotypes.drop(columns="b"))
    result = db.BoostedGAMLSS.from_formula({"mu": "a ~ keep(age) + ."}, table).fit()
    scores = result.manhattan_table().set_index("term").chi2
    # The score statistic is n times the squared partial correlation.
    np.testing.assert_allclose(scores[t.index], N * t**2 / (t**2 + N - 3), rtol=1e-3, atol=1e-4)


def test_a_multiallelic_variant_counts_its_first_alternative_allele(tmp_path):
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d"
    lines = [
        header,
        "1 5 rs1 A C,T . . . GT 0/1 1/1 1/2 2/2",
        "1 9 rs2 G A . . . GT 0/0 ./. 1|0 1/1",
    ]
    text = "\n".join(["##fileformat=VCFv4.2", *lines]).replace(" ", "\t")
    (tmp_path / "few.vcf").write_text(text + "\n")
    plink2("--vcf", tmp_path / "few.vcf", "--make-pgen", "--out", tmp_path / "few")
    table = db.open_plink(tmp_path / "few")
    assert table.variants[["allele", "other"]].to_numpy().tolist() == [["C", "A"], ["A", "G"]]
    np.testing.assert_array_equal(
        table.to_pandas().T.astype(float), [[1, 2, 1, 0], [0, np.nan, 1, 2]]
    )
