"""Which neurons can affect which."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from rnnir.ir.graph import Graph
from rnnir.ir.rational import Q

T = TypeVar("T")


def reachable(seeds: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    """The seeds, and all that some path of neighbours leads to from them."""
    pending = list(reached := set(seeds))
    while pending:
        found = set(neighbours(pending.pop())) - reached
        reached |= found
        pending += found
    return reached


def readers(graph: Graph) -> defaultdict[str, dict[str, Q]]:
    """For each input and neuron, the neurons that read it, with their weights."""
    result: defaultdict[str, dict[str, Q]] = defaultdict(dict)
    for neuron in graph.neurons:
        for ref, weight in neuron.update.terms.items():
            result[ref.name][neuron.name] = weight
    return result


def control_neurons(graph: Graph) -> set[str]:
    """The neurons that no input reaches, such as clocks and thresholds."""
    driven = reachable(graph.input_names, readers(graph).__getitem__)
    return {neuron.name for neuron in graph.neurons} - driven
