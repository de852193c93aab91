"""Refuse a polynomial whose values a number type cannot hold, before any work is spent on it.

The tests are quick and one-sided. Lowering checks the network that is built, and has the last word.
"""

import math
from collections.abc import Mapping

import gmpy2

from rnnir.ir import InputError, Interval, Polynomial, Q
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import show

_PRECISION = 128
_ROUNDING = Q(1, 2**100)
"""Above the relative rounding of a sum of terms, at any degree and length that is read."""
_HEADROOM = 2**64
"""No weight of an output is this many times the sum of its polynomial's terms."""


def require_holdable(p: Polynomial, box: Mapping[str, Interval], number: NumberType) -> None:
    """Try the box's lowest and highest corners, and its centre."""
    for place in ("lo", "hi", "centre"):
        value, terms = _roughly(p, {name: getattr(side, place) for name, side in box.items()})
        if abs(value) - _ROUNDING * terms > number.largest:
            raise InputError(
                f"{number} cannot hold this polynomial's values, which reach {show(abs(value))}: "
                "they would overflow"
            )
    _, most = _roughly(p, {name: side.magnitude for name, side in box.items()})
    if 0 < most * _HEADROOM < number.least_normal:
        raise InputError(
            f"{number} cannot hold this polynomial's values, which stay below {show(most)}: "
            "they would underflow"
        )


def _roughly(p: Polynomial, point: Mapping[str, Q]) -> tuple[Q, Q]:
    """The value, and the sum of its terms' magnitudes."""
    with gmpy2.context(precision=_PRECISION):
        x = {name: gmpy2.mpfr(value) for name, value in point.items()}
        terms = [
            math.prod((x[name] ** n for name, n in monomial), start=gmpy2.mpfr(c))
            for monomial, c in p.terms.items()
        ]
        return Q(gmpy2.fsum(terms)), Q(gmpy2.fsum(map(abs, terms)))
