"""The graph: blocks of named neurons, each with an affine update rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from propcache.api import cached_property

from rnnir.ir.affine import Affine, Ref, input_name
from rnnir.ir.contract import Contract
from rnnir.ir.errors import InputError
from rnnir.ir.fitted import Fitted
from rnnir.ir.notation import read_rational
from rnnir.ir.number_types import NumberType, number_type
from rnnir.ir.parts import Block, Input, Neuron
from rnnir.ir.printer import to_text
from rnnir.ir.rational import Interval, Q
from rnnir.ir.signature import Signature

if TYPE_CHECKING:
    import networkx

Assumed = Literal["pulse", "domain"]


class Edge(NamedTuple):
    source: str
    target: str
    weight: Q
    delay: int


@dataclass(frozen=True, repr=False)
class Graph:
    """A recurrent network with exact weights, whose neurons all start at zero.

    An edge's delay is 1 for recurrence, 0 from an input or an earlier block of a deep stack, and
    -1 in a backward cell. Outputs read neurons at delay 0.
    """

    inputs: tuple[Input, ...]
    blocks: tuple[Block, ...]
    outputs: tuple[Affine, ...]
    contract: Contract | None = None
    attributes: tuple[tuple[str, str], ...] = ()
    """(key, text) pairs that record how the graph was made."""
    number: NumberType | None = None
    """The number type that the weights were tuned for, and that they run in by default."""
    assumption: Assumed | None = None
    """If passes have shrunk the graph for some inputs alone: one pulse, or any in the domain."""
    signature: Signature | None = None
    """What kind of deep stack this is. A single layer has none."""
    fit: Fitted | None = None
    """The function that the contract's target was fitted to, if there was one."""
    tolerance: Q | None = None
    """How far from the target an answer may be, rounding included. None asks for every digit."""

    @cached_property
    def neurons(self) -> tuple[Neuron, ...]:
        """Every neuron, in the order that lowering gives to rows."""
        return tuple(neuron for block in self.blocks for neuron in block.neurons)

    @property
    def edges(self) -> tuple[Edge, ...]:
        """Every edge into a neuron, from a neuron or an input."""
        return tuple(
            Edge(ref.name, neuron.name, weight, ref.delay)
            for neuron in self.neurons
            for ref, weight in neuron.update.terms.items()
        )

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(map(input_name, range(len(self.inputs))))

    @property
    def domain(self) -> tuple[Interval | None, ...]:
        return tuple(entry.domain for entry in self.inputs)

    @cached_property
    def is_elman(self) -> bool:
        """Whether this is a single ReLU layer: h[t] = relu(A_h h[t-1] + A_x x[t] + b_h)."""
        return all(block.activation == "relu" for block in self.blocks) and all(
            ref.delay == 1 or ref.is_input for neuron in self.neurons for ref in neuron.update.terms
        )

    def require_elman(self, user: str) -> None:
        if not self.is_elman:
            raise InputError(f"{user} applies to single-layer ReLU networks, not to deep stacks")

    def attribute(self, key: str) -> str | None:
        """What the IR text's `attribute KEY` says. The typed fields are written so too."""
        return dict(self._as_text()).get(key)

    def with_attributes(self, /, **texts: str) -> Graph:
        """The graph as it is read with these further `attribute` statements."""
        texts = dict(self._as_text()) | texts
        number = number_type(texts.pop("dtype")) if "dtype" in texts else None
        assumption = cast(Assumed | None, texts.pop("assume", None))
        signature = Signature.taken_from(texts, self.blocks)
        tolerance = read_rational(texts.pop("tolerance")) if "tolerance" in texts else None
        typed = replace(self, number=number, assumption=assumption, signature=signature)
        return replace(typed, tolerance=tolerance, attributes=tuple(sorted(texts.items())))

    def _as_text(self) -> list[tuple[str, str]]:
        typed = {"dtype": self.number, "assume": self.assumption, "tolerance": self.tolerance}
        texts = {key: str(value) for key, value in typed.items() if value is not None}
        texts |= self.signature.as_text() if self.signature else {}
        return sorted([*self.attributes, *texts.items()])

    def without(self, removed: Mapping[str, str | None]) -> Graph:
        """Remove neurons. Their readers read the neuron that each maps to, or zero for None."""
        if not removed:
            return self

        def survivor(ref: Ref) -> Ref | None:
            if ref.name not in removed:
                return ref
            return None if (name := removed[ref.name]) is None else Ref(name, ref.delay)

        def rewired(neuron: Neuron) -> Neuron:
            if any(ref.name in removed for ref in neuron.update.terms):
                return Neuron(neuron.name, neuron.update.redirect(survivor))
            return neuron

        blocks = tuple(
            replace(block, neurons=kept)
            for block in self.blocks
            if (kept := tuple(rewired(n) for n in block.neurons if n.name not in removed))
        )
        outputs = tuple(output.redirect(survivor) for output in self.outputs)
        return replace(self, blocks=blocks, outputs=outputs)

    def to_networkx(self) -> networkx.MultiDiGraph[str]:
        """The neurons and the edges between them, as a new graph."""
        import networkx

        result: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
        for block in self.blocks:
            for neuron in block.neurons:
                bias = neuron.update.bias
                result.add_node(neuron.name, block=block.name, kind=block.kind, bias=bias)
        for source, target, weight, delay in self.edges:
            if source in result:
                result.add_edge(source, target, weight=weight, delay=delay)
        return result

    def __str__(self) -> str:
        parts = self.inputs, self.blocks, self.outputs, self.contract
        return to_text(*parts, self._as_text(), self.fit)

    def __repr__(self) -> str:
        return f"<Graph of {len(self.neurons)} neurons in {len(self.blocks)} blocks>"
