import io
from functools import cache

import numpy as np
import pandas as pd
import pytest

import distboost as db
from distboost.io import archive

MAP = {"north": ["east"], "east": ["north", "south"], "south": ["east"], "isle": []}
EVERY_TERM = (
    "y ~ x + bbs(z, knots=5) + g + grade + x:g + brandom(site) + bols(g, by=x) + I(scale(z)**2)"
    " + bmono(x, knots=4) + bspatial(x, z, knots=2) + bmrf(region, bnd=neighbours, df=3)"
    " + bbs(z, by=g, knots=3, df=5) + offset(0.1 * z)"
)


def draw(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(-1, 1, (n, 3)), columns=["x", "z", "noise"])
    data["g"], data["site"] = rng.choice(["a", "b", "é"], n), rng.integers(0, 5, n)
    data["grade"] = pd.Categorical.from_codes(rng.integers(0, 3, n), list("LMH"), ordered=True)
    data["region"], data["w"] = rng.choice(list(MAP), n), rng.integers(1, 4, n)
    signal = 2 * data.x + np.sin(3 * data.z) + (data.g == "b") + 0.6 * data.grade.cat.codes
    signal += data.site % 2 + (data.region == "north") + data.x * (data.z + (data.g == "a"))
    data["y"] = rng.normal(signal, np.exp(0.6 * data.z - 0.7))
    data["positive"] = np.exp(0.2 * data.y + rng.normal(0, 0.3, n))
    data["trials"] = rng.integers(3, 9, n)
    return data.assign(hits=rng.binomial(data.trials, 1 / (1 + np.exp(-2 * data.x))))


def additive(formula="y ~ x + bbs(z, knots=5) + noise + g", **options):
    return db.BoostedGAMLSS.from_formula(formula, draw(150, 0), **options)


def trees(formula="y ~ x + z + noise + g + grade", model=db.BoostedSoftTrees, **options):
    data = draw(150, 0)
    data.loc[::9, "z"] = np.nan
    return model.from_formula(formula, data, **options)


def copula(second="GA"):
    return db.Copula("gumbel", margins=("NO", second), rotation=180)


def every_term(formula=EVERY_TERM):
    return additive(formula, weights="w", context={"neighbours": MAP})


FITS = {
    "joint": lambda: every_term().fit(),
    "joint_unselected": lambda: every_term(
        {"mu": EVERY_TERM.replace("g + grade + x:g", "g*x + grade"), "sigma": "~ z"}
    ).fit(select=False),
    "joint_kept": lambda: additive(
        "y ~ keep(g) + x*z + bbs(z, cyclic=TRUE, knots=5) + bbs(noise) + bbs(noise, by=x)"
    ).fit(cv=2),
    "joint_copula": lambda: additive("y + positive ~ x + bbs(z)", family=copula()).fit(),
    "joint_binomial": lambda: additive("hits ~ x + g", family="BB", bd="trials").fit(),
    "joint_deselected": lambda: additive().fit().deselect(0.02).deselect(0.1, cumulative=True),
    "joint_stable": lambda: (
        additive().stability_selection(3, cutoff=0.9, assumption="none", n=4).refit()
    ),
    "joint_constant": lambda: additive("y ~ 1").fit(),
    "univariate": lambda: every_term().fit(60),
    "cross_validated": lambda: additive(family=db.family("TF")).fit(20, cv=2),
    "binomial": lambda: additive("hits ~ x + g", family="BB", bd="trials").fit(10),
    "copula": lambda: additive("y + positive ~ x + z", family=copula()).fit(20),
    "cyclic": lambda: additive().fit({"mu": 12, "sigma": 5}, method="cyclic", step="fixed"),
    "deselected": lambda: additive().fit(40).deselect(0.02).deselect(0.1, cumulative=True),
    "probed": lambda: additive().probe(),
    "stable": lambda: (
        additive().stability_selection(3, cutoff=0.9, assumption="none", n=4).refit(10)
    ),
    "constant": lambda: additive("y ~ 1").fit(0),
    "boosted_trees": lambda: trees().fit(3),
    "deselected_trees": lambda: trees().fit(5, batch_size=100, nu=0.5).deselect(0.05),
    "soft_tree": lambda: trees(model=db.SoftTree).fit(3, n_trees=2),
    "copula_trees": lambda: trees("y + positive ~ x + g", family=copula()).fit(2, batch_size=150),
}


@cache
def fitted(kind):
    return FITS[kind]()


@pytest.fixture(scope="session")
def fits():
    """Each kind of result, made on first use."""
    return fitted


@pytest.fixture(scope="session")
def kinds():
    return list(FITS)


@pytest.fixture(params=FITS)
def result(request):
    return fitted(request.param)


@pytest.fixture(scope="session")
def new_rows():
    return draw(12, 1)


@pytest.fixture(scope="session")
def saved():
    def content(result):
        stream = io.BytesIO()
        result.save(stream)
        return stream.getvalue()

    return content


@pytest.fixture(scope="session")
def resealed():
    """Loads a file whose content was changed by someone who then corrected its checksum."""

    def load(content, change):
        model = archive.unpack(io.BytesIO(content))
        change(model)
        return db.load(io.BytesIO(archive.pack(model, "0")))

    return load
