"""Ways to compute a polynomial from squarings. docs/constructions.md derives them.

A *recipe* adds Σ c_n·T_n(u) to a circuit, for any form u within [-1, 1].
"""

from collections.abc import Callable, Sequence
from functools import reduce

from scipy.fft import dct

from rnnir.constructions.series import Monomials, Series
from rnnir.constructions.staged.circuit import Circuit, shortened_up
from rnnir.ir import Affine, Q
from rnnir.ir.algebra import from_poly, to_poly
from rnnir.ir.bases import from_chebyshev, trimmed
from rnnir.ir.rational import ONE, ZERO, magnitude_sum, power_of_two_above

Recipe = Callable[[Circuit, Sequence[Q], Affine], Affine]


def blocks(circuit: Circuit, c: Sequence[Q], u: Affine, k: int) -> Affine:
    """Paterson and Stockmeyer: Σ q_j·T_j(T_k), with q_j of degree k, at two squarings a block."""
    giant = circuit.chebyshev(k, u)
    return Affine.sum(
        circuit.product(circuit.series(q, u), series_bound(q), circuit.chebyshev(j, giant))
        for j, q in enumerate(_split(c, k))
    )


def folded_blocks(circuit: Circuit, c: Sequence[Q], u: Affine, k: int) -> Affine:
    """The same at one squaring a block. With G_j = T_j(T_k) and |B| ≥ |q|, from j = 2 on:

        q·G_j = 2B·((q/B + G_j)/2)² - q²/2B - B·(1 + G_2j)/4

    The q² terms join the first two blocks, and the G_2j terms make one series in T_k. Near
    T_k = ±1 all G_j magnify rounding alike, so B changes sign from block to block to cancel it.
    """
    q, giant = _split(c, k), circuit.chebyshev(k, u)
    m = len(q) - 1
    low, high = [ZERO] * (2 * k + 1), [ZERO] * (2 * m + 1)
    squares = []
    for j, block in enumerate(q):
        if j < 2:
            _add(low, ONE, _times_chebyshev(block, j * k))
        elif any(block):
            B = series_bound(block) * (-1) ** j.bit_count()
            argument = (circuit.series(block, u) / B + circuit.chebyshev(j, giant)) / 2
            squares.append(2 * B * circuit.square(argument))
            _add(low, -1 / (2 * B), _squared(block))
            high[0] -= B / 4
            high[2 * j] -= B / 4
    correction = blocks(circuit, high, giant, m) if m > 5 else circuit.series(high, giant)
    return Affine.sum([*squares, blocks(circuit, low, u, k), correction])


def completed_square(circuit: Circuit, c: Sequence[Q], u: Affine) -> Affine:
    """A quartic from two squarings: a₄·(u² + h·u)² and a quadratic, where h = a₃/2a₄."""
    a = from_chebyshev(trimmed(c))
    if len(a) != 5:
        return circuit.series(c, u)
    h, u2 = a[3] / (2 * a[4]), circuit.square(u)
    scale = power_of_two_above(1 + abs(h))
    top = a[4] * scale**2 * circuit.square((u2 + h * u) / scale)
    return top + (a[2] - a[4] * h**2) * u2 + a[1] * u + a[0]


def nested(circuit: Circuit, target: Series, order: Sequence[str], recipe: Recipe) -> Affine:
    """Several variables: Σ q_n·T_n(u) for the first variable u, and the same for each q_n.

    In a costly expansion, cofactors that are multiples of each other share one circuit. In any
    other, each gets the bounds that suit its own scale.
    """
    known: dict[tuple[Series, Q], Affine] = {}

    def multiple(scale: Q, series: Series) -> Affine:
        key = series, ONE if target.is_costly else scale
        if key in known:
            return scale * known[key]
        name = next(name for name in order if name in series.variables)
        u, cofactors = Affine.read(name, 0), series.cofactors(name)
        alone, products = [ZERO] * (max(cofactors) + 1), []
        for n, (factor, q) in cofactors.items():
            if q.variables:
                inner, bound = multiple(scale * factor, q), abs(scale * factor) * q.norm
                products.append(circuit.product(inner, bound, circuit.chebyshev(n, u)))
            else:
                alone[n] = scale * factor
        form = Affine.sum([recipe(circuit, alone, u), *products])
        known[key] = form / scale
        return form

    return multiple(ONE, target) if target.variables else Affine.of(target.chebyshev[0])


