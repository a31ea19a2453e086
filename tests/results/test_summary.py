import re

import pytest

import distboost as db


def test_the_summary_states_the_fit_and_no_tests(normal_model):
    result = normal_model.fit(cv=4)
    text = result.summary().as_text()
    for fact in ("NO", "log link", "cross-validation on 4 folds", f"{result.llf:.2f}", "bbs(x2)"):
        assert fact in text
    assert re.search(rf"x1 +{result.params['mu-x1']:.4g} ", text)
    assert "P>|" not in text


@pytest.fixture
def awkward_summary(normal_data):
    levels = {"a": "<script>", "b": "a_b & 5%", "c": r"\input{x} $$ ~^"}
    data = normal_data.assign(g=normal_data.g.map(levels)).rename(columns={"y": "<b>_#"})
    return db.BoostedGAMLSS.from_formula("`<b>_#` ~ x1 + g", data).fit(40).summary()


def test_names_stay_text_in_html(awkward_summary):
    html = awkward_summary.as_html()
    assert "&lt;script&gt;" in html
    assert "a_b &amp; 5%" in html
    assert set(re.findall(r"</?(\w+)", html)) <= {"table", "caption", "tr", "th", "td", "p"}
    assert awkward_summary._repr_html_() == html


def test_names_stay_text_in_latex(awkward_summary):
    latex = awkward_summary.as_latex()
    assert r"a\_b \& 5\%" in latex
    assert r"\textbackslash{}input\{x\} \$\$" in latex
    assert not re.search(r"(?<!\\)[_%$#^~<]", latex)
