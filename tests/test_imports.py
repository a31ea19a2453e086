"""What import-linter cannot see: imports that are late, and libraries that are slow."""

import ast
import subprocess
import sys
from pathlib import Path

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


def test_slow_and_optional_libraries_are_not_imported():
    late = {"bed_reader", "cattrs", "distributed", "matplotlib", "rpy2", "sklearn"}
    script = f"import sys, distboost; print(sorted({late} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
