import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import KFold

import distboost as db


@pytest.fixture
def skewed():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, 400))
    y, count = rng.gamma(1.5, np.exp(x)), rng.negative_binomial(1, 1 / (1 + np.exp(1 + x)))
    return pd.DataFrame({"x": x, "z": z, "y": y, "count": count, "w": 1.0 + np.arange(400) % 3})


@pytest.mark.parametrize("score", ["nll", "crps"])
def test_scores_are_those_of_separate_fits_on_the_same_folds(skewed, score):
    skewed.loc[5, "z"] = np.nan
    splitter = KFold(3, shuffle=True, random_state=0)
    table = db.compare("y ~ x + z", skewed, ["NO", "GA"], cv=splitter, score=score, weights="w")
    assert list(table.index) == ["GA", "NO"]
    for name in table.index:
        scores, sizes = [], []
        for train, test in splitter.split(skewed):
            model = db.BoostedGAMLSS.from_formula("y ~ x + z", skewed.iloc[train], name, "w")
            scores.append(model.fit().evaluate(skewed.iloc[test].dropna())[score])
            sizes.append(skewed.iloc[test].dropna().w.sum())
        assert table.loc[name, score] == pytest.approx(np.average(scores, weights=sizes))


def test_the_standard_error_is_that_of_the_paired_differences(skewed):
    train, test = skewed[:250], skewed[250:]
    table = db.compare("y ~ x", train, ["LOGNO", "GA"], validation=test, mstop=20)
    fits = (db.BoostedGAMLSS.from_formula("y ~ x", train, name).fit(20) for name in table.index)
    best, other = (fit.get_distribution(test).logpdf(test.y) for fit in fits)
    np.testing.assert_allclose(table.difference, [0, np.mean(best - other)])
    np.testing.assert_allclose(table.std_error, [0, stats.sem(best - other)])

    train, test = (part.assign(id=part.index) for part in (train, test))
    twice = db.compare(
        "y ~ x", train, ["LOGNO", "GA"], validation=pd.concat([test, test]), mstop=20, groups="id"
    )
    pd.testing.assert_frame_equal(twice, table)


def test_it_finds_the_true_copula_and_margins():
    data, _ = db.datasets.make_copula_study(600, 4, smooth=False)
    margins = ("LOGNO", "LOGLOG")
    families = [db.Copula(name, margins) for name in ("independence", "clayton", "gumbel")]
    families.append(db.Copula("gumbel", ("NO", "LOGLOG")))
    formula = dict.fromkeys(["sigma1", "mu2", "sigma2", "theta"], "~ .") | {"mu1": "y1 + y2 ~ ."}
    table = db.compare(formula, data, families, cv=2, mstop=200)
    assert table.index[0] == "Gumbel copula (LOGNO, LOGLOG)"
    assert (table.difference[1:] > 2 * table.std_error[1:]).all()


def test_trees_are_compared_too(skewed):
    train, test = np.arange(300), np.arange(300, 400)
    options = {"model": db.BoostedSoftTrees, "cv": [(train, test)], "mstop": 20}
    table = db.compare("y ~ x + z", skewed, ["NO", "GA"], **options)
    assert list(table.index) == ["GA", "NO"]
    alone = db.BoostedSoftTrees.from_formula("y ~ x + z", skewed[:300], "GA").fit(20)
    # The features' ranges, like knots, come from all rows.
    assert table.nll["GA"] == pytest.approx(alone.evaluate(skewed[300:]).nll, abs=0.01)


def test_trees_stop_on_whole_groups(skewed):
    copies = skewed.loc[np.repeat(np.arange(300), 3)].reset_index(names="id")
    options = {"model": db.BoostedSoftTrees, "cv": [(np.arange(300), np.arange(300, 900))]}
    grouped, leaky = (
        db.compare("y ~ z + count", copies, ["GA"], groups=groups, **options).nll.item()
        for groups in ("id", None)
    )
    assert grouped < leaky - 0.1


