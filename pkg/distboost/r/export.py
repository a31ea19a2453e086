"""Results and their predictions as plain R values, which R reads without distboost or Python."""

from __future__ import annotations

import copy
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from distboost._util.r import require_r
from distboost.data.r_frames import named, to_r
from distboost.families import Copula, Family
from distboost.families.callback.custom import CustomFamily
from distboost.io.disclosure import Columns
from distboost.io.files import File, write_bytes
from distboost.records.joint import JointRecord

#: Our families that gamlss.dist has under another name, with the parameters to fix in it.
_ALIASES = {"LOGLOG": ("GB2", {"nu": 1.0, "tau": 1.0})}


def to_list(result: Any, *, hide: Columns = (), show: Columns = ()) -> Any:
    """A result as a named R list of vectors, lists and data frames. It has no training rows.

    The entries are ``family``, ``links``, ``formula``, ``response``, ``nobs``, ``mstop``, ``llf``,
    ``start``, ``params``, ``risk``, ``held_out_risk``, ``path``, ``selected`` and ``importance``,
    as on the result; for a joint fit ``converged``, ``variance_components``, ``edf``, ``aic`` and
    a frame of ``coefficients`` with 95% intervals; and for a copula model ``copula``, ``rotation``
    and ``margins``. Levels that may name single people are replaced as in a saved file,
    and ``hide`` and ``show`` are as in ``save``.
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
    if isinstance(family, Copula):
        entries["copula"], entries["rotation"] = family.copula_name, family.rotation
        entries["margins"] = [margin.name for margin in family.margins]
    return session.ListVector(to_r(entries))


def write_rds(result: Any, path: File, *, hide: Columns = (), show: Columns = ()) -> None:
    """Write ``to_list(result)`` to a file for R's ``readRDS``."""
    content = to_list(result, hide=hide, show=show)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "result.rds")
        require_r().rinterface.baseenv["saveRDS"](content, str(scratch))
        write_bytes(path, scratch.read_bytes())


def parameters(result: Any, data: Any = None, *, margin: int | None = None) -> Any:
    """Predicted parameters as an R data frame whose names are gamlss.dist's arguments.

    ``do.call(pBCT, c(list(y), parameters))`` then gives each row's cdf. ``bd`` is included where
    the family has trials, and LOGLOG comes as GB2 with ``nu`` and ``tau`` at 1.

    Parameters
    ----------
    result
        A fitted result.
    data : frame, optional
        The rows to predict for; by default the training rows.
    margin : {1, 2}, optional
        For a copula model, the margin to give. Without it the frame has all the parameters, under
        the model's names.
    """
    frozen, family = result.get_distribution(data), result.family
    if margin is not None:
        if not isinstance(family, Copula) or margin not in (1, 2):
            raise ValueError(f"margin is 1 or 2, and only for a copula model; not {margin!r}")
        frozen, family = frozen.margins[int(margin) - 1], family.margins[int(margin) - 1]
    fixed = _ALIASES[family.name][1] if family.name in _ALIASES else {}
    return require_r().DataFrame(to_r(pd.DataFrame(frozen.params | fixed)))


def gamlss_name(family: Family) -> tuple[str, dict[str, float]]:
    """The name that gamlss.dist has for a family, and the parameters to fix in it."""
    if isinstance(family, CustomFamily):
        raise ValueError(f"{family.name} is defined in Python, so R has no such family")
    return _ALIASES.get(family.name, (family.name, {}))
