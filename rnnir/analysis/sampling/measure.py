"""Sampled errors: where to sample, and the exact values to hold a network's outputs against."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnir.analysis.sampling.steep_points import steep_points
from rnnir.ir import Graph, Q, Target
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import UNIT, to_float
from rnnir.ir.targets.base import all_breakpoints
from rnnir.ir.targets.extremes import near_zeros
from rnnir.ir.targets.polynomial import parts_of
from rnnir.support.array_types import Floats, Rationals


def sample_points(graph: Graph, count: int, number: NumberType) -> Floats:
    """Seeded points of shape (count, inputs), denser towards the ends, which come first.

    An input without a domain is sampled on [-1, 1]. The last points go to any steep pieces inside
    a composition, and to any peaks.
    """
    generator = np.random.default_rng(0)
    u = np.cos(np.pi * generator.random((count, len(graph.inputs))))
    corners = np.sign(u[: min(count // 4, 4 ** min(len(graph.inputs), 8))])
    u[: len(corners)] = corners
    u[0], u[1] = -1, 1
    lo, hi = cells(graph)
    turn = np.arange(count)  # half of the points visit the cells in turn, in a random order
    visited = generator.permutation(len(lo))[turn // 2 % len(lo)]
    visits = (turn[:, None] % 2 == 0) & (abs(u) < 1)
    ends = np.where(visits, lo[visited], lo[0]), np.where(visits, hi[visited], hi[-1])
    x = between(*ends, u)
    steep = steep_points(targets_of(graph) or (), graph.input_names, x[:64])
    steep = np.vstack([steep, _around_peaks(graph, x[: count // 4], generator)])
    steep = generator.permutation(steep)[: count // 2]
    x[count - len(steep) :] = steep
    return x.astype(number.name)


def _around_peaks(graph: Graph, sample: Floats, generator: np.random.Generator) -> Floats:
    """Each row of the sample, drawn towards a peak by a factor of any order of magnitude."""
    box = {name: side or UNIT for name, side in zip(graph.input_names, graph.domain, strict=True)}
    denominators = (q for target in targets_of(graph) or () for q in target.denominators)
    peaks = [point for q in denominators for point in near_zeros(parts_of(q)[0], box)]
    if not peaks:
        return sample[:0]
    rows = generator.permutation([[to_float(point[name]) for name in box] for point in peaks])
    tops, share = np.resize(rows, sample.shape), 2 ** generator.uniform(-32, -4, (len(sample), 1))
    x: Floats = tops + (share * sample - share * tops)
    return x


def cells(graph: Graph) -> tuple[Floats, Floats]:
    """The lower and upper ends, each of shape (cells, inputs), of the pieces of all the outputs.

    Without pieces, the domain is the one cell.
    """
    ends = np.array([(side or UNIT).floats for side in graph.domain]).T
    if len(graph.inputs) == 1 and (side := graph.domain[0]):
        inner = (x for x in all_breakpoints(targets_of(graph) or ()) if side.lo < x < side.hi)
        ends = np.array([[to_float(x)] for x in (side.lo, *inner, side.hi)])
    return ends[:-1], ends[1:]


def between(lo: Floats, hi: Floats, u: Floats) -> Floats:
    """From lo at u = -1 to hi at u = 1, with no overflow."""
    x: Floats = np.clip(lo * ((1 - u) / 2) + hi * ((1 + u) / 2), lo, hi)
    return x


def targets_of(graph: Graph) -> list[Target] | None:
    """Each output's target in the inputs' names, or None if the contract lacks one."""
    promises = graph.contract.promises if graph.contract else ()
    targets = [promise.target for promise in promises if promise.target is not None]
    return targets if len(targets) == len(graph.outputs) else None


def exact_values(graph: Graph, targets: Iterable[Target], points: NDArray[Any]) -> Rationals:
    """The targets at these binary fractions, as rationals of shape (count, outputs)."""
    rows = [dict(zip(graph.input_names, map(Q, row), strict=True)) for row in points.tolist()]
    return np.array([[p.value_at(row) for row in rows] for p in targets], object).T


def errors(outputs: Floats, exact: NDArray[Any]) -> NDArray[np.float64]:
    """|outputs - exact|, entry by entry, with the subtraction done exactly."""

    def error(output: float, value: Q) -> float:
        return to_float(abs(Q(output) - value)) if np.isfinite(output) else np.inf

    result: NDArray[np.float64] = np.vectorize(error, otypes=[float])(outputs.astype(float), exact)
    return result
