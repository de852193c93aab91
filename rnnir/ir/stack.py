"""What makes a graph a deep stack: a signature, and one block for each layer."""

from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.errors import InputError, require_choice, require_integer
from rnnir.ir.graph import Graph
from rnnir.ir.signature import CELLS, GATED_CELLS, Signature

ROUNDING = "round"
"""The kind of a layer that works only through float64's rounding, and has no exact meaning."""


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
