"""From a formula and the user's data to a model's specification and training rows."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.messages import count_of, quoted
from distboost.data import Frame, Labels, Numbers, Rows, as_frame, tidy
from distboost.data.checks import check_not_dates
from distboost.data.genotypes.genome import Genome, as_training
from distboost.data.genotypes.samples import groups_in_index
from distboost.data.lint import warn_of_total
from distboost.data.rows import WEIGHTS_COLUMN, read_groups, read_weights
from distboost.data.screened import Screen, ScreenedData
from distboost.data.sources import read_vector
from distboost.data.summaries import ColumnSummary, summarise_labels
from distboost.families import Family
from distboost.families.classes import ClassFamily
from distboost.families.observed import join_response
from distboost.formula.censoring import censoring_notes, check_events, with_event_codes
from distboost.formula.classes import class_notes, coded, with_classes
from distboost.formula.expansion import Expansion
from distboost.formula.genotypes import as_case_control
from distboost.formula.outcomes import Outcome
from distboost.formula.outliers import Outliers
from distboost.formula.sides import read_sides, split_responses
from distboost.formula.spec import TRIALS_COLUMN, Candidates, ModelSpec, check_design_size
from distboost.formula.spellings import check_spellings
from distboost.formula.weights import known_weight_type
from distboost.terms import Factor, Name, Node, Number, Term, columns_of
from distboost.terms.freezing import freeze
from distboost.terms.registry import BASE_LEARNERS, Vocabulary
from distboost.terms.syntax import Literal
from distboost.terms.training import TrainingVariables

_GROUPS_COLUMN = "(groups)"


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFrame(Rows):
    """The training rows: a copy of those kept, in the needed columns, with the caller's index."""

    spec: ModelSpec
    #: Which of the caller's rows were kept.
    kept: Bools
    #: Sentences for the summary.
    notes: list[str]
    #: How the variants were screened, if they were.
    screen: Screen | None = None
    #: Variants that are still in their file, and so not yet among the terms.
    genome: Genome | None = None
    #: The model's family, if its parameters were found from the classes of these rows.
    family: Family | None = None
    #: The column of ``frame`` that holds the groups.
    groups_name: str | None = None

    @property
    def n_dropped(self) -> int:
        return len(self.kept) - len(self)

    @cached_property
    def outliers(self) -> Outliers:
        return Outliers.of(self.spec, self)

    def in_listed_order(self) -> ModelFrame:
        """With each categorical's own order of levels, so that its first is the reference."""
        listed: dict[str, Labels] = {}
        for name in self.spec.column_summaries:
            if isinstance(column := self.frame[name], Labels) and column.listed:
                own = replace(column.in_listed_order().compact(), ordered=column.ordered)
                listed |= {} if own.levels == column.levels else {name: own}
        if not listed:
            return self
        frame, spec = copy(self.frame.assign(listed)), self.spec
        variables = TrainingVariables(frame, self.weights, spec.imputed)

        def rebuilt(term: Term) -> Term:
            is_same = listed.keys().isdisjoint(term.columns)
            return term if is_same else BASE_LEARNERS.build(term.label, term.nodes, variables)

        splines = {j: rebuilt(term) for j, term in spec.short_splines.items()}
        spec = replace(spec, terms=tuple(map(rebuilt, spec.terms)), short_splines=splines)
        return replace(self, frame=frame, spec=spec)

    def candidates(self, fold: int | None = None) -> Candidates:
        """Less the terms with a variant that failed the screening, on all rows or in this fold."""
        if (screen := self.screen) is None:
            return self.spec.candidates
        passed = screen.passed if fold is None else screen.passed_in_fold[fold]
        failed = set(screen.screened).difference(passed)
        allowed = [own.kind == "ridge" or failed.isdisjoint(own.columns) for own in self.spec.terms]
        return tuple(
            tuple(j for j in own if allowed[j] or j in kept)
            for own, kept in zip_longest(self.spec.candidates, self.spec.kept, fillvalue=())
        )


