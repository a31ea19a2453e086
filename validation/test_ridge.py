"""ridge() is mgcv's penalty on a matrix of standardised columns."""

import numpy as np
import pandas as pd
import pytest

import distboost as db

CODE = """
S <- as.matrix(d[startsWith(names(d), "s")]); S <- scale(S) * sqrt(nrow(S) / (nrow(S) - 1))
m <- mgcv::gam(y ~ x + S, data = d, family = {}, method = "REML",
               paraPen = list(S = list(diag(ncol(S)))))
list(coef(m)[2], sqrt(m$Vp[2, 2]), sum(m$edf) - 2, predict(m))
"""


@pytest.mark.parametrize("n_columns", [30, 210])
@pytest.mark.parametrize(
    ("family", "theirs", "tolerance"),
    [("NO", "gaussian", 0.005), ("PO", "poisson", 0.04), ("BI", "binomial", 0.08)],
)
def test_mgcv(in_r, n_columns, family, theirs, tolerance):
    rng, n = np.random.default_rng(0), 800
    columns = rng.normal(size=(n, n_columns // 3)).repeat(3, axis=1) + rng.normal(
        size=(n, n_columns)
    )
    x = rng.normal(size=n) + columns[:, 0] / 2
    eta = 0.3 * x + columns @ rng.normal(0, 0.6 / np.sqrt(n_columns), n_columns)
    y = {"NO": rng.normal(eta), "PO": rng.poisson(np.exp(eta)), "BI": rng.logistic(size=n) < eta}
    data = pd.DataFrame(columns * rng.lognormal(size=n_columns)).add_prefix("s")
    data = data.assign(x=x, y=y[family].astype(float))
    slope, se, edf, predictor = in_r(CODE.format(theirs), data)
    model = db.BoostedGAMLSS.from_formula({"mu": "y ~ x + ridge(. - x)"}, data, family)
    result = model.fit(select=False)
    assert result.params["mu-x"] == pytest.approx(slope.item(), abs=2 * tolerance * se.item())
    assert result.bse["mu-x"] == pytest.approx(se.item(), rel=max(tolerance / 2, 0.01))
    assert result.path.edf.iloc[-1] == pytest.approx(edf.item(), rel=tolerance)
    assert np.std(result.predict(which="linear")["mu"] - predictor) < tolerance * predictor.std()
