"""The meaning of a graph: a plain evaluator, exact for ReLU and linear blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rnnir.ir.activations import ACTIVATIONS, LINEAR
from rnnir.ir.affine import Affine
from rnnir.ir.graph import Graph
from rnnir.ir.rational import ZERO, Q

State = dict[str, Q]
"""The value of each input and neuron at one step. A missing name is zero."""

_ACTIVATIONS = {name: row.at for name, row in ACTIVATIONS.items()} | {LINEAR: lambda z: z}


def states(graph: Graph, tokens: Iterable[Sequence[Q]]) -> Iterator[State]:
    """The state after each token."""
    fed = (dict(zip(graph.input_names, token, strict=True)) for token in tokens)
    backward = {block.name for block in graph.blocks if block.runs_backward}
    return iter(_by_block(graph, list(fed), backward)) if backward else _by_step(graph, fed)


def outputs(graph: Graph, state: State) -> list[Q]:
    return [_value(output, {0: state}) for output in graph.outputs]


def evaluate(graph: Graph, tokens: Iterable[Sequence[Q]]) -> list[list[Q]]:
    """The outputs after each token."""
    return [outputs(graph, state) for state in states(graph, tokens)]


def pulse(x: Sequence[Q], steps: int) -> Iterator[Sequence[Q]]:
    """The tokens for steps 0 to `steps`: x, then zeros."""
    yield x
    for _ in range(steps):
        yield [ZERO] * len(x)


def _by_step(graph: Graph, fed: Iterable[State]) -> Iterator[State]:
    before: State = {}
    for now in fed:
        by_delay = {0: now, 1: before}
        for block in graph.blocks:
            activate = _ACTIVATIONS[block.activation]
            for neuron in block.neurons:
                now[neuron.name] = activate(_value(neuron.update, by_delay))
        yield now
        before = now


def _by_block(graph: Graph, history: list[State], backward: set[str]) -> list[State]:
    for block in graph.blocks:
        activate = _ACTIVATIONS[block.activation]
        last: State = {}
        for now in reversed(history) if block.name in backward else history:
            for neuron in block.neurons:
                now[neuron.name] = activate(_value(neuron.update, {0: now, 1: last, -1: last}))
            last = now
    return history


def _value(expression: Affine, by_delay: Mapping[int, State]) -> Q:
    value = expression.bias
    for (name, delay), weight in expression.terms.items():
        if source := by_delay[delay].get(name):
            value += weight * source
    return value
