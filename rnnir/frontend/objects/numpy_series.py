"""numpy's polynomials in every basis, converted exactly."""

import math
from collections.abc import Callable
from typing import Any

import gmpy2

from rnnir.frontend import limits
from rnnir.frontend.domains import read_interval
from rnnir.frontend.lists import Reading, read_coefficients
from rnnir.frontend.objects.classes import class_among
from rnnir.frontend.objects.own_values import checked
from rnnir.frontend.text.numerals import read_number
from rnnir.frontend.text.products import Forecast
from rnnir.ir import Interval, Polynomial, Q
from rnnir.ir.bases import from_chebyshev, substitute_affine, trimmed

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
    if series.__call__.__module__.startswith("numpy"):
        return _from_fields(series)
    advice = "pass a series of numpy.polynomial, such as Chebyshev.interpolate(p, degree)"
    return checked(_from_fields(series), lambda xs: map(series, xs), _nodes, 1e-11, advice)


def _nodes(domain: Interval) -> list[float]:
    lo, hi = domain.floats
    return [*(lo + (hi - lo) * math.sin(n * math.pi / 64) ** 2 for n in range(32)), hi]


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
    offset, in_window = start - scale * lo, _in_powers(kind, coefficients)
    line = [Forecast.constant(offset), Forecast.constant(scale) * Forecast.variable(0)]
    _ = Forecast.sum(line) ** max(len(in_window) - 1, 1)  # it refuses a size past the limits
    in_x = substitute_affine(in_window, scale, offset)
    polynomial = Polynomial.from_coefficients(in_x, series.symbol)
    return Reading(polynomial, (series.symbol,), domain=domain, is_nameless=True)


def _in_powers(kind: str, series: list[Q]) -> list[Q]:
    """Clenshaw's recurrence on polynomials, in integers over one denominator."""
    if kind in ("Legendre", "Laguerre"):
        series = [c / gmpy2.fac(n) for n, c in enumerate(series)]
    denominator = 1
    for c in series:
        denominator = gmpy2.lcm(denominator, c.denominator)
        limits.require_digits(limits.digits_of(Q(denominator)))
    if kind not in _RECURRENCES:
        return from_chebyshev(series) if kind == "Chebyshev" else series
    last: list[int] = []
    older: list[int] = []
    for n in reversed(range(len(series))):
        (a, b, _), (_, _, k) = _RECURRENCES[kind](n), _RECURRENCES[kind](n + 1)
        triples = zip([0, *last], [*last, 0], [*older, 0, 0], strict=False)
        last, older = [a * raised + b * same - k * old for raised, same, old in triples], last
        last[0] += series[n].numerator * (denominator // series[n].denominator)
    return [Q(c, denominator) for c in last]
