"""Run every float32 of the domain on one backend, and hold each output against the target."""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnnir.certifier.certificate import duration
from rnnir.certifier.claim import Claim
from rnnir.certifier.model import EPSILON
from rnnir.certifier.question import Finding, Refutation
from rnnir.certifier.taylor import Reals
from rnnir.certifier.workers import TURN, Progress, Workers
from rnnir.ir import Q
from rnnir.ir.rational import float_above

Run = Callable[[NDArray[np.float32], Callable[[], None]], NDArray[Any]]
"""From pulses of shape (count, 1) to the outputs at the claim's step. Threads share it.

It calls its second argument now and then, which raises once the work should stop.
"""

FIRST_BLOCK, LARGEST_BLOCK = 64, 2**15


def exhaust(
    claim: Claim, run: Run, backend: str, seconds: float, cores: int, progress: Progress
) -> Finding:
    first, last = map(_ordinal, claim.ends)
    count, done, bound = last - first + 1, 0, math.inf
    ending: Refutation | str | None = None
    with Workers(cores, seconds) as workers:
        sweep = _Sweep(claim, run, workers)
        try:
            claim.prepare(workers.require_time)
            size, each = sweep.pilot(first, last)
            starts = range(first, last + 1, size)
            blocks = (_numbers(np.arange(at, min(at + size, last + 1))) for at in starts)
            numbers = f"{count:,} numbers on the {backend} backend"
            with progress(f"running {numbers}, about {duration(count * each)}", count) as advance:
                while batch := list(islice(blocks, cores)):
                    sweep.check(batch)
                    advance(taken := sum(map(len, batch)))
                    done += taken
            bound = sweep.worst
        except Refutation as refutation:
            ending = refutation
        except TimeoutError:
            ending = f"the {seconds:g} s ran out after {done:,} of {count:,} numbers"
        return Finding("exhaustive", ending, bound, backend=backend, checked=done)


class _Sweep:
    def __init__(self, claim: Claim, run: Run, workers: Workers) -> None:
        self.claim, self.run, self.workers = claim, run, workers
        self.worst = 0.0

    def pilot(self, first: int, last: int) -> tuple[int, float]:
        """A size for blocks, and the seconds that a number takes.

        Most numbers are tiny, so it also spreads points evenly, where most faults will show.
        """
        (lo, hi), size = self.claim.ends, FIRST_BLOCK
        while True:
            self.check([np.clip(self.claim.nearest(np.linspace(lo, hi, size)), lo, hi)])
            spread = np.linspace(first, last, size * self.workers.count).astype(np.int64)
            start = self.workers.elapsed
            self.check(np.split(_numbers(spread), self.workers.count))
            took = self.workers.elapsed - start
            if took > TURN or size >= min(LARGEST_BLOCK, last - first):
                return size, took / len(spread)
            size *= 2

    def check(self, blocks: Iterable[Reals]) -> None:
        """Floats settle nearly every comparison, and exact arithmetic settles the rest."""
        for x, y, bounds in self.workers.map(self._bounded, blocks):
            sure = bounds <= self.claim.allowed if self.claim.tol else np.isfinite(bounds)
            self.worst = max(self.worst, float(bounds.max(where=sure, initial=0)))
            doubtful = np.argwhere(~sure)[np.argsort(-bounds[~sure])]
            for place, output in doubtful.tolist():
                self._compare_exactly(float(x[place]), output, float(y[place, output]))

    def _bounded(self, x: Reals) -> tuple[Reals, Reals, Reals]:
        """x, the outputs, and a bound on each one's error."""
        y = self.run(x.astype(np.float32)[:, None], self.workers.require_time).astype(float)
        bounds, segments = np.empty_like(y), self.claim.segment_of(x)
        for segment in np.flatnonzero(np.bincount(segments)).tolist():
            here = segments == segment
            for output, expansion in enumerate(self.claim.expansions[segment]):
                value, error = expansion.at(x[here])
                bounds[here, output] = (abs(y[here, output] - value) + error) * (1 + 8 * EPSILON)
        return x, y, bounds

    def _compare_exactly(self, x: float, output: int, y: float) -> None:
        if not math.isfinite(y):
            raise Refutation(x, output, math.inf)
        error = abs(Q(y) - self.claim.exact_value(output, x))
        if self.claim.is_refuted_by(error):
            raise Refutation(x, output, -float_above(-error))
        self.worst = max(self.worst, float_above(error))
        self.workers.require_time()


def _ordinal(x: float) -> int:
    """A float32's place among all of them, counted from 0."""
    magnitude = int(np.float32(abs(x)).view(np.int32))
    return -magnitude if x < 0 else magnitude


def _numbers(ordinals: NDArray[np.int64]) -> Reals:
    magnitudes = abs(ordinals).astype(np.int32).view(np.float32).astype(float)
    return np.where(ordinals < 0, -magnitudes, magnitudes)
