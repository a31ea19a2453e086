"""The terms that the formulas ask for, and what the data make of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from distboost._util.limits import MAX_TERMS, check_limit
from distboost._util.messages import count_of, listing, quoted
from distboost.data import Column, Frame, Labels, Numbers, backticked
from distboost.data.checks import check_is_factor, check_not_unique
from distboost.data.lint import warn_of_identifier
from distboost.formula.algebra import Atom, Side, expand_sides
from distboost.formula.spellings import check_spellings
from distboost.terms import Call, Factor, Name, Node, Term, columns_of
from distboost.terms.freezing import freeze
from distboost.terms.registry import Vocabulary, check_calls, joins_columns, kind_of
from distboost.terms.syntax import added_parts, data_children
from distboost.terms.training import TrainingVariables

#: ``bbs(.)`` takes a number with fewer distinct values than this bare.
#: Small steps give every spline the same freedom, so they need more than a joint fit does.
MIN_VALUES_TO_SMOOTH, MIN_VALUES_TO_SMOOTH_JOINTLY = 10, 4
#: Labels that results use for the intercept, so a column of this name is shown in back-ticks.
_INTERCEPT_LABELS = ("1", "Intercept")


class Expansion:
    """Expands the formulas, says which columns they need, and builds their terms."""

    def __init__(
        self,
        sides: dict[str, Side],
        frame: Frame,
        responses: Sequence[Node],
        reserved: set[str],
        vocabulary: Vocabulary,
    ) -> None:
        self._vocabulary, self._n_rows = vocabulary, len(frame)
        #: `build` fills these in; see `ModelSpec`.
        self.kept: tuple[tuple[int, ...], ...] = ()
        self.short_splines: dict[int, Term] = {}
        # Parameters that share a formula share its list of summands, which is expanded once.
        self._formula_of = {name: id(side.summands) for name, side in sides.items()}
        self._formulas: dict[int, list[tuple[Atom, ...]]] = {}
        for key, expanded in expand_sides(sides.values(), frame, reserved).items():
            terms = list(expanded.values())
            if not vocabulary.has_interactions:
                terms = [(atom,) for atoms in terms for atom in atoms]
            self._formulas[key] = terms
        atoms = [atom for terms in self._formulas.values() for term in terms for atom in term]
        named = set(columns_of(*(atom.node for atom in atoms if atom.swept is None)))
        self._swept = dict.fromkeys(
            atom.swept for atom in atoms if atom.swept is not None and atom.swept not in named
        )
        self.columns = dict.fromkeys(columns_of(*(atom.node for atom in atoms)))
        for name in (*columns_of(*responses), *self.columns):
            frame.require(name)
        _check_no_response(self.columns, responses)
        # Judged before any row is dropped, or an empty column would drop them all.
        self._left_out = {name for name in self._swept if is_constant(frame[name])}
        self.columns = dict.fromkeys(name for name in self.columns if name not in self._left_out)
        # Likewise, a row that is to be dropped may hold the value that made a column text.
        for name in _plain_columns(atoms):
            if name in self.columns and isinstance(column := frame[name], Labels):
                check_is_factor(name, column)
        calls = {name for name in self.columns if getattr(frame[name], "calls", False)}
        needs_values = not vocabulary.term_class.allows_missing
        self.imputed = calls - _transformed_columns(atoms) if calls and needs_values else set()
        #: The columns in which a missing value drops the row.
        self.required = [name for name in self.columns if needs_values and name not in self.imputed]

    def build(
        self, training: Frame, variables: TrainingVariables, notes: list[str]
    ) -> tuple[tuple[Term, ...], dict[str, tuple[int, ...]]]:
        """Each distinct term once, and each parameter's positions among them."""
        self._check_swept(training, notes)
        terms: list[Term] = []
        position_of: dict[tuple[str, ...], int] = {}
        labels: set[str] = set(_INTERCEPT_LABELS)
        constant = dict.fromkeys(name for name in self._swept if name in self._left_out)
        positions: dict[int, dict[int, bool]] = {key: {} for key in self._formulas}
        for key, formula in self._formulas.items():
            left = [own for own in formula if not any(a.swept in self._left_out for a in own)]
            for atoms in _joined(left):
                nodes = tuple(self._as_fitted(atom, training) for atom in atoms)
                label = ":".join(node.text for node in nodes)
                identity = tuple(sorted(node.key for node in nodes))
                if identity not in position_of:
                    if label in labels and joins_columns(nodes[0]):
                        # The same call can sweep other columns in another parameter's formula.
                        label = f"{label} #{sum(own.startswith(label) for own in labels) + 1}"
                    elif label in labels:
                        label = ":".join(node.key for node in nodes)
                        label = label if label not in labels else f"`{label}`"
                    for node in nodes:
                        check_calls(node, is_whole_term=len(nodes) == 1)
                    check_spellings(nodes, training)
                    frozen = tuple(freeze(node, training) for node in nodes)
                    if not columns_of(*frozen):
                        raise ValueError(f"Term {label} uses no column of the data.")
                    if self._is_idle(frozen, variables):
                        constant[label] = None
                        continue
                    labels.add(label)
                    position_of[identity] = len(terms)
                    terms.append(self._vocabulary.build(label, frozen, variables))
                    self._offer_spline(atoms, nodes, len(terms) - 1, training, variables)
                position = position_of[identity]
                positions[key][position] = atoms[0].kept or positions[key].get(position, False)
                if nodes[0] is atoms[0].node:
                    # The bare column was asked for too.
                    self.short_splines.pop(position, None)
        check_limit(len(terms), MAX_TERMS, "The model", "terms")
        if constant:
            notes.append(f"Left out as constant or empty: {listing(list(constant))}.")
        notes += imputation_notes(training[name] for name in self.imputed - self._left_out)
        terms_of = {name: tuple(positions[key]) for name, key in self._formula_of.items()}
        self.kept = tuple(
            tuple(j for j, is_kept in positions[key].items() if is_kept)
            for key in self._formula_of.values()
        )
        self.short_splines = {j: s for j, s in self.short_splines.items() if s.label not in labels}
        return tuple(terms), terms_of

    def _offer_spline(
        self,
        atoms: tuple[Atom, ...],
        nodes: tuple[Node, ...],
        position: int,
        training: Frame,
        variables: TrainingVariables,
    ) -> None:
        node, column = atoms[0].node, atoms[0].swept
        if len(nodes) > 1 or nodes[0] is node or column is None:
            return
        if _has_values(training[column], MIN_VALUES_TO_SMOOTH_JOINTLY):
            frozen = (freeze(node, training),)
            # Options that suit the other columns, such as knots, may not suit this one.
            with suppress(ValueError):
                self.short_splines[position] = self._vocabulary.build(node.text, frozen, variables)

    def _check_swept(self, training: Frame, notes: list[str]) -> None:
        for name in self._swept:
            if name in self._left_out:
                continue
            if is_constant(training[name]):
                self._left_out.add(name)
                continue
            check_not_unique(name, training[name])
            warn_of_identifier(name, training[name], self._n_rows, notes)
            original = name.removesuffix(".1")
            if original != name and original in training:
                if _are_equal(training[name], training[original]):
                    raise ValueError(
                        f"Column {quoted(name)} is a duplicate of {quoted(original)}, as pandas "
                        f"names a repeated header. Leave it out with '. - {backticked(name)}'."
                    )
                notes.append(f"{quoted(name)} may be a second column headed {quoted(original)}.")

    def _as_fitted(self, atom: Atom, training: Frame) -> Node:
        """The atom's node, or the bare column if ``bbs(.)`` cannot smooth it."""
        node, kind = atom.node, kind_of(atom.node)
        smooths = kind and kind.smooths and kind.name in self._vocabulary.calls
        if (
            atom.swept is None
            or not smooths
            or _has_values(training[atom.swept], MIN_VALUES_TO_SMOOTH)
        ):
            return node
        return node.children[0]

    def _is_idle(self, nodes: tuple[Node, ...], variables: TrainingVariables) -> bool:
        """Whether this is a bare term that cannot vary, which the start constant already covers."""
        if len(nodes) > 1 or kind_of(nodes[0]):
            return False
        variable = variables.variable(nodes[0])
        values = variable.levels if isinstance(variable, Factor) else {variable.low, variable.high}
        return len(values) < self._vocabulary.least_values


