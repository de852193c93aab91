"""Bound the error on boxes. A box is its first and last number, which lie in one segment."""

import threading
from functools import partial
from typing import NamedTuple

import numpy as np

from rnnir.certifier import enclosure
from rnnir.certifier.claim import Claim
from rnnir.certifier.model import EPSILON, FLOOR
from rnnir.certifier.question import Refutation
from rnnir.certifier.rows import FIRST_NEURON, UNIT_SOURCE, rows_of
from rnnir.certifier.taylor import Reals
from rnnir.certifier.vectors import LANES, Records, records
from rnnir.certifier.workers import Workers

MOST_PIECES = 16

_OUTWARD = 8 * EPSILON


class Effort(NamedTuple):
    """At every `stride`th step, tighten the radii by a backward pass over `depth` steps."""

    stride: int
    depth: int


PLAIN = Effort(stride=2**62, depth=0)


class Bounder:
    def __init__(self, claim: Claim, workers: Workers) -> None:
        self.claim, self.workers = claim, workers
        self.rows = rows_of(claim.arrays, claim.number)
        self.boxes = 0
        self._kernel = enclosure.kernel()
        self._scratch = threading.local()

    def bounds(self, boxes: Reals, effort: Effort) -> Reals:
        """A bound for each box, over all outputs. Raises a Refutation if a midpoint must fail."""
        share = LANES * -(-len(boxes) // (LANES * self.workers.count))
        shares = (boxes[start : start + share] for start in range(0, len(boxes), share))
        parts = self.workers.map(partial(self.errors, effort=effort), shares)
        lower, upper = np.concatenate(parts, axis=1)
        self.boxes += len(boxes)
        box, output = np.unravel_index(lower.argmax(), lower.shape)
        if self.claim.is_refuted_by(error := float(lower[box, output])):
            raise Refutation(float(midpoints(self.claim, boxes)[box]), int(output), error)
        return np.asarray(upper.max(axis=1))

    def errors(self, boxes: Reals, effort: Effort) -> Reals:
        """The least error at the midpoint, and the largest in the box: (2, boxes, outputs)."""
        c, s, r = self.outputs(boxes, effort)
        mid, half = centred(self.claim, boxes)
        segments = self.claim.segment_of(mid)
        for segment in np.unique(segments).tolist():
            here = segments == segment
            for output, expansion in enumerate(self.claim.expansions[segment]):
                wanted = expansion.on(mid[here], half[here])
                c[here, output] -= wanted[0]
                s[here, output] -= wanted[1]
                r[here, output] += wanted[2]
        lower = abs(c) * (1 - _OUTWARD) - r * (1 + _OUTWARD)
        upper = (abs(c) + abs(s) + r) * (1 + _OUTWARD)
        known = np.isfinite(upper)
        return np.stack([np.where(known, lower, 0), np.where(known, upper, np.inf)])

    def outputs(self, boxes: Reals, effort: Effort) -> list[Reals]:
        """c, s and r, each (boxes, outputs): every run gives an output within r of c + s·ξ."""
        rows, groups = self.rows, -(-len(boxes) // LANES)
        settings = records(1, enclosure.SETTINGS)
        for name in ("roundoff", "ceiling", "readers", "neurons", "outputs"):
            settings[name] = getattr(rows, name)
        settings["steps"], settings["groups"] = self.claim.steps, groups
        settings["stride"], settings["depth"] = effort
        results = records(groups * rows.outputs, enclosure.RESULT)
        self._kernel(
            settings=settings,
            signal=self.workers.signal,
            rows=rows.rows,
            terms=rows.terms,
            pulses=self._pulses(np.resize(boxes, (groups * LANES, 2))),
            results=results,
            **self._own_scratch(),
        )
        by_lane = (results[name].reshape(groups, -1, LANES).swapaxes(1, 2) for name in "csr")
        c, s, r = (np.array(part.reshape(-1, rows.outputs)[: len(boxes)]) for part in by_lane)
        r[abs(boxes).max(axis=1) > rows.ceiling] = np.inf
        return [c, s, r]

    def _pulses(self, boxes: Reals) -> Records:
        """max(x, 0) and max(-x, 0) for each group of boxes."""
        mid, half = centred(self.claim, boxes)
        fields = {
            "c": abs(mid),
            "s": np.where(mid < 0, -half, half),
            "low": abs(boxes).min(axis=1),
            "high": np.maximum(abs(boxes).max(axis=1), FLOOR),
            "size": abs(mid) + half,
        }
        pulses = records(2 * len(boxes) // LANES, enclosure.SOURCE)
        for side, taken in enumerate((mid >= 0, mid < 0)):
            taken, pulse = taken.reshape(-1, LANES), pulses[side::2]
            for name, values in fields.items():
                pulse[name] = np.where(taken, values.reshape(-1, LANES), 0)
            pulse["grain"] = np.where(taken, 0, enclosure.GRAIN_OF_ZERO)
            pulse["live"] = taken.any(axis=1)
        return pulses

    def _own_scratch(self) -> dict[str, Records]:
        scratch = vars(self._scratch)
        if not scratch:
            neurons, steps = self.rows.neurons, self.claim.steps + 1
            width = FIRST_NEURON + neurons
            scratch["sources"] = records(2 * width, enclosure.SOURCE)
            for name in ("c", "low", "high", "size", "grain", "live"):
                scratch["sources"][name][UNIT_SOURCE::width] = 1
            scratch["pulls"] = records(2 * width, enclosure.PULL)
            scratch["tape"] = records(steps * neurons, enclosure.ENTRY)
            scratch["marks"] = records(steps + 1, enclosure.MARK)
        return scratch


def midpoints(claim: Claim, boxes: Reals) -> Reals:
    first, last = boxes.T
    return np.asarray(np.clip(claim.nearest(first / 2 + last / 2), first, last))


def centred(claim: Claim, boxes: Reals) -> tuple[Reals, Reals]:
    """A number of each box, and a distance that reaches all its others."""
    mid = midpoints(claim, boxes)
    return mid, abs(boxes - mid[:, None]).max(axis=1) * (1 + _OUTWARD)


def points(x: Reals) -> Reals:
    return np.stack([x, x], axis=1)


def cut(claim: Claim, boxes: Reals, pieces: Reals) -> Reals:
    """Each box in about this many, in the same order. Every number stays in one of them."""
    counts = pieces.astype(int)
    first, last = np.repeat(boxes, counts, axis=0).T
    place = np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    starts = claim.nearest(first + (last - first) * (place / np.repeat(counts, counts)))
    starts = np.clip(starts, claim.neighbour(first, np.inf), last)  # so that a pair comes apart
    starts[place == 0] = first[place == 0]
    is_last = np.roll(place == 0, -1)
    ends = np.where(is_last, last, claim.neighbour(np.roll(starts, -1), -np.inf))
    return np.asarray(np.stack([starts, ends], axis=1)[starts <= ends])
