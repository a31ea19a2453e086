import numpy as np
import pandas as pd
import pytest
from statsmodels.tools.sm_exceptions import ConvergenceWarning

import distboost as db
from distboost.fit.steps import cross_validation
from distboost.selection.error_bounds import ASSUMPTIONS, ErrorBound

TRUTH = {"mu": ["x1", "bbs(x2)", "g"], "sigma": ["x3"]}


@pytest.fixture(scope="module", params=["joint", "optimal"])
def step(request):
    return request.param


@pytest.fixture(scope="module")
def stable(normal_model, step):
    return normal_model.stability_selection(q=4, cutoff=0.8, n=20, step=step)


def test_it_finds_the_true_pairs(stable):
    assert stable.selected == TRUTH
    assert (stable.p, stable.q, stable.cutoff) == (10, 4, 0.8)
    assert len(stable.frequencies) == 10
    assert stable.frequencies.frequency.sum() == pytest.approx(4)
    assert "kept 4 of 10 terms" in repr(stable)


def test_the_refit_has_the_stable_terms_and_its_own_stop(normal_model, simulate):
    stable = normal_model.stability_selection(q=4, cutoff=0.8, n=20, step="optimal")
    alone = db.BoostedGAMLSS.from_formula(
        {"mu": "y ~ x1 + bbs(x2) + g", "sigma": "~ x3"}, simulate()
    )
    for options in [{"cv": 3}, {"validation": simulate(200, 1)}, {"mstop": 30}]:
        result, expected = stable.refit(**options), alone.fit(step="optimal", **options)
        assert result.mstop == expected.mstop
        np.testing.assert_allclose(result.risk, expected.risk)
    assert result.selected == result.at(60).selected == TRUTH
    assert "Stability selection kept" in result.summary().as_text()


def test_a_joint_refit_is_the_fit_of_the_stable_terms(normal_model, simulate):
    stable = normal_model.stability_selection(q=4, cutoff=0.8, n=10)
    formula = {"mu": "y ~ x1 + bbs(x2) + g", "sigma": "~ x3"}
    result, alone = stable.refit(), db.BoostedGAMLSS.from_formula(formula, simulate()).fit()
    assert result.selected == stable.refit(30).selected == TRUTH
    np.testing.assert_allclose(result.predict(), alone.predict(), atol=0.01)
    assert "joint step" in result.summary().as_text()


def test_kept_terms_are_outside_q_p_and_the_bound(normal_data):
    model = db.BoostedGAMLSS.from_formula("y ~ keep(x4) + x1 + bbs(x2) + x3 + g", normal_data)
    stable = model.stability_selection(q=4, cutoff=0.8, n=10, assumption="none")
    assert (stable.p, stable.pfer) == (8, pytest.approx(4**2 / (8 * (2 * 0.8 - 1))))
    assert stable.selected == TRUTH
    assert "x4" not in stable.frequencies.term.tolist()
    assert stable.frequencies.frequency.sum() == pytest.approx(4)
    assert stable.refit().selected == {name: ["x4", *terms] for name, terms in TRUTH.items()}
    with pytest.raises(ValueError, match="needs the joint step"):
        stable.refit(20)


def test_a_stable_product_is_refitted_with_its_lower_terms(normal_data):
    def refit(shift):
        data = normal_data.assign(y=normal_data.y + 20 * normal_data.x3 * normal_data.x4)
        model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x3*x4"}, data.assign(x4=data.x4 + shift))
        return model.stability_selection(q=1, cutoff=1, n=4).refit()

    assert "x3:x4" in refit(0).selected["mu"]
    np.testing.assert_allclose(refit(0).predict(), refit(2000).predict(), atol=1e-5)


def test_frequencies_are_those_of_separate_fits_to_the_halves(normal_data):
    model = db.BoostedGAMLSS.from_formula("y ~ .", normal_data)
    stable = model.stability_selection(
        q=5, cutoff=1, n=6, assumption="none", seed=2, step="optimal"
    )
    halves = [
        model._data.rows.units.half(2, number, side) for number in range(3) for side in (0, 1)
    ]
    assert (halves[0] + halves[1] == 1).all()
    paths = (
        db.BoostedGAMLSS.from_formula("y ~ .", normal_data[h > 0]).fit(99).path for h in halves
    )
    first = pd.concat(path[["parameter", "term"]].drop_duplicates().head(5) for path in paths)
    frequencies = stable.frequencies.set_index(["parameter", "term"]).frequency
    assert frequencies[frequencies > 0].to_dict() == (first.value_counts() / 6).to_dict()


