"""The recurrence on dense matrix products, for one block of inputs at a time."""

import numpy as np

from rnnir.backends.arrays import Floats, SparseWeights, densify
from rnnir.backends.stepping import SteppingEngine

STEP_WORK = 1 << 31
"""One step of a block takes about this many products at most, so that Ctrl-C gets its turn."""


class DenseEngine(SteppingEngine):
    def __init__(self, weights: SparseWeights) -> None:
        super().__init__(weights)
        dense = densify(weights)
        self._matrix = np.hstack([dense.A_h, dense.A_x])
        self._bias = dense.b_h[:, None]
        self.block_size = int(np.clip(STEP_WORK // (self._matrix.size + 1), 8, 256))

    def _accumulate(self, operands: Floats, sums: Floats) -> None:
        # The bias comes last, whatever order the matrix product takes: k·one - k must cancel.
        np.matmul(self._matrix, operands[:-1], out=sums)
        sums += self._bias
