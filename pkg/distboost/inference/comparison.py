"""Information criteria, and tests between two fits of the same rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import stats

from distboost._arrays import Floats
from distboost._util.messages import listing
from distboost.data import Frame, Rows
from distboost.data.folds import Units
from distboost.fit.joint.weights import unit_weight
from distboost.inference.coefficients import statuses
from distboost.inference.covariance import joint_record
from distboost.records import FitRecord
from distboost.records.covariance import Covariance
from distboost.records.joint import JointRecord
from distboost.selection.ranking import check_same_scale
from distboost.terms import AdditiveTerm


class LikelihoodRatio(NamedTuple):
    """The test's ``statistic``, its ``pvalue``, and the difference in degrees of freedom."""

    statistic: float
    pvalue: float
    df_diff: float


class Vuong(NamedTuple):
    """The ``statistic`` is positive if the first fit is the closer to the truth."""

    statistic: float
    pvalue: float


def aic(record: FitRecord) -> float:
    return _criterion(joint_record(record, "The AIC"), 2.0)


def bic(record: FitRecord) -> float:
    record = joint_record(record, "The BIC")
    return _criterion(record, np.log(_covariance(record).size))


def likelihood_ratio(record: FitRecord, restricted: FitRecord) -> LikelihoodRatio:
    full, small = (_testable(own) for own in (record, restricted))
    _check_same_rows(full, small, on_training=True)
    _check_nested_families(full, small)
    if lacking := _lacking(full, small):
        raise ValueError(
            f"The restricted fit is not nested in this one, which lacks {listing(lacking)}. Call "
            "this on the larger fit; for fits that are not nested, use vuong_test or aic."
        )
    df = _test_edf(full) - _test_edf(small)
    if df < 0.5 and (
        full.selected() == small.selected() or "penalised" not in statuses(full).values()
    ):
        raise ValueError(
            "This fit has no more than the restricted one, so there is nothing to test."
        )
    # A smooth may have shrunk to the line that it is tested against.
    df = max(df, 1.0)
    statistic = max(2 * (full.llf - small.llf), 0.0)
    return LikelihoodRatio(statistic, float(stats.chi2.sf(statistic, df)), df)


def vuong(
    first: FitRecord, second: FitRecord, rows: Rows, frame: Frame, on_training: bool
) -> Vuong:
    """``frame`` has the second fit's columns of the same rows.

    On the training rows the log-likelihoods are corrected by their edf, as in the AIC.
    """
    _check_same_rows(first, second, on_training)
    excess = 0.0
    if on_training:
        what = "Without held-out data, Vuong's test"
        if joint_record(first, what).trees or joint_record(second, what).trees:
            raise ValueError(f"{what} would favour a btree(), which has seen these rows.")
        excess = joint_record(first, what).edf - joint_record(second, what).edf
        if _covariance(joint_record(first, what)).size < rows.weights.sum() / _unit(first) - 1e-6:
            raise ValueError("The fits left out gross outliers. Remove those rows and fit again.")
    theirs = second.spec.rows(frame)
    if not np.array_equal(rows.response, theirs.response, equal_nan=True):
        raise ValueError("The fits must be of the same responses, with the rows in the same order.")
    observed = first.family.observed(rows.response)
    check_same_scale([first.family, second.family], observed, "")
    own, other = first.scores(rows, ["nll"])["nll"], second.scores(theirs, ["nll"])["nll"]
    used = (rows.weights > 0) & ~np.isnan(own) & ~np.isnan(other)
    if count := int(np.count_nonzero(np.isinf(own[used]) | np.isinf(other[used]))):
        raise ValueError(f"One of the fits finds {count:,} of the rows impossible.")
    unit = unit_weight(rows, first.spec, first.family)
    weights: Floats = np.where(used, rows.weights, 0.0) / (unit or 1.0)
    units = Units.of(weights, rows.groups)
    count = weights.sum() if unit is None and rows.groups is None else units.count
    if count < 2:
        raise ValueError(f"Too few {units.noun} for Vuong's test: there are {units.count}.")
    weights, gains = weights[used], other[used] - own[used]
    deviations = gains - np.average(gains, weights=weights)
    if unit is None and rows.groups is None:
        variance = weights @ deviations**2
    else:
        variance = np.square(np.bincount(units.codes[used], weights * deviations)).sum()
    if not variance > 1e-16 * weights.sum():
        raise ValueError("The two fits give every row the same likelihood.")
    statistic = float((weights @ gains - excess) / np.sqrt(variance * count / (count - 1)))
    return Vuong(statistic, float(2 * stats.t.sf(abs(statistic), count - 1)))


