"""Import the largest dense network that `from_weights` takes, and run it once."""

import resource
import sys

import numpy as np

import rnnir

from publishing import Check, publish, short, table, timed, verdict

NEURONS, STEPS = 2236, 10

if __name__ == "__main__":
    random = np.random.default_rng(0)
    shapes = (NEURONS, NEURONS), (NEURONS, 1), NEURONS, (1, NEURONS), 1
    A_h, A_x, b_h, A_o, b_o = (random.normal(0, NEURONS**-0.5, shape) for shape in shapes)
    net, importing = timed(rnnir.from_weights, A_h, A_x, b_h, A_o, b_o)
    y, calling = timed(net, 0.5, STEPS)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6

    h = np.maximum(A_x @ [0.5] + b_h, 0)
    for _ in range(STEPS):
        h = np.maximum(A_h @ h + b_h, 0)
    np.testing.assert_allclose(y, (A_o @ h + b_o)[0], rtol=0, atol=1e-12)

    figures = table(
        ["`from_weights`, s", "first call, s", "peak memory, MB"],
        [map(short, (importing, calling, peak))],
    )
    publish(
        "importing",
        f"## Importing weights\n\n`python benchmarks/importing.py` imports {NEURONS:,} × "
        f"{NEURONS:,} random floats, the most that `from_weights` takes, and runs {STEPS} steps. "
        f"The memory is the whole process's.\n\n{figures}",
    )
    seconds = Check("seconds to import and call", importing + calling, at_most=18)
    sys.exit(verdict([seconds, Check("peak MB", peak, at_most=500)]))
