"""Coefficients, covariance, edf and smoothing against dense algebra and finite differences."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize

import distboost as db
from distboost.design import bases


class Dense:
    """A fit without selection, written out as full matrices in the record's coefficients."""

    def __init__(self, result):
        self.record = record = result._record
        self.rows, self.count = result._data.rows, len(record.start)
        blocks = [(k, np.ones((len(self.rows), 1)), np.zeros((1, 1))) for k in range(self.count)]
        for (k, j), precision in zip(record.updates(), record.solution.precision, strict=True):
            term = record.term(k, j)
            learner, units = term.learner(self.rows.frame), np.eye(term.n_coefficients)
            penalty = getattr(learner, "penalty", units)
            columns = np.column_stack([learner.predict(unit) for unit in units])
            is_free = term.kind in ("linear", "factor")
            blocks.append((k, columns, 0 * units if is_free else precision * penalty))
        owners, columns, self.penalties = zip(*blocks, strict=True)
        self.owner = np.repeat(owners, [block.shape[1] for block in columns])
        self.x, self.penalty = np.hstack(columns), linalg.block_diag(*self.penalties)
        self.beta = np.append(record.constants, record.solution.coefficients)

    def log_likelihood(self, *moves):
        eta = self.x @ (self.beta[:, None] * (self.owner[:, None] == np.arange(self.count)))
        for k, step in moves:
            eta[:, k] += step
        family = self.record.family
        return family(**family.inverse_link(eta)).logpdf(self.rows.response.squeeze())

    def score(self, step=1e-5):
        rows = [
            (self.log_likelihood((k, step)) - self.log_likelihood((k, -step))) / (2 * step)
            for k in range(self.count)
        ]
        return (self.x * np.array(rows).T[:, self.owner]).sum(axis=0)

    def information(self, step=1e-3):
        out = np.zeros_like(self.penalty)
        for k, m in itertools.product(range(self.count), repeat=2):
            corners = itertools.product((1, -1), repeat=2)
            rows = sum(
                a * b * self.log_likelihood((k, a * step), (m, b * step)) for a, b in corners
            )
            left, right = self.owner == k, self.owner == m
            out[np.ix_(left, right)] = -self.x[:, left].T * rows @ self.x[:, right] / (4 * step**2)
        return out

    def covariance(self, information):
        return linalg.pinvh(information + self.penalty, rtol=1e-11)

    def predictor_covariances(self, covariance):
        """Between all predictors of some rows. Unlike the coefficients' own, they are unique."""
        x = np.vstack([self.x[:40] * (self.owner == k) for k in range(self.count)])
        return x @ covariance @ x.T

    def recorded_covariance(self):
        return self.record.covariance.root @ self.record.covariance.root.T


def assert_same_covariance(dense, tolerance):
    truth = dense.predictor_covariances(dense.covariance(dense.information()))
    own = dense.predictor_covariances(dense.recorded_covariance())
    scale = np.sqrt(np.outer(truth.diagonal(), truth.diagonal()))
    assert dense.record.covariance.is_observed
    assert_allclose(own / scale, truth / scale, atol=tolerance)


#: Two terms for each shape of design.
SHAPES = {
    "line": ("x", "u"),
    "genotype": ("snp1", "snp2"),
    "groups": ("g", "h"),
    "slopes": ("g:z", "h:x"),
    "spline": ("bbs(z)", "bbs(u)"),
    "binned": ("bbs(month)", "bbs(visit)"),
    "cyclic": ("bbs(x, cyclic=TRUE, knots=6)", "bbs(u, cyclic=TRUE, knots=6)"),
    "by": ("bbs(x, by=h, knots=5)", "bbs(z, by=u, knots=5)"),
    "surface": ("bspatial(x, z, knots=2)", "bspatial(u, z, knots=2)"),
    "random": ("brandom(clinic)", "brandom(region)"),
}


