"""Densities, far tails and limits against textbook formulas in 260-digit arithmetic."""

import mpmath
import numpy as np
import pytest

import distboost as db

mp = mpmath.mp.clone()
mp.dps = 260


def gamma_cdf(a, x):
    if x > a + 1:
        return 1 - mp.gammainc(a, x, mp.inf, regularized=True)
    return x**a * mp.exp(-x) * mp.hyp1f1(1, a + 1, x, maxterms=10**6) / mp.gamma(a + 1)


def beta_cdf(a, b, x, complement):
    if x > 0.5:
        return 1 - beta_cdf(b, a, complement, x)
    series = mp.hypsum(2, 1, ("R",) * 3, [a + b, mp.one, a + 1], x, maxterms=10**6)
    return x**a * complement**b * series / (a * mp.beta(a, b))


def t_cdf(z, df):
    tail = beta_cdf(df / 2, mp.mpf(0.5), df / (df + z * z), z * z / (df + z * z)) / 2
    return tail if z < 0 else 1 - tail


def power_cdf(z, power):
    return (1 + mp.sign(z) * gamma_cdf(1 / power, abs(z) ** power / 2)) / 2


def unit_power_cdf(z, power):
    return power_cdf(
        z * 2 ** (1 / power) * mp.sqrt(mp.gamma(3 / power) / mp.gamma(1 / power)), power
    )


def two_piece(cdf):
    def skewed(z, nu, *shape):
        if z < 0:
            return 2 * cdf(z * nu, *shape) / (1 + nu**2)
        return (1 + nu**2 * (2 * cdf(z / nu, *shape) - 1)) / (1 + nu**2)

    return skewed


def johnson_cdf(z, nu, tau):
    w, omega = mp.exp(tau**-2), -nu / tau
    c = ((w - 1) * (w * mp.cosh(2 * omega) + 1) / 2) ** -0.5
    return mp.ncdf(tau * mp.asinh(z / c - mp.sqrt(w) * mp.sinh(omega)) - nu)


def box_cox(cdf):
    def truncated(y, mu, sigma, nu, *shape):
        if nu == 0:
            return cdf(mp.log(y / mu) / sigma, *shape)
        z, cut = ((y / mu) ** nu - 1) / (nu * sigma), cdf(-1 / (sigma * abs(nu)), *shape)
        return (cdf(z, *shape) - (cut if nu > 0 else 0)) / (1 - cut)

    return truncated


def generalised_gamma_cdf(y, mu, sigma, nu):
    if nu == 0:
        return mp.ncdf(mp.log(y / mu) / sigma)
    a = (sigma * nu) ** -2
    return (nu < 0) + mp.sign(nu) * gamma_cdf(a, a * (y / mu) ** nu)


def inverse_gaussian_cdf(y, mu, sigma):
    root = sigma * mp.sqrt(y)
    return mp.ncdf((y / mu - 1) / root) + mp.exp(2 / (mu * sigma**2)) * mp.ncdf(
        -(y / mu + 1) / root
    )


def be_cdf(y, mu, sigma):
    return beta_cdf(mu * (sigma**-2 - 1), (1 - mu) * (sigma**-2 - 1), y, 1 - y)


def nbi_cdf(y, mu, sigma):
    return beta_cdf(1 / sigma, y + 1, 1 / (1 + mu * sigma), mu * sigma / (1 + mu * sigma))


def zanbi_cdf(y, mu, sigma, nu):
    return 1 - (1 - nu) * (1 - nbi_cdf(y, mu, sigma)) / (1 - nbi_cdf(mp.zero, mu, sigma))


def pig_cdf(y, mu, sigma):
    # Willmot's (1987) recurrence.
    spread = 1 + 2 * sigma * mu
    masses = [mp.exp((1 - mp.sqrt(spread)) / sigma)]
    masses.append(masses[0] * mu / mp.sqrt(spread))
    for k in range(2, int(y) + 1):
        masses.append(
            (sigma * mu * (2 * k - 3) * masses[-1] + mu**2 * masses[-2] / (k - 1)) / (spread * k)
        )
    return mp.fsum(masses[: int(y) + 1])


def bb_cdf(y, mu, sigma, n):
    a, b = mu / sigma, (1 - mu) / sigma
    masses = [mp.beta(a, n + b) / mp.beta(a, b)]
    for k in range(int(y)):
        masses.append(masses[-1] * (n - k) * (a + k) / ((k + 1) * (b + n - k - 1)))
    return mp.fsum(masses)


def reduced(z, nu):
    return z if nu == 0 else mp.log1p(nu * z) / nu


def gpd_cdf(y, sigma, nu):
    return -mp.expm1(-reduced(y / sigma, nu))


