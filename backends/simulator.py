"""Run a ReLU RNN in floating point."""

from functools import cached_property

import numpy as np

from rnnir.backends.arrays import Floats, SparseWeights
from rnnir.backends.csr import CsrEngine
from rnnir.backends.dense import DenseEngine
from rnnir.backends.stepping import SteppingEngine

BACKENDS = ("auto", "csr", "dense", "native")


class Simulator:
    def __init__(self, weights: SparseWeights) -> None:
        self._weights = weights
        self._csr = CsrEngine(weights)

    @cached_property
    def _dense(self) -> DenseEngine:
        return DenseEngine(self._weights)

    def _engine(self, backend: str) -> SteppingEngine:
        return self._dense if backend == "dense" else self._csr

    def final(
        self, x: Floats, steps: int, backend: str = "auto", threads: int | None = None
    ) -> Floats:
        engine = self._engine(backend)
        y = np.empty((len(x), len(self._weights.b_o)), engine.dtype)
        for start in range(0, len(x), engine.block_size):
            block = slice(start, start + engine.block_size)
            for _ in engine.final(x[block], steps, y[block]):
                pass
        return y

    def run(self, sequence: Floats, backend: str = "auto", threads: int | None = None) -> Floats:
        engine = self._engine(backend)
        y = np.empty((*sequence.shape[:2], len(self._weights.b_o)), engine.dtype)
        for start in range(0, len(y), engine.block_size):
            block = slice(start, start + engine.block_size)
            for _ in engine.run(sequence[block], y[block]):
                pass
        return y

    def states(self, x: Floats, steps: int) -> Floats:
        h = np.empty((len(x), steps + 1, len(self._weights.b_h)), self._csr.dtype)
        for _ in self._csr.states(x, h):
            pass
        return h
