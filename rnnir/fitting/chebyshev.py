"""Chebyshev interpolation of a function by one polynomial, of the least degree that will do."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy.fft
from numpy.polynomial import chebyshev

from rnnir.fitting.tabulation import EPSILON, SCOUTING_SAMPLES, Fit, Tabulation
from rnnir.support import progress
from rnnir.support.array_types import Floats

_ESTIMATE_MARGIN = 1 + 1 / 32
_WITNESSES = 64


class Fitter:
    """Fits one function on one interval, and remembers each degree's interpolant."""

    def __init__(self, samples: Tabulation) -> None:
        self.samples = samples
        self._interpolant = cache(self._interpolate)

    def least_degree(self, tolerance: float, most: int) -> Fit:
        """The fit that meets the tolerance, or else the best that was tried."""
        fits: list[Fit] = []
        with progress.task("fitting"), np.errstate(over="ignore", invalid="ignore"):
            for degree in sorted({0, *(2**n for n in range(most.bit_length())), most}):
                fits.append(self.samples.check(self._interpolant(degree), tolerance))
                if fits[-1].error <= tolerance:
                    return next(self._lower_fits(fits[-1], tolerance), fits[-1])
            least = min(fit.error for fit in fits)
            best = next(fit for fit in fits if fit.error <= 1.25 * least)
            best = self.samples.check(best.series, math.inf)
            if is_at_rounding_level(best):
                return best
            return next(self._lower_fits(fits[-1], tolerance), best)

    def _lower_fits(self, known: Fit, tolerance: float) -> Iterator[Fit]:
        """The fits of lower degree than `known` that meet the tolerance, lowest first.

        Near a kink the error rises and falls with the degree, so every degree is considered. Most
        are ruled out at a few witness points, by an estimate that needs no new samples: the
        function is the known fit plus a small residual, which is nearly linear between samples.
        """
        x, y, span = self.samples.x, self.samples.y, self.samples.span
        residuals = y - span.values_of(known.series, x)
        angles = np.arccos(np.clip(span.to_unit(x), -1, 1))
        witnesses = np.linspace(0, len(x) - 1, _WITNESSES).astype(int)
        witnesses = np.append(witnesses, np.abs(residuals).argmax())
        orders = np.arange(known.degree)
        basis = np.cos(np.outer(angles[witnesses], orders))
        noise = 16 * EPSILON * np.abs(known.series).sum()
        for degree in range(known.degree):
            estimate = _aliased(known.series, degree)
            estimate += _series_through(np.interp(self._nodes(degree), x, residuals))
            errors = np.abs(basis[:, : degree + 1] @ estimate - y[witnesses])
            if errors.max() <= tolerance * _ESTIMATE_MARGIN + noise:
                fit = self.samples.check(self._interpolant(degree), tolerance)
                if fit.error <= tolerance:
                    yield fit
                worst = np.abs(x - fit.worst_point).argmin()
                witnesses = np.append(witnesses, worst)
                basis = np.vstack([basis, np.cos(angles[worst] * orders)])

    def _nodes(self, degree: int) -> Floats:
        return self.samples.span.from_unit(zeros(degree + 1))

    def _interpolate(self, degree: int) -> Floats:
        y = self.samples.values_at(self._nodes(degree))
        return denoised(_series_through(y), y)


def zeros(n: int) -> Floats:
    """Those of T_n, falling."""
    return np.sin(np.pi * np.arange(n - 1, -n, -2) / (2 * n))


def denoised(series: Floats, y: Floats) -> Floats:
    """Without the coefficients that the rounding of y explains, which would hide a symmetry."""
    return np.where(np.abs(series) < EPSILON * np.abs(y).max() / 2, 0.0, series)


def is_at_rounding_level(fit: Fit) -> bool:
    """Whether rounding the function's values and arguments to float64 explains the error."""
    span = fit.span
    with np.errstate(over="ignore", invalid="ignore"):
        derivative = np.asarray(chebyshev.chebder(fit.series), float)
        slopes = span.values_of(derivative, span.grid(SCOUTING_SAMPLES))
        of_arguments = np.abs(slopes).max() * (abs(span.centre) / span.radius)
        return bool(fit.error < EPSILON * (64 * np.abs(fit.series).max() + 8 * of_arguments))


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
