"""Find the step at which a network answers, where no contract says so."""

from typing import NamedTuple

import numpy as np

from rnnir.analysis.lowered import Lowered
from rnnir.analysis.sampling import measure
from rnnir.reporting.runs import affordable_steps, outputs_over_time
from rnnir.support.array_types import Floats

_PROBES = 8
_HORIZONS = (2**12, 2**16, 2**20)


class Settling(NamedTuple):
    """`step` is None if the outputs were still changing. They were watched up to `horizon`."""

    step: int | None
    horizon: int


def find_settling(net: Lowered) -> Settling:
    """The step after which the outputs move only by rounding.

    Half of their digits must stand within the first quarter of the run. Many networks keep still
    until their first answer, so a run whose first quarter is silent is tried again for longer.
    """
    points = measure.sample_points(net.graph, _PROBES, net.number)
    most = affordable_steps(net, _PROBES)
    for horizon in sorted({min(horizon, most) for horizon in _HORIZONS}):
        y = outputs_over_time(net, points, horizon).astype(float)
        if np.ptp(y[:, : horizon // 4 + 1], axis=(0, 1)).any() or not len(net.graph.neurons):
            break
    distances, epsilon = abs(y - y[:, -1:]).max(axis=0), float(net.number.epsilon)
    rounding = 4 * epsilon * abs(y[:, -1]).max(axis=0)
    halfway = _first_within(distances, rounding + epsilon**0.5 * np.ptp(y[:, -1], axis=0))
    if halfway > horizon // 4:
        return Settling(None, horizon)
    wobble = distances[2 * halfway + 2 :].max(axis=0)  # twice the time gives twice the digits
    return Settling(_first_within(distances, rounding + 4 * wobble), horizon)


def _first_within(distances: Floats, limits: Floats) -> int:
    """The step from which each output's distance, of shape (time, outputs), keeps to its limit."""
    (beyond,) = np.nonzero(~(distances <= limits).all(axis=1))
    return int(beyond.max(initial=-1)) + 1
