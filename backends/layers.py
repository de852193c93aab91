"""Lower a deep stack to layers of equal width: plain, bidirectional, LSTM or GRU.

Each block of a stack is one layer. It reads the block before it (the inputs, for the first) at
delay 0, and itself at delay 1, or at delay -1 in a backward layer. Narrower blocks are padded with
neurons that nothing reads. The attributes `cell`, `length` and `output` say which cells to lower
to, how many tokens a sequence has, and whether the result is a "sequence" or the last "vector".
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from rnnir.backends.arrays import Floats, FloatType, Matrix, float_type, rounder
from rnnir.ir import Affine, Block, Graph, InputError, Q
from rnnir.ir.errors import require_choice
from rnnir.ir.rational import ONE

CELLS = ("rnn", "lstm", "gru", "brnn")
ACTIVATIONS = ("relu", "tanh", "sigmoid")

MAX_DENSE_WEIGHTS = 2**28
"""This many weights take 2 GiB in float64."""

SATURATED = 50
"""A gate with the bias +50 or -50 is open or shut to within 2e-22."""

LSTM_INPUT_BIAS = -21
"""The input gate lets in σ(-21) ≈ 8e-10 of the candidate, where the cell's last tanh is linear."""


@dataclass(frozen=True, eq=False)
class Layer(Generic[Matrix]):
    """h[t] = σ(A h[t-1] + B u[t] + bias), from a zero state."""

    A: Matrix
    B: Matrix
    bias: Floats


@dataclass(frozen=True, eq=False)
class GatedLayer(Generic[Matrix]):
    """One layer of torch.nn.LSTM (rows i, f, g, o) or torch.nn.GRU (rows r, z, n)."""

    weight_ih: Matrix
    weight_hh: Matrix
    bias_ih: Floats
    bias_hh: Floats


@dataclass(frozen=True, eq=False)
class BidirectionalLayer(Generic[Matrix]):
    """mix_forward·h_f[t] + mix_backward·h_b[t], where the backward cell's A reads h_b[t+1]."""

    forward: Layer[Matrix]
    backward: Layer[Matrix]
    mix_forward: Matrix
    mix_backward: Matrix


@dataclass(frozen=True)
class Signature:
    """What kind of stack this is. With `vector`, only the output at the last token counts."""

    cell: str
    activation: str
    length: int
    vector: bool


@dataclass(frozen=True, eq=False, repr=False)
class Stack(Signature, Generic[Matrix]):
    """u[t] = lift·x[t], then each layer in turn, then y[t] = projection·u[t] + output_bias.

    The layers are `Layer`s for "rnn", `BidirectionalLayer`s for "brnn", otherwise `GatedLayer`s.
    """

    lift: Matrix
    layers: tuple[Any, ...]
    projection: Matrix
    output_bias: Floats


@dataclass(frozen=True, eq=False, repr=False)
class PackedStack(Signature):
    """A stack whose layers lie along the first axis of contiguous arrays.

    A and B are (depth, rows, width) and bias is (depth, rows), where rows is the width, or 4 or 3
    times it for "lstm" and "gru". There A, B and bias are torch's weight_hh, weight_ih and bias_ih,
    and bias_hh is zero. Every layer of a "brnn" has one live cell, which runs from the last token
    to the first where `backward` (depth,) is true.

    Values pass through tanh near 0, and an LSTM's input gate is near 0, so a simulator needs tanh
    and σ with a small relative error: σ(z) = 1/(1 + exp(-z)) has one, (1 + tanh(z/2))/2 does not.
    """

    lift: Floats
    A: Floats
    B: Floats
    bias: Floats
    backward: NDArray[np.bool_]
    projection: Floats
    output_bias: Floats


