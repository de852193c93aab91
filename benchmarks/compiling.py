"""Compile times and memory, as ratios within one run. Exits with 1 if a target is missed."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import rnnir

from publishing import Check, publish, short, table, verdict


def measure(strategy, degree, repeats):
    """The least time of some runs, the process's peak memory in GB, and the size."""
    rnnir.compile("x^3", strategy=strategy)  # pays for the imports
    coefficients = np.random.default_rng(degree).uniform(-1, 1, degree + 1)
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        size = rnnir.compile(coefficients, strategy=strategy).hidden_size
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return min(times), peak / (1e9 if sys.platform == "darwin" else 1e6), size


def main():
    cases = [("paper", 200, 3), ("paper", 1024, 1), ("paper", 2000, 1), ("staged", 1024, 1)]
    rows, seconds, memory = [], {}, {}
    for strategy, degree, repeats in cases:
        with ProcessPoolExecutor(1) as pool:
            least, peak, size = pool.submit(measure, strategy, degree, repeats).result()
        seconds[strategy, degree], memory[strategy, degree] = least, peak
        rows.append([strategy, f"{degree:,}", f"{size:,}", short(least), f"{peak:.2f}"])
    publish("compiling", table(["strategy", "degree", "neurons", "seconds", "peak GB"], rows))
    growth = seconds["paper", 2000] / seconds["paper", 200]
    staged = seconds["staged", 1024] / seconds["paper", 1024]
    return verdict(
        [
            Check("paper: time at degree 2,000 over degree 200", growth, at_most=25),
            Check("paper: GB at degree 2,000", memory["paper", 2000], at_most=2),
            Check("degree 1,024: time of staged over paper", staged, at_most=10),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
