"""Where rounding does its worst: where a polynomial can be steep, and next to a jump.

At degree N that is within about 1/N² of an end of the domain or of a piece, and for the staged
squarings near its centre too. An even sample misses such places, and the ends themselves are often
computed exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnir.analysis.sampling import measure
from rnnir.ir import Graph
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import ONE, ZERO, to_float
from rnnir.support.array_types import Floats

_EACH_PIECE = 12
_LEADERS = 8
_UNKNOWN_DEGREE = 64


class Points(NamedTuple):
    """Each point's cell, and its place u in [-1, 1] along each input of that cell."""

    cell: NDArray[np.intp]
    u: Floats


class HardPoints:
    """A seeded source of points in a graph's domain."""

    def __init__(self, graph: Graph) -> None:
        degrees = [target.degree for target in measure.targets_of(graph) or ()]
        self._nearest = 1 / (8 * max(degrees, default=_UNKNOWN_DEGREE) + 8) ** 2
        self._lo, self._hi = measure.cells(graph)
        self._generator = np.random.default_rng(0)

    def near_ends(self, count: int) -> Points:
        """At least this many, and some in every piece."""
        cells, inputs = self._lo.shape
        cell = np.arange(max(count, _EACH_PIECE * cells)) % cells
        anchors = self._generator.choice([-1.0, -1.0, 0.0, 1.0, 1.0], (len(cell), inputs))
        return self._moved(Points(cell, anchors))

    def near_worst(self, count: int, points: Points, errors: Floats) -> Points:
        leaders = np.resize(np.argsort(-errors, kind="stable")[:_LEADERS], count)
        return self._moved(Points(points.cell[leaders], points.u[leaders]))

    def x(self, points: Points) -> Floats:
        return measure.between(self._lo[points.cell], self._hi[points.cell], points.u)

    def _moved(self, points: Points) -> Points:
        """By a distance of any order of magnitude, and reflected at the ends."""
        reach = self._nearest ** self._generator.random((len(points.u), 1))
        u = points.u + reach * self._generator.uniform(-1, 1, points.u.shape)
        return Points(points.cell, 2 * np.clip(u, -1, 1) - u)


def jump_heights(graph: Graph, number: NumberType, x: Floats) -> Floats:
    """For each row of x, the height of a jump that rounding or its gap may take it across, or 0.

    The float64 nearest to a breakpoint stands for the breakpoint, which belongs to its right side.
    """
    heights = np.zeros(len(x))
    columns = dict(zip(graph.input_names, x.astype(float).T, strict=True))
    for promise in graph.contract.promises if graph.contract else ():
        jumps = promise.target.discontinuities if promise.target else ()
        for argument, at, gap, height in (jump for jump in jumps if jump.gap):
            origin = dict.fromkeys(argument.variables, ZERO)
            offset = argument.value_at(origin)  # a jump's argument is linear in the inputs
            slopes = {name: argument.value_at(origin | {name: ONE}) - offset for name in origin}
            terms = np.array([to_float(slope) * columns[name] for name, slope in slopes.items()])
            rounding = 2 * float(number.epsilon) * (abs(terms).sum(axis=0) + abs(to_float(offset)))
            past = terms.sum(axis=0) - to_float(at - offset)
            is_exact = not offset and [*slopes.values()] == [1]
            reach = rounding if is_exact else (2 + len(terms)) * rounding
            near = (-to_float(gap) - reach <= past) & (past < 0 if is_exact else past <= reach)
            heights[near] = np.maximum(
                heights[near], to_float(min(height, 2 * promise.span.radius))
            )
    return heights
