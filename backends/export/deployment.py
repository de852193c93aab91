"""What an export is given: one record of weights and facts for each kind of network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np

from rnnir.backends import layers
from rnnir.backends.arrays import DenseWeights, SparseWeights, Weights, densify
from rnnir.ir import Graph
from rnnir.ir.number_types import NumberType
from rnnir.ir.stack import signature_of
from rnnir.support.array_types import Floats

STACK_ORIGIN = ("method", "norm")
"""The attributes of a stack that say which theorem bounds its width."""


@dataclass(frozen=True, eq=False)
class LayerDeployment:
    """A single-layer network. `steps` is the default step at which to read y, if it has one."""

    graph: Graph
    number: NumberType
    weights: SparseWeights
    title: str
    equations: list[str]
    steps: int | None
    caveats: Sequence[str]
    certified: Callable[[], str]
    """What is proved of the error at that step. It may take seconds."""

    @property
    def summary(self) -> str:
        return "\n".join([self.title, *self.equations, *self.caveats])

    def arrays(self) -> dict[str, Floats]:
        return densify(self.weights).to_dict()

    def facts(self) -> dict[str, Any]:
        """What a reader needs to know beside the arrays."""
        return {
            "activation": "relu",
            "assume": self.graph.assumption,
            "caveats": list(self.caveats),
            "domain": _domain(self.graph),
            "equations": self.equations,
            "steps": self.steps,
            "variables": [entry.label for entry in self.graph.inputs],
        }


@dataclass(frozen=True, eq=False)
class StackDeployment:
    graph: Graph
    number: NumberType

    def arrays(self) -> dict[str, Floats]:
        """The layers lie along each array's first axis."""
        stack = layers.to_dense(self.graph, self.number)
        readout = {"projection": stack.projection, "output_bias": stack.output_bias}
        return {"lift": stack.lift, **dict(_stacked(stack.layers)), **readout}

    def facts(self) -> dict[str, Any]:
        """Each is a scalar or a regular array, so that an npz can hold it."""
        facts = {key: text for key in STACK_ORIGIN if (text := self.graph.attribute(key))}
        box = {"domain": _domain(self.graph)} if all(self.graph.domain) else {}
        variables = [entry.label for entry in self.graph.inputs]
        return {**facts, **box, "variables": variables, **vars(signature_of(self.graph))}


Deployment = LayerDeployment | StackDeployment


def ends_of(net: Deployment) -> Floats:
    """The inputs' lower ends, then their upper ends. Outside them, an evaluation gives NaN."""
    largest = float(net.number.largest)
    ends = [d.floats if d else (-np.inf, np.inf) for d in net.graph.domain]
    return np.clip(ends, -largest, largest).astype(net.number.name).T


def with_a_neuron(sparse: SparseWeights) -> DenseWeights:
    """Dense arrays, with an idle neuron if there is none: consumers refuse an empty state."""
    if len((weights := densify(sparse)).b_h):
        return weights
    one, none = (0, 1), (0, 0)
    return Weights(
        A_h=np.pad(weights.A_h, one),
        A_x=np.pad(weights.A_x, (one, none)),
        b_h=np.pad(weights.b_h, one),
        A_o=np.pad(weights.A_o, (none, one)),
        b_o=weights.b_o,
    )


def _domain(graph: Graph) -> list[list[str] | None]:
    """Each input's exact ends."""
    return [[str(ends.lo), str(ends.hi)] if ends else None for ends in graph.domain]


def _stacked(cells: Sequence[Any], prefix: str = "") -> Iterator[tuple[str, Floats]]:
    """Under names such as "A", or "forward.A" in a bidirectional layer."""
    for name, first in vars(cells[0]).items():
        parts = [getattr(cell, name) for cell in cells]
        yield from (
            _stacked(parts, f"{name}.")
            if is_dataclass(first)
            else [(prefix + name, np.stack(parts))]
        )
