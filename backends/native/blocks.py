"""Blocks of short sums: their order within a step, and the loops that blocks of one shape share."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Sum(NamedTuple):
    """target = offset + Σ weight·operand

    A "local" result serves its own block only. A "stored" one goes to memory, and so does a
    "neuron", after ReLU. Within a block, a neuron as an operand means its old value.
    """

    target: int
    kind: Literal["local", "stored", "neuron"]
    terms: tuple[tuple[int, float], ...]
    offset: int | None = None


Block = tuple[Sum, ...]


@dataclass(frozen=True, eq=False)
class BlockLoop:
    """Blocks of one shape. None of them reads what another writes."""

    blocks: Sequence[Block]

    @property
    def targets(self) -> list[int]:
        return [entry.target for block in self.blocks for entry in block if entry.kind != "local"]

    @property
    def code_size(self) -> int:
        return sum(len(entry.terms) + 1 for entry in self.blocks[0])


def block_loops(blocks: Iterable[Block]) -> list[BlockLoop]:
    by_shape: dict[Hashable, list[Block]] = {}
    for block in blocks:
        by_shape.setdefault(_shape(block), []).append(block)
    return [BlockLoop(alike) for alike in by_shape.values()]


def _shape(block: Block) -> Hashable:
    """All that the code depends on: which terms read the same value, and which weights are ±1."""
    local: dict[int, int] = {}
    shape = []
    for entry in block:
        terms = tuple(
            (local.setdefault(operand, len(local)), weight if abs(weight) == 1 else None)
            for operand, weight in entry.terms
        )
        target = local.setdefault(entry.target, len(local))
        shape.append((target, entry.kind, entry.offset is None, terms))
    return tuple(shape)


def in_place_order(blocks: Sequence[Block]) -> tuple[list[list[Block]], set[int]]:
    """Sort blocks into rounds so that, where it can be, a neuron is overwritten after its readers.

    Where a cycle forbids that, the neuron is in the returned set, and needs a copy.
    """
    owner = {entry.target: place for place, block in enumerate(blocks) for entry in block}
    reads = [
        {operand for entry in block for operand, _ in entry.terms if owner.get(operand, at) != at}
        for at, block in enumerate(blocks)
    ]
    readers = Counter(owner[operand] for operands in reads for operand in operands)
    waiting = dict.fromkeys(range(len(blocks)))
    ready = [place for place in waiting if not readers[place]]
    rounds: list[list[Block]] = []
    overwritten: set[int] = set()
    while waiting:
        current = sorted(ready) or [waiting.popitem()[0]]
        ready = []
        for place in current:
            waiting.pop(place, None)
        for operand in (operand for place in current for operand in reads[place]):
            readers[owner[operand]] -= 1
            if owner[operand] not in waiting:
                overwritten.add(operand)
            elif not readers[owner[operand]]:
                ready.append(owner[operand])
        rounds.append([blocks[place] for place in current])
    return rounds, overwritten
