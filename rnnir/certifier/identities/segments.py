"""Cut the domain into segments, on each of which every target is one polynomial."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from numbers import Rational
from typing import NamedTuple

from rnnir.certifier.identities.series import Series, series_of
from rnnir.certifier.identities.spans import Span, magnitude
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir import InputError, Interval, Polynomial, Target, input_name
from rnnir.ir.number_types import FLOAT64, NumberType
from rnnir.ir.rational import ZERO, Q, power_of_two_above
from rnnir.ir.targets.polynomial import as_polynomial

_GRADE = 128


class Segment(NamedTuple):
    """`pieces` are the targets on the box. `jump` is the height of one whose sliver holds it."""

    box: Sequence[Span]
    pieces: Sequence[Series]
    jump: Q = ZERO


def numbers_in(side: Interval, number: NumberType | None) -> Span:
    """The least and the greatest number of the type in an interval."""
    if not number:
        return side.lo, side.hi
    first, last = _at_least(side.lo, number), -_at_least(-side.hi, number)
    if first > last:
        raise InputError(f"the domain {side} holds no {number} number")
    return first, last


def segments_of(
    box: Sequence[Span],
    targets: Sequence[Target],
    cuts: Sequence[Q],
    number: NumberType | None,
    work: Work,
) -> list[Segment]:
    """Together they hold every number of the box. Only a box of one side is cut."""
    if len(box) != 1:
        return [Segment(box, [series_of(_polynomial(t), box, work) for t in targets])]
    if not all(isinstance(cut, Rational) for cut in cuts):
        raise NoProof("the hint has a cut that is not rational")
    ((first, last),) = box
    places = {*map(Q, cuts), *(x for target in targets for x in target.breakpoints)}
    inner = (_at_least(x, number) if number else x for x in places if first < x <= last)
    starts = sorted({first, *inner})
    ends = [*(_before(x, number) if number else x for x in starts[1:]), last]
    slivers, segments = _Slivers(box[0], targets, number, work), []
    for span in zip(starts, ends, strict=True):
        pieces = [series_of(_polynomial(t.piece_at(span[0])), [span], work) for t in targets]
        segments.append(Segment([span], pieces, slivers.jump(span)))
    return segments


def graded(
    box: Sequence[Span], denominators: Sequence[Polynomial], work: Work
) -> Iterator[Sequence[Span]]:
    """Cover the box. One side is cut ever finer towards an end where a denominator is far smaller.

    A divisor's bound grows with the ratio of its largest value to its least.
    """

    def size(q: Polynomial, x: Q) -> Q:
        return abs(q.value_at({input_name(0): x}))

    for q in denominators if len(box) == 1 else ():
        near, far = sorted(box[0], key=partial(size, q))
        while size(q, far) > _GRADE * size(q, near):
            work.spend(100 + 10 * q.degree)
            cut = near + 2 * (far - near) / _GRADE
            yield [(min(cut, far), max(cut, far))]
            far = cut
        box = [(min(near, far), max(near, far))]
    yield box


class _Slivers:
    """A *sliver* reaches four last places of the largest |x| to each side of a target's jump."""

    def __init__(
        self, side: Span, targets: Sequence[Target], number: NumberType | None, work: Work
    ) -> None:
        self._reach = 4 * (number or FLOAT64).epsilon * magnitude(side)
        self._heights: dict[Q, Q] = {}
        for target in targets:
            for earlier, x in pairwise(target.breakpoints):
                left, right = (target.piece_at(at) for at in (earlier, x))
                work.spend(50 + 10 * right.degree)
                point = {input_name(0): x}
                if height := abs(_polynomial(right).value_at(point) - left.value_at(point)):
                    self._heights[x] = max(height, self._heights.get(x, ZERO))
        self._places = sorted(self._heights)

    def jump(self, span: Span) -> Q:
        """The height of a jump whose sliver holds the whole span, or else 0."""
        at = bisect_left(self._places, span[1] - self._reach)
        near = self._places[at : at + 2]
        return max((self._heights[x] for x in near if x - self._reach <= span[0]), default=ZERO)


def _polynomial(target: Target) -> Polynomial:
    if not (polynomial := as_polynomial(target)):
        raise NoProof("the target is no polynomial")
    return polynomial


def _at_least(value: Q, number: NumberType) -> Q:
    """The least number of the type that is at least `value`, or a larger one than it has."""
    value = max(value, -number.largest)
    spacing = max(power_of_two_above(abs(value)) / 2, number.least_normal) * number.epsilon
    return Q(math.ceil(value / spacing)) * spacing


def _before(x: Q, number: NumberType) -> Q:
    """The number of the type just before its number x."""
    return -_at_least(number.least_normal * number.epsilon - x, number)
