"""Lower a deep stack to layers of equal width: plain, bidirectional, LSTM or GRU.

Each block of a stack is one layer. It reads the block before it (the inputs, for the first) at
delay 0, and itself at delay 1, or at delay -1 in a backward layer. Narrower blocks are padded with
neurons that nothing reads.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rnnir.backends.arrays import Matrix, biases, entries, sparse_rows
from rnnir.ir import Affine, Graph, InputError, Q
from rnnir.ir.number_types import FLOAT64, NumberType
from rnnir.ir.rational import ONE
from rnnir.ir.signature import Signature
from rnnir.ir.stack import signature_of, stack_width
from rnnir.support.array_types import Floats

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
class _Packed(Signature, Generic[Matrix]):
    """A stack whose layers lie along the first axis of contiguous arrays.

    A and B are (depth, rows, width) and bias is (depth, rows), where rows is the width, or 4 or 3
    times it for "lstm" and "gru". There A, B and bias are torch's weight_hh, weight_ih and bias_ih,
    and bias_hh is zero. Every layer of a "brnn" has one live cell, which runs from the last token
    to the first where `backward` (depth,) is true.

    Values pass through tanh near 0, and an LSTM's input gate is near 0, so a simulator needs tanh
    and σ with a small relative error: σ(z) = 1/(1 + exp(-z)) has one, (1 + tanh(z/2))/2 does not.
    """

    lift: Floats
    A: Matrix
    B: Matrix
    bias: Floats
    backward: NDArray[np.bool_]
    projection: Matrix
    output_bias: Floats


PackedStack = _Packed[Floats]


def pack(graph: Graph, number: NumberType = FLOAT64) -> PackedStack:
    stack = _lower(graph, number)
    if (size := 2 * math.prod(stack.A.shape)) > MAX_DENSE_WEIGHTS:
        raise InputError(
            f"dense layers are limited to {MAX_DENSE_WEIGHTS:,} weights, and this stack has "
            f"{size:,}: use the sparse layers of to_csr()"
        )
    A, B = (matrix.toarray().reshape(*stack.bias.shape, -1) for matrix in (stack.A, stack.B))
    return replace(stack, A=A, B=B, projection=stack.projection.toarray())


def to_dense(graph: Graph, number: NumberType = FLOAT64) -> Stack[Floats]:
    packed = pack(graph, number)
    return _dress(packed, map(Layer, packed.A, packed.B, packed.bias), np.array)


def to_csr(graph: Graph, number: NumberType = FLOAT64) -> "Stack[csr_array[Any]]":
    stack = _lower(graph, number)
    rows = stack.bias.shape[1]
    parts = (slice(start, start + rows) for start in range(0, stack.bias.size, rows))
    cells = (Layer(stack.A[at], stack.B[at], b) for at, b in zip(parts, stack.bias, strict=True))
    return _dress(stack, cells, csr_array)


def _dress(
    stack: _Packed[Any], cells: Iterable[Layer[Matrix]], matrix: Callable[[Floats], Matrix]
) -> Stack[Matrix]:
    """Give each layer the form that its kind of cell has in public."""

    def bidirectional(live: Layer[Matrix], is_backward: bool) -> BidirectionalLayer[Matrix]:
        identity = np.eye(len(live.bias), dtype=live.bias.dtype)
        zero = np.zeros_like(identity)
        idle = Layer(matrix(zero), matrix(zero), np.zeros_like(live.bias))
        if is_backward:
            return BidirectionalLayer(idle, live, matrix(zero), matrix(identity))
        return BidirectionalLayer(live, idle, matrix(identity), matrix(zero))

    layers: Iterable[Any] = cells
    if stack.cell == "brnn":
        layers = map(bidirectional, cells, stack.backward)
    elif stack.cell in GATES:
        layers = (GatedLayer(c.B, c.A, c.bias, np.zeros_like(c.bias)) for c in cells)
    kind = stack.cell, stack.activation, stack.length, stack.vector
    return Stack(*kind, matrix(stack.lift), tuple(layers), stack.projection, stack.output_bias)


@dataclass(frozen=True)
class Gates:
    """How constant gates make a cell compute `scale` times a plain tanh cell's state."""

    biases: tuple[int, ...] = (0,)
    candidate: int = 0
    scale: Q = ONE
    recurrent_gain: int = 1


GATES = {
    # Corollary 16: forget everything, let in a sliver, and show all of it.
    "lstm": Gates(
        biases=(LSTM_INPUT_BIAS, -SATURATED, 0, SATURATED),
        candidate=2,
        scale=Q(1 / (1 + math.exp(-LSTM_INPUT_BIAS))),
    ),
    # Corollary 17: always replace the state, and make up for a reset gate of 1/2.
    "gru": Gates(biases=(0, -SATURATED, 0), candidate=2, recurrent_gain=2),
}


def _lower(graph: Graph, number: NumberType) -> _Packed[Any]:
    """A and B are sparse here, with every layer's rows one under another."""
    signature, width = signature_of(graph), stack_width(graph)
    gates = GATES.get(signature.cell, Gates())
    rules: list[Affine] = []
    recurrent: list[dict[int, Q]] = []
    incoming: list[dict[int, Q]] = []
    below = {name: index for index, name in enumerate(graph.input_names)}
    unscale, gain = ONE, gates.recurrent_gain / gates.scale
    constant = [Affine.of(bias) for bias in gates.biases for _ in range(width)]
    for block in graph.blocks:
        own = {neuron.name: index for index, neuron in enumerate(block.neurons)}
        rows, first = constant.copy(), gates.candidate * width
        rows[first : first + len(own)] = (neuron.update for neuron in block.neurons)
        rules += rows
        recurrent += (entries(rule, own, gain) for rule in rows)
        incoming += (entries(rule, below, unscale) for rule in rows)
        below, unscale = own, 1 / gates.scale
    return _Packed(
        **vars(signature),
        lift=np.eye(width, len(graph.inputs), dtype=number.name),
        A=sparse_rows(recurrent, width, number),
        B=sparse_rows(incoming, width, number),
        bias=biases(rules, number).reshape(len(graph.blocks), -1),
        backward=np.array([block.runs_backward for block in graph.blocks]),
        projection=sparse_rows((entries(y, below, unscale) for y in graph.outputs), width, number),
        output_bias=biases(graph.outputs, number),
    )
