"""Fits of every family, copula, term, response and engine, and the choice among fits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import statsmodels.formula.api as smf

import distboost as db
from calls.entries import FEATURES, LINES, SIZES, SMALL, TERMS, Case, Entry, normal, rows
from distboost.families.catalogue import CATALOGUE
from distboost.families.copulas import COPULAS

#: Besides the fit, what is timed of each model.
USES: dict[str, Callable[[Any, Any], object]] = {
    "predict": lambda result, data: result.predict(data),
    "predict median": lambda result, data: result.predict(data, "median"),
    "evaluate": lambda result, data: result.evaluate(data),
    "quantile_residuals": lambda result, data: result.quantile_residuals(data),
    "get_prediction, summary_frame": lambda result, data: result.get_prediction(
        data[:200]
    ).summary_frame(),
}
RING = {str(j): [str((j - 1) % 30), str((j + 1) % 30)] for j in range(30)}
KINDS_OF_TERM = (
    "x1 + x2", "log(x2) + I(x1^2)", "scale(x1)", "x1 * x4", "sex * ward", "x1 * ward", "grade",
    "C(site)", "bols(x1, x2)", "bbs(day)", "bbs(x1, by=ward)", "bbs(x1, by=x4)",
    "bbs(x1, cyclic=TRUE)", "bbs(x1, knots=100)", "bmono(x2)", "bspatial(x1, x4)",
    "brandom(site)", "brandom(site) + brandom(site, by=x1)", "bmrf(region, bnd=ring)",
    "ridge(x1, x2, x4, x5, x6)", "btree(x1, x2, x4)", "keep(sex) + offset(x4)",
)  # fmt: skip
KINDS_OF_RESPONSE = {
    "Surv(time, event)": "WEI",
    "Surv(entry, time, event)": "WEI",
    "Surv(lower, upper, type='interval2')": "LOGNO",
    "censored(y, left=0)": "NO",
    "truncated(positive, left=0.001)": "GA",
    "log(positive)": "NO",
    "cbind(successes, trials - successes)": "BI",
    "is_ill": "BI",
    "stage": "OL",
    "choice": "MN",
}


def beside(cases: Iterable[Case], plain: Case) -> Iterator[Entry]:
    """Each model's fit and uses, beside the same of a plainer model."""
    jobs = {name: plain.job(use) for name, use in USES.items()}
    for case in cases:
        yield Entry(f"from_formula, fit: {case.name}", case.fit, plain.label, plain.fit)
        for name, use in USES.items():
            yield Entry(f"{name}: {case.name}", case.job(use), plain.label, jobs[name], 1, True)


@cache
def response_for(name: str) -> str:
    """The first of the responses that the family takes."""
    for response in ("y", "claim", "positive", "excess", "rounded_share", "share", "count"):
        try:
            db.BoostedGAMLSS.from_formula(f"{response} ~ 1", rows(SMALL), name)
        except ValueError:
            continue
        return response
    return "cbind(successes, trials - successes)"


def families() -> Iterator[Entry]:
    own = db.CustomFamily(
        lambda y, mu, sigma: -(((y - mu) / sigma) ** 2) / 2 - np.log(sigma * np.sqrt(2 * np.pi)),
        {"mu": "identity", "sigma": "log"},
    )
    for count in SIZES:
        cases = [
            Case(name, count, f"{response_for(name)} ~ {TERMS}", db.family(name))
            for name in CATALOGUE
        ]
        cases.append(Case("family in NumPy", count, f"y ~ {TERMS}", own))
        yield from beside(cases, normal(count))


def copulas() -> Iterator[Entry]:
    for count in (SMALL, 5_000):

        def pair(left: str, name: str, *margins: str, count: int = count, **options: Any) -> Case:
            family = db.Copula(name, margins, **options)
            return Case(f"{name} of {', '.join(margins)}", count, f"{left} ~ {TERMS}", family)

        gaussian = pair("y + z", "gaussian", "NO", "NO")
        yield from beside([gaussian], normal(count))
        cases = [pair("y + z", name, "NO", "NO") for name in COPULAS if name != "gaussian"]
        cases += [
            pair("is_ill + y", "gaussian", "BI", "NO"),
            pair("count + z", "frank", "NBI", "NO"),
            pair("positive + z", "gumbel", "GA", "TF", rotation=180),
            pair("Surv(time, event) + z", "clayton", "WEI", "NO"),
            pair("Surv(time, event)", "clayton", "WEI", "WEI", censoring="dependent"),
            pair("y + z + w", "gaussian", "NO", "NO", "NO"),
        ]
        yield from beside(cases, gaussian)


def terms() -> Iterator[Entry]:
    for count in SIZES:
        reading = {"context": {"ring": RING}}
        cases = (Case(own, count, f"y ~ x3 + {own}", reading=reading) for own in KINDS_OF_TERM)
        yield from beside(cases, Case("bbs(x1)", count, "y ~ x3 + bbs(x1)"))


