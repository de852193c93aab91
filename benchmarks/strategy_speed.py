"""What the small strategies cost in time: `net(x)` against staged, and serial's highest degree."""

import resource
import sys
from functools import partial

import numpy as np
from strategies import random_series

import rnnir
from rnnir.backends.native.cpu import host
from rnnir.backends.native.engine import NativeEngine
from rnnir.support.threads import run_blocks, threads_for

from publishing import Check, publish, short, side_by_side, table, timed, verdict

INPUTS = 100_000
CASES = {"fold": (1.5, [3, 4, 8, 13, 16]), "serial": (2, [16, 64, 256, 1024])}
"""The most time that each may take without phases, as a multiple of staged's; and the degrees."""
HIGHEST_DEGREE = 4096


def against_staged(strategy, degree):
    x = np.random.default_rng(0).uniform(-1, 1, INPUTS)
    nets = [rnnir.compile(random_series(degree), strategy=name) for name in (strategy, "staged")]
    jobs = [partial(net, x, backend="native") for net in nets]
    own, staged = (job() for job in jobs)  # compiles the native code
    assert np.abs(own - staged).max() < 1e-8
    return side_by_side([*jobs, *(without_phases(net, x) for net in nets)], budget=3)


def without_phases(net, x):
    """The job of `net(x)` on the general kernel, which computes every neuron at every step."""
    engine, steps = NativeEngine(net.to_csr(), host(), True), net.lowered(None).useful_steps
    x, y = x[:, None], np.empty((len(x), 1))

    def job(block):
        return engine.final(x[block], steps, y[block])

    cores = threads_for(seconds=1, most=len(x))  # a long job gets all that this process may use
    return partial(run_blocks, job, len(x), steps + 1, engine.block_size, cores)


def highest_degree():
    """Seconds, the floor and the peak memory in GB. That is the process's, so run this first."""

    def job():
        return rnnir.compile(random_series(HIGHEST_DEGREE), strategy="serial").rounding_floor()

    floor, seconds = timed(job)
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, floor, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main():
    seconds, floor, memory = highest_degree()
    checks = [Check("seconds at degree 4,096", seconds, at_most=60), Check("GB", memory, at_most=1)]
    rows = []
    for strategy, (limit, degrees) in CASES.items():
        for degree in degrees:
            own, staged, own_plain, staged_plain = against_staged(strategy, degree)
            plain = own_plain / staged_plain
            checks.append(Check(f"{strategy} at degree {degree}", plain, at_most=limit))
            figures = 1e3 * own, 1e3 * staged, own / staged, plain
            rows.append([strategy, degree, *map(short, figures)])
    header = ["strategy", "degree", "ms", "staged, ms", "ratio", "ratio without phases"]
    limits = " and ".join(f"{limit} for {strategy}" for strategy, (limit, _) in CASES.items())
    publish(
        "strategy speed",
        "## Fold and serial\n\n"
        f"`python benchmarks/strategy_speed.py` times `net(x)` for {INPUTS:,} inputs on the native "
        "backend, by turns with the staged network of the same random Chebyshev series. The "
        f"limits, {limits}, are on the last column.\n\n"
        f"{table(header, rows)}\n\n"
        f"Serial at degree {HIGHEST_DEGREE:,} takes {short(seconds)} s and {memory:.2f} GB to "
        f"read, compile, test and sample. Its rounding floor is {floor:.0e}.",
    )
    return verdict(checks)


if __name__ == "__main__":
    sys.exit(main())
