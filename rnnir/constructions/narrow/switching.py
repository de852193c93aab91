"""Lower time-dependent weights to ordinary cells with a clock (Lemmas 13 and 21).

A weight b[t] is b[1] plus the sum of its changes d = b[τ] - b[τ-1] over τ ≤ t. For each change, a
clock g[t] = t opens a gate from time τ on, and d·x passes through the gate into the sum. This
replaces weights from the layer below, so it lowers the printed sums and not the stable ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rnnir.constructions.narrow import timed
from rnnir.constructions.narrow.machine import Machine, future, past
from rnnir.constructions.narrow.mlp import MLP, on_unit_box
from rnnir.constructions.narrow.ridge import rescale_inputs
from rnnir.constructions.narrow.task import Task
from rnnir.constructions.narrow.timed import TimedCell
from rnnir.ir import Affine, Graph, Q
from rnnir.ir.rational import ONE, power_of_two_above
from rnnir.support import progress
from rnnir.support.array_types import Floats

GATE_REACH = Q(1, 2**17)
"""How far a value swings a smooth gate. Less rounds more, and more bends more."""


def depth(task: Task, neurons: int) -> int:
    """The most layers that `build` takes for MLPs of up to this many neurons."""
    changes = task.length - 1
    in_sums = (changes + 1) * (changes + 2) // 2 - 1  # layer i has weights at i times
    gates = task.dy * changes + neurons * (
        in_sums * (2 if task.looks_ahead else 1) + (1 + task.dy) * changes
    )
    return 1 + timed.depth(task, neurons) + gates * (4 if task.activation == "relu" else 3)


def build(task: Task, mlps: Sequence[MLP]) -> Graph:
    layers = timed.build(task, [_rescaled(task, mlp) for mlp in mlps], stable=False)
    outputs = [f"y{index}" for index in range(1, task.dy + 1)]
    registers = [*(f"x{index}" for index in range(1, task.dx + 1)), "s", *outputs]
    machine = Machine(task.activation, task.inputs)
    rescale_inputs(machine, task)
    for register in registers[task.dx :]:
        machine[register] = 0
    bounds: Floats = np.zeros((task.length, len(registers)))
    bounds[:, : task.dx] = 1

    cells = progress.track(layers, "building", len(layers))
    for number, (cell,) in enumerate(cells, 1):
        machine.enter(f"cell{number}")
        bounds = _lower_cell(machine, task, registers, cell, bounds)
    return machine.finish(machine[output] for output in outputs)


def _rescaled(task: Task, mlp: MLP) -> MLP:
    W, b = on_unit_box(task, mlp)
    return MLP(W.astype(float).reshape(mlp.W.shape), b.astype(float), mlp.V, mlp.c)


def _lower_cell(
    machine: Machine, task: Task, registers: Sequence[str], cell: TimedCell, bounds: Floats
) -> Floats:
    """Add the changes of the weights, then apply the first time's cell at all times.

    `bounds` (length, width) holds the magnitude of each register, and the result those afterwards.
    """
    weights = np.concatenate([cell.B, cell.bias[:, :, None]], axis=2)
    sources = np.append(bounds.max(axis=0), 1)
    added = (np.abs(weights - weights[0]) @ sources).max(axis=0)
    after = _bounds_after(cell, bounds)

    changing = list(enumerate(registers))[task.dx :]
    for index, register in changing:
        machine.declare(register, Q(sources[index] + added[index]), signed=True)
    machine.declare("g", task.length)
    add_from = _add_by_ramp if machine.activation == "relu" else _add_by_switch
    for index, register in changing:
        for time, change in enumerate(np.diff(weights[:, index], axis=0), 2):
            if change.any():
                bound = power_of_two_above(Q(np.abs(change) @ sources))
                add_from(machine, time, register, _Reading(registers, change), bound)

    rules = {}
    for index, register in changing:
        own = future(register) if cell.backward else past(register)
        below = _Reading(registers, weights[0, index])(machine)
        rules[register] = own * Q(cell.A[0, index, index]) + below
        machine.declare(register, Q(after[:, index].max()), signed=True)
    activated = [registers[index] for index in cell.activated]
    machine.layer("activate" if activated else "sum", rules, activated)
    if machine.sigma.bounded:
        after[:, cell.activated] = 1
    return after


def _bounds_after(cell: TimedCell, bounds: Floats) -> Floats:
    after, state = np.empty_like(bounds), np.zeros_like(bounds[0])
    for t in cell.order:
        state = np.abs(cell.A[t]) @ state + np.abs(cell.B[t]) @ bounds[t] + np.abs(cell.bias[t])
        after[t] = state
    return after


@dataclass(frozen=True, eq=False)
class _Reading:
    """A weighted sum of the registers and the constant 1, as the latest layer holds them."""

    registers: Sequence[str]
    weights: Floats

    def __call__(self, machine: Machine) -> Affine:
        values = [*(machine[register] for register in self.registers), Affine.of(1)]
        return Affine.combine(zip(map(Q, self.weights), values, strict=True))


def _since(machine: Machine, time: int) -> Affine:
    """One clock layer, and t - time + 1/2."""
    machine.layer("clock", {"g": past("g") + 1})
    return machine.take("g") - time + ONE / 2


def _add_by_ramp(machine: Machine, time: int, target: str, value: _Reading, bound: Q) -> None:
    """target += relu(ramp + value) - relu(ramp), where the ramp jumps past ±bound at the time."""
    ramp = _since(machine, time) * (2 * bound)
    machine.layer("gate", {"g": ramp + value(machine)}, activate=["g"])
    machine[target] += machine.take("g")
    ramp = _since(machine, time) * (2 * bound)
    machine.layer("gate", {"g": ramp}, activate=["g"])
    machine[target] -= machine.take("g")


def _add_by_switch(machine: Machine, time: int, target: str, value: _Reading, bound: Q) -> None:
    """Before the time, g and m rest at σ(-∞). From then on m is 1, and g is σ(reach·value)."""
    machine.declare("m")
    machine.layer("switch", {"m": _since(machine, time) * 100}, activate=["m"])
    reach, m = GATE_REACH / bound, machine["m"]
    rules = {"g": value(machine) * reach + (m - 1) * 64, "m": (m - ONE / 2) * 100}
    machine.layer("gate", rules, activate=["g", "m"])
    g, m = machine.take("g"), machine.take("m")
    passed = g + (1 - m) / 2 if machine.activation == "tanh" else g * 4 - m * 2
    machine[target] += passed / reach
