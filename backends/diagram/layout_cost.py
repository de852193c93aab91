"""Measure how hard a layout is to follow. Points are complex numbers, in points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]
Rectangle = tuple[complex, complex]
"""Its centre and its size."""

TRACED = 60
"""The number of points that stand for a curve."""

_NEAR = 2.0
_BEHIND_A_NODE, _THROUGH_TEXT, _CROSSING = 2000, 80, 60
"""The costs, in points of an arrow's length."""


def traced(bezier: Sequence[complex]) -> Points:
    """Points at even distances along a chain of cubic curves."""
    t, p = np.linspace(0, 1, 16), np.array(bezier)[:, None]
    a, b, c, d = p[:-1:3], p[1::3], p[2::3], p[3::3]
    fine = (a * (1 - t) ** 3 + 3 * b * t * (1 - t) ** 2 + 3 * c * t**2 * (1 - t) + d * t**3).ravel()
    along = np.cumsum(abs(np.diff(fine, prepend=fine[0])))
    return np.asarray(np.interp(np.linspace(0, along[-1], TRACED), along, fine))


def entering(curves: Points, rectangles: Sequence[Rectangle]) -> NDArray[np.bool_]:
    """For each curve and each rectangle, whether the one comes near the other."""
    centres, sizes = np.array(rectangles, complex).reshape(-1, 2).T
    offsets, reach = curves[:, :, None] - centres, sizes / 2 + complex(_NEAR, _NEAR)
    return np.asarray(((abs(offsets.real) < reach.real) & (abs(offsets.imag) < reach.imag)).any(1))


def layout_cost(
    curves: Points,
    ends: Sequence[tuple[int, int]],
    nodes: Sequence[Rectangle],
    texts: Sequence[Rectangle],
) -> float:
    """The arrows' length, and a cost for each that passes a node, some text or another arrow."""
    behind = entering(curves, nodes)
    np.put_along_axis(behind, np.array(ends), False, axis=1)
    inset = [(centre, size - complex(4 * _NEAR, 3 * _NEAR)) for centre, size in texts]
    costs = _BEHIND_A_NODE * behind.sum() + _THROUGH_TEXT * entering(curves, inset).sum()
    return float(abs(np.diff(curves)).sum() + costs + _CROSSING * _crossings(curves[:, 1::8]))


def _crossings(curves: Points) -> int:
    starts, stops = curves[:, :-1].ravel(), curves[:, 1:].ravel()
    turned = (stops - starts).conj()[:, None]
    left, right = ((turned * (ends - starts[:, None])).imag for ends in (starts, stops))
    straddles = left * right < -1e-6
    return int((straddles & straddles.T).sum()) // 2
