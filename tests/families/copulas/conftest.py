from dataclasses import dataclass

import pytest

import distboost as db

# Each has a Kendall's tau of about 0.4.
ONE_SIDED = {"clayton": 1.3, "gumbel": 1.7, "joe": 2.2}
UNROTATED = [("gaussian", 0.6), ("gaussian", -0.6), ("frank", 4.0), ("frank", -4.0)]
UNROTATED += [("t", 0.6), ("t", -0.6)]
DF = 4.5


@dataclass(frozen=True)
class Case:
    name: str
    theta: float | None
    rotation: int = 0

    def __str__(self):
        return f"{self.name}-{self.theta}-{self.rotation}"

    def family(self, margins=("NO", "NO")):
        return db.Copula(self.name, margins=margins, rotation=self.rotation)

    def frozen(self, margins=("NO", "NO"), parameters=(0, 1, 0, 1)):
        return self.family(margins)(*parameters, *self.dependence)

    @property
    def dependence(self):
        return [] if self.theta is None else [self.theta, DF][: 1 + (self.name == "t")]

    @property
    def predictors(self):
        own = self.family().copula.base.parameters
        return [p.link.eta(value) for p, value in zip(own, self.dependence, strict=True)]


CASES = [
    Case("independence", None),
    *(Case(*pair) for pair in UNROTATED),
    *(Case(*pair, rotation) for pair in ONE_SIDED.items() for rotation in (0, 90, 180, 270)),
]


@pytest.fixture(params=CASES, ids=str)
def case(request):
    """Every copula in every rotation, and with both signs where it has them."""
    return request.param
