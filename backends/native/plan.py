"""Arrange one step of the varying neurons as a list of loops that update the state in place.

Values are numbered: the split's columns first, then the sums in between. A step computes

1. the gathered operands that several blocks read, and copies of neurons that are overwritten early;
2. the long sums, in panels;
3. the neurons and the outputs, in small blocks, with the short sums that only they need.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from rnnir.backends.native.blocks import Block, BlockLoop, Sum, block_loops, in_place_order
from rnnir.backends.native.dependence import Split, rows_of
from rnnir.backends.native.panels import PanelLoop, PanelRow, panel_loops
from rnnir.backends.native.sharing import Factors, factorise

LONGEST_SHORT_SUM = 8
MAX_BLOCK_NEURONS = 6

SMALL_CODE, LARGE_CODE = 200, 1000
"""In terms. Between these sizes, blocks pay if their code is a third shorter than the matrix.

A network too irregular for that runs as fast on panels alone, whose code has a fixed size.
"""

Loop = BlockLoop | PanelLoop


@dataclass(frozen=True, eq=False)
class StepPlan:
    loops: list[Loop]
    slots: dict[int, int]
    """Where each value lies in the state. The inputs come first."""


def plan(split: Split, panel_height: int) -> StepPlan:
    factors = factorise(split.matrix)
    loops = _Planner(split, factors, LONGEST_SHORT_SUM).loops(panel_height)
    code_size = sum(loop.code_size for loop in loops if isinstance(loop, BlockLoop))
    if code_size > np.clip(2 * split.matrix.nnz // 3, SMALL_CODE, LARGE_CODE):
        loops = _Planner(split, factors, longest=0).loops(panel_height)
    # In the order of writing, a loop's own values lie at a fixed stride and need no table.
    values = [*range(*split.matrix.shape), *(value for loop in loops for value in loop.targets)]
    return StepPlan(loops, {value: slot for slot, value in enumerate(values)})


class _Planner:
    def __init__(self, split: Split, factors: Factors, longest: int) -> None:
        self._longest = longest
        self._offsets = split.offsets
        self._neurons = int(split.varying.sum())
        self._fresh = count(split.matrix.shape[1])

        self._gathered: dict[int, PanelRow] = {}
        operands = []
        for columns, weights in rows_of(factors.gather):
            operands.append(int(columns[0]) if len(columns) == 1 else next(self._fresh))
            if len(columns) > 1:
                self._gathered[operands[-1]] = PanelRow(operands[-1], columns, weights)
        value_of = np.array(operands, int)
        self._core = [
            PanelRow(next(self._fresh), value_of[columns], weights)
            for columns, weights in rows_of(factors.core)
        ]
        self._takers = [
            list(zip(rows.tolist(), scales.tolist(), strict=True))
            for rows, scales in rows_of(factors.spread.T.tocsr())
        ]

    def loops(self, panel_height: int) -> list[Loop]:
        short, long = [], []
        blocks: list[Block] = []
        for place, row in enumerate(self._core):
            if self._is_short(row) and len(self._takers[place]) <= MAX_BLOCK_NEURONS:
                short.append(place)
            else:
                long.append(row)
                terms = ((row.target, 1.0),)
                blocks += [(self._result(*taker, terms),) for taker in self._takers[place]]

        clusters, local = self._clusters(short, long)
        blocks += [tuple(self._sums(cluster, local)) for cluster in clusters]
        blocks.sort(key=lambda block: block[-1].target)
        rounds, overwritten = in_place_order(blocks)

        copies = {neuron: next(self._fresh) for neuron in sorted(overwritten)}
        shared = [row for target, row in self._gathered.items() if target not in local]
        early = [Sum(row.target, "stored", _terms(row)) for row in shared if self._is_short(row)]
        early += [Sum(copy, "stored", ((neuron, 1.0),)) for neuron, copy in copies.items()]

        loops: list[Loop] = [*block_loops((entry,) for entry in early)]
        loops += panel_loops([row for row in shared if not self._is_short(row)], panel_height)
        loops += panel_loops(long, panel_height)
        for members in rounds:
            loops += block_loops(_reading_copies(block, copies) for block in members)
        return loops

    def _is_short(self, row: PanelRow) -> bool:
        return len(row.operands) <= self._longest

    def _clusters(self, short: list[int], long: list[PanelRow]) -> tuple[list[list[int]], set[int]]:
        """Join the core rows that read a gathered operand, if they fit one block.

        Returns the clusters, and the operands that have become local to one.
        """
        readers: dict[int, list[int]] = {operand: [] for operand in self._gathered}
        for place in short:
            for operand in readers.keys() & self._core[place].operands.tolist():
                readers[operand].append(place)
        in_panels = set().union(*(row.operands.tolist() for row in long))
        cluster_of: dict[int, tuple[int, ...]] = {place: (place,) for place in short}
        local = set()
        for operand, places in readers.items():
            if operand in in_panels or not self._is_short(self._gathered[operand]):
                continue
            joined = tuple(sorted({member for place in places for member in cluster_of[place]}))
            if sum(len(self._takers[place]) for place in joined) <= MAX_BLOCK_NEURONS:
                cluster_of.update(dict.fromkeys(joined, joined))
                local.add(operand)
        return [list(cluster) for cluster in dict.fromkeys(cluster_of.values())], local

    def _sums(self, cluster: list[int], local: set[int]) -> Iterator[Sum]:
        operands = {operand for place in cluster for operand in self._core[place].operands.tolist()}
        for operand in sorted(operands & local):
            yield Sum(operand, "local", _terms(self._gathered[operand]))
        for place in cluster:
            row, takers = self._core[place], self._takers[place]
            terms = _terms(row)
            if len(takers) > 1:
                yield Sum(row.target, "local", terms)
                terms = ((row.target, 1.0),)
            for taker in takers:
                yield self._result(*taker, terms)

    def _result(self, row: int, scale: float, terms: tuple[tuple[int, float], ...]) -> Sum:
        scaled = tuple((operand, scale * weight) for operand, weight in terms)
        return Sum(row, "neuron" if row < self._neurons else "stored", scaled, self._offsets[row])


def _terms(row: PanelRow) -> tuple[tuple[int, float], ...]:
    return tuple(zip(row.operands.tolist(), row.weights.tolist(), strict=True))


def _reading_copies(block: Block, copies: dict[int, int]) -> Block:
    if not copies:
        return block
    return tuple(
        entry._replace(terms=tuple((copies.get(old, old), weight) for old, weight in entry.terms))
        for entry in block
    )
