"""Every kind of base-learner, from the same text, against live mboost."""

import numpy as np
import pandas as pd
import pytest

import distboost as db

N_TRAINING = 250
DOSES = ["none", "low", "mid", "high", "top"]
NEIGHBOURS = {
    f"r{i}": [f"r{j}" for j in range(9) if abs(i // 3 - j // 3) + abs(i % 3 - j % 3) == 1]
    for i in range(9)
}

TERMS = [
    "bols(x)",
    "bols(x, intercept=FALSE)",
    "bols(x, df=1.5)",
    "bols(x, z, g)",
    "bols(x, g, lambda=30)",
    "bols(x, by=z)",
    "bols(x, by=g, df=3)",
    "bols(g)",
    "bols(g, intercept=FALSE)",
    "bols(g, df=2)",
    "bols(g, intercept=FALSE, df=1)",
    "bols(g, by=z)",
    "bols(region, contrasts.arg='contr.dummy', df=3)",
    "bols(dose)",
    "bols(dose, df=2)",
    "bols(dose, intercept=FALSE, df=2)",
    "bols(dose, by=g, df=4)",
    "brandom(region)",
    "brandom(region, by=z)",
    "brandom(region, by=g, df=6)",
    "brandom(region, lambda=12)",
    "bbs(x)",
    "bbs(x, knots=8, degree=2, differences=1, df=3)",
    "bbs(x, degree=1, differences=3, df=5, boundary.knots=c(0, 1))",
    "bbs(x, differences=0)",
    "bbs(x, lambda=50)",
    "bbs(x, knots=c(0.2, 0.3, 0.7), boundary.knots=c(-0.1, 1.2))",
    "bbs(x, by=z)",
    "bbs(x, by=h)",
    "bbs(x, by=g, df=7)",
    "bbs(x, center=TRUE, df=1)",
    "bbs(x, by=g, center=TRUE)",
    "bbs(x, cyclic=TRUE, boundary.knots=c(0, 1))",
    "bbs(x, cyclic=TRUE, knots=c(0.1, 0.3, 0.4, 0.8, 0.9), boundary.knots=c(0, 1))",
    "bbs(x, cyclic=TRUE, degree=2, differences=1, knots=7, boundary.knots=c(0, 1), by=z)",
    "bspatial(x, z, knots=5)",
    "bspatial(x, z, knots=12)",
    "bbs(x, knots=80, by=g, lambda=500)",
    "bspatial(x, z, knots=list(x=3, z=6), differences=1)",
    "bspatial(x, z, knots=4, center=TRUE, df=1)",
    "bspatial(x, z, knots=3, by=h)",
    *(
        f"bmono(x, constraint='{shape}')"
        for shape in ("increasing", "decreasing", "convex", "concave", "positive", "negative")
    ),
    "bmono(x, by=h)",
    "bmono(dose)",
    "bmono(dose, constraint='decreasing', df=2)",
    "bmono(x, z, constraint=list('increasing', 'decreasing'), knots=2, df=6)",
]
#: mboost's bmrf needs the package BayesX, so it is given the same matrices through buser.
MAPS = {
    "bmrf(region, bnd=neighbours)": "buser(X, K)",
    "bmrf(region, bnd=neighbours, by=z)": "buser(XZ, K)",
    "bmrf(region, bnd=neighbours, center=TRUE, df=2)": "buser(XC, diag(8), df=2)",
}


@pytest.fixture(scope="module")
def data(r, tmp_path_factory):
    """Training rows, then new rows of which some lie beyond the training range of x."""
    rng = np.random.default_rng(0)
    n = N_TRAINING + 50
    data = pd.DataFrame({
        "x": np.r_[rng.uniform(0.05, 0.95, N_TRAINING), np.linspace(0.01, 0.99, 50)],
        "z": rng.uniform(-1, 2, n), "w": rng.integers(0, 4, n),
        "g": rng.choice(list("abc"), n), "h": rng.choice(["no", "yes"], n),
        "region": rng.choice(list(NEIGHBOURS), n),
        "dose": pd.Categorical(rng.choice(DOSES, n), DOSES, ordered=True),
    })  # fmt: skip
    data["y"] = np.sin(7 * data.x) + data.x * data.z + np.sin(2.0 * data.dose.cat.codes)
    data["y"] += (data.g == "b") - (data.region < "r4") * 1.0 + rng.normal(size=n)
    path = tmp_path_factory.mktemp("effects") / "data.csv"
    data.to_csv(path, index=False)
    r.assign("path", str(path))
    r("""
        rows <- read.csv(path, stringsAsFactors=TRUE)
        rows$dose <- ordered(rows$dose, c("none", "low", "mid", "high", "top"))
        K <- -(as.matrix(dist(expand.grid(1:3, 1:3), "manhattan")) == 1)
        diag(K) <- -rowSums(K)
        X <- model.matrix(~ 0 + region, rows)
        XZ <- X * rows$z
        XC <- with(eigen(K), X %*% vectors[, 1:8] %*% diag(values[1:8]^-0.5))
    """)
    return data


@pytest.mark.parametrize("term", TERMS)
def test_a_learner_fits_and_predicts_as_in_mboost(r, data, term):
    expected = r(f"""suppressWarnings({{
        training <- rows[1:{N_TRAINING}, ]
        fit <- mboost(y ~ {term}, training, weights=training$w, offset=0,
                      control=boost_control(mstop=15, nu=0.2))
        as.numeric(predict(fit, rows))
    }})""")
    np.testing.assert_allclose(predictions(term, data), np.asarray(expected), rtol=0, atol=1e-6)


@pytest.mark.parametrize("term", MAPS)
def test_a_random_field_fits_as_its_matrices_do_in_mboost(r, data, term):
    expected = r(f"""as.numeric(fitted(suppressWarnings(mboost(
        y ~ {MAPS[term]}, rows, weights=rows$w * (seq_len(nrow(rows)) <= {N_TRAINING}), offset=0,
        control=boost_control(mstop=15, nu=0.2)))))""")
    np.testing.assert_allclose(predictions(term, data), np.asarray(expected), rtol=0, atol=1e-6)


def predictions(term, data):
    # With sigma held at 1, the Normal score is the residual that mboost fits.
    model = db.BoostedGAMLSS.from_formula(
        {"mu": f"y ~ 0 + {term}"},
        data[:N_TRAINING],
        weights="w",
        context={"neighbours": NEIGHBOURS},
    )
    result = model.fit(
        {"mu": 15, "sigma": 0}, nu=0.2, method="cyclic", step="fixed", start={"mu": 0, "sigma": 0}
    )
    return result.predict(data)
