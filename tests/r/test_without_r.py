"""What the bridge says where R or rpy2 is missing."""

import subprocess
import sys

import pytest

import distboost as db
from distboost._util.r import require_r
from distboost.io.families import family_from_dict


@pytest.fixture(autouse=True)
def forget_the_session():
    require_r.cache_clear()


def test_the_package_works_without_importing_rpy2():
    script = """
import importlib, pkgutil, sys, distboost
for module in pkgutil.walk_packages(distboost.__path__, "distboost."):
    if "._core_" not in module.name:
        importlib.import_module(module.name)
distboost.BoostedGAMLSS([1.0, 2, 4, 3], [1.0, 2, 3, 4]).fit(1).summary()
assert "rpy2" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "use",
    [
        lambda fit: db.r.family("ST5"),
        lambda fit: db.r.to_pandas({}),
        lambda fit: family_from_dict({"kind": "r", "name": "ST5"}),
        db.r.crosscheck,
        db.r.parameters,
        db.r.to_list,
    ],
)
def test_a_missing_rpy2_is_named(use, normal_fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    with pytest.raises(ImportError, match=r'pip install "distboost\[r\]"'):
        use(normal_fit)


def test_a_missing_r_is_named_and_no_file_is_touched(normal_fit, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", sys)
    monkeypatch.setitem(sys.modules, "rpy2.robjects", None)
    path = tmp_path / "earlier.rds"
    path.write_text("kept")
    with pytest.raises(ImportError, match=r"Install R .* or set R_HOME"):
        db.r.write_rds(normal_fit, path)
    assert path.read_text() == "kept"
