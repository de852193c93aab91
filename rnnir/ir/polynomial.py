"""Sparse polynomials in named variables, with exact coefficients."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache
from types import MappingProxyType

from rnnir.ir.errors import InputError
from rnnir.ir.rational import ONE, ZERO, Q, show, to_fraction, total

Monomial = tuple[tuple[str, int], ...]
"""(variable, exponent) pairs, sorted by variable, with positive exponents."""


class Polynomial:
    """An immutable sum of monomials. Zero coefficients are never stored."""

    __slots__ = ("_terms",)

    def __init__(self, terms: Mapping[Monomial, Q]) -> None:
        self._terms = {monomial: Q(c) for monomial, c in terms.items() if c}

    @staticmethod
    def constant(value: Q) -> Polynomial:
        return Polynomial({(): value})

    @staticmethod
    def variable(name: str) -> Polynomial:
        return Polynomial({((name, 1),): ONE})

    @staticmethod
    def from_coefficients(coefficients: Iterable[Q], variable: str = "x") -> Polynomial:
        """The polynomial with these coefficients, lowest degree first."""
        return Polynomial({((variable, n),) if n else (): c for n, c in enumerate(coefficients)})

    @staticmethod
    def combine(weighted: Iterable[tuple[Q, Polynomial]]) -> Polynomial:
        """Σ weight·polynomial, in time linear in the number of terms."""
        terms: dict[Monomial, Q] = {}
        for weight, polynomial in weighted:
            for monomial, c in polynomial._terms.items():
                terms[monomial] = terms.get(monomial, ZERO) + weight * c
        return Polynomial(terms)

    @property
    def terms(self) -> Mapping[Monomial, Q]:
        return MappingProxyType(self._terms)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(sorted({name for monomial in self._terms for name, _ in monomial}))

    @property
    def degree(self) -> int:
        """The total degree; 0 for the zero polynomial."""
        return max(map(_degree, self._terms), default=0)

    @property
    def coefficients(self) -> tuple[Fraction, ...]:
        """The coefficients of a polynomial in one variable, lowest degree first."""
        return tuple(map(to_fraction, self.dense()))

    def dense(self) -> list[Q]:
        """`coefficients` in the IR's own number type."""
        if len(self.variables) > 1:
            raise InputError("a polynomial in several variables has no list of coefficients")
        coefficients = [ZERO] * (self.degree + 1)
        for monomial, c in self._terms.items():
            coefficients[_degree(monomial)] = c
        return coefficients

    def value_at(self, point: Mapping[str, Q]) -> Q:
        """The exact value: the yardstick for a network's error, never a network's output."""
        return total(
            math.prod((point[name] ** exponent for name, exponent in monomial), start=c)
            for monomial, c in self._terms.items()
        )

    def rename(self, names: Mapping[str, str]) -> Polynomial:
        """Give the variables other names, which must be distinct."""
        return Polynomial(
            {
                tuple(sorted((names[name], exponent) for name, exponent in monomial)): c
                for monomial, c in self._terms.items()
            }
        )

    def substitute(self, values: Mapping[str, Polynomial]) -> Polynomial:
        """Put a polynomial in the place of every variable."""

        @cache
        def power(name: str, exponent: int) -> Polynomial:
            if exponent == 1:
                return values[name]
            return power(name, exponent // 2) * power(name, exponent - exponent // 2)

        one = Polynomial.constant(ONE)
        return Polynomial.combine(
            (c, math.prod((power(*factor) for factor in monomial), start=one))
            for monomial, c in self._terms.items()
        )

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.combine([(ONE, self), (ONE, other)])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return Polynomial.combine([(ONE, self), (-ONE, other)])

    def __mul__(self, other: Polynomial) -> Polynomial:
        terms: dict[Monomial, Q] = {}
        for left, a in self._terms.items():
            for right, b in other._terms.items():
                monomial = _product(left, right)
                terms[monomial] = terms.get(monomial, ZERO) + a * b
        return Polynomial(terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self._terms == other._terms

    def __hash__(self) -> int:
        return hash(frozenset(self._terms.items()))

    def __str__(self) -> str:
        """Lowest degree first, with coefficients as `show` writes them."""
        text = ""
        for monomial in sorted(self._terms, key=lambda monomial: (_degree(monomial), monomial)):
            c = self._terms[monomial]
            factors = [name if n == 1 else f"{name}^{n}" for name, n in monomial]
            if abs(c) != 1 or not factors:
                factors.insert(0, show(abs(c)))
            text += (" - " if c < 0 else " + ") if text else ("-" if c < 0 else "")
            text += "*".join(factors)
        return text or "0"

    def __repr__(self) -> str:
        return f"<Polynomial {self}>"


def _degree(monomial: Monomial) -> int:
    return sum(exponent for _, exponent in monomial)


def _product(left: Monomial, right: Monomial) -> Monomial:
    exponents = dict(left)
    for name, exponent in right:
        exponents[name] = exponents.get(name, 0) + exponent
    return tuple(sorted(exponents.items()))
