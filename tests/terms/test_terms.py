import numpy as np
import pandas as pd
import pytest

from distboost.data import as_frame
from distboost.design import GroupLearner, PenalisedLearner, Smoothness

PATH = {"a": ["b"], "b": ["a", "c"], "c": ["b", "d"], "d": ["c"]}


def columns(learner):
    return np.column_stack([learner.predict(unit) for unit in np.eye(learner.n_coefficients)])


def indicators(values):
    return pd.get_dummies(values).to_numpy(float)


@pytest.mark.parametrize(
    ("right", "form"), [("x", "centred"), ("bols(x)", "free"), ("bols(x, intercept=F)", "origin")]
)
def test_a_number_is_a_line(only_term, right, form):
    term, learner = only_term(right)
    assert learner.form == form
    assert term.report(np.array([2.0, 3.0])) == (2.0, [right], [3.0])


def test_small_whole_numbers_are_held_as_int8_and_widened_for_arithmetic(read, only_term, table):
    data = table.assign(i=np.int8(100) - table.k.astype(np.int8), f=table.k * 1.0, big=table.k * 99)
    data = data.assign(f32=data.f.astype(np.float32), half=np.float32(data.f / 2))
    rows = read("y ~ i + f + f32 + k + big + half", data)
    learners = [term.learner(rows.frame) for term in rows.spec.terms]
    assert [learner.values.dtype for learner in learners] == [np.int8] * 4 + [np.float64] * 2
    assert learners[0].values is rows.frame["i"].values
    assert not np.shares_memory(learners[0].values, data["i"].to_numpy())
    for right in ("i:k", "I(i * k)"):
        np.testing.assert_array_equal(only_term(right, data)[1].values, (100 - table.k) * table.k)


@pytest.mark.parametrize(
    ("right", "expected", "first"),
    [
        ("g", lambda d: indicators(d.g), "g[a]"),
        ("C(k)", lambda d: indicators(d.k), "C(k)[1]"),
        ("g:h", lambda d: indicators(d.g + d.h), "g:h[a:no]"),
        (
            "interaction(k, h)",
            lambda d: indicators(d.k.astype(str) + d.h),
            "interaction(k, h)[1:no]",
        ),
        ("x:g", lambda d: indicators(d.g) * d[["x"]].to_numpy(), "x:g[a]"),
    ],
)
def test_a_bare_factor_has_one_degree_of_freedom(only_term, table, right, expected, first):
    term, learner = only_term(right)
    assert (learner.centred, learner.smoothness) == (True, Smoothness(df=1))
    np.testing.assert_allclose(columns(learner)[:, 1:], expected(table))
    assert term.report(np.zeros(term.n_coefficients))[1][0] == first


def test_an_unpenalised_factor_is_reported_against_its_first_level(only_term):
    term, learner = only_term("bols(g)")
    assert isinstance(learner, GroupLearner)
    constant, names, values = term.report(np.array([0.0, 5.0, 7.0, 4.0]))
    assert (constant, names, values.tolist()) == (5.0, ["bols(g)[b]", "bols(g)[c]"], [2.0, -1.0])


def test_bols_of_several_columns_is_a_model_matrix(only_term, table):
    term, learner = only_term("bols(x, g, df=2)")
    matrix = np.c_[np.ones(len(table)), table.x, indicators(table.g)[:, 1:]]
    np.testing.assert_allclose(columns(learner), matrix)
    np.testing.assert_array_equal(learner.penalty, np.eye(4))
    constant, names, _ = term.report(np.arange(1.0, 5))
    assert (constant, names[1]) == (1.0, "bols(x, g, df=2)[g=b]")


def test_by_multiplies_the_rows_or_repeats_the_effect(only_term, table):
    plain = only_term("bbs(x, knots=3)")[1]
    scaled = only_term("bbs(x, knots=3, by=z)")[1]
    np.testing.assert_allclose(columns(scaled), columns(plain) * table[["z"]].to_numpy())
    split = only_term("bbs(x, knots=3, by='g', df=6)")[1]
    blocks = [columns(plain) * (table[["g"]] == level).to_numpy() for level in "bc"]
    np.testing.assert_allclose(columns(split), np.hstack(blocks))
    np.testing.assert_array_equal(split.penalty, np.kron(np.eye(2), plain.penalty))


def test_knots_span_rows_of_weight_zero(only_term, table):
    weighted = only_term("bbs(x)", weights=table.x < 2)[1]
    np.testing.assert_array_equal(columns(weighted), columns(only_term("bbs(x)")[1]))


@pytest.mark.parametrize(
    ("options", "size"),
    [("knots=list(x=2, z=4)", 48), ("knots=list(2, 4)", 48), ("knots=[[2], [-1, 0]]", 30),
     ("knots=own, boundary_knots=[(0, 4), (-9, 9)], degree=1, differences=1", 16)],
)  # fmt: skip
def test_a_surface_takes_its_knots_by_axis(only_term, options, size):
    term, learner = only_term(f"bspatial(x, z, {options})", context={"own": np.array([1, 2])})
    assert term.n_coefficients == learner.n_coefficients == size


