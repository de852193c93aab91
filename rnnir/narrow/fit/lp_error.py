"""Estimate the Lᵖ error of a lookup on a grid.

Where the target jumps, all of the error can lie in a few cells, which uniform samples would miss.
So half of the samples go where neighbouring cells differ most, and weights undo that bias.
"""

import math
from dataclasses import dataclass

import numpy as np

from rnnir.constructions.narrow.grid import Grid
from rnnir.constructions.narrow.lookup import RAMP
from rnnir.narrow.fit.sequence_target import SequenceTarget
from rnnir.support.array_types import Floats

_STANDARD_ERRORS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """Sequences in [0, 1], each with its weight, and the norm of an error that they could miss."""

    unit: Floats
    weights: Floats
    power: float
    unseen: float

    def norm(self, errors: Floats) -> tuple[float, float]:
        """The worst time's norm of errors (batch, times), and a ceiling that allows for chance."""

        def root_of_mean(scale: float, standard_errors: int, extra: float) -> float:
            powers = self.weights[:, None] * (errors / scale) ** self.power
            spread = powers.std(axis=0) / math.sqrt(len(errors))
            mean = (powers.mean(axis=0) + standard_errors * spread).max()
            return float(scale * (mean + (extra / scale) ** self.power) ** (1 / self.power))

        largest = float(errors.max())
        ceiling = root_of_mean(max(largest, self.unseen) or 1, _STANDARD_ERRORS, self.unseen)
        return root_of_mean(largest or 1, 0, 0), ceiling


def draw(
    grid: Grid, target: SequenceTarget, power: float, count: int, generator: np.random.Generator
) -> Sample:
    digits = grid.all_digits()
    jumps = _jumps(grid, target((digits + 0.5) / grid.cells))
    highest = jumps.max()
    risks = (jumps / highest) ** power if highest else np.ones(len(jumps))
    odds = (1 + risks / risks.mean()) / 2  # relative to uniform sampling
    chosen = generator.choice(len(odds), count, p=odds / odds.sum())
    unit = (digits[chosen] + generator.random((count, *digits.shape[1:]))) / grid.cells
    in_slivers = _STANDARD_ERRORS * (risks / odds).max() / count
    on_ramps = float(RAMP) * digits[0].size * risks.mean()
    unseen = highest * (in_slivers + on_ramps) ** (1 / power)
    return Sample(unit, 1 / odds[chosen], power, float(unseen))


def _jumps(grid: Grid, outputs: Floats) -> Floats:
    """For each cell, the most that the target at its centre differs from that at a neighbour's."""
    axes = grid.task.length * grid.task.dx
    table = outputs.reshape(*[grid.cells] * axes, -1)
    jumps = np.zeros(table.shape[:-1])
    for axis in range(axes):
        gaps = np.moveaxis(np.abs(np.diff(table, axis=axis)).max(axis=-1), axis, 0)
        along = np.moveaxis(jumps, axis, 0)
        for side in (along[:-1], along[1:]):
            np.maximum(side, gaps, out=side)
    return jumps.ravel()
