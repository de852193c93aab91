"""Run a deep stack in native code: a tile of sequences at a time, layer by layer.

The code depends on the cell, the activation and the number type only, so all stacks share it.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from rnnir.backends.layers import PackedStack
from rnnir.backends.native.code import INDEX, Code, Value
from rnnir.backends.native.cpu import CompiledFunction, Cpu, aligned_zeros, host
from rnnir.backends.native.elementary import WRITERS, sigmoid, tanh
from rnnir.support.array_types import Floats, FloatType
from rnnir.support.threads import run_blocks, threads_for

ARRAYS = ("values", "scratch", "A_terms", "B_terms", "A", "B", "bias", "backward")
COUNTS = ("tiles", "layers", "length", "width")
GATES = {"lstm": 4, "gru": 3}

BLOCK_VALUES = 1 << 16
STRETCH_WORK = 1 << 25
"""A call visits about this many weights, times inputs, so that Ctrl-C gets its turn."""

SECONDS_A_WEIGHT = 1e-10


def run(packed: PackedStack, x: Floats, threads: int | None = None) -> Floats:
    """Map x (batch, length, dx) to (batch, length, dy), or to (batch, dy) for a vector output."""
    batch, length, _ = x.shape
    depth, rows, width = packed.A.shape
    dtype = packed.bias.dtype
    kernel, lanes = _compiled(packed.cell, packed.activation, dtype, host())
    arrays = packed.A, packed.B, packed.bias, packed.backward.astype(np.int32)
    layers = [np.ascontiguousarray(array) for array in arrays]
    y = np.empty((batch, 1 if packed.vector else length, len(packed.output_bias)), dtype)
    layer_work = max(1, 2 * length * rows * width)

    def job(block: slice) -> Iterator[int]:
        size = block.stop - block.start
        tiles = -(-size // lanes)
        tokens = np.zeros((tiles, lanes, *x.shape[1:]), dtype)
        tokens.reshape(tiles * lanes, *x.shape[1:])[:size] = x[block]
        values = aligned_zeros((tiles, 2, length, width, lanes), dtype)
        values[:, 0] = packed.lift @ tokens.transpose(0, 2, 3, 1)
        scratch = aligned_zeros((2, width, lanes), dtype)
        workspace = values, scratch, *np.empty((2, rows, 1 + width), np.int32)
        stretch = 2 * max(1, STRETCH_WORK // (2 * layer_work * tiles * lanes))
        for start in range(0, depth, stretch):
            count = min(stretch, depth - start)
            kernel(*workspace, *(a[start:] for a in layers), tiles, count, length, width)
            yield count
        last = values[:, depth % 2, length - y.shape[1] :].transpose(0, 3, 1, 2)
        last = last.reshape(tiles * lanes, y.shape[1], width)[:size]
        y[block] = last @ packed.projection.T + packed.output_bias

    block_size = lanes * max(1, BLOCK_VALUES // max(1, length * width * lanes))
    seconds = batch * depth * layer_work * SECONDS_A_WEIGHT
    run_blocks(job, batch, depth, block_size, threads or threads_for(seconds, batch // lanes))
    return y[:, 0] if packed.vector else y


@cache
def _compiled(
    cell: str, activation: str, dtype: FloatType, cpu: Cpu
) -> tuple[CompiledFunction, int]:
    code = StackWriter(cell, activation, dtype, cpu).code
    return CompiledFunction(code.finish(), cpu), code.lanes


class StackWriter:
    """`values` is (tiles, 2, length, width, lanes): each layer reads one half and fills the other.

    `scratch` is (2, width, lanes): a zero state, and an LSTM's memory. `A_terms` and `B_terms`
    are (rows, 1 + width): the number of nonzero weights in a row of this layer, and their columns.
    """

    def __init__(self, cell: str, activation: str, dtype: FloatType, cpu: Cpu) -> None:
        vectors = 8 if activation == "relu" else 4
        self.code = code = Code(ARRAYS, COUNTS, dtype, vectors * cpu.lanes(dtype))
        self._cell, self._activation = cell, activation
        self._token_size = code.index((code["width"], code.lanes))
        self._list_size = code.index(code["width"], 1)
        half = code.index((code["length"], self._token_size))
        with code.loop(code["tiles"]) as tile, code.loop(code["layers"]) as layer:
            odd = code.builder.and_(layer, code.index(1))
            below = code.at(code["values"], (tile, 2, half), (odd, half))
            above = code.at(code["values"], (tile, 2, half), half, (-1, odd, half))
            self._layer(layer, below, above)

    def _layer(self, layer: Value, below: Value, above: Value) -> None:
        code, builder = self.code, self.code.builder
        rows = code.index((GATES.get(self._cell, 1), code["width"]))
        self._first_row = code.index((layer, rows))
        with code.loop(rows) as row:
            self._list_terms("A", row)
            self._list_terms("B", row)
        self._memory = code.at(code["scratch"], self._token_size)
        if self._cell == "lstm":
            with code.loop(code["width"]) as unit:
                code.store(code.constant(0), self._memory, (unit, code.lanes))
        backward = code.integer(code["backward"], layer)
        first = code.index((backward, code.index(code["length"], -1), self._token_size))
        stride = code.index(self._token_size, (-2, backward, self._token_size))
        with code.loop(code["length"]) as turn:
            self._token = code.at(below, first, (turn, stride))
            state = code.at(above, first, (turn, stride))
            is_first = builder.icmp_signed("==", turn, code.index(0))
            self._previous = builder.select(is_first, code["scratch"], code.at(state, (-1, stride)))
            with code.loop(code["width"]) as unit:
                code.store(self._unit(unit), state, (unit, code.lanes))

    def _unit(self, unit: Value) -> Value:
        code, builder = self.code, self.code.builder
        gates = range(GATES.get(self._cell, 1))
        rows = [code.index((gate, code["width"]), unit) for gate in gates]
        if self._cell == "lstm":
            enter, forget, candidate, show = map(self._total, rows)
            kept = builder.fmul(sigmoid(code, forget), code.load(self._memory, (unit, code.lanes)))
            memory = code.multiply_add(sigmoid(code, enter), tanh(code, candidate), kept)
            code.store(memory, self._memory, (unit, code.lanes))
            return builder.fmul(sigmoid(code, show), tanh(code, memory))
        if self._cell == "gru":
            reset, keep = (sigmoid(code, self._total(row)) for row in rows[:2])
            recurrent = self._add_row(code.constant(0), "A", rows[2], self._previous)
            candidate = tanh(code, code.multiply_add(reset, recurrent, self._drive(rows[2])))
            kept = builder.fmul(keep, code.load(self._previous, (unit, code.lanes)))
            return code.multiply_add(builder.fsub(code.constant(1), keep), candidate, kept)
        return WRITERS[self._activation](code, self._total(rows[0]))

    def _drive(self, row: Value) -> Value:
        code = self.code
        total = self._add_row(code.constant(0), "B", row, self._token)
        bias = code.number(code["bias"], self._first_row, row)
        return code.builder.fadd(total, code.broadcast(bias))

    def _total(self, row: Value) -> Value:
        return self._add_row(self._drive(row), "A", row, self._previous)

    def _add_row(self, initial: Value, matrix: str, row: Value, operands: Value) -> Value:
        code, builder = self.code, self.code.builder
        total, terms = code.variable(initial), code[f"{matrix}_terms"]
        with code.loop(code.integer(terms, (row, self._list_size))) as term:
            column = code.integer(terms, (row, self._list_size), term, 1)
            weight = code.broadcast(self._weight(matrix, row, column))
            operand = code.load(operands, (column, code.lanes))
            builder.store(code.multiply_add(weight, operand, builder.load(total)), total)
        return builder.load(total)

    def _list_terms(self, matrix: str, row: Value) -> None:
        """Most weights are zero. List the others once a layer, without a branch to mispredict."""
        code, builder = self.code, self.code.builder
        count, terms = code.variable(code.index(0)), code[f"{matrix}_terms"]
        with code.loop(code["width"]) as column:
            code.store_integer(column, terms, (row, self._list_size), builder.load(count), 1)
            nonzero = builder.fcmp_unordered(
                "!=", self._weight(matrix, row, column), code.scalar(0)
            )
            builder.store(code.index(builder.load(count), builder.zext(nonzero, INDEX)), count)
        code.store_integer(builder.load(count), terms, (row, self._list_size))

    def _weight(self, matrix: str, row: Value, column: Value) -> Value:
        code = self.code
        return code.number(code[matrix], (code.index(self._first_row, row), code["width"]), column)
