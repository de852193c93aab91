"""Sparse polynomials in named variables, with exact coefficients."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import singledispatch
from types import MappingProxyType

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from rnnir.ir.algebra import from_fmpq, over_one_denominator, to_fmpq
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.errors import InputError
from rnnir.ir.notation import read_form, read_sum, write_sum
from rnnir.ir.ranges import ORIGIN
from rnnir.ir.rational import ONE, ZERO, Interval, Q, magnitude_sum, to_fraction, total
from rnnir.ir.targets.base import Clause, Notation, Point, Sides, Target

MAX_DEGREE = 100_000
"""A contract writes out no polynomial of a higher degree."""

Monomial = tuple[tuple[str, int], ...]
"""(variable, exponent) pairs, sorted by variable, with positive exponents."""


class Polynomial(Target):
    """An immutable sum of monomials. Zero coefficients are never stored."""

    __slots__ = ("_dense", "_terms")
    keyword = "target"

    def __init__(self, terms: Mapping[Monomial, Q]) -> None:
        self._terms = {monomial: Q(c) for monomial, c in terms.items() if c}
        self._dense: tuple[str, list[int], int] | None = None  # for `value_at`, once it is asked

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

    @staticmethod
    def from_flint(p: fmpq_mpoly, names: Sequence[str]) -> Polynomial:
        """`names` are those of p's variables, in order."""
        return Polynomial(
            {
                tuple(sorted((x, int(n)) for x, n in zip(names, powers, strict=True) if n)): c
                for powers, c in zip(p.monoms(), map(from_fmpq, p.coeffs()), strict=True)
            }
        )

    def to_flint(self, names: Sequence[str]) -> fmpq_mpoly:
        """In these variables, which include its own."""
        terms = ((dict(monomial), to_fmpq(c)) for monomial, c in self._terms.items())
        ring = fmpq_mpoly_ctx.get(("x", len(names)))
        return ring.from_dict({tuple(powers.get(x, 0) for x in names): c for powers, c in terms})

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

    def value_at(self, point: Point) -> Q:
        if not self._dense and len(self.variables) == 1 and 64 < 8 * len(self._terms) > self.degree:
            self._dense = self.variables[0], *over_one_denominator(self.dense())
        if self._dense:
            name, numerators, denominator = self._dense
            return _horner(numerators, point[name]) / denominator
        return total(
            math.prod((point[name] ** exponent for name, exponent in monomial), start=c)
            for monomial, c in self._terms.items()
        )

    def range_on(self, box: Sides) -> Interval:
        """By its Chebyshev series in one variable, and otherwise term by term."""
        if len(names := self.variables) == 1:
            side = box[names[0]]
            middle, *waves = to_chebyshev(substitute_affine(self.dense(), side.radius, side.centre))
            return Interval.point(middle) + Interval.symmetric(magnitude_sum(waves))
        return sum((_range_of(term, box) * c for term, c in self._terms.items()), ORIGIN)

    def stays_within(self, box: Sides, span: Interval) -> bool | None:
        """Only in several variables can this be undecided."""
        from rnnir.ir.bernstein import is_never_negative  # it needs numpy

        if (is_within := self.surely_within(box, span)) or not self.variables:
            return is_within
        sides = {name: box[name] for name in self.variables}
        gaps = Polynomial.constant(span.hi) - self, self - Polynomial.constant(span.lo)
        verdicts = [is_never_negative(gap.terms, sides) for gap in gaps]
        return False if False in verdicts else None if None in verdicts else True

    def rename(self, names: Mapping[str, str]) -> Polynomial:
        return Polynomial(
            {
                tuple(sorted((names[name], exponent) for name, exponent in monomial)): c
                for monomial, c in self._terms.items()
            }
        )

    def substitute(self, values: Mapping[str, Polynomial]) -> Polynomial:
        """Put a polynomial in the place of every variable."""
        if self.degree <= 1:  # flint would pay for every variable in every term
            one = Polynomial.constant(ONE)
            return Polynomial.combine(
                (c, values[x[0][0]] if x else one) for x, c in self._terms.items()
            )
        old = self.variables
        if len(self._terms) == 1 and all(len(values[name]._terms) == 1 for name in old):
            ((monomial, c),) = self._terms.items()  # a product of monomials needs no flint either
            exponents: Counter[str] = Counter()
            for name, n in monomial:
                ((factors, scale),) = values[name]._terms.items()
                c *= scale**n
                exponents.update({x: k * n for x, k in factors})
            return Polynomial({tuple(sorted(exponents.items())): c})
        new = sorted({name for variable in old for name in values[variable].variables}) or ["x"]
        composed = self.to_flint(old).compose(*(values[name].to_flint(new) for name in old))
        return Polynomial.from_flint(composed, new)

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.combine([(ONE, self), (ONE, other)])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return Polynomial.combine([(ONE, self), (-ONE, other)])

    def __mul__(self, other: Polynomial) -> Polynomial:
        names = sorted({*self.variables, *other.variables})
        return Polynomial.from_flint(self.to_flint(names) * other.to_flint(names), names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self._terms == other._terms

    def __hash__(self) -> int:
        return hash(frozenset(self._terms.items()))

    def formula(self, notation: Notation) -> str:
        """Lowest degree first."""
        text = ""
        for monomial in sorted(self._terms, key=lambda monomial: (_degree(monomial), monomial)):
            c = self._terms[monomial]
            factors = [
                notation.variable(x) + notation.raised.format(n) * (n > 1) for x, n in monomial
            ]
            if abs(c) != 1 or not factors:
                factors.insert(0, notation.number(abs(c)))
            text += (" - " if c < 0 else " + ") if text else ("-" if c < 0 else "")
            text += notation.times.join(factors)
        return text or "0"

    def clauses(self, notation: Notation) -> Iterator[Clause]:
        yield Clause(self.formula(notation))

    @property
    def text(self) -> str:
        """As the IR writes it, exactly."""
        return write_sum(
            (c, "*".join(f"{name}^{exponent}" for name, exponent in monomial))
            for monomial, c in sorted(self._terms.items())
        )

    @staticmethod
    def from_text(text: str) -> Polynomial:
        p = Polynomial.combine((c, Polynomial({_read(term): ONE})) for c, term in read_sum(text))
        if p.degree > MAX_DEGREE:
            raise InputError(f"the target's degree is past the limit of {MAX_DEGREE:,}")
        return p

    def lines(self) -> Iterator[str]:
        yield f"target {self.text}"

    @classmethod
    def read(cls, rest: str, lines: Iterator[str]) -> Polynomial:
        return cls.from_text(rest)


@singledispatch
def parts_of(target: Target) -> tuple[Polynomial, ...]:
    """The polynomial that it equals, or its numerator and denominator, or else nothing."""
    return ()


@parts_of.register
def _(target: Polynomial) -> tuple[Polynomial, ...]:
    return (target,)


def as_polynomial(target: Target) -> Polynomial | None:
    return parts[0] if len(parts := parts_of(target)) == 1 else None


def divides(target: Target) -> bool:
    return len(parts_of(target)) == 2


def polynomial_at(target: Target, x: Q) -> Polynomial:
    """The piece that holds from x on, for a caller that can work with polynomials alone."""
    if not (polynomial := as_polynomial(piece := target.piece_at(x))):
        raise InputError(f"the target must be a polynomial or pieces, and is a {piece.keyword}")
    return polynomial


def fraction_of(target: Target) -> tuple[Polynomial, Polynomial]:
    """The numerator and denominator of a target that has parts. A polynomial stands over 1."""
    top, *bottom = parts_of(target)
    return top, bottom[0] if bottom else Polynomial.constant(ONE)


def _horner(coefficients: Sequence[int], x: Q) -> Q:
    """In integers. A float's denominator only shifts, which takes a quarter of flint's time."""
    shift = (x.denominator & -x.denominator).bit_length() - 1
    top, odd, value, scale = x.numerator, x.denominator >> shift, 0, 1
    for n, c in enumerate(reversed(coefficients)):
        value, scale = value * top + (c * scale << n * shift), scale * odd
    return Q(value, x.denominator ** (len(coefficients) - 1))


def _degree(monomial: Monomial) -> int:
    return sum(exponent for _, exponent in monomial)


def _range_of(monomial: Monomial, box: Sides) -> Interval:
    result = Interval.point(ONE)
    for name, n in monomial:
        side = box[name]
        powers = [x**n for x in (side.lo, side.hi, ZERO) if x in side]
        result = result * min(powers) | result * max(powers)
    return result


def _read(symbol: str) -> Monomial:
    exponents: dict[str, int] = {}
    for factor in symbol.split("*") if symbol else ():
        name, exponent = read_form(r"(\$[0-9]+)\^([1-9][0-9]{0,8})", factor, "$INPUT^POWER")
        exponents[name] = exponents.get(name, 0) + int(exponent)
    return tuple(sorted(exponents.items()))
