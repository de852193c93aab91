"""Copy shallow networks one neuron at a time (Lemma 7, and Theorems 5, 9 and 22).

For each neuron a method leaves its value in s at one time T, and a resting value at all others.
Then y += v·(s - rest) changes y at time T alone, so the output times do not disturb each other. A
bidirectional network computes every output at the last time, the first output first, and moves y
one token earlier between outputs.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from rnnir.constructions.narrow.machine import Machine, future
from rnnir.constructions.narrow.mlp import MLP, exact, on_unit_box
from rnnir.constructions.narrow.ridge import Ridge, layers_for_neuron, rescale_inputs, ridges
from rnnir.constructions.narrow.task import Task
from rnnir.ir import Graph, Q
from rnnir.ir.rational import ONE, ZERO, power_of_two_above
from rnnir.support import progress
from rnnir.support.array_types import Rationals


class Method(Protocol):
    def copy(self, machine: Machine, ridge: Ridge, output_bound: Q) -> None:
        """Leave the neuron's value in s, and x and y as they were. No y exceeds the bound."""

    def layers(self, task: Task, tokens: int) -> int:
        """The most layers that `copy` takes for a neuron that reads this many tokens."""


def depth(task: Task, neurons: Sequence[int], method: Method) -> int:
    """The most layers that `build` takes for MLPs of these sizes."""
    copies = (
        (count + (not task.vector)) * layers_for_neuron(task, method.layers(task, task.seen(time)))
        for time, count in zip(task.times, neurons, strict=True)
    )
    shifts = (task.length - 1) * task.dy if task.looks_ahead else 0
    return 2 + sum(copies) + shifts


def build(task: Task, mlps: Sequence[MLP], method: Method) -> Graph:
    machine = Machine(task.activation, task.inputs)
    outputs = [f"y{index}" for index in range(1, task.dy + 1)]
    neurons = [
        [ridges(task, *row) for row in zip(*on_unit_box(task, mlp), strict=True)] for mlp in mlps
    ]
    bound = power_of_two_above(max(map(_output_bound, mlps, neurons)))
    lift = bound if task.sigma.passes_positives else ZERO  # keeps y above zero

    def add_neuron(path: str, copies: Sequence[Ridge], outgoing: Rationals) -> None:
        machine.enter(path)
        for ridge in copies:
            method.copy(machine, ridge, bound + lift)
            fired = machine.take("s") - ridge.resting
            for output, weight in zip(outputs, outgoing, strict=True):
                machine[output] += fired * (weight / len(copies))

    rescale_inputs(machine, task)
    for output in outputs:
        machine.declare(output, bound + lift)
        machine[output] = 0
    with progress.task("building", sum(map(len, neurons))) as advance:
        for time, mlp, hidden in zip(task.times, mlps, neurons, strict=True):
            V = exact(mlp.V)
            constant = (
                exact(mlp.c) + lift + V @ np.array([copies[0].resting for copies in hidden], object)
            )
            if task.vector:
                for output, value in zip(outputs, constant, strict=True):
                    machine[output] = value
            else:
                if task.looks_ahead and time > 1:
                    _shift_earlier(machine, f"time{time}/shift", outputs, bound + lift)
                copies, rise = _constant_neuron(task, time)
                add_neuron(f"time{time}/constant", copies, constant / rise)
            for index, copies in enumerate(hidden):
                add_neuron(f"time{time}/neuron{index + 1}", copies, V[:, index])
                advance(1)

    machine.drop(*(f"x{index}" for index in range(1, task.dx + 1)))
    machine.enter("output")
    machine.layer("collect", {})
    return machine.finish(machine[output] - lift for output in outputs)


def _output_bound(mlp: MLP, hidden: Sequence[Sequence[Ridge]]) -> Q:
    """A bound on every partial sum of the MLP's outputs."""
    peaks = [_swing(copies[0]) for copies in hidden]
    sums = (np.abs(exact(mlp.V)) * np.array(peaks, np.object_)).sum(axis=1)
    return Q(max(np.abs(exact(mlp.c)) + sums))


def _swing(ridge: Ridge) -> Q:
    """A bound on the neuron's value, on its resting value and on their difference."""
    sigma = ridge.task.sigma
    return Q(2) if sigma.bounded else ridge.norm + abs(ridge.b) + sigma.at(ZERO) - ridge.resting


def _constant_neuron(task: Task, time: int) -> tuple[list[Ridge], Q]:
    """A neuron without weights, and how far it rises from rest: σ(0), or else σ(1)."""
    W = np.full((task.seen(time), task.dx), ZERO, object)
    bias = ZERO if ridges(task, W, ZERO)[0].resting != task.sigma.at(ZERO) else ONE
    copies = ridges(task, W, bias)
    return copies, task.sigma.at(bias) - copies[0].resting


def _shift_earlier(machine: Machine, path: str, outputs: Sequence[str], bound: Q) -> None:
    """y[t] = y[t+1], one backward layer for each coordinate."""
    machine.enter(path)
    machine.declare("s", bound)
    for output in outputs:
        machine.layer("shift", {"s": machine[output], output: future("s")})
    machine.drop("s")
