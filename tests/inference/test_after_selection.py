import threading

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pandas.testing import assert_frame_equal

import distboost as db
from distboost import _core
from distboost.inference import splitting


def noise(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x"), rng


@pytest.mark.parametrize(
    "shape", [lambda x: x, np.square, np.sign], ids=["line", "curve", "factor"]
)
def test_a_confounder_that_the_kept_term_explains_stays_unshrunken(shape, summary_of):
    errors = []
    for seed in range(8):
        data, rng = noise(300, 5, seed)
        cause = shape(data.x0)
        data["a"] = 2 * cause + rng.normal(size=300)
        data["y"] = 0.5 * data.a + 0.2 * cause + rng.normal(size=300)
        data["x0"] = np.where(cause > 0, "yes", "no") if shape is np.sign else data.x0
        result = db.BoostedGAMLSS.from_formula({"mu": "y ~ keep(a) + bbs(.)"}, data).fit()
        # The oracle knows the confounder; without it the estimate is 0.08 too large.
        oracle = np.linalg.lstsq(np.c_[data.a, cause, np.ones(300)], data.y, rcond=None)[0][0]
        errors.append(result.params["mu-a"] - oracle)
    assert abs(np.mean(errors)) < 0.015
    assert any("x0" in term for term in result.deselect(0.5).selected["mu"])
    assert result.pvalues.filter(like="x0").isna().all()
    assert "possible confounders" in summary_of(result)


def test_resamples_and_stable_terms_leave_the_confounder_in():
    data, rng = noise(300, 12)
    data["a"] = 2 * data.x0 + rng.normal(size=300)
    data["y"] = 0.5 * data.a + 0.1 * data.x0 + data.x1 + rng.normal(size=300)
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ keep(a) + ."}, data)
    stable = model.stability_selection(q=1, cutoff=0.9, n=6)
    assert stable.selected["mu"] == ["x1"]
    assert "x0" in stable.refit().selected["mu"]
    assert (model.fit().deselect(0.1).bootstrap(4).params["mu-x0"] != 0).all()


def test_weak_predictors_of_a_kept_term_are_left_to_the_selection():
    data, rng = noise(4000, 6)
    data["a"] = (
        data.x0 + 0.08 * data.x1 + 0.15 * (data.x2 + data.x3 + data.x4) + rng.normal(size=4000)
    )
    model = db.BoostedGAMLSS.from_formula("y ~ keep(a) + .", data.assign(y=rng.normal(data.a)))
    stay = model.fit().deselect(0.05).selected
    assert stay["sigma"] == ["a", "x0"]
    assert "x1" not in stay["mu"]
    assert len(stay["mu"]) >= 4


def test_a_copy_of_the_kept_term_does_not_take_its_estimate(summary_of):
    data, rng = noise(200, 3)
    data["a"] = data.x0 + rng.normal(size=200)
    data = data.assign(twice=2 * data.a, y=0.5 * data.a + rng.normal(size=200))
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ keep(a) + ."}, data).fit()
    assert result.params["mu-a"] == pytest.approx(0.5, abs=0.15)
    assert "x0" in result.selected["mu"]
    assert "'a' is determined by other terms ('twice')" in summary_of(result)


def test_only_a_fit_with_kept_and_open_terms_looks_for_confounders(cohort, monkeypatch):
    calls, fit = [], _core.fit_jointly
    monkeypatch.setattr(_core, "fit_jointly", lambda *given: calls.append(1) or fit(*given))
    for terms, select, count in (
        ("x + z", True, 1),
        ("keep(x) + z", False, 1),
        ("keep(x) + z", True, 2),
    ):
        calls.clear()
        db.BoostedGAMLSS.from_formula(f"y ~ {terms}", cohort).fit(select=select)
        assert len(calls) == count


def test_splits_find_true_terms_and_no_others():
    data, rng = noise(300, 40)
    data["y"] = rng.normal(0.6 * data.x0 - 0.5 * data.x1, np.exp(0.5 * data.x2))
    model = db.BoostedGAMLSS.from_formula("y ~ .", data)
    found = model.split_inference(10, threads=1)
    assert found.pvalues.loc[lambda p: p < 0.05].index.tolist() == ["mu-x0", "mu-x1", "sigma-x2"]
    lower, upper = found.conf_int().loc[["mu-x0", "mu-x1", "sigma-x2"]].T.to_numpy()
    assert (lower < [0.6, -0.5, 0.5]).all()
    assert (upper > [0.6, -0.5, 0.5]).all()
    assert_frame_equal(found.summary_frame(), model.split_inference(10, threads=2).summary_frame())
    assert "sigma" in repr(found)


@pytest.mark.parametrize("count", [1, 7, 50])
def test_the_combined_p_value_holds_its_level_and_the_interval_inverts_it(count):
    rng = np.random.default_rng(count)
    splits = []
    for estimate in rng.normal(3, 1, count):
        test = splitting.Test(2 * splitting.stats.t.sf(abs(estimate), 30), estimate, 1.0, 30)
        splits.append({(0, 0): test, (0, 1): test})
    pvalue = splitting.adjusted_pvalue(splits, (0, 0))
    assert splitting.interval(splits, (0, 0), pvalue)[0] == pytest.approx(0, abs=1e-6)
    # However the splits depend on each other, Markov's inequality bounds the share that agree.
    assert np.mean([2 * split[0, 0].pvalue <= pvalue / 2 for split in splits]) > 0.5


def test_a_correlated_neighbour_is_not_taken_for_the_true_term():
    false = []
    for seed in range(6):
        data, rng = noise(300, 30, seed)
        data[["x1", "x2"]] = 0.97 * data[["x0"]].to_numpy() + 0.25 * data[["x1", "x2"]]
        model = db.BoostedGAMLSS.from_formula(
            {"mu": "y ~ ."}, data.assign(y=rng.normal(0.5 * data.x0))
        )
        table = model.split_inference(6).summary_frame()
        false.append(table.pvalue.drop("mu-x0").min())
    assert min(false) > 0.05


@pytest.mark.parametrize("how", [{"groups": "who"}, {}], ids=["groups", "random effect"])
def test_splits_keep_people_whole(how, monkeypatch):
    people, rng = noise(40, 15)
    data = people.assign(who=range(40), level=rng.normal(0, 2, 40)).loc[np.repeat(range(40), 8)]
    data["t"] = rng.normal(size=320)
    data["y"] = data.pop("level") + data.t + rng.normal(size=320)
    halves, half = [], splitting._half
    monkeypatch.setattr(splitting, "_half", lambda *given: halves.append(given[1]) or half(*given))
    formula = {"mu": "y ~ ." if how else "y ~ . - who + brandom(who)"}
    found = db.BoostedGAMLSS.from_formula(formula, data, **how).split_inference(8, threads=1)
    assert found.pvalues.loc[lambda p: p < 0.05].index.tolist() == ["mu-t"]
    assert np.ptp(np.reshape(halves, (-1, 40, 8)), axis=2).max() == 0


def test_splits_draw_the_people_of_a_table_of_counts():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.choice(["no", "yes"], (3000, 3)), columns=["a", "b", "c"])
    people["y"] = rng.binomial(1, np.where(people.a == "yes", 0.55, 0.4))
    table = people.value_counts().reset_index()
    found = db.BoostedGAMLSS.from_formula("y ~ a + b + c", table, "BI", "count").split_inference(6)
    assert found.pvalues["mu-a"] < 1e-4
    assert found.pvalues[["mu-b", "mu-c"]].min() > 0.05


