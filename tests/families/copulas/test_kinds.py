"""Every pairing of the kinds of observation, under every copula and rotation."""

from functools import cache
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from statsmodels.tools.numdiff import approx_fprime

import distboost as db
from distboost.data import as_frame
from distboost.families.observed import Observed, Scheme, join_response, log_likelihood

INF = np.inf


class Kind(NamedTuple):
    family: Any
    eta: list
    #: The outcomes that are intervals or masses.
    cells: list
    #: The range in which the response is seen exactly.
    exact: tuple | None = None
    scheme: Scheme = Scheme()


CENSORED = Scheme(censored=True)
KINDS = {
    "exact": Kind("LOGLOG", [0.3, 1.0], [], (0, INF)),
    "left": Kind("NO", [0.2, 0.1], [(-INF, -0.3)], (-0.3, INF), CENSORED),
    "right": Kind("WEI", [0.1, 0.4], [(1.2, INF)], (0, 1.2), CENSORED),
    "interval": Kind("GA", [0.5, -0.6], [(0, 0.7), (0.7, 1), (1, 2.5), (2.5, INF)], None, CENSORED),
    "binary": Kind("BI", [-0.8], [(0, 0), (1, 1)]),
    "binomial": Kind("BB", [0.3, -1.0], [(k, k) for k in range(5)], None, Scheme(trials=True)),
    "count": Kind("NBI", [0.4, -1.5], [(k, k) for k in range(24)]),
    "ordinal": Kind(db.family("OL").with_classes([1, 2, 5]), [0.3, 0.2], [(1, 1), (2, 2), (5, 5)]),
    "atom": Kind("ZAGA", [0.2, -0.5, -0.7], [(0, 0)], (0, INF)),
    "missing": Kind("LO", [0.0, 0.0], [(-INF, INF)], None, CENSORED),
}
TRIALS = 4.0
ANY_BOUNDS = [-50, 50, -1, 1, 1.0]


@cache
def outcomes(name):
    """The ends of all that can be observed, with the weights that sum a likelihood over it."""
    kind = KINDS[name]
    ends, weights = np.reshape(kind.cells, (-1, 2)), np.ones(len(kind.cells))
    if kind.exact is None:
        return ends, weights
    family = db.family(kind.family)
    margin = family(**family.inverse_link(np.array([kind.eta])))
    (start,), (end,) = (margin.cdf(y) for y in kind.exact)
    scores = np.linspace(-5.5, 5.5, 51)
    y = margin.ppf(start + (end - start) * special.ndtr(scores))
    widths = (end - start) * 0.22 * stats.norm.pdf(scores) / margin.pdf(y)
    return np.r_[ends, np.c_[y, y]], np.r_[weights, widths]


def pairings(case):
    """For each: its names, family, every pair of outcomes, their weights, and the predictors."""
    for names in product(KINDS, repeat=2):
        kinds = [KINDS[name] for name in names]
        family = case.family([kind.family for kind in kinds])
        family = family.observing([kind.scheme for kind in kinds])
        (first, a), (second, b) = map(outcomes, names)
        ends = first.repeat(len(b), axis=0), np.tile(second, (len(a), 1))
        observed = [
            Observed.of(
                own[:, 1], lower=own[:, 0], upper=own[:, 1], trials=np.full(len(own), TRIALS)
            )
            for own in ends
        ]
        eta = np.tile([*kinds[0].eta, *kinds[1].eta, *case.predictors], (len(a) * len(b), 1))
        yield names, family, join_response(observed, family.schemes), np.outer(a, b).ravel(), eta


def test_probabilities_sum_to_one_and_scores_are_their_slopes(case):
    rng = np.random.default_rng(0)
    for names, family, response, weights, eta in pairings(case):
        count = eta.shape[1]
        likelihood = family.likelihood(np.tile(ANY_BOUNDS, (count, 1)))
        value, score, curvature = likelihood.evaluate(response, eta)
        shares = np.exp(value) * weights
        assert_allclose(shares.sum(), 1, rtol=2e-5, err_msg=str(names))
        assert_allclose(shares @ score, 0, atol=2e-4, err_msg=str(names))
        assert curvature.min() >= 0

        rows = rng.choice(len(eta), 8, p=np.sqrt(shares) / np.sqrt(shares).sum())
        steps = 1e-3 * np.multiply.outer([1, -1, 2, -2], np.eye(count))
        moved = (eta[rows, None, None] + steps).reshape(-1, count)
        at = likelihood.log_likelihood(response[rows].repeat(4 * count, axis=0), moved)
        slopes = at.reshape(-1, 4, count).swapaxes(1, 2) @ [8, -8, -1, 1] / 12e-3
        assert_allclose(score[rows], slopes, rtol=1e-6, atol=1e-6, err_msg=str(names))

        trials = {f"bd{k + 1}": TRIALS for k in (0, 1) if names[k] == "binomial"}
        frozen = family(**family.inverse_link(eta[:1]), **trials)
        logs = log_likelihood(frozen, family.observed(response[rows]))
        assert_allclose(logs, value[rows], rtol=1e-9, atol=1e-9, err_msg=str(names))


