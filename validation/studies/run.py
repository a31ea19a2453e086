"""The simulation study: writes table.md and figure.png, and resumes from scores.jsonl."""

from __future__ import annotations

import argparse
import itertools
import json
from pathlib import Path

import pandas as pd
from replicate import METHODS, STEPS, Design, run_replicate
from report import checks, figure, tables
from tqdm import tqdm

DESIGNS = {
    f"{copula}-{effects}-{p}": Design(copula, effects, p)
    for p in (20, 1000)
    for copula in ("gumbel", "gaussian", "clayton")
    for effects in ("smooth", "linear")
}
#: The variants of the copula are run with smooth effects and p = 20 unless others are asked for.
_USUAL = [
    name for name, design in DESIGNS.items() if design.copula == "gumbel" or "smooth-20" in name
]
_STABILITY_REPLICATES = 5
_KEY = ["copula", "effects", "p", "steps", "seed", "method"]


def main() -> None:
    options = _options()
    options.output.mkdir(parents=True, exist_ok=True)
    cache = options.output / "scores.jsonl"
    scores = _read(cache)
    jobs = [
        (design, steps, seed, _keys(design, steps, seed, options.methods))
        for design, steps in itertools.product(map(DESIGNS.get, options.designs), options.steps)
        for seed in range(options.replicates or (20 if design.p == 20 else 10))
    ]
    for design, steps, seed, keys in tqdm(jobs, "Study", unit="replicate"):
        if methods := [method for method, key in keys.items() if key not in scores]:
            for row in run_replicate(design, steps, seed, methods):
                scores[keys[row["method"]]] = row
                with cache.open("a") as file:
                    file.write(json.dumps(row) + "\n")
    table = pd.DataFrame([scores[key] for *_, keys in jobs for key in keys.values()])
    text = "\n\n".join([*tables(table), *checks(table)])
    (options.output / "table.md").write_text(text + "\n", encoding="utf-8")
    figure(table).savefig(options.output / "figure.png", dpi=110)
    print(f"{text}\n\nThe table and the figure are in {options.output}.")


def _keys(design: Design, steps: str, seed: int, methods: list[str]) -> dict[str, tuple]:
    """Probing needs small steps, and stability selection costs a hundred fits."""
    left_out = {"probing": steps == "joint", "stability": seed >= _STABILITY_REPLICATES}
    return {m: (*vars(design).values(), steps, seed, m) for m in methods if not left_out.get(m)}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=_USUAL, metavar="NAME",
                        help=", ".join(DESIGNS))  # fmt: skip
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--replicates", type=int, help="by default 20, or 10 for p = 1,000")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("output"))
    return parser.parse_args()


def _read(cache: Path) -> dict[tuple, dict]:
    rows = map(json.loads, cache.read_text().splitlines() if cache.exists() else [])
    return {tuple(row[name] for name in _KEY): row for row in rows}


if __name__ == "__main__":
    main()
