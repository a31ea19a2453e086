"""The embedded R session, started when it is first needed.

The bridge uses rpy2's low level, which is quick and ignores the user's conversion rules.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any


@cache
def require_r(*packages: str) -> Any:
    """``rpy2.robjects``, once R runs and has these packages. The error says what to install."""
    robjects = _start()
    is_installed = robjects.rinterface.baseenv["requireNamespace"]
    for package in packages:
        if not is_installed(package, quietly=True)[0]:
            raise ImportError(
                f'This needs the R package {package}. In R, run install.packages("{package}"); '
                f"or with conda, install r-{package} from conda-forge."
            )
    return robjects


def r_script(module: str) -> Callable[..., Any]:
    """What calls, by name, the functions of the R file that lies beside a module's ``__file__``.

    These files are the only R code that is ever parsed. Users' values reach them as arguments.
    """
    path = Path(module).with_suffix(".R")
    return lambda function, /, *args, **named: _environment(path)[function](*args, **named)


@cache
def _environment(path: Path) -> Any:
    base = require_r().rinterface.baseenv
    environment = base["new.env"](parent=base)
    base["eval"](base["parse"](text=path.read_text(encoding="utf-8")), environment)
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