def signature(graph: Graph) -> Signature:
    """Read a stack's attributes, or refuse a graph that is no stack."""
    if graph.attribute("family") != "narrow" or not graph.blocks:
        raise InputError("lowering to layers applies to deep narrow stacks only")
    cell, length, output = (graph.attribute(key) or "" for key in ("cell", "length", "output"))
    activation = graph.blocks[0].activation
    require_choice("cell", cell, CELLS)
    require_choice("kind of output", output, ("sequence", "vector"))
    require_choice(f"{cell} activation", activation, ("tanh",) if cell in _GATES else ACTIVATIONS)
    if not (length.isascii() and length.isdigit() and len(length) < 10 and int(length)):
        raise InputError(f"a stack's length must be a positive whole number, not {length!r}")
    return Signature(cell, activation, int(length), output == "vector")


def stack_width(graph: Graph) -> int:
    return max([len(graph.inputs), *(len(block.neurons) for block in graph.blocks)])


def pack(graph: Graph, dtype: DTypeLike = "float64") -> PackedStack:
    lowered = _Lowering(graph, float_type(dtype))
    if (size := 2 * math.prod(lowered.A.shape)) > MAX_DENSE_WEIGHTS:
        raise InputError(
            f"dense layers are limited to {MAX_DENSE_WEIGHTS:,} weights, and this stack has "
            f"{size:,}: use the sparse layers of to_csr()"
        )
    shape = (*lowered.bias.shape, lowered.width)
    return PackedStack(
        **vars(lowered.signature),
        lift=lowered.lift,
        A=lowered.A.toarray().reshape(shape),
        B=lowered.B.toarray().reshape(shape),
        bias=lowered.bias,
        backward=lowered.backward,
        projection=lowered.projection.toarray(),
        output_bias=lowered.output_bias,
    )


def to_dense(graph: Graph, dtype: DTypeLike = "float64") -> Stack[Floats]:
    packed = pack(graph, dtype)
    cells = map(Layer, packed.A, packed.B, packed.bias)
    layers = _dress(packed.cell, cells, packed.backward, np.array)
    return Stack(
        **vars(signature(graph)),
        lift=packed.lift,
        layers=layers,
        projection=packed.projection,
        output_bias=packed.output_bias,
    )


def to_csr(graph: Graph, dtype: DTypeLike = "float64") -> "Stack[csr_array[Any]]":
    lowered = _Lowering(graph, float_type(dtype))
    rows = lowered.bias.shape[1]
    cells = (
        Layer(lowered.A[start : start + rows], lowered.B[start : start + rows], bias)
        for start, bias in zip(range(0, lowered.bias.size, rows), lowered.bias, strict=True)
    )
    return Stack(
        **vars(lowered.signature),
        lift=csr_array(lowered.lift),
        layers=_dress(lowered.signature.cell, cells, lowered.backward, csr_array),
        projection=lowered.projection,
        output_bias=lowered.output_bias,
    )


def _dress(
    cell: str,
    cells: Iterable[Layer[Matrix]],
    backward: Iterable[bool],
    matrix: Callable[[Floats], Matrix],
) -> tuple[Any, ...]:
    """Give each layer the form that its kind of cell has in public."""

    def bidirectional(live: Layer[Matrix], is_backward: bool) -> BidirectionalLayer[Matrix]:
        identity = np.eye(len(live.bias), dtype=live.bias.dtype)
        zero = np.zeros_like(identity)
        idle = Layer(matrix(zero), matrix(zero), np.zeros_like(live.bias))
        if is_backward:
            return BidirectionalLayer(idle, live, matrix(zero), matrix(identity))
        return BidirectionalLayer(live, idle, matrix(identity), matrix(zero))

    if cell == "brnn":
        return tuple(map(bidirectional, cells, backward))
    if cell in _GATES:
        return tuple(GatedLayer(c.B, c.A, c.bias, np.zeros_like(c.bias)) for c in cells)
    return tuple(cells)


@dataclass(frozen=True)
class _Gates:
    """How constant gates make a cell compute `scale` times a plain tanh cell's state."""

    biases: tuple[int, ...] = (0,)
    candidate: int = 0
    scale: Q = ONE
    recurrent_gain: int = 1


