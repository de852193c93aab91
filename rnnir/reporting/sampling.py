"""Run a network for its plots, on as many points as its size allows."""

from dataclasses import dataclass
from typing import NamedTuple

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rnnir.analysis.lowered import Lowered, error_bound
from rnnir.analysis.sampling import measure
from rnnir.ir import Graph, Q
from rnnir.ir.error_law import next_tick
from rnnir.ir.errors import require_integer
from rnnir.reporting.runs import operations_a_step, outputs_over_time
from rnnir.reporting.settling import Settling, find_settling
from rnnir.support.array_types import Floats

_STEP_IF_UNSETTLED = 64
_MOST_POINTS, _FEWEST_POINTS = 400, 16
_MOST_TIMES = 400
_OPERATIONS = 10**9
_COMPARISONS = 200_000
_KEPT_VALUES = 2**24


class Span(NamedTuple):
    """The step at which a network is read, and the last one that is plotted.

    `settling` is None where a contract or the user gave the step.
    """

    step: int
    last: int
    settling: Settling | None = None


@dataclass(frozen=True, eq=False)
class Samples:
    """The outputs at `points` (count, inputs), for each of the `times` (count, times, outputs).

    `errors` holds the worst output's error (count, times), or None without a polynomial to compare
    with. `bounds` holds the construction's bound at each time, or None without one.
    """

    graph: Graph
    span: Span
    points: Floats
    times: list[int]
    outputs: Floats
    errors: NDArray[np.float64] | None
    bounds: list[float] | None

    @property
    def column(self) -> int:
        """Where the step that is read lies among the times."""
        return self.times.index(self.span.step)


def span_of(net: Lowered, steps: int | None = None) -> Span:
    """Read at `steps`, or where the network answers, and go on to show that the answer stays."""
    step = net.answering_step if steps is None else require_integer("steps", steps, 0)
    settling = None
    if step is None:
        settling = find_settling(net)
        step = _STEP_IF_UNSETTLED if settling.step is None else settling.step
    last = next_tick(step + 1) if ticks_only(net.graph) else step + max(step // 4, 4)
    return Span(step, last, settling)


def sample(net: Lowered, span: Span) -> Samples:
    graph, times = net.graph, _times(span, ticks_only(net.graph))
    count = min(
        _OPERATIONS // ((span.last + 1) * operations_a_step(net)),
        _KEPT_VALUES // ((span.last + 1) * (len(graph.inputs) + len(graph.outputs))),
        _COMPARISONS // (len(times) * len(graph.outputs)),
    )
    count = min(max(count, _FEWEST_POINTS), _MOST_POINTS)
    points = measure.sample_points(graph, count, net.number)
    points = points[np.argsort(points[:, 0], kind="stable")]
    outputs = outputs_over_time(net, points, span.last)[:, times]
    errors = None
    if targets := measure.targets_of(graph):
        exact = np.vectorize(_shortened, [object])(measure.exact_values(graph, targets, points))
        errors = measure.errors(outputs, exact[:, None]).max(axis=2)
    bounds = None if net.answering_step is None else [error_bound(graph, t) for t in times]
    return Samples(graph, span, points, times, outputs, errors, bounds)


def ticks_only(graph: Graph) -> bool:
    """Whether the outputs mean something only at the times 2^k - 2."""
    promises = graph.contract.promises if graph.contract else ()
    return any(promise.error and promise.error.ticks_only for promise in promises)


def ticks_up_to(last: int) -> list[int]:
    return [2**k - 2 for k in range(2, (last + 2).bit_length())]


def usual_point(net: Lowered) -> Floats:
    """Inside the domain, and away from the simple fractions at which neurons soon fall silent."""
    lo, hi = measure.sample_points(net.graph, 2, net.number)
    share = (0.5 + 0.2137 * np.arange(1, len(lo) + 1)) % 1
    point: Floats = np.clip(lo * (1 - share) + hi * share, lo, hi).astype(lo.dtype)
    return point


def _times(span: Span, ticks_only: bool) -> list[int]:
    if ticks_only:
        return sorted({span.step, *ticks_up_to(span.last)})
    spaced = range(0, span.last, span.last // _MOST_TIMES + 1)
    return sorted({max(span.step - 1, 0), span.step, span.last, *spaced})


def _shortened(value: Q) -> Q:
    """To 1,024 bits. At a high degree the exact value has 200,000, and is subtracted many times."""
    with gmpy2.context(precision=1024):
        return Q(gmpy2.mpfr(value))
