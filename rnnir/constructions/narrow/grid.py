"""The table that an Lᵖ network memorizes: cells of the domain, their codes and their values."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property

from rnnir.constructions.narrow.task import Task
from rnnir.ir import InputError, Q
from rnnir.ir.rational import power_of_two_above
from rnnir.support.array_types import Floats

Integers = NDArray[np.int64]

MAX_CODE_BITS = {"relu": 40, "tanh": 34, "sigmoid": 30}
"""Longer codes would not survive float64."""


@dataclass(frozen=True)
class Grid:
    """Each coordinate is cut into K = 2^bits cells, so a token is a number q from 1 to D = K^dx.

    The code at time t is Σ q[j]·D^(t-j) over the tokens so far. Looking ahead, it is
    Σ q[j]·(2D)^(t-j+N-1) over all of them, where the place of the digits tells t.
    """

    task: Task
    bits: int

    @property
    def cells(self) -> int:
        return 1 << self.bits

    @property
    def tokens(self) -> int:
        return 1 << (self.bits * self.task.dx)

    @property
    def base(self) -> int:
        return self.tokens * (2 if self.task.looks_ahead else 1)

    @property
    def code_bits(self) -> int:
        """Every code is below 2 to this power."""
        token_bits, length = self.bits * self.task.dx, self.task.length
        if self.task.looks_ahead:
            return (token_bits + 1) * (2 * length - 1)
        return token_bits * length + 1

    @property
    def entries(self) -> int:
        """About how many codes have an output."""
        sequences = 1 << (self.bits * self.task.dx * self.task.length)
        if self.task.vector or self.task.looks_ahead:
            return sequences * len(self.task.times)
        return sequences + sequences // (min(self.tokens, 1024) - 1)  # D^N + D^(N-1) + ...

    @property
    def digit_bits(self) -> int:
        """The most bits that each output coordinate can have in the memorized number."""
        if self.task.activation != "relu":
            return min(20, 30 // self.task.dy)
        return min(20 if self.task.dy == 1 else 12, (50 - self.code_bits) // self.task.dy)

    def require_resolvable(self) -> None:
        if self.code_bits > (limit := MAX_CODE_BITS[self.task.activation]):
            raise InputError(
                f"the codes would have {self.code_bits} bits, and {self.task.activation} resolves "
                f'{limit} in float64: use fewer bits, a shorter sequence or norm="sup"'
            )
        if self.digit_bits < 2:
            raise InputError(
                f"{self.task.dy} outputs do not fit into the one float64 that the memorizer "
                'holds: use norm="sup"'
            )

    def centres(self, unit: Floats) -> Floats:
        """The centre of the cell of each coordinate in [0, 1]."""
        return (np.minimum(np.floor(unit * self.cells), self.cells - 1) + 0.5) / self.cells

    def all_digits(self) -> Integers:
        """The cell of each coordinate, for every sequence of cells: (sequences, length, dx)."""
        places = self.task.length * self.task.dx
        numbers = np.arange(1 << (self.bits * places))
        digits = numbers[:, None] >> (self.bits * np.arange(places)[::-1]) & (self.cells - 1)
        return digits.reshape(-1, self.task.length, self.task.dx)

    def table(self, target: Callable[[Floats], Floats]) -> tuple[Integers, Floats]:
        """Every code, in rising order, and the target (codes, dy) at the centre of its cell."""
        task = self.task
        digits = self.all_digits()
        outputs = target((digits + 0.5) / self.cells)
        q = 1 + digits @ self.cells ** np.arange(task.dx)[::-1]
        codes, values = [], []
        for column, time in enumerate(task.times):
            seen = task.seen(time)
            rows = slice(None, None, self.tokens ** (task.length - seen))
            lowest = time - 1 if task.looks_ahead else 0
            codes.append(q[rows, :seen] @ self.base ** (lowest + np.arange(seen)[::-1]))
            values.append(outputs[rows, column])
        order = np.argsort(np.concatenate(codes))
        return np.concatenate(codes)[order], np.concatenate(values)[order]


@dataclass(frozen=True, eq=False)
class Levels:
    """Output coordinate i is steps[i]·(lowest[i] + digits[:, i]), with digits of `bits` bits."""

    bits: int
    steps: list[Q]
    lowest: list[int]
    digits: Integers

    @staticmethod
    def of(values: Floats, resolution: float, most_bits: int) -> "Levels":
        """Round to steps of at most `resolution`, or as finely as `most_bits` allow.

        The steps are powers of two, so zero stays exactly zero.
        """
        spreads = np.ptp(values, axis=0)
        wanted = math.log2(2 * spreads.max() / resolution + 2) if resolution else most_bits
        bits = max(2, math.ceil(min(wanted, most_bits)))
        least = np.maximum(spreads / (2**bits - 2), np.abs(values).max(axis=0) / 2**50)
        steps = [power_of_two_above(Q(step)) for step in least]
        rounded = np.round(values / [float(step) for step in steps]).astype(np.int64)
        lowest = rounded.min(axis=0)
        return Levels(bits, steps, lowest.tolist(), rounded - lowest)

    @cached_property
    def packed(self) -> list[int]:
        """Each row of digits as one number, with the first coordinate lowest."""
        numbers: list[int] = (self.digits @ 2 ** (self.bits * np.arange(len(self.steps)))).tolist()
        return numbers
