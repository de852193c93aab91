"""What a diagram shows, as plain records: nodes with paths, and arrows between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import digits
from typing import Literal, TypeVar

from rnnir.backends.diagram.folding import Part, Path, fold
from rnnir.ir import Affine, Graph, Q
from rnnir.ir.rational import to_float
from rnnir.ir.reachability import control_neurons

T = TypeVar("T")
Flow = Literal["signal", "shortcut", "timing", "positive", "negative"]

_MOST_LABELLED_ARROWS = 60
_MOST_SHORTCUTS = 8
_MOST_TERMINALS = 16


@dataclass(frozen=True)
class Shape:
    """A part or a neuron, with its commonest kind first; inputs and outputs have no kinds."""

    path: Path
    note: str = ""
    kinds: tuple[str, ...] = ()
    contents: tuple["Shape", ...] = ()
    footer: str = ""


@dataclass(frozen=True)
class Arrow:
    """From one node to another, by their positions. Only a stack's weights show their `delay`."""

    source: int
    target: int
    flow: Flow
    label: str = ""
    delay: int | None = None
    mutual: bool = False


@dataclass(frozen=True)
class Diagram:
    """The nodes are the inputs, then the parts or neurons, then the outputs."""

    nodes: list[Shape]
    arrows: list[Arrow]


def block_diagram(graph: Graph, depth: int | None) -> Diagram:
    parts = fold(graph, depth)
    nodes = [
        *map(_terminal, _gathered([entry.label for entry in graph.inputs])),
        *(_part_node(part, graph) for part in parts),
        *map(_terminal, _gathered(output_labels(graph))),
    ]
    arrows = _with_shortcuts(_with_pairs_joined(list(_between(parts, graph))))
    if depth is None and sum(arrow.flow == "shortcut" for arrow in arrows) > _MOST_SHORTCUTS:
        return _with_shortcuts_in_words(Diagram(nodes, arrows))
    return Diagram(nodes, arrows)


def neuron_diagram(graph: Graph, depth: int | None) -> Diagram:
    """One node for each neuron and one arrow for each weight, in boxes `depth` deep."""
    nodes = [Shape((entry.label,)) for entry in graph.inputs]
    nodes += [
        Shape(tuple(neuron.name.split("/", depth or -1)), _bias(neuron.update), (block.kind,))
        for block in graph.blocks
        for neuron in block.neurons
    ]
    named = zip(output_labels(graph), graph.outputs, strict=True)
    nodes += [Shape((label,), _bias(output)) for label, output in named]
    names = [*graph.input_names, *(neuron.name for neuron in graph.neurons)]
    position = {name: index for index, name in enumerate(names)}
    rules = [*(neuron.update for neuron in graph.neurons), *graph.outputs]
    labelled = sum(len(rule.terms) for rule in rules) <= _MOST_LABELLED_ARROWS
    arrows = []
    for target, rule in enumerate(rules, len(graph.inputs)):
        terms = ((position[ref.name], ref.delay, weight) for ref, weight in rule.terms.items())
        for source, delay, weight in sorted(terms):
            flow: Flow = "positive" if weight > 0 else "negative"
            label = _number(weight) if labelled else ""
            arrows.append(Arrow(source, target, flow, label, None if graph.is_elman else delay))
    return Diagram(nodes, arrows)


def output_labels(graph: Graph) -> list[str]:
    """y, or y0, y1 and so on; with a prefix where the inputs have taken those names."""
    count, taken = len(graph.outputs), {entry.label for entry in graph.inputs}
    labels = ["y"] if count == 1 else [f"y{index}" for index in range(count)]
    while taken.intersection(labels):
        labels = [f"out_{label}" for label in labels]
    return labels


def _between(parts: list[Part], graph: Graph) -> Iterator[Arrow]:
    """A signal depends on the input, and timing comes from a block that no input reaches.

    The constants and thresholds that other blocks share with each other are left out.
    """
    members = [[neuron for block in part.blocks for neuron in block.neurons] for part in parts]
    inputs = _gathered(graph.input_names)
    names = [*inputs, *([neuron.name for neuron in neurons] for neurons in members)]
    home = {name: index for index, group in enumerate(names) for name in group}
    timing, ticking = control_neurons(graph) if graph.is_elman else set(), set()
    for block in graph.blocks:
        if (own := {neuron.name for neuron in block.neurons}) <= timing:
            ticking |= own
    rules = [[neuron.update for neuron in neurons] for neurons in members]
    for target, expressions in enumerate(rules + _gathered(graph.outputs), len(inputs)):
        read = {ref.name for expression in expressions for ref in expression.terms}
        signals = {home[name] for name in read - timing}
        clocks = {home[name] for name in read & ticking}
        for source in sorted((signals | clocks) - {target}):
            yield Arrow(source, target, "signal" if source in signals else "timing")


