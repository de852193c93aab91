"""scipy's splines, converted exactly. They are only inspected, so scipy is never imported."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from rnnir.frontend import limits
from rnnir.frontend.lists import Reading, from_coefficients, read_coefficients
from rnnir.frontend.objects.classes import class_among
from rnnir.frontend.objects.own_values import checked
from rnnir.frontend.pieces import joined, require_pieces
from rnnir.ir import InputError, Q
from rnnir.ir.bases import substitute_affine
from rnnir.ir.errors import located
from rnnir.ir.rational import ZERO, total

Parts = Iterator[tuple[Q, Q, list[Q]]]
"""The two ends of each piece, and its coefficients in powers of the distance from the first."""


def spline_kind(value: object) -> str | None:
    """CubicSpline, PchipInterpolator and their kin are PPolys."""
    return class_among(value, "scipy", ("PPoly", "BPoly", "BSpline", "UnivariateSpline"))


def read_spline(spline: Any) -> list[Reading]:
    """One reading for each of the spline's outputs."""
    return [_checked(reading, spline, n) for n, reading in enumerate(_from_fields(spline))]


def _checked(reading: Reading, spline: Any, output: int) -> Reading:
    """scipy may give a breakpoint to another piece, or hold knots that it does not show."""

    def call(points: list[float]) -> Any:
        values = spline(points)
        return values if values.ndim == 1 else values.take(output, axis=1 - spline.axis)

    ends = list(map(float, reading.polynomial.breakpoints))
    inside = [a + share * (b - a) for a, b in pairwise(ends) for share in (0.3, 0.8)]
    advice = "leave that point out of the domain, or give a PPoly or BSpline with rising knots"
    return checked(reading, call, lambda domain: ends + inside, 1e-9, advice)


def _from_fields(spline: Any) -> list[Reading]:
    kind = spline_kind(spline)
    if kind == "UnivariateSpline":  # it gives each end knot only once
        knots, c = list(spline.get_knots()), spline.get_coeffs()
        k = len(c) - len(knots) + 1
        return [_from_parts(_b_spline(knots[:1] * k + knots + knots[-1:] * k, c, k))]
    c, own_axes = spline.c, 1 if kind == "BSpline" else 2
    if c.ndim > own_axes + 1 or not c.size:
        shape = c.shape[own_axes:]
        raise InputError(f"a spline's values must be numbers or vectors, not of shape {shape}")
    columns = [c] if c.ndim == own_axes else [c[..., n] for n in range(c.shape[-1])]
    limits.require_within(limits.MAX_OUTPUTS, len(columns), "there are {} outputs")
    limits.require_within(limits.MAX_TERMS, c.size, "the spline has {} coefficients")
    if kind == "BSpline":
        return [_from_parts(_b_spline(spline.t, column, spline.k)) for column in columns]
    return [_from_parts(_local(spline.x, column, kind == "BPoly")) for column in columns]


def _local(x: Any, c: Any, is_bernstein: bool) -> Parts:
    """Column j of c is piece j: highest power first, or in Bernstein's basis."""
    k = len(c) - 1
    _require_size(len(x) - 1, k, cost=4)
    for (start, stop), column in zip(pairwise(read_coefficients(x)), c.T, strict=True):
        if start == stop:  # PPoly.from_spline keeps the repeated knots
            continue
        b = read_coefficients(column)
        if is_bernstein:  # the n-th forward difference, times (k choose n)/width^n
            differences = (
                total((-1) ** (n - i) * math.comb(n, i) * b[i] for i in range(n + 1))
                for n in range(k + 1)
            )
            width = stop - start
            yield start, stop, [math.comb(k, n) * d / width**n for n, d in enumerate(differences)]
        else:
            yield start, stop, b[::-1]


def _b_spline(knots: Any, coefficients: Any, k: int) -> Parts:
    """De Boor's recurrence, on polynomials in s = x - t_j. The domain is [t_k, t_n]."""
    n = len(knots) - k - 1
    _require_size(n - k, k, cost=6)
    t, c = read_coefficients(knots), read_coefficients(coefficients[:n])
    for j in range(k, n):
        if t[j] == t[j + 1]:
            continue
        d = {i: [c[i]] for i in range(j - k, j + 1)}
        for span in range(k, 0, -1):
            for i in range(j, j - span, -1):  # d_i ← d_(i-1) + (x - t_i)·slope
                width = t[i + span] - t[i]
                slope = [(b - a) / width for a, b in zip(d[i - 1], d[i], strict=True)]
                terms = zip([*d[i - 1], ZERO], [*slope, ZERO], [ZERO, *slope], strict=True)
                d[i] = [a + (t[j] - t[i]) * same + raised for a, same, raised in terms]
        yield t[j], t[j + 1], d[j]


def _require_size(pieces: int, degree: int, cost: int) -> None:
    """Converting a piece takes about degree^cost operations, since its numbers grow too."""
    require_pieces(pieces)
    work = pieces * (degree + 1) ** cost
    limits.require_within(limits.MAX_EXPANSION_WORK, work, "converting takes {} operations")


def _from_parts(parts: Parts) -> Reading:
    with located("in the spline"):
        pieces = list(parts)
    if not pieces:
        raise InputError("the spline's domain is empty")
    breakpoints = [pieces[0][0], *(stop for _, stop, _ in pieces)]
    readings = [
        from_coefficients(substitute_affine(local, Q(1), -start), "lowest-first")
        for start, _, local in pieces
    ]
    step = 1 if breakpoints[0] < breakpoints[-1] else -1
    return joined(breakpoints[::step], readings[::step])
