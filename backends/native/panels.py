"""Group long sums into dense panels, whose totals stay in registers while the operands go by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnir.support.array_types import Floats

CANDIDATES = 24
"""How many of the next sums are tried as a panel's next row."""

COLUMN_COST = 2
"""Fetching a column's operand costs about as much as multiplying it into this many rows."""


class PanelRow(NamedTuple):
    target: int
    operands: NDArray[Any]
    weights: Floats


@dataclass(frozen=True, eq=False)
class Panel:
    """targets = weights.T @ operands"""

    targets: list[int]
    operands: NDArray[Any]
    weights: Floats


@dataclass(frozen=True, eq=False)
class PanelLoop:
    """Panels of one height."""

    panels: list[Panel]

    @property
    def targets(self) -> list[int]:
        return [target for panel in self.panels for target in panel.targets]


def panel_loops(rows: Sequence[PanelRow], max_height: int) -> list[PanelLoop]:
    by_height: dict[int, list[Panel]] = {}
    for group in _group(rows, max_height):
        by_height.setdefault(len(group), []).append(_panel(group))
    return [PanelLoop(panels) for panels in by_height.values()]


def _group(rows: Sequence[PanelRow], max_height: int) -> list[list[PanelRow]]:
    """Start from the longest row, and keep adding the row that saves most, while one does."""
    waiting = sorted(rows, key=lambda row: len(row.operands))
    nearest: list[tuple[PanelRow, set[int]]] = []
    groups = []
    while waiting or nearest:
        while waiting and len(nearest) < CANDIDATES:
            row = waiting.pop()
            nearest.append((row, set(row.operands.tolist())))
        row, columns = nearest.pop(0)
        group = [row]
        while nearest and len(group) < max_height:
            savings = [_saving(len(group), columns, other) for _, other in nearest]
            if (best := max(savings)) <= 0:
                break
            row, other = nearest.pop(savings.index(best))
            group.append(row)
            columns |= other
        groups.append(group)
    return groups


def _saving(height: int, columns: set[int], other: set[int]) -> int:
    apart = (height + COLUMN_COST) * len(columns) + (1 + COLUMN_COST) * len(other)
    return apart - (height + 1 + COLUMN_COST) * (len(columns) + len(other - columns))


def _panel(rows: Sequence[PanelRow]) -> Panel:
    operands = np.unique(np.concatenate([row.operands for row in rows]))
    weights = np.zeros((len(operands), len(rows)), rows[0].weights.dtype)
    for place, row in enumerate(rows):
        weights[np.searchsorted(operands, row.operands), place] = row.weights
    return Panel([row.target for row in rows], operands, weights)