@pytest.fixture(scope="module")
def data(mixed):
    data, rng = mixed(700), np.random.default_rng(1)
    snp1, snp2 = rng.binomial(2, 0.3, (2, len(data))).astype(np.int8)
    return data.assign(snp1=snp1, snp2=snp2, visit=rng.integers(0, 9, len(data)))


@pytest.mark.parametrize(
    ("first", "second"), list(itertools.combinations_with_replacement(SHAPES, 2))
)
def test_every_pair_of_designs_within_and_between_predictors(fit, data, first, second):
    one, other = SHAPES[first][0], SHAPES[second][1]
    counts = data.assign(y=np.random.default_rng(0).poisson(np.exp(0.3 * data.y)))
    dense = Dense(fit(f"y ~ {one} + {other}", counts, "PO", select=False))
    information = dense.information()
    covariance, gradient = dense.covariance(information), dense.score() - dense.penalty @ dense.beta
    # The fit leaves out a spline's roughest directions, of which the penalty lets 1% through.
    left = float(gradient @ covariance @ gradient / 2)
    assert left < 0.05
    edf = dense.record.solution.edf.sum() + 1
    assert edf == pytest.approx(np.trace(covariance @ information), abs=0.1)
    assert_same_covariance(dense, 0.03)
    between = fit({"mu": f"y ~ {one}", "sigma": f"~ {other}"}, data, select=False)
    assert_same_covariance(Dense(between), 0.03)


@pytest.mark.parametrize("name", ["GA", "NBI", "TF", "WEI", "BCCGo", "BE", "ZAGA", "JSU"])
def test_the_covariance_is_the_inverse_of_the_observed_information(fit, name):
    rng, family = np.random.default_rng(2), db.family(name)
    data = pd.DataFrame(rng.uniform(-1, 1, (1500, 2)), columns=["x", "z"])
    centre = {"TF": [1, 0, 1.3], "BCCGo": [1, -2, 0.5], "JSU": [1, 0, 0.5, 0.3]}.get(name)
    eta = np.tile(centre or [1, -0.7, -1][: len(family.parameters)], (len(data), 1))
    eta[:, :2] += 0.4 * data.to_numpy()
    data["y"] = family(**family.inverse_link(eta)).rvs(random_state=rng)
    assert_same_covariance(Dense(fit("y ~ x + z", data, family, select=False)), 0.01)


@pytest.mark.parametrize("name", ["gaussian", "clayton", "gumbel", "frank", "joe"])
def test_a_copula_has_the_blocks_between_its_margins_and_its_dependence(fit, name):
    rng, family = np.random.default_rng(3), db.Copula(name, ("NO", "GA"))
    data = pd.DataFrame(rng.uniform(-1, 1, (1200, 2)), columns=["x", "z"])
    slopes = np.array([[1, 0.3, 0, 0, 0.3], [0, 0, 0.5, 0.2, 0]])
    eta = data.to_numpy() @ slopes + [0, 0, 1, -1, 3 if name == "frank" else 0.3]
    eta[:, 0] += np.sin(3 * data.z)
    data[["y1", "y2"]] = family(**family.inverse_link(eta)).rvs(random_state=rng)
    formula = dict.fromkeys(family.parameters, "~ x + z") | {"mu1": "y1 + y2 ~ x + bbs(z)"}
    assert_same_covariance(Dense(fit(formula, data, family, select=False)), 0.02)


