"""Long fits by small steps reach the maximum likelihood that R's gamlss finds."""

import numpy as np
import pandas as pd
import pytest
from rpy2.robjects import Formula, default_converter, pandas2ri

import distboost as db
from distboost import _core

#: The true parameters at x = z = 0. Each predictor then has a slope in x and in z.
SIMULATED = {
    "LO": (1, 2),
    "TF": (1, 2, 4),
    "SN2": (1, 2, 1.5),
    "SEP3": (1, 2, 1.5, 2.5),
    "ST3": (1, 2, 1.5, 4),
    "JSU": (1, 2, 0.8, 1.5),
    "WEI3": (5, 2),
    "IG": (5, 0.3),
    "GG": (5, 0.4, 1.5),
    "BCCG": (5, 0.15, -0.5),
    "BCTo": (5, 0.15, 0.5, 4),
    "BCPEo": (5, 0.15, 0.5, 2.5),
    "ZAGA": (5, 0.6, 0.3),
    "ZAIG": (5, 0.3, 0.3),
    "PARETO2": (5, 0.8),
    "ZALG": (0.8, 0.3),
    "BEINF": (0.4, 0.4, 0.2, 0.3),
    "NBI": (8, 0.5),
    "PIG": (8, 0.5),
    "ZINBI": (12, 0.3, 0.3),
    "BB": (0.4, 0.3),
}


def converted(frame):
    with (default_converter + pandas2ri.converter).context() as conversion:
        return conversion.py2rpy(frame)


def r_data(r, name):
    with (default_converter + pandas2ri.converter).context():
        return r["getExportedValue"]("gamlss.data", name).reset_index(drop=True)


def gamlss_risk(r, family, formula, frame):
    r("suppressPackageStartupMessages(library(gamlss))")
    fit = r(
        """function(family, formula, data) {
          terms <- formula[-2]
          fit <- gamlss(formula, terms, terms, terms, family = family, data = data,
                        control = gamlss.control(c.crit = 1e-5, n.cyc = 2000, trace = FALSE))
          stopifnot(fit$converged)
          fit$G.deviance / 2
        }"""
    )
    return fit(r[family](), Formula(formula), converted(frame))[0]


@pytest.mark.parametrize("name", SIMULATED)
def test_simulated_data(r, name):
    family, rng = db.family(name), np.random.default_rng(1)
    covariates = rng.uniform(-1, 1, (1000, 2))
    truth = [
        _core.link(link, value)
        for link, value in zip(family.links.values(), SIMULATED[name], strict=True)
    ]
    slopes = rng.choice([-0.3, 0.3], (2, len(truth)))
    trials = {"bd": 20} if family.has_trials else {}
    dist = family(**family.inverse_link(np.array(truth) + covariates @ slopes), **trials)
    frame = pd.DataFrame(covariates, columns=["x", "z"]).assign(y=dist.rvs(random_state=rng))
    result = db.BoostedGAMLSS.from_formula("y ~ x + z", frame, family, **trials).fit(3000)
    response = "cbind(y, 20 - y)" if trials else "y"
    assert -result.llf == pytest.approx(
        gamlss_risk(r, name, f"{response} ~ x + z", frame), abs=0.05
    )


@pytest.mark.parametrize("name", ["NO", "GA"])
def test_munich_rents(r, name):
    rent, formula = r_data(r, "rent")[["R", "Fl", "A", "H", "loc"]], "R ~ Fl + A + H + loc"
    result = db.BoostedGAMLSS.from_formula(formula, rent, name).fit(1000)
    assert -result.llf == pytest.approx(gamlss_risk(r, name, formula, rent), abs=0.01)
    for column in ("R", "Fl"):
        scaled = rent.assign(**{column: 1000 * rent[column]})
        path = db.BoostedGAMLSS.from_formula(formula, scaled, name).fit(1000).path
        assert path[["parameter", "term"]].equals(result.path[["parameter", "term"]])


def test_dutch_boys_bmi(r):
    boys = r_data(r, "dbbmi")
    held_out = np.random.RandomState(2023).permutation(len(boys))[: round(0.2 * len(boys))]
    result = db.BoostedGAMLSS.from_formula("bmi ~ bbs(age)", boys.drop(held_out), "BCTo").fit(3000)
    test = boys.iloc[held_out]
    # Cross-validation takes minutes here, so this checks early and late stops instead.
    for mstop in (100, 300, 1000, 3000):
        assert -result.at(mstop).get_distribution(test).logpdf(test["bmi"]).mean() <= 2.075
