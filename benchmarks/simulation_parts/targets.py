"""The targets that need no peer: long runs, `auto`, memory, Ctrl-C and deep stacks."""

import signal
import sys
import threading
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

import rnnir
from rnnir import narrow
from rnnir.backends.run.simulator import Simulator

from publishing import Check, side_by_side, timed
from simulation_parts.common import (
    CASES,
    Case,
    by_turns,
    cpu_seconds,
    default_steps,
    network,
    pulses,
    warmed,
)

LONG_RUN = 2500
HUGE_BATCH = 10_000_000
STACK_DEPTH = 50_000


def checks() -> Iterator[Check]:
    for measure in (long_runs, automatic_choice, memory, interruption, deep_stacks):
        print(f"measuring {measure.__name__.replace('_', ' ')}", file=sys.stderr)
        yield from measure()


def long_runs() -> Iterator[Check]:
    """Late in a run, values sink through the subnormals, which are slow unless flushed."""
    ratios = []
    for case in (case for case in CASES if case.size == 16):
        lengths = default_steps(case), LONG_RUN
        calls = [warmed(case, steps) for steps in lengths]
        short, long = by_turns([partial(cpu_seconds, call, pulses()) for call in calls], budget=1)
        ratios.append(long / short * (lengths[0] + 1) / (LONG_RUN + 1))
    yield Check("cost of a step in 2,500 over the default's, at worst", max(ratios), at_most=1.2)


def automatic_choice() -> Iterator[Check]:
    """Every run starts from a new simulator, so it pays for whatever it builds."""

    def from_cold(case: Case, x: np.ndarray, backend: str) -> float:
        weights, steps = network(case).lowered(None).weights, default_steps(case)
        return timed(lambda: Simulator(weights, may_flush=True).final(x, steps, backend))[1]

    ratios = []
    for case in CASES:
        names = ["auto", "native", "csr", "dense"]
        for x in (pulses(4**power) for power in range(8)):
            timings = [partial(from_cold, case, x, name) for name in names]
            times = dict(zip(names, by_turns(timings, budget=0.3), strict=True))
            ratios.append(times.pop("auto") / min(times.values()))
            # Once it has fallen far behind native code, a backend only falls further.
            names = ["auto", *(name for name in times if times[name] < 2 * times["native"])]
    yield Check("time of `auto` over the best backend's, at worst", max(ratios), at_most=2)


def memory() -> Iterator[Check]:
    net, x = rnnir.compile("1 - 2x + 3x^4"), np.linspace(-1, 1, HUGE_BATCH)
    net(0, backend="native")
    tracemalloc.start()
    y = net(x, threads=2)
    extra = tracemalloc.get_traced_memory()[1] - y.nbytes
    tracemalloc.stop()
    yield Check("MB for ten million inputs, beyond x and y", extra / 1e6, at_most=8)


def interruption() -> Iterator[Check]:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    delays, wait = [], 0.3
    for backend in ("native", "csr", "dense"):
        final = partial(network(Case("paper", 64)), backend=backend, threads=2)
        final(pulses(1), 0)
        start = time.perf_counter()
        threading.Timer(wait, signal.raise_signal, [signal.SIGINT]).start()
        try:
            final(pulses(), 10**9)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - start - wait)
    yield Check("seconds from Ctrl-C to the end of a run, at worst", max(delays), at_most=1)


def deep_stacks() -> Iterator[Check]:
    random = np.random.default_rng(0)
    for size, length in ((1, 8), (2, 32)):
        neurons = 2 * STACK_DEPTH // (length * (length + 1))
        shapes = (
            [(neurons, size * seen), neurons, (size, neurons), size]
            for seen in range(1, length + 1)
        )
        mlps = [narrow.MLP(*(random.normal(size=shape) for shape in mlp)) for mlp in shapes]
        net = narrow.from_mlps(mlps, activation="relu")
        x = random.uniform(-1, 1, (100, length, size))
        y = net.run(x, "native")
        (native,) = side_by_side([partial(net.run, x, "native", threads=1)], budget=1.5)
        start = time.perf_counter()
        expected = net.run(x, "dense")
        looping = time.perf_counter() - start
        np.testing.assert_allclose(y, expected, rtol=0, atol=1e-9 * abs(expected).max())
        name = f"ReLU stack of {net.depth:,} layers, width {net.width}, {length} tokens"
        yield Check(f"{name}: speed over numpy", looping / native, at_least=20)