@pytest.fixture(scope="module")
def large(lattice):
    rng, n = np.random.default_rng(4), 900
    pupil, rater, region = (rng.integers(0, size, n) for size in (140, 80, 225))
    x, z = rng.uniform(-1, 1, (2, n))
    effects = rng.normal(size=(4, 140))
    y = x + np.sin(3 * x * z + z) + effects[0, pupil] + 0.6 * effects[1, rater]
    y += 0.8 * effects[2, pupil // 2] + 0.8 * effects[3, pupil] * z + np.sin(region // 15 / 2)
    return pd.DataFrame({
        "x": x, "z": z, "pupil": pupil, "pair": pupil // 2, "school": pupil // 14, "rater": rater,
        "region": [f"r{k}" for k in region], "y": y + 0.5 * rng.normal(size=n),
    })  # fmt: skip


@pytest.mark.parametrize(
    "right",
    [
        "bbs(x) + bbs(z)",
        "x + brandom(pupil)",
        "bbs(z) + brandom(pupil) + brandom(rater)",
        "x + brandom(pupil) + brandom(pair)",
        "x + brandom(pupil) + brandom(school)",
        "z + brandom(pupil) + brandom(pupil, by=z)",
        "x + bmrf(region, bnd=map)",
        "bmrf(region, bnd=map) + brandom(rater)",
        "bspatial(x, z, knots=12)",
    ],
)
def test_smooth_and_sparse_terms_are_at_the_optimum_of_reml(fit, large, lattice, right):
    result = fit({"mu": f"y ~ {right}"}, large, select=False, context={"map": lattice(15)})
    dense, y = Dense(result), large.y.to_numpy()
    own, variance = dense.owner == 0, np.exp(2 * result.params["sigma-1"])
    x, penalty = dense.x[:, own], dense.penalty[np.ix_(own, own)]
    information = x.T @ x / variance
    covariance = linalg.pinvh(information + penalty, rtol=1e-12)
    beta = covariance @ x.T @ y / variance
    edf = np.sum(covariance * information)
    assert_allclose(result.predict(large), x @ beta, atol=0.02)
    assert result.path.edf.sum() + 1 == pytest.approx(edf, rel=0.005, abs=0.05)
    assert variance == pytest.approx(np.sum((y - x @ beta) ** 2) / (len(y) - edf), rel=0.005)
    # The slope of the marginal likelihood in each log ridge is half the difference of these.
    first = 1
    for block in dense.penalties[2:]:
        at = slice(first, first := first + len(block))
        spent = np.linalg.matrix_rank(block) - np.sum(covariance[at, at] * block)
        assert beta[at] @ block @ beta[at] == pytest.approx(spent, rel=0.02, abs=0.1)


def test_a_sparse_term_has_the_variances_of_the_dense_inverse(fit, large):
    result = fit({"mu": "y ~ x + brandom(pupil) + brandom(rater)"}, large, select=False)
    dense = Dense(result)
    # A learner's own constant is no coefficient of the fit.
    used = dense.record.covariance.variances > 0
    truth = np.linalg.inv((dense.information() + dense.penalty)[np.ix_(used, used)])
    assert used.sum() == 3 + large.pupil.nunique() + large.rater.nunique()
    assert_allclose(dense.record.covariance.variances[used], truth.diagonal(), rtol=0.01)


def test_a_selected_line_is_shrunken_by_its_own_marginal_likelihood(fit):
    rng = np.random.default_rng(5)
    x = rng.normal(size=200)
    y = 0.25 * x + rng.normal(size=200)
    result = fit({"mu": "y ~ x"}, pd.DataFrame({"x": x, "y": y}))
    x, y, variance = x - x.mean(), y - y.mean(), np.exp(2 * result.params["sigma-1"])
    information, score = x @ x / variance, x @ y / variance
    best = optimize.minimize_scalar(
        lambda ridge: np.log1p(information / ridge) - score**2 / (information + ridge),
        bounds=(1e-3, 1e4),
    )
    assert result.params["mu-x"] == pytest.approx(score / (information + best.x), rel=0.02)


def test_splines_that_are_worked_out_as_they_are_read_give_the_same_fit(simulate, monkeypatch):
    data = simulate(5000).assign(x4=lambda own: np.exp(3 * own.x4))
    model = db.BoostedGAMLSS.from_formula("y ~ x1 + bbs(x2) + bbs(x3) + keep(bbs(x4)) + g", data)
    stored = model.fit()
    monkeypatch.setattr(bases, "_MANY_ROWS", 1000)
    computed = model.fit()
    np.testing.assert_allclose(computed.params, stored.params, atol=1e-7)
    np.testing.assert_allclose(computed.bse, stored.bse, atol=1e-7)
    np.testing.assert_allclose(computed.predict(), stored.predict(), atol=1e-7)
