"""Piecewise polynomials: joining the pieces that a source gives, and cutting them to a domain."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any, cast

from rnnir.frontend import limits
from rnnir.frontend.domains import is_sequence, read_end
from rnnir.frontend.lists import Reading
from rnnir.frontend.text.spelling import quoted
from rnnir.ir import InputError, Interval, Polynomial, Q
from rnnir.ir.errors import located
from rnnir.ir.rational import show, to_float
from rnnir.ir.targets.piecewise import PiecewisePolynomial
from rnnir.ir.targets.polynomial import as_polynomial, polynomial_at


@dataclass(frozen=True)
class Piecewise:
    """A source for `compile`, such as `Piecewise([-1, 0, 2], ["-x", "x^2"])`.

    breakpoints: rising, with both ends of the domain. Each belongs to the piece on its right.
    pieces: for each interval, anything that `compile` reads as one polynomial. All are in x
        itself, and not in the distance from a breakpoint. They need not join.
    """

    breakpoints: Iterable[Any]
    pieces: Iterable[Any]


def read_piecewise(source: Piecewise, read: Callable[[object], list[Reading]]) -> Reading:
    """`read` gives the outputs of any source."""
    ends, entries = _listed(source.breakpoints, "breakpoints"), _listed(source.pieces, "pieces")
    require_pieces(len(entries))
    if len(ends) != len(entries) + 1 or not entries:
        raise InputError(
            f"there are {len(ends):,} breakpoints and {len(entries):,} pieces: give at least one "
            "piece, and one more breakpoint than pieces, since both ends of the domain count"
        )
    with located("in the breakpoints"):
        breakpoints = list(map(read_end, ends))
    readings, terms = [], 0
    for place, entry in enumerate(entries, 1):
        with located(f"piece {place:,}"):
            reading, *others = read(entry)
            if others or not as_polynomial(reading.polynomial):
                raise InputError("a piece must be a single polynomial")
        terms += reading.polynomial.degree + 1
        limits.require_within(limits.MAX_TERMS, terms, "the pieces have at least {} coefficients")
        readings.append(reading)
    return joined(breakpoints, readings)


def _listed(values: object, what: str) -> list[object]:
    if not is_sequence(values):
        raise InputError(f"the {what} must be a list, not {quoted(values)}")
    return list(islice(values, limits.MAX_PIECES + 2))


def require_pieces(count: int) -> None:
    limits.require_within(limits.MAX_PIECES, count, "there are at least {} pieces")


def joined(breakpoints: Sequence[Q], readings: Sequence[Reading]) -> Reading:
    """One polynomial for each interval, in one variable."""
    for before, after in pairwise(breakpoints):
        if after <= before:
            fault = "pieces overlap" if after < before else "a piece is empty"
            raise InputError(
                f"the breakpoints must rise, but {show(after)} follows {show(before)}: {fault}"
            )
    for reading, ends in zip(readings, pairwise(breakpoints), strict=True):
        reading.require_valid_on(Interval(*ends))
    named = [name for reading in readings if not reading.is_nameless for name in reading.variables]
    name, *others = dict.fromkeys(named or ["x"])
    if others:
        raise InputError(
            f"the pieces must share one variable, but have {quoted(name)} and {quoted(others[0])}"
        )
    pieces = [cast(Polynomial, reading.polynomial) for reading in readings]
    renamed = tuple(p.rename(dict.fromkeys(p.variables, name)) for p in pieces)
    whole = PiecewisePolynomial(name, tuple(breakpoints), renamed)
    notes = tuple(note for reading in readings for note in reading.notes)
    powers = max((reading.assumed_powers or range(0) for reading in readings), key=len)
    return Reading(whole, (name,), notes, whole.domain, not named, assumed_powers=powers)


def restricted(reading: Reading, domain: Interval) -> Reading:
    """Pieces are cut to the domain. An end that rounds to a breakpoint's float takes its place."""
    reading.require_valid_on(domain)
    whole, ends = reading.polynomial, reading.polynomial.breakpoints
    if not ends or (span := Interval(ends[0], ends[-1])) == domain:
        return reading
    lo, hi = (_matched(end, ends) for end in (domain.lo, domain.hi))
    if lo == hi:
        lo, hi = domain.lo, domain.hi
    if not span.covers(Interval(lo, hi)):
        raise InputError(
            f"the pieces cover {span}, and the domain {domain} reaches beyond that: "
            "leave the domain out, or give a part of that interval"
        )
    inner = [x for x in ends if lo < x < hi]
    pieces = tuple(polynomial_at(whole, x) for x in (lo, *inner))
    cut = PiecewisePolynomial(whole.variables[0], (domain.lo, *inner, domain.hi), pieces)
    now, before = (to_float(p.value_at(dict.fromkeys(reading.variables, hi))) for p in (cut, whole))
    notes = reading.notes
    if not math.isclose(now, before, abs_tol=1e-12):
        notes += (f"the domain ends at a jump, so {show(hi)} now belongs to the piece on its left",)
    return replace(reading, polynomial=cut, notes=notes)


def _matched(end: Q, breakpoints: Sequence[Q]) -> Q:
    """The text 0.1 and the float 0.1 must not leave a sliver of a piece between them."""
    nearest = min(breakpoints, key=lambda x: abs(x - end))
    return nearest if to_float(nearest) == to_float(end) else end