def zalg_cdf(y, mu, sigma):
    return sigma - (1 - sigma) * mp.fsum(mu**k / k for k in range(1, int(y) + 1)) / mp.log1p(-mu)


def located(cdf):
    return lambda y, mu, sigma, *shape: cdf((y - mu) / sigma, *shape)


CDF = {
    "NO": located(mp.ncdf),
    "LO": located(mp.sigmoid),
    "GU": located(lambda z: -mp.expm1(-mp.exp(z))),
    "RG": located(lambda z: mp.exp(-mp.exp(-z))),
    "TF": located(t_cdf),
    "PE": located(unit_power_cdf),
    "SN2": located(two_piece(mp.ncdf)),
    "SEP3": located(two_piece(power_cdf)),
    "ST3": located(two_piece(t_cdf)),
    "SHASHo": located(lambda z, nu, tau: mp.ncdf(mp.sinh(tau * mp.asinh(z) - nu))),
    "JSU": located(johnson_cdf),
    "LOGNO": lambda y, mu, sigma: mp.ncdf((mp.log(y) - mu) / sigma),
    "LOGLOG": lambda y, mu, sigma: 1 / (1 + (y / mu) ** -sigma),
    "GA": lambda y, mu, sigma: gamma_cdf(sigma**-2, y / (mu * sigma**2)),
    "EXP": lambda y, mu: -mp.expm1(-y / mu),
    "IG": inverse_gaussian_cdf,
    "WEI": lambda y, mu, sigma: -mp.expm1(-((y / mu) ** sigma)),
    "WEI3": lambda y, mu, sigma: CDF["WEI"](y, mu / mp.gamma(1 + 1 / sigma), sigma),
    "GG": generalised_gamma_cdf,
    "GB2": lambda y, mu, sigma, nu, tau: beta_cdf(
        nu, tau, 1 / (1 + (mu / y) ** sigma), 1 / (1 + (y / mu) ** sigma)
    ),
    "ZAGA": lambda y, mu, sigma, nu: nu + (1 - nu) * CDF["GA"](y, mu, sigma),
    "ZAIG": lambda y, mu, sigma, nu: nu + (1 - nu) * inverse_gaussian_cdf(y, mu, sigma),
    "ZAGB2": lambda y, *p: p[4] + (1 - p[4]) * CDF["GB2"](y, *p[:4]),
    "GEV": located(lambda z, nu: mp.exp(-mp.exp(-reduced(z, nu)))),
    "GPD": gpd_cdf,
    "PARETO2": lambda y, mu, sigma: 1 - (mu / (y + mu)) ** (1 / sigma),
    "BCCG": box_cox(mp.ncdf),
    "BCT": box_cox(t_cdf),
    "BCPE": box_cox(unit_power_cdf),
    "BE": be_cdf,
    "BEINF": lambda y, mu, sigma, nu, tau: (nu + be_cdf(y, mu, sigma)) / (1 + nu + tau),
    "PO": lambda y, mu: 1 - gamma_cdf(y + 1, mu),
    "NBI": nbi_cdf,
    "NBII": lambda y, mu, sigma: nbi_cdf(y, mu, sigma / mu),
    "PIG": pig_cdf,
    "ZIP": lambda y, mu, sigma: sigma + (1 - sigma) * CDF["PO"](y, mu),
    "ZINBI": lambda y, mu, sigma, nu: nu + (1 - nu) * nbi_cdf(y, mu, sigma),
    "ZANBI": zanbi_cdf,
    "ZALG": zalg_cdf,
    "BI": lambda y, mu, n: beta_cdf(n - y, y + 1, 1 - mu, mu),
    "BB": bb_cdf,
}


def exact(name, y, params):
    """The log density, from the difference of the cdf, and both log tails."""
    cdf, y = CDF[name], mp.mpf(float(y))
    lower = cdf(y, *params)
    if db.family(name).discrete:
        density = lower - (cdf(y - 1, *params) if y else 0)
    else:
        step = abs(y) * mp.mpf(1e-30)
        density = (cdf(y + step, *params) - lower) / step
    return mp.log(density), mp.log(lower), mp.log(1 - lower)


def check(name, params, points):
    dist = db.family(name)(*params)
    for y in points:
        expected = [float(v) for v in exact(name, y, [mp.mpf(float(p)) for p in params])]
        assert dist.logpdf(y) == pytest.approx(expected[0], rel=1e-10, abs=1e-10), y
        # As probabilities, each tail and its complement are within 1e-8 of themselves.
        for ours, theirs in zip((dist.logcdf(y), dist.logsf(y)), expected[1:], strict=True):
            assert abs(ours - theirs) <= 1e-8 * min(1, abs(theirs)), (y, ours, theirs)


