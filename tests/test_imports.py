"""What import-linter cannot see: late imports and slow libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import distboost as db
from distboost.data.calls import GenotypeArray


def test_the_package_imports_itself_only_at_the_top_of_a_module():
    hidden = []
    for path in Path(db.__file__).parent.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        for node in set(ast.walk(tree)) - set(tree.body):
            imports = isinstance(node, ast.Import | ast.ImportFrom) or (
                isinstance(node, ast.Call)
                and getattr(node.func, "attr", getattr(node.func, "id", "")) == "import_module"
            )
            if imports and "distboost" in ast.unparse(node):
                hidden.append(path.name)
    # It chooses among the compiled builds.
    assert hidden == ["_core.py"]


FRESH_PROCESS = """
import gc, sys, threadpoolctl
import distboost as db

assert not {"scipy", "statsmodels"} & set(sys.modules)
import pandas as pd

assert pd.read_feather(sys.argv[2], use_threads=False).rs1.dtype == "genotype"
assert "distboost" in [pool["internal_api"] for pool in threadpoolctl.threadpool_info()]
assert isinstance(db.load(sys.argv[1]), db.BoostedGAMLSSResults)
from distboost import *

assert gc.isenabled() and dir(db) == sorted(db.__all__)
assert not {"bed_reader", "distributed", "matplotlib", "rpy2", "sklearn"} & set(sys.modules)
"""


def test_a_fresh_process_imports_only_what_it_uses(normal_fit, tmp_path):
    normal_fit.save(tmp_path / "model")
    pd.DataFrame({"rs1": GenotypeArray(np.int8([0, 2]))}).to_feather(tmp_path / "calls")
    paths = tmp_path / "model", tmp_path / "calls"
    subprocess.run([sys.executable, "-c", FRESH_PROCESS, *paths], check=True)
