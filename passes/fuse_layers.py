"""Fold each layer that acts as an affine map into the weights of the next.

A layer can go if it reads no other token and, by interval arithmetic, each of its neurons stays
where its activation is a straight line: ReLU at or above zero, or a smooth one where its tangent is
within float64's rounding. So the result is exact with ReLU, and the width never grows.
Layers of the kind "round" stay as they are, since their job is to round.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import or_

from rnnir.ir import Affine, Block, Graph, Interval, Neuron
from rnnir.ir.activations import ACTIVATIONS
from rnnir.ir.ranges import ORIGIN, affine_range, widened
from rnnir.ir.stack import ROUNDING, signature_of
from rnnir.passes.base import Pass, Preserves
from rnnir.support import progress

Spans = Mapping[str, Interval | None]


def fuse_layers(graph: Graph) -> Graph:
    length = signature_of(graph).length
    spans: Spans = dict(zip(graph.input_names, graph.domain, strict=True))
    kept: list[Block] = []
    folded: dict[str, Affine] = {}  # what each neuron of the layer below equals, if that layer went
    for index, block in progress.track(enumerate(graph.blocks), "fusing", len(graph.blocks)):
        if folded:
            neurons = (Neuron(n.name, n.update.substitute(folded)) for n in block.neurons)
            block = replace(block, neurons=tuple(neurons))
        is_only_layer = not kept and index == len(graph.blocks) - 1
        rounds = any(near.kind == ROUNDING for near in graph.blocks[index : index + 2])
        folded = {} if is_only_layer or rounds else _as_affine(block, spans)
        if not folded:
            kept.append(block)
            spans = _states(block, spans, length)
    if len(kept) == len(graph.blocks):
        return graph
    outputs = tuple(output.substitute(folded) for output in graph.outputs)
    return replace(graph, blocks=tuple(kept), outputs=outputs)


def _as_affine(block: Block, below: Spans) -> dict[str, Affine]:
    """Each neuron as an expression over the layer below, or nothing if the block has to stay."""
    sigma = ACTIVATIONS[block.activation]
    if _is_recurrent(block):
        return {}
    if not all(sigma.straight.covers(_span(n.update, below, {})) for n in block.neurons):
        return {}
    point, value, slope = sigma.tangent
    return {n.name: (n.update - point) * slope + value for n in block.neurons}


def _is_recurrent(block: Block) -> bool:
    return any(ref.delay for neuron in block.neurons for ref in neuron.update.terms)


def _states(block: Block, below: Spans, length: int) -> Spans:
    """The span of each neuron over all the tokens."""
    image = ACTIVATIONS[block.activation].image
    history: list[dict[str, Interval]] = [{}]
    for _ in range(length if _is_recurrent(block) else 1):
        state = {n.name: widened(image(_span(n.update, below, history[-1]))) for n in block.neurons}
        if state == history[-1]:
            break
        history.append(state)
    return {name: reduce(or_, (state[name] for state in history[1:])) for name in history[-1]}


def _span(update: Affine, below: Spans, before: Spans) -> Interval:
    """`before` is the block's own last state, which is empty at the first token."""
    return affine_range(update, lambda ref: (before if ref.delay else below).get(ref.name, ORIGIN))


PASS = Pass(
    "fuse-layers",
    fuse_layers,
    Preserves("domain", exactly=False),
    applies=lambda graph: graph.signature is not None,
    scope="deep narrow stacks",
    reason="is in an affine layer, which the next one now absorbs",
)
