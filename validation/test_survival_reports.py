"""Kaplan-Meier, concordance, Brier scores, ratios and curves are R's, of survival and flexsurv."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rpy2.robjects import default_converter, pandas2ri

import distboost as db

RIGHT = "age + log(bili) + albumin + arm"
TIMES = [500, 1500, 3000]


@pytest.fixture(scope="module")
def pbc(r):
    """With made-up entries, copies, clusters and visits, and times coarse enough to tie."""
    with (default_converter + pandas2ri.converter).context():
        data = r("survival::pbc[1:312, c('time', 'status', 'age', 'bili', 'albumin', 'trt')]")
    rng, data = np.random.default_rng(0), data.reset_index(drop=True).astype(float)
    time, gaps = 50 * np.ceil(data.time / 50), rng.choice([300, 400, 700], len(data))
    return data.assign(
        time=time, dead=1.0 * (data.status == 2), arm=data.trt - 1,
        entry=50 * np.floor(rng.uniform(0, 0.6, len(data)) * time / 50),
        copies=1.0 * rng.integers(1, 4, len(data)), site=1.0 * rng.integers(30, size=len(data)),
        before=gaps * np.ceil(time / gaps - 1),
        after=np.where(data.status == 2, gaps * np.ceil(time / gaps), np.inf),
    )  # fmt: skip


def fit(data, left="Surv(time, dead)", family="WEI", right=RIGHT, **options):
    model = db.BoostedGAMLSS.from_formula({"mu": f"{left} ~ {right}"}, data, family, **options)
    return model.fit(select=False)


@pytest.mark.parametrize("left", ["Surv(time, dead)", "Surv(entry, time, dead)"])
@pytest.mark.parametrize("weights", [None, "copies"])
def test_survfit(in_r, pbc, left, weights):
    table = fit(pbc, left, weights=weights).kaplan_meier(by="arm")
    (theirs,) = in_r(
        f"""m <- survival::survfit(survival::{left} ~ arm, d, conf.type = "log-log",
            weights = {weights or "NULL"}, robust = FALSE)
        list(with(m, cbind(time, surv, n.risk, n.event, n.censor, lower, upper)))""",
        pbc,
    )
    ours = table[["time", "survival", "at_risk", "events", "censored", "lower", "upper"]]
    assert_allclose(ours.iloc[:, :5], theirs[:, :5], atol=1e-10)
    inner = table.survival.between(0, 1, "neither").to_numpy()
    assert_allclose(ours[inner], theirs[inner], atol=1e-10)


def test_turnbull(in_r, pbc):
    data = pbc[(pbc.before > 0) | np.isfinite(pbc.after)]
    table = fit(data, 'Surv(before, after, type="interval2")').kaplan_meier()
    times, theirs = in_r(
        """m <- survival::survfit(survival::Surv(before, after, type = "interval2") ~ 1, d)
        list(m$time, m$surv)""",
        data,
    )
    ends = table.time.to_numpy()[:-1]
    # R stops its EM steps early, and puts each fall in the middle of its interval.
    assert_allclose(table.survival[:-1], theirs[times.searchsorted(ends, "right") - 1], atol=0.01)


@pytest.mark.parametrize(
    ("left", "options", "in_theirs"),
    [
        ("Surv(time, dead)", {}, ""),
        ("Surv(entry, time, dead)", {}, ""),
        ("Surv(time, dead)", {"until": 2020}, ", ymax = 2020"),
        ("Surv(time, dead)", {"method": "uno"}, ", timewt = 'n/G2'"),
        ("Surv(time, dead)", {"groups": "site"}, ", cluster = site"),
    ],
)
def test_concordance(in_r, pbc, left, options, in_theirs):
    result = fit(pbc, left, right="arm + round(albumin)")
    found = result.concordance(pbc, **options)
    estimate, variance, counts = in_r(
        f"""m <- survival::concordance(survival::{left} ~ median, d{in_theirs})
        list(m$concordance, m$var, m$count)""",
        pbc.assign(median=result.predict(which="median")),
    )
    assert found.estimate == pytest.approx(estimate[0], rel=1e-9)
    assert found.se == pytest.approx(np.sqrt(variance[0]), rel=1e-6)
    assert_allclose(np.divide(found[2:], found[2]), counts[:3] / counts[0], rtol=1e-9)


def test_brier(in_r, pbc):
    result, times = fit(pbc), [520, 1520, 3020]
    survival = result.predict(which=("survival", times)).set_axis(["s1", "s2", "s3"], axis=1)
    (theirs,) = in_r(
        f"""times <- c{tuple(times)}
        w <- survival::rttright(survival::Surv(time, dead) ~ 1, d, times = times)
        list(colSums(w * (outer(d$time, times, ">") - d[c("s1", "s2", "s3")])^2) / colSums(w))""",
        pbc.join(survival),
    )
    assert_allclose(result.brier_score(times=times).brier, theirs, rtol=1e-9)


@pytest.mark.parametrize(
    ("family", "dist"), [("WEI", "weibullPH"), ("WEI3", "weibullPH"), ("EXP", "exp")]
)
def test_hazard_ratios(in_r, pbc, family, dist):
    table = fit(pbc, family=family).coefficient_table(ratios="hazard", parameter="mu").frame
    (theirs,) = in_r(
        f"""m <- flexsurv::flexsurvreg(survival::Surv(time, dead) ~ {RIGHT}, data = d,
            dist = "{dist}", control = list(reltol = 1e-14))
        list(tail(m$res, 4))""",
        pbc,
    )
    assert_allclose(np.log(table.estimate), theirs[:, 0], rtol=2e-3)
    assert_allclose(table.se, theirs[:, 3], rtol=0.02)


@pytest.mark.parametrize(
    ("family", "dist"), [("WEI", "weibull"), ("LOGNO", "lognormal"), ("LOGLOG", "loglogistic")]
)
def test_time_ratios(in_r, pbc, family, dist):
    table = fit(pbc, family=family).coefficient_table(parameter="mu").frame
    coefficients, limits = in_r(
        f"""m <- survival::survreg(survival::Surv(time, dead) ~ {RIGHT}, d, dist = "{dist}")
        list(coef(m), confint(m))""",
        pbc,
    )
    assert (table.scale == "Time ratio").all()
    ours, theirs = np.log(table[["estimate", "lower", "upper"]]), np.c_[coefficients, limits]
    assert_allclose(ours.div(table.se, axis=0), theirs / table.se.to_numpy()[:, None], atol=0.03)


def at_our_estimates(result, dist):
    """flexsurv's fit, held there. It works out its own covariance."""
    constant, *slopes, log_sigma = result.params.tolist()
    mu, sigma = np.exp([constant, log_sigma]).tolist()
    inits = {
        "weibull": (sigma, mu, *slopes),
        "lnorm": (constant, sigma, *slopes),
        "gamma": (sigma**-2, sigma**-2 / mu, *(-slope for slope in slopes)),
    }[dist]
    return f"""flexsurv::flexsurvreg(survival::Surv(time, dead) ~ {RIGHT}, data = d,
        dist = "{dist}", inits = c{inits}, control = list(maxit = 0))"""


