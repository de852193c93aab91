"""Guess each neuron's binary point from a float64 run. Only the proof says if a guess holds."""

from dataclasses import dataclass

import numpy as np

from rnnir.backends.arrays import SparseWeights, to_csr
from rnnir.backends.integers.program import Integers, Scale
from rnnir.ir import Graph, InputError
from rnnir.ir.number_types import FLOAT64
from rnnir.support.array_types import Floats

_POINT = 44
"""Values are recorded as multiples of 2^-44, which leaves out the floats' own rounding."""
_MAX_STEPS = 10_000
_VALUES_AT_ONCE = 2**16


@dataclass(frozen=True)
class Activity:
    """What a float run shows: when it ends, and for each neuron the OR of all its values."""

    steps: int
    used_bits: tuple[int, ...]

    @staticmethod
    def of(graph: Graph, u: Floats) -> "Activity":
        """Run the pulses u until a step changes no neuron by as much as 2^-44."""
        weights = to_csr(graph, FLOAT64)
        parts = np.array_split(u, -(-len(u) * (len(graph.neurons) + 1) // _VALUES_AT_ONCE))
        steps, used = zip(*(_watch(weights, part) for part in parts), strict=True)
        return Activity(max(steps), tuple(np.bitwise_or.reduce(used).tolist()))

    def scales(self, width: int) -> list[Scale]:
        """Each neuron gets the bits that it uses, or the highest `width` of them."""
        return [_scale(used, width) for used in self.used_bits]


def widened(scale: Scale, peak: int, width: int) -> Scale:
    """A scale that holds the integer `peak`: more bits up to the width, then a coarser unit."""
    needed = max(scale.bits, peak.bit_length())
    return Scale(min(needed, width), scale.point - max(0, needed - width))


def _watch(weights: SparseWeights, u: Floats) -> tuple[int, Integers]:
    bias = weights.b_h[:, None]
    h = np.maximum(weights.A_x @ u[None, :] + bias, 0)
    used = np.zeros(len(h), np.int64)
    for t in range(_MAX_STEPS):
        used |= np.bitwise_or.reduce(np.rint(h * 2.0**_POINT).astype(np.int64), axis=1)
        before, h = h, np.maximum(weights.A_h @ h + bias, 0)
        if np.all(abs(h - before) < 2.0**-_POINT):
            return t, used
    raise InputError(f"its neurons still change after {_MAX_STEPS:,} steps")


def _scale(used: int, width: int) -> Scale:
    if not used:  # it may fire for an input that was not tried, so leave room for a value of 1
        return Scale(width, width - 1)
    unused = (used & -used).bit_length() - 1  # the zeros at the low end
    return widened(Scale(1, _POINT - unused), used >> unused, width)
