"""Bound a polynomial from below on a box, by branch and bound in exact arithmetic.

On each part of the box the bound is the better of two: interval arithmetic on the monomials, and
the same after a shift to the part's centre. The part with the lowest bound is halved next.
"""

import heapq
import math
from itertools import count
from typing import NamedTuple

from rnnir.ir.errors import InputError
from rnnir.ir.rational import ONE, UNIT, ZERO, Interval, Q, show, to_float, to_fraction, total
from rnnir.ir.targets.base import Point, Sides
from rnnir.ir.targets.polynomial import Polynomial

SLACK = Q(1, 16)
"""The search ends once the bound is within this share of the least value found."""

_WORK = 400_000
"""The budget while the sign is open, in terms handled. A tenth of it goes to tightening a bound."""
_WORK_A_PART = 80
_MOST_SHIFTED_TERMS = 20_000
_BISECTIONS = 100
_PLACE_DIGITS = 8


class Minimum(NamedTuple):
    """The polynomial is at least `bound` on the whole box, and is `value` at `point`."""

    bound: Q
    value: Q
    point: Point


def minimum(p: Polynomial, box: Sides, enough: Q | None = None) -> Minimum:
    """The search also ends at a bound of `enough`, at a value of 0, or with the budget."""
    spread = _spread(p)
    shifts = spread <= _MOST_SHIFTED_TERMS
    terms = len(p.terms) + spread * shifts
    cost = _WORK_A_PART + terms * (1 + p.degree // 16)

    ties, work = count(), 0
    used = {name: box[name] for name in p.variables}
    whole, _ = _survey(p, used, used, shifts=False)
    best = whole
    parts: list[tuple[Q, int, Sides, str]] = [(whole.bound, next(ties), used, "")]
    while True:
        bound, _, part, name = heapq.heappop(parts)
        is_open = bound <= 0 < best.value
        is_tight = best.value - bound <= SLACK * abs(best.value) or not best.value
        is_enough = enough is not None and bound >= enough
        if is_tight or is_enough or work > (_WORK if is_open else _WORK // 10):
            centre = {name: side.centre for name, side in box.items()}
            return Minimum(bound, best.value, {**centre, **best.point})
        for half in _halves(part, name) if name else [part]:
            found, cut = _survey(p, half, used, shifts)
            best = min(best, found, key=lambda entry: entry.value)
            heapq.heappush(parts, (max(found.bound, bound), next(ties), half, cut))
            work += cost


def _spread(p: Polynomial) -> int:
    """The most terms that a shift can give."""
    each = sum(math.prod(n + 1 for _, n in term) for term in p.terms)
    return min(each, math.comb(p.degree + len(p.variables), p.degree))


def _survey(p: Polynomial, part: Sides, whole: Sides, shifts: bool) -> tuple[Minimum, str]:
    """A bound on one part, its least value at a few points, and the variable to halve."""
    bound, centre = _least_by_terms(p, part), {name: side.centre for name, side in part.items()}
    looseness = {name: side.radius / (whole[name].radius or 1) for name, side in part.items()}
    corners = [{name: getattr(side, end) for name, side in part.items()} for end in ("lo", "hi")]
    if shifts:
        moves = {
            name: Polynomial({(): side.centre, ((name, 1),): side.radius})
            for name, side in part.items()
        }
        shifted = p.substitute(moves)
        bound = max(bound, _least_by_terms(shifted, dict.fromkeys(part, UNIT)))
        rises = {name: shifted.terms.get(((name, 1),), ZERO) > 0 for name in part}
        corners = [{name: side.lo if rises[name] else side.hi for name, side in part.items()}]
        looseness = dict.fromkeys(part, ZERO)
        for term, c in shifted.terms.items():
            for name, n in term:
                looseness[name] += abs(c) * n if len(term) > 1 or n > 1 else ZERO
    found = (Minimum(bound, p.value_at(point), point) for point in (centre, *corners))
    widest = max(looseness, key=looseness.__getitem__, default="")
    return min(found, key=lambda entry: entry.value), widest


def _least_by_terms(p: Polynomial, box: Sides) -> Q:
    def least(c: Q, term: tuple[tuple[str, int], ...]) -> Q:
        ends = [c]
        for name, n in term:
            side = box[name]
            powers = [side.lo**n, side.hi**n, *([ZERO] if ZERO in side else [])]
            products = [end * power for end in ends for power in powers]
            ends = [min(products), max(products)]
        return ends[0]

    return total(least(c, term) for term, c in p.terms.items())


def _halves(part: Sides, name: str) -> list[Sides]:
    side = part[name]
    halves = Interval(side.lo, side.centre), Interval(side.centre, side.hi)
    return [{**part, name: half} for half in halves]


def one_signed_range(p: Polynomial, box: Sides, subject: str) -> Interval:
    """A proved range that leaves out 0. Otherwise an InputError about `subject` names the place."""
    box = {name: side for name, side in box.items() if name in p.variables}
    centre = {name: side.centre for name, side in box.items()}
    for factor in (*_repeated_factors(p), p):  # a zero of even order shows as a change of sign
        sign = ONE if factor.value_at(centre) > 0 else -ONE
        near = minimum(Polynomial.combine([(sign, factor)]), box)
        if near.bound > 0:
            continue
        point = _crossing(factor, centre, near.point) if near.value <= 0 else near.point
        if zero := _simple_zero(factor, point, box):
            fault = f"is zero at {place(zero)}"
        elif near.value <= 0:
            fault = f"is zero near {place(point, _PLACE_DIGITS)}"
        else:
            raise InputError(
                f"the sign of {subject} cannot be proved on this domain. It is nearest to zero "
                f"around {place(point, _PLACE_DIGITS)}: try a smaller domain"
            )
        raise InputError(f"{subject} {fault}: choose a domain that leaves out its zeros")
    far = -minimum(Polynomial.combine([(-sign, p)]), box).bound
    return Interval(near.bound, far) * sign


def place(point: Point, digits: int | None = None) -> str:
    """A point for people, exactly or to this many digits."""
    spell = show if digits is None else lambda value: f"{to_float(value):.{digits}g}"
    return ", ".join(f"{name} = {spell(value)}" for name, value in point.items())


def _repeated_factors(p: Polynomial) -> list[Polynomial]:
    if _spread(p) > _MOST_SHIFTED_TERMS:  # a factor can have as many terms
        return []
    _, factors = p.to_flint(p.variables).factor_squarefree()
    return [Polynomial.from_flint(factor, p.variables) for factor, n in factors if n > 1]


def _crossing(p: Polynomial, start: Point, end: Point) -> Point:
    """Bisect for a zero between two points at which p has not one and the same sign."""
    for _ in range(_BISECTIONS):
        if not (value := p.value_at(start)):
            return start
        middle = {name: (start[name] + end[name]) / 2 for name in start}
        start, end = (middle, end) if p.value_at(middle) * value > 0 else (start, middle)
    return end


def _simple_zero(p: Polynomial, point: Point, box: Sides) -> Point | None:
    """The point, if it is a zero, or a zero with short coordinates next to it."""
    for limit in (10**2, 10**6, 10**12):
        near = {name: Q(to_fraction(x).limit_denominator(limit)) for name, x in point.items()}
        if all(x in box[name] for name, x in near.items()) and not p.value_at(near):
            return near
    return None if p.value_at(point) else point
