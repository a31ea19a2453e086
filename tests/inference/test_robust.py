import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import distboost as db

PEERS = {"NO": ("y", smf.ols), "BI": ("event", smf.logit), "PO": ("count", smf.poisson)}
CASES = [("NO", f"HC{i}") for i in range(4)] + [("BI", "HC0"), ("PO", "HC0")]


@pytest.mark.parametrize(("family", "cov_type"), CASES + [(name, "cluster") for name in PEERS])
def test_robust_errors_are_those_of_statsmodels(cohort, unselected, family, cov_type):
    response, peer = PEERS[family]
    formula, options = f"{response} ~ g + x", {"cov_type": cov_type, "use_t": False}
    if cov_type == "cluster":
        options["cov_kwds"] = {"groups": cohort.site}
    ours = unselected(formula, cohort, family, **options)
    theirs = peer(formula, cohort).fit(disp=0, **options)
    assert_allclose(ours.cov_params().iloc[:4, :4], theirs.cov_params(), rtol=1e-3, atol=1e-6)
    assert_allclose(ours.pvalues[:4], theirs.pvalues, rtol=1e-2)


def test_groups_cluster_by_default_unless_a_random_effect_has_them(cohort, unselected, summary_of):
    ours = unselected("y ~ g + x", cohort, groups="site")
    options = {"cov_type": "cluster", "cov_kwds": {"groups": cohort.site}, "use_t": True}
    assert_allclose(
        ours.conf_int()[:4], smf.ols("y ~ g + x", cohort).fit(**options).conf_int(), atol=1e-4
    )
    assert "clustered, by 25 groups" in summary_of(ours)
    assert unselected("y ~ x + brandom(site)", cohort, groups="site").cov_type == "nonrobust"
    assert unselected("y ~ x + brandom(g)", cohort, groups="site").cov_type == "cluster"
    family = db.Copula("gaussian", ("NO", "NO"))
    for second, expected in {"1": "cluster", "brandom(site)": "nonrobust"}.items():
        formula = {"mu1": "cbind(y, z) ~ brandom(site)", "mu2": f"~ {second}"}
        assert unselected(formula, cohort, family, groups="site").cov_type == expected
    assert unselected("y ~ x", cohort.assign(site=1), groups="site").cov_type == "nonrobust"


def test_sampling_weights_get_the_sandwich_and_copies_count_as_rows(cohort, unselected):
    weights = np.exp(cohort.z)
    ours = unselected("y ~ g + x", cohort, weights=1000 * weights)
    theirs = smf.wls("y ~ g + x", cohort, weights=weights).fit(cov_type="HC1")
    assert_allclose(ours.bse[:4], theirs.bse, rtol=1e-3)
    assert ours.aic == pytest.approx(unselected("y ~ g + x", cohort, weights=weights).aic)
    copies = cohort.site % 3
    for cov_type in ("nonrobust", "HC1", "HC3", "cluster"):
        options = {"groups": "site", "cov_type": cov_type}
        weighted = unselected("y ~ g + x", cohort, weights=copies, **options)
        repeated = unselected("y ~ g + x", cohort.loc[cohort.index.repeat(copies)], **options)
        assert_allclose(weighted.conf_int(), repeated.conf_int(), atol=1e-5)
        assert weighted.bic == pytest.approx(repeated.bic)


