"""Inputs that reach the pieces inside a composition. A steep one magnifies an inner error.

A piece can be so narrow that no even sample meets it.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from heapq import nlargest

import numpy as np

from rnnir.ir import Interval, Q, Target
from rnnir.support.array_types import Floats

_STEEP = 16
"""A steep piece has this many times the slope of a line across all the pieces' range."""
_MOST_PIECES, _POINTS_EACH, _HALVINGS = 4, 8, 60
_CUT = 0.4871
"""Nearly a half. Exact halves would land on round breakpoints, where little is rounded."""


def steep_points(targets: Iterable[Target], names: Sequence[str], sample: Floats) -> Floats:
    """Rows like those of `sample`, each found on the line between two of them."""
    found: list[Floats] = []
    for argument, pieces in dict.fromkeys(pair for t in targets for pair in t.inner_pieces):
        for side in _steepest(pieces):
            found += _reaching(argument, side, names, sample)
    return np.reshape(found, (-1, len(names)))


def inner_piece_points(targets: Iterable[Target], names: Sequence[str], sample: Floats) -> Floats:
    """A row in each piece that an argument passes, from its least to its most on the sample."""
    found: list[Floats] = []
    for argument, pieces in dict.fromkeys(pair for t in targets for pair in t.inner_pieces):
        found += _passing(argument, pieces.breakpoints[1:-1], names, sample)
    return np.reshape(found, (-1, len(names)))


def _passing(
    argument: Target, cuts: Sequence[Q], names: Sequence[str], sample: Floats
) -> Iterable[Floats]:
    """Halve the line between two points for as long as a piece lies between theirs."""
    visits: dict[int, Floats] = {}

    def visit(x: Floats) -> int:
        piece = bisect_right(cuts, _value(argument, names, x))
        visits.setdefault(piece, x)
        return piece

    for x in sample:
        visit(x)
    first, last = min(visits), max(visits)
    pending = [(visits[first], first, visits[last], last, _HALVINGS)]
    while pending:
        a, at_a, b, at_b, halvings = pending.pop()
        if halvings and abs(at_a - at_b) > 1:
            middle = np.clip(_CUT * a + (1 - _CUT) * b, np.minimum(a, b), np.maximum(a, b))
            at = visit(middle)
            pending += (a, at_a, middle, at, halvings - 1), (middle, at, b, at_b, halvings - 1)
    return visits.values()


def _value(argument: Target, names: Sequence[str], x: Floats) -> Q:
    return argument.value_at(dict(zip(names, map(Q, x.tolist()), strict=True)))


def _steepest(pieces: Target) -> list[Interval]:
    (name,), ends = pieces.variables, pieces.breakpoints
    domain = Interval(ends[0], ends[-1])
    parts = ((part[name], piece.range_on(part)) for part, piece in pieces.pieces_on({name: domain}))
    ranges = {side: values for side, values in parts if values}
    height = max(v.hi for v in ranges.values()) - min(v.lo for v in ranges.values())
    slopes = {side: values.radius / side.radius for side, values in ranges.items()}
    steep = (side for side in slopes if 2 * domain.radius * slopes[side] > _STEEP * height)
    return nlargest(_MOST_PIECES, steep, key=slopes.__getitem__)


def _reaching(
    argument: Target, side: Interval, names: Sequence[str], sample: Floats
) -> Iterator[Floats]:
    """By bisection, points at which the argument takes values spread over the side."""
    value = partial(_value, argument, names)
    values = [*map(value, sample)]
    for turn in range(_POINTS_EACH):
        goal = side.lo + side.radius * Q(2 * turn + 1, _POINTS_EACH)
        is_below = np.array([v < goal for v in values])
        if is_below.any() and not is_below.all():
            below, above = (
                part[turn % len(part)] for part in (sample[is_below], sample[~is_below])
            )
            for _ in range(_HALVINGS):
                middle = below / 2 + above / 2
                below, above = (middle, above) if value(middle) < goal else (below, middle)
            yield above
