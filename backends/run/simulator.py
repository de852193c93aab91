"""Run a network in floating point, on the backend that the caller names or that costs least."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from rnnir.backends.arrays import SparseWeights
from rnnir.backends.layers import PackedStack
from rnnir.backends.run import stack
from rnnir.backends.run.costs import STACK_BUILDING, Chooser, Costs, stack_costs
from rnnir.backends.run.phasing import Phasing
from rnnir.backends.run.stepping import csr_engine, dense_engine
from rnnir.ir import Interval
from rnnir.support.array_types import Floats
from rnnir.support.threads import COMPILING, Check, run_blocks, threads_for

BACKENDS = ("auto", "csr", "dense", "native")

MAX_CSR_THREADS = 4
"""CSR holds the GIL between operations, so more threads would mostly wait for it."""

LEAST_NATIVE_SHARE = 16
"""The inputs of one tile in float64. Fewer take just as long."""


class Engine(Protocol):
    """A backend that is ready to run a network on one block of inputs, and to fill in y.

    Both methods work in short stretches, and yield the number of steps that each one took.
    """

    @property
    def block_size(self) -> int: ...

    def final(self, x: Floats, steps: int, y: Floats) -> Iterator[int]: ...

    def run(self, sequence: Floats, y: Floats) -> Iterator[int]: ...


class Simulator:
    """Builds each backend when it is first used, and keeps it. Threads can share a simulator.

    `may_flush` lets native code turn subnormal values into zero, which is quicker on x86. It is for
    networks known not to amplify them: any weights might, over enough steps. The `domain` changes
    no result: it says for which pulses native code should be quickest.
    """

    def __init__(
        self,
        weights: SparseWeights,
        may_flush: bool = False,
        domain: Sequence[Interval | None] = (),
    ) -> None:
        self._weights, self._may_flush = weights, may_flush
        self._domain = domain or [None] * weights.A_x.shape[1]
        self._costs = Costs(weights)
        self._csr = csr_engine(weights)
        self._engines: dict[str, Engine] = {"csr": self._csr}
        self._chooser = Chooser()

    def final(
        self,
        x: Floats,
        steps: int,
        backend: str = "auto",
        threads: int | None = None,
        check: Check | None = None,
    ) -> Floats:
        """y[steps] for the pulses x: (batch, inputs) to (batch, outputs)."""
        engine, threads = self._prepare(backend, threads, len(x), steps + 1)
        y = np.empty((len(x), len(self._weights.b_o)), self._weights.b_h.dtype)
        native = engine is self._engines.get("native")
        best = self._phasing.engine(x, steps, threads, check) if native else engine
        run_blocks(
            lambda i: best.final(x[i], steps, y[i]),
            len(x),
            steps + 1,
            best.block_size,
            threads,
            check,
        )
        return y

    def run(self, sequence: Floats, backend: str = "auto", threads: int | None = None) -> Floats:
        """y at every step: (batch, time, inputs) to (batch, time, outputs)."""
        batch, length, _ = sequence.shape
        engine, threads = self._prepare(backend, threads, batch, length)
        y = np.empty((batch, length, len(self._weights.b_o)), self._weights.b_h.dtype)
        run_blocks(
            lambda i: engine.run(sequence[i], y[i]), batch, length, engine.block_size, threads
        )
        return y

    def states(self, x: Floats, steps: int) -> Floats:
        """h[0] to h[steps] for the pulses x, by CSR: (batch, steps + 1, neurons)."""
        h = np.empty((len(x), steps + 1, len(self._weights.b_h)), self._weights.b_h.dtype)
        run_blocks(
            lambda i: self._csr.states(x[i], h[i]), len(x), steps + 1, self._csr.block_size, 1
        )
        return h

    def _prepare(
        self, backend: str, threads: int | None, batch: int, steps: int
    ) -> tuple[Engine, int]:
        if backend == "auto":
            backend = self._choose(threads, batch, steps)
        if backend not in self._engines:
            with COMPILING:
                if backend not in self._engines:
                    self._engines[backend] = self._build(backend)
        return self._engines[backend], threads or self._threads(backend, batch, steps)

    def _build(self, backend: str) -> Engine:
        if backend == "dense":
            return dense_engine(self._weights)
        from rnnir.backends.native.cpu import host  # LLVM is slow to load
        from rnnir.backends.native.engine import NativeEngine

        engine = NativeEngine(self._weights, host(), self._may_flush)
        self._phasing = Phasing(engine, self._costs, self._domain)
        return engine

    def _choose(self, threads: int | None, batch: int, steps: int) -> str:
        costs, running = self._costs, {}
        for name in BACKENDS[1:]:
            workers = threads or self._threads(name, batch, steps)
            running[name] = costs.running(name, batch, steps) / workers
        unbuilt = running.keys() - self._engines.keys()
        return self._chooser.choose(running, {name: costs.building(name) for name in unbuilt})

    def _threads(self, backend: str, batch: int, steps: int) -> int:
        if backend == "dense":  # BLAS has threads of its own
            return 1
        if backend == "csr":
            most = min(MAX_CSR_THREADS, batch // self._csr.block_size)
        else:
            most = batch // LEAST_NATIVE_SHARE
        return threads_for(self._costs.running(backend, batch, steps), most)


class StackSimulator:
    def __init__(self, packed: PackedStack) -> None:
        self._packed, self._chooser = packed, Chooser()
        self._unbuilt = {"native": STACK_BUILDING}

    def run(self, x: Floats, backend: str = "auto", threads: int | None = None) -> Floats:
        if backend == "auto":
            backend = self._chooser.choose(stack_costs(self._packed, *x.shape[:2]), self._unbuilt)
        if backend == "dense":
            return stack.run(self._packed, x)
        with COMPILING:  # a fork would also leave the lock of this import taken
            from rnnir.backends.native import deep  # LLVM is slow to load
        self._unbuilt = {}
        return deep.run(self._packed, x, threads)
