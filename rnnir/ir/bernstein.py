"""Decide whether a polynomial is never negative on a box, in exact arithmetic.

In Bernstein's basis a polynomial lies above its least coefficient, and at each corner of the box it
equals one. Halving the box therefore finds any negative value, and proves any positive polynomial
positive. It never ends where the polynomial touches zero inside, so in one variable the repeated
factors are divided out first.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnir.ir.algebra import from_poly, over_one_denominator, to_poly
from rnnir.ir.bases import substitute_affine
from rnnir.ir.rational import ZERO, Interval, Q

Rationals = NDArray[Any]
MOST_COEFFICIENTS = 20_000
_QUICK_WORK = 2_000_000
"""The additions that halving may take in several variables, or in one before dividing."""


def is_never_negative(
    terms: Mapping[tuple[tuple[str, int], ...], Q], box: Mapping[str, Interval]
) -> bool | None:
    """Only in several variables can the answer be None, for undecided."""
    shape = [1 + max(dict(term).get(name, 0) for term in terms) for name in box]
    if math.prod(shape) > MOST_COEFFICIENTS:
        return None
    monomials = np.full(shape, ZERO, object)
    for term, c in terms.items():
        monomials[tuple(dict(term).get(name, 0) for name in box)] = c
    verdict = _halve(_bernstein(monomials, [*box.values()]), _QUICK_WORK)
    if verdict is None and len(box) == 1:
        simple = np.array(_without_squares([*monomials]), object)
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
    """p over its largest square factor, which has the same sign and only simple roots."""
    content, factors = to_poly(p).factor_squarefree()
    return from_poly(math.prod((f for f, n in factors if n % 2), start=to_poly([Q(1)]) * content))
