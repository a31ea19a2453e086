import csv
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

import distboost as db


def test_the_summary_states_the_fit(normal_model):
    result = normal_model.fit(cv=4)
    text = result.summary().as_text()
    for fact in ("NO", "log link", "cross-validation on 4 folds", f"{result.llf:.2f}", "bbs(x2)"):
        assert fact in text
    assert re.search(rf"x1 +{result.params['mu-x1']:.4f} ", text)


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


def test_each_table_escapes_its_own_names(awkward_summary):
    for table in awkward_summary.tables:
        assert not re.search("<script>|<b>", table._repr_html_())
        assert table._repr_latex_() in awkward_summary.as_latex()
        assert table.as_latex_tabular().count(r"\begin{tabular}") == 1


def test_names_cannot_steer_a_terminal_or_a_spreadsheet(normal_data):
    data = normal_data.rename(columns={"x1": "=1+1", "x2": "a,b", "x3": "\x1b[2J"})
    summary = db.BoostedGAMLSS.from_formula("y ~ .", data).fit(40).summary()
    assert "\x1b" not in summary.as_text()
    names = {row[0] for row in csv.reader(summary.as_csv().splitlines()) if len(row) == 6}
    assert {"'=1+1", "a,b"} <= names


def test_tables_line_up_whatever_the_names(normal_data):
    data = normal_data.rename(columns={"x1": "long" * 30, "x3": "年齢"})
    text = db.BoostedGAMLSS.from_formula("y ~ .", data).fit(40).summary().as_text()
    lines = text.replace("年齢", "four").splitlines()
    assert "long" * 30 in lines
    edged = [line for line in lines if re.search(r"(---|===|share|\d%)$", line) and line[0] != "*"]
    assert {len(line) for line in edged} == {80}
    assert sum(line.startswith("term ") for line in lines) == 2


def test_the_shares_add_up(normal_fit):
    text = normal_fit.summary().as_text()
    shares = re.findall(r"([\d.]+)% of the (?:risk )?reduction", text)
    assert len(shares) == 3
    assert sum(map(float, shares)) == pytest.approx(100, abs=0.15)


def test_a_constant_is_given_on_its_own_scale(normal_data):
    result = db.BoostedGAMLSS.from_formula("y ~ 1", normal_data).fit(0)
    assert result.summary().tables[2].title.endswith(f"constant at {normal_data.y.std(ddof=0):.5g}")
    shifted = db.BoostedGAMLSS.from_formula("y ~ offset(x1)", normal_data).fit(0)
    assert shifted.summary().tables[1].title.endswith("constant, plus an offset")


def test_a_thousand_terms_stay_readable():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 1000))).add_prefix("x")
    data["y"] = data.sum(axis=1)
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, data).fit(150)
    importance = result.importance()
    rows = result.summary().tables[1].data
    assert [row[0] for row in rows[2:-1]] == importance.term[:40].tolist()
    assert rows[-1][0] == f"({len(importance) - 40} more terms)"
    assert rows[-1][-2] == f"{importance.risk_reduction[40:].sum():.2f}"
    assert len(result.summary(max_terms=None).tables[1].data) == len(importance) + 2


def test_a_small_slope_adds_decimals_to_its_whole_column(normal_data):
    data = normal_data.assign(x1=normal_data.x1 * 1e4)
    result = db.BoostedGAMLSS.from_formula("y ~ x1 + g", data).fit(40)
    cells = {row[0].strip(): row[1] for row in result.summary().tables[1].data[1:] if row[1]}
    assert cells == {name: f"{result.params[f'mu-{name}']:.5f}" for name in cells}
    assert float(cells["x1"]) == pytest.approx(2e-4, rel=0.1)
    assert len(cells) == 5


def test_no_p_value_is_printed_and_bands_are_called_shrunken(booster, normal_data, summary_of):
    result = booster.from_formula("y ~ .", normal_data).fit(30)
    text = summary_of(result)
    assert not any(word in text for word in ("P>", "p-value", "std err"))
    assert result.pvalues.isna().all()
    if booster is db.BoostedGAMLSS:
        assert "the usual standard errors and tests do not apply" in text
        assert "band of the shrunken estimate" in str(result.bootstrap(4).conf_int())


@pytest.mark.parametrize("step", ["joint", "optimal", "fixed"])
def test_the_summary_names_the_step(normal_model, step):
    result = normal_model.fit(None if step == "joint" else 5, step=step)
    assert f"{step} step" in result.summary().tables[0].as_text()


