"""The compiled core: the fastest build that this processor runs, or ``DISTBOOST_BUILD``."""

import importlib
import os
from typing import Any

from distboost._cpu import best

BUILD = os.environ.get("DISTBOOST_BUILD", best)
if BUILD not in (best, "baseline"):
    raise ImportError(
        f"DISTBOOST_BUILD={BUILD!r} cannot run here; use one of {sorted({best, 'baseline'})}"
    )

_extension = importlib.import_module(f"distboost._core_{BUILD}")
FILE = _extension.__file__


def __getattr__(name: str) -> Any:
    return getattr(_extension, name)
