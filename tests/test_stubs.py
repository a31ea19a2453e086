"""_core.pyi against the signatures that pybind11 writes into the bindings' docstrings."""

import ast
import re
from pathlib import Path

import pytest

from distboost import _core

STUB = ast.parse(Path(_core.__file__).with_suffix(".pyi").read_text())
#: A type's kind is that of the first of these that its outermost name or array marker matches.
KINDS = {
    "array": r"(typing.Annotated\[)?(numpy.typing.)?(ArrayLike|NDArray|Floats|Ints)",
    "sequence": r"(typing.Annotated\[)?(collections.abc.)?(Sequence|list)",
    "tuple": "tuple",
    "dict": "dict",
    "str": "str",
    "bool": "bool",
    "float": "(typing.Supports)?[Ff]loat",
    "int": "(typing.Supports)?[Ii]nt",
}


def kind(annotation):
    text = ast.unparse(annotation)
    return next((k for k, start in KINDS.items() if re.match(start, text)), text.split(".")[-1])


def declared(body, prefix=""):
    """Each public name in the stub, with its node."""
    for node in body:
        if isinstance(node, ast.AnnAssign):
            yield node.target.id, node
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from declared(node.body, f"{node.name}.")


def bound():
    for name, value in vars(_core._extension).items():
        if not name.startswith("_"):
            yield name, value
            for member in vars(value) if isinstance(value, type) else ():
                doc = getattr(value, member).__doc__ or ""
                if not member.startswith("_") or doc.startswith("__init__(self"):
                    yield f"{name}.{member}", getattr(value, member)


DECLARED, BOUND = dict(declared(STUB.body)), dict(bound())


def test_the_stub_has_the_same_names():
    assert set(DECLARED) == {"BUILD", "BUILDS", "FILE", *BOUND}


@pytest.mark.parametrize(
    "name", [name for name, node in DECLARED.items() if isinstance(node, ast.FunctionDef)]
)
def test_the_signatures_agree(name):
    stub, real = (
        DECLARED[name],
        ast.parse(f"def {BOUND[name].__doc__.splitlines()[0]}: ...").body[0],
    )
    ours = [each for each in stub.args.posonlyargs + stub.args.args if each.arg != "self"]
    theirs = [each for each in real.args.posonlyargs + real.args.args if each.arg != "self"]
    for our, their in zip(ours, theirs, strict=True):
        if our in stub.args.args:
            assert our.arg == their.arg
        assert kind(their.annotation) in (kind(our.annotation), "object"), our.arg
    assert kind(real.returns) == kind(stub.returns)
