"""A network whose weights change with time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rnnir.constructions.narrow.mlp import real_array
from rnnir.constructions.narrow.timed import TimedCell, TimedLayer
from rnnir.ir.activations import ACTIVATIONS
from rnnir.narrow.arguments import read_tokens
from rnnir.support.array_types import Floats


@dataclass(frozen=True, eq=False, repr=False)
class TimeDependentNetwork:
    """A modified TRNN or TBRNN of width dx + dy + 1. It has no graph, and can only run."""

    dx: int
    dy: int
    length: int
    activation: str
    layers: tuple[TimedLayer, ...]

    @property
    def width(self) -> int:
        return self.dx + 1 + self.dy

    @property
    def depth(self) -> int:
        return len(self.layers)

    def run(self, x: ArrayLike) -> Floats:
        """Map x (batch, length, dx) to (batch, length, dy)."""
        tokens = read_tokens(x, range(self.length, self.length + 1), self.dx)
        states = np.pad(real_array("x", tokens), ((0, 0), (0, 0), (0, self.width - self.dx)))
        for layer in self.layers:
            states = np.sum([self._run_cell(cell, states) for cell in layer], axis=0)
        return states[:, :, self.dx + 1 :]

    def _run_cell(self, cell: TimedCell, below: Floats) -> Floats:
        states, state = np.empty_like(below), np.zeros_like(below[:, 0])
        for t in cell.order:
            state = state @ cell.A[t].T + below[:, t] @ cell.B[t].T + cell.bias[t]
            state[:, cell.activated] = ACTIVATIONS[self.activation].on_arrays(
                state[:, cell.activated]
            )
            states[:, t] = state
        return states

    def __repr__(self) -> str:
        return f"<TimeDependentNetwork of width {self.width} and depth {self.depth:,}>"
