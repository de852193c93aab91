"""Run a ReLU RNN in floating point, on the backend that the caller names or that costs least."""

import threading
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from rnnir.backends.arrays import Floats, SparseWeights
from rnnir.backends.costs import Costs
from rnnir.backends.csr import CsrEngine
from rnnir.backends.dense import DenseEngine
from rnnir.backends.scheduling import run_blocks, threads_for

BACKENDS = ("auto", "csr", "dense", "native")

MAX_CSR_THREADS = 4
"""CSR holds the GIL between operations, so more threads would mostly wait for it."""

LEAST_NATIVE_SHARE = 16
"""The inputs of one tile in float64. Fewer take just as long."""


class Engine(Protocol):
    """A backend that is ready to run a network on one block of inputs, and to fill in y.

    Both methods work in short stretches, and yield the number of steps that each one took.
    """

    block_size: int

    def final(self, x: Floats, steps: int, y: Floats) -> Iterator[int]: ...

    def run(self, sequence: Floats, y: Floats) -> Iterator[int]: ...


def _native_engine(weights: SparseWeights) -> Engine:
    from rnnir.backends.native.engine import NativeEngine
    from rnnir.backends.native.machine import host

    return NativeEngine(weights, host())


_ENGINES: dict[str, Callable[[SparseWeights], Engine]] = {
    "dense": DenseEngine,
    "native": _native_engine,
}


class Simulator:
    """Builds each backend when it is first used, and keeps it. Threads can share a simulator."""

    def __init__(self, weights: SparseWeights) -> None:
        self._weights = weights
        self._costs = Costs(weights)
        self._csr = CsrEngine(weights)
        self._engines: dict[str, Engine] = {"csr": self._csr}
        self._building = threading.Lock()
        self._seconds_lost = 0.0

    def __reduce__(self) -> tuple[type["Simulator"], tuple[SparseWeights]]:
        """Machine code stays behind: the other side may have another CPU."""
        return Simulator, (self._weights,)

    def final(
        self, x: Floats, steps: int, backend: str = "auto", threads: int | None = None
    ) -> Floats:
        """y[steps] for the pulses x: (batch, inputs) to (batch, outputs)."""
        engine, threads = self._prepare(backend, threads, len(x), steps + 1)
        y = np.empty((len(x), len(self._weights.b_o)), self._csr.dtype)

        def job(block: slice) -> Iterator[int]:
            return engine.final(x[block], steps, y[block])

        run_blocks(job, len(x), steps + 1, engine.block_size, threads)
        return y

    def run(self, sequence: Floats, backend: str = "auto", threads: int | None = None) -> Floats:
        """y at every step: (batch, time, inputs) to (batch, time, outputs)."""
        batch, length, _ = sequence.shape
        engine, threads = self._prepare(backend, threads, batch, length)
        y = np.empty((batch, length, len(self._weights.b_o)), self._csr.dtype)

        def job(block: slice) -> Iterator[int]:
            return engine.run(sequence[block], y[block])

        run_blocks(job, batch, length, engine.block_size, threads)
        return y

    def states(self, x: Floats, steps: int) -> Floats:
        """h[0] to h[steps] for the pulses x, by CSR: (batch, steps + 1, neurons)."""
        h = np.empty((len(x), steps + 1, len(self._weights.b_h)), self._csr.dtype)

        def job(block: slice) -> Iterator[int]:
            return self._csr.states(x[block], h[block])

        run_blocks(job, len(x), steps + 1, self._csr.block_size, threads=1)
        return h

    def _prepare(
        self, backend: str, threads: int | None, batch: int, steps: int
    ) -> tuple[Engine, int]:
        if backend == "auto":
            backend = self._choose(threads, batch, steps)
        if backend not in self._engines:
            with self._building:
                if backend not in self._engines:
                    self._engines[backend] = _ENGINES[backend](self._weights)
        return self._engines[backend], threads or self._threads(backend, batch, steps)

    def _choose(self, threads: int | None, batch: int, steps: int) -> str:
        """The quickest backend for a job, counting what it takes to build.

        Many small jobs add up, so the time that earlier ones lost for want of a native kernel
        counts towards compiling it.
        """
        running, total = {}, {}
        for name in BACKENDS[1:]:
            workers = threads or self._threads(name, batch, steps)
            total[name] = running[name] = self._costs.running(name, batch, steps) / workers
            if name not in self._engines:
                total[name] += self._costs.building(name)
        if "native" not in self._engines:
            total["native"] -= self._seconds_lost
        choice = min(total, key=total.__getitem__)
        self._seconds_lost += max(0, running[choice] - running["native"])
        return choice

    def _threads(self, backend: str, batch: int, steps: int) -> int:
        if backend == "dense":  # BLAS has threads of its own
            return 1
        if backend == "csr":
            most = min(MAX_CSR_THREADS, batch // self._csr.block_size)
        else:
            most = batch // LEAST_NATIVE_SHARE
        return threads_for(self._costs.running(backend, batch, steps), most)
