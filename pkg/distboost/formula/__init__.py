"""Formulas: from text and data to a model's specification and its training rows."""

from distboost.formula.reader import ModelFrame, read_model
from distboost.formula.spec import Candidates, ModelSpec