@pytest.mark.parametrize("people", [30, 90], ids=["dense", "sparse"])
def test_clusters_beside_their_random_effect_give_the_marginal_sandwich(unselected, people):
    rng = np.random.default_rng(0)
    who = np.sort(np.arange(4 * people) % people)
    data = pd.DataFrame({"who": who, "arm": who % 2, "t": rng.normal(size=len(who))})
    effects = rng.normal(size=(2, people))[:, who]
    data["y"] = data.arm + effects[0] + 0.7 * effects[1] * data.t + rng.normal(size=len(who))
    plain = unselected("y ~ arm + t + brandom(who)", data)
    ours = plain.get_robustcov_results("cluster", groups="who", use_correction=False)
    inverse = np.linalg.inv(
        np.exp(2 * plain.params["sigma-1"]) * np.eye(4) + plain.variance_components().variance[0]
    )
    x = np.c_[np.ones(len(who)), data.arm, data.t].reshape(people, 4, 3)
    residuals = data.y.to_numpy().reshape(people, 4) - x @ plain.params.to_numpy()[:3]
    scores = np.einsum("gia,ij,gj->ga", x, inverse, residuals)
    bread = np.linalg.inv(np.einsum("gia,ij,gjb->ab", x, inverse, x))
    assert_allclose(ours.bse[:3], np.sqrt(np.diag(bread @ scores.T @ scores @ bread)), rtol=0.02)
    # The scores say nothing of the effects themselves, which must not become certain.
    assert_allclose(ours.bse[3:-1], plain.bse[3:-1], rtol=0.25)


def test_under_the_right_model_a_smooth_keeps_its_errors(simulate):
    model = db.BoostedGAMLSS.from_formula("y ~ x1 + bbs(x2) + x3 + g", simulate(3000))
    plain, robust = model.fit(), model.fit(cov_type="HC")
    assert_allclose(robust.params, plain.params)
    assert_allclose(robust.bse, plain.bse, rtol=0.1)


def test_the_clusters_outlast_deselection_and_follow_dropped_rows(cohort):
    data = cohort.assign(x=cohort.x.mask(cohort.index % 7 == 0)).set_index(cohort.index // 2)
    formula = {"mu": "y ~ keep(g) + x + z"}
    expected = db.BoostedGAMLSS.from_formula(formula, data.dropna())
    expected = expected.fit(cov_type="cluster", cov_kwds={"groups": data.dropna().site}).deselect()
    model = db.BoostedGAMLSS.from_formula(formula, data)
    for groups in (data.site, data.site.to_numpy(), list("s" + data.site.astype(str))):
        result = model.fit(cov_type="cluster", cov_kwds={"groups": groups}).deselect()
        assert result.cov_type == "cluster"
        assert_allclose(result.bse, expected.bse)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cov_type": "HAC"}, "cov_type must be"),
        ({"cov_type": "cluster"}, "needs groups"),
        ({"cov_kwds": {"groups": "g"}}, "only for"),
        ({"cov_type": "cluster", "cov_kwds": {"group": "g"}}, "key of cov_kwds"),
        ({"cov_type": "cluster", "cov_kwds": {"groups": "site"}}, "column itself"),
        ({"cov_type": "cluster", "cov_kwds": {"groups": [1, 2]}}, "300 rows"),
        ({"cov_type": "cluster", "cov_kwds": {"groups": np.ones(300)}}, "Too few groups"),
        ({"cov_type": "cluster", "cov_kwds": {"groups": [None, 1, 2] * 100}}, "missing in 100"),
        ({"use_t": "yes"}, "True or False"),
    ],
)
def test_bad_options_are_refused(cohort, unselected, options, message):
    with pytest.raises(ValueError, match=message):
        unselected("y ~ g + x", cohort, **options)


@pytest.mark.parametrize(
    ("formula", "cov_type"),
    [
        ({"mu": "y ~ a + brandom(person)"}, "nonrobust"),
        ({"mu": "y ~ a + brandom(person) + brandom(clinic)"}, "nonrobust"),
        ({"mu": "y ~ a + brandom(clinic)"}, "cluster"),
        ({"mu": "y ~ a + brandom(person)", "sigma": "~ a"}, "cluster"),
        ({"mu": "y ~ a + brandom(person)", "sigma": "~ a + brandom(person)"}, "nonrobust"),
    ],
)
def test_only_an_effect_of_just_the_groups_accounts_for_them(formula, cov_type):
    rng, person = np.random.default_rng(0), np.arange(600) // 6
    data = pd.DataFrame({"person": person, "clinic": person // 10, "a": person % 2})
    data["y"] = rng.normal(rng.normal(size=100)[person], rng.lognormal(0, 0.4, 100)[person])
    model = db.BoostedGAMLSS.from_formula(formula, data, groups="person")
    assert model.fit(select=False).cov_type == cov_type
