"""Sample what rounding costs a network: at many points, and from its answering step on."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rnnir.analysis.sampling import long_run, measure
from rnnir.analysis.sampling.hard_points import HardPoints, Jumps
from rnnir.analysis.sampling.steep_points import inner_piece_points
from rnnir.backends.arrays import SparseWeights
from rnnir.backends.run.costs import Costs
from rnnir.backends.run.simulator import Simulator
from rnnir.frontend.objects.values import as_array
from rnnir.ir import Graph
from rnnir.ir.number_types import FLOAT64, NumberType, number_type
from rnnir.ir.rational import UNIT, to_float
from rnnir.support.array_types import Floats

_FEWEST_POINTS, _MOST_POINTS = 16, 1024
_MOST_OUTPUTS = 2**23
_MOST_DEGREE_SQUARED = 2**29
"""The cost of one exact value grows with the square of the degree, but a composition's less."""
_MOST_EXACT_PRODUCTS = 2**20
"""Where a target is not written out, each point costs an exact run."""
_LONGEST_RUN = 2**21
"""In products, for one point."""
_CSR_SECONDS = 3
"""Sampling that would take the CSR backend longer, by its estimate, runs in native code."""


class Survey(NamedTuple):
    """The rows x, and their errors and true magnitudes, each of shape (points, outputs)."""

    x: Floats
    errors: Floats
    heights: Floats

    @staticmethod
    def joined(*parts: "Survey") -> "Survey":
        return Survey(*map(np.concatenate, zip(*parts, strict=True)))

    def digits(self, number: NumberType) -> float:
        """The decimal digits that the worst output keeps of its own height."""
        errors, heights = self.errors.max(axis=0), self.heights.max(axis=0)
        with np.errstate(all="ignore"):
            lost = np.where(heights > 0, errors / heights, 0).max()
        return -math.log10(np.clip(lost, float(number.epsilon) / 2, 1))


def why_unchecked(graph: Graph, step: int) -> str | None:
    """What to tell the user, if true values at this step would take more than a few seconds."""
    if measure.targets_of(graph) or long_run.products(graph, step) <= _LONGEST_RUN:
        return None
    return (
        f"this network does not record its function, and {step:,} steps are too many to check it "
        f"against a run in more digits. Build it again from its source, or give steps={step} for "
        "an unchecked answer"
    )


def glance(graph: Graph, weights: SparseWeights, simulator: Simulator, step: int) -> Survey:
    """At one step: a few points across the domain, and at least one in every piece."""
    targets, hard = measure.targets_of(graph), HardPoints(graph)
    may_hide_pieces = not targets or any(target.inner_pieces for target in targets)
    count = min(_affordable(graph, [step]), 64) if may_hide_pieces else _FEWEST_POINTS
    even = measure.sample_points(graph, count, FLOAT64)
    each = np.clip(_MOST_POINTS // len(measure.cells(graph)[0]), 1, 4)
    inner = inner_piece_points(targets or (), graph.input_names, even)
    x = np.vstack([even, hard.x(hard.in_each_piece(each)), inner])
    return survey(graph, weights, simulator, x, [step])


def search(
    graph: Graph,
    weights: SparseWeights,
    simulator: Simulator,
    times: Sequence[int],
    most: int = _MOST_POINTS,
) -> Survey:
    """An even sample at all these steps. Then, at the first, the hard points and the worst."""
    count, hard = min(_affordable(graph, times), most), HardPoints(graph)
    measured = partial(survey, graph, weights, simulator)
    even = measured(measure.sample_points(graph, count, FLOAT64), times)
    points = hard.near_ends(count)
    steep = measured(hard.x(points), times[:1])
    points = hard.near_worst(count, points, steep.errors.max(axis=1))
    inner = inner_piece_points(measure.targets_of(graph) or (), graph.input_names, even.x[:64])
    return Survey.joined(even, steep, measured(np.vstack([hard.x(points), inner]), times[:1]))


def survey(
    graph: Graph, weights: SparseWeights, simulator: Simulator, x: Floats, times: Sequence[int]
) -> Survey:
    """Against the targets or, where they are not written out, against an exact run.

    x is not rounded to the network's number type yet, just as a user's is not. Next to a jump, the
    jump's height is not counted.
    """
    number = number_type(weights.b_h.dtype)
    tokens = np.zeros((len(x), times[-1] + 1, x.shape[1]), number.name)
    tokens[:, 0] = x
    slow = Costs(weights).running("csr", *tokens.shape[:2]) > _CSR_SECONDS
    y = simulator.run(tokens, "native" if slow else "csr")[:, times]
    if targets := measure.targets_of(graph):
        wanted = measure.exact_values(graph, targets, x)
    else:
        wanted = long_run.final(graph, x, times[0])
    errors = measure.errors(np.stack([y.min(axis=1), y.max(axis=1)]), wanted).max(axis=0)
    errors = np.maximum(errors - Jumps(graph, number).heights(x)[:, None], 0)
    return Survey(x, errors, measure.errors(np.zeros(wanted.shape), wanted))


def input_rounding(graph: Graph, number: NumberType) -> float:
    """Twice the sampled move of the limit when x is rounded, as a decimal such as 0.1 must be."""
    assert graph.contract
    half, box = number.epsilon / 2, [side or UNIT for side in graph.domain]
    if not (targets := measure.targets_of(graph)):
        slope = max(promise.lipschitz for promise in graph.contract.promises)
        return to_float(half * slope * max(side.magnitude for side in box))
    count, hard = max(2 * _FEWEST_POINTS // len(box), 4), HardPoints(graph)
    steep = hard.x(hard.near_ends(count))
    points = np.vstack([measure.sample_points(graph, count, FLOAT64), steep])
    x = as_array(points[Jumps(graph, number).heights(points) == 0], exact=True)
    wanted = measure.exact_values(graph, targets, x)
    moved = 0 * wanted
    for column in range(len(box)):
        near = x.copy()
        near[:, column] = [v + abs(v) * half for v in x[:, column]]
        moved += abs(measure.exact_values(graph, targets, near) - wanted)
    return 2 * to_float(moved.max())


def _affordable(graph: Graph, times: Sequence[int]) -> int:
    """The number of points in each part of the search."""
    if targets := measure.targets_of(graph):
        degree = max(p.degree if p.is_expanded else min(p.degree, 1024) for p in targets)
        exactly = _MOST_DEGREE_SQUARED // (degree + 1) ** 2
    else:
        exactly = _MOST_EXACT_PRODUCTS // long_run.products(graph, times[0])
    by_size = max(2**20 // (len(graph.neurons) + 1), 64)
    by_length = _MOST_OUTPUTS // ((times[-1] + 1) * len(graph.outputs))
    return max(min(exactly, by_size, by_length, _MOST_POINTS), _FEWEST_POINTS)
