"""What a network is asked to be: its shapes, its cell, its domain, and how deep it may grow."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from rnnir.ir import Input, InputError, Interval
from rnnir.ir.signature import Signature
from rnnir.support.array_types import Floats

MAX_DEPTH = 200_000
MAX_DEPTH_TIMES_WIDTH_SQUARED = 2**25
LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Task(Signature):
    """Map `length` tokens in `box` to dy numbers at each time, or, for a `vector`, at the last."""

    box: tuple[Interval, ...]
    dy: int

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