def test_a_joint_summary_has_edf_and_the_variance_of_a_balanced_design():
    rng = np.random.default_rng(0)
    y = rng.normal(rng.normal(0, 2, (30, 1)), 1, (30, 6))
    data = pd.DataFrame({"y": y.ravel(), "id": np.repeat(np.arange(30), 6)})
    summary = db.BoostedGAMLSS.from_formula({"mu": "y ~ brandom(id)"}, data).fit().summary()
    between, within = y.mean(axis=1).var(ddof=1), y.var(axis=1, ddof=1).mean() / 6
    term, parameter, variance, sd, lower, upper = summary.tables[-1].data[-1]
    assert float(lower) < 2 < float(upper)
    assert (term, parameter) == ("brandom(id)", "y, mean")
    assert [float(variance), float(sd) ** 2] == pytest.approx([between - within] * 2, rel=0.01)
    assert float(summary.tables[1].data[-1][-2]) == pytest.approx(29 * (1 - within / between), 0.01)
    assert {len(line) for line in summary.as_text().splitlines() if line.startswith("==")} == {80}


def cells_of(table):
    return {row[0].strip(): row[1:] for row in table.data[1:]}


def test_a_joint_summary_has_the_figures_of_least_squares(normal_data):
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ x4 + g"}, normal_data).fit(select=False)
    peer, summary = ols("y ~ x4 + g", normal_data).fit(), result.summary(alpha=0.1)
    cells = cells_of(summary.tables[1])
    assert summary.tables[1].data[0][1:6] == ["coef", "std err", "[0.05", "0.95]", "P>|t|"]
    for own, name in {"x4": "x4", "g[c]": "g[T.c]"}.items():
        wanted = [
            peer.params[name],
            peer.bse[name],
            *peer.conf_int(0.1).loc[name],
            peer.pvalues[name],
        ]
        assert list(map(float, cells[own][:5])) == pytest.approx(wanted, abs=2e-3)
    assert cells["g"][4] == "<0.001"
    assert cells["g[a]"][0] == "reference"
    assert "sel." not in summary.as_text()


def test_selected_terms_are_marked_and_kept_ones_are_never_cut():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(500, 150))).add_prefix("x")
    data = data.assign(y=data.sum(axis=1) + rng.normal(size=500), dose=rng.normal(size=500))
    summary = db.BoostedGAMLSS.from_formula({"mu": "y ~ . + keep(dose)"}, data).fit().summary()
    _, kept, *selected, rest = summary.tables[1].data[1:]
    assert (kept[0], 0 < float(kept[5]) < 1) == ("dose", True)
    assert [row[5] for row in selected] == ["sel."] * 39
    assert rest[0] == "(111 more terms)"
    assert "Its interval is given the selection" in summary.extra_txt
    assert max(map(len, summary.as_text().splitlines())) == 80


def test_a_separated_level_is_nan_and_the_notes_say_why(normal_data):
    data = normal_data.assign(y=(normal_data.x4 > 0) * (normal_data.g != "c") * 1)
    result = db.BoostedGAMLSS.from_formula("y ~ g + x1", data, family="BI").fit(select=False)
    cells, table = cells_of(result.summary().tables[1]), result.coefficient_table()
    assert cells["g[c]"][1:5] == ["NaN"] * 4
    assert "NaN" not in cells["x1"] + cells["g[b]"]
    assert re.search(r"separation.*NaN", result.summary().extra_txt, re.S)
    assert re.search(r"c +\S+ \(no interval\).*No interval: ", table.as_text(), re.S)


def test_each_table_names_its_response_and_what_the_parameter_means():
    family, rows = db.Copula("gaussian", margins=("LOGNO", "GA")), db.datasets.load_lipids()[:200]
    result = db.BoostedGAMLSS.from_formula("non_hdl + hdl ~ sex", rows, family=family).fit()
    assert [table.title.partition(":")[0] for table in result.summary().tables[1::2]] == [
        "non_hdl, log median (mu1, identity link)",
        "hdl, mean (mu2, log link)",
        f"non_hdl and hdl, correlation (theta, {family.links['theta']} link)",
    ]
    assert result.meanings["sigma2"] == "hdl, coefficient of variation"


def test_a_fit_that_did_not_converge_says_so_wherever_it_is_shown(joint_fit):
    record = joint_fit._record
    solution = replace(record.solution, converged=False)
    failed = replace(joint_fit, _record=replace(record, solution=solution))
    assert joint_fit.converged
    assert not failed.converged
    assert "NOT CONVERGED" not in repr(joint_fit) + joint_fit.summary().as_text()
    heading = failed.summary(title="Mine").as_text().splitlines()[0]
    for text in (
        repr(failed),
        heading,
        failed._repr_html_(),
        failed.deselect().summary().as_text(),
    ):
        assert "NOT CONVERGED" in text
    assert failed.default_model_infos["Converged"](failed) == "NO"


def test_the_title_and_the_responses_name_can_be_replaced(joint_fit):
    lines = joint_fit.summary(title="Table 2", yname="Weight").as_text().splitlines()
    assert (lines[0], lines[2].split()) == ("Table 2", ["Response:", "Weight"])