def test_splits_test_a_copulas_dependence():
    data, rng = noise(800, 4)
    family = db.Copula("gaussian", ("NO", "NO"))
    truth = family(mu1=np.cos(2 * data.x0), sigma1=1, mu2=0, sigma2=1, theta=np.tanh(0.5 * data.x1))
    data[["a", "b"]] = truth.rvs(random_state=rng)
    found = db.BoostedGAMLSS.from_formula("cbind(a, b) ~ bbs(.)", data, family).split_inference(4)
    assert found.pvalues.loc[lambda p: p < 0.05].index.tolist() == ["mu1-bbs(x0)", "theta-bbs(x1)"]


def test_splitting_refuses_what_it_cannot_do(cohort):
    for formula, rows, n, message in (
        ("y ~ keep(x)", cohort, 5, "No term is open"),
        ("y ~ x", cohort[:8], 5, "Too few rows"),
        ("y ~ x", cohort, 0, "n must be"),
    ):
        with pytest.raises(ValueError, match=message):
            db.BoostedGAMLSS.from_formula(formula, rows).split_inference(n)


def test_a_family_in_python_is_tested_as_a_native_one_on_the_calling_thread():
    data, rng = noise(300, 100)
    data["y"], threads = rng.normal(0.5 * data.x0), set()

    def logpdf(y, mu, sigma):
        threads.add(threading.get_ident())
        return -np.log(sigma) - ((y - mu) / sigma) ** 2 / 2

    families = db.CustomFamily(logpdf, links={"mu": "identity", "sigma": "log"}), "NO"
    models = (db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, data, own) for own in families)
    custom, native = (model.split_inference(4, threads=2).conf_int() for model in models)
    # Their working curvatures differ, and so may the runners-up. The standard error is 0.08.
    assert custom.loc["mu-x0"].tolist() == pytest.approx(native.loc["mu-x0"].tolist(), abs=0.03)
    assert threads == {threading.get_ident()}


def test_the_smoothness_of_a_scale_never_swamps_a_kept_error():
    """Curves that shrank away leave directions in which the observed information is near zero."""
    for seed in range(40):
        data, rng = noise(100, 6, seed)
        data["y"] = rng.normal(data.x0, np.exp(0.3 * data.x1))
        formula = {"mu": "y ~ x0", "sigma": "~ bbs(.)"}
        result = db.BoostedGAMLSS.from_formula(formula, data).fit(select=False)
        given_smoothness = np.sqrt(result._record.covariance.variances[0])
        assert not result.bse["mu-1"] > 2 * given_smoothness


def test_a_small_random_effect_stays_beside_a_kept_term():
    rng, site = np.random.default_rng(0), np.arange(20).repeat(50)
    data = pd.DataFrame({"x": rng.normal(size=1000), "site": site.astype(str), "arm": site % 2})
    data["y"] = rng.normal(9 * data.x + rng.normal(0, 0.2, 20)[site])
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ keep(arm) + x + brandom(site)"}, data)
    result = model.fit()
    peer = smf.mixedlm("y ~ arm + x", data, groups="site").fit()
    for own in (result, result.deselect(), result.get_robustcov_results("nonrobust")):
        assert own.bse["mu-arm"] == pytest.approx(peer.bse["arm"], rel=0.01)
    assert "errors allow for them: 'brandom(site)'" in " ".join(str(result.summary()).split())