#: The left side and the family of each kind, for the columns that `recorded` makes.
WRITTEN = {
    "exact": ("t{}", "LOGLOG"),
    "left": ("censored(z{}, left=-0.5)", "NO"),
    "right": ("Surv(time{0}, event{0})", "WEI"),
    "interval": ("Surv(lower{0}, upper{0}, type='interval2')", "GA"),
    "binary": ("ill{}", "BI"),
    "binomial": ("cbind(k{0}, n - k{0})", "BI"),
    "count": ("count{}", "NBI"),
    "ordinal": ("grade{}", "OL"),
    "atom": ("rain{}", "ZAGA"),
    "truncated": ("truncated(t{}, left=entry)", "WEI"),
}


def recorded(copula, dependence, rows, rotation=0):
    """Two latent responses, each recorded in every way."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=rows), "n": rng.integers(1, 9, rows)})
    latent = db.Copula(copula, ("NO", "NO"), rotation)(0, 1, 0, 1, *dependence).rvs(rows, rng)
    shift, follow_up = 0.4 * data.x.to_numpy(), rng.exponential(2, rows)
    for k, z in enumerate(latent.T, start=1):
        u, scale = special.ndtr(z), np.exp(shift)
        t, time = np.exp(shift + 0.5 * z), db.family("WEI")(scale, 1.5).ppf(u)
        size = np.floor(2 * db.family("GA")(scale, 0.6).ppf(u)) / 2
        columns = {
            "z": np.maximum(z + shift, -0.5), "t": t, "ill": u > special.expit(-shift),
            "time": np.minimum(time, follow_up), "event": time <= follow_up,
            "lower": size, "upper": size + 0.5, "rain": db.family("ZAGA")(scale, 0.6, 0.3).ppf(u),
            "k": db.family("BI")(special.expit(shift), data.n).ppf(u),
            "count": db.family("NBI")(2 * scale, 0.5).ppf(u),
            "grade": np.digitize(special.logit(u) + shift, [-1, 0.5]),
        }  # fmt: skip
        data = data.assign(**{f"{name}{k}": values for name, values in columns.items()})
    return data.assign(entry=np.minimum(data.t1, data.t2) * rng.random(rows))


def model_of(data, copula, kinds, rotation=0, booster=db.BoostedGAMLSS):
    formula = {f"mu{k}": f"{WRITTEN[own][0].format(k)} ~ x" for k, own in enumerate(kinds, 1)}
    margins = [WRITTEN[own][1] for own in kinds]
    return booster.from_formula(formula, data, db.Copula(copula, margins, rotation))


def test_the_independence_copula_gives_the_two_separate_fits():
    data = recorded("frank", [3], 200)

    @cache
    def alone(kind, k):
        left, family = WRITTEN[kind]
        formula = {"mu": f"{left.format(k)} ~ x"}
        return db.BoostedGAMLSS.from_formula(formula, data, family).fit(select=False)

    for kinds in combinations_with_replacement(WRITTEN, 2):
        both = model_of(data, "independence", kinds).fit(select=False)
        first, second = alone(kinds[0], 1), alone(kinds[1], 2)
        assert_allclose(both.llf, first.llf + second.llf, atol=1e-5, err_msg=str(kinds))
        assert_allclose(both.params, np.r_[first.params, second.params], atol=1e-3)


@pytest.mark.parametrize(
    ("copula", "dependence", "rotation", "kinds"),
    [
        ("gaussian", [-0.5], 0, ("binary", "exact")),
        ("t", [0.5, 3], 0, ("right", "count")),
        ("t", [-0.4, 4], 0, ("exact", "exact")),
        ("clayton", [1.5], 180, ("right", "right")),
        ("gumbel", [1.7], 90, ("ordinal", "atom")),
        ("joe", [2], 270, ("interval", "binomial")),
        ("frank", [4], 0, ("left", "count")),
    ],
)
def test_a_fit_finds_the_dependence_with_the_errors_of_its_hessian(
    copula, dependence, rotation, kinds
):
    data = recorded(copula, dependence, 1200, rotation)
    model = model_of(data, copula, kinds, rotation)
    result, own = model.fit(select=False), model.family.copula.base.parameters
    truth = [p.link.eta(value) for p, value in zip(own, dependence, strict=True)]
    assert (np.abs(result.params - np.r_[result.params[: -len(own)], truth]) < 3 * result.bse).all()

    # The fit differences cached scores, one predictor at a time; here nothing is cached.
    family, x, response = (
        model.family,
        data.x.to_numpy(),
        result._record.spec.response(as_frame(data)),
    )
    has_slope = [name in ("mu1", "mu2") for name in family.parameters]
    owners = np.repeat(np.arange(len(has_slope)), np.add(has_slope, 1))
    columns = np.where(np.diff(owners, prepend=-1) == 0, x[:, None], 1.0)
    likelihood = family.likelihood(np.tile(ANY_BOUNDS, (len(has_slope), 1)))

    def gradient(beta):
        eta = (columns * beta) @ np.eye(len(has_slope))[owners]
        return (columns * likelihood.evaluate(response, eta)[1][:, owners]).sum(axis=0)

    hessian = approx_fprime(result.params.to_numpy(), gradient, 1e-5, centered=True)
    assert_allclose(result.bse, np.sqrt(np.diag(np.linalg.inv(-hessian))), rtol=0.02)


@pytest.mark.parametrize("kinds", [("right", "right"), ("binary", "count"), ("ordinal", "atom")])
def test_the_wrong_sign_is_reported_for_any_margins(kinds):
    with pytest.warns(UserWarning, match=r"tau about -0\.[23].*rotation=90"):
        model_of(recorded("frank", [-2.5], 1500), "gumbel", kinds).fit()


@pytest.mark.filterwarnings("error")
def test_a_shared_censoring_time_is_no_dependence():
    result = model_of(recorded("frank", [0], 3000), "clayton", ("right", "right"), 90).fit()
    assert abs(result.get_distribution().kendall_tau().mean()) < 0.03


def test_what_two_binary_responses_cannot_tell_is_noted():
    data = recorded("frank", [3], 300)
    for ill, is_nested in ((data.ill2, False), (data.ill1 & data.ill2, True)):
        result = model_of(data.assign(ill2=ill), "t", ("binary", "binary")).fit()
        text = " ".join(result.summary().as_text().split())
        assert ("No row has 0 in the first response and 1 in the second" in text) == is_nested
        assert "tell df from theta only through their covariates" in text


def test_a_custom_margin_fits_as_the_native_one_beside_a_censored_one():
    poisson = db.CustomFamily(
        stats.poisson.logpmf, links={"mu": "log"}, discrete=True, cdf=stats.poisson.cdf
    )
    data, formula = (
        recorded("frank", [3], 600),
        {"mu1": "count1 ~ x", "mu2": "Surv(time2, event2) ~ x"},
    )
    custom, native = (
        db.BoostedGAMLSS.from_formula(formula, data, db.Copula("joe", (own, "WEI"))).fit(
            select=False
        )
        for own in (poisson, "PO")
    )
    assert_allclose(custom.llf, native.llf, atol=1e-4)


def test_students_copula_with_trials_is_boosted_and_saved(booster, tmp_path):
    data = recorded("t", [0.6, 4], 300)
    result = model_of(data, "t", ("binomial", "right"), booster=booster).fit(30)
    result.save(tmp_path / "model")
    joint = db.load(tmp_path / "model").get_distribution(data)
    assert_allclose(joint.margins[0].params["bd"], data.n)
    assert_allclose(joint.params["df"], result.predict(which="df"))
    assert_allclose(joint.params["theta"].mean(), 0.6, atol=0.15)
    ends = np.c_[data.k1, data.time2], np.c_[data.k1, np.where(data.event2, data.time2, INF)]
    assert_allclose(-joint.log_probability(*ends).mean(), result.evaluate(data)["nll"])
