"""Approximate in the Lᵖ norm by looking the answer up (Theorems 15 and 23).

The encoder turns each token into a whole number, one recurrent layer turns the sequence of those
into a code, the memorizer spends a layer on each code to give its value, and the decoder splits
that value into the outputs. The width is max(dx + 1, dy) with ReLU, and one more otherwise.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rnnir.constructions.narrow.digits import Line, lower_to, peel, raise_to, staircase, step
from rnnir.constructions.narrow.grid import Grid, Levels
from rnnir.constructions.narrow.machine import Machine, future, past
from rnnir.constructions.narrow.task import require_depth
from rnnir.ir import Affine, Graph, Q
from rnnir.ir.rational import ONE
from rnnir.ir.stack import ROUNDING
from rnnir.support import progress
from rnnir.support.array_types import Floats

RAMP = Q(1, 2**16)
"""The share of each cell, just below its upper edge, in which a digit changes."""

_ROUNDER = 2**36
"""The float64 numbers just above this are RAMP apart."""


def require_room(grid: Grid) -> None:
    """Refuse a grid that is too deep to build, or too fine for float64."""
    task = grid.task
    if task.activation == "relu":
        encoder, decoder = 2 * grid.cells + 4, 2 << max(0, grid.digit_bits)
    else:
        encoder, decoder = grid.bits, grid.digit_bits
    depth = task.dx * encoder + grid.entries + (task.dy - 1) * decoder + 8
    width = max(task.dx + 1, task.dy) + (task.activation != "relu")
    require_depth(depth, width, 'use fewer bits, a shorter sequence or norm="sup"')
    grid.require_resolvable()


def build(
    grid: Grid, target: Callable[[Floats], Floats], resolution: float, zero_outside: bool
) -> Graph:
    """With `zero_outside`, a token outside the box leads to one last code, whose value is zero."""
    task = grid.task
    found, values = grid.table(target)
    codes = found.tolist()
    outside = 2**grid.code_bits if zero_outside else 0
    if outside:
        codes, values = [*codes, outside], np.vstack([values, np.zeros(task.dy)])
    levels = Levels.of(values, resolution if task.dy > 1 else 0, grid.digit_bits)

    inputs = [replace(x, domain=None) for x in task.inputs] if outside else task.inputs
    machine = Machine(task.activation, inputs)
    machine.declare("q", grid.tokens)
    if task.activation == "relu":
        _encode_by_stairs(machine, grid, outside)
        _gather_history(machine, grid)
        if outside:
            lower_to(machine, "code", Line(outside))
        _memorize_by_lines(machine, codes, levels.packed)
    else:
        _encode_by_bits(machine, grid)
        _gather_history(machine, grid)
        _memorize_by_steps(machine, codes, levels.packed)
    return machine.finish(_decode(machine, levels))


def _positions(machine: Machine, grid: Grid) -> dict[str, Affine]:
    """Each coordinate, counted in cells from the low end of its interval."""
    positions = {}
    for index, (side, x) in enumerate(zip(grid.task.box, machine.inputs, strict=True), 1):
        machine.declare(f"x{index}", grid.cells)
        positions[f"x{index}"] = (x - side.lo) * grid.cells / (side.hi - side.lo)
    return positions


def _encode_by_stairs(machine: Machine, grid: Grid, outside: int) -> None:
    """q = 1 + the coordinates' digits, or at least `outside` for a token outside the box.

    Adding a large number first makes float64 round each position to a multiple of RAMP. From
    there on, the whole network computes with whole numbers and short fractions, without rounding.
    """
    cells, positions = grid.cells, _positions(machine, grid)
    machine.enter("encoder/input")
    lifted = {x: position + (1 + _ROUNDER) for x, position in positions.items()}
    machine.layer(ROUNDING, lifted, activate=lifted)
    machine.layer("clip", {x: machine[x] - _ROUNDER for x in positions}, activate=positions)
    machine.declare("digit")
    for index, x in enumerate(positions, 1):  # x is now the position plus 1
        machine.enter(f"encoder/coordinate{index}")
        if outside:
            lower_to(machine, x, Line(cells + 2))
        staircase(machine, x, "digit", range(2, cells + 1), RAMP)
        if outside:  # the slack of one RAMP keeps the faces of the box inside
            raise_to(machine, "digit", Line(0, -cells / RAMP, x, 1 - RAMP))
            raise_to(machine, "digit", Line(0, cells / RAMP, x, 1 + cells + RAMP))
            lower_to(machine, "digit", Line(cells))
        machine[x] = machine.take("digit")
        if outside:
            machine.layer("outside", {"digit": machine[x] - (cells - 1)}, activate=["digit"])
            machine[x] += machine.take("digit") * (2 * outside)
    token = Affine.of(0)
    for x in positions:
        token = token * cells + machine.take(x)
    machine["q"] = token + 1


def _encode_by_bits(machine: Machine, grid: Grid) -> None:
    positions = _positions(machine, grid)
    for x, position in positions.items():
        machine[x] = position
    machine["q"] = 0
    for index, x in enumerate(positions, 1):
        machine.enter(f"encoder/coordinate{index}")
        peel(machine, x, "q", 1, grid.bits, RAMP)
        machine.drop(x)
    machine["q"] += 1


def _gather_history(machine: Machine, grid: Grid) -> None:
    machine.enter("history")
    machine.declare("code", 2**grid.code_bits)
    if not grid.task.looks_ahead:
        machine.layer("history", {"code": past("code") * grid.base + machine.take("q")})
        return
    scale = grid.base ** (grid.task.length - 1)
    machine.layer("history", {"code": past("code") * grid.base + machine["q"] * scale})
    earlier = machine["code"] - machine["q"] * scale
    machine.layer("history", {"code": earlier, "q": future("q") / grid.base + machine["q"]})
    machine["code"] += machine.take("q") * scale


def _memorize_by_lines(machine: Machine, codes: Sequence[int], values: Sequence[int]) -> None:
    """A zigzag through every (code, value), each line steep enough to spare the codes before it."""
    machine.enter("memorizer")
    machine.declare("value")
    slope = 2 ** max(values).bit_length()
    machine["value"] = Line(values[0], -slope, "code", codes[0]).read(machine)
    for index in progress.track(range(1, len(codes)), "building", len(codes) - 1):
        if index % 2:
            raise_to(machine, "value", Line(values[index], slope, "code", codes[index]))
        else:
            lower_to(machine, "value", Line(values[index], -slope, "code", codes[index]))
    machine.drop("code")
    raise_to(machine, "value", Line(0))
    lower_to(machine, "value", Line(max(values)))


def _memorize_by_steps(machine: Machine, codes: Sequence[int], values: Sequence[int]) -> None:
    """A step between each two codes, as high as the change in the value."""
    machine.enter("memorizer")
    machine.declare("value", max(values))
    machine["value"] = values[0]
    for index in progress.track(range(1, len(codes)), "building", len(codes) - 1):
        if change := values[index] - values[index - 1]:
            gap = Q(codes[index] - codes[index - 1])
            passed = step(machine, machine["code"] - codes[index] + gap / 4, gap / 2)
            machine["value"] += passed * change
    machine.drop("code")


def _decode(machine: Machine, levels: Levels) -> list[Affine]:
    """Take the outputs off the value, the last first. What remains is the first."""
    registers = ["value", *(f"y{index}" for index in range(2, len(levels.steps) + 1))]
    for index in reversed(range(1, len(registers))):
        machine.enter(f"decoder/coordinate{index + 1}")
        y, unit = registers[index], 1 << (levels.bits * index)
        machine.declare(y, 2**levels.bits)
        if machine.activation == "relu":
            top = int(levels.digits[:, index].max())
            staircase(machine, "value", y, range(unit, top * unit + 1, unit), ONE)
            machine["value"] -= machine[y] * unit
        else:
            machine[y] = 0
            machine["value"] += ONE / 4
            peel(machine, "value", y, unit, levels.bits, ONE / 2)
            machine["value"] -= ONE / 4
    scaled = zip(registers, levels.lowest, levels.steps, strict=True)
    return [(machine[register] + lowest) * size for register, lowest, size in scaled]
