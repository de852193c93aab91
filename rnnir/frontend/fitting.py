"""Chebyshev interpolation of a function, and the search for its worst error."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from rnnir import progress
from rnnir.frontend.limits import MAX_FIT_DEGREE
from rnnir.frontend.spelling import shortened
from rnnir.frontend.targets import Floats, Sampler, Target
from rnnir.ir import InputError, Interval, Q
from rnnir.ir.rational import float_above, to_float

_EPSILON = float(np.finfo(float).eps)
_LOWER_DEGREES_TRIED = 8
_QUICK_SAMPLES = 2**13
_SCOUTING_SAMPLES = 2**9
_PEAKS_REFINED = 16
_FINEST_BITS = 56  # the closest look at a point is 2^-56 of the domain's radius


@dataclass(frozen=True, eq=False)
class Fit:
    series: Floats  # Chebyshev coefficients on the domain
    error: float  # the largest among the samples
    worst_point: float

    @property
    def degree(self) -> int:
        return len(self.series) - 1

    @property
    def is_at_rounding_level(self) -> bool:
        return self.error < 64 * _EPSILON * float(np.abs(self.series).max())


class Span:
    """The float64 values in an interval, and their map onto [-1, 1]."""

    def __init__(self, domain: Interval) -> None:
        self.lo, self.hi = float_above(domain.lo), -float_above(-domain.hi)
        self.centre, self.radius = to_float(domain.centre), to_float(domain.radius)
        if self.lo >= self.hi or self.radius < 1e-290 or domain.magnitude > 1e300:
            raise InputError(f"the domain {domain} is too wide or too narrow to sample in float64")
        self._centre_rest = to_float(domain.centre - Q(self.centre))

    def from_unit(self, u: Floats) -> Floats:
        return np.clip(self.centre + (self._centre_rest + self.radius * u), self.lo, self.hi)

    def to_unit(self, x: Floats) -> Floats:
        return (x - self.centre - self._centre_rest) / self.radius

    def grid(self, cells: int) -> Floats:
        """Chebyshev's points, which crowd where a polynomial can vary fastest, with both ends."""
        inner = self.from_unit(np.sin(np.linspace(-np.pi / 2, np.pi / 2, cells + 1)))
        return np.unique([self.lo, *inner[1:-1], self.hi])


