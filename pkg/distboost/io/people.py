"""Which factors of a model may name single people. The docstring of `io` lists the rules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from distboost.data import level_name, tidy
from distboost.formula import ModelSpec
from distboost.terms import Call, Chain, Factor, Name, Node, columns_of, ungrouped
from distboost.terms.base import GroupTerm, variables_of
from distboost.terms.functions import FACTOR_CALLS
from distboost.terms.syntax import Literal
from distboost.terms.variables import Cells

#: The levels of a larger factor may well name people, households or addresses.
MOST_NAMED_LEVELS = 20
#: So may those of a smaller one, from this many on, if they average fewer than so many rows.
_LEAST_LEVELS, _LEAST_ROWS = 5, 3
#: A few labels that are no longer than this, such as 1 to 8, name nobody.
_SHORT = 3

_PEOPLE = {
    "person", "people", "individual", "patient", "subject", "subj", "participant", "respondent",
    "proband", "volunteer", "donor", "child", "infant", "mother", "father", "parent", "twin",
    "pupil", "student", "teacher", "doctor", "physician", "surgeon", "nurse", "therapist", "rater",
    "interviewer", "employee", "worker", "customer", "client", "user", "member", "player",
    "gp", "clinician", "consultant", "midwife", "carer", "nom", "nome", "nombre", "naam",
    "athlete", "household", "family", "surname", "forename", "firstname", "lastname", "fullname",
    "username", "first", "last", "full", "given", "email", "mail", "phone", "address",
    "iid", "fid", "eid", "pid", "uid", "uuid", "mrn", "ssn", "nhs", "seqn", "usubjid",
}  # fmt: skip
_TIMES_AND_PLACES = {
    "hour", "day", "weekday", "week", "month", "quarter", "season", "year", "age", "wave", "visit",
    "country", "state", "province", "region", "county", "district", "city",
    "site", "centre", "center", "hospital", "school", "batch",
}  # fmt: skip
#: These say nothing of what is named, as in ``site_id``; but ``id`` alone is a person's.
_SUFFIX = re.compile(r"(?:id|identifier|name|no|nr|num|number|code|key)s?$")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_TITLED = re.compile(r"(?:Dr|Prof|Mr|Mrs|Ms|Miss)\b\.? ?\w.*")
#: Categories such as "North East" and "South East" share their words, and people's names seldom do.
_WORDS_PER_NAME = 1.75


class Factors:
    """What a specification says of the columns whose values became levels."""

    def __init__(self, spec: ModelSpec, n_rows: int) -> None:
        self._spec, self._n_rows = spec, n_rows
        variables = variables_of(spec.terms).values()
        self.variables = [each for each in variables if isinstance(each, Factor)]
        summaries = spec.column_summaries
        #: By column. One that is also used as a number is a measurement, and is not here.
        self.levels = {name: own.levels for name, own in summaries.items() if own.kind == "factor"}
        self._expressions = [each.node for each in variables if not isinstance(each, Cells)]
        self._expressions += [node for nodes in spec.offset_nodes.values() for node in nodes]
        measured = {n for e in self._expressions for n in columns_of(e) if n not in carried(e)}
        measured.update(*(columns_of(v.node) for v in variables if v.kind == "number"))
        measured.update(*(columns_of(*nodes) for nodes in spec.offset_nodes.values()))
        for factor in (each for each in self.variables if each.is_of_column):
            if (name := columns_of(factor.node)[0]) not in measured:
                self.levels.setdefault(name, factor.levels)
        #: The regions of a map are in the formula anyway, and must still be found there.
        self.mapped = {
            n for t in spec.terms if t.kind == "mrf" for n in columns_of(*_first(t.nodes))
        }
        self._groupings = list(_groupings(spec))

    def personal_columns(self) -> set[str]:
        # Of crossed groups, as in who:arm, the finest is taken for the people.
        crossed = ({n for own in each for n in carried(own.node)} for each in self._groupings)
        random = {max(sorted(names), key=self._count) for names in crossed if names}
        ordered = {n for own in self.variables if own.ordered for n in carried(own.node)}
        return {
            name
            for name, levels in self.levels.items()
            if self._are_people([name], levels, name in random, name in ordered)
        } - self.mapped

    def is_personal(self, factor: Factor) -> bool:
        """For one that is made from numbers, such as ``interaction(family, child)``."""
        names = [name for name in columns_of(factor.node) if name not in self.levels]
        is_random = (factor,) in self._groupings
        return (
            bool(names)
            and not factor.is_of_column
            and self.mapped.isdisjoint(names)
            and self._are_people(names, factor.levels, is_random, factor.ordered)
        )

    def spelt_out(self, names: Sequence[str]) -> set[str]:
        """The values that the formula sets beside these columns, as in ``I(who == "Ann")``."""
        nodes = (node for node in self._expressions if not set(columns_of(node)).isdisjoint(names))
        return {"False", "True"}.union(*map(_literals, nodes))

    def _count(self, name: str) -> int:
        return len(self.levels.get(name, ()))

    def _are_people(
        self, names: Sequence[str], levels: Sequence[str], is_random: bool, is_ordered: bool
    ) -> bool:
        subjects, count = set(map(_subject, names)), len(levels)
        if not subjects.isdisjoint(_PEOPLE):
            return count > 2 or is_random
        if subjects <= _TIMES_AND_PLACES or (is_ordered and not is_random):
            return False
        if _look_like_names(levels):
            return True
        are_small = count >= _LEAST_LEVELS and self._n_rows < _LEAST_ROWS * count
        are_long = any(len(level) > _SHORT for level in levels)
        return count > MOST_NAMED_LEVELS or (are_long and (is_random or are_small))


def carried(node: Node) -> set[str]:
    """The columns whose own values appear in an expression's levels."""
    node = ungrouped(node)
    if isinstance(node, Name):
        return {node.name}
    if isinstance(node, Call) and node.function in (*FACTOR_CALLS, "I", "interaction"):
        return set().union(*map(carried, node.arguments))
    if isinstance(node, Chain) and node.operators[0] == ":":
        return set().union(*map(carried, node.children))
    return set()


