"""Copy a neuron with borrowed registers. Registers x, y and s; about 5T² layers for T tokens.

Write z for a delay of one token. One layer can add z·j to a register i, because j passes through
that layer too. A longer delay needs a third register k, and may borrow one that is in use: if U
is "k += q(z)·j" and V is "i += zᵐ·k", then U, V, U⁻¹, V⁻¹ adds zᵐ·q(z)·j to i and leaves k as it
was, whatever it held. Splitting the exponents in halves builds s = Σⱼ W[j]·z^(T-j)·x.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from rnnir.constructions.narrow.machine import Machine, past
from rnnir.constructions.narrow.ridge import Ridge
from rnnir.constructions.narrow.task import Task
from rnnir.ir import Affine, Q
from rnnir.ir.rational import ONE, ZERO
from rnnir.support.array_types import Rationals

_SHARED = ("x1", "y1", "s")

_Terms = Sequence[tuple[Q, str]]


@dataclass(frozen=True, slots=True)
class _Shear:
    """One layer: target += sign·(now + z·delayed + constant)."""

    target: str
    now: _Terms = ()
    delayed: _Terms = ()
    constant: Q = ZERO
    sign: int = 1


def copy(machine: Machine, ridge: Ridge, output_bound: Q) -> None:
    tokens = len(ridge.W)
    shears = _filter("s", ridge.W[::-1]) if ridge.norm else []
    if ridge.pulse:  # G·(z^(T-1) - z^T) applied to a constant is G at time T alone
        step = [_Shear("y1", constant=ridge.pulse)]
        shears += _commutator(step, _delay("s", "y1", tokens - 1))
        if tokens < ridge.task.length:
            shears += _inverse(_commutator(step, _delay("s", "y1", tokens)))

    for register in _SHARED:  # one scale for all three, so that sums of them round little
        machine.declare(register, 2 * (1 + output_bound + ridge.pulse + ridge.norm))
    margin = ridge.norm if machine.sigma.passes_positives else ZERO  # keeps every sum above zero
    machine["s"] = margin
    machine["y1"] += margin
    for shear in shears:
        terms = [(weight, machine[register]) for weight, register in shear.now]
        terms += [(weight, past(register)) for weight, register in shear.delayed]
        change = Affine.combine(terms, shear.constant)
        machine.layer("shear", {shear.target: machine[shear.target] + shear.sign * change})
    machine["y1"] -= margin
    ridge.fire(machine, machine["s"] - margin + ridge.b - ridge.pulse)


def _inverse(shears: list[_Shear]) -> list[_Shear]:
    return [replace(shear, sign=-shear.sign) for shear in reversed(shears)]


def _commutator(load: list[_Shear], move: list[_Shear]) -> list[_Shear]:
    return load + move + _inverse(load) + _inverse(move)


def _delay(target: str, source: str, steps: int) -> list[_Shear]:
    """target += z^steps·source."""
    if steps == 0:
        return [_Shear(target, now=[(ONE, source)])]
    if steps == 1:
        return [_Shear(target, delayed=[(ONE, source)])]
    (spare,) = (register for register in _SHARED if register not in (target, source))
    half = steps // 2
    return _commutator(_delay(spare, source, half), _delay(target, spare, steps - half))


def _filter(target: str, taps: Rationals) -> list[_Shear]:
    """target += Σₖ zᵏ·taps[k]·x, for the target s or y1."""
    if len(taps) <= 2:
        terms = [[(weight, f"x{i}") for i, weight in enumerate(tap, 1)] for tap in taps]
        return [_Shear(target, terms[0], terms[1] if len(taps) == 2 else ())]
    spare = "y1" if target == "s" else "s"
    half = (len(taps) + 1) // 2
    late = _commutator(_filter(spare, taps[half:]), _delay(target, spare, half))
    return _filter(target, taps[:half]) + late


def layers(task: Task, tokens: int) -> int:
    delays = [] if task.vector else range(tokens - 1, min(tokens + 1, task.length))
    return _filter_layers(tokens) + sum(2 + 2 * _delay_layers(steps) for steps in delays) + 1


@cache
def _delay_layers(steps: int) -> int:
    if steps <= 1:
        return 1
    return 2 * (_delay_layers(steps // 2) + _delay_layers(steps - steps // 2))


@cache
def _filter_layers(taps: int) -> int:
    if taps <= 2:
        return 1
    half = (taps + 1) // 2
    return _filter_layers(half) + 2 * (_filter_layers(taps - half) + _delay_layers(half))
