"""The embedded R session, started when it is first needed.

The bridge uses rpy2's low level, which is quick and ignores the user's conversion rules.
"""

from __future__ import annotations

import importlib
from functools import cache
from importlib import resources
from typing import Any


@cache
def require(*packages: str) -> Any:
    """``rpy2.robjects``, once R runs and has these packages. The error says what to install."""
    robjects = _start()
    for package in packages:
        if not call("frames", "is_installed", package)[0]:
            raise ImportError(
                f'This needs the R package {package}. In R, run install.packages("{package}"); '
                f"or with conda, install r-{package} from conda-forge."
            )
    return robjects


def call(script: str, function: str, *args: Any, **named: Any) -> Any:
    """Call a function of this folder's ``<script>.R``.

    These files are the only R code that is ever parsed. Users' values reach them as arguments.
    """
    return _environment(script)[function](*args, **named)


@cache
def _environment(name: str) -> Any:
    base = require().rinterface.baseenv
    environment = base["new.env"](parent=base)
    source = resources.files(__package__).joinpath(f"{name}.R").read_text(encoding="utf-8")
    base["eval"](base["parse"](text=source), environment)
    return environment


def _start() -> Any:
    try:
        importlib.import_module("rpy2")
    except ImportError as error:
        raise ImportError(
            'distboost.r needs R and rpy2. Install R, then run: pip install "distboost[r]"'
        ) from error
    try:
        return importlib.import_module("rpy2.robjects")
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise ImportError(
            "distboost.r could not start R. Install R (from r-project.org, or r-base from "
            "conda-forge) and put it on the PATH, or set R_HOME to the folder that `R RHOME` "
            f"prints. rpy2 said: {error}"
        ) from error
