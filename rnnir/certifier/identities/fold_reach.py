"""Where the fold rule's coefficients u can be, level by level.

One box is too loose to show that no cell is cut off. So the first levels keep a point for each
sequence of sure folds, and a run that was unsure follows a zonotope for as long as its later folds
are known.

This file alone computes in float64. Every bound gains MARGIN of all that it was computed from,
which covers sums of 2^10 terms in any order, and FLOOR, which covers underflow below the CEILING.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnir.certifier.identities.spans import Span
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.certifier.model import CEILING, FLOOR
from rnnir.ir.rational import ONE, Q, to_float

Reals = NDArray[np.float64]

PLUS, MINUS, UNSURE = 1, -1, 0
"""The three cases of a level. A sure one is also the sign of z."""

MARGIN = 2.0**-40
MOST_COEFFICIENTS = 256
_DEPTH, _MOST_NUMBERS = 10, 2**22


class Map(NamedTuple):
    """u' = matrix·u + shift + wobble·ε ± radius, where each |ε_j| ≤ |u_k| for k = wobbling[j]."""

    matrix: Reals
    shift: Reals
    radius: Reals
    wobble: Reals
    wobbling: list[int]

    def slack(self, size: Reals, radius: Reals) -> Reals:
        """The radius of the image, from that of a set whose own numbers reach `size`."""
        gains = abs(self.matrix)
        return _above(gains @ radius + self.radius + MARGIN * (gains @ size + abs(self.shift)))


class _Zonotope(NamedTuple):
    """Runs with u = centre + Σ ξ_j·generators[j] ± radius for some |ξ_j| ≤ 1, and with this z."""

    centre: Reals
    generators: Reals
    radius: Reals
    z: Span

    @property
    def ends(self) -> Reals:
        spread = abs(self.generators).sum(axis=0) + self.radius
        return _ends(self.centre[None], _above(spread))

    def folded(self, case: int, by: Map, delta: Q) -> _Zonotope:
        lo, hi = sorted(case * z for z in self.z)
        z = max(2 * (lo - delta) - 1, -ONE), min(2 * (hi + delta) - 1, ONE)
        radius = by.slack(abs(self.centre) + abs(self.generators).sum(axis=0), self.radius)
        centre = by.matrix @ self.centre + by.shift
        return _Zonotope(centre, self.generators @ by.matrix.T, radius, z)


@dataclass(frozen=True, eq=False)
class Reach:
    """In each run, u lies in a zonotope, or within `radius` of the convex hull of the points."""

    points: Reals
    radius: Reals
    zonotopes: Sequence[_Zonotope] = ()
    depth: int = 0

    @staticmethod
    def around(points: Sequence[Sequence[Q]], radius: Sequence[Q]) -> Reach:
        near = np.unique(reals(points), axis=0)
        return Reach(near, _above(reals(radius) + MARGIN * abs(near).max(axis=0)))

    def spans(self) -> list[Span]:
        """Each coefficient's interval. It also makes sure that `after` cannot overflow."""
        ends = np.vstack([_ends(self.points, self.radius), *(z.ends for z in self.zonotopes)])
        _require_bounded(ends)
        lows, highs = ends.min(axis=0).tolist(), ends.max(axis=0).tolist()
        return [(Q(lo), Q(hi)) for lo, hi in zip(lows, highs, strict=True)]

    def after(self, maps: Mapping[int, Map], zeta: Q, delta: Q, work: Work) -> Reach:
        """One level on. Only |z| ≤ ζ can be unsure, and |z| is (1 + z')/2 to within δ."""
        count = len(self.radius)
        work.spend(150 + self.points.size // 10 + len(self.zonotopes) * (50 + count**3 // 2000))
        zonotopes, undecided = [], []
        for zonotope in self.zonotopes:
            case = PLUS if zonotope.z[0] > zeta else MINUS if zonotope.z[1] < -zeta else UNSURE
            if case == UNSURE:
                undecided.append(zonotope.ends)
            else:
                zonotopes.append(zonotope.folded(case, maps[case], delta))

        ends = np.vstack([_ends(self.points, self.radius), *undecided])
        lo, hi = ends.min(axis=0), ends.max(axis=0)
        size = abs(ends).max(axis=0)
        centre, half = (lo + hi) / 2, _above((hi - lo) / 2 + MARGIN * size)
        zonotopes.append(_unsure(maps[UNSURE], centre, half, size, 2 * (zeta + delta) - 1))

        points, radius = self.points, self.radius
        if undecided or self.depth >= _DEPTH or points.size > _MOST_NUMBERS:
            points, radius = centre[None], half
        sure = maps[PLUS], maps[MINUS]
        points = np.vstack([points @ by.matrix.T + by.shift for by in sure])
        radius = np.maximum(*(by.slack(size, radius) for by in sure))
        return Reach(points, radius, zonotopes, self.depth + 1)


def _unsure(by: Map, centre: Reals, half: Reals, size: Reals, greatest_z: Q) -> _Zonotope:
    """The image of a box under an unsure fold, after which z is near -1."""
    wobbles = (by.wobble * size[by.wobbling]).T
    generators = np.vstack([(by.matrix * half).T, wobbles])
    radius = by.slack(abs(centre) + half, 0 * half) + MARGIN * abs(wobbles).sum(axis=0)
    z = -ONE, min(greatest_z, ONE)
    return _Zonotope(by.matrix @ centre + by.shift, generators, _above(radius), z)


def reals(values: Any) -> Reals:
    """The nearest floats to a list of rationals, or to a list of such lists."""
    result: Reals = np.vectorize(to_float, otypes=[float])(np.array(values, object))
    _require_bounded(result)
    return result


def _require_bounded(values: Reals) -> None:
    if not (abs(values) <= CEILING).all():
        raise NoProof("the folded coefficients cannot be bounded")


def _above(bound: Reals) -> Reals:
    return bound * (1 + MARGIN) + FLOOR


def _ends(points: Reals, radius: Reals) -> Reals:
    """The two corners of a box that holds all within the radius of the points' hull."""
    lo, hi = points.min(axis=0), points.max(axis=0)
    radius = _above(radius + MARGIN * np.maximum(-lo, hi))
    return np.stack([lo - radius, hi + radius])
