"""distboost.r against live R."""

import gzip
import json
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import distboost as db
from distboost._util.r import require_r
from distboost.data.r_frames import to_r
from distboost.io.families import family_from_dict

# Families that only R has, with the arguments for drawing from each.
R_ONLY = {
    "IGAMMA": "mu = exp(1 + 0.5 * x), sigma = 0.3",
    "GPO": "mu = exp(1 + 0.5 * x), sigma = 0.2",
    "ZIBB": "bd = 12, mu = plogis(x), sigma = 0.1, nu = 0.2",
    "ZAIG": "mu = exp(1 + 0.5 * x), sigma = 0.4, nu = 0.25",
    "BEINF1": "mu = plogis(x), sigma = 0.3, nu = 0.2",
}


def covariates(rows=200):
    rng = np.random.default_rng(0)
    return pd.DataFrame({
        "x": rng.uniform(-1, 1, rows),
        "z": rng.uniform(0, 5, rows),
        "g": rng.choice(list("abcd"), rows),
        "grade": pd.Categorical(rng.choice(list("LMH"), rows), list("LMH"), ordered=True),
        "w": rng.uniform(0.5, 2, rows) * (rng.random(rows) > 0.1),
    })  # fmt: skip


def normal_fit(**options):
    data = covariates()
    data["y"] = db.family("NO")(data.x + (data.g == "b"), np.exp(0.3 * data.x)).rvs(random_state=1)
    return db.BoostedGAMLSS.from_formula("y ~ x + bbs(z) + g", data).fit(20, **options), data


@pytest.mark.parametrize(
    ("column", "days"),
    [
        ('as.Date("2020-01-01") + k', "as.numeric(v)"),
        ('as.POSIXct("2020-01-01 10:00", tz = "Asia/Tokyo") + 9e4 * k', "as.numeric(v) / 86400"),
        ('as.difftime(k, units = "weeks")', 'as.numeric(v, units = "days")'),
    ],
)
def test_dates_count_the_days_that_r_counts(r, column, days):
    data = r(f"{{k <- 1:50; v <- {column}; data.frame(y = k + sin(k), v = v, days = {days})}}")
    dated, plain = (db.BoostedGAMLSS.from_formula(f"y ~ {x}", data).fit() for x in ("v", "days"))
    assert_allclose(dated.params, plain.params, 1e-8)


def test_data_frames_keep_their_types(r):
    frame = db.r.to_pandas(
        r("""{
        d <- data.frame(
            number = c(1.5, NA, 3), whole = 1:3, gaps = c(1L, NA, 3L), flag = c(TRUE, NA, FALSE),
            text = c("NA", NA, "\\u00e9"), g = factor(c("b", NA, "a"), c("b", "a", "unused")),
            grade = ordered(c("lo", "hi", "lo"), c("lo", "hi")),
            day = as.Date(c("2020-02-29", NA, "1960-01-01")), row.names = c("p", "q", "r"))
        d$scaled <- scale(c(1, 2, 3))
        d$pair <- cbind(u = 1:3, v = 4:6)
        d$things <- list(1, "a", NULL)
        d
    }""")
    )
    expected = pd.DataFrame({
        "number": [1.5, np.nan, 3],
        "whole": [1, 2, 3],
        "gaps": pd.array([1, None, 3], "Int64"),
        "flag": pd.array([True, None, False], "boolean"),
        "text": ["NA", None, "é"],
        "g": pd.Categorical(["b", None, "a"], ["b", "a", "unused"]),
        "grade": pd.Categorical(["lo", "hi", "lo"], ["lo", "hi"], ordered=True),
        "scaled": [-1.0, 0, 1],
        "pair.u": [1, 2, 3],
        "pair.v": [4, 5, 6],
    }, index=["p", "q", "r"])  # fmt: skip
    pd.testing.assert_frame_equal(frame.drop(columns=["day", "things"]), expected)
    assert list(frame.day.dt.strftime("%F").fillna("")) == ["2020-02-29", "", "1960-01-01"]
    assert db.r.to_pandas(r("iris[0, ]")).shape == (0, 5)
    assert list(db.r.to_pandas(r("list(`a b` = 1:2, c = 3:4)"))) == ["a b", "c"]
    with pytest.raises(TypeError, match="must be a data frame"):
        db.r.to_pandas(r("1:3"))


