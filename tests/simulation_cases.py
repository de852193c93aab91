"""Random networks with structure to find, and the recurrence in its plainest form."""

import numpy as np
from scipy.sparse import csr_array

from rnnir.backends.arrays import Weights

FLOAT_BACKENDS = ("csr", "dense", "native")


def weights_from(A_h, A_x, b_h, A_o, b_o, dtype="float64"):
    A_h, A_x, b_h, A_o, b_o = (np.array(array, dtype) for array in (A_h, A_x, b_h, A_o, b_o))
    return Weights(csr_array(A_h), csr_array(A_x), b_h, csr_array(A_o), b_o)


def random_weights(seed, neurons, density, dtype="float64"):
    """Two inputs and three outputs. Rows sum to at most 2 in size, so that rounding stays small.

    Some neurons ignore the input, some only pass a pulse on, and some rows and columns repeat.
    """
    random = np.random.default_rng(seed)

    def sparse(rows, columns, share):
        values = random.choice([1, -1, 0.5, -0.25, 0.3, -0.7], (rows, columns))
        return values * (random.random((rows, columns)) < share)

    rows = sparse(neurons + 3, neurons, density)
    rows[neurons:] += sparse(3, neurons, 0.5)
    A_x = sparse(neurons, 2, 0.4)
    for _ in range(neurons // 3):
        source, copy = random.integers(neurons, size=2)
        scale = random.choice([1, -1, 0.5, 0.3])
        if random.random() < 0.5:
            rows[copy], A_x[copy] = scale * rows[source], scale * A_x[source]
        else:
            rows[:, copy] = scale * rows[:, source]
    common, passing = np.sort(random.integers(neurons // 2 + 1, size=2))
    rows[:passing, common:] = 0
    A_x[:common] = 0
    rows /= 2 ** np.floor(np.log2(abs(rows).sum(axis=1, keepdims=True).clip(1)))
    b_h, b_o = sparse(1, neurons, 0.6)[0], sparse(1, 3, 0.6)[0]
    return weights_from(rows[:neurons], A_x, b_h, rows[neurons:], b_o, dtype)


def pulse(x, steps):
    sequence = np.zeros((len(x), steps + 1, x.shape[1]), x.dtype)
    sequence[:, 0] = x
    return sequence


def plain_run(weights, sequence):
    """The states and the outputs at every step, in float64."""
    A_h, A_x, A_o = (m.toarray().astype(float) for m in (weights.A_h, weights.A_x, weights.A_o))
    batch, length, _ = sequence.shape
    h = np.zeros((batch, length + 1, len(A_h)))
    for t in range(length):
        h[:, t + 1] = np.maximum(h[:, t] @ A_h.T + sequence[:, t] @ A_x.T + weights.b_h, 0)
    return h[:, 1:], h[:, 1:] @ A_o.T + weights.b_o
