"""One hidden neuron of a shallow network: the unit that each method knows how to copy.

A method leaves the neuron's sum u in s at one time T. Unless the output is a vector, the other
times must not count, so the method adds a pulse G at time T alone and takes G off at all times:

    σ levels off    G is so large that σ(u - G) rests at σ(-∞).
    leaky ReLU      With |u| ≤ G/2, max(u - G, -G/2) rests at -G/2. The maximum is a ReLU, which
                    is (σ(w) + leak·σ(-w))/(1 - leak²) and takes one more register.
    sin             The neuron is the mean of two copies, with G = π and with G = 0. They agree
                    at time T, and cancel at the others.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from rnnir.constructions.narrow.machine import Machine
from rnnir.constructions.narrow.task import Task
from rnnir.ir import Affine, Q
from rnnir.ir.rational import ZERO, magnitude_sum
from rnnir.support.array_types import Rationals


@dataclass(frozen=True, eq=False)
class Ridge:
    """σ(Σⱼ W[j]·x[j] + b) on tokens in [0, 1], wanted in the register s at time T = len(W).

    `norm` bounds every partial sum of the terms W[j]·x[t]. At other times, s is to be `resting`.
    """

    task: Task
    W: Rationals
    b: Q
    norm: Q
    pulse: Q = ZERO
    resting: Q = ZERO

    def fire(self, machine: Machine, total: Affine, others: Mapping[str, Affine] = {}) -> None:
        """s = σ(total), where total holds u at time T. The first layer also applies `others`."""
        leak = machine.sigma.leak
        if leak and self.pulse:
            gap = total + self.pulse / 2
            machine.declare("mirror")
            machine.layer("max", {**others, "s": gap, "mirror": -gap}, activate=["s", "mirror"])
            above = (machine["s"] + machine.take("mirror") * leak) / (1 - leak**2)
            total, others = above - self.pulse / 2, {}
        machine.layer("activate", {**others, "s": total}, activate=["s"])


def ridges(task: Task, W: Rationals, b: Q) -> list[Ridge]:
    """The copies whose mean is this neuron at time T, and their resting value at other times."""
    sigma, norm = task.sigma, magnitude_sum(W.ravel())
    bound = Q(math.ceil(norm + abs(b)))
    if task.vector:
        return [Ridge(task, W, b, norm)]
    if sigma.level:
        return [Ridge(task, W, b, norm, bound + sigma.level.margin, sigma.level.value)]
    if sigma.leak:
        return [Ridge(task, W, b, norm, 2 * bound, sigma.at(-bound))]
    return [Ridge(task, W, b, norm, pulse) for pulse in (sigma.half_period, ZERO)]


def layers_for_neuron(task: Task, layers: int) -> int:
    """The most layers for one neuron, if a method takes this many with a plain activation."""
    if task.vector:
        return layers
    return 2 * layers if task.sigma.half_period else layers + bool(task.sigma.leak)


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
