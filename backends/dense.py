"""The recurrence on dense matrix products, for one block of inputs at a time."""

import numpy as np

from rnnir.backends.arrays import Floats, SparseWeights, densify
from rnnir.backends.stepping import SteppingEngine


class DenseEngine(SteppingEngine):
    block_size = 256

    def __init__(self, weights: SparseWeights) -> None:
        super().__init__(weights)
        dense = densify(weights)
        self._matrix = np.hstack([dense.A_h, dense.A_x])
        self._bias = dense.b_h[:, None]

    def _accumulate(self, operands: Floats, sums: Floats) -> None:
        # The bias comes last, whatever order the matrix product takes: k·one - k must cancel.
        np.matmul(self._matrix, operands[:-1], out=sums)
        sums += self._bias
