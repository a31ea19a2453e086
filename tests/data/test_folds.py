import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

import distboost as db
from distboost.data.folds import Copies
from distboost.fit.holdout import model_folds


@pytest.fixture
def visits():
    """Five visits each of 40 patients, whose own level no covariate explains."""
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.repeat(np.arange(40), 5))
    data = pd.DataFrame(rng.normal(size=(40, 6))[patient]).add_prefix("x")
    return data.assign(patient=patient, y=rng.normal(rng.normal(size=40)[patient], 0.3))


def folds_of(data, cv, **options):
    return model_folds(db.BoostedGAMLSS.from_formula("y ~ x1", data, **options)._data.rows, cv, 0)


@pytest.mark.parametrize("cv", [4, "kfold", "bootstrap", "subsampling", "time", GroupKFold(3)])
def test_no_patient_is_on_both_sides(visits, cv):
    visits.loc[[0, 7], "x1"] = np.nan
    patient = visits.dropna().patient.to_numpy()
    for fold in folds_of(visits, cv, groups="patient"):
        trained, held = set(patient[fold.weights > 0]), set(patient[fold.held_out > 0])
        assert trained
        assert held
        assert trained.isdisjoint(held)


def test_grouped_folds_see_that_nothing_carries_over_to_new_patients(visits):
    leaky = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", visits.drop(columns="patient"))
    grouped = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", visits, groups="patient")
    assert grouped.exog_names == leaky.exog_names
    result = grouped.fit(step="optimal", cv=5)
    assert result.mstop < 10 < 100 < leaky.fit(300, cv=5).held_out_risk.argmin()
    assert "5 folds of whole groups" in result.summary().as_text()


def test_groups_may_be_an_array_or_a_term_and_a_missing_one_drops_its_row(visits):
    visits["patient"] = "p" + visits.patient.astype(str)
    visits.loc[3, "patient"] = None
    by_name, by_array = (
        db.BoostedGAMLSS.from_formula("y ~ brandom(patient)", visits, groups=groups).fit(5, cv=3)
        for groups in ("patient", visits.patient.to_numpy())
    )
    assert by_name.nobs == 199
    np.testing.assert_array_equal(by_name.held_out_risk, by_array.held_out_risk)


@pytest.mark.parametrize("clock", [None, "day", "date"])
def test_time_ordered_folds_train_on_the_past(visits, clock):
    visits["day"] = visits.patient - 20.5
    visits["date"] = pd.Timestamp("2019-12-20") + pd.to_timedelta(visits.patient, "D")
    time = visits.index if clock is None else visits[clock]
    folds = folds_of(visits, db.Folds("time", 4), groups=clock)
    assert [fold.weights.sum() for fold in folds] == [40, 80, 120, 160]
    for fold in folds:
        assert time[fold.weights > 0].max() < time[fold.held_out > 0].min()


def test_time_follows_the_categories_of_an_ordered_series(visits):
    months = ["Jan", "Feb", "Mar", "Apr", "May"]
    codes = np.arange(len(visits)) % 5
    groups = pd.Series(pd.Categorical.from_codes(codes, months, ordered=True), visits.index)
    for k, fold in enumerate(folds_of(visits, db.Folds("time", 4), groups=groups)):
        np.testing.assert_array_equal(fold.held_out > 0, codes == k + 1)


def test_fewer_than_ten_groups_are_left_out_one_by_one(visits):
    folds = folds_of(visits, 10, groups=visits.patient % 4)
    assert [fold.held_out.sum() for fold in folds] == [50] * 4


@pytest.mark.parametrize(
    ("cv", "groups"), [(StratifiedKFold(4), None), (StratifiedGroupKFold(4), "patient")]
)
def test_a_splitter_can_stratify_by_the_response(visits, cv, groups):
    visits["y"] = (visits.patient < 8).astype(float)
    visits.loc[visits.index[visits.y == 0][-1], "y"] = np.nan
    events = visits.y.dropna().to_numpy()
    folds = folds_of(visits, cv, family="BI", groups=groups)
    assert [fold.held_out @ events for fold in folds] == [10] * 4
    table = db.compare("y ~ x1", visits, ["BI"], cv=cv, groups=groups)
    assert np.isfinite(table.nll).all()


def test_ten_folds_are_used_if_asked_for_and_none_is_the_default(normal_model):
    assert len(normal_model.fit(cv=10).risk_table().filter(like="fold_").columns) == 10
    assert normal_model.fit(cv=None).risk_table().filter(like="fold_").empty
    assert "on 10 folds" in normal_model.fit(step="optimal", cv=None).summary().as_text()


def test_text_has_no_order_in_time(visits):
    with pytest.raises(ValueError, match="groups with an order"):
        folds_of(visits, "time", groups=visits.patient.astype(str) + "/1/2020")


def test_resamples_multiply_the_weights(visits):
    weights = np.tile([0.0, 1.0, 2.5, 1.0], 50)
    used = weights > 0
    for kind, drawn in [("bootstrap", 150), ("subsampling", 75)]:
        folds = folds_of(visits, kind, weights=weights)
        assert len({fold.weights.tobytes() for fold in folds}) == 25
        for fold in folds:
            assert (fold.weights[used] / weights[used]).sum() == drawn
            np.testing.assert_array_equal(fold.held_out, weights * (fold.weights == 0))


def test_halves_of_a_table_of_counts_share_nobody():
    weights = np.array([60.0, 0, 140, 1, 599])
    first, second = (weights * Copies(weights).half(0, 3, side) for side in (0, 1))
    assert first.sum() == pytest.approx(400)
    np.testing.assert_allclose(first + second, weights)
    np.testing.assert_allclose(first, weights / 2, atol=20)


def test_a_bootstrap_fold_is_a_fit_to_the_drawn_rows(visits):
    (fold,) = folds_of(visits, db.Folds("bootstrap", 1))
    drawn = visits.loc[visits.index.repeat(fold.weights.astype(int))]
    alone = db.BoostedGAMLSS.from_formula("y ~ x1", drawn).fit(6)
    result = db.BoostedGAMLSS.from_formula("y ~ x1", visits).fit(6, cv=db.Folds("bootstrap", 1))
    assert result.held_out_risk[-1] == pytest.approx(alone.evaluate(visits[fold.held_out > 0]).nll)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ("loo", "one of"),
        (1, "at least 2"),
        (41, "Too few groups for 41-fold"),
        ([1, 2], "not a pair"),
    ],
)
def test_a_bad_cv_is_refused(visits, cv, message):
    with pytest.raises(ValueError, match=message):
        folds_of(visits, cv, groups="patient")
