"""Bound a polynomial from below on a box, by branch and bound in exact arithmetic.

On each part of the box the bound is the better of two: interval arithmetic on the monomials, and
the same after a shift to the part's centre. The part with the lowest bound is halved next.
"""

import heapq
import math
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from flint import fmpq_poly

from rnnir.ir.algebra import from_fmpq, to_fmpq
from rnnir.ir.errors import InputError
from rnnir.ir.ranges import sum_range
from rnnir.ir.rational import ONE, UNIT, ZERO, Interval, Q, show, to_float, to_fraction, total
from rnnir.ir.targets.base import Point, Sides
from rnnir.ir.targets.polynomial import Polynomial

SLACK = Q(1, 16)
"""The search ends once the bound is within this share of the least value found."""

_WORK = 400_000
"""The budget while the sign is open, in terms handled. A tenth of it goes to tightening a bound."""
_WORK_A_PART = 80
_MOST_SHIFTED_TERMS = 20_000
_MOST_FACTORED_DEGREE, _MOST_ROOTS = 128, 64
_BISECTIONS = 100
_PLACE_DIGITS = 8


class Minimum(NamedTuple):
    """The polynomial is at least `bound` on the whole box, and is `value` at `point`."""

    bound: Q
    value: Q
    point: Point


def minimum(p: Polynomial, box: Sides, enough: Q | None = None) -> Minimum:
    """The search also ends at a bound of `enough`, at a value of 0, or with the budget."""
    used = {name: box[name] for name in p.variables}
    if weights := _linear_form(p):
        found = _along(weights, p, used, enough)
    else:
        found = _search(p, tuple(used.items()), enough)
    centre = {name: side.centre for name, side in box.items()}
    return found._replace(point={**centre, **found.point})


def _linear_form(p: Polynomial) -> dict[str, Q] | None:
    """The weights, if p has several variables but reads only one weighted sum. The first is 1."""
    if len(names := p.variables) < 2:
        return None
    whole, weights = p.to_flint(names), {}
    first = whole.derivative(0)
    for index, name in enumerate(names):
        slope = whole.derivative(index)
        weight = slope.leading_coefficient() / first.leading_coefficient()
        if slope != weight * first:
            return None
        weights[name] = from_fmpq(weight)
    return weights


def _along(weights: dict[str, Q], p: Polynomial, box: Sides, enough: Q | None) -> Minimum:
    """Search over the weighted sum alone. Boxes would have to line a whole slanted valley."""
    first, span = p.variables[0], sum_range(((w, box[x]) for x, w in weights.items()), ZERO)
    of_sum = Polynomial({t: c for t, c in p.terms.items() if all(x == first for x, _ in t)})
    found = _search(of_sum, ((first, span),), enough)
    share = (found.point[first] - span.centre) / (span.radius or 1)
    moves = {x: share * box[x].radius * (1 if w > 0 else -1) for x, w in weights.items()}
    return found._replace(point={x: box[x].centre + move for x, move in moves.items()})


@lru_cache(maxsize=32)  # compiling and sampling a quotient ask the same many times
def _search(p: Polynomial, sides: tuple[tuple[str, Interval], ...], enough: Q | None) -> Minimum:
    spread, used = _spread(p), dict(sides)
    shifts = spread <= _MOST_SHIFTED_TERMS
    terms = len(p.terms) + spread * shifts
    cost = _WORK_A_PART + terms * (1 + p.degree // 16)

    ties, work = count(), 0
    whole, _ = _survey(p, used, used, shifts=False)
    best = whole
    parts: list[tuple[Q, int, Sides, str]] = [(whole.bound, next(ties), used, "")]
    while True:
        bound, _, part, name = heapq.heappop(parts)
        is_open = bound <= 0 < best.value
        is_tight = best.value - bound <= SLACK * abs(best.value) or not best.value
        is_enough = enough is not None and bound >= enough
        if is_tight or is_enough or work > (_WORK if is_open else _WORK // 10):
            return best._replace(bound=bound)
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
    """A proved range that leaves out 0. Otherwise an InputError about `subject` names the place.

    Each factor is proved by itself. That is easier, and a double zero shows as a change of sign.
    """
    box = {name: side for name, side in box.items() if name in p.variables}
    centre = {name: side.centre for name, side in box.items()}
    least = most = abs(p.value_at(centre))
    for factor, n in _factors(p):
        size, middle = _size_of(factor, box), abs(factor.value_at(centre))
        if size.lo <= 0:
            raise InputError(_refusal(factor, box, subject))
        least, most = least * (size.lo / middle) ** n, most * (size.hi / middle) ** n
    return (Interval(least, most) & _size_of(p, box)) * _sign(p, box)


def near_zeros(p: Polynomial, box: Sides) -> list[Point]:
    """The points that are nearest to p's complex zeros, or else one where |p| is least."""
    if len(p.variables) != 1 or p.degree > _MOST_ROOTS:
        return [_nearest_to_zero(p, box).point]
    roots: list[Any] = fmpq_poly([*map(to_fmpq, p.dense())]).complex_roots()
    (name,), places = p.variables, {float(root.real) for root, _ in roots}
    centre, (lo, hi) = {x: side.centre for x, side in box.items()}, box[name].floats
    return [centre | {name: Q(min(max(x, lo), hi))} for x in sorted(places)]


def _sign(p: Polynomial, box: Sides) -> Q:
    """At the centre."""
    return ONE if p.value_at({name: side.centre for name, side in box.items()}) > 0 else -ONE


def _nearest_to_zero(p: Polynomial, box: Sides) -> Minimum:
    """The minimum of ±p, with the sign that makes it positive at the centre."""
    return minimum(Polynomial.combine([(_sign(p, box), p)]), box)


def _size_of(p: Polynomial, box: Sides) -> Interval:
    """A proved range of the same ±p."""
    farthest = minimum(Polynomial.combine([(-_sign(p, box), p)]), box)
    return Interval(_nearest_to_zero(p, box).bound, -farthest.bound)


def _refusal(p: Polynomial, box: Sides, subject: str) -> str:
    near = _nearest_to_zero(p, box)
    centre = {name: side.centre for name, side in box.items()}
    point = _crossing(p, centre, near.point) if near.value <= 0 else near.point
    if zero := _simple_zero(p, point, box):
        fault = f"is zero at {place(zero)}"
    elif near.value <= 0:
        fault = f"is zero near {place(point, _PLACE_DIGITS)}"
    else:
        return (
            f"the sign of {subject} cannot be proved on this domain. It is nearest to zero "
            f"around {place(point, _PLACE_DIGITS)}: try a smaller domain"
        )
    return f"{subject} {fault}: choose a domain that leaves out its zeros"


def place(point: Point, digits: int | None = None) -> str:
    """A point for people, exactly or to this many digits."""
    spell = show if digits is None else lambda value: f"{to_float(value):.{digits}g}"
    return ", ".join(f"{name} = {spell(value)}" for name, value in point.items())


def _factors(p: Polynomial) -> list[tuple[Polynomial, int]]:
    """Those that are quick to find, with their exponents. Their product is a multiple of p."""
    if _spread(p) > _MOST_SHIFTED_TERMS:  # a factor can have as many terms
        return [(p, 1)]
    whole = p.to_flint(names := p.variables)
    is_quick = len(names) > 1 and p.degree <= _MOST_FACTORED_DEGREE
    _, factors = whole.factor() if is_quick else whole.factor_squarefree()
    return [(Polynomial.from_flint(factor, names), n) for factor, n in factors]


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
