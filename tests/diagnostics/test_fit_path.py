import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db
from distboost.data.calls import GenotypeArray, Locus


@pytest.mark.parametrize("method", ["noncyclic", "cyclic"])
def test_risk_curves_are_the_scores_at_each_stop(normal_model, simulate, method):
    held_out = simulate(200, seed=5)
    result = normal_model.fit(12, method=method, validation=held_out)
    table = result.risk_table()
    assert table.step.tolist() == list(range(13))
    for stop in (0, 5, 12):
        assert table.training[stop] == pytest.approx(result.at(stop).evaluate().nll)
        assert table.held_out[stop] == pytest.approx(result.at(stop).evaluate(held_out).nll)


def test_folds_go_on_past_the_stop(normal_model):
    result = normal_model.fit(step="optimal", cv=4)
    table = result.risk_table()
    assert (
        table.index[-1]
        > table.held_out.idxmin()
        >= result.mstop
        == table.training.last_valid_index()
    )
    assert_allclose(table.filter(like="fold_").mean(axis=1), table.held_out)


def test_paths_pass_through_the_coefficients_at_each_stop(normal_fit):
    paths = normal_fit.coefficient_paths()
    for stop in (3, 30, 80):
        latest = paths[paths["update"] <= stop].groupby(["parameter", "coefficient"]).value.last()
        params = normal_fit.at(stop).params.drop(["mu-1", "sigma-1"])
        found = latest.set_axis(latest.index.map("-".join)).reindex(params.index, fill_value=0)
        assert_allclose(found, params)


def test_a_joint_fits_risk_and_paths_go_by_term(joint_fit):
    table, path = joint_fit.risk_table(), joint_fit.path
    assert table[["parameter", "term"]][1:].to_numpy().tolist() == path.to_numpy()[:, :2].tolist()
    ends = [fit.evaluate().nll for fit in (joint_fit.at(0), joint_fit)]
    assert_allclose(table.training.iloc[[0, -1]], ends, rtol=1e-4)
    paths = joint_fit.coefficient_paths()
    assert_allclose(paths.value, joint_fit.params[paths.parameter + "-" + paths.coefficient])
    assert paths.term.tolist() == path.term[paths["update"] - 1].tolist()


def test_contributions_mark_what_deselection_keeps(normal_fit):
    table, sparse = normal_fit.contributions(0.05), normal_fit.deselect(0.05)
    assert_allclose(table.threshold, 0.05 * (normal_fit.risk[0] - normal_fit.risk[-1]))
    kept = table[table.kept].groupby("parameter").term.agg(set).to_dict()
    assert kept == {name: set(terms) for name, terms in sparse.selected.items()}
    assert not table.kept.all()
    pd.testing.assert_frame_equal(sparse.contributions(), table)


@pytest.fixture(scope="module")
def variants_fit():
    data, _ = db.datasets.make_biobank(400, 5)
    return db.BoostedGAMLSS.from_formula("ldl ~ . - hdl", data, family="LOGNO").fit(60)


def test_manhattan_has_the_absolute_slopes_of_both_fits(variants_fit):
    sparse = variants_fit.deselect(0.2)
    table = sparse.manhattan_table()
    names = table.parameter + "-" + table.term
    assert_allclose(table.before, variants_fit.params[names].abs())
    assert_allclose(table.after, sparse.params[names].abs())
    assert 0 < np.count_nonzero(table.after) < np.count_nonzero(table.before)
    assert "after" not in variants_fit.manhattan_table()


def test_positions_order_the_variants_in_each_form(variants_fit):
    loci = {"snp1": ("X", 5), "snp2": ("10", 9), "snp3": ("2", 70), "snp4": ("2", 8), "z": ("1", 1)}
    frame = pd.DataFrame.from_dict(loci, "index", columns=["chromosome", "position"])
    for positions in (loci, frame, frame.reset_index(names="variant")):
        table = variants_fit.manhattan_table(positions, "mu")
        assert table.term.tolist() == ["snp4", "snp3", "snp2", "snp1"]
        assert table.position.tolist() == [8, 70, 9, 5]
        assert_allclose(table.before, variants_fit.params["mu-" + table.term].abs())
    with pytest.raises(ValueError, match="names none of the model's terms"):
        variants_fit.manhattan_table(frame.reset_index(drop=True))
    with pytest.raises(ValueError, match="more than one place"):
        variants_fit.manhattan_table(frame.rename(index={"z": "snp1"}))


def test_genotypes_bring_their_own_positions():
    data, _ = db.datasets.make_biobank(200, 2)
    data["snp1"] = GenotypeArray(data.snp1.to_numpy(), Locus("7", 100, "A"))
    data["snp2"] = GenotypeArray(data.snp2.to_numpy(), Locus("3", 200, "C"))
    table = db.BoostedGAMLSS.from_formula("ldl ~ .", data).fit(5).manhattan_table(parameter="mu")
    assert table[["term", "chromosome"]].to_numpy().tolist() == [["snp2", "3"], ["snp1", "7"]]