def test_only_a_random_effect_takes_a_new_level(only_term):
    new = as_frame({"g": ["c", "Z"], "h": ["no", "no"]})
    for right in ("brandom(g)", "brandom(g:h)"):
        assert (only_term(right)[0].learner(new).codes >= 0).tolist() == [True, False]
    for right in ("g", "bols(g)", "g:h"):
        with pytest.raises(ValueError, match="Column 'g' has the level 'Z', which was not seen"):
            only_term(right)[0].learner(new)


def test_a_new_combination_of_known_levels_is_in_no_group(only_term, table):
    term, _ = only_term("g:h", table[(table.g != "c") | (table.h != "yes")])
    assert term.learner(as_frame({"g": ["c", "a"], "h": ["yes", "yes"]})).codes.tolist() == [-1, 1]


def test_a_bare_ordered_factor_is_centred_with_a_ridge_on_its_steps(only_term, table):
    term, learner = only_term("dose", weights="k")
    assert isinstance(learner, PenalisedLearner)
    np.testing.assert_allclose(np.diff(learner.transform, axis=0), np.eye(2), atol=1e-15)
    np.testing.assert_allclose(table.k @ columns(learner) @ learner.transform, 0, atol=1e-12)
    assert term.report(np.zeros(3))[1] == ["dose[low]", "dose[mid]", "dose[high]"]


@pytest.mark.parametrize(
    "neighbours",
    [
        PATH,
        {"c": {"b", "d"}, "a": "b"},
        [("a", "b"), ("c", "b"), ("c", "d")],
        pd.DataFrame({"from": list("abc"), "to": list("bcd")}),
        pd.DataFrame(np.eye(4, k=1), list("abcd"), list("abcd")).iloc[::-1],
    ],
)
def test_a_map_may_come_in_any_form_and_have_regions_without_data(only_term, neighbours):
    term, learner = only_term("bmrf(g, bnd=nb, df=2)", context={"nb": neighbours})
    steps = np.diff(np.eye(4), axis=0)
    np.testing.assert_array_equal(learner.penalty, steps.T @ steps)
    assert columns(term.learner(as_frame({"g": ["d"]}))).tolist() == [[0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("bbs(x, knot=4)", r"bbs\(x, knot=4\): bbs\(\) has no option 'knot'. Did you mean 'knots'"),
        ("bbs(x, df=1)", "leaves 2 directions free"),
        ("bbs(x, df=-1)", "df must be a positive number"),
        ("bbs(x, df=d)", "'d' is not known.*context"),
        ("bbs(x, knots=2.5)", "knots must be"),
        ("bbs(x, knots=c(0, 2))", "increasing values between"),
        ("bbs(x, boundary.knots=c(0, 2))", "beyond the boundary knots"),
        ("bbs(x, center='yes')", "TRUE or FALSE"),
        ("bbs(x, 4)", "options by name"),
        ("bbs(g)", "'g' must be numeric"),
        ("bbs(I(x * 0))", "is constant"),
        ("bspatial(x)", "two columns"),
        ("bmono(x, constraint='up')", "constraint must be one of"),
        ("bmono(g)", "ordered factor"),
        ("bmrf(g)", "needs a map"),
        ("bmrf(g, bnd=list(a='b'))", "the map has no region 'c'"),
    ],
)
def test_a_bad_term_is_refused_with_its_cause(read, right, message):
    with pytest.raises(ValueError, match=message):
        read(f"y ~ {right}")


def test_a_design_that_would_not_fit_is_refused_before_it_is_made(read):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 1200))).add_prefix("x")
    with pytest.raises(ValueError, match="limit is 32 GiB"):
        read("x0 ~ bbs(., knots=1000)", data)


def test_trees_take_features_and_keep_rows_that_lack_them(read, table):
    data = table.assign(x=table.x.mask(table.k == 1), g=table.g.mask(table.k == 2))
    rows = read("y ~ x*g + log(k)", data, trees=True)
    assert [(term.label, term.kind) for term in rows.spec.terms] == [
        ("x", "number"), ("g", "factor"), ("log(k)", "number"),
    ]  # fmt: skip
    assert rows.n_dropped == 0
    assert rows.spec.complete(as_frame(data)).all()
    x, g, _ = rows.spec.terms
    np.testing.assert_array_equal(x.values(rows.frame), data.x)
    assert g.values(as_frame({"g": ["c", None, "new"]})).tolist() == [2, -1, -2]
    with pytest.raises(ValueError, match="trees find curves"):
        read("y ~ bbs(.)", trees=True)
