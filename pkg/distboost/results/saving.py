"""The methods of a result that keep it, or pass it on, without its training rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from distboost._util.files import File
from distboost.families import Family
from distboost.fit.registry import ENGINES
from distboost.fit.training import TrainingData
from distboost.io.disclosure import Columns, redact
from distboost.io.records import load_record, save_record
from distboost.records import AdditiveRecord
from distboost.results.bootstrap import Bootstrap
from distboost.results.view import View

Model = TypeVar("Model", bound=type)
#: For each class of record, the classes of its model and its result. Models enter themselves.
_CLASSES: dict[type, tuple[Any, type[View]]] = {}


def opens_as(record: type, result: type[View]) -> Callable[[Model], Model]:
    """Marks the model class that a loaded fit of this kind gets, without rows."""
    return lambda model: _CLASSES.setdefault(record, (model, result))[0]


def load(path: File, *, family: str | Family | None = None) -> Any:
    """Open a file that ``save`` wrote, in this release or an earlier one. No code in it is run.

    Parameters
    ----------
    path : path or binary file
    family : Family, optional
        Needed only if the family, or a margin of the copula, is defined in Python.

    Returns
    -------
    result or Bootstrap
        Of the class that was saved. It has no training rows, so pass ``data`` to its methods.

    Raises
    ------
    ValueError
        If the file is not a model, or is cut short, altered, too large or of a newer format.
    """
    kinds = {kind: engine.record_class for kind, engine in ENGINES.items()}
    record, replicates = load_record(path, kinds, family)
    if replicates and isinstance(record, AdditiveRecord):
        return Bootstrap(record, replicates)
    model, result = next(own for cls, own in _CLASSES.items() if isinstance(record, cls))
    data = TrainingData(record.family, record.spec)
    return result(model._of(data), record, data)


class SavingMethods(View):
    def save(
        self, path: File, remove_data: bool = False, *, hide: Columns = (), show: Columns = ()
    ) -> None:
        """Write a file of JSON and arrays, with no training rows and no code, for `load`.

        Levels that may name single people are saved as digests, by which the loaded model still
        knows them. If saving fails, an older file at the path stays whole.

        Parameters
        ----------
        path : path or binary file
        remove_data : bool
            As in statsmodels, also call `remove_data` on this result. The file is the same.
        hide, show : str or list of str
            Further columns whose levels name people, and columns whose levels are to stay readable.

        Notes
        -----
        ``help("distboost.io")`` says which levels are hidden, and what else a file reveals.
        """
        save_record(self._record, path, hide=hide, show=show)
        if remove_data:
            self.remove_data(hide=hide, show=show)

    @classmethod
    def load(cls, path: File, *, family: str | Family | None = None) -> Any:
        """``distboost.load`` of ``path`` and ``family``. It never unpickles."""
        return load(path, family=family)

    def remove_data(self, *, hide: Columns = (), show: Columns = ()) -> None:
        """Forget the training rows, so that this result, or a pickle of it, is as a loaded one.

        The model and its other results keep theirs. ``hide`` and ``show`` are as in `save`.
        """
        record = redact(self._record, hide, show)
        data = TrainingData(record.family, record.spec)
        # The one change that a result allows, as statsmodels' method works in place.
        View.__init__(self, self.model._of(data), record, data)
