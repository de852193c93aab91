"""Polynomials that change from one interval to the next, and what both kinds of target share."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rnnir.ir.polynomial import Polynomial
from rnnir.ir.rational import ZERO, Interval, Q, show


@dataclass(frozen=True, repr=False)
class PiecewisePolynomial:
    """Polynomials in one and the same variable. A breakpoint belongs to the piece on its right.

    An error bound leaves out the points that lie less than `gap` to the left of a jump.
    """

    breakpoints: tuple[Q, ...]
    pieces: tuple[Polynomial, ...]
    gap: Q = ZERO

    @property
    def degree(self) -> int:
        return max(piece.degree for piece in self.pieces)

    @property
    def variables(self) -> tuple[str, ...]:
        """Empty if every piece is a constant."""
        return tuple(sorted({name for piece in self.pieces for name in piece.variables}))

    @property
    def domain(self) -> Interval:
        return Interval(self.breakpoints[0], self.breakpoints[-1])

    @property
    def jumps(self) -> tuple[Q, ...]:
        """The breakpoints at which the two sides differ."""
        names, sides = (
            self.variables,
            zip(self.breakpoints[1:], pairwise(self.pieces), strict=False),
        )
        return tuple(x for x, (a, b) in sides if (a - b).value_at(dict.fromkeys(names, x)))

    def items(self) -> Iterator[tuple[Interval, Polynomial]]:
        for ends, piece in zip(pairwise(self.breakpoints), self.pieces, strict=True):
            yield Interval(*ends), piece

    def piece_at(self, x: Q) -> Polynomial:
        """Beyond the domain, the nearest piece goes on."""
        return self.pieces[bisect_right(self.breakpoints, x, 1, len(self.pieces)) - 1]

    def value_at(self, point: Mapping[str, Q]) -> Q:
        """The point has this one variable."""
        (x,) = point.values()
        return self.piece_at(x).value_at(point)

    def rename(self, names: Mapping[str, str]) -> PiecewisePolynomial:
        return replace(self, pieces=tuple(piece.rename(names) for piece in self.pieces))

    def __str__(self) -> str:
        parts = (f"{piece} on [{show(side.lo)}, {show(side.hi)}" for side, piece in self.items())
        return "); ".join(parts) + "]"

    def __repr__(self) -> str:
        return f"<PiecewisePolynomial of {len(self.pieces)} pieces on {self.domain}>"


Target = Polynomial | PiecewisePolynomial


def weighted_sum(weighted: Sequence[tuple[Q, Target]]) -> Target:
    """Σ weight·target. If any has pieces, they all have one variable and one domain."""
    cut = [target for _, target in weighted if isinstance(target, PiecewisePolynomial)]

    def at(x: Q) -> Polynomial:
        return Polynomial.combine(
            (a, p if isinstance(p, Polynomial) else p.piece_at(x)) for a, p in weighted
        )

    if not cut:
        return at(ZERO)
    ends = sorted({x for target in cut for x in target.breakpoints})
    return PiecewisePolynomial(tuple(ends), tuple(map(at, ends[:-1])), max(p.gap for p in cut))
