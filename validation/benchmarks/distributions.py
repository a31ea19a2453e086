"""Every family and copula, on one thread: its functions, its scores, and its cost in a fit.

    validation/run validation/benchmarks/distributions.py [PART ...] [--only NAME ...]

``--release FOLDER`` is where ``pip install --target`` put an earlier release, which ``evaluate``
is then timed beside.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from distributions_data import DEPENDENCE, SCIPY, TRIALS, TWINS, TYPICAL, custom_twin, parameters
from measure import cpu_seconds, parser_of, run_r, show
from threadpoolctl import threadpool_limits

import distboost as db

VALUES = 100_000
MARGIN_TARGETS = {"WEI": 2, "GA": 5}
QUIET = {"threads": 1, "progress": False}


def seconds_each(job: Callable[[int], Callable[[], object]], most: int = VALUES) -> float:
    """For one row. ``job(rows)`` makes the call, which is timed on fewer rows if it is slow."""
    rows = 100
    while (first := cpu_seconds(call := job(rows))[0]) < 0.03 and rows < most:
        rows = min(10 * rows, most)
    return min(first, cpu_seconds(call, 5 if first < 0.03 else 1)[0]) / rows


def functions(names: list[str]) -> None:
    """Making the distribution is part of each call."""
    print(f"Nanoseconds for each of {VALUES:,} values: ours, SciPy's and gamlss.dist's")
    print(f"{'':<17}" + "".join(f"{word:>27}" for word in ("density", "cdf", "quantile")))
    q, missed = np.random.default_rng(1).random(VALUES), 0
    for name in names:
        family, kinds = db.family(name), (parameters(name, VALUES), parameters(name, None))
        y = family(*kinds[0]).rvs(random_state=2)
        by_r = _gamlss_seconds(family, y, q, *kinds)
        for kind, given, in_r in zip(("by row", "constant"), kinds, by_r, strict=True):
            line = f"{name:<8}{kind:<9}"
            methods = "pmf" if family.discrete else "pdf", "cdf", "ppf"
            for method, x, theirs in zip(methods, (y, y, q), in_r, strict=True):
                ours, scipy = (
                    seconds_each(partial(_call, make, given, method, x)) if make else np.nan
                    for make in (family, SCIPY.get(name))
                )
                missed += (is_slower := ours > scipy or ours > theirs)
                line += "".join(f"{1e9 * own:>8.0f}" for own in (ours, scipy, theirs))
                line += " ! " if is_slower else "   "
            print(line.replace("nan", "  -"), flush=True)
    show("functions that are slower than a peer's, marked !", missed, most=0)


def _call(make: Any, given: list[Any], method: str, x: Any, rows: int) -> Callable[[], object]:
    own = [values[:rows] if np.ndim(values) else values for values in given]
    return lambda: getattr(make(*own), method)(x[:rows])


def _gamlss_seconds(family: Any, y: Any, q: Any, by_row: list[Any], constant: list[Any]) -> Any:
    names = [*family.parameters, *["bd"] * family.has_trials]
    with tempfile.TemporaryDirectory() as folder:
        values = np.hstack([*np.broadcast_arrays(y, q, *by_row), constant])
        values.tofile(file := Path(folder, "values.bin"))
        return np.reshape(run_r("distributions.R", file, str(len(y)), family.name, *names), (2, 3))


def simulate(margins: list[str], rows: int, copula: str = "gaussian") -> pd.DataFrame:
    """Two responses. Each one's first parameter depends on two of five covariates."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, 5))
    given = []
    for k, name in enumerate(margins):
        first, *others = TYPICAL[name]
        given += [first * np.exp(0.25 * x[:, k] + 0.15 * x[:, k + 1]), *others]
    trials = {f"bd{k}": TRIALS for k in (1, 2) if db.family(margins[k - 1]).has_trials}
    y = db.Copula(copula, margins)(*given, *DEPENDENCE[copula], **trials).rvs(rows, rng)
    return pd.DataFrame(x).add_prefix("x").assign(y1=y[:, 0], y2=y[:, 1])


def formula(family: Any, right: str = "x0 + x1 + x2 + x3 + x4") -> str:
    sides = enumerate(family.margins, start=1)
    left = (f"cbind(y{k}, {TRIALS} - y{k})" if own.has_trials else f"y{k}" for k, own in sides)
    return f"{' + '.join(left)} ~ {right}"


def fit_seconds(family: Any, data: pd.DataFrame, how: str, repeats: int = 3) -> float:
    def fit() -> Any:
        if how == "trees":
            return db.BoostedSoftTrees.from_formula(formula(family), data, family).fit(100, **QUIET)
        model = db.BoostedGAMLSS.from_formula(formula(family), data, family)
        return model.fit(**QUIET) if how == "joint fit" else model.fit(mstop=200, **QUIET)

    first = cpu_seconds(fit)[0]
    return first if first > 0.5 else min(first, cpu_seconds(fit, repeats - 1)[0])