def imputation_notes(columns: Iterable[Column]) -> list[str]:
    masks = (column.missing() for column in columns)
    counts = [int(np.count_nonzero(mask)) for mask in masks if mask is not None]
    calls = count_of(sum(counts), "missing genotype call")
    note = f"{calls} in {count_of(len(counts), 'variant')} took the variant's mean."
    return [note] if counts else []


def _joined(terms: list[tuple[Atom, ...]]) -> Iterator[tuple[Atom, ...]]:
    """With one term, which comes last, for all the columns that ``ridge(.)`` or the like swept."""
    calls: dict[tuple[str, bool], list[Call]] = {}
    for atoms in terms:
        node = atoms[0].node
        if len(atoms) == 1 and atoms[0].swept and isinstance(node, Call) and joins_columns(node):
            label = "btree(.)" if node.function == "btree" else node.text
            calls.setdefault((label, atoms[0].kept), []).append(node)
        else:
            yield atoms
    for (label, kept), own in calls.items():
        options = {name: value for call in own for name, value in call.keywords.items()}
        node = Call(own[0].function, [call.arguments[0] for call in own], options, label)
        yield (Atom(node, None, kept),)


def _check_no_response(columns: dict[str, None], responses: Sequence[Node]) -> None:
    for names in map(columns_of, responses):
        if all(name in columns for name in names):
            raise ValueError(f"The response {listing(names)} is also used as a covariate.")


def _inputs(atoms: Sequence[Atom]) -> Iterator[Node]:
    """The expressions that the terms take as they are; brandom() and bmrf() convert theirs."""
    for node in (atom.node for atom in atoms):
        kind = kind_of(node)
        for own in data_children(node) if kind and not kind.takes_levels else [node]:
            yield from added_parts(own) if joins_columns(node) else [own]


def _plain_columns(atoms: Sequence[Atom]) -> dict[str, None]:
    return dict.fromkeys(node.name for node in _inputs(atoms) if isinstance(node, Name))


def _transformed_columns(atoms: Sequence[Atom]) -> set[str]:
    """The columns that some term transforms or groups by, where a mean would be no answer."""
    return set(columns_of(*(node for node in _inputs(atoms) if not isinstance(node, Name))))


def is_constant(column: Column) -> bool:
    """Whether fewer than two different values are present."""
    values = column.codes if isinstance(column, Labels) else column.values
    # Most columns show two values at once. No mark of a missing value is 0 or more.
    if len({value for value in values[:32].tolist() if value >= 0}) > 1:
        return False
    missing = column.missing()
    values = values if missing is None else values[~missing]
    return len(values) == 0 or bool((values == values[0]).all())


def _has_values(column: Column, least: int) -> bool:
    if not isinstance(column, Numbers):
        return False
    values = column.values
    if column.calls or (
        values.dtype == np.int8 and int(values.max()) - int(values.min()) < least - 1
    ):
        return False
    return any(len(np.unique(part)) >= least for part in (values[:64], values))


def _are_equal(first: Column, second: Column) -> bool:
    a, b = first.labels(), second.labels()
    return a.levels == b.levels and np.array_equal(a.codes, b.codes)
