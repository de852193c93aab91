"""Sample what rounding costs a network: at many points, and from its answering step on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnnir.analysis import measure
from rnnir.backends.arrays import SparseWeights
from rnnir.backends.run import exact
from rnnir.backends.run.costs import Costs
from rnnir.backends.run.simulator import Simulator
from rnnir.frontend.objects.values import as_array
from rnnir.ir import Graph
from rnnir.ir.number_types import FLOAT64, NumberType
from rnnir.ir.rational import UNIT, to_float
from rnnir.support.array_types import Floats

FEWEST_POINTS, _MOST_POINTS = 16, 1024
_MOST_OUTPUTS = 2**23
_MOST_DEGREE_SQUARED = 2**29
"""The cost of one exact value grows with the square of the degree."""
_CSR_SECONDS = 3
"""Sampling that would take the CSR backend longer, by its estimate, runs in native code."""


class Survey(NamedTuple):
    """Each output's largest sampled error, and its largest true magnitude."""

    errors: Floats
    heights: Floats

    def digits(self, number: NumberType) -> float:
        """The decimal digits that the worst output keeps of its own height."""
        with np.errstate(all="ignore"):
            lost = np.where(self.heights > 0, self.errors / self.heights, 0).max()
        return -math.log10(np.clip(lost, float(number.epsilon) / 2, 1))


def affordable_points(graph: Graph, last_step: int) -> Floats:
    """They are not rounded to the network's number type yet, just as a user's are not."""
    count = FEWEST_POINTS
    if targets := measure.targets_of(graph):
        count = min(
            max(2**20 // (len(graph.neurons) + 1), 64),
            _MOST_OUTPUTS // ((last_step + 1) * len(graph.outputs)),
            _MOST_DEGREE_SQUARED // (max(target.degree for target in targets) + 1) ** 2,
        )
    return measure.sample_points(graph, min(max(count, FEWEST_POINTS), _MOST_POINTS), FLOAT64)


def survey(
    graph: Graph, weights: SparseWeights, simulator: Simulator, x: Floats, times: Sequence[int]
) -> Survey:
    """Against the targets or, where they are not written out, against an exact run."""
    tokens = np.zeros((len(x), times[-1] + 1, x.shape[1]), weights.b_h.dtype)
    tokens[:, 0] = x
    slow = Costs(weights).running("csr", *tokens.shape[:2]) > _CSR_SECONDS
    y = simulator.run(tokens, "native" if slow else "csr")[:, times]
    if targets := measure.targets_of(graph):
        wanted = measure.exact_values(graph, targets, x)
    else:
        wanted = exact.final(graph, as_array(x, exact=True), times[0])
    extremes = np.stack([y.min(axis=1), y.max(axis=1), np.zeros_like(y[:, 0])])
    errors = measure.errors(extremes, wanted).max(axis=1)
    return Survey(errors[:2].max(axis=0), errors[2])


def input_rounding(graph: Graph, number: NumberType) -> float:
    """Twice the sampled move of the limit when x is rounded, as a decimal such as 0.1 must be."""
    assert graph.contract
    half, box = number.epsilon / 2, [side or UNIT for side in graph.domain]
    if not (targets := measure.targets_of(graph)):
        slope = max(promise.lipschitz for promise in graph.contract.promises)
        return to_float(half * slope * max(side.magnitude for side in box))
    count = max(4 * FEWEST_POINTS // len(box), 4)
    x = as_array(measure.sample_points(graph, count, FLOAT64), exact=True)
    wanted = measure.exact_values(graph, targets, x)
    moved = 0 * wanted
    for column, side in enumerate(box):
        near = x.copy()
        near[:, column] = [v + abs(v) * (half if v < side.centre else -half) for v in x[:, column]]
        moved += abs(measure.exact_values(graph, targets, near) - wanted)
    return 2 * to_float(moved.max())
