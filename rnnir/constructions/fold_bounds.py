"""How large a polynomial's Chebyshev coefficients can get as the fold strategy halves its cell.

The bounds are worked out in float64, with margins that cover its rounding. docs/constructions.md
shows that they hold at every level, whatever an unsure fold does.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from rnnir.ir import Q
from rnnir.ir.bases import from_chebyshev, substitute_affine, to_chebyshev
from rnnir.ir.rational import ONE, ZERO, magnitude_sum, power_of_two_above

DEPTH = 10
"""The cells are enumerated down to this level."""
_ROUNDING = 2.0**-40
"""Above the relative rounding of DEPTH products with a matrix of order 65, in any order."""
_MARGIN = Q(1, 1024)
"""Added to every bound, as a share of the polynomial's size. It keeps the weights moderate, too."""


@cache
def halving(degree: int) -> list[list[Q]]:
    """M[k][j], the coefficient of T_k(z) in T_j((1 + z)/2)."""
    basis = (from_chebyshev([*[ZERO] * j, ONE]) for j in range(degree + 1))
    columns = [to_chebyshev(substitute_affine(T, Q(1, 2), Q(1, 2))) for T in basis]
    return [[c[k] if k < len(c) else ZERO for c in columns] for k in range(degree + 1)]


def coefficient_bounds(pieces: Sequence[Sequence[Q]]) -> tuple[dict[int, Q], Q]:
    """β, and a bound on Σ|coefficients| on any cell down to level DEPTH.

    At every level n, |coefficient k| ≤ β_k·2^-n. The pieces are Chebyshev series of one length,
    and the bounds cover any weighted mean of them.
    """
    N = len(pieces[0]) - 1
    unit = power_of_two_above(max(map(magnitude_sum, pieces)))
    series = np.array([[float(c / unit) for c in piece] for piece in pieces])
    M = np.array(halving(N), float)
    flipped = M * (-1.0) ** np.arange(N + 1)
    slack = [_ROUNDING * np.linalg.matrix_power(abs(M), n) for n in range(DEPTH + 1)]

    sure, height = np.zeros((N + 1, DEPTH + 1)), 0.0  # γ, with a column for each level
    for piece in series:
        cells = piece[None]
        for n in range(DEPTH + 1):
            cells = np.vstack([cells @ M.T, cells @ flipped.T]) if n else cells
            sizes = abs(cells) + slack[n] @ abs(piece)
            sure[:, n] = np.maximum(sure[:, n], 2**n * sizes.max(axis=0))
            height = max(height, sizes.sum(axis=1).max())

    known_signs = accumulate([M, flipped, *[M] * (DEPTH - 2)], lambda P, step: step @ P)
    unsure = [2**m * (abs(P) + slack[m]) @ sure for m, P in enumerate(known_signs, 1)]

    growth = 2 * abs(M[1:, 1:])
    growth[:1, :1] = 0  # the first coefficient keeps its own size, and gains from all the others
    deeper = np.linalg.solve(np.eye(N) - growth, np.hstack([sure[1:, -1:], unsure[-1][1:]]))
    bounds = np.hstack([sure[1:], *(part[1:] for part in unsure), deeper]).max(axis=1)

    def above(bound: float) -> Q:
        return unit * _MARGIN * (math.ceil(Q(float(bound)) / _MARGIN) + 1)

    return {k: power_of_two_above(above(b)) for k, b in enumerate(bounds, 1)}, above(height)
