"""Standard errors, tests and intervals are those of R's nlme and mgcv."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rpy2.robjects import default_converter, pandas2ri

import distboost as db
from distboost.inference.covariance import Posterior
from distboost.records.linear_maps import predictor_matrix


@pytest.fixture(scope="module")
def orthodont(r):
    with (default_converter + pandas2ri.converter).context():
        return r("as.data.frame(lapply(nlme::Orthodont, as.vector))").reset_index(drop=True)


@pytest.mark.parametrize("missed", [0, 25], ids=["balanced", "visits missed"])
@pytest.mark.parametrize("fixed", ["age + Sex", "age * Sex"])
def test_lme(in_r, orthodont, fixed, missed):
    data = orthodont.sample(len(orthodont) - missed, random_state=0)
    formula = {"mu": f"distance ~ {fixed} + brandom(Subject)"}
    result = db.BoostedGAMLSS.from_formula(formula, data).fit(select=False)
    table, spread, sigma = in_r(
        f"""m <- nlme::lme(distance ~ {fixed}, d, ~ 1 | Subject)
        list(summary(m)$tTable, unlist(nlme::intervals(m)$reStruct), m$sigma)""",
        data,
    )
    estimates, errors, df = table[:, :3].T
    assert_allclose(result.params[: len(table)] / errors, estimates / errors, atol=0.02)
    assert_allclose(result.bse[: len(table)], errors, rtol=0.02)
    assert np.exp(result.params["sigma-1"]) == pytest.approx(sigma[0], rel=0.002)
    assert_allclose(result.variance_components()[["lower", "sd", "upper"]], [spread], rtol=0.02)
    if not missed:
        assert result.t_test("mu-age").df_denom == pytest.approx(df[1], rel=0.03)


def test_lme_of_two_responses(in_r):
    rng = np.random.default_rng(0)
    group = np.arange(80).repeat(rng.integers(2, 8, 80))
    y = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 0.6]], 80)[group]
    y += rng.multivariate_normal([0, 0], [[1, 1.2], [1.2, 2]], len(group))
    data = pd.DataFrame({"a": y[:, 0], "b": y[:, 1], "g": group, "arm": group % 2})
    formulas = {"mu1": "a + b ~ arm + brandom(g)", "mu2": "~ arm + brandom(g)"}
    family = db.Copula("gaussian", ("NO", "NO"))
    result = db.BoostedGAMLSS.from_formula(formulas, data, family).fit(select=False)
    table, spread, within = in_r(
        """long <- data.frame(y = c(d$a, d$b), k = gl(2, nrow(d)), row = seq_len(nrow(d)), d[3:4])
        m <- nlme::lme(y ~ 0 + k + k:arm, long, ~ 0 + k | g,
                       nlme::corCompSymm(form = ~ 1 | g / row), nlme::varIdent(form = ~ 1 | k))
        limits <- nlme::intervals(m)
        list(summary(m)$tTable, as.matrix(limits$reStruct$g), limits$corStruct[2])""",
        data,
    )
    names = ["mu1-1", "mu2-1", "mu1-arm", "mu2-arm"]
    assert_allclose(result.params[names] / table[:, 1], table[:, 0] / table[:, 1], atol=0.02)
    assert_allclose(result.bse[names], table[:, 1], rtol=0.02)
    components = result.variance_components().sort_values("parameter")
    assert_allclose(components[["lower", "sd", "upper"]], spread[:2], rtol=0.02)
    assert components["corr mu2"].iloc[0] == pytest.approx(spread[2, 1], abs=0.01)
    assert result.predict(data[:1], "theta").item() == pytest.approx(within[0], abs=0.005)


@pytest.mark.parametrize(
    ("family", "theirs"), [("NO", "gaussian"), ("PO", "poisson"), ("BI", "binomial")]
)
def test_gam(in_r, family, theirs):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.uniform(-1, 1, (600, 3)), columns=["x", "z", "u"])
    eta = np.sin(3 * data.x) + 0.6 * data.z**2 + 0.3 * data.u
    draws = {"NO": rng.normal(eta), "PO": rng.poisson(np.exp(eta)), "BI": rng.logistic(eta) > 0}
    data["y"] = draws[family].astype(float)
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ u + bbs(x) + bbs(z)"}, data, family)
    result = model.fit(select=False)
    fitted, errors, conditional, robust, line, smooths, aic = in_r(
        f"""m <- mgcv::gam(y ~ u + s(x, bs = "ps", k = 24) + s(z, bs = "ps", k = 24), {theirs}, d,
                           method = "REML")
        p <- predict(m, se.fit = TRUE, unconditional = TRUE)
        list(p$fit, p$se.fit, predict(m, se.fit = TRUE)$se.fit,
             sqrt(vcov(m, sandwich = TRUE)[2, 2]), summary(m)$p.table[2, ], summary(m)$s.table,
             2 * (sum(m$edf) + m$scale.estimated) - 2 * logLik(m))""",
        data,
    )
    matrix = predictor_matrix(result._record, result._data.rows.frame, 0)
    own = np.sqrt(Posterior(result._record).variances(matrix))
    terms = result.wald_test_terms().table.iloc[1:]
    assert_allclose(result.predict(which="linear").mu / errors, fitted / errors, atol=0.2)
    given = np.linalg.norm(matrix @ result._record.covariance.root, axis=1)
    assert_allclose(given, conditional, rtol=0.05)
    # For the smoothing's uncertainty, mgcv expands in the smoothing parameters and we integrate.
    assert (own > conditional).all()
    assert np.mean(own / errors) == pytest.approx(1, abs=0.05)
    assert_allclose([result.params["mu-u"], result.bse["mu-u"]], line[:2], atol=0.02 * line[1])
    assert model.fit(select=False, cov_type="HC1").bse["mu-u"] == pytest.approx(robust[0], rel=0.02)
    assert_allclose(terms[["edf", "df_constraint", "statistic"]], smooths[:, :3], rtol=0.05)
    assert result.aic == pytest.approx(aic[0], abs=1)
