"""Compile times and memory, as ratios within one run. Exits with 1 if a target is missed."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.interpolate import CubicSpline

import rnnir

from publishing import Check, publish, short, table, timed, verdict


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


def box(names, lo):
    return dict.fromkeys(names, (lo, 1))


def product(count):
    names = [f"x{index}" for index in range(count)]
    return f"the product of {count} variables on [0, 1]", "*".join(names), box(names, 0)


SMALL_JOBS = [
    ("(xyz)^32 on [-1, 1]", "(x*y*z)^32", box("xyz", -1)),
    ("(xyz)^96 on [-1, 1]", "(x*y*z)^96", box("xyz", -1)),
    ("(xyz)^32 on [0, 1]", "(x*y*z)^32", box("xyz", 0)),
    ("(xyz)^96 on [0, 1]", "(x*y*z)^96", box("xyz", 0)),
    product(12),
    product(17),
]
REFUSED_JOBS = [("x^1024 on [0, 0.001]", "x^1024", (0, 0.001)), ("(x+1)^2000", "(x+1)^2000", None)]


def outcome(source, domain):
    try:
        return rnnir.compile(source, domain).hidden_size
    except rnnir.InputError:
        return "refused"


def small_jobs():
    """Sparse polynomials and refusals, each against a dense polynomial of degree 512."""
    dense = measure("staged", 512, 2)[0]
    rows, checks = [], []
    for job in SMALL_JOBS + REFUSED_JOBS:
        name, *arguments = job
        result, seconds = min((timed(outcome, *arguments) for _ in range(2)), key=lambda r: r[1])
        assert (result == "refused") == (job in REFUSED_JOBS), name
        rows.append([name, result, short(seconds), short(seconds / dense)])
        checks.append(Check(f"{name}: time over degree 512", seconds / dense, at_most=2))
    text = (
        "## Sparse polynomials and refusals\n\n`python benchmarks/compiling.py` takes the lesser "
        "of two runs of `rnnir.compile`, beside a dense\npolynomial of degree 512, which took "
        f"{short(dense)} s.\n\n"
    )
    publish("sparse", text + table(["polynomial", "neurons", "seconds", "over dense"], rows))
    return checks


def spline_seconds(pieces, even):
    """The least time of three runs, for a cubic spline through random heights."""
    random = np.random.default_rng(pieces)
    knots = np.linspace(0, 1, pieces + 1) if even else np.sort(random.random(pieces + 1))
    spline = CubicSpline(knots, random.uniform(-1, 1, pieces + 1))
    return min(timed(rnnir.compile, spline)[1] for _ in range(3))


def splines():
    """Ten times the pieces. Random knots make some pieces narrow, which takes a larger network."""
    rows, checks = [], []
    for knots, even in (("even", True), ("random", False)):
        few, many = spline_seconds(200, even), spline_seconds(2000, even)
        rows.append([knots, short(few), short(many), short(many / few)])
        checks.append(
            Check(f"{knots} knots: time of 2,000 pieces over 200", many / few, at_most=15)
        )
    header = ["a cubic spline's knots", "seconds for 200 pieces", "for 2,000", "ratio"]
    publish("splines", table(header, rows))
    return checks


def sweep():
    """One sweep, which shares its degrees among the cores, against the same degrees in turn."""
    degrees = range(4, 257, 4)
    together = timed(rnnir.sweep, degrees)[1]
    in_turn = sum(timed(rnnir.sweep, [degree])[1] for degree in degrees)
    publish(
        "sweep",
        f"A sweep of every fourth degree to 256 takes {short(together)} s on all cores, and "
        f"{short(in_turn)} s on one.",
    )
    return Check("a sweep: speed on all cores over one", in_turn / together, at_least=1.4)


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
            *small_jobs(),
            *splines(),
            sweep(),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
