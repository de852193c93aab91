"""Deep narrow RNNs, LSTMs, GRUs and BRNNs, built from the proofs of Song, Hwang, Lee and Kang."""

from rnnir.narrow.approximation import approximate
from rnnir.narrow.copying import from_mlps, time_dependent
from rnnir.narrow.mlp import MLP
from rnnir.narrow.network import NarrowNetwork
from rnnir.narrow.timed import TimeDependentNetwork

__all__ = [
    "MLP",
    "NarrowNetwork",
    "TimeDependentNetwork",
    "approximate",
    "from_mlps",
    "time_dependent",
]
