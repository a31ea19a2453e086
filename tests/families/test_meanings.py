import numpy as np
import pytest

import distboost as db
from distboost.families.catalogue import CATALOGUE
from distboost.families.meanings import meanings

CHECKS = {
    "mean": lambda d: d.mean(),
    "log median": lambda d: np.log(d.median()),
    "median": lambda d: d.median(),
    "standard deviation": lambda d: d.std(),
    "coefficient of variation": lambda d: d.std() / d.mean(),
    "probability": lambda d: d.mean(),
    "probability of zero": lambda d: d.mass(0),
    "mean if positive": lambda d: d.mean() / d.sf(0),
    "mode": lambda d: (y := np.linspace(-3, 3, 6001))[d.pdf(y).argmax()],
}


@pytest.mark.parametrize("name", CATALOGUE)
def test_each_parameter_is_what_it_is_called(name):
    family = db.family(name)
    values = {"mu": 0.6, "sigma": 0.2, "tau": 3.0, "xi0": 0.4}
    values["nu"] = {"TF": 3.0, "TW": 1.5}.get(name, 0.7)
    distribution = family(**{parameter: values[parameter] for parameter in family.parameters})
    found = meanings(family, ["y"])
    assert tuple(found) == family.parameters
    for parameter, meaning in found.items():
        assert meaning.noun != parameter
        if meaning.noun in CHECKS:
            assert CHECKS[meaning.noun](distribution) == pytest.approx(values[parameter], rel=1e-3)


def test_a_copula_names_each_response():
    found = meanings(db.Copula("gumbel", margins=("LOGNO", "GA")), ["ldl", "hdl"])
    assert (found["mu1"].ratio_label, found["mu1"].ratio) == ("ldl, median", "Ratio")
    assert (found["mu2"].label, found["mu2"].predictor_label) == ("hdl, mean", "hdl, log mean")
    assert (found["theta"].label, found["theta"].ratio) == ("ldl and hdl, dependence", None)
