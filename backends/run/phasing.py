"""Decide when a network's native jobs have been long enough to repay code for its phases."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rnnir.backends.run.costs import Costs
from rnnir.ir import Interval
from rnnir.ir.rational import to_float
from rnnir.support.array_types import Floats
from rnnir.support.threads import COMPILING, Check

if TYPE_CHECKING:
    from rnnir.backends.native.engine import NativeEngine
    from rnnir.backends.native.phase_engine import PhaseEngine

REPAYMENT = 1.5
"""Phases save about two thirds of a job, so jobs must take this many times as long as building."""


class Phasing:
    """Many small jobs add up. Where the domain has no end, their inputs stand in for it."""

    def __init__(
        self, general: "NativeEngine", costs: Costs, domain: Sequence[Interval | None]
    ) -> None:
        self._general, self._costs = general, costs
        ends = [[to_float(s.lo), to_float(s.hi)] if s else [np.inf, -np.inf] for s in domain]
        self._box = np.array(ends).reshape(len(domain), 2)
        self._endless = ~np.isfinite(self._box).all(axis=1)
        self._box[self._endless] = np.inf, -np.inf
        self._seconds, self._searched_steps = 0.0, -1
        self._found: tuple[PhaseEngine, int, bool] | None = None
        """An engine, the most steps that it takes, and whether its clocks ran with subnormals."""

    def engine(
        self, x: Floats, steps: int, threads: int, check: Check | None
    ) -> "NativeEngine | PhaseEngine":
        """The quicker engine for this job. Both give the same bits."""
        subnormals = sys.float_info.min / 2 > 0  # the caller may have turned them off
        if steps > self._searched_steps and len(x):
            self._seconds += self._costs.running("native", len(x), steps + 1) / threads
            for entry in np.flatnonzero(self._endless):
                low, high = self._box[entry]
                self._box[entry] = min(low, x[:, entry].min()), max(high, x[:, entry].max())
            if self._seconds > REPAYMENT * self._costs.building_phases(steps):
                self._seconds = 0.0  # first, so that a cancelled search must be earned again
                self._search(steps, subnormals, check)
        found = self._found
        return found[0] if found and steps <= found[1] and subnormals == found[2] else self._general

    def _search(self, steps: int, subnormals: bool, check: Check | None) -> None:
        with COMPILING:
            from rnnir.backends.native.phase_engine import PhaseEngine

            if steps > self._searched_steps:
                if engine := PhaseEngine.find(self._general, self._box, steps, check):
                    self._found = engine, steps, subnormals
                self._searched_steps = steps
