"""The target's value at every input code, in float64 and with a proved bound on the rounding.

The codes are cut into stretches. On each, the target is rewritten exactly in t = (X - start)/2^k,
which lies in [0, 1) and is exact in float64. Horner's rule on rounded coefficients c of degree n
then errs by less than (2n + 3)·2^-53·Σ|c|. A stretch is halved until that sum is small.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from rnnir.backends.integers.codes import Piece, U
from rnnir.backends.integers.program import Integers, all_codes
from rnnir.ir import Q
from rnnir.ir.bases import substitute_affine
from rnnir.ir.rational import ONE, ZERO, float_above, magnitude_sum, power_of_two_above, to_float
from rnnir.support import progress
from rnnir.support.array_types import Floats

_LONGEST_STRETCH = 2**16
_MOST_CANCELLATION = 16
_ROUNDOFF = Q(1, 2**53)
_RANDOM_CODES = 256
_MOST_MARKS = 67


@dataclass(frozen=True, eq=False)
class _Stretch:
    """From the code `start` on, the target is within `slack` of the quotient of two series in t."""

    codes: range
    numerator: Floats
    denominator: Floats
    slack: Q

    def at(self, codes: Integers) -> Floats:
        t = (codes - self.codes.start) / _span(self.codes)
        values: Floats = polyval(t, self.numerator) / polyval(t, self.denominator)
        return values


class Reference:
    """`point` is the largest at which every value·2^point fits in a signed code of these bits.

    `landmarks` are a few codes, sorted, that every piece has a share of.
    """

    def __init__(self, pieces: Sequence[Piece], bits: int) -> None:
        self.bits, self.codes = bits, all_codes(bits)
        marks = [_spread(piece) for piece in pieces]
        scattered = np.random.default_rng(0).integers(self.codes[0], self.codes.stop, _RANDOM_CODES)
        self.landmarks: Integers = np.unique(np.concatenate([scattered, *marks]))
        pairs = zip(pieces, marks, strict=True)
        heights = (abs(_value(piece, code, bits)) for piece, codes in pairs for code in codes)
        self._unit = power_of_two_above(max(heights))  # keeps the floats from over- and underflow
        self._stretches = [s for piece in pieces for s in _stretches(piece, bits, self._unit)]
        self._starts = np.array([stretch.codes.start for stretch in self._stretches])
        self._slack = max(stretch.slack for stretch in self._stretches)
        self.point = self._largest_point()

    def error(self, codes: Integers, outputs: Integers) -> float:
        """A bound on the largest |output - value·2^point| at these sorted codes."""
        gain = self._unit * Q(2) ** self.point
        first, last = np.searchsorted(self._starts, codes[[0, -1]], "right")
        parts = np.split(codes, np.searchsorted(codes, self._starts[first:last]))
        stretches = self._stretches[first - 1 : last]
        values = np.concatenate([s.at(part) for s, part in zip(stretches, parts, strict=True)])
        distance = Q(float(abs(outputs - values * to_float(gain)).max()))
        return float_above(distance * (1 + 4 * _ROUNDOFF) + self._slack * gain)

    def _largest_point(self) -> int:
        lowest = highest = 0.0
        for stretch in progress.track(self._stretches, "finding the range", len(self._stretches)):
            values = stretch.at(np.arange(stretch.codes.start, stretch.codes.stop))
            lowest, highest = min(lowest, values.min()), max(highest, values.max())
        # In units of the codes' own range. A value at its very end must not be taken to pass it.
        reach = Q(max(lowest / self.codes[0], highest / self.codes[-1])) * (1 - Q(1, 2**32))
        step = power_of_two_above(reach * self._unit) if reach else Q(2) ** (1 - self.bits)
        return step.denominator.bit_length() - step.numerator.bit_length()


def _spread(piece: Piece) -> list[int]:
    """Codes near the piece's Chebyshev points, with both of its ends."""
    count = min(piece.numerator.degree + 3, _MOST_MARKS)
    places = (1 - np.cos(np.linspace(0, np.pi, count))) / 2 * (len(piece.codes) - 1)
    return [piece.codes[round(place)] for place in places]


def _value(piece: Piece, code: int, bits: int) -> Q:
    u = {U: Q(code, 2 ** (bits - 1))}
    return piece.numerator.value_at(u) / piece.denominator.value_at(u)


def _span(codes: range) -> int:
    return 1 << (len(codes) - 1).bit_length()


def _stretches(piece: Piece, bits: int, unit: Q) -> Iterator[_Stretch]:
    """The piece in multiples of `unit`, from left to right."""
    half = 2 ** (bits - 1)
    starts = range(0, len(piece.codes), _LONGEST_STRETCH)
    waiting = [piece.codes[start : start + _LONGEST_STRETCH] for start in reversed(starts)]
    while waiting:
        codes = waiting.pop()
        length = Q(_span(codes), half) if len(codes) > 1 else ZERO
        top, bottom = (
            substitute_affine(p.dense(), length, Q(codes.start, half))
            for p in (piece.numerator, piece.denominator)
        )
        top, bottom = [c / (unit * bottom[0]) for c in top], [c / bottom[0] for c in bottom]
        size = magnitude_sum(top)
        if magnitude_sum(bottom[1:]) > Q(1, 2) or size > _MOST_CANCELLATION * max(ONE, abs(top[0])):
            waiting += codes[len(codes) // 2 :], codes[: len(codes) // 2]
            continue
        # The denominator is within [1/2, 3/2], so the quotient is at most 2·size. The numerator's
        # rounding counts twice, the denominator's 6·size times, and the division adds its own.
        # Another eighth covers the products of these, and the 1 covers any underflow.
        roundings = 2 * (2 * len(top) + 1) + 6 * (2 * len(bottom) + 1) + 2
        slack = roundings * Q(9, 8) * _ROUNDOFF * max(ONE, size)
        numerator, denominator = (np.array([*map(to_float, c)]) for c in (top, bottom))
        yield _Stretch(codes, numerator, denominator, slack)
