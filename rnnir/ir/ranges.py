"""Interval propagation: where a weighted sum lies, given where its terms lie."""

from collections.abc import Callable, Iterable

import gmpy2

from rnnir.ir.affine import Affine, Ref
from rnnir.ir.rational import ENDLESS, ZERO, Interval, Q

EVERYWHERE = Interval(-ENDLESS, ENDLESS)
ORIGIN = Interval.point(ZERO)

_DOWN, _UP = (gmpy2.context(precision=128, round=r) for r in (gmpy2.RoundDown, gmpy2.RoundUp))


def sum_range(weighted: Iterable[tuple[Q, Interval | None]], bias: Q = ZERO) -> Interval:
    """Where Σ weight·value + bias lies. None stands for a value that may lie anywhere."""
    lo = hi = bias
    for weight, known in weighted:
        if weight:
            span = known or EVERYWHERE
            down, up = (span.lo, span.hi) if weight > 0 else (span.hi, span.lo)
            lo = -ENDLESS if ENDLESS in (-lo, abs(down)) else lo + weight * down
            hi = ENDLESS if ENDLESS in (hi, abs(up)) else hi + weight * up
    return Interval(lo, hi)


def affine_range(form: Affine, range_of: Callable[[Ref], Interval | None]) -> Interval:
    return sum_range(((weight, range_of(ref)) for ref, weight in form.terms.items()), form.bias)


def if_bounded(span: Interval) -> Interval | None:
    return span if span.magnitude < ENDLESS else None


def widened(span: Interval) -> Interval:
    """Rounded outward to 128 bits, so that the ends stay short over many steps."""
    ends = gmpy2.mpfr(span.lo, 0, _DOWN), gmpy2.mpfr(span.hi, 0, _UP)
    return Interval(*(Q(end) if gmpy2.is_finite(end) else end for end in ends))
