"""Averages count people, however their follow-up is laid out in rows."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

AT = ("survival", 5)


def cohort(entry, length, n=600, seed=0, whole=False):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"id": range(n), "x": rng.normal(size=n), "arm": rng.integers(0, 2, n)})
    scale, entry = np.exp(1.8 + 0.5 * data.x + data.arm), entry(rng, n) + 0.0
    t = scale * ((entry / scale) ** 1.5 + rng.exponential(size=n)) ** (1 / 1.5)
    end = entry + length(rng, n)
    exits = np.minimum(np.ceil(t) if whole else t, end)
    return data.assign(clinic=data.id % 20, entry=entry, t=exits, dead=t <= end)


def split(data, cuts):
    """At times that all share, or at each person's own."""
    edges = [-np.inf, *cuts, np.inf]
    parts = [
        data.assign(
            entry=np.maximum(data.entry, low),
            t=np.minimum(data.t, high),
            dead=data.dead & (data.t <= high),
        )
        for low, high in pairwise(edges)
    ]
    return pd.concat(parts).query("entry < t").sample(frac=1, random_state=0, ignore_index=True)


def fit(data, right="x + arm", groups=None):
    formula = {"mu": f"Surv(entry, t, dead) ~ {right}"}
    return db.BoostedGAMLSS.from_formula(formula, data, "WEI", groups=groups).fit(select=False)


def assert_counts(result, rows, people):
    """Every average over the rows is the plain mean over these people."""
    expected = result.predict(people, AT).to_numpy().mean()
    plain, options = people.drop(columns=["entry", "t", "dead"]), {"max_rows": None}
    for over in None, rows:
        assert_allclose(result.survival_table(5, over=over, **options).survival, expected)
        assert_allclose(result.get_prediction(over, AT, average=True).predicted, expected)
        found, own = (result.contrast("arm", AT, over=each).estimate for each in (over, plain))
        assert_allclose(found, own)
    found, own = (result.marginal_effect("arm", AT, over=each, **options) for each in (rows, plain))
    assert_allclose(found.value, own.value)


TRIAL = cohort(lambda _, n: np.zeros(n), lambda rng, n: rng.uniform(4, 9, n))
LATE = cohort(lambda rng, n: rng.uniform(0, 4, n), lambda rng, n: rng.uniform(4, 9, n))
WHOLE = cohort(
    lambda rng, n: rng.integers(0, 9, n), lambda rng, n: rng.integers(1, 9, n), whole=True
)
LAYOUTS = {
    "yearly": (TRIAL, range(1, 9)),
    "late": (LATE, [2, 5]),
    "own times": (LATE, [LATE.entry + 0.7, LATE.entry + 3.1]),
}


@pytest.mark.parametrize("groups", ["id", "clinic", None])
@pytest.mark.parametrize("right", ["x + arm", "arm"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_splitting_changes_no_average_or_score(layout, right, groups):
    people, cuts = LAYOUTS[layout]
    result = fit(rows := split(people, cuts), right, groups)
    assert_counts(result, rows, people)
    for data in None, rows:
        if (layout, right) == ("late", "arm") and groups != "id":
            # Nothing says which entry belongs to which exit.
            with pytest.raises(ValueError, match="person's column as groups="):
                result.brier_score(data)
        else:
            assert_allclose(result.brier_score(data, [2, 5]), result.brier_score(people, [2, 5]))
    found, own = (result.survival_table(5, by="clinic", over=each) for each in (rows, people))
    assert_allclose(found.survival, own.survival)


@pytest.mark.parametrize("groups", ["id", None])
def test_a_changing_covariate_is_that_of_the_first_row(groups):
    rows = split(TRIAL, range(1, 9))
    rows["x"] += np.random.default_rng(1).normal(size=len(rows))
    result, first = fit(rows, groups=groups), rows[rows.entry == 0].sort_values("id")
    assert_counts(result, rows, first)
    if groups is None:
        with pytest.raises(ValueError, match=r"exits in 't'.*person's column as groups="):
            result.brier_score()
    else:
        expected = result.brier_score(TRIAL.assign(x=first.x.to_numpy()))
        assert_allclose(result.brier_score(), expected)


@pytest.mark.parametrize("groups", ["clinic", None])
@pytest.mark.parametrize("right", ["x + arm", "arm"])
def test_whole_ages_of_unrelated_people_are_not_joined(right, groups):
    assert_counts(fit(WHOLE, right, groups), WHOLE, WHOLE)


def test_split_whole_ages_need_the_person():
    rows = split(WHOLE, range(1, 17))
    assert_counts(fit(rows, "arm", "id"), rows, WHOLE)
    result = fit(rows, "arm", "clinic")
    with pytest.raises(ValueError, match=r"'clinic' are not single people.*groups="):
        result.survival_table(5)
    found = result.survival_table(5, over=WHOLE, max_rows=None).survival
    assert_allclose(found, result.predict(WHOLE, AT).to_numpy().mean())


@pytest.mark.parametrize(("whole", "cuts"), [(False, []), (False, range(1, 30)), (True, [])])
def test_relatives_who_do_not_overlap_are_several_people(whole, cuts):
    children = WHOLE if whole else LATE
    waits = np.random.default_rng(1).integers(0 if whole else 1, 6, len(children))
    entry = (children.t + waits).to_numpy()
    parents = cohort(lambda *_: entry, lambda rng, n: rng.integers(1, 9, n), seed=2, whole=whole)
    people = pd.concat([children, parents], ignore_index=True)
    rows = split(people := people.rename(columns={"id": "family"}), cuts)
    assert_counts(fit(rows, groups="family"), rows, people)


def test_rows_without_times_do_not_say_which_is_first():
    result = fit(rows := split(TRIAL, [2]), groups="id")
    with pytest.raises(ValueError, match="People in 'id' have several"):
        result.survival_table(5, over=rows[["id", "x", "arm"]])


@pytest.mark.parametrize("people", [LATE[:12], WHOLE], ids=["few", "whole"])
def test_a_measurement_tells_whose_rows_abut(people):
    rows = split(people, [people.entry + 1 + people.id % 3])
    assert_counts(fit(rows), rows, people)


def test_a_gap_leaves_one_person():
    rows = split(TRIAL, range(1, 9))
    rows = rows[(rows.entry != 2) | (rows.id % 2 == 0)]
    for groups in "id", None:
        assert_counts(fit(rows, groups=groups), rows, TRIAL)


def test_gaps_alone_do_not_say_who_is_a_person():
    rows = split(TRIAL, [2, 3]).query("entry != 2")
    assert_counts(fit(rows, groups="id"), rows, TRIAL)
    result = fit(rows.assign(x=rows.x + rows.entry), groups="id")
    with pytest.raises(ValueError, match=r"groups 'id' follow each other.*one person or several"):
        result.survival_table(5)


@pytest.mark.parametrize("groups", ["id", None])
def test_recurrent_events_are_one_person(groups):
    again = TRIAL[TRIAL.dead].assign(entry=TRIAL.t, t=TRIAL.t + 1 + TRIAL.id / 1000, dead=False)
    rows = pd.concat([TRIAL, again], ignore_index=True)
    assert_counts(fit(rows, groups=groups), rows, TRIAL)
