"""Write a plan's loops as LLVM code for one step of one tile of inputs."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rnnir.backends.native.blocks import BlockLoop, Sum
from rnnir.backends.native.code import Code, Value
from rnnir.backends.native.panels import PanelLoop
from rnnir.backends.native.plan import StepPlan

CHAINS = 8
"""Independent additions that keep the arithmetic units busy: two units, four cycles each."""


def adding_order(entry: Sum) -> list[int]:
    """The places of a short sum's terms. A weight of 1 goes first, where it costs nothing."""
    return sorted(range(len(entry.terms)), key=lambda place: entry.terms[place][1] != 1)


def panel_ways(loop: PanelLoop, vectors: int) -> int:
    """A low panel takes this many columns at a time, each into totals of its own."""
    longest = max(len(panel.operands) for panel in loop.panels)
    return max(1, min(CHAINS // (len(loop.panels[0].targets) * vectors), longest // CHAINS))


class ConstantTable:
    """Numbers that the code reads from an array, which keeps them out of the instructions."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._parts = [np.empty(0, dtype)]
        self._size = 0

    def add(self, entries: ArrayLike) -> int:
        """Append entries, and return where they start."""
        start = self._size
        self._parts.append(np.asarray(entries, self._parts[0].dtype).ravel())
        self._size += len(self._parts[-1])
        return start

    def array(self) -> NDArray[Any]:
        return np.concatenate(self._parts)


class StepWriter:
    """A tile's state has one vector a slot, and each vector fills `vectors` registers."""

    def __init__(self, code: Code, plan: StepPlan, vectors: int) -> None:
        self.integers, self.numbers = ConstantTable(np.int32), ConstantTable(code.dtype)
        self._code, self._plan, self._vectors = code, plan, vectors

    def write(self, state: Value, offsets: Value) -> None:
        self._state, self._offsets = state, offsets
        for loop in self._plan.loops:
            if isinstance(loop, BlockLoop):
                self._blocks(loop)
            else:
                self._panels(loop)

    def _places(self, values: Sequence[int]) -> list[int]:
        return [self._plan.slots[value] * self._code.lanes for value in values]

    def _blocks(self, loop: BlockLoop) -> None:
        """Each sum is written once for all the blocks. Stores come last, after every read."""
        code, repeats = self._code, len(loop.blocks)
        self._before_loop = code.builder.block
        with code.loop(repeats) if repeats > 1 else code.once() as self._turn:
            known: dict[tuple[int, ...], Value] = {}
            results = []
            for sums in zip(*loop.blocks, strict=True):
                total = self._sum(sums, known)
                targets, kind = tuple(entry.target for entry in sums), sums[0].kind
                if kind == "local":
                    known[targets] = total
                else:
                    results.append((targets, code.relu(total) if kind == "neuron" else total))
            for targets, total in results:
                code.store(total, self._state, *self._this_turn(self._places(targets)))

    def _sum(self, sums: Sequence[Sum], known: dict[tuple[int, ...], Value]) -> Value:
        code, total = self._code, None
        if offsets := [entry.offset for entry in sums if entry.offset is not None]:
            total = code.broadcast(code.number(self._offsets, *self._this_turn(offsets)))
        for place in adding_order(sums[0]):
            operands, weights = zip(*(entry.terms[place] for entry in sums), strict=True)
            if operands not in known:
                known[operands] = code.load(self._state, *self._this_turn(self._places(operands)))
            fetch = partial(self._weight, weights)
            total = code.add_term(total, known[operands], weights[0], fetch)
        return code.constant(0) if total is None else total

    def _weight(self, weights: Sequence[float], first: float) -> Value:
        code = self._code
        if len(set(weights)) > 1:
            start = self.numbers.add(weights)
            return code.broadcast(code.number(code["numbers"], start, self._turn))
        with code.builder.goto_block(self._before_loop) if len(weights) > 1 else nullcontext():
            return code.broadcast(code.number(code["numbers"], self.numbers.add(first)))

    def _this_turn(self, indices: Sequence[int]) -> tuple[Value, ...]:
        """The terms of `indices[turn]`: by arithmetic if they are evenly spaced, or by table."""
        strides = {second - first for first, second in pairwise(indices)}
        if strides <= {0}:
            return (indices[0],)
        if len(strides) == 1:
            return indices[0], (self._turn, strides.pop())
        return (self._code.integer(self._code["integers"], self.integers.add(indices), self._turn),)

    def _panels(self, loop: PanelLoop) -> None:
        code, builder = self._code, self._code.builder
        height, ways = len(loop.panels[0].targets), panel_ways(loop, self._vectors)
        bounds, places, weights = self._panel_tables(loop, ways)
        first_target = self._places(loop.targets)[0]
        with code.loop(len(loop.panels)) as panel:
            totals = [[code.variable(code.constant(0)) for _ in range(height)] for _ in range(ways)]
            start, stop = (code.integer(code["integers"], bounds + end, panel) for end in (0, 1))
            with code.loop(stop, start) as turn:
                for way in range(ways):
                    place = code.integer(code["integers"], (turn, ways), places + way)
                    operand = code.load(self._state, place)
                    for row, total in enumerate(totals[way]):
                        entry = weights + way * height + row
                        weight = code.number(code["numbers"], (turn, ways * height), entry)
                        more = code.multiply_add(
                            code.broadcast(weight), operand, builder.load(total)
                        )
                        builder.store(more, total)
            for row, parts in enumerate(zip(*totals, strict=True)):
                total = builder.load(parts[0])
                for part in parts[1:]:
                    total = builder.fadd(total, builder.load(part))
                target = first_target + row * code.lanes
                code.store(total, self._state, (panel, height * code.lanes), target)

    def _panel_tables(self, loop: PanelLoop, ways: int) -> tuple[int, int, int]:
        """Where the panels' bounds, operands and weights start. Columns of zeros fill each out."""
        bounds, places, weights = [0], [], []
        for panel in loop.panels:
            columns, height = panel.weights.shape
            operands, missing = self._places(panel.operands.tolist()), -columns % ways
            places += operands + operands[-1:] * missing
            weights += [panel.weights, np.zeros((missing, height))]
            bounds.append(len(places) // ways)
        return (
            self.integers.add(bounds),
            self.integers.add(places),
            self.numbers.add(np.concatenate(weights)),
        )
