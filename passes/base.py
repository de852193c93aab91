"""The shape of a pass, and the graph analysis that passes share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from rnnir.ir import Graph


@dataclass(frozen=True)
class Pass:
    """A rewrite of graphs. `rewrite` returns the very same graph when it finds nothing to do."""

    name: str
    rewrite: Callable[[Graph], Graph]
    applies: Callable[[Graph], bool] = lambda graph: graph.is_elman
    scope: str = "single-layer ReLU networks"


def keep_reachable(graph: Graph, seeds: Iterable[str], links: Mapping[str, list[str]]) -> Graph:
    """Drop every neuron to which no path of links leads from a seed."""
    import networkx

    root = ""
    paths = networkx.from_dict_of_lists({root: list(seeds), **links}, networkx.DiGraph)
    reached = networkx.descendants(paths, root)
    return graph.without({n.name: None for n in graph.neurons if n.name not in reached})


def merge_groups(graph: Graph, groups: Iterable[Iterable[str]]) -> Graph:
    """Keep the first neuron of each of these disjoint groups, and let it serve for the rest."""
    position = {neuron.name: index for index, neuron in enumerate(graph.neurons)}
    removed: dict[str, str] = {}
    for group in groups:
        survivor, *others = sorted(group, key=position.__getitem__)
        removed.update(dict.fromkeys(others, survivor))
    return graph.without(removed)
