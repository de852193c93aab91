"""What a strategy declares about itself. Its module holds this as `STRATEGY`."""

from collections.abc import Callable
from typing import NamedTuple

from rnnir.constructions.problem import Problem
from rnnir.ir import Graph, Q
from rnnir.ir.number_types import NumberType
from rnnir.ir.proof_hint import Hint


class Cost(NamedTuple):
    neurons: int = 0
    steps: int = 0


class Pieces(NamedTuple):
    """What a fit needs to know of a strategy that takes pieces, in order to choose them."""

    size: Callable[[int, int], int]
    """The neurons for this degree and this number of pieces."""
    narrowest: Callable[[NumberType], Q]
    """The least width of a piece, as a share of the domain's."""


class Strategy(NamedTuple):
    build: Callable[[Problem], Graph]
    least_cost: Callable[[Problem], Cost] = lambda problem: Cost()
    """The network, after the default passes, costs no less. Up to degree 2 this may be too high,
    since there the default strategy is the smallest anyway."""
    size: Callable[[int], int] | None = None
    """The neurons for one polynomial of this degree, where the degree alone settles them."""
    several_variables: bool = False
    """Without this it still takes a polynomial in one linear form of several variables."""
    quotients: bool = False
    several_outputs: bool = True
    pieces: Pieces | None = None
    max_degree: int | None = None
    unscaled: bool = False
    tuned: bool = False
    """Whether the problem's tolerance changes the weights, and not only the step to read."""
    integers: Callable[[Problem], Callable[[int], Graph]] | None = None
    """For `quantize`: the graph for neurons of any number of bits. It must come to rest."""
    hint: Callable[[Graph, NumberType | None], Hint] = lambda graph, number: Hint()
    """What the certifier should know of one of its networks, to run in this type or exactly."""
    summary: str = ""
    """How its networks work, in a paragraph that the report shows to a newcomer."""
    true_slope: bool = True
    """Whether the output's slope in x tends to the target's. A staircase's does not."""