def far_and_near(dist, levels=(1e-200, 1e-25, 1e-4, 0.3)):
    y = np.unique([dist.ppf(levels), dist.isf(levels)])
    inside = (y < dist.ppf(1)) & (dist.family.discrete | (np.abs(y) > 1e-300))
    if dist.family.definition.end_moves:
        # Nearer to an end point, rounding y changes the tail by more than is tested.
        inside &= y < dist.ppf(1) - 1e-5
    return y[inside & (np.abs(y) < 1e300)]


@pytest.mark.parametrize("name", CDF)
@pytest.mark.parametrize("seed", range(2))
def test_both_tails_hold_to_1e_minus_200(name, ordinary, seed):
    dist = ordinary(db.family(name), seed=seed)
    check(name, list(dist.params.values()), far_and_near(dist))
    if dist.family.continuous:
        y = dist.ppf(1e-200)
        assert abs(y) < 1e-300 or dist.logcdf(y) == pytest.approx(np.log(1e-200), rel=1e-10)


#: Limits, and the places where gamlss.dist switches formula, overflows or cancels.
HARD = [
    ("TF", (0, 1, 3e6)),
    ("TF", (0, 1, 1e13)),
    ("TF", (0, 1, 0.05)),
    ("ST3", (0, 1, 2, 1e6)),
    ("PE", (0, 1, 1000)),
    ("PE", (0, 1, 0.2)),
    ("SEP3", (0, 1, 2, 2e4)),
    ("JSU", (0, 1, 1, 2e7)),
    ("JSU", (0, 1, -2, 0.4)),
    ("GA", (3, 0.07)),
    ("GA", (3, 0.01)),
    ("GA", (3, 30)),
    ("IG", (1, 30)),
    ("IG", (1, 1e4)),
    ("IG", (1, 1e-3)),
    ("GG", (2, 0.5, 0)),
    ("GG", (2, 0.5, 0.02)),
    ("GG", (2, 0.5, -0.1)),
    ("GB2", (1, 2, 0.02, 300)),
    ("BCCG", (2, 0.3, 0)),
    ("BCCG", (2, 0.3, 1e-12)),
    ("BCCG", (2, 2, 3)),
    ("BCT", (2, 0.3, -1e-8, 5)),
    ("BCT", (2, 0.3, 1, 2e6)),
    ("BCPE", (2, 0.3, 1e-12, 1.5)),
    ("BCPE", (2, 3, -2, 0.7)),
    ("GEV", (1, 2, 0)),
    ("GEV", (1, 2, 1e-11)),
    ("GEV", (1, 2, -0.003)),
    ("GEV", (1, 2, 1.5)),
    ("GPD", (2, 0)),
    ("GPD", (2, -1e-9)),
    ("GPD", (2, 2.5)),
    ("PARETO2", (1e9, 1e-9)),
    ("ZALG", (1e-9, 0.3)),
    ("ZALG", (0.95, 1e-20)),
    ("BE", (0.3, 0.01)),
    ("BE", (0.01, 0.95)),
    ("PO", (3000,)),
    ("PO", (1e-12,)),
    ("NBI", (1e3, 1e-8)),
    ("NBI", (3, 1e-14)),
    ("NBI", (1e-6, 1e6)),
    ("NBII", (20, 9e-5)),
    ("PIG", (30, 1e-10)),
    ("PIG", (600, 0.002)),
    ("PIG", (0.01, 300)),
    ("ZINBI", (20, 9e-5, 0.2)),
    ("ZANBI", (1e-12, 0.5, 0.2)),
    ("ZANBI", (80, 0.01, 1e-30)),
    ("BI", (0.2, 5000)),
    ("BB", (0.3, 1e-9, 800)),
    ("BB", (0.999, 0.001, 800)),
    ("BB", (0.3, 50, 800)),
]


@pytest.mark.parametrize(("name", "params"), HARD)
def test_limits_and_extreme_shapes(name, params):
    check(name, params, far_and_near(db.family(name)(*params), (1e-100, 1e-6, 0.2)))


