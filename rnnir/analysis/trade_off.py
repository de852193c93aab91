"""What each tolerance costs a strategy: its curve in the plot of a comparison."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rnnir.analysis.describing import largest_weight
from rnnir.analysis.lowered import Lowered, contract_of
from rnnir.ir import Graph, Q

_MOST_TOLERANCES = 7
_ABOVE_ROUNDING = 4
"""A curve ends this far above the least tolerance, so one sample of the rounding serves all."""


class Price(NamedTuple):
    """The network for one tolerance, or for none."""

    tolerance: Q | None
    hidden_size: int
    steps: int
    largest_weight: float

    @staticmethod
    def of(tolerance: Q | None, graph: Graph, steps: int) -> "Price":
        return Price(tolerance, len(graph.neurons), steps, largest_weight(graph))


class Curve(NamedTuple):
    """From the loosest tolerance to none. `accurate` says whether that last network is accepted."""

    prices: Sequence[Price]
    accurate: bool


def tolerances_for(net: Lowered, asked: Q) -> list[Q]:
    """Powers of ten from two digits of the output nearly to the last, and any that was asked."""
    top = math.floor(math.log10(net.sample.heights.max() or 1))
    last = math.floor(-math.log10(net.number.epsilon)) - 2
    stride = math.ceil((last - 2) / (_MOST_TOLERANCES - 1))
    powers = {Q(10) ** (top - digits) for digits in range(2, last + 1, stride)}
    return sorted(filter(None, powers | {asked}), reverse=True)


def curve(net: Lowered, tolerances: Sequence[Q], tuned: Callable[[Q], Graph] | None) -> Curve:
    """`net` has no tolerance. `tuned` builds the graph for one, if that changes the weights."""
    prices = []
    for tolerance in tolerances:
        if tolerance >= _ABOVE_ROUNDING * net.least_tolerance:
            room = tolerance - Q(net.rounding)
            graph = tuned(room) if tuned else net.graph
            steps = contract_of(graph).steps_for(room, graph.domain)
            prices.append(Price.of(tolerance, graph, steps))
    return Curve([*prices, Price.of(None, net.graph, net.useful_steps)], not net.refusal)
