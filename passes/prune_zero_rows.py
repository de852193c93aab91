"""Drop the neurons that can never fire.

States are never negative, so a neuron needs an input, a positive bias, or a positive edge from a
neuron that can fire.
"""

from rnnir.ir import Graph
from rnnir.ir.reachability import reachable, readers
from rnnir.passes.base import Pass, Preserves, keep_only


def prune_zero_rows(graph: Graph) -> Graph:
    driven = (
        neuron.name
        for neuron in graph.neurons
        if neuron.update.bias > 0 or any(ref.is_input for ref in neuron.update.terms)
    )
    read_by = readers(graph)
    excited = reachable(driven, lambda name: (n for n, w in read_by[name].items() if w > 0))
    return keep_only(graph, excited)


PASS = Pass(
    "prune-zero-rows",
    prune_zero_rows,
    Preserves("any"),
    reason="has nothing that could make it fire",
)
