"""The shape of a pass, and the rewrites that passes share."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

from rnnir.ir import Affine, Graph, Neuron
from rnnir.passes.facts.prover import Facts


class Preserves(NamedTuple):
    """The inputs for which a pass keeps every output at every step, and how closely.

    `inputs` is "any" sequence, any sequence in the "domain", or one "pulse" in it. `exactly` is
    about exact arithmetic: where it is False, a neuron may change by less than one rounding of
    float64.
    """

    inputs: Literal["any", "domain", "pulse"]
    exactly: bool = True


class Rewrite(NamedTuple):
    """A pass's result, with why each neuron went, and the facts that still hold if it knows any."""

    graph: Graph
    reasons: Mapping[str, str]
    facts: Facts | None = None


def _is_single_layer(graph: Graph) -> bool:
    return graph.is_elman and not graph.signature


@dataclass(frozen=True)
class Pass:
    """A rewrite of graphs. `rewrite` returns the very same graph when it finds nothing to do.

    `reason` says why a neuron went, unless the result is a Rewrite, which has one for each.
    """

    name: str
    rewrite: Callable[[Graph], Graph | Rewrite]
    preserves: Preserves
    applies: Callable[[Graph], bool] = _is_single_layer
    scope: str = "single-layer ReLU networks"
    reason: str = "is needed by no output"


@dataclass(frozen=True)
class ProvingPass:
    """A pass that rests on facts. It preserves what they assume, which is a pulse at the least."""

    name: str
    rewrite: Callable[[Graph, Facts], Rewrite]
    preserves: ClassVar[Preserves] = Preserves("pulse")
    applies: Callable[[Graph], bool] = _is_single_layer
    scope: str = Pass.scope


def keep_only(graph: Graph, kept: Collection[str]) -> Graph:
    return graph.without({n.name: None for n in graph.neurons if n.name not in kept})


def merge_groups(graph: Graph, groups: Iterable[Iterable[str]]) -> Rewrite:
    """Keep the first neuron of each of these disjoint groups, and let it serve for the rest."""
    position = {neuron.name: index for index, neuron in enumerate(graph.neurons)}
    removed: dict[str, str] = {}
    for group in groups:
        survivor, *others = sorted(group, key=position.__getitem__)
        removed.update(dict.fromkeys(others, survivor))
    reasons = {name: f"always equals {survivor}" for name, survivor in removed.items()}
    return Rewrite(graph.without(removed), reasons)


def substituted(graph: Graph, values: Mapping[str, Affine]) -> Graph:
    """Remove these neurons from a single layer. Their readers read the expressions instead."""
    if not values:
        return graph
    kept = {n.name: n.update.substitute(values) for n in graph.neurons if n.name not in values}
    outputs = tuple(output.substitute(values).at(0) for output in graph.outputs)
    return replace(with_neurons(keep_only(graph, kept), kept), outputs=outputs)


def with_neurons(graph: Graph, updates: Mapping[str, Affine]) -> Graph:
    """Give these neurons these rules. New ones go to the end of the blocks that their names say."""
    if not updates:
        return graph
    by_block: dict[str, dict[str, Affine]] = defaultdict(dict)
    for name, update in ({n.name: n.update for n in graph.neurons} | dict(updates)).items():
        by_block[name.rpartition("/")[0]][name] = update
    blocks = (
        replace(block, neurons=tuple(Neuron(*rule) for rule in by_block[block.name].items()))
        for block in graph.blocks
    )
    return replace(graph, blocks=tuple(blocks))


def unused_name(neighbour: str, role: str, taken: set[str]) -> str:
    """A name for a new neuron in the block of another. It is added to those taken."""
    name = f"{neighbour.rpartition('/')[0]}/{role}"
    while name in taken:
        name += "_"
    taken.add(name)
    return name
