"""Compile times and memory, as ratios within one run. Exits with 1 if a target is missed."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import rnnir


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


def in_a_fresh_process(strategy, degree, repeats=1):
    with ProcessPoolExecutor(1) as pool:
        seconds, gigabytes, size = pool.submit(measure, strategy, degree, repeats).result()
    print(f"{strategy}, degree {degree}: {size:,} neurons, {seconds:.2f} s, {gigabytes:.2f} GB")
    return seconds, gigabytes


def main():
    small, _ = in_a_fresh_process("paper", 200, repeats=3)
    large, memory = in_a_fresh_process("paper", 2000)
    paper, _ = in_a_fresh_process("paper", 1024)
    staged, _ = in_a_fresh_process("staged", 1024)
    targets = [
        ("paper: time at degree 2,000 over degree 200", large / small, 25),
        ("paper: GB at degree 2,000", memory, 2),
        ("degree 1,024: time of staged over paper", staged / paper, 10),
    ]
    for name, value, limit in targets:
        print(f"{name}: {value:.2f} (limit {limit}) {'met' if value <= limit else 'MISSED'}")
    return any(value > limit for _, value, limit in targets)


if __name__ == "__main__":
    sys.exit(main())
