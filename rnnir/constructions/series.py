"""A target on the unit box, as sums of monomials and of products of Chebyshev polynomials."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from rnnir.ir import InputError, Interval, Polynomial, Q
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.polynomial import Monomial
from rnnir.ir.rational import ZERO, total

MAX_SERIES_TERMS = 100_000


@dataclass(frozen=True)
class Series:
    """One target in the variables u = (x - centre)/radius.

    In `chebyshev`, the factor (u, n) of a term stands for T_n(u) and not for uⁿ.
    """

    monomial: Polynomial
    chebyshev: Polynomial
    lipschitz: Q
    """In x, by Markov's inequality: |T_n'| ≤ n²."""

    @staticmethod
    def of(target: Polynomial, box: Mapping[str, Interval]) -> "Series":
        monomial = target
        for name in target.variables:
            shift = partial(substitute_affine, scale=box[name].radius, offset=box[name].centre)
            monomial = _along(name, monomial, shift)
        chebyshev = monomial
        for name in target.variables:
            chebyshev = _along(name, chebyshev, to_chebyshev)
        lipschitz = total(
            abs(c) * n**2 / box[name].radius
            for term, c in chebyshev.terms.items()
            for name, n in term
        )
        return Series(monomial, chebyshev, lipschitz)


def split_by(name: str, polynomial: Polynomial) -> dict[int, Polynomial]:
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
        if len(terms) > MAX_SERIES_TERMS:
            raise InputError(
                f"on its domain, the polynomial has more than the limit of {MAX_SERIES_TERMS:,} "
                "Chebyshev terms"
            )
    return Polynomial(terms)


def _factor_out(name: str, term: Monomial) -> tuple[int, Monomial]:
    return dict(term).get(name, 0), tuple(factor for factor in term if factor[0] != name)
