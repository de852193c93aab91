"""What a construction can tell the certifier about a network.

The certifier checks all that it uses against the weights. So a wrong hint can only loosen a bound.
Hints are made when they are needed, and never saved.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from rnnir.ir.rational import Q


class Coefficient(NamedTuple):
    """Chebyshev coefficient k is scale·(the sum of `cell`'s row - an offset).

    At level n the offset is 2^-n, but for k = 0 it is 1. `copies` are gated copies of the cell.
    """

    scale: Q
    cell: str
    copies: Sequence[str] = ()


class Folding(NamedTuple):
    """One output conserves middle + Σ coefficient_k·T_k(z), where z = (pos - neg)·2^n at level n.

    The sums of step `start` hold level 0, and each later step holds the next.
    """

    start: int
    pos: str
    neg: str
    middle: Q
    coefficients: Sequence[Coefficient]


class Hint(NamedTuple):
    """`cuts` are places in the domain where a gate switches. `foldings` are by output."""

    cuts: Sequence[Q] = ()
    foldings: Mapping[int, Folding] = MappingProxyType({})
