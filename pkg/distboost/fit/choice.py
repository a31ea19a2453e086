"""From the arguments of an additive model's methods to the engine that they ask for."""

from __future__ import annotations

from typing import Any

from distboost._util.arguments import check_choice
from distboost.fit.engine import AdditiveEngine
from distboost.fit.joint.engine import JointFit
from distboost.fit.steps.engine import SmallSteps
from distboost.formula import ModelSpec
from distboost.records.joint import JointSettings
from distboost.records.settings import Settings, checked_start


def choose_engine(
    spec: ModelSpec,
    step: Any,
    mstop: Any,
    nu: Any,
    method: Any,
    stabilization: Any,
    start: Any,
    select: Any = True,
) -> AdditiveEngine[Any]:
    """``"auto"`` is the joint step, unless the call gives something that only small steps have."""
    check_choice("step", step, ("auto", "joint", "optimal", "fixed"))
    if select not in (True, False):
        raise ValueError(f"select must be True or False, not {select!r}")
    arguments = {"mstop": mstop, "nu": nu, "method": method, "stabilization": stabilization}
    given = [name for name, value in arguments.items() if value is not None]
    if step == "joint" and given:
        raise ValueError(f'{given[0]} is for small steps: leave it out, or give step="optimal".')
    if step in ("auto", "joint") and not given:
        return JointFit(JointSettings(bool(select), checked_start(start, spec.parameters)))
    if not select:
        raise ValueError(f"select=False needs the joint step, so leave out {[*given, 'step'][0]}.")
    return SmallSteps(small_steps(spec, step, nu, method, stabilization, start))


def small_steps(
    spec: ModelSpec, step: Any, nu: Any, method: Any, stabilization: Any, start: Any
) -> Settings:
    if any(spec.kept):
        raise ValueError("keep() needs the joint step: small steps select and shrink every term.")
    refuse_trees(spec, "Small steps", "Use plain fit(), or BoostedSoftTrees.")
    if any(term.kind == "ridge" for term in spec.terms):
        raise ValueError(
            "ridge() needs the joint step, which estimates its penalty. Use plain fit()."
        )
    return Settings.checked(
        spec.parameters,
        nu,
        "noncyclic" if method is None else method,
        "optimal" if step == "auto" else step,
        start,
        "none" if stabilization is None else stabilization,
    )


def refuse_trees(spec: ModelSpec, what: str, advice: str) -> None:
    if any(term.kind == "tree" for term in spec.terms):
        raise ValueError(f"{what} cannot take btree(). {advice}")
