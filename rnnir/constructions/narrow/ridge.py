"""One hidden neuron of a shallow network: the unit that each method knows how to copy."""

import math
from dataclasses import dataclass
from functools import cached_property

from rnnir.constructions.narrow.machine import Machine
from rnnir.constructions.narrow.task import Task
from rnnir.ir import Affine, Q
from rnnir.ir.rational import ZERO, magnitude_sum
from rnnir.support.array_types import Rationals

SATURATION = 40
"""This far below zero, tanh and σ are within 5e-18 of their limits."""


@dataclass(frozen=True, eq=False)
class Ridge:
    """σ(Σⱼ W[j]·x[j] + b) on tokens in [0, 1], wanted in the register s at time T = len(W).

    Unless the task's output is a vector, s must be σ(-∞) at every other time. A method therefore
    adds `pulse` to the sum at time T alone, and takes it off at all times.
    """

    task: Task
    W: Rationals
    b: Q

    @cached_property
    def norm(self) -> Q:
        """A bound on every partial sum of the terms W[j]·x[t]."""
        return magnitude_sum(self.W.ravel())

    @cached_property
    def pulse(self) -> Q:
        if self.task.vector:
            return ZERO
        margin = 0 if self.task.activation == "relu" else SATURATION
        return Q(math.ceil(self.norm + abs(self.b)) + margin)


def dot(machine: Machine, weights: Rationals) -> Affine:
    """weights·x[t]."""
    return Affine.combine((weight, machine[f"x{i}"]) for i, weight in enumerate(weights, 1))


def rescale_inputs(machine: Machine, task: Task) -> None:
    """Fill the registers x1, x2, ... with the token, mapped onto [0, 1]."""
    machine.enter("input")
    for index, (side, x) in enumerate(zip(task.box, machine.inputs, strict=True), 1):
        machine.declare(f"x{index}")
        machine[f"x{index}"] = (x - side.lo) / (side.hi - side.lo)
    machine.layer("rescale", {})
