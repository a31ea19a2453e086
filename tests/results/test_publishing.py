import io
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from statsmodels.formula.api import logit, poisson

import distboost as db
from distboost.inference.wald import term_table

AWKWARD = ["<script>", "a_b & 5% ≥ μ", r"\input{x} $x^$ ~", "=1+1"]


@pytest.fixture(scope="module")
def cohort():
    rng, n = np.random.default_rng(0), 600
    data = pd.DataFrame({"age": rng.uniform(20, 80, n), "arm": rng.choice(["a", "b", "c"], n)})
    eta = 0.02 * (data.age - 50) + data.arm.map({"a": 0, "b": 0.7, "c": -0.4})
    return data.assign(
        visits=rng.poisson(np.exp(eta)),
        ill=rng.binomial(1, 1 / (1 + np.exp(-eta))),
        odd=rng.choice(AWKWARD, n),
    )


def fit(formula, data, family="PO", select=False):
    return db.BoostedGAMLSS.from_formula({"mu": formula}, data, family=family).fit(select=select)


@pytest.fixture(scope="module")
def adjusted(cohort):
    return fit("visits ~ arm + age", cohort)


@pytest.fixture(scope="module")
def awkward(cohort):
    return fit("`$y_$` ~ odd + age", cohort.rename(columns={"visits": "$y_$"}))


@pytest.mark.parametrize(
    ("response", "family", "peer", "scale"),
    [("visits", "PO", poisson, "Rate ratio"), ("ill", "BI", logit, "Odds ratio")],
)
def test_ratios_are_those_of_statsmodels(cohort, response, family, peer, scale):
    table = fit(f"{response} ~ arm + age", cohort, family).coefficient_table(per={"age": 10})
    peer = peer(f"{response} ~ arm + I(age / 10)", cohort).fit(disp=0)
    own = table.frame[table.frame.status != "reference"]
    wanted = np.exp(np.c_[peer.params, peer.conf_int()])
    assert own[["estimate", "lower", "upper"]].to_numpy() == pytest.approx(wanted, rel=3e-3)
    assert own.pvalue[1:].to_numpy() == pytest.approx(peer.pvalues[1:].to_numpy(), abs=2e-3)
    text = table.as_text()
    assert f"{scale} (95% CI)" in text
    assert re.search(r"arm +<0.001\n +a +1 \(reference\)\n +b +\d", text)
    assert re.search(rf"age, per 10 +{wanted[-1, 0]:.2f} \({wanted[-1, 1]:.2f} to", text)


def test_a_selected_factor_is_set_against_its_first_level_and_marked(cohort):
    result = fit("visits ~ arm + age", cohort, select=True)
    table = result.coefficient_table(ratios=False)
    own, cov = table.frame.set_index("level"), result.cov_params()
    a, b = "mu-arm[a]", "mu-arm[b]"
    assert own.estimate["b"] == pytest.approx(result.params[b] - result.params[a])
    assert own.se["b"] ** 2 == pytest.approx(cov[a][a] + cov[b][b] - 2 * cov[a][b])
    baseline = result.predict({"arm": ["a"], "age": [0.0]}, "linear")
    assert own.estimate.iloc[0] == pytest.approx(baseline.mu[0])
    assert own.pvalue.isna().all()
    assert table.cells.iloc[4, 1].endswith("†")
    assert table.notes[-1].startswith("† Selected from the data")


def test_models_stand_side_by_side(cohort, adjusted):
    models = {"Crude": fit("visits ~ bols(arm)", cohort), "Adjusted": adjusted}
    labels = {"visits": "Visits", "arm": "Treatment", "b": "High dose"}
    table = db.coefficient_table(models, terms=["age", "arm"], labels=labels)
    assert table.cells.columns.tolist() == ["", "Crude", "Crude", "Adjusted", "Adjusted"]
    names = table.cells.iloc[:, 0].str.strip().tolist()
    assert names[:6] == ["Visits, mean", "age", "Treatment", "a", "High dose", "c"]
    assert table.cells.iloc[1, 1] == "\N{EN DASH}"
    assert table.cells.iloc[4, 3] == adjusted.coefficient_table().cells.iloc[4, 1]


def test_other_scales_are_named_in_their_columns(cohort, adjusted):
    cells = db.coefficient_table([adjusted, fit("ill ~ arm", cohort, "BI")]).cells
    assert cells.iloc[0, 1] == "visits, mean: Rate ratio (95% CI)"
    assert cells.iloc[0, 3] == "ill, probability: Odds ratio (95% CI)"


def test_parameters_stand_side_by_side_and_a_constant_is_on_its_own_scale(cohort):
    result = fit("age ~ arm", cohort, "LOGNO")
    table = result.coefficient_table(across="parameter")
    assert table.cells.columns.tolist() == ["", "age, median", "age, median", "age, SD of the log"]
    assert table.frame.estimate.iloc[-1] == pytest.approx(result.predict(which="sigma")[0])
    assert table.frame.estimate[0] == pytest.approx(result.predict({"arm": ["a"]}, "median")[0])


def test_an_aliased_level_is_not_called_a_reference(cohort):
    table = fit("visits ~ I(1 * (arm == 'c')) + arm", cohort).coefficient_table()
    assert (table.frame.status == "reference").sum() == 1
    assert (table.frame.status == "aliased").sum() == 1
    assert "not estimable" in table.as_text()


