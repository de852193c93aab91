"""What a network is asked to be: its shapes, its cell, its domain, and how deep it may grow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from rnnir.backends.arrays import Floats
from rnnir.backends.layers import ACTIVATIONS, CELLS
from rnnir.frontend import read_interval
from rnnir.ir import Activation, Graph, Input, InputError, Interval
from rnnir.ir.errors import require_choice, require_integer
from rnnir.ir.rational import to_float

MAX_DEPTH = 200_000
MAX_DEPTH_TIMES_WIDTH_SQUARED = 2**25
MAX_LENGTH = 10_000
MAX_COORDINATES = 1_000
LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Task:
    """Map `length` tokens in `box` to dy numbers at each time, or, for a `vector`, at the last."""

    box: tuple[Interval, ...]
    dy: int
    length: int
    vector: bool
    cell: str
    activation: Activation

    @property
    def dx(self) -> int:
        return len(self.box)

    @property
    def times(self) -> range:
        """The times that have an output, counted from 1."""
        return range(self.length if self.vector else 1, self.length + 1)

    @property
    def looks_ahead(self) -> bool:
        return self.cell == "brnn" and not self.vector

    def seen(self, time: int) -> int:
        """How many tokens the output at this time may depend on."""
        return self.length if self.looks_ahead else time

    @property
    def inputs(self) -> list[Input]:
        return [Input(f"x{index}", side) for index, side in enumerate(self.box, 1)]

    @cached_property
    def _corners(self) -> Floats:
        return np.array([side.floats for side in self.box]).T

    def from_unit(self, unit: Floats) -> Floats:
        """Map tokens in [0, 1] into the box."""
        lo, hi = self._corners
        tokens: Floats = np.clip(lo * (1 - unit) + hi * unit, lo, hi)
        return tokens

    def sample(self, generator: np.random.Generator, count: int) -> Floats:
        """Sequences in [0, 1], from uniform ones to ones that lie mostly on faces and corners."""
        reach = 1 + 3 * generator.random((count, 1, 1)) ** 6
        centred = generator.uniform(-0.5, 0.5, (count, self.length, self.dx))
        return np.clip(0.5 + reach * centred, 0, 1)

    def describe(self, graph: Graph, **attributes: str) -> Graph:
        return graph.with_attributes(
            family="narrow",
            cell=self.cell,
            activation=self.activation,
            length=str(self.length),
            output="vector" if self.vector else "sequence",
            **attributes,
        )


def read_task(
    dx: int, dy: int, length: int, domain: Any, cell: str, activation: str, vector: bool = False
) -> Task:
    require_choice("cell", cell, CELLS)
    require_choice("activation", activation, ACTIVATIONS)
    if cell in ("lstm", "gru") and activation != "tanh":
        raise InputError(f'{cell} cells use tanh: for {activation}, choose cell="rnn" or "brnn"')
    return Task(
        box=_read_box(domain, require_integer("dx", dx, 1, MAX_COORDINATES)),
        dy=require_integer("dy", dy, 1, MAX_COORDINATES),
        length=require_integer("length", length, 1, MAX_LENGTH),
        vector=vector,
        cell=cell,
        activation=cast(Activation, activation),
    )


def depth_limit(width: int) -> int:
    return min(MAX_DEPTH, MAX_DEPTH_TIMES_WIDTH_SQUARED // width**2)


def require_depth(depth: int, width: int, advice: str) -> None:
    if depth > (limit := depth_limit(width)):
        estimate = f"{depth:,}" if depth < 10**15 else f"2^{depth.bit_length() - 1}"
        at_width = f" for the width {width}" if limit < MAX_DEPTH else ""
        raise InputError(
            f"the network would have a depth of about {estimate} layers, past the limit of "
            f"{limit:,}{at_width}: {advice}"
        )


def _read_box(domain: Any, dx: int) -> tuple[Interval, ...]:
    """One interval for every coordinate of a token, or one for each."""
    listed = isinstance(domain, list | tuple) or getattr(domain, "ndim", 0) > 0
    if listed and all(isinstance(side, list | tuple | np.ndarray) for side in domain):
        if len(domain) != dx:
            raise InputError(f"the domain lists {len(domain)} intervals, but dx is {dx}")
        box = tuple(map(read_interval, domain))
    else:
        box = (read_interval(domain),) * dx
    for side in box:
        size = to_float(side.magnitude)
        if size > LARGEST_VALUE or side.radius < max(1 / LARGEST_VALUE, size / 2**30):
            raise InputError(
                f"the domain {side} is too large or too thin for float64: shift and scale x"
            )
    return box
