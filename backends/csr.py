"""The recurrence on scipy's CSR kernel, for one block of inputs at a time."""

import numpy as np
from scipy import sparse
from scipy.sparse._sparsetools import csr_matvecs

from rnnir.backends.arrays import Floats, SparseWeights
from rnnir.backends.stepping import SteppingEngine

STATE_BYTES = 1 << 18
"""The size of a block's state. Two of them fit the second-level cache of any recent CPU."""


class CsrEngine(SteppingEngine):
    """Each row is summed from left to right: neurons, then inputs, then the bias."""

    def __init__(self, weights: SparseWeights) -> None:
        super().__init__(weights)
        self._update = update_matrix(weights)
        row_bytes = self._update.shape[1] * self.dtype.itemsize
        self.block_size = int(np.clip(STATE_BYTES // row_bytes, 32, 1024))

    def _accumulate(self, operands: Floats, sums: Floats) -> None:
        # The public `matrix @ operands` calls this same routine, but allocates its result.
        matrix = self._update
        sums.fill(0)
        (rows, batch), columns = sums.shape, len(operands)
        csr_matvecs(
            rows, columns, batch, matrix.indptr, matrix.indices, matrix.data, operands, sums
        )


def update_matrix(weights: SparseWeights) -> "sparse.csr_array[np.floating]":
    """[A_h | A_x | b_h], which acts on the operands (h, x, 1)."""
    bias = sparse.csr_array(weights.b_h[:, None])
    return sparse.hstack([weights.A_h, weights.A_x, bias], format="csr")
