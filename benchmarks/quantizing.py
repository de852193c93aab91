"""How wide and how slow networks in integers are, with their errors checked in exact arithmetic."""

import json
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
from flint import fmpq, fmpq_poly

import rnnir

from publishing import Check, publish, short, table, timed, verdict

BITS, MOST_WIDTH, MOST_SECONDS = 16, 27, 30
PUBLISHED = json.loads(Path(__file__).with_name("published_polynomials.json").read_text())


def cases():
    for entry in PUBLISHED:
        yield entry["name"], entry["coefficients"], entry["domain"]
    for degree in (3, 8, 16):
        series = np.random.default_rng(degree).uniform(-1, 1, degree + 1)
        exact = np.array([*map(Fraction, series)], object)
        yield f"Chebyshev {degree}", [*np.polynomial.chebyshev.cheb2poly(exact)], (-1, 1)


def exactly(number):
    return fmpq(*Fraction(number).as_integer_ratio())


def true_error(small, coefficients, domain):
    (lo, hi), half = map(exactly, domain), 2 ** (small.bits - 1)
    x = fmpq_poly([(lo + hi) / 2, (hi - lo) / 2 / half])
    wanted = fmpq_poly([*map(exactly, coefficients)])(x) / exactly(small.last_place)
    outputs = small.run(range(-half, half)).tolist()
    return float(max(abs(wanted(X) - Y) for X, Y in enumerate(outputs, -half)))


def multiply_adds(small):
    return sum(len(row.weights) for row in small.deployment.program.rows) * (small.steps + 1)


def main():
    rows, checks = [], []
    for name, coefficients, domain in cases():
        small, seconds = timed(rnnir.quantize, coefficients, domain, bits=BITS)
        error, work = true_error(small, coefficients, domain), multiply_adds(small)
        sizes = [small.strategy, small.hidden_size, small.width, small.state_bits, small.steps]
        against_horner = f"{work // (len(coefficients) - 1):,}×"
        rows.append([name, *sizes, f"{error:.2f}", against_horner, short(seconds)])
        checks += [
            Check(f"{name}: true error, against the stated one", error, at_most=small.error),
            Check(f"{name}: stated error", small.error, at_most=np.nextafter(1, 0)),
            Check(f"{name}: width", small.width, at_most=MOST_WIDTH),
            Check(f"{name}: seconds", seconds, at_most=MOST_SECONDS),
        ]
    name, coefficients, domain = next(cases())
    long, seconds = timed(rnnir.quantize, coefficients, domain, bits=24)
    sizes = ["strategy", "neurons", "width", "state bits", "steps"]
    publish(
        "quantizing",
        f"## Quantizing\n\n`python benchmarks/quantizing.py` times `quantize` at {BITS} bits, and "
        "checks each error exactly. Multiply-adds are against Horner's rule.\n\n"
        + table(["polynomial", *sizes, "error", "multiply-adds", "seconds"], rows)
        + f"\n\nAt 24 bits, {name} needs width {long.width} and {short(seconds)} s.",
    )
    return verdict(checks)


if __name__ == "__main__":
    sys.exit(main())
