"""Small steps and the joint fit beside mboost, and beside gamboostLSS where that is installed."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import added_megabytes, cpu_seconds, in_new_process, in_turn, run_parts, seconds, show

import distboost as db

FIXED = {"step": "fixed", "nu": 0.01}
UPDATES = 1000


def biobank_model(data: pd.DataFrame) -> db.BoostedGAMLSS:
    family = db.Copula("gumbel", ("LOGLOG", "LOGLOG"))
    return db.BoostedGAMLSS.from_formula("ldl + hdl ~ .", data, family)


def spline_model(data: pd.DataFrame) -> db.BoostedGAMLSS:
    family = db.Copula("gumbel", ("LOGNO", "LOGLOG"))
    return db.BoostedGAMLSS.from_formula("y1 + y2 ~ bbs(.)", data, family)


def update_seconds(model: db.BoostedGAMLSS, repeats: int = 3, **settings: Any) -> float:
    fit = partial(model.fit, **{"threads": 2, "progress": False, **settings})
    made = []
    whole = seconds(lambda: made.append(fit(UPDATES).mstop), repeats)
    return (whole - seconds(lambda: fit(1), repeats)) / (made[0] - 1)


def peer_seconds(function: str, data: pd.DataFrame, *arguments: Any) -> float:
    """Runs in a process of its own, so that R's memory and threads never meet ours."""
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri

    robjects.r("suppressMessages(library(mboost))")
    robjects.r["source"](str(Path(__file__).with_name("additive_peers.R")))
    with (robjects.default_converter + numpy2ri.converter).context() as converter:
        x = converter.py2rpy(data.iloc[:, 2:].to_numpy(dtype=float))
        y = data.iloc[:, :2].to_numpy()
        y = converter.py2rpy(y if arguments else np.log(y[:, 0]))
    x.colnames = robjects.StrVector(data.columns[2:])
    if not arguments:
        return robjects.r[function](x, y)[0]
    if not robjects.r('nzchar(system.file(package = "gamboostLSS"))')[0]:
        return np.nan
    start, smooth = arguments
    return robjects.r[function](x, y, robjects.ListVector(start), smooth)[0]


def show_gamboostlss(
    model: db.BoostedGAMLSS, data: pd.DataFrame, ours: float, smooth: bool
) -> None:
    peer = in_new_process(peer_seconds, "time_gamboostlss", data, model.fit(0).start, smooth)
    if np.isnan(peer):
        print("  gamboostLSS is not installed")
        return
    show("gamboostLSS update", 1e3 * peer, "ms")
    show("times faster than gamboostLSS", peer / ours)


def show_updates(name: str, peer: float, fixed: float, optimal: float, least: float) -> None:
    show(f"{name} update", 1e3 * peer, "ms")
    for step, ours in ("fixed", fixed), ("optimal", optimal):
        show(f"update, {step} steps", 1e3 * ours, "ms")
        show(f"{name}'s update over that", peer / ours, least=least)


def biobank_megabytes(n: int, p: int) -> float:
    data, _ = db.datasets.make_biobank(n, p)
    return added_megabytes(lambda: biobank_model(data).fit(UPDATES, progress=False, **FIXED))


def biobank() -> None:
    print("biobank: 20,000 rows, 1,179 linear terms, five parameters")
    data, _ = db.datasets.make_biobank()
    model = biobank_model(data)
    peer = in_new_process(peer_seconds, "time_glmboost", data)
    fixed, optimal = update_seconds(model, **FIXED), update_seconds(model)
    show_updates("glmboost", peer, fixed, optimal, least=12)
    show_gamboostlss(model, data, fixed, smooth=False)
    set_up = seconds(lambda: biobank_model(data).fit(1, threads=2, **FIXED), 3)
    show("set-up", set_up, "s")
    show("set-up, in updates", set_up / fixed, most=300)
    show("memory added", in_new_process(biobank_megabytes, 20_000, 1179), "MB", most=150)
    analysis = seconds(
        lambda: biobank_model(data).fit(threads=2, progress=False).deselect(progress=False), 3
    )
    show("joint fit and deselection", analysis, "s")
    show("the same, in glmboost updates", analysis / peer, most=200)


