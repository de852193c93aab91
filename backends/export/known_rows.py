"""Rows whose products with a matrix are known, to show whether a runtime keeps its precision."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rnnir.support.array_types import Floats

_SHORTEST_PRECISION = 8
"""The bits of bfloat16."""


class KnownRows(NamedTuple):
    """rows·matrixᵀ + bias lies `rest` away from `leading`, to within `slack`, in any order of sums.

    A runtime that rounds the sums also rounds what they are compared with, and might round both
    alike. So the known value comes in two parts, of which `leading` is exact in any short type.
    """

    rows: Floats
    leading: Floats
    rest: Floats
    slack: Floats


def known_rows(matrix: Floats, bias: Floats | None) -> KnownRows:
    """The first row reads every weight. The second reads one column, so its slack is the least."""
    weights: Any = csr_array(matrix).astype(float)
    info = np.finfo(matrix.dtype)
    offsets, columns = 0.0 if bias is None else bias.astype(float), matrix.shape[1]
    rows = np.zeros((2, columns), matrix.dtype)
    rows[0] = (1 + np.arange(1, columns + 1) * np.pi % 1) / (4 * columns)  # no sum overflows
    rows[1, abs(weights).max(axis=0).argmax()] = 1 / 3
    with np.errstate(over="ignore", invalid="ignore"):  # an infinite slack checks nothing
        sums = (weights @ rows.T).T + offsets
        sizes = (abs(weights) @ rows.T).T + abs(offsets)
        terms = (abs(weights).sign() @ np.sign(rows).T).T + 2
        slack = 2 * terms * (float(info.eps) * sizes + float(info.smallest_normal))
        mantissas, exponents = np.frexp(sums)
        bits = _SHORTEST_PRECISION
        leading = np.ldexp(np.trunc(np.ldexp(mantissas, bits)), exponents - bits)
        parts = (part.astype(matrix.dtype) for part in (leading, abs(sums - leading), slack))
        return KnownRows(rows, *parts)
