"""Deep narrow RNNs, LSTMs, GRUs and BRNNs, built from the proofs of Song, Hwang, Lee and Kang."""

from rnnir.constructions.narrow.mlp import MLP
from rnnir.narrow.copying import from_mlps, time_dependent
from rnnir.narrow.fit.approximation import approximate
from rnnir.narrow.network import NarrowNetwork
from rnnir.narrow.time_dependent_network import TimeDependentNetwork

__all__ = [
    "MLP",
    "NarrowNetwork",
    "TimeDependentNetwork",
    "approximate",
    "from_mlps",
    "time_dependent",
]
