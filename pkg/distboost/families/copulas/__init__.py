"""The copulas' parameters. Their densities and distribution functions are in cpp/copulas."""

from distboost.families.copulas.archimedean import CLAYTON, FRANK, GUMBEL, INDEPENDENCE, JOE
from distboost.families.copulas.base import CopulaFamily
from distboost.families.copulas.gaussian import GAUSSIAN, STUDENT

COPULAS: dict[str, CopulaFamily] = {
    copula.name: copula for copula in (GAUSSIAN, STUDENT, CLAYTON, GUMBEL, FRANK, JOE, INDEPENDENCE)
}