def _with_pairs_joined(arrows: list[Arrow]) -> list[Arrow]:
    """Two like arrows in opposite directions become one with two heads."""
    present, joined = set(arrows), []
    for arrow in arrows:
        mutual = Arrow(arrow.target, arrow.source, arrow.flow) in present
        if not mutual or arrow.source < arrow.target:
            joined.append(replace(arrow, mutual=mutual))
    return joined


def _with_shortcuts(arrows: list[Arrow]) -> list[Arrow]:
    """Mark each signal that skips ahead of the longest chain to its target."""
    forward = [a for a in arrows if a.flow == "signal" and a.source < a.target and not a.mutual]
    chain: dict[int, int] = {}
    for arrow in sorted(forward, key=lambda arrow: arrow.target):
        chain[arrow.target] = max(chain.get(arrow.target, 0), chain.get(arrow.source, 0) + 1)
    skipping = {a for a in forward if chain[a.target] > chain.get(a.source, 0) + 1}
    return [replace(arrow, flow="shortcut") if arrow in skipping else arrow for arrow in arrows]


def _with_shortcuts_in_words(diagram: Diagram) -> Diagram:
    """Where most parts read most earlier ones, a line of text is clearer than the arrows."""
    nodes, arrows = list(diagram.nodes), []
    read = defaultdict(list)
    for arrow in diagram.arrows:
        if arrow.flow == "shortcut" and nodes[arrow.source].kinds and nodes[arrow.target].kinds:
            read[arrow.target].append(nodes[arrow.source].path)
        else:
            arrows.append(arrow)
    names = Counter(node.path[0] for node in nodes)
    for target, paths in read.items():
        shortest = [path[0] if names[path[0]] == 1 else "/".join(path) for path in paths]
        nodes[target] = replace(nodes[target], footer=f"also reads {', '.join(_runs(shortest))}")
    return Diagram(nodes, arrows)


def _runs(names: list[str]) -> list[str]:
    """The names, with `stage1`, `stage2` and `stage3` in a row written as `stage1…3`."""
    runs, following = [], None
    for name in names:
        stem = name.rstrip(digits)
        number = name[len(stem) :]
        if name != following:
            runs.append(first := name)
        else:
            runs[-1] = f"{first}…{number}"
        following = f"{stem}{int(number[-18:]) + 1}" if number else None
    return runs


def _gathered(terminals: Sequence[T]) -> list[list[T]]:
    """Inputs or outputs one by one, or all as one where they are many."""
    return [list(terminals)] if len(terminals) > _MOST_TERMINALS else [[one] for one in terminals]


def _terminal(labels: list[str]) -> Shape:
    return Shape((labels[0] if len(labels) == 1 else f"{labels[0]} … {labels[-1]}",))


def _part_node(part: Part, graph: Graph) -> Shape:
    noun = "neuron" if graph.is_elman else "layer"
    node = _tile(part, noun)
    if len(part.blocks) == 1:
        node = replace(node, path=tuple(part.blocks[0].name.split("/")))
    if not graph.is_elman:
        width = max(len(block.neurons) for block in part.blocks)
        activations = ", ".join(sorted({block.activation for block in part.blocks}))
        node = replace(node, note=f"{node.note}, width {width}, {activations}")
    return replace(node, contents=tuple(_tile(inner, noun) for inner in part.contents()))


def _tile(part: Part, noun: str) -> Shape:
    note = _counted(part.kinds.total() if noun == "neuron" else len(part.blocks), noun)
    if len(part.repeats) > 1:
        note += " in all"
    return Shape(part.words, note, tuple(kind for kind, _ in part.kinds.most_common()))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _bias(rule: Affine) -> str:
    return f"bias {_number(rule.bias)}" if rule.bias else ""


def _number(value: Q) -> str:
    exact = str(value)
    return (exact if len(exact) <= 6 else f"{to_float(value):.3g}").replace("-", "−")
