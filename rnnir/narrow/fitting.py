"""Fit a shallow network to one output time, until its largest error meets the tolerance.

Training alternates with a search for the worst points, which then join the training set. The
network doubles its neurons whenever that stops paying.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rnnir import progress
from rnnir.backends.arrays import Floats
from rnnir.ir.rational import to_float
from rnnir.narrow.mlp import MLP
from rnnir.narrow.target import Target
from rnnir.narrow.task import Task
from rnnir.narrow.training import Shallow, train

MAX_PARAMETERS = 1_600
MAX_NEURONS = 256

_POOL = 30_000
_SAMPLES_PER_PARAMETER = 6
_ITERATIONS = 25
_CLIMBERS = 320
_CLIMBING_STEPS = 60
_ROUNDS = 8
_ROUND_GAIN = 0.85
_CHEAP_NEURONS = 16


@dataclass(frozen=True, eq=False)
class Fit:
    """A network, the largest error found in it, and the sequences in [0, 1] where it is worst."""

    mlp: MLP
    error: float
    worst: Floats


def most_neurons(task: Task) -> int:
    """How many neurons the fitter can train."""
    per_neuron = task.length * task.dx + 1 + task.dy
    return min(MAX_NEURONS, (MAX_PARAMETERS - task.dy) // per_neuron)


class Fitter:
    """Fits each output time of a target from one pool of samples."""

    def __init__(self, target: Target, generator: np.random.Generator) -> None:
        self._target, self._task, self._generator = target, target.task, generator
        self._pool = self._task.sample(generator, _POOL)
        self._outputs = target(self._pool)

    def fit(self, time: int, sizes: Sequence[int], goal: float) -> Fit:
        """Try these numbers of neurons in turn. The result may miss the goal."""
        column = self._task.times.index(time)
        outputs = self._outputs[:, column]
        centre = outputs.mean(axis=0)
        scale = float(np.abs(outputs - centre).max()) or 1.0
        u, y = self._inputs(self._pool, time), (outputs - centre) / scale
        net = Shallow.empty(u.shape[1], self._task.dy, self._task.activation == "relu")
        hard_u, hard_y = u[:0], y[:0]
        best = self._judge(self._as_mlp(net, centre, scale), time)

        for position, neurons in enumerate(sizes, 1):
            before = best.error
            net = net.grown(neurons, self._generator)
            count = 500 + _SAMPLES_PER_PARAMETER * (net.inner.size + net.outer.size)
            by_round = [math.inf, math.inf]
            with progress.task(f"fitting time {time}, {neurons} neurons", _ROUNDS) as advance:
                for _ in range(_ROUNDS):
                    if best.error <= goal:
                        return best
                    samples = np.vstack([u[:count], hard_u]), np.vstack([y[:count], hard_y])
                    net = train(net, *samples, _ITERATIONS)
                    found = self._judge(self._as_mlp(net, centre, scale), time)
                    best = min(best, found, key=lambda fit: fit.error)
                    advance(1)
                    if found.error > _ROUND_GAIN * by_round[-2]:
                        break
                    by_round.append(found.error)
                    hard_u = np.vstack([hard_u, self._inputs(found.worst, time)])
                    wanted = self._target(found.worst)[:, column]
                    hard_y = np.vstack([hard_y, (wanted - centre) / scale])
            hope = best.error * (best.error / before / 2) ** (len(sizes) - position)
            if neurons > _CHEAP_NEURONS and hope > goal:  # even at twice the last doubling's gain
                break
        return best

    def _inputs(self, unit: Floats, time: int) -> Floats:
        return 2 * unit[:, : self._task.seen(time)].reshape(len(unit), -1) - 1

    def _as_mlp(self, net: Shallow, centre: Floats, scale: float) -> MLP:
        """The same network on the user's own inputs and outputs, with the task's activation."""
        box = self._task.box * ((net.inner.shape[1] - 1) // self._task.dx)
        W = net.inner[:, :-1] / [to_float(side.radius) for side in box]
        b = net.inner[:, -1] - W @ [to_float(side.centre) for side in box]
        V, c = scale * net.outer[:, :-1], scale * net.outer[:, -1] + centre
        if self._task.activation == "sigmoid":  # tanh(z) = 2σ(2z) - 1
            return MLP(2 * W, 2 * b, 2 * V, c - V.sum(axis=1))
        return MLP(W, b, V, c)

    def _judge(self, mlp: MLP, time: int) -> Fit:
        """Take the pool's worst sequences, and climb from each by ever smaller random steps."""
        task, column = self._task, self._task.times.index(time)

        def errors(unit: Floats, outputs: Floats) -> Floats:
            u = task.from_unit(unit[:, : task.seen(time)]).reshape(len(unit), -1)
            gaps: Floats = np.abs(mlp(u, task.activation) - outputs[:, column]).max(axis=1)
            return gaps

        in_pool = errors(self._pool, self._outputs)
        starts = np.argsort(in_pool)[-_CLIMBERS:]
        points, heights = self._pool[starts], in_pool[starts]
        for step in np.geomspace(0.3, 0.003, _CLIMBING_STEPS):
            noise = self._generator.normal(size=points.shape)
            moved = self._generator.random(points.shape) < 2 / math.sqrt(mlp.W.shape[1])
            tried = np.clip(points + step * noise * moved, 0, 1)
            reached = errors(tried, self._target(tried))
            higher = reached > heights
            points[higher], heights[higher] = tried[higher], reached[higher]
        return Fit(mlp, float(heights.max()), points[np.argsort(-heights)[::5]])
