"""What import-linter cannot see: late imports, slow libraries, and which names are public."""

import ast
import re
import subprocess
import sys
from pathlib import Path

from statsmodels.base.model import Model, Results

import distboost as db


def test_the_package_imports_itself_only_at_the_top_of_a_module():
    hidden = []
    for path in Path(db.__file__).parent.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        for node in set(ast.walk(tree)) - set(tree.body):
            imports = isinstance(node, ast.Import | ast.ImportFrom) or (
                isinstance(node, ast.Call) and "import_module" in ast.unparse(node.func)
            )
            if imports and "distboost" in ast.unparse(node):
                hidden.append(path.name)
    # It chooses among the compiled builds.
    assert hidden == ["_core.py"]


FRESH_PROCESS = """
import gc, sys, threadpoolctl
import distboost as db

assert not {"pandas", "scipy", "statsmodels"} & set(sys.modules)
assert "distboost" in [pool["internal_api"] for pool in threadpoolctl.threadpool_info()]
assert isinstance(db.load(sys.argv[1]), db.BoostedGAMLSSResults)
from distboost import *

assert gc.isenabled() and dir(db) == sorted(db.__all__)
assert not {"bed_reader", "distributed", "matplotlib", "rpy2", "sklearn"} & set(sys.modules)
"""


def test_a_fresh_process_imports_only_what_it_uses(normal_fit, tmp_path):
    normal_fit.save(tmp_path / "model")
    subprocess.run([sys.executable, "-c", FRESH_PROCESS, tmp_path / "model"], check=True)


def test_the_manual_shows_every_public_name_of_the_package_its_models_and_its_results():
    root = Path(__file__).parents[1]
    pages = {root / "README.md", *root.glob("docs/*.md")} - {root / "docs/architecture.md"}
    shown = set(re.findall(r"\w+", " ".join(page.read_text(encoding="utf-8") for page in pages)))
    classes = [own for name in db.__all__ if isinstance(own := getattr(db, name), type)]
    # Families also have the methods by which the layers above use them.
    facades = [own for own in classes if own.__module__.split(".")[1] in ("models", "results")]
    names = {*db.__all__, *(name for own in facades for name in dir(own))}
    # statsmodels' tools ask for these.
    inherited = {*dir(Model), *dir(Results), "default_model_infos", "resid_response"}
    assert not {name for name in names - shown - inherited if not name.startswith("_")}
