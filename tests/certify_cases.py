"""Networks with planted faults, and a plain recurrence that sums in any order."""

import gmpy2
import numpy as np
from scipy.linalg import block_diag

import rnnir
from rnnir.ir import Q


def with_spike(net, at, width, height):
    """The weights alone, with four more neurons that add a narrow tent at a positive x."""
    w, rise = net.to_dense(), 2 * height / width
    held = np.zeros((4, 4))
    held[3] = [rise, -2 * rise, rise, 1]
    return rnnir.from_weights(
        block_diag(w.A_h, held),
        np.vstack([w.A_x, [[1], [1], [1], [0]]]),
        [*w.b_h, width / 2 - at, -at, -at - width / 2, 0],
        np.hstack([w.A_o, [[0, 0, 0, 1]]]),
        w.b_o,
        net.domain,
    )


def shuffled_run(arrays, x, steps, number, generator):
    """y[steps] as exact rationals, from MPFR, with a new random summation tree for every row.

    Each run also draws how often it fuses a product, and whether it flushes subnormal numbers.
    """
    context, normal = gmpy2.ieee(number.bits), float(number.least_normal)
    fusing, flushing = generator.choice([0, 0.5, 1]), generator.random() < 0.5

    def flushed(value):
        return 0.0 if flushing and abs(value) < normal else float(value)

    def rounded(term):
        return flushed(context.mul(*term))

    def row(weights, sources):
        terms = [(flushed(w), flushed(sources[j])) for j, w in weights if sources[j]]
        while len(terms) > 1:
            first, second = (terms.pop(generator.randrange(len(terms))) for _ in range(2))
            if generator.random() >= fusing:
                first = rounded(first), 1.0
            terms.append((flushed(context.fma(*first, rounded(second))), 1.0))
        return rounded(terms[0]) if terms else 0.0

    def sparse(*parts):
        return [[(j, w) for j, w in enumerate(r) if w] for r in np.column_stack(parts).tolist()]

    updates = sparse(arrays["b_h"], arrays["A_x"], arrays["A_h"])
    h = [0.0] * len(updates)
    for step in range(steps + 1):
        sources = [1.0, 0.0 if step else float(x), *h]
        h = [max(row(weights, sources), 0.0) for weights in updates]
    return [Q(row(weights, [1.0, *h])) for weights in sparse(arrays["b_o"], arrays["A_o"])]
