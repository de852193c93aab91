"""Find the sums that a matrix repeats, so that each is computed once.

Neurons that are only ever read in one proportion, such as `pos + neg`, make proportional columns.
Neurons that take the same sum, such as `w` and `-w`, make proportional rows. Only proportions that
are powers of two count, so that the factors multiply back to the very same weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rnnir.backends.native.dependence import Matrix, rows_of

OCTAVES = 32
"""Rows further apart in scale than 2^OCTAVES stay apart: a shared sum should not overflow."""


@dataclass(frozen=True, eq=False)
class Factors:
    """The matrix is `spread @ core @ gather`.

    `gather` has one entry in each column, and `spread` has one in each row.
    """

    spread: Matrix
    core: Matrix
    gather: Matrix


def factorise(matrix: Matrix) -> Factors:
    gather, columns = _merge_rows(matrix.T.tocsr())
    spread, core = _merge_rows(columns.T.tocsr())
    return Factors(spread, core, gather.T.tocsr())


def _merge_rows(matrix: Matrix) -> tuple[Matrix, Matrix]:
    """Write the matrix as `scales @ distinct`. Sharing a row of one term would save nothing."""
    first: dict[object, tuple[int, int, float]] = {}
    places, scales = [], []
    for row, (columns, weights) in enumerate(rows_of(matrix)):
        key: object = row
        lead = 1.0
        if len(columns) > 1:
            lead = float(weights[0])
            mantissas, exponents = np.frexp(weights if lead > 0 else -weights)
            band = (int(exponents[0]) + OCTAVES // 2) // OCTAVES
            key = band, columns.tobytes(), mantissas.tobytes(), (exponents - exponents[0]).tobytes()
        place, _, first_lead = first.setdefault(key, (len(first), row, lead))
        places.append(place)
        scales.append(lead / first_lead)
    parts = np.array(scales, matrix.dtype), np.array(places, int), np.arange(len(places) + 1)
    distinct = matrix[np.array([row for _, row, _ in first.values()], int)]
    return sparse.csr_array(parts, shape=(len(places), len(first))), distinct
