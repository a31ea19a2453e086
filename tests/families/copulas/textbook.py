"""The copulas' textbook formulas in mpmath. Arguments are logits and predictors."""

import mpmath as mp
from scipy import special

from distboost.families.copulas.gaussian import normal_score as rough_score


def theta_of(name, eta):
    if name in ("gumbel", "joe"):
        return 1 + mp.exp(eta)
    return {"gaussian": mp.tanh, "t": mp.tanh, "clayton": mp.exp, "frank": mp.mpf}[name](eta)


def expit(z):
    return 1 / (1 + mp.exp(-z))


def normal_score(z):
    if mp.isinf(z):
        return z
    log_tail, start = mp.log(expit(-abs(z))), float(rough_score(-abs(float(z))))
    return -mp.sign(z) * mp.findroot(lambda x: mp.log(mp.ncdf(x)) - log_tail, (start, start + 1e-9))


def student_cdf(t, df):
    tail = mp.betainc(df / 2, 0.5, 0, df / (df + t * t), regularized=True) / 2
    return tail if t < 0 else 1 - tail


def student_log_density(t, df):
    return -(df + 1) / 2 * mp.log1p(t * t / df) - mp.log(mp.sqrt(df) * mp.beta(df / 2, 0.5))


def student_score(z, df):
    if mp.isinf(z):
        return z
    log_tail = mp.log(expit(-abs(z)))
    start = mp.log(-special.stdtrit(float(df), max(float(mp.exp(log_tail)), 1e-30)))
    root = mp.findroot(
        lambda x: mp.log(student_cdf(-mp.exp(x), df)) - log_tail, (start, start + 1e-9)
    )
    return mp.sign(z) * mp.exp(root)


def cdf(name, u, v, t):
    """Of an Archimedean copula, at probabilities."""
    if u * v == 0 or max(u, v) == 1:
        return u * v
    if name == "clayton":
        return (u**-t + v**-t - 1) ** (-1 / t)
    if name == "gumbel":
        return mp.exp(-(((-mp.log(u)) ** t + (-mp.log(v)) ** t) ** (1 / t)))
    if name == "joe":
        return 1 - ((1 - u) ** t + (1 - v) ** t - ((1 - u) * (1 - v)) ** t) ** (1 / t)
    return -mp.log1p(mp.expm1(-t * u) * mp.expm1(-t * v) / mp.expm1(-t)) / t


def log_density(name, first, second, eta, shape=None):
    t, u, v = theta_of(name, eta), expit(first), expit(second)
    if name == "gaussian":
        a, b = normal_score(first), normal_score(second)
        return -mp.log(1 - t**2) / 2 - (t**2 * (a**2 + b**2) - 2 * t * a * b) / (2 - 2 * t**2)
    if name == "t":
        df = mp.exp(shape)
        a, b = student_score(first, df), student_score(second, df)
        form = (a * a - 2 * t * a * b + b * b) / (df * (1 - t * t))
        joint = -(df + 2) / 2 * mp.log1p(form) - mp.log(2 * mp.pi * mp.sqrt(1 - t * t))
        return joint - student_log_density(a, df) - student_log_density(b, df)
    if name == "clayton":
        return mp.log((1 + t) * (u * v) ** (-1 - t) * (u**-t + v**-t - 1) ** (-2 - 1 / t))
    if name == "gumbel":
        a, b = mp.log1p(mp.exp(-first)), mp.log1p(mp.exp(-second))
        s = a**t + b**t
        norm = s ** (1 / t)
        return a + b - norm + mp.log((a * b) ** (t - 1) * s ** (1 / t - 2) * (norm + t - 1))
    if name == "joe":
        x, y = expit(-first), expit(-second)
        s = x**t + y**t - (x * y) ** t
        return mp.log(s ** (1 / t - 2) * (x * y) ** (t - 1) * (t - 1 + s))
    bottom = mp.expm1(-t) + mp.expm1(-t * u) * mp.expm1(-t * v)
    return mp.log(-t * mp.expm1(-t) * mp.exp(-t * (u + v)) / bottom**2)


def _elliptical(name, a, b, c, d, rho, df):
    """The first side's density times the second's conditional probability, or its integral."""
    score = normal_score if name == "gaussian" else lambda z: student_score(z, df)
    a, b, c, d = map(score, (a, b, c, d))
    tail = mp.ncdf if name == "gaussian" else lambda w: student_cdf(w, df + 1)

    def given(x):
        spread = mp.sqrt((1 - rho**2) * (1 if name == "gaussian" else (df + x * x) / (df + 1)))
        low, high = (c - rho * x) / spread, (d - rho * x) / spread
        return tail(high) - tail(low) if low + high < 0 else tail(-low) - tail(-high)

    if a == b:
        return given(a)

    def integrand(y):
        x = mp.sinh(y)
        density = mp.npdf(x) if name == "gaussian" else mp.exp(student_log_density(x, df))
        return density * mp.cosh(y) * given(x)

    finite = [mp.asinh(x) for x in (a, b, c, d) if mp.isfinite(x)]
    reach = max(map(abs, finite)) + (3 if name == "gaussian" else 3 + 30 / df)
    start, end = max(mp.asinh(a), -reach), min(mp.asinh(b), reach)
    marks = [*finite, 0, *(mp.asinh(k * mp.sinh(y)) for y in finite for k in (rho, 1 / rho))]
    steps = [0, *(sign * 4.0**-k for sign in (-1, 1) for k in range(-1, 5))]
    inner = (m + s for m in marks for s in steps if start < m + s < end)
    knots = sorted({*mp.linspace(start, end, 9), *inner})
    heights = list(map(integrand, knots))
    peak = max(heights)
    counted = [k for k, height in enumerate(heights) if height > 1e-16 * peak]
    knots = knots[max(counted[0] - 1, 0) : counted[-1] + 2]
    return peak * mp.quad(
        lambda y: integrand(y) / peak, knots, method="gauss-legendre", maxdegree=3
    )


def log_mean_density(name, a, b, c, d, eta, shape=0):
    """Over the rectangle (a, b] by (c, d], either side of which may be a point."""
    if a == b and c == d:
        return log_density(name, a, c, eta, shape)
    if c == d:
        return log_mean_density(name, c, d, a, b, eta, shape)
    t = theta_of(name, eta)

    def strip(u):
        return cdf(name, u, expit(d), t) - cdf(name, u, expit(c), t)

    if name in ("gaussian", "t"):
        mass = _elliptical(name, a, b, c, d, t, mp.exp(shape))
    elif a == b:
        step = min(expit(a), expit(-a)) * mp.mpf(10) ** -40
        mass = (strip(expit(a) + step) - strip(expit(a))) / step
    else:
        mass = strip(expit(b)) - strip(expit(a))
    sides = [expit(y) * expit(-x) * -mp.expm1(x - y) for x, y in ((a, b), (c, d)) if x < y]
    return mp.log(mass / mp.fprod(sides))
