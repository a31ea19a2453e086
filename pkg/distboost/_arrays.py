"""Array types used in annotations."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def used_rows(values: Floats, weights: Floats | Bools) -> Floats:
    """Those of positive weight. If that is all of them, they are not copied."""
    return values if weights.all() else np.asfortranarray(values[weights > 0])
