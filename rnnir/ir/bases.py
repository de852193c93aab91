"""Exact changes of variable and of basis, on coefficient lists with the lowest degree first.

The quadratic loops run on integers over one common denominator, so that no step needs a gcd.
"""

from collections.abc import Sequence
from operator import sub

from rnnir.ir.algebra import from_poly, over_one_denominator, to_poly
from rnnir.ir.rational import ONE, ZERO, Q


def trimmed(coefficients: Sequence[Q]) -> list[Q]:
    """Without trailing zeros, but never empty."""
    degree = max((n for n, c in enumerate(coefficients) if c), default=0)
    return list(coefficients[: degree + 1]) or [ZERO]


def substitute_affine(coefficients: Sequence[Q], scale: Q, offset: Q) -> list[Q]:
    """The coefficients of p(scale·u + offset)."""
    if not offset:
        return [c * scale**n for n, c in enumerate(coefficients)]
    shifted = to_poly([c * offset**n for n, c in enumerate(coefficients)])(to_poly([ONE, ONE]))
    return [c * (scale / offset) ** n for n, c in enumerate(from_poly(shifted, len(coefficients)))]


def to_chebyshev(coefficients: Sequence[Q]) -> list[Q]:
    """Horner's rule, with 2u·T_n = T_(n+1) + T_|n-1|."""
    numerators, denominator = over_one_denominator(coefficients)
    series = [numerators[-1]]
    for done, c in enumerate(reversed(numerators[:-1]), 1):
        raised, lowered = [0, 2 * series[0], *series[1:]], [*series[1:], 0, 0]
        series = [a + b for a, b in zip(raised, lowered, strict=True)]
        series[0] += c << done
    return [Q(c, denominator << (len(series) - 1)) for c in series]


def from_chebyshev(series: Sequence[Q]) -> list[Q]:
    """Clenshaw's recurrence, b_n = c_n + v·b_(n+1) - b_(n+2), on polynomials in v = 2u.

    Twice the sum is 2·c_0 + v·b_1 - 2·b_2.
    """
    (constant, *numerators), denominator = over_one_denominator(series)
    last: list[int] = []
    older: list[int] = []
    for c in reversed(numerators):
        last, older = list(map(sub, [c, *last], [*older, 0, 0])), last
    twice = (a - 2 * b for a, b in zip([2 * constant, *last], [*older, 0, 0], strict=False))
    return [Q(c << n, 2 * denominator) for n, c in enumerate(twice)]
