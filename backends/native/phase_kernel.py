"""The compiled run of a pulse through its phases, one tile at a time.

A phase has straight code, which keeps its few neurons in registers for a whole stretch. The steps
between phases call the general kernel. A tile that breaks a limit is only marked.
"""

from contextlib import nullcontext
from itertools import pairwise

import numpy as np
from llvmlite import ir

from rnnir.backends.native.code import INDEX, WORD, Code, Value
from rnnir.backends.native.cpu import CompiledFunction, Cpu, aligned_zeros
from rnnir.backends.native.dependence import Mask
from rnnir.backends.native.kernel import Kernel, KernelSource
from rnnir.backends.native.phases import Phase
from rnnir.support.array_types import Floats

TABLES = ("general", "integers", "numbers", "schedule", "offsets", "limits", "slots", "weights")
ARRAYS = (*TABLES, "state", "x", "y", "broken")
COUNTS = ("tile_count", "stretches")

GENERAL = -1
"""In a schedule, the general kernel in place of a phase's number."""


class PhaseSource:
    """The LLVM code. A vector here fills one register, so a slot of the state holds several.

    x and y are (tiles, inputs or outputs, lanes). A row of the schedule is a phase's number, a
    first step and a number of steps.
    """

    def __init__(self, general: KernelSource, phases: list[Phase], cpu: Cpu) -> None:
        self._general, self._registers = general, cpu.registers
        self._code = code = Code(ARRAYS, COUNTS, general.dtype, cpu.lanes(general.dtype))
        self._words = ir.VectorType(WORD, cpu.vector_bytes // 4)
        self._bits = ir.VectorType(ir.IntType(8 * general.dtype.itemsize), code.lanes)
        self.weights: dict[float, int] = {}
        """Each one's place in a table. As a constant of the code, it would need its own address."""
        flushing = code.flushing_subnormals() if general.flush else nullcontext()
        with flushing, code.loop(code["tile_count"]) as tile:
            self._broken = code.variable(self._bits(None))
            with code.loop(len(general.neuron_slots)) as neuron:
                for part in range(general.vectors):
                    code.store(code.constant(0), code["state"], *self._place(neuron, part))
            with code.loop(code["stretches"]) as stretch:
                self._write_stretch(phases, tile, stretch)
            code.store(code.builder.load(self._broken), code["broken"], (tile, code.lanes))
        self.function: ir.Function = code.finish()

    def _place(self, neuron: Value, part: int) -> tuple[Value, ...]:
        return self._code.integer(self._code["slots"], neuron), part * self._code.lanes

    def _write_stretch(self, phases: list[Phase], tile: Value, stretch: Value) -> None:
        code, builder = self._code, self._code.builder
        number, first, steps = (code.integer(code["schedule"], (stretch, 3), i) for i in range(3))
        offsets = code.at(code["offsets"], (first, self._general.offsets))
        is_general = builder.icmp_signed("==", number, INDEX(GENERAL))
        with builder.if_else(is_general) as (between, within):
            with between:
                self._call_general(tile, stretch, offsets, steps)
            with within:
                self._check_limits(number)
                for place, phase in enumerate(phases):
                    with builder.if_then(builder.icmp_signed("==", number, INDEX(place))):
                        self._write_phase(phase, offsets, steps)

    def _call_general(self, tile: Value, stretch: Value, offsets: Value, steps: Value) -> None:
        """The first stretch reads the pulse. The last is a single step, and writes the outputs."""
        code, builder, general = self._code, self._code.builder, self._general
        x = code.at(code["x"], (tile, general.inputs * general.lanes))
        y = code.at(code["y"], (tile, len(general.output_slots) * general.lanes))
        x_steps, y_steps = (
            builder.zext(builder.icmp_signed("==", stretch, end), INDEX)
            for end in (INDEX(0), code.index(code["stretches"], -1))
        )
        arrays = code["state"], code["state"], offsets, x, y, code["integers"], code["numbers"]
        code.call(code["general"], *arrays, INDEX(1), INDEX(0), steps, x_steps, y_steps)

    def _check_limits(self, number: Value) -> None:
        code, builder, neurons = self._code, self._code.builder, len(self._general.neuron_slots)
        with code.loop(neurons) as neuron:
            limit = code.broadcast(code.number(code["limits"], (number, neurons), neuron))
            over = self._bits(None)
            for part in range(self._general.vectors):
                value = code.load(code["state"], *self._place(neuron, part))
                flags = builder.fcmp_unordered(">", value, limit)
                over = builder.or_(over, builder.sext(flags, self._bits))
            self._mark(over)

    def _mark(self, over: Value) -> None:
        builder = self._code.builder
        builder.store(builder.or_(builder.load(self._broken), over), self._broken)

    def _write_phase(self, phase: Phase, offsets: Value, steps: Value) -> None:
        """As many parts of the tile as fit the registers run together, to hide their latencies."""
        code, builder, general = self._code, self._code.builder, self._general
        changing = [entry.target for entry in phase.sums if entry.kind == "neuron"]
        operands = {operand for entry in phase.sums for operand, _ in entry.terms}
        neurons = sorted({*changing, *(operands & {*range(len(general.neuron_slots))})})
        together = general.vectors
        while together > 1 and together * len(neurons) > self._registers:
            together //= 2

        peaks = {limit: code.variable(self._words(None)) for limit in phase.watched}
        with code.loop(general.vectors // together) as turn:
            start = code.at(code["state"], (turn, together * code.lanes))
            places = [
                {n: general.neuron_slots[n] * general.lanes + part * code.lanes for n in neurons}
                for part in range(together)
            ]
            parts = [{n: code.variable(code.load(start, at[n])) for n in at} for at in places]
            with code.loop(steps) as step:
                row = code.at(offsets, (step, general.offsets))
                used = sorted({entry.offset for entry in phase.sums if entry.offset is not None})
                shifts = {offset: code.broadcast(code.number(row, offset)) for offset in used}
                for part in parts:
                    self._write_step(phase, part, shifts, peaks)
            for part, at in zip(parts, places, strict=True):
                for neuron in changing:
                    code.store(builder.load(part[neuron]), start, at[neuron])
        for limit, peak in peaks.items():
            reached = builder.bitcast(builder.load(peak), self._bits)
            allowed = builder.bitcast(code.constant(limit), self._bits)
            self._mark(builder.sext(builder.icmp_unsigned(">", reached, allowed), self._bits))

    def _weight(self, weight: float) -> Value:
        place = self.weights.setdefault(weight, len(self.weights))
        return self._code.broadcast(self._code.number(self._code["weights"], place))

    def _write_step(
        self,
        phase: Phase,
        neurons: dict[int, Value],
        offsets: dict[int, Value],
        peaks: dict[float, Value],
    ) -> None:
        """A peak is the largest of unsigned words, which puts NaN and negative values above all."""
        code, builder = self._code, self._code.builder
        peak_of = {n: peaks[limit] for limit, watched in phase.watched.items() for n in watched}
        values = {neuron: builder.load(place) for neuron, place in neurons.items()}
        for entry in phase.sums:
            total = None if entry.offset is None else offsets[entry.offset]
            for operand, weight in entry.terms:
                total = code.add_term(total, values[operand], weight, self._weight)
            total = code.constant(0) if total is None else total
            if entry.kind != "neuron":
                values[entry.target] = total
                continue
            total = total if entry.target in phase.positive else code.relu(total)
            builder.store(total, neurons[entry.target])
            if peak := peak_of.get(entry.target):
                words = builder.bitcast(total, self._words)
                builder.store(code.larger_words(builder.load(peak), words), peak)


class PhaseKernel:
    """Compiled code for runs whose steps the offsets cover. Threads can share it."""

    def __init__(self, general: Kernel, phases: list[Phase], offsets: Floats, cpu: Cpu) -> None:
        source = general.source
        self._general, self._register_lanes = general, cpu.lanes(source.dtype)
        written = PhaseSource(source, phases, cpu)
        self._function = CompiledFunction(written.function, cpu)
        limits = np.array([phase.limits for phase in phases], source.dtype)
        slots = np.array(source.neuron_slots, np.int32) * source.lanes
        self._tables = offsets, limits, slots, np.array(list(written.weights), source.dtype)

        numbers = np.full(len(offsets), GENERAL)
        for number, phase in enumerate(phases):
            numbers[np.concatenate(phase.stretches)] = number
        edges = [0, *np.flatnonzero(np.diff(numbers)) + 1, len(offsets)]
        rows = [(numbers[start], start, stop - start) for start, stop in pairwise(edges)]
        self._stretches = np.array(rows, np.int32)

    def run(self, x: Floats, steps: int, y: Floats) -> Mask:
        """Take the steps, and one more that writes y. Returns the tiles where y may be wrong."""
        rows = self._stretches[self._stretches[:, 1] < steps]
        rows[-1, 2] = steps - rows[-1, 1]
        schedule = np.concatenate([rows, [[GENERAL, steps, 1]]], dtype=np.int32)
        source = self._general.source
        state = aligned_zeros((source.slots, source.lanes), source.dtype)
        broken = np.empty((len(x), self._register_lanes), f"i{source.dtype.itemsize}")
        arrays = *source.tables, schedule, *self._tables, state, x, y, broken
        self._function(self._general.address, *arrays, len(x), len(schedule))
        return np.asarray(broken.any(axis=1))
