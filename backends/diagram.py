"""What a diagram shows, as plain records: nodes in nested groups, and arrows between them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from rnnir.backends.folding import Part, Path, fold, timing_neurons
from rnnir.ir import Affine, Graph, Q
from rnnir.ir.rational import to_float

Flow = Literal["signal", "timing", "positive", "negative"]

_MOST_LABELLED_ARROWS = 60


@dataclass(frozen=True)
class Node:
    """A part or a neuron. `kinds` counts its neurons; inputs and outputs have none."""

    path: Path
    note: str = ""
    kinds: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Arrow:
    """From one node to another, by their positions. `delay` is None between parts."""

    source: int
    target: int
    flow: Flow
    label: str = ""
    delay: int | None = None


@dataclass(frozen=True)
class Diagram:
    """The nodes are the inputs, then the parts or neurons, then the outputs."""

    nodes: list[Node]
    arrows: list[Arrow]


def block_diagram(graph: Graph, depth: int | None) -> Diagram:
    """One node for each part.

    A `signal` arrow carries values that depend on the input, and a `timing` arrow comes from a
    block that no input reaches. Constants and thresholds that other blocks share are left out.
    """
    parts = fold(graph, depth)
    nodes = [Node(part.words, _describe(part, graph), part.kinds) for part in parts]
    members = [[neuron for block in part.blocks for neuron in block.neurons] for part in parts]
    home = {name: index for index, name in enumerate(graph.input_names)}
    first = len(home)
    for index, neurons in enumerate(members, first):
        home.update((neuron.name, index) for neuron in neurons)
    rules = [[neuron.update for neuron in neurons] for neurons in members]
    rules += [[output] for output in graph.outputs]
    timing = timing_neurons(graph)
    ticking = {
        neuron.name
        for block in graph.blocks
        if all(neuron.name in timing for neuron in block.neurons)
        for neuron in block.neurons
    }
    arrows = []
    for target, expressions in enumerate(rules, first):
        read = {ref.name for expression in expressions for ref in expression.terms}
        signals = {home[name] for name in read - timing}
        clocks = {home[name] for name in read & ticking}
        for source in sorted((signals | clocks) - {target}):
            arrows.append(Arrow(source, target, "signal" if source in signals else "timing"))
    return Diagram(_with_terminals(graph, nodes, biases=False), arrows)


def neuron_diagram(graph: Graph) -> Diagram:
    """One node for each neuron and one arrow for each weight."""
    nodes = [
        Node(tuple(neuron.name.split("/")), _bias(neuron.update), Counter([block.kind]))
        for block in graph.blocks
        for neuron in block.neurons
    ]
    names = [*graph.input_names, *(neuron.name for neuron in graph.neurons)]
    position = {name: index for index, name in enumerate(names)}
    rules = [*(neuron.update for neuron in graph.neurons), *graph.outputs]
    labelled = sum(len(rule.terms) for rule in rules) <= _MOST_LABELLED_ARROWS

    def arrows() -> Iterator[Arrow]:
        for target, rule in enumerate(rules, len(graph.inputs)):
            for source, delay, weight in sorted(
                (position[ref.name], ref.delay, weight) for ref, weight in rule.terms.items()
            ):
                flow: Flow = "positive" if weight > 0 else "negative"
                label = _number(weight) if labelled else ""
                yield Arrow(source, target, flow, label, None if graph.is_elman else delay)

    return Diagram(_with_terminals(graph, nodes, biases=True), list(arrows()))


def output_labels(graph: Graph) -> list[str]:
    count = len(graph.outputs)
    return ["y"] if count == 1 else [f"y{index}" for index in range(count)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _with_terminals(graph: Graph, nodes: list[Node], biases: bool) -> list[Node]:
    inputs = [Node((entry.label,)) for entry in graph.inputs]
    outputs = [
        Node((label,), _bias(output) if biases else "")
        for label, output in zip(output_labels(graph), graph.outputs, strict=True)
    ]
    return [*inputs, *nodes, *outputs]


def _describe(part: Part, graph: Graph) -> str:
    if not graph.is_elman:
        width = max(len(block.neurons) for block in part.blocks)
        activations = " and ".join(sorted({block.activation for block in part.blocks}))
        return f"{counted(len(part.blocks), f'{activations} layer')}, width {width}"
    size = counted(part.kinds.total(), "neuron")
    return size if (repeats := len(part.repeats)) == 1 else f"{size} in {repeats:,}"


def _bias(rule: Affine) -> str:
    return f"bias {_number(rule.bias)}" if rule.bias else ""


def _number(value: Q) -> str:
    exact = str(value)
    return (exact if len(exact) <= 6 else f"{to_float(value):.3g}").replace("-", "−")
