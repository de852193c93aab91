"""How long large inputs take to read, beside the cost of Python's own float() on each number."""

import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.polynomial import Chebyshev, Legendre

from rnnir.frontend import read_points, read_source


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
    print("degree 2,000, in seconds of CPU")
    for name, source in sources.items():
        print(f"  {name:36}{seconds(read_source, source):6.2f}")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "points.csv")
        np.savetxt(path, rng.uniform(-1, 1, 10**6), fmt="%.17g", header="x", comments="")
        plain = seconds(lambda: [float(cell) for cell in path.read_text().split()[1:]])
        ours = seconds(read_points, path, ["x"], False)
    print(f"a million points: {ours:.2f} s, {ours / plain:.1f} times a bare loop of float()")


if __name__ == "__main__":
    main()
