import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distboost.data import as_frame
from distboost.formula.storage import spec_from_dict, spec_to_dict

EVERYTHING = {
    "mu": "y ~ scale(x) + g:h + dose + bbs(z, by=h, knots=own) + bmrf(g, bnd=nb, center=TRUE)",
    "sigma": "~ 0 + brandom(k) + bmono(x, knots=3) + bols(x, g) + offset(z - mean(z))",
}


@pytest.fixture(scope="module")
def rows(read):
    return read(EVERYTHING, context={"nb": {"a": ["b", 'c"`\\'], "c": ["b"]}, "own": [-0.5, 1]})


def predictions(spec, frame):
    return [
        term.learner(frame).predict(np.arange(1.0, term.n_coefficients + 1)) for term in spec.terms
    ]


@pytest.mark.parametrize(
    "carry",
    [
        lambda spec: spec_from_dict(json.loads(json.dumps(spec_to_dict(spec), allow_nan=False))),
        lambda spec: pickle.loads(pickle.dumps(spec)),
    ],
)
def test_a_saved_spec_gives_the_same_design_on_other_rows(rows, table, carry):
    spec, few = carry(rows.spec), as_frame(table.iloc[[9, 2]])
    assert spec_to_dict(spec) == spec_to_dict(rows.spec)
    expected = np.array(predictions(rows.spec, rows.frame))[:, [9, 2]]
    np.testing.assert_array_equal(predictions(spec, few), expected)
    np.testing.assert_array_equal(spec.offsets(few), rows.spec.offsets(rows.frame)[[9, 2]])


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


SCALARS = st.sampled_from([None, True, -1, 0, 10**400, 1e308, -1e308, np.nan, 0.5, "", "x", "g",
                           "number", "factor", "bbs(x, knots=1e9)", "bbs(g)", "."])  # fmt: skip
JSON = SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.just("kind"), SCALARS)


def damaged(spec, place, value, delete):
    saved = {"spec": copy.deepcopy(spec_to_dict(spec))}
    paths = list(places(saved["spec"], ("spec",)))
    *path, last = paths[place % len(paths)]
    holder = saved
    for key in path:
        holder = holder[key]
    holder[last] = value
    if delete and path:
        del holder[last]
    return saved["spec"]


def test_a_damaged_spec_works_or_raises_value_error(rows):
    def use(saved):
        spec = spec_from_dict(saved)
        spec.complete(rows.frame)
        spec.response(rows.frame)
        return spec, predictions(spec, rows.frame)

    original, accepted = predictions(rows.spec, rows.frame), []
    np.testing.assert_array_equal(use(spec_to_dict(rows.spec))[1], original)

    @settings(max_examples=300)
    @given(st.integers(0, 10**6), JSON, st.booleans())
    def check(place, value, delete):
        try:
            spec, values = use(damaged(rows.spec, place, value, delete))
        except ValueError:
            accepted.append(False)
            return
        accepted.append(True)
        assert all(len(each) == len(rows.frame) for each in values)
        np.testing.assert_array_equal(use(spec_to_dict(spec))[1], values)

    check()
    assert set(accepted) == {True, False}


def test_one_mask_serves_every_formula_the_weights_and_the_offsets(read, table):
    data = table.set_axis(table.index * 2).assign(w=1.0)
    for row, name in enumerate(["y", "x", "g", "z", "w", "h"]):
        data.loc[2 * row, name] = None
    formula = {"mu": "y ~ x + offset(z)", "sigma": "~ g"}
    rows = read(formula, data, weights="w")
    assert rows.n_dropped == 5
    assert rows.frame.index.equals(data.index[5:])
    np.testing.assert_array_equal(rows.response[:, 0], table.y[5:])
    assert rows.spec.complete(as_frame(data))[:6].tolist() == [1, 0, 0, 0, 1, 1]
    assert rows.spec.complete(as_frame(data.drop(columns="x")), [1])[:4].tolist() == [1, 1, 0, 0]
    with pytest.raises(ValueError, match=r"missing in 'y' \(1\)"):
        read(formula, data, missing="raise")


def test_the_rows_are_a_copy(read, table):
    data = table.copy()
    rows = read("y ~ x + g", data, weights=data.k)
    data.loc[:, ["y", "x", "k"]] = 0
    np.testing.assert_array_equal(rows.frame["x"].values, table.x)
    np.testing.assert_array_equal(np.c_[rows.response, rows.weights], table[["y", "k"]])


def test_a_series_of_weights_is_matched_by_index(read, table):
    shuffled = table.sample(frac=1, random_state=0)
    np.testing.assert_array_equal(read("y ~ x", shuffled, weights=table.k).weights, shuffled.k)
    twice = pd.concat([table, table])
    np.testing.assert_array_equal(read("y ~ x", twice, weights=twice.k).weights, twice.k)
    with pytest.raises(ValueError, match="index of weights does not match"):
        read("y ~ x", twice, weights=twice.k.sort_values())


@pytest.mark.parametrize(
    ("weights", "message"),
    [("z", "weights in column 'z' are negative"), ("kk", "no column 'kk'"), ([1, 2], "shape"),
     ("g", "must be numeric"), (np.zeros(120), "Too few rows"), (np.full(120, np.inf), "infinite")],
)  # fmt: skip
def test_bad_weights_are_refused(read, weights, message):
    with pytest.raises(ValueError, match=message):
        read("y ~ x", weights=weights)


def test_trials_follow_the_response(read):
    data = pd.DataFrame({"s": [0, 2, 1], "f": [3, 1, 2], "x": [1.0, 2.5, 2.0]})
    binomial = "BI"
    expected = [[0, 3], [2, 3], [1, 3]]
    for rows in (
        read("cbind(s, f) ~ .", data, binomial),
        read("s ~ . - f", data.assign(n=3), binomial, bd="n"),
        read("s ~ x", data, binomial, bd=3),
        read("s ~ x", data, binomial, bd=[3, 3, 3]),
    ):
        assert rows.response.tolist() == expected
        assert [term.label for term in rows.spec.terms] == ["x"]
    with pytest.raises(ValueError, match="name of a column"):
        rows.spec.trials(as_frame(data))
    with pytest.raises(ValueError, match="NO has not"):
        read("s ~ x", data, bd=3)


def test_in_summaries_a_weight_counts_as_copies(read, table):
    formula = "y ~ log(x) + g + C(k) + bbs(i)"
    data = table.assign(i=(table.z * 9).round(), w=table.k)
    weighted = read(formula, data, weights="w").spec.column_summaries
    copies = data.loc[data.index.repeat(data.w)]
    for name in ("x", "i"):
        assert weighted[name].mean == pytest.approx(copies[name].mean())
        assert weighted[name].median == copies[name].quantile(0.5, interpolation="lower")
        assert (weighted[name].min, weighted[name].max) == (data[name].min(), data[name].max())
    assert weighted["g"].commonest == copies.g.mode()[0]
    assert weighted["k"].levels == ("1", "2", "3")
