"""Decide whether a polynomial stays within an interval on a box, in exact arithmetic.

In Bernstein's basis a polynomial lies above its least coefficient, and at each corner of the box it
equals one. Halving the box therefore finds any negative value, and proves any positive polynomial
positive. It never ends where the polynomial touches zero inside, so in one variable the repeated
factors are divided out first.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from rnnir.ir.bases import over_one_denominator, substitute_affine, to_chebyshev, trimmed
from rnnir.ir.piecewise import PiecewisePolynomial, Target
from rnnir.ir.polynomial import Polynomial
from rnnir.ir.rational import ZERO, Interval, Q, magnitude_sum
from rnnir.support.array_types import Rationals

MOST_COEFFICIENTS = 20_000
_QUICK_WORK = 2_000_000
"""The additions that halving may take in several variables, or in one before dividing."""


def stays_within(target: Target, box: Mapping[str, Interval], span: Interval) -> bool | None:
    """Ends included. Only in several variables can the answer be None, for undecided."""
    if isinstance(target, PiecewisePolynomial):
        return all(stays_within(p, dict.fromkeys(box, side), span) for side, p in target.items())
    if not target.variables:
        return target.value_at({}) in span
    sides = {name: box[name] for name in target.variables}
    if len(sides) == 1 and _within_by_chebyshev(target.dense(), box[target.variables[0]], span):
        return True
    above, below = Polynomial.constant(span.hi) - target, target - Polynomial.constant(span.lo)
    verdicts = [_is_never_negative(gap, sides) for gap in (above, below)]
    return False if False in verdicts else None if None in verdicts else True


def _within_by_chebyshev(p: Sequence[Q], side: Interval, span: Interval) -> bool:
    middle, *waves = to_chebyshev(substitute_affine(p, side.radius, side.centre))
    return span.covers(Interval.point(middle) + Interval.symmetric(magnitude_sum(waves)))


def _is_never_negative(p: Polynomial, box: Mapping[str, Interval]) -> bool | None:
    shape = [1 + max(dict(term).get(name, 0) for term in p.terms) for name in box]
    if math.prod(shape) > MOST_COEFFICIENTS:
        return None
    monomials = np.full(shape, ZERO, object)
    for term, c in p.terms.items():
        monomials[tuple(dict(term).get(name, 0) for name in box)] = c
    verdict = _halve(_bernstein(monomials, [*box.values()]), _QUICK_WORK)
    if verdict is None and len(box) == 1:
        simple = np.array(_without_squares(p.dense()), object)
        return _halve(_bernstein(simple, [*box.values()]), math.inf)
    return verdict


def _bernstein(monomials: Rationals, sides: Sequence[Interval]) -> Rationals:
    """Whole numbers in proportion to the Bernstein coefficients on the box."""

    def convert(p: Rationals, side: Interval) -> Rationals:
        on_unit, n = substitute_affine(list(p), 2 * side.radius, side.lo), len(p) - 1
        scaled = substitute_affine(on_unit[::-1], Q(1), Q(1))[::-1]  # (1 + s)ⁿ·p(s/(1 + s))
        return np.array([c / math.comb(n, k) for k, c in enumerate(scaled)], object)

    for axis, side in enumerate(sides):
        monomials = np.apply_along_axis(convert, axis, monomials, side)
    return np.array(over_one_denominator([*monomials.flat])[0], object).reshape(monomials.shape)


def _halve(coefficients: Rationals, work: float) -> bool | None:
    """Breadth first, along each axis in turn, by de Casteljau's rule."""
    pending = deque([(coefficients, 0)])
    while pending:
        b, depth = pending.popleft()
        if b.min() >= 0:
            continue
        if b[np.ix_(*[[0, -1]] * b.ndim)].min() < 0:
            return False
        axis = depth % b.ndim
        if (work := work - (b.size + 100) * b.shape[axis]) < 0:
            return None
        row, left, right = np.moveaxis(b, axis, 0), [], []
        for remaining in reversed(range(len(row))):
            left.append(row[0] << remaining)
            right.append(row[-1] << remaining)
            row = row[:-1] + row[1:]
        pending += [(np.moveaxis(np.array(h, object), 0, axis), depth + 1) for h in (left, right)]
    return True


def _without_squares(p: list[Q]) -> list[Q]:
    """p over its largest square factor, which has the same sign and only simple roots.

    gcd(p, p') has each root once less than p, so p's roots of even order are its odd ones.
    """
    chain = [p]
    while len(last := chain[-1]) > 1:
        chain.append(_gcd(last, [n * c for n, c in enumerate(last)][1:]))
    odd = [Q(1)]
    for upper, lower in zip(chain[-2::-1], chain[::-1], strict=False):
        odd = _divide(_divide(upper, lower)[0], odd)[0]
    return odd


def _gcd(a: list[Q], b: list[Q]) -> list[Q]:
    """With the leading coefficient 1."""
    while any(b):
        a, b = [c / b[-1] for c in b], _divide(a, b)[1]
    return a


def _divide(a: list[Q], b: list[Q]) -> tuple[list[Q], list[Q]]:
    """The quotient and the remainder."""
    rest, quotient = list(a), []
    while len(rest) >= len(b):
        quotient.append(factor := rest.pop() / b[-1])
        for place, c in enumerate(b[:-1], len(rest) - len(b) + 1):
            rest[place] -= factor * c
    return quotient[::-1], trimmed(rest)