@pytest.mark.parametrize(
    "options",
    [
        {"step": "fixed", "nu": 0.01},
        {"method": "cyclic"},
        {"step": "optimal"},
        {"sampling": "halves"},
        {"assumption": "r-concave"},
    ],
)
def test_every_run_goes_on_until_it_has_q_terms(normal_data, options):
    normal_data = normal_data.assign(w=np.arange(400) % 3, id=np.arange(400) // 4, t=2.0)
    model = db.BoostedGAMLSS.from_formula(
        "y ~ bbs(.) + offset(log(t))", normal_data, weights="w", groups="id"
    )
    stable = model.stability_selection(q=5, cutoff=1, n=6, **options)
    assert stable.frequencies.frequency.sum() == pytest.approx(5)


def test_runs_that_cannot_reach_q_terms_are_reported(normal_model, monkeypatch):
    monkeypatch.setattr(cross_validation, "_FURTHEST", 1)
    with pytest.warns(ConvergenceWarning, match="6 of 6 subsamples ended with fewer than q = 5"):
        normal_model.stability_selection(q=5, cutoff=1, n=6, step="optimal")


def test_pure_noise_stays_within_the_bound(step):
    def false_selections(seed):
        data = pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 21))).add_prefix("x")
        model = db.BoostedGAMLSS.from_formula("x0 ~ .", data)
        stable = model.stability_selection(
            q=5, pfer=1, assumption="r-concave", n=30, threads=1, step=step
        )
        return stable.frequencies.stable.sum()

    # The sharpest bound has the lowest cutoff, so the others select no more than it does.
    assert np.mean([false_selections(seed) for seed in range(15)]) <= 1


def test_failed_subsamples_are_named():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "c"])
    model = db.BoostedGAMLSS.from_formula("y ~ .", data.assign(y=np.arange(40) == 0), "NO")
    with pytest.raises(db.ResampleError, match=r"2 of 4 subsamples failed \(subsample \d, \d\)"):
        model.stability_selection(q=1, cutoff=1, n=4, assumption="none")


@pytest.mark.parametrize(
    ("assumption", "cutoff"), [("none", 0.9), ("unimodal", 0.71), ("r-concave", 0.61)]
)
def test_the_cutoffs_of_stabs(assumption, cutoff):
    assert ErrorBound(100, 50, assumption).solve(20, None, 5).cutoff == pytest.approx(cutoff)


@pytest.mark.parametrize("assumption", ASSUMPTIONS)
def test_any_two_settings_give_the_third(assumption):
    bound = ErrorBound(200, 50, assumption)
    pfer = bound.solve(15, 0.8, None).pfer
    assert bound.solve(None, 0.8, pfer).q == 15
    assert bound.solve(15, None, pfer * 1.0001).cutoff == pytest.approx(0.8, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"q": 3}, "exactly two"),
        ({"q": 3, "pfer": 1, "cutoff": 0.9}, "exactly two"),
        ({"q": 10, "pfer": 1}, "below the number of"),
        ({"q": 6, "cutoff": 0.9}, "at most 5"),
        ({"q": 4, "cutoff": 0.6}, "cutoff above 0.63"),
        ({"q": 2, "cutoff": 0.5, "assumption": "none"}, "cutoff above 0.5"),
        ({"q": 5, "pfer": 0.001}, "No cutoff"),
        ({"cutoff": 0.6, "pfer": 0.001}, "No q"),
        ({"q": 2, "cutoff": 90}, "share"),
        ({"q": 2, "pfer": -1}, "positive"),
        ({"q": 2, "pfer": 1, "n": 25}, "even"),
        ({"q": 2, "pfer": 1, "sampling": "halves", "assumption": "unimodal"}, "only for"),
    ],
)
def test_settings_outside_a_bound_are_refused(normal_model, options, message):
    with pytest.raises(ValueError, match=message):
        normal_model.stability_selection(**options)


def test_screened_variants_are_refused():
    data, _ = db.datasets.make_biobank(200, 20)
    model = db.BoostedGAMLSS.from_formula("ldl ~ . - hdl", data).fit(1, screening=5).model
    for job in (model.probe, lambda: model.stability_selection(q=2, pfer=1)):
        with pytest.raises(ValueError, match="screened on these same rows"):
            job()


def test_every_subsample_selects_q_of_all_parameters_terms(normal_model):
    stable = normal_model.stability_selection(q=4, cutoff=0.9, n=10, step="fixed", nu=0.01)
    assert stable.p == 2 * 5
    assert stable.frequencies.frequency.sum() == pytest.approx(4)
    with pytest.raises(ValueError, match="cutoff"):
        normal_model.stability_selection(q=4, cutoff=0.5)
