import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distboost as db
from distboost.data import as_frame
from distboost.formula.parser import parse_expression
from distboost.formula.storage import spec_from_dict, spec_to_dict


def labels(rows, parameter="mu"):
    return [rows.spec.terms[j].label for j in rows.spec.terms_of[parameter]]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("z + x + z", "z x"),
        ("x*g", "x g x:g"),
        ("x:z + z:x", "x:z"),
        ("(x + z + g)^2 - z:g", "x z g x:z x:g"),
        ("(x + z):g", "x:g z:g"),
        ("g/h", "g g:h"),
        ("h %in% g", "h:g"),
        (".", "dose g h k x z"),
        (". - g - (x + k)", "dose h z"),
        ("bbs(.) - z", "dose g h k bbs(x)"),
        ("bbs(. - z - dose,df=3) - bbs(x, df = 3.0)", "g h k"),
        ("bbs(.,by=h) - g - dose - k", "bbs(x,by=h) bbs(z,by=h)"),
        ("`x` +\n Q('z') + np.log(k) + mboost::bols(k)", "`x` Q('z') np.log(k) mboost::bols(k)"),
        ("x + # as in an R script\n z", "x z"),
        ("1", ""),
    ],
)
def test_a_right_side_expands_to_terms_labelled_as_typed(read, right, expected):
    assert labels(read(f"y ~ {right}")) == expected.split()


@pytest.mark.parametrize(
    ("right", "intercept"),
    [("x", True), ("1 + x", True), ("0 + x", False), ("x - 1", False), ("-1 + x", False),
     ("0 + x + 1", True), ("x + 0", False)],
)  # fmt: skip
def test_the_intercept_is_there_unless_removed(read, right, intercept):
    assert read(f"y ~ {right}").spec.intercept == {"mu": intercept, "sigma": intercept}


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("I(x^2)", lambda d: d.x**2),
        ("I(-x**2 + 2^-z)", lambda d: -(d.x**2) + 2**-d.z),
        ("I(x^2^k / 3 - 1 - z)", lambda d: d.x ** (2**d.k) / 3 - 1 - d.z),
        ("log(x, base = 2)", lambda d: np.log2(d.x)),
        ("sin(2 * pi * x)", lambda d: np.sin(2 * np.pi * d.x)),
        ("pmax(z - .5, 0L)", lambda d: np.maximum(d.z - 0.5, 0)),
        (
            "I(x * (g == 'a' | z > 0 & !k == 2))",
            lambda d: d.x * ((d.g == "a") | (d.z > 0) & (d.k != 2)),
        ),
        ("ifelse(g %in% c('a', 'c'), x, k %% 2)", lambda d: np.where(d.g != "b", d.x, d.k % 2)),
        ("I(x * (g %in% c('a ', ' c')))", lambda d: d.x * (d.g != "b")),
        ("I(x * ((z > 0) %in% c(1)))", lambda d: d.x * (d.z > 0)),
        ("I(x * ((k %% 2) %in% c(FALSE)))", lambda d: d.x * (d.k % 2 == 0)),
        ("scale(x)", lambda d: (d.x - d.x.mean()) / d.x.std()),
        ("I((x - mean(x))^2)", lambda d: (d.x - d.x.mean()) ** 2),
        ("x:z:k", lambda d: d.x * d.z * d.k),
    ],
)
def test_expressions_have_their_usual_values_on_any_rows(only_term, table, text, function):
    term, learner = only_term(text)
    np.testing.assert_allclose(learner.values, function(table))
    assert term.learner(as_frame(table.iloc[[7]])).values == pytest.approx(learner.values[7])


def test_a_dict_gives_each_parameter_its_terms_and_shares_them(read):
    rows = read({"sigma": "~ 0 + z + bbs(x)", "mu": "y ~ bbs(x)"}, family="TF")
    assert labels(rows, "sigma") == ["z", "bbs(x)"]
    assert rows.spec.terms_of == {"mu": (0,), "sigma": (1, 0), "nu": ()}
    assert rows.spec.intercept == {"mu": True, "sigma": False, "nu": True}


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        (". + brandom(k)", "g x brandom(k)"),
        ("brandom(g,by=x) + bbs(.)", "brandom(g,by=x) k bbs(x)"),
        ("keep(.) + keep(brandom(C(k)))", "g x brandom(C(k))"),
        (". + brandom(g:k)", "x brandom(g:k)"),
        ("(.)^2 + brandom(k)", "g x g:x brandom(k)"),
        (". + bmrf(g,bnd=map)", "k x bmrf(g,bnd=map)"),
        (". + k + brandom(k)", "g k x brandom(k)"),
        (". + brandom(k) - brandom(k)", "g k x"),
        (". + brandom(.-x)", "x brandom(g) brandom(k)"),
    ],
)
def test_a_dot_leaves_out_the_groups_of_random_effects_and_maps(read, table, right, expected):
    context = {"map": {"a": ["b"], "b": ["c"]}}
    assert labels(read(f"y ~ {right}", table[[*"ygkx"]], context=context)) == expected.split()


