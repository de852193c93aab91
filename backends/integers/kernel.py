"""Run a program in native code. One kernel, compiled once, reads any program from tables.

The inputs go through it in tiles, one input in each lane of a vector. A tile runs until a step
changes none of its neurons, and a row is worked out only if the last step changed one of its
sources.
"""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from rnnir.backends.integers.program import Integers, Program
from rnnir.backends.native.code import INDEX, Code, Value
from rnnir.backends.native.cpu import CompiledFunction, aligned_zeros, host
from rnnir.support import progress
from rnnir.support.threads import threads_for

_REGISTERS = 8
"""A tile is this many vector registers wide, so that reading the tables costs little."""
_BLOCK_TERMS = 2**28
"""About a twentieth of a second's work. Progress shows, and Ctrl-C acts, between blocks."""
_TERMS_A_SECOND = 5e9


class Outcome(NamedTuple):
    """The runs of some inputs.

    A neuron is cut off at its top, so that no sum can wrap. `peaks` are from before that cut, so
    the outputs are the program's own if no peak is above its top.
    """

    outputs: Integers
    peaks: Integers
    last_change: int
    """The last step at which a neuron changed, or 0."""


class Runner:
    """Runs a program up to step `last_step`, unless it comes to rest sooner."""

    def __init__(self, program: Program, last_step: int) -> None:
        self._neurons, self._last_step = len(program.rows), last_step
        rows = [*program.rows, program.output]
        sums = [[*row.weights, *[(self._neurons, row.input)] * bool(row.input)] for row in rows]
        parts = [
            part
            for row, terms in zip(rows, sums, strict=True)
            for part in (terms, [(source, 0) for source in row.vetoes])
        ]
        tables = {
            "starts": [0, *accumulate(map(len, parts))],
            "sources": [source for part in parts for source, _ in part],
            "weights": [weight for part in parts for _, weight in part],
            "biases": [row.bias for row in rows],
            "shifts": [row.shift for row in rows],
            "tops": [scale.top for scale in program.scales],
        }
        self._tables = [np.array(tables[name], np.int64) for name in _TABLES]
        self._terms = (len(tables["sources"]) + len(rows)) * (last_step + 1)
        self._kernel, self._lanes = _compiled()

    def blocks(
        self, codes: range | Integers, doing: str
    ) -> Generator[tuple[Integers, Outcome], None, None]:
        """The codes in blocks, in order, each with its outcome. Threads share the work."""
        size = 64 * int(np.clip(_BLOCK_TERMS // self._terms // 64, 1, 1024))  # whole tiles
        starts = range(0, len(codes), size)

        def block(start: int) -> tuple[Integers, Outcome]:
            part = codes[start : start + size]
            given = np.arange(part.start, part.stop) if isinstance(part, range) else part
            return given, self.run(given)

        threads = threads_for(len(codes) * self._terms / _TERMS_A_SECOND, len(starts))
        with progress.task(doing, len(codes)) as advance:
            pool = ThreadPoolExecutor(threads)
            try:
                for given, outcome in (pool.map if threads > 1 else map)(block, starts):
                    yield given, outcome
                    advance(len(given))
            finally:
                pool.shutdown(cancel_futures=True)

    def run(self, codes: Integers) -> Outcome:
        """There must be at least one code."""
        tiles, slots = -(-len(codes) // self._lanes), self._neurons + 1
        inputs = np.pad(codes, (0, tiles * self._lanes - len(codes)), "edge")
        outputs, last_change = np.empty_like(inputs), np.zeros(1, np.int64)
        vectors = aligned_zeros((3, slots, self._lanes), np.dtype(np.float64))
        state, fresh, peaks = vectors.view(np.int64)
        changed, changing = np.zeros((2, slots), np.int64)
        arrays = inputs, outputs, state, fresh, peaks, changed, changing, last_change
        self._kernel(*self._tables, *arrays, tiles, self._neurons, self._last_step)
        return Outcome(outputs[: len(codes)], peaks[:-1].max(axis=1), int(last_change[0]))


_TABLES = ("starts", "sources", "weights", "biases", "shifts", "tops")
"""Row i's terms begin at starts[2i], and its vetoes at starts[2i + 1]. The output is the last row,
and the input is the source after the last neuron."""
_ARRAYS = ("inputs", "outputs", "state", "fresh", "peaks", "changed", "changing", "last_change")


@cache
def _compiled() -> tuple[CompiledFunction, int]:
    code = _IntegerCode(_REGISTERS * host().vector_bytes // 8)
    with code.loop(code["tiles"]) as tile:
        code.run_tile(tile)
    return CompiledFunction(code.finish(), host()), code.lanes


class _IntegerCode(Code):
    """The kernel's code. Its scalars and the lanes of its vectors are 64-bit integers."""

    def __init__(self, lanes: int) -> None:
        counts = "tiles", "neurons", "last_step"
        super().__init__((*_TABLES, *_ARRAYS), counts, np.dtype(np.float64), lanes)
        self.scalar, self.vector = INDEX, ir.VectorType(INDEX, lanes)
        self.zeros, self.ones = self.vector(None), self.vector([1] * lanes)

    def run_tile(self, tile: Value) -> None:
        build, neurons = self.builder, self["neurons"]
        with self.loop(neurons) as i:
            self.put(self.zeros, "state", i)
        self.put(self.get("inputs", tile), "state", neurons)
        last_change = self.variable(INDEX(0))  # the input counts as a change at step 0
        with self.loop(self.index(self["last_step"], 1)) as t:
            is_moving = build.icmp_signed("<=", t, self.index(build.load(last_change), 1))
            with build.if_then(is_moving):
                with self.loop(neurons) as i:
                    self.update(i, t)
                with self.loop(neurons) as i:
                    self.set(changing := self.entry("changing", i), "changed", i)
                    with build.if_then(build.icmp_signed("!=", changing, INDEX(0))):
                        self.put(self.get("fresh", i), "state", i)
                        build.store(t, last_change)
                self.put(self.zeros, "state", neurons)
        latest = self.larger(build.load(last_change), self.entry("last_change", 0))
        self.set(latest, "last_change", 0)
        self.put(self.row(neurons), "outputs", tile)

    def update(self, i: Value, t: Value) -> None:
        """Put neuron i's next value in `fresh`, and say in `changing` whether it differs."""
        build = self.builder
        stale = self.variable(build.zext(build.icmp_signed("<=", t, INDEX(1)), INDEX))
        with self.loop(self.entry("starts", (2, i), 2), self.entry("starts", (2, i))) as k:
            moved = self.entry("changed", self.entry("sources", k))
            build.store(build.or_(build.load(stale), moved), stale)
        self.set(INDEX(0), "changing", i)
        with build.if_then(build.icmp_signed("!=", build.load(stale), INDEX(0))):
            value = self.larger(self.row(i), self.zeros)
            self.put(self.larger(value, self.get("peaks", i)), "peaks", i)
            top = self.broadcast(self.entry("tops", i))
            value = build.select(build.icmp_signed("<", value, top), value, top)
            self.put(value, "fresh", i)
            differs = build.icmp_signed("!=", value, self.get("state", i))
            mask = build.bitcast(differs, ir.IntType(self.lanes))
            self.set(build.zext(build.icmp_signed("!=", mask, mask.type(0)), INDEX), "changing", i)

    def row(self, i: Value) -> Value:
        build = self.builder
        terms, vetoes, end = (self.entry("starts", (2, i), n) for n in range(3))
        total = self.variable(self.zeros)
        build.store(self.broadcast(self.entry("biases", i)), total)
        with self.loop(vetoes, terms) as k:
            term = build.mul(self.source(k), self.broadcast(self.entry("weights", k)))
            build.store(build.add(build.load(total), term), total)
        with self.loop(end, vetoes) as k:
            is_quiet = build.icmp_signed("==", self.source(k), self.zeros)
            build.store(build.select(is_quiet, build.load(total), self.zeros), total)
        return self.rounded(build.load(total), self.entry("shifts", i))

    def rounded(self, total: Value, shift: Value) -> Value:
        """total/2^shift with ties to even: add just under a half, and 1 if the floor is odd."""
        build, shifts = self.builder, self.broadcast(shift)
        remainders = build.sub(build.shl(INDEX(1), shift), INDEX(1))  # 0 for no shift at all
        is_odd = build.and_(
            build.ashr(total, shifts), self.broadcast(build.and_(remainders, INDEX(1)))
        )
        under_half = self.broadcast(build.lshr(remainders, INDEX(1)))
        return build.ashr(build.add(build.add(total, under_half), is_odd), shifts)

    def source(self, k: Value) -> Value:
        return self.get("state", self.entry("sources", k))

    def larger(self, a: Value, b: Value) -> Value:
        return self.builder.select(self.builder.icmp_signed(">", a, b), a, b)

    def entry(self, array: str, *index: Value) -> Value:
        return self.number(self[array], *index)

    def set(self, value: Value, array: str, i: Value) -> None:
        self.store(value, self[array], i)

    def get(self, array: str, i: Value) -> Value:
        """Vector number i of the array."""
        return self.load(self[array], (i, self.lanes))

    def put(self, vector: Value, array: str, i: Value) -> None:
        self.store(vector, self[array], (i, self.lanes))
