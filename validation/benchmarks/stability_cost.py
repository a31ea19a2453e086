"""The CPU time of stability selection by small steps, beside as many fits to the same halves."""

from __future__ import annotations

from additive_speed import spline_model
from measure import cpu_seconds, show

import distboost as db
from distboost.fit.problem import Problem
from distboost.fit.steps.run import advance, begin
from distboost.records import Settings

Q, SUBSAMPLES = 20, 100
QUIET = {"step": "optimal", "threads": 1, "progress": False}


def main() -> None:
    print(f"Stability selection: {SUBSAMPLES} subsamples, q = {Q}, 20 splines, 1,000 rows")
    data, _ = db.datasets.make_copula_study()
    model = spline_model(data)
    rows, settings = model._data.rows, Settings(nu=0.3)
    problem = Problem.build(model._data, rows, model.spec.terms)
    turns = settings.turns(10_000, model.family.parameters)
    fits = []
    for number in range(SUBSAMPLES):
        half = rows.units.half(0, *divmod(number, 2))
        own = problem.resampled(half)
        run = advance(own, settings, begin(own, settings), turns, distinct_terms=Q)
        fits.append((spline_model(data[half > 0]), len(run.path)))
    plain, _ = cpu_seconds(lambda: [half.fit(length, **QUIET) for half, length in fits])
    ours, _ = cpu_seconds(lambda: model.stability_selection(Q, pfer=5, n=SUBSAMPLES, **QUIET))
    show("updates in a subsample, on average", sum(length for _, length in fits) / SUBSAMPLES)
    show("plain fits of those lengths, CPU time", plain, "s")
    show("stability selection, CPU time", ours, "s")
    show("ratio", ours / plain, most=1.2)


if __name__ == "__main__":
    main()
