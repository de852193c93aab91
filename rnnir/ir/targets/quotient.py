"""A rational function: one polynomial over another, with no common factor."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rnnir.ir.errors import InputError
from rnnir.ir.notation import read_form
from rnnir.ir.rational import ONE, ZERO, Interval, Q, coarsened
from rnnir.ir.targets.base import Clause, Notation, Point, Sides, Target
from rnnir.ir.targets.extremes import SLACK, minimum, one_signed_range, place
from rnnir.ir.targets.polynomial import Polynomial, parts_of

_MOST_ROUNDS = 16


@dataclass(frozen=True, repr=False)
class Quotient(Target):
    keyword = "quotient"
    numerator: Polynomial
    denominator: Polynomial

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(sorted({*self.numerator.variables, *self.denominator.variables}))

    @property
    def degree(self) -> int:
        return self.numerator.degree + self.denominator.degree

    def value_at(self, point: Point) -> Q:
        if not (divisor := self.denominator.value_at(point)):
            raise InputError(f"the denominator is zero at {place(point)}")
        return self.numerator.value_at(point) / divisor

    def range_on(self, box: Sides) -> Interval | None:
        try:
            below = denominator_on(self, box)
        except InputError:
            return None
        sign, least = ONE if below.lo > 0 else -ONE, min(abs(below.lo), abs(below.hi))
        p, q = _scaled(sign, self.numerator), _scaled(sign, self.denominator)
        lowest, highest = minimum(p, box), minimum(_scaled(-ONE, p), box)
        top = Interval(lowest.bound, -highest.bound)
        apart = top * (sign / below.lo) | top * (sign / below.hi)  # as if p and q were unrelated
        seen = [self.value_at(found.point) for found in (lowest, highest)]
        lo = _floor(p, q, least, box, seen)
        hi = -_floor(_scaled(-ONE, p), q, least, box, [-value for value in seen])
        return apart & Interval(lo, hi)

    def stays_within(self, box: Sides, span: Interval) -> bool | None:
        """Multiplied out by the denominator, so that it may touch the ends of the span."""
        from rnnir.ir.bernstein import is_never_negative  # it needs numpy

        try:
            sign = ONE if denominator_on(self, box).lo > 0 else -ONE
        except InputError:
            return None
        p, q, sides = self.numerator, self.denominator, {x: box[x] for x in self.variables}
        gaps = (
            Polynomial.combine([(side * sign, p), (-side * sign * end, q)])
            for side, end in ((1, span.lo), (-1, span.hi))
        )
        verdicts = [is_never_negative(gap.terms, sides) for gap in gaps]
        return False if False in verdicts else None if None in verdicts else True

    @property
    def denominators(self) -> tuple[Polynomial, ...]:
        return (self.denominator,)

    def split(self) -> tuple[Polynomial, Quotient]:
        """A polynomial and a remainder that add up to this, by long division.

        In several variables that can make vastly more terms, so only a constant is taken out.
        """
        p, q, names = self.numerator, self.denominator, self.variables
        if len(names) == 1:
            whole = Polynomial.from_flint(p.to_flint(names) // q.to_flint(names), names)
        else:
            lead = max(q.terms)
            whole = Polynomial.constant(p.terms.get(lead, ZERO) / q.terms[lead])
        return whole, Quotient(p - whole * q, q)

    def rename(self, names: Mapping[str, str]) -> Quotient:
        return Quotient(self.numerator.rename(names), self.denominator.rename(names))

    def clauses(self, notation: Notation) -> Iterator[Clause]:
        top, bottom = self.numerator.formula(notation), self.denominator.formula(notation)
        is_one_factor = [(len(t), c) for t, c in self.denominator.terms.items()] == [(1, ONE)]
        top = top if len(self.numerator.terms) == 1 and "/" not in top else f"({top})"
        yield Clause(f"{top}/{bottom}" if is_one_factor else f"{top}/({bottom})")

    def lines(self) -> Iterator[str]:
        yield f"quotient {self.numerator.text} over {self.denominator.text}"

    @classmethod
    def read(cls, rest: str, lines: Iterator[str]) -> Quotient:
        parts = read_form("([^o]+) over ([^o]+)", rest, "quotient NUMERATOR over DENOMINATOR")
        numerator, denominator = map(Polynomial.from_text, parts)
        if not numerator.terms or not denominator.variables:
            raise InputError("a quotient needs a numerator, and a variable in its denominator")
        return cls(numerator, denominator)


@parts_of.register
def _(target: Quotient) -> tuple[Polynomial, ...]:
    return target.numerator, target.denominator


def denominator_on(target: Target, box: Sides) -> Interval:
    """The proved range of what it divides by. An InputError names a place where that may be 0."""
    return one_signed_range(parts_of(target)[1], box, "the denominator")


def _scaled(factor: Q, p: Polynomial) -> Polynomial:
    return Polynomial.combine([(factor, p)])


def _floor(p: Polynomial, q: Polynomial, least: Q, box: Sides, seen: list[Q]) -> Q:
    """A number that p/q never falls below, where q ≥ `least` > 0. `seen` are some of its values.

    If p - m·q ≥ b on the box, for some b ≤ 0, then p/q ≥ m + b/least. A point where p - m·q is
    negative gives a better m (Dinkelbach's iteration).
    """
    guess, height = min(seen), max(map(abs, seen))
    for _ in range(_MOST_ROUNDS):
        m = coarsened(guess - SLACK * max(abs(guess), height) / 4)
        found = minimum(p - _scaled(m, q), box, enough=ZERO)
        if found.value >= 0:
            break
        guess = p.value_at(found.point) / q.value_at(found.point)
    return m + min(found.bound, ZERO) / least