def test_a_dot_leaves_out_the_groups_of_another_parameter(read):
    rows = read({"mu": "y ~ .", "sigma": "~ brandom(g)"})
    assert labels(rows) == ["dose", "h", "k", "x", "z"]


@pytest.mark.parametrize("ids", [int, str])
def test_a_dot_does_not_adjust_an_arm_for_its_patients(ids):
    rng, patient, week = np.random.default_rng(0), np.arange(600) // 4, np.arange(600) % 4
    y = rng.normal(0, 8, 150)[patient] - 6 * (patient < 75) - week + rng.normal(0, 4, 600)
    data = pd.DataFrame({"y": y, "patient": patient.astype(ids), "week": week, "arm": patient < 75})
    swept, named = (
        db.BoostedGAMLSS.from_formula(
            {"mu": f"y ~ keep(arm) + {own} + brandom(patient)"}, data
        ).fit()
        for own in ("bbs(.)", "bbs(. - patient)")
    )
    pd.testing.assert_series_equal(swept.params, named.params)
    assert np.isfinite(swept.predict(data[:1].assign(patient=ids(999)))).all()


def test_each_margin_may_name_its_own_response(read):
    family = db.Copula("gaussian", ("NO", "NO"))
    rows = read({"mu2": "y ~ .", "sigma1": "z ~ x", "theta": "~ g"}, family=family)
    assert rows.spec.response_names == ("z", "y")
    assert labels(rows, "mu2") == ["dose", "g", "h", "k", "x"]
    with pytest.raises(ValueError, match="different responses"):
        read({"mu1": "y ~ x", "sigma1": "z ~ x"}, family=family)


def test_a_shared_offset_moves_only_the_location(read, table):
    rows = read("y ~ . + offset(log(x)) + offset(z)", weights="k")
    assert labels(rows) == ["dose", "g", "h"]
    offsets = rows.spec.offsets(rows.frame)
    np.testing.assert_allclose(offsets, np.c_[np.log(table.x) + table.z, 0 * table.z])
    own = read({"mu": "y ~ 1", "sigma": "~ offset(z)"})
    np.testing.assert_allclose(own.spec.offsets(own.frame)[:, 1], table.z)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x +", "expected a term but found the end"),
        ("y ~ (x + z", r"expected '\)'"),
        ("y ~ body mass", "back-ticks"),
        ("y ~ `x", "never closed"),
        ("y ~ x ~ z", "expected an operator"),
        ("~ x", "no response"),
        ("y + z ~ x", "takes 1 response.*Copula"),
        ("y ~ Dose", "no column 'Dose'. Did you mean 'dose'"),
        ("y ~ . - doze", "no column 'doze'. Did you mean 'dose'"),
        ("y ~ log(y + 9)", "response 'y' is also used as a covariate"),
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ 2*x", r"inside I\(\)"),
        ("y ~ x + (1 | g)", "brandom"),
        ("y ~ s(x)", "bbs"),
        ("y ~ C(g, Treatment('b'))", "list it first"),
        ("y ~ x#1", "back-ticks"),
        ("y ~ lgo(x)", "not a known function. Did you mean 'log'"),
        ("y ~ bbs(x):g", "whole term"),
        ("y ~ log(z)", r"'log\(z\)' is infinite or undefined in \d+ rows, such as where z = -"),
        ("y ~ offset(log(z))", "undefined"),
        ("y ~ log(g)", "Column 'g' must be numeric"),
        ("y ~ I(3)", "uses no column"),
        ("y ~ __import__('os')", "uses no column"),
        ("y ~ eval(x)", "not a known function"),
        ({"mu": "y ~ x", "sigam": "~ z"}, "no parameter 'sigam'. Did you mean 'sigma'"),
        ({"mu": "y ~ x", "sigma": "z ~ x"}, "different responses"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(read, formula, message):
    with pytest.raises(ValueError, match=message):
        read(formula)


@pytest.mark.parametrize(
    "right",
    [
        "(" * 5000 + "x" + ")" * 5000,
        "-" * 5000 + "x",
        "I(" + "(1 + 2 * " * 20 + "x" + ")^2" * 20 + ")",
        "x" + " " * 2_000_000,
        "*".join(f"I(x + {i})" for i in range(40)),
        "({0}):({0})".format(" + ".join(f"I(x + {i})" for i in range(2000))),
        "bbs(x, knots=1e9)",
        "bbs(x, knots=seq(1, 2, by=1e-12))",
        "bspatial(x, z, knots=1000)",
        "bspatial(x, z, knots=30, center=TRUE)",
        "bmono(x, z, knots=30)",
    ],
    ids=lambda right: right[:20],
)
def test_a_formula_past_a_limit_is_refused(read, right):
    with pytest.raises(ValueError, match="limit"):
        read(f"y ~ {right}")


def test_long_sums_need_no_recursion(read, only_term, table):
    assert labels(read("y ~ " + " + ".join(["x", "z"] * 3000))) == ["x", "z"]
    np.testing.assert_allclose(only_term(f"I({'+'.join('x' * 3000)})")[1].values, 3000 * table.x)


WORDS = ["x", "z", "k", "g", "h", "dose", "y", ".", "0", "1", "2", "1e300", "'a'", "TRUE", "NULL"]
CALLS = ["I", "C", "log", "c", "list", "seq", "offset", "scale", "mean", "ifelse", "ordered",
         "bols", "bbs", "brandom", "bspatial", "bmono", "bmrf"]  # fmt: skip
OPTIONS = ["by", "df", "lambda", "knots", "degree", "differences", "center", "cyclic", "bnd",
           "boundary.knots", "constraint", "intercept", "levels", "x", "a"]  # fmt: skip
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "==", "<", "&", "%%"]


