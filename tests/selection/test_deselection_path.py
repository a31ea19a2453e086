import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold

import distboost as db


@pytest.mark.parametrize("cumulative", [False, True])
def test_each_row_is_a_deselection_scored_on_the_validation_rows(
    additive_fit, simulate, cumulative
):
    validation = simulate(200, 1).query("abs(x2) < 0.98")
    table = additive_fit.deselection_path(
        [0.3, 0, 0.01], validation=validation, cumulative=cumulative
    )
    assert list(table.tau) == [0, 0.01, 0.3]
    for row in table.itertuples():
        sparse = additive_fit.deselect(row.tau, cumulative=cumulative)
        assert row.kept == sparse.selected
        assert row.terms == sum(map(len, sparse.selected.values()))
        assert row.held_out_risk == pytest.approx(sparse.evaluate(validation).nll)


def test_held_out_rows_have_no_say_in_what_their_fold_keeps(normal_data):
    splitter, risks = KFold(4), []
    for train, test in splitter.split(normal_data):
        alone = db.BoostedGAMLSS.from_formula("y ~ .", normal_data.iloc[train]).fit(60)
        risks.append(alone.deselect(0.001).evaluate(normal_data.iloc[test]).nll)
    result = db.BoostedGAMLSS.from_formula("y ~ .", normal_data).fit(60)
    table = result.deselection_path(0.001, cv=splitter)
    assert table.held_out_risk.item() == pytest.approx(np.mean(risks))
    pd.testing.assert_frame_equal(result.deselect(0.2).deselection_path(0.001, cv=splitter), table)


def test_terms_that_all_rows_chose_are_not_cross_validated(normal_model):
    result = normal_model.stability_selection(q=4, cutoff=1, n=6).refit(10)
    with pytest.raises(ValueError, match="would flatter"):
        result.deselection_path()


def test_a_joint_copula_fit_is_deselected_within_each_fold_of_groups(normal_data):
    data = normal_data.assign(z=normal_data.y + normal_data.x4, w=1 + np.arange(400) % 2)
    data["id"], risks = np.arange(400) // 2, []

    def fit(rows):
        family = db.Copula("frank", ("NO", "NO"))
        return db.BoostedGAMLSS.from_formula(
            "y + z ~ x1 + x3", rows, family, "w", groups="id"
        ).fit()

    for train, test in GroupKFold(2).split(data, groups=data.id):
        risks.append(fit(data.iloc[train]).deselect(0.05).evaluate(data.iloc[test]).nll)
    table = fit(data).deselection_path(0.05, cv=GroupKFold(2))
    assert table.held_out_risk.item() == pytest.approx(np.mean(risks), abs=1e-3)
