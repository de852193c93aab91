"""Estimates of what each backend takes, from a network's size alone.

The figures are seconds on one thread, fitted on the machine of docs/performance.md. Their ratios
matter most, and `benchmarks/simulation.py` checks the choices that they lead to.
"""

import math
import sys
from collections.abc import Mapping

from rnnir.backends.arrays import MAX_DENSE_NEURONS, SparseWeights
from rnnir.backends.layers import PackedStack

STACK_BUILDING = 0.15


class Costs:
    def __init__(self, weights: SparseWeights) -> None:
        self._neurons = len(weights.b_h)
        self._terms = weights.A_h.nnz + weights.A_x.nnz + self._neurons
        self._itemsize = weights.b_h.itemsize

    def running(self, backend: str, batch: int, steps: int) -> float:
        """A step has a fixed cost, and a cost for each input."""
        neurons, terms = self._neurons, self._terms
        if backend == "native":
            fixed, each = 5e-7 + 7e-10 * terms, 2.5e-11 * terms
        elif backend == "csr":
            fixed, each = 4.5e-6 + 1.2e-9 * terms, 2.4e-10 * terms + 6e-10 * neurons
        elif neurons <= MAX_DENSE_NEURONS:
            fixed, each = 3.5e-6 + 2e-10 * neurons**2, 5e-11 * neurons**2 + 2e-9 * neurons
        else:
            return math.inf
        return steps * (fixed + each * batch * self._itemsize / 8)

    def building(self, backend: str) -> float:
        neurons = self._neurons
        if backend == "dense":
            return 4e-4 + 4e-9 * neurons**2
        loading = 0 if "llvmlite.binding" in sys.modules else 0.05
        code = 0.045 + 3e-4 * min(neurons, 400)  # larger networks repeat themselves, in loops
        return loading + code + 5e-5 * neurons + 4e-7 * self._terms

    def building_phases(self, steps: int) -> float:
        """A sample runs one step at a time, and each term becomes code about once."""
        return 0.02 + steps * (3e-5 + 5e-7 * self._neurons) + 1.3e-4 * self._terms


def stack_costs(packed: PackedStack, batch: int, length: int) -> dict[str, float]:
    """The running time of a deep stack. Its native code takes STACK_BUILDING to start."""
    depth, rows = packed.bias.shape
    with_numpy = depth * length * (3e-6 + 5e-9 * batch * rows)
    return {"dense": with_numpy, "native": with_numpy / 20}


class Chooser:
    """Picks the quickest backend for each job of one network, counting what it takes to build.

    Many small jobs add up, so the time that earlier ones lost for want of a native kernel counts
    towards compiling it.
    """

    def __init__(self) -> None:
        self._seconds_lost = 0.0

    def choose(self, running: Mapping[str, float], building: Mapping[str, float]) -> str:
        """`building` lists only the backends that are not built yet."""
        total = {name: seconds + building.get(name, 0) for name, seconds in running.items()}
        if "native" in building:
            total["native"] -= self._seconds_lost
        choice = min(total, key=total.__getitem__)
        self._seconds_lost += max(0, running[choice] - running["native"])
        return choice