class Powers:
    """Monomials by repeated squaring.

    An odd power u^(2m+1) is u^m·u^(m+1) if `balanced`, which shares more, and otherwise u·u^2m.
    """

    def __init__(self, circuit: Circuit, balanced: bool) -> None:
        self._circuit, self._balanced = circuit, balanced
        self._known: dict[tuple[Affine, int], Affine] = {}

    def power(self, u: Affine, n: int) -> Affine:
        if n <= 1:
            return u if n else Affine.of(1)
        if (u, n) not in self._known:
            circuit, low = self._circuit, self.power(u, n // 2)
            if n % 2 == 0:
                form = circuit.square(low)
            elif self._balanced:
                form = circuit.neighbours(low, self.power(u, n // 2 + 1))
            else:
                form = circuit.product(circuit.square(low), ONE, u)
            self._known[u, n] = form
        return self._known[u, n]

    def polynomial(self, monomials: Monomials) -> Affine:
        def times(form: Affine, factor: tuple[str, int]) -> Affine:
            name, n = factor
            return self._circuit.product(form, ONE, self.power(monomials.forms[name], n))

        terms = sorted(monomials.polynomial.terms.items())
        return Affine.combine((c, reduce(times, term, Affine.of(1))) for term, c in terms)


def series_bound(series: Sequence[Q]) -> Q:
    """A short binary fraction that is at least max|Σ c_n·T_n| on [-1, 1], and not much more.

    At the M zeros of T_M, a polynomial of degree n < M reaches at least cos(nπ/2M) of its maximum
    (Ehlich and Zeller). With M ≥ 8n that is above 0.98, and the factor 33/32 also covers rounding.
    """
    bound = magnitude_sum(series)
    if not bound:
        return bound
    values = dct(
        [float(c / bound) / (2 if n else 1) for n, c in enumerate(series)], 3, 8 * len(series)
    )
    return shortened_up(bound * min(ONE, Q(float(abs(values).max())) * Q(33, 32)))


def _split(series: Sequence[Q], k: int) -> list[list[Q]]:
    """The blocks q_j, from T_(jk+i) = 2·T_i·T_jk - T_(jk-i) for 0 < i ≤ k."""
    c = trimmed(series)
    q = [[ZERO] * (k + 1) for _ in range(max(len(c) - 2, 0) // k + 1)]
    for n in range(len(c) - 1, k, -1):
        if c[n]:
            j = (n - 1) // k
            q[j][n - j * k] = 2 * c[n]
            c[2 * j * k - n] -= c[n]
    q[0] = c[: k + 1]
    return q


def _times_chebyshev(series: Sequence[Q], n: int) -> list[Q]:
    """By 2·T_i·T_n = T_(n+i) + T_|n-i|."""
    result = [ZERO] * (len(series) + n)
    for i, c in enumerate(series):
        result[n + i] += c / 2
        result[abs(n - i)] += c / 2
    return result


def _squared(series: Sequence[Q]) -> list[Q]:
    """With T_n = (zⁿ + z⁻ⁿ)/2 a product of series is a convolution."""
    laurent = to_poly([*series[:0:-1], 2 * series[0], *series[1:]])
    terms = 2 * len(series) - 1
    centre, *outer = from_poly((laurent * laurent).right_shift(terms - 1) / 2, terms)
    return [centre / 2, *outer]


def _add(into: list[Q], factor: Q, series: Sequence[Q]) -> None:
    for n, c in enumerate(series):
        into[n] += factor * c
