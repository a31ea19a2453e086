"""The methods of a result that show how the covariates act."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from distboost._util.arguments import as_list
from distboost.diagnostics import effects, marginal
from distboost.diagnostics.bands import Bands
from distboost.diagnostics.classes import shown_classes
from distboost.diagnostics.observed import observed_values
from distboost.diagnostics.quantities import read_quantities
from distboost.diagnostics.scenarios import Conditioning
from distboost.plots.canvas import Figure, note_omitted, room_for
from distboost.plots.effects import plot_effects, plot_marginal_effects
from distboost.plots.surfaces import plot_map
from distboost.records.random_effects import chosen_effects, for_population, with_random_effects
from distboost.results.bands import asked_bands
from distboost.results.labels import labelled_meanings, said
from distboost.results.view import View

#: How many terms, and how many covariates, are plotted if none is named.
_MOST_TERMS, _MOST_COLUMNS = 24, 6


class EffectMethods(View):
    """Each table has a plot that takes the same arguments. None needs the training rows."""

    def effect(
        self,
        term: str,
        parameter: str | Sequence[str] | None = None,
        data: Any = None,
        *,
        at: Mapping[str, Any] | None = None,
        points: int = 100,
        interval: str | None = "auto",
        bootstrap: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """What a term adds to a parameter's predictor, on the link scale.

        A factor's level has its value in ``params``, and a line is centred. For trees it is the
        change in the predictor as one feature moves from its typical value, with the others held
        at theirs.

        Parameters
        ----------
        term : str
            A term's label, or a column's name for the sum of the terms in that column alone.
        parameter : str or list of str, optional
            By default, each parameter whose formula has the term.
        data : frame, optional
            Rows at which to take the effect. By default a grid over the training range.
        at : dict, optional
            A value or several for some of the term's columns, in place of their grid.
        points : int
            The size of the grid along each number column.
        interval : {"auto", "pointwise", "simultaneous", None}
            1 - ``alpha`` confidence limits for each point, or for all of a parameter's at once.
            They need a joint fit, for which "auto" is pointwise. A term not in use has NaN.
        bootstrap : optional
            What `bootstrap` returned. In their place it gives pointwise bands of the shrunken
            estimate, which are neither confidence intervals nor prediction intervals.

        Returns
        -------
        DataFrame
            The term's columns, ``parameter``, ``effect``, and perhaps ``lower`` and ``upper``.

        Notes
        -----
        With small steps, ``bols`` has its own intercept. A curve ``by`` a factor is the difference
        from the first level's if the main curve stands beside it, and always with small steps.
        ``btree()`` is shown over the two columns that it splits on most, or those in ``at``.
        """
        return effects.term_effect(
            self._record, term, parameter, self._given(data),
            at=at, points=points, bands=self._term_bands(interval, bootstrap, alpha),
        )  # fmt: skip

    def plot_effect(
        self,
        term: str | Sequence[str] | None = None,
        parameter: str | Sequence[str] | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        points: int = 100,
        interval: str | None = "auto",
        bootstrap: Any = None,
        alpha: float = 0.05,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
    ) -> Figure:
        """Plot `effect` for one term or several; by default for all in use, up to the best 24.

        A rug marks the training rows. A surface is dotted where its band includes zero.

        Parameters
        ----------
        term : str or list of str, optional
            Labels of terms, or names of columns.
        parameter, at, points, interval, bootstrap, alpha
            As in ``effect()``.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        """
        most, bands = room_for(ax, _MOST_TERMS), self._term_bands(interval, bootstrap, alpha)
        shown = effects.effect_tables(
            self._record, term, parameter, most, at=at, points=points, bands=bands
        )
        meant, words = labelled_meanings(self._record, labels), partial(said, labels)
        figure = plot_effects(shown, meant, bands.caption, self._rug(None), words, ax)
        if term is None:
            note_omitted(figure, most, len(effects.useful_pairs(self._record, parameter)), "terms")
        return figure

    def marginal_effect(
        self,
        x: str,
        quantity: Any = None,
        *,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        over: Any = None,
        response: str | None = None,
        points: int = 50,
        max_rows: int | None = 500,
        seed: int = 0,
        random_effects: bool | str = "auto",
        interval: str | None = "auto",
        bootstrap: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """A quantity of the predicted distribution, as one covariate runs over its range.

        Parameters
        ----------
        x : str
            The covariate.
        quantity : str, tuple, callable or a list of these
            A parameter's name, ``"params"``, ``"mean"``, ``"median"``, ``"var"``, ``"std"`` or
            ``"kendall_tau"``; ``("quantile", p)``, ``("zscore", y)``, ``("below", c)`` or
            ``("above", c)``, where a ``c`` for each response asks for all at once;
            ``("survival", t)``, ``("hazard", t)``, ``("cumulative_hazard", t)`` or
            ``("restricted_mean", t)``, where ``t`` may be a list; ``"prob"`` or
            ``("prob", class)``; or a function of the frozen distribution. By default the mean, or
            for OL and MN each class's probability.
        by : str, optional
            A column with a line for each group. With ``over``, each line averages the group's own
            rows, and the model need not read the column.
        at : dict, optional
            Values at which to hold covariates. For ``x`` and ``by`` it may give several.
        over : frame, optional
            Rows over which to average the other covariates. Without it they are held at their
            training medians and commonest levels.
        response : str, optional
            Which of several responses a mean, quantile or probability is of. By default, each.
        points : int
            The size of the grid.
        max_rows, seed : int
            Of a group with more rows, a random sample of this many is used. None uses all.
        random_effects
            As in `contrast`: by default, a joint fit's curve is that of all groups together.
        interval, bootstrap, alpha
            As in `effect`. A simultaneous band is for one quantity in one group.

        Returns
        -------
        DataFrame
            ``x``, any ``by``, ``quantity``, ``value``, and perhaps ``lower`` and ``upper``.

        Notes
        -----
        ``"below"`` and ``"above"`` are strict. ``"linear"`` gives all predictors, and
        ``"correlation"`` those of a Gaussian or Student copula. The hazard is the density over the
        survival, or at a point mass Pr(T = t) / Pr(T >= t). The restricted mean is the mean of
        min(T, t). A value in ``at`` well outside a smooth's training range gives
        ``db.ExtrapolationWarning``.
        """
        quantities = read_quantities(self._record, quantity, response)
        conditioning = Conditioning(by, at, self._given_people(over, by, at), max_rows, seed)
        random = chosen_effects(self._record, random_effects, at, x, by)
        record = with_random_effects(self._record, random)
        bands = asked_bands(self._record, interval, bootstrap, alpha, random)
        return marginal.marginal_effect(record, [x], quantities, conditioning, points, bands)

    def plot_marginal_effect(
        self,
        x: str | Sequence[str] | None = None,
        quantity: Any = None,
        *,
        alpha: float = 0.05,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot `marginal_effect` along one covariate or several; by default the best six.

        Of more than 21 lines, only the highest and the lowest are named. A line breaks off, with a
        note, where its quantity is not finite.

        Parameters
        ----------
        x : str or list of str, optional
            The covariates, each with its own panels.
        quantity, alpha
            As in ``marginal_effect()``.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``marginal_effect()``.
        """
        useful = marginal.useful_columns(self._record, options.get("by"))
        names = useful[:_MOST_COLUMNS] if x is None else as_list(x)
        if not names:
            raise ValueError("There is no covariate to plot along.")
        quantity, omitted = shown_classes(self._record, quantity)
        tables = [self.marginal_effect(name, quantity, alpha=alpha, **options) for name in names]
        bands = asked_bands(
            self._record, options.get("interval", "auto"), options.get("bootstrap"), alpha
        )
        named, rug = [self._named(own, labels) for own in tables], self._rug(options.get("over"))
        figure = plot_marginal_effects(named, bands.caption, rug, partial(said, labels), ax)
        if x is None:
            note_omitted(figure, len(names), len(useful), "covariates")
        if omitted:
            figure.suptitle(omitted, fontsize="medium")
        return figure

    def map_table(
        self,
        x: str | None = None,
        y: str | None = None,
        quantity: Any = None,
        *,
        at: Mapping[str, Any] | None = None,
        locations: Any = None,
        response: str | None = None,
        points: int = 100,
    ) -> pd.DataFrame:
        """A quantity of the predicted distribution over two coordinates.

        Parameters
        ----------
        x, y : str, optional
            The coordinates. By default, the two most useful number columns.
        locations : frame, optional
            Places with their own covariates, such as a raster, in which ``at`` sets the rest.
            Without it, a grid on which the other covariates are typical.
        quantity, at, response, points
            As in `marginal_effect`.

        Returns
        -------
        DataFrame
            ``x``, ``y``, ``quantity`` and ``value``.
        """
        names = marginal.leading_columns(self._record, [x, y])
        quantities = read_quantities(self._record, quantity, response)
        rows = self._given(locations)
        given = () if rows is None else rows.columns
        record = for_population(self._record, "auto", at, *names, *given)
        return marginal.map_table(record, names, quantities, at, rows, points)

    def plot_map(
        self,
        x: str | None = None,
        y: str | None = None,
        quantity: Any = None,
        *,
        labels: Mapping[Any, str] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Figure:
        """Plot `map_table`.

        Parameters
        ----------
        x, y, quantity
            As in ``map_table()``.
        labels : dict, optional
            Words to draw in place of responses, columns, levels, terms and quantities.
        ax : Axes or list of Axes, optional
            Where to draw.
        **options
            The other arguments of ``map_table()``.
        """
        quantity, omitted = shown_classes(self._record, quantity)
        table = self._named(self.map_table(x, y, quantity, **options), labels)
        figure = plot_map(table, partial(said, labels), ax)
        if omitted:
            figure.suptitle(omitted, fontsize="medium")
        return figure

    def _named(self, table: pd.DataFrame, labels: Mapping[Any, str] | None) -> pd.DataFrame:
        """With what each parameter means in place of its name, and the user's words."""
        meant = {name: own.label for name, own in labelled_meanings(self._record, labels).items()}
        names = "|".join(map(re.escape, self._record.spec.response_names))
        response = re.compile(rf"(?:(?<=of )|(?<=Pr\()|(?<=, ))(?:{names})(?= [<>=]| at |$)")
        for own in table["quantity"].unique():
            meant.setdefault(own, response.sub(lambda found: said(labels, found[0]), own))
        return table.assign(quantity=table["quantity"].map({**meant, **(labels or {})}))

    def _rug(self, data: Any) -> Callable[[str], pd.Series]:
        return partial(observed_values, self._record.spec, self._rows_to_show(data))

    def _term_bands(self, interval: Any, bootstrap: Any, alpha: float) -> Bands:
        """A calibration leaves the terms as they were."""
        return asked_bands(replace(self._record, calibration=None), interval, bootstrap, alpha)
