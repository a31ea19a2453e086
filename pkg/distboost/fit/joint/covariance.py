"""The covariance that a joint fit's record keeps, of the kind that was asked for."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.messages import listing, quoted
from distboost.fit.joint.reliability import untrusted
from distboost.fit.joint.roots import Roots
from distboost.fit.joint.rows import AllRows, FittedRows
from distboost.fit.joint.run import Run
from distboost.fit.joint.sandwich import Clusters, default_cov_type, nested_pairs, robust_spread
from distboost.fit.joint.shrinkage import log_variances, smooth_tests
from distboost.fit.training import TrainingData
from distboost.records.covariance import Covariance, SparseRoot
from distboost.records.joint import JointRecord
from distboost.records.linear_maps import params_matrix, places

#: With fewer clusters, their scores' spread is itself too uncertain.
_FEW_CLUSTERS = 15
#: From this ratio of variances on, a 95% interval covers less than 92%.
_OVERDISPERSED = 1.25


def covariance_of(
    record: JointRecord, fitted: Run, data: TrainingData
) -> tuple[Covariance, list[str]]:
    """With the summary's sentences about it."""
    labels = data.clusters or data.sample.groups
    rows = AllRows(record, fitted, data.sample.frame, None if labels is None else labels.codes)
    settings = record.settings.covariance
    cov_type = settings.cov_type or default_cov_type(rows)
    clusters = None
    if cov_type == "cluster":
        assert labels is not None
        clusters = Clusters.of(rows, len(labels.levels))
        if clusters.count < 2 and settings.cov_type is None:
            clusters, cov_type = None, "nonrobust"
        elif clusters.count < 2:
            raise ValueError(
                f"Too few groups for clustered standard errors: there are {clusters.count}."
            )
    nested = set() if clusters is None else nested_pairs(rows)
    roots, size = Roots(fitted, nested), rows.size
    root, spread, notes = roots.root, None, []
    if cov_type != "nonrobust":
        spread = robust_spread(rows, roots, replace(settings, cov_type=cov_type), clusters, nested)
        values, vectors = np.linalg.eigh(spread)
        root = root @ (vectors * np.sqrt(np.maximum(values, 0.0)))
        notes += _robust_notes(record, roots, cov_type, clusters)
    elif any(record.prespecified):
        notes += _overdispersion(rows)
    test_edf, statistics = smooth_tests(record, roots, spread)
    for i, pair in enumerate(record.updates()):
        if (factor := fitted.problem.inflation.get(pair, 1.0)) > 1:
            root = root.copy()
            root[places(record)[pair]] *= np.sqrt(factor)
            statistics[i] /= factor
            name = quoted(f"{record.family.parameters[pair[0]]}-{record.label(pair[1])}")
            notes.append(
                f"The standard errors of {name} are widened by {np.sqrt(factor) - 1:.0%}, for the "
                "confounding that the trees may have left."
            )
    doubted = np.zeros(len(root), np.bool_)
    for mask, reason in untrusted(rows, roots):
        if (mask & ~doubted).any():
            notes.append(_untrusted_note(record, mask & ~doubted, reason))
            doubted |= mask
    covariance = Covariance(
        root, SparseRoot.of(roots.large), roots.smoothing, fitted.out["is_observed"], cov_type,
        0 if clusters is None else clusters.count, size, fitted.unit,
        np.flatnonzero(doubted).astype(np.int32),
        *log_variances(record, roots, size), test_edf, statistics,
    )  # fmt: skip
    return covariance, notes


def _robust_notes(
    record: JointRecord, roots: Roots, cov_type: str, clusters: Clusters | None
) -> list[str]:
    notes = [f"Standard errors are robust ({cov_type})."]
    if clusters is not None:
        caution = " With so few, they tend to be too small." * (clusters.count < _FEW_CLUSTERS)
        notes = [f"Standard errors are clustered, by {clusters.count:,} groups.{caution}"]
    large = [p for p in roots.sparse_pairs if record.term(*p).kind != "random"]
    if labels := list(dict.fromkeys(record.label(j) for _, j in large)):
        notes.append(f"Those within the large terms still rest on the model: {listing(labels)}.")
    return notes


def _overdispersion(rows: AllRows) -> list[str]:
    """Counts whose family has no scale may vary more than it allows, and then tests mislead."""
    record = rows.record
    if len(record.start) > 1 or not getattr(record.family, "discrete", False):
        return []
    (squares, total), products = rows.total(_score_moments)
    if not total > 0:
        return []
    ratio = squares / total
    contrast = np.array([1.0, -ratio])
    error = np.sqrt(max(contrast @ products @ contrast, 0.0)) / total
    if ratio < _OVERDISPERSED or ratio - 2 * error < 1:
        return []
    return [
        f"The response varies {ratio:.1f} times as much as {record.family.name} allows, so the "
        'standard errors are too small. Use cov_type="HC1", or a family with overdispersion.'
    ]


def _score_moments(rows: FittedRows) -> tuple[Floats, Floats]:
    """The weighted sums and products of the squared scores and the information."""
    columns = np.array([rows.scores[:, 0] ** 2, rows.curvatures[:, 0]])
    return columns @ rows.weights, (columns * rows.weights) @ columns.T


def _untrusted_note(record: JointRecord, mask: Bools, reason: str) -> str:
    if mask.all():
        return f"No standard error is given, as {reason}."
    weights, owners = params_matrix(record)
    names = {
        name
        if j < 0 or record.term(k, j).kind in ("linear", "factor")
        else f"{record.family.parameters[k]}-{record.label(j)}": None
        for name, (k, j), share in zip(
            record.params().index, owners, abs(weights) @ mask, strict=True
        )
        if share
    }
    return f"No standard error is given for {listing(list(names))}, as {reason}."