def splines() -> None:
    print("copula study: 1,000 rows, 20 P-splines, five parameters")
    data, _ = db.datasets.make_copula_study()
    model = spline_model(data)
    peer = in_new_process(peer_seconds, "time_gamboost", data)
    fixed, optimal = update_seconds(model, 5, **FIXED), update_seconds(model, 5)
    show_updates("gamboost", peer, fixed, optimal, least=4)
    show_gamboostlss(model, data, fixed, smooth=True)


def threads() -> None:
    print("one thread over two, in wall time")
    large = biobank_model(db.datasets.make_biobank()[0])
    small = spline_model(db.datasets.make_copula_study()[0])
    for name, model, settings, repeats, least in [
        ("biobank, fixed steps", large, FIXED, 3, 1.6),
        ("biobank, optimal steps", large, {}, 3, 1.6),
        ("copula study, fixed steps", small, FIXED, 9, 1),
    ]:
        timings = (partial(update_seconds, model, 1, threads=t, **settings) for t in (1, 2))
        one, two = in_turn(*timings, repeats)
        show(name, one / two, least=least)


def width() -> None:
    print("copula study: an update with 1,000 splines over one with 20")
    models = [spline_model(db.datasets.make_copula_study(p=p)[0]) for p in (1000, 20)]
    for name, settings in (("fixed steps", FIXED), ("optimal steps", {})):
        wide, narrow = in_turn(*(partial(update_seconds, m, 1, **settings) for m in models), 4)
        show(name, wide / narrow, most=10)


def growth() -> None:
    print("growth from 10,000 genotype rows by 500 columns")
    sizes = {"base": (10_000, 500), "rows": (100_000, 500), "columns": (10_000, 5000)}
    times, memory = {}, {}
    for name, size in sizes.items():
        model = biobank_model(db.datasets.make_biobank(*size)[0])
        times[name] = [update_seconds(model, 2, **FIXED), update_seconds(model, 2)]
        memory[name] = in_new_process(biobank_megabytes, *size)
    for name in ("rows", "columns"):
        fixed, optimal = np.divide(times[name], times["base"])
        show(f"ten times the {name}: time per fixed update", fixed, most=12)
        show(f"ten times the {name}: time per optimal update", optimal, most=12)
        show(f"ten times the {name}: memory", memory[name] / memory["base"], most=12)


def joint_growth() -> None:
    print("joint fit: ten times the rows, in CPU time on one thread")
    for name, make, model, rows in [
        ("copula study", db.datasets.make_copula_study, spline_model, (1000, 10_000, 100_000)),
        ("biobank", lambda n: db.datasets.make_biobank(n, 500), biobank_model, (10_000, 100_000)),
    ]:
        times = []
        for data, _ in map(make, rows):
            times.append(cpu_seconds(lambda own=data, of=model: of(own).fit(threads=1), 3)[0])
        for n, before, after in zip(rows[1:], times, times[1:], strict=False):
            show(f"{name}, {n:,} rows, {after:.2f} s", after / before, most=11)


def lipids() -> None:
    print("lipids: Gaussian copula, log-normal margins, splines, plain fit()")
    data = db.datasets.load_lipids()
    held_out = np.random.RandomState(2023).permutation(len(data))[: len(data) // 5]
    family = db.Copula("gaussian", ("LOGNO", "LOGNO"))
    model = db.BoostedGAMLSS.from_formula("non_hdl + hdl ~ bbs(.)", data.drop(held_out), family)
    fits = []
    show("fit", seconds(lambda: fits.append(model.fit(progress=False))), "s")
    show("test NLL per row", fits[0].evaluate(data.loc[held_out]).nll, most=8.935)


if __name__ == "__main__":
    run_parts(__doc__, lipids, splines, biobank, threads, width, growth, joint_growth)