@pytest.mark.parametrize(
    ("name", "params", "y"),
    [
        ("TF", (0, 1, 1000), 100),
        ("LOGLOG", (1, 100), 1e4),
        ("GA", (1, 1e-4), 1.0003),
        ("SN1", (0, 1, 5), -1.7),
    ],
)
def test_densities_that_overflow_or_cancel_when_taken_directly(name, params, y):
    density = {
        "TF": lambda y, mu, sigma, df: (
            (1 + y**2 / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(0.5, df / 2))
        ),
        "LOGLOG": lambda y, mu, sigma: sigma * y ** (sigma - 1) / (1 + y**sigma) ** 2,
        "GA": lambda y, mu, sigma: (
            mp.exp(-y / sigma**2) * (y / sigma**2) ** sigma**-2 / (y * mp.gamma(sigma**-2))
        ),
        "SN1": lambda y, mu, sigma, nu: 2 * mp.npdf(y) * mp.ncdf(nu * y),
    }[name](*map(mp.mpf, (y, *params)))
    assert db.family(name)(*params).logpdf(y) == pytest.approx(float(mp.log(density)), rel=1e-11)


@pytest.mark.parametrize("nu", [0, 0.3, -1, 2, -5, 150])
def test_skew_normal_tails(nu):
    dist = db.family("SN1")(0, 1, nu)
    for y in dist.ppf([1e-200, 1e-20, 1e-4, 0.02, 0.45]):
        with mpmath.workdps(20):
            unit = mpmath.mpf(dist.pdf(y))
            edges = y - dist.cdf(y) / dist.pdf(y) * np.array([50, 20, 6, 2, 0.5, 0])
            edges = sorted([*edges, *(x for x in (-0.05, 0, 0.05) if edges[0] < x < y)])
            area = mpmath.quad(
                lambda x: 2 * mpmath.npdf(x) * mpmath.ncdf(nu * x) / unit,  # noqa: B023
                edges,
                method="gauss-legendre",
            )
        assert dist.logcdf(y) == pytest.approx(float(mpmath.log(area * unit)), abs=1e-10)
        assert db.family("SN1")(0, 1, -nu).logsf(-y) == dist.logcdf(y)


@pytest.mark.parametrize("nu", [1e-3, 1.01e-6, -1e-9, 1e-200])
def test_the_generalised_gamma_reaches_the_log_normal(nu):
    y, log_normal = np.array([0.01, 1.5, 3, 200]), db.family("LOGNO")(np.log(2), 0.5)
    dist, w = db.family("GG")(2, 0.5, nu), np.log(y / 2) / 0.5
    # The first order in k = sigma nu; the remainder is within k^2 w^4 / 12.
    k = 0.5 * nu
    slack = k**2 * (1 + w**4) / 6 + 1e-13
    assert np.all(np.abs(dist.logpdf(y) - log_normal.logpdf(y) + k * w**3 / 6) < slack)
    shifted = db.family("NO")(0, 1).logcdf(w + k * (w**2 + 2) / 6)
    assert np.all(np.abs(dist.logcdf(y) - shifted) < slack)
    assert dist.mean() == pytest.approx(log_normal.mean(), rel=abs(k) + 1e-14)


@pytest.mark.parametrize(
    ("name", "params", "y"),
    [
        ("NBI", (3, 1e-8), 6),
        ("NBI", (50, 1e4), 0),
        ("TF", (0, 1, 1e7), 2.5),
        ("BCCG", (2, 0.3, 1e-8), 1.2),
        ("BCCG", (2, 0.3, 0), 1.2),
        ("BCT", (2, 0.6, 1.5, 4), 1.2),
        ("BCPE", (2, 0.6, 1.5, 1.5), 1.2),
        ("GEV", (1, 2, 0), 6),
        ("GEV", (1, 2, 1e-9), -3),
        ("GEV", (1, 2, -0.8), 3.499),
        ("GPD", (2, 0), 5),
        ("GPD", (2, -0.0041), 5),
        ("ZALG", (1e-9, 0.2), 1),
        ("PIG", (30, 1e-10), 40),
        ("BB", (0.3, 1e-9, 50), 20),
        ("ZANBI", (1e-12, 0.5, 0.2), 2),
    ],
)
def test_scores_near_limits(name, params, y):
    family = db.family(name)
    count = len(family.parameters)
    eta = [db._core.link(link, p) for link, p in zip(family.links.values(), params, strict=False)]
    likelihood = family.likelihood(np.tile([-np.inf, np.inf, 0, 0, 1], (count, 1)))
    score = likelihood.evaluate([[y, *params[count:]]], [eta])[1][0]
    point, step = [mp.mpf(p) for p in params], mp.mpf(1e-25)
    for k, link in enumerate(family.links.values()):
        slope = {"identity": 1, "log": point[k], "logit": point[k] * (1 - point[k])}[link]
        moved = [p + step * slope * (j == k) for j, p in enumerate(point)]
        expected = (exact(name, y, moved)[0] - exact(name, y, point)[0]) / step
        assert score[k] == pytest.approx(float(expected), rel=1e-9, abs=1e-12)
