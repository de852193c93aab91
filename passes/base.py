"""The shape of a pass, and the rewrites that passes share."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rnnir.ir import Graph


class Preserves(NamedTuple):
    """The inputs for which a pass keeps every output at every step, and how closely.

    `inputs` is "any" sequence, or any sequence in the "domain". `exactly` is about exact
    arithmetic: where it is False, a neuron may change by less than one rounding of float64.
    """

    inputs: Literal["any", "domain"]
    exactly: bool = True


@dataclass(frozen=True)
class Pass:
    """A rewrite of graphs. `rewrite` returns the very same graph when it finds nothing to do."""

    name: str
    rewrite: Callable[[Graph], Graph]
    preserves: Preserves
    applies: Callable[[Graph], bool] = lambda graph: graph.is_elman
    scope: str = "single-layer ReLU networks"


def keep_only(graph: Graph, kept: Collection[str]) -> Graph:
    return graph.without({n.name: None for n in graph.neurons if n.name not in kept})


def merge_groups(graph: Graph, groups: Iterable[Iterable[str]]) -> Graph:
    """Keep the first neuron of each of these disjoint groups, and let it serve for the rest."""
    position = {neuron.name: index for index, neuron in enumerate(graph.neurons)}
    removed: dict[str, str] = {}
    for group in groups:
        survivor, *others = sorted(group, key=position.__getitem__)
        removed.update(dict.fromkeys(others, survivor))
    return graph.without(removed)
