"""Run a network for its report, on as many points as its size allows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rnnir.analysis import measure
from rnnir.analysis.describing import nonzeros
from rnnir.analysis.precision import Lowered, error_bound
from rnnir.ir.error_law import next_tick
from rnnir.support.array_types import Floats

STEPS_WITHOUT_A_LIMIT = 64

_MOST_POINTS, _FEWEST_POINTS = 400, 16
_MOST_TIMES = 400
_OPERATIONS = 10**9
_COMPARISONS = 200_000
_TRACED_VALUES = 2**24


@dataclass(frozen=True, eq=False)
class Samples:
    """The outputs at `points` (count, inputs), for each of the `times` (count, times, outputs).

    `step` is the time at which the network is read. `errors` holds the worst output's error
    (count, times), or None without a polynomial to compare with. `bounds` holds the proved bound
    at each time, or None without one.
    """

    variables: list[str]
    points: Floats
    times: list[int]
    step: int
    outputs: Floats
    errors: NDArray[np.float64] | None
    bounds: list[float] | None

    @property
    def column(self) -> int:
        """Where `step` lies among the times."""
        return self.times.index(self.step)


def sample(net: Lowered) -> Samples:
    answer = net.answering_step
    step = STEPS_WITHOUT_A_LIMIT if answer is None else answer
    times = _times(step, ticks_only=answer is not None and ticks_only(net))
    count = min(
        _OPERATIONS // ((times[-1] + 1) * (nonzeros(net.graph) + len(net.graph.neurons) + 1)),
        _COMPARISONS // (len(times) * len(net.graph.outputs)),
    )
    count = min(max(count, _FEWEST_POINTS), _MOST_POINTS)
    points = measure.sample_points(net.graph, count, net.number)
    points = points[np.argsort(points[:, 0], kind="stable")]
    pulses = np.zeros((count, times[-1] + 1, points.shape[1]), points.dtype)
    pulses[:, 0] = points
    outputs = net.simulator.run(pulses, "csr")[:, times]
    errors = None
    if targets := measure.targets_of(net.graph):
        exact = measure.exact_values(net.graph, targets, points)
        errors = measure.errors(outputs, exact[:, None]).max(axis=2)
    bounds = None if answer is None else [error_bound(net.graph, t) for t in times]
    return Samples(
        [x.label for x in net.graph.inputs], points, times, step, outputs, errors, bounds
    )


def ticks_only(net: Lowered) -> bool:
    """Whether the outputs mean something only at the times 2^k - 2."""
    promises = net.graph.contract.promises if net.graph.contract else ()
    return any(promise.error and promise.error.ticks_only for promise in promises)


def activity(net: Lowered, samples: Samples) -> tuple[Floats, Floats]:
    """One of the points, and the neurons' values for it, of shape (neurons, steps)."""
    point = samples.points[2 * len(samples.points) // 3]
    steps = min(samples.times[-1], _TRACED_VALUES // len(net.graph.neurons))
    return point, net.simulator.states(point[None], steps)[0].T


def _times(step: int, ticks_only: bool) -> list[int]:
    """The steps to plot: on past `step`, to show that the answer stays."""
    if ticks_only:
        return sorted({next_tick(t) for t in range(step + 2)})
    last = step + max(step // 4, 4)
    return sorted({step, last, *range(0, last, last // _MOST_TIMES + 1)})
