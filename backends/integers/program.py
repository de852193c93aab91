"""A recurrent network in integers alone. Every machine that runs it gives the same bits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def all_codes(bits: int) -> range:
    """The signed integers of this many bits."""
    return range(-(2 ** (bits - 1)), 2 ** (bits - 1))


@dataclass(frozen=True)
class Row:
    """(bias + input·X + Σ weight·H[source]) / 2^shift, rounded to nearest with ties to even.

    The row is 0 instead if one of its vetoes is not 0. A veto stands for a negative weight that is
    too large to write down. While each neuron keeps to its bits, every partial sum fits in 64
    signed bits, in any order, with 2^shift to spare.
    """

    bias: int
    input: int
    weights: tuple[tuple[int, int], ...]
    """(source, weight) pairs."""
    shift: int
    vetoes: tuple[int, ...]


@dataclass(frozen=True)
class Scale:
    """An unsigned integer H of this many bits, which is worth H/2^point."""

    bits: int
    point: int

    @property
    def top(self) -> int:
        return (1 << self.bits) - 1


@dataclass(frozen=True)
class Program:
    """The neurons H start at 0. A step sets them all at once, each to max(0, its row).

    The input X is a signed code of `bits` bits at step 0, and 0 afterwards. The `output` row reads
    the new neurons. It gives a signed code Y of as many bits, which is worth Y/2^output_point.
    """

    bits: int
    names: tuple[str, ...]
    scales: tuple[Scale, ...]
    rows: tuple[Row, ...]
    output: Row
    output_point: int

    @property
    def state_bits(self) -> int:
        return sum(scale.bits for scale in self.scales)
