"""The most multiply-adds that this machine does in a second, and how many a kernel needs."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from rnnir.backends.arrays import SparseWeights
from rnnir.backends.native import dependence
from rnnir.backends.native.code import Code
from rnnir.backends.native.cpu import CompiledFunction, host
from rnnir.backends.native.sharing import factorise

from publishing import side_by_side

CHAINS = 12
TURNS = 5_000_000


@dataclass(frozen=True)
class Peak:
    operations_a_second: float
    two_thread_gain: float


def measure() -> Peak:
    """Independent chains of multiply-adds in registers, with no loads or stores."""
    dtype = np.dtype(np.float64)
    code = Code(["values"], ["turns"], dtype, host().lanes(dtype))
    builder, places = code.builder, [chain * code.lanes for chain in range(CHAINS)]
    factor = code.load(code["values"], 0)
    chains = [code.variable(code.load(code["values"], place)) for place in places]
    with code.loop(code["turns"]):
        for chain in chains:
            builder.store(code.multiply_add(factor, factor, builder.load(chain)), chain)
    for chain, place in zip(chains, places, strict=True):
        code.store(builder.load(chain), code["values"], place)
    function = CompiledFunction(code.finish(), host())

    def one_thread() -> None:
        function(np.ones(CHAINS * code.lanes), TURNS)

    def two_threads() -> None:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(one_thread)
            one_thread()

    one, two = side_by_side([one_thread, two_threads], budget=2)
    return Peak(math.prod((TURNS, CHAINS, code.lanes)) / one, 2 * one / two)


def nominal_operations(weights: SparseWeights) -> int:
    """For one input and one step: one for each non-zero of A_h, and one for each ReLU."""
    return weights.A_h.nnz + len(weights.b_h)


def remaining_operations(weights: SparseWeights) -> int:
    """The same count after the pulse, without common neurons, and with shared sums taken once."""
    _, varying = dependence.settled(weights, dependence.driven(weights))
    matrix = dependence.split(weights, varying).matrix
    factors = factorise(matrix[:, : matrix.shape[0]])
    joins = sum(max(part.shape) - min(part.shape) for part in (factors.gather, factors.spread))
    return factors.core.nnz + joins + int(varying.sum())
