"""adelie's lasso on a PLINK file, for `genome_lasso.py`. It runs in an environment of its own.

Prints its CPU seconds for the path and the best test R² along it.
"""

import sys
import time

import adelie
import numpy as np
from bed_reader import open_bed

prefix, n_train = sys.argv[1], int(sys.argv[2])
y = np.load(f"{prefix}.npy")
calls = open_bed(f"{prefix}.bed").read(dtype="int8")
# Its conversion to its own format is not timed.
file = adelie.io.snp_unphased(f"{prefix}.snpdat")
file.write(np.asfortranarray(calls[:n_train]), n_threads=1)
started = time.process_time()
state = adelie.grpnet(
    adelie.matrix.snp_unphased(file, n_threads=1),
    adelie.glm.gaussian(y[:n_train]),
    n_threads=1,
    progress_bar=False,
    # The best point lies well before this. By default the path goes on ten times as far.
    min_ratio=0.1,
)
taken = time.process_time() - started
used = np.unique(state.betas.indices)
predicted = state.betas[:, used] @ calls[n_train:, used].T.astype(float) + state.intercepts[:, None]
r_squared = 1 - ((y[n_train:] - predicted) ** 2).mean(axis=1) / y[n_train:].var()
print(taken, r_squared.max())
