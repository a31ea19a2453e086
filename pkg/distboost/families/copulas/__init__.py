"""The copulas apart from their densities, which are in cpp/copulas."""

from distboost.families.copulas.base import CopulaFamily
from distboost.families.copulas.clayton import Clayton
from distboost.families.copulas.frank import Frank
from distboost.families.copulas.gaussian import Gaussian
from distboost.families.copulas.gumbel import Gumbel
from distboost.families.copulas.independence import Independence
from distboost.families.copulas.joe import Joe

COPULAS: dict[str, CopulaFamily] = {
    copula.name: copula
    for copula in (Gaussian(), Clayton(), Gumbel(), Frank(), Joe(), Independence())
}