def test_whole_terms_have_their_tests_and_robust_errors_are_named(cohort):
    data = cohort.assign(site=np.arange(len(cohort)) // 20)
    mixed = fit("visits ~ odd + bbs(age) + brandom(site)", data)
    model = db.BoostedGAMLSS.from_formula("visits ~ age", data, family="PO", groups="site")
    table = db.coefficient_table({"Mixed": mixed, "Marginal": model.fit(select=False)})
    cells = table.cells.set_axis(range(5), axis=1).rename(columns={0: "name"})
    cells = cells.set_index(cells.name.str.strip())
    assert float(cells.at["odd", 2]) == pytest.approx(
        term_table(mixed._record).pvalue["mu-odd"], abs=1e-3
    )
    assert cells.at["age, smooth", 2] == "<0.001"
    assert cells.at["Groups (site)", 1] == "30"
    assert "AIC" not in cells.index
    assert table.notes[-1] == "Standard errors of Marginal: robust, for 30 clusters."
    spread = table.frame[table.frame.kind == "random"][["estimate", "lower", "upper"]]
    assert np.array_equal(
        spread, mixed.variance_components()[["sd", "lower", "upper"]], equal_nan=True
    )


def test_a_loaded_fit_gives_the_same_table(adjusted):
    adjusted.save(stream := io.BytesIO())
    loaded = db.load(io.BytesIO(stream.getvalue()))
    assert loaded.coefficient_table().as_text() == adjusted.coefficient_table().as_text()


def test_names_stay_text(awkward):
    table = db.coefficient_table({"<i>": awkward}, title="50% & <b>")
    root = ElementTree.fromstring(table.as_html().replace("<br>", "<br/>"))
    assert {*AWKWARD, "<i>", "50% & <b>"} <= {element.text for element in root.iter()}
    assert "'=1+1" in table.as_csv()
    figure = awkward.plot_forest()
    figure.canvas.draw()
    assert {*AWKWARD, "$y_$, mean"} <= {text.get_text().strip() for text in figure.findobj(Text)}


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs LaTeX")
def test_the_latex_compiles_and_prints_the_names(awkward, tmp_path):
    body = (
        awkward.coefficient_table(title="50% & #").as_latex("tab:a") + awkward.summary().as_latex()
    )
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "t.tex").write_text(page % body, encoding="utf-8")
    run = {"cwd": tmp_path, "check": True, "capture_output": True, "text": True}
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], **run)
    text = subprocess.run(["pdftotext", "t.pdf", "-"], **run).stdout
    assert all(name in text for name in ("<script>", r"\input{x}", "50% & #"))


def test_the_forest_plot_draws_the_tables_intervals(adjusted):
    (panel,) = adjusted.plot_forest(per={"age": 10}).axes
    own = adjusted.coefficient_table(per={"age": 10}).frame.dropna(subset="pvalue")
    drawn = [line.get_xdata() for line in panel.lines[1:] if len(line.get_xdata()) == 2]
    assert np.array(drawn) == pytest.approx(own[["lower", "upper"]].to_numpy())
    assert (panel.get_xscale(), panel.get_xlabel()) == ("log", "Rate ratio (95% CI)")
    names = [text.get_text().strip() for text in panel.get_yticklabels()]
    assert names == ["arm", "a", "b", "c", "age, per 10"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per": {"agee": 10}}, "no number 'agee'"),
        ({"per": {"age": 0}}, "positive number"),
        ({"terms": "sex"}, "no term 'sex'"),
        ({"parameter": "sigma"}, "no parameter 'sigma'"),
        ({"alpha": 95}, "alpha must"),
        ({"digits": -1}, "digits must"),
    ],
)
def test_wrong_options_are_named(adjusted, options, message):
    for method in (adjusted.coefficient_table, adjusted.plot_forest):
        with pytest.raises(ValueError, match=message):
            method(**options)


def test_small_steps_have_no_table(normal_fit):
    with pytest.raises(ValueError, match="covariance of a joint fit"):
        normal_fit.coefficient_table()


def test_a_table_counts_the_rows_that_were_left_out(normal_data, tmp_path):
    data = normal_data.assign(y=normal_data.y.mask(normal_data.index < 3, 9999), w=1 / 3)
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x1"}, data, weights="w")
    with pytest.warns(db.DataWarning, match="gross outlier"):
        selected, classical = model.fit(), model.fit(select=False)
    selected.save(tmp_path / "fit")
    text = " ".join(db.load(tmp_path / "fit").coefficient_table().as_text().split())
    assert "Observations 400 Left out as gross outliers 3 Total weight 133.33 " in text
    assert "Left out" not in classical.coefficient_table().as_text()


def test_a_table_of_counts_gives_its_people_beside_its_rows():
    cells = {"ill": [0, 1, 0, 1], "exposed": [0, 0, 1, 1], "people": [900, 100, 400, 100]}
    model = db.BoostedGAMLSS.from_formula("ill ~ exposed", cells, "BI", weights="people")
    text = " ".join(model.fit(select=False).coefficient_table().as_text().split())
    assert "Observations 4 Total weight 1,500" in text
    assert "exposed 2.25 (1.66 to 3.04)" in text


def test_a_table_says_where_random_slopes_start():
    rng, week = np.random.default_rng(0), np.tile(np.arange(5.0), 30)
    person = np.arange(30).repeat(5)
    data = {"id": person, "week": week, "y": rng.normal(rng.normal(size=30)[person] * week)}
    formula = {"mu": "y ~ week + brandom(id) + brandom(id, by=week)"}
    table = db.BoostedGAMLSS.from_formula(formula, data).fit(select=False).coefficient_table()
    assert "Random slopes of week are measured from 2." in table.notes
