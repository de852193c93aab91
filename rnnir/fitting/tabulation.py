"""Samples of a function on an interval, and the search for a polynomial's worst error there."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from rnnir.frontend.targets import SampledFunction, Sampler
from rnnir.frontend.text.spelling import shortened
from rnnir.ir import InputError, Interval, Q
from rnnir.ir.rational import float_above, to_float
from rnnir.support import progress
from rnnir.support.array_types import Floats

EPSILON = float(np.finfo(float).eps)
SCOUTING_SAMPLES = 2**9
_QUICK_SAMPLES = 2**13
_PEAKS_REFINED = 16
_FLAT_PEAK = 2.0**-14
_FINEST_BITS = 56  # the closest look at a point is 2^-56 of the domain's radius


class FloatSpan:
    """The float64 values in an interval, and their map onto [-1, 1]."""

    def __init__(self, domain: Interval) -> None:
        self.domain = domain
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

    def values_of(self, series: Floats, x: Floats) -> Floats:
        return np.asarray(chebyshev.chebval(self.to_unit(x), series), float)


@dataclass(frozen=True, eq=False)
class Fit:
    span: FloatSpan
    series: Floats  # Chebyshev coefficients on the span
    error: float  # the largest among the samples
    worst_point: float

    @property
    def degree(self) -> int:
        return len(self.series) - 1


@dataclass(frozen=True, eq=False)
class Tabulation:
    """The function's finite values y at the rising points x."""

    target: SampledFunction
    span: FloatSpan
    x: Floats
    y: Floats

    @staticmethod
    def survey(target: SampledFunction, span: FloatSpan) -> Tabulation:
        """As many as are affordable, and more wherever a narrow feature could hide."""
        with progress.task("sampling the function"):
            x = np.union1d(span.grid(target.survey_size), _suspects(target, span))
            return Tabulation(target, span, x[:0], x[:0]).adding(x)

    def adding(self, x: Floats) -> Tabulation:
        y = self.target.values(x)
        self._beside(x[~np.isfinite(y)])
        x, y = np.append(self.x, x[np.isfinite(y)]), np.append(self.y, y[np.isfinite(y)])
        x, order = np.unique(x, return_index=True)
        return Tabulation(self.target, self.span, x, y[order])

    def within(self, span: FloatSpan) -> Tabulation:
        part = slice(np.searchsorted(self.x, span.lo), np.searchsorted(self.x, span.hi, "right"))
        return Tabulation(self.target, span, self.x[part], self.y[part])

    def values_at(self, nodes: Floats) -> Floats:
        """New values, with the lone gaps filled."""
        y = self.target.values(nodes)
        y[~np.isfinite(y)] = self._beside(nodes[~np.isfinite(y)])
        return y

    def check(self, series: Floats, tolerance: float, refine: bool = True) -> Fit:
        """The fit with its error. The search ends early once that is past the tolerance."""
        span = self.span

        def error_at(x: Floats) -> Floats:
            errors = np.abs(span.values_of(series, x) - self.target.values(x))
            return np.where(np.isfinite(errors), errors, 0)

        for stride in sorted({max(len(self.x) // _QUICK_SAMPLES, 1), 1}, reverse=True):
            x = self.x[::stride]
            errors = np.abs(span.values_of(series, x) - self.y[::stride])
            errors[np.isnan(errors)] = np.inf
            if errors.max() > tolerance:
                break
        if refine and errors.max() <= tolerance:
            peaks = _peaks(errors)
            peaks = peaks[np.argsort(errors[peaks])[-_PEAKS_REFINED:]]
            refined = _climb(error_at, x, peaks, flat=_FLAT_PEAK * errors.max())
            x, errors = np.append(x, refined), np.append(errors, error_at(refined))
        return Fit(span, series, float(errors.max()), float(x[errors.argmax()]))

    def _beside(self, x: Floats) -> Floats:
        """The values next to points that have none, such as 0 in sin(x)/x. Those must be alone."""
        if not x.size:
            return x
        span = self.span
        step = np.maximum(span.radius * 2.0**-40, np.abs(np.spacing(x)))
        sides = np.array([x - step, x + step])
        sides = np.where((sides < span.lo) | (sides > span.hi), sides[::-1], sides)
        sides = np.clip(sides, span.lo, span.hi)
        below, above = self.target.values(sides.ravel()).reshape(sides.shape)
        if (lacking := np.flatnonzero(~(np.isfinite(below) & np.isfinite(above)))).size:
            first = lacking[0]
            is_undefined = np.isnan(below[first]) or np.isnan(above[first])
            fault = "has no finite real value" if is_undefined else "overflows float64"
            raise InputError(
                f"{shortened(self.target.name)} {fault} at and around "
                f"{self.target.variable} = {x[first]:.17g}: choose a domain that avoids this"
            )
        means: Floats = below / 2 + above / 2
        return means


def _suspects(target: SampledFunction, span: FloatSpan) -> Floats:
    """Points ever closer to where a pole, a step or a spike could hide between samples."""
    x = span.grid(SCOUTING_SAMPLES)
    places = [place for part in target.inner_parts for place in _extremes(part, x)]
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
        places.extend(_climb(height, x, peaks))
    return places


def _peaks(heights: Floats) -> NDArray[np.intp]:
    padded = np.pad(heights, 1, constant_values=-np.inf)
    return np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))


def _climb(height: Sampler, x: Floats, peaks: NDArray[np.intp], flat: float = 0) -> Floats:
    """Refine the peaks among the samples x, all at once. Each round halves their brackets.

    It ends early once no bracket's heights differ by `flat`, which takes longer at a cusp.
    """
    if not peaks.size:
        return x[peaks]
    best = x[peaks]
    left, right = x[np.maximum(peaks - 1, 0)], x[np.minimum(peaks + 1, len(x) - 1)]
    top, each = height(best), np.arange(len(peaks))
    for _ in range(_FINEST_BITS):
        points = np.array([left, left / 2 + best / 2, best, best / 2 + right / 2, right])
        before, after = height(points[1::2].ravel()).reshape(2, -1)
        heights = np.array([top, before, after])
        winner = heights.argmax(axis=0)
        top, place = heights[winner, each], np.array([2, 1, 3])[winner]
        left, best, right = (points[place + shift, each] for shift in (-1, 0, 1))
        if flat and np.ptp(heights, axis=0).max() < flat:
            break
    return best
