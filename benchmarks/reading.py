"""How long large inputs take to read, beside the cost of Python's own float() on each number."""

import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.polynomial import Chebyshev, Legendre

from rnnir.frontend import read_points, read_source

from publishing import publish, short, table


def seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def main():
    rng = np.random.default_rng(0)
    c = rng.uniform(-1, 1, 2001)
    sources = {
        "a typed sum": " + ".join(f"{value}*x^{n}" for n, value in enumerate(c)),
        "Horner's form": "(" * 2000 + "1" + "".join(f")*x + {value}" for value in c[1:]),
        "(x+1)^2000": "(x+1)^2000",
        "Chebyshev on [2, 6]": Chebyshev(c, [2, 6]),
        "Chebyshev on [0.1, 4], float ends": Chebyshev(c, [0.1, 4]),
        "Legendre": Legendre(c),
    }
    rows = [
        [f"{name}, degree 2,000", short(seconds(read_source, p))] for name, p in sources.items()
    ]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "points.csv")
        np.savetxt(path, rng.uniform(-1, 1, 10**6), fmt="%.17g", header="x", comments="")
        plain = seconds(lambda: [float(cell) for cell in path.read_text().split()[1:]])
        ours = seconds(read_points, path, ["x"], False)
    rows += [
        ["a million points", short(ours)],
        ["the same by a bare loop of `float()`", short(plain)],
    ]
    publish("reading", table(["input", "CPU seconds"], rows))


if __name__ == "__main__":
    main()
