"""A family with more parameters than the core keeps without allocating."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import distboost as db

COUNT = 18
LINKS = {f"p{k}": "identity" for k in range(COUNT)}


def logpmf(y, **logits):
    y, *columns = np.broadcast_arrays(y, 0.0, *logits.values())
    logs = special.log_softmax(np.stack(columns), axis=0)
    own = np.take_along_axis(logs, np.clip(y, 0, COUNT).astype(int)[None], axis=0)[0]
    return np.where(y <= COUNT, own, -np.inf)


def test_the_constants_of_18_parameters_reach_their_maximum():
    counts = 1 + np.arange(COUNT + 1) % 3
    data = pd.DataFrame({"y": np.arange(COUNT + 1), "n": counts})
    family = db.CustomFamily(logpmf, LINKS, discrete=True, initial=dict.fromkeys(LINKS, 0.0))
    result = db.BoostedGAMLSS.from_formula("y ~ 1", data, family, weights="n").fit(mstop=0)
    assert list(result.start.values()) == pytest.approx(np.log(counts[1:]), abs=1e-4)


def test_more_parameters_than_the_limit_are_refused():
    with pytest.raises(ValueError, match="1 to 512 parameters"):
        db.CustomFamily(logpmf, {f"p{k}": "identity" for k in range(513)})
