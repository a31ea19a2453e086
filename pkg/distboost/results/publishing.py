"""A paper's table of coefficients and its forest plot, of one fit or of several side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from distboost._util.arguments import as_list, check_choice
from distboost.plots import forest
from distboost.plots.canvas import Figure
from distboost.records import FitRecord
from distboost.results.coefficient_layout import coefficient_layout
from distboost.results.effect_table import Wording, effect_table
from distboost.results.journal import JournalTable
from distboost.results.number_format import checked_digits, interval_writer
from distboost.results.view import View


def coefficient_table(
    results: Any,
    *,
    terms: str | Sequence[str] | None = None,
    parameter: str | Sequence[str] | None = None,
    labels: Mapping[Any, str] | None = None,
    per: Mapping[str, float] | None = None,
    ratios: bool | str = True,
    alpha: float = 0.05,
    across: str = "model",
    digits: int | None = None,
    title: str = "",
) -> JournalTable:
    """The effects of joint fits with their intervals, and each factor against its first level.

    Parameters
    ----------
    results : result, list or dict
        A dict's keys head the columns.
    terms : str or list of str, optional
        The terms to show, in this order. A column's name stands for all its terms, and ``"1"`` for
        the intercept. By default, all that are in use.
    parameter : str or list of str, optional
        By default, all.
    labels : dict, optional
        Words to print in place of responses, columns, levels and terms.
    per : dict, optional
        The step that a slope is given for, such as ``{"age": 10}``.
    ratios : bool or "hazard"
        Give ratios under a log or logit link, and a constant parameter on its own scale. "hazard"
        gives hazard ratios in place of time ratios, for EXP or a Weibull with a constant shape.
    alpha : float
        The intervals have the level 1 - alpha.
    across : {"model", "parameter"}
        What stands side by side.
    digits : int, optional
        The decimals. By default two, and more where an interval is narrow.
    title : str
        The caption.

    Returns
    -------
    JournalTable
        Its ``frame`` has ``model``, ``parameter``, ``meaning``, ``scale``, ``term``, ``level``,
        ``kind``, ``status``, ``estimate``, ``lower``, ``upper``, ``se`` (on the link scale),
        ``pvalue``, and the whole term's ``edf`` and ``term_pvalue``.

    Notes
    -----
    The table's entries mean the following.

    Ratio, rate ratio, risk ratio, odds ratio
        The exponential of a coefficient under a log or logit link. For ``LOGNO`` it is a ratio of
        medians.
    Constant
        A parameter with no terms, on its own scale.
    reference
        A factor's first level. Levels are sorted, so write ``C(arm, levels=c("placebo", "drug"))``
        to choose it. A selected factor is also set against it here, though ``params`` centres it.
    A dagger
        The data chose the term. Its interval is given the selection, and it has no p-value. To test
        a term, put it in ``keep()``.
    P
        For a level, against the reference. Beside a factor's or a smooth's name, for the whole
        term.
    copies of A
        The allele that a variant from a genotype file counts.
    edf
        A smooth has no single coefficient; draw it with ``plot_effect``.
    Log-likelihood, AIC
        Left out beside random effects, where the groups are counted, and with robust errors, which
        a note names.
    not estimable, no interval
        Other terms span the column; the data do not bound the estimate, as the summary explains.
    """
    check_choice("across", across, ("model", "parameter"))
    wording = Wording(alpha, ratios, labels, per, terms, parameter)
    return coefficient_layout(_records(results), wording, across, checked_digits(digits), title)


def plot_forest(
    results: Any, *, digits: int | None = None, ax: Any = None, **options: Any
) -> Figure:
    """Plot the slopes and levels of ``coefficient_table()``, with a panel for each parameter.

    Ratios share a logarithmic axis, and an open marker is a selected term.

    Parameters
    ----------
    results, digits
        As in ``coefficient_table()``.
    ax : Axes or list of Axes, optional
        Where to draw.
    **options
        Its ``terms``, ``parameter``, ``labels``, ``per``, ``ratios`` and ``alpha``.
    """
    wording, writer = Wording(**options), partial(interval_writer, digits=checked_digits(digits))
    return forest.plot_forest(effect_table(_records(results), wording), wording.alpha, writer, ax)


class PublishingMethods(View):
    def coefficient_table(self, **options: Any) -> JournalTable:
        """``distboost.coefficient_table`` of this fit, with the same ``options``."""
        return coefficient_table(self, **options)

    def plot_forest(self, **options: Any) -> Figure:
        """``distboost.plot_forest`` of this fit, with the same ``options``."""
        return plot_forest(self, **options)


def _records(results: Any) -> dict[str, FitRecord]:
    if isinstance(results, Mapping):
        named = {str(name): result for name, result in results.items()}
    elif isinstance(results, View):
        named = {"": results}
    else:
        named = {f"Model {i}": result for i, result in enumerate(as_list(results), 1)}
    if not named or not all(isinstance(result, View) for result in named.values()):
        raise TypeError("Give what fit() returns, or a list or a dict of such results.")
    return {name: result._record for name, result in named.items()}
