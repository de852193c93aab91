"""Where a Chebyshev series lies on its box."""

import heapq
import math
from functools import cache
from itertools import count, pairwise

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rnnir.certifier.identities.series import Series, degrees, norm
from rnnir.certifier.identities.spans import Span, above, overlap
from rnnir.certifier.identities.work import Work
from rnnir.ir.rational import ZERO, Q

_SAMPLES_A_DEGREE = 64, 32, 16, 8, 4
_MOST_NUMBERS = 2**23
"""In one array of samples or of cosines."""
_SAMPLING_ERROR = Q(1, 2**30)
"""The degrees sum to under 2^12, so a sample of a series of norm 1 errs by under 2^-38."""
_ABOVE_PI = Q(22, 7)
_MOST_HALVINGS = 4000


def range_of(series: Series, work: Work) -> Span:
    """The constant term ± the norm of the rest, cut down by samples where that is affordable."""
    varying = {key: c for key, c in series.items() if any(key)}
    middle, size = sum((c for key, c in series.items() if not any(key)), ZERO), norm(varying)
    work.spend(3 * len(series))
    lo, hi = Q(-1), Q(1)
    if len(varying) > 1 and (sampled := _sampled(varying, size, work)):
        lo, hi = overlap((lo, hi), sampled)
    return middle + size * lo, middle + size * hi


def _sampled(series: Series, size: Q, work: Work) -> Span | None:
    """The range of series/size, by the inequality of Ehlich and Zeller.

    A polynomial of degree n < M is at most 1/cos(πn/2M) times its peak on the zeros of T_M.
    """
    axes = {axis: n for axis, n in enumerate(degrees(series)) if n}
    for factor in _SAMPLES_A_DEGREE:
        counts = {axis: 1 << (factor * n - 1).bit_length() for axis, n in axes.items()}
        cosines = sum((n + 1) * counts[axis] for axis, n in axes.items())
        if (numbers := math.prod(counts.values()) + cosines) <= _MOST_NUMBERS:
            break
    else:
        return None
    work.spend(50 + numbers // 100)
    values = np.zeros([n + 1 for n in axes.values()])
    for key, c in series.items():
        values[tuple(key[axis] for axis in axes)] = float(c / size)
    least_cosine = Q(1)
    for axis, n in axes.items():
        M = counts[axis]
        angles = np.outer(np.arange(n + 1), np.arange(1, 2 * M, 2)) % (4 * M)
        values = np.tensordot(values, _cosines(M)[angles], (0, 0))
        least_cosine *= 1 - (_ABOVE_PI * n / (2 * M)) ** 2 / 2
    lo, hi = Q(float(values.min())), Q(float(values.max()))
    radius = above(((hi - lo) / 2 + _SAMPLING_ERROR) / least_cosine)
    return (lo + hi) / 2 - radius, (lo + hi) / 2 + radius


@cache
def _cosines(M: int) -> NDArray[np.float64]:
    """cos(πj/2M) for j < 4M, each within 2^-51, since MPFR rounds correctly."""
    with gmpy2.context(precision=64):
        step = gmpy2.const_pi() / (2 * M)
        quarter = np.array([float(gmpy2.cos(step * j)) for j in range(M + 1)])
    half = np.concatenate([quarter[:-1], -quarter[:0:-1]])
    return np.concatenate([half, -half])


def least_of(series: Series, accuracy: Q, work: Work) -> Q:
    """A close lower bound on a series in one variable.

    A polynomial is at least its least Bernstein coefficient. Halve the worst part, again and again.
    """
    n = max((k for (k,) in series), default=0)
    work.spend(len(series) * n**2)
    bernstein = [ZERO] * (n + 1)
    for (k,), c in series.items():
        for i in range(k + 1):
            part = c * (-1) ** (k - i) * math.comb(2 * k, 2 * i)
            for j in range(n - k + 1):
                bernstein[i + j] += part * math.comb(n - k, j) / math.comb(n, i + j)
    order, seen = count(), min(bernstein[0], bernstein[-1])
    parts = [(min(bernstein), next(order), bernstein)]
    for _ in range(_MOST_HALVINGS):
        if seen - parts[0][0] <= accuracy:
            break
        work.spend(10 + 2 * n**2)
        means, left, right = heapq.heappop(parts)[2], [], []
        while means:  # de Casteljau's triangle
            left.append(means[0])
            right.append(means[-1])
            means = [(a + b) / 2 for a, b in pairwise(means)]
        seen = min(seen, left[-1])
        for half in (left, right):
            heapq.heappush(parts, (min(half), next(order), half))
    return parts[0][0]
