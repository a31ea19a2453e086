"""The right side of a formula as a list of terms: ``+ - : * / ^`` and ``.``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from distboost._util.limits import MAX_INTERACTION_ORDER, MAX_TERMS, check_limit
from distboost._util.messages import quoted
from distboost.data import Frame, backticked
from distboost.data.columns import natural_order
from distboost.terms import Call, Chain, Name, Node, columns_of, ungrouped
from distboost.terms.functions import FACTOR_CALLS
from distboost.terms.registry import KINDS, joins_columns, kind_of
from distboost.terms.syntax import Dot, Literal, Unary


class Atom(NamedTuple):
    """One factor of an interaction. ``swept`` is its column, if ``.`` brought it in."""

    node: Node
    swept: str | None = None
    #: Whether its whole term stands in ``keep()``.
    kept: bool = False


#: Terms in order, under a key that ignores the order of their atoms.
Terms = dict[tuple[str, ...], tuple[Atom, ...]]


@dataclass
class Side:
    """A right side split into its intercept, its offsets and the summands to expand."""

    intercept: bool = True
    offsets: list[Node] = field(default_factory=list)
    summands: list[tuple[str, Node]] = field(default_factory=list)


def split_side(node: Node) -> Side:
    side = Side()
    for sign, summand in _summands(node):
        if isinstance(summand, Literal) and summand.key in ("0.0", "1.0"):
            side.intercept = (summand.value == 1) == (sign == "+")
        elif isinstance(summand, Call) and summand.function == "offset":
            if sign == "-" or len(summand.arguments) != 1 or summand.keywords:
                raise ValueError(f"{quoted(summand.text)} must be added, and takes one argument.")
            side.offsets.append(summand.arguments[0])
        else:
            side.summands.append((sign, summand))
    return side


def expand_sides(sides: Iterable[Side], frame: Frame, reserved: set[str]) -> dict[int, Terms]:
    """The terms of each list of summands, by its ``id``, as parameters may share one.

    Which columns are groups is only known once all are expanded, so that may be done twice.
    """
    sums = {id(side.summands): side.summands for side in sides}
    expander = _Expander(frame, reserved)
    formulas = {key: expander.sum(summands) for key, summands in sums.items()}
    atoms = [atom for terms in formulas.values() for term in terms.values() for atom in term]
    grouping = (atom.node for atom in atoms if _takes_levels(atom.node))
    groups = frozenset(name for node in grouping for name in columns_of(*node.children[:1]))
    if not any(atom.swept in groups for atom in atoms):
        return formulas
    expander = _Expander(frame, reserved, groups)
    return {key: expander.sum(summands) for key, summands in sums.items()}


class _Expander:
    """Expands sums into terms. ``.`` is every column but the ``reserved`` ones, sorted by name.

    It has the ``groups`` of random effects and maps only within such a term, as in ``brandom(.)``.
    """

    def __init__(
        self, frame: Frame, reserved: set[str], groups: frozenset[str] = frozenset()
    ) -> None:
        self._frame = frame
        self._reserved = reserved
        self._groups = groups
        self._dot: list[Atom] | None = None
        self._work = 0

    def sum(self, summands: Sequence[tuple[str, Node]]) -> Terms:
        terms: Terms = {}
        keys_from: dict[str, list[tuple[str, ...]]] = {}
        for sign, summand in summands:
            for key, atoms in self._expand(summand).items():
                swept = atoms[0].swept if len(atoms) == 1 else None
                if sign == "+":
                    # Naming a column vouches for it, even if '.' has brought it in too.
                    old = terms.get(key, atoms)[0]
                    vouches = swept is None and old.swept is not None and not old.kept
                    if key not in terms or vouches or atoms[0].kept:
                        terms[key] = atoms
                    if swept is not None:
                        keys_from.setdefault(swept, []).append(key)
                    continue
                for name in columns_of(*(atom.node for atom in atoms)):
                    self._frame.require(name)
                terms.pop(key, None)
                if len(atoms) == 1 and isinstance(atoms[0].node, Name):
                    for swept_key in keys_from.pop(atoms[0].node.name, ()):
                        terms.pop(swept_key, None)
            check_limit(len(terms), MAX_TERMS, "The formula", "terms")
        for atom in [atoms[0] for atoms in terms.values() if len(atoms) == 1 and atoms[0].kept]:
            names = () if joins_columns(atom.node) else columns_of(atom.node)
            for key in keys_from.get(names[0], ()) if len(names) == 1 else ():
                own = terms.get(key, (atom,))[0]
                if not (own.kept or (atom.swept and joins_columns(own.node))):
                    del terms[key]
        return terms

    def _expand(self, node: Node) -> Terms:
        if isinstance(node, Name):
            return {(node.key,): (Atom(node),)}
        node = ungrouped(node)
        if isinstance(node, Dot):
            return self._singles([own for own in self._swept() if own.swept not in self._groups])
        if isinstance(node, Call) and node.function == "keep":
            if len(node.arguments) != 1 or node.keywords:
                raise ValueError(f"{quoted(node.text)} must hold one term, or a sum of terms.")
            terms = self._expand(node.arguments[0]).items()
            if any(kind_of(own[0].node) is KINDS["btree"] for _, own in terms):
                raise ValueError("btree() cannot be kept: held-out rows decide what it takes.")
            return {key: tuple(atom._replace(kept=True) for atom in own) for key, own in terms}
        if isinstance(node, Name | Call):
            return self._singles(self._atoms(node))
        if _is_sum(node):
            return self.sum(list(_summands(node)))
        if isinstance(node, Chain) and node.operators[0] == "^":
            return self._power(node)
        if isinstance(node, Chain) and set(node.operators) <= {":", "*", "/", "%in%"}:
            return self._product(node)
        advice = "Put arithmetic inside I(), and back-ticks around an unusual name."
        if isinstance(node, Chain) and node.operators[0] == "|":
            advice = "For a random effect write brandom(g), or brandom(g, by=x) for a slope."
        elif isinstance(node, Chain) and node.operators[0] in ("%O%", "%X%", "%+%"):
            advice = "Base-learners cannot be combined; use by= or bspatial()."
        raise ValueError(f"{quoted(node.text)} is not a term. {advice}")

    def _swept(self) -> list[Atom]:
        if self._dot is None:
            names = [name for name in self._frame.columns if name not in self._reserved]
            check_limit(len(names), MAX_TERMS, "The formula's '.'", "columns")
            self._dot = [Atom(Name(name, name), name) for name in sorted(names, key=natural_order)]
        return self._dot

    def _atoms(self, node: Node) -> list[Atom]:
        """The node itself or, for a call such as ``bbs(.)``, one call per column."""
        if not isinstance(node, Call) or len(node.arguments) != 1:
            return [Atom(node)]
        inner = node.arguments[0]
        sweeps = any(isinstance(summand, Dot) for _, summand in _summands(inner))
        if not sweeps or node.function not in (*KINDS, *FACTOR_CALLS):
            return [Atom(node)]
        by = columns_of(node.keywords["by"]) if "by" in node.keywords else ()
        before, _, after = node.text.partition(inner.text) if node.keywords else ("", "", ")")
        before = before or f"{node.function}("
        groups = self._groups
        self._groups = frozenset() if _takes_levels(node) else groups
        terms = self._expand(inner)
        self._groups = groups
        self._spend(len(terms) * (len(node.key) // 100))
        atoms = []
        for column, *others in terms.values():
            if others or not isinstance(column.node, Name):
                raise ValueError(f"In {quoted(node.text)}, only columns can be taken from '.'.")
            if (name := column.node.name) not in by:
                # The columns that become one term are known by its text.
                text = node.text if joins_columns(node) else before + backticked(name) + after
                atoms.append(Atom(Call(node.function, [column.node], node.keywords, text), name))
        return atoms

    def _singles(self, atoms: list[Atom]) -> Terms:
        self._spend(len(atoms))
        return {(atom.node.key,): (atom,) for atom in atoms}

    def _product(self, node: Chain) -> Terms:
        terms = self._expand(node.children[0])
        for operator, child in zip(node.operators, node.children[1:], strict=True):
            right = self._expand(child)
            if operator == "*":
                terms = terms | right | self._cross(terms, right)
            elif operator == "/":
                everything = tuple(atom for atoms in terms.values() for atom in atoms)
                self._spend(len(everything) * (1 + len(right)))
                terms = terms | self._cross({(): everything}, right)
            else:
                terms = self._cross(terms, right)
        return terms

    def _power(self, node: Chain) -> Terms:
        order = getattr(node.children[1], "value", 0)
        if len(node.children) > 2 or order not in range(1, MAX_INTERACTION_ORDER + 1):
            raise ValueError(
                f"In {quoted(node.text)}, the order of interaction must be a whole number from 1 "
                f"to {MAX_INTERACTION_ORDER}. For a power write I({node.text})."
            )
        if isinstance(ungrouped(node.children[0]), Name | Call):
            raise ValueError(f"{quoted(node.text)} is not a power; write I({node.text}).")
        terms = base = self._expand(node.children[0])
        for _ in range(int(order) - 1):
            terms = terms | self._cross(terms, base)
        return terms

    def _cross(self, left: Terms, right: Terms) -> Terms:
        self._spend(1 + len(left) * max(len(right), 1) + len(right))
        terms: Terms = {}
        for first in left.values():
            for second in right.values():
                atoms = {atom.node.key: atom._replace(kept=False) for atom in first + second}
                check_limit(len(atoms), MAX_INTERACTION_ORDER, "An interaction", "parts")
                terms.setdefault(tuple(sorted(atoms)), tuple(atoms.values()))
        return terms

    def _spend(self, work: int) -> None:
        """Count repeats too, so that no formula can take long to expand."""
        self._work += work
        check_limit(self._work, 5 * MAX_TERMS, "Written out in full, the formula", "terms")


def _takes_levels(node: Node) -> bool:
    return (kind := kind_of(node)) is not None and kind.takes_levels


def _is_sum(node: Node) -> bool:
    if isinstance(node, Unary):
        return node.operator != "!"
    return isinstance(node, Chain) and node.operators[0] in ("+", "-")


def _summands(node: Node) -> Iterator[tuple[str, Node]]:
    node = ungrouped(node)
    parts = [("+", node)]
    if isinstance(node, Chain) and _is_sum(node):
        parts = list(zip(("+", *node.operators), node.children, strict=True))
    for sign, part in parts:
        while isinstance(part, Unary) and _is_sum(part):
            sign, part = "+" if sign == part.operator else "-", part.children[0]
        yield sign, part