def test_an_r_data_frame_is_data(r):
    from rpy2.robjects import default_converter, pandas2ri

    rent = r("gamlss.data::rent")
    with (default_converter + pandas2ri.converter).context() as rules:
        converted = rules.rpy2py(rent)
        # The user's conversion rules must not reach into the bridge.
        ours = db.BoostedGAMLSS.from_formula("R ~ Fl + H + loc", rent, "GA").fit(30)
    theirs = db.BoostedGAMLSS.from_formula("R ~ Fl + H + loc", converted, "GA").fit(30)
    pd.testing.assert_series_equal(ours.params, theirs.params)
    assert_array_equal(ours.predict(rent), theirs.predict())


def test_names_and_levels_stay_text(r):
    name, level = 'x"); stop("é', "`)); stop('run'); c((`\\"
    data = normal_fit()[1].rename(columns={"x": name}).replace({"g": {"b": level}})
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, to_r(data)).fit(20, step="fixed")
    assert db.r.crosscheck(result).max() < 1e-6
    listed = db.r.to_list(result)
    assert list(listed.rx2("params").names) == list(result.params.index)
    assert f"mu-g[{level}]" in list(listed.rx2("params").names)
    assert name in list(listed.rx2("selected").rx2("mu"))


@pytest.mark.parametrize("booster", [db.BoostedGAMLSS, db.BoostedSoftTrees])
def test_rds_is_read_by_r_alone(booster, tmp_path):
    result = booster.from_formula({"mu": "y ~ x + g"}, normal_fit()[1]).fit(10)
    path = tmp_path / 'a "fit".rds'
    db.r.write_rds(result, path)
    script = """fit <- readRDS(commandArgs(TRUE))
        stopifnot(is.data.frame(fit$path), identical(fit$selected$sigma, character()))
        cat(format(c(fit$llf, fit$params[["mu-1"]], nrow(fit$path)), digits = 17))"""
    run = subprocess.run(["Rscript", "-e", script, path], capture_output=True, check=True)
    expected = [result.llf, result.params["mu-1"], len(result.path)]
    assert_array_equal(np.array(run.stdout.split(), float), expected)
    with pytest.raises(FileNotFoundError):
        db.r.write_rds(result, tmp_path / "absent" / "fit.rds")


@pytest.mark.parametrize(
    ("name", "in_r", "truth"),
    [("BCTo", "BCTo", (20, 0.2, 0.5, 8)), ("BB", "BB", (0.4, 0.2, 9)), ("LOGLOG", "GB2", (2, 5))],
)
def test_parameters_go_into_gamlss_dist(r, name, in_r, truth):
    data = covariates(60).assign(y=db.family(name)(*truth).rvs(60, random_state=0))
    trials = {"bd": 9} if name == "BB" else {}
    result = db.BoostedGAMLSS.from_formula("y ~ x", data, name, **trials).fit(10)
    frozen, parameters = result.get_distribution(data), db.r.parameters(result, data)
    through = r("function(f, x, parameters) do.call(f, c(list(x), parameters))")
    q = np.linspace(0.1, 0.9, 60)
    for prefix, x, ours in [
        ("d", data.y, frozen.pdf),
        ("p", data.y, frozen.cdf),
        ("q", q, frozen.ppf),
    ]:
        assert_allclose(np.array(through(prefix + in_r, to_r(x), parameters)), ours(x), rtol=1e-9)


@pytest.mark.parametrize("name", R_ONLY)
def test_r_families_reach_the_maximum_likelihood(r, name):
    data = r(f"""{{
        set.seed(1)
        x <- runif(150, -1, 1)
        data.frame(x = x, y = r{name}(150, {R_ONLY[name]}))
    }}""")
    family = db.r.family(name)
    response, trials = ("cbind(y, 12 - y)", {"bd": 12}) if family.has_trials else ("y", {})
    best = r(f"""function(d) logLik(gamlss::gamlss({response} ~ x, ~ x, family = {name}(), data = d,
        control = gamlss::gamlss.control(c.crit = 1e-6, n.cyc = 500, trace = FALSE)))""")(data)[0]
    formula = {"mu": "y ~ x", "sigma": "~ x"}
    result = db.BoostedGAMLSS.from_formula(formula, data, family, **trials).fit(25, nu=1)
    assert_allclose(result.llf, best, rtol=0, atol=0.05)
    assert db.r.crosscheck(result).max() < 1e-8
    assert result.evaluate(r["head"](data, 20))["skill"] > -0.1


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("GA", (3, 0.6)),
        ("NBI", (6, 0.4)),
        ("BB", (0.3, 0.2, 15)),
        ("ZAGA", (2, 0.7, 0.3)),
        ("BEINF", (0.4, 0.3, 0.2, 0.3)),
    ],
)
def test_frozen_r_families_equal_native_ones(name, parameters):
    ours, native = db.r.family(name)(*parameters), db.family(name)(*parameters)
    q = np.array([0.01, 0.3, 0.6, 0.999])
    y = np.append(native.ppf(q), [-1.0, 0.5])
    for method in ("logpdf", "cdf", "sf", "mass", "crps"):
        assert_allclose(getattr(ours, method)(y), getattr(native, method)(y), rtol=1e-6)
    assert_allclose(ours.ppf(q), native.ppf(q), rtol=1e-6)
    assert_allclose([ours.mean(), ours.var()], [native.mean(), native.var()], rtol=1e-6)