@pytest.mark.parametrize("model", [db.BoostedGAMLSS, db.BoostedSoftTrees])
def test_a_few_years_are_enough_for_time_ordered_folds(skewed, model):
    skewed["year"] = 2020 + skewed.index % 3
    table = db.compare("y ~ x", skewed, ["NO", "GA"], model=model, cv="time", groups="year")
    assert table.nll["GA"] < table.nll["NO"]


def test_all_candidates_are_scored_on_the_rows_that_all_can_use(skewed):
    skewed.loc[:50, "z"] = np.nan
    formula = {"mu": "y ~ x", "nu": "~ z"}
    table = db.compare(formula, skewed, ["NO", "TF"], mstop=10)
    complete = db.compare(formula, skewed.dropna(), ["NO", "TF"], mstop=10)
    pd.testing.assert_frame_equal(table, complete)


def test_a_candidate_that_fails_is_named_and_gets_no_score(skewed):
    with pytest.warns(UserWarning, match="1 of 2 candidates have no score.\nBE: .*support"):
        table = db.compare("y ~ x", skewed, ["BE", "GA"], mstop=5)
    assert list(table.index) == ["GA", "BE"]
    assert list(table.nll.isna()) == [False, True]
    assert list(table.attrs["errors"]) == ["BE"]

    skewed["y"] = np.where(skewed.index < 200, skewed.y, 1 + skewed.y / 1e5)
    halves = np.arange(200), np.arange(200, 400)
    options = {"cv": [halves, halves[::-1]], "step": "fixed", "method": "cyclic", "mstop": 30}
    with pytest.raises(ValueError, match=r"Failed in fold 2 of 2.*diverged"):
        db.compare("y ~ x", skewed, ["NO"], **options)


def test_masses_are_not_compared_with_densities(skewed):
    for other in ("NBI", "ZAGA"):
        with pytest.raises(ValueError, match='score="crps"'):
            db.compare("count ~ x", skewed, ["NO", other])
    table = db.compare("count ~ x", skewed, ["NO", "PO", "NBI"], score="crps", mstop=20)
    assert table.index[0] == "NBI"


def test_labels_tell_candidates_apart(skewed):
    families = ["GA", db.family("GA", {"sigma": "identity"}), "GA"]
    assert db.compare("y ~ x", skewed, families, mstop=2).index.nunique() == 2
    assert list(db.compare("y ~ x", skewed, {"mine": "GA"}, cv="time").index) == ["mine"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"families": "NO"}, TypeError, "must be a list"),
        ({"families": []}, ValueError, "empty"),
        ({"families": ["NO", db.Copula("frank", ("NO", "NO"))]}, ValueError, "all be"),
        ({"score": "energy"}, ValueError, '"nll" or "crps"'),
        ({"formula": {"mu": "y ~ x", "sgima": "~ x"}}, ValueError, "sgima"),
        ({"formula": "y ~ absent"}, ValueError, "^The data have no column"),
        ({"model": "trees"}, TypeError, "model must be"),
        ({"model": db.SoftTree, "step": "joint"}, ValueError, "step is for BoostedGAMLSS"),
        ({"mstpo": 3}, TypeError, "mstpo"),
        ({"bd": 3}, ValueError, "trials"),
        ({"cv": 3, "validation": pd.DataFrame()}, ValueError, "not both"),
    ],
)
def test_bad_arguments_are_refused(skewed, options, error, message):
    with pytest.raises(error, match=message):
        db.compare(**{"formula": "y ~ x", "data": skewed, "families": ["NO", "GA"], **options})


@pytest.mark.parametrize(
    "options", [{}, {"step": "optimal"}, {"step": "joint", "select": False}], ids=str
)
def test_each_candidate_is_fitted_with_the_step(skewed, options):
    train, test = skewed[:250], skewed[250:]
    table = db.compare("y ~ x + z", train, ["GA"], validation=test, **options)
    alone = db.BoostedGAMLSS.from_formula("y ~ x + z", train, "GA").fit(**options)
    assert table.nll.item() == pytest.approx(alone.evaluate(test).nll)