def _look_like_names(levels: Sequence[str]) -> bool:
    """Mostly e-mail addresses, or names with a title, or of two or three capitalised words."""
    marked = sum(bool(_EMAIL.fullmatch(level) or _TITLED.fullmatch(level)) for level in levels)
    names = [
        words
        for words in (level.replace(",", " ").split() for level in levels)
        if 2 <= len(words) <= 3 and words[0][0].isupper() and words[-1][0].isupper()
    ]
    are_varied = len(set().union(*names)) > _WORDS_PER_NAME * max(len(names), 4)
    return max(marked, len(names) * are_varied) > 0.75 * len(levels)


def _subject(name: str) -> str:
    """What a column names: "patient" for ``PatientID``, and nothing known for ``patient_sex``."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    telling = [word for word in words if not _SUFFIX.fullmatch(word)]
    if not telling:
        return "person" if {"id", "ids", "identifier", "name", "names"}.intersection(words) else ""
    last = telling[-1]
    # A person after another word, as in education_mother, says whose trait it is.
    is_trait = len(telling) > 1 and not _SUFFIX.search(words[-1])
    known = _TIMES_AND_PLACES if is_trait else _TIMES_AND_PLACES | _PEOPLE
    spellings = last, last.removesuffix("s"), _SUFFIX.sub("", last)
    return next((each for each in spellings if each in known), "")


def _first(nodes: Sequence[Node]) -> Sequence[Node]:
    """The first argument of a term's call, without its ``by``."""
    return nodes[0].children[:1]


def _groupings(spec: ModelSpec) -> Iterator[tuple[Factor, ...]]:
    """The factors that make the groups of each random effect."""
    for term in spec.terms:
        if isinstance(term, GroupTerm) and term.kind == "random":
            yield term.groups.factors if isinstance(term.groups, Cells) else (term.groups,)


def _literals(node: Node) -> set[str]:
    if isinstance(node, Literal):
        return {tidy(level_name(node.value))}
    return set().union(*map(_literals, node.children))
