"""Find the phases of a run on a pulse: long stretches of steps in which the same neurons are shut.

A neuron is *shut* if it is zero, and its offset outweighs all that the other neurons can add while
they keep to their *limits*. A sample of the domain suggests which neurons and what limits. No
answer rests on the sample, since the code of a phase checks the limits for every input.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rnnir.backends.native.blocks import Sum
from rnnir.backends.native.dependence import Mask, Matrix
from rnnir.backends.native.kernel import Kernel
from rnnir.backends.native.pruning import operations, prune, step_sums
from rnnir.backends.native.sharing import OCTAVES
from rnnir.support.array_types import Floats
from rnnir.support.threads import Check

SAMPLE_POINTS = 256
MARGIN = 1 + 1 / 64
"""A limit is at least this many times the largest sampled value."""
LOOSEST_LIMIT = 256
"""And at most this many times the largest of any neuron, which keeps overflow out of reach."""

SHORTEST_PHASE = 8
MOST_KEPT = 0.6
"""A phase gets code of its own if that leaves at most this share of a step's operations."""
MOST_CODE = 3
"""The code of all phases has at most the operations of this many general steps."""
LONGEST_CODE = 3000
"""In operations. A longer step would not fit the cache of instructions."""


@dataclass(frozen=True, eq=False)
class Phase:
    stretches: list[range]
    sums: list[Sum]
    """What is left of a step."""
    limits: Floats
    """Each neuron must be within its limit as a stretch begins. A shut one's is 0."""
    watched: dict[float, list[int]]
    """The neurons that must also keep to a limit at every step, by that limit."""
    positive: set[int]
    """Watched neurons that need no ReLU, since watching them also finds a negative value."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The first axis counts steps. The least and largest states are those before the step."""

    least: Floats
    largest: Floats
    offsets: Floats

    @staticmethod
    def of(kernel: Kernel, box: Floats, steps: int, check: Check | None = None) -> "Sample":
        """Run fixed points of the box, which is (inputs, 2). About a fifth lie on each face."""
        source = kernel.source
        tiles = SAMPLE_POINTS // source.lanes
        shares = np.random.default_rng(0).uniform(-0.3, 1.3, (source.inputs, SAMPLE_POINTS))
        shares = shares.clip(0, 1)
        pulse = (box[:, :1] * (1 - shares) + box[:, 1:] * shares).astype(source.dtype)[None]
        state, slots = kernel.start(tiles), np.array(source.neuron_slots, int)
        least, largest = np.zeros((2, steps + 1, len(slots)))
        offsets = np.empty((steps, source.offsets), source.dtype)
        for step in range(steps):
            if check:
                check()
            offsets[step] = kernel.advance(state, 1, None if step else pulse)
            values = state.tiles.swapaxes(0, 1)[slots].reshape(len(slots), SAMPLE_POINTS)
            least[step + 1], largest[step + 1] = values.min(axis=1), values.max(axis=1)
        return Sample(least, largest, offsets)


def find_phases(kernel: Kernel, sample: Sample) -> tuple[list[Phase], float]:
    """The phases that are worth their code, and the share of the run's operations that is left."""
    finder = _Finder(kernel, sample)
    whole, steps = operations(finder.sums), len(sample.offsets)

    def saving(phase: Phase) -> int:
        return sum(map(len, phase.stretches)) * (whole - operations(phase.sums))

    chosen, room = [], MOST_CODE * whole
    for phase in sorted(finder.phases(), key=saving, reverse=True):
        if (size := operations(phase.sums)) <= min(MOST_KEPT * whole, LONGEST_CODE, room):
            chosen.append(phase)
            room -= size
    return chosen, 1 - sum(map(saving, chosen)) / max(1, steps * whole)


