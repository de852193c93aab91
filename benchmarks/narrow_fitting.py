"""How long `narrow.approximate` takes to meet a tolerance, and to refuse a hopeless one.

The exit status is 1 if a fit takes over a minute or misses its tolerance on fresh sequences, or if
a refusal takes over 15 seconds.

    python benchmarks/narrow_fitting.py
"""

import math
import sys

import numpy as np
from narrow_accuracy import POINTS, f

import rnnir
from rnnir import narrow

from publishing import Check, publish, table, timed, verdict

FIT_SECONDS, REFUSAL_SECONDS = 60, 15

# target, length, activation, tolerance
FITS = [(f, 4, activation, 0.01) for activation in ("tanh", "gelu", "relu")]
HOPELESS = [
    (f, 4, "tanh", 1e-7),
    (f, 4, "relu", 1e-7),
    (f, 250, "tanh", 0.01),
    (np.sign, 4, "tanh", 0.01),
]

HEAD = """## Narrow fits

`python benchmarks/narrow_fitting.py` times `narrow.approximate`, with its fit, build and check,
on the [target f](narrow.md#widths-and-errors). Errors are sampled, on 10,000 fresh sequences.
"""


def attempt(target, length, activation, tol):
    try:
        return narrow.approximate(target, length=length, activation=activation, tol=tol)
    except rnnir.InputError:
        return None


def main():
    rows, checks = [], []
    for request in FITS + HOPELESS:
        target, length, activation, tol = request
        net, seconds = timed(attempt, *request)
        name, error, outcome = (
            f"{target.__name__}, {length}, {activation}, {tol:g}",
            math.inf,
            "refused",
        )
        if net:
            x = np.random.default_rng(1).uniform(-1, 1, (POINTS, length, 1))
            error = np.abs(net.run(x) - target(x)).max()
            outcome = f"{error:.1e} at depth {net.depth:,}"
        rows.append([target.__name__, length, activation, f"{tol:g}", outcome, f"{seconds:.1f}"])
        if request in FITS:
            checks.append(Check(f"{name}: error", error, at_most=tol))
        limit = FIT_SECONDS if request in FITS else REFUSAL_SECONDS
        checks.append(Check(f"{name}: seconds", seconds, at_most=limit))
    header = ["target", "length", "activation", "tol", "result", "seconds"]
    publish("narrow fits", f"{HEAD}\n{table(header, rows)}")
    return verdict(checks)


if __name__ == "__main__":
    sys.exit(main())
