"""The five arrays as one list of rows, with what the rounding model needs to know of each weight.

A row reads *sources* that are never negative: 1, max(x, 0), max(-x, 0) and then the neurons.
The neurons' rows come first, and then the outputs'.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rnnir.certifier.model import CEILING, FLOOR, HEADROOM, ceiling_of
from rnnir.certifier.vectors import Records, layout, records
from rnnir.ir.number_types import NumberType

UNIT_SOURCE, RISING, FALLING, FIRST_NEURON = range(4)

TERM = layout(reals="weight most least slack grain", wholes="source")
"""|weight| acts as a number from `least` to `most`, and its product errs by slack·source.
`grain` is its lowest bit."""

ROW = layout(reals="flushed finest", wholes="first negatives end")
"""Its terms run from `first` to `end`, the positive ones first. Underflow costs it at most
`flushed`, and cannot touch multiples of `finest`."""


@dataclass(frozen=True, eq=False)
class Rows:
    rows: Records
    terms: Records
    neurons: int
    outputs: int
    readers: int
    """The most rows that read one neuron."""
    roundoff: float
    ceiling: float


def rows_of(arrays: Mapping[str, Any], number: NumberType) -> Rows:
    matrix = _matrix(arrays)
    count, lengths = matrix.shape[0], np.diff(matrix.indptr)
    owner = np.repeat(np.arange(count), lengths)
    order = np.lexsort((matrix.data < 0, owner))
    weight = matrix.data[order]
    size, roundoff, normal = abs(weight), float(number.epsilon) / 2, float(number.least_normal)

    terms = records(len(weight), TERM)
    terms["weight"], terms["source"] = weight, matrix.indices[order]
    # A subnormal weight may be read as 0, and so may all that share its product, scaled twice.
    sharing = HEADROOM**2 if (size < normal).any() else 1
    faint = size < max(normal * sharing, FLOOR)
    significand, exponent = np.frexp(size)
    digits = np.ldexp(significand, 53).astype(np.int64)
    terms["most"], terms["least"] = np.maximum(size, FLOOR), np.where(faint, 0, size)
    terms["slack"] = terms["most"] * np.select([faint, significand == 0.5], [1, 0], roundoff)
    terms["grain"] = np.where(faint, 0, np.ldexp((digits & -digits).astype(float), exponent - 53))

    rows = records(count, ROW)
    rows["first"], rows["end"] = matrix.indptr[:-1], matrix.indptr[1:]
    rows["negatives"] = rows["first"] + np.bincount(owner[weight > 0], minlength=count)
    reach = np.full(count, HEADROOM)  # the most that a flushed value is then multiplied by
    np.maximum.at(reach, owner, size)
    rows["flushed"] = 8 * lengths * (normal * reach) + FLOOR
    rows["finest"] = np.maximum(normal * reach, FLOOR)

    neurons = len(arrays["b_h"])
    readers = int(np.bincount(terms["source"])[FIRST_NEURON:].max(initial=0))
    ceiling = min(ceiling_of(number), CEILING)
    return Rows(rows, terms, neurons, count - neurons, readers, roundoff, ceiling)


def _matrix(arrays: Mapping[str, Any]) -> Any:
    A_h, A_x, A_o = (sparse.csr_array(arrays[name]) for name in ("A_h", "A_x", "A_o"))
    b_h, b_o = (sparse.csr_array(arrays[name][:, None]) for name in ("b_h", "b_o"))
    unfed = sparse.csr_array((A_o.shape[0], 2))
    blocks = [sparse.hstack([b_h, A_x, -A_x, A_h]), sparse.hstack([b_o, unfed, A_o])]
    matrix = sparse.vstack(blocks, format="csr", dtype=float)
    matrix.eliminate_zeros()
    return matrix