class _Finder:
    def __init__(self, kernel: Kernel, sample: Sample) -> None:
        source, split = kernel.source, kernel.split
        self.sums = list(step_sums(source.plan, source.vectors))
        self._sample, self._inputs = sample, range(*split.matrix.shape)
        size, floats = len(source.neuron_slots), np.finfo(source.dtype)
        matrix = split.matrix.astype(np.float64)
        self._rising: Matrix = matrix[:size, :size].maximum(0)
        self._rising.eliminate_zeros()
        columns = [-1 if offset is None else offset for offset in split.offsets[:size]]
        self._offsets = np.pad(sample.offsets.astype(np.float64), ((0, 0), (0, 1)))[:, columns]

        # However a row is grouped, each of its terms meets fewer roundings than this allows for.
        self._rounding = 1 + 4 * (size + 16) * float(floats.eps)
        amplifying = (matrix.nnz + 1) * max(2, abs(matrix.data).max(initial=0))
        self._underflow = 4 * amplifying * float(floats.smallest_normal)
        self._safe = float(floats.max) / 2.0 ** (OCTAVES + 2) / amplifying
        """While no neuron or offset is larger, no sum overflows, shared or not."""

    def phases(self) -> Iterator[Phase]:
        before = self._sample.largest[:-1]
        shut = (before == 0) & (MARGIN * before @ self._rising.T + self._offsets <= 0)
        shut[0] = False  # the pulse
        pattern = np.hstack([shut, ~shut & (self._offsets != 0)])
        changes = np.flatnonzero((pattern[2:] != pattern[1:-1]).any(axis=1)) + 2
        alike: dict[bytes, list[range]] = {}
        for start, stop in pairwise([1, *changes.tolist(), len(pattern)]):
            if stop - start >= SHORTEST_PHASE:
                alike.setdefault(pattern[start].tobytes(), []).append(range(start, stop))
        for stretches in alike.values():
            if phase := self._phase(stretches, shut[stretches[0].start]):
                yield phase

    def _phase(self, stretches: list[range], suggested: Mask) -> Phase | None:
        sample, steps = self._sample, np.concatenate(stretches)
        expected = MARGIN * sample.largest[np.union1d(steps, steps + 1)].max(axis=0)
        offsets = self._offsets[steps].max(axis=0)
        shut, limits = self._shut(suggested & (expected == 0), expected, offsets)

        zero_offsets = np.flatnonzero(~sample.offsets[steps].any(axis=0)).tolist()
        sums = prune(self.sums, {*np.flatnonzero(shut).tolist(), *self._inputs}, {*zero_offsets})
        changing = np.isin(range(len(shut)), [s.target for s in sums if s.kind == "neuron"])
        positive = changing & (sample.least[steps + 1].min(axis=0) > expected / 64)
        watched = positive | changing & (self._rising.T @ shut > 0)

        largest = np.maximum(limits.max(initial=0), abs(sample.offsets[steps]).max(initial=0))
        growth = self._growth(changing & ~watched, max(map(len, stretches)))
        if not largest * growth < self._safe:
            watched = changing
        if not largest < self._safe:
            return None
        groups = _grouped(np.flatnonzero(watched).tolist(), expected, limits)
        return Phase(stretches, sums, limits, groups, {*np.flatnonzero(positive).tolist()})

    def _shut(self, suggested: Mask, expected: Floats, offsets: Floats) -> tuple[Mask, Floats]:
        """The neurons whose sums, as floats compute them, are at most 0; and the limits for that.

        No neuron is negative, so only positive weights count. What a row has to spare at the
        expected values is shared equally among its sources. A row with nothing to spare has only
        sources that must be 0, and then no term of it is positive, however it rounds.
        """
        rising = self._rising
        spare = -offsets / self._rounding - rising @ expected
        spare -= self._underflow * (rising @ (expected > 0) > 0)
        shut = suggested & (offsets <= 0) & (spare >= 0)
        edges = rising[np.flatnonzero(shut)].multiply(~shut).tocoo()
        edges.eliminate_zeros()
        shares = (spare[shut] - self._underflow).clip(0)[edges.row]
        shares /= np.bincount(edges.row)[edges.row] * edges.data
        limits = np.where(shut, 0, LOOSEST_LIMIT * expected.max(initial=0))
        np.minimum.at(limits, edges.col, expected[edges.col] + shares)
        return shut, limits

    def _growth(self, unwatched: Mask, steps: int) -> Floats:
        """How many times the largest limit or offset these neurons can reach in so many steps."""
        gain = self._rounding * (self._rising @ unwatched)[unwatched].max(initial=1)
        inflow = 2 + self._rising.sum(axis=1).max(initial=0)
        return np.asarray((1 + steps * inflow) * gain**steps)


def _grouped(neurons: list[int], expected: Floats, limits: Floats) -> dict[float, list[int]]:
    """A neuron joins those with a lower limit, if that still leaves it ample room."""
    groups: dict[float, list[int]] = {}
    limit = -np.inf
    for neuron in sorted(neurons, key=limits.__getitem__):
        if limit < min(2 * expected[neuron], (expected[neuron] + limits[neuron]) / 2):
            limit = float(limits[neuron])
        groups.setdefault(limit, []).append(neuron)
    return groups
