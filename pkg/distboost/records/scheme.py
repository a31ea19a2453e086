"""How trees are boosted: what the user chose, and what follows from the number of rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from distboost import _core
from distboost._util.arguments import checked_nu, checked_seed, whole_number
from distboost._util.saved import require

MOST_ROUNDS = 1_000_000
#: Up to this many rows a fit is the mean of several that each leave out a fold.
MOST_ROWS_FOR_FOLDS = 50_000
_FOLDS = 5
_PAPER_SPLITS = 4
_DEFAULT_NU = {"folds": 0.1, "holdout": 0.2, "plain": 0.1}


@dataclass(frozen=True)
class Scheme:
    """``kind`` is "folds", "holdout" or, for the paper's scheme with nothing held out, "plain"."""

    kind: str
    members: int
    nu: float
    #: None where the fit decides as it goes.
    splits: int | None
    batch_size: int | None
    seed: int

    @classmethod
    def choose(
        cls,
        n_rows: int | None,
        n_units: int,
        *,
        has_mstop: bool,
        nu: Any,
        splits: Any,
        batch_size: Any,
        seed: Any,
    ) -> Scheme:
        """The scheme for what a user passed to ``fit``.

        ``n_rows`` is None if the rows are streamed. Units are rows or whole groups.
        """
        kind = "folds" if n_rows and n_rows <= MOST_ROWS_FOR_FOLDS else "holdout"
        if has_mstop and batch_size is not None:
            kind, splits = "plain", _PAPER_SPLITS if splits is None else splits
        members = min(_FOLDS, n_units) if kind == "folds" else 1
        nu = _DEFAULT_NU[kind] if nu is None else nu
        return cls(kind, members, nu, splits, batch_size, seed).checked()

    def checked(self) -> Scheme:
        splits, batch_size = self.splits, self.batch_size
        if splits is not None:
            splits = whole_number("splits", splits, least=1, most=_core.MOST_SPLITS)
        if batch_size is not None:
            batch_size = whole_number("batch_size", batch_size, least=2)
        nu, seed = checked_nu(self.nu), checked_seed(self.seed)
        return Scheme(self.kind, self.members, nu, splits, batch_size, seed)

    def validate(self) -> None:
        require(self.checked().kind in _DEFAULT_NU and 1 <= self.members <= _FOLDS, "kind")
