"""How trees are boosted: what the user chose, and what follows from the number of rows."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

from distboost import _core
from distboost._runtime import whole_number
from distboost._saved import require, saved_value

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
        return cls._checked(kind, members, nu, splits, batch_size, seed)

    @classmethod
    def _checked(
        cls, kind: str, members: int, nu: Any, splits: Any, batch_size: Any, seed: Any
    ) -> Scheme:
        if isinstance(nu, bool) or not isinstance(nu, Real) or not 0 < float(nu) <= 1:
            raise ValueError(f"nu must be a number above 0 and at most 1, not {nu!r}")
        if splits is not None:
            splits = whole_number("splits", splits, least=1, most=_core.MOST_SPLITS)
        if batch_size is not None:
            batch_size = whole_number("batch_size", batch_size, least=2)
        return cls(
            kind, members, float(nu), splits, batch_size, whole_number("seed", seed, least=0)
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Any) -> Scheme:
        kind, members = saved_value(saved, "kind", str), saved_value(saved, "members", int)
        require(kind in _DEFAULT_NU and 1 <= members <= _FOLDS, "scheme")
        splits, batch_size = (
            saved_value(saved, n, int, type(None)) for n in ("splits", "batch_size")
        )
        nu, seed = saved_value(saved, "nu", float, int), saved_value(saved, "seed", int)
        return cls._checked(kind, members, nu, splits, batch_size, seed)
