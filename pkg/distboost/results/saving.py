"""The methods of a result that keep it, or pass it on, without its training rows."""

from __future__ import annotations

import importlib
from typing import Any

from distboost.families import Family
from distboost.io.disclosure import discreet
from distboost.io.files import File
from distboost.io.records import save_record


class SavingMethods:
    model: Any
    record: Any

    def save(self, path: File, remove_data: bool = False) -> None:
        """Write a file of JSON and arrays, with no training rows and no code, for `load`.

        If saving fails, an older file at the path stays whole.

        Parameters
        ----------
        path : path or binary file
        remove_data : bool
            As in statsmodels, also call `remove_data` on this result. The file is the same.
        """
        save_record(self.record, path)
        if remove_data:
            self.remove_data()

    @classmethod
    def load(cls, path: File, *, family: str | Family | None = None) -> Any:
        """The same as `distboost.load`. Unlike statsmodels' method, it never unpickles."""
        return importlib.import_module("distboost.models.loading").load(path, family=family)

    def remove_data(self) -> None:
        """Forget the training rows, so that this result, or a pickle of it, is as a loaded one.

        The model and its other results keep theirs.
        """
        self.record = discreet(self.record)
        self.model = self.model.without_rows(self.record.family, self.record.spec)
