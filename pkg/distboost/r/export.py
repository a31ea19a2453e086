"""Results and their predictions as plain R values, which R reads without distboost or Python."""

from __future__ import annotations

import copy
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from distboost._util.files import File, write_bytes
from distboost._util.r import require_r
from distboost.data.r_frames import named, to_r
from distboost.families.classes import ClassFamily
from distboost.io.disclosure import Columns
from distboost.r.margins import counterpart
from distboost.records.joint import JointRecord


def to_list(result: Any, *, hide: Columns = (), show: Columns = ()) -> Any:
    """A result as a named R list of vectors, lists and data frames. It has no training rows.

    The entries are ``family``, ``links``, ``formula``, ``response``, ``nobs``, ``mstop``, ``llf``,
    ``start``, ``params``, ``risk``, ``held_out_risk``, ``path``, ``selected`` and ``importance``,
    as on the result; for a joint fit ``converged``, ``variance_components``, ``edf``, ``aic`` and
    a frame of ``coefficients`` with 95% intervals; and for a copula model ``copula``, ``rotation``
    and ``margins``; where they apply, ``censored``, ``truncated`` and ``classes`` by response.
    Levels that may name single people are replaced as in a saved file, and ``hide`` and ``show``
    are as in ``save``.
    """
    session, result = require_r(), copy.copy(result)
    result.remove_data(hide=hide, show=show)
    family, spec, params = result.family, result.model.spec, result.params
    entries = {
        "family": family.name,
        "links": family.links,
        "formula": spec.formula,
        "response": spec.response_names,
        "nobs": result.nobs,
        "mstop": result.mstop,
        "llf": result.llf,
        "start": result.start,
        "params": named(to_r(params), params.index),
        "risk": result.risk,
        "held_out_risk": result.held_out_risk,
        "path": result.path,
        "selected": result.selected,
        "importance": result.importance(),
    }
    if isinstance(result._record, JointRecord):
        entries["converged"] = result._record.solution.converged
        entries["variance_components"] = result.variance_components()
        limits = result.conf_int()
        columns = {"se": result.bse, "lower": limits[0], "upper": limits[1], "p": result.pvalues}
        table = pd.DataFrame({"estimate": params, **columns})
        entries["coefficients"] = table.reset_index(names="name")
        entries |= {"edf": result.edf, "aic": result.aic}
    if family.n_responses > 1:
        entries["copula"], entries["rotation"] = family.copula_name, family.rotation
        entries["margins"] = [margin.name for margin in family.margins]
    if not family.is_exact:
        entries["censored"] = [scheme.censored for scheme in family.schemes]
        entries["truncated"] = [scheme.truncated for scheme in family.schemes]
    named_margins = zip(spec.response_names, family.margins, strict=True)
    if classes := {name: m.names for name, m in named_margins if isinstance(m, ClassFamily)}:
        entries["classes"] = classes
    return session.ListVector(to_r(entries))


def write_rds(result: Any, path: File, *, hide: Columns = (), show: Columns = ()) -> None:
    """Write ``to_list(result)`` to a file for R's ``readRDS``.

    Parameters
    ----------
    result
        A fitted result.
    path : str or path
    hide, show : str or list of str
        As in ``save``.
    """
    content = to_list(result, hide=hide, show=show)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "result.rds")
        require_r().rinterface.baseenv["saveRDS"](content, str(scratch))
        write_bytes(path, scratch.read_bytes())


def parameters(result: Any, data: Any = None, *, margin: int | None = None) -> Any:
    """Predicted parameters as an R data frame whose names are gamlss.dist's arguments.

    ``do.call(pBCT, c(list(y), parameters))`` then gives each row's cdf. ``bd`` is included where
    the family has trials, and LOGLOG comes as GB2 with ``nu`` and ``tau`` at 1. GEV and GPD have
    the names of evd, and TW those of mgcv's ``ldTweedie``.

    Parameters
    ----------
    result
        A fitted result.
    data : frame, optional
        The rows to predict for; by default the training rows.
    margin : int, optional
        For a copula model, the margin to give, from 1. Without it the frame has all the parameters,
        under the model's names.

    Notes
    -----
    evd and mgcv take one shape at a time, so use ``mapply``. As with every prediction, the
    parameters are those before censoring and truncation.
    """
    frozen, family = result.get_distribution(data), result.family
    if margin is not None:
        if family.n_responses == 1 or margin not in range(1, family.n_responses + 1):
            raise ValueError(
                f"margin is 1, 2 or so on, and only for a copula model; not {margin!r}"
            )
        frozen, family = frozen.margins[int(margin) - 1], family.margins[int(margin) - 1]
    columns = frozen.params
    if family.n_responses == 1:
        own = counterpart(family)
        columns = {own.arguments.get(name, name): v for name, v in columns.items()} | own.fixed
    return require_r().DataFrame(to_r(pd.DataFrame(columns)))
