"""fuse-layers: fold each layer that acts as an affine map into the weights of the next.

A layer can go if it reads no other token and, by interval arithmetic, each of its neurons stays
where its activation is a straight line: ReLU at or above zero, or tanh or σ so near zero that the
tangent is within float64's rounding. The width never grows.

It preserves the outputs for sequences in the domain, up to the stack's length: exactly with ReLU.
With tanh and σ, each removed neuron changes by less than one rounding of its value. Layers of the
kind "round" stay, since their job is to round.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import gmpy2

from rnnir import progress
from rnnir.ir import Affine, Block, Graph, Neuron, Q
from rnnir.ir.rational import ONE, ZERO
from rnnir.passes.base import Pass


class _Span(NamedTuple):
    """The interval [-below, above]. Both ends round upward, so one rounding mode serves."""

    below: Any
    above: Any


class _Straight(NamedTuple):
    """Within `span`, an activation is height + slope·z."""

    span: _Span
    height: Q
    slope: Q


_STRAIGHT = {
    "relu": _Straight(_Span(0, gmpy2.inf()), ZERO, ONE),
    "tanh": _Straight(_Span(2**-26, 2**-26), ZERO, ONE),  # off by z²/3 of the value
    "sigmoid": _Straight(_Span(2**-17, 2**-17), ONE / 2, ONE / 4),  # off by z³/48
}


def _tanh(z: _Span) -> _Span:
    return _Span(gmpy2.tanh(z.below), gmpy2.tanh(z.above))


def _sigmoid(z: _Span) -> _Span:
    centred = _tanh(_Span(z.below / 2, z.above / 2))
    return _Span((centred.below - 1) / 2, (centred.above + 1) / 2)


_ACTIVATE: dict[str, Callable[[_Span], _Span]] = {
    "relu": lambda z: _Span(min(z.below, 0), max(z.above, 0)),
    "tanh": _tanh,
    "sigmoid": _sigmoid,
}


def fuse_layers(graph: Graph) -> Graph:
    length = int(graph.attribute("length") or 0)
    spans = {
        name: _Span(-side.lo, side.hi) if side else _Span(gmpy2.inf(), gmpy2.inf())
        for name, side in zip(graph.input_names, graph.domain, strict=True)
    }
    kept: list[Block] = []
    folded: dict[str, Affine] = {}  # what each neuron of the layer below equals, if that layer went
    with gmpy2.context(precision=128, round=gmpy2.RoundUp):
        for block in progress.track(graph.blocks, "fusing", len(graph.blocks)):
            if folded:
                neurons = (Neuron(n.name, n.update.substitute(folded)) for n in block.neurons)
                block = replace(block, neurons=tuple(neurons))
            is_only_layer = not kept and block.name == graph.blocks[-1].name
            folded = {} if is_only_layer else _as_affine(block, spans)
            if not folded:
                kept.append(block)
                spans = _states(block, spans, length)
    if len(kept) == len(graph.blocks):
        return graph
    outputs = tuple(output.substitute(folded) for output in graph.outputs)
    return replace(graph, blocks=tuple(kept), outputs=outputs)


def _as_affine(block: Block, below: Mapping[str, _Span]) -> dict[str, Affine]:
    """Each neuron as an expression over the layer below, or nothing if the block has to stay."""
    if block.kind == "round" or _is_recurrent(block):
        return {}
    straight = _STRAIGHT[block.activation]
    for neuron in block.neurons:
        z = _span(neuron.update, below, {})
        if not (z.below <= straight.span.below and z.above <= straight.span.above):
            return {}
    return {n.name: n.update * straight.slope + straight.height for n in block.neurons}


def _is_recurrent(block: Block) -> bool:
    return any(ref.delay for neuron in block.neurons for ref in neuron.update.terms)


def _states(block: Block, below: Mapping[str, _Span], length: int) -> dict[str, _Span]:
    """The span of each neuron over all the tokens."""
    activate = _ACTIVATE[block.activation]
    history: list[dict[str, _Span]] = [{}]
    for _ in range(length if _is_recurrent(block) else 1):
        state = {n.name: activate(_span(n.update, below, history[-1])) for n in block.neurons}
        if state == history[-1]:
            break
        history.append(state)
    return {
        name: _Span(*map(max, zip(*(state[name] for state in history[1:]), strict=True)))
        for name in history[-1]
    }


def _span(update: Affine, below: Mapping[str, _Span], before: Mapping[str, _Span]) -> _Span:
    """`before` is the block's own last state, which is empty at the first token."""
    low, high = gmpy2.mpfr(-update.bias), gmpy2.mpfr(update.bias)
    for (name, delay), weight in update.terms.items():
        if source := (before if delay else below).get(name):
            down, up = source if weight > 0 else reversed(source)
            low, high = low + abs(weight) * down, high + abs(weight) * up
    return _Span(low, high)


def _is_stack(graph: Graph) -> bool:
    """Whether each block is a layer that reads only itself and the layer below."""
    length = graph.attribute("length") or ""
    if graph.attribute("family") != "narrow" or not (length.isdecimal() and 0 < len(length) < 6):
        return False
    below = set(graph.input_names)
    for block in graph.blocks:
        own = {neuron.name for neuron in block.neurons}
        reads = (ref for neuron in block.neurons for ref in neuron.update.terms)
        if block.activation not in _STRAIGHT or any(
            name not in (own if delay else below) for name, delay in reads
        ):
            return False
        below = own
    return int(length) > 0 and all(ref.name in below for y in graph.outputs for ref in y.terms)


PASS = Pass("fuse-layers", fuse_layers, applies=_is_stack, scope="deep narrow stacks")
