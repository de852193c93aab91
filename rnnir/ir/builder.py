"""Write a network as its equations.

    builder = Builder([Input("x")])
    (x,) = builder.inputs
    (level,) = builder.block("filter", "decay", "level")
    level.update(level / 2 + x)
    graph = builder.finish([level])

In an update rule a neuron stands for its previous value; in an output, for its current one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rnnir.ir.affine import Affine, Ref, input_name
from rnnir.ir.contract import Contract
from rnnir.ir.errors import InputError
from rnnir.ir.graph import Graph
from rnnir.ir.parts import Activation, Block, Input, Neuron
from rnnir.ir.rational import ONE, Q


class Unit(Affine):
    """A neuron under construction, which is also the expression that reads it."""

    __slots__ = ("name", "rule")

    def __init__(self, name: str) -> None:
        super().__init__({Ref(name, 1): ONE})
        self.name = name
        self.rule: Affine | None = None

    def update(self, rule: Affine | Q | int) -> None:
        """Set what the neuron computes before its activation."""
        if self.rule is not None:
            raise InputError(f"the neuron {self.name} already has an update rule")
        self.rule = Affine.of(rule) + 0  # a plain expression, even if `rule` is a Unit

    def finish(self) -> Neuron:
        if self.rule is None:
            raise InputError(f"the neuron {self.name} has no update rule")
        return Neuron(self.name, self.rule)


class Builder:
    def __init__(self, inputs: Iterable[Input]) -> None:
        self._inputs = tuple(inputs)
        self._blocks: list[Block | tuple[str, str, list[Unit], Activation]] = []
        self.inputs = [Affine.read(input_name(i), 0) for i in range(len(self._inputs))]

    def block(
        self, name: str, kind: str, roles: str | Iterable[str], activation: Activation = "relu"
    ) -> list[Unit]:
        """Add a block with one neuron for each role. A text lists the roles between spaces."""
        listed = roles.split() if isinstance(roles, str) else roles
        units = [Unit(f"{name}/{role}") for role in listed]
        self._blocks.append((name, kind, units, activation))
        return units

    def include(
        self, graph: Graph, prefix: str, inputs: Sequence[Affine], extra: Affine | None = None
    ) -> list[Affine]:
        """Copy a single-layer graph in, and return the expressions that read its outputs.

        Its names gain `prefix`, it reads `inputs` in the place of its own, and `extra` is added to
        each of its update rules.
        """
        feeds = dict(zip(graph.input_names, inputs, strict=True))
        moved = {neuron.name: Ref(prefix + neuron.name, 1) for neuron in graph.neurons}

        def relocate(expression: Affine) -> Affine:
            return expression.redirect(lambda ref: moved.get(ref.name, ref))

        def copy(neuron: Neuron) -> Neuron:
            update = relocate(neuron.update).substitute(feeds)
            return Neuron(moved[neuron.name].name, update if extra is None else update + extra)

        for block in graph.blocks:
            neurons = tuple(map(copy, block.neurons))
            self._blocks.append(Block(prefix + block.name, block.kind, neurons, block.activation))
        return [relocate(output) for output in graph.outputs]

    def finish(self, outputs: Iterable[Affine], contract: Contract | None = None) -> Graph:
        blocks = []
        for entry in self._blocks:
            if not isinstance(entry, Block):
                name, kind, units, activation = entry
                entry = Block(name, kind, tuple(unit.finish() for unit in units), activation)
            if entry.neurons:
                blocks.append(entry)
        read = tuple(Affine.of(output).at(0) for output in outputs)
        return Graph(self._inputs, tuple(blocks), read, contract)
