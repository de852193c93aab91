"""Write each neuron of a tanh network as a sum of ReLUs.

tanh trains far better than ReLU on a smooth target, and depth is cheap in a narrow network. A chord
of length h misses tanh by about h²·|tanh''|/8, so the knots go where that is even. Leaky ReLU is a
ReLU and a line, and ELU(Kz)/K is within 1/K of a ReLU, so both serve too.
"""

import numpy as np

from rnnir.constructions.narrow.mlp import MLP
from rnnir.constructions.narrow.task import Task
from rnnir.support.array_types import Floats

_LEAST_RADIUS = 1e-6
_GRID = 1024
_FLAT = 20
"""Beyond this, tanh is ±1 in float64."""


def pieces(task: Task, mlp: MLP, error: float) -> list[int]:
    """How many chords keep each neuron's share of the outputs within about `error`."""
    bends = [_bending(*span)[1][-1] for span in _spans(task, mlp)]
    return [1 + int(count) for count in bends * np.sqrt(np.abs(mlp.V).max(axis=0) / (8 * error))]


def rectified(task: Task, mlp: MLP, error: float) -> MLP:
    """A network with the task's activation, and one neuron for each of the `pieces`."""
    leak, counts = float(task.sigma.leak), pieces(task, mlp, error)
    gain = 1 if task.sigma.is_exact else 1 + 16 * np.abs(mlp.V).max() / error  # ELU's K
    W, b, V, c = [], [], [], mlp.c
    for index, (count, (lo, hi)) in enumerate(zip(counts, _spans(task, mlp), strict=True)):
        knots, heights = _broken_line(lo, hi, count)
        weights = np.diff(np.diff(heights) / np.diff(knots), prepend=0) / (1 - leak)
        starts = knots[:-1]
        # Take every leak off again: by the first neuron, which is a line on the span, and by c.
        offset = heights[0] + leak * weights @ (starts - starts[0])
        weights[0] -= leak * weights.sum()
        W.append(np.tile(gain * mlp.W[index], (count, 1)))
        b.append(gain * (mlp.b[index] - starts))
        V.append(np.outer(mlp.V[:, index], weights / gain))
        c = c + mlp.V[:, index] * offset
    return MLP(np.vstack(W), np.hstack(b), np.hstack(V), c)


def _broken_line(lo: float, hi: float, count: int) -> tuple[Floats, Floats]:
    """The knots and heights of a line in this many pieces, whose errors from tanh average zero."""
    z, bending = _bending(lo, hi)
    knots = np.interp(np.linspace(0, bending[-1], count + 1), bending, z)
    knots[[0, -1]] = lo, hi
    heights = np.tanh(knots)
    sags = np.tanh((knots[:-1] + knots[1:]) / 2) - (heights[:-1] + heights[1:]) / 2
    sags = np.pad(sags, 1, "edge")
    return knots, heights + (sags[:-1] + sags[1:]) / 3


def _spans(task: Task, mlp: MLP) -> Floats:
    """The least and the greatest sum of each neuron on the box."""
    lo, hi = np.array([side.floats for side in task.box] * (mlp.W.shape[1] // task.dx)).T
    centre = mlp.W @ (lo + hi) / 2 + mlp.b
    radius = np.maximum(np.abs(mlp.W) @ (hi - lo) / 2, _LEAST_RADIUS)
    return np.stack([centre - radius, centre + radius], axis=1)


def _bending(lo: float, hi: float) -> tuple[Floats, Floats]:
    """Points z of the span, and ∫ √|tanh''| up to each."""
    lo, hi = np.clip([lo, hi], -_FLAT, _FLAT)
    z, spacing = np.linspace(lo, hi, _GRID, retstep=True)
    middles = z[1:] - spacing / 2
    density = np.sqrt(2 * np.abs(np.tanh(middles))) / np.cosh(middles)
    return z, np.append(0, np.cumsum(density) * spacing)
