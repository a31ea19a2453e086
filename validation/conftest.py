"""The checks here need live R: run them with validation/run. A missing R fails them."""

import numpy as np
import pytest


@pytest.fixture(scope="session")
def r():
    """rpy2's R session, with gamlss.dist and mboost attached."""
    from distboost._util.r import require_r

    session = require_r("gamlss.dist", "mboost").r
    session("suppressPackageStartupMessages({library(gamlss.dist); library(mboost)})")
    return session


@pytest.fixture(scope="session")
def in_r(r):
    """Runs R code on the frame `d`. The code ends in a list of numeric arrays."""
    from rpy2.robjects import default_converter, pandas2ri

    def in_r(code, frame):
        with (default_converter + pandas2ri.converter).context() as conversion:
            r.assign("d", conversion.py2rpy(frame))
        return [np.array(value) for value in r(f"suppressPackageStartupMessages({{{code}}})")]

    return in_r
