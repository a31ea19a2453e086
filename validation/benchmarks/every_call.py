"""Times every public call, and ranks the calls by their distance from a peer or a cheap relative.

    validation/run validation/benchmarks/every_call.py [PART ...] [--match REGEX] [--profile]

Times are CPU times on one thread. A full run ends by naming the public calls that it did not time.
"""

from __future__ import annotations

import cProfile
import os
import pstats
import re
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import matplotlib
from calls import bridges, figures, files, fits, methods, predictions
from calls.entries import Entry, cost
from measure import parser_of
from threadpoolctl import threadpool_limits

import distboost as db
import distboost.sklearn

PARTS = {
    "import": bridges.imports,
    "families": fits.families,
    "copulas": fits.copulas,
    "terms": fits.terms,
    "responses": fits.responses,
    "engines": fits.engines,
    "selection": fits.selection,
    "one_row": predictions.one_row,
    "methods": methods.methods,
    "wide": methods.wide,
    "distributions": predictions.distributions,
    "plots": figures.plots,
    "containers": files.containers,
    "genotypes": files.genotypes,
    "sklearn": bridges.estimators,
    "r": bridges.r_from_python,
    "reticulate": bridges.python_from_r,
}
#: It only raises an error, for statsmodels' sake.
REFUSALS = {"initialize"}


class Timing(NamedTuple):
    ratio: float
    seconds: float
    name: str
    relative: str

    def __str__(self) -> str:
        return f"{self.ratio:8.2f} {1e3 * self.seconds:9.2f}  {self.name}  [{self.relative}]"


def timed(entries: Iterable[Entry], profile: bool) -> Iterator[Timing]:
    for entry in entries:
        try:
            seconds = cost(entry.call)
        except (ValueError, AttributeError):
            if entry.may_be_refused:
                continue
            raise
        ratio = seconds / (entry.times * cost(entry.relative))
        yield Timing(ratio, seconds, entry.name, entry.relative_name)
        if profile:
            (profiler := cProfile.Profile()).runcall(entry.call)
            pstats.Stats(profiler).strip_dirs().sort_stats("cumulative").print_stats(45)


def public_names() -> set[str]:
    """Of the functions and classes, and of the methods of those that users call methods on."""
    modules = db, db.r, db.datasets, distboost.sklearn
    public = {name: getattr(module, name) for module in modules for name in module.__all__}
    classes = [own for own in public.values() if isinstance(own, type)]
    # The methods of families are for the layers above them.
    holders = [own for own in classes if own.__module__.split(".")[1] != "families"]
    holders += predictions.classes_returned()
    members = {
        name
        for holder in holders
        for base in holder.__mro__
        if base.__module__.startswith("distboost")
        for name, member in vars(base).items()
        if hasattr(member, "__get__") and not re.match(r"_|set_\w+_request", name)
    }
    functions = {name for name, own in public.items() if callable(own) and own not in classes}
    return (functions | members) - REFUSALS


def main() -> None:
    parser = parser_of(__doc__, PARTS)
    parser.add_argument("--match", default="", help="time only the calls whose names match")
    parser.add_argument("--profile", action="store_true", help="print each call's profile")
    parser.add_argument("--top", type=int, default=40, help="the length of the ranking")
    options = parser.parse_args()

    timings = []
    for part in options.names or PARTS:
        print(f"-- {part}", flush=True)
        chosen = (entry for entry in PARTS[part]() if re.search(options.match, entry.name))
        for timing in timed(chosen, options.profile):
            print(timing, flush=True)
            timings.append(timing)
    print(f"\nThe furthest of {len(timings):,} calls\n   ratio        ms  call  [over]")
    print(*sorted(timings, reverse=True)[: options.top], sep="\n")
    if not (options.names or options.match):
        words = {word for timing in timings for word in re.findall(r"\w+", timing.name)}
        if untimed := public_names() - words:
            sys.exit(f"No entry times {', '.join(sorted(untimed))}")


if __name__ == "__main__":
    matplotlib.use("agg")
    warnings.simplefilter("ignore")
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        os.chdir(folder)
        try:
            main()
        finally:
            os.chdir(tempfile.gettempdir())
