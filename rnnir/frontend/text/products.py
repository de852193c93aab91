"""Fast exact arithmetic for expanding products and powers, and a forecast of what it will cost.

`Terms` does the arithmetic. `Forecast` has the same operations on upper bounds alone, so an
expression can be refused before any of it is expanded.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import gmpy2

from rnnir.frontend import limits
from rnnir.ir import Polynomial, Q
from rnnir.ir.bases import convolve

EXPONENT_BITS = limits.MAX_DEGREE.bit_length()
_WORK_PER_TERM = 250  # Python's own cost, against one operation on a machine word
_WORK_PER_PACKED_BIT = 8


@dataclass(frozen=True, slots=True)
class Terms:
    """Integer numerators over one denominator, so that only the final result needs gcds.

    A monomial's key holds the exponent of variable i from bit i·EXPONENT_BITS, so keys add.
    """

    numerators: dict[int, int]
    denominator: int

    @staticmethod
    def constant(value: Q) -> Terms:
        return Terms({0: value.numerator}, value.denominator)

    @staticmethod
    def variable(index: int) -> Terms:
        return Terms({1 << index * EXPONENT_BITS: gmpy2.mpz(1)}, 1)

    @staticmethod
    def sum(parts: Sequence[Terms]) -> Terms:
        denominator = gmpy2.lcm(*(part.denominator for part in parts))
        numerators: dict[int, int] = {}
        for part in parts:
            factor = denominator // part.denominator
            for key, c in part.numerators.items():
                numerators[key] = numerators.get(key, 0) + c * factor
        return Terms(numerators, denominator)

    def __mul__(self, other: Terms) -> Terms:
        left, right = self.numerators, other.numerators
        denominator = self.denominator * other.denominator
        degree = max(left) + max(right)  # with several variables, far past the limit
        if min(len(left), len(right)) > 2 and degree <= limits.MAX_DEGREE:
            bits = [max(c.bit_length() for c in side.values()) for side in (left, right)]
            if _packed_work(degree, sum(bits)) < _pairwise_work(len(left) * len(right), *bits):
                return Terms(_packed_product(left, right), denominator)
        numerators: dict[int, int] = {}
        for left_key, a in left.items():
            for right_key, b in right.items():
                key = left_key + right_key
                numerators[key] = numerators.get(key, 0) + a * b
        return Terms(numerators, denominator)

    def __pow__(self, exponent: int) -> Terms:
        if len(self.numerators) == 1:
            ((key, c),) = self.numerators.items()
            return Terms({key * exponent: c**exponent}, self.denominator**exponent)
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def to_polynomial(self, variables: Sequence[str]) -> Polynomial:
        shifts = sorted((name, index * EXPONENT_BITS) for index, name in enumerate(variables))
        mask = (1 << EXPONENT_BITS) - 1
        terms = {}
        for key, c in self.numerators.items():
            monomial = tuple((name, n) for name, shift in shifts if (n := key >> shift & mask))
            terms[monomial] = Q(c, self.denominator)
        return Polynomial(terms)


def _packed_product(left: dict[int, int], right: dict[int, int]) -> dict[int, int]:
    def dense(numerators: dict[int, int]) -> list[int]:
        return [numerators.get(n, 0) for n in range(max(numerators) + 1)]

    first = dense(left)
    return dict(enumerate(convolve(first, first if right is left else dense(right))))


def _packed_work(degree: int, bits: float) -> float:
    return (degree + 1) * (_WORK_PER_PACKED_BIT * bits + 8 * _WORK_PER_TERM)


def _pairwise_work(pairs: int, left_bits: float, right_bits: float) -> float:
    shorter, longer = sorted((left_bits / 64 + 1, right_bits / 64 + 1))
    return pairs * (_WORK_PER_TERM + longer * (1 + min(shorter, 6 * math.sqrt(shorter))))


@dataclass(frozen=True, slots=True)
class Forecast:
    """Bounds on the result of the same operations on `Terms`. One past a limit cannot be made."""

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
