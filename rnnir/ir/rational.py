"""Exact numbers and intervals."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Set, Sized
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, cast

import gmpy2

from rnnir.ir.errors import InputError

if TYPE_CHECKING:
    Q = Fraction  # gmpy2 ships no types, and its rational has Fraction's interface
else:
    Q = gmpy2.mpq

ZERO, ONE = Q(0), Q(1)
ENDLESS = cast(Q, math.inf)
"""The end of an interval that has none."""


def total(values: Iterable[Q]) -> Q:
    return sum(values, ZERO)


def magnitude_sum(values: Iterable[Q]) -> Q:
    return total(map(abs, values))


def power_of_two_above(value: Q) -> Q:
    """The least power of two that is at least `value`, or 1 for 0."""
    if not value:
        return ONE
    power = Q(2) ** (value.numerator.bit_length() - value.denominator.bit_length())
    return power if power >= value else 2 * power


def coarsened(value: Q) -> Q:
    """Rounded away from zero to 64 bits, so that a bound stays a bound and stays cheap."""
    with gmpy2.context(precision=64, round=gmpy2.RoundAwayZero):
        return Q(gmpy2.mpfr(value))


def to_exact(value: object) -> Q:
    """A user's number, or its decimal text. A float counts at its binary value."""
    try:
        return Q(value.item() if hasattr(value, "item") else value)  # type: ignore[arg-type]
    except (TypeError, ValueError, ArithmeticError):
        raise InputError(f"{value!r} is not a finite real number") from None


def to_fraction(value: Q) -> Fraction:
    return Fraction(int(value.numerator), int(value.denominator))


def to_float(value: Q | float) -> float:
    """The nearest float64, or an infinity past its range."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def float_above(value: Q) -> float:
    """The least float64 that is at least `value`, so that a bound stays a bound."""
    nearest = to_float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


def show(value: Q) -> str:
    """A number for people: exact where that is short, otherwise to 17 digits."""
    exact = str(value)
    if value.denominator == 1 and len(exact) <= 17:
        return exact
    for digits in (15, 16, 17):
        with gmpy2.context(precision=128):  # a fresh context, whatever the user's own is
            decimal = format(gmpy2.mpfr(value), f".{digits}g").removesuffix(".0")
        if Q(decimal) == value:
            return decimal
    if len(exact) <= 17:
        return exact
    return repr(to_float(value)) if 1e-300 < abs(value) < 1e300 else decimal


@dataclass(frozen=True, slots=True)
class Interval:
    """The closed interval [lo, hi]."""

    lo: Q
    hi: Q

    @staticmethod
    def of(pair: Any) -> Interval:
        """An interval with exact ends, from a user's pair or interval of any numbers."""
        if isinstance(pair, Interval):
            return Interval(*(e if abs(e) == ENDLESS else to_exact(e) for e in (pair.lo, pair.hi)))
        if isinstance(pair, str | Set | Mapping) or not isinstance(pair, Sized) or len(pair) != 2:
            raise InputError(f"an interval is a pair of ends such as (0, 1), not {pair!r}")
        lo, hi = map(to_exact, cast(Iterable[object], pair))
        if lo > hi:
            raise InputError(f"the interval {Interval(lo, hi)} is reversed: put {show(hi)} first")
        return Interval(lo, hi)

    @staticmethod
    def symmetric(radius: Q) -> Interval:
        return Interval(-radius, radius)

    @staticmethod
    def point(value: Q) -> Interval:
        return Interval(value, value)

    @property
    def centre(self) -> Q:
        return (self.lo + self.hi) / 2

    @property
    def radius(self) -> Q:
        return (self.hi - self.lo) / 2

    @property
    def magnitude(self) -> Q:
        return max(-self.lo, self.hi)

    @property
    def floats(self) -> tuple[float, float]:
        """The ends, each as its nearest float64."""
        return to_float(self.lo), to_float(self.hi)

    def __add__(self, other: Interval) -> Interval:
        return Interval(self.lo + other.lo, self.hi + other.hi)

    def __mul__(self, factor: Q) -> Interval:
        return Interval(*sorted((self.lo * factor, self.hi * factor)))

    def __or__(self, other: Interval) -> Interval:
        """The smallest interval that holds both."""
        return Interval(min(self.lo, other.lo), max(self.hi, other.hi))

    def __and__(self, other: Interval) -> Interval:
        """The overlap, which has lo > hi when there is none."""
        return Interval(max(self.lo, other.lo), min(self.hi, other.hi))

    def __contains__(self, value: Q) -> bool:
        return self.lo <= value <= self.hi

    def covers(self, other: Interval) -> bool:
        return self.lo <= other.lo and other.hi <= self.hi

    def __str__(self) -> str:
        return f"[{show(self.lo)}, {show(self.hi)}]"


def clipped(span: Interval, limits: Interval) -> Interval:
    """Where the numbers of the span lie, once each is clipped to the limits."""
    return Interval(*(min(max(end, limits.lo), limits.hi) for end in (span.lo, span.hi)))


def widened(span: Interval, bits: int) -> Interval:
    """With any end that is longer than this rounded outward, so that the interval stays cheap."""

    def end(value: Q, rounding: int) -> Q:
        if max(value.numerator.bit_length(), value.denominator.bit_length()) <= bits:
            return value
        with gmpy2.context(precision=bits, round=rounding):
            return Q(gmpy2.mpfr(value))

    return Interval(end(span.lo, gmpy2.RoundDown), end(span.hi, gmpy2.RoundUp))


UNIT = Interval(-ONE, ONE)
