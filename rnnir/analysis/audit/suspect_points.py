"""Find by float runs where a contract is likeliest to be false, for exact runs to look there."""

import numpy as np

from rnnir.analysis.lowered import Lowered, error_bound
from rnnir.analysis.sampling.measure import sample_points
from rnnir.ir import Q
from rnnir.ir.number_types import FLOAT64
from rnnir.support.array_types import Floats

_EARLY_STEPS, _MOST_POINTS, _FEWEST_POINTS = 64, 1024, 16
_MOST_PRODUCTS = 2**29


def suspect_points(net: Lowered) -> list[list[Q]]:
    """Where the answer errs most, and where an early step passes its bound most, if one does."""
    if net.answering_step is None:
        return []
    net = net if net.number == FLOAT64 else Lowered(net.graph, FLOAT64)
    errors, heights = net.sample.errors, net.sample.heights.max(axis=0)
    with np.errstate(all="ignore"):
        worst = net.sample.x[(errors / np.where(heights > 0, heights, 1)).max(axis=1).argmax()]
        x, excess = _early_excess(net)
    points = [worst, x[excess.argmax()]] if excess.max() > 4 * net.floor else [worst]
    return [[*map(Q, point.tolist())] for point in points]


def _early_excess(net: Lowered) -> tuple[Floats, Floats]:
    """Points, and how far each one's early outputs lie from its answer, beyond their bounds."""
    graph, steps = net.graph, min(net.useful_steps + 1, _EARLY_STEPS)
    products = (net.weights.A_h.nnz + len(graph.neurons) + 1) * (net.useful_steps + 1)
    count = min(max(_MOST_PRODUCTS // products, _FEWEST_POINTS), _MOST_POINTS)
    x = sample_points(graph, count, FLOAT64)
    tokens = np.pad(x[:, None], ((0, 0), (0, steps - 1), (0, 0)))
    answers = net.simulator.final(x, net.useful_steps, "csr")
    distances = abs(net.simulator.run(tokens, "csr") - answers[:, None]).max(axis=2)
    return x, (distances - [error_bound(graph, t) for t in range(steps)]).max(axis=1)
