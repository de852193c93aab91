"""Find the nodes: inputs, outputs, the drawn blocks or neurons, and ports for their neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from rnnir.backends.diagram.captions import Captions, counted, joined, short_number
from rnnir.backends.diagram.folding import Part, Path, fold
from rnnir.backends.diagram.scope import Scope
from rnnir.backends.diagram.shapes import Caption, Economy, Shape, output_labels
from rnnir.backends.diagram.wiring import output_names
from rnnir.ir import Affine

Node = tuple[Shape, list[str]]
"""With the names of the inputs, neurons or outputs that it stands for."""

_MOST_TERMINALS = 16
_MOST_PORTS = 8


@dataclass(frozen=True)
class NodeMaker:
    """A node among the drawn blocks gets its title later, from the boxes around it."""

    scope: Scope
    captions: Captions
    by_blocks: bool
    depth: int | None
    economy: Economy

    def feeding(self, wired: set[str]) -> list[Node]:
        """The inputs and ports. An excerpt has only those that are `wired` to it."""
        graph = self.scope.graph
        inputs = zip(graph.input_names, graph.inputs, self.captions.inputs, strict=True)
        nodes = [(Shape("terminal", (x.label,), *text), [name]) for name, x, text in inputs]
        return self._terminals(nodes, wired) + self._ports(wired, by_neurons=not self.by_blocks)

    def reading(self, wired: set[str]) -> list[Node]:
        """Likewise the ports and outputs."""
        graph, nodes = self.scope.graph, []
        for index, (name, label) in enumerate(
            zip(output_names(graph), output_labels(graph), strict=True)
        ):
            title, note = self.captions.outputs[index]
            notes = [note, "" if self.by_blocks else _bias(graph.outputs[index])]
            nodes.append(
                (Shape("terminal", (label,), title, ", ".join(filter(None, notes))), [name])
            )
        return self._ports(wired, by_neurons=False) + self._terminals(nodes, wired)

    def drawn(self) -> Iterator[Node]:
        shown, removed = self.scope.shown, self.scope.removed
        if self.by_blocks:
            columns = zip(*(block.name.split("/") for block in shown), strict=False)
            shared = list(takewhile(lambda words: len(set(words)) == 1, columns))
            usual = len(shared) + 1 if self.scope.is_excerpt else None
            parts = fold(replace(self.scope.whole, blocks=shown), self.depth, usual)
            yield from ((self._part(part), part.names) for part in parts)
            return
        for block in shown:
            for neuron in block.neurons:
                path = tuple(neuron.name.split("/", self.depth or -1))
                shape = Shape(
                    "neuron", path, Caption(neuron.role), _bias(neuron.update), block.kind
                )
                yield replace(shape, removed=neuron.name in removed), [neuron.name]

    def _terminals(self, nodes: list[Node], wired: set[str]) -> list[Node]:
        """One by one, or all as one where they are many."""
        if self.scope.is_excerpt:
            nodes = [node for node in nodes if node[1][0] in wired]
        if len(nodes) <= _MOST_TERMINALS or not self.by_blocks:
            return nodes
        title = joined(" … ", [nodes[0][0].title, nodes[-1][0].title])
        return [(Shape("terminal", (title.text,), title), [names[0] for _, names in nodes])]

    def _ports(self, wired: set[str], by_neurons: bool) -> list[Node]:
        """One for each neighbouring neuron or block, or for larger parts where those are many."""
        blocks = [b for b in self.scope.outside if any(n.name in wired for n in b.neurons)]
        parts = [Part(tuple(block.name.split("/")), (block,)) for block in blocks]
        neurons = [name for part in parts for name in part.names if name in wired]
        most = 0 if self.economy.joined_ports else _MOST_PORTS
        if by_neurons and len(neurons) <= most:
            return [
                self._port(tuple(name.split("/")), [name], start=name.count("/"))
                for name in neurons
            ]
        if len(parts) > most:
            usual = 1 if self.economy.joined_ports else None
            parts = fold(replace(self.scope.whole, blocks=tuple(blocks)), usual=usual)
        return [self._port(part.words, part.names) for part in parts]

    def _port(self, path: Path, names: list[str], start: int = 0) -> Node:
        """The words before `start` go in a second line."""
        footer = (self.captions.of(path[:start]),) if start else ()
        title, prefix = self.captions.of(path, start), "/".join(path) + "/"
        if any(block.name.startswith(prefix) for block in self.scope.shown):
            title = joined(" ", [Caption("rest of"), title])
        port = Shape("port", path, title, footer=footer)
        return replace(port, removed=self.scope.removed.issuperset(names)), names

    def _part(self, part: Part) -> Shape:
        node = self._tile(part)
        if len(part.blocks) == 1:
            node = replace(node, path=tuple(part.blocks[0].name.split("/")))
        if not self.scope.graph.is_elman:
            width = max(len(block.neurons) for block in part.blocks)
            activations = ", ".join(sorted({block.activation for block in part.blocks}))
            node = replace(node, note=f"{node.note}, width {width}, {activations}")
        tiles = map(self._tile, part.contents(self.economy.most_tiles))
        return replace(node, contents=tuple(tiles))

    def _tile(self, part: Part) -> Shape:
        """It counts neurons, or a stack's layers, and says how many there were before."""
        by_neurons = self.scope.graph.is_elman
        units = [[name] for name in part.names] if by_neurons else _layers(part)
        now = sum(not self.scope.removed.issuperset(names) for names in units)
        then = sum(not self.scope.added.issuperset(names) for names in units)
        note = counted(now, "neuron" if by_neurons else "layer")
        if then != now:
            note = f"{then:,} → {note}"
        if len(part.repeats) > 1:
            note += " in all"
        title = self.captions.of(part.words, len(part.words) - 1)
        return Shape("block", part.words, title, note, part.kinds.most_common()[0][0], not now)


def _layers(part: Part) -> list[list[str]]:
    return [[neuron.name for neuron in block.neurons] for block in part.blocks]


def _bias(rule: Affine) -> str:
    return f"bias {short_number(rule.bias)}" if rule.bias else ""
