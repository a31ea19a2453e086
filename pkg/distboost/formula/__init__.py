"""Formulas: from text and data to terms, and from terms to learners."""

from distboost.formula.reader import ModelFrame, read_model
from distboost.formula.spec import ModelSpec
from distboost.formula.terms import Feature, Term

__all__ = ["Feature", "ModelFrame", "ModelSpec", "Term", "read_model"]
