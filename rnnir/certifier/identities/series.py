"""Polynomials on a box, as series in the products T_j(ξ₁)·T_k(ξ₂)···, where each |ξ| ≤ 1."""

import math
from collections.abc import Sequence
from itertools import product

from flint import fmpz_mpoly_ctx

from rnnir.certifier.identities.spans import Span, above
from rnnir.certifier.identities.system import add_to, minus
from rnnir.certifier.identities.work import NoProof, Work
from rnnir.ir import Polynomial, input_name
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.rational import ONE, ZERO, Q, magnitude_sum, power_of_two_above

Series = dict[tuple[int, ...], Q]
"""The nonzero coefficients, by their degree in each variable."""


def constant(value: Q, variables: int) -> Series:
    return {(0,) * variables: value} if value else {}


def norm(series: Series) -> Q:
    """Σ|coefficient|, which bounds the series on its box."""
    return magnitude_sum(series.values())


def degrees(series: Series) -> list[int]:
    return [max(column) for column in zip(*series, strict=True)]


def series_of(polynomial: Polynomial, box: Sequence[Span], work: Work) -> Series:
    """Convert one variable at a time. Variable number i is the input `$i`."""
    names = [input_name(i) for i in range(len(box))]
    if not set(polynomial.variables) <= set(names):
        raise NoProof("the target has a variable that is no input")
    work.spend(len(polynomial.terms) * (2 + len(box) ** 2 // 4))
    terms = {tuple(dict(m).get(x, 0) for x in names): c for m, c in polynomial.terms.items()}
    for axis, (lo, hi) in enumerate(box):
        lines: dict[tuple[int, ...], dict[int, Q]] = {}
        for key, c in terms.items():
            lines.setdefault(key[:axis] + key[axis + 1 :], {})[key[axis]] = c
        terms = {}
        for others, line in lines.items():
            length = max(line) + 1
            work.spend(20 + length**2 * (1 + length // 256))
            powers = [line.get(n, ZERO) for n in range(length)]
            series = to_chebyshev(substitute_affine(powers, (hi - lo) / 2, (lo + hi) / 2))
            terms |= {(*others[:axis], k, *others[axis:]): c for k, c in enumerate(series) if c}
    return terms


def times(first: Series, second: Series, work: Work) -> Series:
    """By T_j·T_k = (T_(j+k) + T_|j-k|)/2 in each variable.

    So multiply Σ a_j·(w^j + w^-j)/2 by Σ b_k·w^k, and read each w^n as T_|n|.
    """
    short, long = sorted((first, second), key=len)
    if not any(shift := degrees(short)):
        work.spend(2 + len(long))
        return add_to({}, sum(short.values(), ZERO), long)
    halvings = {key: sum(map(bool, key)) for key in short}
    count = sum(2**n for n in halvings.values())
    work.spend(30 + (count + len(long)) * (2 + len(shift)) + count * len(long) // 12)
    mirrored = {
        exponents: c / 2 ** halvings[key]
        for key, c in short.items()
        for exponents in product(*({s + j, s - j} for s, j in zip(shift, key, strict=True)))
    }
    ring = fmpz_mpoly_ctx.get(("w", len(shift)), "lex")
    (a, a_unit), (b, b_unit) = _integers(mirrored), _integers(long)
    laurent = ring.from_dict(a) * ring.from_dict(b)
    work.spend(len(laurent) * (3 + len(shift)))
    folded: dict[tuple[int, ...], int] = {}
    for exponents, c in zip(laurent.monoms(), laurent.coeffs(), strict=True):
        key = tuple([abs(int(n) - s) for n, s in zip(exponents, shift, strict=True)])
        folded[key] = folded.get(key, 0) + int(c)
    unit = a_unit * b_unit
    return {key: c * unit for key, c in folded.items() if c}


def chebyshev_of(argument: Series, degree: int, variables: int, work: Work) -> list[Series]:
    """T_0 to T_degree of a series, by T_(k+1) = 2z·T_k - T_(k-1)."""
    result, twice = [constant(ONE, variables), argument], add_to({}, Q(2), argument)
    while len(result) <= degree:
        result.append(minus(times(twice, result[-1], work), result[-2]))
    return result[: degree + 1]


def shortened(series: Series, bits: int) -> tuple[Series, Q]:
    """Rounded to this many bits of its norm unless it is short, and a bound on what that lost."""
    if all(c.numerator.bit_length() <= bits for c in series.values()):
        return series, ZERO
    step = power_of_two_above(norm(series)) / 2**bits
    result = {key: n * step for key, c in series.items() if (n := round(c / step))}
    return result, above(len(series) * step / 2)


def _integers(terms: Series) -> tuple[dict[tuple[int, ...], int], Q]:
    """The coefficients as whole multiples of one unit."""
    common = math.lcm(*{int(c.denominator) for c in terms.values()})
    whole = {key: int(c.numerator * (common // c.denominator)) for key, c in terms.items()}
    return whole, Q(1, common)
