"""Drop the neurons that can never fire.

States are never negative, so a neuron needs an input, a positive bias, or a positive edge from a
neuron that can fire. Preserves the outputs, for any input sequence.
"""

from collections import defaultdict

from rnnir.ir import Graph
from rnnir.passes.base import Pass, keep_reachable


def prune_zero_rows(graph: Graph) -> Graph:
    driven = (
        neuron.name
        for neuron in graph.neurons
        if neuron.update.bias > 0 or any(ref.is_input for ref in neuron.update.terms)
    )
    excites = defaultdict(list)
    for neuron in graph.neurons:
        for ref, weight in neuron.update.terms.items():
            if weight > 0:
                excites[ref.name].append(neuron.name)
    return keep_reachable(graph, driven, excites)


PASS = Pass("prune-zero-rows", prune_zero_rows)