def test_st5_is_boosted_by_both_boosters(r):
    data = r("""{
        set.seed(2)
        x <- runif(150, -1, 1)
        data.frame(x = x, y = rST5(150, mu = 1000 + 200 * x, sigma = 50, nu = 0.2, tau = 1))
    }""")
    for booster, options in [(db.BoostedGAMLSS, {}), (db.BoostedSoftTrees, {"batch_size": 150})]:
        model = booster.from_formula({"mu": "y ~ x"}, data, db.r.family("ST5"))
        result = model.fit(6, nu=0.8, **options)
        low, high = result.predict({"x": [-0.5, 0.5]}, which="mu")
        assert_allclose(high - low, 200, rtol=0.25)
        assert db.r.crosscheck(result).max() < 1e-8


def test_faults_of_r_functions_do_not_reach_the_family(r):
    # dZIBI takes every row's chance of a zero from the first row's mu.
    mu = np.array([0.1, 0.5, 0.9])
    assert_allclose(db.r.family("ZIBI")(mu, 0.2, 3).pdf(0), 0.2 + 0.8 * (1 - mu) ** 3)
    # dRGE stops if any value is below mu - sigma / nu.
    assert_allclose(db.r.family("RGE")(1, 1, 0.5).pdf([-3, 1]), [0, r("dRGE(1, 1, 1, 0.5)")[0]])
    # The family's own check lets IGAMMA's response be negative.
    assert_array_equal(db.r.family("IGAMMA")(1, 0.5).support(), [0, np.inf])


def test_an_r_family_is_saved_by_name(tmp_path):
    data = covariates(40)
    result = db.BoostedGAMLSS.from_formula("z ~ x", data, db.r.family("WEI2")).fit(2)
    result.save(tmp_path / "model")
    assert_array_equal(db.load(tmp_path / "model").predict(data, "mu"), result.predict(which="mu"))

    family = db.r.family("ST5", links={"sigma": "identity"})
    saved = json.loads(json.dumps(family.to_dict()))
    assert family_from_dict(saved) == pickle.loads(pickle.dumps(family)) == family
    for change, message in [
        ({"name": 'stop("run")'}, "has no family"),
        ({"name": "ST6"}, "nearest are ST"),
        ({"name": ["ST5"]}, "has no family"),
        ({"links": {"mu": 'power(stop("run"))'}}, "is not a link"),
        ({"links": {"rho": "log"}}, "mu, sigma, nu, tau"),
    ]:
        with pytest.raises(ValueError, match=message):
            family_from_dict(saved | change)


def test_r_families_check_the_response_and_the_margin():
    data = pd.DataFrame({"y": [0, 1, 2, 3.0], "x": [1, 2, 3, 5]})
    with pytest.raises(ValueError, match="'y' is outside the support of the LG family"):
        db.BoostedGAMLSS.from_formula("y ~ x", data, db.r.family("LG"))
    data = covariates(80).assign(y=db.family("ZAIG")(2, 0.5, 0.3).rvs(80, random_state=0))
    families = (db.Copula("frank", (own, "NO")) for own in ("ZAIG", db.r.family("ZAIG")))
    ours, theirs = (db.BoostedGAMLSS.from_formula("y + z ~ 1", data, own).fit() for own in families)
    assert theirs.llf == pytest.approx(ours.llf, abs=0.01)


