"""The networks and the inputs that all the measurements share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array

import rnnir
from rnnir.backends.arrays import SparseWeights, Weights

from publishing import side_by_side

STEPS = 127
BATCH = 2048


@dataclass(frozen=True)
class Case:
    """A network, and how many times it must beat blocked scipy (with AVX-512) and numba."""

    strategy: str
    size: int
    scipy_target: float | None = None
    numba_target: float | None = None

    @property
    def name(self) -> str:
        return f"{self.strategy} {self.size}"


TARGETED = (
    Case("paper", 16, 15, 3),
    Case("paper", 64, 15, 3),
    Case("staged", 16, 15, 3),
    Case("staged", 256, 15, 3),
    Case("subdivision", 16, 5, 2),
)
DENSE = Case("dense", 256)


@cache
def weights_of(case: Case, dtype: str = "float64") -> SparseWeights:
    """Random coefficients, or for "dense" a random network with no structure to find."""
    random = np.random.default_rng(case.size)
    if case.strategy == "dense":
        m = case.size
        shapes = (m, m), (m, 1), (m,), (1, m), (1,)
        A_h, A_x, b_h, A_o, b_o = ((random.normal(size=s) / m**0.5).astype(dtype) for s in shapes)
        return Weights(csr_array(A_h), csr_array(A_x), b_h, csr_array(A_o), b_o)
    coefficients = random.uniform(-1, 1, case.size + 1)
    if case.strategy == "paper":
        source = coefficients.tolist()
    else:
        source = np.polynomial.Chebyshev(coefficients / abs(coefficients).sum())
    return rnnir.compile(source, strategy=case.strategy).to_csr(dtype)


def pulses(batch: int = BATCH) -> np.ndarray:
    return np.linspace(-1, 1, batch)[:, None]


def seconds(job: Callable[[], object], budget: float = 0.5) -> float:
    """The least wall time of a job, repeated until the budget is spent."""
    return side_by_side([job], budget)[0]
