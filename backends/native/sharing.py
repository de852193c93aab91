"""Find the sums that a matrix repeats, so that each is computed once.

Neurons that are only ever read in one proportion, such as `pos + neg`, make proportional columns.
Neurons that take the same sum, such as `w` and `-w`, make proportional rows. Only proportions that
are powers of two count, so that the factors multiply back to the very same weights.

A shared sum is taken at a scale where it underflows or overflows only if the matrix's own sums do.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from rnnir.backends.native.dependence import Matrix, rows_of

OCTAVES = 32
"""Rows further apart in scale than 2^OCTAVES stay apart, so that their ratio is a normal float."""


@dataclass(frozen=True, eq=False)
class Factors:
    """The matrix is `spread @ core @ gather`.

    `gather` has one entry in each column, and `spread` has one in each row.
    """

    spread: Matrix
    core: Matrix
    gather: Matrix


def factorise(matrix: Matrix) -> Factors:
    """Of proportional rows the largest is computed, and the others are scaled down from it.

    Proportional columns are gathered by scaling up, which loses no digit. Where that would make a
    term larger than any of its true products, it is scaled down as far as the largest of those.
    """
    scales, columns = _merge_rows(matrix.T.tocsr(), "smallest")
    shrink = np.ones(columns.shape[0], matrix.dtype)
    for shared in np.flatnonzero(np.bincount(scales.indices) > 1):
        weights = columns.data[columns.indptr[shared] : columns.indptr[shared + 1]]
        shrink[shared] = min(1, 2.0 ** (int(np.frexp(abs(weights).max())[1]) - 1))
        weights /= shrink[shared]
    scales.data *= shrink[scales.indices]
    spread, core = _merge_rows(columns.T.tocsr(), "largest")
    return Factors(spread, core, scales.T.tocsr())


def _merge_rows(matrix: Matrix, keep: Literal["smallest", "largest"]) -> tuple[Matrix, Matrix]:
    """Write the matrix as `scales @ distinct`. Sharing a row of one term would save nothing."""
    groups: dict[object, list[int]] = {}
    leads = np.ones(matrix.shape[0], matrix.dtype)
    for row, (columns, weights) in enumerate(rows_of(matrix)):
        key: object = row
        if len(columns) > 1:
            leads[row] = weights[0]
            mantissas, exponents = np.frexp(weights if weights[0] > 0 else -weights)
            band = (int(exponents[0]) + OCTAVES // 2) // OCTAVES
            key = band, columns.tobytes(), mantissas.tobytes(), (exponents - exponents[0]).tobytes()
        groups.setdefault(key, []).append(row)
    choose, sizes = min if keep == "smallest" else max, abs(leads).tolist()
    kept = np.array([choose(rows, key=sizes.__getitem__) for rows in groups.values()], int)
    places = np.empty(len(leads), int)
    for place, rows in enumerate(groups.values()):
        places[rows] = place
    parts = leads / leads[kept[places]], places, np.arange(len(places) + 1)
    return sparse.csr_array(parts, shape=(len(places), len(kept))), matrix[kept]
