"""Distribution families: the native catalogue, copulas and the user's own."""

from distboost.families.base import Family
from distboost.families.copula import Copula
from distboost.families.univariate import as_family, family
