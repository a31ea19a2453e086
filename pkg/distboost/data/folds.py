"""What resampling draws, and which rows a fold trains on and holds out."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from distboost._arrays import Bools, Floats, Ints
from distboost._util.arguments import checked_seed, whole_number
from distboost.data.columns import Labels

DEFAULT_FOLDS = 10
_MOST_FOLDS = 100_000
_DEFAULT_COUNTS = {"kfold": DEFAULT_FOLDS, "bootstrap": 25, "subsampling": 25, "time": 5}
_NAMES = {
    "kfold": "folds",
    "bootstrap": "bootstrap samples",
    "subsampling": "subsamples",
    "time": "time-ordered folds",
}


@dataclass(frozen=True, eq=False)
class Units:
    """Rows of positive weight or whole groups. A draw says how often each row's unit was drawn."""

    #: Each row's unit, in the order of the rows or of the groups' levels; -1 if its weight is zero.
    codes: Ints
    count: int
    noun: str

    @classmethod
    def of(cls, weights: Floats, groups: Labels | None) -> Units:
        used = weights > 0
        if groups is None:
            return cls(np.where(used, used.cumsum() - 1, -1), int(used.sum()), "rows")
        codes = np.full(len(weights), -1)
        distinct, codes[used] = np.unique(groups.codes[used], return_inverse=True)
        return cls(codes, len(distinct), "groups")

    def require(self, least: int, purpose: str, advice: str = "") -> None:
        if self.count < least:
            raise ValueError(f"Too few {self.noun} for {purpose}: there are {self.count}.{advice}")

    def by_row(self, values: Ints) -> Ints:
        """A value for each unit, spread over its rows."""
        return np.append(values, 0)[self.codes]

    def bootstrap(self, seed: int, number: int) -> Ints:
        drawn = stream(seed, number).integers(self.count, size=self.count)
        return self.by_row(np.bincount(drawn, minlength=self.count))

    def half(self, seed: int, number: int, side: int = 0) -> Ints:
        """Half the units, rounded down. Sides 0 and 1 of one number share none."""
        places = stream(seed, number).permutation(self.count)
        return self.by_row((places // (self.count // 2) == side).astype(np.intp))

    def exchange(self, random: np.random.Generator) -> Ints:
        """For each row, one to take its values from: each group's come from one other group.

        The rows of that group are taken in a random order, and again if there are too few.
        """
        sources, used = np.arange(len(self.codes)), np.flatnonzero(self.codes >= 0)
        takers, givers = (
            rows[np.argsort(self.codes[rows], kind="stable")]
            for rows in (used, random.permutation(used))
        )
        own, sizes = self.codes[takers], np.bincount(self.codes[used])
        starts, other = sizes.cumsum() - sizes, random.permutation(self.count)[own]
        places = np.arange(len(used)) - starts[own]
        sources[takers] = givers[starts[other] + places % sizes[other]]
        return sources

    def deal(self, ends: Sequence[int], random: np.random.Generator) -> tuple[Ints, list[int]]:
        """Folds as runs of shuffled rows, cut after ``ends`` many units: the order and the cuts.

        Every row must have a positive weight.
        """
        order = random.permutation(len(self.codes))
        if self.noun == "rows":
            return order, list(ends)
        ranks = random.permutation(self.count)[self.codes[order]]
        pieces = np.searchsorted(ends, ranks, side="right")
        cuts = np.bincount(pieces).cumsum()[: len(ends)]
        return order[np.argsort(pieces, kind="stable")], cuts.tolist()


@dataclass(frozen=True, eq=False)
class Copies:
    """Rows whose whole weights count people, who are drawn one by one as `Units` are.

    A draw says what to multiply each row's weight by.
    """

    weights: Floats

    def require(self, least: int, purpose: str) -> None:
        if (count := int(self.weights.sum())) < least:
            raise ValueError(f"Too few rows for {purpose}: there are {count}.")

    def bootstrap(self, seed: int, number: int) -> Floats:
        total = self.weights.sum()
        return self._shares(stream(seed, number).multinomial(int(total), self.weights / total))

    def half(self, seed: int, number: int, side: int = 0) -> Floats:
        random, left = stream(seed, number), self.weights.astype(np.int64)
        size = int(left.sum()) // 2
        first = random.multivariate_hypergeometric(left, size)
        return self._shares(
            random.multivariate_hypergeometric(left - first, size) if side else first
        )

    def _shares(self, counts: Ints) -> Floats:
        return np.where(self.weights > 0, counts / np.maximum(self.weights, 1), 0.0)


def stream(seed: int, number: int) -> np.random.Generator:
    """The random numbers of one resample, which no worker or order of work can change."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))


@dataclass(frozen=True, eq=False)
class Fold:
    """Two weight vectors on the shared design."""

    weights: Floats
    held_out: Floats
    #: The fold's own terms, if they were screened on its training rows.
    candidates: tuple[tuple[int, ...], ...] | None = None


@dataclass(frozen=True)
class Folds:
    """A way to hold out rows, to pass as ``cv``. The name alone, as ``cv="time"``, works too.

    If the model has ``groups``, each kind takes whole groups where it says rows below.

    Parameters
    ----------
    kind : {"kfold", "bootstrap", "subsampling", "time"}
        Random folds; rows drawn with replacement, or a random half, with the rest held out; or
        consecutive blocks, each predicted from all before it. Time follows the order of the
        rows, or that of the groups, which must then be numbers, dates or ordered categories.
    count : int, optional
        How many fits: 10, 25, 25 or 5 by default, or fewer if there are too few groups.

    Notes
    -----
    ``cv`` may also be a scikit-learn splitter, or a list of (train, test) row numbers. A splitter
    gets the response, so ``StratifiedKFold`` spreads rare events, and it gets any groups as its
    third argument.

    Each row keeps its weight. Each fold finds its own start, terms and smoothing parameters, but
    knots and factor levels come from all rows. A fold that fails raises ``db.ResampleError``, which
    names it.
    """

    kind: str = "kfold"
    count: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in tuple(_DEFAULT_COUNTS):
            kinds = ", ".join(f'"{kind}"' for kind in _DEFAULT_COUNTS)
            raise ValueError(f"cv must be a count, a splitter or one of {kinds}; not {self.kind!r}")
        if self.count is not None:
            whole_number("cv", self.count, least=2 if self.kind == "kfold" else 1, most=_MOST_FOLDS)


def is_own_cv(cv: Any, validation: Any) -> bool:
    """Whether ``cv`` is not the default, in which case there must be no validation rows."""
    own = cv is not None and not (isinstance(cv, Real) and cv == DEFAULT_FOLDS)
    if own and validation is not None:
        raise ValueError("Give cv or validation, not both.")
    return own


def make_folds(
    cv: Any,
    weights: Floats,
    kept: Bools,
    seed: int,
    groups: Labels | None = None,
    response: Floats | None = None,
) -> list[Fold]:
    """Folds from a count, a `Folds` or its kind, a scikit-learn style splitter, or row numbers.

    Splitters and (train, test) pairs number the caller's rows, before ``kept`` dropped any.
    ``response`` has a column for each response, for splitters that stratify by it.
    """
    seed = checked_seed(seed)
    if cv is None or isinstance(cv, str):
        cv = Folds() if cv is None else Folds(cv)
    elif not (isinstance(cv, Folds) or hasattr(cv, "split") or np.iterable(cv)):
        count = whole_number("cv", cv, least=2)
        cv = Folds("kfold", None if count == DEFAULT_FOLDS else count)
    if isinstance(cv, Folds):
        return _own_folds(cv, weights, groups, seed)
    pairs = _split(cv, kept, groups, response) if hasattr(cv, "split") else cv
    folds = [_fold_from_rows(number, pair, weights, kept) for number, pair in enumerate(pairs, 1)]
    if not folds:
        raise ValueError("cv gave no folds")
    return folds


def describe_folds(cv: Any, count: int, groups: Labels | None) -> str:
    """As in "chosen by cross-validation on 10 folds"."""
    kind = cv.kind if isinstance(cv, Folds) else cv if isinstance(cv, str) else "kfold"
    own = isinstance(cv, Folds | str | Real | None)
    return f"{count} {_NAMES[kind]}" + " of whole groups" * (own and groups is not None)


def _own_folds(cv: Folds, weights: Floats, groups: Labels | None, seed: int) -> list[Fold]:
    units, count = Units.of(weights, groups), int(cv.count or _DEFAULT_COUNTS[cv.kind])
    if groups is not None and cv.count is None and cv.kind in ("kfold", "time"):
        count = min(count, max(units.count, 2) - (cv.kind == "time"))
    advice = " Give a smaller cv."
    if cv.kind == "kfold":
        units.require(count, f"{count}-fold cross-validation", advice)
        places = np.argsort(np.random.default_rng(seed).permutation(units.count))
        fold_of = units.by_row(places % count)
        return [Fold(weights * (fold_of != k), weights * (fold_of == k)) for k in range(count)]
    if cv.kind == "time":
        if groups is not None and not groups.ordered:
            raise ValueError(
                'cv="time" needs groups with an order: numbers, dates or ordered categories.'
            )
        units.require(count + 1, f"{count} time-ordered folds", advice)
        block = units.by_row(np.arange(units.count) * (count + 1) // units.count)
        return [Fold(weights * (block < k), weights * (block == k)) for k in range(1, count + 1)]
    units.require(2, _NAMES[cv.kind])
    draw = units.bootstrap if cv.kind == "bootstrap" else units.half
    draws = (draw(seed, number) for number in itertools.count())
    folds = (Fold(weights * counts, weights * (counts == 0)) for counts in draws)
    # A bootstrap sample of a few groups may hold them all.
    return list(itertools.islice((fold for fold in folds if fold.held_out.any()), count))


def _split(splitter: Any, kept: Bools, groups: Labels | None, response: Floats | None) -> Any:
    # A dropped row takes its neighbour's group and response, so that it makes no class of its own.
    nearest = np.maximum(np.cumsum(kept) - 1, 0)
    y = None if response is None else response[nearest].squeeze()
    return splitter.split(np.zeros((len(kept), 1)), y, groups and groups.codes[nearest])


def _fold_from_rows(number: int, pair: Any, weights: Floats, kept: Bools) -> Fold:
    if not isinstance(pair, Collection) or len(pair) != 2:
        raise ValueError(f"Fold {number} of cv is not a pair of training and held-out rows")
    train, test = pair

    def weigh(rows: Any, role: str) -> Floats:
        try:
            positions = np.arange(len(kept))[np.asarray(rows)]
        except IndexError as error:
            raise ValueError(
                f"The {role} rows of fold {number} are not rows of the data"
            ) from error
        part = np.bincount(positions, minlength=len(kept))[kept] * weights
        if not part.any():
            raise ValueError(f"Fold {number} has no {role} rows")
        return part

    fold = Fold(weigh(train, "training"), weigh(test, "held-out"))
    if (fold.weights * fold.held_out).any():
        raise ValueError(f"Fold {number} holds out rows that it also trains on")
    return fold
