"""The CSR and dense backends: one time loop, for one block of inputs, around a matrix product."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rnnir.backends.arrays import SparseWeights, densify
from rnnir.support.array_types import Floats

STATE_BYTES = 1 << 18
"""The size of a CSR block's state. A few of them fit the second-level cache of any recent CPU."""

STEP_WORK = 1 << 31
"""One dense step takes about this many products at most, so that Ctrl-C gets its turn."""


@dataclass(frozen=True, eq=False)
class SteppingEngine:
    """Each method fills in its last argument for one block of inputs, and yields at each step."""

    weights: SparseWeights
    sums: Callable[[Floats], Floats]
    """A_h h + A_x x + b_h, from operands whose rows are h, x and 1."""
    block_size: int

    def final(self, x: Floats, steps: int, y: Floats) -> Iterator[int]:
        for step, state in enumerate(self._states(x[:, None], steps + 1)):
            if step == steps:
                y[:] = self._output(state)
            yield 1

    def run(self, sequence: Floats, y: Floats) -> Iterator[int]:
        for step, state in enumerate(self._states(sequence, sequence.shape[1])):
            y[:, step] = self._output(state)
            yield 1

    def states(self, x: Floats, h: Floats) -> Iterator[int]:
        for step, state in enumerate(self._states(x[:, None], h.shape[1])):
            h[:, step] = state.T
            yield 1

    def _states(self, tokens: Floats, length: int) -> Iterator[Floats]:
        """h[0] to h[length - 1], each of shape (neurons, batch). Missing tokens are zero."""
        batch, given, inputs = tokens.shape
        size, dtype = len(self.weights.b_h), self.weights.b_h.dtype
        operands = np.zeros((size + inputs + 1, batch), dtype)
        operands[-1] = 1
        zeros = np.zeros((size, batch), dtype)  # numpy's maximum is slower with a scalar
        for step in range(length):
            if step <= given:
                operands[size:-1] = tokens[:, step].T if step < given else 0
            yield np.maximum(self.sums(operands), zeros, out=operands[:size])

    def _output(self, state: Floats) -> Floats:
        return np.asarray((self.weights.A_o @ state).T + self.weights.b_o)


def csr_engine(weights: SparseWeights) -> SteppingEngine:
    """Each row is summed from left to right: neurons, then inputs, then the bias."""
    bias = sparse.csr_array(weights.b_h[:, None])
    update = sparse.hstack([weights.A_h, weights.A_x, bias], format="csr")
    block_size = np.clip(STATE_BYTES // (update.shape[1] * bias.dtype.itemsize), 32, 1024)
    return SteppingEngine(weights, update.__matmul__, int(block_size))


def dense_engine(weights: SparseWeights) -> SteppingEngine:
    """The bias comes last, whatever order the matrix product takes: k·one - k must cancel."""
    dense = densify(weights)
    matrix, bias = np.hstack([dense.A_h, dense.A_x]), dense.b_h[:, None]
    block_size = int(np.clip(STEP_WORK // (matrix.size + 1), 8, 256))
    return SteppingEngine(weights, lambda operands: matrix @ operands[:-1] + bias, block_size)
