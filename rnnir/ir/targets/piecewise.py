"""Polynomials that change from one interval to the next."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import or_

from propcache.api import cached_property

from rnnir.ir.errors import InputError
from rnnir.ir.notation import INTERVAL, read_form, read_rational, write_interval
from rnnir.ir.rational import ZERO, Interval, Q
from rnnir.ir.targets.base import Clause, Jump, Notation, Point, Sides, Target
from rnnir.ir.targets.polynomial import Polynomial


@dataclass(frozen=True, repr=False)
class PiecewisePolynomial(Target):
    """Polynomials in one variable. A breakpoint belongs to the piece on its right.

    An error bound leaves out the points that lie less than `gap` to the left of a jump.
    """

    keyword = "piece"
    variable: str
    ends: tuple[Q, ...]
    pieces: tuple[Polynomial, ...]
    gap: Q = ZERO

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.variable,)

    @cached_property
    def degree(self) -> int:
        return max(piece.degree for piece in self.pieces)

    @property
    def breakpoints(self) -> tuple[Q, ...]:
        return self.ends

    @property
    def domain(self) -> Interval:
        return Interval(self.ends[0], self.ends[-1])

    @property
    def jumps(self) -> tuple[Q, ...]:
        """The breakpoints at which the two sides differ."""
        return tuple(jump.at for jump in self.discontinuities)

    @cached_property
    def discontinuities(self) -> tuple[Jump, ...]:
        x, sides = self.variable, zip(self.ends[1:], pairwise(self.pieces), strict=False)
        heights = ((at, abs(a.value_at({x: at}) - b.value_at({x: at}))) for at, (a, b) in sides)
        return tuple(Jump(Polynomial.variable(x), at, self.gap, h) for at, h in heights if h)

    def items(self) -> Iterator[tuple[Interval, Polynomial]]:
        for ends, piece in zip(pairwise(self.ends), self.pieces, strict=True):
            yield Interval(*ends), piece

    def piece_at(self, x: Q) -> Polynomial:
        """Beyond the domain, the nearest piece goes on."""
        return self.pieces[bisect_right(self.ends, x, 1, len(self.pieces)) - 1]

    def pieces_on(self, box: Sides) -> Iterator[tuple[Sides, Polynomial]]:
        side, inner = box[self.variable], self.ends[1:-1]
        cuts = inner[bisect_right(inner, side.lo) : bisect_right(inner, side.hi)]
        for lo, hi in pairwise((side.lo, *cuts, side.hi)):
            yield {self.variable: Interval(lo, hi)}, self.piece_at(lo)

    def value_at(self, point: Point) -> Q:
        return self.piece_at(point[self.variable]).value_at(point)

    def range_on(self, box: Sides) -> Interval:
        return reduce(or_, (piece.range_on(part) for part, piece in self.pieces_on(box)))

    def stays_within(self, box: Sides, span: Interval) -> bool:
        return all(piece.stays_within(part, span) for part, piece in self.pieces_on(box))

    def rename(self, names: Mapping[str, str]) -> PiecewisePolynomial:
        pieces = tuple(piece.rename(names) for piece in self.pieces)
        return replace(self, variable=names[self.variable], pieces=pieces)

    def with_gap(self, gap: Q) -> PiecewisePolynomial:
        return replace(self, gap=gap)

    def verify(self, box: Mapping[str, Interval | None]) -> None:
        for piece in self.pieces:
            piece.verify(box)
        if not (
            box == {self.variable: self.domain}
            and len(self.pieces) == len(self.ends) - 1
            and all(lo < hi for lo, hi in pairwise(self.ends))
            and self.gap >= 0
        ):
            raise InputError("the pieces of a target do not tile the domain of one input")

    def clauses(self, notation: Notation) -> Iterator[Clause]:
        for side, piece in self.items():
            ends = ", ".join(map(notation.number, (side.lo, side.hi)))
            closing = "]" if side.hi == self.ends[-1] else ")"
            yield Clause(piece.formula(notation), f"[{ends}{closing}")

    def lines(self) -> Iterator[str]:
        yield from (f"piece {write_interval(side)} {piece.text}" for side, piece in self.items())
        yield f"gap {self.gap}"

    @classmethod
    def read(cls, rest: str, lines: Iterator[str]) -> PiecewisePolynomial:
        ends: list[Q] = []
        word, pieces = "piece", []
        while word == "piece":
            lo, hi, terms = read_form(rf"{INTERVAL} (.+)", rest, "piece [LO, HI] POLYNOMIAL")
            if ends and ends.pop() != read_rational(lo):
                raise InputError("a piece must start where the one before it ends")
            ends += map(read_rational, (lo, hi))
            pieces.append(Polynomial.from_text(terms))
            word, _, rest = next(lines, "").partition(" ")
        if word != "gap":
            raise InputError("pieces end with `gap N`")
        return cls("$0", tuple(ends), tuple(pieces), read_rational(rest))

    def __repr__(self) -> str:
        return f"<PiecewisePolynomial of {len(self.pieces)} pieces on {self.domain}>"
