"""Wald tests of linear hypotheses and of whole terms."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import patsy
from scipy import sparse, stats
from statsmodels.stats.contrast import ContrastResults

from distboost._arrays import Bools, Floats
from distboost._util.messages import listing, warn
from distboost.inference.coefficients import statuses
from distboost.inference.covariance import Posterior
from distboost.records import FitRecord
from distboost.records.linear_maps import params_matrix

#: A term with more free coefficients is a set of strata, and `term_table` does not test it.
_MOST_TESTED = 500


def t_test(record: FitRecord, r_matrix: Any, use_t: bool | None) -> ContrastResults:
    posterior = Posterior(record, "t_test")
    weights, values, is_valid = _hypotheses(posterior, r_matrix)
    effect, sd = weights @ posterior.mean, np.sqrt(posterior.variances(weights))
    sd[sd == 0] = np.nan
    t = np.where(is_valid, (effect - values) / sd, np.nan)
    if posterior.use_t if use_t is None else use_t:
        df = posterior.degrees_of_freedom(weights, use_t=True)
        return ContrastResults(effect=effect, t=t, sd=sd, df_denom=df)
    return ContrastResults(effect=effect, statistic=t, sd=sd, distribution="norm")


def wald_test(record: FitRecord, r_matrix: Any, use_f: bool | None) -> ContrastResults:
    posterior = Posterior(record, "wald_test")
    weights, values, is_valid = _hypotheses(posterior, r_matrix)
    use_f = posterior.use_t if use_f is None else use_f
    statistic, rank, df = _wald(posterior, weights, values, use_f)
    statistic = statistic if is_valid.all() else np.nan
    if use_f:
        return ContrastResults(F=statistic / max(rank, 1), df_num=rank, df_denom=df)
    return ContrastResults(
        statistic=statistic, df_denom=rank, distribution="chi2", dist_args=(rank,)
    )


def term_table(record: FitRecord) -> pd.DataFrame:
    """For each term in use, named ``<parameter>-<term>``, the test that it has no effect.

    The ``statistic`` is F if `Posterior.use_t`, and else chi-squared. It is NaN for terms that
    selection chose, for random effects and for constrained terms.
    """
    posterior = Posterior(record, "A test of terms")
    record, covariance = posterior.record, posterior.record.covariance
    assert covariance is not None
    (weights, owners), status = params_matrix(record), statuses(record)
    rows_of: dict[Any, list[int]] = {}
    for row, pair in enumerate(owners):
        rows_of.setdefault(pair, []).append(row)
    entries, rows = {pair: i for i, pair in enumerate(record.updates())}, {}
    for (k, j), own in rows_of.items():
        if (i := entries.get((k, j))) is None:
            continue
        statistic = rank = df = np.nan
        if status[k, j] == "kept" and len(own) <= _MOST_TESTED:
            statistic, rank, df = _wald(posterior, weights[own], 0.0, posterior.use_t)
        elif status[k, j] == "penalised" and np.isfinite(posterior.variances(weights[own])).all():
            statistic, rank = covariance.statistics[i], max(covariance.test_edf[i], 1.0)
            df = np.median(posterior.degrees_of_freedom(weights[own]))
        if np.isnan(statistic):
            rank = df = pvalue = np.nan
        elif posterior.use_t:
            statistic /= rank
            pvalue = stats.f.sf(statistic, rank, df)
        else:
            pvalue = stats.chi2.sf(statistic, rank)
        parameter, label = record.family.parameters[k], record.label(j)
        rows[f"{parameter}-{label}"] = (
            parameter, label, status[k, j], record.solution.edf[i], statistic, pvalue, rank, df
        )  # fmt: skip
    columns = "parameter term status edf statistic pvalue df_constraint df_denom".split()  # noqa: SIM905
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), dtype=str), columns)


def _hypotheses(posterior: Posterior, r_matrix: Any) -> tuple[sparse.csr_array, Floats, Bools]:
    """Each one's weights, its value under the null, and whether it may be tested."""
    record = posterior.record
    names, status = record.params().index.tolist(), statuses(record)
    weights, owners = params_matrix(record)
    # patsy compiles a pattern of all the names that it is given, and a model may have thousands.
    typed = [i for i, name in enumerate(names) if name in r_matrix] if type(r_matrix) is str else []
    named = typed or list(range(len(names)))
    try:
        constraint = patsy.DesignInfo([names[i] for i in named]).linear_constraint(r_matrix)
    except (patsy.PatsyError, ValueError, TypeError, IndexError, RecursionError) as error:
        raise ValueError(
            f"r_matrix must be text in the names of params ({listing(names, 4)}), such as "
            f'"{names[-1]} = 0", or a matrix with {len(names):,} columns: '
            f"{getattr(error, 'message', error)}"
        ) from None
    if not (np.isfinite(constraint.coefs).all() and np.isfinite(constraint.constants).all()):
        raise ValueError("r_matrix must hold finite numbers.")
    is_barred = (constraint.coefs != 0) & [status.get(owners[i]) != "kept" for i in named]
    if is_barred.any():
        barred = [names[i] for i in compress(named, is_barred.any(axis=0))]
        warn(
            f"There is no p-value for {listing(barred)}, as only kept lines and factors have one. "
            "See keep(), wald_test_terms() and split_inference()."
        )
    combined = sparse.csr_array(constraint.coefs) @ weights[named]
    return combined, constraint.constants[:, 0], ~is_barred.any(axis=1)


def _wald(
    posterior: Posterior, weights: sparse.csr_array, values: Any, use_t: bool
) -> tuple[float, int, float]:
    """The chi-squared statistic, the rank of the constraints, and the denominator's df."""
    sd, clusters = np.sqrt(posterior.variances(weights)), posterior.n_clusters
    if np.isnan(sd).any() or not sd.any():
        return np.nan, weights.shape[0], np.nan
    # A coefficient that other terms span is zero, and no constraint.
    stays = np.flatnonzero(sd)
    z = (weights @ posterior.mean - values)[stays] / sd[stays]
    weights = weights[stays] / sd[stays, None]
    vectors, lengths, _ = np.linalg.svd(posterior.root(weights), full_matrices=False)
    rank = int(np.count_nonzero(lengths > 1e-11 * lengths[0]))
    if clusters and (rank >= clusters or lengths[rank - 1] < 1e-7):
        return np.nan, rank, np.nan
    whitening = (vectors[:, :rank] / lengths[:rank]).T
    dfs = posterior.degrees_of_freedom(sparse.csr_array(whitening) @ weights, use_t)
    df = float(dfs.min())
    if 2 < df < dfs.max():
        # Fai and Cornelius match the mean of F to that of the squared t statistics.
        mean = np.mean(dfs / (dfs - 2))
        df = float(2 * mean / (mean - 1))
    return float(np.square(whitening @ z).sum()), rank, df
