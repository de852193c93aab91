"""The targets that need no peer: threads, long runs, `auto`, memory, Ctrl-C and deep stacks."""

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

from publishing import Check, side_by_side
from simulation_parts.common import STEPS, TARGETED, Case, pulses, seconds, weights_of

THREAD_BATCH = 8192
LONG_RUN = 2500
HUGE_BATCH = 10_000_000
STACK_DEPTH = 50_000


def checks() -> Iterator[Check]:
    for measure in (threads, long_runs, automatic_choice, memory, interruption, deep_stacks):
        print(f"measuring {measure.__name__.replace('_', ' ')}", file=sys.stderr)
        yield from measure()


def compiled(case: Case) -> partial:
    """`final` on a kernel that is ready."""
    final = partial(Simulator(weights_of(case)).final, backend="native")
    final(pulses(1), 0)
    return final


def threads() -> Iterator[Check]:
    """On a shared host, it takes many turns to find both cores undisturbed at once."""
    for case in TARGETED:
        final, x = compiled(case), pulses(THREAD_BATCH)
        one, two = side_by_side([partial(final, x, STEPS, threads=n) for n in (1, 2)], budget=15)
        yield Check(f"{case.name}: speed of two threads over one", one / two, at_least=1.7)


def long_runs() -> Iterator[Check]:
    """The short run is repeated to last as long as the other, so that noise affects both alike."""
    repeats = round(LONG_RUN / STEPS)

    def run(final: partial, steps: int, times: int) -> None:
        for _ in range(times):
            final(pulses(), steps, threads=1)

    ratios = []
    for final in map(compiled, TARGETED):
        jobs = [partial(run, final, STEPS, repeats), partial(run, final, LONG_RUN, 1)]
        short, long = side_by_side(jobs, budget=4)
        ratios.append((long / (LONG_RUN + 1)) / (short / (repeats * (STEPS + 1))))
    yield Check("cost of a step in 2,500 over one in 127, at worst", max(ratios), at_most=1.2)


def automatic_choice() -> Iterator[Check]:
    """Every run starts from a new simulator, so it pays for whatever it builds."""

    def from_cold(case: Case, x: np.ndarray, backend: str) -> None:
        Simulator(weights_of(case)).final(x, STEPS, backend)

    ratios = []
    for case in TARGETED:
        batches = [4**power for power in range(8)]
        if case.name == "staged 16":
            batches += [100_000, 1_000_000, HUGE_BATCH]
        names = ["auto", "native", "csr", "dense"]
        for batch in batches:
            job = partial(from_cold, case, pulses(batch))
            times = {name: seconds(partial(job, name), budget=0.2) for name in names}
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
        final = partial(Simulator(weights_of(Case("paper", 64))).final, backend=backend, threads=2)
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
        native = seconds(partial(net.run, x, "native", threads=1), budget=1.5)
        start = time.perf_counter()
        expected = net.run(x, "dense")
        looping = time.perf_counter() - start
        np.testing.assert_allclose(y, expected, rtol=0, atol=1e-9 * abs(expected).max())
        name = f"ReLU stack of {net.depth:,} layers, width {net.width}, {length} tokens"
        yield Check(f"{name}: speed over numpy", looping / native, at_least=20)
