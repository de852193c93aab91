"""Guess how long a bound takes to prove, from boxes of many widths at a few places.

A poor guess wastes time, and can leave a claim undecided. It cannot make a verdict wrong.
"""

import numpy as np
from numpy.typing import ArrayLike

from rnnir.certifier.boxes import Bounder, Effort
from rnnir.certifier.taylor import Reals
from rnnir.certifier.vectors import LANES

EFFORTS = (Effort(64, depth=256), Effort(64, depth=1024), Effort(1, depth=4))
"""Tightening now and then suits a loop of long rounds, and at every step one of short rounds."""

PLACES = 32
FRACTIONS = 4.0 ** -np.array([24, *range(LANES, 1, -1)])
"""The widths to try, as parts of the domain. The first stands for a point."""

WASTE = 2
"""A search bounds about this many boxes for each that an ideal cover has."""


class SweepForecast:
    def __init__(self, bounder: Bounder, effort: Effort) -> None:
        claim, start = bounder.claim, bounder.workers.elapsed
        first, last = claim.ends
        along = (np.arange(PLACES) + np.random.default_rng(0).random(PLACES)) / PLACES
        with np.errstate(all="ignore"):
            x = np.clip(claim.nearest(first * (1 - along) + last * along), first, last)
            reach = np.outer(FRACTIONS * (last / 2 - first / 2), [-1, 1])
            reach[0] = 0
            within = claim.segments[claim.segment_of(x)].T[:, :, None, None]
            boxes = np.clip(claim.nearest(x[:, None, None] + reach), *within).reshape(-1, 2)
        bounds = bounder.bounds(boxes, effort).reshape(PLACES, -1)

        self.effort = effort
        self.took = bounder.workers.elapsed - start
        self.seconds_a_box = self.took / len(boxes)
        self.limit, self.limit_at = float(bounds[:, 0].max()), float(x[bounds[:, 0].argmax()])
        """The largest bound that was seen at a point, which no cutting gets below."""
        self._logs = np.log(np.minimum(np.maximum.accumulate(bounds, axis=1), 1e300))

    def seconds(self, goals: ArrayLike) -> Reals:
        """For each goal, the time of a sweep."""
        wanted = np.log(np.maximum(goals, self.limit))
        widths = [np.interp(wanted, logs, np.log(FRACTIONS)) for logs in self._logs]
        boxes = WASTE * np.exp(np.negative(widths)).mean(axis=0)
        return np.where(np.greater(goals, self.limit), boxes * self.seconds_a_box, np.inf)


def relative_cost(effort: Effort, neurons: int, steps: int) -> float:
    """Beside a plain box. A step backward is a few times quicker than one forward."""
    return 1 + neurons * min(effort.depth, steps / 2) / (8 * effort.stride)
