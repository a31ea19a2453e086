"""What the summary says of a copula model's dependence."""

from __future__ import annotations

from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import SpecificationWarning

from distboost._arrays import Floats
from distboost._util.messages import warn
from distboost.families.copulas.residuals import mean_scores, tau_of_intervals, tau_of_values

#: Dependence of the wrong sign is reported once it is this many standard errors from zero.
_EVIDENCE = 2.0
#: The summary lists the correlations of at most so many responses.
_MOST_LISTED = 5


def dependence_notes(family: Any, response: Floats, weights: Floats, eta: Floats) -> list[str]:
    """Of a ``Copula`` and its rows of positive weight."""
    if family.n_responses > 2:
        return _correlation_notes(family, weights, eta)
    if not family.copula.base.parameters:
        return []
    notes = [_tau_note(family, weights, eta), *_binary_notes(family, response)]
    if family.censoring == "dependent":
        notes.append(
            "No row shows both times, so their dependence rests on the families and the "
            "copula. Compare others."
        )
    elif family.copula.base.one_sided:
        for note in _wrong_sign_notes(family, response, weights, eta):
            # Such a fit is wrong for every use, so it cannot wait for the summary.
            warn(note, SpecificationWarning)
            notes.append(note)
    return notes


def _correlation_notes(family: Any, weights: Floats, eta: Floats) -> list[str]:
    if family.n_responses > _MOST_LISTED:
        return []
    copula = family.copula
    mean = np.average(copula.correlation(family.inverse_link(eta)), axis=0, weights=weights)
    parts = ", ".join(f"{mean[i, j]:.3f} ({i + 1} and {j + 1})" for i, j in copula.pairs)
    return [f"The copula's plain correlations, given the covariates, average {parts}."]


def _tau_note(family: Any, weights: Floats, eta: Floats) -> str:
    taus = family.copula.kendall_tau(family.inverse_link(eta)["theta"])
    mean, low, high = (
        f"{round(tau, 3) + 0:.3f}"
        for tau in (np.average(taus, weights=weights), taus.min(), taus.max())
    )
    spread = "in every row" if low == high else f"on average, and from {low} to {high} by row"
    note = f"Kendall's tau, given the covariates, is {mean} {spread}."
    if all(margin.continuous for margin in family.margins):
        return note
    return f"{note} It is the copula's; ties draw that of the responses towards zero."


def _binary_notes(family: Any, response: Floats) -> list[str]:
    """Two binary responses say no more than their table of four cells."""
    pairs = zip(family.margins, family.observed(response), strict=True)
    if not (family.is_exact and all(m.has_trials and o.trials.max() == 1 for m, o in pairs)):
        return []
    counts = np.bincount((response[:, :2] @ [2, 1]).astype(int), minlength=4)
    notes = [
        f"No row has {cell // 2} in the first response and {cell % 2} in the second, so the "
        "data set no limit to the strength of their dependence. Do not rely on its interval."
        for cell in np.flatnonzero(counts == 0)[:1]
    ]
    if len(family.copula.base.parameters) > 1:
        notes.append(
            "Two binary responses tell df from theta only through their covariates. The "
            "Gaussian copula is the safer choice."
        )
    return notes


def _residual_tau(
    family: Any, response: Floats, weights: Floats, eta: Floats
) -> tuple[float, float]:
    """Kendall's tau of the margins' residuals, and its standard error."""
    bounds = family.bounds(response, weights)
    # An offset can take a predictor past what the response alone suggests.
    bounds[:, 0], bounds[:, 1] = (
        np.fmin(bounds[:, 0], eta.min(0)),
        np.fmax(bounds[:, 1], eta.max(0)),
    )

    def ends(of_window: bool) -> list[Floats]:
        margins = zip(
            family._observed_margins(bounds, of_window), family.margin_slices(), strict=True
        )
        return [margin.span(response, eta[:, own])[0] for margin, (_, own) in margins]

    if family.is_exact and all(margin.continuous for margin in family.margins):
        return tau_of_values([own[:, 0] for own in ends(False)], weights)
    return tau_of_intervals(list(map(mean_scores, ends(False), ends(True))), weights)


def _wrong_sign_notes(family: Any, response: Floats, weights: Floats, eta: Floats) -> list[str]:
    tau, standard_error = _residual_tau(family, response, weights, eta)
    if family.copula.direction * tau > -_EVIDENCE * standard_error:
        return []
    has, needs, rotations = (
        ("positive", "negative", "rotation=90 or rotation=270")
        if family.copula.direction > 0
        else ("negative", "positive", "rotation=0 or rotation=180")
    )
    return [
        f"The {family.copula_name.capitalize()} copula with rotation={family.rotation} has only "
        f"{has} dependence, but that of the residuals is {needs} (Kendall's tau about "
        f"{tau:.2f}). Use {rotations}, or a Gaussian or Frank copula."
    ]