class Fitter:
    """Fits one function on one interval. It samples once, and remembers each degree's fit."""

    def __init__(self, target: Target, span: Span) -> None:
        self._target, self._span = target, span
        with progress.task("sampling the function"):
            x = np.union1d(span.grid(target.survey_size), self._suspects())
            y = target.values(x)
            self._beside(x[~np.isfinite(y)])
        self._x, self._y = x[np.isfinite(y)], y[np.isfinite(y)]
        self._interpolant = cache(self._interpolate)

    def least_degree(self, tolerance: float) -> Fit:
        """The fit that meets the tolerance, or else the best that was tried."""
        fits: dict[int, Fit] = {}

        def meets(degree: int) -> bool:
            if degree not in fits:
                fits[degree] = self._check(self._interpolant(degree), tolerance)
            return fits[degree].error <= tolerance

        doublings = [0, *(2**n for n in range(MAX_FIT_DEGREE.bit_length()))]
        with progress.task("fitting"), np.errstate(over="ignore", invalid="ignore"):
            passing = next(filter(meets, doublings), None)
            if passing is None:
                least = min(fit.error for fit in fits.values())
                best = next(fit for fit in fits.values() if fit.error <= 1.25 * least)
                return self._check(best.series, math.inf)
            failing = passing // 2
            while passing - failing > 1:
                middle = (passing + failing) // 2
                failing, passing = (failing, middle) if meets(middle) else (middle, passing)
            # The error does not fall at every degree: an even function gains at every second.
            while lower := [*filter(meets, range(max(passing - _LOWER_DEGREES_TRIED, 0), passing))]:
                passing = lower[0]
        return fits[passing]

    def values_of(self, series: Floats, x: Floats) -> Floats:
        return np.asarray(chebyshev.chebval(self._span.to_unit(x), series), float)

    def _interpolate(self, degree: int) -> Floats:
        """Through the zeros of T_(degree+1), by a cosine transform."""
        angles = np.pi * np.arange(degree, -degree - 1, -2) / (2 * degree + 2)
        nodes = self._span.from_unit(np.sin(angles))
        y = self._target.values(nodes)
        y[~np.isfinite(y)] = self._beside(nodes[~np.isfinite(y)])
        series: Floats = scipy.fft.dct(y / (degree + 1))
        series[0] /= 2
        series[np.abs(series) < _EPSILON * np.abs(y).max() / 2] = 0  # noise would hide a symmetry
        return series

    def _check(self, series: Floats, tolerance: float) -> Fit:
        """The fit with its error. The search ends early once that is past the tolerance."""

        def error_at(x: Floats) -> Floats:
            errors = np.abs(self.values_of(series, x) - self._target.values(x))
            return np.where(np.isfinite(errors), errors, 0)

        for stride in sorted({max(len(self._x) // _QUICK_SAMPLES, 1), 1}, reverse=True):
            x = self._x[::stride]
            errors = np.nan_to_num(
                np.abs(self.values_of(series, x) - self._y[::stride]), nan=np.inf, posinf=np.inf
            )
            if errors.max() > tolerance:
                return Fit(series, float(errors.max()), float(x[errors.argmax()]))
        peaks = _peaks(errors)
        peaks = peaks[np.argsort(errors[peaks])[-_PEAKS_REFINED:]]
        refined = _climb(error_at, x, peaks, rounds=8)
        x, errors = np.append(x, refined), np.append(errors, error_at(refined))
        return Fit(series, float(errors.max()), float(x[errors.argmax()]))

    def _beside(self, x: Floats) -> Floats:
        """The values next to points that have none, such as 0 in sin(x)/x. Those must be alone."""
        if not x.size:
            return x
        span = self._span
        step = np.maximum(span.radius * 2.0**-40, np.abs(np.spacing(x)))
        sides = np.array([x - step, x + step])
        sides = np.where((sides < span.lo) | (sides > span.hi), sides[::-1], sides)
        sides = np.clip(sides, span.lo, span.hi)
        below, above = self._target.values(sides.ravel()).reshape(sides.shape)
        if (undefined := x[~(np.isfinite(below) & np.isfinite(above))]).size:
            raise InputError(
                f"{shortened(self._target.name)} has no finite real value at and around "
                f"{self._target.variable} = {undefined[0]:.17g}: choose a domain where it has"
            )
        means: Floats = below / 2 + above / 2
        return means

    def _suspects(self) -> Floats:
        """Points ever closer to where a pole, a step or a spike could hide between samples."""
        span = self._span
        x = span.grid(_SCOUTING_SAMPLES)
        places = [place for part in self._target.inner_parts for place in _extremes(part, x)]
        finest = 2.0 ** (math.frexp(span.radius)[1] - _FINEST_BITS)
        centres = np.unique(np.round(np.array(places) / finest) * finest)
        steps = finest * 4.0 ** np.arange(_FINEST_BITS // 2 - 4)
        ladders: Floats = np.add.outer(centres, [0, *steps, *-steps])
        return np.clip(ladders.ravel(), span.lo, span.hi)


def _extremes(part: Sampler, x: Floats) -> list[float]:
    """Where |part| is locally least or greatest. Its zeros are among them."""
    sizes = np.abs(part(x))
    places: list[float] = []
    for sign in (1, -1):

        def height(points: Floats, sign: int = sign) -> Floats:
            return np.asarray(np.nan_to_num(sign * np.abs(part(points)), nan=np.inf))

        peaks = _peaks(np.nan_to_num(sign * sizes, nan=-np.inf))
        places.extend(_climb(height, x, peaks, rounds=_FINEST_BITS))
    return places


def _peaks(heights: Floats) -> NDArray[np.intp]:
    padded = np.pad(heights, 1, constant_values=-np.inf)
    return np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))


def _climb(height: Sampler, x: Floats, peaks: NDArray[np.intp], rounds: int) -> Floats:
    """Refine the peaks among the samples x, all at once. Each round halves their brackets."""
    if not peaks.size:
        return x[peaks]
    best = x[peaks]
    left, right = x[np.maximum(peaks - 1, 0)], x[np.minimum(peaks + 1, len(x) - 1)]
    top, each = height(best), np.arange(len(peaks))
    for _ in range(rounds):
        points = np.array([left, left / 2 + best / 2, best, best / 2 + right / 2, right])
        before, after = height(points[1::2].ravel()).reshape(2, -1)
        heights = np.array([top, before, after])
        winner = heights.argmax(axis=0)
        top, place = heights[winner, each], np.array([2, 1, 3])[winner]
        left, best, right = (points[place + shift, each] for shift in (-1, 0, 1))
    return best
