"""Run blocks of inputs through a network's compiled kernels."""

from collections.abc import Iterator

import numpy as np

from rnnir.backends.arrays import SparseWeights
from rnnir.backends.native import dependence
from rnnir.backends.native.cpu import Cpu, aligned_zeros
from rnnir.backends.native.kernel import Kernel, State
from rnnir.support.array_types import Floats

BLOCK_BYTES = 1 << 22
BLOCK_TILES = 128
"""A block's tiles share one run of the common neurons, so more of them make that cheaper."""

STREAM_BYTES = 1 << 18
"""How much of a block's input and output sequences passes through the kernel in one call."""

WORTH_SETTLING = 0.75
"""A second kernel for the steps after the pulse must drop a quarter of the terms."""


class NativeEngine:
    """One kernel serves any input. A second may take over once a pulse has passed.

    With `may_flush`, subnormal values become zero unless the weights' scales could make one matter.
    """

    def __init__(self, weights: SparseWeights, cpu: Cpu, may_flush: bool = False) -> None:
        self.dtype, self.cpu = weights.b_h.dtype, cpu
        varying = dependence.driven(weights)
        general = dependence.split(weights, varying)
        flush = may_flush and _far_from_underflow(weights)
        self.kernel = Kernel(general, cpu, flush)

        self._settled: Kernel | None = None
        self._settling_steps, lasting = dependence.settled(weights, varying)
        kept = np.flatnonzero(lasting)
        terms = weights.A_h[kept][:, kept].nnz + weights.A_o[:, kept].nnz
        if terms < WORTH_SETTLING * general.matrix.nnz:
            self._settled = Kernel(dependence.split(weights, lasting), cpu, flush)
            self._lasting_slots = np.array(self.kernel.source.neuron_slots, int)[lasting[varying]]

        source = self.kernel.source
        self._lanes = source.lanes
        tile_bytes = max(1, source.slots) * source.lanes * self.dtype.itemsize
        self.block_size = self._lanes * int(np.clip(BLOCK_BYTES // tile_bytes, 8, BLOCK_TILES))

    @property
    def settles(self) -> bool:
        return self._settled is not None

    def final(self, x: Floats, steps: int, y: Floats) -> Iterator[int]:
        kernel, tiles = self.kernel, -(-len(x) // self._lanes)
        state = kernel.start(tiles)
        pulse: Floats | None = self._stream(x[:, None], 1, tiles)
        done, end = 0, steps + 2  # step t + 1 computes y[t]
        if self._settled and self._settling_steps < end:
            done = self._settling_steps
            kernel.advance(state, done, pulse)
            kernel, state, pulse = self._settled, self._settle(self._settled, state), None
            yield done
        while done < end:
            stretch = min(kernel.stretch(tiles), end - done)
            kernel.advance(state, stretch, pulse)
            done, pulse = done + stretch, None
            yield stretch - (done == end)
        outputs = state.tiles[:, kernel.source.output_slots].transpose(0, 2, 1)
        y[:] = outputs.reshape(tiles * self._lanes, y.shape[1])[: len(y)] + 0  # never -0

    def run(self, sequence: Floats, y: Floats) -> Iterator[int]:
        kernel, (batch, length, outputs) = self.kernel, y.shape
        tiles = -(-batch // self._lanes)
        state = kernel.start(tiles)
        kernel.advance(state, 1, self._stream(sequence[:, :1], 1, tiles))
        step_bytes = (sequence.shape[2] + outputs + 1) * batch * self.dtype.itemsize
        stretch = min(kernel.stretch(tiles), max(8, STREAM_BYTES // step_bytes))
        for start in range(0, length, stretch):
            steps = min(stretch, length - start)
            tokens = self._stream(sequence[:, start + 1 : start + 1 + steps], steps, tiles)
            results = aligned_zeros((steps, outputs, tiles * self._lanes), self.dtype)
            kernel.advance(state, steps, tokens, results)
            y[:, start : start + steps] = results[..., :batch].transpose(2, 0, 1)
            yield steps

    def _stream(self, tokens: Floats, steps: int, tiles: int) -> Floats:
        """Tokens as the kernel reads them, filled out with zeros to whole tiles and `steps`."""
        batch, given, inputs = tokens.shape
        stream = aligned_zeros((steps, inputs, tiles * self._lanes), self.dtype)
        stream[:given, :, :batch] = tokens.transpose(1, 2, 0)
        return stream

    def _settle(self, settled: Kernel, general: State) -> State:
        """The state of the settled kernel: its common neurons catch up, and the rest are copied."""
        caught_up = settled.start(tiles=0)
        settled.advance(caught_up, self._settling_steps)
        tiles = settled.start(len(general.tiles)).tiles
        tiles[:, settled.source.neuron_slots] = general.tiles[:, self._lasting_slots]
        return State(tiles, caught_up.common)


def _far_from_underflow(weights: SparseWeights) -> bool:
    """Whether the scales of the weights keep a subnormal value negligible for the next step."""
    small = np.sqrt(np.finfo(weights.b_h.dtype).smallest_normal)
    if any(np.any(abs(m.data) > 1 / small) for m in (weights.A_h, weights.A_x, weights.A_o)):
        return False
    ends = dependence.rows_of(weights.A_x.T.tocsr()) + dependence.rows_of(weights.A_o)
    return all(abs(row).max() > small for _, row in ends if len(row))
