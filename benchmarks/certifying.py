"""How long a proof or a refutation takes, on one core and from a cold start.

Each case runs in a process of its own, so its time includes importing and compiling the checker.
With `--quick` it runs only the cases of a few seconds, and publishes nothing.
"""

import multiprocessing
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

import rnnir

from publishing import Check, publish, short, table, timed, verdict

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from certify_cases import with_spike  # noqa: E402
from support import random_chebyshev  # noqa: E402

WITHOUT_LIMIT = 30
"""The seconds that a case gets if it has no limit to meet."""


def cases():
    """A name, a network, a tolerance, further options, the verdict wanted and its time limit."""

    def dense(strategy, degree, **options):
        return rnnir.compile(random_chebyshev(degree), strategy=strategy, **options)

    thermocouple = rnnir.compile(ROOT / "examples/thermocouple_j.csv", (-210, 760))
    subdivision, cube = dense("subdivision", 8), rnnir.compile("x^3")
    early = {"steps": subdivision.steps_for(5e-7)}
    spiked = with_spike(cube, at=np.pi / 10, width=1e-9, height=1e-3)
    told = {"target": "x^3", "steps": cube.default_steps()}
    edited = rnnir.Network(replace(cube.graph, outputs=(cube.graph.outputs[0] + 5,)))
    return [
        ("staged, degree 3", dense("staged", 3), 1e-10, {}, "proved", 30),
        ("staged, degree 8", dense("staged", 8), 1e-10, {}, "proved", 30),
        ("staged, type J thermocouple", thermocouple, 1e-10, {}, "proved", 30),
        ("staged, degree 16", dense("staged", 16), 1e-8, {}, "proved", 15),
        ("staged, degree 64", dense("staged", 64), 1e-6, {}, "proved", 30),
        ("paper, degree 8", dense("paper", 8), 1e-6, {}, "proved", 30),
        ("staged, degree 8, float32", dense("staged", 8, dtype="float32"), 1e-4, {}, "proved", 2),
        ("subdivision, degree 8, at `steps_for(tol/2)`", subdivision, 1e-6, early, "proved", 10),
        ("serial, degree 3", dense("serial", 3), 1e-6, {}, "proved", 10),
        ("x^3 with a spike 1e-9 wide and 1e-3 high", spiked, 1e-6, told, "refuted", 2),
        ("x^3 with 5 added to its output", edited, 1e-6, {}, "refuted", 2),
        ("serial, degree 16", dense("serial", 16), 1e-6, {}, None, None),
        ("fold, degree 3", dense("fold", 3), 1e-6, {}, None, None),
    ]


def cold(net, tol, options):
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    result, seconds = timed(lambda: rnnir.certify(net, tol, **options))
    return result, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(quick):
    rows, checks = [], []
    for name, net, tol, options, wanted, limit in cases():
        if quick and limit != 2:
            continue
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            timing = {} if limit else {"seconds": WITHOUT_LIMIT}
            result, seconds, memory = fresh.submit(cold, net, tol, options | timing).result()
        found = result.verdict + (f": {result.bound:.1e}" if result.verdict == "undecided" else "")
        figures = f"{result.checked:,}", short(seconds), limit or "", short(memory)
        rows.append([name, f"{tol:g}", found, *figures])
        if wanted:
            taken = seconds if result.verdict == wanted else np.inf
            checks.append(Check(f"{name}: seconds until {wanted}", taken, at_most=limit))
    header = ["network", "tolerance", "verdict", "boxes", "seconds", "limit", "peak MiB"]
    text = (
        "## Certifying\n\n`python benchmarks/certifying.py` times `rnnir.certify` on one core, "
        "each case in a new process, so that the checker's import and compilation count. The "
        "Chebyshev coefficients are random, and their magnitudes sum to 1. A case without a limit "
        f"gets {WITHOUT_LIMIT} s, and an undecided one shows the bound that it proved.\n\n"
        + table(header, rows)
    )
    print(text) if quick else publish("certifying", text)
    return verdict(checks)


if __name__ == "__main__":
    sys.exit(main(quick="--quick" in sys.argv))