def read_model(
    formula: str | Mapping[str, str],
    data: Any,
    family: Family,
    vocabulary: Vocabulary = BASE_LEARNERS,
    *,
    weights: Any = None,
    weight_type: str | None = None,
    bd: Any = None,
    groups: Any = None,
    missing: str = "drop",
    context: Mapping[str, Any] | None = None,
    among: Bools | None = None,
) -> ModelFrame:
    """Read a formula against data. The docstrings of `formula` and `data` give the rules.

    The arguments are those of ``from_formula``. The data are copied, never changed. Classes are
    those ``among`` these rows.
    """
    if missing not in ("drop", "raise", "none"):
        raise ValueError(f"missing must be 'drop' or 'raise', not {quoted(missing)}.")
    given = {"weights": weights, "bd": bd, "groups": groups, "missing": missing, "context": context}
    given["weight_type"] = weight_type
    screen, notes = None, []
    if isinstance(data, ScreenedData):
        weights, groups = _as_screened(data, weights, groups)
        screen, notes = data.screen, [data.screen.describe()]
    frame = as_frame(data)
    array_width = frame.array_width
    if has_classes := any(margin.has_classes for margin in family.margins):
        uncoded = _responses(formula, family, frame, context or {})
        family = with_classes(family, uncoded, frame if among is None else frame.take(among))
    left, sides = read_sides(formula, family, frame, context or {}, notes)
    responses, trials = split_responses(left, family)
    frame, trials = _with_trials(frame, trials, bd, family)
    frame, responses = as_case_control(frame, responses, trials, notes)
    frame, weights_name = _with_column(frame, "weights", weights, WEIGHTS_COLUMN)
    if isinstance(groups, str) and tidy(groups) not in frame:
        in_index = groups_in_index(frame.index, groups)
        groups = groups if in_index is None else in_index
    frame, groups_name = _with_column(frame, "groups", groups, _GROUPS_COLUMN)
    offsets = {name: side.offsets for name, side in sides.items()}
    offset_nodes = [node for nodes in offsets.values() for node in nodes]
    offset_columns = columns_of(*offset_nodes)
    others = [*columns_of(*([trials] if trials else [])), *offset_columns]
    others += [name for name in (weights_name, groups_name) if name is not None]
    essential = [*columns_of(*responses), *others]

    outcomes = [Outcome.of(node) for node in responses]
    measured = [node for outcome in outcomes for node in outcome.measured]
    for name in columns_of(*responses):
        frame.require(name)
    expansion = Expansion(sides, frame, measured, set(essential), vocabulary)
    needed = [names for outcome in outcomes for names in outcome.dropping()]
    needed += [(name,) for name in (*others, *expansion.required)]
    kept = _kept_rows(frame, needed, missing, notes)
    if has_classes and among is None and not kept.all():
        # A class may have gone with the rows that were dropped.
        return read_model(formula, data, family, vocabulary, among=kept, **given)
    for name in columns_of(*measured):
        warn_of_total(name, frame[name], kept, notes)
    for name in (node.name for node in measured if isinstance(node, Name)):
        check_not_dates(name, frame[name])
    training = as_training(frame).snapshot(dict.fromkeys([*essential, *expansion.columns]), kept)
    row_weights = (
        np.ones(len(training)) if weights_name is None else read_weights(weights_name, training)
    )
    _check_enough_rows(row_weights)
    check_spellings([*responses, *filter(None, [trials]), *offset_nodes], training)

    variables = TrainingVariables(training, row_weights, expansion.imputed - set(essential))
    terms, terms_of = expansion.build(training, variables, notes)
    check_design_size(terms, len(training))
    for term in terms:
        if screen and term.kind == "ridge" and not set(screen.screened).isdisjoint(term.columns):
            raise ValueError(
                f"{term.label} would have only the variants that passed the screening, and take "
                "their chance effects for real. Give it all variants, with open_plink()."
            )
    if any(expansion.kept) and vocabulary is not BASE_LEARNERS:
        raise ValueError("keep() is for the terms of BoostedGAMLSS; trees choose their features.")
    summaries = _summaries(terms, offset_columns, training, variables)
    loci = {name: getattr(training[name], "locus", None) for name in summaries}
    responses = tuple(
        coded(margin, with_event_codes(freeze(node, training), training))
        for margin, node in zip(family.margins, responses, strict=True)
    )
    spec = ModelSpec(
        formula=formula if isinstance(formula, str) else dict(formula),
        parameters=tuple(family.parameters),
        response_names=tuple(Outcome.of(node).name for node in responses),
        weights_name=None if weights_name == WEIGHTS_COLUMN else weights_name,
        terms=terms,
        terms_of=terms_of,
        intercept={name: side.intercept for name, side in sides.items()},
        column_summaries=summaries,
        loci={name: locus for name, locus in loci.items() if locus is not None},
        array_width=array_width,
        response_nodes=responses,
        trials_node=trials,
        offset_nodes={k: tuple(freeze(n, training) for n in nodes) for k, nodes in offsets.items()},
        weight_type=known_weight_type(weight_type, weights, row_weights, family),
        kept=expansion.kept,
        short_splines=expansion.short_splines,
    )
    own_offsets, labels = spec.offsets(training), read_groups(training, groups_name)
    observed = spec.observed(training)
    for margin, outcome, seen in zip(family.margins, spec.outcomes, observed, strict=True):
        check_events(outcome, seen, row_weights > 0, training)
        notes += class_notes(margin, outcome, seen, row_weights > 0, training)
        notes += censoring_notes(outcome, seen)
    rows = ModelFrame(
        training, join_response(observed, spec.schemes), row_weights, own_offsets, labels,
        spec=spec, kept=kept, notes=notes, screen=screen, family=family if has_classes else None,
        groups_name=groups_name,
    )  # fmt: skip
    return rows.in_listed_order() if any(spec.kept) else rows


