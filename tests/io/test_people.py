"""A model that is passed on names nobody, and still knows its people."""

import copy
import io
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import distboost as db

TREES = (db.BoostedSoftTrees, db.SoftTree)


def visits(people=24, each=6, column="who", label="Secret {}".format):
    rng = np.random.default_rng(0)
    person = np.arange(people * each) % people
    data = pd.DataFrame(
        {column: [label(i) for i in person.tolist()], "x": rng.normal(size=len(person))}
    )
    data["arm"] = np.where(np.arange(len(person)) // people % 2, "treated", "control")
    effects = 3 * rng.normal(size=(2, people))[:, person]
    data["y"] = effects[0] + effects[1] * data.x / 3 + (data.arm == "treated")
    return data.assign(y=data.y + rng.normal(0, 0.5, len(person)))


def fit(terms, data, **options):
    return db.BoostedGAMLSS.from_formula({"mu": f"y ~ {terms}"}, data).fit(**options)


def written(result, **options):
    stream = io.BytesIO()
    result.save(stream, **options)
    return stream.getvalue()


def reopened(result, **options):
    return db.load(io.BytesIO(written(result, **options)))


def assert_same_predictions(back, result, data):
    ours, original = (each.predict(data, "linear") for each in (back, result))
    assert_frame_equal(ours, original, check_exact=True)


@pytest.mark.parametrize("step", [{}, {"mstop": 30}], ids=["joint", "small"])
@pytest.mark.parametrize(
    "terms",
    [
        "brandom(who)", "who", "C(who)", "bols(who)", "brandom(who, by=x)", "who:x", "who:arm",
        "brandom(who:arm)", "brandom(interaction(who, arm))", "bols(x, by=who)",
        "bbs(x, by=who, knots=1)", "brandom(ordered(who))", "bols(arm, by=who)",
    ],
)  # fmt: skip
def test_people_are_not_named_and_still_predicted(terms, step):
    data = visits()
    result = fit(f"arm + {terms}", data, **step)
    assert terms in result.selected["mu"]
    stripped = copy.copy(result)
    stripped.remove_data()
    content = written(result)
    for each in (content, pickle.dumps(stripped)):
        assert b"ecret" not in each
        assert b"treated" in each
    back = db.load(io.BytesIO(content))
    assert written(back) == content
    for each in (back, pickle.loads(pickle.dumps(stripped))):
        assert_same_predictions(each, result, data[::-5])
    np.testing.assert_array_equal(back.params, result.params)
    np.testing.assert_array_equal(back.effect(terms).effect, result.effect(terms).effect)
    assert_frame_equal(back.marginal_effect("arm"), result.marginal_effect("arm"))


@pytest.mark.parametrize("model", TREES)
def test_trees_name_nobody(model):
    data = visits()
    options = {"n_trees": 1} if model is db.SoftTree else {"batch_size": 144}
    result = model.from_formula("y ~ who + x", data).fit(3, **options)
    assert "who" in result.selected["mu"]
    assert b"ecret" not in written(result)
    assert_same_predictions(reopened(result), result, data)


@pytest.mark.parametrize(
    ("terms", "column", "people", "each", "is_hidden"),
    [
        ("brandom({})", "who", 4, 20, True),
        ("brandom({})", "Subject", 2, 30, True),
        ("{}", "patient", 4, 20, True),
        ("{}", "PatientID", 4, 20, True),
        ("{}", "last_name", 4, 20, True),
        ("{}", "name", 4, 20, True),
        ("{}", "who", 12, 2, True),
        ("{}", "who", 21, 10, True),
        ("{}", "diet", 20, 10, False),
        ("{}", "patient_group", 4, 20, False),
        ("{}", "education_mother", 4, 20, False),
        ("{}", "country_name", 30, 6, False),
        ("brandom({})", "site_id", 30, 6, False),
        ("ordered({})", "grade", 30, 6, False),
    ],
)
def test_which_factors_are_taken_for_people(terms, column, people, each, is_hidden):
    result = fit(terms.format(column), visits(people, each, column), mstop=5)
    assert result.selected["mu"]
    assert (b"Secret" not in written(result)) == is_hidden


@pytest.mark.parametrize("effect", [0, 3], ids=["unused", "used"])
@pytest.mark.parametrize(
    ("levels", "is_hidden"),
    [
        ("Ann Lee;Émile van Dam;Okafor, Chi;Li Wei;unknown", True),
        ("Dr Lee;Dr. Dam", True),
        ("ann@a.example;wei@b.example", True),
        ("North East;North West;South East;South West", False),
        ("Mexican American;Other Hispanic;Non-Hispanic White;Non-Hispanic Black", False),
        ("Drug A;Drug B;Placebo;Usual Care", False),
    ],
)
def test_levels_that_look_like_names_are_hidden_in_any_column(levels, is_hidden, effect):
    levels, rng = levels.split(";"), np.random.default_rng(0)
    codes = np.arange(200) % len(levels)
    data = pd.DataFrame({"v7": np.take(levels, codes), "y": rng.normal(effect * codes)})
    result = fit("v7", data, mstop=5 * effect)
    assert (levels[0].encode() not in written(result)) == is_hidden
    assert_same_predictions(reopened(result), result, data)


def test_hide_and_show_overrule_the_guess():
    data = visits().assign(diet=lambda d: "Private " + d.arm)
    result = fit("brandom(who) + diet", data)
    content = written(result, hide="diet", show=["who"])
    assert b"Secret 23" in content
    assert b"Private" not in content
    assert_same_predictions(db.load(io.BytesIO(content)), result, data)
    assert reopened(result, show="who").params.equals(result.params)
    with pytest.raises(ValueError, match=r"no factor 'deit'\. Did you mean 'diet'"):
        written(result, hide="deit")
    with pytest.raises(ValueError, match="'who' is given both"):
        written(result, hide="who", show="who")


@pytest.mark.parametrize("terms", ["brandom(id)", "brandom(id) + brandom(interaction(id, arm))"])
def test_numbers_as_ids_are_known_in_any_spelling(terms):
    data = visits(column="id", label=lambda i: 880_044_000 + i)
    result = fit(terms, data)
    assert b"880044" not in written(result)
    back = reopened(result)
    assert result.predict(data[:24]).nunique() == 24
    for ids in (data.id, data.id.astype(float), "00" + data.id.astype(str), data.id + 12):
        assert_same_predictions(back, result, data.assign(id=ids))


def test_a_misspelt_name_is_not_taken_for_a_new_person():
    data = visits()
    result = fit("brandom(who)", data)
    for each in (result, reopened(result)):
        with pytest.warns(db.DataWarning, match="'secret 3'"):
            assert each.predict({"who": ["secret 3"]}).isna().all()
    assert_same_predictions(reopened(result), result, {"who": [" Secret 3", "Nobody", None]})


def test_a_name_in_the_formula_keeps_its_meaning():
    data = visits(label="Secret {:02}".format)
    term = 'I(who == "Secret 07")'
    result = fit(f"brandom(who) + keep({term})", data)
    assert written(result).count(b"Secret") == written(result).count(b"Secret 07")
    back = reopened(result)
    assert_same_predictions(back, result, data)
    np.testing.assert_array_equal(back.effect(term).effect, result.effect(term).effect)


def test_notes_and_reference_levels_name_nobody():
    data = visits(8, 12, "patient", lambda i: f"O'Secret {i}" + " the elder" * 9 * (i == 3))
    data["y"] = np.where(data.patient.str.contains("[23]"), 0, 1 + np.arange(96) // 8 % 4)
    model = db.BoostedGAMLSS.from_formula("y ~ keep(patient)", data, family="PO")
    result = model.fit()
    assert "Secret 3" in " ".join(result._record.notes)
    assert "Secret" in result._record.references[0]
    assert b"ecret" not in written(result)
    back = reopened(result)
    assert "separation" in " ".join(back._record.notes)
    np.testing.assert_array_equal(back.params, result.params)


def test_a_bootstrap_names_nobody_and_agrees_with_its_result():
    result = fit("brandom(who)", visits())
    bootstrap = result.bootstrap(3)
    assert b"ecret" not in written(bootstrap)
    original = result.effect("who", bootstrap=bootstrap).drop(columns="who")
    for each, replicates in product([result, reopened(result)], [bootstrap, reopened(bootstrap)]):
        assert_frame_equal(each.effect("who", bootstrap=replicates).drop(columns="who"), original)


def test_a_known_person_can_be_asked_for_by_name():
    result, at = fit("x + brandom(who)", visits()), {"who": "Secret 5"}
    back = reopened(result)
    assert_frame_equal(back.effect("who", at=at), result.effect("who", at=at))
    assert_frame_equal(back.marginal_effect("x", at=at), result.marginal_effect("x", at=at))


def test_the_same_person_has_another_pseudonym_in_another_study():
    data = visits()
    first, second = (reopened(fit("brandom(who)", rows)).params for rows in (data, data[:100]))
    assert set(first.index) & set(second.index) == {"mu-1", "sigma-1"}


@pytest.mark.parametrize(
    "change",
    [{"salt": 1}, {"salt": ""}, {"spellings": np.zeros(3, np.int64)}, {"spellings": np.zeros(24)}],
)
def test_damaged_digests_are_refused(change, resealed):
    content = written(fit("brandom(who)", visits()))
    with pytest.raises(ValueError, match="damaged"):
        resealed(content, lambda model: model["spec"]["variables"]["levels of who"].update(change))
