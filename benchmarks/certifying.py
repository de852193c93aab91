"""What `certify` proves, and how long that takes on one core.

The identities run in this process. Each case for the boxes runs in a process of its own, so its
time includes compiling the checker. With `--quick` it skips those, and publishes nothing.
"""

import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

import rnnir

from publishing import Check, publish, short, table, timed, verdict

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from certify_cases import with_spike  # noqa: E402
from support import random_chebyshev  # noqa: E402

PUBLISHED = json.loads((ROOT / "benchmarks/published_polynomials.json").read_text("utf-8"))
THREE = "x^2*y - 3*x*y*z + z^4/2 + y^3*z^2 - x + 0.3"


def dense(strategy, degree, **options):
    return rnnir.compile(random_chebyshev(degree), strategy=strategy, **options)


def identity_cases():
    """A name, a network, and the limits on its bound and on the seconds, if it has any."""
    knots, fit = np.linspace(0, 3, 9), rnnir.approximate
    box = {"x": (-1, 1), "y": (0, 2), "z": (-0.3, 1.1)}
    return [
        ("staged, degree 16", dense("staged", 16), 4e-12, 1),
        ("staged, degree 64", dense("staged", 64), 5e-11, 5),
        ("fold, degree 16", dense("fold", 16), 2e-11, 2),
        (
            "fold, sin 2x in 8 cubics",
            rnnir.compile(CubicSpline(knots, np.sin(2 * knots))),
            3e-12,
            2,
        ),
        ("serial, degree 16", dense("serial", 16), 3e-10, 8),
        ("staged, degree 5 in three variables", rnnir.compile(THREE, box), 2e-11, 2),
        ("1/(1 + 25x²)", rnnir.compile("1/(1 + 25x^2)"), 1e-8, 10),
        ("staged, against exp, fitted to 1e-9", fit("exp(x)", (-1, 1), 1e-9), 1.2e-9, 10),
        (
            "fold, against sqrt on [0, 1], fitted to 1e-6",
            fit("sqrt(x)", (0, 1), 1e-6, strategy="fold"),
            1.2e-6,
            10,
        ),
        ("staged, degree 8, float32", dense("staged", 8, dtype="float32"), None, None),
        ("fold, degree 8, float32", dense("fold", 8, dtype="float32"), None, None),
    ]


def proved(net):
    """The identities' bound, or ∞, and the CPU seconds."""
    start = time.process_time()
    result = rnnir.certify(net)
    seconds = time.process_time() - start
    is_whole = result and result.method == "identities" and not result.left_out
    return result.bound if is_whole else np.inf, seconds


def identities(checks):
    rows = []

    def record(name, bound, sampled, seconds, most, limit):
        figures = f"{bound:.1e}", f"{most:g}" if most else "", f"{sampled:.0e}"
        rows.append([name, *figures, short(seconds), limit or ""])
        if most:
            checks.append(Check(f"{name}: bound over its limit", bound / most, at_most=1))
            checks.append(Check(f"{name}: seconds", seconds, at_most=limit))

    for strategy in ("staged", "fold"):
        figures = []
        for entry in PUBLISHED:
            net = rnnir.compile(entry["coefficients"], entry["domain"], strategy=strategy)
            peak, (bound, seconds) = abs(net(np.linspace(*net.domain, 1001))).max(), proved(net)
            figures.append([bound / peak, net.rounding_floor() / peak, seconds])
        record(f"{strategy}, the worst published polynomial", *np.max(figures, axis=0), 1e-12, 2)
    for name, net, most, limit in identity_cases():
        bound, seconds = proved(net)
        record(name, bound, net.rounding_floor() + (net.fit_error or 0), seconds, most, limit)
    return table(["network", "proved", "limit", "sampled", "CPU seconds", "limit"], rows)


def box_cases():
    """A name, a network, a tolerance, further options, the verdict wanted and its time limit."""
    subdivision, cube = dense("subdivision", 8), rnnir.compile("x^3")
    early = {"steps": subdivision.steps_for(5e-7)}
    spiked = with_spike(cube, at=np.pi / 10, width=1e-9, height=1e-3)
    told = {"target": "x^3", "steps": cube.default_steps()}
    edited = rnnir.Network(replace(cube.graph, outputs=(cube.graph.outputs[0] + 5,)))
    return [
        ("paper, degree 8", dense("paper", 8), 1e-6, {}, "proved", 30),
        ("subdivision, degree 8, at `steps_for(tol/2)`", subdivision, 1e-6, early, "proved", 10),
        ("(x + 2)⁻⁴", rnnir.compile("(x + 2)^-4"), 1e-8, {}, "proved", 10),
        ("x^3 with a spike 1e-9 wide and 1e-3 high", spiked, 1e-6, told, "refuted", 2),
        ("x^3 with 5 added to its output", edited, 1e-6, {}, "refuted", 2),
    ]


def cold(net, tol, options):
    return timed(rnnir.certify, net, tol, **options)


def boxes(checks):
    rows = []
    for name, net, tol, options, wanted, limit in box_cases():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            result, seconds = fresh.submit(cold, net, tol, options).result()
        rows.append(
            [name, f"{tol:g}", result.verdict, f"{result.checked:,}", short(seconds), limit]
        )
        taken = seconds if result.verdict == wanted else np.inf
        checks.append(Check(f"{name}: seconds until {wanted}", taken, at_most=limit))
    return table(["network", "tolerance", "verdict", "boxes", "seconds", "limit"], rows)


def main(quick):
    if hasattr(os, "sched_setaffinity"):  # new processes inherit it
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    checks = []
    text = (
        "## Certifying\n\n`python benchmarks/certifying.py` runs `rnnir.certify` on one core, at "
        "`default_steps()`. A degree in one variable means a random Chebyshev series whose "
        f"magnitudes sum to 1. Errors of the {len(PUBLISHED)} "
        "[published polynomials](../benchmarks/published_polynomials.json) are parts of max|p|.\n\n"
        + identities(checks)
    )
    if quick:
        print(text)
    else:
        cases = "The boxes' times include compiling the checker.\n\n" + boxes(checks)
        publish("certifying", f"{text}\n\n{cases}")
    return verdict(checks)


if __name__ == "__main__":
    sys.exit(main(quick="--quick" in sys.argv))
