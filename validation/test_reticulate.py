"""distboost called from R, in an R process of its own."""

import os
import subprocess
import sys
from pathlib import Path


def test_from_r():
    run = subprocess.run(
        ["Rscript", Path(__file__).with_name("from_r.R")],
        env=os.environ | {"RETICULATE_PYTHON": sys.executable},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    assert "distboost works from R" in run.stdout
