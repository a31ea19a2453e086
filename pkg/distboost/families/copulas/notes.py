"""What the summary says of a copula model's dependence."""

from __future__ import annotations

from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import SpecificationWarning

from distboost._arrays import Floats, Ints
from distboost._util.messages import warn
from distboost._util.sums import Most
from distboost.families.copulas.residuals import mean_scores, tau_of_intervals, tau_of_values

#: Dependence of the wrong sign is reported once it is this many standard errors from zero.
_EVIDENCE = 2.0
#: The summary lists the correlations of at most so many responses.
_MOST_LISTED = 5


def dependence_sums(
    family: Any, response: Floats, weights: Floats, eta: Floats, bounds: Floats
) -> dict[str, Any]:
    """Of a ``Copula`` and some of its rows of positive weight."""
    copula, sums = family.copula, {"weight": weights.sum()}
    if family.n_responses > _MOST_LISTED or (
        family.n_responses == 2 and not copula.base.parameters
    ):
        return {}
    if family.n_responses > 2:
        correlations = copula.correlation(family.inverse_link(eta))
        return sums | {"correlations": np.tensordot(weights, correlations, 1)}
    taus = copula.kendall_tau(family.inverse_link(eta)["theta"])
    sums["tau"] = weights @ taus, Most(-taus.min()), Most(taus.max())
    if family.is_exact and all(margin.has_trials for margin in family.margins):
        sums["trials"] = Most(max(own.trials.max() for own in family.observed(response)))
        sums["cells"] = np.bincount((response[:, :2] > 0) @ [2, 1], minlength=4)
    if family.censoring != "dependent" and copula.base.one_sided:
        tau, standard_error = _residual_tau(family, response, weights, eta, bounds.copy())
        sums["residual"] = np.array([tau, 1.0]) / max(standard_error, 1e-100) ** 2
    return sums


def dependence_notes(family: Any, sums: dict[str, Any]) -> list[str]:
    if not sums:
        return []
    if family.n_responses > 2:
        return _correlation_notes(family, sums["correlations"] / sums["weight"])
    notes = [_tau_note(family, sums["weight"], *sums["tau"])]
    if "cells" in sums and sums["trials"].value == 1:
        notes += _binary_notes(family, sums["cells"])
    if family.censoring == "dependent":
        notes.append(
            "No row shows both times, so their dependence rests on the families and the "
            "copula. Compare others."
        )
    elif family.copula.base.one_sided:
        for note in _wrong_sign_notes(family, *sums["residual"]):
            # Such a fit is wrong for every use, so it cannot wait for the summary.
            warn(note, SpecificationWarning)
            notes.append(note)
    return notes


def _correlation_notes(family: Any, mean: Floats) -> list[str]:
    pairs = family.copula.pairs
    parts = ", ".join(f"{mean[i, j]:.3f} ({i + 1} and {j + 1})" for i, j in pairs)
    return [f"The copula's plain correlations, given the covariates, average {parts}."]


def _tau_note(family: Any, weight: float, total: float, lowest: Most, highest: Most) -> str:
    taus = total / weight, -lowest.value, highest.value
    mean, low, high = (f"{round(tau, 3) + 0:.3f}" for tau in taus)
    spread = "in every row" if low == high else f"on average, and from {low} to {high} by row"
    note = f"Kendall's tau, given the covariates, is {mean} {spread}."
    if all(margin.continuous for margin in family.margins):
        return note
    return f"{note} It is the copula's; ties draw that of the responses towards zero."


def _binary_notes(family: Any, counts: Ints) -> list[str]:
    """Two binary responses say no more than their table of four cells."""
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
    family: Any, response: Floats, weights: Floats, eta: Floats, bounds: Floats
) -> tuple[float, float]:
    """Kendall's tau of the margins' residuals, and its standard error."""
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


def _wrong_sign_notes(family: Any, total: float, precision: float) -> list[str]:
    """The parts' taus are averaged by their precisions."""
    if family.copula.direction * total >= -_EVIDENCE * np.sqrt(precision):
        return []
    tau = total / precision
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
