"""Time and memory of deep stacks: both must grow linearly, and 50,000 layers must fit in 2 GB.

Each depth is built and run on 100 sequences in a fresh process. The network is a tanh delay line
with dx = dy = 2 and length 32. The exit status is 1 if a target is missed.

    python benchmarks/narrow_depth.py
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from rnnir import narrow

from publishing import Check, publish, table, verdict

LENGTH = 32
NEURONS = (23, 47, 95)
MEMORY_LIMIT = 2e9
LINEAR = 1.5
"""The deepest stack may cost this many times as much a layer as the shallowest."""


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def timed(job):
    started = time.process_time()
    return job(), time.process_time() - started


def measure(neurons):
    rng = np.random.default_rng(0)
    mlps = [
        narrow.MLP(
            rng.normal(size=(neurons, 2 * t)) / np.sqrt(2 * t),
            rng.normal(size=neurons),
            rng.normal(size=(2, neurons)) / np.sqrt(neurons),
            rng.normal(size=2),
        )
        for t in range(1, LENGTH + 1)
    ]
    x = rng.uniform(-1, 1, (100, LENGTH, 2))
    narrow.from_mlps(mlps[:1]).run(x[:, :1], "native")  # load and compile, outside the timing
    baseline = peak_bytes()
    net, build = timed(lambda: narrow.from_mlps(mlps))
    runs = [timed(lambda: net.run(x, "native", threads=1)) for _ in range(5)]
    y, native = min(runs, key=lambda run: run[1])
    error = np.abs(y[:, -1] - mlps[-1](x.reshape(100, -1), "tanh")).max()
    return net.depth, error, peak_bytes(), np.array([build, native, peak_bytes() - baseline])


def main():
    rows, per_layer = [], []
    for neurons in NEURONS:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            depth, error, peak, costs = pool.submit(measure, neurons).result()
        seconds = [f"{cost:.2f}" for cost in costs[:2]]
        rows.append([f"{depth:,}", f"{error:.1e}", *seconds, f"{peak / 1e6:.0f}"])
        per_layer.append(costs / depth)
    header = ["depth", "error", "build and check, CPU s", "run, CPU s", "peak MB"]
    publish("depth", table(header, rows))
    checks = [
        Check(f"{name} a layer, deepest over shallowest", ratio, at_most=LINEAR)
        for name, ratio in zip(
            ("build", "run", "memory"), per_layer[-1] / per_layer[0], strict=True
        )
    ]
    return verdict([*checks, Check("peak bytes", peak, at_most=MEMORY_LIMIT)])


if __name__ == "__main__":
    sys.exit(main())
