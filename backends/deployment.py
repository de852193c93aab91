"""What the runnable exports share: the arrays, and the facts about how to call them."""

from dataclasses import dataclass

import numpy as np

from rnnir.backends.arrays import DenseWeights, Floats, Weights


@dataclass(frozen=True, eq=False)
class Usage:
    """How to evaluate a network at a point.

    `steps` is the default step at which to read y, or None if the network has none. `lower` and
    `upper` hold the ends of each input's domain in the weights' number type. An evaluation outside
    them gives NaN, since the network's answer there means nothing.
    """

    summary: str
    steps: int | None
    lower: Floats
    upper: Floats


def with_a_neuron(weights: DenseWeights) -> DenseWeights:
    """Give a constant network one idle neuron, for consumers that refuse an empty state."""
    if len(weights.b_h):
        return weights
    one, none = (0, 1), (0, 0)
    return Weights(
        A_h=np.pad(weights.A_h, one),
        A_x=np.pad(weights.A_x, (one, none)),
        b_h=np.pad(weights.b_h, one),
        A_o=np.pad(weights.A_o, (none, one)),
        b_o=weights.b_o,
    )
