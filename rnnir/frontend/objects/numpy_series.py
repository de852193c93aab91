"""numpy's polynomials in every basis, converted exactly."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gmpy2

from rnnir.frontend import limits
from rnnir.frontend.domains import read_interval
from rnnir.frontend.lists import Reading, read_coefficients
from rnnir.frontend.objects.classes import class_among
from rnnir.frontend.objects.own_values import require_own_values
from rnnir.frontend.text.expansion import expand
from rnnir.frontend.text.numerals import read_number
from rnnir.frontend.text.syntax import Expression, Node
from rnnir.ir import Interval, Polynomial, Q
from rnnir.ir.bases import from_chebyshev, trimmed

# (a, b, k) in B_(n+1) = (a·u + b)·B_n - k·B_(n-1). Legendre's and Laguerre's B_n is n! times the
# basis polynomial, which keeps the recurrence in integers.
_RECURRENCES: dict[str, Callable[[int], tuple[int, int, int]]] = {
    "Legendre": lambda n: (2 * n + 1, 0, n * n),
    "Laguerre": lambda n: (-1, 2 * n + 1, n * n),
    "Hermite": lambda n: (2, 0, 2 * n),
    "HermiteE": lambda n: (1, 0, n),
}
_KINDS = ("poly1d", "Polynomial", "Chebyshev", *_RECURRENCES)


def numpy_kind(value: object) -> str | None:
    return class_among(value, "numpy", _KINDS)


def read_numpy(series: Any) -> Reading:
    """A subclass need not answer from its coefficients, and those of scipy.special do not."""
    reading = _from_fields(series)

    def require_valid_on(domain: Interval) -> None:
        lo, hi = domain.floats
        points = (lo + (hi - lo) * math.sin(n * math.pi / 64) ** 2 for n in range(33))
        advice = "pass a series of numpy.polynomial, such as Chebyshev.interpolate(p, degree)"
        require_own_values(reading, lambda xs: map(series, xs), points, 1e-11, advice)

    is_plain = series.__call__.__module__.startswith("numpy")
    return reading if is_plain else replace(reading, require_valid_on=require_valid_on)


def _from_fields(series: Any) -> Reading:
    kind = str(numpy_kind(series))
    coefficients = trimmed(read_coefficients(series.coef[:: -1 if kind == "poly1d" else 1]))
    limits.require_degree(len(coefficients) - 1)
    if kind == "poly1d":
        polynomial = Polynomial.from_coefficients(coefficients, series.variable)
        return Reading(polynomial, (series.variable,), is_nameless=True)

    lo, hi, start, stop = map(read_number, (*series.domain, *series.window))
    domain = read_interval(sorted((lo, hi)))
    scale = (stop - start) / (hi - lo)
    variable = Node("variable", name=series.symbol)
    u = Node("sum", (_number(start - scale * lo), Node("product", (_number(scale), variable))))
    if (lo, hi) == (start, stop):
        u = variable
    root = _estrin(_in_powers(kind, coefficients), u)
    polynomial = expand(Expression(root, (series.symbol,))).target
    return Reading(polynomial, (series.symbol,), domain=domain, is_nameless=True)


def _in_powers(kind: str, series: list[Q]) -> list[Q]:
    """Clenshaw's recurrence on polynomials, in integers over one denominator."""
    if kind == "Polynomial":
        return series
    if kind in ("Legendre", "Laguerre"):
        series = [c / gmpy2.fac(n) for n, c in enumerate(series)]
    denominator = 1
    for c in series:
        denominator = gmpy2.lcm(denominator, c.denominator)
        limits.require_digits(limits.digits_of(Q(denominator)))
    if kind == "Chebyshev":
        return from_chebyshev(series)
    last: list[int] = []
    older: list[int] = []
    for n in reversed(range(len(series))):
        (a, b, _), (_, _, k) = _RECURRENCES[kind](n), _RECURRENCES[kind](n + 1)
        triples = zip([0, *last], [*last, 0], [*older, 0, 0], strict=False)
        last, older = [a * raised + b * same - k * old for raised, same, old in triples], last
        last[0] += series[n].numerator * (denominator // series[n].denominator)
    return [Q(c, denominator) for c in last]


def _estrin(coefficients: list[Q], u: Node) -> Node:
    """Σ c_n·u^n by halves, so that the expansion needs few long products."""
    if len(coefficients) == 1:
        return _number(coefficients[0])
    half = len(coefficients) // 2
    power = Node("power", (u, _number(Q(half))))
    upper = Node("product", (power, _estrin(coefficients[half:], u)))
    return Node("sum", (_estrin(coefficients[:half], u), upper))


def _number(value: Q) -> Node:
    return Node("number", value=value)
