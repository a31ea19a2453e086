"""Plain `fit()` of `y ~ bbs(.)` on real data, beside mgcv and gamlss, each on one thread.

    validation/run validation/benchmarks/whole_fits.py [SET ...]

Every parameter has all covariates, but in mgcv's families for TF, NBI and BE only the mean has any.
The time is that from the data frame to the fitted model.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import pandas as pd
from additive_data import FURTHER, SEEN
from measure import cpu_seconds, run_r, show_row
from threadpoolctl import threadpool_limits
from trees_data import split

import distboost as db

PEERS = ("mgcv", "gamlss")
#: Beyond its limit for the fit, R has this long to start, read and predict.
R_OVERHEAD_SECONDS = 5


class Case(NamedTuple):
    family: str
    train: pd.DataFrame
    test: pd.DataFrame


class Score(NamedTuple):
    """The test NLL a row, and the CPU seconds of the fit."""

    nll: float
    seconds: float


def own_case(family: str, read: Callable[[], pd.DataFrame]) -> Case:
    return Case(family, *split(read()))


CASES = {name: partial(own_case, *entry) for name, entry in (SEEN | FURTHER).items()}


def folder_cases(folder: Path) -> dict[str, Callable[[], Case]]:
    def read(name: str, entry: dict) -> Case:
        data = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False)
        data = data.drop(columns=entry.get("drop", []))
        data = data.rename(columns={entry.get("response", "y"): "y"})
        is_test = data.pop("test") == 1
        return Case(entry["family"], data[~is_test], data[is_test])

    entries = json.loads((folder / "additive_peers.json").read_text())
    return {name: partial(read, name, entry) for name, entry in entries.items()}


def our_score(case: Case) -> Score:
    def fit() -> db.BoostedGAMLSSResults:
        model = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", case.train, family=case.family)
        return model.fit(threads=1, progress=False)

    with threadpool_limits(1):
        seconds, result = cpu_seconds(fit)
    return Score(-result.get_distribution(case.test).logpdf(case.test.y.to_numpy()).mean(), seconds)


def for_r(data: pd.DataFrame) -> pd.DataFrame:
    """With names that a formula can hold, and levels that R cannot take for numbers."""
    x = data.drop(columns="y")
    for name in x.select_dtypes(exclude="number"):
        x[name] = "level " + x[name].astype(str)
    x.columns = [f"x{j + 1}" for j in range(x.shape[1])]
    return x.assign(y=data.y)


def peer_score(peer: str, case: Case, limit: int) -> Score | None:
    """None if the peer fails, or takes more than ``limit`` CPU seconds."""
    arguments = peer, case.family, for_r(case.train), for_r(case.test)
    try:
        score = Score(*run_r("whole_fits.R", *arguments, limit=limit + R_OVERHEAD_SECONDS))
    except subprocess.CalledProcessError as error:
        reason = " ".join(error.stderr.split())[:200] or "stopped at the limit"
        print(f"{peer}: {reason}", file=sys.stderr)
        return None
    return score if score.seconds <= limit else None


def compare(cases: dict[str, Callable[[], Case]], peers: list[str], limit: int) -> None:
    heads = [head for peer in peers for head in (f"{peer}: NLL", "Seconds", "Over ours")]
    show_row("Data", "Family", "Training rows", "distboost: NLL", "Seconds", *heads)
    show_row(*["---"] * (5 + len(heads)))
    ratios: dict[str, list[float]] = {peer: [] for peer in peers}
    for name, read in cases.items():
        case = read()
        ours = our_score(case)
        cells = [f"{ours.nll:.4f}", f"{ours.seconds:.3f}"]
        for peer in peers:
            if (theirs := peer_score(peer, case, limit)) is None:
                cells += ["no fit", "", ""]
                continue
            ratios[peer].append(theirs.seconds / ours.seconds)
            cells += [f"{theirs.nll:.4f}", f"{theirs.seconds:.3f}", f"{ratios[peer][-1]:.2f}"]
        show_row(name, case.family, f"{len(case.train):,}", *cells)
    means = [f"{geometric_mean(own):.2f}" if own else "" for own in ratios.values()]
    show_row("Geometric mean", *[""] * 4, *(cell for mean in means for cell in ("", "", mean)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="other sets; see whole_fits.md")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--limit", type=int, default=60, help="a peer's most CPU seconds on a set")
    options = parser.parse_args()
    cases = folder_cases(options.data) if options.data else CASES
    if unknown := set(options.sets) - set(cases):
        parser.error(f"there is no set {', '.join(sorted(unknown))}")
    # A first fit imports modules, which R's times leave out too.
    our_score(Case("NO", *split(db.datasets.make_friedman(100)[0])))
    compare({name: cases[name] for name in options.sets or cases}, options.peers, options.limit)


if __name__ == "__main__":
    main()
