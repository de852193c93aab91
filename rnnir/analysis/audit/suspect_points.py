"""Find by float runs where a contract is likeliest to be false, for exact runs to look there."""

import numpy as np

from rnnir.analysis.lowered import Lowered, error_bound
from rnnir.analysis.sampling.floor import Survey, survey
from rnnir.analysis.sampling.measure import sample_points
from rnnir.ir import Q
from rnnir.ir.number_types import FLOAT64
from rnnir.ir.rational import UNIT, to_float
from rnnir.support.array_types import Floats

_EARLY_STEPS, _MOST_POINTS, _FEWEST_POINTS = 64, 1024, 16
_MOST_PRODUCTS, _MOST_BENDS = 2**29, 64


def suspect_points(net: Lowered) -> list[list[Q]]:
    """Where the answer errs most, and where an early step passes its bound most, if one does."""
    if net.answering_step is None:
        return []
    net = net if net.number == FLOAT64 else Lowered(net.graph, FLOAT64)
    sample = net.sample
    if len(bends := _first_bends(net)):
        running = net.graph, net.weights, net.simulator
        sample = Survey.joined(sample, survey(*running, bends, [net.settled_steps]))
    errors, heights = sample.errors, sample.heights.max(axis=0)
    with np.errstate(all="ignore"):
        worst = sample.x[(errors / np.where(heights > 0, heights, 1)).max(axis=1).argmax()]
        x, excess = _early_excess(net)
    points = [worst, x[excess.argmax()]] if excess.max() > 4 * net.floor else [worst]
    return [[*map(Q, point.tolist())] for point in points]


def _first_bends(net: Lowered) -> Floats:
    """Points at which a ReLU bends at step 0. A narrow spike has its top at such a point."""
    centre = np.array([to_float((side or UNIT).centre) for side in net.graph.domain])
    lo, hi = np.array([(side or UNIT).floats for side in net.graph.domain]).T
    rows = np.flatnonzero(np.diff(net.weights.A_x.indptr))[:_MOST_BENDS]
    w, b = net.weights.A_x[rows].toarray(), net.weights.b_h[rows]
    with np.errstate(all="ignore"):  # go from the centre straight to each neuron's w·x + b = 0
        x = centre - w * ((w @ centre + b) / (w * w).sum(axis=1))[:, None]
    return np.unique(x[((lo <= x) & (x <= hi)).all(axis=1)], axis=0)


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