def compound(inner):
    options = st.builds("{}={}".format, st.sampled_from(OPTIONS), inner)
    arguments = st.lists(inner | options, max_size=3).map(", ".join)
    return st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("{}({})".format, st.sampled_from([*CALLS, "", "-"]), arguments),
        st.builds("{}({}, {})".format, st.sampled_from(CALLS), st.sampled_from(WORDS), options),
    )


FORMULAS = st.recursive(st.sampled_from(WORDS), compound, max_leaves=8)


def assert_usable(rows, trees):
    spec = spec_from_dict(spec_to_dict(rows.spec))
    assert spec.complete(rows.frame).all()
    for term in spec.terms:
        if trees:
            assert np.isfinite(term.values(rows.frame)).all()
            continue
        coefficients = np.full(term.n_coefficients, 1e-9)
        assert np.isfinite(term.learner(rows.frame).predict(coefficients)).all()
        assert len(set(term.report(coefficients)[1])) == len(term.report(coefficients)[2])
        assert all(parse_expression(node.key).key == node.key for node in term.nodes)


@pytest.mark.parametrize("trees", [False, True])
def test_any_formula_gives_a_usable_model_or_a_value_error(read, trees):
    assert labels(read("y ~ x + log(k) + g", trees=trees)) == ["x", "log(k)", "g"]
    has_terms = []

    @settings(max_examples=200)
    @given(FORMULAS | st.text("xg.1e()[]`'\\,=~+-*:^% ", max_size=12) | st.text(max_size=8))
    def check(right):
        try:
            rows = read(f"y ~ {right}", trees=trees)
        except ValueError:
            return
        assert_usable(rows, trees)
        has_terms.append(bool(rows.spec.terms))

    check()
    assert any(has_terms)


def arithmetic(inner):
    binary = st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
    return binary | st.builds(str.format, st.sampled_from(["({})", "-{}", "({})^2 / x"]), inner)


@settings(max_examples=100)
@given(st.recursive(st.sampled_from(["x", "z", "2", "0.5"]), arithmetic, max_leaves=8))
def test_any_arithmetic_is_accepted_and_has_the_value_that_python_gives(only_term, table, text):
    # Adding k keeps the term from being constant.
    text = f"{text} + k"
    expected = eval(text.replace("^", "**"), {name: table[name] for name in "xzk"})
    np.testing.assert_allclose(only_term(f"I({text})")[1].values, expected, rtol=1e-12, atol=1e-12)
