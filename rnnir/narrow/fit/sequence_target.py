"""The user's function: call it with checks, and find out what kind of function it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rnnir.constructions.narrow.mlp import real_array
from rnnir.constructions.narrow.task import LARGEST_VALUE, Task
from rnnir.ir import InputError
from rnnir.support.array_types import Floats

Function = Callable[[Floats], ArrayLike]

_PROBES, _LONG_PROBES, _LONG = 2_048, 512, 64
"""Each time takes a call on all the probes, so sequences past this length get fewer."""

_SEGMENTS, _BISECTIONS = 256, 40


@dataclass(frozen=True)
class SequenceTarget:
    function: Function
    task: Task

    def __call__(self, unit: Floats) -> Floats:
        """The outputs (batch, times, dy) for tokens in [0, 1]. A vector has one time."""
        task = self.task
        y = _call(self.function, task, unit)
        shape = (len(unit), task.dy) if task.vector else (len(unit), task.length, task.dy)
        if y.shape != shape:
            raise InputError(
                f"the target maps the shape {unit.shape} to {y.shape}, but it must give "
                f"{(len(unit), task.length, task.dy)} for a sequence or {(len(unit), task.dy)} "
                "for a vector"
            )
        return y.reshape(len(unit), -1, task.dy)

    def require_learnable(self, generator: np.random.Generator) -> None:
        """Refuse a function that is random, or that reads tokens which the cell never sees."""
        unit = self.task.sample(generator, _PROBES if self.task.length <= _LONG else _LONG_PROBES)
        y = self(unit)
        noise = _noise(y)
        if np.abs(self(unit) - y).max() > noise:
            raise InputError("the target gives different outputs for the same input")
        if self.task.vector or self.task.looks_ahead:
            return
        for time in range(1, self.task.length):
            changed = np.concatenate([unit[:, :time], np.roll(unit[:, time:], 1, axis=0)], axis=1)
            if np.abs(self(changed) - y)[:, time - 1].max() > noise:
                raise InputError(
                    f"the target's output at time {time} depends on later tokens, which "
                    f'{self.task.cell} cells never see: use cell="brnn"'
                )

    def steepest(self, generator: np.random.Generator) -> tuple[Floats, float]:
        """Sequences on both sides of the target's steepest places, and its largest jump there.

        Samples would miss the sliver in which a fit crosses a jump. So random segments are bisected
        towards the larger change, until only a jump can leave one.
        """
        ends = np.stack([self.task.sample(generator, _SEGMENTS) for _ in range(2)])
        values, rows = np.stack([self(end) for end in ends]), np.arange(_SEGMENTS)
        noise = _noise(values)
        for _ in range(_BISECTIONS):
            value = self(middle := ends.mean(axis=0))
            nearer = np.abs(values - value).max(axis=(2, 3)).argmin(axis=0)
            ends[nearer, rows], values[nearer, rows] = middle, value
        jump = float(np.abs(values[0] - values[1]).max())
        return np.concatenate(ends), jump if jump > noise else 0


def read_target(function: Function, task: Task, generator: np.random.Generator) -> SequenceTarget:
    """One small call tells a sequence output from a vector."""
    if not callable(function):
        raise InputError(f"the target must be a function, not {function!r}")
    vector = _call(function, task, task.sample(generator, 2)).ndim == 2
    return SequenceTarget(function, replace(task, vector=vector))


def _noise(y: Floats) -> float:
    """A change in the outputs that the target's own rounding could make."""
    return float(1e-6 * np.ptp(y) + 1e-12 * np.abs(y).max())


def _call(function: Function, task: Task, unit: Floats) -> Floats:
    try:
        result = function(task.from_unit(unit))
    except Exception as error:
        raise InputError(
            f"the target failed on an array of shape {unit.shape}: {type(error).__name__}: {error}"
        ) from error
    y = real_array("the target's output", result)
    if np.abs(y).max(initial=0) > LARGEST_VALUE:
        raise InputError(f"the target's output is past the limit of {LARGEST_VALUE}")
    return y