def responses() -> Iterator[Entry]:
    for count in SIZES:
        cases = [
            Case(f"{left}, {family}", count, f"{left} ~ {TERMS}", family)
            for left, family in KINDS_OF_RESPONSE.items()
        ]
        cases += [
            replace(normal(count), label=name, reading={name: column})
            for name, column in {"weights": "weight", "groups": "site"}.items()
        ]
        yield from beside(cases, normal(count))


def trees(count: int, label: str = "trees", **fitting: Any) -> Case:
    return Case(label, count, f"y ~ {LINES}", model_class=db.BoostedSoftTrees, fitting=fitting)


def engines() -> Iterator[Entry]:
    for count in SIZES:
        data, plain = rows(count), normal(count)
        lines = Case("lines", count, {"mu": f"y ~ {LINES}"}, fitting={"select": False})

        def ols(data: Any = data) -> Any:
            return smf.ols(f"y ~ {LINES}", data)

        yield Entry(f"from_formula: {lines.name}", lines.model, "statsmodels", ols)
        yield Entry(f"fit(select=False): {lines.name}", lines.fit, "OLS", lambda: ols().fit())
        for family, name, peer in (("PO", "count", smf.poisson), ("BI", "event", smf.logit)):
            glm = replace(lines, label=family, formula={"mu": f"{name} ~ {LINES}"}, family=family)
            whole = data.astype({name: int})
            yield Entry(
                f"fit(select=False): {glm.name}", glm.fit, "statsmodels",
                lambda peer=peer, own=glm, whole=whole: peer(own.formula["mu"], whole).fit(disp=0),
            )  # fmt: skip
        arrays = data.y.to_numpy(), data[FEATURES[:6]].to_numpy()
        yield Entry(
            f"fit of arrays, {count:,} rows",
            lambda arrays=arrays: db.BoostedGAMLSS(*arrays).fit(), "NO", plain.fit,
        )  # fmt: skip
        for options, times in (
            ({"cov_type": "HC3", "select": False}, 1),
            ({"cv": 5}, 6),
            ({"validation": data[: count // 4]}, 1),
            ({"checkpoint": f"checkpoint-{count}"}, 1),
            ({"mstop": 200, "step": "fixed"}, 1),
            ({"mstop": 200, "step": "optimal"}, 1),
            ({"mstop": 100, "method": "cyclic"}, 1),
            ({"mstop": 200, "step": "optimal", "cv": 5}, 6),
        ):
            shown = ", ".join(f"{k}={v}" if np.isscalar(v) else k for k, v in options.items())
            case = replace(plain, fitting=options)
            yield Entry(f"fit({shown}): {case.name}", case.fit, "joint fit", plain.fit, times)
        others = [
            trees(count, "oblique trees", oblique=True),
            trees(count, "monotone trees", monotone={"x2": 1}),
            trees(count, "batchwise trees", scheme="batchwise", mstop=50),
            Case("SoftTree", min(count, 2_000), f"y ~ {LINES}", model_class=db.SoftTree),
        ]
        yield from beside([boosted := trees(count)], plain)
        yield from beside(others, boosted)


def selection() -> Iterator[Entry]:
    """Each beside as many plain fits as it makes."""
    jobs: dict[str, tuple[Callable[[Any, Any], object], int]] = {
        "deselect": (lambda result, _: result.deselect(0.05), 1),
        "at": (lambda result, _: result.at(2), 1),
        "deselection_path": (lambda result, _: result.deselection_path([0.01, 0.1], cv=3), 9),
        "bootstrap, conf_int, params": (lambda result, _: _of_bootstrap(result.bootstrap(10)), 10),
        "probe": (lambda result, _: result.model.probe(), 2),
        "split_inference": (lambda result, _: result.model.split_inference(5).summary_frame(), 5),
        "stability_selection, frequencies, refit": (lambda result, _: _stable(result.model), 6),
        "compare": (lambda own, data: db.compare(own.model.formula, data, ["NO", "LO"], cv=3), 8),
    }
    for count in SIZES:
        steps = replace(normal(count), label="steps", fitting={"mstop": 100, "step": "optimal"})
        for case, names in ((normal(count), jobs), (steps, list(jobs)[:4])):
            for name in names:
                use, times = jobs[name]
                yield Entry(f"{name}: {case.name}", case.job(use), f"{times} fits", case.fit, times)


def _of_bootstrap(bootstrap: Any) -> object:
    return bootstrap.conf_int(), bootstrap.params


def _stable(model: Any) -> object:
    stable = model.stability_selection(q=4, pfer=2, n=10)
    return stable.frequencies, stable.refit()
