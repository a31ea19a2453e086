"""Any family of gamlss.dist, computed by R."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from distboost._arrays import Floats
from distboost._util.r import r_script, require_r
from distboost.data.r_frames import to_floats, to_r
from distboost.families import support as supports
from distboost.families.base import NamedFamily
from distboost.families.callback.density import Parameters
from distboost.families.callback.family import CallbackFamily
from distboost.families.callback.start import quantile_rows
from distboost.families.links import LINK_RANGES
from distboost.families.sample import Sample

#: The least and greatest response of the families whose own check allows too much.
_ENDS = {
    **dict.fromkeys(("GB2", "IGAMMA", "PARETO2", "PARETO2o"), (0, np.inf)),
    **dict.fromkeys(("PARETO", "PARETO1o"), (1, np.inf)),
    **{f"MN{levels}": (1, levels) for levels in (3, 4, 5)},
}
#: In these nu is the order of a Bessel function. R takes memory in proportion to it, and crashes
#: beyond 2 ** 31.
_BESSEL, _LARGEST_ORDER = ("GIG", "SI", "SICHEL", "ZASICHEL", "ZISICHEL"), 1e5

_call_r = r_script(__file__)


def family(name: str, links: Mapping[str, str] | None = None) -> RFamily:
    """A family of gamlss.dist, for those that ``distboost.family`` does not have.

    R computes its density on the calling thread, so fits are far slower than native ones.

    Parameters
    ----------
    name : str
        Such as ``"ST5"``, ``"SICHEL"`` or ``"ZIBI"``.
    links : dict, optional
        The link of each parameter that should not have its default.

    Notes
    -----
    R gives the density, cdf and quantiles. The rest is derived as for a ``CustomFamily``, with the
    same limits. R's mean and variance serve for many rows, once that has confirmed them on a few.

    - R is called many times for each step, so a fit is slow, and cross-validated small steps very
      slow.
    - Parameters that gamlss does not estimate, as in LNO and NET, stay at their defaults.
    - Some functions of gamlss.dist 6.1-1 mix up the rows of a vector: dZIBI, dZABI, dZAP, pGG and
      others. Each function is probed for that, and called row by row if it fails.
    - A saved model holds the family's name. Loading looks it up among gamlss.dist's families, so it
      needs R.
    """
    return RFamily(name, links)


class RFamily(CallbackFamily, NamedFamily):
    """A family that gamlss.dist computes, as ``distboost.r.family`` makes it."""

    kind = "r"
    has_cdf = True

    def __init__(self, name: str, links: Mapping[str, str] | None = None) -> None:
        require_r("gamlss.dist")
        known = list(_call_r("family_names"))
        if not isinstance(name, str) or name not in known:
            close = get_close_matches(str(name).upper(), known, n=3)
            hint = f" The nearest are {', '.join(close)}." if close else ""
            raise ValueError(f"gamlss.dist has no family {name!r}.{hint}")
        described = map(list, _call_r("describe", name))
        parameters, defaults, positive, (kind,), (has_trials,), allowed = described
        if not isinstance(links, Mapping | None) or not set(links or {}) <= set(parameters):
            raise ValueError(
                f"links must be a dict for any of {', '.join(parameters)}, the parameters of "
                f"the {name} family, not {links!r}"
            )
        default_links = dict(zip(parameters, defaults, strict=True))
        support = _support(name, kind, has_trials, allowed)
        super().__init__(name, default_links | dict(links or {}), support)
        # What R's functions accept, whichever links were chosen.
        for parameter, link in default_links.items():
            lower, upper = LINK_RANGES[link]
            self.domains[parameter] = max(lower, 0) if parameter in positive else lower, upper
        self.hurdle = parameters[-1] if name.startswith("ZA") else None
        if name in _BESSEL:
            self.domains["nu"] = -_LARGEST_ORDER, _LARGEST_ORDER
        self._vectorised = {prefix: self._is_vectorised(prefix) for prefix in "dpq"}

    def __repr__(self) -> str:
        return f"r.family({self.name!r}, links={self.links})"

    def log_density(self, y: Floats, parameters: Parameters) -> Floats:
        return self._evaluate("d", y, parameters, log=True)

    def cdf(self, y: Floats, parameters: Parameters) -> Floats:
        return self._evaluate("p", y, parameters)

    def quantile(self, q: Floats, parameters: Parameters, *, upper: bool) -> Floats:
        return self._evaluate("q", 1 - q if upper else q, parameters)

    def moment(self, name: str, parameters: Parameters) -> Floats | None:
        vectors = {own: to_r(values) for own, values in parameters.items()}
        values = to_floats(_call_r("moment", self.name, name == "mean", **vectors))
        return values if values.shape == parameters[self.parameters[0]].shape else None

    def guesses(self, sample: Sample) -> dict[str, float]:
        # R's recipes know no weights, so they get evenly spaced quantiles.
        columns = dict(zip(("y", "bd"), quantile_rows(sample, self.has_trials).T, strict=False))
        values = _call_r("initial", self.name, to_r(self.parameters), to_r(columns))
        return {k: v for k, v in zip(self.parameters, values, strict=True) if np.isfinite(v)}

    def _is_vectorised(self, prefix: str) -> bool:
        """Some functions give every row the first row's parameters, as dZIBI does at 0."""
        x = np.array([0.3, 1.0, 0.0, -0.6, 2.0, 1.4, 0.8] * 2)
        x = x[(supports.UNIT if prefix == "q" else self.support).contains(x)]
        parameters: Parameters = {"bd": np.arange(3.0, 3 + len(x))} if self.has_trials else {}
        for name, (lower, _) in self.domains.items():
            # Rising values, of both signs where the parameter may have them.
            parameters[name] = max(lower, -0.43) + np.linspace(0.2, 0.8, len(x))
        return bool(self._call("is_vectorised", prefix, x, parameters)[0])

    def _call(self, how: str, prefix: str, x: Floats, parameters: Parameters, **log: bool) -> Any:
        vectors = {name: to_r(values) for name, values in parameters.items()}
        return _call_r(how, prefix, self.name, to_r(x), **vectors, **log)

    def _evaluate(self, prefix: str, x: Floats, parameters: Parameters, **log: bool) -> Floats:
        how = "all_rows" if self._vectorised[prefix] else "row_by_row"
        values = self._call(how, prefix, x, parameters, **log)
        if len(values) != len(x):
            raise ValueError(f"gamlss.dist's {prefix}{self.name} did not give a value for each row")
        return to_floats(values)


def _support(name: str, kind: str, has_trials: bool, allowed: list[float]) -> supports.Support:
    """``allowed`` has those of -1, 0, 1 and 2 that pass the family's own check."""
    if kind == "discrete":
        lower, upper = _ENDS.get(name, (min(allowed), np.inf))
        if lower == 0:
            return supports.TRIALS if has_trials else supports.COUNTS
        description = f"a count from {lower:g} " + ("on" if upper == np.inf else f"to {upper}")
        return supports.Support(
            description, lower, upper,
            lambda y: supports.COUNTS.contains(y) & (lower <= y) & (y <= upper), "", discrete=True,
        )  # fmt: skip
    if kind != "mixed":
        ends = -np.inf if -1 in allowed else 0, np.inf if 2 in allowed else 1
        return supports.between(*_ENDS.get(name, ends))
    if 2 in allowed:
        return supports.NON_NEGATIVE
    return replace(
        supports.CLOSED_UNIT,
        description=f"between 0 and 1, or exactly {' or '.join(f'{end:g}' for end in allowed)}",
        contains=lambda y: supports.UNIT.contains(y) | np.isin(y, allowed),
        atoms=tuple(allowed),
    )
