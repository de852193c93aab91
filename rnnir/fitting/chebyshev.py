"""Chebyshev interpolation of a function, and the search for its worst error."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from rnnir.frontend.limits import MAX_FIT_DEGREE
from rnnir.frontend.targets import Sampler, Target
from rnnir.frontend.text.spelling import shortened
from rnnir.ir import InputError, Interval, Q
from rnnir.ir.rational import float_above, to_float
from rnnir.support import progress
from rnnir.support.array_types import Floats

_EPSILON = float(np.finfo(float).eps)
_ESTIMATE_MARGIN = 1 + 1 / 32
_WITNESSES = 64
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
        fits: list[Fit] = []
        with progress.task("fitting"), np.errstate(over="ignore", invalid="ignore"):
            for degree in [0, *(2**n for n in range(MAX_FIT_DEGREE.bit_length()))]:
                fits.append(self._check(self._interpolant(degree), tolerance))
                if fits[-1].error <= tolerance:
                    return next(self._lower_fits(fits[-1], tolerance), fits[-1])
            least = min(fit.error for fit in fits)
            best = next(fit for fit in fits if fit.error <= 1.25 * least)
            best = self._check(best.series, math.inf)
            if self.is_at_rounding_level(best):
                return best
            return next(self._lower_fits(fits[-1], tolerance), best)

    def is_at_rounding_level(self, fit: Fit) -> bool:
        """Whether rounding the function's values and arguments to float64 explains the error."""
        span = self._span
        with np.errstate(over="ignore", invalid="ignore"):
            derivative = np.asarray(chebyshev.chebder(fit.series), float)
            slopes = self.values_of(derivative, span.grid(_SCOUTING_SAMPLES))
            of_arguments = np.abs(slopes).max() * (abs(span.centre) / span.radius)
            return bool(fit.error < _EPSILON * (64 * np.abs(fit.series).max() + 8 * of_arguments))

    def values_of(self, series: Floats, x: Floats) -> Floats:
        return np.asarray(chebyshev.chebval(self._span.to_unit(x), series), float)

    def _lower_fits(self, known: Fit, tolerance: float) -> Iterator[Fit]:
        """The fits of lower degree than `known` that meet the tolerance, lowest first.

        Near a kink the error rises and falls with the degree, so every degree is considered. Most
        are ruled out at a few witness points, by an estimate that needs no new samples: the
        function is the known fit plus a small residual, which is nearly linear between samples.
        """
        residuals = self._y - self.values_of(known.series, self._x)
        angles = np.arccos(np.clip(self._span.to_unit(self._x), -1, 1))
        witnesses = np.linspace(0, len(self._x) - 1, _WITNESSES).astype(int)
        witnesses = np.append(witnesses, np.abs(residuals).argmax())
        orders = np.arange(known.degree)
        basis = np.cos(np.outer(angles[witnesses], orders))
        noise = 16 * _EPSILON * np.abs(known.series).sum()
        for degree in range(known.degree):
            estimate = _aliased(known.series, degree)
            estimate += _series_through(np.interp(self._nodes(degree), self._x, residuals))
            errors = np.abs(basis[:, : degree + 1] @ estimate - self._y[witnesses])
            if errors.max() <= tolerance * _ESTIMATE_MARGIN + noise:
                fit = self._check(self._interpolant(degree), tolerance)
                if fit.error <= tolerance:
                    yield fit
                worst = np.abs(self._x - fit.worst_point).argmin()
                witnesses = np.append(witnesses, worst)
                basis = np.vstack([basis, np.cos(angles[worst] * orders)])

    def _nodes(self, degree: int) -> Floats:
        """The zeros of T_(degree+1)."""
        angles = np.pi * np.arange(degree, -degree - 1, -2) / (2 * degree + 2)
        return self._span.from_unit(np.sin(angles))

    def _interpolate(self, degree: int) -> Floats:
        nodes = self._nodes(degree)
        y = self._target.values(nodes)
        y[~np.isfinite(y)] = self._beside(nodes[~np.isfinite(y)])
        series = _series_through(y)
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
        if (lacking := np.flatnonzero(~(np.isfinite(below) & np.isfinite(above)))).size:
            first = lacking[0]
            is_undefined = np.isnan(below[first]) or np.isnan(above[first])
            fault = "has no finite real value" if is_undefined else "overflows float64"
            raise InputError(
                f"{shortened(self._target.name)} {fault} at and around "
                f"{self._target.variable} = {x[first]:.17g}: choose a domain that avoids this"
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


def _series_through(y: Floats) -> Floats:
    """The Chebyshev series with these values at its nodes, by a cosine transform."""
    series: Floats = scipy.fft.dct(y / len(y))
    series[0] /= 2
    return series


def _aliased(series: Floats, degree: int) -> Floats:
    """A series' own interpolant of lower degree: at the zeros of T_n, T_(2jn±k) is (-1)^j T_k."""
    n = degree + 1
    j, shifted = np.divmod(np.arange(len(series)) + n, 2 * n)
    return np.asarray(np.bincount(np.abs(shifted - n), np.where(j % 2, -series, series))[:n], float)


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
