"""Fit a shallow network to one output time, until its largest error meets the tolerance.

Training alternates with a search for the worst points, which then join the training set. The
network doubles its neurons whenever that stops paying.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rnnir.constructions.narrow.mlp import MLP
from rnnir.constructions.narrow.task import Task
from rnnir.ir.rational import to_float
from rnnir.narrow.fit.sequence_target import SequenceTarget
from rnnir.narrow.fit.training import Shallow, train
from rnnir.support import progress
from rnnir.support.array_types import Floats

MAX_PARAMETERS = 1_600
MAX_NEURONS = 256
POOL = 30_000

_SAMPLES_PER_PARAMETER = 6
_ITERATIONS = 25
_TWO_ROUNDS_GAIN = 0.85
_CHEAP_NEURONS = 16
_STARTS = 3
_CLIMBERS = 320
_CLIMBING_STEPS = (*np.geomspace(0.3, 0.003, 60), *np.geomspace(0.003, 1e-7, 30))


@dataclass(frozen=True, eq=False)
class MlpFit:
    """A network, the largest error found in it, and the sequences in [0, 1] where it is worst."""

    mlp: MLP
    error: float
    worst: Floats


def most_neurons(task: Task) -> int:
    """How many neurons the fitter can train."""
    per_neuron = task.length * task.dx + 1 + task.dy
    return min(MAX_NEURONS, (MAX_PARAMETERS - task.dy) // per_neuron)


class MlpFitter:
    """The fit for one time, from a pool of sequences in [0, 1] and the target's outputs on it."""

    def __init__(
        self,
        target: SequenceTarget,
        time: int,
        pool: Floats,
        outputs: Floats,
        generator: np.random.Generator,
    ) -> None:
        self._target, self._time, self._generator = target, time, generator
        self._task = task = target.task
        self._column = task.times.index(time)
        self._pool, self._outputs = pool, outputs[:, self._column]
        self._centre = self._outputs.mean(axis=0)
        self._scale = float(np.abs(self._outputs - self._centre).max()) or 1.0
        self._hard, self._hard_outputs = pool[:0], self._outputs[:0]
        self._net = Shallow.empty(task.seen(time) * task.dx, task.dy, task.activation == "relu")

    def smallest(self, sizes: Sequence[int], goal: float) -> MlpFit:
        """The first of these sizes that meets the goal, or else the best fit that was reached."""
        best = self._judge()
        for position, neurons in enumerate(sizes, 1):
            if best.error <= goal:
                break
            before = best.error
            best = min(best, self._grow(neurons, goal), key=lambda fit: fit.error)
            hope = best.error * (best.error / before / 2) ** (len(sizes) - position)
            if neurons > _CHEAP_NEURONS and hope > goal:  # even at twice the last doubling's gain
                break
        return best

    def of_size(self, neurons: int, goal: float) -> MlpFit:
        """A small network may stick in a local minimum, so it gets a few fresh starts."""
        empty = self._net
        fits: list[MlpFit] = []
        for _ in range(_STARTS if neurons <= _CHEAP_NEURONS else 1):
            self._net, self._hard, self._hard_outputs = empty, self._pool[:0], self._outputs[:0]
            fits.append(self._grow(neurons, goal))
            if fits[-1].error <= goal:
                break
        return min(fits, key=lambda fit: fit.error)

    def _grow(self, neurons: int, goal: float) -> MlpFit:
        """Grow to this size, and train in rounds until the goal is met or the gains dry up."""
        self._net = self._net.grown(neurons, self._generator)
        parameters = self._net.inner.size + self._net.outer.size
        count = 500 + _SAMPLES_PER_PARAMETER * parameters
        rounds = 24 if neurons <= _CHEAP_NEURONS else 8
        fits: list[MlpFit] = []
        for _ in progress.track(range(rounds), f"time {self._time}, {neurons} neurons", rounds):
            unit = np.concatenate([self._pool[:count], self._hard[-count:]])
            wanted = np.concatenate([self._outputs[:count], self._hard_outputs[-count:]])
            u, y = 2 * self._seen(unit) - 1, (wanted - self._centre) / self._scale
            self._net = train(self._net, u, y, _ITERATIONS)
            fits.append(fit := self._judge())
            stalled = len(fits) > 2 and fit.error > _TWO_ROUNDS_GAIN * fits[-3].error
            if fit.error <= goal or stalled:
                break
            self._hard = np.concatenate([self._hard, fit.worst])
            self._hard_outputs = np.concatenate([self._hard_outputs, self._wanted(fit.worst)])
        return min(fits, key=lambda fit: fit.error)

    def _seen(self, tokens: Floats) -> Floats:
        return tokens[:, : self._task.seen(self._time)].reshape(len(tokens), -1)

    def _wanted(self, unit: Floats) -> Floats:
        return self._target(unit)[:, self._column]

    def _as_mlp(self) -> MLP:
        """The network on the user's own inputs and outputs, with the task's activation."""
        net, box = self._net, self._task.box * self._task.seen(self._time)
        W = net.inner[:, :-1] / [to_float(side.radius) for side in box]
        b = net.inner[:, -1] - W @ [to_float(side.centre) for side in box]
        V, c = self._scale * net.outer[:, :-1], self._scale * net.outer[:, -1] + self._centre
        if self._task.activation == "sigmoid":  # tanh(z) = 2σ(2z) - 1
            return MLP(2 * W, 2 * b, 2 * V, c - V.sum(axis=1))
        return MLP(W, b, V, c)

    def _judge(self) -> MlpFit:
        """Take the pool's worst sequences, and climb from each by ever smaller random steps."""
        task, mlp = self._task, self._as_mlp()

        def errors(unit: Floats, wanted: Floats) -> Floats:
            found = mlp(self._seen(task.from_unit(unit)), task.activation)
            gaps: Floats = np.abs(found - wanted).max(axis=1)
            return gaps

        in_pool = errors(self._pool, self._outputs)
        starts = np.argsort(in_pool)[-_CLIMBERS:]
        points, heights = self._pool[starts], in_pool[starts]
        for step in _CLIMBING_STEPS:
            noise = self._generator.normal(size=points.shape)
            moved = self._generator.random(points.shape) < 2 / math.sqrt(mlp.W.shape[1])
            tried = np.clip(points + step * noise * moved, 0, 1)
            reached = errors(tried, self._wanted(tried))
            higher = reached > heights
            points[higher], heights[higher] = tried[higher], reached[higher]
        return MlpFit(mlp, float(heights.max()), points[np.argsort(-heights)[::5]])
