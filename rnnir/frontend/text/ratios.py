"""Arithmetic on fractions of polynomials, which are kept in lowest terms.

What cancels cannot be forecast, so each step is checked against the limits just before it is taken.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq_mpoly

from rnnir.frontend import limits
from rnnir.frontend.text.products import Forecast
from rnnir.ir import InputError, Polynomial, Target
from rnnir.ir.targets.quotient import Quotient


class Work:
    """The operations that one expression has taken so far."""

    def __init__(self) -> None:
        self._done = 0.0

    def allow(self, forecast: Forecast) -> None:
        self._done += forecast.work
        limits.require_within(
            limits.MAX_EXPANSION_WORK, self._done, "expanding takes {} operations"
        )

    def times(self, a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
        self.allow(Forecast.of(a) * Forecast.of(b))
        return a * b

    def plus(self, a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
        self.allow(Forecast.sum([Forecast.of(a), Forecast.of(b)]))
        return a + b

    def power(self, a: fmpq_mpoly, n: int) -> fmpq_mpoly:
        self.allow(Forecast.of(a) ** n)
        return a**n


@dataclass(frozen=True)
class Ratio:
    top: fmpq_mpoly
    bottom: fmpq_mpoly
    work: Work

    def __add__(self, other: Ratio) -> Ratio:
        work, (b, d) = self.work, _cancelled(self.bottom, other.bottom)
        top = work.plus(work.times(self.top, d), work.times(other.top, b))
        return Ratio(*_cancelled(top, work.times(self.bottom, d)), work)

    def __mul__(self, other: Ratio) -> Ratio:
        (a, d), (c, b) = _cancelled(self.top, other.bottom), _cancelled(other.top, self.bottom)
        return Ratio(self.work.times(a, c), self.work.times(b, d), self.work)

    def __pow__(self, n: int) -> Ratio:
        top, bottom = (self.top, self.bottom) if n > 0 else (self.bottom, self.top)
        if bottom.is_zero():
            raise InputError("this divides by zero")
        return Ratio(self.work.power(top, abs(n)), self.work.power(bottom, abs(n)), self.work)

    def as_target(self, names: Sequence[str]) -> Target:
        if self.bottom.is_constant():
            return Polynomial.from_flint(self.top / self.bottom, names)
        return Quotient(*(Polynomial.from_flint(p, names) for p in (self.top, self.bottom)))


def _cancelled(a: fmpq_mpoly, b: fmpq_mpoly) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """Both without their common factor. That can leave far more terms, as in (x^99 - 1)/(x - 1)."""
    if min(len(a), len(b)) > 1:
        shared = [max(pair) for pair in zip(a.degrees(), b.degrees(), strict=True) if min(pair)]
        degree = max(a.total_degree(), b.total_degree())
        most = min(math.prod(n + 1 for n in shared), math.comb(len(shared) + degree, degree))
        what = "cancelling common factors may leave {} terms"
        limits.require_within(limits.MAX_CANCELLED_TERMS, int(most), what)
    common = a.gcd(b)
    return a / common, b / common
