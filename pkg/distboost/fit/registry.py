"""The engines, by the kind of record that each makes."""

from __future__ import annotations

from typing import Any

from distboost.fit.adaptive.engine import AdaptiveTrees
from distboost.fit.engine import Engine
from distboost.fit.joint.engine import JointFit
from distboost.fit.steps.engine import SmallSteps
from distboost.fit.trees.engine import BoostedTrees
from distboost.records import FitRecord

ENGINES: dict[str, type[Engine[Any]]] = {
    engine.record_class.kind: engine
    for engine in (JointFit, SmallSteps, BoostedTrees, AdaptiveTrees)
}


def engine_of(record: FitRecord) -> Any:
    """An `Engine`, and for an additive record an `AdditiveEngine`."""
    return ENGINES[record.kind].of(record)
