"""What a sample of runs shows of the neurons: which never fire, and how many are independent."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling.measure import sample_points
from rnnir.backends.run.simulator import Simulator
from rnnir.ir.rational import UNIT

MOST_NEURONS = 2_000
"""Past this, the rank is left out."""

_RUNS = 32
_LEAST_STEPS = 128
_MOST_VALUES = 2**24
"""A network whose two runs would have more states than this is not sampled."""
_MOST_ROWS = 8_192


def never_fired_and_rank(net: Lowered) -> tuple[int | None, int | None]:
    """For pulses if the network is made for them, and otherwise for random sequences."""
    graph, size = net.graph, len(net.graph.neurons)
    steps = max(_LEAST_STEPS, 2 * (net.answering_step or 0) + 4)
    if (runs := min(_MOST_VALUES // (steps * size + 1), _RUNS)) < 2:
        return None, None
    tokens = np.zeros((runs, steps, len(graph.inputs)))
    tokens[:, 0] = sample_points(graph, runs, net.number)
    if not graph.contract and graph.assumption != "pulse":
        lo, hi = np.array([(side or UNIT).floats for side in graph.domain]).T
        shares = np.random.default_rng(0).random(tokens[:, 1:].shape)
        tokens[:, 1:] = lo * (1 - shares) + hi * shares

    every_neuron = sparse.eye_array(size, dtype=net.number.name, format="csr")
    shown = replace(net.weights, A_o=every_neuron, b_o=np.zeros_like(net.weights.b_h))
    with np.errstate(all="ignore"):
        states = Simulator(shown).run(tokens, "csr").reshape(runs * steps, size)
    peaks = np.fmax.reduce(states)
    fired = peaks > 0
    if size > MOST_NEURONS or not np.isfinite(states).all():
        return int(np.sum(~fired)), None
    scaled = states[:, fired] / peaks[fired]
    # Folding the rows with random signs keeps the rank, and rare events with it.
    rows = min(len(scaled), _MOST_ROWS)
    turn = np.arange(len(scaled))
    signs = np.random.default_rng(0).choice([-1, 1], len(scaled)).astype(scaled.dtype)
    folded = sparse.csr_array((signs, (turn % rows, turn))) @ scaled
    return int(np.sum(~fired)), int(np.linalg.matrix_rank(folded)) if fired.any() else 0
