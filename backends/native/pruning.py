"""One step of the general kernel, less the terms that are zero and the neurons that rest.

What is left keeps its order and its grouping. Adding a zero rounds nothing, so while every value is
finite the results are the general kernel's, except that a zero may have the other sign.
"""

from collections.abc import Iterable, Iterator, Set
from itertools import count

from rnnir.backends.native.blocks import BlockLoop, Sum
from rnnir.backends.native.plan import StepPlan
from rnnir.backends.native.step import adding_order, panel_ways


def step_sums(plan: StepPlan, vectors: int) -> Iterator[Sum]:
    """Every sum that `StepWriter` computes, with its terms in the order of adding.

    A neuron as an operand means its old value.
    """
    fresh = count(-1, -1)
    for loop in plan.loops:
        if isinstance(loop, BlockLoop):
            for entry in (entry for block in loop.blocks for entry in block):
                yield entry._replace(terms=tuple(entry.terms[i] for i in adding_order(entry)))
            continue
        ways = panel_ways(loop, vectors)
        for panel in loop.panels:
            for target, weights in zip(panel.targets, panel.weights.T.tolist(), strict=True):
                terms = list(zip(panel.operands.tolist(), weights, strict=True))
                parts = [Sum(next(fresh), "local", tuple(terms[i::ways])) for i in range(ways)]
                yield from parts
                yield Sum(target, "local", tuple((part.target, 1.0) for part in parts))


def prune(sums: Iterable[Sum], zero: Set[int], zero_offsets: Set[int]) -> list[Sum]:
    """The sums that still change a neuron, if the `zero` values are zero and stay so."""
    zero, same, kept = set(zero), dict[int, int](), []
    for entry in sums:
        if entry.target in zero:
            continue
        terms = tuple((same.get(v, v), w) for v, w in entry.terms if w and v not in zero)
        offset = None if entry.offset in zero_offsets else entry.offset
        copied = terms[0][0] if offset is None and [w for _, w in terms] == [1] else None
        if entry.kind != "neuron" and offset is None and not terms:
            zero.add(entry.target)
        elif entry.kind != "neuron" and copied is not None:
            same[entry.target] = copied
        elif copied != entry.target:
            kept.append(Sum(entry.target, entry.kind, terms, offset))

    read, needed = set[int](), []
    for entry in reversed(kept):
        if entry.kind == "neuron" or entry.target in read:
            read.update(operand for operand, _ in entry.terms)
            needed.append(entry)
    return needed[::-1]


def operations(sums: Iterable[Sum]) -> int:
    """One for each term and each ReLU."""
    return sum(sum(w != 0 for _, w in entry.terms) + (entry.kind == "neuron") for entry in sums)
