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

    def choose(self, batch: int, steps: int) -> str:
        """The backend for a job under "auto": the quickest, counting what it takes to build.

        Many small jobs add up, so the time that earlier ones lost for want of a native kernel
        counts towards compiling it.
        """
        seconds = self._costs.running(batch, steps)
        totals = {
            name: running + (0 if name in self._engines else self._costs.building(name))
            for name, running in seconds.items()
        }
        if "native" not in self._engines:
            totals["native"] -= self._seconds_lost
        choice = min(totals, key=totals.__getitem__)
        self._seconds_lost += max(0, seconds[choice] - seconds["native"])
        return choice

    def _prepare(
        self, backend: str, threads: int | None, batch: int, steps: int
    ) -> tuple[Engine, int]:
        if backend == "auto":
            backend = self.choose(batch, steps)
        if backend not in self._engines:
            with self._building:
                if backend not in self._engines:
                    self._engines[backend] = _ENGINES[backend](self._weights)
        engine = self._engines[backend]
        if threads is None:
            threads = self._default_threads(backend, engine, batch, steps)
        return engine, threads

    def _default_threads(self, backend: str, engine: Engine, batch: int, steps: int) -> int:
        if backend == "dense":  # BLAS has threads of its own
            return 1
        most = threads_for(self._costs.running(batch, steps)[backend])
        # CSR holds the GIL between operations, so threads with small blocks only wait for it.
        return most if backend == "native" else max(1, min(most, batch // engine.block_size))
