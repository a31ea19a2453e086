"""The ``btree()`` terms of a joint fit, by cross-fitting.

Trees are grown in folds. A row's prediction from the trees that did not see it is then an
unpenalised column of a new joint fit, so no coefficient and no scale meets a residual that the
trees have shrunk. Trees that predict a kept term give further columns, which make its estimate
insensitive to the errors of the others (Chernozhukov et al., 2018).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np

from distboost._util.runtime import Tick
from distboost.design.joint import Prior
from distboost.families.roles import LOCATION, roles
from distboost.fit.joint.confounders import Confounders
from distboost.fit.joint.designs import Member
from distboost.fit.joint.effects import exposure_of, free_columns
from distboost.fit.joint.main_effects import find_main_effects, removed_from, with_main_effects
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.run import Run, run
from distboost.fit.joint.tree_columns import Column, Residuals
from distboost.records import Pair
from distboost.records.forest import Forest
from distboost.records.joint import JointSettings
from distboost.records.tree_term import GrownTrees
from distboost.terms.kinds.btree import dense_learner

Fit = Callable[[JointProblem], Run]


@dataclass
class _Columns:
    """Those of one term in one predictor: for the response, and for kept terms."""

    own: list[Column] = field(default_factory=list)
    of_kept: list[Column] = field(default_factory=list)

    def forest(self) -> Forest:
        numbered = [*((0, each) for each in self.own), *enumerate(self.of_kept, 1)]
        return Forest.join(
            [replace(c.forest, parameter=c.forest.parameter + i) for i, c in numbered]
        )


def run_with_trees(
    whole: JointProblem, confounders: Confounders, fit: Fit, threads: int, tick: Tick
) -> Run:
    pairs = [(k, j) for k, own in enumerate(whole.candidates) for j in own if j in whole.trees]
    if not pairs:
        return fit(confounders.freed_in(whole))
    offered = tuple(tuple(j for j in own if j not in whole.trees) for own in whole.candidates)
    problem = replace(whole, candidates=offered)
    additive = confounders.freed_in(problem)
    fitted, columns = _grow(additive, pairs, fit, threads, tick)
    main = {
        pair: find_main_effects(fitted, pair, own.own[0].values, threads, tick)
        for pair, own in columns.items()
    }
    inflation: dict[Pair, float] = defaultdict(lambda: 1.0)
    # Any earlier, these would stand in for the response's own trees, and much less precisely.
    for (k, term), j, found, edf in _for_kept(problem, pairs, threads, tick):
        each = columns.setdefault((k, term), _Columns())
        each.of_kept += found
        for column in each.own:
            # The estimate errs by the product of both trees' errors. Each one's sum of squares is
            # about its edf, so by Cauchy and Schwarz this many variances bound the bias's square.
            own_edf = Residuals(fitted, term, threads, tick).edf(k, column)
            inflation[k, j] += own_edf * edf * fitted.unit / whole.weights.sum()
    if columns:
        taking = [(k, j) for (k, _), own in main.items() for _, j in own.order]
        fitted = with_main_effects(fit(_with_columns(_staying(additive, taking), columns)), main)
    grown = tuple(
        GrownTrees(*pair, 1 + len(own.of_kept), own.forest(), removed_from(main.get(pair)))
        for pair in fitted.order
        if (own := columns.get(pair))
    )
    problem = replace(fitted.problem, candidates=whole.candidates, kept=additive.kept)
    return replace(fitted, problem=replace(problem, grown=grown, inflation=dict(inflation)))


def _grow(
    additive: JointProblem,
    pairs: list[Pair],
    fit: Fit,
    threads: int,
    tick: Tick,
) -> tuple[Run, dict[Pair, _Columns]]:
    """The last fit, and one column for each pair whose trees pay.

    The locations' trees come first, so that all others are grown beside honest residuals. Trees
    that were boosted anew join only once others have paid, as they alone show no interaction.
    """
    fitted, columns = fit(additive), dict[Pair, _Columns]()
    is_location, anew = roles(additive.family) == LOCATION, dict[Pair, Column]()

    def refit(term: int, found: dict[int, Column], staying: Iterable[Pair] = ()) -> Run:
        for k, column in found.items():
            columns.setdefault((k, term), _Columns()).own.append(column)
        problem = _staying(additive, staying)
        again, is_settled = fit(_with_columns(problem, columns)), True
        for pair in ((k, term) for k in found):
            own = columns[pair].own
            slopes = again.coefficients.get(pair, np.zeros(len(own)))[: len(own)]
            if len(own) > 1 and slopes.min() <= 0:
                # Out of fold, a prediction leans against its row's noise. A negative slope would
                # turn that into a gain which new rows never see.
                own[:], is_settled = [own[slopes.argmax()]], False
            else:
                own[:] = [Column.sum(own, slopes)]
        return again if is_settled else fit(_with_columns(additive, columns))

    for stage, term in product((True, False), additive.trees):
        offered = [k for k, j in pairs if j == term]
        if not (parameters := [k for k in offered if is_location[k] == stage]):
            continue
        left = Residuals(fitted, term, threads, tick)
        found = dict(own for own in left.of_pairs(parameters) if left.pays(*own))
        rest = [k for k in parameters if k not in found]
        found |= dict(own for own in left.boosted(rest) if left.pays(*own))
        fitted = refit(term, found) if found else fitted
        if stage and found:
            anew |= {(k, term): column for k, column in left.boosted_anew(offered)}
        rivals = {k: anew[k, term] for k in parameters if (k, term) in anew}
        if rivals := {k: own for k, own in rivals.items() if k in found or left.pays(k, own)}:
            # These trees have every main effect, so one at a time no term would pay beside them.
            fitted = refit(term, rivals, (pair for pair in fitted.order if pair[0] in rivals))
    return fitted, columns


def _staying(problem: JointProblem, pairs: Iterable[Pair]) -> JointProblem:
    """With these additive terms exempt from selection."""
    chosen = ((k, j) for k, j in pairs if j not in problem.kept[k] and j not in problem.trees)
    return Confounders({pair: [] for pair in chosen}).freed_in(problem)


def _with_columns(problem: JointProblem, columns: dict[Pair, _Columns]) -> JointProblem:
    learners, priors, members = [*problem.learners], [*problem.priors], {**problem.members}
    for pair, each in columns.items():
        own = [column.values for column in each.own] or [np.zeros(problem.n_rows)]
        values = np.column_stack([*own, *(column.values for column in each.of_kept)])
        members[pair] = Member(len(priors), values.shape[1], None)
        learners.append(dense_learner(values))
        priors.append(Prior(centred=problem.intercepts[pair[0]], unpenalised=True))
    candidates, kept = (
        tuple((*own, *(j for i, j in columns if i == k)) for k, own in enumerate(terms))
        for terms in (problem.candidates, problem.kept)
    )
    return replace(
        problem, learners=tuple(learners), priors=tuple(priors), members=members,
        candidates=candidates, kept=kept,
    )  # fmt: skip


def _for_kept(
    problem: JointProblem, trees: list[Pair], threads: int, tick: Tick
) -> Iterator[tuple[Pair, int, list[Column], float]]:
    """For trees and a kept term beside them: the columns that predict it, and their largest edf."""
    fit = partial(run, settings=JointSettings(), threads=threads, tick=tick)

    def predicting(
        k: int, term: int, j: int, others: tuple[int, ...]
    ) -> Iterator[tuple[Column, float]]:
        for values in free_columns(problem, (k, j)):
            exposure = replace(exposure_of(problem, k, values), candidates=(others, ()))
            fitted, grown = _grow(exposure, [(0, term)], fit, threads, tick)
            for column in (column for each in grown.values() for column in each.own):
                yield column, Residuals(fitted, term, threads, tick).edf(0, column)

    # The predictors of a shared formula pose the same problem.
    solved: dict[tuple[int, ...], list[tuple[Column, float]]] = {}
    for k, term in trees:
        overlapping = problem.trees[term].overlapping
        kept = [j for j in problem.candidates[k] if j in problem.kept[k]]
        for j in (j for j in kept if j not in overlapping):
            others = (*problem.suspects.get((k, j), ()), *(i for i in kept if i in overlapping))
            others = tuple(i for i in others if i in problem.candidates[k])
            key = term, *(problem.members[k, i].design for i in (j, *others))
            if key not in solved:
                solved[key] = list(predicting(k, term, j, others))
            if found := solved[key]:
                yield (k, term), j, [own for own, _ in found], max(edf for _, edf in found)
