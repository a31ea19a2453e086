import io
import zipfile

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import distboost as db


def logistic(unit=1.0, links=None):
    return db.CustomFamily(
        lambda y, mu, sigma: stats.logistic.logpdf(y, mu, unit * sigma),
        links or {"mu": "identity", "sigma": "log"},
        name="logistic",
        cdf=lambda y, mu, sigma: stats.logistic.cdf(y, mu, unit * sigma),
    )


def joined(margin):
    return db.Copula("frank", margins=("NO", margin))


@pytest.mark.parametrize(
    ("formula", "wrap"), [("y ~ x1", lambda family: family), ("x3 + y ~ x1", joined)]
)
def test_a_python_family_is_handed_back(formula, wrap, normal_data, saved):
    data = normal_data[:80]
    result = db.BoostedGAMLSS.from_formula(formula, data, wrap(logistic())).fit(3)
    content = saved(result)
    assert b"lambda" not in content

    def load(family):
        return db.load(io.BytesIO(content), family=family)

    back = load(wrap(logistic()))
    assert_frame_equal(back.predict(data, "params"), result.predict(data, "params"))
    assert str(back.summary()) == str(result.summary())
    with pytest.raises(ValueError, match=r"'logistic', is defined in Python.*family=\.\.\."):
        load(None)
    with pytest.raises(ValueError, match="another density"):
        load(wrap(logistic(unit=1.01)))
    for other in ("LO", logistic(links={"sigma": "log", "mu": "identity"})):
        with pytest.raises(ValueError, match="was fitted with the family"):
            load(wrap(other))


def test_a_built_in_family_cannot_be_swapped(fits, saved):
    content = saved(fits("constant"))
    assert db.load(io.BytesIO(content), family="NO").family.name == "NO"
    with pytest.raises(ValueError, match="was fitted with the family"):
        db.load(io.BytesIO(content), family="LO")


def test_variants_keep_their_alleles_but_only_chosen_ones_their_frequency(tmp_path, saved):
    rng = np.random.default_rng(0)
    calls = rng.choice([0, 1, 2, 3], (6, 100), p=[0.2, 0.05, 0.4, 0.35])  # As PLINK codes them.
    packed = (calls.reshape(6, -1, 4) << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
    (tmp_path / "g.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    (tmp_path / "g.fam").write_text("".join(f"F p{i} 0 0 1 -9\n" for i in range(100)))
    (tmp_path / "g.bim").write_text("".join(f"1 rs{j} 0 {j + 1}00 A G\n" for j in range(6)))
    data = db.read_plink(tmp_path / "g").assign(y=rng.normal(calls[2], 0.3))
    result = db.BoostedGAMLSS.from_formula("y ~ .", data).fit(3)
    back = db.load(io.BytesIO(saved(result)))
    assert_frame_equal(back.predict(data, "params"), result.predict(data, "params"))
    assert_frame_equal(back.manhattan_table(), result.manhattan_table())
    assert back.model.spec.loci == result.model.spec.loci
    assert back.predict(db.read_plink(tmp_path / "g", variants=back)).equals(result.predict())
    text = zipfile.ZipFile(io.BytesIO(saved(result))).read("model.json").decode()
    summaries = result.model.spec.column_summaries
    assert [name for name, each in summaries.items() if repr(each.mean) in text] == ["rs2"]
