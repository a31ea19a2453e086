"""Which terms enter, what they are credited with, and the held-out risk."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db


def noise(rng, rows, count):
    return pd.DataFrame(rng.normal(size=(rows, count))).add_prefix("n")


def false_terms(result):
    return sum(
        term.removeprefix("bbs(")[0] == "n" for own in result.selected.values() for term in own
    )


@pytest.mark.parametrize("right", [".", "bbs(.)"])
@pytest.mark.parametrize("count", [30, 300])
def test_true_terms_enter_unshrunken_and_noise_stays_out(fit, right, count):
    false = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        data = noise(rng, 300, count).assign(x=rng.normal(size=300), z=rng.uniform(-1, 1, 300))
        result = fit(f"y ~ {right}", data.assign(y=rng.normal(0.5 * data.x, np.exp(0.6 * data.z))))
        low, high = result.predict(pd.DataFrame(0.0, [0, 1], data.columns).assign(x=[-1, 1]))
        assert (high - low) / 2 == pytest.approx(0.5, abs=0.13)
        assert right.replace(".", "z") in result.selected["sigma"]
        false.append(false_terms(result))
    assert np.mean(false) <= 1.5


@pytest.mark.parametrize(("rows", "count", "real"), [(60, 200, 5), (200, 50, 25)])
def test_many_effects_that_hide_each_other_are_found(fit, rmse, rows, count, real):
    """No one of them pays the price of a sparse model while the others count as noise."""
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed + 50)
        data = noise(rng, rows + 300, count)
        mean = data.iloc[:, :real].sum(axis=1) * (1.3 if real == 5 else 0.25)
        result = fit("y ~ .", data.assign(y=rng.normal(mean))[:rows])
        shares.append(rmse(result.predict(data[rows:]), mean[rows:]) ** 2 / mean.var())
    assert np.median(shares) < 0.35


@pytest.mark.parametrize("clusters", [12, 60])
def test_groups_keep_out_noise_that_is_constant_within_them(fit, clusters):
    false = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        site = np.arange(600) % clusters
        data = noise(rng, clusters, 10).iloc[site].assign(site=site, x=rng.normal(size=600))
        data["y"] = 0.4 * data.x + rng.normal(size=clusters)[site] + rng.normal(size=600)
        result = fit({"mu": "y ~ ."}, data.reset_index(drop=True), groups="site")
        assert "x" in result.selected["mu"]
        false.append(false_terms(result))
    assert np.mean(false) <= 1


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(("family", "rows"), [("NO", 500), ("PO", 500), ("PO", 1500)])
def test_sampling_weights_keep_noise_out(fit, summary_of, family, rows, whole):
    false = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        data = noise(rng, rows, 20).assign(x=rng.normal(size=rows))
        data["y"] = (
            rng.poisson(np.exp(0.4 * data.x)) if family == "PO" else rng.normal(0.4 * data.x)
        )
        weights = rng.lognormal(7, 0.8, rows)
        result = fit("y ~ .", data, family, weights=weights.round() if whole else weights)
        assert "x" in result.selected["mu"]
        false.append(false_terms(result))
    assert np.mean(false) <= 1.5
    assert "sampling weights" in summary_of(result)


def test_a_table_of_counts_is_its_rows(fit):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 2, (20_000, 3)), columns=["a", "b", "c"])
    rows["y"] = rng.poisson(np.exp(0.06 * rows.a - 0.1 * rows.b))
    table = rows.value_counts().reset_index()
    expected = fit("y ~ a + b + c", rows, "PO").params
    assert_allclose(fit("y ~ a + b + c", table, "PO", weights="count").params, expected, atol=1e-4)


def test_overdispersion_lets_no_noise_into_a_poisson_model(fit):
    rng = np.random.default_rng(1)
    data = noise(rng, 600, 20).assign(x=rng.normal(size=600))
    data["y"] = rng.poisson(rng.gamma(1, np.exp(3 + 0.4 * data.x)))
    result = fit("y ~ .", data, "PO")
    assert "x" in result.selected["mu"]
    assert false_terms(result) <= 1


@pytest.mark.parametrize("holdout", ["cv", "validation"])
def test_held_out_rows_keep_out_what_repeated_rows_let_in(fit, holdout):
    rng = np.random.default_rng(2)
    data = noise(rng, 700, 20).assign(x=rng.normal(size=700))
    data["y"] = rng.normal(data.x)
    copies = data.loc[np.repeat(np.arange(100), 10)].reset_index(drop=True)
    fold = np.arange(1000) // 200
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    options = {"cv": folds} if holdout == "cv" else {"validation": data[100:]}
    plain, tuned = fit("y ~ .", copies), fit("y ~ .", copies, **options)
    assert false_terms(plain) > 10
    assert false_terms(tuned) <= 3
    assert "x" in tuned.selected["mu"]


def test_the_held_out_risk_is_that_of_the_validation_rows(fit, simulate):
    held_out = simulate(300, seed=1)
    result = fit("y ~ x1 + bbs(x2) + x3 + g", simulate(), validation=held_out)
    risk = -result.get_distribution(held_out).logpdf(held_out.y).mean()
    assert result.held_out_risk[-1] == pytest.approx(risk, abs=1e-3)
    assert len(result.held_out_risk) == result.mstop + 1


def test_the_held_out_risk_is_that_of_the_folds(fit, normal_data):
    fold = np.arange(len(normal_data)) % 4
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(4)]
    risks = []
    for train, test in ((normal_data.iloc[a], normal_data.iloc[b]) for a, b in folds):
        risks.append(-fit("y ~ x1 + x3 + g", train).get_distribution(test).logpdf(test.y).mean())
    result = fit("y ~ x1 + x3 + g", normal_data, cv=folds)
    assert result.held_out_risk[-1] == pytest.approx(np.mean(risks), abs=2e-3)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ({"mu": "y ~ x + z + g"}, "NO"),
        ("y ~ x + z", "GA"),
        ("count ~ x + z + g", "PO"),
        ({"mu": "y ~ x + bbs(z, lambda=20, boundary.knots=c(-1, 1))"}, "NO"),
    ],
)
def test_the_held_out_risk_is_that_of_leaving_each_row_out(fit, mixed, formula, family):
    data = mixed(70)
    data = data.assign(y=np.exp(0.2 * data.y), count=np.exp(0.3 * data.y).round())
    result = fit(formula, data, family, select=False)
    y, risks = data["count" if family == "PO" else "y"], []
    for row in data.index:
        rest = fit(formula, data.drop(row), family, select=False)
        risks.append(-rest.get_distribution(data).logpdf(y)[row])
    training = -result.llf / len(data)
    assert result.held_out_risk[-1] - training == pytest.approx(np.mean(risks) - training, rel=0.2)


@pytest.mark.parametrize("select", [True, False])
def test_risk_reductions_add_up_in_any_order_of_terms(fit, mixed, select):
    data = mixed(600)
    data["near"] = data.x + np.random.default_rng(3).normal(0, 0.4, 600)
    data["y"] += data.near
    terms = ["x", "near", "bbs(z)", "g", "u", "brandom(clinic)", "dose"]
    results = [fit("y ~ " + " + ".join(own), data, select=select) for own in (terms, terms[::-1])]
    gains = [own.path.set_index(["parameter", "term"]).risk_reduction for own in results]
    total = results[0].llf - fit("y ~ 1", data).llf
    assert gains[0].sub(gains[1], fill_value=0).abs().max() < 0.005 * total
    assert gains[0].sum() == pytest.approx(total, abs=0.01)
    assert gains[0].min() >= 0


def test_equal_effects_get_equal_credit(fit):
    rng = np.random.default_rng(4)
    data = pd.DataFrame(rng.normal(size=(4000, 4)), columns=list("abcd"))
    gains = fit({"mu": "y ~ ."}, data.assign(y=rng.normal(data.sum(axis=1), 0.1))).path
    assert_allclose(gains.risk_reduction, gains.risk_reduction.mean(), rtol=0.1)


def test_at_refits_the_first_terms(fit, normal_data):
    result = fit("y ~ x1 + bbs(x2) + x3 + x4 + g", normal_data)
    pairs = list(zip(result.path.parameter, result.path.term, strict=True))
    likelihoods = []
    for count in range(result.mstop + 1):
        early = result.at(count)
        assert set(zip(early.path.parameter, early.path.term, strict=True)) == set(pairs[:count])
        likelihoods.append(early.llf)
    assert likelihoods[0] == pytest.approx(fit("y ~ 1", normal_data).llf)
    assert likelihoods[-1] == result.llf
    assert np.diff(likelihoods).min() > -0.1
    alone = fit({pairs[0][0]: f"y ~ {pairs[0][1]}"}, normal_data)
    assert likelihoods[1] == pytest.approx(alone.llf, abs=0.05)


def test_deselection_is_the_fit_of_the_terms_that_are_left(fit, normal_data):
    sparse = fit("y ~ x1 + bbs(x2) + x3 + x4 + g", normal_data).deselect(0.02)
    direct = fit({"mu": "y ~ x1 + bbs(x2) + g", "sigma": "~ x3"}, normal_data)
    assert sparse.selected == direct.selected
    assert_allclose(sparse.predict(which="params"), direct.predict(which="params"), atol=0.02)


def test_the_copula_study_ends_with_its_seven_terms():
    data, _ = db.datasets.make_copula_study(1000, 20, seed=11)
    family = db.Copula("gumbel", ("LOGNO", "LOGLOG"))
    result = db.BoostedGAMLSS.from_formula("y1 + y2 ~ bbs(.)", data, family).fit(threads=1)
    chosen = {(k, term[4:-1]) for k, own in result.deselect(0.01).selected.items() for term in own}
    assert chosen == set(db.datasets.INFORMATIVE)


@pytest.mark.parametrize("options", [{}, {"cv": "time"}], ids=["plain", "time"])
def test_a_season_stays_and_a_trend_goes_on(fit, rmse, options):
    rng = np.random.default_rng(5)
    t = 1980 + np.arange(330) / 12
    mean = 1.1 * (t - 1980) + 0.015 * (t - 1980) ** 2 + 2 * np.sin(2 * np.pi * t)
    data = pd.DataFrame({"t": t, "month": np.arange(330) % 12, "y": rng.normal(mean, 0.3)})
    result = fit("y ~ bbs(t) + C(month)", data[:300], **options)
    with pytest.warns(db.ExtrapolationWarning):
        assert rmse(result.predict(data[300:]), mean[300:]) < 0.6
