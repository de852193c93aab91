"""Split a network into what depends on the input, and what all inputs have in common.

Clocks, thresholds and constants are *common*: they need computing once a step, not once an input.
All that a varying neuron takes from them, with its bias, is one number a step, its *offset*.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rnnir.backends.arrays import SparseWeights
from rnnir.ir.reachability import reachable

Matrix = sparse.csr_array
Mask = NDArray[np.bool_]

MAX_SETTLING_STEPS = 4


@dataclass(frozen=True, eq=False)
class Split:
    """One step of a network. Outputs are rows like any other, so step t + 1 computes y[t]."""

    varying: Mask
    """Which of the network's neurons vary."""
    matrix: Matrix
    """Its rows are the varying neurons, then the outputs. Its columns are those, then inputs."""
    offsets: list[int | None]
    """For each row, which offset it adds."""
    common: Matrix
    """From the common neurons and a last entry of 1, to the common neurons and then the offsets."""


def driven(weights: SparseWeights) -> Mask:
    """The neurons that some path from an input reaches."""
    readers = weights.A_h.tocsc()
    fed = np.flatnonzero(np.diff(weights.A_x.indptr)).tolist()
    starts, rows = readers.indptr.tolist(), readers.indices.tolist()
    reached = reachable(fed, lambda neuron: rows[starts[neuron] : starts[neuron + 1]])
    return np.isin(np.arange(len(weights.b_h)), list(reached))


def settled(weights: SparseWeights, varying: Mask) -> tuple[int, Mask]:
    """After a pulse: a number of steps, and the only neurons that then still depend on the input.

    A neuron that no cycle feeds forgets the pulse. Often it is zero from then on.
    """
    edges = abs(weights.A_h).sign()
    for steps in range(1, MAX_SETTLING_STEPS):
        following = edges @ varying > 0
        if np.array_equal(following, varying):
            return steps, varying
        varying = following
    return MAX_SETTLING_STEPS, varying


def split(weights: SparseWeights, varying: Mask) -> Split:
    """The `varying` neurons must include all that read one of them."""
    inputs, outputs = weights.A_x.shape[1], len(weights.b_o)
    own, others = np.flatnonzero(varying), np.flatnonzero(~varying)
    rows = sparse.vstack([weights.A_h[own], weights.A_o], format="csr")
    from_inputs = sparse.vstack([weights.A_x[own], _zeros(outputs, inputs, rows)], format="csr")
    matrix = sparse.hstack([rows[:, own], _zeros(rows.shape[0], outputs, rows), from_inputs])

    biases = np.concatenate([weights.b_h[own], weights.b_o])
    offsets, distinct = _distinct_rows(_with_bias(rows[:, others], biases))
    update = _with_bias(weights.A_h[others][:, others], weights.b_h[others])
    return Split(varying, _sorted(matrix), offsets, _sorted(sparse.vstack([update, distinct])))


def _distinct_rows(matrix: Matrix) -> tuple[list[int | None], Matrix]:
    """The distinct rows that are not empty, and each row's place among them."""
    first: dict[tuple[bytes, bytes], tuple[int, int]] = {}
    places: list[int | None] = []
    for row, (columns, weights) in enumerate(rows_of(matrix)):
        key = columns.tobytes(), weights.tobytes()
        places.append(first.setdefault(key, (len(first), row))[0] if len(columns) else None)
    return places, matrix[np.array([row for _, row in first.values()], int)]


def rows_of(matrix: Matrix) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """The columns and the weights of each row."""
    bounds = zip(matrix.indptr[:-1].tolist(), matrix.indptr[1:].tolist(), strict=True)
    return [(matrix.indices[start:stop], matrix.data[start:stop]) for start, stop in bounds]


def _with_bias(matrix: Matrix, bias: NDArray[Any]) -> Matrix:
    return _sorted(sparse.hstack([matrix, sparse.csr_array(bias[:, None])]))


def _zeros(rows: int, columns: int, like: Matrix) -> Matrix:
    return sparse.csr_array((rows, columns), dtype=like.dtype)


def _sorted(matrix: Any) -> Matrix:
    return sparse.csr_array(matrix).sorted_indices()
