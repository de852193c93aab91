"""A target on the unit box, as sums of monomials and of products of Chebyshev polynomials.

One monomial in several variables can have millions of Chebyshev terms. So nothing is expanded
until it is asked for, and then one variable at a time, with multiples of a cofactor counted once.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from propcache.api import cached_property

from rnnir.ir import Affine, InputError, Interval, Polynomial, Q
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.rational import ONE, ZERO, magnitude_sum, total
from rnnir.ir.targets.polynomial import Monomial

MAX_SERIES_TERMS = 100_000

_COSTLY_TERMS = 2_000
"""An expansion of up to this many terms is cheap enough to be made in any case."""
_FEW_TERMS = 64


@dataclass(frozen=True)
class Monomials:
    """A polynomial whose variables stand for these forms, each of which stays within [-1, 1]."""

    polynomial: Polynomial
    forms: Mapping[str, Affine]

    @cached_property
    def cancels(self) -> bool:
        """Whether the terms add up to over twice the largest value at some corners of the box."""
        terms, ends = self.polynomial.terms, self.forms.items()
        corners = (
            {name: v.bias + (v.weight_sum if name in up else -v.weight_sum) for name, v in ends}
            for up in ({}, self.forms, *map(dict, terms))
        )
        height = max(abs(self.polynomial.value_at(corner)) for corner in corners)
        return magnitude_sum(terms.values()) > 2 * height


@dataclass(eq=False)
class _Family:
    """The cofactors of one target, and how many of them each variable has given."""

    members: dict[Polynomial, Series] = field(default_factory=dict)
    terms: Counter[str] = field(default_factory=Counter)


@dataclass(eq=False)
class Series:
    """One target in x, to be expanded in the variables u = (x - centre)/radius."""

    target: Polynomial
    box: Mapping[str, Interval]
    _family: _Family = field(default_factory=_Family)
    _cofactors: dict[str, dict[int, tuple[Q, Series]]] = field(default_factory=dict)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return self.target.variables

    @cached_property
    def monomials(self) -> Monomials:
        """In powers of u."""
        polynomial = self.target
        for name in self.variables:
            polynomial = self._centred(name, polynomial)
        return Monomials(polynomial, {name: Affine.read(name, 0) for name in self.variables})

    @cached_property
    def sparse(self) -> Monomials | None:
        """A few monomials, where the Chebyshev terms would be many.

        A variable that centring would spread over more terms is only scaled, to x/max|x|. A
        lone variable is always centred: its Chebyshev terms are affordable, and round less.
        """
        if not self.is_costly:
            return None
        if len(self.variables) == 1:
            return self.monomials if len(self.monomials.polynomial.terms) <= _FEW_TERMS else None
        polynomial, forms = self.target, {}
        for name in self.variables:
            domain, u = self.box[name], Affine.read(name, 0)
            count, degree = len(polynomial.terms), max(_split_by(name, polynomial))
            # The terms before and after a shift together number more than the degree.
            if (
                2 * count > degree
                and len((centred := self._centred(name, polynomial)).terms) <= count
            ):
                polynomial, forms[name] = centred, u
            else:
                scaled = partial(substitute_affine, scale=domain.magnitude, offset=ZERO)
                polynomial = _along(name, polynomial, scaled)
                forms[name] = (domain.radius * u + domain.centre) / domain.magnitude
        return Monomials(polynomial, forms) if len(polynomial.terms) <= _FEW_TERMS else None

    @cached_property
    def spread(self) -> int:
        """The most Chebyshev terms that one monomial has."""
        counts = (
            math.prod((n if self.box[name].centre else n // 2) + 1 for name, n in term)
            for term in self.target.terms
        )
        return max(counts, default=0)

    @property
    def is_costly(self) -> bool:
        return self.spread > _COSTLY_TERMS

    @property
    def chebyshev(self) -> list[Q]:
        """The coefficients of T_0(u), T_1(u) and so on, for a target in one variable."""
        if not self.variables:
            return self.target.dense()
        parts = self.cofactors(*self.variables)
        return [parts[n][0] if n in parts else ZERO for n in range(max(parts) + 1)]

    def cofactors(self, name: str) -> dict[int, tuple[Q, Series]]:
        """For each n, what multiplies this variable's T_n: a number and a series in the rest."""
        if name not in self._cofactors:
            expanded = _along(name, self._centred(name, self.target), to_chebyshev)
            parts = _split_by(name, expanded)
            self._family.terms[name] += len(parts)
            _require_few(self._family.terms[name])
            self._cofactors[name] = {n: self._as_multiple(q) for n, q in parts.items()}
        return self._cofactors[name]

    @property
    def norm(self) -> Q:
        """The sum of the Chebyshev coefficients' magnitudes."""
        return self._sums[0]

    @property
    def lipschitz(self) -> Q:
        """In x. The slope of vⁿ is at most n, and that of T_n at most n² (Markov)."""
        if not self.sparse or self.sparse.cancels:
            return self._sums[1]
        return total(
            abs(c) * n * self.sparse.forms[name].weight_sum / self.box[name].radius
            for term, c in self.sparse.polynomial.terms.items()
            for name, n in term
        )

    @cached_property
    def _sums(self) -> tuple[Q, Q]:
        """Σ|c| and Σ|c|·n²/radius, over the Chebyshev terms."""
        if not self.variables:
            return abs(self.target.dense()[0]), ZERO
        name, norm, slope = self.variables[0], ZERO, ZERO
        for n, (factor, rest) in self.cofactors(name).items():
            size, steepness = rest._sums
            norm += abs(factor) * size
            slope += abs(factor) * (steepness + size * n**2 / self.box[name].radius)
        return norm, slope

    def _centred(self, name: str, polynomial: Polynomial) -> Polynomial:
        shift = partial(
            substitute_affine, scale=self.box[name].radius, offset=self.box[name].centre
        )
        return _along(name, polynomial, shift)

    def _as_multiple(self, polynomial: Polynomial) -> tuple[Q, Series]:
        factor = polynomial.terms[min(polynomial.terms)]
        unit = Polynomial.combine([(ONE / factor, polynomial)])
        return factor, self._family.members.setdefault(unit, Series(unit, self.box, self._family))


