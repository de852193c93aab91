"""Tell from the weights alone whether a network's output climbs in stairs.

The weights survive composition, the passes and every export, where a record of them might not.
"""

import numpy as np

from rnnir.backends.arrays import SparseWeights
from rnnir.backends.native.dependence import driven

SWITCH_GAIN = 2.0**48
"""Far above any gain that carries a value, and far below those that stand in for a sign."""
FOLDING_GAIN = 2.0**16
"""A tolerance allows gains this low. Their z is known by reading itself with weight -1."""
_LEAST_RATIO = 2.0**8


def has_switches(weights: SparseWeights) -> bool:
    """Whether a neuron is relu(a - G·z), for a huge G and a z that depends on the input.

    Such a neuron switches within 1/G of z = 0. The rise that it causes is in no slope elsewhere.
    G only scales a value if a is about as large, or if another neuron adds about as much of z.
    """
    edges = weights.A_h.tocoo()
    folds = (weights.A_h.diagonal() == -1)[edges.col]
    steep = -edges.data >= np.where(folds, FOLDING_GAIN, SWITCH_GAIN)
    if not steep.any():
        return False
    varies = driven(weights)[edges.col]
    into, out_of = weights.b_h.copy(), np.zeros_like(weights.b_h)
    np.maximum.at(into, edges.row[varies], edges.data[varies])
    np.maximum.at(out_of, edges.col, edges.data)
    alone = -edges.data / _LEAST_RATIO >= np.maximum(into[edges.row], out_of[edges.col])
    return bool(np.any(steep & varies & alone))
