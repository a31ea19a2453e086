"""Designs: a model's terms on given rows, as the plain arrays that the core reads."""

from distboost.design.learners import (
    Basis,
    GroupLearner,
    Learner,
    LinearLearner,
    PenalisedLearner,
    Smoothness,
)