def _criterion(record: JointRecord, price: float) -> float:
    return float(-2 * record.llf / _unit(record) + price * record.edf)


def _covariance(record: JointRecord) -> Covariance:
    assert record.covariance is not None
    return record.covariance


def _unit(record: FitRecord) -> float:
    return _covariance(joint_record(record, "This")).unit_weight


def _testable(record: FitRecord) -> JointRecord:
    record = joint_record(record, "A likelihood-ratio test")
    if "selected" in statuses(record).values():
        raise ValueError(
            "A likelihood-ratio test is not valid after selection. Fit both models with "
            "select=False, or use split_inference()."
        )
    covariance = _covariance(record)
    has_random = any(record.term(*pair).kind == "random" for pair in record.updates())
    if has_random or covariance.cov_type != "nonrobust" or covariance.unit_weight != 1:
        raise ValueError(
            "A likelihood-ratio test takes the rows as independent and equal, so it cannot allow "
            "for random effects, robust errors or sampling weights. Use wald_test or "
            "wald_test_terms on the larger fit."
        )
    if not record.solution.converged:
        raise ValueError("A likelihood-ratio test needs fits that have converged.")
    return record


def _test_edf(record: JointRecord) -> float:
    """A direction that is shrunken to f counts f + 3f(1 - f), as choosing f costs some too.

    With Wood's f + f(1 - f), a 5% test of a smooth rejects in 8% of samples.
    """
    return float(record.edf + 3 * np.sum(_covariance(record).test_edf - record.solution.edf))


def _lacking(full: JointRecord, small: JointRecord) -> list[str]:
    """The terms of the small fit that no term of the same parameter of the full one spans."""
    offered = dict(zip(full.family.parameters, full.candidates, strict=True))
    return [
        f"{parameter}-{small.label(j)}"
        for parameter, own in zip(small.family.parameters, small.candidates, strict=True)
        for j in own
        if not any(_spans(full.spec.terms[i], small.spec.terms[j]) for i in offered[parameter])
    ]


def _spans(term: AdditiveTerm, other: AdditiveTerm) -> bool:
    """The same term, or a smooth or factor of the columns of a simpler one."""
    if term.label == other.label or (term.monomial() and term.monomial() == other.monomial()):
        return True
    is_richer = term.kind != "linear" and term.n_coefficients > other.n_coefficients
    return is_richer and set(term.columns) == set(other.columns)


def _check_nested_families(full: JointRecord, small: JointRecord) -> None:
    links, names = full.family.links, small.family.parameters
    is_smaller = len(names) < len(links) and all(
        links.get(name) == link for name, link in small.family.links.items()
    )
    if not is_smaller and (full.family.name, links) != (small.family.name, small.family.links):
        raise ValueError(
            f"{small.family.name} is not nested in {full.family.name} with these links. "
            "Use vuong_test or aic."
        )


def _check_same_rows(first: FitRecord, second: FitRecord, on_training: bool) -> None:
    kinds = {
        (r.spec.response_names, *(margin.discrete for margin in r.family.margins))
        for r in (first, second)
    }
    if len(kinds) > 1:
        raise ValueError(
            "The fits must be of the same response, and both discrete or both continuous."
        )
    recorded = {
        (
            *((own.censored, own.truncated) for own in r.spec.schemes),
            r.training.events * on_training,
        )
        for r in (first, second)
    }
    if len(recorded) > 1:
        raise ValueError("The fits must be of the same rows, censored and truncated alike.")
    if not on_training:
        return
    facts = [
        (own.nobs, own.total_weight, own.response_mean, own.response_sd)
        for own in (first.training, second.training)
    ]
    sizes = {_covariance(r).size for r in (first, second) if isinstance(r, JointRecord)}
    if not np.allclose(facts[0], facts[1], rtol=1e-10, atol=0) or np.ptp([*sizes] or [0]) > 1e-6:
        raise ValueError(
            f"The fits are not of the same rows and weights: they have {facts[0][0]:,} and "
            f"{facts[1][0]:,} rows. Drop those with missing values or gross outliers before "
            "fitting both."
        )
