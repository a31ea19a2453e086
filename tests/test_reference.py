"""The API reference has every public name, and each docstring names all its arguments."""

import inspect
import re
from pathlib import Path

import pytest
from statsmodels.base.model import Model, Results

import distboost as db
import distboost.sklearn
from distboost import terms
from distboost.families.catalogue import CATALOGUE
from distboost.terms.registry import KINDS

DOCS = Path(__file__).parents[1] / "docs"
REFERENCE = "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob("reference/*.rst"))
ENTRIES = " ".join(re.findall(r"^ *(?:\.\. auto\w+::|\.\. data::|:members:) .*", REFERENCE, re.M))
#: The reference lists all the members of these by itself.
WHOLE = set(re.findall(r"autoclass:: (\w+).*\n +:members:\n", REFERENCE))
PUBLIC = {name: getattr(db, name) for name in db.__all__}
#: Families also have the methods by which the layers above use them.
FACADES = [
    own
    for own in PUBLIC.values()
    if isinstance(own, type) and own.__module__.split(".")[1] in ("models", "results")
]
#: statsmodels' tools ask for these.
CONVENTIONS = {"default_model_infos", "initialize", "resid_response"}


def members(cls):
    """Those that the package itself defines, without the refusal of ``model.predict``."""
    bases = [base for base in cls.__mro__ if base not in (Model, Results, object)]
    names = {name for base in bases for name in vars(base) if not name.startswith("_")}
    return names - CONVENTIONS - ({"predict"} if issubclass(cls, Model) else set())


def test_the_reference_has_every_public_name():
    names = {name for name, own in PUBLIC.items() if not inspect.ismodule(own)}
    names.update(db.datasets.__all__, db.r.__all__, distboost.sklearn.__all__)
    names.update(*(members(cls) for cls in FACADES if cls.__name__ not in WHOLE))
    assert not names - set(re.findall(r"\w+", ENTRIES))


def test_the_catalogue_has_every_family():
    page = (DOCS / "families.md").read_text(encoding="utf-8")
    names = " ".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    assert set(re.findall(r"\w+", names)) == set(CATALOGUE)


def test_every_kind_of_term_has_its_section():
    assert not set(KINDS) - set(re.findall(r"^(\w+)\n-+$", terms.__doc__, re.MULTILINE))


@pytest.mark.parametrize("owner", [db, db.datasets, *FACADES], ids=lambda own: own.__name__)
def test_docstrings_name_every_argument(owner):
    missing = {}
    for name in owner.__all__ if inspect.ismodule(owner) else members(owner):
        own = getattr(owner, name)
        if inspect.isroutine(own) or isinstance(own, property):
            words = set(re.findall(r"\w+", inspect.getdoc(own) or ""))
            arguments = set(inspect.signature(getattr(own, "fget", own)).parameters) - {
                "self",
                "options",
            }
            if not words or arguments - words:
                missing[name] = arguments - words
    assert not missing