def _split_by(name: str, polynomial: Polynomial) -> dict[int, Polynomial]:
    """The cofactor of each degree in one variable."""
    cofactors: dict[int, dict[Monomial, Q]] = defaultdict(dict)
    for term, c in polynomial.terms.items():
        degree, rest = _factor_out(name, term)
        cofactors[degree][rest] = c
    return {degree: Polynomial(cofactors[degree]) for degree in sorted(cofactors)}


def _along(name: str, polynomial: Polynomial, convert: Callable[[list[Q]], list[Q]]) -> Polynomial:
    """Apply a change of basis in one variable."""
    fibres: dict[Monomial, dict[int, Q]] = defaultdict(dict)
    for term, c in polynomial.terms.items():
        degree, rest = _factor_out(name, term)
        fibres[rest][degree] = c
    terms: dict[Monomial, Q] = {}
    for rest, fibre in fibres.items():
        for n, c in enumerate(convert([fibre.get(n, ZERO) for n in range(max(fibre) + 1)])):
            if c:
                terms[tuple(sorted((*rest, (name, n)))) if n else rest] = c
        _require_few(len(terms))
    return Polynomial(terms)


def _require_few(terms: int) -> None:
    if terms > MAX_SERIES_TERMS:
        raise InputError(
            f"on its domain, the polynomial has more than the limit of {MAX_SERIES_TERMS:,} "
            "Chebyshev terms"
        )


def _factor_out(name: str, term: Monomial) -> tuple[int, Monomial]:
    return dict(term).get(name, 0), tuple(factor for factor in term if factor[0] != name)