def _responses(
    formula: Any, family: Family, frame: Frame, context: Mapping[str, Any]
) -> tuple[Node, ...]:
    """They are read before the parameters are known, which a dict of formulas may name."""
    unknown = family.with_margins(
        [own.with_classes(()) if isinstance(own, ClassFamily) else own for own in family.margins]
    )
    return split_responses(read_sides(formula, unknown, frame, context, [])[0], unknown)[0]


def _as_screened(data: ScreenedData, weights: Any, groups: Any) -> tuple[Any, Any]:
    """The weights and groups of a model that is to use the folds of screened data."""
    are_other = groups is not None and not (isinstance(groups, str) and groups == data.groups)
    if are_other and data.screen.folds:
        raise ValueError(
            "The folds of these screened data would split the groups. Pass groups to screen_plink."
        )
    return data.weights if weights is None else weights, data.groups if groups is None else groups


def _with_trials(
    frame: Frame, trials: Node | None, bd: Any, family: Family
) -> tuple[Frame, Node | None]:
    if bd is None:
        return frame, trials or (Literal(1.0) if family.has_trials else None)
    if not family.has_trials:
        raise ValueError(f"bd gives numbers of trials, which the family {family.name} has not.")
    if trials is not None:
        raise ValueError("Give the trials either as bd or by cbind(successes, failures), not both.")
    if isinstance(bd, str):
        return frame, Name(tidy(bd))
    if isinstance(bd, numbers.Real):
        return frame, Literal(float(bd))
    return frame.assign({TRIALS_COLUMN: read_vector("bd", bd, frame)}), Name(TRIALS_COLUMN)


def _with_column(frame: Frame, argument: str, given: Any, column: str) -> tuple[Frame, str | None]:
    """The name of the column that an argument stands for. An array is added as ``column``."""
    if given is None or isinstance(given, str):
        return frame, None if given is None else tidy(given)
    return frame.assign({column: read_vector(argument, given, frame)}), column


def _kept_rows(
    frame: Frame, needed: Iterable[tuple[str, ...]], missing: str, notes: list[str]
) -> Bools:
    """One mask for all formulas, the weights and the offsets: a value from each set of columns."""
    kept = np.ones(len(frame), np.bool_)
    counts: dict[str, int] = {}
    for names in dict.fromkeys(needed):
        if frame[names[0]].missing() is not None and (mask := frame.all_missing(names)).any():
            kept &= ~mask
            counts[" and ".join(map(quoted, names))] = int(np.count_nonzero(mask))
    if not len(frame):
        raise ValueError("The data have no rows.")
    notes += dropped_notes(counts, int(np.count_nonzero(kept)), missing)
    return kept


def dropped_notes(counts: Mapping[str, int], n_kept: int, missing: str) -> list[str]:
    """``counts`` says how many rows lack each column. It refuses rows that may not be dropped."""
    worst = sorted(counts, key=lambda name: -counts[name])
    where = ", ".join(f"{name} ({counts[name]:,})" for name in worst[:5])
    where += f" and {count_of(len(worst) - 5, 'more column')}" if len(worst) > 5 else ""
    if counts and missing != "drop":
        raise ValueError(f"Values are missing in {where}. Use missing='drop' to drop those rows.")
    if n_kept < 2 and counts:
        raise ValueError(
            f"Too few rows are complete to fit a model: values are missing in {where}."
        )
    return [f"Rows were dropped for missing values in {where}."] if counts else []


def _check_enough_rows(weights: Floats) -> None:
    if (count := int(np.count_nonzero(weights))) < 2:
        raise ValueError(
            f"Too few rows: the data have {count_of(count, 'row')} with positive weights, "
            "and a model needs at least 2."
        )


def _summaries(
    terms: Iterable[Term], offset_columns: Iterable[str], frame: Frame, variables: TrainingVariables
) -> dict[str, ColumnSummary]:
    """A number column counts as a factor if no term uses it in any other way."""
    numeric = dict.fromkeys(offset_columns, True)
    for variable in (v for term in terms for v in term.variables if isinstance(v, Number | Factor)):
        for name in columns_of(variable.node):
            numeric[name] = numeric.get(name, False) or not (
                isinstance(variable, Factor) and variable.is_of_column
            )
    summaries: dict[str, ColumnSummary] = {}
    for name, is_numeric in numeric.items():
        column = frame[name]
        if is_numeric and isinstance(column, Numbers):
            summaries[name] = variables.summary(Name(name), column)
        else:
            summaries[name] = summarise_labels(column.labels(), variables.weights)
    return summaries