def margins(names: list[str]) -> None:
    def costs(name: str, copula: str) -> tuple[float, float]:
        family, data = db.Copula(copula, [name] * 2), simulate([name] * 2, 10_000, copula)
        model = db.BoostedGAMLSS.from_formula(formula(family), data, family)
        long = 210 if name == "LOGNO" else 50
        few, many = (cpu_seconds(partial(model.fit, mstop=m, **QUIET), 2)[0] for m in (10, long))
        return (many - few) / (long - 10), fit_seconds(family, data, "joint fit")

    for copula in ("gaussian", "gumbel"):
        print(f"Both margins of a {copula} copula, 10,000 rows, over LOGNO")
        plain = costs("LOGNO", copula)
        for name in names if copula == "gaussian" else set(names) & set(MARGIN_TARGETS):
            ratios = np.divide(costs(name, copula), plain)
            for what, ratio in zip(("a small step", "a plain fit"), ratios, strict=True):
                show(f"{name}, {what}", ratio, most=MARGIN_TARGETS.get(name))


def custom(names: list[str]) -> None:
    for name in (name for name in TWINS if name in names):
        print(f"{name} written in NumPy, over the built-in family")
        for rows in (500, 20_000):
            data, twins = simulate([name, "NO"], rows), (custom_twin(name), db.family(name))
            cases = [(how, how, twins) for how in ("joint fit", "small steps", "trees")]
            pairs = [db.Copula("gaussian", [own, "NO"]) for own in twins]
            for words, how, families in [*cases, ("joint fit, as a margin", "joint fit", pairs)]:
                ours, native = (fit_seconds(family, data, how) for family in families)
                show(f"{rows:,} rows, {words} ({1e3 * native:.0f} ms)", ours / native, most=5)


def evaluate_seconds(copula: str, first: str, second: str, rows: int) -> float:
    family, data = db.Copula(copula, [first, second]), simulate([first, second], 5000, copula)
    model = db.BoostedGAMLSS.from_formula(formula(family, "x0 + x1 + x2"), data[:1000], family)
    result, new = model.fit(**QUIET), data[:rows]
    return cpu_seconds(partial(result.evaluate, new), 4000 // rows)[0] / rows


def evaluate(names: list[str], release: str | None) -> None:
    print("A copula's evaluate, for each row")
    cases = [(copula, "NO", "LOGNO", rows) for rows in (200, 2000) for copula in DEPENDENCE]
    for case in cases + [("gaussian", name, name, 2000) for name in names]:
        words, ours = "{} copula of {} and {}, {:,} rows".format(*case), evaluate_seconds(*case)
        show(words, 1e6 * ours, "µs")
        if release:
            program = f"import distributions as d; print(d.evaluate_seconds(*{case}))"
            paths = os.pathsep.join([release, str(Path(__file__).parent)])
            command = [sys.executable, "-W", "ignore", "-c", program]
            run = subprocess.run(
                command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True
            )
            if run.returncode:
                print(f"    the release: {run.stderr.decode().splitlines()[-1][:80]}")
            else:
                show("  the release's time over that", float(run.stdout) / ours, least=20)


def methods(names: list[str]) -> None:
    """What else a frozen distribution does, with the dearest first."""

    def frozen(name: str, rows: int) -> Any:
        if name in TYPICAL:
            return db.family(name)(*parameters(name, rows))
        theta, *others = DEPENDENCE[name]
        given = *parameters("NO", rows), *parameters("GA", rows)
        return db.Copula(name, ["NO", "GA"])(*given, theta * np.linspace(0.8, 1.2, rows), *others)

    def job(name: str, call: Callable[..., Any], rows: int) -> Callable[[], object]:
        own = frozen(name, rows)
        return partial(call, own, own.rvs(random_state=0))

    common = {"mean": lambda d, y: d.mean(), "var": lambda d, y: d.var()}
    common["rvs"] = lambda d, y: d.rvs(random_state=0)
    of_one = {"crps": lambda d, y: d.crps(y), "restricted_mean": lambda d, y: d.restricted_mean(y)}
    of_pair = {
        "logpdf": lambda d, y: d.logpdf(y),
        "cdf": lambda d, y: d.cdf(y),
        "probability": lambda d, y: d.probability(y, y + 1),
        "energy": lambda d, y: d.energy(y),
        "conditional cdf": lambda d, y: d.given(0, y[:, 0]).cdf(y[:, 1]),
        "conditional quantile": lambda d, y: d.given(0, y[:, 0]).ppf(0.9),
        "conditional mean": lambda d, y: d.given(0, y[:, 0]).mean(),
        "conditional crps": lambda d, y: d.given(0, y[:, 0]).crps(y[:, 1]),
        "quantile given a limit": lambda d, y: d.given(0, above=y[:, 0]).ppf(0.9),
        "mean given a limit": lambda d, y: d.given(0, above=y[:, 0]).mean(),
    }
    costs = {
        f"{name}, {words}": seconds_each(partial(job, name, call), 10_000)
        for name in [*names, *DEPENDENCE]
        for words, call in (common | (of_one if name in TYPICAL else of_pair)).items()
    }
    print("Other methods that take over a microsecond a row; copulas are of NO and GA")
    for words in sorted(costs, key=costs.__getitem__, reverse=True):
        if costs[words] > 1e-6:
            show(words, 1e6 * costs[words], "µs")


def main() -> None:
    parts = {own.__name__: own for own in (functions, methods, evaluate, margins, custom)}
    parser = parser_of(__doc__, parts)
    parser.add_argument("--only", nargs="*", default=list(TYPICAL), choices=TYPICAL, metavar="NAME")
    parser.add_argument("--release", metavar="FOLDER")
    options = parser.parse_args()
    parts["evaluate"] = partial(evaluate, release=options.release)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in options.names or parts:
            parts[part](options.only)


if __name__ == "__main__":
    main()
