"""Fit a shallow network to one output time, until its largest error meets the tolerance.

Training alternates with a search for the worst points, which then join the training set. The
network doubles its neurons whenever that stops paying.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from rnnir.constructions.narrow.mlp import MLP
from rnnir.ir.rational import to_float
from rnnir.narrow.fit import rectifying
from rnnir.narrow.fit.sequence_target import SequenceTarget
from rnnir.narrow.fit.training import Shallow, train
from rnnir.support import progress
from rnnir.support.array_types import Floats

POOL = 30_000

_SAMPLES_PER_PARAMETER = 6
_ITERATIONS = 25
_TWO_ROUNDS_GAIN = 0.85
_CHEAP_NEURONS = 16
_STARTS = 3
_HALVINGS = 10
_VALUES_AT_ONCE = 2**17
_CLIMBERS = 320
_CLIMBING_STEPS = (*np.geomspace(0.3, 0.003, 60), *np.geomspace(0.003, 1e-7, 30))

_SURE_NEURONS, _SURE_WEIGHTS = 32, 600
"""A network within both sizes trains in seconds, so it is tried whatever the outlook."""

_OPTIMISM = 1.5
"""The outlook grants each further doubling this many times the better of the last two gains."""

_DECAY, _DECAY_WITHOUT_GOAL = 1e-4, 1e-13
"""Weight decay stops huge weights from cancelling. The first is a share of the squared goal."""

_TANH_SHARE = 0.75
"""The share of the goal that a tanh network may use, if ReLUs are to stand for it."""


@dataclass(frozen=True, order=True)
class MlpFit:
    """The largest error found in a network, and the sequences in [0, 1] where it is worst."""

    error: float
    mlp: MLP = field(compare=False)
    worst: Floats = field(compare=False)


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
        self._pool, self._all_outputs, self._outputs = pool, outputs, outputs[:, self._column]
        self._centre = self._outputs.mean(axis=0)
        self._scale = float(np.abs(self._outputs - self._centre).max()) or 1.0
        self._hard, self._hard_outputs = pool[:0], self._outputs[:0]
        trained = "tanh" if task.activation == "sigmoid" else task.activation
        self._net = Shallow.empty(task.seen(time) * task.dx, task.dy, trained)
        self._bests: list[MlpFit] = []  # with no neurons, and after each doubling
        self.tanh_suffices = False  # whether a tanh network was tried too, and met the goal

    @property
    def neurons(self) -> int:
        """The size that training has reached."""
        return len(self._net.inner)

    def smallest(self, sizes: Sequence[int], goal: float, room: int) -> MlpFit:
        """The first of these sizes that meets the goal, or else the best fit that was reached.

        A few ReLUs fit a target with kinks. A smooth one is fitted far better by up to `room` ReLUs
        that stand for a tanh network, so that is tried before many ReLUs are trained.
        """
        if not self._task.sigma.passes_positives:
            return self._double(sizes, goal)
        best = self._double(sizes, goal, up_to=_CHEAP_NEURONS)
        if best.error > goal:
            best = min(best, self._by_tanh(sizes, goal, room))
        return best if best.error <= goal else min(best, self._double(sizes, goal))

    def of_size(self, neurons: int, goal: float) -> MlpFit:
        """A small network may stick in a local minimum, so it gets a few fresh starts."""
        empty = self._net
        fits: list[MlpFit] = []
        for _ in range(_STARTS if neurons <= _CHEAP_NEURONS else 1):
            self._net, self._hard, self._hard_outputs = empty, self._pool[:0], self._outputs[:0]
            fits.append(self._grow(neurons, goal))
            if fits[-1].error <= goal:
                break
        return min(fits)

    def _double(self, sizes: Sequence[int], goal: float, up_to: float = math.inf) -> MlpFit:
        """Grow through the sizes, until the goal is met or even the last looks too small."""
        bests = self._bests = self._bests or [self._judge(self._as_mlp())]
        while left := sizes[len(bests) - 1 :]:
            if bests[-1].error <= goal or left[0] > up_to or self._looks_hopeless(left, goal):
                break
            bests.append(min(bests[-1], self._grow(left[0], goal)))
        return bests[-1]

    def _looks_hopeless(self, sizes_left: Sequence[int], goal: float) -> bool:
        """The largest error may not move until each output has a neuron, so that comes first."""
        weights = sizes_left[0] * (self._net.inner.shape[1] + self._task.dy)
        is_cheap = sizes_left[0] <= _SURE_NEURONS and weights <= _SURE_WEIGHTS
        if is_cheap or self.neurons < self._task.dy:
            return False
        errors = [fit.error for fit in self._bests]
        gain = min(new / old for old, new in pairwise(errors[-3:])) / _OPTIMISM
        return errors[-1] * math.pow(gain, math.log2(sizes_left[-1] / self.neurons)) > goal

    def _by_tanh(self, sizes: Sequence[int], goal: float, room: int) -> MlpFit:
        """Fit with tanh, and cut its neurons into ever more pieces until the goal is met."""
        target = replace(self._target, task=replace(self._task, activation="tanh"))
        fitter = MlpFitter(target, self._time, self._pool, self._all_outputs, self._generator)
        smooth, best = fitter.smallest(sizes, _TANH_SHARE * goal, room), self._bests[-1]
        self.tanh_suffices = smooth.error < goal
        reachable = goal if self.tanh_suffices else smooth.error / _TANH_SHARE
        for error in reachable / 2 ** np.arange(_HALVINGS):
            neurons = sum(rectifying.pieces(self._task, smooth.mlp, error))
            if best.error <= reachable or not 0 < neurons <= room:
                break
            best = min(best, self._judge(rectifying.rectified(self._task, smooth.mlp, error)))
        return best

    def _grow(self, neurons: int, goal: float) -> MlpFit:
        """Grow to this size, and train in rounds until the goal is met or the gains dry up."""
        self._net = self._net.grown(neurons, self._generator)
        count = 500 + _SAMPLES_PER_PARAMETER * len(self._net.parameters)
        decay = _DECAY * min(goal / self._scale, 0.01) ** 2 if goal else _DECAY_WITHOUT_GOAL
        rounds = 24 if neurons <= _CHEAP_NEURONS else 8
        fits: list[MlpFit] = []
        for _ in progress.track(range(rounds), f"time {self._time}, {neurons} neurons", rounds):
            unit = np.concatenate([self._pool[:count], self._hard[-count:]])
            wanted = np.concatenate([self._outputs[:count], self._hard_outputs[-count:]])
            u, y = 2 * self._seen(unit) - 1, (wanted - self._centre) / self._scale
            self._net = train(self._net, u, y, _ITERATIONS, decay)
            fits.append(fit := self._judge(self._as_mlp()))
            stalled = len(fits) > 2 and fit.error > _TWO_ROUNDS_GAIN * fits[-3].error
            if fit.error <= goal or stalled:
                break
            self._hard = np.concatenate([self._hard, fit.worst])
            self._hard_outputs = np.concatenate([self._hard_outputs, self._wanted(fit.worst)])
        return min(fits)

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

    def _judge(self, mlp: MLP) -> MlpFit:
        """Take the pool's worst sequences, and climb from each by ever smaller random steps."""
        task = self._task

        def errors(unit: Floats, wanted: Floats) -> Floats:
            found = mlp(self._seen(task.from_unit(unit)), task.activation)
            gaps: Floats = np.abs(found - wanted).max(axis=1)
            return gaps

        parts = 1 + POOL * len(mlp.b) // _VALUES_AT_ONCE
        pieces = (np.array_split(values, parts) for values in (self._pool, self._outputs))
        in_pool = np.concatenate([*map(errors, *pieces)])
        starts = np.argsort(in_pool)[-_CLIMBERS:]
        points, heights = self._pool[starts], in_pool[starts]
        for step in _CLIMBING_STEPS:
            noise = self._generator.normal(size=points.shape)
            moved = self._generator.random(points.shape) < 2 / math.sqrt(mlp.W.shape[1])
            tried = np.clip(points + step * noise * moved, 0, 1)
            reached = errors(tried, self._wanted(tried))
            higher = reached > heights
            points[higher], heights[higher] = tried[higher], reached[higher]
        return MlpFit(float(heights.max()), mlp, points[np.argsort(-heights)[::5]])
