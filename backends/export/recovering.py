"""From the arrays of an exported stack back to a graph: the inverse of `layers.to_dense`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rnnir.backends.export.deployment import STACK_ORIGIN, StackDeployment
from rnnir.backends.layers import GATES, Gates
from rnnir.ir import Affine, Block, Graph, Input, InputError, Neuron, Q, Ref, input_name, verify
from rnnir.ir.errors import require_choice
from rnnir.ir.number_types import number_type
from rnnir.ir.rational import ONE
from rnnir.ir.signature import CELLS, GATED_CELLS, Signature
from rnnir.ir.stack import ROUNDING
from rnnir.support.array_types import Floats

_ROUNDING_BIAS = 2.0**35
"""A lookup's first layer adds a huge bias so that float64 rounds. No other first layer has one."""


def stack_of(arrays: Mapping[str, Floats], facts: Mapping[str, Any]) -> Graph:
    """The stack that would export just these arrays. Any others are refused."""
    if not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays.values()):
        raise InputError("a stack's arrays must hold finite floats")
    try:
        require_choice("cell", facts["cell"], CELLS)
        kind = facts["cell"], str(facts["activation"]), facts["length"], bool(facts["vector"])
        signature = Signature(*kind)
        origin = {key: str(facts[key]) for key in STACK_ORIGIN if key in facts}
        graph = _graph(arrays, signature).with_attributes(**signature.as_text(), **origin)
    except KeyError as error:
        raise InputError(f"it lacks {error.args[0]}, which a deep narrow network needs") from None
    except InputError:
        raise
    except (ValueError, IndexError, TypeError):
        raise InputError("the shapes of its arrays do not fit together") from None
    verify(graph)
    for name, again in StackDeployment(graph, number_type(arrays["lift"].dtype)).arrays().items():
        if not np.array_equal(arrays.get(name, np.nan), again):
            raise InputError(
                f"its {name} is not as rnnir writes it: only a stack with a padding lift, "
                "constant gates and one direction in each layer can be read"
            )
    return graph


def _graph(arrays: Mapping[str, Floats], signature: Signature) -> Graph:
    width, dx = arrays["lift"].shape
    gates = GATES.get(signature.cell, Gates())
    rows = slice(gates.candidate * width, (gates.candidate + 1) * width)
    below, scale = [Ref(input_name(j), 0) for j in range(dx)], ONE
    blocks: list[Block] = []
    for A, B, bias, delay in zip(*_live_cells(arrays, signature.cell), strict=True):
        name = f"layer{len(blocks)}"
        own = [Ref(f"{name}/n{i}", delay) for i in range(width)]
        recurrent = _terms(A[rows], own, gates.scale / gates.recurrent_gain)
        incoming = _terms(B[rows, : len(below)], below, scale)
        neurons = tuple(
            Neuron(ref.name, Affine(fed | kept, Q(b)))
            for ref, fed, kept, b in zip(own, incoming, recurrent, bias[rows].tolist(), strict=True)
        )
        rounds = not blocks and signature.activation == "relu" and max(abs(bias)) >= _ROUNDING_BIAS
        blocks.append(
            Block(name, ROUNDING if rounds else "imported", neurons, signature.activation)
        )
        below, scale = [Ref(ref.name, 0) for ref in own], gates.scale
    read = _terms(arrays["projection"], below, scale)
    biases = map(Q, arrays["output_bias"].tolist())
    outputs = tuple(Affine(terms, b) for terms, b in zip(read, biases, strict=True))
    return Graph((Input("x"),) * dx, tuple(blocks), outputs)


def _live_cells(arrays: Mapping[str, Floats], cell: str) -> list[Any]:
    """Each layer's A, B and bias, and the delay at which it reads itself."""
    names = ("weight_hh", "weight_ih", "bias_ih") if cell in GATED_CELLS else ("A", "B", "bias")
    if cell != "brnn":
        return [*(arrays[name] for name in names), [1] * len(arrays[names[0]])]
    delays = [-1 if mix.any() else 1 for mix in arrays["mix_backward"]]
    return [*(arrays[f"forward.{name}"] + arrays[f"backward.{name}"] for name in names), delays]


def _terms(matrix: Floats, sources: Sequence[Ref], factor: Q) -> list[dict[Ref, Q]]:
    return [
        {ref: factor * Q(weight) for ref, weight in zip(sources, row, strict=True) if weight}
        for row in matrix.tolist()
    ]
