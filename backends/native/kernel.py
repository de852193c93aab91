"""The compiled time loop: first the common neurons for a stretch of steps, then each tile."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from llvmlite import ir

from rnnir.backends.native.code import Code, Value
from rnnir.backends.native.cpu import CompiledFunction, Cpu, aligned_zeros
from rnnir.backends.native.dependence import Split
from rnnir.backends.native.plan import plan
from rnnir.backends.native.step import StepWriter
from rnnir.support.array_types import Floats

ARRAYS = ("tiles", "common", "offsets", "x", "y", "integers", "numbers")
COUNTS = ("tile_count", "common_steps", "steps", "x_steps", "y_steps")

MAX_VECTORS = 4
MAX_SLOT_BYTES = 128
"""A wider tile spreads the cost of fetching weights and indices, but its state fills the cache."""

OFFSET_BYTES = 1 << 18
"""The offsets of one stretch take at most this much, since every tile reads them all."""

STRETCH_WORK = 1 << 27
"""A call computes about this many terms at most, so that Ctrl-C gets its turn."""


@dataclass(frozen=True, eq=False)
class State:
    tiles: Floats
    """The varying values of a block of inputs: (tiles, slots, lanes)."""
    common: Floats
    """The common neurons, a 1, and room for their next values."""


class KernelSource:
    """The LLVM code for a split network, and the tables that it reads."""

    def __init__(self, split: Split, cpu: Cpu, flush: bool) -> None:
        self.dtype = split.matrix.dtype
        self.vectors = vectors = min(MAX_VECTORS, MAX_SLOT_BYTES // cpu.vector_bytes)
        self.lanes = vectors * cpu.lanes(self.dtype)
        # A panel also needs registers for an operand and a weight.
        self.plan = layout = plan(split, panel_height=min(6, (cpu.registers - 2) // vectors - 1))
        rows, columns = split.matrix.shape
        slots = [layout.slots[row] for row in range(rows)]
        neurons = int(split.varying.sum())
        self.neuron_slots, self.output_slots = slots[:neurons], slots[neurons:]
        self.slots, self.inputs = len(layout.slots), columns - rows
        self.common_neurons = split.common.shape[1] - 1
        self.offsets = split.common.shape[0] - self.common_neurons

        self.flush = flush and cpu.is_x86
        self._code = Code(ARRAYS, COUNTS, self.dtype, self.lanes)
        self._writer = StepWriter(self._code, layout, vectors)
        self._write_common(split)
        with self._code.flushing_subnormals() if self.flush else nullcontext():
            self._write_tiles()
        self.function: ir.Function = self._code.finish()
        self.tables = self._writer.integers.array(), self._writer.numbers.array()

    def _write_common(self, split: Split) -> None:
        """In the CSR backend's order, unfused and unflushed, so clocks tick as they do there."""
        code, builder, matrix = self._code, self._code.builder, split.common
        bounds, columns = map(self._writer.integers.add, (matrix.indptr, matrix.indices))
        weights = self._writer.numbers.add(matrix.data)
        size = self.common_neurons
        zero = code.scalar(0)

        def row_sum(first: int, row: Value) -> Value:
            total = code.variable(zero)
            start, stop = (code.integer(code["integers"], bounds + first + i, row) for i in (0, 1))
            with code.loop(stop, start) as entry:
                value = code.number(code["common"], code.integer(code["integers"], columns, entry))
                term = builder.fmul(code.number(code["numbers"], weights, entry), value)
                builder.store(builder.fadd(builder.load(total), term), total)
            return builder.load(total)

        with code.loop(code["common_steps"]) as step:
            with code.loop(self.offsets) as row:
                offset = row_sum(size, row)
                if self.flush:
                    offset = self._flushed(offset)
                code.store(offset, code["offsets"], (step, self.offsets), row)
            with code.loop(size) as row:
                code.store(code.relu(row_sum(0, row)), code["common"], size + 1, row)
            with code.loop(size) as row:
                code.store(code.number(code["common"], size + 1, row), code["common"], row)

    def _flushed(self, number: Value) -> Value:
        builder, scalar = self._code.builder, self._code.scalar
        least = float(np.finfo(self.dtype).smallest_normal)
        below = builder.fcmp_ordered("<", number, scalar(least))
        above = builder.fcmp_ordered(">", number, scalar(-least))
        return builder.select(builder.and_(below, above), scalar(0), number)

    def _write_tiles(self) -> None:
        """x and y are (steps, inputs or outputs, tiles, lanes). Past `x_steps` the input is 0."""
        code, builder, lanes = self._code, self._code.builder, self.lanes
        outputs = self._writer.integers.add([slot * lanes for slot in self.output_slots])

        def in_stream(step: Value, width: int, entry: Value, tile: Value) -> Value:
            row = code.index((step, width), entry)
            return code.index((row, code["tile_count"], lanes), (tile, lanes))

        with code.loop(code["tile_count"]) as tile:
            state = code.at(code["tiles"], (tile, self.slots * lanes))
            with code.loop(code["steps"]) as step:
                given = builder.icmp_signed("<", step, code["x_steps"])
                with builder.if_then(given), code.loop(self.inputs) as entry:
                    token = code.load(code["x"], in_stream(step, self.inputs, entry, tile))
                    # Flushed like every other value, so that no later sum with a zero changes it.
                    code.store(builder.fadd(token, code.constant(0)), state, (entry, lanes))
                self._writer.write(state, code.at(code["offsets"], (step, self.offsets)))
                with builder.if_then(given), code.loop(self.inputs) as entry:
                    code.store(code.constant(0), state, (entry, lanes))
                wanted = builder.icmp_signed("<", step, code["y_steps"])
                width = len(self.output_slots)
                with builder.if_then(wanted), code.loop(width) as entry:
                    output = code.load(state, code.integer(code["integers"], outputs, entry))
                    code.store(output, code["y"], in_stream(step, width, entry, tile))


class Kernel:
    """Compiled code for one split of a network. It holds no state, so threads can share it."""

    def __init__(self, split: Split, cpu: Cpu, flush: bool) -> None:
        self.split, self.source = split, KernelSource(split, cpu, flush)
        self._function = CompiledFunction(self.source.function, cpu)
        self.address = self._function.address
        self.terms = split.matrix.nnz + split.matrix.shape[0] + 1
        self._common_terms = split.common.nnz + split.common.shape[0]

    def start(self, tiles: int) -> State:
        source = self.source
        common = np.zeros(2 * source.common_neurons + 1, source.dtype)
        common[source.common_neurons] = 1
        return State(aligned_zeros((tiles, source.slots, source.lanes), source.dtype), common)

    def stretch(self, tiles: int) -> int:
        """The most steps that one call should take."""
        source = self.source
        work = (tiles * self.terms + self._common_terms) * source.lanes
        offset_bytes = (source.offsets + 1) * source.dtype.itemsize
        return max(1, min(STRETCH_WORK // work, OFFSET_BYTES // offset_bytes))

    def advance(
        self, state: State, steps: int, x: Floats | None = None, y: Floats | None = None
    ) -> Floats:
        """Take steps, and return their offsets. The first len(x) read x, and len(y) write y."""
        offsets = np.empty(steps * self.source.offsets, self.source.dtype)
        streams = [offsets[:0] if stream is None else stream for stream in (x, y)]
        arrays = state.tiles, state.common, offsets, *streams, *self.source.tables
        self._function(*arrays, len(state.tiles), steps, steps, *map(len, streams))
        return offsets
