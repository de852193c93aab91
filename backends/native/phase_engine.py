"""Run blocks of pulses through a network's phases, and again in full where they break a limit."""

from collections.abc import Iterator

import numpy as np

from rnnir.backends.native.engine import NativeEngine
from rnnir.backends.native.kernel import STRETCH_WORK
from rnnir.backends.native.phase_kernel import PhaseKernel
from rnnir.backends.native.phases import Sample, find_phases
from rnnir.support.array_types import Floats
from rnnir.support.threads import Check

WORTH_COMPILING = 0.8
"""The phases must leave at most this share of a run's operations."""

MAX_TERMS = 1 << 17
MAX_SAMPLED_VALUES = 1 << 21
"""The search for phases holds every term, and a few numbers for each neuron at each step."""

BLOCK_BYTES = 1 << 17
"""Of inputs and outputs. Nothing else grows with a block, since its tiles share one state."""


class PhaseEngine:
    """`final` with the general engine's bits, for as many steps as were sampled or fewer."""

    def __init__(self, general: NativeEngine, kernel: PhaseKernel, terms: float) -> None:
        """`terms` is about how many one input takes."""
        self._general, self._kernel = general, kernel
        source = general.kernel.source
        self._lanes = source.lanes
        input_bytes = (source.inputs + len(source.output_slots) + 1) * source.dtype.itemsize
        inputs = min(BLOCK_BYTES // input_bytes, int(STRETCH_WORK / terms))
        self.block_size = self._lanes * max(1, inputs // self._lanes)

    @staticmethod
    def find(
        general: NativeEngine, box: Floats, steps: int, check: Check | None = None
    ) -> "PhaseEngine | None":
        """None if the phases gain too little for pulses in the box, which is (inputs, 2)."""
        kernel, steps = general.kernel, steps + 2  # step t + 1 computes y[t]
        values = steps * (kernel.split.matrix.shape[0] + kernel.source.offsets)
        if general.settles or kernel.terms > MAX_TERMS or values > MAX_SAMPLED_VALUES:
            return None
        with np.errstate(all="ignore"):  # a phase with a value that is not finite is turned down
            sample = Sample.of(kernel, box, steps, check)
            phases, share = find_phases(kernel, sample)
        if share > WORTH_COMPILING:
            return None
        compiled = PhaseKernel(kernel, phases, sample.offsets, general.cpu)
        return PhaseEngine(general, compiled, share * steps * kernel.terms)

    def final(self, x: Floats, steps: int, y: Floats) -> Iterator[int]:
        lanes, tiles = self._lanes, -(-len(x) // self._lanes)
        # Zeros could lie outside the domain, so the last input fills out the last tile.
        filled = np.concatenate([x, x[-1:].repeat(-len(x) % lanes, axis=0)], dtype=y.dtype)
        pulses = np.ascontiguousarray(filled.reshape(tiles, lanes, x.shape[1]).swapaxes(1, 2))
        outputs = np.empty((tiles, y.shape[1], lanes), y.dtype)
        broken = self._kernel.run(pulses, steps + 1, outputs)
        y[:] = outputs.swapaxes(1, 2).reshape(len(filled), y.shape[1])[: len(y)] + 0  # never -0

        again = np.flatnonzero(broken.repeat(lanes)[: len(x)])
        for start in range(0, len(again), self._general.block_size):
            rows = again[start : start + self._general.block_size]
            results = y[rows]
            yield from (0 for _ in self._general.final(x[rows], steps, results))
            y[rows] = results
        yield steps + 1
