"""Censored fits without selection are those of survreg and flexsurv."""

import numpy as np
import pandas as pd
import pytest
from rpy2.robjects import default_converter, pandas2ri

import distboost as db

#: Our family, and the sign of log sigma in survreg's log scale.
FAMILIES = {
    "weibull": ("WEI", -1), "lognormal": ("LOGNO", 1), "loglogistic": ("LOGLOG", -1),
    "gaussian": ("NO", 1), "logistic": ("LO", 1), "extreme": ("GU", 1), "exponential": ("EXP", 0),
}  # fmt: skip


@pytest.fixture(scope="module")
def data_of(r):
    def data_of(code):
        r("suppressPackageStartupMessages({library(survival); library(flexsurv)})")
        with (default_converter + pandas2ri.converter).context():
            return r(code).reset_index(drop=True)

    return data_of


def visits():
    """Exact, left-, right- and interval-censored rows, with whole weights."""
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 300))
    time = np.exp(1 + 0.5 * x - 0.3 * z) * rng.weibull(1.5, 300)
    is_exact = rng.random(300) < 0.2
    lower = np.where(is_exact, time, np.minimum(np.floor(time), 6))
    upper = np.where(is_exact, time, np.where(time > 6, np.nan, np.ceil(time)))
    data = pd.DataFrame({"lower": lower, "upper": upper, "x": x, "z": z})
    return data.replace({"lower": {0: np.nan}}).assign(w=rng.integers(1, 4, 300).astype(float))


@pytest.mark.parametrize("dist", FAMILIES)
@pytest.mark.parametrize(
    ("formula", "source"),
    [
        ("Surv(time, status) ~ age + sex + ph.ecog + wt.loss", "lung"),
        ("Surv(time, status) ~ trt + celltype + karno + diagtime + age + prior", "veteran"),
        ("Surv(futime, fustat) ~ age + rx", "ovarian"),
        ("Surv(time, status, type='left') ~ karno", "veteran"),
        ("Surv(lower, upper, type='interval2') ~ x + z", None),
    ],
)
def test_survreg(in_r, data_of, formula, source, dist):
    data = data_of(source).assign(w=1.0) if source else visits()
    family, sign = FAMILIES[dist]
    llf, coefficients, errors, scale = in_r(
        f"""library(survival)
        fit <- survreg({formula}, d, weights = w, dist = "{dist}",
                       maxiter = 200, rel.tolerance = 1e-12)
        list(fit$loglik[2], coef(fit), sqrt(diag(vcov(fit))), fit$scale)""",
        data,
    )
    result = db.BoostedGAMLSS.from_formula({"mu": formula}, data, family, "w").fit(select=False)
    expected = np.append(coefficients, sign * np.log(scale))[: len(errors)]
    assert result.llf == pytest.approx(llf[0], abs=1e-6)
    np.testing.assert_allclose((result.params - expected) / errors, 0, atol=1e-4)
    np.testing.assert_allclose(result.bse, errors, rtol=1e-4)


def test_tobit(in_r, data_of):
    data = data_of("tobin")
    (llf,) = in_r(
        """fit <- survreg(Surv(durable, durable > 0, type = "left") ~ age + quant, d,
                       dist = "gaussian")
        list(fit$loglik[2])""",
        data,
    )
    model = db.BoostedGAMLSS.from_formula({"mu": "censored(durable, left=0) ~ age + quant"}, data)
    assert model.fit(select=False).llf == pytest.approx(llf[0], abs=1e-6)


@pytest.mark.parametrize(
    ("left", "family", "dist", "spread"),
    [
        ("Surv(recyrs, censrec)", "WEI", "weibull", "shape"),
        ("Surv(recyrs, censrec)", "LOGNO", "lnorm", "sdlog"),
        ("Surv(recyrs, censrec)", "GA", "gamma", "shape"),
        ("Surv(recyrs, censrec)", "GG", "gengamma", "sigma"),
        ("Surv(entry, recyrs, censrec)", "WEI", "weibull", "shape"),
        ("Surv(entry, recyrs, censrec)", "LOGLOG", "llogis", "shape"),
        ("Surv(entry, recyrs, censrec)", "GA", "gamma", "shape"),
    ],
)
def test_flexsurv(in_r, data_of, left, family, dist, spread):
    """Each group has its own location and spread, so the parametrisations do not matter."""
    data = data_of("bc")
    data["entry"] = np.random.default_rng(0).uniform(0, 1.5, len(data))
    data = data[data.recyrs > data.entry].reset_index(drop=True)
    shape = ", Q = ~ group" * (family == "GG")
    llf, survival = in_r(
        f"""fit <- flexsurvreg({left} ~ group, anc = list({spread} = ~ group{shape}), data = d,
                               dist = "{dist}", control = list(reltol = 1e-14, maxit = 5000))
        list(fit$loglik, summary(fit, d[1:50, ], t = 3, ci = FALSE, tidy = TRUE)$est)""",
        data,
    )
    result = db.BoostedGAMLSS.from_formula(f"{left} ~ group", data, family).fit(select=False)
    assert result.llf == pytest.approx(llf[0], abs=1e-4)
    np.testing.assert_allclose(result.get_distribution(data[:50]).sf(3), survival, atol=1e-4)
