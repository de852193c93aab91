"""Split an update rule into the ticks that it reads, and the rest."""

from collections.abc import Collection
from typing import NamedTuple

from rnnir.ir import Affine

Gate = tuple[tuple[str, bool], ...]
"""Ticks, each with the value that favours a neuron. The gate e is 1 when all have that value."""


class Drive(NamedTuple):
    """A gate e, and the value v that an update rule has while e is 1."""

    gate: Gate
    value: Affine


def drive_of(update: Affine, ticks: Collection[str]) -> Drive:
    weights = {ref.name: weight for ref, weight in update.terms.items() if ref.name in ticks}
    gate = tuple((tick, weights[tick] > 0) for tick in sorted(weights))
    return Drive(gate, update.substitute({tick: Affine.of(int(on)) for tick, on in gate}))


def unfavourable(gate: Gate) -> Affine:
    """s: how many of the gate's ticks hold it shut."""
    return Affine.sum(1 - Affine.read(tick, 1) if on else Affine.read(tick, 1) for tick, on in gate)
