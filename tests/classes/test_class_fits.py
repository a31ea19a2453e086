"""Fits of OL and MN, against statsmodels and against a known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import xlogy
from statsmodels.miscmodels.ordinal_model import OrderedModel

import distboost as db

Model = db.BoostedGAMLSS


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_ordinal_fit_is_that_of_statsmodels(rows, link):
    result = Model.from_formula("grade ~ x + z", rows, db.family("OL", {"mu": link})).fit(
        select=False
    )
    peer = OrderedModel(rows.grade, rows[["x", "z"]], distr=link).fit(method="newton", disp=False)
    names = ["mu-x", "mu-z", "mu-1", "gap[mild]-1", "gap[moderate]-1"]
    assert result.llf == pytest.approx(peer.llf, abs=1e-7)
    assert_allclose(result.params[names] * [1, 1, -1, 1, 1], peer.params, atol=1e-5)
    assert_allclose(result.bse[names], peer.bse, rtol=1e-4)


def test_multinomial_fit_is_that_of_statsmodels(rows):
    result = Model.from_formula("mode ~ x + z", rows, "MN").fit(select=False)
    peer = sm.MNLogit(rows["mode"], sm.add_constant(rows[["x", "z"]])).fit(disp=False)
    assert result.llf == pytest.approx(peer.llf, abs=1e-7)
    assert_allclose(result.params, np.ravel(peer.params.T), atol=1e-6)
    assert_allclose(result.bse, np.ravel(peer.bse.T), rtol=1e-5)


@pytest.mark.parametrize("family", ["OL", "MN"])
def test_two_classes_are_the_binary_model(rows, family):
    binary, own = (
        Model.from_formula("I(score > 2) ~ bbs(x) + site + noise", rows, name).fit()
        for name in ("BI", family)
    )
    assert own.llf == pytest.approx(binary.llf, abs=0.02)


def test_terms_of_the_gaps_saturate_a_table(rows):
    formula = {"mu": "grade ~ site", "gap": "~ site"}
    result = Model.from_formula(formula, rows, "OL").fit(select=False)
    table = pd.crosstab(rows.site, rows.grade).to_numpy()
    assert result.llf == pytest.approx(np.sum(table * np.log(table / table.sum(1)[:, None])))


@pytest.mark.parametrize("left", ["grade", 'censored(grade, right="severe")'])
def test_a_gap_closes_in_a_level_that_lacks_its_class(rows, left):
    data = rows[(rows.site != "b") | (rows.grade != "mild")]
    formula = {"mu": f"{left} ~ site", "gap": "~ site"}
    result = Model.from_formula(formula, data, "OL").fit(select=False)
    table = pd.crosstab(data.site, data.grade).to_numpy()
    assert result.converged
    assert result.llf == pytest.approx(xlogy(table, table / table.sum(1)[:, None]).sum(), abs=0.01)


def test_selection_is_the_same_whichever_class_is_first(rows):
    fits = [
        Model.from_formula(
            "factor(mode, levels=order) ~ bbs(x) + z + noise + site", rows, "MN",
            context={"order": order},
        ).fit()
        for order in (["bus", "car", "rail", "walk"], ["walk", "rail", "bus", "car"])
    ]  # fmt: skip
    assert fits[0].llf == pytest.approx(fits[1].llf, abs=0.02)
    assert fits[0].selected["mu[rail]"] == ["bbs(x)", "z"]
    assert fits[1].selected == {"mu[rail]": ["z"], "mu[bus]": ["bbs(x)"], "mu[car]": []}


def test_a_score_of_100_levels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=2000)})
    data["y"] = pd.qcut(2 * data.x + rng.logistic(size=2000), 100, labels=False)
    result = Model.from_formula("y ~ x", data, "OL").fit(select=False)
    assert result.converged
    assert len(result.params) == 100
    assert abs(result.params["mu-x"] - 2) < 2 * result.bse["mu-x"] < 0.13


def test_sixty_classes_solve_the_score_equations():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    y = (np.outer(x, rng.normal(size=60) / 2) + rng.gumbel(size=(2000, 60))).argmax(axis=1)
    result = Model.from_formula("y ~ x", pd.DataFrame({"x": x, "y": y}), "MN").fit(select=False)
    residuals = np.eye(60)[y] - result.get_distribution().probabilities()
    assert_allclose([residuals.sum(axis=0), x @ residuals], 0, atol=1e-3)


def test_censored_classes_have_the_likelihood_of_their_intervals(rows):
    data = rows.assign(cap=np.where(rows.z > 0, "moderate", "severe"))
    data["top"] = np.where(rows.z > 0, 3, 4)
    by_label, by_number = (
        Model.from_formula(f"censored({y}, right={limit}) ~ x", data, "OL").fit(select=False)
        for y, limit in (("grade", "cap"), ("score", "top"))
    )
    shares = by_label.get_distribution().probabilities()
    classes, y, top = np.arange(1, 5), data[["score"]].to_numpy(), data[["top"]].to_numpy()
    is_possible = np.where(y >= top, classes >= top, classes == y)
    assert by_label.llf == pytest.approx(np.log((shares * is_possible).sum(axis=1)).sum())
    assert by_number.llf == pytest.approx(by_label.llf)
    data["low"] = np.where(y >= top, top - 1, y)[:, 0]
    data["high"] = np.where(y >= top, np.nan, y)[:, 0]
    data.loc[(data.low == 3) & data.high.isna(), ["low", "high"]] = 4
    intervals = Model.from_formula('Surv(low, high, type="interval2") ~ x', data, "OL")
    assert intervals.fit(select=False).llf == pytest.approx(by_label.llf)


@pytest.mark.parametrize("model", [db.BoostedSoftTrees, db.SoftTree])
def test_trees_move_many_cutpoints_together(model):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=4000), "noise": rng.normal(size=4000)})
    data["y"] = pd.qcut(1.5 * data.x + rng.logistic(size=4000), 40, labels=False)
    train, test = data[:2000], data[2000:]
    best = Model.from_formula("y ~ x", train, "OL").fit().evaluate(test).nll
    result = model.from_formula("y ~ .", train, "OL").fit()
    assert result.evaluate(test).nll < best + 0.015
    assert result.llf == pytest.approx(-2000 * result.evaluate(train).nll, rel=1e-6)


@pytest.mark.parametrize("model", [Model, db.BoostedSoftTrees, db.SoftTree])
def test_boosting_hardly_depends_on_which_class_is_first(make_rows, model):
    options = {"step": "optimal"} if model is Model else {}
    train, test = make_rows(1200, 5), make_rows(3000, 6)
    formula = "factor(mode, levels=order) ~ x + z + noise"
    first, last = (
        model.from_formula(formula, train, "MN", context={"order": order}).fit(**options)
        for order in (["bus", "car", "rail", "walk"], ["walk", "rail", "car", "bus"])
    )
    assert first.evaluate(test).nll == pytest.approx(last.evaluate(test).nll, abs=0.004)
    assert first.llf == pytest.approx(-1200 * first.evaluate(train).nll)
    assert all("x" in terms for terms in first.deselect(0.05).selected.values())


@pytest.mark.parametrize("select", [False, True])
def test_many_cutpoints_fit_alike_with_and_without_their_exact_information(select):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=2400), "z": rng.normal(size=2400)})
    data["y"] = pd.qcut(data.x + rng.logistic(size=2400), 61, labels=False)
    # To censor at the last class says nothing new, but takes the way of any other likelihood.
    exact, censored = (
        Model.from_formula(f"{left} ~ x + z", data, "OL").fit(select=select)
        for left in ("y", "censored(y, right=60)")
    )
    assert censored.llf == pytest.approx(exact.llf, abs=0.02 if select else 1e-5)
    assert censored.selected == exact.selected
    assert_allclose(censored.cutpoints().se, exact.cutpoints().se, rtol=0.01 if select else 1e-4)
    assert censored.held_out_risk[-1] == pytest.approx(exact.held_out_risk[-1], abs=2e-3)


@pytest.mark.filterwarnings("ignore:The fit did not converge")
@pytest.mark.parametrize("family", ["OL", "MN"])
@pytest.mark.parametrize("select", [False, True])
def test_classes_that_a_number_separates_are_told_apart_however_far_out(rows, family, select):
    data = rows.assign(y=np.digitize(rows.x, [-1.5, -1, 0, 1, 1.5]))
    result = Model.from_formula("y ~ x + z", data, family).fit(select=select)
    assert (result.predict(which="class") == data.y).mean() > 0.99
    far = pd.DataFrame({"x": [-40.0, 3.5, 40.0], "z": 0.0})
    assert result.predict(far, "class").tolist() == [0, 5, 5]
