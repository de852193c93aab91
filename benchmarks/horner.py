"""What a network costs as a way to evaluate a polynomial: `net(x)` against Horner's rule in C."""

import ctypes
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import rnnir

from publishing import publish, short, side_by_side, table

INPUTS = 2**15
REPEATS = 50
DEGREES = (3, 16, 64)
STRATEGIES = ("staged", "fold", "serial")
HORNER = """
typedef double vector __attribute__((vector_size(32), aligned(8)));
enum { TILE = 8 };  /* vectors that advance together in registers, which hides the latency */

void horner(const double *c, long degree, const vector *x, vector *y, long count) {
    for (long start = 0; start < count / 4; start += TILE) {
        vector sum[TILE];
        for (int i = 0; i < TILE; i++) sum[i] = c[degree] + (vector){0};
        for (long k = degree - 1; k >= 0; k--)
            for (int i = 0; i < TILE; i++) sum[i] = sum[i] * x[start + i] + c[k];
        for (int i = 0; i < TILE; i++) y[start + i] = sum[i];
    }
}
"""


def compiled_horner(folder):
    library = Path(folder) / "horner.so"
    command = ["cc", "-O3", "-march=native", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=HORNER, text=True, check=True)
    function = ctypes.CDLL(str(library)).horner
    array = np.ctypeslib.ndpointer(np.float64, flags="C")
    function.argtypes, function.restype = [array, ctypes.c_long, array, array, ctypes.c_long], None
    return function


def row(horner, degree):
    """Horner's nanoseconds for one input, and each strategy's multiple of that."""
    random = np.random.default_rng(degree)
    coefficients, x = random.uniform(-1, 1, degree + 1), random.uniform(-1, 1, INPUTS)
    y = np.empty(INPUTS)

    def reference():
        """Repeated, so that it runs from a warm cache, as the networks' long runs do."""
        for _ in range(REPEATS):
            horner(coefficients, degree, x, y, INPUTS)

    reference()
    nets = [rnnir.compile(coefficients, strategy=name) for name in STRATEGIES]
    jobs = [partial(net, x, backend="native", threads=1) for net in nets]
    for job in jobs:
        assert np.abs(job() - y).max() < 1e-9  # this also compiles the native code
    repeated, *others = side_by_side([reference, *jobs], budget=5)
    least = repeated / REPEATS
    return [degree, short(1e9 * least / INPUTS), *(f"{short(t / least)}×" for t in others)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        horner = compiled_horner(folder)
        rows = [row(horner, degree) for degree in DEGREES]
    publish(
        "horner",
        "## Against Horner's rule\n\n"
        "`python benchmarks/horner.py` times native `net(x)` by turns with vectorised C, on "
        f"{INPUTS:,} inputs and one thread.\n\n"
        + table(["degree", "Horner, ns an input", *STRATEGIES], rows),
    )


if __name__ == "__main__":
    main()