_GATES = {
    # Corollary 16: forget everything, let in a sliver, and show all of it.
    "lstm": _Gates(
        biases=(LSTM_INPUT_BIAS, -SATURATED, 0, SATURATED),
        candidate=2,
        scale=Q(1 / (1 + math.exp(-LSTM_INPUT_BIAS))),
    ),
    # Corollary 17: always replace the state, and make up for a reset gate of 1/2.
    "gru": _Gates(biases=(0, -SATURATED, 0), candidate=2, recurrent_gain=2),
}


class _Entries:
    """The entries of a sparse matrix, each rounded once."""

    def __init__(self, dtype: FloatType) -> None:
        self._dtype = dtype
        self._rounded = rounder(dtype)
        self._rows: list[int] = []
        self._columns: list[int] = []
        self._values: list[float] = []

    def add(self, row: int, column: int, weight: Q) -> None:
        self._rows.append(row)
        self._columns.append(column)
        self._values.append(self._rounded(weight))

    def matrix(self, rows: int, columns: int) -> "csr_array[Any]":
        places = np.array(self._rows, np.int32), np.array(self._columns, np.int32)
        result = csr_array((np.array(self._values, self._dtype), places), shape=(rows, columns))
        result.eliminate_zeros()
        return result


class _Lowering:
    """Every layer's rows, one layer under another, in two sparse matrices."""

    def __init__(self, graph: Graph, dtype: FloatType) -> None:
        self.signature = signature(graph)
        self.width = width = stack_width(graph)
        gates = _GATES.get(self.signature.cell, _Gates())
        rounded = rounder(dtype)
        depth, rows = len(graph.blocks), len(gates.biases) * width
        self.lift = np.eye(width, len(graph.inputs), dtype=dtype)
        self.bias = np.tile(np.repeat(np.array(gates.biases, dtype), width), (depth, 1))
        self.backward = np.array([self._is_backward(block) for block in graph.blocks])

        recurrent, incoming = _Entries(dtype), _Entries(dtype)
        below = {name: index for index, name in enumerate(graph.input_names)}
        unscale, gain = ONE, gates.recurrent_gain / gates.scale
        for layer, block in enumerate(graph.blocks):
            own = {neuron.name: index for index, neuron in enumerate(block.neurons)}
            for row, neuron in enumerate(block.neurons, gates.candidate * width):
                self.bias[layer, row] = rounded(neuron.update.bias)
                for (name, delay), weight in neuron.update.terms.items():
                    if delay:
                        recurrent.add(layer * rows + row, _column(own, name), weight * gain)
                    else:
                        incoming.add(layer * rows + row, _column(below, name), weight * unscale)
            below, unscale = own, 1 / gates.scale
        self.A = recurrent.matrix(depth * rows, width)
        self.B = incoming.matrix(depth * rows, width)
        self.projection = self._project(graph.outputs, below, unscale, dtype)
        self.output_bias = np.array([rounded(output.bias) for output in graph.outputs], dtype)

    def _is_backward(self, block: Block) -> bool:
        if block.activation != self.signature.activation:
            raise InputError(f"the layer {block.name} differs in activation from the first")
        backward = any(ref.delay < 0 for neuron in block.neurons for ref in neuron.update.terms)
        if backward and self.signature.cell != "brnn":
            raise InputError(f"the layer {block.name} runs backward, which only a brnn can")
        return backward

    def _project(
        self, outputs: tuple[Affine, ...], last: Mapping[str, int], unscale: Q, dtype: FloatType
    ) -> "csr_array[Any]":
        entries = _Entries(dtype)
        for row, output in enumerate(outputs):
            for ref, weight in output.terms.items():
                entries.add(row, _column(last, ref.name), weight * unscale)
        return entries.matrix(len(outputs), self.width)


def _column(layer: Mapping[str, int], name: str) -> int:
    if name not in layer:
        raise InputError(f"this graph is no stack: {name} is read from beyond the next layer")
    return layer[name]
