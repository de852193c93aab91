"""Branch and bound on x.

A *sweep* covers the whole domain with boxes whose bounds meet a goal. It goes depth first, so its
memory does not grow with the number of boxes. Quick sweeps with loose goals come before the long
one: they find gross faults at once, and leave a proved bound behind if the time runs out.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from rnnir.certifier.boxes import MOST_PIECES, PLAIN, Bounder, cut, midpoints, points
from rnnir.certifier.certificate import duration, rounded
from rnnir.certifier.claim import Claim
from rnnir.certifier.enclosure import ENTRY
from rnnir.certifier.forecast import EFFORTS, SweepForecast, relative_cost
from rnnir.certifier.model import MAX_SOURCES
from rnnir.certifier.question import Finding, Refutation
from rnnir.certifier.taylor import Reals
from rnnir.certifier.vectors import LANES
from rnnir.certifier.workers import TURN, Progress, Workers
from rnnir.ir.errors import require_integer

MAX_NEURONS = MAX_SOURCES - 2
MAX_NEURON_STEPS = 2**21
TAPE_BYTES = 2**31
"""For all threads together, if no neuron is ever constant."""

FIRST_BOXES = 128
LARGEST_SHARE = 2048
GROWTH = 8
"""Each sweep takes about this many times longer than the one before."""
GAIN = 1.5
"""A sweep is worth starting if it improves the bound by this factor."""
PROGRESS_UNITS = 10**9


def is_small_enough(claim: Claim) -> bool:
    return len(claim.arrays["b_h"]) <= MAX_NEURONS and _entries(claim) <= MAX_NEURON_STEPS


def search(
    claim: Claim, known: float, seconds: float, start: float, cores: int, progress: Progress
) -> Finding:
    """Improve on a known bound, until `seconds` after the `start` by `time.perf_counter`."""
    require_integer("the number of neurons", len(claim.arrays["b_h"]), 0, MAX_NEURONS)
    entries = _entries(claim)
    require_integer("the number of neurons times steps to certify", entries, 0, MAX_NEURON_STEPS)
    with Workers(min(cores, TAPE_BYTES // (entries * ENTRY.itemsize)), seconds, start) as workers:
        bounder = Bounder(claim, workers)
        state = _Search(bounder, known, progress)
        ending: Refutation | str | None
        try:
            ending = state.run()
        except Refutation as refutation:
            ending = refutation
        except TimeoutError:
            ending = state.obstacle() or f"the {seconds:g} s ran out"
        return Finding("boxes", ending, state.bound, checked=bounder.boxes)


def _entries(claim: Claim) -> int:
    return max(len(claim.arrays["b_h"]), 1) * (claim.steps + 1)


class _Search:
    def __init__(self, bounder: Bounder, known: float, progress: Progress) -> None:
        self.bounder, self.progress = bounder, progress
        self.claim, self.workers = bounder.claim, bounder.workers
        self.bound = known
        self.forecasts: list[SweepForecast] = []
        pieces = -(-FIRST_BOXES // len(self.claim.segments))
        self.roots = cut(self.claim, self.claim.segments, np.full(len(self.claim.segments), pieces))

    def run(self) -> str | None:
        """None once the claim is proved, or else why it is not."""
        tol, allowance = self.claim.allowed, TURN
        self.claim.prepare(self.workers.require_time)
        self.bounder.bounds(points(np.unique(self.roots)), PLAIN)
        self.forecasts.append(SweepForecast(self.bounder, PLAIN))
        while self.bound > tol:
            self._survey(allowance)
            needed, remaining = self._seconds(tol), self.workers.remaining
            if needed < min(GROWTH * allowance, GAIN * remaining):
                self._sweep(tol)
            elif goal := self._best_goal(min(allowance, remaining / GAIN)):
                self._sweep(goal)
            elif allowance >= remaining:
                return self.obstacle() or f"it would take about {duration(float(needed))}"
            allowance *= GROWTH
        return None

    def obstacle(self) -> str | None:
        """What no amount of time would overcome."""
        best = min(self.forecasts, key=lambda forecast: forecast.limit, default=None)
        if best is None or best.limit < self.claim.allowed:
            return None
        if best.limit == math.inf:
            return f"overflow cannot be ruled out at x = {best.limit_at!r}"
        return f"even at x = {best.limit_at!r} alone the bound is {rounded(best.limit)}"

    def _survey(self, allowance: float) -> None:
        """Try greater efforts, where that is cheap beside the work ahead."""
        for effort in EFFORTS:
            ahead = min(float(self._seconds(self.claim.allowed)), self.workers.remaining)
            factor = relative_cost(effort, self.bounder.rows.neurons, self.claim.steps)
            is_new = all(forecast.effort != effort for forecast in self.forecasts)
            if is_new and factor * self.forecasts[0].took < min(allowance, ahead / GROWTH):
                self.forecasts.append(SweepForecast(self.bounder, effort))

    def _seconds(self, goals: ArrayLike) -> Reals:
        return np.asarray(np.min([forecast.seconds(goals) for forecast in self.forecasts], axis=0))

    def _best_goal(self, seconds: float) -> float | None:
        """The least goal that fits into this time, if it is worth a sweep."""
        limit = min(forecast.limit for forecast in self.forecasts)
        with np.errstate(over="ignore"):
            goals = max(self.claim.allowed, GAIN * limit) * GAIN ** np.arange(200)
        fitting = goals[(goals < self.bound / GAIN) & (self._seconds(goals) < seconds)]
        return float(fitting[0]) if len(fitting) else None

    def _sweep(self, goal: float) -> None:
        """Cover the domain. A point that cannot meet the goal raises it."""
        forecast = min(self.forecasts, key=lambda forecast: float(forecast.seconds(goal)))
        start, before = self.workers.elapsed, self.bounder.boxes
        pending, worst = self.roots, 0.0
        whole = _length(self.roots) or 1.0
        with self.progress(f"proving {goal:.2g}", PROGRESS_UNITS) as advance:
            while len(pending):
                share = int(np.clip(TURN / forecast.seconds_a_box, 8 * LANES, LARGEST_SHARE))
                count = share * self.workers.count
                pending, boxes = pending[:-count], pending[-count:]
                bounds = self.bounder.bounds(boxes, forecast.effort)
                order = np.argsort(bounds)  # the worst come last, and so are taken first
                boxes, bounds = boxes[order], bounds[order]
                if bounds[-1] > goal:
                    self._probe(forecast, boxes, bounds)
                    if max(goal, forecast.limit) > self.claim.allowed:
                        goal = max(goal, GAIN * forecast.limit)
                met = bounds <= goal
                worst = max(worst, float(bounds[met].max(initial=0)))
                with np.errstate(all="ignore"):  # a bound falls with the square of the width
                    pieces = np.clip(np.ceil(1.25 * np.sqrt(bounds[~met] / goal)), 2, MOST_PIECES)
                pending = np.concatenate([pending, cut(self.claim, boxes[~met], pieces)])
                advance(int(_length(boxes[met]) / whole * PROGRESS_UNITS))
        self.bound = min(self.bound, worst)
        forecast.seconds_a_box = (self.workers.elapsed - start) / (self.bounder.boxes - before)

    def _probe(self, forecast: SweepForecast, boxes: Reals, bounds: Reals) -> None:
        """Bound the worst boxes' midpoints alone, which may refute or show the method's limit."""
        x, single = midpoints(self.claim, boxes[-LANES:]), boxes[:, 0] == boxes[:, 1]
        found = np.concatenate([self.bounder.bounds(points(x), forecast.effort), bounds[single]])
        if found.max() > forecast.limit:
            places = np.concatenate([x, boxes[single, 0]])
            forecast.limit, forecast.limit_at = float(found.max()), float(places[found.argmax()])


def _length(boxes: Reals) -> float:
    return float(np.sum(boxes[:, 1] / 4 - boxes[:, 0] / 4))
