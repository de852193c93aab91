"""A forecast of what an expansion will cost, so that it can be refused before any of it is done."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import gmpy2
from flint import fmpq_mpoly

from rnnir.frontend import limits
from rnnir.ir import Q

_WORK_PER_TERM = 250  # Python's own cost, against one operation on a machine word
_WORK_PER_PACKED_BIT = 8
_WORK_TO_MEASURE_A_TERM = 10_000


def _packed_work(degree: int, bits: float) -> float:
    return (degree + 1) * (_WORK_PER_PACKED_BIT * bits + 8 * _WORK_PER_TERM)


def _pairwise_work(pairs: int, left_bits: float, right_bits: float) -> float:
    shorter, longer = sorted((left_bits / 64 + 1, right_bits / 64 + 1))
    return pairs * (_WORK_PER_TERM + longer * (1 + min(shorter, 6 * math.sqrt(shorter))))


@dataclass(frozen=True, slots=True)
class Forecast:
    """Bounds on a polynomial and on the work to reach it. One past a limit cannot be made."""

    variables: int  # as a set of bits
    degree: int
    terms: int
    magnitude: float  # log2 of the sum of the coefficients' magnitudes
    denominator: int
    work: float

    def __post_init__(self) -> None:
        limits.require_degree(self.degree)
        limits.require_within(limits.MAX_TERMS, self.terms, "the expansion may have {} terms")
        limits.require_digits(self.bits * limits.DIGITS_PER_BIT)
        limits.require_total_digits(self.digits)
        limits.require_within(limits.MAX_EXPANSION_WORK, self.work, "expanding takes {} operations")

    @property
    def bits(self) -> float:
        """Of the longest numerator, or of the denominator."""
        return max(self.magnitude, 0) + self.denominator.bit_length()

    @property
    def digits(self) -> float:
        return self.terms * self.bits * limits.DIGITS_PER_BIT

    @staticmethod
    def constant(value: Q) -> Forecast:
        magnitude = math.log2(int(abs(value.numerator)) or 1) - math.log2(int(value.denominator))
        return Forecast(0, 0, 1, magnitude, value.denominator, 0)

    @staticmethod
    def variable(index: int) -> Forecast:
        return Forecast(1 << index, 1, 1, 0, 1, 0)

    @staticmethod
    def of(p: fmpq_mpoly) -> Forecast:
        """For a polynomial that is already there."""
        fractions = [(int(c.p), int(c.q)) for c in p.coeffs()] or [(0, 1)]
        largest = max(top.bit_length() - bottom.bit_length() + 1 for top, bottom in fractions)
        return Forecast(
            sum(1 << index for index, n in enumerate(p.degrees()) if n > 0),
            max(int(p.total_degree()), 0),
            len(fractions),
            largest + math.log2(len(fractions)),
            gmpy2.lcm(*(bottom for _, bottom in fractions)),
            _WORK_TO_MEASURE_A_TERM * len(fractions),
        )

    @staticmethod
    def sum(parts: Sequence[Forecast]) -> Forecast:
        variables, denominator = 0, 1
        for part in parts:
            variables |= part.variables
            denominator = gmpy2.lcm(denominator, part.denominator)
            limits.require_digits(denominator.bit_length() * limits.DIGITS_PER_BIT)
        degree = max(part.degree for part in parts)
        terms = min(sum(part.terms for part in parts), _monomials(variables, degree))
        largest = max(part.magnitude for part in parts)
        magnitude = largest + math.log2(sum(2 ** (part.magnitude - largest) for part in parts))
        work = 0.0
        for part in parts:
            factor_bits = denominator.bit_length() - part.denominator.bit_length()
            work += part.work + _pairwise_work(part.terms, part.bits, factor_bits)
        return Forecast(variables, degree, terms, magnitude, denominator, work)

    def __mul__(self, other: Forecast) -> Forecast:
        return self._times(other, self.terms * other.terms)

    def __pow__(self, exponent: int) -> Forecast:
        limits.require_degree(self.degree * exponent)
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        most = math.comb(self.terms + exponent - 1, exponent)
        square = half._times(replace(half, work=0), most)
        return square._times(replace(self, work=0), most) if exponent % 2 else square

    def _times(self, other: Forecast, most_terms: int) -> Forecast:
        variables, degree = self.variables | other.variables, self.degree + other.degree
        pairs = self.terms * other.terms
        work = _pairwise_work(pairs, self.bits, other.bits)
        if variables == 1:
            work = min(work, _packed_work(degree, self.bits + other.bits))
        return Forecast(
            variables,
            degree,
            min(pairs, most_terms, _monomials(variables, degree)),
            self.magnitude + other.magnitude,
            self.denominator * other.denominator,
            self.work + other.work + work,
        )


def _monomials(variables: int, degree: int) -> int:
    return math.comb(variables.bit_count() + degree, degree)
