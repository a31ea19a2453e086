"""What a survival analysis reports, against known truths."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

TIMES = np.array([0.5, 1.0, 2.0])


def cumulative_hazard(t, data):
    """Weibull with shape 1.5, and hazard ratios of e^x and of a half."""
    return np.power(t, 1.5) * np.exp(data.x.to_numpy()) * np.where(data.arm == "drug", 0.5, 1) / 2


def simulate(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    data = pd.DataFrame({"x": x, "arm": np.where(x + rng.normal(size=n) > 0, "drug", "control")})
    y = (rng.exponential(size=n) / cumulative_hazard(1, data)) ** (1 / 1.5)
    end = rng.uniform(0.2, 5, n)
    return data.assign(y=y, t=np.minimum(y, end), dead=y <= end, entry=rng.uniform(0.1, 1, n))


def fit(data, left="Surv(t, dead)", family="WEI", **options):
    formula = {"mu": f"{left} ~ x + arm"}
    return db.BoostedGAMLSS.from_formula(formula, data, family, **options).fit(select=False)


DATA = simulate(4000, 0)
LATE = DATA[DATA.entry < DATA.t]


@pytest.fixture(scope="module")
def result():
    return fit(DATA)


@pytest.fixture(scope="module")
def late():
    return fit(LATE, "Surv(entry, t, dead)")


@pytest.mark.parametrize("form", ["survival", "hazard", "cumulative_hazard", "restricted_mean"])
@pytest.mark.parametrize("start", [None, 0.4])
def test_a_curve_is_that_of_the_rows_as_a_whole(result, form, start):
    rows, first = DATA[:60], start or 0

    def survival(t):
        t = np.asarray(t)[:, None]
        return np.exp(cumulative_hazard(first, rows) - cumulative_hazard(t, rows)).mean(axis=1)

    steps = (np.arange(400) + 0.5) / 400
    truth = {
        "survival": survival(TIMES),
        "hazard": np.log(survival(TIMES - 1e-5) / survival(TIMES + 1e-5)) / 2e-5,
        "cumulative_hazard": -np.log(survival(TIMES)),
        "restricted_mean": [
            first + (t - first) * survival(first + (t - first) * steps).mean() for t in TIMES
        ],
    }[form]
    table = result.survival_table(TIMES, form, over=rows, start=start, alpha=0.002)
    assert ((table.lower < truth) & (truth < table.upper)).all()
    assert (table.lower < table[form]).all()
    assert (table.upper / table.lower < 1.4).all()


def test_one_rows_curve_is_its_prediction(result):
    for form in ("survival", "hazard", "cumulative_hazard", "restricted_mean"):
        table = result.survival_table(TIMES, form, over=DATA[:1])
        prediction = result.get_prediction(DATA[:1], (form, TIMES))
        assert_allclose(table[form], prediction.predicted[0])
        assert_allclose(table[["lower", "upper"]], prediction.conf_int()[0], rtol=2e-3)
    assert list(result.predict(DATA[:1], ("survival", [1, 2]))) == [
        "Survival of t at 1",
        "Survival of t at 2",
    ]


def test_standardised_curves_differ_by_the_contrast_and_thinning_hardly_matters(result):
    options = {"by": "arm", "at": {"arm": ["control", "drug"]}, "interval": None}
    table = result.survival_table(TIMES, max_rows=None, **options)
    contrast = result.contrast("arm", ("survival", TIMES))
    assert_allclose(np.diff(table.survival.to_numpy().reshape(2, 3), axis=0)[0], contrast.estimate)
    assert_allclose(result.survival_table(TIMES, **options).survival, table.survival, atol=3e-4)
    low, high = (
        np.exp(-cumulative_hazard(TIMES[:, None], DATA.assign(arm=a))) for a in options["at"]["arm"]
    )
    assert (abs(contrast.estimate - (high - low).mean(axis=1)) < 3 * contrast.se).all()


@pytest.mark.parametrize("family", ["WEI", "WEI3", "EXP"])
def test_hazard_ratios_are_the_ratios_of_the_hazards(family):
    result = fit(DATA[:500], family=family)
    line = result.coefficient_table(ratios="hazard").frame.set_index("level").loc["drug"]
    contrast = result.contrast("arm", ("hazard", 0.7), comparison="ratio").iloc[0]
    assert line.scale == "Hazard ratio"
    assert line.estimate == pytest.approx(contrast.estimate)
    assert line.se == pytest.approx(contrast.se / contrast.estimate, rel=1e-3)
    text = result.summary().as_text()
    assert f"{line.estimate:#.4g}" in text.partition("hazard ratios")[2]
    assert f"Events:           {DATA.dead[:500].sum()}" in text


@pytest.mark.parametrize(("family", "is_stretched"), [("LOGNO", True), ("GA", True), ("IG", False)])
def test_time_ratios_are_only_for_families_that_stretch_time(family, is_stretched):
    result = fit(DATA[:500], family=family)
    line = result.coefficient_table().frame.set_index("level").loc["drug"]
    assert (line.scale == "Time ratio") == is_stretched
    assert ("time ratios" in result.summary().as_text()) == is_stretched
    ratio = result.contrast("arm", ("quantile", 0.2), comparison="ratio", interval=None).estimate[0]
    assert (line.estimate == pytest.approx(ratio)) == is_stretched
    with pytest.raises(ValueError, match=f"this is a fit of {family}"):
        result.coefficient_table(ratios="hazard")


def test_a_column_that_moves_the_shape_has_no_ratio():
    formula = {"mu": "Surv(t, dead) ~ x + arm", "sigma": "~ arm"}
    result = db.BoostedGAMLSS.from_formula(formula, DATA[:500], "WEI").fit(select=False)
    table = next(own for own in result.summary().tables if "time ratios" in own.title)
    assert [row[0].data for row in table] == ["term", "x"]
    assert "hazard" not in table.title
    assert "changes with 'arm'" in result.summary().extra_txt
    with pytest.raises(ValueError, match="shape of 't' has terms"):
        result.coefficient_table(ratios="hazard")


def test_the_brier_score_is_that_of_the_uncensored_times(result, late):
    predicted = result.predict(DATA, ("survival", TIMES)).to_numpy()
    alive = DATA.y.to_numpy()[:, None] > TIMES
    table = result.brier_score(times=TIMES)
    assert_allclose(table.brier, ((predicted - alive) ** 2).mean(axis=0), rtol=0.04)
    assert_allclose(table.null, alive.var(axis=0), rtol=0.03)
    grid = result.brier_score(times=np.arange(0.025, 2, 0.05))
    assert result.integrated_brier_score(until=2).brier == pytest.approx(
        grid.brier.mean(), rel=3e-3
    )
    fitted = late.get_distribution(LATE)
    misses = fitted.sf(2) / fitted.sf(LATE.entry) - (LATE.y > 2)
    assert late.brier_score(times=2).brier[0] == pytest.approx(np.mean(misses**2), rel=0.04)


def test_unos_concordance_is_that_of_the_uncensored_times(result):
    whole = result.concordance(DATA.assign(t=DATA.y, dead=True), 3)
    assert result.concordance(until=3, method="uno").estimate == pytest.approx(
        whole.estimate, abs=0.004
    )
    assert result.concordance(until=3).estimate > whole.estimate + 0.004


def test_copies_count_as_rows():
    data = DATA[:150].assign(w=np.arange(150) % 3)
    weighted, repeated = fit(data, weights="w"), fit(data.loc[data.index.repeat(data.w)])
    assert_allclose(weighted.concordance(), repeated.concordance())
    assert_allclose(weighted.brier_score(), repeated.brier_score(), rtol=1e-4)
    pd.testing.assert_frame_equal(weighted.kaplan_meier(by="arm"), repeated.kaplan_meier(by="arm"))


@pytest.mark.parametrize("start", [None, 0.5])
def test_the_plot_meets_kaplan_meier_under_delayed_entry(late, start):
    fitted, steps = late.plot_survival(start=start, interval=None).axes[0].lines[:2]
    t, curve = fitted.get_data()
    assert t[0] == pytest.approx(start or LATE.entry.min())
    assert np.abs(np.interp(t, *steps.get_data()) - curve).max() < 0.03


def test_the_hazard_plot_draws_the_table(result):
    (line,) = result.plot_hazard(TIMES, interval=None).axes[0].lines
    assert_allclose(line.get_ydata(), result.survival_table(TIMES, "hazard", interval=None).hazard)


def test_the_overlay_is_only_for_rows_as_they_are(result):
    def legend(**options):
        panel = result.plot_survival(by="arm", points=5, interval=None, **options).axes[0]
        return [text.get_text() for text in panel.get_legend().get_texts()]

    assert legend() == ["control", "drug", "Kaplan-Meier"]
    assert legend(at={"x": 0}) == legend(quantity="hazard") == ["control", "drug"]
    with pytest.raises(ValueError, match="rows as they are"):
        legend(at={"x": 0}, kaplan_meier=True)


def test_intervals_get_turnbulls_estimate_and_no_brier_score():
    data = DATA.assign(a=np.floor(DATA.y).clip(None, 3), b=np.ceil(DATA.y).mask(DATA.y > 3))
    result = fit(data, 'Surv(a, b, type="interval2")')
    table = result.kaplan_meier()
    assert_allclose(table[["since", "time"]], [[0, 1], [1, 2], [2, 3], [3, np.inf]], atol=0)
    assert_allclose(table.survival[:3], [np.mean(DATA.y > t) for t in (1, 2, 3)], atol=1e-6)
    with pytest.raises(ValueError, match="only for right censoring"):
        result.brier_score()


def test_trees_and_loaded_fits_report_too(result):
    trees = db.BoostedSoftTrees.from_formula("Surv(t, dead) ~ x + arm", DATA[:1000], "WEI").fit(30)
    assert trees.concordance(DATA).estimate > result.concordance().estimate - 0.01
    expected = result.survival_table(TIMES)
    assert_allclose(trees.survival_table(TIMES, over=DATA).survival, expected.survival, atol=0.04)
    result.save(file := io.BytesIO())
    loaded = db.load(io.BytesIO(file.getvalue()))
    pd.testing.assert_frame_equal(loaded.survival_table(TIMES, over=DATA), expected)
    assert loaded.summary().as_text() == result.summary().as_text()
    with pytest.raises(ValueError, match="needs times"):
        loaded.survival_table(over="typical")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.survival_table("soon"), "times must be a finite number"),
        (lambda r: r.survival_table([1, np.nan]), "times must be a finite number"),
        (lambda r: r.survival_table(1, "odds"), "quantity must be"),
        (lambda r: r.survival_table(1, start=2), "before the start"),
        (lambda r: r.predict(which=("hazard", [])), "t of hazard"),
        (lambda r: r.kaplan_meier(by="y"), "does not read 'y'"),
        (lambda r: r.kaplan_meier(start=99), "No row"),
        (lambda r: r.concordance(DATA.assign(dead=False)), "order is known"),
        (lambda r: r.concordance(method="gonen"), "method must be"),
        (lambda r: r.brier_score(times=6), "followed until 6"),
        (lambda r: r.integrated_brier_score(until=0), "later than 0"),
        (lambda r: r.coefficient_table(ratios="odds"), "ratios must be"),
    ],
)
def test_refusals(result, call, message):
    with pytest.raises(ValueError, match=message):
        call(result)


def test_right_truncation_has_no_risk_sets():
    result = fit(DATA[DATA.y < 2], "truncated(y, right=2)")
    for method in (result.kaplan_meier, result.concordance, result.brier_score):
        with pytest.raises(ValueError, match="truncated on the right"):
            method()


def test_each_person_of_a_split_follow_up_counts_once():
    whole = DATA[:300].assign(id=range(300), site=np.arange(300) % 5, entry=0.0)
    split = whole.drop(columns="entry").merge(pd.Series(np.arange(5.0), name="entry"), "cross")
    split = split[split.entry < split.t].sample(frac=1, random_state=0)
    ends = split.entry + 1
    split = split.assign(t=np.minimum(split.t, ends), dead=split.dead & (split.t <= ends))
    expected = fit(whole)
    for data, groups in ((split, "id"), (whole, "site")):
        found = fit(data, "Surv(entry, t, dead)", groups=groups)
        for by in (None, "arm"):
            one, other = (own.survival_table(TIMES, by=by).survival for own in (found, expected))
            assert_allclose(one, other, rtol=1e-4)
        one, other = (own.contrast("arm", ("survival", 2)).estimate for own in (found, expected))
        assert_allclose(one, other, rtol=1e-4)


def test_split_follow_up_is_the_same_follow_up(result):
    first = DATA.assign(entry=0.0, t=DATA.t.clip(None, 1), dead=DATA.dead & (DATA.t <= 1))
    second = DATA[DATA.t > 1].assign(entry=1.0)
    split = fit(pd.concat([first, second], ignore_index=True), "Surv(entry, t, dead)")
    assert_allclose(split.concordance()[2:], result.concordance()[2:], rtol=1e-4)
    ours, whole = (r.kaplan_meier().query("events > 0").survival for r in (split, result))
    assert_allclose(ours, whole)
    assert_allclose(split.brier_score(times=TIMES), result.brier_score(times=TIMES), rtol=1e-4)


def test_predictions_of_discrete_times_do_not_tie():
    found = fit(DATA[:500].assign(t=np.floor(DATA.t[:500])), family="PO").concordance()
    assert found.tied == 0
    assert found.estimate > 0.7
