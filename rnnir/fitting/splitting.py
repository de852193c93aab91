"""Fit a function by pieces that join exactly, at the degree that gives the smallest network."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from rnnir.fitting.chebyshev import denoised, zeros
from rnnir.fitting.tabulation import Fit, FloatSpan, Tabulation
from rnnir.frontend import Piecewise
from rnnir.frontend.limits import MAX_FIT_PIECES
from rnnir.ir import Interval, Polynomial, Q
from rnnir.ir.bases import from_chebyshev, substitute_affine
from rnnir.ir.number_types import NumberType
from rnnir.ir.rational import total
from rnnir.support import progress

_DEGREES = (16, 64, 32, 8, 48, 40, 28, *range(24, 0, -1))  # a good guess first rules out most
_CELLS_PER_NODE = 6
_UNREFINED_MARGIN = 1 + 1 / 32  # so many cells can miss a smooth peak by this much
_SLIVER = 1 / 64  # a piece is within this share of the widest that would do
_FEWEST_FLOATS = 32


class Impasse(Exception):
    """No piece that ends at `point` meets the tolerance."""

    def __init__(self, point: float) -> None:
        self.point = point


class Splitter:
    """Takes the widest piece from the right each time. Breakpoints are short floats of `number`.

    No piece is narrower than `finest` of the domain.
    """

    def __init__(self, samples: Tabulation, number: NumberType, finest: float) -> None:
        self._samples, self._float = samples, np.dtype(number.name).type
        self._narrowest = max(2 * samples.span.radius * finest, 1e-280)

    def smallest(
        self, tolerance: float, most_degree: int, size: Callable[[int, int], int], to_beat: float
    ) -> list[Fit] | None:
        """The pieces with the least size(degree, count), if that is below `to_beat`."""
        needs: dict[int, int] = {}  # a degree needs at least as many pieces as any higher one
        best = (to_beat, 0)
        with progress.task("splitting the domain"), np.errstate(over="ignore", invalid="ignore"):
            for degree in dict.fromkeys(min(degree, most_degree) for degree in _DEGREES):
                counts = range(2, MAX_FIT_PIECES + 1)
                most = max((k for k in counts if (size(degree, k), degree) < best), default=0)
                if most < max((k for n, k in needs.items() if n > degree), default=2):
                    continue
                try:
                    fits = self._pieces(degree, tolerance / _UNREFINED_MARGIN, most, refine=False)
                except Impasse:
                    if not needs and to_beat == math.inf:
                        raise
                    fits = None
                needs[degree] = len(fits) if fits else most + 1
                if fits:
                    best = (size(degree, len(fits)), degree)
            return (
                self._pieces(best[1], tolerance, MAX_FIT_PIECES, refine=True) if best[1] else None
            )

    def _pieces(self, degree: int, tolerance: float, most: int, refine: bool) -> list[Fit] | None:
        """From left to right, or None if `most` are too few."""
        span = self._samples.span
        hi, (height,) = span.domain.hi, self._samples.values_at(np.array([span.hi]))
        fits: list[Fit] = []
        while hi > span.domain.lo:
            if len(fits) == most:
                return None
            fit_to_hi = partial(self._fit, hi=hi, degree=degree, refine=refine, last=height)
            fits.append(self._widest(fit_to_hi, tolerance, fits[-1].span if fits else None))
            hi, height = fits[-1].span.domain.lo, chebyshev.chebval(-1, fits[-1].series)
        return fits[::-1]

    def _widest(
        self, fit_from: Callable[[Q, float], Fit], tolerance: float, neighbour: FloatSpan | None
    ) -> Fit:
        """Bisect between a start that fails and one that passes.

        Where the error leaps, there is a kink between them, and the search goes on until it is met.
        """
        whole = self._samples.span
        if (fit := fit_from(whole.domain.lo, tolerance)).error <= tolerance:
            return fit
        failing, passing, end = whole.lo, fit.span.hi, fit.span.hi
        narrowest = max(self._narrowest, _FEWEST_FLOATS * float(np.spacing(self._float(abs(end)))))
        reach = 4 * (neighbour or whole).radius
        widest, guess = None, _shortest_between(end - 2 * reach, end - reach)
        while passing - failing > self._narrowest:
            start = guess if failing < guess < passing else _shortest_between(failing, passing)
            is_new_float = failing < start < passing and start == float(self._float(start))
            if not is_new_float or end - start < narrowest:
                break
            if (fit := fit_from(Q(start), tolerance)).error <= tolerance:
                passing, widest = start, fit
            else:
                failing = start
            if widest and passing - failing < _SLIVER * (end - passing):
                is_tight = widest.error > tolerance / 2
                if is_tight or self._is_straight(Q(failing), Q(passing), tolerance / 4):
                    break
        if widest is None:
            raise Impasse(end)
        return widest

    def _is_straight(self, lo: Q, hi: Q, tolerance: float) -> bool:
        return self._fit(lo, tolerance, hi, degree=1, refine=False).error <= tolerance

    def _fit(
        self, lo: Q, tolerance: float, hi: Q, degree: int, refine: bool, last: float | None = None
    ) -> Fit:
        """Interpolate at Chebyshev's zeros, stretched to reach both ends. It ends at `last`."""
        span = FloatSpan(Interval(lo, hi))
        samples, u = self._samples.within(span), zeros(degree + 1)
        nodes = np.unique([span.lo, *span.from_unit(u[1:-1] / u[0]), span.hi])
        y = samples.values_at(nodes)
        y[-1] = y[-1] if last is None else last
        series = np.linalg.solve(chebyshev.chebvander(span.to_unit(nodes), len(nodes) - 1), y)
        series = denoised(np.asarray(series, float), y)
        if len(samples.x) and (fit := samples.check(series, tolerance, False)).error > tolerance:
            return fit
        return samples.adding(span.grid(_CELLS_PER_NODE * len(u))).check(series, tolerance, refine)


def _shortest_between(lo: float, hi: float) -> float:
    """The number with the fewest binary digits strictly between the two, if there is a float."""
    step = 2.0 ** math.frexp(max(abs(lo), abs(hi)))[1]
    while (number := (math.floor(lo / step) + 1) * step) >= hi and step > math.ulp(hi) / 2:
        step /= 2
    return number


def as_piecewise(fits: Sequence[Fit], variable: str) -> Piecewise:
    """In exact numbers. Each piece is tilted by its last digit or so, to meet the next exactly."""
    series = [[Q(c) for c in fit.series.tolist()] + [Q(0)] for fit in fits]
    for left, right in pairwise(series):
        miss = total(right[::2]) - total(right[1::2]) - total(left)
        left[0], left[1] = left[0] + miss / 2, left[1] + miss / 2
    sides = [fit.span.domain for fit in fits]
    in_x = (
        substitute_affine(from_chebyshev(c), 1 / side.radius, -side.centre / side.radius)
        for c, side in zip(series, sides, strict=True)
    )
    pieces = [Polynomial.from_coefficients(c, variable) for c in in_x]
    return Piecewise([sides[0].lo, *(side.hi for side in sides)], pieces)
