"""Soft trees beside hessboost, and beside LightGBMLSS and R's softtrees where installed."""

from __future__ import annotations

import time
from functools import partial
from importlib.util import find_spec
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import trees_peers
from measure import added_megabytes, cpu_seconds, in_new_process, in_turn, seconds, show

import distboost as db
from distboost.fit.trees.booster import Booster

PAPER = {"mstop": 200, "batch_size": 10_000, "splits": 4, "nu": 0.1}
TRAINING_ROWS = 272_000


def fit(data: pd.DataFrame, family: str = "NO", **settings: Any) -> db.BoostedSoftTreesResults:
    """From the data frame on, as the peers are timed."""
    model = db.BoostedSoftTrees.from_formula(f"{data.columns[0]} ~ .", data, family)
    return model.fit(**{"threads": 1, "progress": False, **settings})


def show_peer(name: str, peer: trees_peers.Peer, train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Only the fit is timed."""
    taken, predict = cpu_seconds(partial(peer, *trees_peers.inputs(train, "hgb")))
    show(f"{name}, 200 rounds: CPU time", taken, "s")
    show(f"{name}: CRPS", trees_peers.crps(predict, train, test, "hgb"))
    return taken


def default_fits(train: pd.DataFrame, test: pd.DataFrame, peer: float) -> None:
    taken, result = cpu_seconds(lambda: fit(train), 2)
    show("NO, plain fit(): CPU time", taken, "s")
    show("NO: CPU time over hessboost's", taken / peer, most=0.5)
    show("NO: CRPS", result.evaluate(test).crps, most=8.25)
    taken, _ = cpu_seconds(lambda: fit(train, threads=2))
    show("NO on two threads: CPU time over hessboost's", taken / peer, most=0.5)
    taken, result = cpu_seconds(lambda: fit(train, "SEP3"))
    show("SEP3, plain fit(): CPU time", taken, "s")
    show("SEP3: CRPS", result.evaluate(test).crps, most=8.235)
    taken, tree = cpu_seconds(lambda: db.SoftTree.from_formula("hgb ~ .", train).fit(threads=1))
    show("SoftTree: CPU time", taken, "s")
    show("SoftTree: CRPS", tree.evaluate(test).crps)


def round_seconds(data: pd.DataFrame, **settings: Any) -> np.ndarray:
    """The CPU time of each round of a SEP3 fit."""
    clock, advance = [], Booster.advance

    def timed(booster: Booster) -> Any:
        clock.append(time.process_time())
        return advance(booster)

    with mock.patch.object(Booster, "advance", timed):
        fit(data, "SEP3", **settings)
    return np.diff(clock)


def survey_like(rows: int, features: int = 20) -> pd.DataFrame:
    data, _ = db.datasets.make_survey(rows)
    noise = np.random.default_rng(1).standard_normal((rows, features - 20))
    return data.join(pd.DataFrame(noise).add_prefix("noise"))


def megabytes(rows: int, features: int, settings: dict[str, Any]) -> float:
    data = survey_like(rows, features)
    return added_megabytes(lambda: fit(data, "SEP3", **settings))


def papers_setting(train: pd.DataFrame, test: pd.DataFrame, peer: float) -> None:
    print("the paper's setting: SEP3, 200 batches of 10,000, four splits")
    taken, result = cpu_seconds(lambda: fit(train, "SEP3", **PAPER), 2)
    scoring, scores = cpu_seconds(lambda: result.evaluate(test))
    show("CPU time", taken, "s")
    show("CPU time over hessboost's", taken / peer, most=1)
    show("CRPS", scores.crps, most=8.35)
    show("scoring the test rows, over the fit", scoring / taken, most=1)
    show("memory added", in_new_process(megabytes, TRAINING_ROWS, 20, PAPER), "MB", most=300)
    rounds = round_seconds(train, **PAPER)
    show("the last 40 rounds over the first 40", rounds[-40:].sum() / rounds[:40].sum(), most=1.1)
    batch = in_new_process(trees_peers.softtrees_batch_seconds, train[:20_000])
    if batch is None:
        print("  R's softtrees is not installed")
    else:
        show("R's softtrees: one batch", batch, "s")
        show("times faster than softtrees", 200 * batch / taken)


def threads(train: pd.DataFrame) -> None:
    print("one thread over two, in wall time")
    friedman, _ = db.datasets.make_friedman(5000)
    for name, data, family, settings, repeats, least in [
        ("survey, NO, plain fit()", train, "NO", {}, 5, 1.6),
        ("survey, the paper's setting", train, "SEP3", PAPER, 3, 1.6),
        ("Friedman, 5,000 rows", friedman, "NO", {}, 3, 1),
        ("Friedman, 300 rows", friedman[:300], "NO", {}, 9, 1),
    ]:
        model = db.BoostedSoftTrees.from_formula(f"{data.columns[0]} ~ .", data, family)
        job = partial(model.fit, progress=False, **settings)
        timings = (partial(seconds, partial(job, threads=count)) for count in (1, 2))
        one, two = in_turn(*timings, repeats)
        show(f"{name}: two threads", two, "s")
        show(name, one / two, least=least)


def growth() -> None:
    print("growth from 60,000 rows by 20 features, with SEP3 and batches of a tenth of the rows")
    sizes = {"base": (60_000, 20), "rows": (600_000, 20), "columns": (60_000, 200)}
    times, memory = {}, {}
    for name, (rows, features) in sizes.items():
        settings = PAPER | {"mstop": 20, "batch_size": rows // 10}
        times[name] = round_seconds(survey_like(rows, features), **settings).mean()
        memory[name] = in_new_process(megabytes, rows, features, settings)
    for name in ("rows", "columns"):
        show(f"ten times the {name}: time per round", times[name] / times["base"], most=12)
        show(f"ten times the {name}: memory", memory[name] / memory["base"], most=12)


def main() -> None:
    print("survey: 272,000 training rows and 20 features, on one thread unless stated")
    data, _ = db.datasets.make_survey()
    train, test = data[:TRAINING_ROWS], data[TRAINING_ROWS:]
    peer = show_peer("hessboost", trees_peers.plain_hessboost, train, test)
    if find_spec("lightgbmlss"):
        show_peer("LightGBMLSS", trees_peers.plain_lightgbmlss, train, test)
    else:
        print("  LightGBMLSS is not installed")
    default_fits(train, test, peer)
    papers_setting(train, test, peer)
    threads(train)
    growth()


if __name__ == "__main__":
    main()
