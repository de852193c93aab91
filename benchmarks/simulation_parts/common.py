"""The networks, the inputs and the timing that all the measurements share.

All but `default_steps` also runs under the last release.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

import rnnir

BATCH = 2048
DENSE_STEPS = 16
"""A random network has no default step, and soon forgets its input."""
WARMING_WORK = 8e10
"""In terms. A job of this size repays any code that the native backend has for these networks."""


@dataclass(frozen=True)
class Case:
    strategy: str
    size: int
    target: float | None = None
    """How many times as fast as the closest peer. Without one, no slower than the last release."""

    @property
    def name(self) -> str:
        return f"{self.strategy} {self.size}"

    def build(self) -> "rnnir.Network":
        """Random coefficients, or for "dense" a random network with no structure to find."""
        random, m = np.random.default_rng(self.size), self.size
        if self.strategy == "dense":
            shapes = (m, m), (m, 1), (m,), (1, m), (1,)
            return rnnir.from_weights(*(random.normal(size=shape) / m**0.5 for shape in shapes))
        source = random.uniform(-1, 1, m + 1)
        if self.strategy != "paper":
            source = np.polynomial.Chebyshev(source / abs(source).sum())
        return rnnir.compile(source, strategy=self.strategy)


CASES = (
    Case("staged", 16, target=3),
    Case("staged", 256, target=6),
    Case("serial", 16),
    Case("fold", 16),
    Case("paper", 16),
    Case("paper", 64),
    Case("subdivision", 16),
    Case("dense", 256),
)
network = cache(Case.build)


def pulses(batch: int = BATCH) -> np.ndarray:
    return np.linspace(-1, 1, batch)[:, None]


def default_steps(case: Case) -> int:
    return DENSE_STEPS if case.strategy == "dense" else network(case).lowered(None).useful_steps


def inputs_for(work: float, case: Case, steps: int) -> int:
    """How many inputs make a job of so many terms."""
    net = network(case)
    return int(work / (steps * (net.to_csr().A_h.nnz + net.hidden_size)))


def cpu_seconds(job: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.process_time()
    job(*arguments, **options)
    return time.process_time() - start


def by_turns(timings: Sequence[Callable[[], float]], budget: float) -> list[float]:
    """The least that each timing returns, in rounds until they have spent the budget."""
    rounds = []
    while len(rounds) < 2 or np.sum(rounds) < budget:
        rounds.append([timing() for timing in timings])
    return np.min(rounds, axis=0).tolist()


@cache
def warmed(case: Case, steps: int) -> partial:
    """Native `net(x)` on one thread, with all its code compiled."""
    call = partial(network(case), steps=steps, backend="native", threads=1)
    call(pulses(inputs_for(WARMING_WORK, case, steps)))
    return call
