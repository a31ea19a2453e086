import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db


def test_17_held_out_rows_have_no_say_in_their_fold(booster, normal_data):
    # Each patient's visits agree, but tell nothing about any other patient.
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"patient": np.arange(400) // 10, "x": rng.normal(size=400)})
    visits["y"] = rng.normal(size=40)[visits.patient] + rng.normal(0, 0.1, 400)
    train, test = normal_data[:300], normal_data[300:].assign(y=lambda d: d.y + 5)
    model = booster.from_formula("y ~ .", train)
    assert_allclose(model.fit(5, validation=test).predict(test), model.fit(5).predict(test))
    if booster is db.BoostedGAMLSS:
        whole = booster.from_formula("y ~ .", pd.concat([train, test]))
        folded = whole.fit(5, cv=[(np.arange(300), np.arange(300, 400))])
        assert folded.held_out_risk[5] == pytest.approx(model.fit(5).evaluate(test).nll)
        grouped = booster.from_formula({"mu": "y ~ C(patient)"}, visits, groups="patient").fit()
        assert grouped.held_out_risk.min() > 1


def test_18_the_search_for_a_stop_goes_on_until_the_held_out_risk_turns(
    booster, normal_data, summary_of
):
    options = {"cv": 2, "step": "fixed"} if booster is db.BoostedGAMLSS else {}
    model = booster.from_formula("y ~ x1 + x3 + x4", normal_data.head(100))
    quick, slow = (model.fit(nu=nu, **options) for nu in (0.3, 0.02))
    assert slow.mstop > 5 * quick.mstop
    assert slow.held_out_risk[slow.mstop] < slow.held_out_risk[-1]
    assert f"Stop (mstop): {slow.mstop} (chosen by cross-validation" in summary_of(slow)


def test_19_a_failed_fold_is_named_and_not_averaged_away():
    data = pd.DataFrame({"x": np.arange(40.0)})
    data["y"] = np.r_[np.arange(20.0) % 7, np.arange(20) / 1e5]
    wide, narrow = np.arange(20), np.arange(20, 40)
    model = db.BoostedGAMLSS.from_formula("y ~ x", data)
    with pytest.raises(db.ResampleError, match=r"1 of 2 folds failed \(fold 2\).*diverged"):
        model.fit(step="fixed", method="cyclic", cv=[(wide, narrow), (narrow, wide)])


def test_21_stability_selection_earns_its_error_bound(normal_model):
    stable = normal_model.stability_selection(q=4, cutoff=0.9, n=10, step="fixed", nu=0.01)
    assert stable.p == 2 * 5
    assert stable.frequencies.frequency.sum() == pytest.approx(4)
    with pytest.raises(ValueError, match="cutoff"):
        normal_model.stability_selection(q=4, cutoff=0.5)


def test_22_deselection_says_when_it_takes_a_parameters_signal(booster, summary_of):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-1, 1, (2, 600))
    y = db.Copula("gaussian", ("NO", "NO"))(3 * x, 1, 0, 1, 0.7 * z).rvs(random_state=1)
    data = {"a": y[:, 0], "b": y[:, 1], "x": x, "z": z}
    formula = {"mu1": "a + b ~ x", "theta": "~ z"}
    result = booster.from_formula(formula, data, db.Copula("gaussian", ("NO", "NO"))).fit(40)
    shares = result.importance().set_index("parameter").share
    assert 0 < shares["theta"] < 0.3
    sparse = result.deselect(1.1 * shares["theta"])
    assert sparse.predict(which="theta").nunique() == 1
    assert sparse.llf == pytest.approx(sparse.get_distribution().logpdf(y).sum())
    assert "The dependence, theta, lost all its terms and is now constant" in summary_of(sparse)
    assert f"total risk reduction, {result.risk[0] - result.risk[-1]:.2f}" in summary_of(sparse)


@pytest.mark.parametrize("term", ["g", "bbs(x1)"])
def test_23_a_shadow_is_as_flexible_as_its_term_and_stays_out_of_the_result(normal_data, term):
    def probe(seed):
        noise = normal_data.head(60).assign(y=np.random.default_rng(seed).normal(size=60))
        return db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, noise).probe(seed)

    results = [probe(seed) for seed in range(1, 41)]
    assert {label for result in results for label in result.path.term} == {term}
    assert 12 <= sum(result.mstop == 0 for result in results) <= 28
