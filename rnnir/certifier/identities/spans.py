"""Intervals as plain pairs of rationals, which are quick, and rounding that keeps a bound true."""

from collections.abc import Iterable

from rnnir.ir.rational import ZERO, Q

Span = tuple[Q, Q]
"""The least and the greatest value."""

END_BITS = 320
"""An interval's ends keep this many bits, since sums of them cancel."""
RADIUS_BITS = 60
_MOST_PLACES = 4096
"""Or else squaring a tiny bound again and again would fill the memory."""


def above(value: Q, bits: int = RADIUS_BITS) -> Q:
    """At least `value`, and of about this many bits. A short number stays as it is."""
    numerator, denominator = value.numerator, value.denominator
    length, places = numerator.bit_length(), denominator.bit_length()
    if length <= bits + 1 and places <= _MOST_PLACES:
        return value
    shift = min(bits - length + places, _MOST_PLACES)
    if shift < 0:
        return Q(-(-numerator // (denominator << -shift)) << -shift)
    return Q(-((-numerator << shift) // denominator), 1 << shift)


def outward(lo: Q, hi: Q) -> Span:
    return -above(-lo, END_BITS), above(hi, END_BITS)


def magnitude(span: Span) -> Q:
    return max(-span[0], span[1])


def widened(span: Span, radius: Q) -> Span:
    return span[0] - radius, span[1] + radius


def overlap(first: Span, second: Span) -> Span:
    return max(first[0], second[0]), min(first[1], second[1])


def hull(spans: Iterable[Span]) -> Span:
    lows, highs = zip(*spans, strict=True)
    return min(lows), max(highs)


def rectified(span: Span) -> Span:
    return max(span[0], ZERO), max(span[1], ZERO)
