"""The checks here need live R: run them with validation/run. A missing R fails them."""

import pytest


@pytest.fixture(scope="session")
def r():
    """rpy2's R session, with gamlss.dist and mboost attached."""
    from distboost._util.r import require_r

    session = require_r("gamlss.dist", "mboost").r
    session("suppressPackageStartupMessages({library(gamlss.dist); library(mboost)})")
    return session
