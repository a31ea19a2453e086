"""Plain records of fits. They hold no training rows and no compiled object."""

from distboost.records.additive import AdditiveRecord
from distboost.records.base import FitRecord, Gains, Pair, Reduction
from distboost.records.path import CONSTANT, Path
from distboost.records.settings import Mstop, Settings
from distboost.records.steps import StepRecord
from distboost.records.training import Stop, Training
