"""Tell from the weights alone whether a network's output climbs in stairs.

The weights survive composition, the passes and every export, where a record of them might not.
"""

from rnnir.backends.arrays import SparseWeights
from rnnir.backends.native.dependence import driven

SWITCH_GAIN = 2.0**48
"""Far above any gain that carries a value, and far below those that stand in for a sign."""
FOLDING_GAIN = 2.0**16
"""A tolerance allows gains this low. Their z is known by reading itself with weight -1."""


def has_switches(weights: SparseWeights) -> bool:
    """Whether a neuron is relu(a - G·z), for a huge G and a z that depends on the input.

    Such a neuron switches within 1/G of z = 0. The rise that it causes is in no slope elsewhere.
    """
    sources, gains = weights.A_h.indices, -weights.A_h.data
    folds = (weights.A_h.diagonal() == -1)[sources]
    steep = sources[(gains >= SWITCH_GAIN) | folds & (gains >= FOLDING_GAIN)]
    return len(steep) > 0 and bool(driven(weights)[steep].any())