def test_an_r_family_as_a_margin_and_from_another_thread():
    y = db.Copula("clayton", ("NO", "GA"))(1, 2, 3, 0.5, 2).rvs(300, random_state=0)
    data = covariates(300).assign(a=y[:, 0], b=y[:, 1])

    def risk(margin):
        family = db.Copula("clayton", ("NO", margin))
        return db.BoostedGAMLSS.from_formula("a + b ~ x", data, family).fit(10, step="fixed").risk

    with ThreadPoolExecutor(1) as pool:
        assert_allclose(pool.submit(risk, db.r.family("GA")).result(), risk("GA"), atol=1e-6)


def test_a_missing_package_is_named():
    with pytest.raises(ImportError, match=r'install.packages\("notInstalled"\)'):
        require_r("notInstalled")


@pytest.mark.parametrize(
    "options",
    [
        {"mstop": 40},
        {"mstop": {"mu": 12, "sigma": 7}, "method": "cyclic", "start": {"sigma": 0.2}},
        {"mstop": 15, "stabilization": "MAD"},
        {"mstop": 15, "stabilization": "L2"},
    ],
)
def test_crosscheck_of_a_path(options, capsys):
    data = covariates()
    data["y"] = db.family("GA")(np.exp(data.x + np.sin(data.z)), 0.6).rvs(random_state=1)
    formula = {
        "mu": "y ~ x + bbs(z) + g + offset(log(1 + z) / 4)",
        "sigma": "~ 0 + bols(x) + brandom(g) + grade",
    }
    result = db.BoostedGAMLSS.from_formula(formula, data, "GA", "w").fit(step="fixed", **options)
    differences = db.r.crosscheck(result)
    assert list(differences.index) == ["log_density", "llf", "risk", "predictors", "selections"]
    assert differences.max() < 1e-6
    assert "predictors" in capsys.readouterr().out


@pytest.mark.parametrize(
    "term",
    [
        "x:z", "g", "grade", "C(x > 0)", "ordered(x > 0)", "g:grade", "x:g",
        "bols(x, z, df=2)", "bols(g, intercept=FALSE)",
        "bols(grade, df=2)", "bols(x, by=g)", "brandom(g, by=x)", "brandom(g:grade)",
        "bbs(log(z), knots=c(-1, 0, 1), by=x)", "bbs(z, cyclic=TRUE)", "bbs(z, lambda=3)",
        "bbs(z, center=TRUE, df=1)", "bspatial(x, z, knots=list(3, 4))", "bmono(x)",
        "bmono(grade, df=2)", 'bmono(x, z, knots=3, df=6, constraint=list("increasing", "none"))',
        "bmrf(g, bnd=map, df=2)", "bmrf(g, bnd=map, center=TRUE, df=1, by=x)",
    ],
)  # fmt: skip
def test_crosscheck_knows_every_kind_of_term(term):
    _, data = normal_fit()
    context = {"map": [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]}
    model = db.BoostedGAMLSS.from_formula(f"y ~ 0 + {term}", data, weights="w", context=context)
    assert db.r.crosscheck(model.fit(3, step="fixed", start={"mu": 0})).max() < 1e-6


@pytest.mark.parametrize(
    ("name", "rotation", "theta"),
    [("gaussian", 0, [0.5]), ("clayton", 90, [2]), ("gumbel", 180, [2]), ("joe", 270, [2]),
     ("frank", 0, [-4]), ("independence", 0, [])],
)  # fmt: skip
def test_crosscheck_of_a_deselected_copula_fit(name, rotation, theta):
    data, family = covariates(), db.Copula(name, ("LOGNO", "LOGLOG"), rotation)
    data[["a", "b"]] = family(data.x, 0.8, np.exp(data.z / 5), 3, *theta).rvs(random_state=0)
    result = db.BoostedGAMLSS.from_formula("a + b ~ 0 + x + z", data, family).fit(12, step="fixed")
    assert db.r.crosscheck(result.deselect(0.05)).max() < 1e-6
    assert list(db.r.parameters(result, margin=2).names) == ["mu", "sigma", "nu", "tau"]


def test_crosscheck_sees_a_wrong_fit():
    result, _ = normal_fit(step="fixed")
    settings = replace(result._record.settings, nu=0.3)
    record = replace(result._record, settings=settings, risk=result.risk + 1)
    differences = db.r.crosscheck(replace(result, _record=record))
    assert_allclose(differences["llf"], 1)
    assert differences["selections"] > 0
    assert differences["predictors"] > 0.01


