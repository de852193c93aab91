"""The time loop that the CSR and dense backends share. They differ only in the matrix product."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from rnnir.backends.arrays import Floats, SparseWeights


class SteppingEngine(ABC):
    """Each method fills in its last argument for one block of inputs, and yields at each step."""

    block_size: int

    def __init__(self, weights: SparseWeights) -> None:
        self.dtype = weights.b_h.dtype
        self._weights = weights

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

    @abstractmethod
    def _accumulate(self, operands: Floats, sums: Floats) -> None:
        """Set `sums` to A_h h + A_x x + b_h. The rows of `operands` are h, x and 1."""

    def _states(self, tokens: Floats, length: int) -> Iterator[Floats]:
        """h[0] to h[length - 1], each of shape (neurons, batch). Missing tokens are zero."""
        batch, given, inputs = tokens.shape
        size = len(self._weights.b_h)
        old, new = np.zeros((2, size + inputs + 1, batch), self.dtype)
        old[-1] = new[-1] = 1
        zeros = np.zeros((size, batch), self.dtype)  # numpy's maximum is slower with a scalar
        for step in range(length):
            if step < given + 2:
                old[size:-1] = tokens[:, step].T if step < given else 0
            state = new[:size]
            self._accumulate(old, state)
            yield np.maximum(state, zeros, out=state)
            old, new = new, old

    def _output(self, state: Floats) -> Floats:
        return np.asarray((self._weights.A_o @ state).T + self._weights.b_o)
