"""Where rounding does its worst: where a polynomial can be steep, and next to a jump.

At degree N that is within about 1/N² of an end of the domain or of a piece, and for the staged
squarings near its centre too. An even sample misses such places, and the ends themselves are often
computed exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnir.analysis.sampling import measure
from rnnir.ir import Graph, Q, Target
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

    def in_each_piece(self, count: int) -> Points:
        """This many in every piece, or none where there is only one."""
        cell = np.arange(count * len(self._lo) * (len(self._lo) > 1)) % len(self._lo)
        return Points(cell, np.cos(np.pi * self._generator.random((len(cell), self._lo.shape[1]))))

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


class Jumps:
    """The jumps of a graph's targets that are higher than `above`, and that have a gap."""

    def __init__(self, graph: Graph, number: NumberType, above: float = 0) -> None:
        listed: dict[Target, list[tuple[Q, Q, Q]]] = {}
        for promise in graph.contract.promises if graph.contract else ():
            for jump in promise.target.discontinuities if promise.target else ():
                if jump.gap and (height := min(jump.height, 2 * promise.span.radius)) > above:
                    listed.setdefault(jump.argument, []).append((jump.at, jump.gap, height))
        self._epsilon, self._forms = float(number.epsilon), []
        origin = dict.fromkeys(graph.input_names, ZERO)
        for argument, jumps in listed.items():
            offset = argument.value_at(origin)  # a jump's argument is linear in the inputs
            slopes = [to_float(argument.value_at(origin | {x: ONE}) - offset) for x in origin]
            table = [[*map(to_float, (at - offset, *rest))] for at, *rest in sorted(jumps)]
            self._forms.append((np.array(slopes), to_float(offset), np.array(table).T))

    def heights(self, x: Floats) -> Floats:
        """For each row of x, the height of the jumps that rounding or a gap may take it across.

        The float64 nearest to a breakpoint stands for it, and so belongs to its right side.
        """
        heights = np.zeros(len(x))
        for slopes, offset, (at, gap, height) in self._forms:
            value, terms = x @ slopes, np.count_nonzero(slopes)
            reach = 2 * self._epsilon * (abs(x) @ abs(slopes) + abs(offset))
            if not offset and terms == slopes.sum() == 1:  # the argument is an input itself
                first = np.searchsorted(at, value, "right")
            else:
                reach *= 2 + terms
                first = np.searchsorted(at, value - reach)
            last = np.searchsorted(at, value + gap.max() + reach, "right")
            for row in np.flatnonzero(first < last):
                heights[row] += height[first[row] : last[row]].sum()
        return heights