def test_crosscheck_of_optimal_steps_has_no_path():
    assert list(db.r.crosscheck(normal_fit()[0]).index) == ["log_density", "llf"]


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ("brandom(grade, df=1.5)", "ordered factor"),
        ("bols(grade, contrasts.arg='contr.dummy', df=1.5)", "ordered factor"),
        ("bbs(z, knots=c(4), df=3)", "for a count"),
        ("bols(x, g, df=1.5, lambda=1)", "ignores lambda"),
        ("brandom(g, df=1, lambda=1)", "ignores lambda"),
    ],
)
def test_crosscheck_sees_what_mboost_reads_in_another_way(r, term, cause, capsys):
    _, data = normal_fit()
    data["y"] += data.grade.cat.codes + np.sin(2 * data.z)
    model = db.BoostedGAMLSS.from_formula({"mu": f"y ~ 0 + {term}"}, data)
    start = {"mu": 0, "sigma": 0}
    result = model.fit({"mu": 10, "sigma": 0}, step="fixed", method="cyclic", start=start)
    theirs = r(f"""function(d) as.numeric(fitted(suppressWarnings(
        mboost(y ~ {term}, transform(d, g = factor(g)), offset = 0,
               control = boost_control(mstop = 10)))))""")(to_r(data))
    difference = np.abs(result.predict() - np.array(theirs)).max()
    assert difference > 1e-3
    assert_allclose(db.r.crosscheck(result)["predictors"], difference, atol=1e-6)
    assert cause in capsys.readouterr().out


@pytest.mark.parametrize("case", ["plain", "unselected", "deselected", "outlier", "copula"])
def test_crosscheck_of_a_joint_fit(case):
    _, data = normal_fit()
    formula, family = "y ~ keep(x) + bbs(z) + brandom(g) + offset(z / 9)", "NO"
    if case == "copula":
        family = db.Copula("gumbel", ("NO", "GA"), 180)
        data[["y", "b"]] = family(data.x, 1, 1 + data.z, 0.5, 2).rvs(random_state=0)
        formula = "y + b ~ x + bbs(z)"
    if case == "outlier":
        data.loc[data.w.idxmax(), "y"] = 1e4
    model = db.BoostedGAMLSS.from_formula(formula, data, family, "w")
    with pytest.warns(UserWarning, match="outlier") if case == "outlier" else nullcontext():
        result = model.fit(select=case != "unselected")
    differences = db.r.crosscheck(result.deselect(0.05) if case == "deselected" else result)
    assert list(differences.index) == ["log_density", "llf"]
    assert differences.max() < 1e-8
    wrong = replace(result._record, risk=result.risk + 1)
    assert_allclose(db.r.crosscheck(replace(result, _record=wrong))["llf"], 1)


@pytest.mark.parametrize("options", [{}, {"mstop": 5}], ids=["joint", "small"])
def test_an_rds_file_names_nobody(options, tmp_path):
    data = covariates().assign(unused=[f"Secret {i % 25}" for i in range(200)])
    data["patient"] = [f"Private {i % 8}" for i in range(200)]
    data["y"] = np.arange(200) % 8 + np.cos(np.arange(200) ** 2) / 3
    formula = {"mu": "y ~ brandom(patient) + unused + g"}
    result = db.BoostedGAMLSS.from_formula(formula, data).fit(**options)
    assert result.selected["mu"] == ["brandom(patient)"]

    def written(**names):
        db.r.write_rds(result, tmp_path / "fit.rds", **names)
        return gzip.decompress((tmp_path / "fit.rds").read_bytes())

    assert b"mu-g[b]" in written()
    assert b"Secret" not in written()
    assert b"Private" not in written()
    assert b"Private 7" in written(show="patient")
    assert_array_equal(db.r.to_list(result).rx2("params"), result.params)
    assert len(result.predict()) == 200


def test_a_joint_fit_as_an_r_list():
    result = db.BoostedGAMLSS.from_formula("y ~ x + brandom(g)", normal_fit()[1]).fit()
    listed = db.r.to_list(result)
    assert list(listed.rx2("converged")) == [True]
    assert_array_equal(listed.rx2("path").rx2("edf"), result.path.edf)
    variances = result.variance_components().variance
    assert len(variances)
    assert_array_equal(listed.rx2("variance_components").rx2("variance"), variances)
    table = listed.rx2("coefficients")
    assert list(table.rx2("name")) == list(result.params.index)
    assert_allclose(table.rx2("upper"), result.conf_int()[1])
    constant = db.r.to_list(db.BoostedGAMLSS.from_formula("y ~ 1", normal_fit()[1]).fit())
    assert constant.rx2("variance_components").nrow == 0
