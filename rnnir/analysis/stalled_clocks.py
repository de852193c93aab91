"""The calculus' clocks stop in floating point. This says when that costs a network digits."""

import numpy as np

from rnnir.ir import Graph
from rnnir.ir.clocks import find_clocks
from rnnir.ir.error_law import next_tick
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import to_float
from rnnir.support.array_types import Floats

_LAST_PLACES = 256
"""An error within this many last places of an output's height is put down to rounding."""


def stall(graph: Graph, number: NumberType, errors: Floats, heights: Floats) -> str | None:
    """What to tell the user, if a clock stops before some output is as good as rounding allows.

    `errors` and `heights` are each output's sampled largest. The clock is blamed where the proved
    bound at its last tick is large enough to explain the error.
    """
    harmless = _LAST_PLACES * float(number.epsilon) * heights
    suspect = ~(errors <= np.maximum(harmless, graph.fit.error if graph.fit else 0))
    if not graph.contract or not suspect.any() or not (clocks := find_clocks(graph)):
        return None
    is_printed = not all(clock.repaired for clock in clocks)
    least = number.epsilon if is_printed else number.least_normal * number.epsilon
    last_tick = next_tick(least.denominator.bit_length())  # its timer must still see 2^-t
    for index in np.flatnonzero(suspect):
        law = graph.contract.laws[index]
        bound = law(last_tick if law.ticks_only else last_tick + 1)
        if bound is None or 2 * to_float(bound - law.residual) >= errors[index]:
            remedy = (
                'Repair it with optimize(), or build it without clock="printed"'
                if is_printed
                else "Nest fewer compositions and holds, or compile the operands with a strategy "
                "that answers sooner: rnnir.compare gives each one's steps"
            )
            return (
                f"in {number} this network's {'printed ' * is_printed}clock has its last tick at "
                f"step {last_tick:,}, before the answer is ready: it errs by {errors[index]:.2g} "
                f"where its output reaches {heights[index]:.2g}. {remedy}"
            )
    return None
