"""Estimates of what each backend takes, from a network's size alone.

The figures are seconds on one thread in float64, fitted on the machine of docs/performance.md.
Only their ratios matter, and `benchmarks/simulation.py` checks the choices that they lead to.
"""

import math

from rnnir.backends.arrays import MAX_DENSE_NEURONS, SparseWeights


class Costs:
    def __init__(self, weights: SparseWeights) -> None:
        self._neurons = len(weights.b_h)
        self._terms = weights.A_h.nnz + weights.A_x.nnz + self._neurons
        self._width = weights.b_h.itemsize / 8

    def running(self, batch: int, steps: int) -> dict[str, float]:
        squares, inputs = self._neurons**2, batch * self._width
        dense = 5e-6 + squares * (2e-10 + 6e-11 * inputs) + self._neurons * 1e-9 * inputs
        return {
            "csr": steps * (4e-6 + self._terms * (2e-9 + 4e-10 * inputs)),
            "dense": steps * dense if self._neurons <= MAX_DENSE_NEURONS else math.inf,
            "native": 3e-5 + steps * self._terms * (5e-10 + 3e-11 * inputs),
        }

    def building(self, backend: str) -> float:
        if backend == "dense":
            return 5e-5 + 4e-9 * self._neurons**2
        return 0.08 + 5e-5 * min(self._terms, 4000) + 3e-5 * self._neurons + 3e-7 * self._terms
