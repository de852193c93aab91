"""Token-wise tools of the encoder, the memorizer and the decoder: clamps, steps and digits."""

from collections.abc import Iterable
from typing import NamedTuple

from rnnir.constructions.narrow.machine import Machine
from rnnir.ir import Affine, Q
from rnnir.ir.rational import ONE, ZERO


class Line(NamedTuple):
    """height + slope·(source - at), for a register `source`."""

    height: Q | int
    slope: Q | int = 0
    source: str = ""
    at: Q | int = 0

    def read(self, machine: Machine) -> Affine:
        if not self.slope:
            return Affine.of(self.height)
        start = Q(self.height - self.slope * self.at)
        return Affine.combine([(Q(self.slope), machine[self.source])], start)


def raise_to(machine: Machine, register: str, line: Line) -> None:
    """ReLU: register = max(register, line). The neuron holds the gap, and readers add the line."""
    machine.layer("max", {register: machine[register] - line.read(machine)}, activate=[register])
    machine[register] = line.read(machine) + machine[register]


def lower_to(machine: Machine, register: str, line: Line) -> None:
    """ReLU: register = min(register, line)."""
    machine.layer("min", {register: line.read(machine) - machine[register]}, activate=[register])
    machine[register] = line.read(machine) - machine[register]


def staircase(machine: Machine, source: str, digit: str, edges: Iterable[int], ramp: Q) -> None:
    """ReLU: digit = how many edges the source has reached, unless within `ramp` below one."""
    machine[digit] = ZERO
    for stair, edge in enumerate(edges, 1):
        raise_to(machine, digit, Line(stair, 1 / ramp, source, edge))
        lower_to(machine, digit, Line(stair))


def step(machine: Machine, value: Affine, ramp: Q) -> Affine:
    """tanh or σ: 1 where value ≥ 0, and 0 where value ≤ -ramp. One layer and one more neuron."""
    machine.declare("step")
    machine.layer("step", {"step": (value + ramp / 2) * (128 / ramp)}, activate=["step"])
    fired = machine.take("step")
    return (fired + ONE) / 2 if machine.activation == "tanh" else fired


def peel(machine: Machine, source: str, code: str, unit: int, bits: int, ramp: Q) -> None:
    """tanh or σ: move the bits of ⌊source/unit⌋ from source to the end of code, a layer each."""
    for place in reversed(range(bits)):
        bit = step(machine, machine[source] - (unit << place), ramp)
        machine[source] -= bit * (unit << place)
        machine[code] = machine[code] * 2 + bit
