"""Enclose a target on boxes, by Taylor's formula with coefficients from Chebyshev series."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rnnir.certifier.model import EPSILON, FLOOR, ROOM
from rnnir.ir import Polynomial, Q, Target
from rnnir.ir.bases import substitute_affine, to_chebyshev
from rnnir.ir.rational import ZERO, float_above, magnitude_sum, power_of_two_above, to_float
from rnnir.ir.targets.polynomial import divides, parts_of, polynomial_at

Reals = NDArray[np.float64]

ORDER = 6
"""That of the remainder."""

MAPPING = 8 * EPSILON
"""Covers the rounding of v = (x - centre)/radius, and of a box's half-width in v."""


class Expansion:
    """p(x) = P(v) for x from `first` to `last`, where |v| ≤ 1. Series k is that of P^(k)/k!."""

    def __init__(
        self, polynomial: Polynomial, first: float, last: float, require_time: Callable[[], None]
    ) -> None:
        self._centre = first / 2 + last / 2
        reach = max(Q(last) - Q(self._centre), Q(self._centre) - Q(first))
        self._radius = float_above(reach) or 1.0
        on_unit = substitute_affine(polynomial.dense(), Q(self._radius), Q(self._centre))
        require_time()
        series, rounded, peaks = to_chebyshev(on_unit), [], []
        for k in range(ORDER + 1):
            require_time()
            series = [c / k for c in _derivative(series)] if k else series
            rounded.append([to_float(c) for c in series])
            peaks.append([float_above(magnitude_sum(series))])
        self._series, self._peaks = np.array(rounded).T[:, :, None], np.array(peaks)

    def at(self, x: Reals) -> tuple[Reals, Reals]:
        """p(x), and a bound on its error."""
        (value,), (error,) = self._clenshaw(x, 1)
        return value, (error + MAPPING * self._peaks[1]) * ROOM

    def on(self, mid: Reals, half: Reals) -> tuple[Reals, Reals, Reals]:
        """c, s and r, such that p(mid + half·ξ) is within r of c + s·ξ."""
        D, error = self._clenshaw(mid, ORDER)
        width = half / self._radius
        w = width + MAPPING
        rest = self._peaks[ORDER]
        for k in reversed(range(ORDER)):
            rest = rest * w + error[k] + (abs(D[k]) if k > 2 else 0)
        bend = D[2] * w * w / 2  # the quadratic term lies between 0 and twice this
        c = D[0] + bend
        r = rest + abs(bend) + MAPPING * abs(D[1]) + EPSILON * abs(c)
        return c, D[1] * width, r * ROOM

    def _clenshaw(self, x: Reals, count: int) -> tuple[Reals, Reals]:
        """The first `count` series at v, and their errors.

        A rounding in b_n = c_n + 2v·b_(n+1) - b_(n+2) acts like a change of c_n, and |T_n| ≤ 1.
        """
        v = np.clip((x - self._centre) / self._radius, -1, 1)
        last = older = sizes = np.zeros((count, len(x)))
        twice = 2 * v
        for n in reversed(range(len(self._series))):
            last, older = self._series[n, :count] + (twice if n else v) * last - older, last
            sizes = sizes + abs(last)
        return last, EPSILON * (self._peaks[:count] + 5 * sizes) + FLOOR


class QuotientExpansion:
    """P/Q, from the expansions of both. A bound is infinite where Q's enclosure holds 0."""

    def __init__(
        self, quotient: Target, first: float, last: float, require_time: Callable[[], None]
    ) -> None:
        (p, q), ends = parts_of(quotient), (Q(first), Q(last))
        size = max(abs(q.value_at(dict.fromkeys(q.variables, x))) for x in ends)
        scaled = (Polynomial.combine([(1 / power_of_two_above(size), part)]) for part in (p, q))
        self._top, self._bottom = (Expansion(part, first, last, require_time) for part in scaled)

    def at(self, x: Reals) -> tuple[Reals, Reals]:
        (p, p_error), (q, q_error), flat = self._top.at(x), self._bottom.at(x), np.zeros(len(x))
        value, _, error = _divided((p, flat, p_error), (q, flat, q_error))
        return value, error

    def on(self, mid: Reals, half: Reals) -> tuple[Reals, Reals, Reals]:
        return _divided(self._top.on(mid, half), self._bottom.on(mid, half))


def expanded(
    target: Target, first: float, last: float, require_time: Callable[[], None]
) -> Expansion | QuotientExpansion:
    """The target on one segment."""
    if divides(target):
        return QuotientExpansion(target, first, last, require_time)
    return Expansion(polynomial_at(target, Q(first)), first, last, require_time)


@np.errstate(all="ignore")
def _divided(
    top: tuple[Reals, Reals, Reals], bottom: tuple[Reals, Reals, Reals]
) -> tuple[Reals, Reals, Reals]:
    """c, s and r for P/Q, from those for P and Q. The error is (P - (c + s·ξ)·Q)/Q.

    c and s cancel its constant and linear terms but for their rounding, and s·Q's slope·ξ² is left.
    """
    (p, p_slope, p_rest), (q, q_slope, q_rest) = top, bottom
    c = p / q
    s = (p_slope - c * q_slope) / q
    size, reach = abs(c) + abs(s), abs(q) + abs(q_slope)
    rounding = 4 * EPSILON * (abs(p) + abs(p_slope) + size * reach) + FLOOR * (1 + reach)
    left = abs(s * q_slope) + p_rest + size * q_rest + rounding
    least = abs(q) * (1 - 4 * EPSILON) - (abs(q_slope) + q_rest) * ROOM
    r = left / least * ROOM + FLOOR
    is_known = (least > 0) & np.isfinite(r)
    return np.where(is_known, c, 0), np.where(is_known, s, 0), np.where(is_known, r, np.inf)


def _derivative(series: list[Q]) -> list[Q]:
    """Of a Chebyshev series, at the same length: d_(n-1) = d_(n+1) + 2n·c_n, and d_0 is halved."""
    result = [ZERO] * (len(series) + 1)
    for n in reversed(range(1, len(series))):
        result[n - 1] = result[n + 1] + 2 * n * series[n]
    result[0] /= 2
    return result[:-1]
