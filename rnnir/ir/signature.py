"""What makes a graph a deep stack: a signature that names its kind, and one block a layer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rnnir.ir.activations import ACTIVATIONS, ActivationFunction
from rnnir.ir.errors import InputError, require_choice, require_integer

if TYPE_CHECKING:
    from rnnir.ir.graph import Graph
    from rnnir.ir.parts import Block

CELLS = ("rnn", "lstm", "gru", "brnn")
GATED_CELLS = ("lstm", "gru")

ROUNDING = "round"
"""The kind of a layer that works only through float64's rounding, and has no exact meaning."""


@dataclass(frozen=True)
class Signature:
    """What kind of stack this is. With `vector`, only the output at the last token counts."""

    cell: str
    activation: str
    length: int
    vector: bool

    @property
    def sigma(self) -> ActivationFunction:
        return ACTIVATIONS[self.activation]

    @property
    def output(self) -> str:
        return "vector" if self.vector else "sequence"

    def stamp(self, graph: Graph, **attributes: str) -> Graph:
        """The graph with this signature, and these attributes."""
        return replace(graph, signature=self).with_attributes(**attributes)

    def as_text(self) -> dict[str, str]:
        kind = {"cell": self.cell, "activation": self.activation, "output": self.output}
        return {"family": "narrow", "length": str(self.length), **kind}

    @staticmethod
    def taken_from(texts: dict[str, str], layers: Sequence[Block]) -> Signature | None:
        """Remove what `as_text` wrote from these texts, and read it."""
        if texts.get("family") != "narrow":
            return None
        keys = "family", "activation", "cell", "length", "output"
        _, activation, cell, length, output = (texts.pop(key, "") for key in keys)
        require_choice("kind of output", output, ("sequence", "vector"))
        if not re.fullmatch("[0-9]{1,9}", length) or not int(length):
            raise InputError(f"a stack's length must be a positive whole number, not {length!r}")
        activation = layers[0].activation if layers else activation
        return Signature(cell, activation, int(length), output == "vector")


def signature_of(graph: Graph) -> Signature:
    if not graph.signature or not graph.blocks:
        raise InputError("lowering to layers applies to deep narrow stacks only")
    return graph.signature


def stack_width(graph: Graph) -> int:
    return max([len(graph.inputs), *(len(block.neurons) for block in graph.blocks)])


def verify_stack(graph: Graph) -> Signature:
    """Each block must read only itself and the block before it, as the signature's cell can."""
    signature, below = signature_of(graph), set(graph.input_names)
    require_choice("cell", signature.cell, CELLS)
    allowed = ("tanh",) if signature.cell in GATED_CELLS else ACTIVATIONS
    require_choice(f"{signature.cell} activation", signature.activation, allowed)
    require_integer("a stack's length", signature.length, 1)
    for block in graph.blocks:
        if block.activation != signature.activation:
            raise InputError(f"the layer {block.name} differs in activation from the first")
        own = {neuron.name for neuron in block.neurons}
        for neuron in block.neurons:
            for name, delay in neuron.update.terms:
                if name not in (own if delay else below):
                    raise _too_far(name)
                if delay < 0 and signature.cell != "brnn":
                    raise InputError(f"the layer {block.name} runs backward, which only a brnn can")
        below = own
    if strays := [ref.name for y in graph.outputs for ref in y.terms if ref.name not in below]:
        raise _too_far(strays[0])
    return signature


def _too_far(name: str) -> InputError:
    return InputError(f"this graph is no stack: {name} is read from beyond the next layer")