@pytest.mark.parametrize(
    ("family", "dist"), [("WEI", "weibull"), ("LOGNO", "lnorm"), ("GA", "gamma")]
)
def test_curves_of_a_row(in_r, pbc, family, dist):
    result = fit(pbc, family=family)
    forms = {
        "survival": "survival",
        "hazard": "hazard",
        "cumulative_hazard": "cumhaz",
        "restricted_mean": "rmst",
    }
    theirs = in_r(
        f"""m <- {at_our_estimates(result, dist)}
        set.seed(1)
        lapply(c{tuple(forms.values())}, function(type) as.matrix(summary(
            m, d[2, ], type = type, t = c{tuple(TIMES)}, B = 2000)[[1]][-1]))""",
        pbc,
    )
    for form, own in zip(forms, theirs, strict=True):
        ours = result.survival_table(TIMES, form, over=pbc.iloc[[1]]).loc[:, form:].to_numpy()
        widths = own[:, 2:] - own[:, 1:2]
        assert_allclose(ours[:, 0], own[:, 0], rtol=1e-5)
        # Their limits are quantiles of 2,000 draws.
        assert_allclose(ours / widths, own / widths, atol=0.12)


@pytest.mark.parametrize(
    ("form", "kind"), [("survival", "survival"), ("hazard", "hazard"), ("restricted_mean", "rmst")]
)
def test_standardised_curves_and_their_differences(in_r, pbc, form, kind):
    result = fit(pbc)
    (theirs,) = in_r(
        f"""m <- {at_our_estimates(result, "weibull")}
        s <- flexsurv::standsurv(m, d, at = list(list(arm = 0), list(arm = 1)), type = "{kind}",
            t = c{tuple(TIMES)}, contrast = "difference", se = TRUE, trans = "none")
        list(as.matrix(s[c("at1", "at2", "at1_se", "contrast2_1", "contrast2_1_se")]))""",
        pbc,
    )
    table = result.survival_table(TIMES, form, by="arm", at={"arm": [0, 1]})
    assert_allclose(table[form], theirs[:, :2].T.ravel(), rtol=1e-5)
    assert_allclose((table.upper - table.lower)[:3] / 3.92, theirs[:, 2], rtol=0.06)
    if form != "hazard":
        contrast = result.contrast("arm", (form, TIMES))
        assert_allclose(contrast.estimate, theirs[:, 3], rtol=1e-4)
        assert_allclose(contrast.se, theirs[:, 4], rtol=0.02)
