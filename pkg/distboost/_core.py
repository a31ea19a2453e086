"""The compiled core: the fastest build that this processor runs, or ``DISTBOOST_BUILD``."""

import importlib
import os
from typing import Any

from distboost._cpu import built, supported

BUILDS = [name for name in [*supported.split(), "baseline"] if name in built.split()]
if not BUILDS:
    raise ImportError(f"distboost was built only for {built}, which this processor cannot run")
BUILD = os.environ.get("DISTBOOST_BUILD", BUILDS[0])
if BUILD not in BUILDS:
    raise ImportError(f"DISTBOOST_BUILD={BUILD!r} cannot run here; use one of {BUILDS}")

_extension = importlib.import_module(f"distboost._core_{BUILD}")
FILE = _extension.__file__


def __getattr__(name: str) -> Any:
    return getattr(_extension, name)
